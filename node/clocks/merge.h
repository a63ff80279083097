/* node/clocks/merge.h: stable sorting and merging of batches by time, for the reorder buffer and
 * the disk sort. Both work on many rows at once, with a radix sort and not a heap, so the cost of a
 * row hardly depends on how many runs there are. */
#pragma once
#include "core/batch.h"

/* Rows in time order, of which some are left. */
typedef struct {
    weir_batch *batch;
    size_t next;
    weir_time head; /* the time of row `next` */
} weir_run;

static inline weir_run weir_run_start(weir_batch *batch)
{
    return (weir_run){.batch = batch, .head = batch->times[0]};
}

static inline size_t weir_run_left(const weir_run *run)
{
    return run->batch->count - run->next;
}

/* Whether the times never go back. */
bool weir_times_in_order(const weir_time *times, size_t count);
/* Takes a batch, and returns its rows in time order. The result may hold the original. */
weir_batch *weir_batch_sort(weir_batch **batch_p);

/* What one step of a merge leaves for the next. Zeroed, it is new. */
typedef struct {
    size_t quota;
} weir_merge;

/* Takes some of the earliest rows at or before `through`, or returns NULL if there is none. Ties go
 * to the earlier run. It never goes past the last row of any run, so a run may be the loaded part
 * of a longer one. The caller refills or removes the runs that are used up before the next step. */
weir_batch *weir_merge_step(weir_merge *self, weir_run *runs, size_t count, weir_time through);
