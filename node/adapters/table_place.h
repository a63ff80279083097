/* node/adapters/table_place.h: how far an input has come in a table that it reads once, in a fixed
 * order. To resume, it asks again for the last row that it gave. If another has that place now,
 * going on would miss rows or repeat them. */
#pragma once
#include <string.h>
#include <xxhash.h>

#include "weir.h"

typedef struct {
    struct {
        uint64_t rows, last_hash;
    } position;
    bool unchecked; /* the next row should be the last that was given */
} weir_table_place;

/* Returns how many rows the query is to skip. */
static inline uint64_t weir_table_place_open(weir_table_place *self, const weir_feed *feed)
{
    if (feed->position.size == sizeof self->position)
        memcpy(&self->position, feed->position.bytes, sizeof self->position);
    self->unchecked = self->position.rows > 0;
    return self->position.rows - self->unchecked;
}

static inline bool weir_table_place_refuse(weir_adapter_call *call)
{
    return call->fail(call, "reading was interrupted, and the table has changed since") ||
           call->hint(call, "start again with no state, or read a copy that does not change");
}

/* Gives a row, all of whose values are text, unless it has been given already. */
static inline bool weir_table_place_give(weir_table_place *self, weir_adapter_call *call,
                                         weir_feed *feed, const weir_datum *values, size_t count)
{
    uint64_t hash = 0;
    for (size_t c = 0; c < count; c++)
        hash = XXH3_64bits_withSeed(values[c].string.bytes, values[c].string.size, hash);
    if (self->unchecked) {
        self->unchecked = false;
        return hash == self->position.last_hash || weir_table_place_refuse(call);
    }
    feed->row(feed, 0, WEIR_ROW_INSERT, values);
    self->position.rows++;
    self->position.last_hash = hash;
    return true;
}

/* The end of a `read`. */
static inline bool weir_table_place_mark(const weir_table_place *self, weir_adapter_call *call,
                                         weir_feed *feed, bool ended)
{
    if (ended && self->unchecked)
        return weir_table_place_refuse(call);
    feed->mark(feed, &self->position, sizeof self->position);
    if (ended)
        feed->end(feed);
    return true;
}
