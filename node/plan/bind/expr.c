/* From the syntax of an expression to a typed one. */
#include <stdlib.h>
#include <strings.h>

#include "node/plan/bind/binder.h"

/* Aliases and BETWEEN share their parts, so a short text can stand for an enormous tree. */
enum { MOST_PARTS = 1 << 20 };

static const weir_expr *bind(weir_scope *scope, const weir_ast_expr *ast);

static const weir_expr *misplaced(weir_scope *scope, const weir_ast_expr *ast, const char *what)
{
    weir_error *err = scope->binder->err;
    weir_fail_at(err, ast->span, "%s%s cannot stand in %s", ast->name, what, scope->clause);
    if (ast->over)
        weir_error_hint(err, "select it in one query, and use that column in the next");
    else if (strcasecmp(scope->clause, "WHERE") == 0)
        weir_error_hint(err, "WHERE picks tuples before they are grouped; use HAVING");
    else
        weir_error_hint(err, "compute it in a subquery, or in a query above");
    return NULL;
}

static const weir_expr *bind_call(weir_scope *scope, const weir_ast_expr *ast)
{
    static const char *const need_over[] = {"lag", "lead", "row_number", "rank", "dense_rank"};
    weir_graph *graph = scope->graph;
    weir_error *err = scope->binder->err;
    if (ast->over)
        return scope->allow_aggregates ? weir_bind_over(scope, ast)
                                       : misplaced(scope, ast, " with OVER");
    if (weir_is_aggregate(ast->name))
        return scope->allow_aggregates ? weir_bind_aggregate(scope, ast, &scope->aggregation)
                                       : misplaced(scope, ast, " is an aggregate, and");
    for (size_t i = 0; i < WEIR_LENGTH(need_over); i++) {
        if (strcasecmp(ast->name, need_over[i]) == 0) {
            weir_fail_at(err, ast->span, "%s needs an OVER clause", ast->name);
            weir_error_hint(err, "add OVER (PARTITION BY ... ORDER BY _time)");
            return NULL;
        }
    }
    if (ast->distinct || ast->filter) {
        weir_fail_at(err, ast->span, "%s is not an aggregate, so it takes no %s", ast->name,
                     ast->distinct ? "DISTINCT" : "FILTER");
        return NULL;
    }

    const weir_expr **args = WEIR_NEW(graph->arena, const weir_expr *, ast->args.count);
    for (size_t i = 0; i < ast->args.count; i++) {
        args[i] = bind(scope, ast->args.items[i]);
        if (!args[i])
            return NULL;
    }
    const weir_expr *call =
        weir_expr_call(graph->exprs, ast->name, args, ast->args.count, ast->span, err);
    if (!call && !err->hint[0])
        weir_suggest_aggregate(ast->name, err);
    return call;
}

static const weir_expr *bind(weir_scope *scope, const weir_ast_expr *ast)
{
    weir_expr_context *context = scope->graph->exprs;
    weir_error *err = scope->binder->err;
    switch (ast->kind) {
    case WEIR_AST_LITERAL:
        return weir_expr_literal(context, ast->literal, ast->name, ast->span, err);
    case WEIR_AST_COLUMN:
        return weir_bind_column(scope, ast);
    case WEIR_AST_STAR:
        weir_fail_at(err, ast->span, "* can stand only in the select list, or in COUNT(*)");
        return NULL;
    case WEIR_AST_CALL:
        return bind_call(scope, ast);
    case WEIR_AST_CAST: {
        const weir_expr *value = bind(scope, ast->args.items[0]);
        if (value && ast->typed_literal)
            return weir_expr_coerce(context, value, ast->type, err);
        return value ? weir_expr_cast(context, value, ast->type, ast->span, err) : NULL;
    }
    case WEIR_AST_SUBQUERY:
    case WEIR_AST_EXISTS:
    case WEIR_AST_IN:
        return weir_bind_subquery(scope, ast, false);
    }
    WEIR_UNREACHABLE();
}

const weir_expr *weir_bind_expr(weir_scope *scope, const weir_ast_expr *ast)
{
    const weir_expr *expr = bind(scope, ast);
    if (!expr)
        return NULL;
    size_t parts = weir_term_size(expr, MOST_PARTS);
    if (parts > MOST_PARTS) {
        weir_fail_at(scope->binder->err, ast->span, "this expression is too large to plan");
        weir_error_hint(scope->binder->err, "compute its parts as columns of a query above");
        return NULL;
    }
    scope->graph->size += parts;
    return weir_binder_has_room(scope->binder, ast->span) ? expr : NULL;
}

const weir_expr *weir_bind_condition(weir_scope *scope, const weir_ast_expr *ast)
{
    weir_error *err = scope->binder->err;
    const weir_expr *expr = weir_bind_expr(scope, ast);
    if (!expr || expr->type.kind == WEIR_TYPE_BOOLEAN)
        return expr;
    if (expr->type.kind == WEIR_TYPE_NULL)
        return weir_term_null(scope->graph, WEIR_TYPE(BOOLEAN));
    weir_fail_at(err, ast->span, "%s needs a condition, but this is of type %s", scope->clause,
                 weir_type_name(expr->type).text);
    weir_error_hint(err, "compare it with something");
    return NULL;
}

const weir_expr *weir_bind_key(weir_scope *scope, const weir_ast_expr *ast, bool prefer_alias)
{
    size_t at = 0;
    if (ast->kind == WEIR_AST_LITERAL && ast->literal == WEIR_LITERAL_INTEGER) {
        long long number = strtoll(ast->name, NULL, 10);
        if (number >= 1 && (size_t)number <= scope->aliases.count)
            return scope->alias_exprs.items[number - 1];
        weir_fail_at(scope->binder->err, ast->span,
                     "%s %s means a selected column, and they are numbered 1 to %zu", scope->clause,
                     ast->name, scope->aliases.count);
        return NULL;
    }
    if (prefer_alias && ast->kind == WEIR_AST_COLUMN && !ast->qualifier &&
        weir_named_vars_find(scope->aliases, ast->name, &at) == 1)
        return scope->alias_exprs.items[at];
    return weir_bind_expr(scope, ast);
}
