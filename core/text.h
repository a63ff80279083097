/* core/text.h: small questions about borrowed text, and UTF-8. Pure functions, in no locale. */
#pragma once
#include <string.h>

#include "core/types.h"

static inline weir_text weir_text_of(const char *string)
{
    return (weir_text){string, strlen(string)};
}

static inline bool weir_text_equal(weir_text a, weir_text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

static inline bool weir_starts_with(const char *string, const char *start)
{
    return strncmp(string, start, strlen(start)) == 0;
}

static inline const char *weir_plural(int64_t count, const char *one, const char *several)
{
    return count == 1 ? one : several;
}

static inline bool weir_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool weir_is_letter(char byte)
{
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

static inline bool weir_is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

weir_text weir_text_trim(weir_text text);
/* Whether it is that word, in any case of its ASCII letters. */
bool weir_text_is(weir_text text, const char *word);

/* The size of the character at the start of `text`, which is not empty, or 0 if it is not UTF-8. */
size_t weir_utf8_decode(weir_text text, uint32_t *code);
/* Writes a character, which takes up to four bytes, and returns its size. */
size_t weir_utf8_encode(uint32_t code, char *out);
/* How many bytes at the start are UTF-8. */
size_t weir_utf8_valid_size(weir_text text);
size_t weir_utf8_characters(weir_text text);

/* Writes the first character of `text` so that a terminal shows it rather than obeys it: controls
 * and stray bytes become escapes such as \n and \x1b. Moves `text` on, and returns the end. */
enum { WEIR_SHOWN_CHARACTER_SIZE = 8 };
char *weir_text_show_next(weir_text *text, char *at);

/* Input, in quotes, harmless and cut short, for a message. Use it in place, as weir_type_name. */
typedef struct {
    char text[96];
} weir_quotation;
weir_quotation weir_quote(weir_text text);
