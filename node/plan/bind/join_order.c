/* The order in which the items of FROM are joined. The inner joins at the start may go in any
 * order, so each step takes an item that some equality ties to those before. The rest keep theirs.
 */
#include "node/plan/bind/binder.h"

static bool is_tied(weir_graph *graph, const weir_node *joined, const weir_node *next,
                    weir_exprs conditions)
{
    for (size_t i = 0; i < conditions.count; i++) {
        const weir_expr *own, *other;
        weir_graph_mark(graph, next->columns);
        if (!weir_term_equates(graph, conditions.items[i], &own, &other))
            continue;
        weir_graph_mark(graph, joined->columns);
        if (weir_term_sides(graph, other) == WEIR_USES_MARKED)
            return true;
    }
    return false;
}

/* The first few equalities are enough to go by, and keep the search short. */
static void add_equalities(weir_graph *graph, weir_exprs *out, weir_exprs conditions)
{
    enum { MOST = 128 };
    for (size_t i = 0; i < conditions.count && out->count < MOST; i++)
        if (weir_expr_is_call(conditions.items[i], "=") &&
            weir_term_size(conditions.items[i], MOST) <= MOST)
            WEIR_PUSH(graph->arena, *out, conditions.items[i]);
}

static weir_node *join_freely(weir_scope *scope, size_t count, size_t first, bool passing,
                              weir_exprs where)
{
    weir_graph *graph = scope->graph;
    const weir_item *items = scope->items.items;
    weir_exprs on = {0}, ties = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t c = 0; c < items[i].on.count; c++)
            WEIR_PUSH(graph->arena, on, items[i].on.items[c]);
    add_equalities(graph, &ties, on);
    add_equalities(graph, &ties, where);

    bool *taken = WEIR_NEW(graph->arena, bool, count);
    weir_node *node = items[first].flow.node;
    taken[first] = true;
    for (size_t step = 1; step < count; step++) {
        size_t next = 0;
        while (next < count && (taken[next] || !is_tied(graph, node, items[next].flow.node, ties)))
            next++;
        for (size_t i = 0; next == count; i++)
            next = taken[i] ? count : i;
        taken[next] = true;
        node = weir_join(graph, node, items[next].flow.node, (weir_exprs){0},
                         (weir_join_mode){.passing = passing});
    }
    return weir_filter(graph, node, on);
}

weir_node *weir_build_from(weir_scope *scope, const weir_item *driver, bool is_stream,
                           weir_exprs conditions)
{
    weir_graph *graph = scope->graph;
    const weir_item *items = scope->items.items;
    size_t free_count = 1, driver_at = driver ? (size_t)(driver - items) : scope->items.count;
    while (free_count < scope->items.count && items[free_count].ast->join != WEIR_AST_LEFT &&
           !items[free_count].ast->within)
        free_count++;

    bool passing = driver_at < free_count;
    weir_node *node = join_freely(scope, free_count, passing ? driver_at : 0, passing, conditions);
    for (size_t i = free_count; i < scope->items.count; i++) {
        const weir_item *item = &items[i];
        weir_join_mode mode = {.outer = item->ast->join == WEIR_AST_LEFT,
                               .passing = i >= driver_at && (is_stream || i < scope->paired_items)};
        if (item->ast->within)
            node = weir_join_within(graph, node, item->flow.node, item->on, mode.outer,
                                    item->ast->within_ns);
        else if (i == driver_at)
            node = weir_join(graph, item->flow.node, node, item->on, mode);
        else
            node = weir_join(graph, node, item->flow.node, item->on, mode);
        if (i + 1 == scope->paired_items) {
            weir_terms time = {0};
            weir_terms_add(graph, &time, scope->paired_time, weir_expr_time(graph->exprs));
            node = weir_extend(graph, node, time);
        }
    }
    return node;
}
