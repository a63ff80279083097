#include "node/databases/ascii.h"

#include <stdio.h>
#include <string.h>

enum { ESCAPE_SIZE = 4 };

const char *weir_ascii_encode(weir_arena *arena, const char *row)
{
    if (!row)
        return NULL;
    char *encoded = weir_arena_alloc(arena, ESCAPE_SIZE * strlen(row) + 1), *out = encoded;
    for (const unsigned char *at = (const unsigned char *)row; *at; at++) {
        if (*at < 0x80)
            *out++ = (char)*at;
        else
            out += snprintf(out, ESCAPE_SIZE + 1, "\\%03o", *at);
    }
    return encoded;
}

static bool is_high_byte(const char *at)
{
    return at[0] == '\\' && (at[1] == '2' || at[1] == '3') && at[2] >= '0' && at[2] <= '7' &&
           at[3] >= '0' && at[3] <= '7';
}

const char *weir_ascii_decode(weir_arena *arena, const char *row)
{
    if (!row)
        return NULL;
    char *decoded = weir_arena_alloc(arena, strlen(row) + 1), *out = decoded;
    for (const char *at = row; *at;) {
        if (is_high_byte(at)) {
            *out++ = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
            at += ESCAPE_SIZE;
            continue;
        }
        if (at[0] == '\\' && at[1])
            *out++ = *at++;
        *out++ = *at++;
    }
    return decoded;
}
