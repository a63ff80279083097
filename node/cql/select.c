/* Selects: their clauses, and the set operations that join them. */
#include "node/cql/grammar.h"

static bool is_set_operator(const weir_token *token)
{
    return weir_token_after(token, "UNION") || weir_token_after(token, "EXCEPT") ||
           weir_token_after(token, "INTERSECT");
}

bool weir_parser_sees_subquery(const weir_parser *parser)
{
    const weir_token *token = weir_token_after(parser->at, "(");
    for (; token && weir_token_after(token, "("); token++) {
        const weir_token *next = &parser->tokens[token->closer + 1];
        if (!token->closer ||
            !(is_set_operator(next) || weir_token_after(next, ")") ||
              weir_token_after(next, "ORDER BY") || weir_token_after(next, "LIMIT")))
            return false;
    }
    return token && (weir_token_after(token, "SELECT") ||
                     (weir_token_after(token, "WITH") && weir_token_is_alias(token + 1)));
}

weir_ast_names weir_parse_names(weir_parser *parser, const char *what)
{
    weir_ast_names names = {0};
    weir_parser_expect(parser, "(");
    do
        WEIR_PUSH(parser->arena, names, weir_parser_name(parser, what));
    while (weir_parser_more(parser, names.count));
    weir_parser_expect(parser, ")");
    return names;
}

static weir_ast_item parse_item(weir_parser *parser)
{
    weir_ast_item item = {0};
    const char *qualifier = NULL;
    weir_span span = parser->at->span;
    if (weir_token_is_name(parser->at) && weir_token_after(parser->at + 1, ". *")) {
        qualifier = weir_parser_take(parser)->text;
        weir_parser_take(parser);
    }
    if (weir_parser_accept(parser, "*")) {
        item.expr = weir_ast_make(parser, WEIR_AST_STAR, "*", span);
        item.expr->qualifier = qualifier;
        return item;
    }
    item.expr = weir_parse_expression(parser);
    /* Without AS, a word is an alias only if the item ends there: FORM s is then a clear error. */
    if (weir_parser_accept(parser, "AS") ||
        (weir_token_is_name(parser->at) &&
         (weir_token_after(parser->at + 1, ",") || weir_token_after(parser->at + 1, "FROM"))))
        item.alias = weir_parser_word(parser, "a name for the column");
    return item;
}

static void parse_limit(weir_parser *parser, weir_ast_select *select)
{
    weir_span span = parser->at->span;
    bool ordered = weir_parser_accept(parser, "ORDER BY");
    if (select->limited && (ordered || weir_parser_sees(parser, "LIMIT")))
        weir_error_hint(weir_parser_fail(parser, span, "this select has a LIMIT already"),
                        "put it in the FROM of another select");
    if (ordered)
        select->order_by = weir_parse_orders(parser);
    if (weir_parser_accept(parser, "LIMIT")) {
        select->limited = true;
        select->limit = weir_parser_count(parser, "LIMIT", 0, INT64_MAX);
        if (weir_parser_accept(parser, "BY"))
            select->limit_by = weir_parse_expressions(parser);
    } else if (ordered && (parser->at->kind == WEIR_TOKEN_END || weir_parser_sees(parser, ";") ||
                           weir_parser_sees(parser, ")"))) {
        weir_error_hint(weir_parser_fail(parser, span, "ORDER BY needs a LIMIT"),
                        "results come in time order; ORDER BY ... LIMIT n keeps the top n rows");
    } else if (ordered) {
        weir_parser_expected(parser, "LIMIT");
    }
    if ((ordered || select->limited) && is_set_operator(parser->at) &&
        !weir_token_after(parser->at - 1, ")"))
        weir_error_hint(
            weir_parser_fail(parser, parser->at->span, "%s cannot follow LIMIT", parser->at->text),
            "put the select that has the LIMIT in brackets");
}

/* `alone` says that no set operator came before it, so that an ORDER BY may be its own. */
static weir_ast_select *parse_plain_select(weir_parser *parser, bool alone)
{
    weir_ast_select *select = weir_ast_make_select(parser, WEIR_AST_SELECT, parser->at->span);
    weir_parser_expect(parser, "SELECT");
    weir_parser_spend(parser, (weir_cost){.selects = 1}, select->span);
    weir_named_overs outer_overs = parser->overs;
    parser->overs = (weir_named_overs){0};

    weir_parser_refuse_lacking(parser);
    select->distinct = weir_parser_accept(parser, "DISTINCT");
    if (!select->distinct && weir_parser_sees(parser, "ALL") &&
        (weir_token_is_alias(parser->at + 1) || weir_parser_sees(parser, "ALL *")))
        weir_parser_take(parser);
    do
        WEIR_PUSH(parser->arena, select->items, parse_item(parser));
    while (weir_parser_more(parser, select->items.count));
    if (!weir_parser_accept(parser, "FROM"))
        weir_parser_expected(parser, "\",\" or FROM");
    weir_parse_from(parser, select);
    if (weir_parser_accept(parser, "WHERE"))
        select->where = weir_parse_expression(parser);
    if (weir_parser_accept(parser, "GROUP BY"))
        select->group_by = weir_parse_expressions(parser);
    if (weir_parser_accept(parser, "HAVING"))
        select->having = weir_parse_expression(parser);
    weir_named_overs windows = weir_parse_window_clause(parser);
    if (alone)
        parse_limit(parser, select);

    weir_resolve_overs(parser, windows);
    parser->overs = outer_overs;
    return select;
}

weir_ast_select *weir_parse_bracketed_select(weir_parser *parser)
{
    weir_parser_expect(parser, "(");
    weir_parser_enter(parser);
    weir_ast_select *select = weir_parse_select(parser);
    weir_parser_leave(parser);
    weir_parser_expect(parser, ")");
    return select;
}

static weir_ast_select *parse_set_operand(weir_parser *parser, bool alone)
{
    if (weir_parser_sees(parser, "WITH"))
        weir_error_hint(
            weir_parser_fail(parser, parser->at->span, "WITH before a select is not supported"),
            "register each part as a query: a query may read those above it");
    if (weir_parser_sees_application(parser))
        weir_error_hint(weir_parser_expected(parser, "SELECT"),
                        "register it as a query of its own, or put it in a select's FROM");
    return weir_parser_sees(parser, "(") ? weir_parse_bracketed_select(parser)
                                         : parse_plain_select(parser, alone);
}

/* Takes a set operator, if one of that precedence comes next. */
static weir_ast_select *accept_set_operator(weir_parser *parser, bool tight, weir_ast_select *left)
{
    weir_parser_refuse_lacking(parser);
    weir_span span = parser->at->span;
    weir_ast_select_kind kind = tight ? WEIR_AST_INTERSECT : WEIR_AST_UNION;
    if (!tight && weir_parser_accept(parser, "EXCEPT"))
        kind = WEIR_AST_EXCEPT;
    else if (!weir_parser_accept(parser, tight ? "INTERSECT" : "UNION"))
        return NULL;
    weir_ast_select *select = weir_ast_make_select(parser, kind, span);
    select->left = left;
    select->all = !weir_parser_accept(parser, "DISTINCT") && weir_parser_accept(parser, "ALL");
    return select;
}

static weir_ast_select *parse_intersections(weir_parser *parser, bool alone)
{
    weir_ast_select *select = parse_set_operand(parser, alone);
    for (weir_ast_select *next; (next = accept_set_operator(parser, true, select)); select = next)
        next->right = parse_set_operand(parser, false);
    return select;
}

weir_ast_select *weir_parse_select(weir_parser *parser)
{
    weir_ast_select *select = parse_intersections(parser, true);
    for (weir_ast_select *next; (next = accept_set_operator(parser, false, select)); select = next)
        next->right = parse_intersections(parser, false);
    if (weir_parser_sees(parser, "ORDER BY") || weir_parser_sees(parser, "LIMIT")) {
        size_t uses = parser->overs.count;
        parse_limit(parser, select);
        if (parser->overs.count > uses)
            weir_parser_fail(parser, parser->overs.items[uses].name.span,
                             "a named window cannot be used outside its select");
    }
    return select;
}
