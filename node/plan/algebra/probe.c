/* A stream that is joined with an aggregate on all its keys can read the groups' states directly.
 * The aggregate then gives no changes, and the join keeps no copy of its results. */
#include "node/plan/algebra/algebra.h"

enum { MOST_PROJECTIONS = 4, LARGEST_EXPRESSION = 64 };

/* Rewrites `values` in terms of what lies under some projections, and returns that, or NULL. */
static weir_node *see_through(weir_graph *graph, weir_node *node, weir_exprs values)
{
    for (size_t depth = 0; node->kind == WEIR_NODE_PROJECT;
         depth++, node = weir_node_source(node)) {
        if (depth == MOST_PROJECTIONS || node->columns.count > LARGEST_EXPRESSION)
            return NULL;
        weir_exprs names = weir_term_vars(graph, node->columns);
        for (size_t i = 0; i < values.count; i++) {
            values.items[i] = weir_term_replace(graph, values.items[i], names, node->exprs);
            if (weir_term_size(values.items[i], LARGEST_EXPRESSION) > LARGEST_EXPRESSION)
                return NULL;
        }
    }
    return node;
}

/* It pays if the aggregate changes with every tuple. One that changes seldom is better finished
 * once than at each look. */
static bool is_worth_probing(const weir_node *node)
{
    if (!node || node->kind != WEIR_NODE_AGGREGATE || node->folds.count == 0 || node->is_static)
        return false;
    const weir_node *from = weir_node_source(node);
    return !from->retracts || (weir_is_window(from) && !from->window.slide_ns);
}

/* Lists the left keys in the aggregate's order of keys, if they match its own one for one. */
static bool align_keys(weir_graph *graph, weir_vars groups, weir_edge *left,
                       const weir_expr **right_keys)
{
    weir_vars aligned = {0};
    for (size_t g = 0; g < groups.count; g++) {
        size_t k = 0;
        while (k < left->keys.count &&
               (right_keys[k]->kind != WEIR_EXPR_VAR || right_keys[k]->var != groups.items[g]))
            k++;
        if (k == left->keys.count)
            return false;
        WEIR_PUSH(graph->arena, aligned, left->keys.items[k]);
    }
    bool all = groups.count > 0 && groups.count == left->keys.count;
    left->keys = aligned;
    return all;
}

weir_node *weir_probe(weir_graph *graph, const weir_node *join, weir_edge left, weir_edge right)
{
    weir_vars columns = right.from->columns;
    weir_exprs values = weir_term_vars(graph, weir_vars_join(graph, columns, right.keys));
    const weir_node *aggregate = see_through(graph, right.from, values);
    if (!is_worth_probing(aggregate))
        return NULL;
    weir_edge changes = aggregate->edges.items[0];
    if (!align_keys(graph, changes.keys, &left, values.items + columns.count))
        return NULL;

    weir_node model = *join;
    model.kind = WEIR_NODE_PROBE;
    model.columns = weir_vars_join(graph, left.from->columns, WEIR_NO_VARS);
    weir_fold rows = {.kind = WEIR_FOLD_COUNT,
                      .result = weir_graph_var(graph, "count(*)", WEIR_TYPE(BIGINT))};
    for (size_t i = 0; i < aggregate->folds.count; i++) {
        const weir_fold *fold = &aggregate->folds.items[i];
        WEIR_PUSH(graph->arena, model.folds, *fold);
        rows = fold->kind == WEIR_FOLD_COUNT && fold->arg_count == 0 ? *fold : rows;
    }
    if (weir_vars_find(aggregate->columns, rows.result) == aggregate->columns.count)
        WEIR_PUSH(graph->arena, model.folds, rows);
    for (size_t i = 0; i < model.folds.count; i++)
        WEIR_PUSH(graph->arena, model.columns, model.folds.items[i].result);
    weir_node *probe = weir_graph_add(graph, model, (weir_edge[]){left, changes}, 2);

    /* Where there is no group, every result is NULL, even the count. */
    const weir_expr *found =
        WEIR_TERM(graph, "not", WEIR_TERM(graph, "is null", weir_term_var(graph, rows.result)));
    if (!join->join.outer)
        probe = weir_filter_one(graph, probe, found);
    weir_exprs keys = weir_term_vars(graph, changes.keys), sought = {0};
    for (size_t k = 0; k < keys.count; k++)
        WEIR_PUSH(
            graph->arena, sought,
            weir_expr_var(graph->exprs, left.keys.items[k], keys.items[k]->type, graph->span));
    weir_terms terms = {weir_vars_join(graph, left.from->columns, WEIR_NO_VARS),
                        weir_term_vars(graph, left.from->columns)};
    for (size_t c = 0; c < columns.count; c++) {
        const weir_expr *value = weir_term_replace(graph, values.items[c], keys, sought);
        if (join->join.outer && (value != values.items[c] || value->kind != WEIR_EXPR_VAR))
            value = WEIR_TERM(graph, "case", found, value, weir_term_null(graph, value->type));
        weir_terms_add(graph, &terms, columns.items[c], value);
    }
    return weir_project(graph, probe, terms);
}
