/* The encoder for CSV and TSV, which differ only in the delimiter. A few rows at a time, it spells
 * each column into slots of one size, and then lays the cells end to end. Spelling a value thus
 * never waits to learn how long the one before it was. */
#include <stdlib.h>

#include "core/number.h"
#include "core/value.h"
#include "node/formats/encoder.h"

enum {
    CELLS_AT_ONCE = 512,
    USUAL_SIZE = 32, /* nearly every slot is copied by one move of this size */
    DATE_SIZE = sizeof "2024-05-01T" - 1,
    TEXT_OVERHEAD = sizeof "\"'\",",
};

typedef struct {
    char bytes[WEIR_VALUE_SPELLING_SIZE + 16]; /* not a power of two, which caches dislike */
} slot;

typedef struct {
    weir_schema schema;
    char delimiter;
    bool spreadsheet;
    bool needs_quotes[256];
    size_t rows_at_once;
    /* For each of those rows and each column. A cell is its slot's text, or an equal one's. */
    slot *slots;
    weir_text *cells;
} encoder;

/* Some rows of one column. */
typedef struct {
    weir_type type;
    weir_column column;
    size_t rows, stride; /* of the cells, which are in rows */
    slot *slots;
    weir_text *cells;
} strip;

static void *open_encoder(const weir_writer_setup *setup, char usual_delimiter)
{
    const char *delimiter = setup->options.delimiter;
    size_t count = setup->schema.count;
    WEIR_ASSERT(count > 0);
    encoder *self = weir_alloc(sizeof *self);
    self->schema = setup->schema;
    self->spreadsheet = setup->options.spreadsheet;
    self->delimiter = delimiter ? weir_option_byte(delimiter) : usual_delimiter;
    self->needs_quotes['"'] = self->needs_quotes['\n'] = self->needs_quotes['\r'] = true;
    self->needs_quotes[(uint8_t)self->delimiter] = true;
    /* A spreadsheet may cut at any of these, and so start a cell in the middle of a text. */
    for (const char *other = ",;\t"; self->spreadsheet && *other; other++)
        self->needs_quotes[(uint8_t)*other] = true;
    self->rows_at_once = 1 + CELLS_AT_ONCE / count;
    self->slots = weir_alloc(self->rows_at_once * count * sizeof *self->slots);
    self->cells = weir_alloc(self->rows_at_once * count * sizeof *self->cells);
    return self;
}

static void close_encoder(void *state)
{
    encoder *self = state;
    free(self->slots);
    free(self->cells);
    free(self);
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
    for (const char *quote; text.size && (quote = memchr(text.bytes, '"', text.size));) {
        size_t size = (size_t)(quote - text.bytes) + 1;
        at = mempcpy(mempcpy(at, text.bytes, size), quote, 1);
        text = (weir_text){quote + 1, text.size - size};
    }
    if (text.size)
        at = mempcpy(at, text.bytes, text.size);
    *at++ = '"';
    return at;
}

/* Spaces at either end are quoted too, since many readers drop them. */
static char *write_text(const encoder *self, char *at, weir_text text)
{
    if (self->spreadsheet && starts_like_formula(text))
        return write_quoted(at, text, true);
    if (!text.size || text.bytes[0] == ' ' || text.bytes[text.size - 1] == ' ')
        return write_quoted(at, text, false);
    bool quoted = false;
#pragma GCC unroll 4
    for (size_t i = 0; i < text.size; i++)
        quoted |= self->needs_quotes[(uint8_t)text.bytes[i]];
    return quoted ? write_quoted(at, text, false) : mempcpy(at, text.bytes, text.size);
}

static char *spell_integer(const strip *self, size_t row, char *at)
{
    return weir_integer_write(at, self->column.ints[row]);
}

static char *spell_double(const strip *self, size_t row, char *at)
{
    return weir_double_write(at, self->column.doubles[row]);
}

static char *spell_decimal(const strip *self, size_t row, char *at)
{
    return weir_decimal_write(at, self->column.wides[row], self->type.scale);
}

static char *spell_other(const strip *self, size_t row, char *at)
{
    return at +
           weir_value_spell(self->type, (weir_value){.integer = self->column.ints[row]}, at).size;
}

/* The first row of a strip lends its date to the others of that day. */
static char *spell_timestamp(const strip *self, size_t row, char *at)
{
    weir_time time = self->column.ints[row];
    if (!row || !self->cells[0].size ||
        weir_floor_divide(time, WEIR_DAY) != weir_floor_divide(self->column.ints[0], WEIR_DAY))
        return weir_timestamp_write(at, time);
    at = weir_clock_write(mempcpy(at, self->slots[0].bytes, DATE_SIZE), weir_time_of_day(time));
    *at++ = 'Z';
    return at;
}

/* A value that `repeats` is often that of the row before, as the times of one instant are. */
WEIR_INLINE void spell_with(strip self, bool repeats, char *(*spell)(const strip *, size_t, char *))
{
    weir_text last = {0};
    for (size_t row = 0; row < self.rows; row++) {
        char *at = self.slots[row].bytes;
        if (weir_column_is_null(&self.column, row))
            last = (weir_text){at, 0};
        else if (!repeats || !last.size || self.column.ints[row] != self.column.ints[row - 1])
            last = (weir_text){at, (size_t)(spell(&self, row, at) - at)};
        self.cells[row * self.stride] = last;
    }
}

/* Returns the most bytes that its cells can take. */
static size_t spell_strip(strip self)
{
    size_t most = self.rows * (WEIR_VALUE_SPELLING_SIZE + 1);
    if (self.column.storage == WEIR_STORE_TEXT) {
        for (size_t row = 0; row < self.rows; row++)
            most += weir_column_is_null(&self.column, row) ? 0 : 2 * self.column.texts[row].size;
    } else if (weir_type_is_integer(self.type)) {
        spell_with(self, false, spell_integer);
    } else if (self.type.kind == WEIR_TYPE_DOUBLE) {
        spell_with(self, false, spell_double);
    } else if (self.type.kind == WEIR_TYPE_DECIMAL) {
        spell_with(self, false, spell_decimal);
    } else if (self.type.kind == WEIR_TYPE_TIMESTAMP) {
        spell_with(self, true, spell_timestamp);
    } else {
        spell_with(self, true, spell_other);
    }
    return most;
}

/* Text has no slots, and so its cells have no bytes: it goes straight from the batch. */
static char *lay_out(const encoder *self, const weir_batch *batch, size_t row, size_t to, char *at)
{
    const weir_text *next = self->cells;
    const size_t count = self->schema.count;
    const char delimiter = self->delimiter;
    for (; row < to; row++) {
        for (size_t c = 0; c < count; c++) {
            weir_text cell = *next++;
            if (WEIR_UNLIKELY(cell.size > USUAL_SIZE))
                at = mempcpy(at, cell.bytes, cell.size);
            else if (cell.bytes)
                at = (char *)memcpy(at, cell.bytes, USUAL_SIZE) + cell.size;
            else if (!weir_column_is_null(&batch->columns[c], row))
                at = write_text(self, at, batch->columns[c].texts[row]);
            *at++ = delimiter;
        }
        at[-1] = '\n';
    }
    return at;
}

static void write_rows(void *state, const weir_batch *batch, weir_buffer *out)
{
    const encoder *self = state;
    WEIR_ASSERT(batch->column_count == self->schema.count);
    for (size_t row = 0; row < batch->count; row += self->rows_at_once) {
        size_t rows = WEIR_MIN(self->rows_at_once, batch->count - row), most = 0;
        for (size_t c = 0; c < batch->column_count; c++)
            most += spell_strip((strip){.type = self->schema.fields[c].type,
                                        .column = weir_column_slice(batch->columns[c], row),
                                        .rows = rows,
                                        .stride = batch->column_count,
                                        .slots = self->slots + c * self->rows_at_once,
                                        .cells = self->cells + c});
        char *end = lay_out(self, batch, row, row + rows, weir_buffer_reserve(out, most));
        out->size = (size_t)(end - out->bytes);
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
    .open = open_encoder, .close = close_encoder, .begin = write_header, .write = write_rows};
