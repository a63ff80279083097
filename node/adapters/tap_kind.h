/* node/adapters/tap_kind.h: what lies behind a tap: a file or pipe that is read in place, or an
 * adapter's thread. Each gives its events in runs, and has a position after each run. */
#pragma once
#include "core/cursor.h"
#include "node/adapters/events.h"
#include "node/formats/mark.h"

typedef struct {
    void *(*open)(const weir_tap_setup *setup, weir_error *err);
    void (*destroy)(void *self);
    /* Puts the next run, if there is one, in the empty `out`, and sets *moved if it is worth
     * calling again. The first run is the JOINs that it starts with, and may be empty. */
    bool (*pump)(void *self, weir_events *out, bool *moved, weir_error *err);
    int (*descriptor)(const void *self);
    void (*position)(const void *self, weir_buffer *out);
    /* These two may be NULL. */
    bool (*waiting_for)(const void *self, weir_buffer *out);
    void (*release)(void *self, weir_text position);
} weir_tap_kind;

extern const weir_tap_kind weir_tap_file, weir_tap_plugin;

/* Positions are made of numbers, as marks are, and of these. */
static inline void weir_position_put(weir_buffer *out, const void *bytes, size_t size)
{
    weir_mark_put(out, size);
    if (size)
        weir_buffer_append(out, bytes, size);
}

static inline weir_text weir_position_take(weir_cursor *from)
{
    uint64_t size = weir_mark_take(from);
    weir_text text = {from->at, WEIR_MIN(size, (uint64_t)(from->end - from->at))};
    from->at += text.size;
    return text;
}

static inline weir_text weir_position_rest(weir_cursor from)
{
    return (weir_text){from.at, (size_t)(from.end - from.at)};
}
