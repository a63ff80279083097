/* node/clocks/crowd.h: the time of a stream whose partitions join and leave. Each has a clock of
 * its own, and their tuples come out as one stream. It does no I/O and belongs to one thread.
 *
 * It knows of the wall clock only by the arrival times that it is given, which come from a log.
 * What it gives depends on those of the members' deeds alone, so a replay gives the same. */
#pragma once
#include "node/clocks/clock.h"

typedef struct weir_crowd weir_crowd;

/* With unbounded lateness, every tuple waits in memory until the end. */
weir_crowd *weir_crowd_new(const weir_timing *timing, weir_reject_handler handler);
void weir_crowd_destroy(weir_crowd **self_p);

/* Says that no deed arrived after the last and by this time, so that members may go idle. */
void weir_crowd_pass(weir_crowd *self, weir_time arrived);
/* Starts a deed of the member with that id, who joins if need be, and returns its partition's
 * number. One of the next three may follow. */
size_t weir_crowd_hear(weir_crowd *self, uint64_t id, weir_time first_arrived,
                       weir_time last_arrived);
/* As weir_clock_admit. */
void weir_crowd_admit(weir_crowd *self, weir_records *records);
void weir_crowd_heartbeat(weir_crowd *self, weir_time time);
void weir_crowd_leave(weir_crowd *self);
/* Every member leaves, and may join again. */
void weir_crowd_disband(weir_crowd *self);
/* Every member leaves, and the stream ends. */
void weir_crowd_end(weir_crowd *self);

/* As weir_clock_take. An instant's tuples are in the order of their partitions. */
bool weir_crowd_take(weir_crowd *self, weir_batch **batch_p, weir_progress *progress);

typedef struct {
    weir_time time;
    weir_time reach; /* as weir_clock_reach */
    bool can_save;
    size_t members, bytes;
    weir_clock_counts counts;
} weir_crowd_status;
weir_crowd_status weir_crowd_report(const weir_crowd *self);

/* As weir_clock_save and weir_clock_restore, between deeds. */
void weir_crowd_save(const weir_crowd *self, weir_buffer *out);
void weir_crowd_restore(weir_crowd *self, weir_wire *in);
