#include "node/databases/feeder.h"

#include <inttypes.h>

#include "core/text.h"
#include "node/databases/spelling.h"

enum { AUDIT_COLUMNS = 3, HISTORY_COLUMNS = 5 };

static const weir_shape_column audit_columns[HISTORY_COLUMNS] = {
    {.name = "_changed_at", .type = "timestamp with time zone"},
    {.name = "_operation", .type = "text"},
    {.name = "_transaction", .type = "bigint"},
    {.name = "_rank", .type = "bigint"},
    {.name = "_unchanged", .type = "text"},
};

static const char *table_name(const weir_table_feeder *self, const char *source)
{
    const weir_target_settings *settings = self->settings;
    const char *dot = settings->changes ? strchr(source, '.') : NULL;
    bool has_schemas = self->writer->database->dialect->has_schemas;
    const char *name = settings->table                             ? settings->table
                       : dot && (settings->schema || !has_schemas) ? dot + 1
                                                                   : source;
    if (!settings->schema || (settings->table && strchr(name, '.')))
        return name;
    return weir_arena_format(self->writer->arena, "%s.%s", settings->schema, name);
}

/* With no key a change finds its row by all its values, and a foreign key may alter them first. */
static void warn_if_tied(const weir_table_feeder *self, const weir_table *table)
{
    weir_adapter_call *call = self->writer->database->call;
    if (table->untie && !table->key_count && !table->appends && !self->settings->history)
        call->warn(call,
                   "the table %s has no key, and a foreign key can update its rows, so a change "
                   "may miss its row and leave a wrong one; to fix that: %s",
                   table->name, table->untie);
}

weir_table *weir_table_feeder_open_table(weir_table_feeder *self, const char *source,
                                         weir_shape shape, weir_shape written)
{
    const weir_target_settings *settings = self->settings;
    const weir_destination *destination = self->output;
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
                                  .plugin_folder = writer->drain->plugin_folder,
                                  .written = written};
    weir_table *table = weir_table_open(writer->database, writer->arena, &recipe, &options);
    if (table) {
        table->destination = self->destination;
        table->is_copy = settings->changes;
        table->is_unordered = destination->mirror;
        table->appends = !settings->changes && !destination->mirror && !destination->key_count;
        warn_if_tied(self, table);
    }
    return table;
}

/* To fail would also keep out the new load that puts it right. */
void weir_table_feeder_warn_if_new(const weir_table_feeder *self, const weir_table *table)
{
    weir_adapter_call *call = self->writer->database->call;
    if (table->is_new)
        call->warn(call,
                   "the table %s had gone, and is made again without its rows; until \"%s\" is "
                   "loaded again from nothing, it gets only what changes",
                   table->name, table->recipe.source);
    else if (table->added)
        call->warn(
            call,
            "the table %s had no column \"%s\", which is added; its older rows have NULL there",
            table->name, table->added);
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

static void put_audit(const weir_table_feeder *self, const weir_change *change,
                      const char *operation, weir_buffer *out)
{
    char time[WEIR_SPELLED_TIME_SIZE];
    *weir_spell_time(self->writer->database->dialect, change->time, time) = '\0';
    weir_buffer_print(out, "\t%s\t%s\t", time, operation);
    if (change->transaction >= 0)
        weir_buffer_print(out, "%" PRId64, change->transaction);
    else
        weir_buffer_print(out, "\\N");
}

static bool add_to_history(weir_table_feeder *self, weir_change change, const char *operation,
                           weir_text row)
{
    self->dressed.size = self->key.size = 0;
    put_whole(change.table, row, &self->dressed, &self->key);
    put_audit(self, &change, operation, &self->dressed);
    weir_buffer_print(&self->dressed, "\t%" PRId64 "\t", ++self->rank);
    weir_field_put_string(self->key.size ? weir_buffer_string(&self->key) : NULL, &self->dressed);
    change.op = WEIR_CHANGE_INSERT;
    change.new_row = weir_buffer_text(&self->dressed);
    change.old_row = (weir_text){0};
    return weir_table_writer_add(self->writer, change);
}

bool weir_table_feeder_pass_on(weir_table_feeder *self, weir_change change, const char *operation)
{
    const weir_target_settings *settings = self->settings;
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
        change.new_row = weir_buffer_text(&self->dressed);
    }
    return weir_table_writer_add(self->writer, change);
}

bool weir_table_feeder_write(weir_table_feeder *self, const weir_output_rows *rows)
{
    bool changes = self->settings->changes;
    for (size_t at = 0; at < rows->count; at++)
        if (!(changes ? weir_table_feeder_write_change : weir_table_feeder_write_row)(self, rows,
                                                                                      at))
            return false;
    return true;
}

bool weir_table_feeder_open(weir_table_feeder *self, bool is_new)
{
    self->output = &self->writer->drain->destinations[self->destination];
    self->settings = self->output->settings;
    return self->settings->changes ? weir_table_feeder_open_changes(self)
                                   : weir_table_feeder_open_query(self, is_new);
}

void weir_table_feeder_close(weir_table_feeder *self)
{
    weir_buffer *buffers[] = {&self->row, &self->removed, &self->dressed, &self->key,
                              &self->other_key};
    for (size_t i = 0; i < WEIR_LENGTH(buffers); i++)
        weir_buffer_free(buffers[i]);
}
