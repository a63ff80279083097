/* node/formats/bytes/words.h: searches through text many bytes at a time, and so may read
 * WEIR_STRIDE past its end. SSE2 is part of every x86-64, so nothing is chosen at run time. */
#pragma once
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "core/base.h"

#define WEIR_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

WEIR_INLINE uint64_t weir_word_at(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* The lowest bit that is set lies in the first byte below `limit`, which is at most 128. */
WEIR_INLINE uint64_t weir_bytes_below(uint64_t word, uint8_t limit)
{
    return (word - WEIR_EACH_BYTE(limit)) & ~word & WEIR_EACH_BYTE(0x80);
}

/* Each gives the place of the first such byte in the next WEIR_STRIDE, or WEIR_STRIDE. A control is
 * a CR, an LF or a lower byte. What JSON finds special is what a string must escape. */
enum { WEIR_STRIDE = 16 };

WEIR_INLINE size_t weir_first_of(uint64_t low, uint64_t high)
{
    return low    ? (size_t)__builtin_ctzll(low) / 8
           : high ? 8 + (size_t)__builtin_ctzll(high) / 8
                  : WEIR_STRIDE;
}

WEIR_INLINE size_t weir_next_control_portably(const char *at)
{
    return weir_first_of(weir_bytes_below(weir_word_at(at), '\r' + 1),
                         weir_bytes_below(weir_word_at(at + 8), '\r' + 1));
}

/* Flipping one bit brings the quote next to the control characters. */
WEIR_INLINE uint64_t weir_json_specials(uint64_t word)
{
    return weir_bytes_below(word ^ WEIR_EACH_BYTE(2), ' ' + 1) |
           weir_bytes_below(word ^ WEIR_EACH_BYTE('\\'), 1);
}

WEIR_INLINE size_t weir_next_json_special_portably(const char *at)
{
    return weir_first_of(weir_json_specials(weir_word_at(at)),
                         weir_json_specials(weir_word_at(at + 8)));
}

#ifdef __SSE2__
typedef uint8_t weir_stride __attribute__((vector_size(WEIR_STRIDE), aligned(1), may_alias));

WEIR_INLINE size_t weir_next_control(const char *at)
{
    weir_stride bytes = *(const weir_stride *)at;
    return (size_t)__builtin_ctz((unsigned)_mm_movemask_epi8((__m128i)(bytes <= '\r')) |
                                 1U << WEIR_STRIDE);
}

WEIR_INLINE size_t weir_next_json_special(const char *at)
{
    weir_stride bytes = *(const weir_stride *)at;
    __m128i found = (__m128i)(((bytes ^ 2) <= ' ') | (bytes == '\\'));
    return (size_t)__builtin_ctz((unsigned)_mm_movemask_epi8(found) | 1U << WEIR_STRIDE);
}
#else
#define weir_next_control weir_next_control_portably
#define weir_next_json_special weir_next_json_special_portably
#endif

/* Searches with one of those, and returns `end` if it finds nothing. */
WEIR_INLINE const char *weir_find(size_t (*next)(const char *), const char *at, const char *end)
{
    for (; at < end; at += WEIR_STRIDE) {
        size_t place = next(at);
        if (place < WEIR_STRIDE)
            return WEIR_MIN(at + place, end);
    }
    return end;
}
