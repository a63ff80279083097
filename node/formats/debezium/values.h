/* node/formats/debezium/values.h: Debezium's spellings of times and decimals, as text that a column
 * reads. It belongs to one thread. */
#pragma once
#include "node/formats/json/fields.h"

typedef struct weir_debezium_values weir_debezium_values;

/* It lies in the arena, and puts values as `fields` does. */
weir_debezium_values *weir_debezium_values_new(weir_arena *arena, weir_json_fields *fields,
                                               const weir_read_options *options);
void weir_debezium_values_close(weir_debezium_values *self);

/* Gives it the schema of the next change, which may be absent. */
void weir_debezium_values_describe(weir_debezium_values *self, weir_json_value schema);
bool weir_debezium_values_put(weir_debezium_values *self, size_t field, weir_json_value value,
                              weir_sheet *sheet, weir_error *err);
