/* node/worker/sources/timekeeper.h: plays an input's episodes, and gives their records the times
 * and the order that a feed needs. What it gives depends on the episodes alone, so playing them
 * again gives the same. It does no I/O, reads no clock, and belongs to one thread. */
#pragma once
#include "node/clocks/crowd.h"
#include "node/engine/instance.h"
#include "node/worker/sources/episode.h"

typedef struct weir_timekeeper weir_timekeeper;

/* What it points to must outlive the timekeeper. */
typedef struct {
    const weir_input *input;
    const weir_port *port;
    /* For each of the port's columns but WEIR_EXTRA_RECORD, which of the records' it is. */
    const size_t *places;
    size_t tap_count;
    bool transactional;
    /* Its partitions are numbered `first`, `first + stride` and so on, among all of the input's. */
    size_t first, stride;
    void (*reject)(void *context, size_t tap, const char *source, const weir_reject *reject);
    void *context;
} weir_timekeeper_setup;

/* What is known of a tap from the episodes so far. */
typedef struct {
    int64_t records_read;
    bool ended, has_position;
    weir_buffer position;
} weir_tap_standing;

weir_timekeeper *weir_timekeeper_new(const weir_timekeeper_setup *setup);
void weir_timekeeper_destroy(weir_timekeeper **self_p);

/* Call these two only when weir_timekeeper_take has no news. */
void weir_timekeeper_play(weir_timekeeper *self, const weir_episode *episode);
/* The arrival clock has come this far, which is not past the ceiling, with no episode. */
void weir_timekeeper_pass(weir_timekeeper *self, weir_time arrived);
/* As weir_clock_take. */
bool weir_timekeeper_take(weir_timekeeper *self, weir_batch **batch_p, weir_progress *progress);

const weir_tap_standing *weir_timekeeper_standing(const weir_timekeeper *self, size_t tap);
weir_time weir_timekeeper_ceiling(const weir_timekeeper *self);
weir_crowd_status weir_timekeeper_report(const weir_timekeeper *self);

/* As weir_clock_save and weir_clock_restore, between episodes. */
void weir_timekeeper_save(const weir_timekeeper *self, weir_buffer *out);
void weir_timekeeper_restore(weir_timekeeper *self, weir_wire *in);
