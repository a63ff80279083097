#include "node/checkpoint/places.h"

#include <stdlib.h>

#include "node/checkpoint/bytes.h"

enum { MOST_PLACES = 64 };

/* They lie in a ring, and keep their buffers when they are not in use. */
typedef struct weir_place_mark {
    weir_time reach;
    weir_buffer bytes;
} place;

static place *nth(const weir_places *self, size_t n)
{
    return &self->ring[(self->first + n) % MOST_PLACES];
}

void weir_places_free(weir_places *self)
{
    for (size_t i = 0; self->ring && i < MOST_PLACES; i++)
        weir_buffer_free(&self->ring[i].bytes);
    free(self->ring);
    *self = (weir_places){0};
}

/* Drops the place whose loss leaves the least gap in time, so that those which stay are spread
 * over all of it. The last few stay too, since a source that keeps up resumes from one of them. */
static void thin(weir_places *self)
{
    enum { RECENT = 8 };
    size_t chosen = 1;
    uint64_t least = UINT64_MAX;
    for (size_t n = 1; n < self->count - RECENT; n++) {
        uint64_t gap = (uint64_t)nth(self, n + 1)->reach - (uint64_t)nth(self, n - 1)->reach;
        chosen = gap < least ? n : chosen;
        least = WEIR_MIN(least, gap);
    }
    place spare = *nth(self, chosen);
    for (size_t n = chosen; n + 1 < self->count; n++)
        *nth(self, n) = *nth(self, n + 1);
    *nth(self, --self->count) = spare;
}

weir_buffer *weir_places_add(weir_places *self, weir_time reach)
{
    if (!self->ring)
        self->ring = weir_alloc(MOST_PLACES * sizeof(place));
    if (self->count > 1 && nth(self, self->count - 1)->reach >= reach)
        self->count--;
    if (self->count == MOST_PLACES)
        thin(self);
    place *fresh = nth(self, self->count++);
    fresh->reach = reach;
    fresh->bytes.size = 0;
    return &fresh->bytes;
}

weir_text weir_places_find(weir_places *self, weir_time through)
{
    WEIR_ASSERT(self->count > 0);
    for (; self->count > 1 && nth(self, 1)->reach <= through; self->count--)
        self->first++;
    return weir_bytes_of(&nth(self, 0)->bytes);
}
