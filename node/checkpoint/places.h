/* node/checkpoint/places.h: places in an input from which it could be read again. A source resumes
 * from one before the oldest tuple that its instance had not used, so the tuples that wait for a
 * clock are never saved. It does no I/O and belongs to one thread. Zeroed, it is empty. */
#pragma once
#include "core/buffer.h"
#include "core/types.h"

typedef struct {
    struct weir_place_mark *ring;
    size_t first, count;
} weir_places;

void weir_places_free(weir_places *self);
/* Adds a place, and returns an empty buffer to describe it in. No tuple before the place is later
 * than `reach`. Some places are forgotten if there are many, but never the first. */
weir_buffer *weir_places_add(weir_places *self, weir_time reach);
/* The last place before which no tuple is past `through`, or else the first. It forgets those
 * before that one. */
weir_text weir_places_find(weir_places *self, weir_time through);
