/* node/adapters/postgresql/target_session.h: a session with a database that Weir writes to. */
#pragma once
#include "node/adapters/postgresql/session.h"
#include "node/databases/table.h"

/* A table that has lost rows, by a foreign key, to a load of another in this transaction. */
typedef struct {
    const char *name, *loaded;
} weir_pg_casualty;

typedef struct {
    weir_database database;
    weir_pg_visit visit;
    weir_pg_session session;
    weir_arena *arena; /* of the connection */
    WEIR_LIST(weir_pg_casualty) casualties;
    weir_error doubted; /* the failure to report, if no value is to blame for a refusal in doubt */
} weir_pg_target;

/* What came of the session's last statement, given whether that succeeded. */
weir_sql_result weir_pg_target_outcome(weir_pg_target *self, bool ok);
weir_sql_result weir_pg_target_refuse_nul(weir_pg_target *self);

weir_sql_result weir_pg_target_bulk(weir_database *database, const weir_table *table,
                                    weir_bulk_kind kind, const weir_text *rows, size_t count);
bool weir_pg_target_empty(weir_database *database, const weir_change *truncates, size_t count);
bool weir_pg_target_check_commit(weir_database *database);
