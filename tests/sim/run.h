/* tests/sim/run.h: one seed, from an empty world to the verdict. */
#pragma once
#include "core/base.h"

/* Uses up the process, which must have started a trace. `without` is as for sim_faults_start. */
_Noreturn void sim_run_seed(uint64_t seed, const char *without);
