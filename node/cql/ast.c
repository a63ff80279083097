/* Makes the parts of the tree, and keeps expressions within the limits. */
#include "node/cql/grammar.h"
#include "node/cql/parser.h"

weir_ast_expr *weir_ast_make(weir_parser *parser, weir_ast_expr_kind kind, const char *name,
                             weir_span span)
{
    weir_ast_expr *node = WEIR_NEW(parser->arena, weir_ast_expr, 1);
    *node = (weir_ast_expr){.kind = kind, .name = name, .span = span};
    weir_parser_spend(parser, (weir_cost){.nodes = 1}, span);
    return node;
}

void weir_ast_raise(weir_parser *parser, weir_ast_expr *node, unsigned height)
{
    node->height = WEIR_MAX(node->height, height + 1);
    parser->tallest = WEIR_MAX(parser->tallest, node->height);
    if (node->height > WEIR_CQL_MOST_HEIGHT)
        weir_error_hint(weir_parser_fail(parser, node->span,
                                         "this chain is longer than the limit of %d operators",
                                         WEIR_CQL_MOST_HEIGHT),
                        "put groups of its terms in brackets");
}

void weir_ast_add_argument(weir_parser *parser, weir_ast_expr *node, weir_ast_expr *argument)
{
    WEIR_PUSH(parser->arena, node->args, argument);
    weir_ast_raise(parser, node, argument->height);
}

weir_ast_expr *weir_ast_make_call(weir_parser *parser, const char *name, weir_span span,
                                  weir_ast_expr *first, weir_ast_expr *second)
{
    weir_ast_expr *node = weir_ast_make(parser, WEIR_AST_CALL, name, span);
    weir_ast_add_argument(parser, node, first);
    if (second)
        weir_ast_add_argument(parser, node, second);
    return node;
}

weir_ast_expr *weir_ast_make_literal(weir_parser *parser, weir_literal_kind kind, const char *text,
                                     weir_span span)
{
    weir_ast_expr *node = weir_ast_make(parser, WEIR_AST_LITERAL, text, span);
    node->literal = kind;
    return node;
}

weir_ast_expr *weir_ast_make_cast(weir_parser *parser, weir_ast_expr *value, weir_type type,
                                  weir_span span)
{
    weir_ast_expr *node = weir_ast_make(parser, WEIR_AST_CAST, "cast", span);
    node->type = type;
    weir_ast_add_argument(parser, node, value);
    return node;
}

weir_ast_select *weir_ast_make_select(weir_parser *parser, weir_ast_select_kind kind,
                                      weir_span span)
{
    weir_ast_select *select = WEIR_NEW(parser->arena, weir_ast_select, 1);
    *select = (weir_ast_select){.kind = kind, .span = span};
    return select;
}
