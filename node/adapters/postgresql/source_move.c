/* Deletes at the source the rows that a target has committed: see node/replication/move.h. */
#include <stdlib.h>
#include <string.h>

#include "core/system.h"
#include "core/time.h"
#include "node/adapters/call.h"
#include "node/adapters/postgresql/source_table.h"
#include "node/replication/decoder.h"
#include "node/replication/move.h"

#define PATIENCE (30 * WEIR_SECOND)

typedef struct {
    weir_arena *arena;
    weir_endpoint endpoint;
    weir_call *call;
    weir_pg_visit visit;
    weir_pg_session session;
} mover;

static void destroy(mover *self)
{
    if (!self)
        return;
    weir_pg_session_close(&self->session);
    weir_call_destroy(&self->call);
    weir_arena_destroy(&self->visit.scratch);
    weir_arena_destroy(&self->arena);
    free(self);
}

static bool connect_to(mover *self, const char *uri)
{
    weir_error *err = &self->visit.err;
    if (!weir_endpoint_for_input(self->arena, uri, &self->endpoint, err) ||
        !(self->call = weir_call_open(&self->endpoint, err)))
        return false;
    self->visit.call = &self->call->face;
    return weir_pg_session_open(&self->session, &self->visit, false) &&
           weir_pg_run(&self->session, "SET lock_timeout = '5s'");
}

/* Each column of the rows, as the text of an array. */
static const char **spell_arrays(weir_arena *arena, const weir_text *rows, size_t count,
                                 size_t width)
{
    const char **arrays = WEIR_NEW(arena, const char *, width);
    weir_text *rests = memcpy(WEIR_TAKE(arena, weir_text, count), rows, count * sizeof *rows);
    weir_buffer out = {0};
    for (size_t c = 0; c < width; c++, out.size = 0) {
        /* The rows came from the source, so they have no NUL. */
        for (size_t row = 0; row < count; row++)
            (void)weir_pg_array_add(arena, weir_row_next(&rests[row]), &out);
        arrays[c] = weir_arena_string(arena, weir_pg_array_end(&out));
    }
    weir_buffer_free(&out);
    return arrays;
}

/* Values are compared as they are spelled, since not every type has an equality. A column that has
 * been added since holds what the target has not seen, unless it is as it was filled. */
static bool spell_condition(mover *self, const weir_source_table *table, const weir_shape *shape,
                            weir_buffer *sql)
{
    weir_pg_visit *visit = &self->visit;
    for (size_t c = 0; c < table->columns.count; c++) {
        const weir_source_column *column = &table->columns.items[c];
        const char *name = weir_pg_quote_name(visit, column->column.shape.name);
        size_t at = 0;
        while (at < shape->count && strcmp(shape->items[at].name, column->column.shape.name) != 0)
            at++;
        if (column->generated)
            continue;
        const char *value = at < shape->count
                                ? weir_arena_format(visit->scratch, "moved.c%zu", at)
                                : weir_pg_quote_string(visit, column->column.shape.fill);
        if (column->key_place) {
            if (!weir_pg_run(&self->session, "SELECT format_type(%u, -1)", column->column.type))
                return false;
            weir_buffer_print(sql, " AND kept.%s = %s::%s", name, value,
                              weir_pg_text(&self->session, 0, 0));
        }
        weir_buffer_print(sql,
                          " AND CASE WHEN num_nonnulls(kept.%s) > 0 THEN format('%%s', kept.%s) END"
                          " IS NOT DISTINCT FROM %s",
                          name, name, value);
    }
    return true;
}

static bool delete_rows(mover *self, const char *name, weir_text encoded, const weir_text *rows,
                        size_t count)
{
    weir_pg_visit *visit = &self->visit;
    weir_pg_session *session = &self->session;
    weir_source_table table;
    weir_shape shape;
    uint32_t id;
    if (!weir_shape_decode(visit->scratch, encoded, &shape, &visit->err) ||
        !weir_source_table_find(session, weir_pg_quote_name(visit, name), &id) ||
        !weir_source_table_read(session, id, &table))
        return false;
    if (!*weir_source_table_key(visit, &table))
        return weir_fail(&visit->err, "table %s has lost its primary key", table.sql);
    weir_buffer sql = {0};
    weir_buffer_print(&sql, "DELETE FROM %s AS kept USING unnest(", table.rows);
    for (size_t c = 0; c < shape.count; c++)
        weir_buffer_print(&sql, "%s$%zu::text[]", c ? ", " : "", c + 1);
    for (size_t c = 0; c < shape.count; c++)
        weir_buffer_print(&sql, "%sc%zu", c ? ", " : ") AS moved(", c);
    weir_buffer_print(&sql, ") WHERE TRUE");
    bool ok =
        spell_condition(self, &table, &shape, &sql) && weir_pg_run(session, "BEGIN") &&
        weir_pg_run(session, "SELECT pg_logical_emit_message(true, '%s', '')", WEIR_MOVE_MARKER) &&
        weir_pg_run_with(session, weir_buffer_string(&sql), shape.count,
                         spell_arrays(visit->scratch, rows, count, shape.count), NULL) &&
        weir_pg_run(session, "COMMIT");
    weir_buffer_free(&sql);
    return ok;
}

/* By a constraint, or by a trigger. */
static bool is_refusal(const weir_pg_session *session)
{
    return weir_pg_failed_with(session, "23") || weir_pg_failed_with(session, "P0");
}

WEIR_EXPORT weir_move_function weir_module_move;

weir_move_result weir_module_move(void **state, const char *source_uri, const char *source_table,
                                  weir_text shape, const weir_text *rows, size_t count,
                                  weir_error *err)
{
    mover *self = *state;
    *state = NULL;
    if (count == 0) {
        destroy(self);
        return WEIR_MOVE_DONE;
    }
    if (!self) {
        self = weir_alloc(sizeof *self);
        *self = (mover){.arena = weir_arena_new(), .visit.scratch = weir_arena_new()};
    }
    weir_arena_reset(self->visit.scratch);
    self->visit.deadline = weir_steady_time() + PATIENCE;
    if ((self->session.connection || connect_to(self, source_uri)) &&
        delete_rows(self, source_table, shape, rows, count)) {
        *state = self;
        return WEIR_MOVE_DONE;
    }
    *err = self->visit.err;
    weir_error_prefix(err, "could not delete the moved rows of \"%s\"", source_table);
    if (is_refusal(&self->session) && weir_pg_run(&self->session, "ROLLBACK")) {
        *state = self;
        return WEIR_MOVE_REFUSED;
    }
    destroy(self);
    return WEIR_MOVE_FAILED;
}
