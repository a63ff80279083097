/* node/taps/tap_kind.h: what lies behind a tap: a file or pipe that is read in place, or an
 * adapter's thread. Each gives its events in runs, and has a position after each run. */
#pragma once
#include "core/cursor.h"
#include "node/formats/mark.h"
#include "node/taps/events.h"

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
