/* node/formats/json/fields.h: an input's fields, picked out of a JSON record and put on a sheet. */
#pragma once
#include "node/formats/cells/columns.h"
#include "node/formats/framed.h"
#include "node/formats/json/parser.h"

typedef struct {
    size_t count;
    const weir_names *names;
    const weir_field_use *uses;
    weir_json_paths *paths;
    weir_json_value *values; /* for each field, from the last record */
    bool *ever_found, any_record;
    bool by_position;   /* an array fills the fields in order, since no path leads into one */
    bool decimal_comma; /* the options say so, though it can be true only of strings */
    bool checks_text;   /* since nothing has checked the record as a whole */
    weir_buffer text;
} weir_json_fields;

/* It looks only for the fields that `is_wanted`, which may be NULL for all. */
weir_json_fields *weir_json_fields_new(weir_arena *arena, const weir_decoder_setup *setup,
                                       bool (*is_wanted)(const char *name));
void weir_json_fields_close(void *state);

/* Sets `values`. Fails if the record is not JSON, or is plainly not of what was declared. */
bool weir_json_fields_pick(weir_json_fields *self, weir_text record, weir_error *err);
bool weir_json_fields_put(weir_json_fields *self, size_t field, weir_json_value value,
                          weir_sheet *sheet, weir_error *err);

/* As the functions of weir_parser: both of those for one row, and a field that no record had. */
bool weir_json_fields_parse(void *state, weir_text record, weir_sheet *sheet, weir_error *err);
bool weir_json_fields_doubt(const void *state, weir_error *out);
