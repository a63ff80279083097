#include "node/clocks/reorder.h"

#include <stdlib.h>

#include "node/clocks/merge.h"

/* Runs shorter than this are joined, so that a pipe's trickle does not make one for each row. */
enum { SHORT_RUN = WEIR_BATCH_ROWS / 2 };

/* Each run is one batch that was added, sorted, and owns all of its memory. Older runs come first.
 */
struct weir_reorder {
    weir_arena *arena;
    WEIR_LIST(weir_run) runs;
    weir_merge merge;
    weir_time earliest;
    size_t size;
};

weir_reorder *weir_reorder_new(void)
{
    weir_reorder *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    self->earliest = WEIR_TIME_MAX;
    return self;
}

static void drop_run(weir_reorder *self, weir_run *run)
{
    self->size -= weir_arena_size(run->batch->arena);
    weir_batch_release(&run->batch);
}

void weir_reorder_destroy(weir_reorder **self_p)
{
    weir_reorder *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    for (size_t r = 0; r < self->runs.count; r++)
        drop_run(self, &self->runs.items[r]);
    weir_arena_destroy(&self->arena);
    free(self);
}

/* A copy of the batch, after the short runs at the end, which it replaces. As in a binary counter,
 * a run is taken in only by one of about its own size, so a row is copied a few times at most. */
static weir_batch *absorb(weir_reorder *self, const weir_batch *batch)
{
    size_t first = self->runs.count, total = batch->count;
    for (; first > 0; first--) {
        size_t left = weir_run_left(&self->runs.items[first - 1]);
        if (left >= SHORT_RUN || left > 2 * total || total >= SHORT_RUN)
            break;
        total += left;
    }
    weir_batch *joined = weir_batch_like(batch, total);
    for (size_t r = first; r < self->runs.count; r++) {
        weir_run *run = &self->runs.items[r];
        weir_batch_append(joined, run->batch, run->next, weir_run_left(run));
        drop_run(self, run);
    }
    self->runs.count = first;
    weir_batch_append(joined, batch, 0, batch->count);
    return joined;
}

void weir_reorder_add(weir_reorder *self, const weir_batch *batch)
{
    if (batch->count == 0)
        return;
    weir_batch *rows = absorb(self, batch);
    rows = weir_batch_sort(&rows);
    if (rows->held.count) {
        /* Its text is still in the unsorted copy. */
        weir_batch *whole = weir_batch_like(rows, rows->count);
        weir_batch_append(whole, rows, 0, rows->count);
        weir_batch_release(&rows);
        rows = whole;
    }
    WEIR_PUSH(self->arena, self->runs, weir_run_start(rows));
    self->size += weir_arena_size(rows->arena);
    self->earliest = WEIR_MIN(self->earliest, rows->times[0]);
}

weir_batch *weir_reorder_take(weir_reorder *self, weir_time through)
{
    if (self->runs.count == 0 || self->earliest > through)
        return NULL;
    weir_run *runs = self->runs.items;
    weir_batch *batch = weir_merge_step(&self->merge, runs, self->runs.count, through);
    size_t kept = 0;
    self->earliest = WEIR_TIME_MAX;
    for (size_t r = 0; r < self->runs.count; r++) {
        /* Only a run that was due can have been used up; the others' batches stay out of cache. */
        if (runs[r].head <= through && weir_run_left(&runs[r]) == 0) {
            drop_run(self, &runs[r]);
            continue;
        }
        self->earliest = WEIR_MIN(self->earliest, runs[r].head);
        runs[kept++] = runs[r];
    }
    self->runs.count = kept;
    return batch;
}

weir_time weir_reorder_earliest(const weir_reorder *self)
{
    return self->earliest;
}

size_t weir_reorder_size(const weir_reorder *self)
{
    return self->size;
}
