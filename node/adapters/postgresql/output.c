/* node/adapters/postgresql/output.c: the postgresql:// output, as a dialect of node/databases. */
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "core/text.h"
#include "core/time.h"
#include "node/adapters/postgresql/target_session.h"
#include "node/databases/settings.h"
#include "node/databases/target.h"

_Static_assert(offsetof(weir_target_settings, user) == offsetof(weir_pg_input_settings, user) &&
                   offsetof(weir_target_settings, password) ==
                       offsetof(weir_pg_input_settings, password),
               "a session finds them in either");

extern const weir_dialect weir_module_dialect;

static bool is_in_class(const char *state, const char *classes)
{
    for (const char *at = classes; *at; at += 2 + (at[2] == ' '))
        if (strncmp(state, at, 2) == 0)
            return true;
    return false;
}

/* A trigger or a handler may raise any code at all, so what is listed is what is not a row's fault.
 */
weir_sql_result weir_pg_target_outcome(weir_pg_target *self, bool ok)
{
    if (ok)
        return WEIR_SQL_DONE;
    const char *state = PQresultErrorField(self->session.result, PG_DIAG_SQLSTATE);
    self->visit.passing |= state && is_in_class(state, "25 58");
    if (self->visit.passing || !state || is_in_class(state, "0A 28 3D 3F 42 55 XX")) {
        weir_pg_visit_report(&self->visit);
        return WEIR_SQL_FAILED;
    }
    bool depends_on_others =
        strcmp(state, "23503") == 0 || strcmp(state, "23505") == 0 || strcmp(state, "23P01") == 0;
    return weir_sql_refuse(&self->database, depends_on_others, "%s", self->visit.err.message);
}

weir_sql_result weir_pg_target_refuse_nul(weir_pg_target *self)
{
    return weir_sql_refuse(&self->database, false, "PostgreSQL cannot store text that has a NUL");
}

static weir_sql_result run(weir_database *database, const char *sql, const weir_sql_value *values,
                           size_t count, weir_sql_rows *out)
{
    weir_pg_target *self = (weir_pg_target *)database;
    const char **strings = WEIR_TAKE(database->scratch, const char *, count);
    for (size_t i = 0; i < count; i++) {
        strings[i] = weir_sql_string(database, values[i].text);
        if (strings[i] && strlen(strings[i]) < values[i].text.size)
            return weir_pg_target_refuse_nul(self);
    }
    if (!weir_pg_run_with(&self->session, sql, count, strings, NULL))
        return weir_pg_target_outcome(self, false);
    PGresult *result = self->session.result;
    *out = (weir_sql_rows){weir_pg_rows(&self->session), (size_t)PQnfields(result),
                           .changed = (size_t)weir_sql_integer(PQcmdTuples(result))};
    out->cells = WEIR_TAKE(database->scratch, const char *, out->count * out->width);
    for (size_t i = 0; i < out->count * out->width; i++)
        out->cells[i] = weir_pg_text(&self->session, i / out->width, (int)(i % out->width));
    return WEIR_SQL_DONE;
}

/* A type comes with no length, since a cast to one with a length would cut text short silently. */
static bool describe(weir_database *database, const char *name, weir_found_table *out)
{
    weir_sql_rows rows;
    *out = (weir_found_table){0};
    if (!WEIR_SQL(database, &rows,
                  "SELECT attname, format_type(atttypid, -1), attnotnull AND NOT atthasdef AND "
                  "attidentity = '' AND NOT relhastriggers, attgenerated <> '', relchecks > 0, "
                  "relhastriggers FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid "
                  "WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped "
                  "ORDER BY attnum",
                  name))
        return false;
    for (const char **row = rows.cells; row < rows.cells + rows.count * rows.width;
         row += rows.width) {
        WEIR_PUSH(database->scratch, out->columns,
                  (weir_found_column){row[0], row[1], *row[2] == 't', *row[3] == 't'});
        out->has_checks = *row[4] == 't';
        out->has_triggers = *row[5] == 't';
    }
    return true;
}

static void disconnect(weir_database *database)
{
    weir_pg_target *self = (weir_pg_target *)database;
    weir_pg_session_close(&self->session);
    weir_arena_destroy(&database->scratch);
    free(self);
}

/* A writer that is paused, or cut off, would keep its locks for as long as its session lasts. */
static bool end_earlier_sessions(weir_database *database, const char *writer, uint64_t epoch)
{
    const char *prefix = weir_arena_format(database->scratch, "weir %016" PRIx64 " ",
                                           (uint64_t)XXH3_64bits(writer, strlen(writer)));
    const char *name = weir_arena_format(database->scratch, "%s%016" PRIx64, prefix, epoch);
    return WEIR_SQL(database, NULL,
                    "SELECT set_config('application_name', $2, false), count(CASE WHEN "
                    "pid <> pg_backend_pid() THEN pg_terminate_backend(pid) END) "
                    "FROM pg_stat_activity WHERE usename = session_user AND "
                    "application_name COLLATE \"C\" BETWEEN $1 AND $2",
                    prefix, name);
}

/* libpq gives no code for a connection that fails. */
static bool is_hopeless(const weir_pg_target *self)
{
    static const char *const signs[] = {"authentication failed", "does not exist", "invalid "};
    for (size_t i = 0; i < WEIR_LENGTH(signs); i++)
        if (strstr(self->visit.err.message, signs[i]))
            return true;
    return PQconnectionNeedsPassword(self->session.connection);
}

static weir_database *connect_to(weir_adapter_call *call, const char *writer, uint64_t epoch)
{
    weir_pg_target *self = weir_alloc(sizeof *self);
    weir_database *database = &self->database;
    *database = (weir_database){&weir_module_dialect, call, .scratch = weir_arena_new()};
    self->visit = (weir_pg_visit){call, .scratch = database->scratch};
    bool ok = weir_pg_session_open(&self->session, &self->visit, false);
    if (!ok) {
        self->visit.passing &= !is_hopeless(self);
        weir_pg_visit_report(&self->visit);
    }
    /* A commit must be durable, and as much more as the server's owner has asked for. */
    ok = ok && weir_sql_do(database, "RESET synchronous_commit") &&
         weir_sql_do(database, "SELECT set_config('synchronous_commit', 'local', false) "
                               "WHERE current_setting('synchronous_commit') = 'off'") &&
         weir_sql_do(database, "RESET row_security") &&
         (!writer || end_earlier_sessions(database, writer, epoch));
    if (!ok)
        disconnect(database);
    return ok ? database : NULL;
}

/* A constraint that waited for the commit would refuse the transaction, and not a row. */
static bool begin(weir_database *database)
{
    return weir_sql_do(database, "BEGIN") && weir_sql_do(database, "SET CONSTRAINTS ALL IMMEDIATE");
}

const weir_dialect weir_module_dialect = {
    .connect = connect_to,
    .close = disconnect,
    .begin = begin,
    .run = run,
    .describe = describe,
    .bulk = weir_pg_target_bulk,
    .serial_key = "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    .row_place = "tableoid, ctid",
    .overriding = " OVERRIDING SYSTEM VALUE",
    .call_opening = "SELECT ",
    .call_middle = "",
    .has_schemas = true,
    .finest_time_ns = WEIR_MICROSECOND,
};

static const weir_setting settings[] = {
    WEIR_TARGET_SETTINGS,
    WEIR_TARGET_SETTING(schema, TEXT, "the schema of a table that names none, or of the source's"),
    WEIR_TARGET_SETTING(user, TEXT, "the role to connect as"),
    {.name = "password",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(weir_target_settings, password),
     .help = "its password",
     .secret = true},
    {0},
};

static bool check(weir_adapter_call *call)
{
    return weir_pg_check_properties(call, settings, "key") && weir_target_check(call);
}

static bool open_target(weir_adapter_call *call, weir_drain *drain)
{
    return weir_target_open(call, drain, &weir_module_dialect);
}

WEIR_OUTPUT_ADAPTER(postgresql) = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "postgresql://USER@HOST:PORT/DATABASE?table=TABLE",
              .summary = "appends a stream to a table, or mirrors a relation in it",
              .guarantee = WEIR_GUARANTEE_EXACTLY_ONCE,
              .settings = settings,
              .settings_size = sizeof(weir_target_settings),
              .takes_properties = true},
    .database = true,
    .check = check,
    .open = open_target,
    .write = weir_target_write,
    .commit = weir_target_commit,
    .close = weir_target_close,
    .tend = weir_target_tend,
};
