/* FROM: its items, their aliases and windows, and the joins between them. */
#include "node/cql/grammar.h"
#include "node/cql/parser.h"

static void parse_alias(weir_parser *parser, weir_ast_from *from)
{
    if (from->alias.text)
        return;
    if (weir_parser_accept(parser, "AS")) {
        from->alias = weir_parser_name(parser, "an alias");
    } else if (weir_token_is_alias(parser->at)) {
        parser->alias = weir_parser_take(parser);
        from->alias = weir_token_name(parser->alias);
    }
}

static void parse_source(weir_parser *parser, weir_ast_from *from)
{
    weir_parser_refuse_lacking(parser);
    from->name.span = parser->at->span;
    weir_parser_spend(parser, (weir_cost){.from_items = 1}, from->name.span);
    if (weir_parser_accept(parser, "(")) {
        if (weir_token_is_name(parser->at) && !weir_parser_sees_application(parser) &&
            !weir_parser_sees(parser, "WITH"))
            weir_error_hint(weir_parser_expected(parser, "SELECT"),
                            "joins go from left to right and take no brackets; to join some "
                            "first, put them in a subquery");
        weir_parser_enter(parser);
        from->select = weir_parse_query(parser);
        weir_parser_leave(parser);
        weir_parser_expect(parser, ")");
    } else if (weir_parser_sees_application(parser)) {
        from->select = weir_parse_query(parser);
    } else {
        from->name = weir_parser_name(parser, "a stream, table or query");
    }
    parse_alias(parser, from);
    if (weir_parser_sees(parser, "["))
        from->window = weir_parse_window(parser);
    parse_alias(parser, from);
    if (weir_parser_sees(parser, "RANGE") || weir_parser_sees(parser, "ROWS"))
        weir_error_hint(weir_parser_expected(parser, "\"[\""),
                        "put a window in square brackets, as in [RANGE 1 MINUTE]");
}

static void parse_within(weir_parser *parser, weir_ast_from *from)
{
    if (!from->within && weir_parser_accept(parser, "WITHIN")) {
        from->within = true;
        from->within_ns = weir_parse_duration(parser, "WITHIN", true);
    }
}

static void parse_join_condition(weir_parser *parser, weir_ast_from *from)
{
    parse_within(parser, from);
    if (weir_parser_accept(parser, "ON"))
        from->on = weir_parse_expression(parser);
    else if (weir_parser_accept(parser, "USING"))
        from->using_columns = weir_parse_names(parser, "a column's name");
    else
        weir_parser_expected(parser, "ON or USING");
    parse_within(parser, from);
}

static bool accept_join(weir_parser *parser, weir_ast_join_kind *kind)
{
    if (weir_parser_accept(parser, ",") || weir_parser_accept(parser, "CROSS JOIN"))
        *kind = WEIR_AST_COMMA;
    else if (weir_parser_accept(parser, "JOIN") || weir_parser_accept(parser, "INNER JOIN"))
        *kind = WEIR_AST_INNER;
    else if (weir_parser_accept(parser, "LEFT JOIN") ||
             weir_parser_accept(parser, "LEFT OUTER JOIN"))
        *kind = WEIR_AST_LEFT;
    else
        return false;
    return true;
}

void weir_parse_from(weir_parser *parser, weir_ast_select *select)
{
    weir_ast_join_kind join = WEIR_AST_COMMA;
    do {
        if (select->from.count == WEIR_CQL_MOST_FROM_ITEMS)
            weir_parser_fail(parser, parser->at->span,
                             "this FROM has more than the limit of %d items",
                             WEIR_CQL_MOST_FROM_ITEMS);
        weir_ast_from from = {.join = join};
        parse_source(parser, &from);
        if (join != WEIR_AST_COMMA)
            parse_join_condition(parser, &from);
        WEIR_PUSH(parser->arena, select->from, from);
    } while (accept_join(parser, &join));
}
