#include "node/adapters/postgresql/source_check.h"

#include <string.h>

#include "node/adapters/postgresql/source_publication.h"

enum { OLDEST_VERSION = 150000 };
enum { OID_TIME = 1083, OID_TIME_ZONE = 1266, OID_MONEY = 790 };

bool weir_source_check_server(weir_pg_session *session, const char *slot)
{
    weir_error *err = &session->visit->err;
    if (PQserverVersion(session->connection) < OLDEST_VERSION)
        return weir_fail(err, "following a table needs PostgreSQL 15 or later, and this is %s",
                         PQparameterStatus(session->connection, "server_version"));
    /* The hosted services grant replication by a role of their own. */
    if (!weir_pg_run(
            session,
            "SELECT quote_ident(rolname), quote_ident(current_database()),"
            "  current_setting('wal_level'), pg_is_in_recovery(), rolsuper OR rolreplication OR"
            "    EXISTS (SELECT FROM pg_roles r WHERE r.rolname = 'rds_replication'"
            "      AND pg_has_role(r.oid, 'USAGE')),"
            "  has_database_privilege(current_database(), 'CREATE'),"
            "  (SELECT count(*) FROM pg_replication_slots WHERE slot_name <> %s),"
            "  current_setting('max_replication_slots'), current_setting('max_wal_senders') "
            "FROM pg_roles WHERE rolname = current_user",
            weir_pg_quote_string(session->visit, slot)))
        return false;
    const char *user = weir_pg_text(session, 0, 0), *level = weir_pg_text(session, 0, 2);
    if (weir_pg_flag(session, 0, 3)) {
        weir_fail(err, "the server is a standby, where no publication can be made");
        return weir_error_hint(err, "name the primary");
    }
    if (strcmp(level, "logical") != 0) {
        weir_fail(err, "wal_level is \"%s\", and following a table needs \"logical\"", level);
        return weir_error_hint(err, "ALTER SYSTEM SET wal_level = logical; and restart the server");
    }
    if (!weir_pg_flag(session, 0, 4)) {
        weir_fail(err, "user %s may not replicate", user);
        return weir_error_hint(err, "ALTER ROLE %s REPLICATION;", user);
    }
    if (!weir_pg_flag(session, 0, 5)) {
        weir_fail(err, "user %s may not create a publication", user);
        return weir_error_hint(err, "GRANT CREATE ON DATABASE %s TO %s;",
                               weir_pg_text(session, 0, 1), user);
    }
    bool no_slot = weir_pg_number(session, 0, 6) >= weir_pg_number(session, 0, 7);
    if (!no_slot && weir_pg_number(session, 0, 8) > 0)
        return weir_publication_check_own(session, slot);
    weir_fail(err, "the server has no replication %s to spare", no_slot ? "slot" : "sender");
    return weir_error_hint(err, "ALTER SYSTEM SET %s = %d; and restart the server",
                           no_slot ? "max_replication_slots" : "max_wal_senders",
                           (int)weir_pg_number(session, 0, no_slot ? 7 : 8) + 10);
}

static const char *user_of(weir_pg_session *session)
{
    return weir_pg_quote_name(session->visit, PQuser(session->connection));
}

static bool check_kind(weir_pg_session *session, const weir_source_table *table)
{
    weir_error *err = &session->visit->err;
    if (table->kind != 'r' && table->kind != 'p') {
        weir_fail(err, "%s is not a table, so it has no changes to follow", table->sql);
        return weir_error_hint(err, "subscribe to the tables behind it, or add follow=false");
    }
    if (!table->logged) {
        weir_fail(err, "table %s is unlogged, so it has no changes to follow", table->sql);
        return weir_error_hint(err, "ALTER TABLE %s SET LOGGED;", table->sql);
    }
    if (!table->usable_schema) {
        weir_fail(err, "user %s may not use the schema of table %s", user_of(session), table->sql);
        return weir_error_hint(err, "GRANT USAGE ON SCHEMA %s TO %s;",
                               weir_pg_quote_name(session->visit, table->schema), user_of(session));
    }
    if (!table->owned) {
        weir_fail(err, "user %s may not publish table %s, which is another's", user_of(session),
                  table->sql);
        return weir_error_hint(err,
                               "ALTER TABLE %s OWNER TO %s; or grant the user its owner's role",
                               table->sql, user_of(session));
    }
    if (table->secured) {
        weir_fail(err, "row security would hide rows of table %s from the load", table->sql);
        return weir_error_hint(err, "ALTER ROLE %s BYPASSRLS;", user_of(session));
    }
    return true;
}

/* Text may spell anything, so that is left to each value. */
static bool can_hold(weir_type_kind kind, const weir_source_column *source)
{
    uint32_t type = source->column.type;
    bool is_clock = type == OID_TIME || type == OID_TIME_ZONE;
    if (kind == WEIR_TYPE_NULL || kind == WEIR_TYPE_TEXT || source->category == 'S')
        return true;
    switch (kind) {
    case WEIR_TYPE_BOOLEAN:
        return source->category == 'B';
    case WEIR_TYPE_DATE:
        return strcmp(source->column.shape.type, "date") == 0;
    case WEIR_TYPE_TIME:
        return is_clock && type != OID_TIME_ZONE;
    case WEIR_TYPE_TIMESTAMP:
        return source->category == 'D' && !is_clock;
    case WEIR_TYPE_INTERVAL:
        return source->category == 'T';
    default:
        return source->category == 'N' && type != OID_MONEY;
    }
}

static bool check_column(weir_pg_visit *visit, const weir_source_table *table,
                         const weir_source_column *source, weir_type_kind kind)
{
    const weir_shape_column *shape = &source->column.shape;
    if (source->generated) {
        weir_fail(&visit->err,
                  "column \"%s\" of table %s is generated, so its changes are not sent",
                  shape->name, table->sql);
        return weir_error_hint(&visit->err, "leave it out, and compute it in a query");
    }
    if (can_hold(kind, source))
        return true;
    weir_fail(&visit->err, "column \"%s\" of table %s is %s, which a declared %s cannot hold",
              shape->name, table->sql, shape->type, weir_type_name((weir_type){.kind = kind}).text);
    return weir_error_hint(&visit->err, "declare the type that it has, or VARCHAR");
}

static bool add_column(weir_pg_visit *visit, const weir_subscription_spec *spec,
                       const weir_source_table *table, const weir_source_column *source,
                       weir_arena *arena, weir_track_columns *out)
{
    if (!source || !check_column(visit, table, source,
                                 spec->declared ? spec->kinds.items[out->count] : WEIR_TYPE_NULL))
        return false;
    weir_track_column column = source->column;
    column.shape = (weir_shape_column){.name = weir_arena_string(arena, column.shape.name),
                                       .type = weir_arena_string(arena, column.shape.type)};
    column.shape.is_key = !spec->declared && !spec->key.count && source->key_place;
    for (size_t k = 0; k < spec->key.count; k++)
        column.shape.is_key |= weir_source_table_column(table, spec->key.items[k]) == source;
    WEIR_PUSH(arena, *out, column);
    return true;
}

bool weir_source_key_is_own(const weir_source_table *table, const weir_track_columns *columns)
{
    size_t own = 0, shared = 0;
    for (size_t c = 0; c < table->columns.count; c++)
        own += table->columns.items[c].key_place > 0;
    for (size_t c = 0; c < columns->count; c++)
        shared += columns->items[c].shape.is_key &&
                  weir_source_table_column(table, columns->items[c].shape.name)->key_place;
    return own > 0 && shared == own && weir_track_key_count(columns) == own;
}

static bool is_in_key(const weir_track_columns *columns, const char *name)
{
    for (size_t c = 0; c < columns->count; c++)
        if (strcmp(columns->items[c].shape.name, name) == 0)
            return columns->items[c].shape.is_key;
    return false;
}

void weir_source_judge_key(const weir_source_table *table, weir_track *track)
{
    uint64_t within = 0, beyond = 0;
    for (size_t c = 0; c < table->columns.count; c++) {
        const weir_source_column *column = &table->columns.items[c];
        if (is_in_key(&track->columns, column->column.shape.name))
            within |= column->deferrals;
        else
            beyond |= column->deferrals;
    }
    track->loose_key = table->defers_uniqueness && !weir_source_key_is_own(table, &track->columns);
    track->deferred_key = track->loose_key && (within & ~beyond) != 0;
}

bool weir_source_check_columns(weir_pg_visit *visit, const weir_subscription_spec *spec,
                               const weir_source_table *table, weir_arena *arena,
                               weir_track_columns *out)
{
    *out = (weir_track_columns){0};
    for (size_t c = 0; c < spec->columns.count; c++)
        if (!add_column(visit, spec, table,
                        weir_source_table_require(visit, table, spec->columns.items[c]), arena,
                        out))
            return false;
    for (size_t c = 0; !spec->columns.count && c < table->columns.count; c++)
        if (!table->columns.items[c].generated &&
            !add_column(visit, spec, table, &table->columns.items[c], arena, out))
            return false;
    for (size_t k = 0; k < spec->key.count; k++)
        if (!weir_source_table_require(visit, table, spec->key.items[k]))
            return false;
    if (out->count == 0)
        return weir_fail(&visit->err, "table %s has no columns", table->sql);
    const char *key = weir_source_table_key(visit, table);
    if (spec->declared || (spec->key.count ? weir_track_key_count(out) == spec->key.count
                                           : !*key || weir_source_key_is_own(table, out)))
        return true;
    weir_fail(&visit->err, "the columns taken of table %s leave out part of its key", table->sql);
    return weir_error_hint(&visit->err, "add them: the key is (%s)",
                           spec->key.count ? "the subscription's own" : key);
}

static bool hint_full_identity(weir_pg_visit *visit, const weir_source_table *table,
                               const char *otherwise)
{
    return weir_error_hint(&visit->err, "ALTER TABLE %s REPLICA IDENTITY FULL;%s", table->sql,
                           otherwise);
}

static bool refuse_odd_partition(const weir_source_table *table, weir_error *err)
{
    weir_fail(err, "partition %s has another replica identity than table %s", table->odd_partition,
              table->sql);
    return weir_error_hint(err, "ALTER TABLE %s REPLICA IDENTITY %s;", table->odd_partition,
                           table->full_identity ? "FULL" : "DEFAULT");
}

bool weir_source_check_partitions(weir_pg_visit *visit, const weir_subscription_spec *spec,
                                  const weir_source_table *table, const weir_track_columns *columns)
{
    if (table->unlogged_partition) {
        weir_fail(&visit->err,
                  "partition %s of table %s is unlogged or foreign, so its changes are not sent",
                  table->unlogged_partition, table->sql);
        return weir_error_hint(&visit->err, "ALTER TABLE %s SET LOGGED; or detach it",
                               table->unlogged_partition);
    }
    /* A new partition does not inherit FULL, so its changes name their row by the table's key. */
    bool misnames = table->odd_partition && weir_subscription_needs_identity(spec) &&
                    *weir_source_table_key(visit, table) && !weir_source_key_is_own(table, columns);
    return !misnames || refuse_odd_partition(table, &visit->err);
}

/* Were such a table published, the source would refuse its own updates and deletes. */
static bool check_identity(weir_pg_visit *visit, const weir_subscription_spec *spec,
                           const weir_source_table *table, const weir_track_columns *columns)
{
    weir_error *err = &visit->err;
    const char *key = weir_source_table_key(visit, table);
    if (table->odd_partition)
        return refuse_odd_partition(table, err);
    if (spec->moves && !weir_source_key_is_own(table, columns)) {
        weir_fail(err, "table %s has no primary key, so its rows cannot be moved", table->sql);
        return weir_error_hint(err, "ALTER TABLE %s ADD PRIMARY KEY (...);", table->sql);
    }
    if (table->full_identity)
        return true;
    if (spec->moves) {
        weir_fail(err, "moving the rows of table %s needs all their values in each change",
                  table->sql);
        return hint_full_identity(visit, table, "");
    }
    if (!table->key_identity) {
        weir_fail(err, "table %s has no replica identity, so its updates and deletes name no row",
                  table->sql);
        return *key ? weir_error_hint(err, "ALTER TABLE %s REPLICA IDENTITY DEFAULT;", table->sql)
                    : hint_full_identity(visit, table, " or give it a primary key");
    }
    if (weir_source_key_is_own(table, columns))
        return true;
    weir_fail(err, "the changes of table %s name their row by (%s), which is not the declared key",
              table->sql, key);
    return hint_full_identity(
        visit, table, weir_arena_format(visit->scratch, " or declare PRIMARY KEY (%s)", key));
}

static bool check_rights(weir_pg_session *session, const weir_subscription_spec *spec,
                         const weir_source_table *table)
{
    const char *right = NULL;
    for (size_t c = 0; c < table->columns.count; c++)
        if (!table->columns.items[c].readable)
            right = "SELECT";
    if (!right && spec->moves) {
        if (!weir_pg_run(session, "SELECT has_table_privilege(%u::oid, 'DELETE')", table->id))
            return false;
        right = weir_pg_flag(session, 0, 0) ? NULL : "DELETE";
    }
    if (!right)
        return true;
    weir_fail(&session->visit->err, "user %s has no right to %s on table %s", user_of(session),
              right, table->sql);
    return weir_error_hint(&session->visit->err, "GRANT %s ON %s TO %s;", right, table->sql,
                           user_of(session));
}

static bool try_filter(weir_pg_session *session, const weir_source_table *table,
                       const char *columns, const char *filter)
{
    return weir_pg_run(session, "SELECT FROM (SELECT %s FROM %s) AS %s WHERE %s LIMIT 0", columns,
                       table->rows, weir_pg_quote_name(session->visit, table->name), filter);
}

/* Whether a row is inside must depend on the row alone, which is what a publication asks too. */
static bool try_publishing(weir_pg_session *session, const weir_source_table *table,
                           const char *filter)
{
    if (!weir_pg_run(session, "BEGIN"))
        return false;
    bool ok = weir_pg_run(session,
                          "CREATE PUBLICATION weir_trial_%d FOR TABLE %s WHERE %s "
                          "WITH (publish_via_partition_root)",
                          PQbackendPID(session->connection), table->rows, filter);
    return weir_pg_run(session, "ROLLBACK") && ok;
}

/* An index asks as much, and unlike a publication takes the user's own types and functions. */
static bool try_indexing(weir_pg_session *session, const weir_source_table *table,
                         const char *filter)
{
    const char *name = weir_pg_quote_name(session->visit, table->name);
    if (!weir_pg_run(session, "BEGIN"))
        return false;
    bool ok = weir_pg_run(session, "CREATE TEMPORARY TABLE %s (LIKE %s)", name, table->sql) &&
              weir_pg_run(session, "CREATE INDEX ON pg_temp.%s ((1)) WHERE %s", name, filter);
    return weir_pg_run(session, "ROLLBACK") && ok;
}

static bool check_purity(weir_pg_session *session, const weir_subscription_spec *spec,
                         const weir_source_table *table, const char *filter)
{
    weir_error *err = &session->visit->err;
    if (try_publishing(session, table, filter))
        return true;
    weir_error refusal = *err;
    if (session->visit->passing)
        return false;
    bool can_be_asked = try_indexing(session, table, filter);
    if (can_be_asked && !spec->pushes)
        return true;
    if (!session->visit->passing)
        *err = refusal;
    return can_be_asked &&
           weir_error_hint(err, "a publication takes only PostgreSQL's own types and functions; "
                                "with pushdown=false, Weir applies the filter");
}

static bool check_filter(weir_pg_session *session, const weir_subscription_spec *spec,
                         const weir_source_table *table)
{
    weir_pg_visit *visit = session->visit;
    const char *filter = weir_source_filter(visit, spec->filter);
    if (!try_filter(session, table, "*", filter) || !check_purity(session, spec, table, filter))
        return weir_error_prefix(&visit->err, "the filter on table %s", table->sql);
    if (table->full_identity || !weir_subscription_needs_identity(spec) ||
        try_filter(session, table, weir_source_table_key(visit, table), filter))
        return true;
    if (visit->passing)
        return false;
    weir_fail(&visit->err,
              "the filter on table %s reads more than its key, and a change does not say what the "
              "rest was",
              table->sql);
    return hint_full_identity(visit, table, "");
}

bool weir_source_check_table(weir_pg_session *session, const weir_subscription_spec *spec,
                             const weir_source_table *table, weir_arena *arena,
                             weir_track_columns *out)
{
    weir_pg_visit *visit = session->visit;
    return check_kind(session, table) && check_rights(session, spec, table) &&
           weir_source_check_columns(visit, spec, table, arena, out) &&
           weir_source_check_partitions(visit, spec, table, out) &&
           (!(weir_subscription_needs_identity(spec) || spec->moves) ||
            check_identity(visit, spec, table, out)) &&
           (!spec->filter || check_filter(session, spec, table));
}

/* A slot sends each change once, under the name of the topmost table that is published. */
bool weir_source_check_apart(weir_pg_session *session, const char *ids)
{
    if (!weir_pg_run(session,
                     "SELECT id::regclass, above FROM unnest('{%s}'::oid[]) id,"
                     "  pg_partition_ancestors(id) above "
                     "WHERE above <> id AND above = ANY ('{%s}'::oid[]) LIMIT 1",
                     ids, ids))
        return false;
    if (weir_pg_rows(session) == 0)
        return true;
    weir_fail(&session->visit->err,
              "table %s is a partition of %s, and one slot cannot follow both",
              weir_pg_text(session, 0, 0), weir_pg_text(session, 0, 1));
    return weir_error_hint(&session->visit->err, "take its rows from %s, with a filter",
                           weir_pg_text(session, 0, 1));
}
