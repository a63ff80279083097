#include "node/databases/outbox.h"

#include "core/system.h"
#include "core/text.h"
#include "core/time.h"
#include "node/adapters/module.h"

#define RETRY WEIR_SECOND
/* Refusals hold up the writer's changes, so they get this long at a time, and a tenth in all. */
#define LONGEST_REFUSING (200 * WEIR_MILLISECOND)
enum { REST_FACTOR = 10 };

#define INSERT_NOTE \
    "INSERT INTO weir_outbox (writer, source_table, shape, moved_rows) VALUES ($1, $2, $3, $4)"
/* The columns of a note, as it is read. */
enum { NOTE_ID, NOTE_TABLE, NOTE_SHAPE, NOTE_ROWS };

bool weir_outbox_provide(weir_database *database)
{
    return weir_sql_provide(
        database, "weir_outbox",
        weir_arena_format(database->scratch,
                          "id %s, writer text NOT NULL, source_table text NOT NULL, "
                          "shape text NOT NULL, moved_rows text NOT NULL",
                          database->dialect->serial_key));
}

static weir_text without_audit(const weir_table *table, weir_text row)
{
    for (size_t i = 0; i < table->recipe.audit_count; i++)
        row.size = (size_t)((const char *)memrchr(row.bytes, '\t', row.size) - row.bytes);
    return row;
}

static bool note(weir_database *database, const weir_recipe *recipe, weir_buffer *rows)
{
    weir_buffer shape = {0};
    weir_shape_encode(&(weir_shape){.items = recipe->shape.items,
                                    .count = recipe->shape.count - recipe->audit_count},
                      &shape);
    bool ok = WEIR_SQL(database, NULL, INSERT_NOTE, recipe->writer, recipe->source,
                       weir_buffer_string(&shape), weir_buffer_string(rows));
    weir_buffer_free(&shape);
    rows->size = 0;
    return ok;
}

bool weir_outbox_add(weir_database *database, const weir_change *changes, size_t count)
{
    weir_buffer rows = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const weir_table *table = changes[i].table;
        if (table->recipe.moves && changes[i].new_row.bytes) {
            weir_text row = without_audit(table, changes[i].new_row);
            weir_buffer_append(&rows, row.bytes, row.size);
            weir_buffer_append(&rows, "\n", 1);
        }
        if (rows.size && (i + 1 == count || changes[i + 1].table != table))
            ok = note(database, &table->recipe, &rows);
    }
    weir_buffer_free(&rows);
    return ok;
}

static bool find_function(weir_mover *self, weir_database *database)
{
    weir_uri uri;
    weir_error err;
    const void *symbol = weir_uri_parse(database->scratch, self->source_uri, &uri, &err)
                             ? weir_module_find_symbol(uri.scheme, WEIR_MOVE_SYMBOL, &err)
                             : NULL;
    memcpy(&self->move, &symbol, sizeof symbol);
    return symbol || database->call->fail(database->call, "could not move rows: %s", err.message);
}

/* The second half is noted first, so a crash between the two forgets nothing. */
static bool halve(const weir_mover *self, weir_database *database, const char **note,
                  const char *middle)
{
    weir_text first = {note[NOTE_ROWS], (size_t)(middle - note[NOTE_ROWS])};
    return WEIR_SQL(database, NULL, INSERT_NOTE, self->writer, note[NOTE_TABLE], note[NOTE_SHAPE],
                    middle) &&
           WEIR_SQL(database, NULL, "UPDATE weir_outbox SET moved_rows = $2 WHERE id = $1",
                    note[NOTE_ID], weir_sql_string(database, first));
}

static void pass_over(weir_mover *self, weir_database *database, const char **note,
                      const weir_error *cause)
{
    if (!self->refused_at)
        database->call->warn(
            database->call, "some moved rows stay in %s, and are tried again from time to time: %s",
            note[NOTE_TABLE], cause->message);
    self->passed = weir_sql_integer(note[NOTE_ID]);
    self->refused_at = weir_steady_time();
}

/* It fails only if the target does. */
static bool delete_at_source(weir_mover *self, weir_database *database, const char **note)
{
    WEIR_LIST(weir_text) rows = {0};
    for (const char *at = note[NOTE_ROWS], *end; (end = strchr(at, '\n')); at = end + 1)
        WEIR_PUSH(database->scratch, rows, (weir_text){at, (size_t)(end - at)});
    weir_error err;
    weir_time began = weir_steady_time();
    weir_move_result result = WEIR_MOVE_DONE;
    if (rows.count)
        result = self->move(&self->state, self->source_uri, note[NOTE_TABLE],
                            weir_text_of(note[NOTE_SHAPE]), rows.items, rows.count, &err);
    if (result == WEIR_MOVE_FAILED && !self->failing)
        database->call->warn(database->call, "moved rows stay in %s for now: %s", note[NOTE_TABLE],
                             err.message);
    self->failing = result == WEIR_MOVE_FAILED;
    self->retry_at = self->failing ? weir_steady_time() + RETRY : 0;
    if (result != WEIR_MOVE_REFUSED)
        return self->failing ||
               WEIR_SQL(database, NULL, "DELETE FROM weir_outbox WHERE id = $1", note[NOTE_ID]);
    bool ok = rows.count <= 1 || halve(self, database, note, rows.items[rows.count / 2].bytes);
    if (rows.count == 1)
        pass_over(self, database, note, &err);
    self->refusing_ns += weir_steady_time() - began;
    return ok;
}

static void end_round(weir_mover *self)
{
    if (!self->passed)
        self->refused_at = 0;
    if (weir_steady_time() >= self->refused_at + WEIR_MAX(RETRY, REST_FACTOR * self->refusing_ns))
        self->passed = self->refusing_ns = 0;
}

bool weir_mover_run(weir_mover *self, weir_database *database)
{
    if (!self->move && !find_function(self, database))
        return false;
    int64_t most_ns = self->refusing_ns + LONGEST_REFUSING;
    while (weir_steady_time() >= self->retry_at && self->refusing_ns < most_ns) {
        weir_sql_rows oldest;
        weir_arena_reset(database->scratch);
        if (!WEIR_SQL(database, &oldest,
                      "SELECT id, source_table, shape, moved_rows FROM weir_outbox "
                      "WHERE writer = $1 AND id > $2 ORDER BY id LIMIT 1",
                      self->writer, weir_sql_number(database, self->passed)))
            return false;
        if (oldest.count == 0) {
            end_round(self);
            break;
        }
        if (!delete_at_source(self, database, oldest.cells))
            return false;
    }
    return true;
}

void weir_mover_close(weir_mover *self)
{
    if (self->move)
        self->move(&self->state, self->source_uri, NULL, (weir_text){0}, NULL, 0, &(weir_error){0});
}
