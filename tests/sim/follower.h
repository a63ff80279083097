/* tests/sim/follower.h: a reader that follows every output file as `tail -f` would, and fails the
 * run as soon as it could see a repeat or a change. */
#pragma once
#include "tests/sim/disk.h"

/* Follows each CSV file that is made in the folder from now on. */
void sim_follow(sim_node *folder);
