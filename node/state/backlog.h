/* node/state/backlog.h: rows in time order, kept by column, that are added at one end and dropped
 * at the other. */
#pragma once
#include "core/batch.h"
#include "node/state/part.h"

typedef struct {
    weir_pool *pool;
    weir_batch *rows; /* those from `first` on are live. Adding may replace the batch */
    size_t first;
    int64_t base; /* how many rows came before those of the batch */
    size_t charged_bytes;
} weir_backlog;

void weir_backlog_init(weir_backlog *self, weir_pool *pool, const weir_schema *schema);
/* Makes it one of `parts`, unless that is NULL. */
void weir_backlog_track(weir_backlog *self, weir_parts *parts);
void weir_backlog_destroy(weir_backlog *self);
/* Copies the batch's rows. To drop rows, move `first` on. */
void weir_backlog_add(weir_backlog *self, const weir_batch *batch);

/* Replaces a batch by one whose rows are in time order. Those of one time keep theirs. */
void weir_sort_by_time(weir_batch **rows_p);
