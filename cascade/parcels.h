/* cascade/parcels.h: a queue of the data frames that wait at either end of a link. */
#pragma once
#include "core/batch.h"

typedef struct {
    weir_batch *batch; /* held, or NULL */
    weir_progress progress;
    size_t cost;
} weir_parcel;

/* Zeroed, it is empty. */
typedef struct {
    weir_parcel *ring;
    size_t first, count, capacity;
} weir_parcels;

void weir_parcels_push(weir_parcels *self, weir_parcel parcel);
/* The oldest, whose batch is then the caller's. */
weir_parcel weir_parcels_pop(weir_parcels *self);
/* Releases every batch, and leaves the queue zeroed. */
void weir_parcels_clear(weir_parcels *self);

static inline weir_parcel *weir_parcels_at(const weir_parcels *self, size_t index)
{
    WEIR_ASSERT(index < self->count);
    return &self->ring[(self->first + index) & (self->capacity - 1)];
}
