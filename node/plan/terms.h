/* node/plan/terms.h: what the planner does with expressions: builds its own, looks into them, and
 * rewrites them. */
#pragma once
#include "node/plan/graph.h"

/* Variables, and the expression that gives each. */
typedef struct {
    weir_vars vars;
    weir_exprs exprs;
} weir_terms;

void weir_terms_add(weir_graph *graph, weir_terms *self, weir_var var, const weir_expr *expr);
/* Adds an expression under a new variable, which is named for `weir explain`. */
weir_var weir_terms_fresh(weir_graph *graph, weir_terms *self, const weir_expr *expr);
/* A variable that holds the expression: its own if it is one, else one here, added if need be. */
weir_var weir_terms_intern(weir_graph *graph, weir_terms *self, const weir_expr *expr);

const weir_expr *weir_term_var(weir_graph *graph, weir_var var);
const weir_expr *weir_term_null(weir_graph *graph, weir_type type);
const weir_expr *weir_term_integer(weir_graph *graph, int64_t value);
const weir_expr *weir_term_boolean(weir_graph *graph, bool value);
weir_exprs weir_term_vars(weir_graph *graph, weir_vars vars);

/* A call that the planner knows to be well typed. */
#define WEIR_TERM(graph, name, ...)                                 \
    weir_term_call(graph, name, (const weir_expr *[]){__VA_ARGS__}, \
                   WEIR_LENGTH(((const weir_expr *[]){__VA_ARGS__})))
const weir_expr *weir_term_call(weir_graph *graph, const char *name, const weir_expr *const *args,
                                size_t count);

/* Adds the operands of AND, at any depth, or else the expression itself. */
void weir_term_conjuncts(weir_graph *graph, const weir_expr *expr, weir_exprs *out);
/* Adds the variables that it uses, with repeats. */
void weir_term_uses(weir_graph *graph, const weir_expr *expr, weir_vars *out);

/* Which variables an expression uses, as a set of these. Its row's time counts as unmarked. */
enum { WEIR_USES_MARKED = 1, WEIR_USES_OTHERS = 2 };
unsigned weir_term_sides(const weir_graph *graph, const weir_expr *expr);
/* Whether it equates an expression of marked variables with one of others, and if so, those two. */
bool weir_term_equates(const weir_graph *graph, const weir_expr *expr, const weir_expr **marked,
                       const weir_expr **other);
/* The first variable in it that is not marked, or NULL. */
const weir_expr *weir_term_stray(const weir_graph *graph, const weir_expr *expr);

/* Replaces every part that equals one of `from` with the same one of `to`. */
const weir_expr *weir_term_replace(weir_graph *graph, const weir_expr *expr, weir_exprs from,
                                   weir_exprs to);
/* How many parts it has, counting a shared part each time. It stops once it is past `limit`. */
size_t weir_term_size(const weir_expr *expr, size_t limit);
