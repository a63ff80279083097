#include "node/formats/csv/syntax.h"

#include "core/text.h"
#include "node/formats/decoder.h"

enum { FIELD_START, BARE, QUOTED, AFTER_QUOTE, AFTER_FIELD, BROKEN };

static bool is_delimiter(weir_csv_dialect dialect, char byte)
{
    return dialect.delimiter ? byte == dialect.delimiter
                             : byte && strchr(WEIR_CSV_DELIMITERS, byte);
}

/* A quote is special only at the start of a field, so 5" and 37'N stay as they are. */
WEIR_INLINE int step(weir_csv_dialect dialect, int state, char byte)
{
    if (state == QUOTED)
        return byte == dialect.quote ? AFTER_QUOTE : QUOTED;
    if (state == BROKEN)
        return BROKEN;
    if (is_delimiter(dialect, byte))
        return FIELD_START;
    if (state == BARE)
        return BARE;
    if (byte == dialect.quote && state != AFTER_FIELD)
        return QUOTED;
    if (state == FIELD_START)
        return byte == ' ' && dialect.padded ? FIELD_START : BARE;
    return byte == ' ' ? AFTER_FIELD : BROKEN;
}

static weir_csv_outcome unclosed(weir_csv_walk *self)
{
    self->reach = self->size;
    if (self->first_line)
        self->size = self->first_line;
    return WEIR_CSV_UNCLOSED;
}

weir_csv_outcome weir_csv_walk_on(weir_csv_walk *self, weir_csv_dialect dialect, weir_text bytes,
                                  bool ended, size_t hopeless)
{
    size_t at = self->size, most = WEIR_MIN(bytes.size, (size_t)WEIR_LONGEST_RECORD + 1);
    int state = self->state;
    for (; at < most && !(state == BROKEN && self->first_line); at++) {
        if (weir_is_line_end(bytes.bytes[at])) {
            if (state != QUOTED || at < hopeless)
                break;
            if (!self->first_line)
                self->first_line = at;
        }
        state = step(dialect, state, bytes.bytes[at]);
    }
    self->size = at;
    self->state = state;
    if (self->first_line && (state == BROKEN || at > WEIR_LONGEST_RECORD))
        return unclosed(self);
    if (at > WEIR_LONGEST_RECORD)
        return WEIR_CSV_TOO_LONG;
    if (at == bytes.size && !ended)
        return WEIR_CSV_INCOMPLETE;
    return state == QUOTED   ? unclosed(self)
           : state == BROKEN ? WEIR_CSV_STRAY_TEXT
                             : WEIR_CSV_WHOLE;
}

size_t weir_csv_fields(weir_csv_dialect dialect, weir_text record, uint32_t base, uint32_t *ends,
                       size_t most)
{
    size_t count = 0;
    int state = FIELD_START;
    for (size_t at = 0; at < record.size; at++) {
        state = step(dialect, state, record.bytes[at]);
        if (state == FIELD_START && record.bytes[at] == dialect.delimiter && count++ < most)
            ends[count - 1] = base + (uint32_t)at;
    }
    if (count < most)
        ends[count] = base + (uint32_t)record.size;
    return state == QUOTED || state == BROKEN ? 0 : count + 1;
}

static weir_text without_doubled(char quote, weir_text text, weir_arena *arena)
{
    char *copy = weir_arena_take(arena, text.size);
    size_t size = 0;
    for (size_t at = 0; at < text.size; at += 1 + (text.bytes[at] == quote))
        copy[size++] = text.bytes[at];
    return (weir_text){copy, size};
}

weir_text weir_csv_cell(weir_csv_dialect dialect, weir_text field, weir_arena *arena)
{
    while (dialect.padded && field.size && field.bytes[0] == ' ')
        field = (weir_text){field.bytes + 1, field.size - 1};
    if (!field.size)
        return (weir_text){0};
    bool quoted = field.bytes[0] == dialect.quote;
    while ((quoted || dialect.padded) && field.bytes[field.size - 1] == ' ')
        field.size--;
    if (!quoted)
        return field;
    weir_text inside = {field.bytes + 1, field.size - 2};
    return memchr(inside.bytes, dialect.quote, inside.size)
               ? without_doubled(dialect.quote, inside, arena)
               : inside;
}

weir_text *weir_csv_cells(weir_csv_dialect dialect, weir_text record, size_t width,
                          weir_arena *arena)
{
    uint32_t *ends = WEIR_NEW(arena, uint32_t, width);
    weir_text *cells = WEIR_TAKE(arena, weir_text, width);
    weir_csv_fields(dialect, record, 0, ends, width);
    for (size_t i = 0, start = 0; i < width; start = ends[i++] + 1)
        cells[i] =
            weir_csv_cell(dialect, (weir_text){record.bytes + start, ends[i] - start}, arena);
    return cells;
}

bool weir_csv_is_blank(weir_csv_dialect dialect, weir_text record)
{
    for (size_t at = 0; at < record.size; at++)
        if (!weir_is_space(record.bytes[at]) && !is_delimiter(dialect, record.bytes[at]))
            return false;
    return true;
}
