/* node/formats/mark.h: the numbers that a mark is made of, seven bits to a byte. A mark that has
 * run out gives zeros, so a later version may add numbers at the end. */
#pragma once
#include "core/buffer.h"
#include "core/cursor.h"

static inline void weir_mark_put(weir_buffer *out, uint64_t number)
{
    char *start = weir_buffer_reserve(out, 10), *at = start;
    for (; number >= 0x80; number >>= 7)
        *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    out->size += (size_t)(at - start);
}

static inline uint64_t weir_mark_take(weir_cursor *mark)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && !weir_cursor_done(mark); shift += 7) {
        uint8_t byte = (uint8_t)*mark->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

static inline void weir_mark_put_text(weir_buffer *out, weir_text text)
{
    weir_mark_put(out, text.size);
    weir_buffer_append(out, text.bytes, text.size);
}

static inline weir_text weir_mark_take_text(weir_cursor *mark)
{
    uint64_t size = weir_mark_take(mark);
    weir_text text = {mark->at, WEIR_MIN(size, (uint64_t)(mark->end - mark->at))};
    mark->at += text.size;
    return text;
}
