/* node/databases/apply.h: applies a run of changes, all or none, in as few statements as it can. */
#pragma once
#include "node/databases/table.h"

/* Inside a transaction. If one is refused, the transaction is as it was. `lasting` is the arena of
 * the tables. */
weir_sql_result weir_apply(weir_database *database, weir_arena *lasting, const weir_change *changes,
                           size_t count);
