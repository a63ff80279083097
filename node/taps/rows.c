/* A row is spelled as a line of text, which a reject needs anyway, and its values are then cells
 * like any format's. So they are converted and checked in the one way. */
#include "node/taps/rows.h"

#include <stdlib.h>

#include "core/number.h"
#include "core/public.h"
#include "core/value.h"
#include "node/formats/cells/columns.h"
#include "node/formats/cells/numerals.h"

enum { BATCH_BYTES = 256 << 10, LONGEST_SHOWN = 1024 };

#define NULL_CELL UINT32_MAX

_Static_assert((int)WEIR_ROW_REPLACE == WEIR_OP_REPLACE, "weir.h numbers the operations alike");

typedef struct {
    uint32_t start, size;
} cell;

struct weir_rows {
    weir_arena *arena, *scratch;
    weir_schema schema;
    weir_input input; /* the declared one, less what does not apply to these rows */
    weir_columns *columns;
    weir_type *types;
    size_t width;
    const int32_t *places; /* for each wanted field, its cell; the one past the values is `_op` */
    bool *wants_comma;     /* for each value: it fills a number, and `decimal` says comma */

    weir_buffer text, cells, records;
    weir_split split;
};

static bool match(weir_rows *self, const weir_reader_setup *setup, const weir_text *names,
                  weir_error *err)
{
    weir_read_options options = {0};
    if (!weir_columns_options(setup, &options, err))
        return false;
    options.decimal = options.decimal ? options.decimal : ".";
    self->columns = weir_columns_new(self->arena, setup, &options, err);
    if (!self->columns)
        return false;
    const weir_names *wanted = weir_columns_names(self->columns);
    weir_match found =
        weir_names_match(wanted, names, self->width + self->input.is_table, self->arena);
    self->places = found.places;
    const weir_field_use *uses = weir_columns_uses(self->columns);
    for (size_t f = 0; weir_option_byte(options.decimal) == ',' && f < wanted->required; f++)
        if (found.places[f] != WEIR_NO_PLACE)
            self->wants_comma[found.places[f]] |=
                weir_type_is_number(uses[f].type) || weir_epoch_places(uses[f].format) >= 0;
    return weir_names_check(wanted, &found, self->arena, err);
}

/* A FORMAT says how text or a number spells a time, and a value that is a time needs none. */
static bool drop_formats(const weir_rows *self, weir_ast_column *columns)
{
    const weir_names *wanted = weir_columns_names(self->columns);
    bool dropped = false;
    for (size_t f = 0; f < wanted->required; f++) {
        if (self->types[self->places[f]].kind <= WEIR_TYPE_TEXT)
            continue;
        for (size_t c = 0; c < self->input.schema.count; c++) {
            if (self->input.schema.fields[c].name != wanted->fields.items[f].column)
                continue;
            dropped |= columns[c].format.text != NULL;
            columns[c].format.text = NULL;
        }
    }
    return dropped;
}

weir_rows *weir_rows_new(const weir_reader_setup *setup, weir_heading heading, bool declared,
                         weir_error *err)
{
    weir_rows *self = weir_alloc(sizeof *self);
    *self = (weir_rows){.arena = weir_arena_new(),
                        .scratch = weir_arena_new(),
                        .schema = setup->schema,
                        .input = *setup->input,
                        .width = heading.count};
    weir_ast_column *columns = WEIR_NEW(self->arena, weir_ast_column, self->input.schema.count);
    for (size_t c = 0; c < self->input.schema.count; c++) {
        columns[c] = self->input.columns[c];
        columns[c].fields.count *= !declared;
    }
    self->input.columns = columns;
    self->types = WEIR_NEW(self->arena, weir_type, heading.count + 1);
    self->wants_comma = WEIR_NEW(self->arena, bool, heading.count + 1);
    weir_text *names = WEIR_NEW(self->arena, weir_text, heading.count + 1);
    for (size_t i = 0; i < heading.count; i++) {
        weir_attribute given = heading.attributes[i];
        self->types[i] = weir_type_of_attribute(given);
        names[i] = weir_text_of(given.name);
    }
    names[heading.count] = weir_text_of("_op");

    weir_reader_setup own = *setup;
    own.input = &self->input;
    if (!match(self, &own, names, err) ||
        (drop_formats(self, columns) && !match(self, &own, names, err))) {
        weir_error_prefix(err, "%s", setup->name);
        weir_rows_destroy(&self);
    }
    return self;
}

void weir_rows_destroy(weir_rows **self_p)
{
    weir_rows *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_buffer_free(&self->text);
    weir_buffer_free(&self->cells);
    weir_buffer_free(&self->records);
    weir_arena_destroy(&self->scratch);
    weir_arena_destroy(&self->arena);
    free(self);
}

static void add_cell(weir_rows *self, const weir_text *text)
{
    cell place = {(uint32_t)self->text.size, text ? (uint32_t)text->size : NULL_CELL};
    weir_buffer_append(&self->cells, &place, sizeof place);
    if (text && text->size)
        weir_buffer_append(&self->text, text->bytes, text->size);
    weir_buffer_append(&self->text, ",", 1);
}

/* The option `decimal` is about text that people wrote, but adapters and databases spell numbers
 * with a point. Gives such a number, which starts at `start`, the comma that its column expects.
 * Returns false for text such as 1.234, which could be either. */
static bool give_comma(weir_rows *self, size_t start, size_t size, bool is_text)
{
    weir_text number = {self->text.bytes + start, size};
    char *point = memchr(self->text.bytes + start, '.', size), tidied[WEIR_LONGEST_TIDIED];
    if (!point || !weir_numeral_read(number, &(weir_numeral){0}))
        return true;
    if (is_text &&
        weir_numeral_tidy(&number, &(weir_numeral_style){.mark = ','}, tidied, &(weir_error){0}))
        return false;
    *point = ',';
    return true;
}

/* Returns why the row cannot be a record, or NULL. */
static const char *add_values(weir_rows *self, const weir_datum *values)
{
    const char *reason = NULL;
    size_t start = self->text.size;
    for (size_t i = 0; i < self->width; i++) {
        char buffer[WEIR_VALUE_SPELLING_SIZE];
        weir_value value = {.wide = values[i].decimal};
        weir_text text = {values[i].string.bytes, values[i].string.size};
        bool spelled = !values[i].null;
        if (spelled && self->types[i].kind != WEIR_TYPE_TEXT) {
            spelled = weir_value_is_valid(self->types[i], value);
            if (spelled)
                text = weir_value_spell(self->types[i], value, buffer);
            else
                reason = "a value is out of its type's range";
        } else if (spelled && self->text.size - start + text.size > WEIR_LONGEST_RECORD) {
            reason = "the record is longer than 16 MiB";
            text.size = WEIR_MIN(text.size, (size_t)LONGEST_SHOWN);
        }
        size_t cell_start = self->text.size;
        add_cell(self, spelled ? &text : NULL);
        if (spelled && self->wants_comma[i] &&
            !give_comma(self, cell_start, text.size, self->types[i].kind == WEIR_TYPE_TEXT))
            reason = "a point could be a decimal mark or a thousands mark; if the source holds "
                     "numbers, and not text, leave out the option decimal";
    }
    return reason;
}

bool weir_rows_add(weir_rows *self, uint64_t number, weir_row_op op, const weir_datum *values)
{
    size_t start = self->text.size, cell_bytes = self->cells.size;
    const char *reason = add_values(self, values);
    weir_text name = weir_text_of(weir_table_op_name((weir_table_op)op));
    if (self->input.is_table)
        add_cell(self, &name);
    else if (op != WEIR_ROW_INSERT)
        reason = "a stream takes only inserts; declare it with REGISTER TABLE";
    size_t size = self->text.size - start;
    weir_record_place place = {number, (uint32_t)start, (uint32_t)(size - (size > 0))};
    if (reason) {
        self->cells.size = cell_bytes;
        place.size = WEIR_MIN(place.size, (uint32_t)LONGEST_SHOWN);
        WEIR_PUSH(self->scratch, self->split.malformed, (weir_malformed){place, reason});
    } else {
        weir_buffer_append(&self->records, &place, sizeof place);
        self->split.count++;
    }
    return self->split.count >= WEIR_BATCH_ROWS || self->text.size >= BATCH_BYTES;
}

static void give_cells(void *state, const char *bytes, size_t field, weir_arena *arena,
                       weir_text *out)
{
    (void)arena;
    const weir_rows *self = state;
    const cell *cells = (const void *)self->cells.bytes;
    size_t stride = self->width + self->input.is_table;
    int32_t place = self->places[field];
    for (size_t row = 0; row < self->split.count; row++) {
        cell it = place < 0 ? (cell){0, NULL_CELL} : cells[row * stride + (size_t)place];
        out[row] = it.size == NULL_CELL ? (weir_text){0} : (weir_text){bytes + it.start, it.size};
    }
}

weir_records weir_rows_take(weir_rows *self)
{
    static const weir_decoder spelled = {.cells = give_cells};
    if (!self->split.count && !self->split.malformed.count)
        return (weir_records){0};
    weir_batch *batch = weir_batch_new(&self->schema, 0);
    char *bytes = weir_arena_take(batch->arena, self->text.size + WEIR_DECODER_SLACK);
    memcpy(bytes, weir_buffer_string(&self->text), self->text.size);
    self->split.used = self->text.size;
    self->split.records = (const void *)self->records.bytes;
    weir_found found = {.split = &self->split, .bytes = bytes, .decoder = &spelled, .state = self};
    weir_records records = weir_columns_build(self->columns, &found, batch, self->scratch);
    self->text.size = self->cells.size = self->records.size = 0;
    self->split = (weir_split){0};
    weir_arena_reset(self->scratch);
    return records;
}
