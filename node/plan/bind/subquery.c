/* Subqueries in expressions. Each becomes a relation with one row for each key, to look up. */
#include "node/plan/bind/binder.h"
#include "node/plan/natives.h"

static void look_up(weir_scope *scope, weir_lookup lookup)
{
    WEIR_PUSH(scope->graph->arena, *scope->lookups, lookup);
}

/* True if the subquery has a row that belongs to the outer row, and in which `value`, if given,
 * equals `sought`. Otherwise NULL. */
static const weir_expr *found(weir_scope *scope, const weir_flow *flow, const weir_expr *value,
                              const weir_expr *sought)
{
    weir_graph *graph = scope->graph;
    weir_exprs values = weir_term_vars(graph, flow->inner_keys), all_sought = {0};
    for (size_t i = 0; i < flow->outer_keys.count; i++)
        WEIR_PUSH(graph->arena, all_sought, flow->outer_keys.items[i]);
    if (value) {
        WEIR_PUSH(graph->arena, values, value);
        WEIR_PUSH(graph->arena, all_sought, sought);
    }
    weir_var marker;
    weir_lookup lookup = weir_distinct_values(graph, flow->node, values, &marker);
    lookup.sought = all_sought;
    look_up(scope, lookup);
    return weir_term_var(graph, marker);
}

/* Looks up these aggregates of the subquery's rows that belong to the outer row. */
static void summarise(weir_scope *scope, const weir_flow *flow, const weir_aggregation *summary)
{
    weir_graph *graph = scope->graph;
    weir_node *node = weir_aggregate(graph, weir_extend(graph, flow->node, summary->args),
                                     flow->inner_keys, summary->folds, false);
    look_up(scope, (weir_lookup){node, flow->inner_keys, flow->outer_keys, false});
}

bool weir_lookups_give(weir_graph *graph, weir_lookups lookups, weir_exprs exprs)
{
    for (size_t i = 0; i < lookups.count; i++) {
        weir_graph_mark(graph, lookups.items[i].relation->columns);
        graph->size += exprs.count;
        for (size_t e = 0; e < exprs.count; e++)
            if (weir_term_sides(graph, exprs.items[e]) & WEIR_USES_MARKED)
                return true;
    }
    return false;
}

void weir_lookups_move_early(weir_scope *scope, weir_exprs keys)
{
    weir_graph *graph = scope->graph;
    weir_lookups all = scope->late_lookups;
    weir_exprs needs = {0};
    for (size_t i = 0; i < keys.count; i++)
        WEIR_PUSH(graph->arena, needs, keys.items[i]);
    /* Backwards, since what one seeks may come from those before it. */
    bool *early = WEIR_NEW(graph->arena, bool, all.count);
    for (size_t i = all.count; i-- > 0;) {
        early[i] = weir_lookups_give(graph, (weir_lookups){&all.items[i], 1, 1}, needs);
        for (size_t s = 0; early[i] && s < all.items[i].sought.count; s++)
            WEIR_PUSH(graph->arena, needs, all.items[i].sought.items[s]);
    }
    scope->late_lookups = (weir_lookups){0};
    for (size_t i = 0; i < all.count; i++) {
        weir_lookups *list = early[i] ? &scope->early_lookups : &scope->late_lookups;
        WEIR_PUSH(graph->arena, *list, all.items[i]);
    }
}

static const weir_expr *is_null(weir_graph *graph, const weir_expr *value)
{
    return WEIR_TERM(graph, "is null", value);
}

static const weir_expr *bind_scalar(weir_scope *scope, const weir_flow *flow, weir_span span)
{
    weir_graph *graph = scope->graph;
    const weir_expr *value = weir_term_var(graph, flow->columns.items[0].var);
    if (!flow->one_row) {
        weir_aggregation summary = {0};
        const weir_expr *least = weir_aggregation_add(
            graph, &summary, (weir_fold){.kind = WEIR_FOLD_MIN}, value->type, value, NULL);
        const weir_expr *count = weir_aggregation_count(graph, &summary, NULL);
        summarise(scope, flow, &summary);
        return weir_native_only_row(graph, least, count, span);
    }
    weir_terms marker = {0};
    weir_var present = weir_terms_fresh(graph, &marker, weir_term_boolean(graph, true));
    look_up(scope, (weir_lookup){weir_extend(graph, flow->node, marker), flow->inner_keys,
                                 flow->outer_keys, false});
    if (!flow->when_none)
        return value;
    return WEIR_TERM(graph, "case", weir_term_var(graph, present), value, flow->when_none);
}

static const weir_expr *bind_in(weir_scope *scope, const weir_ast_expr *ast, const weir_flow *flow,
                                bool filters)
{
    weir_graph *graph = scope->graph;
    const weir_expr *sides[2] = {weir_bind_expr(scope, ast->args.items[0]),
                                 flow->when_none
                                     ? bind_scalar(scope, flow, ast->span)
                                     : weir_term_var(graph, flow->columns.items[0].var)};
    if (!sides[0] || !weir_expr_unify(graph->exprs, sides, 2, "IN", ast->span, scope->binder->err))
        return NULL;
    if (flow->when_none)
        return WEIR_TERM(graph, "=", sides[0], sides[1]);
    const weir_expr *match = found(scope, flow, sides[1], sides[0]);
    if (filters)
        return match;

    /* With no match, the answer is unknown if the subquery has rows and either side has a NULL. */
    weir_aggregation summary = {0};
    weir_fold any = {.kind = WEIR_FOLD_MAX};
    const weir_expr *has_null = weir_aggregation_add(graph, &summary, any, WEIR_TYPE(BOOLEAN),
                                                     is_null(graph, sides[1]), NULL);
    summarise(scope, flow, &summary);
    const weir_expr *no = weir_term_boolean(graph, false);
    return WEIR_TERM(graph, "case", match, match, is_null(graph, has_null), no,
                     WEIR_TERM(graph, "or", has_null, is_null(graph, sides[0])),
                     weir_term_null(graph, WEIR_TYPE(BOOLEAN)), no);
}

const weir_expr *weir_bind_subquery(weir_scope *scope, const weir_ast_expr *ast, bool filters)
{
    weir_graph *graph = scope->graph;
    weir_error *err = scope->binder->err;
    weir_flow flow;
    if (!scope->lookups) {
        weir_fail_at(err, ast->span, "a subquery cannot stand in %s", scope->clause);
        weir_error_hint(err, "move it to WHERE or the select list, or join it in FROM; GROUP BY "
                             "can use a selected one by its alias");
        return NULL;
    }
    if (!weir_bind_query(scope->binder, ast->select, scope, &flow))
        return NULL;
    flow = weir_flow_as_relation(graph, flow);
    weir_scope_reads(scope, &flow);

    if (ast->kind == WEIR_AST_EXISTS && flow.when_none)
        return weir_term_boolean(graph, true);
    if (ast->kind == WEIR_AST_EXISTS)
        return WEIR_TERM(graph, "not", is_null(graph, found(scope, &flow, NULL, NULL)));
    if (flow.columns.count != 1) {
        weir_fail_at(err, ast->span, "this subquery must select one column, not %zu",
                     flow.columns.count);
        return NULL;
    }
    return ast->kind == WEIR_AST_IN ? bind_in(scope, ast, &flow, filters)
                                    : bind_scalar(scope, &flow, ast->span);
}
