/* Also the decoders of JSON Lines and JSON, which add nothing but a framing. */
#include "node/formats/json/fields.h"

#include "node/formats/bytes/encoding.h"

enum { MOST_LISTED = 8 };

weir_json_fields *weir_json_fields_new(weir_arena *arena, const weir_decoder_setup *setup,
                                       bool (*is_wanted)(const char *name))
{
    weir_json_fields *self = WEIR_NEW(arena, weir_json_fields, 1);
    self->names = weir_columns_names(setup->columns);
    self->uses = weir_columns_uses(setup->columns);
    self->count = self->names->fields.count;
    self->values = WEIR_NEW(arena, weir_json_value, self->count);
    self->ever_found = WEIR_NEW(arena, bool, self->count);
    self->decimal_comma = weir_option_byte(setup->options.decimal) == ',';
    self->by_position = true;
    const char **paths = WEIR_NEW(arena, const char *, self->count);
    for (size_t f = 0; f < self->count; f++) {
        const char *name = self->names->fields.items[f].name;
        paths[f] = !is_wanted || is_wanted(name) ? name : NULL;
        self->by_position &= name[0] != '$' && name[0] != '[' && !weir_is_digit(name[0]);
    }
    self->paths = weir_json_paths_new(paths, self->count);
    return self;
}

void weir_json_fields_close(void *state)
{
    weir_json_fields *self = state;
    weir_json_paths_destroy(&self->paths);
    weir_buffer_free(&self->text);
}

static bool pick_by_position(weir_json_fields *self, weir_text array, weir_error *err)
{
    size_t count = 0, required = self->names->required;
    weir_cursor cursor = weir_cursor_on(array);
    for (weir_json_value key, value; weir_json_next_member(&cursor, false, &key, &value); count++) {
        if (count < required) {
            self->values[count] = value;
            self->ever_found[count] = true;
        }
    }
    if (count == required)
        return true;
    weir_fail(err, "it is an array of %zu, not of the %zu fields that are declared", count,
              required);
    return weir_error_hint(err, "if its elements are the records, set format = json");
}

static bool is_array_of_objects(weir_json_value value)
{
    weir_cursor cursor = weir_cursor_on(value.text);
    weir_json_value key, first;
    return value.kind == WEIR_JSON_ARRAY && weir_json_next_member(&cursor, false, &key, &first) &&
           first.kind == WEIR_JSON_OBJECT;
}

/* An object with keys, and none that is wanted, is of some other kind than was declared. */
static bool check_is_empty(weir_json_fields *self, weir_text object, weir_error *err)
{
    weir_buffer *list = &self->text;
    weir_cursor cursor = weir_cursor_on(object);
    bool change = false;
    weir_text wrapper = {0};
    size_t count = list->size = 0;
    for (weir_json_value key, value; weir_json_next_member(&cursor, true, &key, &value); count++) {
        change |= weir_text_is(key.text, "after") || weir_text_is(key.text, "payload");
        if (!wrapper.bytes && is_array_of_objects(value))
            wrapper = key.text;
        if (count < MOST_LISTED)
            weir_buffer_print(list, "%s%s", count ? ", " : "", weir_quote(key.text).text);
    }
    if (!count)
        return true;
    weir_fail(err, "it has none of the declared fields; it has %s%s", weir_buffer_string(list),
              count > MOST_LISTED ? " and more" : "");
    if (wrapper.bytes && !change)
        return weir_error_hint(err,
                               "if the records are the elements of %s, pipe that array in alone, "
                               "as jq can; or give a column's path, as in FROM 'a[0].b'",
                               weir_quote(wrapper).text);
    return weir_error_hint(err, "give a column's path after its type, as in FROM 'a.b'%s",
                           change ? ", or set format = debezium if these are its changes" : "");
}

/* A record that has the start of a path, such as "a": null for a.b, is of the right kind. */
static bool has_start_of_path(weir_json_fields *self, weir_text object)
{
    weir_cursor cursor = weir_cursor_on(object);
    weir_json_node *root = weir_json_paths_root(self->paths);
    for (weir_json_value key, value; weir_json_next_member(&cursor, true, &key, &value);) {
        weir_text quoted = {key.text.bytes - 1, key.text.size + 2};
        const weir_json_node *node = weir_json_paths_member(self->paths, root, quoted);
        if (node && node->leads_on)
            return true;
    }
    return false;
}

bool weir_json_fields_pick(weir_json_fields *self, weir_text record, weir_error *err)
{
    if (!weir_json_pick(self->paths, record, self->values, err))
        return false;
    self->any_record = true;
    bool any = false;
    for (size_t f = 0; f < self->count; f++) {
        bool found = self->values[f].kind != WEIR_JSON_ABSENT;
        self->ever_found[f] |= found;
        any |= found;
    }
    if (WEIR_LIKELY(any))
        return true;
    record = weir_text_trim(record);
    if (record.bytes[0] == '[')
        return !self->by_position || pick_by_position(self, record, err);
    if (record.bytes[0] == '{')
        return has_start_of_path(self, record) || check_is_empty(self, record, err);
    weir_fail(err, "it is not an object");
    return weir_error_hint(err, "to read a whole record into one column, give that FROM '$'");
}

static weir_text with_comma(weir_json_fields *self, weir_text number)
{
    self->text.size = 0;
    char *copy = weir_buffer_reserve(&self->text, number.size);
    for (size_t i = 0; i < number.size; i++)
        copy[i] = number.bytes[i] == '.' ? ',' : number.bytes[i];
    return (weir_text){copy, number.size};
}

bool weir_json_fields_put(weir_json_fields *self, size_t field, weir_json_value value,
                          weir_sheet *sheet, weir_error *err)
{
    if (value.kind <= WEIR_JSON_NULL)
        return true;
    weir_text text = value.text;
    if ((value.kind == WEIR_JSON_ESCAPED_STRING &&
         !weir_json_unescape(value, &self->text, &text, err)) ||
        (self->checks_text && !weir_encoding_check_text(text, "UTF-8", err)))
        return weir_error_prefix(err, "field \"%s\"", self->names->fields.items[field].name);
    if (self->decimal_comma && value.kind == WEIR_JSON_NUMBER &&
        self->uses[field].type.kind != WEIR_TYPE_TEXT)
        text = with_comma(self, text);
    weir_sheet_put(sheet, field, text);
    return true;
}

bool weir_json_fields_parse(void *state, weir_text record, weir_sheet *sheet, weir_error *err)
{
    weir_json_fields *self = state;
    if (record.bytes[0] != '{' && !weir_text_trim(record).size)
        return true;
    if (!weir_json_fields_pick(self, record, err))
        return false;
    weir_sheet_add_row(sheet);
    bool plain = !self->checks_text && !self->decimal_comma;
    for (size_t f = 0; f < self->count; f++) {
        const weir_json_value *value = &self->values[f];
        if (plain && value->kind > WEIR_JSON_NULL && value->kind != WEIR_JSON_ESCAPED_STRING)
            weir_sheet_put(sheet, f, value->text);
        else if (!weir_json_fields_put(self, f, *value, sheet, err))
            return false;
    }
    return true;
}

bool weir_json_fields_doubt(const void *state, weir_error *out)
{
    const weir_json_fields *self = state;
    for (size_t f = 0; self->any_record && f < self->names->required; f++) {
        const weir_wanted_field *field = &self->names->fields.items[f];
        if (self->ever_found[f] || !self->paths->names[f])
            continue;
        weir_fail(out, "no record has the field %s, so the column \"%s\" is always NULL",
                  weir_quote(weir_text_of(field->name)).text, field->column);
        weir_arena *arena = weir_arena_new();
        weir_guess guess = {.typed = field->name};
        weir_json_paths_offer(self->paths, arena, &guess);
        weir_error_suggest(out, &guess);
        weir_arena_destroy(&arena);
        return true;
    }
    return false;
}

static void *open_fields(weir_arena *arena, const weir_decoder_setup *setup, weir_error *err)
{
    (void)err;
    return weir_json_fields_new(arena, setup, NULL);
}

#define JSON_PARSER                                                        \
    .pointed = true, .open = open_fields, .close = weir_json_fields_close, \
    .parse = weir_json_fields_parse, .doubt = weir_json_fields_doubt

WEIR_FRAMED_DECODER(jsonl, .framing = &weir_line_framing, JSON_PARSER);
WEIR_FRAMED_DECODER(json, .framing = &weir_json_framing, JSON_PARSER);
