#include "node/replication/arrivals.h"

#include <stdlib.h>

enum { FIRST_SLOTS = 16, MOST_KEYS = 250000 };

/* A slot that is free holds 0, so each hash is kept with its lowest bit set. */
static uint64_t *slot_of(const weir_arrivals *self, uint64_t hash)
{
    size_t at = (hash >> 1) % self->capacity;
    while (self->slots[at] && self->slots[at] != (hash | 1))
        at = (at + 1) % self->capacity;
    return &self->slots[at];
}

static void grow(weir_arrivals *self)
{
    weir_arrivals old = *self;
    self->capacity = old.capacity ? 2 * old.capacity : FIRST_SLOTS;
    self->slots = weir_alloc(self->capacity * sizeof *self->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *slot_of(self, old.slots[i]) = old.slots[i];
    free(old.slots);
}

void weir_arrivals_add(weir_arrivals *self, uint64_t hash)
{
    self->lost_track |= self->count == MOST_KEYS;
    if (self->lost_track)
        return;
    if (2 * self->count++ >= self->capacity)
        grow(self);
    *slot_of(self, hash) = hash | 1;
}

bool weir_arrivals_may_have(const weir_arrivals *self, uint64_t hash)
{
    return self->lost_track || (self->count && *slot_of(self, hash));
}

void weir_arrivals_clear(weir_arrivals *self)
{
    free(self->slots);
    *self = (weir_arrivals){0};
}
