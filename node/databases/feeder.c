#include "node/databases/feeder.h"

#include <inttypes.h>

#include "core/text.h"
#include "node/databases/outbox.h"
#include "node/databases/spelling.h"

enum { AUDIT_COLUMNS = 3, HISTORY_COLUMNS = 5 };

static const weir_shape_column audit_columns[HISTORY_COLUMNS] = {
    {.name = "_changed_at", .type = "timestamp with time zone"},
    {.name = "_operation", .type = "text"},
    {.name = "_transaction", .type = "bigint"},
    {.name = "_rank", .type = "bigint"},
    {.name = "_unchanged", .type = "text"},
};

static const weir_destination *destination_of(const weir_feeder *self)
{
    return &self->writer->drain->destinations[self->destination];
}

static const weir_target_settings *settings_of(const weir_feeder *self)
{
    return destination_of(self)->settings;
}

static weir_text text_of(const weir_buffer *buffer)
{
    return (weir_text){buffer->size ? buffer->bytes : "", buffer->size};
}

static const char *table_name(const weir_feeder *self, const char *source)
{
    const weir_target_settings *settings = settings_of(self);
    const char *dot = settings->changes ? strchr(source, '.') : NULL;
    bool has_schemas = self->writer->database->dialect->has_schemas;
    const char *name = settings->table                             ? settings->table
                       : dot && (settings->schema || !has_schemas) ? dot + 1
                                                                   : source;
    if (!settings->schema || (settings->table && strchr(name, '.')))
        return name;
    return weir_arena_format(self->writer->arena, "%s.%s", settings->schema, name);
}

static weir_table *open_table(weir_feeder *self, const char *source, weir_shape shape)
{
    const weir_target_settings *settings = settings_of(self);
    const weir_destination *destination = destination_of(self);
    weir_table_writer *writer = self->writer;
    weir_recipe recipe = {.name = table_name(self, source),
                          .source = source,
                          .shape = shape,
                          .audit_count = settings->history ? HISTORY_COLUMNS
                                         : settings->audit ? AUDIT_COLUMNS
                                                           : 0,
                          .handler = settings->handler,
                          .writer = destination->identity,
                          .moves = settings->move != NULL};
    for (size_t c = 0; settings->history && c < shape.count; c++)
        shape.items[c] =
            (weir_shape_column){.name = shape.items[c].name, .type = shape.items[c].type};
    for (size_t c = 0; c < recipe.audit_count; c++)
        WEIR_PUSH(writer->arena, recipe.shape, audit_columns[c]);
    weir_table_options options = {.creates = true,
                                  .adds_columns = settings->changes || settings->add_columns,
                                  .null_keys = !settings->changes,
                                  .plugin_folder = writer->drain->plugin_folder};
    weir_table *table = weir_table_open(writer->database, writer->arena, &recipe, &options);
    if (table) {
        table->destination = self->destination;
        table->is_unordered = destination->mirror;
        table->appends = !settings->changes && !destination->mirror && !destination->key_count;
    }
    return table;
}

/* Appends a row for a history, in which a value that was not sent is NULL and is named. */
static void put_whole(const weir_table *table, weir_text row, weir_buffer *out, weir_buffer *unsent)
{
    const weir_shape *shape = &table->recipe.shape;
    for (size_t c = 0; c < shape->count - table->recipe.audit_count; c++) {
        weir_text field = weir_row_next(&row);
        if (weir_field_is_unchanged(field))
            weir_buffer_print(unsent, "%s%s", unsent->size ? "," : "", shape->items[c].name);
        if (!field.bytes || weir_field_is_unchanged(field))
            field = weir_text_of("\\N");
        weir_buffer_append(out, "\t", c > 0);
        weir_buffer_append(out, field.bytes, field.size);
    }
}

static void put_audit(const weir_feeder *self, const weir_change *change, const char *operation,
                      weir_buffer *out)
{
    char time[WEIR_SPELLED_TIME_SIZE];
    *weir_spell_time(self->writer->database->dialect, change->time, time) = '\0';
    weir_buffer_print(out, "\t%s\t%s\t", time, operation);
    if (change->transaction >= 0)
        weir_buffer_print(out, "%" PRId64, change->transaction);
    else
        weir_buffer_print(out, "\\N");
}

static bool add_to_history(weir_feeder *self, weir_change change, const char *operation,
                           weir_text row)
{
    self->dressed.size = self->key.size = 0;
    put_whole(change.table, row, &self->dressed, &self->key);
    put_audit(self, &change, operation, &self->dressed);
    weir_buffer_print(&self->dressed, "\t%" PRId64 "\t", ++self->rank);
    weir_field_put_string(self->key.size ? weir_buffer_string(&self->key) : NULL, &self->dressed);
    change.op = WEIR_CHANGE_INSERT;
    change.new_row = text_of(&self->dressed);
    change.old_row = (weir_text){0};
    return weir_table_writer_add(self->writer, change);
}

/* `operation` is what the change was at its source, which may be more than how it is applied. */
static bool pass_on(weir_feeder *self, weir_change change, const char *operation)
{
    const weir_target_settings *settings = settings_of(self);
    if (change.time != self->time)
        self->rank = 0;
    self->time = change.time;
    if (settings->history) {
        /* A change stream sends an update's old row only if the new one cannot be traced to it. */
        bool replaces = settings->changes && change.new_row.bytes && change.old_row.bytes;
        return (!replaces || add_to_history(self, change, "before", change.old_row)) &&
               add_to_history(self, change, operation,
                              change.new_row.bytes ? change.new_row : change.old_row);
    }
    if (settings->audit && change.new_row.bytes) {
        self->dressed.size = 0;
        weir_buffer_append(&self->dressed, change.new_row.bytes, change.new_row.size);
        put_audit(self, &change, operation, &self->dressed);
        change.new_row = text_of(&self->dressed);
    }
    return weir_table_writer_add(self->writer, change);
}

/* A query's instant stands for its source's transaction. */
static weir_change change_at(const weir_feeder *self, weir_change_op op, weir_time time)
{
    return (weir_change){
        .table = self->table, .op = op, .time = time, .transaction = WEIR_MAX(time, -1)};
}

bool weir_feeder_settle(weir_feeder *self)
{
    if (!self->has_removed)
        return true;
    self->has_removed = false;
    weir_change change = change_at(self, WEIR_CHANGE_DELETE, self->removed_at);
    change.old_row = text_of(&self->removed);
    return pass_on(self, change, "delete");
}

/* The table of a history has no key, so this goes by the output's. */
static void put_key(const weir_feeder *self, weir_text row, weir_buffer *out)
{
    const weir_destination *destination = destination_of(self);
    out->size = 0;
    for (size_t c = 0; row.bytes; c++) {
        weir_text field = weir_row_next(&row);
        for (size_t k = 0; k < destination->key_count; k++)
            if (destination->key[k] == c)
                weir_buffer_print(out, "%.*s\t", (int)field.size, field.bytes);
    }
}

static bool replaces_removed(weir_feeder *self, weir_time time)
{
    if (!self->has_removed || time != self->removed_at || !destination_of(self)->key_count)
        return false;
    put_key(self, text_of(&self->row), &self->key);
    put_key(self, text_of(&self->removed), &self->other_key);
    return weir_text_compare(text_of(&self->key), text_of(&self->other_key)) == 0;
}

static bool write_row(weir_feeder *self, const weir_output_rows *rows, size_t at)
{
    const weir_destination *destination = destination_of(self);
    weir_time time = rows->times[at];
    self->row.size = 0;
    weir_spell_row(self->writer->database->dialect, destination->heading, rows->columns, at,
                   &self->row);
    bool removes = rows->weights && rows->weights[at] < 0;
    bool inserts = !destination->key_count || self->strict || self->table->recipe.handler;
    weir_change change = change_at(self, inserts ? WEIR_CHANGE_INSERT : WEIR_CHANGE_UPSERT, time);
    change.new_row = text_of(&self->row);
    if (!removes && replaces_removed(self, time)) {
        self->has_removed = false;
        change.op = WEIR_CHANGE_UPDATE;
        change.old_row = text_of(&self->removed);
        return pass_on(self, change, "update");
    }
    if (!weir_feeder_settle(self))
        return false;
    if (!removes)
        return pass_on(self, change, "insert");
    self->removed.size = 0;
    weir_buffer_append(&self->removed, change.new_row.bytes, change.new_row.size);
    self->removed_at = time;
    self->has_removed = true;
    return true;
}

static bool learn_shape(weir_feeder *self, weir_text source, weir_text encoded)
{
    weir_table_writer *writer = self->writer;
    weir_shape shape;
    weir_error err;
    if (!weir_shape_decode(writer->arena, encoded, &shape, &err))
        return writer->database->call->fail(writer->database->call, "%s", err.message);
    weir_table *table =
        open_table(self, weir_arena_text(writer->arena, source.bytes, source.size), shape);
    *weir_text_map_put(&self->tables, writer->arena, source) = table;
    return table != NULL;
}

static bool describe(weir_feeder *self, weir_text source, weir_text shape)
{
    weir_database *database = self->writer->database;
    return weir_table_writer_flush(self->writer) && learn_shape(self, source, shape) &&
           WEIR_SQL(database, NULL,
                    "INSERT INTO weir_shapes (writer, source_table, shape) VALUES ($1, $2, $3) "
                    "ON CONFLICT (writer, source_table) DO UPDATE SET shape = excluded.shape",
                    destination_of(self)->identity, weir_sql_string(database, source),
                    weir_sql_string(database, shape));
}

static weir_text cell(const weir_vector *column, size_t row)
{
    if (column->nulls && column->nulls[row])
        return (weir_text){0};
    weir_string value = column->strings[row];
    return (weir_text){value.size ? value.bytes : "", value.size};
}

static bool has_its_rows(const weir_change *change)
{
    return change->op == WEIR_CHANGE_TRUNCATE ||
           (change->op == WEIR_CHANGE_DELETE ? change->old_row : change->new_row).bytes;
}

static bool write_change(weir_feeder *self, const weir_output_rows *rows, size_t at)
{
    weir_adapter_call *call = self->writer->database->call;
    const weir_vector *columns =
        rows->columns + destination_of(self)->heading.count - WEIR_CHANGE_COLUMNS;
    const weir_vector *transactions = &columns[WEIR_CHANGE_TRANSACTION];
    weir_text source = cell(&columns[WEIR_CHANGE_TABLE], at);
    weir_change change = {
        .new_row = cell(&columns[WEIR_CHANGE_NEW], at),
        .old_row = cell(&columns[WEIR_CHANGE_OLD], at),
        .time = rows->times[at],
        .transaction =
            transactions->nulls && transactions->nulls[at] ? -1 : transactions->integers[at],
    };
    if (!source.bytes ||
        !weir_change_op_parse(cell(&columns[WEIR_CHANGE_OPERATION], at), &change.op) ||
        !has_its_rows(&change))
        return call->fail(call, "\"%s\" has a row that is not a change",
                          destination_of(self)->query);
    if (change.op == WEIR_CHANGE_DESCRIBE)
        return describe(self, source, change.new_row);
    change.table = weir_text_map_get(&self->tables, source);
    /* A new reader starts with the oldest that a log has kept, which is older than its load. */
    if (!change.table) {
        if (!self->warned)
            call->warn(call, "changes to %s are passed over until its subscription loads it",
                       weir_quote(source).text);
        self->warned = true;
        return true;
    }
    const char *operation = weir_change_op_name(change.op);
    if (change.op == WEIR_CHANGE_REPLACE && !change.table->recipe.handler)
        change.op = WEIR_CHANGE_INSERT;
    return pass_on(self, change, operation);
}

bool weir_feeder_write(weir_feeder *self, const weir_output_rows *rows)
{
    bool changes = settings_of(self)->changes;
    for (size_t at = 0; at < rows->count; at++)
        if (!(changes ? write_change : write_row)(self, rows, at))
            return false;
    return true;
}

static bool is_change_stream(const weir_destination *destination)
{
    weir_heading heading = destination->heading;
    if (destination->mirror || heading.count < WEIR_CHANGE_COLUMNS)
        return false;
    const weir_attribute *last = heading.attributes + heading.count - WEIR_CHANGE_COLUMNS;
    for (size_t c = 0; c < WEIR_CHANGE_COLUMNS; c++)
        if ((int)last[c].kind != (int)weir_change_schema.fields[c].type.kind)
            return false;
    return true;
}

static bool open_change_stream(weir_feeder *self)
{
    weir_database *database = self->writer->database;
    const weir_destination *destination = destination_of(self);
    if (!is_change_stream(destination))
        return database->call->fail(database->call, "\"%s\" is not a change stream",
                                    destination->query);
    weir_sql_rows known;
    if (!weir_sql_provide(database, "weir_shapes",
                          "writer text, source_table text, shape text NOT NULL, "
                          "PRIMARY KEY (writer, source_table)") ||
        (settings_of(self)->move && !weir_outbox_provide(database)) ||
        !WEIR_SQL(database, &known, "SELECT source_table, shape FROM weir_shapes WHERE writer = $1",
                  destination->identity))
        return false;
    for (size_t i = 0; i < known.count; i++)
        if (!learn_shape(self, weir_text_of(known.cells[2 * i]),
                         weir_text_of(known.cells[2 * i + 1])))
            return false;
    return true;
}

/* A key that the user chose may not be unique. In a table that starts empty, a second row with one
 * is then refused, and does not silently take the first's place. */
static bool start_table(weir_feeder *self)
{
    weir_database *database = self->writer->database;
    const weir_destination *destination = destination_of(self);
    weir_change clearing = change_at(self, WEIR_CHANGE_TRUNCATE, WEIR_TIME_STATIC);
    if (settings_of(self)->clear &&
        !(weir_table_writer_add(self->writer, clearing) && weir_table_writer_flush(self->writer)))
        return false;
    if (!destination->mirror || self->table->recipe.handler)
        return true;
    weir_sql_rows any;
    const char *sql =
        weir_arena_format(database->scratch, "SELECT 1 FROM %s LIMIT 1", self->table->name);
    if (!weir_sql_run(database, sql, NULL, 0, &any))
        return false;
    self->strict = any.count == 0 && !destination->key_is_unique;
    if (any.count && !settings_of(self)->history)
        database->call->warn(database->call,
                             "the table %s has rows already, and keeps those that \"%s\" does not "
                             "give; for an exact copy, start from nothing with clear=true",
                             self->table->name, destination->query);
    return true;
}

bool weir_feeder_open(weir_feeder *self, bool is_new)
{
    if (settings_of(self)->changes)
        return open_change_stream(self);
    const weir_destination *destination = destination_of(self);
    self->table =
        open_table(self, destination->query, weir_spell_shape(self->writer->arena, destination));
    return self->table && (!is_new || start_table(self));
}

void weir_feeder_close(weir_feeder *self)
{
    weir_buffer *buffers[] = {&self->row, &self->removed, &self->dressed, &self->key,
                              &self->other_key};
    for (size_t i = 0; i < WEIR_LENGTH(buffers); i++)
        weir_buffer_free(buffers[i]);
}
