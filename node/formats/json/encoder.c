/* The encoders for JSON Lines and for a JSON array. The array has a row to a line, with each comma
 * at the start of the next, so that it too only ever grows by whole lines. */
#include <math.h>
#include <stdlib.h>

#include "core/value.h"
#include "node/formats/encoder.h"
#include "node/formats/json/parser.h"

typedef struct {
    weir_schema schema;
    weir_buffer *keys; /* for each column, all that comes before its value */
    bool is_array, has_rows;
} encoder;

static void *open_lines(const weir_writer_setup *setup, char usual_delimiter)
{
    (void)usual_delimiter;
    encoder *self = weir_alloc(sizeof *self);
    self->schema = setup->schema;
    self->keys = weir_alloc(setup->schema.count * sizeof *self->keys);
    for (size_t c = 0; c < setup->schema.count; c++) {
        weir_buffer_append(&self->keys[c], c ? "," : "{", 1);
        weir_json_put_string(&self->keys[c], weir_text_of(setup->schema.fields[c].name));
        weir_buffer_append(&self->keys[c], ":", 1);
    }
    return self;
}

static void *open_array(const weir_writer_setup *setup, char usual_delimiter)
{
    encoder *self = open_lines(setup, usual_delimiter);
    self->is_array = true;
    return self;
}

static void close_encoder(void *state)
{
    encoder *self = state;
    for (size_t c = 0; c < self->schema.count; c++)
        weir_buffer_free(&self->keys[c]);
    free(self->keys);
    free(self);
}

static void put_value(weir_type type, weir_value value, weir_buffer *out)
{
    if (value.null) {
        weir_buffer_append(out, "null", 4);
        return;
    }
    if (weir_type_storage(type) == WEIR_STORE_TEXT) {
        weir_json_put_string(out, value.text);
        return;
    }
    bool bare = type.kind == WEIR_TYPE_DOUBLE
                    ? isfinite(value.real)
                    : type.kind == WEIR_TYPE_BOOLEAN || weir_type_is_number(type);
    size_t quotes = !bare;
    char *at = weir_buffer_reserve(out, WEIR_VALUE_SPELLING_SIZE + 2);
    *at = '"';
    size_t size = quotes + weir_value_spell(type, value, at + quotes).size;
    at[size] = '"';
    out->size += size + quotes;
}

static void write_rows(void *state, const weir_batch *batch, weir_buffer *out)
{
    encoder *self = state;
    for (size_t row = 0; row < batch->count; row++) {
        if (self->is_array && self->has_rows)
            weir_buffer_append(out, ",", 1);
        self->has_rows = true;
        for (size_t c = 0; c < self->schema.count; c++) {
            weir_buffer_append(out, self->keys[c].bytes, self->keys[c].size);
            put_value(self->schema.fields[c].type, weir_column_get(&batch->columns[c], row), out);
        }
        weir_buffer_append(out, "}\n", 2);
    }
}

static void begin_array(void *state, weir_buffer *out)
{
    ((encoder *)state)->has_rows = false;
    weir_buffer_append(out, WEIR_JSON_ARRAY_START, strlen(WEIR_JSON_ARRAY_START));
}

static void go_on_in_array(void *state, int64_t size)
{
    ((encoder *)state)->has_rows = size > (int64_t)strlen(WEIR_JSON_ARRAY_START);
}

static void end_array(void *state, weir_buffer *out)
{
    (void)state;
    weir_buffer_append(out, WEIR_JSON_ARRAY_END, strlen(WEIR_JSON_ARRAY_END));
}

const weir_encoder weir_jsonl_encoder = {
    .open = open_lines, .close = close_encoder, .write = write_rows};
const weir_encoder weir_json_encoder = {open_array, close_encoder, begin_array,
                                        write_rows, end_array,     go_on_in_array};
