/* ORDER BY ... LIMIT n [BY ...]. */
#include "node/plan/bind/binder.h"

bool weir_bind_top(weir_scope *scope, const weir_ast_select *ast, weir_top *out)
{
    weir_graph *graph = scope->graph;
    bool *descending = WEIR_NEW(graph->arena, bool, 2 * ast->order_by.count);
    *out = (weir_top){.descending = descending, .limit = ast->limit};
    scope->clause = "ORDER BY";
    for (size_t i = 0; i < ast->order_by.count; i++) {
        const weir_ast_order *term = &ast->order_by.items[i];
        const weir_expr *key = weir_bind_key(scope, term->expr, true);
        if (!key)
            return false;
        if (term->nulls == (term->descending ? WEIR_AST_NULLS_FIRST : WEIR_AST_NULLS_LAST)) {
            descending[out->order.count] = term->descending;
            WEIR_PUSH(graph->arena, out->order, WEIR_TERM(graph, "is null", key));
        }
        descending[out->order.count] = term->descending;
        WEIR_PUSH(graph->arena, out->order, key);
    }
    scope->clause = "LIMIT BY";
    for (size_t i = 0; i < ast->limit_by.count; i++) {
        const weir_expr *key = weir_bind_key(scope, ast->limit_by.items[i], true);
        if (!key)
            return false;
        WEIR_PUSH(graph->arena, out->by, key);
    }
    return true;
}

/* The order of `lead`, then of the sort keys, then of `rest`, with each variable once. */
static weir_order order_of(weir_graph *graph, weir_vars lead, weir_order keys, weir_vars rest)
{
    weir_vars vars = weir_vars_union(graph, weir_vars_join(graph, lead, keys.vars), rest);
    bool *descending = WEIR_NEW(graph->arena, bool, vars.count);
    for (size_t i = 0; i < vars.count; i++) {
        size_t at = weir_vars_find(keys.vars, vars.items[i]);
        descending[i] = at < keys.vars.count && keys.descending[at];
    }
    return (weir_order){vars, descending};
}

void weir_build_top(weir_graph *graph, weir_top top, weir_flow *flow)
{
    weir_edge edge = {.from = flow->node};
    weir_order keys = {weir_compute(graph, &edge.from, top.order), top.descending};
    weir_vars by = weir_compute(graph, &edge.from, top.by), selected = weir_flow_vars(graph, flow);
    edge.keys = weir_vars_union(graph, by, flow->inner_keys);

    weir_order rank =
        order_of(graph, WEIR_NO_VARS, keys, weir_vars_join(graph, selected, edge.keys));
    edge.args = rank.vars;
    weir_node model = {
        .kind = WEIR_NODE_TOP, .columns = rank.vars, .top = {top.limit, rank.descending}};
    flow->node = weir_graph_chain(graph, model, edge);
    flow->order = WEIR_NO_VARS;
    flow->one_row |= top.limit <= 1 && by.count == 0;
    flow->when_none = top.limit > 0 ? flow->when_none : NULL;

    weir_order ranking = order_of(graph, by, keys, selected);
    if (ranking.vars.count == selected.count)
        flow->ranking = ranking;
}
