/* Every kind of join, from the one operator that matches equal keys. */
#include "node/plan/algebra/algebra.h"

#include "core/time.h"

/* A join's conditions, sorted by the sides that they need. */
typedef struct {
    weir_exprs left, right, left_keys, right_keys, rest;
} sorted_conditions;

static sorted_conditions sort_conditions(weir_graph *graph, const weir_node *left,
                                         weir_exprs conditions)
{
    sorted_conditions sorted = {0};
    weir_graph_mark(graph, left->columns);
    for (size_t i = 0; i < conditions.count; i++) {
        const weir_expr *condition = conditions.items[i], *left_key, *right_key;
        unsigned sides = weir_term_sides(graph, condition);
        if (weir_term_equates(graph, condition, &left_key, &right_key)) {
            WEIR_PUSH(graph->arena, sorted.left_keys, left_key);
            WEIR_PUSH(graph->arena, sorted.right_keys, right_key);
        } else if (sides == WEIR_USES_MARKED) {
            WEIR_PUSH(graph->arena, sorted.left, condition);
        } else if (sides & WEIR_USES_MARKED) {
            WEIR_PUSH(graph->arena, sorted.rest, condition);
        } else {
            WEIR_PUSH(graph->arena, sorted.right, condition);
        }
    }
    return sorted;
}

/* Adds keys to an edge. */
static void add_keys(weir_graph *graph, weir_edge *edge, weir_exprs keys)
{
    weir_vars vars = weir_compute(graph, &edge->from, keys);
    edge->keys = weir_vars_join(graph, edge->keys, vars);
}

static weir_node *match(weir_graph *graph, weir_node model, weir_edge left, weir_edge right)
{
    if (left.from->is_static && !model.join.outer && !model.join.passing && !right.from->is_static)
        return match(graph, model, right, left);
    weir_node *probe = model.join.passing ? weir_probe(graph, &model, left, right) : NULL;
    if (probe)
        return probe;
    /* A right side that never changes never looks for left rows, and gives a tuple the same matches
     * when it leaves a window as when it entered. */
    model.join.passing |= right.from->is_static;
    const weir_node *window = NULL;
    if (right.from->is_static && weir_is_window(left.from)) {
        window = left.from;
        left.from = weir_node_source(window);
    }
    model.kind = WEIR_NODE_JOIN;
    model.columns = weir_vars_join(graph, left.from->columns, right.from->columns);
    weir_node *node = weir_graph_add(graph, model, (weir_edge[]){left, right}, 2);
    return window ? weir_put_over(graph, window, node) : node;
}

weir_node *weir_join_absorb(weir_graph *graph, weir_node *join, weir_exprs *conditions_p)
{
    weir_edge left = join->edges.items[0], right = join->edges.items[1];
    if (join->join.outer) {
        weir_exprs moved = {0}, kept = {0};
        weir_graph_mark(graph, left.from->columns);
        for (size_t i = 0; i < conditions_p->count; i++) {
            const weir_expr *condition = conditions_p->items[i];
            weir_exprs *list =
                weir_term_sides(graph, condition) & WEIR_USES_OTHERS ? &kept : &moved;
            WEIR_PUSH(graph->arena, *list, condition);
        }
        *conditions_p = kept;
        left.from = weir_filter(graph, left.from, moved);
        return match(graph, *join, left, right);
    }
    sorted_conditions sorted = sort_conditions(graph, left.from, *conditions_p);
    *conditions_p = sorted.rest;
    left.from = weir_filter(graph, left.from, sorted.left);
    right.from = weir_filter(graph, right.from, sorted.right);
    add_keys(graph, &left, sorted.left_keys);
    add_keys(graph, &right, sorted.right_keys);
    return match(graph, *join, left, right);
}

static weir_node *inner_join(weir_graph *graph, weir_node *left, weir_node *right,
                             weir_exprs conditions, bool passing)
{
    weir_node model = {.join.passing = passing};
    weir_edge left_edge = {.from = left}, right_edge = {.from = right};
    return weir_filter(graph, match(graph, model, left_edge, right_edge), conditions);
}

weir_node *weir_look_up(weir_graph *graph, weir_node *from, weir_lookup lookup, bool passing)
{
    weir_edge left = {.from = from}, right = {.from = lookup.relation, .keys = lookup.keys};
    add_keys(graph, &left, lookup.sought);
    weir_node model = {.join = {.outer = true, .passing = passing, .null_safe = lookup.null_safe}};
    return match(graph, model, left, right);
}

weir_lookup weir_distinct_values(weir_graph *graph, weir_node *relation, weir_exprs values,
                                 weir_var *found)
{
    weir_terms keys = {0}, marker = {0};
    for (size_t i = 0; i < values.count; i++)
        weir_terms_fresh(graph, &keys, values.items[i]);
    *found = weir_graph_var(graph, "found", WEIR_TYPE(BOOLEAN));
    weir_terms_add(graph, &marker, *found, weir_term_boolean(graph, true));
    weir_node *distinct = weir_aggregate(graph, weir_project(graph, relation, keys), keys.vars,
                                         (weir_folds){0}, false);
    return (weir_lookup){.relation = weir_extend(graph, distinct, marker), .keys = keys.vars};
}

/* The left columns that the conditions use. Left rows that agree on these have the same matches. */
static weir_vars deciding_columns(weir_graph *graph, const weir_node *left, weir_exprs conditions)
{
    weir_vars used = {0}, deciding = {0};
    for (size_t i = 0; i < conditions.count; i++)
        weir_term_uses(graph, conditions.items[i], &used);
    weir_graph_mark(graph, used);
    for (size_t c = 0; c < left->columns.count; c++)
        if (weir_graph_marked(graph, left->columns.items[c]))
            WEIR_PUSH(graph->arena, deciding, left->columns.items[c]);
    return deciding;
}

/* What an outer join has besides its pairs: each left row whose `deciding` columns are in no pair
 * of `recent`, with NULLs for the right side. */
static weir_node *unmatched(weir_graph *graph, weir_node *left, const weir_node *right,
                            weir_node *recent, weir_vars deciding, bool passing)
{
    weir_var found;
    weir_exprs values = weir_term_vars(graph, deciding);
    weir_lookup lookup = weir_distinct_values(graph, recent, values, &found);
    lookup.sought = values;
    lookup.null_safe = true;
    weir_node *marked = weir_look_up(graph, left, lookup, passing);
    /* A tuple that was put off until its chance had passed may be past the end by then. */
    marked->cuts = passing;

    weir_terms padding = {0};
    for (size_t c = 0; c < right->columns.count; c++) {
        weir_var var = right->columns.items[c];
        weir_terms_add(graph, &padding, var, weir_term_null(graph, weir_graph_type(graph, var)));
    }
    const weir_expr *alone = WEIR_TERM(graph, "is null", weir_term_var(graph, found));
    return weir_extend(graph, weir_filter_one(graph, marked, alone), padding);
}

/* The union of two nodes, in the columns of `left` and `right`, which both have. */
static weir_node *both(weir_graph *graph, weir_node *a, weir_node *b, const weir_node *left,
                       const weir_node *right)
{
    weir_node *node = weir_union(graph, (weir_node *[]){a, b}, 2);
    node->columns = weir_vars_join(graph, left->columns, right->columns);
    return node;
}

weir_node *weir_join(weir_graph *graph, weir_node *left, weir_node *right, weir_exprs conditions,
                     weir_join_mode mode)
{
    if (!mode.outer)
        return inner_join(graph, left, right, conditions, mode.passing);

    sorted_conditions sorted = sort_conditions(graph, left, conditions);
    if (sorted.left.count == 0 && sorted.rest.count == 0) {
        weir_edge left_edge = {.from = left};
        weir_edge right_edge = {.from = weir_filter(graph, right, sorted.right)};
        add_keys(graph, &left_edge, sorted.left_keys);
        add_keys(graph, &right_edge, sorted.right_keys);
        weir_node model = {.join = {.outer = true, .passing = mode.passing}};
        return match(graph, model, left_edge, right_edge);
    }
    weir_node *pairs = inner_join(graph, left, right, conditions, mode.passing);
    weir_node *recent =
        mode.passing ? weir_window_over(graph, pairs, (weir_window){.range_ns = 1}) : pairs;
    weir_vars deciding = deciding_columns(graph, left, conditions);
    return both(graph, pairs, unmatched(graph, left, right, recent, deciding, mode.passing), left,
                right);
}

weir_node *weir_join_within(weir_graph *graph, weir_node *left, weir_node *right,
                            weir_exprs conditions, bool outer, int64_t limit_ns)
{
    weir_terms born = {0};
    weir_terms_fresh(graph, &born, weir_expr_time(graph->exprs));
    left = weir_extend(graph, left, born);

    /* Each side meets the other's past. Tuples of one instant meet only once. */
    weir_window past = {.range_ns = weir_time_add(limit_ns, 1)};
    weir_window strictly_past = {.range_ns = past.range_ns, .delay_ns = 1};
    weir_node *pairs = both(
        graph, inner_join(graph, left, weir_window_over(graph, right, past), conditions, true),
        inner_join(graph, right, weir_window_over(graph, left, strictly_past), conditions, true),
        left, right);
    if (!outer)
        return pairs;

    weir_vars deciding =
        weir_vars_join(graph, deciding_columns(graph, left, conditions), born.vars);
    weir_node *due = weir_postpone(graph, left, (weir_window){.delay_ns = limit_ns});
    weir_node *recent = weir_window_over(graph, pairs, past);
    return both(graph, pairs, unmatched(graph, due, right, recent, deciding, true), left, right);
}
