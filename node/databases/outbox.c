#include "node/databases/outbox.h"

#include "core/system.h"
#include "core/text.h"
#include "core/time.h"
#include "node/adapters/module.h"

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
    bool ok = WEIR_SQL(database, NULL,
                       "INSERT INTO weir_outbox (writer, source_table, shape, moved_rows) "
                       "VALUES ($1, $2, $3, $4)",
                       recipe->writer, recipe->source, weir_buffer_string(&shape),
                       weir_buffer_string(rows));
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

static bool delete_at_source(weir_mover *self, weir_database *database, const char **note)
{
    WEIR_LIST(weir_text) rows = {0};
    for (const char *at = note[3], *end; (end = strchr(at, '\n')); at = end + 1)
        WEIR_PUSH(database->scratch, rows, (weir_text){at, (size_t)(end - at)});
    weir_error err;
    bool failed = rows.count && !self->move(&self->state, self->source_uri, note[1],
                                            weir_text_of(note[2]), rows.items, rows.count, &err);
    if (failed && !self->failing)
        database->call->warn(database->call, "moved rows stay in %s for now: %s", note[1],
                             err.message);
    self->failing = failed;
    self->retry_at = failed ? weir_steady_time() + WEIR_SECOND : 0;
    return !failed;
}

bool weir_mover_run(weir_mover *self, weir_database *database)
{
    if (!self->move && !find_function(self, database))
        return false;
    while (weir_steady_time() >= self->retry_at) {
        weir_sql_rows oldest;
        weir_arena_reset(database->scratch);
        if (!WEIR_SQL(database, &oldest,
                      "SELECT id, source_table, shape, moved_rows FROM weir_outbox "
                      "WHERE writer = $1 ORDER BY id LIMIT 1",
                      self->writer))
            return false;
        if (oldest.count == 0 || !delete_at_source(self, database, oldest.cells))
            break;
        if (!WEIR_SQL(database, NULL, "DELETE FROM weir_outbox WHERE id = $1", oldest.cells[0]))
            return false;
    }
    return true;
}

void weir_mover_close(weir_mover *self)
{
    if (self->move)
        self->move(&self->state, self->source_uri, NULL, (weir_text){0}, NULL, 0, &(weir_error){0});
}
