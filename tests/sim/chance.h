/* tests/sim/chance.h: every choice of a run, drawn from its seed. */
#pragma once
#include "core/base.h"

void sim_chance_start(uint64_t seed);
uint64_t sim_draw(void);
/* Both ends are included. */
int64_t sim_between(int64_t least, int64_t most);
size_t sim_below(size_t count);
bool sim_one_in(int64_t count);
/* Each order of magnitude between two positive numbers is about as likely as any other. */
int64_t sim_spread(int64_t least, int64_t most);

#define SIM_PICK(array) ((array)[sim_below(WEIR_LENGTH(array))])
