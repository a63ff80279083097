/* Binds the statements of a file one by one, and later runs the passes over the result. */
#include "node/plan/plan.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/system.h"
#include "node/plan/binder.h"
#include "node/plan/fingerprint.h"
#include "node/plan/staged.h"
#include "node/plan/unique.h"
#include "node/replication/change.h"

struct weir_plan {
    weir_graph graph;
    weir_binder binder;
    weir_plan_options options;
    weir_input *inputs; /* with room for every statement, since nodes point into it */
    size_t input_count;
    weir_nodes carriers; /* the inputs that are change streams */
    WEIR_LIST(weir_query) queries;
    WEIR_LIST(weir_flow) results; /* for each query, as a stream */
    weir_trace_point *trace_points;
    weir_staged staged;
};

static weir_names declare_columns(weir_graph *graph, weir_schema schema)
{
    weir_names names = {0};
    for (size_t c = 0; c < schema.count; c++) {
        weir_field field = schema.fields[c];
        WEIR_PUSH(graph->arena, names,
                  (weir_named){field.name, weir_graph_var(graph, field.name, field.type), false});
    }
    return names;
}

static bool ignores_a_timestamp(const weir_input *input)
{
    bool has_one = false;
    for (size_t c = 0; c < input->schema.count; c++)
        has_one |= input->schema.fields[c].type.kind == WEIR_TYPE_TIMESTAMP;
    return has_one && !input->timing.stated && input->timing.mode == WEIR_TIMED_BY_ARRIVAL;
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
        flow.untimed = ignores_a_timestamp(input) ? input : NULL;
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
static bool take_linked_columns(weir_plan *self, weir_ast_statement *statement, weir_error *err)
{
    weir_ast_name name = statement->name;
    const weir_schema *schema = self->options.linked_schema
                                    ? self->options.linked_schema(self->options.context, name.text)
                                    : NULL;
    if (!schema || schema->count == 0) {
        weir_fail_at(err, name.span, "stream \"%s\" has no columns, and no link to take them from",
                     name.text);
        return weir_error_hint(err, "list them: REGISTER STREAM %s (name type, ...);", name.text);
    }
    statement->from_link = true;
    for (size_t c = 0; c < schema->count; c++) {
        weir_field field = schema->fields[c];
        field.name = weir_arena_text(self->graph.arena, field.name, strlen(field.name));
        WEIR_PUSH(self->graph.arena, statement->columns,
                  (weir_ast_column){.name = {field.name, name.span}, .type = field.type});
    }
    return true;
}

static weir_node *find_carrier(weir_plan *self, const char *name, weir_span span)
{
    weir_graph *graph = &self->graph;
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

static weir_flow feed_input(weir_plan *self, weir_input declared)
{
    weir_feeding feeding = {0};
    if (self->options.feeding)
        feeding = self->options.feeding(self->options.context, &declared);
    if (feeding.transactions || feeding.subscription)
        declared.timing = (weir_timing){.mode = WEIR_TIMED_BY_ARRIVAL, .stated = true};
    if (!feeding.subscription) {
        size_t id = self->input_count++;
        self->inputs[id] = declared;
        return read_input(&self->graph, &self->inputs[id], id, NULL, NULL);
    }
    weir_input *kept = WEIR_NEW(self->graph.arena, weir_input, 1);
    *kept = declared;
    weir_node *carrier = find_carrier(self, feeding.carrier, declared.span);
    return read_input(&self->graph, kept, carrier->input.id, carrier, feeding.subscription);
}

static bool register_input(weir_plan *self, weir_ast_statement statement, weir_entry *entry,
                           weir_error *err)
{
    bool linked = statement.columns.count == 0;
    weir_input input;
    if ((linked && !take_linked_columns(self, &statement, err)) ||
        !weir_input_declare(self->graph.arena, &statement, &input, err))
        return false;
    entry->flow = feed_input(self, input);
    if (linked)
        entry->flow.untimed = NULL;
    entry->stream = weir_flow_as_stream(&self->graph, entry->flow);
    weir_binder_trace(&self->binder,
                      (weir_trace_point){.kind = WEIR_TRACE_INPUT, .label = entry->name},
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

static bool register_query(weir_plan *self, const weir_ast_statement *statement, weir_entry *entry)
{
    weir_graph *graph = &self->graph;
    if (!weir_bind_query(&self->binder, statement->query, NULL, &entry->flow))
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
    query.relation = !entry->flow.is_stream && !query.periodic;
    if (query.relation)
        find_key(graph, &entry->flow, &query);
    WEIR_PUSH(graph->arena, self->queries, query);
    WEIR_PUSH(graph->arena, self->results, entry->stream);
    weir_binder_trace(&self->binder,
                      (weir_trace_point){.kind = WEIR_TRACE_QUERY, .label = entry->name},
                      &entry->stream);
    return true;
}

/* Always has a slash in it, so that the loader searches nowhere else. */
static const char *library_path(weir_plan *self, weir_ast_name library, weir_error *err)
{
    const char *folder = self->options.library_folder ? self->options.library_folder : ".";
    const char *path = library.text[0] == '/'
                           ? library.text
                           : weir_arena_format(self->graph.arena, "%s/%s", folder, library.text);
    if (!self->options.confine_libraries || weir_path_is_inside(folder, path))
        return path;
    weir_fail_at(err, library.span, "there is no library \"%s\" in \"%s\"", library.text, folder);
    weir_error_hint(err, "libraries load only from that folder: put it there");
    return NULL;
}

static bool register_function(weir_plan *self, const weir_ast_statement *statement, weir_error *err)
{
    const char *name = statement->name.text, *path = library_path(self, statement->library, err);
    if (weir_is_aggregate(name))
        return weir_fail_at(err, statement->name.span, "\"%s\" is the name of an aggregate", name);
    return path &&
           (weir_expr_register(self->graph.exprs, name, statement->arg_types.items,
                               statement->arg_types.count, statement->result_type, path, err) ||
            weir_error_place(err, statement->name.span));
}

static bool register_plugin(weir_plan *self, const weir_ast_statement *statement, weir_entry *entry,
                            weir_error *err)
{
    weir_graph *graph = &self->graph;
    const char *path = library_path(self, statement->library, err);
    if (!path)
        return false;
    weir_field *fields = WEIR_NEW(graph->arena, weir_field, statement->columns.count);
    for (size_t c = 0; c < statement->columns.count; c++)
        fields[c] =
            (weir_field){statement->columns.items[c].name.text, statement->columns.items[c].type};
    weir_schema returns = {fields, statement->columns.count};
    entry->flow = weir_flow_stream(graph, NULL, declare_columns(graph, returns));
    entry->plugin = weir_stream_plugin_load(entry->name, returns, path, err);
    return entry->plugin || weir_error_place(err, statement->name.span);
}

static bool note_attribute(weir_plan *self, weir_ast_name name)
{
    weir_error *text = weir_binder_notice(&self->binder, WEIR_NOTICE_ALWAYS);
    if (text)
        weir_fail_at(text, name.span,
                     "note: QUERY_ATTRIBUTE changes nothing, and the results of "
                     "\"%s\" stay exact",
                     name.text);
    return true;
}

static bool register_statement(weir_plan *self, const weir_ast_statement *statement,
                               weir_error *err)
{
    weir_ast_name name = statement->name;
    if (statement->kind == WEIR_AST_REGISTER_ATTRIBUTE)
        return note_attribute(self, name);
    if (statement->kind == WEIR_AST_REGISTER_FUNCTION)
        return register_function(self, statement, err);
    if (weir_catalog_find(&self->binder, name.text)) {
        weir_fail_at(err, name.span, "\"%s\" is registered already", name.text);
        return weir_error_hint(err, "names ignore case; choose another");
    }

    weir_entry entry = {.name = name.text};
    self->graph.query = name.text;
    self->graph.span = name.span;
    bool done = statement->kind == WEIR_AST_REGISTER_QUERY ? register_query(self, statement, &entry)
                : statement->kind == WEIR_AST_REGISTER_STREAM_FUNCTION
                    ? register_plugin(self, statement, &entry, err)
                    : register_input(self, *statement, &entry, err);
    if (done)
        WEIR_PUSH(self->graph.arena, self->binder.catalog, entry);
    return done && weir_binder_has_room(&self->binder, name.span);
}

static void warn_of_growth(weir_plan *self)
{
    weir_graph *graph = &self->graph;
    weir_nodes results = {0};
    for (size_t i = 0; i < self->results.count; i++)
        WEIR_PUSH(graph->arena, results, self->results.items[i].node);
    weir_nodes nodes = weir_graph_needed(graph, graph->arena, results);
    const weir_node *last = NULL;
    for (size_t n = 0; n < nodes.count; n++) {
        const weir_node *node = nodes.items[n];
        weir_state_kept state = weir_node_state(node);
        if (!state.remedy || (last && last->span.offset == node->span.offset))
            continue;
        weir_error *text = weir_binder_notice(&self->binder, WEIR_NOTICE_GROWTH);
        if (!text)
            return;
        weir_fail_at(text, node->span,
                     "warning: the state of \"%s\" can grow without limit: it keeps %s",
                     node->query, state.what);
        weir_error_hint(text, "%s", state.remedy);
        last = node;
    }
}

weir_plan *weir_plan_new(weir_arena *arena, const weir_ast *ast, const weir_plan_options *options,
                         weir_error *err)
{
    weir_plan *self = WEIR_NEW(arena, weir_plan, 1);
    self->graph = (weir_graph){.arena = arena, .exprs = weir_expr_context_new(arena)};
    self->binder = (weir_binder){.graph = &self->graph, .ast = ast, .err = err};
    self->options = options ? *options : (weir_plan_options){0};
    self->inputs = WEIR_NEW(arena, weir_input, ast->statements.count);
    for (size_t i = 0; i < ast->statements.count; i++) {
        if (!register_statement(self, &ast->statements.items[i], err)) {
            weir_plan_destroy(&self);
            return NULL;
        }
    }
    warn_of_growth(self);
    self->trace_points = WEIR_NEW(arena, weir_trace_point, self->binder.traces.count);
    for (size_t i = 0; i < self->binder.traces.count; i++)
        self->trace_points[i] = self->binder.traces.items[i].point;
    return self;
}

void weir_plan_destroy(weir_plan **self_p)
{
    weir_plan *self = *self_p;
    if (!self)
        return;
    for (size_t i = 0; i < self->binder.catalog.count; i++)
        weir_stream_plugin_destroy(&self->binder.catalog.items[i].plugin);
    weir_expr_context_destroy(&self->graph.exprs);
    *self_p = NULL;
}

const weir_input *weir_plan_inputs(const weir_plan *self, size_t *count)
{
    *count = self->input_count;
    return self->inputs;
}

const weir_query *weir_plan_queries(const weir_plan *self, size_t *count)
{
    *count = self->queries.count;
    return self->queries.items;
}

const weir_notice *weir_plan_notices(const weir_plan *self, size_t *count)
{
    *count = self->binder.notices.count;
    return self->binder.notices.items;
}

const weir_trace_point *weir_plan_trace_points(const weir_plan *plan, size_t *count)
{
    *count = plan->binder.traces.count;
    return plan->trace_points;
}

bool weir_plan_reads(const weir_plan *self, size_t query, size_t input)
{
    weir_arena *arena = weir_arena_new();
    weir_node *result = self->results.items[query].node;
    weir_nodes nodes = weir_graph_needed(&self->graph, arena, (weir_nodes){&result, 1, 1});
    bool reads = false;
    for (size_t n = 0; n < nodes.count; n++)
        reads |= nodes.items[n]->kind == WEIR_NODE_INPUT && nodes.items[n]->input.id == input;
    weir_arena_destroy(&arena);
    return reads;
}

static weir_node *output_of(weir_graph *graph, size_t id, weir_edge edge)
{
    weir_node model = {.kind = WEIR_NODE_OUTPUT,
                       .columns = edge.args,
                       .output = {id, weir_graph_schema(graph, graph->arena, edge.args)}};
    return weir_graph_chain(graph, model, edge);
}

static weir_edge written_rows(weir_graph *graph, const weir_flow *stream, bool with_times)
{
    weir_edge edge = {.from = stream->node, .order = {stream->order}};
    if (!with_times) {
        edge.args = weir_flow_vars(graph, stream);
        return edge;
    }
    weir_names times = {0};
    weir_terms lead = weir_flow_times(graph, stream, &times);
    bool periodic = stream->period.slide_ns > 0;
    for (size_t i = periodic; i < times.count; i++)
        WEIR_PUSH(graph->arena, edge.args, times.items[i].var);
    for (size_t c = 0; c < stream->columns.count; c++) {
        weir_named column = stream->columns.items[c];
        size_t at = 0;
        if (!column.implied || weir_names_find(times, column.name, &at) == 0 ||
            (at > 0) != periodic)
            WEIR_PUSH(graph->arena, edge.args, column.var);
    }
    edge.from = weir_extend(graph, edge.from, lead);
    if (stream->ranking.vars.count > 0)
        edge.order = stream->ranking;
    return edge;
}

static weir_edge mirrored_rows(weir_plan *self, const weir_job_output *output)
{
    weir_graph *graph = &self->graph;
    weir_flow relation = weir_catalog_find(&self->binder, graph->query)->flow;
    weir_flow changes = weir_flow_difference(graph, relation, true, true);
    changes.node->difference.copy = output->copy;
    weir_vars columns = weir_flow_vars(graph, &changes), key = {0};
    for (size_t k = 0; k < output->key_count; k++)
        WEIR_PUSH(graph->arena, key, columns.items[1 + output->key[k]]);
    return (weir_edge){
        .from = changes.node, .args = columns, .order = {weir_vars_union(graph, key, columns)}};
}

static void warn_of_dispatch(weir_plan *self, weir_nodes misled)
{
    for (size_t n = 0; n < misled.count; n++) {
        const weir_node *node = misled.items[n];
        if (n > 0 && strcmp(misled.items[n - 1]->query, node->query) == 0)
            continue;
        weir_error *text = weir_binder_notice(&self->binder, WEIR_NOTICE_ALWAYS);
        if (!text)
            return;
        weir_fail_at(text, node->span, "warning: the dispatch changes the answer of \"%s\": %s",
                     node->query,
                     node->kind == WEIR_NODE_OUTPUT ? "every instance gives each of its rows"
                                                    : "each instance sees only its own share here");
        weir_error_hint(text, "dispatch by the columns that it groups or joins on, or use auto");
    }
}

void weir_plan_stage(weir_plan *self, const weir_job *job)
{
    weir_graph *graph = &self->graph;
    weir_nodes outputs = {0};
    WEIR_ASSERT(!self->staged.graph);
    /* A query's outputs read one node, so that its rows cross a link once for all of them. */
    weir_edge *written = WEIR_NEW(graph->arena, weir_edge, 2 * self->queries.count);
    for (size_t i = 0; i < job->output_count; i++) {
        size_t query = job->outputs[i].query;
        bool with_times = job->outputs[i].with_times;
        graph->query = self->queries.items[query].name;
        graph->span = self->queries.items[query].span;
        weir_edge *edge = &written[2 * query + with_times];
        if (!edge->from)
            *edge = written_rows(graph, &self->results.items[query], with_times);
        WEIR_PUSH(
            graph->arena, outputs,
            output_of(graph, i,
                      job->outputs[i].mirror ? mirrored_rows(self, &job->outputs[i]) : *edge));
    }
    for (size_t i = 0; job->traced && i < self->binder.traces.count; i++) {
        const weir_trace *trace = &self->binder.traces.items[i];
        graph->query = trace->node->query;
        weir_node *output = output_of(graph, outputs.count,
                                      (weir_edge){.from = trace->node, .args = trace->columns});
        WEIR_PUSH(graph->arena, outputs, output);
    }

    warn_of_dispatch(self, weir_distribute(graph, job, &outputs));
    weir_topology topology = weir_cut_stages(graph, job, &outputs);
    weir_nodes nodes = weir_prune(graph, job, outputs);
    weir_fingerprint(graph, nodes);
    weir_list_links(graph, nodes, &topology);
    self->staged = (weir_staged){graph, nodes, topology};
}

const weir_staged *weir_plan_staged(const weir_plan *self)
{
    WEIR_ASSERT(self->staged.graph);
    return &self->staged;
}

const weir_topology *weir_plan_topology(const weir_plan *self)
{
    return &weir_plan_staged(self)->topology;
}

size_t weir_plan_writers(const weir_plan *self, size_t output)
{
    const weir_staged *staged = weir_plan_staged(self);
    for (size_t n = 0; n < staged->nodes.count; n++) {
        const weir_node *node = staged->nodes.items[n];
        if (node->kind == WEIR_NODE_OUTPUT && node->output.id == output)
            return staged->topology.stages[node->stage].instance_count;
    }
    WEIR_UNREACHABLE();
}
