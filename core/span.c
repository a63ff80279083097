/* The place of an error in a user's text: its line and column, and an excerpt. */
#include <ctype.h>
#include <string.h>

#include "core/error.h"
#include "core/secret.h"

enum { EXCERPT_BEFORE = 80, EXCERPT_AFTER = 60 };

static bool starts_character(char byte)
{
    return ((unsigned char)byte & 0xc0) != 0x80;
}

static bool ends_line(char byte)
{
    return byte == '\n' || byte == '\r';
}

void weir_span_position(weir_span span, unsigned *line, unsigned *column)
{
    const char *text = span.source->text;
    *line = *column = 1;
    for (size_t at = 0; at < span.offset && at < span.source->size; at++) {
        if (!ends_line(text[at])) {
            *column += starts_character(text[at]);
            continue;
        }
        *line += !(text[at] == '\n' && at > 0 && text[at - 1] == '\r');
        *column = 1;
    }
}

/* Quotes the part of the line that is near the span, and underlines the span. */
static void quote(char *out, weir_span span)
{
    const char *text = span.source->text;
    size_t size = span.source->size, at = WEIR_MIN(span.offset, size), from = at, to = at;
    while (from > 0 && !ends_line(text[from - 1]) && at - from < EXCERPT_BEFORE)
        from--;
    while (from < at && !starts_character(text[from]))
        from++;
    while (to < size && !ends_line(text[to]) && to - at < EXCERPT_AFTER)
        to++;
    while (to > at && to < size && !starts_character(text[to]))
        to--;

    out = stpcpy(out, "  ");
    for (size_t i = from; i < to; i++) {
        char shown = (char)(weir_secret_covers((weir_text){text, size}, i) ? '*' : text[i]);
        *out++ = (char)(iscntrl((unsigned char)text[i]) ? ' ' : shown);
    }
    out = stpcpy(out, "\n  ");
    for (size_t i = from; i < at; i++)
        if (starts_character(text[i]))
            *out++ = ' ';
    *out++ = '^';
    for (size_t i = at + 1; i < to && i < at + span.size; i++)
        if (starts_character(text[i]))
            *out++ = '~';
    *out = '\0';
}

bool weir_error_place(weir_error *err, weir_span span)
{
    if (!span.source || err->excerpt[0])
        return false;
    unsigned line, column;
    weir_span_position(span, &line, &column);
    quote(err->excerpt, span);
    return weir_error_prefix(err, "%s:%u:%u", span.source->name, line, column);
}
