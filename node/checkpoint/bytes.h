/* node/checkpoint/bytes.h: a few more values in the manner of cascade/wire.h, for what is saved. */
#pragma once
#include "cascade/wire.h"
#include "core/error.h"

static inline weir_wire weir_bytes_open(weir_text bytes)
{
    return (weir_wire){.bytes = bytes.bytes, .size = bytes.size};
}

/* Fails if there was a fault. `what` is the thing that was read. */
static inline bool weir_bytes_close(const weir_wire *in, const char *what, weir_error *err)
{
    return !in->fault || weir_fail(err, "could not read the saved %s: %s", what, in->fault);
}

static inline weir_text weir_bytes_of(const weir_buffer *buffer)
{
    return (weir_text){buffer->size ? buffer->bytes : "", buffer->size};
}

static inline weir_text weir_bytes_copy(weir_arena *arena, weir_text bytes)
{
    return (weir_text){weir_arena_text(arena, bytes.size ? bytes.bytes : "", bytes.size),
                       bytes.size};
}

/* Of items that take at least a byte each, which bounds what a damaged count can allocate. */
static inline size_t weir_bytes_get_count(weir_wire *in)
{
    size_t count = weir_wire_get_unsigned(in, UINT64_MAX);
    if (count > in->size - in->offset)
        weir_wire_fail(in, "it is cut short");
    return in->fault ? 0 : count;
}

static inline void weir_bytes_put(weir_buffer *out, weir_text bytes)
{
    weir_wire_put_unsigned(out, bytes.size);
    weir_buffer_append(out, bytes.bytes, bytes.size);
}

/* The result points into the wire. */
static inline weir_text weir_bytes_get(weir_wire *in)
{
    size_t size = weir_bytes_get_count(in);
    in->offset += size;
    return (weir_text){size ? in->bytes + in->offset - size : "", size};
}

static inline void weir_bytes_put_progress(weir_buffer *out, weir_progress progress)
{
    weir_wire_put_signed(out, progress.through);
    weir_wire_put_signed(out, progress.end);
}
