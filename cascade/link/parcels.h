/* cascade/link/parcels.h: a queue of the data frames that wait at either end of a link. Those that
 * may wait long are shelved: in memory up to a budget that the whole process shares, and past that
 * in temporary files. A queue belongs to one thread. */
#pragma once
#include "core/batch.h"

typedef struct weir_spill weir_spill;

typedef struct {
    weir_progress progress;
    size_t cost;
    weir_time first, last; /* the times of its rows, if it has any */

    weir_batch *batch; /* unless it has no rows, or they are in a file */
    size_t charge;     /* against the budget */
    weir_spill *spill;
    size_t offset, size;
    uint64_t checksum;
} weir_parcel;

/* Zeroed, it is empty. */
typedef struct {
    weir_parcel *ring;
    size_t first, count, capacity;
    size_t cost;    /* of them all */
    size_t shelved; /* no parcel before this one is still to be shelved */
    weir_spill *filling;
    size_t spilled_bytes;
    weir_time instant;    /* at which the last that was kept in memory ends */
    size_t instant_bytes; /* what has been kept there of that instant */
    bool stuck;           /* the budget is spent, and the disk takes no more */
    weir_time retry_at;   /* a steady time */
} weir_parcels;

/* Takes the batch, which may be NULL. */
void weir_parcels_push(weir_parcels *self, weir_batch **batch_p, weir_progress progress,
                       size_t cost);
/* A parcel's rows, to release, or NULL if it has none. If its file cannot be read back the process
 * ends, as it does without memory, and recovery is as for any crash. */
weir_batch *weir_parcels_open(const weir_parcels *self, size_t index);
/* Shelves the parcels from `from` up to `to`. While that leaves it stuck, nothing is lost: push no
 * more, and call again. */
void weir_parcels_shelve(weir_parcels *self, size_t from, size_t to);

void weir_parcels_drop_oldest(weir_parcels *self);
/* Drops all but the oldest `count`. */
void weir_parcels_truncate(weir_parcels *self, size_t count);
/* Drops them all, and leaves the queue zeroed. */
void weir_parcels_clear(weir_parcels *self);

/* With 0, it is a sixteenth of the machine's memory, and at most 512 MiB. Any thread. */
void weir_parcels_set_budget(size_t bytes);

static inline weir_parcel *weir_parcels_at(const weir_parcels *self, size_t index)
{
    WEIR_ASSERT(index < self->count);
    return &self->ring[(self->first + index) & (self->capacity - 1)];
}
