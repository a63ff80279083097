/* node/clocks/clock.h: the clock of one partition that is timed by a column. Records go in as
 * they were read; tuples come out in time order, with how far time has come. It applies `lateness`,
 * `late` and `max_jump`. It does no I/O and belongs to one thread.
 *
 * The clock is the greatest time seen, less the lateness. A tuple exactly at it is kept, so the
 * instants that are closed are those before it. With unbounded lateness it never moves, and tuples
 * come out as they went in, for the caller to sort. */
#pragma once
#include "cascade/wire.h"
#include "node/formats/reader.h"

typedef struct weir_clock weir_clock;

typedef struct {
    void (*take)(void *context, const weir_reject *reject);
    void *context;
} weir_reject_handler;

typedef struct {
    int64_t late, adjusted; /* tuples that were rejected, or kept at the clock's time */
    int64_t lateness_ns;    /* the least that would have kept every tuple at its own time */
} weir_clock_counts;

weir_clock *weir_clock_new(const weir_timing *timing, weir_reject_handler handler);
void weir_clock_destroy(weir_clock **self_p);

/* Takes the records' batch. Their rejects go to the handler along with its own, by line. Call it
 * only when weir_clock_take has no news. */
void weir_clock_admit(weir_clock *self, weir_records *records);
/* Moves the clock without data, as for an idle partition. It never goes back. */
void weir_clock_advance(weir_clock *self, weir_time time);
void weir_clock_end(weir_clock *self);

/* Returns false if there is no news. Otherwise it gives what weir_instance_push takes. */
bool weir_clock_take(weir_clock *self, weir_batch **batch_p, weir_progress *progress);

/* WEIR_TIME_MIN until it has moved. After the end, it is the time of the last tuple. */
weir_time weir_clock_time(const weir_clock *self);
weir_clock_counts weir_clock_count(const weir_clock *self);
/* The bytes of the tuples that wait for it. */
size_t weir_clock_size(const weir_clock *self);

/* The line of the tuple that max_jump is holding, or 0. */
uint64_t weir_clock_held_line(const weir_clock *self);
/* No tuple that it has kept is later than this. */
weir_time weir_clock_reach(const weir_clock *self);
/* These carry over what decides the fate of later records, and none of the tuples that wait. It
 * must be holding none for max_jump, and not have ended. */
void weir_clock_save(const weir_clock *self, weir_buffer *out);
void weir_clock_restore(weir_clock *self, weir_wire *in);
void weir_clock_counts_save(weir_clock_counts counts, weir_buffer *out);
weir_clock_counts weir_clock_counts_restore(weir_wire *in);
