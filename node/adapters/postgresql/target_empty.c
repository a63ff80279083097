/* node/adapters/postgresql/target_empty.c: empties tables that foreign keys may tie to others. It
 * uses DELETE, which unlike TRUNCATE neither blocks readers nor shows them an empty table. */
#include "core/text.h"
#include "node/adapters/postgresql/target_session.h"

/* The other tables that a delete from $1 reaches. */
static const char reached_sql[] =
    "WITH RECURSIVE reached(id, cascades) AS (SELECT to_regclass($1)::oid, true"
    "  UNION SELECT conrelid, confdeltype = 'c' FROM reached JOIN pg_constraint ON confrelid = id"
    "    WHERE cascades AND confdeltype IN ('c', 'n', 'd')) "
    "SELECT DISTINCT id::regclass FROM reached JOIN pg_class ON oid = id "
    "WHERE id <> to_regclass($1) AND NOT relispartition"
    "  AND current_setting('session_replication_role') <> 'replica'";

static bool hint_replica_role(weir_pg_target *self)
{
    weir_adapter_call *call = self->database.call;
    return call->hint(call,
                      "drop the foreign key; or let Weir write past foreign keys and triggers: "
                      "ALTER ROLE %s SET session_replication_role = replica;",
                      weir_pg_quote_name(&self->visit, PQuser(self->session.connection)));
}

static bool has_rows(weir_database *database, const char *table, bool *any)
{
    weir_sql_rows found = {0};
    const char *sql = weir_arena_format(database->scratch, "SELECT 1 FROM %s LIMIT 1", table);
    bool ok = weir_sql_run(database, sql, NULL, 0, &found);
    *any = found.count > 0;
    return ok;
}

/* The source has not deleted what a load does, so it will not send what that cascades to. */
static bool note_casualties(weir_pg_target *self, const weir_table *table)
{
    weir_database *database = &self->database;
    weir_sql_rows reached;
    bool any = false;
    if (!WEIR_SQL(database, &reached, reached_sql, table->name) ||
        (reached.count && !has_rows(database, table->rows, &any)))
        return false;
    for (size_t i = 0; any && i < reached.count; i++) {
        bool hit;
        if (!has_rows(database, reached.cells[i], &hit))
            return false;
        if (hit)
            WEIR_PUSH(
                self->arena, self->casualties,
                (weir_pg_casualty){weir_arena_string(self->arena, reached.cells[i]), table->name});
    }
    return true;
}

static bool forget_casualty(weir_pg_target *self, const weir_table *table)
{
    weir_sql_rows own;
    if (!WEIR_SQL(&self->database, &own, "SELECT $1::regclass", table->name))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < self->casualties.count; i++)
        if (strcmp(self->casualties.items[i].name, own.cells[0]) != 0)
            self->casualties.items[kept++] = self->casualties.items[i];
    self->casualties.count = kept;
    return true;
}

static bool delete_from(weir_pg_target *self, const char *with, const weir_table *table)
{
    weir_database *database = &self->database;
    weir_sql_result result = weir_pg_target_outcome(
        self, weir_pg_run(&self->session, "%sDELETE FROM %s", with, table->rows));
    if (result != WEIR_SQL_REFUSED)
        return result == WEIR_SQL_DONE;
    database->call->fail(database->call, "could not empty the table %s%s: %s", table->name,
                         *with ? " and others" : "", database->refusal);
    return weir_pg_failed_with(&self->session, "23503") && hint_replica_role(self);
}

/* Those that may be tied share one statement, since foreign keys are checked at its end. */
static bool delete_all(weir_pg_target *self, const weir_change *truncates, size_t count)
{
    const weir_table *first_tied = NULL;
    weir_buffer with = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const weir_table *table = truncates[i].table;
        if (!table->has_triggers)
            ok = delete_from(self, "", table);
        else if (first_tied)
            weir_buffer_print(&with, "%s weir_%zu AS (DELETE FROM %s) ", with.size ? "," : "WITH",
                              i, table->rows);
        else
            first_tied = table;
    }
    ok = ok && (!first_tied || delete_from(self, weir_buffer_string(&with), first_tied));
    weir_buffer_free(&with);
    return ok;
}

bool weir_pg_target_empty(weir_database *database, const weir_change *truncates, size_t count)
{
    weir_pg_target *self = (weir_pg_target *)database;
    for (const weir_change *at = truncates; at < truncates + count; at++) {
        bool loads = at->table->is_copy && at->transaction < 0;
        if (loads && at->table->has_triggers && !note_casualties(self, at->table))
            return false;
    }
    for (size_t i = 0; i < count && self->casualties.count; i++)
        if (!forget_casualty(self, truncates[i].table))
            return false;
    return delete_all(self, truncates, count);
}

bool weir_pg_target_check_commit(weir_database *database)
{
    weir_pg_target *self = (weir_pg_target *)database;
    if (self->casualties.count == 0)
        return true;
    database->call->fail(database->call,
                         "a load would empty the table %s, and by a foreign key change or delete "
                         "rows of %s, which is not being loaded",
                         self->casualties.items[0].loaded, self->casualties.items[0].name);
    return hint_replica_role(self);
}
