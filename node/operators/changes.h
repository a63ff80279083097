/* node/operators/changes.h: collects an operator's results as stored rows, and then turns them into
 * a batch. It lies in the step's scratch, and the rows must last until the batch is made. */
#pragma once
#include "node/operators/operator.h"
#include "node/state/queue.h"

typedef struct {
    weir_step *step;
    size_t count, capacity;
    weir_time *times;
    int64_t *weights;
    weir_text *stored; /* a row as a key; an empty one is all NULLs */
    /* The other half of each result, for the operators that have one. */
    union weir_half {
        weir_text stored;
        uint32_t row; /* of an input */
    } * halves;
} weir_changes;

/* Makes room. If the results of one step would not fit in memory, the step fails. */
bool weir_changes_reserve(weir_changes *self, uint64_t more);

static inline void weir_changes_add_pair(weir_changes *self, weir_time time, int64_t weight,
                                         weir_text stored, union weir_half half)
{
    if (WEIR_UNLIKELY(self->count == self->capacity) && !weir_changes_reserve(self, 1))
        return;
    self->times[self->count] = time;
    self->weights[self->count] = weight;
    self->stored[self->count] = stored;
    self->halves[self->count++] = half;
}

static inline void weir_changes_add(weir_changes *self, weir_time time, int64_t weight,
                                    weir_text stored)
{
    weir_changes_add_pair(self, time, weight, stored, (union weir_half){.row = 0});
}

/* Adds a result `copies` times over, as a stream must have it. */
static inline void weir_changes_repeat(weir_changes *self, int64_t copies, weir_time time,
                                       int64_t weight, weir_text stored, union weir_half half)
{
    if (copies > 1 && !weir_changes_reserve(self, (uint64_t)copies))
        return;
    for (int64_t i = 0; i < copies; i++)
        weir_changes_add_pair(self, time, weight, stored, half);
}

/* Makes the step's output, with times and weights, unless there is nothing to give. The next three
 * then fill `count` of its columns, from `first` on. */
bool weir_changes_begin(const weir_changes *self);
/* From the stored rows, in which these columns are descending where `descending` says so. */
void weir_changes_decode(const weir_changes *self, size_t first, size_t count,
                         const bool *descending);
/* From the stored halves. */
void weir_changes_decode_halves(const weir_changes *self, size_t first, size_t count);
/* From the rows that the halves name, in the columns of `source` from `from` on. */
void weir_changes_gather(const weir_changes *self, size_t first, size_t count, weir_batch *source,
                         size_t from);

/* The rows of all the queues, oldest first, as the output of a step. */
void weir_changes_give_queues(weir_step *step, const weir_queues *store);

/* All of that, for results that are just their stored rows. */
void weir_changes_finish(const weir_changes *self);
