/* The clauses of one SELECT, from syntax to typed expressions. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "node/plan/bind/binder.h"

/* Sorts one condition of WHERE: it is the select's own, or ties it to the outer query. */
static bool add_condition(weir_scope *scope, const weir_expr *condition, weir_clauses *out)
{
    weir_graph *graph = scope->graph;
    const weir_expr *outer, *inner;
    weir_graph_mark(graph, scope->outer_vars);
    if (scope->outer_vars.count == 0 || !(weir_term_sides(graph, condition) & WEIR_USES_MARKED)) {
        WEIR_PUSH(graph->arena, out->where, condition);
    } else if (weir_term_equates(graph, condition, &outer, &inner)) {
        WEIR_PUSH(graph->arena, out->outer_keys, outer);
        WEIR_PUSH(graph->arena, out->inner_keys, inner);
    } else {
        weir_fail_at(scope->binder->err, condition->span,
                     "a subquery can be tied to the outer query only by equalities");
        return weir_error_hint(scope->binder->err, "for any other condition, write a join");
    }
    return true;
}

static bool bind_where(weir_scope *scope, const weir_ast_expr *ast, weir_clauses *out)
{
    if (ast->kind == WEIR_AST_CALL && strcasecmp(ast->name, "and") == 0) {
        for (size_t i = 0; i < ast->args.count; i++)
            if (!bind_where(scope, ast->args.items[i], out))
                return false;
        return true;
    }
    const weir_expr *condition = ast->kind == WEIR_AST_IN ? weir_bind_subquery(scope, ast, true)
                                                          : weir_bind_condition(scope, ast);
    return condition && add_condition(scope, condition, out);
}

static bool is_operator(const char *name)
{
    static const char *const words[] = {"negate", "not",     "and",  "or",
                                        "in",     "between", "like", "ilike"};
    for (size_t i = 0; i < WEIR_LENGTH(words); i++)
        if (strcasecmp(name, words[i]) == 0)
            return true;
    return !isalpha((unsigned char)name[0]) || strchr(name, ' ');
}

/* What an item with no alias is called: as its column or function is, or else by its place. */
static const char *name_of(weir_graph *graph, const weir_ast_expr *ast, const weir_expr *expr,
                           size_t place)
{
    while (ast->kind == WEIR_AST_CAST)
        ast = ast->args.items[0];
    if (ast->kind == WEIR_AST_COLUMN)
        return expr->kind == WEIR_EXPR_VAR ? graph->fields.items[expr->var].name : ast->name;
    if (ast->kind != WEIR_AST_CALL || is_operator(ast->name))
        return weir_arena_format(graph->arena, "column%zu", place + 1);
    char *name = weir_arena_string(graph->arena, ast->name);
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return name;
}

static bool select_column(weir_scope *scope, weir_named_var name, const weir_expr *expr,
                          weir_clauses *out)
{
    if (out->names.count == WEIR_MOST_COLUMNS)
        return weir_fail_at(scope->binder->err, scope->graph->span,
                            "a query can select at most %d columns", WEIR_MOST_COLUMNS);
    name.var = weir_graph_var(scope->graph, name.name, expr->type);
    WEIR_PUSH(scope->graph->arena, out->names, name);
    WEIR_PUSH(scope->graph->arena, out->selected, expr);
    return true;
}

/* The value of one of the columns that a star stands for. */
static const weir_expr *starred(weir_scope *scope, weir_named_var column, weir_span span)
{
    weir_graph *graph = scope->graph;
    if (!weir_scope_overrides(scope, column))
        return weir_expr_var(graph->exprs, column.var, weir_graph_type(graph, column.var), span);
    weir_ast_expr *by_name = WEIR_NEW(graph->arena, weir_ast_expr, 1);
    *by_name = (weir_ast_expr){.kind = WEIR_AST_COLUMN, .span = span, .name = column.name};
    return weir_bind_column(scope, by_name);
}

static bool bind_item(weir_scope *scope, const weir_ast_item *item, weir_clauses *out)
{
    weir_graph *graph = scope->graph;
    const weir_ast_expr *ast = item->expr;
    if (ast->kind == WEIR_AST_STAR) {
        const weir_named_vars *names = weir_bind_star(scope, ast);
        for (size_t c = 0; names && c < names->count; c++) {
            const weir_expr *column = starred(scope, names->items[c], ast->span);
            if (!column || !select_column(scope, names->items[c], column, out))
                return false;
        }
        return names != NULL;
    }
    const weir_expr *expr = weir_bind_expr(scope, ast);
    if (!expr)
        return false;
    weir_named_var name = {.name = item->alias.text};
    if (!name.name) {
        name.name = name_of(graph, ast, expr, out->names.count);
        name.implied = ast->kind == WEIR_AST_COLUMN && !ast->qualifier &&
                       (weir_is_start_or_end(name.name) || strcasecmp(name.name, "_time") == 0);
    }
    return select_column(scope, name, expr, out);
}

static bool bind_grouping(weir_scope *scope, const weir_ast_select *ast, weir_clauses *out)
{
    scope->clause = "GROUP BY";
    scope->allow_aggregates = false;
    scope->lookups = NULL;
    for (size_t i = 0; i < ast->group_by.count; i++) {
        const weir_expr *key = weir_bind_key(scope, ast->group_by.items[i], false);
        if (!key)
            return false;
        /* _start and _end are the same in every row of an instant. */
        if (key->kind != WEIR_EXPR_VAR ||
            weir_vars_find(scope->bounds, key->var) == scope->bounds.count)
            WEIR_PUSH(scope->graph->arena, out->group, key);
    }
    weir_lookups_move_early(scope, out->group);

    scope->clause = "HAVING";
    scope->allow_aggregates = true;
    scope->lookups = &scope->late_lookups;
    if (!ast->having)
        return true;
    const weir_expr *having = weir_bind_condition(scope, ast->having);
    if (having)
        weir_term_conjuncts(scope->graph, having, &out->having);
    return having != NULL;
}

bool weir_bind_select(weir_binder *binder, const weir_ast_select *ast, weir_scope *outer,
                      bool at_arrivals, weir_flow *out)
{
    weir_scope *scope = WEIR_NEW(binder->graph->arena, weir_scope, 1);
    *scope = (weir_scope){.binder = binder, .graph = binder->graph, .outer = outer};
    weir_clauses clauses = {0};
    if (!weir_bind_from(scope, ast, &clauses.where))
        return false;

    scope->clause = "WHERE";
    scope->lookups = &scope->early_lookups;
    scope->allow_outer = true;
    if (ast->where && !bind_where(scope, ast->where, &clauses))
        return false;
    scope->allow_outer = false;

    scope->clause = "the select list";
    scope->lookups = &scope->late_lookups;
    scope->allow_aggregates = true;
    for (size_t i = 0; i < ast->items.count; i++)
        if (!bind_item(scope, &ast->items.items[i], &clauses))
            return false;
    scope->aliases = clauses.names;
    scope->alias_exprs = clauses.selected;

    if (!bind_grouping(scope, ast, &clauses) || !weir_bind_top(scope, ast, &clauses.top))
        return false;
    clauses.aggregated =
        ast->group_by.count > 0 || ast->having || scope->aggregation.folds.count > 0;
    return weir_build_select(scope, ast, clauses, at_arrivals, out);
}
