/* node/formats/words.h: searches through text eight bytes at a time. Each may read seven bytes past
 * `end`, and returns `end` if it finds nothing. */
#pragma once
#include <string.h>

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

/* The first CR, LF or lower control character. */
WEIR_INLINE const char *weir_find_control(const char *at, const char *end)
{
    for (; at < end; at += 8) {
        uint64_t found = weir_bytes_below(weir_word_at(at), '\r' + 1);
        if (found)
            return WEIR_MIN(at + __builtin_ctzll(found) / 8, end);
    }
    return end;
}

/* The first quote, backslash or control character, which are what a JSON string must escape. */
WEIR_INLINE const char *weir_find_json_special(const char *at, const char *end)
{
    for (; at < end; at += 8) {
        uint64_t word = weir_word_at(at);
        /* Flipping one bit brings the quote next to the control characters. */
        uint64_t found = weir_bytes_below(word ^ WEIR_EACH_BYTE(2), ' ' + 1) |
                         weir_bytes_below(word ^ WEIR_EACH_BYTE('\\'), 1);
        if (found)
            return WEIR_MIN(at + __builtin_ctzll(found) / 8, end);
    }
    return end;
}
