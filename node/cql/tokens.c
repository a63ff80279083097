#include "node/cql/tokens.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "node/cql/parser.h"

/* Only these need quotes to be the name of a column. */
static const char *const reserved[] = {"AND",   "AS",   "CASE",   "DISTINCT",  "ELSE",    "EXCEPT",
                                       "FALSE", "FROM", "HAVING", "INTERSECT", "JOIN",    "NOT",
                                       "NULL",  "ON",   "OR",     "SELECT",    "THEN",    "TRUE",
                                       "UNION", "WHEN", "WHERE",  "GROUP BY",  "ORDER BY"};

/* These may follow an operand or a stream, so there they are no alias without AS. */
static const char *const followers[] = {"ASC",     "AT TIME",
                                        "BETWEEN", "BY",
                                        "CROSS",   "DESC",
                                        "END",     "ESCAPE",
                                        "FETCH",   "FOR",
                                        "FULL",    "ILIKE",
                                        "IN",      "INNER",
                                        "INTO",    "IS",
                                        "LEFT",    "LIKE",
                                        "LIMIT",   "NATURAL",
                                        "NULLS",   "OFFSET",
                                        "OUTER",   "QUALIFY",
                                        "RANGE",   "REGISTER",
                                        "RIGHT",   "ROWS",
                                        "SESSION", "USING",
                                        "WINDOW",  "WITHIN",
                                        "EMIT",    "MATCH_RECOGNIZE"};

const weir_token *weir_token_after(const weir_token *token, const char *phrase)
{
    for (;; token++, phrase++) {
        if (token->kind != WEIR_TOKEN_WORD && token->kind != WEIR_TOKEN_SYMBOL)
            return NULL;
        for (const char *text = token->text; *text; text++, phrase++)
            if (toupper((unsigned char)*text) != *phrase)
                return NULL;
        if (*phrase != ' ')
            return *phrase ? NULL : token + 1;
    }
}

static bool starts_any(const weir_token *token, const char *const *phrases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (weir_token_after(token, phrases[i]))
            return true;
    return false;
}

bool weir_token_is_name(const weir_token *token)
{
    return token->kind == WEIR_TOKEN_NAME ||
           (token->kind == WEIR_TOKEN_WORD && !starts_any(token, reserved, WEIR_LENGTH(reserved)));
}

bool weir_token_is_alias(const weir_token *token)
{
    return weir_token_is_name(token) && !starts_any(token, followers, WEIR_LENGTH(followers));
}

weir_ast_name weir_token_name(const weir_token *token)
{
    return (weir_ast_name){token->text, token->span};
}

const weir_token *weir_parser_take(weir_parser *self)
{
    self->tried_count = 0;
    return self->at->kind == WEIR_TOKEN_END ? self->at : self->at++;
}

bool weir_parser_sees(const weir_parser *self, const char *phrase)
{
    return weir_token_after(self->at, phrase) != NULL;
}

bool weir_parser_accept(weir_parser *self, const char *phrase)
{
    const weir_token *next = weir_token_after(self->at, phrase);
    if (next) {
        self->at = next;
        self->tried_count = 0;
    } else if (self->tried_count < WEIR_LENGTH(self->tried)) {
        self->tried[self->tried_count++] = phrase;
    }
    return next != NULL;
}

void weir_parser_expect(weir_parser *self, const char *phrase)
{
    if (weir_parser_accept(self, phrase))
        return;
    char what[32];
    snprintf(what, sizeof what, isalpha((unsigned char)*phrase) ? "%s" : "\"%s\"", phrase);
    weir_parser_expected(self, what);
}

bool weir_parser_more(weir_parser *self, size_t count)
{
    if (count == WEIR_MOST_COLUMNS && weir_parser_sees(self, ","))
        weir_parser_fail(self, self->at[1].span, "this list has more than the limit of %d items",
                         WEIR_MOST_COLUMNS);
    return weir_parser_accept(self, ",");
}

weir_ast_name weir_parser_word(weir_parser *self, const char *what)
{
    if (self->at->kind != WEIR_TOKEN_WORD && self->at->kind != WEIR_TOKEN_NAME)
        weir_parser_expected(self, what);
    return weir_token_name(weir_parser_take(self));
}

weir_ast_name weir_parser_name(weir_parser *self, const char *what)
{
    const weir_token *token = self->at;
    if (token->kind == WEIR_TOKEN_WORD && !weir_token_is_name(token)) {
        bool stray_comma = token > self->tokens && weir_token_after(token - 1, ",");
        weir_error_hint(weir_parser_expected(self, what),
                        "%sif it is a name, put it in double quotes",
                        stray_comma ? "remove the comma before it; or " : "");
    }
    return weir_parser_word(self, what);
}

weir_ast_name weir_parser_text(weir_parser *self, const char *what)
{
    const weir_token *token = self->at;
    if (token->kind != WEIR_TOKEN_STRING && token->kind != WEIR_TOKEN_LOOSE && !token->bare)
        weir_error_hint(weir_parser_expected(self, what), "write it in 'single quotes'");
    return weir_token_name(weir_parser_take(self));
}

int64_t weir_parser_count(weir_parser *self, const char *what, int64_t least, int64_t most)
{
    const weir_token *start = self->at;
    bool negative = weir_parser_accept(self, "-");
    if (self->at->kind != WEIR_TOKEN_NUMBER || self->at->suffix == 'D') {
        weir_parser_expected(self, weir_arena_format(self->arena, "a whole number for %s", what));
        return least;
    }
    const char *text =
        weir_arena_format(self->arena, "%s%s", negative ? "-" : "", weir_parser_take(self)->text);
    char *end;
    errno = 0;
    int64_t count = strtoll(text, &end, 10);
    if (*end)
        weir_parser_fail(self, start->span, "%s must be a whole number, not %.40s", what, text);
    else if (count < least)
        weir_parser_fail(self, start->span, "%s must be at least %" PRId64 ", not %.40s", what,
                         least, text);
    else if (errno || count > most)
        weir_parser_fail(self, start->span, "%s must be at most %" PRId64 ", not %.40s", what, most,
                         text);
    return self->failed ? least : count;
}

void weir_parser_enter(weir_parser *self)
{
    if (++self->nesting > WEIR_CQL_MOST_NESTING)
        weir_parser_fail(self, self->at->span, "the nesting here is deeper than the limit of %d",
                         WEIR_CQL_MOST_NESTING);
}

void weir_parser_leave(weir_parser *self)
{
    self->nesting--;
}

void weir_parser_spend(weir_parser *self, weir_cost cost, weir_span span)
{
    weir_error *err = NULL;
    if ((self->cost.nodes += cost.nodes) > WEIR_CQL_MOST_NODES)
        err = weir_parser_fail(self, span, "the expressions have more than the limit of %d parts",
                               WEIR_CQL_MOST_NODES);
    if ((self->cost.selects += cost.selects) > WEIR_CQL_MOST_SELECTS)
        err = weir_parser_fail(self, span, "this query has more than the limit of %d selects",
                               WEIR_CQL_MOST_SELECTS);
    if ((self->cost.from_items += cost.from_items) > WEIR_CQL_MOST_ALL_FROM_ITEMS)
        err = weir_parser_fail(self, span, "this query has more than the limit of %d FROM items",
                               WEIR_CQL_MOST_ALL_FROM_ITEMS);
    if (err)
        weir_error_hint(err, "register its parts as queries: a query may read those above it");
}

weir_cost weir_parser_spent_since(const weir_parser *self, weir_cost before)
{
    return (weir_cost){self->cost.nodes - before.nodes, self->cost.selects - before.selects,
                       self->cost.from_items - before.from_items};
}
