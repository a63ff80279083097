/* The operators, from the loosest to the tightest, with PostgreSQL's precedence. */
#include <string.h>

#include "node/cql/grammar.h"

typedef weir_ast_expr *rule(weir_parser *parser);

typedef struct {
    const char *phrase, *name;
    int level;
} binary_operator;

enum { MATCH_LEVEL = 1, SUM_LEVEL, PRODUCT_LEVEL, POWER_LEVEL, ZONE_LEVEL };

static const binary_operator arithmetic[] = {
    {"||", "||", MATCH_LEVEL},
    {"~", "regexp_like", MATCH_LEVEL},
    {"~*", "regexp_like", MATCH_LEVEL},
    {"!~", "regexp_like", MATCH_LEVEL},
    {"!~*", "regexp_like", MATCH_LEVEL},
    {"+", "+", SUM_LEVEL},
    {"-", "-", SUM_LEVEL},
    {"*", "*", PRODUCT_LEVEL},
    {"/", "/", PRODUCT_LEVEL},
    {"%", "%", PRODUCT_LEVEL},
    {"^", "power", POWER_LEVEL},
    {"AT TIME ZONE", "timezone", ZONE_LEVEL},
};

static const binary_operator comparisons[] = {
    {"=", "=", 0},   {"<>", "<>", 0}, {"!=", "<>", 0}, {"<", "<", 0},
    {"<=", "<=", 0}, {">", ">", 0},   {">=", ">=", 0},
};

static const binary_operator *next_of(const weir_parser *parser, const binary_operator *operators,
                                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (weir_parser_sees(parser, operators[i].phrase))
            return &operators[i];
    return NULL;
}

static weir_ast_expr *nested(weir_parser *parser, rule *parse)
{
    weir_parser_enter(parser);
    weir_ast_expr *node = parse(parser);
    weir_parser_leave(parser);
    return node;
}

static weir_ast_expr *negated_if(weir_parser *parser, bool negated, weir_ast_expr *node)
{
    return negated ? weir_ast_make_call(parser, "not", node->span, node, NULL) : node;
}

/* Parses what something is compared with. Only here is a parameter's unquoted value taken for text:
 * elsewhere that would turn a misspelt column into a constant. */
static weir_ast_expr *compared(weir_parser *parser, rule *parse)
{
    const weir_token *first = parser->at;
    if (first->kind == WEIR_TOKEN_LOOSE)
        return weir_ast_make_literal(parser, WEIR_LITERAL_TEXT, weir_parser_take(parser)->text,
                                     first->span);
    weir_ast_expr *node = parse(parser);
    if (first->bare && parser->at == first + 1)
        node->or_text = true;
    return node;
}

weir_ast_expr *weir_parse_unary(weir_parser *parser)
{
    const weir_token *first = parser->at;
    if (weir_parser_accept(parser, "+"))
        return nested(parser, weir_parse_unary);
    if (weir_parser_accept(parser, "-")) {
        weir_ast_expr *value = nested(parser, weir_parse_unary);
        /* One literal, or the least BIGINT could not be written. */
        if (first[1].kind != WEIR_TOKEN_NUMBER || parser->at != first + 2 || *value->name == '-' ||
            value->kind != WEIR_AST_LITERAL)
            return weir_ast_make_call(parser, "negate", first->span, value, NULL);
        value->name = weir_arena_format(parser->arena, "-%s", value->name);
        value->span.size += value->span.offset - first->span.offset;
        value->span.offset = first->span.offset;
        return value;
    }
    weir_ast_expr *node = weir_parse_operand(parser);
    while (weir_parser_sees(parser, "::")) {
        weir_span span = weir_parser_take(parser)->span;
        node = weir_ast_make_cast(parser, node, weir_parse_type(parser), span);
    }
    return node;
}

static weir_ast_expr *parse_arithmetic(weir_parser *parser, int least_level)
{
    weir_ast_expr *left = weir_parse_unary(parser);
    for (;;) {
        const binary_operator *found = next_of(parser, arithmetic, WEIR_LENGTH(arithmetic));
        if (!found || found->level < least_level)
            return left;
        weir_span span = parser->at->span;
        weir_parser_expect(parser, found->phrase);
        if (found->level == ZONE_LEVEL) {
            left = weir_ast_make_call(parser, found->name, span, compared(parser, weir_parse_unary),
                                      left);
            continue;
        }
        weir_ast_expr *right = parse_arithmetic(parser, found->level + 1);
        left = weir_ast_make_call(parser, found->name, span, left, right);
        if (strstr(found->phrase, "~*"))
            weir_ast_add_argument(parser, left,
                                  weir_ast_make_literal(parser, WEIR_LITERAL_TEXT, "i", span));
        left = negated_if(parser, *found->phrase == '!', left);
    }
}

weir_ast_expr *weir_parse_term(weir_parser *parser)
{
    return parse_arithmetic(parser, MATCH_LEVEL);
}

static weir_ast_expr *parse_in(weir_parser *parser, weir_ast_expr *value, weir_span span)
{
    if (weir_parser_sees_subquery(parser)) {
        weir_ast_expr *node = weir_parse_subquery(parser, WEIR_AST_IN);
        node->span = span;
        weir_ast_add_argument(parser, node, value);
        return node;
    }
    weir_ast_expr *node = weir_ast_make_call(parser, "in", span, value, NULL);
    weir_parser_expect(parser, "(");
    weir_parser_enter(parser);
    do
        weir_ast_add_argument(parser, node, compared(parser, weir_parse_expression));
    while (weir_parser_accept(parser, ","));
    weir_parser_leave(parser);
    weir_parser_expect(parser, ")");
    return node;
}

/* [NOT] IN, BETWEEN, LIKE and ILIKE. */
static weir_ast_expr *parse_predicate(weir_parser *parser)
{
    weir_ast_expr *node = weir_parse_term(parser);
    weir_parser_refuse_lacking(parser);
    bool negated = weir_parser_accept(parser, "NOT");
    weir_parser_refuse_lacking(parser);
    weir_span span = parser->at->span;
    bool ignores_case = weir_parser_sees(parser, "ILIKE");
    if (weir_parser_accept(parser, "IN")) {
        node = parse_in(parser, node, span);
    } else if (weir_parser_accept(parser, "BETWEEN")) {
        node = weir_ast_make_call(parser, "between", span, node, compared(parser, weir_parse_term));
        weir_parser_expect(parser, "AND");
        weir_ast_add_argument(parser, node, compared(parser, weir_parse_term));
    } else if (weir_parser_accept(parser, "LIKE") || weir_parser_accept(parser, "ILIKE")) {
        node = weir_ast_make_call(parser, ignores_case ? "ilike" : "like", span, node,
                                  compared(parser, weir_parse_term));
        if (weir_parser_accept(parser, "ESCAPE"))
            weir_ast_add_argument(parser, node, weir_parse_term(parser));
    } else if (negated) {
        bool null = weir_parser_sees(parser, "NULL");
        weir_error *err = weir_parser_expected(parser, "IN, BETWEEN, LIKE or ILIKE after NOT");
        if (null)
            weir_error_hint(err, "write IS NOT NULL");
    }
    return negated_if(parser, negated, node);
}

/* = ANY (select) is IN, and <> ALL (select) is NOT IN. */
static weir_ast_expr *parse_quantified(weir_parser *parser, weir_ast_expr *left, const char *name)
{
    bool all = weir_parser_sees(parser, "ALL");
    const weir_token *word = weir_parser_take(parser);
    if (strcmp(name, all ? "<>" : "=") != 0)
        weir_error_hint(
            weir_parser_fail(parser, word->span, "%s %s is not supported", name, word->text),
            "write IN or NOT IN, or compare with the subquery's MIN or MAX");
    if (!weir_parser_sees_subquery(parser))
        weir_error_hint(weir_parser_fail(parser, word->span, "%s needs a subquery", word->text),
                        "to test against a list, write IN (a, b, ...)");
    return negated_if(parser, all, parse_in(parser, left, word->span));
}

static weir_ast_expr *parse_comparison(weir_parser *parser)
{
    weir_ast_expr *left = parse_predicate(parser);
    const binary_operator *found = next_of(parser, comparisons, WEIR_LENGTH(comparisons));
    if (!found)
        return left;
    weir_span span = weir_parser_take(parser)->span;
    if (weir_parser_sees(parser, "ANY (") || weir_parser_sees(parser, "SOME (") ||
        weir_parser_sees(parser, "ALL ("))
        return parse_quantified(parser, left, found->name);
    left = weir_ast_make_call(parser, found->name, span, left, compared(parser, parse_predicate));
    if (next_of(parser, comparisons, WEIR_LENGTH(comparisons)))
        weir_error_hint(weir_parser_fail(parser, parser->at->span,
                                         "\"%s\" cannot follow another comparison",
                                         parser->at->text),
                        "join the comparisons with AND, or write BETWEEN");
    return left;
}

static weir_ast_expr *parse_is(weir_parser *parser)
{
    weir_ast_expr *node = parse_comparison(parser);
    while (weir_parser_sees(parser, "IS")) {
        weir_span span = weir_parser_take(parser)->span;
        bool negated = weir_parser_accept(parser, "NOT");
        if (weir_parser_accept(parser, "NULL") || weir_parser_accept(parser, "UNKNOWN")) {
            node = weir_ast_make_call(parser, "is null", span, node, NULL);
        } else if (weir_parser_accept(parser, "DISTINCT FROM")) {
            node = weir_ast_make_call(parser, "is distinct from", span, node,
                                      compared(parser, parse_comparison));
        } else if (weir_parser_sees(parser, "TRUE") || weir_parser_sees(parser, "FALSE")) {
            node = weir_ast_make_call(parser, "is distinct from", span, node,
                                      weir_parse_literal(parser));
            negated = !negated;
        } else {
            weir_parser_expected(parser, "NULL, TRUE, FALSE or DISTINCT FROM after IS");
        }
        node = negated_if(parser, negated, node);
    }
    return node;
}

static weir_ast_expr *parse_not(weir_parser *parser)
{
    weir_span span = parser->at->span;
    if (!weir_parser_accept(parser, "NOT"))
        return parse_is(parser);
    return weir_ast_make_call(parser, "not", span, nested(parser, parse_not), NULL);
}

/* A chain of AND or of OR is one call, however long it is. */
static weir_ast_expr *parse_chain(weir_parser *parser, const char *keyword, const char *name,
                                  rule *parse)
{
    weir_ast_expr *first = parse(parser);
    weir_span span = parser->at->span;
    if (!weir_parser_accept(parser, keyword))
        return first;
    weir_ast_expr *node = weir_ast_make_call(parser, name, span, first, NULL);
    do
        weir_ast_add_argument(parser, node, parse(parser));
    while (weir_parser_accept(parser, keyword));
    return node;
}

static weir_ast_expr *parse_and(weir_parser *parser)
{
    return parse_chain(parser, "AND", "and", parse_not);
}

weir_ast_expr *weir_parse_expression(weir_parser *parser)
{
    return parse_chain(parser, "OR", "or", parse_and);
}

weir_ast_exprs weir_parse_expressions(weir_parser *parser)
{
    weir_ast_exprs list = {0};
    do
        WEIR_PUSH(parser->arena, list, weir_parse_expression(parser));
    while (weir_parser_more(parser, list.count));
    return list;
}

weir_ast_orders weir_parse_orders(weir_parser *parser)
{
    weir_ast_orders list = {0};
    do {
        weir_ast_order order = {.expr = weir_parse_expression(parser)};
        order.descending = !weir_parser_accept(parser, "ASC") && weir_parser_accept(parser, "DESC");
        if (weir_parser_accept(parser, "NULLS FIRST"))
            order.nulls = WEIR_AST_NULLS_FIRST;
        else if (weir_parser_accept(parser, "NULLS LAST"))
            order.nulls = WEIR_AST_NULLS_LAST;
        WEIR_PUSH(parser->arena, list, order);
    } while (weir_parser_more(parser, list.count));
    return list;
}
