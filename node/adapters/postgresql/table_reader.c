#include "node/adapters/postgresql/table_reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "node/adapters/postgresql/source_table.h"
#include "node/adapters/table_place.h"

enum { STEP_BYTES = 1 << 18, PATIENCE_MS = 100 };

typedef struct {
    weir_pg_visit visit;
    weir_pg_session session;
    size_t width;
    weir_table_place place;
} table_reader;

static bool choose_columns(table_reader *self, const weir_source_table *table, weir_feed *feed,
                           const char **list)
{
    weir_pg_visit *visit = &self->visit;
    const weir_pg_input_settings *settings = visit->call->settings;
    weir_strings names = weir_names_split(visit->scratch, settings->columns);
    for (size_t c = 0; !settings->columns && c < table->columns.count; c++)
        WEIR_PUSH(visit->scratch, names, table->columns.items[c].column.shape.name);
    weir_attribute *attributes = WEIR_NEW(visit->scratch, weir_attribute, names.count + 1);
    for (*list = ""; self->width < names.count; self->width++) {
        const weir_source_column *column =
            weir_source_table_require(visit, table, names.items[self->width]);
        if (!column)
            return false;
        attributes[self->width] =
            (weir_attribute){column->column.shape.name, .kind = WEIR_KIND_VARCHAR};
        *list =
            weir_pg_list_add(visit, *list, weir_pg_quote_name(visit, column->column.shape.name));
    }
    feed->describe(feed, 0, (weir_heading){attributes, self->width});
    return true;
}

/* By time if it has one, so that no row is late. */
static const char *choose_order(weir_pg_visit *visit, const weir_source_table *table,
                                const weir_feed *feed)
{
    const char *order = "", *key = weir_source_table_key(visit, table);
    const weir_source_column *time =
        feed->time_column < 0
            ? NULL
            : weir_source_table_column(table, feed->heading.attributes[feed->time_column].name);
    if (time)
        order = weir_pg_quote_name(visit, time->column.shape.name);
    if (*key)
        return weir_pg_list_add(visit, order, key);
    return weir_pg_list_add(visit, order,
                            strchr("rpm", table->kind)
                                ? "tableoid, ctid"
                                : weir_arena_format(visit->scratch, "(%s.*)::text",
                                                    weir_pg_quote_name(visit, table->name)));
}

static bool start(table_reader *self, weir_feed *feed)
{
    weir_pg_visit *visit = &self->visit;
    const weir_pg_input_settings *settings = visit->call->settings;
    weir_source_table table;
    uint32_t id;
    const char *columns;
    return weir_pg_session_open(&self->session, visit, false) &&
           weir_pg_run(&self->session, "RESET row_security") &&
           weir_source_table_find(&self->session, settings->table, &id) &&
           weir_source_table_read(&self->session, id, &table) &&
           choose_columns(self, &table, feed, &columns) &&
           weir_pg_run(&self->session,
                       "COPY (SELECT %s FROM %s WHERE %s ORDER BY %s OFFSET %" PRIu64 ") TO STDOUT",
                       columns, table.sql, weir_source_filter(visit, settings->filter),
                       choose_order(visit, &table, feed),
                       weir_table_place_open(&self->place, feed));
}

bool weir_pg_table_open(weir_adapter_call *call, weir_feed *feed)
{
    table_reader *self = call->state = weir_alloc(sizeof *self);
    self->visit = (weir_pg_visit){call, .scratch = weir_arena_new()};
    feed->join(feed, 0, call->name);
    return start(self, feed) || weir_pg_visit_report(&self->visit);
}

static bool give_row(table_reader *self, weir_feed *feed, weir_text row)
{
    weir_datum *values = WEIR_NEW(self->visit.scratch, weir_datum, self->width + 1);
    for (size_t c = 0; c < self->width; c++) {
        const char *text = weir_field_string(self->visit.scratch, weir_row_next(&row));
        values[c] = (weir_datum){.string = {text, text ? strlen(text) : 0}, .null = !text};
    }
    return weir_table_place_give(&self->place, self->visit.call, feed, values, self->width);
}

bool weir_pg_table_read(weir_adapter_call *call, weir_feed *feed)
{
    table_reader *self = call->state;
    weir_text line = {"", 0};
    bool ended = false;
    weir_arena_reset(self->visit.scratch);
    for (size_t bytes = 0; line.bytes && bytes < STEP_BYTES; bytes += line.size) {
        if (!weir_pg_receive(&self->session, PATIENCE_MS, &line, &ended))
            return weir_pg_visit_report(&self->visit);
        bool sound = !line.bytes || give_row(self, feed, (weir_text){line.bytes, line.size - 1});
        PQfreemem((void *)line.bytes);
        if (!sound)
            return false;
    }
    return weir_table_place_mark(&self->place, call, feed, ended);
}

void weir_pg_table_close(weir_adapter_call *call)
{
    table_reader *self = call->state;
    if (!self)
        return;
    weir_pg_session_close(&self->session);
    weir_arena_destroy(&self->visit.scratch);
    free(self);
}
