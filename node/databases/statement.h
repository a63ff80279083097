/* node/databases/statement.h: applies one change, of any kind, with bound values. */
#pragma once
#include "node/databases/table.h"

weir_sql_result weir_statement_apply(weir_database *database, weir_arena *lasting,
                                     const weir_change *change);
/* A row's values, in the scratch arena. Sets a flag in `unchanged` for each that is left alone. */
weir_sql_value *weir_statement_values(weir_database *database, const weir_table *table,
                                      weir_text row, bool *unchanged);
