#include "node/plan/terms.h"

void weir_terms_add(weir_graph *graph, weir_terms *self, weir_var var, const weir_expr *expr)
{
    WEIR_PUSH(graph->arena, self->vars, var);
    WEIR_PUSH(graph->arena, self->exprs, expr);
}

weir_var weir_terms_fresh(weir_graph *graph, weir_terms *self, const weir_expr *expr)
{
    enum { LONGEST_NAMED = 8 };
    const char *name = weir_term_size(expr, LONGEST_NAMED) > LONGEST_NAMED
                           ? "expression"
                           : weir_expr_describe(graph->arena, expr, graph->fields.items);
    weir_var var =
        weir_graph_var(graph, weir_arena_format(graph->arena, "%.80s", name), expr->type);
    weir_terms_add(graph, self, var, expr);
    return var;
}

weir_var weir_terms_intern(weir_graph *graph, weir_terms *self, const weir_expr *expr)
{
    if (expr->kind == WEIR_EXPR_VAR &&
        weir_type_equal(expr->type, weir_graph_type(graph, expr->var)))
        return expr->var;
    for (size_t i = 0; i < self->exprs.count; i++)
        if (weir_expr_equal(self->exprs.items[i], expr))
            return self->vars.items[i];
    return weir_terms_fresh(graph, self, expr);
}

const weir_expr *weir_term_var(weir_graph *graph, weir_var var)
{
    return weir_expr_var(graph->exprs, var, weir_graph_type(graph, var), graph->span);
}

const weir_expr *weir_term_null(weir_graph *graph, weir_type type)
{
    return weir_expr_constant(graph->exprs, type, (weir_value){.null = true});
}

const weir_expr *weir_term_integer(weir_graph *graph, int64_t value)
{
    return weir_expr_constant(graph->exprs, WEIR_TYPE(BIGINT), (weir_value){.integer = value});
}

const weir_expr *weir_term_boolean(weir_graph *graph, bool value)
{
    return weir_expr_constant(graph->exprs, WEIR_TYPE(BOOLEAN), (weir_value){.integer = value});
}

weir_exprs weir_term_vars(weir_graph *graph, weir_vars vars)
{
    weir_exprs exprs = {0};
    for (size_t i = 0; i < vars.count; i++)
        WEIR_PUSH(graph->arena, exprs, weir_term_var(graph, vars.items[i]));
    return exprs;
}

const weir_expr *weir_term_call(weir_graph *graph, const char *name, const weir_expr *const *args,
                                size_t count)
{
    weir_error err;
    const weir_expr *call = weir_expr_call(graph->exprs, name, args, count, graph->span, &err);
    WEIR_ASSERT(call);
    return call;
}

void weir_term_conjuncts(weir_graph *graph, const weir_expr *expr, weir_exprs *out)
{
    if (!weir_expr_is_call(expr, "and")) {
        WEIR_PUSH(graph->arena, *out, expr);
        return;
    }
    for (size_t i = 0; i < expr->args.count; i++)
        weir_term_conjuncts(graph, expr->args.items[i], out);
}

void weir_term_uses(weir_graph *graph, const weir_expr *expr, weir_vars *out)
{
    if (expr->kind == WEIR_EXPR_VAR)
        WEIR_PUSH(graph->arena, *out, expr->var);
    for (size_t i = 0; i < expr->args.count; i++)
        weir_term_uses(graph, expr->args.items[i], out);
}

unsigned weir_term_sides(const weir_graph *graph, const weir_expr *expr)
{
    if (expr->kind == WEIR_EXPR_VAR && weir_graph_marked(graph, expr->var))
        return WEIR_USES_MARKED;
    if (expr->kind == WEIR_EXPR_VAR || expr->kind == WEIR_EXPR_TIME)
        return WEIR_USES_OTHERS;
    unsigned sides = 0;
    for (size_t i = 0; i < expr->args.count; i++)
        sides |= weir_term_sides(graph, expr->args.items[i]);
    return sides;
}

bool weir_term_equates(const weir_graph *graph, const weir_expr *expr, const weir_expr **marked,
                       const weir_expr **other)
{
    if (!weir_expr_is_call(expr, "="))
        return false;
    size_t at = weir_term_sides(graph, expr->args.items[0]) != WEIR_USES_MARKED;
    *marked = expr->args.items[at];
    *other = expr->args.items[1 - at];
    return weir_term_sides(graph, *marked) == WEIR_USES_MARKED &&
           weir_term_sides(graph, *other) == WEIR_USES_OTHERS;
}

const weir_expr *weir_term_stray(const weir_graph *graph, const weir_expr *expr)
{
    if (expr->kind == WEIR_EXPR_VAR)
        return weir_graph_marked(graph, expr->var) ? NULL : expr;
    const weir_expr *stray = NULL;
    for (size_t i = 0; !stray && i < expr->args.count; i++)
        stray = weir_term_stray(graph, expr->args.items[i]);
    return stray;
}

const weir_expr *weir_term_replace(weir_graph *graph, const weir_expr *expr, weir_exprs from,
                                   weir_exprs to)
{
    if (expr->kind == WEIR_EXPR_CONSTANT)
        return expr;
    for (size_t i = 0; i < from.count; i++)
        if (weir_expr_equal(expr, from.items[i]))
            return to.items[i];

    weir_exprs args = {0};
    bool changed = false;
    for (size_t i = 0; i < expr->args.count; i++) {
        const weir_expr *arg = weir_term_replace(graph, expr->args.items[i], from, to);
        changed |= arg != expr->args.items[i];
        WEIR_PUSH(graph->arena, args, arg);
    }
    graph->size += args.count;
    return changed ? weir_expr_with_args(graph->exprs, expr, args.items) : expr;
}

size_t weir_term_size(const weir_expr *expr, size_t limit)
{
    size_t size = 1;
    for (size_t i = 0; size <= limit && i < expr->args.count; i++)
        size += weir_term_size(expr->args.items[i], limit - size);
    return size;
}
