#include "node/adapters/postgresql/source_table.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "node/databases/database.h"

static bool fail_to_find(weir_pg_session *session, const char *name)
{
    weir_error *err = &session->visit->err;
    if (!weir_pg_run(session, "SELECT oid::regclass FROM pg_class WHERE relkind IN ('r', 'p') "
                              "AND oid >= 16384 LIMIT 10000"))
        return false;
    weir_guess guess = {.typed = name};
    for (size_t row = 0; row < weir_pg_rows(session); row++)
        weir_guess_offer(&guess, weir_pg_text(session, row, 0));
    weir_fail(err, "there is no table \"%s\"", name);
    weir_error_suggest(err, &guess);
    return false;
}

/* What SQL would make of a name: lower case outside quotes, and no quotes. */
static const char *fold(weir_arena *arena, const char *name)
{
    char *folded = weir_arena_alloc(arena, strlen(name) + 1), *out = folded;
    for (bool quoted = false; *name; name++) {
        if (*name != '"')
            *out++ = (char)(!quoted && *name >= 'A' && *name <= 'Z' ? *name | 0x20 : *name);
        else if (quoted && name[1] == '"')
            *out++ = *name++;
        else
            quoted = !quoted;
    }
    return folded;
}

/* As a pattern for LIKE. */
static const char *like(weir_pg_visit *visit, const char *name, bool is_pattern)
{
    char *pattern = weir_arena_alloc(visit->scratch, 2 * strlen(name) + 1), *out = pattern;
    for (; *name; name++) {
        if (strchr("%_\\", *name))
            *out++ = '\\';
        *out++ = (char)(is_pattern && *name == '*'   ? '%'
                        : is_pattern && *name == '?' ? '_'
                                                     : *name);
    }
    return weir_pg_quote_string(visit, pattern);
}

#define TABLES "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"

/* A condition on TABLES. A name with no schema is looked for along the search path. */
static const char *matching(weir_pg_visit *visit, const char *name)
{
    bool is_pattern = weir_table_is_pattern(name);
    const char *both = weir_arena_format(visit->scratch, "ANY (ARRAY[%s, %s])",
                                         like(visit, fold(visit->scratch, name), is_pattern),
                                         like(visit, name, is_pattern));
    if (strchr(name, '.'))
        return weir_arena_format(visit->scratch, "(n.nspname || '.' || c.relname LIKE %s)", both);
    return weir_arena_format(visit->scratch, "(c.relname LIKE %s AND pg_table_is_visible(c.oid))",
                             both);
}

bool weir_source_table_find(weir_pg_session *session, const char *name, uint32_t *id)
{
    /* Of two that match, the one in lower case is what SQL means, and sorts last. */
    if (!weir_pg_run(session,
                     "SELECT c.oid FROM " TABLES " WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') "
                     "AND %s ORDER BY n.nspname DESC, c.relname DESC",
                     matching(session->visit, name)))
        return false;
    *id = (uint32_t)weir_pg_number(session, 0, 0);
    return weir_pg_rows(session) > 0 || fail_to_find(session, name);
}

static void add_match(weir_pg_visit *visit, weir_source_matches *matches, weir_source_match match)
{
    for (size_t i = 0; i < matches->count; i++)
        if (matches->items[i].id == match.id)
            return;
    WEIR_PUSH(visit->scratch, *matches, match);
}

static const char *matching_any(weir_pg_visit *visit, const weir_strings *names, bool patterns_only)
{
    const char *any = "false";
    for (size_t i = 0; i < names->count; i++)
        if (!patterns_only || weir_table_is_pattern(names->items[i]))
            any = weir_arena_format(visit->scratch, "%s OR %s", any,
                                    matching(visit, names->items[i]));
    return any;
}

bool weir_source_table_list(weir_pg_session *session, const weir_subscription_spec *spec,
                            weir_source_matches *out)
{
    weir_pg_visit *visit = session->visit;
    bool any_pattern = false;
    *out = (weir_source_matches){0};
    for (size_t i = 0; i < spec->tables.count; i++) {
        uint32_t id;
        if (weir_table_is_pattern(spec->tables.items[i]))
            any_pattern = true;
        else if (weir_source_table_find(session, spec->tables.items[i], &id))
            add_match(visit, out, (weir_source_match){id, false});
        else
            return false;
    }
    if (!any_pattern)
        return true;
    /* Not the server's own tables, nor those in which captures are steered, nor a target's books,
     * whose copy would overwrite those of the next target. */
    if (!weir_pg_run(
            session,
            "SELECT c.oid FROM " TABLES " WHERE c.relkind IN ('r', 'p') AND c.oid >= 16384 "
            "AND c.relpersistence <> 't' AND NOT c.relispartition AND n.nspname NOT IN "
            "(SELECT pubname FROM pg_publication WHERE pubname LIKE 'weir%%') "
            "AND c.relname NOT IN (" WEIR_OWN_TABLES ") "
            "AND (%s) AND NOT (%s) ORDER BY c.oid",
            matching_any(visit, &spec->tables, true), matching_any(visit, &spec->excluded, false)))
        return false;
    for (size_t row = 0; row < weir_pg_rows(session); row++)
        add_match(visit, out, (weir_source_match){(uint32_t)weir_pg_number(session, row, 0), true});
    return true;
}

/* A target knows the server's own types, and keeps the values of any other as text. */
static const char columns_sql[] =
    "SELECT a.attname, a.atttypid, a.atttypmod,"
    "  CASE WHEN b.oid < 10000 AND spelled NOT LIKE '\"%%' THEN spelled ELSE 'text' END,"
    "  t.typcategory, a.attgenerated <> '', has_column_privilege(a.attrelid, a.attnum, 'SELECT'),"
    "  (SELECT k.place FROM (SELECT * FROM pg_index WHERE indrelid = a.attrelid"
    "      AND (indisreplident OR indisprimary) AND indimmediate"
    "      ORDER BY indisreplident DESC LIMIT 1) i,"
    "    unnest(i.indkey::int2[]) WITH ORDINALITY k(number, place)"
    "    WHERE k.number = a.attnum AND k.place <= i.indnkeyatts),"
    "  a.atthasmissing, (a.attmissingval::text::text[])[1], a.attnum, a.xmin, labels.*,"
    "  (SELECT bit_or(1::bigint << place::int) FROM (SELECT conkey, row_number()"
    "      OVER (ORDER BY oid) place FROM pg_constraint WHERE conrelid = a.attrelid"
    "      AND contype IN ('p', 'u') AND condeferrable) d WHERE a.attnum = ANY (conkey)) "
    "FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid"
    "  JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid),"
    "  format_type(b.oid, greatest(a.atttypmod, t.typtypmod)) spelled,"
    "  LATERAL (" WEIR_PG_LABELS ") labels "
    "WHERE a.attrelid = %" PRIu32 " AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum";

static bool read_columns(weir_pg_session *session, weir_source_table *table)
{
    if (!weir_pg_run(session, columns_sql, table->id))
        return false;
    bool keyed = false;
    for (size_t row = 0; row < weir_pg_rows(session); row++) {
        weir_source_column column = {
            .column = {{weir_pg_text(session, row, 0), weir_pg_text(session, row, 3),
                        .fill = weir_pg_text(session, row, 9)},
                       (uint32_t)weir_pg_number(session, row, 1),
                       (int32_t)weir_pg_number(session, row, 2),
                       (uint32_t)weir_pg_number(session, row, 10),
                       (uint32_t)weir_pg_number(session, row, 11),
                       (uint32_t)weir_pg_number(session, row, 12),
                       (uint32_t)weir_pg_number(session, row, 13)},
            .category = weir_pg_text(session, row, 4)[0],
            .generated = weir_pg_flag(session, row, 5),
            .readable = weir_pg_flag(session, row, 6),
            .key_place = weir_pg_number(session, row, 7),
            .deferrals = (uint64_t)weir_pg_number(session, row, 14),
            .has_fill = weir_pg_flag(session, row, 8),
        };
        keyed |= column.key_place > 0;
        WEIR_PUSH(session->visit->scratch, table->columns, column);
    }
    table->key_identity &= keyed;
    return true;
}

static const char table_sql[] =
    "SELECT n.nspname, c.relname, format('%%I.%%I', n.nspname, c.relname), c.relkind,"
    "  c.relfilenode, c.relpersistence = 'p', pg_has_role(c.relowner, 'USAGE'),"
    "  row_security_active(c.oid), has_schema_privilege(n.oid, 'USAGE'), c.relreplident = 'f',"
    "  c.relreplident = 'd' OR (c.relreplident = 'i' AND"
    "    EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisreplident)),"
    "  (SELECT p.oid::regclass FROM pg_partition_tree(c.oid) t JOIN pg_class p ON p.oid = t.relid"
    "    WHERE t.isleaf AND p.relreplident <> c.relreplident LIMIT 1),"
    "  (SELECT p.oid::regclass FROM pg_partition_tree(c.oid) t JOIN pg_class p ON p.oid = t.relid"
    "    WHERE t.isleaf AND (p.relkind = 'f' OR p.relpersistence <> 'p') LIMIT 1),"
    "  EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisunique AND NOT indimmediate) "
    "FROM " TABLES " WHERE c.oid = %" PRIu32;

bool weir_source_table_read(weir_pg_session *session, uint32_t id, weir_source_table *out)
{
    if (!weir_pg_run(session, table_sql, id))
        return false;
    if (weir_pg_rows(session) == 0) {
        session->visit->passing = true;
        return weir_fail(&session->visit->err, "a table has just been dropped");
    }
    *out = (weir_source_table){
        .id = id,
        .schema = weir_pg_text(session, 0, 0),
        .name = weir_pg_text(session, 0, 1),
        .sql = weir_pg_text(session, 0, 2),
        .kind = weir_pg_text(session, 0, 3)[0],
        .file = (uint32_t)weir_pg_number(session, 0, 4),
        .logged = weir_pg_flag(session, 0, 5),
        .owned = weir_pg_flag(session, 0, 6),
        .secured = weir_pg_flag(session, 0, 7),
        .usable_schema = weir_pg_flag(session, 0, 8),
        .full_identity = weir_pg_flag(session, 0, 9),
        .key_identity = weir_pg_flag(session, 0, 10),
        .odd_partition = weir_pg_text(session, 0, 11),
        .unlogged_partition = weir_pg_text(session, 0, 12),
        .defers_uniqueness = weir_pg_flag(session, 0, 13),
    };
    out->rows = weir_arena_format(session->visit->scratch, "%s%s", out->kind == 'r' ? "ONLY " : "",
                                  out->sql);
    return read_columns(session, out);
}

static bool is_in_quotes(const char *quoted, const char *name)
{
    if (*quoted++ != '"')
        return false;
    for (; *name; name++)
        if (*quoted++ != *name || (*name == '"' && *quoted++ != '"'))
            return false;
    return strcmp(quoted, "\"") == 0;
}

const weir_source_column *weir_source_table_column(const weir_source_table *self, const char *name)
{
    const weir_source_column *alike = NULL;
    for (size_t c = 0; c < self->columns.count; c++) {
        const weir_source_column *column = &self->columns.items[c];
        if (strcmp(column->column.shape.name, name) == 0)
            return column;
        if (is_in_quotes(name, column->column.shape.name) ||
            (!alike && strcasecmp(column->column.shape.name, name) == 0))
            alike = column;
    }
    return alike;
}

const weir_source_column *weir_source_table_require(weir_pg_visit *visit,
                                                    const weir_source_table *self, const char *name)
{
    const weir_source_column *column = weir_source_table_column(self, name);
    if (column)
        return column;
    weir_guess guess = {.typed = name};
    for (size_t c = 0; c < self->columns.count; c++)
        weir_guess_offer(&guess, self->columns.items[c].column.shape.name);
    weir_fail(&visit->err, "table %s has no column \"%s\"", self->sql, name);
    weir_error_suggest(&visit->err, &guess);
    return NULL;
}

const char *weir_source_table_key(weir_pg_visit *visit, const weir_source_table *self)
{
    const char *list = "";
    for (int64_t place = 1, found = 0; found == place - 1; place++) {
        for (size_t c = 0; c < self->columns.count; c++) {
            const weir_source_column *column = &self->columns.items[c];
            if (column->key_place != place)
                continue;
            list =
                weir_pg_list_add(visit, list, weir_pg_quote_name(visit, column->column.shape.name));
            found = place;
        }
    }
    return list;
}

/* The line end closes a comment. */
const char *weir_source_filter(weir_pg_visit *visit, const char *filter)
{
    return filter ? weir_arena_format(visit->scratch, "(%s\n)", filter) : "TRUE";
}
