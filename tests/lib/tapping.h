/* tests/lib/tapping.h: reads a tap as a source would, and can restart it as a crash would. */
#pragma once
#include "node/taps/tap.h"

typedef struct {
    weir_arena *arena;
    weir_endpoint endpoint;
    weir_tap_setup setup;
    weir_tap *tap;
    weir_buffer position; /* the last that could be taken */
    /* Lines as records_print gives them, and such as `join 0`; or what the tap failed with. */
    weir_buffer heard;
    size_t rows;
    bool ended, failed;
} tapping;

/* It is not yet open, so that a test can change the endpoint. */
tapping *tapping_new(const char *statement, const char *uri);
void tapping_destroy(tapping **self_p);
/* Closes any tap, and opens another at the last position. It returns once that has begun. */
void tapping_start(tapping *self);
void tapping_stop(tapping *self);
/* Reads until there have been this many rows in all, or it has ended or failed. */
void tapping_await_rows(tapping *self, size_t rows);
void tapping_await_text(tapping *self, const char *text);
/* Takes the events of one position, if there are any within the time. */
void tapping_listen(tapping *self, int64_t timeout_ms);
