/* node/clocks/idleness.h: the time of a stream that has `idle`, which its idle partitions are
 * advanced to. It reads no clock. Zeroed, it is new. */
#pragma once
#include "core/types.h"

typedef struct {
    weir_time clock; /* for one that has ended, the time at which it did */
    bool idle, ended;
} weir_partition_state;

typedef struct {
    bool running; /* every open partition is idle, and time runs on at wall speed */
    weir_time from, since;
} weir_idleness;

/* The clock of the slowest partition that is neither idle nor ended. If there is none, time runs on
 * from the furthest clock. `now` is a steady time. WEIR_TIME_MIN means that there is no time yet.
 */
weir_time weir_idleness_step(weir_idleness *self, const weir_partition_state *partitions,
                             size_t count, weir_time now);
