/* What a column's name means. */
#include <strings.h>

#include "node/plan/bind/binder.h"

size_t weir_named_vars_find(weir_named_vars names, const char *name, size_t *at)
{
    size_t found = 0;
    for (size_t i = 0; i < names.count; i++) {
        if (strcasecmp(names.items[i].name, name) == 0) {
            *at = i;
            found++;
        }
    }
    return found;
}

bool weir_fail_no_column(weir_binder *binder, weir_named_vars names, const char *owner,
                         weir_ast_name name)
{
    enum { MOST_LISTED = 12 };
    if (owner)
        weir_fail_at(binder->err, name.span, "\"%s\" has no column \"%s\"", owner, name.text);
    else
        weir_fail_at(binder->err, name.span, "there is no column \"%s\" here", name.text);

    weir_guess guess = {.typed = name.text};
    const char *list = "";
    for (size_t i = 0; i < names.count; i++) {
        weir_guess_offer(&guess, names.items[i].name);
        if (i <= MOST_LISTED)
            list = weir_arena_format(binder->graph->arena, "%s%s%s", list, i ? ", " : "",
                                     i < MOST_LISTED ? names.items[i].name : "...");
    }
    if (!weir_error_suggest(binder->err, &guess))
        weir_error_hint(binder->err, "the columns are %s", list);
    return false;
}

static const weir_item *find_item(const weir_scope *scope, const char *name)
{
    for (size_t i = 0; i < scope->items.count; i++)
        if (scope->items.items[i].name && strcasecmp(scope->items.items[i].name, name) == 0)
            return &scope->items.items[i];
    return NULL;
}

static void no_such_item(const weir_scope *scope, const weir_ast_expr *ast)
{
    weir_error *err = scope->binder->err;
    weir_fail_at(err, ast->span, "nothing in FROM is called \"%s\" at this point", ast->qualifier);
    weir_guess guess = {.typed = ast->qualifier};
    for (size_t i = 0; i < scope->items.count; i++) {
        const weir_item *item = &scope->items.items[i];
        if (item->ast->name.text && strcasecmp(item->ast->name.text, ast->qualifier) == 0) {
            weir_error_hint(err, "it goes by its alias, \"%s\"", item->name);
            return;
        }
        if (item->name)
            weir_guess_offer(&guess, item->name);
    }
    weir_error_suggest(err, &guess);
}

const weir_named_vars *weir_bind_star(weir_scope *scope, const weir_ast_expr *ast)
{
    if (!ast->qualifier)
        return &scope->columns;
    const weir_item *item = find_item(scope, ast->qualifier);
    if (!item)
        no_such_item(scope, ast);
    return item ? &item->flow.columns : NULL;
}

/* How many columns a name could mean, and one of them. */
typedef struct {
    size_t count;
    weir_var var;
} meaning;

static meaning among(weir_named_vars names, const char *name)
{
    size_t at = 0, count = weir_named_vars_find(names, name, &at);
    return (meaning){count, count ? names.items[at].var : 0};
}

bool weir_is_start_or_end(const char *name)
{
    return strcasecmp(name, "_start") == 0 || strcasecmp(name, "_end") == 0;
}

static meaning own_bound(weir_scope *scope, const weir_ast_expr *ast)
{
    weir_graph *graph = scope->graph;
    if (!scope->bounds_use) {
        scope->bounds_use = ast;
        WEIR_PUSH(graph->arena, scope->bounds,
                  weir_graph_var(graph, "_start", WEIR_TYPE(TIMESTAMP)));
        WEIR_PUSH(graph->arena, scope->bounds, weir_graph_var(graph, "_end", WEIR_TYPE(TIMESTAMP)));
    }
    return (meaning){1, scope->bounds.items[strcasecmp(ast->name, "_end") == 0]};
}

/* _time, _start or _end with no qualifier. A stream that has no window comes before the others. */
static meaning time_column(weir_scope *scope, const weir_ast_expr *ast)
{
    if (scope->paired_items > 0 && strcasecmp(ast->name, "_time") == 0)
        return (meaning){1, scope->paired_time};
    meaning any = {0}, bare = {0};
    for (size_t i = 0; i < scope->items.count; i++) {
        const weir_item *item = &scope->items.items[i];
        meaning own = among(item->times, ast->name);
        if (own.count)
            any = (meaning){any.count + 1, own.var};
        if (own.count && item->flow.is_stream)
            bare = (meaning){bare.count + 1, own.var};
    }
    bool has_own = scope->session || weir_reads_periodic(&scope->reads);
    if (weir_is_start_or_end(ast->name) && (has_own || any.count == 0))
        return own_bound(scope, ast);
    return bare.count ? bare : any;
}

bool weir_scope_overrides(const weir_scope *scope, weir_named_var column)
{
    return column.implied && scope->items.count > 0 &&
           (scope->session || weir_reads_periodic(&scope->reads));
}

static meaning resolve(weir_scope *scope, const weir_ast_expr *ast)
{
    if (!ast->qualifier) {
        size_t at = 0;
        if (weir_named_vars_find(scope->columns, ast->name, &at) > 0 &&
            weir_scope_overrides(scope, scope->columns.items[at]))
            return own_bound(scope, ast);
        meaning column = among(scope->columns, ast->name);
        return column.count ? column : time_column(scope, ast);
    }
    const weir_item *item = find_item(scope, ast->qualifier);
    if (!item)
        return (meaning){0};
    meaning column = among(item->flow.columns, ast->name);
    if (column.count == 0)
        column = among(item->times, ast->name);
    return column.count || !weir_is_start_or_end(ast->name) ? column : own_bound(scope, ast);
}

static void ambiguous(const weir_scope *scope, const weir_ast_expr *ast)
{
    weir_error *err = scope->binder->err;
    weir_fail_at(err, ast->span, "\"%s\" could mean more than one column", ast->name);
    weir_error_hint(err, "give those columns different names with AS");
    for (size_t i = scope->items.count; !ast->qualifier && i-- > 0;) {
        const weir_item *item = &scope->items.items[i];
        size_t count =
            among(item->flow.columns, ast->name).count + among(item->times, ast->name).count;
        if (item->name && count == 1)
            weir_error_hint(err, "say whose it is, as in %s.%s", item->name, ast->name);
    }
}

static bool is_quoted(weir_span span)
{
    return span.source && span.source->text[span.offset] == '"';
}

static bool has_near(weir_named_vars names, const char *name)
{
    weir_guess guess = {.typed = name};
    for (size_t i = 0; i < names.count; i++)
        weir_guess_offer(&guess, names.items[i].name);
    return guess.best != NULL;
}

static void unknown(const weir_scope *scope, const weir_ast_expr *ast)
{
    const weir_item *item = ast->qualifier            ? find_item(scope, ast->qualifier)
                            : scope->items.count == 1 ? &scope->items.items[0]
                                                      : NULL;
    if (ast->qualifier && !item) {
        no_such_item(scope, ast);
        return;
    }
    weir_fail_no_column(scope->binder, item ? item->flow.columns : scope->columns,
                        item ? item->name : NULL, (weir_ast_name){ast->name, ast->span});
    weir_error *err = scope->binder->err;
    if (!ast->qualifier && is_quoted(ast->span) && !has_near(scope->columns, ast->name))
        weir_error_hint(err, "double quotes make a name; for text, write '%s'", ast->name);
    if (strcasecmp(ast->name, "_time") == 0)
        weir_error_hint(err, "only a stream's tuples have a time; give a relation a "
                             "window, or select a time into it");
}

/* Binds a name that the select itself does not have. */
static const weir_expr *bind_outer(weir_scope *scope, const weir_ast_expr *ast)
{
    weir_error *err = scope->binder->err;
    bool shadowed = ast->qualifier && find_item(scope, ast->qualifier);
    for (weir_scope *outer = scope->outer; outer && !shadowed; outer = outer->outer) {
        if (resolve(outer, ast).count == 0)
            continue;
        if (outer != scope->outer || !scope->allow_outer) {
            weir_fail_at(err, ast->span, "the outer column \"%s\" cannot be used here", ast->name);
            weir_error_hint(err, "a subquery may only equate a column of the query right around it "
                                 "with one of its own, in WHERE");
            return NULL;
        }
        const weir_expr *column = weir_bind_column(outer, ast);
        if (column)
            weir_term_uses(scope->graph, column, &scope->outer_vars);
        return column;
    }
    if (ast->or_text)
        return weir_expr_literal(scope->graph->exprs, WEIR_LITERAL_TEXT, ast->name, ast->span, err);
    unknown(scope, ast);
    return NULL;
}

const weir_expr *weir_bind_column(weir_scope *scope, const weir_ast_expr *ast)
{
    weir_graph *graph = scope->graph;
    meaning column = resolve(scope, ast);
    if (column.count == 1)
        return weir_expr_var(graph->exprs, column.var, weir_graph_type(graph, column.var),
                             ast->span);
    size_t at = 0,
           aliases = ast->qualifier ? 0 : weir_named_vars_find(scope->aliases, ast->name, &at);
    if (column.count > 1 || aliases > 1) {
        ambiguous(scope, ast);
        return NULL;
    }
    return aliases ? scope->alias_exprs.items[at] : bind_outer(scope, ast);
}
