#include "node/state/queue.h"

#include <string.h>

weir_text weir_queue_push(weir_queue *self, weir_queues *store, weir_time time, weir_text row)
{
    weir_queued *fresh = weir_pool_alloc(store->pool, sizeof *fresh + row.size);
    fresh->queue = self;
    fresh->time = time;
    fresh->size = (uint32_t)row.size;
    if (row.size)
        memcpy(fresh->bytes, row.bytes, row.size);
    weir_list_append(&store->by_age, &fresh->by_age);
    *(self->count++ ? &self->last->next : &self->first) = fresh;
    self->last = fresh;
    return weir_queued_row(fresh);
}

weir_text weir_queue_pop(weir_queue *self, weir_queues *store)
{
    weir_queued *first = self->first;
    self->first = first->next;
    self->count--;
    weir_list_remove(&store->by_age, &first->by_age);
    first->next = store->popped;
    store->popped = first;
    return weir_queued_row(first);
}

void weir_queues_sweep(weir_queues *store)
{
    while (store->popped) {
        weir_queued *gone = store->popped;
        store->popped = gone->next;
        weir_pool_free(store->pool, gone, sizeof *gone + gone->size);
    }
}
