/* node/databases/handler.h: a user's own way to apply changes, in SQL at the target or in C. */
#pragma once
#include "node/databases/table.h"

/* Finds the handler of a table's recipe. */
bool weir_handler_open(weir_database *database, weir_arena *arena, weir_table *table,
                       const char *plugin_folder);
weir_sql_result weir_handler_apply(weir_database *database, const weir_change *change);

/* A row as a JSON object of strings, without the columns that are unchanged; or NULL for no row. It
 * lies in the scratch arena. */
const char *weir_row_json(weir_database *database, const weir_table *table, weir_text row);
