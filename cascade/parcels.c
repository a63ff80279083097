#include "cascade/parcels.h"

#include <stdlib.h>

void weir_parcels_push(weir_parcels *self, weir_parcel parcel)
{
    if (self->count == self->capacity) {
        size_t capacity = self->capacity ? 2 * self->capacity : 8;
        weir_parcel *ring = weir_alloc(capacity * sizeof *ring);
        for (size_t i = 0; i < self->count; i++)
            ring[i] = *weir_parcels_at(self, i);
        free(self->ring);
        *self = (weir_parcels){ring, 0, self->count, capacity};
    }
    self->count++;
    *weir_parcels_at(self, self->count - 1) = parcel;
}

weir_parcel weir_parcels_pop(weir_parcels *self)
{
    weir_parcel oldest = *weir_parcels_at(self, 0);
    self->first++;
    self->count--;
    return oldest;
}

void weir_parcels_clear(weir_parcels *self)
{
    for (size_t i = 0; i < self->count; i++)
        weir_batch_release(&weir_parcels_at(self, i)->batch);
    free(self->ring);
    *self = (weir_parcels){0};
}
