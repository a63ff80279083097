#include "node/cql/tokens.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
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

#define USE_WINDOW "give the stream a window, such as [RANGE 1 MINUTE SLIDE 1 MINUTE]"
#define USE_TOTALS "register a query for each level of totals"
#define USE_FRAME "write ROWS or RANGE BETWEEN ... PRECEDING AND CURRENT ROW"

/* What SQL users may type, and what to do instead. */
static const struct {
    const char *phrase, *name, *hint;
} lacking[] = {
    {"RIGHT JOIN", "RIGHT JOIN", "swap the sides and write LEFT JOIN"},
    {"RIGHT OUTER", "RIGHT JOIN", "swap the sides and write LEFT JOIN"},
    {"FULL JOIN", "FULL JOIN", "add the other side's rows to a LEFT JOIN with UNION ALL"},
    {"FULL OUTER", "FULL JOIN", "add the other side's rows to a LEFT JOIN with UNION ALL"},
    {"NATURAL JOIN", "NATURAL JOIN", "name the columns with JOIN ... USING (column, ...)"},
    {"NATURAL LEFT", "NATURAL JOIN", "name the columns with JOIN ... USING (column, ...)"},
    {"LATERAL (", "LATERAL", "write a join, or a subquery in WHERE"},
    {"VALUES (", "VALUES", "put the rows in a file, and read it with REGISTER TABLE"},
    {"EXCEPT ALL", "EXCEPT ALL", "EXCEPT works on sets; NOT EXISTS keeps the copies of a row"},
    {"INTERSECT ALL", "INTERSECT ALL", "INTERSECT works on sets; EXISTS keeps the copies of a row"},
    {"DISTINCT ON", "DISTINCT ON", "write ORDER BY ... LIMIT 1 BY key"},
    {"ROLLUP (", "ROLLUP", USE_TOTALS},
    {"CUBE (", "CUBE", USE_TOTALS},
    {"GROUPING SETS", "GROUPING SETS", USE_TOTALS},
    {"TUMBLE (", "TUMBLE", USE_WINDOW},
    {"HOP (", "HOP", USE_WINDOW},
    {"SIMILAR TO", "SIMILAR TO", "write LIKE, or ~ with a regular expression"},
    {"NOT SIMILAR TO", "SIMILAR TO", "write NOT LIKE, or !~ with a regular expression"},
    {"BETWEEN SYMMETRIC", "BETWEEN SYMMETRIC", "write BETWEEN LEAST(a, b) AND GREATEST(a, b)"},
    {"IGNORE NULLS", "IGNORE NULLS", "use LAST(x) FILTER (WHERE x IS NOT NULL)"},
    {"ARRAY [", "ARRAY", "to test against a list, write IN (a, b, ...)"},
    {"WITH TIES", "WITH TIES", "ties go to the row whose selected columns sort first"},
    /* A single word may be a name, so these count only where nothing else fits. */
    {"==", "==", "write ="},
    {"OFFSET", "OFFSET", "take the top n and the top m as two selects, and join them with EXCEPT"},
    {"FETCH", "FETCH", "write LIMIT n"},
    {"QUALIFY", "QUALIFY", "put the select in FROM, and filter it with WHERE"},
    {"EMIT", "EMIT", "put the select in ISTREAM (...), DSTREAM, RSTREAM or CHANGES"},
    {"MATCH_RECOGNIZE", "MATCH_RECOGNIZE", "use LAG, JOIN ... WITHIN or a stream function"},
    {"COLLATE", "COLLATE", "text is compared bytewise; lower(x) ignores case"},
    {"GROUPS", "a GROUPS frame", USE_FRAME},
    {"EXCLUDE", "EXCLUDE", "to leave out the current tuple, end the frame at 1 PRECEDING"},
    {"INTO", "INTO", "say where a query's results go with -o QUERY=URI"},
};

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

weir_error *weir_parser_fail(weir_parser *self, weir_span span, const char *format, ...)
{
    if (self->failed)
        return &self->later_err;
    char message[sizeof self->err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    weir_fail_at(self->err, span, "%s", message);
    self->failed = true;
    while (self->at->kind != WEIR_TOKEN_END)
        self->at++;
    return self->err;
}

static void refuse_lacking(weir_parser *self, bool names_too)
{
    for (size_t i = 0; i < WEIR_LENGTH(lacking); i++) {
        const weir_token *next = weir_token_after(self->at, lacking[i].phrase);
        if (next && (names_too || next > self->at + 1))
            weir_error_hint(
                weir_parser_fail(self, self->at->span, "%s is not supported", lacking[i].name),
                "%s", lacking[i].hint);
    }
}

void weir_parser_refuse_lacking(weir_parser *self)
{
    refuse_lacking(self, false);
}

/* A word may be a slip for a keyword that was tried here, or the first word of an unfinished
 * phrase. */
static bool suggest_keyword(const weir_parser *self, const weir_token *token, weir_error *err)
{
    if (token->kind != WEIR_TOKEN_WORD)
        return false;
    const char *best = NULL;
    size_t distance = SIZE_MAX;
    for (size_t i = 0; i < self->tried_count; i++) {
        const char *phrase = self->tried[i];
        weir_guess guess = {.typed = token->text};
        char *word = weir_arena_text(self->arena, phrase, strcspn(phrase, " "));
        if (strlen(word) > 2 || !strcasecmp(word, token->text))
            weir_guess_offer(&guess, word);
        if (guess.best && guess.distance < distance) {
            best = phrase;
            distance = guess.distance;
        }
    }
    if (best)
        weir_error_hint(err, "try %s in place of \"%s\"", best, token->text);
    return best != NULL;
}

static void explain(const weir_parser *self, const weir_token *token, weir_error *err)
{
    const weir_token *before = token > self->tokens ? token - 1 : token;
    if (token->kind == WEIR_TOKEN_LOOSE)
        weir_error_hint(err, "if it is text, write '${%s}' in the query", token->parameter);
    else if (weir_token_after(token, "REGISTER"))
        weir_error_hint(err, "finish the statement before it, and end that with \";\"");
    else if (before->kind == WEIR_TOKEN_NUMBER && token->kind == WEIR_TOKEN_WORD &&
             weir_lexer_is_unit(token->text))
        weir_error_hint(err, "in an expression, write INTERVAL '%s %s'", before->text, token->text);
    else if (!suggest_keyword(self, token, err) && before == self->alias)
        suggest_keyword(self, before, err);
}

weir_error *weir_parser_expected(weir_parser *self, const char *what)
{
    refuse_lacking(self, true);
    if (self->failed)
        return &self->later_err;
    const weir_token *token = self->at;
    const char *written = token->span.source->text + token->span.offset;
    int size = (int)WEIR_MIN(token->span.size, WEIR_MIN(strcspn(written, "\r\n"), 60));
    while (size && (written[size] & 0xc0) == 0x80)
        size--;
    const char *quote = *written == '\'' || *written == '"' ? "" : "\"";
    const char *found = weir_arena_format(self->arena, "%s%.*s%s", quote, size, written, quote);
    if (token->kind == WEIR_TOKEN_END)
        found = "the end of the file";
    else if (token->parameter)
        found = weir_arena_format(self->arena, "\"%.60s\", the value of parameter \"%s\"",
                                  token->text, token->parameter);
    weir_error *err = weir_parser_fail(self, token->span, "expected %s, found %s", what, found);
    explain(self, token, err);
    return err;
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
