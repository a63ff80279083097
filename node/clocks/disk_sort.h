/* node/clocks/disk_sort.h: a stable sort by time of any number of tuples, for
 * `lateness = unbounded`. What does not fit in memory goes to temporary files that have no name.
 * Every call does a bounded amount of work. It belongs to one thread. */
#pragma once
#include "core/batch.h"
#include "core/error.h"

typedef struct weir_disk_sort weir_disk_sort;

/* It uses a small multiple of `memory_bytes`, however much it is given. */
weir_disk_sort *weir_disk_sort_new(size_t memory_bytes);
void weir_disk_sort_destroy(weir_disk_sort **self_p);

/* Whether it has work to do before it is given more. After the end, that is until all is out. */
bool weir_disk_sort_busy(const weir_disk_sort *self);
bool weir_disk_sort_finished(const weir_disk_sort *self);
/* Copies the rows. It must not be busy. */
void weir_disk_sort_add(weir_disk_sort *self, const weir_batch *batch);
void weir_disk_sort_end(weir_disk_sort *self);
/* Call it while it is busy. After the end it may give the next rows; otherwise *batch_p is NULL. */
bool weir_disk_sort_work(weir_disk_sort *self, weir_batch **batch_p, weir_error *err);
