/* The encoder for CSV and TSV, which differ only in the delimiter. */
#include <stdlib.h>

#include "core/number.h"
#include "core/value.h"
#include "node/formats/encoder.h"

enum {
    ROWS_AT_ONCE = 128,
    DATE_SIZE = sizeof "2024-05-01T" - 1,
    LONGEST_TIMESTAMP = 32,
    TEXT_OVERHEAD = sizeof "\"'\",",
};

/* The last TIMESTAMP of a column. The next is often the same, and nearly always of the same day. */
typedef struct {
    weir_time time;
    int64_t day;
    size_t size;
    char text[WEIR_TIME_TEXT_SIZE];
} last_time;

typedef struct {
    weir_schema schema;
    char delimiter;
    bool spreadsheet;
    bool needs_quotes[256];
    last_time last[];
} encoder;

static void *open_encoder(const weir_writer_setup *setup, char usual_delimiter)
{
    encoder *self = weir_alloc(sizeof *self + setup->schema.count * sizeof(last_time));
    self->schema = setup->schema;
    self->spreadsheet = setup->options.spreadsheet;
    self->delimiter =
        setup->options.delimiter ? weir_option_byte(setup->options.delimiter) : usual_delimiter;
    self->needs_quotes['"'] = self->needs_quotes['\n'] = self->needs_quotes['\r'] = true;
    self->needs_quotes[(uint8_t)self->delimiter] = true;
    /* A spreadsheet may cut at any of these, and so start a cell in the middle of a text. */
    for (const char *other = ",;\t"; self->spreadsheet && *other; other++)
        self->needs_quotes[(uint8_t)*other] = true;
    for (size_t c = 0; c < self->schema.count; c++)
        self->last[c].size =
            (size_t)(weir_timestamp_write(self->last[c].text, 0) - self->last[c].text);
    return self;
}

static bool starts_like_formula(weir_text text)
{
    weir_text start = weir_text_trim(text);
    return (text.size && (text.bytes[0] == '\t' || text.bytes[0] == '\r')) ||
           (start.size && start.bytes[0] && strchr("=+-@", start.bytes[0]));
}

static char *write_quoted(char *at, weir_text text, bool apostrophe)
{
    *at++ = '"';
    if (apostrophe)
        *at++ = '\'';
    for (size_t i = 0; i < text.size; i++) {
        if (text.bytes[i] == '"')
            *at++ = '"';
        *at++ = text.bytes[i];
    }
    *at++ = '"';
    return at;
}

/* Spaces at either end are quoted too, since many readers drop them. */
static char *write_text(const encoder *self, char *at, weir_text text)
{
    if (self->spreadsheet && starts_like_formula(text))
        return write_quoted(at, text, true);
    bool quoted = !text.size || text.bytes[0] == ' ' || text.bytes[text.size - 1] == ' ';
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.bytes[i];
        quoted |= self->needs_quotes[(uint8_t)byte];
        at[i] = byte;
    }
    return quoted ? write_quoted(at, text, false) : at + text.size;
}

static char *write_timestamp(last_time *last, char *at, weir_time time)
{
    if (time == last->time)
        return (char *)memcpy(at, last->text, LONGEST_TIMESTAMP) + last->size;
    int64_t day = weir_floor_divide(time, WEIR_DAY);
    char *end;
    if (day == last->day) {
        end = weir_clock_write(last->text + DATE_SIZE, weir_time_of_day(time));
        *end++ = 'Z';
    } else {
        end = weir_timestamp_write(last->text, time);
    }
    last->time = time;
    last->day = day;
    last->size = (size_t)(end - last->text);
    return (char *)memcpy(at, last->text, LONGEST_TIMESTAMP) + last->size;
}

static char *write_cell(encoder *self, char *at, size_t c, const weir_column *column, size_t row)
{
    const weir_type *type = &self->schema.fields[c].type;
    if (weir_type_is_integer(*type))
        return weir_integer_write(at, column->ints[row]);
    if (type->kind == WEIR_TYPE_TIMESTAMP)
        return write_timestamp(&self->last[c], at, column->ints[row]);
    if (column->storage == WEIR_STORE_TEXT)
        return write_text(self, at, column->texts[row]);
    if (column->storage == WEIR_STORE_DOUBLE)
        return weir_double_write(at, column->doubles[row]);
    return at + weir_value_spell(*type, weir_column_get(column, row), at).size;
}

static size_t most_bytes(const weir_batch *batch, size_t from, size_t to)
{
    size_t size = (to - from) * (batch->column_count * (WEIR_VALUE_SPELLING_SIZE + 1) + 1);
    for (size_t c = 0; c < batch->column_count; c++) {
        const weir_column *column = &batch->columns[c];
        for (size_t row = from; column->storage == WEIR_STORE_TEXT && row < to; row++)
            size += weir_column_is_null(column, row) ? 0 : 2 * column->texts[row].size;
    }
    return size;
}

static void write_rows(void *state, const weir_batch *batch, weir_buffer *out)
{
    encoder *self = state;
    const weir_column *columns = batch->columns;
    const size_t count = self->schema.count;
    const char delimiter = self->delimiter;
    WEIR_ASSERT(count > 0 && count == batch->column_count);
    for (size_t row = 0; row < batch->count;) {
        size_t to = WEIR_MIN(row + ROWS_AT_ONCE, batch->count);
        char *at = weir_buffer_reserve(out, most_bytes(batch, row, to));
        for (; row < to; row++) {
            for (size_t c = 0; c < count; c++) {
                if (!weir_column_is_null(&columns[c], row))
                    at = write_cell(self, at, c, &columns[c], row);
                *at++ = delimiter;
            }
            at[-1] = '\n';
        }
        out->size = (size_t)(at - out->bytes);
    }
}

static void write_header(void *state, weir_buffer *out)
{
    const encoder *self = state;
    for (size_t c = 0; c < self->schema.count; c++) {
        weir_text name = weir_text_of(self->schema.fields[c].name);
        char *at = write_text(self, weir_buffer_reserve(out, 2 * name.size + TEXT_OVERHEAD), name);
        *at++ = c + 1 < self->schema.count ? self->delimiter : '\n';
        out->size = (size_t)(at - out->bytes);
    }
}

const weir_encoder weir_csv_encoder = {
    .open = open_encoder, .close = free, .begin = write_header, .write = write_rows};
