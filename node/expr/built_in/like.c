/* LIKE and ILIKE. A pattern is cut into pieces at each %, and each piece takes the first place that
 * it can after the one before. That is never wrong, so there is no backtracking. */
#include "node/expr/built_in/text.h"

/* A pattern without its escapes has these for its wildcards. Neither byte is ever in UTF-8. */
enum { ANY_RUN = 0xfe, ANY_ONE = 0xff };
/* Up to here, setting up a clever search costs more than a plain one. */
enum { SHORT_TEXT = 64 };
#define BAD_PATTERN "invalid pattern"

typedef struct {
    locale_t letters;  /* if case is ignored */
    weir_text pattern; /* if it is a constant */
} prepared;

static bool starts_with(weir_text text, weir_text part)
{
    return text.size >= part.size && memcmp(text.bytes, part.bytes, part.size) == 0;
}

/* Appends the pattern without its escapes. Returns NULL, or what is wrong with it. */
static const char *unescape(weir_text pattern, weir_text escape, locale_t letters, weir_buffer *out)
{
    if (weir_utf8_characters(escape) > 1)
        return "its escape must be one character";
    while (pattern.size) {
        bool escaped = escape.size && starts_with(pattern, escape);
        pattern = weir_text_from(pattern, escaped ? escape.size : 0);
        if (!pattern.size)
            return "it ends with its escape character";
        weir_text character = weir_text_between(pattern, 0, weir_text_next(pattern, 0));
        pattern = weir_text_from(pattern, character.size);
        char first = character.bytes[0];
        uint8_t wildcard = first == '%' ? ANY_RUN : ANY_ONE;
        if (!escaped && (first == '%' || first == '_'))
            weir_buffer_append(out, &wildcard, 1);
        else if (letters)
            weir_text_recase(character, WEIR_LOWER_CASE, letters, out);
        else
            weir_buffer_append(out, character.bytes, character.size);
    }
    return NULL;
}

/* Where a piece ends if it matches from `at`, or SIZE_MAX. */
WEIR_INLINE size_t match_at(weir_text text, size_t at, weir_text piece)
{
    for (size_t i = 0; i < piece.size; i++) {
        bool any = (uint8_t)piece.bytes[i] == ANY_ONE;
        if (at == text.size || (!any && piece.bytes[i] != text.bytes[at]))
            return SIZE_MAX;
        at = any ? weir_text_next(text, at) : at + 1;
    }
    return at;
}

/* Where the first match from `at` on ends, or SIZE_MAX. */
static size_t search(weir_text text, size_t at, weir_text piece)
{
    if (text.size - at > SHORT_TEXT && !memchr(piece.bytes, ANY_ONE, piece.size)) {
        const char *found = memmem(text.bytes + at, text.size - at, piece.bytes, piece.size);
        return found ? (size_t)(found - text.bytes) + piece.size : SIZE_MAX;
    }
    size_t end = SIZE_MAX;
    for (; end == SIZE_MAX && at + piece.size <= text.size; at = weir_text_next(text, at))
        end = match_at(text, at, piece);
    return end;
}

/* Takes what comes before the next %, and returns whether there was one. */
WEIR_INLINE bool take_piece(weir_text *pattern, weir_text *piece)
{
    *piece = weir_text_between(*pattern, 0, 0);
    while (piece->size < pattern->size && (uint8_t)pattern->bytes[piece->size] != ANY_RUN)
        piece->size++;
    bool more = piece->size < pattern->size;
    *pattern = weir_text_from(*pattern, piece->size + more);
    return more;
}

static bool matches(weir_text text, weir_text pattern)
{
    weir_text piece;
    if (!take_piece(&pattern, &piece))
        return match_at(text, 0, piece) == text.size;
    size_t at = match_at(text, 0, piece);
    while (at != SIZE_MAX && take_piece(&pattern, &piece))
        at = search(text, at, piece);
    if (at == SIZE_MAX || piece.size == 0)
        return at != SIZE_MAX;
    size_t last = weir_text_offset_from_end(text, weir_utf8_characters(piece));
    return last >= at && match_at(text, last, piece) == text.size;
}

WEIR_KERNEL(like, int64_t)
{
    const prepared *known = row.frame->call->data;
    weir_buffer *buffer = &row.frame->space->buffer;
    weir_text text = weir_arg_texts(row, 0), pattern = known->pattern;
    if (!pattern.bytes &&
        unescape(weir_arg_texts(row, 1), weir_arg_text_or(row, 2, "\\"), known->letters, buffer))
        return BAD_PATTERN;
    size_t pattern_size = buffer->size;
    if (known->letters) {
        weir_text_recase(text, WEIR_LOWER_CASE, known->letters, buffer);
        text = (weir_text){weir_buffer_string(buffer) + pattern_size, buffer->size - pattern_size};
    }
    if (!pattern.bytes)
        pattern = (weir_text){weir_buffer_string(buffer), pattern_size};
    *out = matches(text, pattern);
    buffer->size = 0;
    return NULL;
}

static bool prepare(weir_call_site *call)
{
    prepared *known = WEIR_NEW(call->arena, prepared, 1);
    call->data = known;
    if (call->form->option) {
        known->letters = weir_call_site_letters(call);
        if (!known->letters)
            return false;
    }
    const weir_expr *pattern = call->args[1], *last = call->args[call->count - 1];
    if (!weir_expr_is_constant(pattern) || !weir_expr_is_constant(last))
        return true;
    weir_buffer buffer = {0};
    weir_text escape = call->count > 2 ? last->value.text : weir_text_of("\\");
    const char *cause = unescape(pattern->value.text, escape, known->letters, &buffer);
    known->pattern =
        (weir_text){weir_arena_text(call->arena, buffer.bytes, buffer.size), buffer.size};
    weir_buffer_free(&buffer);
    return !cause || weir_fail_at(call->err, pattern->span, "%s is not a pattern for LIKE: %s",
                                  weir_quote(pattern->value.text).text, cause);
}

static const weir_function functions[] = {
    WEIR_FUNCTION("like", "text [NOT] LIKE pattern [ESCAPE character]",
                  "whether all of the text matches: `%` is any characters and `_` is any one, "
                  "unless it follows the escape, which is a backslash if none is given",
                  WEIR_FORM("ss|s>b", like, prepare)),
    WEIR_FUNCTION("ilike", "text [NOT] ILIKE pattern [ESCAPE character]", "like LIKE, in any case",
                  WEIR_FORM("ss|s>b", like, prepare, .option = true)),
};

const weir_family weir_like_family = {"Wildcards", functions, WEIR_LENGTH(functions)};
