/* node/checkpoint/trail.h: places in an input from which it could be read again. A source resumes
 * from one before the oldest tuple that its instance had not used, so the tuples that wait for a
 * clock are never saved. It does no I/O and belongs to one thread. Zeroed, it is empty. */
#pragma once
#include "core/buffer.h"
#include "core/types.h"

typedef struct {
    struct weir_trail_place *places;
    size_t first, count;
} weir_trail;

void weir_trail_free(weir_trail *self);
/* Adds a place, and returns an empty buffer to describe it in. No tuple before the place is later
 * than `reach`. Some places are forgotten if there are many, but never the first. */
weir_buffer *weir_trail_add(weir_trail *self, weir_time reach);
/* The last place before which no tuple is past `through`, or else the first. It forgets those
 * before that one. */
weir_text weir_trail_find(weir_trail *self, weir_time through);
