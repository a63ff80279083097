/* cascade/packing.h: an array of integers as small offsets from its first, which most fit. What
 * crosses a link then costs the kernel, the cipher and the network a third as much.
 * docs/protocol.md gives the bytes. */
#pragma once
#include "core/arena.h"
#include "core/buffer.h"
#include "core/types.h"

/* An array of 64-bit or 128-bit integers. */
typedef struct {
    void *values;
    size_t count;
    bool wide;
} weir_integers;

typedef struct {
    size_t size; /* when packed, which is never that of the plain array; or 0 if it cannot be */
    unsigned width, shift;
} weir_packed_form;

weir_packed_form weir_integers_measure(weir_integers array);
/* Appends how.size bytes. */
void weir_integers_pack(weir_integers array, weir_packed_form how, weir_buffer *out);
/* Fills the array, or returns false if the bytes cannot be one of its count. */
bool weir_integers_unpack(weir_text bytes, weir_arena *arena, weir_integers *array);
