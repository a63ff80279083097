/* node/engine/pipe.h: the batches that wait between a producer and one consumer. */
#pragma once
#include "core/batch.h"
#include "core/pool.h"
#include "node/state/record.h"

/* What becomes of rows that come at or before the time through which a pipe is closed. Only a
 * producer that has started afresh, in a changed plan, gives any. */
typedef enum {
    WEIR_OVERLAP_NEVER,
    WEIR_OVERLAP_DROP,
    WEIR_OVERLAP_PUT_OFF, /* to the next instant */
} weir_overlap;

/* What a snapshot has of the rows that wait. */
typedef enum { WEIR_SAVE_ALL, WEIR_SAVE_CLOSED, WEIR_SAVE_NONE } weir_pipe_saving;

typedef struct {
    weir_progress progress; /* the producer's */
    weir_time taken;        /* the consumer has had every instant through here */
    bool in_pieces;         /* the consumer takes rows as they come, not by whole instants */
    bool closed;            /* the consumer wants nothing more */
    bool stretched;         /* it is never full */
    weir_overlap overlap;
    weir_pipe_saving saving;
    /* It is `in_pieces` only for a large instant, which is then `large_instant`. */
    bool seldom_in_pieces;
    weir_time large_instant;
    size_t row_count;

    /* Which of the producer's columns the consumer gets, or NULL for all as they are. */
    const uint32_t *positions;
    weir_batch *empty; /* with the consumer's columns */

    weir_pool *pool;
    struct weir_waiting *ring;
    size_t first, count, capacity;
    size_t charged_bytes;
    size_t offset; /* the rows of the first batch that are taken */
} weir_pipe;

/* What waits beyond a few batches is charged to the pool. */
void weir_pipe_init(weir_pipe *self, weir_pool *pool, const weir_schema *schema);
void weir_pipe_destroy(weir_pipe *self);
/* Drops what waits, and whatever comes later. */
void weir_pipe_close(weir_pipe *self);

/* Borrows a batch, which may be NULL. */
void weir_pipe_put(weir_pipe *self, weir_batch *batch, weir_progress progress);
/* The same for rows that have the consumer's columns already. */
void weir_pipe_put_own(weir_pipe *self, weir_batch *batch);
/* A batch to release, with the listed columns of another, or all if `positions` is NULL. */
weir_batch *weir_pipe_choose(weir_batch *batch, const uint32_t *positions, size_t count);
/* Whether the producer should wait. That is never so while the consumer is waiting for it. */
bool weir_pipe_is_full(const weir_pipe *self);

/* Before taking: decides whether a pipe that is seldom in pieces is so now. */
void weir_pipe_pace(weir_pipe *self, size_t rows, bool may_start);
/* Whether such a pipe has given a part of an instant. */
bool weir_pipe_is_mid_instant(const weir_pipe *self);

/* Takes about `rows` rows, whole instants or not, and says through when it has now given all. */
weir_batch *weir_pipe_take_piece(weir_pipe *self, size_t rows, weir_time *through);

/* A time through which there are only whole instants, and not many more than `rows` rows. */
weir_time weir_pipe_reach(const weir_pipe *self, size_t rows);
/* The rows through that time as one batch, perhaps empty. They stay until they are dropped. */
weir_batch *weir_pipe_peek(const weir_pipe *self, weir_time through);
void weir_pipe_drop(weir_pipe *self, weir_time through);

/* A pipe in a snapshot. */
typedef struct {
    weir_progress progress;
    weir_time taken;
    weir_overlap overlap;
    weir_text rows; /* a run of batches */
} weir_pipe_image;

/* How far its producer would have come, if it had only the rows that a snapshot has. */
weir_progress weir_pipe_position(const weir_pipe *self);
/* Returns the size of its rows. `spare` is an empty buffer to work in. */
size_t weir_pipe_save(const weir_pipe *self, weir_buffer *out, weir_buffer *spare);
weir_pipe_image weir_pipe_image_read(weir_wire *in);
/* These two return a fault, or NULL. One appends to a batch, and the other fills a new pipe. */
const char *weir_pipe_image_rows(const weir_pipe_image *image, weir_batch *batch);
const char *weir_pipe_load(weir_pipe *self, const weir_pipe_image *image);
/* Borrows rows that have the consumer's columns, and come after those that wait. */
void weir_pipe_append(weir_pipe *self, weir_batch *batch);
