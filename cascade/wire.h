/* cascade/wire.h: the MessagePack values that frames are made of. A frame is a run of scalars,
 * strings and binaries with no array or map, so reading one allocates nothing that a header claims.
 */
#pragma once
#include "core/batch.h"
#include "core/buffer.h"

void weir_wire_put_unsigned(weir_buffer *out, uint64_t value);
void weir_wire_put_signed(weir_buffer *out, int64_t value);
/* NULL is written as the empty string. */
void weir_wire_put_string(weir_buffer *out, const char *text);
void weir_wire_put_binary(weir_buffer *out, weir_text bytes);
void weir_wire_put_schema(weir_buffer *out, const weir_schema *schema);
/* The batch may be NULL, which reads back the same as one with no rows. */
void weir_wire_put_batch(weir_buffer *out, const weir_batch *batch);
/* The same, with its integers packed (packing.h). It must be of a size that weir_frame_measure
 * gave. */
void weir_wire_put_packed_batch(weir_buffer *out, const weir_batch *batch);

/* Bytes from anyone. The first fault sticks, and all that is read after it is zero or empty, so a
 * caller looks only once, at the end. */
typedef struct {
    const char *bytes;
    size_t size, offset;
    const char *fault;
    bool packed; /* some array in them was */
} weir_wire;

void weir_wire_fail(weir_wire *in, const char *fault);
uint64_t weir_wire_get_unsigned(weir_wire *in, uint64_t most);
int64_t weir_wire_get_signed(weir_wire *in);
const char *weir_wire_get_string(weir_wire *in, weir_arena *arena);
/* It lies in the bytes that are being read. */
weir_text weir_wire_get_binary(weir_wire *in);
weir_schema weir_wire_get_schema(weir_wire *in, weir_arena *arena);
/* A batch to release, or NULL if it has no rows or there is a fault. Its times are in order. */
weir_batch *weir_wire_get_batch(weir_wire *in);

enum { WEIR_MOST_FRAME_ROWS = 1 << 16 };

/* The bytes that some rows take on the wire, but for a few for each column. */
size_t weir_wire_size(const weir_batch *batch, size_t from, size_t count);
