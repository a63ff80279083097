/* Whole queries: set operations, and the operators that turn a relation into a stream. */
#include "node/plan/bind/binder.h"

static const char *keyword(const weir_ast_select *ast)
{
    static const char *const names[] = {"SELECT",  "UNION",   "EXCEPT",  "INTERSECT",
                                        "ISTREAM", "DSTREAM", "RSTREAM", "CHANGES"};
    return names[ast->kind];
}

/* Gives both sides the same variables, under the left one's names. */
static bool align(weir_binder *binder, const weir_ast_select *ast, const weir_flow *sides,
                  weir_terms *terms, weir_named_vars *columns)
{
    weir_graph *graph = binder->graph;
    size_t count = sides[0].columns.count;
    if (sides[1].columns.count != count) {
        weir_fail_at(binder->err, ast->span, "the sides of %s have %zu and %zu columns",
                     keyword(ast), count, sides[1].columns.count);
        return weir_error_hint(binder->err,
                               "select as many on each; NULL can stand for a missing one");
    }
    for (size_t c = 0; c < count; c++) {
        weir_named_var column = sides[0].columns.items[c];
        const weir_expr *values[] = {weir_term_var(graph, column.var),
                                     weir_term_var(graph, sides[1].columns.items[c].var)};
        const char *what =
            weir_arena_format(graph->arena, "column \"%s\" of %s", column.name, keyword(ast));
        if (!weir_expr_unify(graph->exprs, values, 2, what, ast->span, binder->err))
            return false;
        column.var = weir_graph_var(graph, column.name, values[0]->type);
        column.implied &=
            sides[1].columns.items[c].implied && sides[0].is_stream == sides[1].is_stream;
        WEIR_PUSH(graph->arena, *columns, column);
        weir_terms_add(graph, &terms[0], column.var, values[0]);
        weir_terms_add(graph, &terms[1], column.var, values[1]);
    }
    return true;
}

/* Groups equal rows of both sides, and for EXCEPT and INTERSECT sees which sides each came from. */
static weir_node *combine(weir_graph *graph, const weir_ast_select *ast, const weir_flow *sides,
                          weir_terms *terms)
{
    weir_vars row = weir_vars_join(graph, terms[0].vars, WEIR_NO_VARS);
    weir_aggregation summary = {0};
    weir_exprs wanted = {0};
    for (size_t side = 0; ast->kind != WEIR_AST_UNION && side < 2; side++) {
        weir_var tag = weir_graph_var(graph, side ? "right" : "left", WEIR_TYPE(BOOLEAN));
        weir_terms_add(graph, &terms[side], tag, weir_term_boolean(graph, true));
        weir_terms_add(graph, &terms[1 - side], tag, weir_term_null(graph, WEIR_TYPE(BOOLEAN)));
        const weir_expr *count = weir_aggregation_count(graph, &summary, weir_term_var(graph, tag));
        const char *test = side == 1 && ast->kind == WEIR_AST_EXCEPT ? "=" : ">";
        WEIR_PUSH(graph->arena, wanted, WEIR_TERM(graph, test, count, weir_term_integer(graph, 0)));
    }
    weir_node *both[] = {weir_project(graph, sides[0].node, terms[0]), NULL};
    both[1] = weir_project(graph, sides[1].node, terms[1]);
    weir_node *node = weir_union(graph, both, 2);
    if (ast->all)
        return node;
    return weir_filter(graph, weir_aggregate(graph, node, row, summary.folds, false), wanted);
}

static bool limit_set(weir_binder *binder, const weir_ast_select *ast, weir_flow *flow)
{
    weir_graph *graph = binder->graph;
    weir_scope scope = {.binder = binder,
                        .graph = graph,
                        .columns = flow->columns,
                        .aliases = flow->columns,
                        .alias_exprs = weir_term_vars(graph, weir_flow_vars(graph, flow))};
    weir_top top;
    if (!weir_bind_top(&scope, ast, &top))
        return false;
    if (scope.bounds_use)
        return weir_fail_at(binder->err, scope.bounds_use->span,
                            "after %s, ORDER BY can use only selected columns", keyword(ast));
    weir_build_top(graph, top, flow);
    return true;
}

static bool bind_set_operation(weir_binder *binder, const weir_ast_select *ast, weir_scope *outer,
                               weir_flow *out)
{
    weir_graph *graph = binder->graph;
    weir_flow sides[2];
    weir_terms terms[2] = {0};
    weir_named_vars columns = {0};
    if (!weir_bind_query(binder, ast->left, outer, &sides[0]) ||
        !weir_bind_query(binder, ast->right, outer, &sides[1]) ||
        !align(binder, ast, sides, terms, &columns))
        return false;
    if (sides[0].outer_keys.count + sides[1].outer_keys.count > 0)
        return weir_fail_at(binder->err, ast->span,
                            "a subquery with %s cannot use the outer query's columns",
                            keyword(ast));
    weir_node *node = combine(graph, ast, sides, terms);
    if (ast->all && !ast->limited && sides[0].is_stream && sides[1].is_stream) {
        *out = weir_flow_stream(graph, node, columns);
        out->untimed = sides[0].untimed ? sides[0].untimed : sides[1].untimed;
        return true;
    }

    *out = (weir_flow){.node = node, .columns = columns};
    for (size_t side = 0; side < 2; side++) {
        weir_flow relation = weir_flow_as_relation(graph, sides[side]);
        weir_reads_add(graph, &out->reads, &relation.reads);
        out->bare_streams += relation.bare_streams;
    }
    if (ast->limited && !limit_set(binder, ast, out))
        return false;
    weir_flow_settle(graph, out);
    return true;
}

static bool bind_to_stream(weir_binder *binder, const weir_ast_select *ast, weir_flow *out)
{
    bool whole = ast->kind == WEIR_AST_RSTREAM;
    bool deletes = ast->kind == WEIR_AST_DSTREAM || ast->kind == WEIR_AST_CHANGES;
    bool bound = whole && !ast->period_ns && ast->left->kind == WEIR_AST_SELECT
                     ? weir_bind_select(binder, ast->left, NULL, true, out)
                     : weir_bind_query(binder, ast->left, NULL, out);
    if (!bound)
        return false;
    if (out->is_stream && deletes) {
        weir_fail_at(binder->err, ast->span, "%s needs a relation, and this is a stream query",
                     keyword(ast));
        return weir_error_hint(binder->err,
                               "give the stream a window, such as [RANGE 1 MINUTE], for "
                               "its tuples to leave");
    }
    if (out->is_stream)
        return true;
    /* The times that it selected are those of its own periods, not of these. */
    for (size_t c = 0; ast->period_ns && c < out->columns.count; c++)
        out->columns.items[c].implied = false;
    *out = whole
               ? weir_flow_rstream(binder->graph, *out, ast->period_ns)
               : weir_flow_difference(binder->graph, *out, ast->kind != WEIR_AST_DSTREAM, deletes);
    return true;
}

static bool bind_by_kind(weir_binder *binder, const weir_ast_select *ast, weir_scope *outer,
                         weir_flow *out)
{
    switch (ast->kind) {
    case WEIR_AST_SELECT:
        return weir_bind_select(binder, ast, outer, false, out);
    case WEIR_AST_UNION:
    case WEIR_AST_EXCEPT:
    case WEIR_AST_INTERSECT:
        return bind_set_operation(binder, ast, outer, out);
    case WEIR_AST_FUNCTION:
        return weir_bind_function(binder, ast, out);
    default:
        return bind_to_stream(binder, ast, out);
    }
}

bool weir_bind_query(weir_binder *binder, const weir_ast_select *ast, weir_scope *outer,
                     weir_flow *out)
{
    weir_span span = binder->graph->span;
    binder->graph->span = ast->span;
    bool bound = bind_by_kind(binder, ast, outer, out) && weir_binder_has_room(binder, ast->span);
    binder->graph->span = span;
    return bound;
}
