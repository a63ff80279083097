#include "cascade/packing.h"

#include <string.h>

/* The head is the first value and the shift. With fewer values than this it would not pay. */
enum { HEAD_BYTES = sizeof(uint64_t) + 1, LEAST_COUNT = 16 };

#define EACH_WIDTH(X) X(int8_t) X(int16_t) X(int32_t)

/* Offsets wrap around, so any value can be the first. A wide value is packed as its lower half. */
WEIR_INLINE uint64_t value_at(weir_integers array, size_t i)
{
    return array.wide ? (uint64_t)((const weir_int128 *)array.values)[i]
                      : (uint64_t)((const int64_t *)array.values)[i];
}

static bool all_fit_64_bits(const weir_int128 *values, size_t count)
{
    bool fit = true;
    for (size_t i = 0; i < count; i++)
        fit &= values[i] == (int64_t)values[i];
    return fit;
}

weir_packed_form weir_integers_measure(weir_integers array)
{
    if (array.count < LEAST_COUNT || (array.wide && !all_fit_64_bits(array.values, array.count)))
        return (weir_packed_form){0};
    uint64_t first = value_at(array, 0), bits = 0, magnitudes = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < array.count; i++) {
        uint64_t offset = value_at(array, i) - first;
        bits |= offset;
        magnitudes |= offset ^ (uint64_t)((int64_t)offset >> 63);
    }
    /* Times are in nanoseconds, and are seldom that fine. */
    unsigned shift = bits ? (unsigned)__builtin_ctzll(bits) : 0;
    for (unsigned width = 1; width < sizeof first; width *= 2)
        if (magnitudes >> shift >> (8 * width - 1) == 0)
            return (weir_packed_form){HEAD_BYTES + array.count * width, width, shift};
    return (weir_packed_form){0};
}

WEIR_INLINE void put_offsets(weir_integers array, unsigned width, unsigned shift, char *out)
{
    uint64_t first = value_at(array, 0);
#pragma GCC unroll 4
    for (size_t i = 0; i < array.count; i++) {
        int64_t offset = (int64_t)(value_at(array, i) - first) >> shift;
        memcpy(out + i * width, &offset, width);
    }
}

void weir_integers_pack(weir_integers array, weir_packed_form how, weir_buffer *out)
{
    char *head = weir_buffer_reserve(out, how.size);
    out->size += how.size;
    memcpy(head, &(uint64_t){value_at(array, 0)}, sizeof(uint64_t));
    head[HEAD_BYTES - 1] = (char)how.shift;
#define PUT(type)                  \
    if (how.width == sizeof(type)) \
        put_offsets(array, sizeof(type), how.shift, head + HEAD_BYTES);
    EACH_WIDTH(PUT)
}

WEIR_INLINE int64_t offset_at(const char *offsets, size_t width, size_t i)
{
#define GET(type)                                    \
    if (width == sizeof(type)) {                     \
        type offset;                                 \
        memcpy(&offset, offsets + i * width, width); \
        return offset;                               \
    }
    EACH_WIDTH(GET)
    WEIR_UNREACHABLE();
}

WEIR_INLINE void get_offsets(const char *head, size_t width, weir_integers array)
{
    uint64_t first, unit = UINT64_C(1) << head[HEAD_BYTES - 1];
    memcpy(&first, head, sizeof first);
#pragma GCC unroll 4
    for (size_t i = 0; i < array.count; i++) {
        int64_t value = (int64_t)(first + (uint64_t)offset_at(head + HEAD_BYTES, width, i) * unit);
        if (array.wide)
            ((weir_int128 *)array.values)[i] = value;
        else
            ((int64_t *)array.values)[i] = value;
    }
}

bool weir_integers_unpack(weir_text bytes, weir_arena *arena, weir_integers *array)
{
    if (array->count < LEAST_COUNT || bytes.size < HEAD_BYTES ||
        (uint8_t)bytes.bytes[HEAD_BYTES - 1] >= 64)
        return false;
#define UNPACK(type)                                                                   \
    if (bytes.size == HEAD_BYTES + array->count * sizeof(type)) {                      \
        array->values = weir_arena_take(arena, array->count * (array->wide ? 16 : 8)); \
        get_offsets(bytes.bytes, sizeof(type), *array);                                \
        return true;                                                                   \
    }
    EACH_WIDTH(UNPACK)
    return false;
}
