/* Where a periodic select gets its _start and _end. They make each row new at every boundary, so
 * they are added as late as the clauses allow. */
#include "node/plan/bind/binder.h"

static bool uses_bounds(const weir_scope *scope, weir_exprs exprs)
{
    weir_graph_mark(scope->graph, scope->bounds);
    for (size_t i = 0; i < exprs.count; i++)
        if (weir_term_sides(scope->graph, exprs.items[i]) & WEIR_USES_MARKED)
            return true;
    return false;
}

static bool seeks_bounds(const weir_scope *scope, weir_lookups lookups)
{
    for (size_t i = 0; i < lookups.count; i++)
        if (uses_bounds(scope, lookups.items[i].sought))
            return true;
    return false;
}

bool weir_bounds_in_having(const weir_scope *scope, const weir_clauses *clauses)
{
    return uses_bounds(scope, clauses->having) || seeks_bounds(scope, scope->late_lookups);
}

bool weir_bounds_before_grouping(const weir_scope *scope, const weir_clauses *clauses)
{
    bool early = uses_bounds(scope, clauses->where) || uses_bounds(scope, clauses->group) ||
                 uses_bounds(scope, clauses->inner_keys) ||
                 uses_bounds(scope, scope->aggregation.args.exprs) ||
                 seeks_bounds(scope, scope->early_lookups);
    for (size_t i = 0; i < scope->aggregation.folds.count; i++) {
        const weir_fold *fold = &scope->aggregation.folds.items[i];
        for (size_t a = 0; a < fold->arg_count; a++)
            early |= weir_vars_find(scope->bounds, fold->args[a]) < scope->bounds.count;
    }
    return early;
}

static bool uses_only_bounds(const weir_scope *scope, const weir_expr *expr)
{
    weir_graph_mark(scope->graph, scope->bounds);
    return weir_term_sides(scope->graph, expr) == WEIR_USES_MARKED;
}

static bool mixes_bounds(const weir_scope *scope, weir_exprs exprs)
{
    weir_graph_mark(scope->graph, scope->bounds);
    for (size_t i = 0; i < exprs.count; i++)
        if (weir_term_sides(scope->graph, exprs.items[i]) == (WEIR_USES_MARKED | WEIR_USES_OTHERS))
            return true;
    return false;
}

/* A value made of the bounds alone is the same in every row, so it cannot decide which rows are in
 * the top. If all that use them are so, the top is kept up by changes, and not redone each period.
 */
bool weir_bounds_can_follow_top(const weir_scope *scope, const weir_clauses *clauses)
{
    return clauses->inner_keys.count == 0 && !weir_bounds_in_having(scope, clauses) &&
           !mixes_bounds(scope, clauses->selected) && !mixes_bounds(scope, clauses->top.order) &&
           !mixes_bounds(scope, clauses->top.by);
}

weir_exprs weir_bounds_blank(const weir_scope *scope, weir_exprs exprs)
{
    weir_exprs blanked = {0};
    for (size_t i = 0; i < exprs.count; i++) {
        const weir_expr *expr = exprs.items[i];
        WEIR_PUSH(scope->graph->arena, blanked,
                  uses_only_bounds(scope, expr) ? weir_term_null(scope->graph, expr->type) : expr);
    }
    return blanked;
}

weir_top weir_bounds_drop_from_top(const weir_scope *scope, weir_top top)
{
    weir_arena *arena = scope->graph->arena;
    bool *descending = WEIR_NEW(arena, bool, top.order.count);
    weir_top rest = {.descending = descending, .limit = top.limit};
    for (size_t i = 0; i < top.order.count; i++) {
        descending[rest.order.count] = top.descending[i];
        if (!uses_only_bounds(scope, top.order.items[i]))
            WEIR_PUSH(arena, rest.order, top.order.items[i]);
    }
    for (size_t i = 0; i < top.by.count; i++)
        if (!uses_only_bounds(scope, top.by.items[i]))
            WEIR_PUSH(arena, rest.by, top.by.items[i]);
    return rest;
}

/* Puts the values of `selected` in the columns that were left blank. */
void weir_bounds_fill(const weir_scope *scope, weir_exprs selected, weir_flow *out)
{
    weir_graph *graph = scope->graph;
    weir_terms filled = {0};
    for (size_t c = 0; c < selected.count; c++) {
        if (!uses_only_bounds(scope, selected.items[c]))
            continue;
        weir_var *var = &out->columns.items[c].var;
        size_t rank = weir_vars_find(out->ranking.vars, *var);
        *var = weir_graph_twin(graph, *var);
        if (rank < out->ranking.vars.count)
            out->ranking.vars.items[rank] = *var;
        weir_terms_add(graph, &filled, *var, selected.items[c]);
    }
    out->node = weir_stamp_bounds(graph, out->node, &scope->reads, scope->bounds);
    out->node = weir_extend(graph, out->node, filled);
}
