/* A query's rows. In a relation, a row that goes and one with its key that comes are an update. */
#include "core/text.h"
#include "node/databases/feeder.h"
#include "node/databases/spelling.h"

/* A query's instant stands for its source's transaction. */
static weir_change change_at(const weir_table_feeder *self, weir_change_op op, weir_time time)
{
    return (weir_change){
        .table = self->table, .op = op, .time = time, .transaction = WEIR_MAX(time, -1)};
}

bool weir_table_feeder_settle(weir_table_feeder *self)
{
    if (!self->has_removed)
        return true;
    self->has_removed = false;
    weir_change change = change_at(self, WEIR_CHANGE_DELETE, self->removed_at);
    change.old_row = weir_buffer_text(&self->removed);
    return weir_table_feeder_pass_on(self, change, "delete");
}

/* The table of a history has no key, so this goes by the output's. */
static void put_key(const weir_table_feeder *self, weir_text row, weir_buffer *out)
{
    const weir_destination *destination = self->output;
    out->size = 0;
    for (size_t c = 0; row.bytes; c++) {
        weir_text field = weir_row_next(&row);
        for (size_t k = 0; k < destination->key_count; k++)
            if (destination->key[k] == c)
                weir_buffer_print(out, "%.*s\t", (int)field.size, field.bytes);
    }
}

static bool replaces_removed(weir_table_feeder *self, weir_time time)
{
    if (!self->has_removed || time != self->removed_at || !self->output->key_count)
        return false;
    put_key(self, weir_buffer_text(&self->row), &self->key);
    put_key(self, weir_buffer_text(&self->removed), &self->other_key);
    return weir_text_equal(weir_buffer_text(&self->key), weir_buffer_text(&self->other_key));
}

bool weir_table_feeder_write_row(weir_table_feeder *self, const weir_output_rows *rows, size_t at)
{
    const weir_destination *destination = self->output;
    weir_time time = rows->times[at];
    self->row.size = 0;
    weir_spell_row(self->writer->database->dialect, destination->heading, rows->columns, at,
                   &self->row);
    bool removes = rows->weights && rows->weights[at] < 0;
    bool inserts = !destination->key_count || self->strict || self->table->recipe.handler;
    weir_change change = change_at(self, inserts ? WEIR_CHANGE_INSERT : WEIR_CHANGE_UPSERT, time);
    change.new_row = weir_buffer_text(&self->row);
    if (!removes && replaces_removed(self, time)) {
        self->has_removed = false;
        change.op = WEIR_CHANGE_UPDATE;
        change.old_row = weir_buffer_text(&self->removed);
        return weir_table_feeder_pass_on(self, change, "update");
    }
    if (!weir_table_feeder_settle(self))
        return false;
    if (!removes)
        return weir_table_feeder_pass_on(self, change, "insert");
    self->removed.size = 0;
    weir_buffer_append(&self->removed, change.new_row.bytes, change.new_row.size);
    self->removed_at = time;
    self->has_removed = true;
    return true;
}

/* A key that the user chose may not be unique. In a table that starts empty, a second row with one
 * is then refused, and does not silently take the first's place. */
static bool start_table(weir_table_feeder *self)
{
    weir_database *database = self->writer->database;
    const weir_destination *destination = self->output;
    weir_change clearing = change_at(self, WEIR_CHANGE_TRUNCATE, WEIR_TIME_STATIC);
    if (self->settings->clear &&
        !(weir_table_writer_add(self->writer, clearing) && weir_table_writer_flush(self->writer)))
        return false;
    if (!destination->mirror || self->table->recipe.handler)
        return true;
    weir_sql_rows any;
    const char *sql =
        weir_arena_format(database->scratch, "SELECT 1 FROM %s LIMIT 1", self->table->rows);
    if (!weir_sql_run(database, sql, NULL, 0, &any))
        return false;
    self->strict = any.count == 0 && !destination->key_is_unique;
    if (any.count && !self->settings->history)
        database->call->warn(database->call,
                             "the table %s has rows already, and keeps those that \"%s\" does not "
                             "give; for an exact copy, start from nothing with clear=true",
                             self->table->name, destination->query);
    return true;
}

bool weir_table_feeder_open_query(weir_table_feeder *self, bool is_new)
{
    weir_shape shape = weir_spell_shape(self->writer->arena, self->output);
    self->table = weir_table_feeder_open_table(self, self->output->query, shape, (weir_shape){0});
    if (self->table && !is_new && (self->output->mirror || self->table->added))
        weir_table_feeder_warn_if_new(self, self->table);
    return self->table && (!is_new || start_table(self));
}
