/* Calls of stream functions: PAIR, DEDUPLICATE, ONSET, and those from libraries. */
#include <string.h>
#include <strings.h>

#include "core/text.h"
#include "core/time.h"
#include "node/plan/bind/binder.h"

typedef struct {
    weir_binder *binder;
    weir_graph *graph;
    const weir_ast_select *ast;
    weir_flow *streams;
    weir_edge *edges;
} call;

/* Reads the constants of a built-in function: a duration, then the columns of the key. */
static bool bind_limit_and_key(const call *self, size_t stream_count, const char *usage,
                               int64_t *limit_ns)
{
    const weir_ast_select *ast = self->ast;
    weir_error *err = self->binder->err;
    if (ast->streams.count != stream_count || ast->constants.count == 0) {
        weir_fail_at(err, ast->span, "%s takes a duration, the columns of a key, and %s",
                     ast->function, stream_count == 1 ? "one stream" : "two streams");
        return weir_error_hint(err, "as in %s", usage);
    }
    const weir_ast_expr *limit = ast->constants.items[0];
    const char *text = limit->name ? limit->name : "";
    if (!weir_duration_parse(weir_text_of(text), limit_ns, err))
        return weir_error_place(err, limit->span);
    if (*limit_ns < 0)
        return weir_fail_at(err, limit->span, "the duration of %s cannot be negative",
                            ast->function);

    for (size_t i = 1; i < ast->constants.count; i++) {
        const weir_ast_expr *constant = ast->constants.items[i];
        weir_ast_name name = {constant->name ? constant->name : "", constant->span};
        const weir_expr *parts[2];
        for (size_t s = 0; s < stream_count; s++) {
            weir_named_vars columns = self->streams[s].columns;
            size_t at = 0;
            if (weir_named_vars_find(columns, name.text, &at) == 0)
                return weir_fail_no_column(self->binder, columns, ast->streams.items[s].text, name);
            parts[s] = weir_term_var(self->graph, columns.items[at].var);
        }
        if (!weir_expr_unify(self->graph->exprs, parts, stream_count, "the key", name.span, err))
            return false;
        for (size_t s = 0; s < stream_count; s++) {
            weir_edge *edge = &self->edges[s];
            weir_vars part = weir_compute(self->graph, &edge->from, (weir_exprs){&parts[s], 1, 1});
            edge->keys = weir_vars_join(self->graph, edge->keys, part);
        }
    }
    return weir_binder_has_room(self->binder, ast->span);
}

static bool bind_suppress(const call *self, bool renewed, weir_flow *out)
{
    weir_node model = {.kind = WEIR_NODE_SUPPRESS, .renewed = renewed};
    const char *usage =
        renewed ? "ONSET['10 minutes', 'site'](alarms)" : "DEDUPLICATE['1 hour', 'id'](events)";
    if (!bind_limit_and_key(self, 1, usage, &model.window.range_ns))
        return false;
    model.columns = weir_flow_vars(self->graph, &self->streams[0]);
    *out = weir_flow_stream(self->graph, weir_graph_chain(self->graph, model, self->edges[0]),
                            self->streams[0].columns);
    return true;
}

static bool is_key(const weir_ast_select *ast, const char *name)
{
    for (size_t i = 1; i < ast->constants.count; i++)
        if (ast->constants.items[i]->name && strcasecmp(ast->constants.items[i]->name, name) == 0)
            return true;
    return false;
}

static bool bind_pair(const call *self, weir_flow *out)
{
    weir_graph *graph = self->graph;
    weir_node model = {.kind = WEIR_NODE_PAIR};
    if (!bind_limit_and_key(self, 2, "PAIR['30 seconds', 'connection'](requests, responses)",
                            &model.window.range_ns))
        return false;
    weir_named_vars first = self->streams[0].columns, second = self->streams[1].columns,
                    columns = {0};
    for (size_t c = 0; c < first.count; c++)
        WEIR_PUSH(graph->arena, columns, first.items[c]);
    for (size_t c = 0; c < second.count; c++) {
        weir_named_var column = second.items[c];
        size_t at = 0;
        if (is_key(self->ast, column.name))
            continue;
        if (weir_named_vars_find(first, column.name, &at) > 0)
            column.name = weir_arena_format(graph->arena, "%s_%s", self->ast->streams.items[1].text,
                                            column.name);
        graph->fields.items[column.var].name = column.name;
        WEIR_PUSH(graph->arena, columns, column);
    }
    if (columns.count > WEIR_MOST_COLUMNS)
        return weir_fail_at(self->binder->err, self->ast->span,
                            "the pairs would have more than %d columns", WEIR_MOST_COLUMNS);
    *out = weir_flow_stream(graph, NULL, columns);
    model.columns = out->order;
    out->node = weir_graph_add(graph, model, self->edges, 2);
    return true;
}

static bool bind_constants(const call *self, weir_stream_binding *binding)
{
    weir_graph *graph = self->graph;
    size_t count = self->ast->constants.count;
    weir_type *types = WEIR_NEW(graph->arena, weir_type, count);
    weir_value *values = WEIR_NEW(graph->arena, weir_value, count);
    for (size_t i = 0; i < count; i++) {
        const weir_ast_expr *ast = self->ast->constants.items[i];
        const weir_expr *constant =
            weir_expr_literal(graph->exprs, ast->literal, ast->name, ast->span, self->binder->err);
        if (!constant)
            return false;
        types[i] = constant->type;
        values[i] = constant->value;
    }
    binding->constant_types = types;
    binding->constants = values;
    binding->constant_count = count;
    return true;
}

static bool bind_plugin(const call *self, const weir_entry *entry, weir_flow *out)
{
    weir_graph *graph = self->graph;
    size_t count = self->ast->streams.count;
    weir_schema *schemas = WEIR_NEW(graph->arena, weir_schema, count);
    for (size_t s = 0; s < count; s++) {
        self->edges[s].args = weir_flow_vars(graph, &self->streams[s]);
        schemas[s] = weir_graph_schema(graph, graph->arena, self->edges[s].args);
    }
    weir_stream_binding *binding = WEIR_NEW(graph->arena, weir_stream_binding, 1);
    *binding =
        (weir_stream_binding){.plugin = entry->plugin, .inputs = schemas, .input_count = count};
    if (!bind_constants(self, binding))
        return false;
    if (!weir_stream_bind(binding, graph->arena, self->binder->err))
        return weir_error_place(self->binder->err, self->ast->span);
    for (size_t s = 0; s < count; s++)
        for (size_t k = 0; k < binding->key_count; k++)
            WEIR_PUSH(graph->arena, self->edges[s].keys,
                      self->edges[s].args.items[binding->keys[s][k]]);

    weir_node model = {
        .kind = WEIR_NODE_FUNCTION, .columns = entry->flow.order, .cuts = true, .binding = binding};
    *out = weir_flow_stream(graph, weir_graph_add(graph, model, self->edges, count),
                            entry->flow.columns);
    *out = weir_flow_rename(graph, *out, NULL);
    return true;
}

static bool unknown(weir_binder *binder, const weir_ast_select *ast)
{
    weir_fail_at(binder->err, ast->span, "there is no stream function \"%s\"", ast->function);
    weir_guess guess = {.typed = ast->function};
    weir_guess_offer(&guess, "PAIR");
    weir_guess_offer(&guess, "DEDUPLICATE");
    weir_guess_offer(&guess, "ONSET");
    for (size_t i = 0; i < binder->catalog.count; i++)
        if (binder->catalog.items[i].plugin)
            weir_guess_offer(&guess, binder->catalog.items[i].name);
    if (!weir_error_suggest(binder->err, &guess))
        weir_error_hint(binder->err, "PAIR, DEDUPLICATE and ONSET are built in; others need "
                                     "REGISTER STREAM FUNCTION");
    return false;
}

bool weir_bind_function(weir_binder *binder, const weir_ast_select *ast, weir_flow *out)
{
    weir_graph *graph = binder->graph;
    size_t count = ast->streams.count;
    call self = {binder, graph, ast, WEIR_NEW(graph->arena, weir_flow, count),
                 WEIR_NEW(graph->arena, weir_edge, count)};
    for (size_t s = 0; s < count; s++) {
        const weir_entry *entry = weir_catalog_source(binder, ast->streams.items[s]);
        if (!entry || !weir_binder_has_room(binder, ast->span))
            return false;
        self.streams[s] = weir_flow_rename(graph, entry->stream, NULL);
        self.edges[s] = (weir_edge){.from = self.streams[s].node, .order = {self.streams[s].order}};
    }

    const weir_entry *entry = weir_catalog_find(binder, ast->function);
    if (entry && entry->plugin && count == 0)
        return weir_fail_at(binder->err, ast->span, "%s needs a stream to read", ast->function);
    if (entry && entry->plugin)
        return bind_plugin(&self, entry, out);
    if (strcasecmp(ast->function, "pair") == 0)
        return bind_pair(&self, out);
    bool onset = strcasecmp(ast->function, "onset") == 0;
    if (onset || strcasecmp(ast->function, "deduplicate") == 0)
        return bind_suppress(&self, onset, out);
    return unknown(binder, ast);
}
