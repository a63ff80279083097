/* Each REGISTER: inputs, queries and functions go into the catalog. */
#include <string.h>

#include "core/system.h"
#include "node/plan/bind/binder.h"
#include "node/plan/unique.h"
#include "node/replication/change.h"

static weir_named_vars declare_columns(weir_graph *graph, weir_schema schema)
{
    weir_named_vars names = {0};
    for (size_t c = 0; c < schema.count; c++) {
        weir_field field = schema.fields[c];
        WEIR_PUSH(
            graph->arena, names,
            (weir_named_var){field.name, weir_graph_var(graph, field.name, field.type), false});
    }
    return names;
}

/* Its records are read, or with a carrier are that subscription's part of the carrier's. */
static weir_flow read_input(weir_graph *graph, const weir_input *input, size_t id,
                            weir_node *carrier, const char *subscription)
{
    weir_flow flow = {.columns = declare_columns(graph, input->schema),
                      .is_stream = !input->is_table};
    weir_vars declared = weir_flow_vars(graph, &flow), extras = {0};
    WEIR_PUSH(graph->arena, extras, weir_graph_var(graph, "_order", WEIR_TYPE(BIGINT)));
    WEIR_PUSH(graph->arena, extras, weir_graph_var(graph, "_op", WEIR_TYPE(BIGINT)));
    WEIR_PUSH(graph->arena, extras, weir_graph_var(graph, "_record", WEIR_TYPE(TEXT)));
    weir_node model = {.kind = carrier ? WEIR_NODE_UNPACK : WEIR_NODE_INPUT,
                       .columns = weir_vars_join(graph, declared, extras),
                       .input = {input, id, declared.items[0], 1, .subscription = subscription}};
    weir_edge changes = {.from = carrier};
    if (carrier)
        changes.args = (weir_vars){.items = carrier->columns.items,
                                   .count = WEIR_CHANGE_COLUMNS + WEIR_EXTRA_ORDER + 1};
    flow.node = weir_graph_add(graph, model, &changes, carrier != NULL);
    if (flow.is_stream) {
        flow.order = weir_vars_one(graph, extras.items[WEIR_EXTRA_ORDER]);
        bool by_default = !input->timing.stated && input->timing.mode == WEIR_TIMED_BY_ARRIVAL;
        flow.untimed = by_default ? input : NULL;
        return flow;
    }

    weir_edge records = {.from = flow.node, .args = model.columns};
    model.kind = WEIR_NODE_TABLE;
    model.columns = declared;
    flow.node = weir_graph_chain(graph, model, records);
    flow.reads.static_table = flow.node->is_static;
    flow.reads.changing_table = !flow.node->is_static;
    if (flow.reads.changing_table)
        WEIR_PUSH(graph->arena, flow.reads.origins, records.from);
    if (input->timing.mode == WEIR_TIMED_BY_COLUMN)
        flow.order = weir_vars_one(graph, declared.items[input->timing.column]);
    return flow;
}

/* Fills in the columns of REGISTER STREAM name; */
static bool take_linked_columns(weir_binder *self, weir_ast_statement *statement)
{
    weir_ast_name name = statement->name;
    const weir_schema *schema = self->options.linked_schema
                                    ? self->options.linked_schema(self->options.context, name.text)
                                    : NULL;
    if (!schema || schema->count == 0) {
        weir_fail_at(self->err, name.span,
                     "stream \"%s\" has no columns, and no link to take them from", name.text);
        return weir_error_hint(self->err, "list them: REGISTER STREAM %s (name type, ...);",
                               name.text);
    }
    statement->from_link = true;
    for (size_t c = 0; c < schema->count; c++) {
        weir_field field = schema->fields[c];
        field.name = weir_arena_string(self->graph->arena, field.name);
        WEIR_PUSH(self->graph->arena, statement->columns,
                  (weir_ast_column){.name = {field.name, name.span}, .type = field.type});
    }
    return true;
}

static weir_node *find_carrier(weir_binder *self, const char *name, weir_span span)
{
    weir_graph *graph = self->graph;
    for (size_t i = 0; i < self->carriers.count; i++)
        if (strcmp(self->carriers.items[i]->query, name) == 0)
            return self->carriers.items[i];
    weir_ast_column *columns = WEIR_NEW(graph->arena, weir_ast_column, WEIR_CHANGE_COLUMNS);
    for (size_t c = 0; c < WEIR_CHANGE_COLUMNS; c++) {
        weir_field field = weir_change_schema.fields[c];
        columns[c] = (weir_ast_column){.name = {field.name, span}, .type = field.type};
    }
    weir_input *input = &self->inputs[self->input_count];
    *input =
        (weir_input){.name = name, .span = span, .schema = weir_change_schema, .columns = columns};
    weir_node *node = read_input(graph, input, self->input_count++, NULL, NULL).node;
    node->query = name;
    WEIR_PUSH(graph->arena, self->carriers, node);
    return node;
}

static weir_flow feed_input(weir_binder *self, weir_input declared)
{
    weir_feeding feeding = {0};
    if (self->options.feeding)
        feeding = self->options.feeding(self->options.context, &declared);
    if (feeding.transactions || feeding.subscription)
        declared.timing = (weir_timing){.mode = WEIR_TIMED_BY_ARRIVAL, .stated = true};
    if (!feeding.subscription) {
        size_t id = self->input_count++;
        self->inputs[id] = declared;
        return read_input(self->graph, &self->inputs[id], id, NULL, NULL);
    }
    weir_input *kept = WEIR_NEW(self->graph->arena, weir_input, 1);
    *kept = declared;
    weir_node *carrier = find_carrier(self, feeding.carrier, declared.span);
    return read_input(self->graph, kept, carrier->input.id, carrier, feeding.subscription);
}

static bool register_input(weir_binder *self, weir_ast_statement statement, weir_entry *entry)
{
    bool linked = statement.columns.count == 0;
    weir_input input;
    if ((linked && !take_linked_columns(self, &statement)) ||
        !weir_input_declare(self->graph->arena, &statement, &input, self->err))
        return false;
    entry->flow = feed_input(self, input);
    if (linked)
        entry->flow.untimed = NULL;
    entry->stream = weir_flow_as_stream(self->graph, entry->flow);
    weir_binder_trace(self, (weir_trace_point){.kind = WEIR_TRACE_INPUT, .label = entry->name},
                      &entry->flow);
    return true;
}

static void find_key(weir_graph *graph, const weir_flow *relation, weir_query *query)
{
    weir_vars key, columns = weir_flow_vars(graph, relation);
    if (!weir_unique_key(graph, relation->node, &key))
        return;
    size_t *places = WEIR_NEW(graph->arena, size_t, key.count);
    for (size_t k = 0; k < key.count; k++)
        if ((places[k] = weir_vars_find(columns, key.items[k])) == columns.count)
            return;
    query->key = places;
    query->key_count = key.count;
}

static bool register_query(weir_binder *self, const weir_ast_statement *statement,
                           weir_entry *entry)
{
    weir_graph *graph = self->graph;
    if (!weir_bind_query(self, statement->query, NULL, &entry->flow))
        return false;
    weir_node *result = entry->flow.node;
    result = weir_is_window(result) ? weir_node_source(result) : result;
    result->shared = true;
    result->named = result->columns;
    entry->flow.bare_streams = 0;
    entry->stream = weir_flow_as_stream(graph, entry->flow);
    entry->stream.node->named = entry->stream.node->columns;

    weir_query query = {
        entry->name, statement->name.span, entry->stream.period.slide_ns > 0,
        .schema = weir_graph_schema(graph, graph->arena, weir_flow_vars(graph, &entry->stream))};
    query.slide_ns = entry->stream.period.slide_ns;
    query.relation = !entry->flow.is_stream && !query.periodic;
    if (query.relation)
        find_key(graph, &entry->flow, &query);
    WEIR_PUSH(graph->arena, self->queries, query);
    WEIR_PUSH(graph->arena, self->results, entry->stream);
    weir_binder_trace(self, (weir_trace_point){.kind = WEIR_TRACE_QUERY, .label = entry->name},
                      &entry->stream);
    return true;
}

/* Always has a slash in it, so that the loader searches nowhere else. */
static const char *library_path(weir_binder *self, weir_ast_name library)
{
    const char *folder = self->options.library_folder ? self->options.library_folder : ".";
    const char *path = library.text[0] == '/'
                           ? library.text
                           : weir_arena_format(self->graph->arena, "%s/%s", folder, library.text);
    if (!self->options.confine_libraries || weir_path_is_inside(folder, path))
        return path;
    weir_fail_at(self->err, library.span, "there is no library \"%s\" in \"%s\"", library.text,
                 folder);
    weir_error_hint(self->err, "libraries load only from that folder: put it there");
    return NULL;
}

static bool register_function(weir_binder *self, const weir_ast_statement *statement)
{
    const char *name = statement->name.text, *path = library_path(self, statement->library);
    if (weir_is_aggregate(name))
        return weir_fail_at(self->err, statement->name.span, "\"%s\" is the name of an aggregate",
                            name);
    return path && (weir_expr_register(self->graph->exprs, name, statement->arg_types.items,
                                       statement->arg_types.count, statement->result_type, path,
                                       self->err) ||
                    weir_error_place(self->err, statement->name.span));
}

static bool register_plugin(weir_binder *self, const weir_ast_statement *statement,
                            weir_entry *entry)
{
    weir_graph *graph = self->graph;
    const char *path = library_path(self, statement->library);
    if (!path)
        return false;
    weir_field *fields = WEIR_NEW(graph->arena, weir_field, statement->columns.count);
    for (size_t c = 0; c < statement->columns.count; c++)
        fields[c] =
            (weir_field){statement->columns.items[c].name.text, statement->columns.items[c].type};
    weir_schema returns = {fields, statement->columns.count};
    entry->flow = weir_flow_stream(graph, NULL, declare_columns(graph, returns));
    entry->plugin = weir_stream_plugin_load(entry->name, returns, path, self->err);
    return entry->plugin || weir_error_place(self->err, statement->name.span);
}

static bool note_attribute(weir_binder *self, weir_ast_name name)
{
    weir_error *text = weir_binder_notice(self, WEIR_NOTICE_ALWAYS);
    if (text)
        weir_fail_at(text, name.span,
                     "note: QUERY_ATTRIBUTE changes nothing, and the results of "
                     "\"%s\" stay exact",
                     name.text);
    return true;
}

bool weir_bind_statement(weir_binder *self, const weir_ast_statement *statement)
{
    weir_ast_name name = statement->name;
    if (statement->kind == WEIR_AST_REGISTER_ATTRIBUTE)
        return note_attribute(self, name);
    if (statement->kind == WEIR_AST_REGISTER_FUNCTION)
        return register_function(self, statement);
    if (weir_catalog_find(self, name.text)) {
        weir_fail_at(self->err, name.span, "\"%s\" is registered already", name.text);
        return weir_error_hint(self->err, "names ignore case; choose another");
    }

    weir_entry entry = {.name = name.text};
    self->graph->query = name.text;
    self->graph->span = name.span;
    bool done = statement->kind == WEIR_AST_REGISTER_QUERY ? register_query(self, statement, &entry)
                : statement->kind == WEIR_AST_REGISTER_STREAM_FUNCTION
                    ? register_plugin(self, statement, &entry)
                    : register_input(self, *statement, &entry);
    if (done)
        WEIR_PUSH(self->graph->arena, self->catalog, entry);
    return done && weir_binder_has_room(self, name.span);
}
