/* The encoder for terminals: aligned columns, written as rows come. The first batch sizes the
 * columns, and a later one widens those that it must. */
#include <locale.h>
#include <stdlib.h>
#include <wchar.h>

#include "core/text.h"
#include "core/value.h"
#include "node/formats/encoder.h"

enum { GAP = 2, WIDEST_COLUMN = 60 }; /* a longer value is written whole, and sticks out */

typedef struct {
    weir_schema schema;
    locale_t utf8; /* for the widths of characters; NULL if the system has no such locale */
    bool owes_header;
    weir_buffer cell;
    size_t owed_spaces; /* held back, so that no line ends with any */
    size_t widths[];
} encoder;

/* Puts the harmless form of a text in `cell`, and returns its width on the screen. */
static size_t show(encoder *self, weir_text text)
{
    size_t width = 0;
    self->cell.size = 0;
    while (text.size) {
        char *start = weir_buffer_reserve(&self->cell, WEIR_SHOWN_CHARACTER_SIZE);
        size_t size = (size_t)(weir_text_show_next(&text, start) - start);
        uint32_t code;
        if (weir_utf8_decode((weir_text){start, size}, &code) > 1)
            width += (size_t)abs(wcwidth((wchar_t)code)); /* -1 if it is unknown */
        else
            width += size;
        self->cell.size += size;
    }
    return width;
}

static size_t show_value(encoder *self, const weir_batch *batch, size_t c, size_t row)
{
    char buffer[WEIR_VALUE_SPELLING_SIZE];
    weir_value value = weir_column_get(&batch->columns[c], row);
    if (value.null)
        return show(self, weir_text_of(""));
    return show(self, weir_value_spell(self->schema.fields[c].type, value, buffer));
}

static void widen(encoder *self, size_t c, size_t width)
{
    self->widths[c] = WEIR_MAX(self->widths[c], WEIR_MIN(width, (size_t)WIDEST_COLUMN));
}

/* Writes `cell`, which is that wide. Numbers go to the right. */
static void put_cell(encoder *self, size_t c, size_t width, weir_buffer *out)
{
    size_t padding = self->widths[c] - WEIR_MIN(width, self->widths[c]);
    size_t before = weir_type_is_number(self->schema.fields[c].type) ? padding : 0;
    self->owed_spaces += before;
    if (self->cell.size) {
        memset(weir_buffer_reserve(out, self->owed_spaces), ' ', self->owed_spaces);
        out->size += self->owed_spaces;
        self->owed_spaces = 0;
        weir_buffer_append(out, self->cell.bytes, self->cell.size);
    }
    self->owed_spaces += padding - before + GAP;
    if (c + 1 == self->schema.count) {
        weir_buffer_append(out, "\n", 1);
        self->owed_spaces = 0;
    }
}

static void put_header(encoder *self, weir_buffer *out)
{
    self->owes_header = false;
    for (size_t c = 0; c < self->schema.count; c++) {
        size_t width = show(self, weir_text_of(self->schema.fields[c].name));
        widen(self, c, width);
        put_cell(self, c, width, out);
    }
    for (size_t c = 0; c < self->schema.count; c++) {
        self->cell.size = 0;
        memset(weir_buffer_reserve(&self->cell, self->widths[c]), '-', self->widths[c]);
        self->cell.size = self->widths[c];
        put_cell(self, c, self->widths[c], out);
    }
}

/* With no batch, it writes only a header that is owed. */
static void put(encoder *self, const weir_batch *batch, weir_buffer *out)
{
    size_t rows = batch ? batch->count : 0;
    locale_t before = uselocale(self->utf8);
    for (size_t c = 0; c < self->schema.count; c++)
        for (size_t row = 0; row < rows; row++)
            widen(self, c, show_value(self, batch, c, row));
    if (self->owes_header)
        put_header(self, out);
    for (size_t row = 0; row < rows; row++)
        for (size_t c = 0; c < self->schema.count; c++)
            put_cell(self, c, show_value(self, batch, c, row), out);
    uselocale(before);
}

static void *open_encoder(const weir_writer_setup *setup, char usual_delimiter)
{
    (void)usual_delimiter;
    encoder *self = weir_alloc(sizeof *self + setup->schema.count * sizeof(size_t));
    self->schema = setup->schema;
    self->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    return self;
}

static void close_encoder(void *state)
{
    encoder *self = state;
    if (self->utf8)
        freelocale(self->utf8);
    weir_buffer_free(&self->cell);
    free(self);
}

static void begin(void *state, weir_buffer *out)
{
    (void)out;
    ((encoder *)state)->owes_header = true;
}

static void write_rows(void *state, const weir_batch *batch, weir_buffer *out)
{
    if (batch->count)
        put(state, batch, out);
}

static void end(void *state, weir_buffer *out)
{
    put(state, NULL, out);
}

const weir_encoder weir_table_encoder = {open_encoder, close_encoder, begin, write_rows, end, NULL};
