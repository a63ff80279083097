/* Calls: plain ones, those for which SQL has words of its own, and what may follow an aggregate. */
#include <string.h>

#include "node/cql/grammar.h"
#include "node/cql/scan.h"

/* Reads what stands between the brackets, into a call that has its name. */
typedef void arguments_rule(weir_parser *parser, weir_ast_expr *call);

static void add_expression(weir_parser *parser, weir_ast_expr *call)
{
    weir_ast_add_argument(parser, call, weir_parse_expression(parser));
}

static void add_the_rest(weir_parser *parser, weir_ast_expr *call)
{
    while (weir_parser_accept(parser, ","))
        add_expression(parser, call);
}

static weir_ast_expr *one(weir_parser *parser, weir_span span)
{
    return weir_ast_make_literal(parser, WEIR_LITERAL_INTEGER, "1", span);
}

static void parse_plain(weir_parser *parser, weir_ast_expr *call)
{
    if (weir_parser_sees(parser, ")"))
        return;
    if (weir_parser_sees(parser, "* )")) {
        weir_ast_add_argument(
            parser, call,
            weir_ast_make(parser, WEIR_AST_STAR, "*", weir_parser_take(parser)->span));
        return;
    }
    call->distinct = weir_parser_accept(parser, "DISTINCT");
    if (!call->distinct && weir_parser_sees(parser, "ALL") && weir_token_is_alias(parser->at + 1))
        weir_parser_take(parser);
    add_expression(parser, call);
    add_the_rest(parser, call);
    if (weir_parser_sees(parser, "ORDER BY"))
        weir_error_hint(weir_parser_fail(parser, parser->at->span,
                                         "ORDER BY inside a call of %s is not supported",
                                         call->name),
                        "FIRST and LAST go by time; for another order, write ORDER BY ... LIMIT 1");
}

static void parse_cast(weir_parser *parser, weir_ast_expr *call)
{
    call->kind = WEIR_AST_CAST;
    add_expression(parser, call);
    weir_parser_expect(parser, "AS");
    call->type = weir_parse_type(parser);
}

static void parse_extract(weir_parser *parser, weir_ast_expr *call)
{
    weir_ast_name field = parser->at->kind == WEIR_TOKEN_STRING
                              ? weir_token_name(weir_parser_take(parser))
                              : weir_parser_word(parser, "a field such as HOUR");
    weir_ast_add_argument(parser, call,
                          weir_ast_make_literal(parser, WEIR_LITERAL_TEXT, field.text, field.span));
    weir_parser_expect(parser, "FROM");
    add_expression(parser, call);
}

static void parse_substring(weir_parser *parser, weir_ast_expr *call)
{
    add_expression(parser, call);
    if (weir_parser_accept(parser, "FROM"))
        add_expression(parser, call);
    else if (weir_parser_sees(parser, "FOR"))
        weir_ast_add_argument(parser, call, one(parser, call->span));
    if (weir_parser_accept(parser, "FOR"))
        add_expression(parser, call);
    add_the_rest(parser, call);
}

static void parse_position(weir_parser *parser, weir_ast_expr *call)
{
    weir_ast_add_argument(parser, call, weir_parse_term(parser));
    if (!weir_parser_accept(parser, ","))
        weir_parser_expect(parser, "IN");
    add_expression(parser, call);
}

/* TRIM([BOTH | LEADING | TRAILING] [characters] [FROM] text [, characters]) */
static void parse_trim(weir_parser *parser, weir_ast_expr *call)
{
    call->name = "btrim";
    /* Alone, any of the three words is a column. */
    if (parser->at->kind == WEIR_TOKEN_WORD && !weir_token_after(parser->at + 1, ")") &&
        !weir_token_after(parser->at + 1, ",")) {
        if (weir_parser_accept(parser, "LEADING"))
            call->name = "ltrim";
        else if (weir_parser_accept(parser, "TRAILING"))
            call->name = "rtrim";
        else
            weir_parser_accept(parser, "BOTH");
    }
    bool from = weir_parser_accept(parser, "FROM");
    weir_ast_expr *first = weir_parse_expression(parser);
    if (!from && weir_parser_accept(parser, "FROM"))
        add_expression(parser, call);
    weir_ast_add_argument(parser, call, first);
    add_the_rest(parser, call);
}

static const struct {
    const char *keyword;
    arguments_rule *parse;
} special_calls[] = {
    {"CAST", parse_cast},         {"EXTRACT", parse_extract}, {"SUBSTRING", parse_substring},
    {"POSITION", parse_position}, {"TRIM", parse_trim},
};

/* PERCENTILE_CONT(p) WITHIN GROUP (ORDER BY x) is PERCENTILE(x, p). */
static void parse_within_group(weir_parser *parser, weir_ast_expr *call)
{
    if (strcasecmp(call->name, "percentile_cont") != 0 || call->args.count != 1 || call->distinct ||
        call->args.items[0]->kind == WEIR_AST_STAR) {
        weir_error_hint(weir_parser_fail(parser, call->span,
                                         "%s with WITHIN GROUP is not supported in this form",
                                         call->name),
                        "write PERCENTILE(x, fraction), which interpolates");
        return;
    }
    weir_parser_expect(parser, "(");
    weir_parser_expect(parser, "ORDER BY");
    weir_ast_expr *fraction = call->args.items[0];
    call->name = "percentile";
    call->args.count = 0;
    add_expression(parser, call);
    if (!weir_parser_accept(parser, "ASC") && weir_parser_accept(parser, "DESC"))
        fraction =
            weir_ast_make_call(parser, "-", fraction->span, one(parser, call->span), fraction);
    weir_ast_add_argument(parser, call, fraction);
    weir_parser_expect(parser, ")");
}

static void parse_suffixes(weir_parser *parser, weir_ast_expr *call)
{
    if (weir_parser_accept(parser, "WITHIN GROUP"))
        parse_within_group(parser, call);
    if (weir_parser_accept(parser, "FILTER (")) {
        weir_parser_expect(parser, "WHERE");
        call->filter = weir_parse_expression(parser);
        weir_ast_raise(parser, call, call->filter->height);
        weir_parser_expect(parser, ")");
    }
    weir_parser_refuse_lacking(parser);
    const weir_token *next = weir_token_after(parser->at, "OVER");
    if (next && (weir_token_after(next, "(") || weir_token_is_name(next))) {
        weir_parser_take(parser);
        call->over = weir_parse_over(parser);
        for (size_t i = 0; i < call->over->partition.count; i++)
            weir_ast_raise(parser, call, call->over->partition.items[i]->height);
        for (size_t i = 0; i < call->over->order.count; i++)
            weir_ast_raise(parser, call, call->over->order.items[i].expr->height);
    }
}

weir_ast_expr *weir_parse_call(weir_parser *parser)
{
    const weir_token *name = parser->at;
    /* Operators are calls too, under names that quotes or a parameter must not reach. */
    const weir_token unquoted[] = {{.kind = WEIR_TOKEN_WORD, .text = name->text}, {0}};
    if (name->text[weir_scan_name(name->text)] || !weir_token_is_name(unquoted) ||
        weir_token_after(unquoted, "IN") || weir_token_after(unquoted, "BETWEEN"))
        weir_parser_fail(parser, name->span, "\"%s\" is not the name of a function", name->text);

    arguments_rule *parse = parse_plain;
    for (size_t i = 0; i < WEIR_LENGTH(special_calls); i++)
        if (weir_parser_sees(parser, special_calls[i].keyword))
            parse = special_calls[i].parse;
    weir_ast_expr *call = weir_ast_make(parser, WEIR_AST_CALL, name->text, name->span);
    weir_parser_take(parser);
    weir_parser_expect(parser, "(");
    weir_parser_enter(parser);
    parse(parser, call);
    weir_parser_expect(parser, ")");
    if (parse == parse_plain)
        parse_suffixes(parser, call);
    weir_parser_leave(parser);
    return call;
}
