/* node/expr/built_in/text.h: what the functions of text share. Private to node/expr. */
#pragma once
#include "core/text.h"
#include "node/expr/function.h"

enum { WEIR_LONGEST_CHARACTER = 4 };

static inline weir_text weir_text_between(weir_text text, size_t from, size_t to)
{
    return (weir_text){text.bytes + from, to - from};
}

static inline weir_text weir_text_from(weir_text text, size_t from)
{
    return weir_text_between(text, from, text.size);
}

/* Where the character after the one at `at` starts. */
static inline size_t weir_text_next(weir_text text, size_t at)
{
    do
        at++;
    while (at < text.size && (text.bytes[at] & 0xc0) == 0x80);
    return at;
}

/* Where the character before `at`, which is not 0, starts. */
static inline size_t weir_text_previous(weir_text text, size_t at)
{
    do
        at--;
    while (at > 0 && (text.bytes[at] & 0xc0) == 0x80);
    return at;
}

/* The size of the first so many characters, or of all if there are fewer. */
size_t weir_text_offset(weir_text text, uint64_t characters);
/* Where the last so many start. */
size_t weir_text_offset_from_end(weir_text text, uint64_t characters);

typedef enum { WEIR_LOWER_CASE, WEIR_UPPER_CASE, WEIR_TITLE_CASE } weir_letter_case;

/* Unicode's letters, whatever the user's locale is. It lasts as long as the call's context. */
locale_t weir_call_site_letters(const weir_call_site *call);
void weir_text_recase(weir_text text, weir_letter_case wanted, locale_t letters, weir_buffer *out);

/* In regexp.c: SUBSTRING(text FROM pattern). */
bool weir_regexp_prepare_substring(weir_call_site *call);
