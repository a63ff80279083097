/* Keeps the parser's first error, and words it: what was expected, and what was likely meant. */
#include <stdarg.h>
#include <string.h>

#include "node/cql/scan.h"
#include "node/cql/tokens.h"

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

static bool opens_window(const weir_token *token)
{
    static const char *const starts[] = {"RANGE", "ROWS", "NOW", "SESSION", "PARTITION"};
    const weir_token *inside = weir_token_after(token, "[");
    for (size_t i = 0; inside && i < WEIR_LENGTH(starts); i++)
        if (weir_token_after(inside, starts[i]))
            return true;
    return false;
}

static void explain(const weir_parser *self, const weir_token *token, weir_error *err)
{
    const weir_token *before = token > self->tokens ? token - 1 : token;
    if (token->kind == WEIR_TOKEN_LOOSE)
        weir_error_hint(err, "if it is text, write '${%s}' in the query", token->parameter);
    else if (weir_token_after(token, "REGISTER"))
        weir_error_hint(err, "finish the statement before it, and end that with \";\"");
    else if (opens_window(token))
        weir_error_hint(err, "a window goes in FROM, straight after its stream, and only one");
    else if (before->kind == WEIR_TOKEN_NUMBER && token->kind == WEIR_TOKEN_WORD &&
             weir_is_interval_unit(token->text))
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
