/* Has the statements of a file bound, and later adds the outputs and runs the passes. */
#include "node/plan/plan.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "node/plan/bind/binder.h"
#include "node/plan/fingerprint.h"
#include "node/plan/staged.h"

struct weir_plan {
    weir_graph graph;
    weir_binder binder;
    weir_trace_point *trace_points;
    weir_staged staged;
};

static void warn_of_growth(weir_plan *self)
{
    weir_graph *graph = &self->graph;
    weir_nodes results = {0};
    for (size_t i = 0; i < self->binder.results.count; i++)
        WEIR_PUSH(graph->arena, results, self->binder.results.items[i].node);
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
    self->binder.options = options ? *options : (weir_plan_options){0};
    self->binder.inputs = WEIR_NEW(arena, weir_input, ast->statements.count);
    for (size_t i = 0; i < ast->statements.count; i++) {
        if (!weir_bind_statement(&self->binder, &ast->statements.items[i])) {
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
    *count = self->binder.input_count;
    return self->binder.inputs;
}

const weir_query *weir_plan_queries(const weir_plan *self, size_t *count)
{
    *count = self->binder.queries.count;
    return self->binder.queries.items;
}

const weir_notice *weir_plan_notices(const weir_plan *self, size_t *count)
{
    *count = self->binder.notices.count;
    return self->binder.notices.items;
}

const weir_trace_point *weir_plan_trace_points(const weir_plan *self, size_t *count)
{
    *count = self->binder.traces.count;
    return self->trace_points;
}

bool weir_plan_reads(const weir_plan *self, size_t query, size_t input)
{
    weir_arena *arena = weir_arena_new();
    weir_node *result = self->binder.results.items[query].node;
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
    weir_named_vars times = {0};
    weir_terms lead = weir_flow_times(graph, stream, &times);
    bool periodic = stream->period.slide_ns > 0;
    for (size_t i = periodic; i < times.count; i++)
        WEIR_PUSH(graph->arena, edge.args, times.items[i].var);
    for (size_t c = 0; c < stream->columns.count; c++) {
        weir_named_var column = stream->columns.items[c];
        size_t at = 0;
        if (!column.implied || weir_named_vars_find(times, column.name, &at) == 0 ||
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
    weir_edge *written = WEIR_NEW(graph->arena, weir_edge, 2 * self->binder.queries.count);
    for (size_t i = 0; i < job->output_count; i++) {
        size_t query = job->outputs[i].query;
        bool with_times = job->outputs[i].with_times;
        graph->query = self->binder.queries.items[query].name;
        graph->span = self->binder.queries.items[query].span;
        weir_edge *edge = &written[2 * query + with_times];
        if (!edge->from)
            *edge = written_rows(graph, &self->binder.results.items[query], with_times);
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

static const weir_node *find_output(const weir_plan *self, size_t output)
{
    const weir_staged *staged = weir_plan_staged(self);
    for (size_t n = 0; n < staged->nodes.count; n++) {
        const weir_node *node = staged->nodes.items[n];
        if (node->kind == WEIR_NODE_OUTPUT && node->output.id == output)
            return node;
    }
    WEIR_UNREACHABLE();
}

size_t weir_plan_writers(const weir_plan *self, size_t output)
{
    return weir_plan_topology(self)->stages[find_output(self, output)->stage].instance_count;
}

const weir_schema *weir_plan_output_schema(const weir_plan *self, size_t output)
{
    return &find_output(self, output)->output.schema;
}
