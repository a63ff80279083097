/* The operators that treat rows one by one, and windows of time. */
#include "node/plan/algebra/algebra.h"

bool weir_is_window(const weir_node *node)
{
    return node->kind == WEIR_NODE_WINDOW && !node->stays;
}

weir_node *weir_put_over(weir_graph *graph, const weir_node *window, weir_node *stream)
{
    weir_node *copy = weir_graph_move(graph, window, stream);
    copy->columns = stream->columns;
    return copy;
}

/* Moves below a projection the conditions on columns that it only renames. */
static weir_node *sink_through_project(weir_graph *graph, weir_node *node, weir_exprs *conditions_p)
{
    weir_terms renamed = {0};
    for (size_t c = 0; c < node->columns.count; c++)
        if (node->exprs.items[c]->kind == WEIR_EXPR_VAR)
            weir_terms_add(graph, &renamed, node->columns.items[c], node->exprs.items[c]);
    weir_exprs names = weir_term_vars(graph, renamed.vars), moved = {0}, kept = {0};
    weir_graph_mark(graph, renamed.vars);
    for (size_t i = 0; i < conditions_p->count; i++) {
        const weir_expr *condition = conditions_p->items[i];
        /* One that stays may be the guard of those after it. */
        if (kept.count > 0 || weir_term_sides(graph, condition) & WEIR_USES_OTHERS)
            WEIR_PUSH(graph->arena, kept, condition);
        else
            WEIR_PUSH(graph->arena, moved,
                      weir_term_replace(graph, condition, names, renamed.exprs));
    }
    if (moved.count == 0)
        return node;
    *conditions_p = kept;
    return weir_graph_move(graph, node, weir_filter(graph, weir_node_source(node), moved));
}

/* Puts what conditions it can inside a node, and leaves the rest in the list. */
static weir_node *sink(weir_graph *graph, weir_node *node, weir_exprs *conditions_p)
{
    if (weir_is_window(node)) {
        weir_node *filtered = weir_filter(graph, weir_node_source(node), *conditions_p);
        *conditions_p = (weir_exprs){0};
        return weir_put_over(graph, node, filtered);
    }
    if (node->shared)
        return node;
    if (node->kind == WEIR_NODE_PROJECT)
        return sink_through_project(graph, node, conditions_p);
    if (node->kind == WEIR_NODE_JOIN)
        return weir_join_absorb(graph, node, conditions_p);
    return node;
}

weir_node *weir_filter(weir_graph *graph, weir_node *from, weir_exprs conditions)
{
    weir_node model = {.kind = WEIR_NODE_FILTER};
    if (conditions.count == 0)
        return from;
    bool merged = from->kind == WEIR_NODE_FILTER && !from->shared && from->query == graph->query;
    if (merged) {
        for (size_t i = 0; i < from->exprs.count; i++)
            WEIR_PUSH(graph->arena, model.exprs, from->exprs.items[i]);
        from = weir_node_source(from);
    }
    if (!merged || from->kind == WEIR_NODE_JOIN)
        from = sink(graph, from, &conditions);
    for (size_t i = 0; i < conditions.count; i++)
        WEIR_PUSH(graph->arena, model.exprs, conditions.items[i]);
    if (model.exprs.count == 0)
        return from;
    model.columns = from->columns;
    return weir_graph_chain(graph, model, (weir_edge){.from = from});
}

weir_node *weir_filter_one(weir_graph *graph, weir_node *from, const weir_expr *condition)
{
    weir_exprs conditions = {0};
    weir_term_conjuncts(graph, condition, &conditions);
    return weir_filter(graph, from, conditions);
}

weir_node *weir_project(weir_graph *graph, weir_node *from, weir_terms terms)
{
    if (weir_is_window(from))
        return weir_put_over(graph, from, weir_project(graph, weir_node_source(from), terms));
    weir_node model = {.kind = WEIR_NODE_PROJECT, .columns = terms.vars, .exprs = terms.exprs};
    return weir_graph_chain(graph, model, (weir_edge){.from = from});
}

weir_node *weir_extend(weir_graph *graph, weir_node *from, weir_terms terms)
{
    if (terms.vars.count == 0)
        return from;
    weir_terms all = {weir_vars_join(graph, from->columns, terms.vars),
                      weir_term_vars(graph, from->columns)};
    for (size_t i = 0; i < terms.exprs.count; i++)
        WEIR_PUSH(graph->arena, all.exprs, terms.exprs.items[i]);
    return weir_project(graph, from, all);
}

weir_vars weir_compute(weir_graph *graph, weir_node **node_p, weir_exprs exprs)
{
    weir_terms terms = {0};
    weir_vars vars = {0};
    for (size_t i = 0; i < exprs.count; i++)
        WEIR_PUSH(graph->arena, vars, weir_terms_intern(graph, &terms, exprs.items[i]));
    *node_p = weir_extend(graph, *node_p, terms);
    return vars;
}

weir_node *weir_union(weir_graph *graph, weir_node *const *from, size_t count)
{
    if (count == 1)
        return from[0];
    weir_edge *edges = WEIR_NEW(graph->arena, weir_edge, count);
    for (size_t e = 0; e < count; e++)
        edges[e].from = from[e];
    weir_node model = {.kind = WEIR_NODE_UNION, .columns = from[0]->columns};
    return weir_graph_add(graph, model, edges, count);
}

weir_node *weir_window_over(weir_graph *graph, weir_node *stream, weir_window window)
{
    weir_node model = {.kind = WEIR_NODE_WINDOW,
                       .columns = stream->columns,
                       .window = window,
                       .extends = window.slide_ns > 0};
    return weir_graph_chain(graph, model, (weir_edge){.from = stream});
}

weir_node *weir_postpone(weir_graph *graph, weir_node *from, weir_window window)
{
    weir_node model = {
        .kind = WEIR_NODE_WINDOW, .columns = from->columns, .window = window, .stays = true};
    return weir_graph_chain(graph, model, (weir_edge){.from = from});
}
