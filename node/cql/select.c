/* Queries: selects, their FROM, the set operations, and the ways back to streams. */
#include "node/cql/grammar.h"
#include "node/cql/parser.h"

static const struct {
    const char *keyword;
    weir_ast_select_kind kind;
} stream_operators[] = {
    {"ISTREAM", WEIR_AST_ISTREAM},
    {"DSTREAM", WEIR_AST_DSTREAM},
    {"RSTREAM", WEIR_AST_RSTREAM},
    {"CHANGES", WEIR_AST_CHANGES},
};

static weir_ast_select *new_select(weir_parser *parser, weir_ast_select_kind kind, weir_span span)
{
    weir_ast_select *select = WEIR_NEW(parser->arena, weir_ast_select, 1);
    *select = (weir_ast_select){.kind = kind, .span = span};
    return select;
}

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

/* Whether a name starts `name (` or `name [...] (`, as no stream with a window does. */
static bool sees_application(const weir_parser *parser)
{
    if (!weir_token_is_name(parser->at))
        return weir_parser_sees(parser, "$*");
    const weir_token *next = parser->at + 1;
    if (weir_token_after(next, "[") && next->closer)
        next = &parser->tokens[next->closer + 1];
    return weir_token_after(next, "(") != NULL;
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
        if (weir_token_is_name(parser->at) && !sees_application(parser) &&
            !weir_parser_sees(parser, "WITH"))
            weir_error_hint(weir_parser_expected(parser, "SELECT"),
                            "joins go from left to right and take no brackets; to join some "
                            "first, put them in a subquery");
        weir_parser_enter(parser);
        from->select = weir_parse_query(parser);
        weir_parser_leave(parser);
        weir_parser_expect(parser, ")");
    } else if (sees_application(parser)) {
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

static void parse_from(weir_parser *parser, weir_ast_select *select)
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
    weir_ast_select *select = new_select(parser, WEIR_AST_SELECT, parser->at->span);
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
    parse_from(parser, select);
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

static weir_ast_select *parse_bracketed_select(weir_parser *parser)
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
    if (sees_application(parser))
        weir_error_hint(weir_parser_expected(parser, "SELECT"),
                        "register it as a query of its own, or put it in a select's FROM");
    return weir_parser_sees(parser, "(") ? parse_bracketed_select(parser)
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
    weir_ast_select *select = new_select(parser, kind, span);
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
    weir_ast_select *select = new_select(parser, WEIR_AST_FUNCTION, name.span);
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
    weir_ast_select *select = new_select(parser, kind, weir_parser_take(parser)->span);
    if (kind == WEIR_AST_RSTREAM && weir_parser_accept(parser, "[")) {
        select->period_ns = weir_parse_duration(parser, "the period of RSTREAM", false);
        weir_parser_expect(parser, "]");
    }
    select->left = parse_bracketed_select(parser);
    return select;
}

weir_ast_select *weir_parse_query(weir_parser *parser)
{
    for (size_t i = 0; i < WEIR_LENGTH(stream_operators); i++)
        if (weir_parser_sees(parser, stream_operators[i].keyword))
            return parse_stream_operator(parser, stream_operators[i].kind);
    return sees_application(parser) ? parse_function(parser) : weir_parse_select(parser);
}
