/* What operators work on: literals, columns, CASE, casts and whatever stands in brackets. */
#include <string.h>

#include "node/cql/grammar.h"

static weir_ast_expr *number(weir_parser *parser, const weir_token *token)
{
    bool whole = !strpbrk(token->text, ".eE");
    weir_literal_kind kind = whole ? WEIR_LITERAL_INTEGER : WEIR_LITERAL_FLOAT;
    if (token->suffix == 'L' && !whole)
        weir_parser_fail(parser, token->span, "%.40sL is not a whole number, which L stands for",
                         token->text);
    return weir_ast_make_literal(parser, token->suffix == 'D' ? WEIR_LITERAL_DECIMAL : kind,
                                 token->text, token->span);
}

weir_ast_expr *weir_parse_literal(weir_parser *parser)
{
    const weir_token *token = parser->at;
    const char *text = token->text;
    weir_literal_kind kind;
    if (token->kind == WEIR_TOKEN_NUMBER)
        return number(parser, weir_parser_take(parser));
    if (token->kind == WEIR_TOKEN_STRING) {
        kind = WEIR_LITERAL_TEXT;
    } else if (token->kind == WEIR_TOKEN_DURATION) {
        kind = WEIR_LITERAL_INTERVAL;
    } else if (weir_parser_sees(parser, "NULL")) {
        kind = WEIR_LITERAL_NULL;
    } else if (weir_parser_sees(parser, "TRUE") || weir_parser_sees(parser, "FALSE")) {
        kind = WEIR_LITERAL_BOOLEAN;
        text = weir_parser_sees(parser, "TRUE") ? "true" : "false";
    } else {
        return NULL;
    }
    return weir_ast_make_literal(parser, kind, text, weir_parser_take(parser)->span);
}

weir_ast_expr *weir_parse_subquery(weir_parser *parser, weir_ast_expr_kind kind)
{
    weir_ast_expr *node = weir_ast_make(parser, kind, "subquery", parser->at->span);
    unsigned outer_tallest = parser->tallest;
    parser->tallest = 0;
    weir_parser_expect(parser, "(");
    weir_parser_enter(parser);
    node->select = weir_parse_select(parser);
    weir_parser_leave(parser);
    weir_parser_expect(parser, ")");
    weir_ast_raise(parser, node, parser->tallest);
    parser->tallest = WEIR_MAX(parser->tallest, outer_tallest);
    return node;
}

/* CASE x WHEN a is CASE WHEN x = a, with x shared. */
static weir_ast_expr *parse_case(weir_parser *parser)
{
    weir_ast_expr *node =
        weir_ast_make(parser, WEIR_AST_CALL, "case", weir_parser_take(parser)->span);
    weir_parser_enter(parser);
    weir_cost before = parser->cost;
    weir_ast_expr *subject =
        weir_parser_sees(parser, "WHEN") ? NULL : weir_parse_expression(parser);
    weir_cost subject_cost = weir_parser_spent_since(parser, before);
    weir_parser_expect(parser, "WHEN");
    do {
        weir_ast_expr *condition = weir_parse_expression(parser);
        if (subject)
            condition = weir_ast_make_call(parser, "=", condition->span, subject, condition);
        if (node->args.count)
            weir_parser_spend(parser, subject_cost, node->span);
        weir_ast_add_argument(parser, node, condition);
        weir_parser_expect(parser, "THEN");
        weir_ast_add_argument(parser, node, weir_parse_expression(parser));
    } while (weir_parser_accept(parser, "WHEN"));
    weir_ast_add_argument(
        parser, node,
        weir_parser_accept(parser, "ELSE")
            ? weir_parse_expression(parser)
            : weir_ast_make_literal(parser, WEIR_LITERAL_NULL, "null", node->span));
    weir_parser_leave(parser);
    weir_parser_expect(parser, "END");
    return node;
}

static bool continues_type(const weir_token *token)
{
    return weir_token_after(token, "PRECISION") || weir_token_after(token, "VARYING") ||
           weir_token_after(token, "WITH TIME") || weir_token_after(token, "WITHOUT TIME");
}

/* Hitachi's (INT)x, which an operand must follow. Before a sign the type must be one of numbers,
 * since (date) - 1 is a column in brackets. */
static bool sees_prefix_cast(const weir_parser *parser)
{
    weir_type type = weir_token_type(parser->at + 1);
    if (!parser->at->closer || type.kind == WEIR_TYPE_NULL)
        return false;
    const weir_token *rest = parser->at + 2, *next = &parser->tokens[parser->at->closer + 1];
    if (next != rest + 1 && !weir_token_after(rest, "(") && !continues_type(rest))
        return false;
    if (weir_token_after(next, "-") || weir_token_after(next, "+"))
        return weir_type_is_number(type);
    if (next->kind == WEIR_TOKEN_WORD)
        return weir_token_is_alias(next) || weir_token_after(next, "CASE") ||
               weir_token_after(next, "NULL") || weir_token_after(next, "TRUE") ||
               weir_token_after(next, "FALSE");
    return next->kind > WEIR_TOKEN_WORD || weir_token_after(next, "(");
}

static weir_ast_expr *parse_bracketed(weir_parser *parser)
{
    if (weir_parser_sees_subquery(parser))
        return weir_parse_subquery(parser, WEIR_AST_SUBQUERY);
    bool cast = sees_prefix_cast(parser);
    weir_parser_take(parser);
    weir_parser_enter(parser);
    weir_ast_expr *node;
    if (cast) {
        weir_span span = parser->at->span;
        weir_type type = weir_parse_type(parser);
        weir_parser_expect(parser, ")");
        node = weir_ast_make_cast(parser, weir_parse_unary(parser), type, span);
    } else {
        node = weir_parse_expression(parser);
        if (weir_parser_sees(parser, ","))
            weir_error_hint(
                weir_parser_fail(parser, parser->at->span, "a row of values is not supported"),
                "compare the values one by one; for IN, write EXISTS with an equality for each");
        weir_parser_expect(parser, ")");
    }
    weir_parser_leave(parser);
    return node;
}

static bool sees_interval(const weir_parser *parser)
{
    const weir_token *next = weir_token_after(parser->at, "INTERVAL");
    return next && next->kind >= WEIR_TOKEN_STRING;
}

static bool sees_typed_literal(const weir_parser *parser)
{
    const weir_token *next = parser->at + 1;
    return weir_token_type(parser->at).kind != WEIR_TYPE_NULL &&
           (next->kind == WEIR_TOKEN_STRING || next->kind == WEIR_TOKEN_LOOSE ||
            continues_type(next));
}

static weir_ast_expr *parse_column(weir_parser *parser)
{
    weir_ast_name name = weir_parser_name(parser, "an expression");
    weir_ast_expr *node = weir_ast_make(parser, WEIR_AST_COLUMN, name.text, name.span);
    if (weir_parser_accept(parser, ".")) {
        node->qualifier = name.text;
        name = weir_parser_word(parser, "a column's name");
        node->name = name.text;
        node->span = name.span;
    }
    return node;
}

weir_ast_expr *weir_parse_operand(weir_parser *parser)
{
    weir_parser_refuse_lacking(parser);
    weir_ast_expr *literal = weir_parse_literal(parser);
    if (literal)
        return literal;
    weir_span span = parser->at->span;
    if (weir_parser_sees(parser, "("))
        return parse_bracketed(parser);
    if (weir_parser_sees(parser, "CASE"))
        return parse_case(parser);
    if (weir_parser_sees(parser, "EXISTS (")) {
        weir_parser_take(parser);
        weir_ast_expr *node = weir_parse_subquery(parser, WEIR_AST_EXISTS);
        node->span = span;
        return node;
    }
    if (sees_interval(parser)) {
        weir_ast_name words = weir_parse_duration_text(parser);
        return weir_ast_make_literal(parser, WEIR_LITERAL_INTERVAL, words.text, words.span);
    }
    if (sees_typed_literal(parser)) {
        weir_type type = weir_parse_type(parser);
        weir_ast_name text = weir_parser_text(parser, "the text of a literal");
        literal = weir_ast_make_literal(parser, WEIR_LITERAL_TEXT, text.text, text.span);
        weir_ast_expr *node = weir_ast_make_cast(parser, literal, type, text.span);
        node->typed_literal = true;
        return node;
    }
    if (weir_token_is_name(parser->at) && weir_token_after(parser->at + 1, "("))
        return weir_parse_call(parser);
    return parse_column(parser);
}
