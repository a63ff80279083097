/* node/adapters/postgresql/target_bulk.c: applies many rows in one statement. Inserts go by COPY.
 * The rest are bound as one array of text for each column, and joined with the table. */
#include "core/text.h"
#include "node/adapters/postgresql/target_session.h"

enum { PIECE_BYTES = 64 << 10 };

static void put_line(const weir_table *table, weir_text row, weir_buffer *out)
{
    if (!table->omits)
        weir_buffer_append(out, row.bytes, row.size);
    for (size_t c = 0, put = 0; table->omits && c < table->recipe.shape.count; c++) {
        weir_text field = weir_row_next(&row);
        if (!table->columns[c].name)
            continue;
        weir_buffer_append(out, "\t", put++ > 0);
        weir_buffer_append(out, field.bytes, field.size);
    }
    weir_buffer_append(out, "\n", 1);
}

static weir_sql_result copy(weir_pg_target *self, const weir_table *table, const weir_text *rows,
                            size_t count)
{
    weir_buffer piece = {0};
    bool ok =
        weir_pg_run(&self->session, "COPY %s (%s) FROM STDIN", table->name, table->column_list);
    for (size_t i = 0; ok && i < count; i++) {
        put_line(table, rows[i], &piece);
        if (piece.size < PIECE_BYTES && i + 1 < count)
            continue;
        ok = weir_pg_send(&self->session, weir_buffer_text(&piece));
        piece.size = 0;
    }
    weir_buffer_free(&piece);
    return weir_pg_target_outcome(self, ok && weir_pg_end_copy(&self->session));
}

/* The parts of a statement, and its values. */
typedef struct {
    weir_buffer *arrays; /* by column */
    bool *needed;
    size_t count;
    const char **values;
    size_t value_count;
    const char *source, *selected, *assigned, *matched;
} join;

static void write_clauses(weir_pg_visit *visit, const weir_table *table, bool keys_only, join *out)
{
    weir_arena *arena = visit->scratch;
    const char *arrays = "", *names = "";
    out->selected = out->assigned = out->matched = "";
    for (size_t c = 0, n = 0; c < out->count; c++) {
        const weir_table_column *column = &table->columns[c];
        bool is_key = table->recipe.shape.items[c].is_key;
        if (!column->name || (keys_only && !is_key))
            continue;
        out->needed[c] = true;
        n++;
        const char *value = weir_arena_format(arena, "CAST(s.c%zu AS %s)", n, column->type);
        const char *pair = weir_arena_format(arena, "%s = %s", column->name, value);
        arrays = weir_pg_list_add(visit, arrays, weir_arena_format(arena, "$%zu::text[]", n));
        names = weir_pg_list_add(visit, names, weir_arena_format(arena, "c%zu", n));
        out->selected = weir_pg_list_add(visit, out->selected, value);
        if (is_key)
            out->matched = weir_arena_format(arena, "%s%st.%s", out->matched,
                                             *out->matched ? " AND " : "", pair);
        else
            out->assigned = weir_pg_list_add(visit, out->assigned, pair);
    }
    out->source = weir_arena_format(arena, "unnest(%s) AS s(%s)", arrays, names);
}

static bool fill_arrays(weir_arena *scratch, join *self, const weir_text *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        weir_text row = rows[i];
        for (size_t c = 0; c < self->count; c++) {
            weir_text field = weir_row_next(&row);
            if (self->needed[c] && !weir_pg_array_add(scratch, field, &self->arrays[c]))
                return false;
        }
    }
    self->values = WEIR_TAKE(scratch, const char *, self->count);
    for (size_t c = 0; c < self->count; c++)
        if (self->needed[c])
            self->values[self->value_count++] = weir_pg_array_end(&self->arrays[c]);
    return true;
}

/* Takes the rows that it changed off *left. A statement that is NULL, or not needed, is skipped. */
static bool run(weir_pg_target *self, const join *parts, const char *sql, int64_t *left)
{
    if (!sql || *left == 0)
        return true;
    bool ok = weir_pg_run_with(&self->session, sql, parts->value_count, parts->values, NULL);
    if (ok)
        *left -= weir_sql_integer(PQcmdTuples(self->session.result));
    return ok;
}

/* Most often the first statement takes every row. It needs no unique index, as ON CONFLICT would.
 */
static bool upsert(weir_pg_target *self, const weir_table *table, const join *parts,
                   bool likely_new, int64_t count)
{
    weir_arena *arena = self->database.scratch;
    const char *insert = weir_arena_format(
        arena,
        "INSERT INTO %s (%s)%s SELECT %s FROM %s WHERE NOT EXISTS (SELECT FROM %s t WHERE %s)",
        table->name, table->column_list, self->database.dialect->overriding, parts->selected,
        parts->source, table->rows, parts->matched);
    const char *update =
        *parts->assigned
            ? weir_arena_format(arena, "UPDATE %s t SET %s FROM %s WHERE %s", table->rows,
                                parts->assigned, parts->source, parts->matched)
            : NULL;
    /* Inserting first may update a new row again, which only a trigger could tell. */
    bool inserts_first = likely_new && !table->has_triggers;
    return run(self, parts, inserts_first ? insert : update, &count) &&
           run(self, parts, inserts_first ? update : insert, &count);
}

weir_sql_result weir_pg_target_bulk(weir_database *database, const weir_table *table,
                                    weir_bulk_kind kind, const weir_text *rows, size_t count)
{
    weir_pg_target *self = (weir_pg_target *)database;
    if (kind == WEIR_BULK_INSERT)
        return copy(self, table, rows, count);
    size_t width = table->recipe.shape.count;
    join parts = {.arrays = WEIR_NEW(database->scratch, weir_buffer, width),
                  .needed = WEIR_NEW(database->scratch, bool, width),
                  .count = width};
    write_clauses(&self->visit, table, kind == WEIR_BULK_DELETE, &parts);
    weir_sql_result result;
    if (!fill_arrays(database->scratch, &parts, rows, count)) {
        result = weir_pg_target_refuse_nul(self);
    } else if (kind == WEIR_BULK_DELETE) {
        const char *sql = weir_arena_format(database->scratch, "DELETE FROM %s t USING %s WHERE %s",
                                            table->rows, parts.source, parts.matched);
        result = weir_pg_target_outcome(self, run(self, &parts, sql, &(int64_t){1}));
    } else {
        result = weir_pg_target_outcome(
            self, upsert(self, table, &parts, kind == WEIR_BULK_UPSERT, (int64_t)count));
    }
    for (size_t c = 0; c < width; c++)
        weir_buffer_free(&parts.arrays[c]);
    return result;
}
