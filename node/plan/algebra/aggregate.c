/* Aggregates, and how one over a SLIDE window becomes an aggregate of slices. */
#include "node/plan/algebra/algebra.h"

weir_node *weir_fold_by(weir_graph *graph, weir_node model, weir_node *from, weir_vars keys,
                        weir_folds folds)
{
    model.folds = folds;
    model.columns = weir_vars_join(graph, keys, WEIR_NO_VARS);
    for (size_t i = 0; i < folds.count; i++)
        WEIR_PUSH(graph->arena, model.columns, folds.items[i].result);
    return weir_graph_chain(graph, model, (weir_edge){.from = from, .keys = keys});
}

/* Adds a fold to `partials`, and returns the one that merges what it gives. */
static weir_fold split(weir_graph *graph, weir_fold whole, weir_folds *partials)
{
    weir_fold partial = whole;
    partial.result = weir_graph_twin(graph, whole.result);
    if (whole.kind == WEIR_FOLD_EXACT)
        graph->fields.items[partial.result].type = WEIR_TYPE(BYTES);
    WEIR_PUSH(graph->arena, *partials, partial);
    return (weir_fold){.kind = whole.kind == WEIR_FOLD_COUNT ? WEIR_FOLD_ADD_COUNTS : whole.kind,
                       .args = {partial.result},
                       .arg_count = 1,
                       .result = whole.result};
}

weir_node *weir_aggregate_locally(weir_graph *graph, weir_node *stream, weir_window window,
                                  weir_vars keys, weir_folds *folds_p)
{
    weir_folds partials = {0}, merges = {0};
    weir_vars values = {0};
    weir_fold copies = {.kind = WEIR_FOLD_COUNT,
                        .result = weir_graph_var(graph, "count(*)", WEIR_TYPE(BIGINT))};
    WEIR_PUSH(graph->arena, partials, copies);

    for (size_t i = 0; i < folds_p->count; i++) {
        weir_fold whole = folds_p->items[i];
        if (!whole.distinct && whole.kind != WEIR_FOLD_PERCENTILE) {
            WEIR_PUSH(graph->arena, merges, split(graph, whole, &partials));
            continue;
        }
        /* These need the values themselves, so a slice keeps each different one, as a key. */
        for (size_t a = 0; a < whole.arg_count; a++)
            WEIR_PUSH(graph->arena, values, whole.args[a]);
        if (!whole.distinct)
            whole.args[whole.arg_count++] = copies.result;
        WEIR_PUSH(graph->arena, merges, whole);
    }
    *folds_p = merges;
    weir_node model = {.kind = WEIR_NODE_SLICES, .window = window, .partial = true};
    return weir_fold_by(graph, model, stream, weir_vars_union(graph, keys, values), partials);
}

weir_node *weir_aggregate(weir_graph *graph, weir_node *from, weir_vars keys, weir_folds folds,
                          bool sticky)
{
    keys = weir_vars_union(graph, keys, WEIR_NO_VARS);
    sticky &= keys.count == 0;
    if (weir_is_window(from) && from->window.slide_ns) {
        weir_node *stream = weir_node_source(from);
        if (from->window.range_ns <= from->window.slide_ns && !sticky) {
            /* Each window is one slice, so the slice's result is the window's. */
            weir_node model = {.kind = WEIR_NODE_SLICES, .window = from->window};
            return weir_put_over(graph, from, weir_fold_by(graph, model, stream, keys, folds));
        }
        weir_node *slices = weir_aggregate_locally(graph, stream, from->window, keys, &folds);
        from = weir_put_over(graph, from, slices);
    }
    return weir_fold_by(graph, (weir_node){.kind = WEIR_NODE_AGGREGATE, .sticky = sticky}, from,
                        keys, folds);
}
