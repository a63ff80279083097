/* node/clocks/reorder.h: holds tuples in memory, and gives them back by time and then in the
 * order in which they came. It does no I/O and belongs to one thread. */
#pragma once
#include "core/batch.h"

typedef struct weir_reorder weir_reorder;

weir_reorder *weir_reorder_new(void);
void weir_reorder_destroy(weir_reorder **self_p);

/* Copies the rows, which may be in any order, but not before any that have been taken. */
void weir_reorder_add(weir_reorder *self, const weir_batch *batch);
/* Some of the earliest rows at or before `through`, or NULL if there is none. */
weir_batch *weir_reorder_take(weir_reorder *self, weir_time through);

/* The time of its earliest row, or WEIR_TIME_MAX if it is empty. */
weir_time weir_reorder_earliest(const weir_reorder *self);
/* The bytes that it holds. */
size_t weir_reorder_size(const weir_reorder *self);
