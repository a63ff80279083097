#include "cli/console/dashboards.h"

#include <strings.h>

#include "cli/console/streams.h"

typedef struct {
    const weir_chart_config *chart;
    const weir_schema *columns; /* of its stream */
} drawing;

static const json_t *find_stream(const json_t *streams, const weir_chart_config *chart,
                                 weir_error *err)
{
    weir_guess guess = {.typed = chart->stream};
    WEIR_JSON_EACH (stream, streams) {
        if (strcasecmp(weir_json_text(stream, "name"), chart->stream) == 0)
            return stream;
        weir_guess_offer(&guess, weir_json_text(stream, "name"));
    }
    weir_fail_at(err, chart->stream_span, "chart \"%s\": there is no stream \"%s\"", chart->name,
                 chart->stream);
    if (!weir_error_suggest(err, &guess))
        weir_error_hint(err, "name a query of one of the groups, as GROUP.QUERY");
    return NULL;
}

static const weir_schema *columns_of(const weir_bundles *bundles, const json_t *stream)
{
    const weir_bundle *bundle = bundles->items;
    while (!weir_json_is(stream, "group", bundle->config->name))
        bundle++;
    return weir_plan_output_schema(bundle->group->plan, (size_t)weir_json_number(stream, "output"));
}

static bool is_height(weir_type type)
{
    return weir_type_is_number(type) || type.kind == WEIR_TYPE_INTERVAL ||
           type.kind == WEIR_TYPE_BOOLEAN;
}

static bool is_continuous(weir_type type)
{
    return weir_type_is_number(type) || type.kind == WEIR_TYPE_INTERVAL ||
           type.kind == WEIR_TYPE_TIMESTAMP || type.kind == WEIR_TYPE_DATE;
}

/* What a chart asks of a column. */
typedef struct {
    weir_span span;
    bool (*fits)(weir_type type); /* or NULL if any will do */
    const char *need;
} role;

/* Gives the name as the query spells it, or null for NULL. */
static json_t *find_column(const drawing *self, const char *name, role part, weir_error *err)
{
    if (!name)
        return json_null();
    weir_guess guess = {.typed = name};
    for (size_t c = 0; c < self->columns->count; c++) {
        const weir_field *field = &self->columns->fields[c];
        weir_guess_offer(&guess, field->name);
        if (strcasecmp(field->name, name) != 0)
            continue;
        if (!part.fits || part.fits(field->type))
            return weir_json_string(field->name);
        weir_fail_at(err, part.span, "chart \"%s\": \"%s\" is %s, but %s", self->chart->name, name,
                     weir_type_name(field->type).text, part.need);
        return NULL;
    }
    weir_fail_at(err, part.span, "chart \"%s\": stream \"%s\" has no column \"%s\"",
                 self->chart->name, self->chart->stream, name);
    weir_error_suggest(err, &guess);
    return NULL;
}

static bool add_columns(const drawing *self, json_t *out, weir_error *err)
{
    const weir_chart_config *chart = self->chart;
    role x = {chart->x_span, chart->type == WEIR_CHART_LINE ? is_continuous : NULL,
              "a line runs along a time or a number"};
    role y = {chart->y_span, is_height, "only a number can be drawn"};
    role by = {.span = chart->by_span};
    /* These refuse a NULL. */
    bool ok = json_object_set_new(out, "x", find_column(self, chart->x, x, err)) == 0 &&
              json_object_set_new(out, "by", find_column(self, chart->by, by, err)) == 0;
    for (size_t i = 0; ok && i < chart->y.count; i++)
        ok = json_array_append_new(json_object_get(out, "y"),
                                   find_column(self, chart->y.items[i], y, err)) == 0;
    return ok;
}

static bool add_chart(const weir_bundles *bundles, const json_t *streams,
                      const weir_chart_config *chart, json_t *charts, weir_error *err)
{
    const json_t *stream = find_stream(streams, chart, err);
    if (!stream)
        return false;
    json_t *out =
        json_pack("{ss so ss ss s[] sI}", "name", chart->name, "title",
                  weir_json_string(chart->title), "stream", weir_json_text(stream, "name"), "type",
                  weir_chart_types[chart->type], "y", "rows", chart->rows);
    json_array_append_new(charts, out);
    return add_columns(&(drawing){chart, columns_of(bundles, stream)}, out, err);
}

json_t *weir_console_record(const weir_config *config, const weir_bundles *bundles, weir_error *err)
{
    json_t *streams = json_array(), *dashboards = json_array();
    json_t *record = json_pack("{so so}", "streams", streams, "dashboards", dashboards);
    for (size_t i = 0; i < bundles->count; i++) {
        json_t *own =
            weir_streams_describe(bundles->items[i].group, bundles->items[i].config->name);
        json_array_extend(streams, own);
        json_decref(own);
    }
    bool ok = true;
    for (size_t d = 0; ok && d < config->dashboards.count; d++) {
        const weir_dashboard_config *board = &config->dashboards.items[d];
        json_t *charts = json_array();
        json_array_append_new(dashboards,
                              json_pack("{ss so so}", "name", board->name, "title",
                                        weir_json_string(board->title), "charts", charts));
        for (size_t c = 0; ok && c < board->charts.count; c++)
            ok = add_chart(bundles, streams, &board->charts.items[c], charts, err);
    }
    if (!ok) {
        json_decref(record);
        return NULL;
    }
    /* The groups' records have the columns, and all of them together could be too much for etcd. */
    WEIR_JSON_EACH (stream, streams) {
        json_object_del(stream, "columns");
        json_object_del(stream, "output");
    }
    return record;
}
