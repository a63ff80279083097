/* tests/sim/network.h: cascade/transport/sockets.h over connections that behave like TCP's: each
 * delivers in order until it breaks, and then loses whatever was on its way. */
#pragma once
#include "core/base.h"

/* Host number 0 is 127.0.0.1, and so on. Nothing is really sent there. */
#define SIM_ADDRESS "127.0.0.%zu"

/* Breaks each connection of the machine, with one chance in `odds`. */
void sim_network_reset(size_t machine, int64_t odds);
