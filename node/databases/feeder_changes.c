/* A change stream's rows. Each table's shape comes once, so it is kept in weir_shapes. */
#include <ctype.h>

#include "core/text.h"
#include "node/databases/feeder.h"
#include "node/databases/outbox.h"

/* SQLite takes a name in any case. */
static weir_text known_as(const weir_table_writer *writer, const weir_table *table)
{
    char *name = weir_arena_format(writer->arena, "%s", table->name);
    for (char *at = name; *at && writer->database->dialect->ignores_case; at++)
        *at = (char)tolower((unsigned char)*at);
    return weir_text_of(name);
}

/* Such as a.t and b.t, in a database that has no schemas. */
static void warn_if_shared(weir_table_feeder *self, weir_table *table)
{
    weir_table_writer *writer = self->writer;
    if (self->settings->history || self->settings->handler || self->settings->move)
        return;
    void **place = weir_text_map_put(&writer->copies, writer->arena, known_as(writer, table));
    const weir_table *other = *place;
    *place = table;
    if (other && (other->destination != table->destination ||
                  strcmp(other->recipe.source, table->recipe.source) != 0))
        writer->database->call->warn(writer->database->call,
                                     "the table %s takes both \"%s\" of \"%s\" and \"%s\" of "
                                     "\"%s\", so a load or a truncate of "
                                     "either may remove the other's rows",
                                     table->name, other->recipe.source,
                                     writer->drain->destinations[other->destination].query,
                                     table->recipe.source, self->output->query);
}

/* `written` is NULL if the shape is one that the table has been given already. */
static const weir_table *learn_shape(weir_table_feeder *self, weir_text source, weir_text encoded,
                                     const weir_shape *written)
{
    weir_table_writer *writer = self->writer;
    weir_shape shape;
    weir_error err;
    if (!weir_shape_decode(writer->arena, encoded, &shape, &err)) {
        writer->database->call->fail(writer->database->call, "%s", err.message);
        return NULL;
    }
    weir_table *table = weir_table_feeder_open_table(
        self, weir_arena_text(writer->arena, source.bytes, source.size), shape,
        written ? *written : shape);
    *weir_text_map_put(&self->tables, writer->arena, source) = table;
    if (table)
        warn_if_shared(self, table);
    return table;
}

static bool describe(weir_table_feeder *self, weir_text source, weir_text shape)
{
    weir_database *database = self->writer->database;
    const weir_table *before = weir_text_map_get(&self->tables, source);
    weir_shape written = before ? before->recipe.shape : (weir_shape){0};
    written.count -= before ? before->recipe.audit_count : 0;
    if (!self->writer->only_truncates && !weir_table_writer_flush(self->writer))
        return false;
    const weir_table *table = learn_shape(self, source, shape, &written);
    return table && weir_table_fill(database, table, before ? written.count : SIZE_MAX) &&
           WEIR_SQL(database, NULL,
                    "INSERT INTO weir_shapes (writer, source_table, shape) VALUES ($1, $2, $3) "
                    "ON CONFLICT (writer, source_table) DO UPDATE SET shape = excluded.shape",
                    self->output->identity, weir_sql_string(database, source),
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

/* Only a change finds fault with a table that has lost a column. To fail at the connection would
 * keep out the new load that puts it right, or the shape that does without that column. */
static bool face_loss(const weir_table_feeder *self, const weir_change *change)
{
    weir_table_writer *writer = self->writer;
    return change->op == WEIR_CHANGE_TRUNCATE && !self->settings->history
               ? weir_table_restore(writer->database, writer->arena, change->table)
               : weir_table_report_loss(writer->database, change->table);
}

bool weir_table_feeder_write_change(weir_table_feeder *self, const weir_output_rows *rows,
                                    size_t at)
{
    weir_adapter_call *call = self->writer->database->call;
    const weir_vector *columns = rows->columns + self->output->heading.count - WEIR_CHANGE_COLUMNS;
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
        return call->fail(call, "\"%s\" has a row that is not a change", self->output->query);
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
    if (change.table->lost && !face_loss(self, &change))
        return false;
    const char *operation = weir_change_op_name(change.op);
    if (change.op == WEIR_CHANGE_REPLACE && !change.table->recipe.handler)
        change.op = WEIR_CHANGE_INSERT;
    return weir_table_feeder_pass_on(self, change, operation);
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

bool weir_table_feeder_open_changes(weir_table_feeder *self)
{
    weir_database *database = self->writer->database;
    const weir_destination *destination = self->output;
    if (!is_change_stream(destination))
        return database->call->fail(database->call, "\"%s\" is not a change stream",
                                    destination->query);
    weir_sql_rows known;
    if (!weir_sql_provide(database, "weir_shapes",
                          "writer text, source_table text, shape text NOT NULL, "
                          "PRIMARY KEY (writer, source_table)") ||
        (self->settings->move && !weir_outbox_provide(database)) ||
        !WEIR_SQL(database, &known, "SELECT source_table, shape FROM weir_shapes WHERE writer = $1",
                  destination->identity))
        return false;
    for (size_t i = 0; i < known.count; i++) {
        const weir_table *table = learn_shape(self, weir_text_of(known.cells[2 * i]),
                                              weir_text_of(known.cells[2 * i + 1]), NULL);
        if (!table)
            return false;
        weir_table_feeder_warn_if_new(self, table);
    }
    return true;
}
