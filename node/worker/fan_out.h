/* node/worker/fan_out.h: the sending end of one of an instance's links. It deals the rows of a
 * drain among the receivers, and has an outlet for each. It belongs to the worker's thread. */
#pragma once
#include "cascade/link/line.h"
#include "node/worker/post.h"

typedef struct weir_fan_out weir_fan_out;

/* The post must outlive it. It fails if a user's own dispatch cannot be set up. */
weir_fan_out *weir_fan_out_new(const weir_post *post, size_t drain, weir_error *err);
void weir_fan_out_destroy(weir_fan_out **self_p);
const weir_link *weir_fan_out_link(const weir_fan_out *self);
/* The line that a receiver asks for by that name, or NULL. */
weir_line *weir_fan_out_find(weir_fan_out *self, const char *stream);

/* Deals out a few batches if every receiver has room, and adds their rows to *tuples. */
bool weir_fan_out_take(weir_fan_out *self, uint64_t *tuples, bool *moved, weir_error *err);
/* Sends what may go, which unless `flush` leaves out what is still being gathered. */
bool weir_fan_out_send(weir_fan_out *self, bool flush, weir_error *err);
/* The line of a receiver that has no room, or NULL. */
const weir_line *weir_fan_out_blocker(const weir_fan_out *self, size_t *receiver);

/* How far the drain has been dealt out, and how far every receiver has acknowledged that. */
weir_time weir_fan_out_given(const weir_fan_out *self);
weir_time weir_fan_out_acknowledged(const weir_fan_out *self);
/* These are the outlet's, for all receivers at once. */
bool weir_fan_out_is_level(const weir_fan_out *self);
void weir_fan_out_urge(weir_fan_out *self);
void weir_fan_out_halt(weir_fan_out *self, uint64_t number);

/* The tuples go on from a checkpoint, and the time counts since it was made. */
typedef struct {
    const weir_link *link;
    int64_t tuples;
    int64_t blocked_ns; /* for how long some receiver has had no room */
    int64_t kept_bytes; /* that are not acknowledged yet */
} weir_link_figures;
weir_link_figures weir_fan_out_measure(const weir_fan_out *self);
