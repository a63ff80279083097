/* node/engine/pipe.h: the batches that wait between a producer and one consumer. */
#pragma once
#include "core/batch.h"
#include "core/pool.h"

typedef struct {
    weir_progress progress; /* the producer's */
    weir_time taken;        /* the consumer has had every instant through here */
    bool in_pieces;         /* the consumer takes rows as they come, not by whole instants */
    bool closed;            /* the consumer wants nothing more */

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
/* Whether the producer should wait. That is never so while the consumer is waiting for it. */
bool weir_pipe_is_full(const weir_pipe *self);

/* Takes about `rows` rows, whole instants or not, and says through when it has now given all. */
weir_batch *weir_pipe_take_piece(weir_pipe *self, size_t rows, weir_time *through);

/* A time through which there are only whole instants, and not many more than `rows` rows. */
weir_time weir_pipe_reach(const weir_pipe *self, size_t rows);
/* The rows through that time as one batch, perhaps empty. They stay until they are dropped. */
weir_batch *weir_pipe_peek(const weir_pipe *self, weir_time through);
void weir_pipe_drop(weir_pipe *self, weir_time through);
