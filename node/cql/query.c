/* Whole queries: ISTREAM and its kin, and calls of stream functions. */
#include "node/cql/grammar.h"

static const struct {
    const char *keyword;
    weir_ast_select_kind kind;
} stream_operators[] = {
    {"ISTREAM", WEIR_AST_ISTREAM},
    {"DSTREAM", WEIR_AST_DSTREAM},
    {"RSTREAM", WEIR_AST_RSTREAM},
    {"CHANGES", WEIR_AST_CHANGES},
};

bool weir_parser_sees_application(const weir_parser *parser)
{
    if (!weir_token_is_name(parser->at))
        return weir_parser_sees(parser, "$*");
    const weir_token *next = parser->at + 1;
    if (weir_token_after(next, "[") && next->closer)
        next = &parser->tokens[next->closer + 1];
    return weir_token_after(next, "(") != NULL;
}

/* A parameter's word or duration is text here, as the functions take column names and durations. */
static weir_ast_expr *parse_constant(weir_parser *parser)
{
    const weir_token *token = parser->at;
    if (token->kind == WEIR_TOKEN_DURATION ||
        (token->kind == WEIR_TOKEN_NUMBER && token[1].kind == WEIR_TOKEN_WORD) ||
        weir_parser_sees(parser, "INTERVAL")) {
        weir_ast_name words = weir_parse_duration_text(parser);
        return weir_ast_make_literal(parser, WEIR_LITERAL_TEXT, words.text, words.span);
    }
    weir_ast_expr *constant = weir_parser_sees(parser, "-") && token[1].kind == WEIR_TOKEN_NUMBER
                                  ? weir_parse_unary(parser)
                                  : weir_parse_literal(parser);
    if (constant && constant->kind == WEIR_AST_LITERAL)
        return constant;
    if (constant)
        weir_parser_fail(parser, token->span, "a stream function takes only literals in [...]");
    weir_ast_name text = weir_parser_text(parser, "a constant");
    return weir_ast_make_literal(parser, WEIR_LITERAL_TEXT, text.text, text.span);
}

static weir_ast_select *parse_function(weir_parser *parser)
{
    /* Hitachi's $*group.function: a function's name is enough to find it. */
    if (weir_parser_accept(parser, "$*")) {
        weir_parser_word(parser, "a function's group");
        weir_parser_expect(parser, ".");
    }
    weir_ast_name name = weir_parser_word(parser, "a function's name");
    weir_ast_select *select = weir_ast_make_select(parser, WEIR_AST_FUNCTION, name.span);
    select->function = name.text;
    if (weir_parser_accept(parser, "[") && !weir_parser_accept(parser, "]")) {
        do
            WEIR_PUSH(parser->arena, select->constants, parse_constant(parser));
        while (weir_parser_accept(parser, ","));
        weir_parser_expect(parser, "]");
    }
    if (weir_parser_sees(parser, "( SELECT")) {
        weir_guess guess = {.typed = name.text};
        for (size_t i = 0; i < WEIR_LENGTH(stream_operators); i++)
            weir_guess_offer(&guess, stream_operators[i].keyword);
        weir_error *err = weir_parser_fail(
            parser, name.span, "\"%s\" cannot take a select: a stream function takes names",
            name.text);
        if (!weir_error_suggest(err, &guess))
            weir_error_hint(err, "register the select as a query, and pass that query's name");
    }
    select->streams = weir_parse_names(parser, "a stream or query");
    return select;
}

static weir_ast_select *parse_stream_operator(weir_parser *parser, weir_ast_select_kind kind)
{
    weir_ast_select *select = weir_ast_make_select(parser, kind, weir_parser_take(parser)->span);
    if (kind == WEIR_AST_RSTREAM && weir_parser_accept(parser, "[")) {
        select->period_ns = weir_parse_duration(parser, "the period of RSTREAM", false);
        weir_parser_expect(parser, "]");
    }
    select->left = weir_parse_bracketed_select(parser);
    return select;
}

weir_ast_select *weir_parse_query(weir_parser *parser)
{
    for (size_t i = 0; i < WEIR_LENGTH(stream_operators); i++)
        if (weir_parser_sees(parser, stream_operators[i].keyword))
            return parse_stream_operator(parser, stream_operators[i].kind);
    return weir_parser_sees_application(parser) ? parse_function(parser)
                                                : weir_parse_select(parser);
}
