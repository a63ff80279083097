/* node/state/queue.h: rows that leave in the order they came. Many queues, one for each key, share
 * one store, which knows the oldest row of them all. */
#pragma once
#include "core/pool.h"
#include "core/types.h"
#include "node/state/list.h"
#include "node/state/map.h"
#include "node/state/part.h"

typedef struct weir_queued weir_queued;

/* Zeroed, it is empty. It must not move while it has rows. */
typedef struct {
    weir_queued *first, *last;
    int64_t count;
} weir_queue;

struct weir_queued {
    weir_hook by_age;
    weir_queued *next;
    weir_queue *queue;
    weir_time time;
    int64_t number;
    uint32_t size;
    char bytes[];
};

typedef struct {
    weir_pool *pool;
    weir_list by_age;
    weir_queued *popped;
    int64_t next_number;
    struct weir_queues_tracking *tracking;
} weir_queues;

/* Makes an empty store one of `parts`, unless that is NULL. Each of its queues lies `offset` bytes
 * into a payload of `keys`, and rows must come in order of time. */
void weir_queues_track(weir_queues *store, weir_parts *parts, weir_map *keys, size_t offset);

/* Returns the queue's copy of the row. */
weir_text weir_queue_push(weir_queue *self, weir_queues *store, weir_time time, weir_text row);
/* Takes out the first row, which can be read until the next sweep. */
weir_text weir_queue_pop(weir_queue *self, weir_queues *store);
void weir_queues_sweep(weir_queues *store);

/* For a loop that pushes to and pops from `count` queues in turn, to call before each. It fetches
 * the rows that later turns will touch. Each queue lies `offset` bytes into its payload. */
void weir_queues_warm(void *const *payloads, size_t offset, size_t turn, size_t count);

/* A queue for each key that has rows, and nothing else. */
typedef struct {
    weir_map keys; /* of weir_queue */
    weir_queues store;
} weir_keyed_queues;

void weir_keyed_queues_init(weir_keyed_queues *self, weir_pool *pool, weir_parts *parts);
/* Takes out a queue's first row, and removes its key if that was the last. */
weir_text weir_keyed_queues_pop(weir_keyed_queues *self, weir_queue *queue);
void weir_keyed_queues_sweep(weir_keyed_queues *self);

/* The oldest row, which is the first of its queue, or NULL. */
static inline weir_queued *weir_queues_oldest(const weir_queues *store)
{
    return (weir_queued *)store->by_age.first;
}

static inline weir_text weir_queued_row(const weir_queued *self)
{
    return (weir_text){self->bytes, self->size};
}
