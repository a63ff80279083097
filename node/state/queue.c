#include "node/state/queue.h"

#include <string.h>

/* Rows never change, and are numbered as they come. So those that are new, and those that are
 * stale, each lie together in the order of age. The stale ones are saved from the newest back, as
 * the oldest may well leave before their turn. */
typedef struct weir_queues_tracking {
    weir_part part;
    weir_queues *store;
    weir_map *keys;
    size_t offset;
    int64_t first_unsaved;
    weir_hook *last_stale;
} tracking;

static weir_record name_of(const tracking *self, const weir_queued *row)
{
    return (weir_record){.owner = row->number,
                         .key = weir_map_key(self->keys, (char *)row->queue - self->offset)};
}

static size_t size_for(size_t row_size)
{
    return WEIR_MAX(offsetof(weir_queued, bytes) + row_size, sizeof(weir_queued));
}

weir_text weir_queue_push(weir_queue *self, weir_queues *store, weir_time time, weir_text row)
{
    weir_queued *fresh = weir_pool_alloc(store->pool, size_for(row.size));
    fresh->queue = self;
    fresh->time = time;
    fresh->number = store->next_number++;
    fresh->size = (uint32_t)row.size;
    if (row.size)
        memcpy(fresh->bytes, row.bytes, row.size);
    weir_list_append(&store->by_age, &fresh->by_age);
    *(self->count++ ? &self->last->next : &self->first) = fresh;
    self->last = fresh;
    return weir_queued_row(fresh);
}

static void note_gone(tracking *self, const weir_queued *row)
{
    weir_record record = name_of(self, row);
    record.gone = true;
    weir_record_put(&self->part.gone, &record);
    self->part.count--;
    if (self->last_stale == &row->by_age)
        self->last_stale = row->by_age.previous;
}

weir_text weir_queue_pop(weir_queue *self, weir_queues *store)
{
    weir_queued *first = self->first;
    if (store->tracking && first->number < store->tracking->first_unsaved)
        note_gone(store->tracking, first);
    self->first = first->next;
    self->count--;
    weir_list_remove(&store->by_age, &first->by_age);
    first->next = store->popped;
    store->popped = first;
    return weir_queued_row(first);
}

void weir_queues_warm(void *const *payloads, size_t offset, size_t turn, size_t count)
{
    enum { NEAR = 6, FAR = 12 };
    if (turn + FAR >= count)
        return;
    const weir_queue *near = (void *)((char *)payloads[turn + NEAR] + offset),
                     *far = (void *)((char *)payloads[turn + FAR] + offset);
    if (far->count > 0) {
        __builtin_prefetch(far->first, 1);
        __builtin_prefetch(far->first->bytes);
        __builtin_prefetch(&far->last->next, 1);
    }
    if (near->count > 0) {
        __builtin_prefetch(near->first->by_age.previous, 1);
        __builtin_prefetch(near->first->by_age.next, 1);
    }
}

void weir_queues_sweep(weir_queues *store)
{
    while (store->popped) {
        weir_queued *gone = store->popped;
        store->popped = gone->next;
        weir_pool_free(store->pool, gone, size_for(gone->size));
    }
}

static void save_row(const tracking *self, const weir_hook *hook, weir_saving *saving)
{
    const weir_queued *row = (const weir_queued *)hook;
    weir_record record = name_of(self, row);
    record.time = row->time;
    record.value = weir_queued_row(row);
    weir_record_put(saving->out, &record);
}

static void save_changes(weir_part *part, weir_saving *saving)
{
    tracking *self = (tracking *)part;
    const weir_hook *first = NULL;
    for (const weir_hook *hook = self->store->by_age.last;
         hook && ((const weir_queued *)hook)->number >= self->first_unsaved; hook = hook->previous)
        first = hook;
    for (; first; first = first->next, part->count++)
        save_row(self, first, saving);
    self->first_unsaved = self->store->next_number;
}

static bool save_stale(weir_part *part, weir_saving *saving)
{
    tracking *self = (tracking *)part;
    for (; self->last_stale && weir_saving_wants_more(saving); saving->quota--) {
        save_row(self, self->last_stale, saving);
        self->last_stale = self->last_stale->previous;
    }
    return !self->last_stale;
}

static void begin_lap(weir_part *part)
{
    tracking *self = (tracking *)part;
    self->last_stale = self->store->by_age.last;
}

/* The rows of one instance keep their numbers, which its chain knows them by. */
static void load(weir_part *part, weir_loading *loading)
{
    const tracking *self = (tracking *)part;
    weir_records all = loading->all;
    weir_records_sort(all);
    for (size_t from = 0; from < all.count; from += WEIR_MAP_RUN) {
        weir_record records[WEIR_MAP_RUN];
        void *payloads[WEIR_MAP_RUN];
        size_t count = WEIR_MIN(all.count - from, (size_t)WEIR_MAP_RUN);
        for (size_t i = 0; i < count; i++)
            records[i] = weir_record_at(all.items[from + i]);
        weir_map_put_records(self->keys, records, count, false, payloads);
        for (size_t i = 0; i < count; i++) {
            if (loading->source_count == 1 && records[i].owner < INT64_MAX / 2)
                self->store->next_number = WEIR_MAX(self->store->next_number, records[i].owner);
            weir_queue_push((weir_queue *)((char *)payloads[i] + self->offset), self->store,
                            records[i].time, records[i].value);
        }
    }
}

static void settle(weir_part *part)
{
    tracking *self = (tracking *)part;
    self->first_unsaved = self->store->next_number;
    for (const weir_hook *hook = self->store->by_age.first; hook; hook = hook->next)
        part->count++;
}

void weir_queues_track(weir_queues *store, weir_parts *parts, weir_map *keys, size_t offset)
{
    static const weir_part_type type = {save_changes, save_stale, begin_lap, load, settle};
    if (!parts)
        return;
    tracking *self = store->tracking = weir_parts_add(parts, &type, sizeof *self);
    self->store = store;
    self->keys = keys;
    self->offset = offset;
}

void weir_keyed_queues_init(weir_keyed_queues *self, weir_pool *pool, weir_parts *parts)
{
    weir_map_init(&self->keys, pool, sizeof(weir_queue));
    self->store.pool = pool;
    weir_queues_track(&self->store, parts, &self->keys, 0);
}

weir_text weir_keyed_queues_pop(weir_keyed_queues *self, weir_queue *queue)
{
    weir_text row = weir_queue_pop(queue, &self->store);
    if (queue->count == 0)
        weir_map_remove(&self->keys, queue);
    return row;
}

void weir_keyed_queues_sweep(weir_keyed_queues *self)
{
    weir_queues_sweep(&self->store);
    weir_map_sweep(&self->keys);
}
