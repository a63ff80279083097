/* node/cql/grammar.h: the rules of the grammar that cross between files. For node/cql only. Each
 * takes its tokens from the parser, and none returns NULL unless it says so. */
#pragma once
#include "node/cql/tokens.h"

/* expression.c */
weir_ast_expr *weir_parse_expression(weir_parser *parser);
/* One that stops before a comparison or IN, for POSITION(a IN b). */
weir_ast_expr *weir_parse_term(weir_parser *parser);
/* With its signs and casts. */
weir_ast_expr *weir_parse_unary(weir_parser *parser);
weir_ast_exprs weir_parse_expressions(weir_parser *parser);
/* What follows ORDER BY. */
weir_ast_orders weir_parse_orders(weir_parser *parser);

/* operand.c */
weir_ast_expr *weir_parse_operand(weir_parser *parser);
/* Returns NULL, and takes nothing, if no literal comes next. */
weir_ast_expr *weir_parse_literal(weir_parser *parser);
/* ( select ), under a new node of that kind. */
weir_ast_expr *weir_parse_subquery(weir_parser *parser, weir_ast_expr_kind kind);

/* call.c */
weir_ast_expr *weir_parse_call(weir_parser *parser);

/* type.c */
weir_type weir_parse_type(weir_parser *parser);
/* The type that a word starts, or that of NULL if it starts none. */
weir_type weir_token_type(const weir_token *token);

/* window.c */
/* The words of a duration, unchecked. */
weir_ast_name weir_parse_duration_text(weir_parser *parser);
/* `what` is the keyword before it. */
int64_t weir_parse_duration(weir_parser *parser, const char *what, bool may_be_zero);
/* [ ... ] */
weir_ast_window weir_parse_window(weir_parser *parser);
/* What follows OVER. */
weir_ast_over *weir_parse_over(weir_parser *parser);
/* The WINDOW clause, if there is one. */
weir_named_overs weir_parse_window_clause(weir_parser *parser);
/* Completes every OVER of the select that names one of those windows. */
void weir_resolve_overs(weir_parser *parser, weir_named_overs windows);

/* query.c */
/* A select, ISTREAM and its kin, or a stream function. */
weir_ast_select *weir_parse_query(weir_parser *parser);
/* Whether a name starts `name (` or `name [...] (`, as no stream with a window does. */
bool weir_parser_sees_application(const weir_parser *parser);

/* from.c: what follows FROM. */
void weir_parse_from(weir_parser *parser, weir_ast_select *select);

/* select.c */
/* With its set operations, ORDER BY and LIMIT. */
weir_ast_select *weir_parse_select(weir_parser *parser);
weir_ast_select *weir_parse_bracketed_select(weir_parser *parser);
/* Whether a bracket holds a select, and not an expression that starts with a subquery. */
bool weir_parser_sees_subquery(const weir_parser *parser);
/* ( name, ... ) */
weir_ast_names weir_parse_names(weir_parser *parser, const char *what);

/* ast.c: every expression is made by these, which keep its height and cost within the limits. */
weir_ast_expr *weir_ast_make(weir_parser *parser, weir_ast_expr_kind kind, const char *name,
                             weir_span span);
/* Notes that something of that height lies under the node. */
void weir_ast_raise(weir_parser *parser, weir_ast_expr *node, unsigned height);
void weir_ast_add_argument(weir_parser *parser, weir_ast_expr *node, weir_ast_expr *argument);
/* `second` may be NULL. */
weir_ast_expr *weir_ast_make_call(weir_parser *parser, const char *name, weir_span span,
                                  weir_ast_expr *first, weir_ast_expr *second);
weir_ast_expr *weir_ast_make_literal(weir_parser *parser, weir_literal_kind kind, const char *text,
                                     weir_span span);
weir_ast_expr *weir_ast_make_cast(weir_parser *parser, weir_ast_expr *value, weir_type type,
                                  weir_span span);
weir_ast_select *weir_ast_make_select(weir_parser *parser, weir_ast_select_kind kind,
                                      weir_span span);
