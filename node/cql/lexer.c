#include "node/cql/lexer.h"

#include <ctype.h>
#include <string.h>

#include "core/text.h"
#include "node/cql/parser.h"
#include "node/cql/scan.h"

typedef struct {
    weir_arena *arena, *scratch;
    const weir_source_text *source;
    weir_parameters *parameters;
    size_t filled_bytes; /* of all the parameters' values so far */
    WEIR_LIST(weir_token) tokens;
    uint32_t open[WEIR_CQL_MOST_NESTING]; /* the brackets that are not yet closed */
    size_t open_count;
    weir_error *err;
} lexer;

static const char *look_up(lexer *self, weir_cql_reference wanted, weir_span span)
{
    const char *value =
        self->parameters ? weir_parameters_use(self->parameters, wanted.name) : NULL;
    if (!value && !(value = wanted.fallback)) {
        weir_fail_at(self->err, span, "parameter \"%s\" has no value", wanted.name);
        weir_error_hint(
            self->err,
            "give it one with -p %s=VALUE or in the group's params, or a default with ${%s:-VALUE}",
            wanted.name, wanted.name);
        return NULL;
    }
    if ((self->filled_bytes += strlen(value)) > WEIR_CQL_MOST_BYTES) {
        weir_fail_at(self->err, span, "the values of the parameters come to more than 1 MiB");
        return NULL;
    }
    return value;
}

/* Fills in the parameters between a token's quotes, as text. $${ stands for ${. */
static bool fill_quoted(lexer *self, weir_token *token)
{
    if (!strstr(token->text, "${"))
        return true;
    WEIR_LIST(char) out = {0};
    for (const char *at = token->text; *at;) {
        weir_cql_reference found = weir_starts_with(at, "${")
                                       ? weir_scan_reference(self->scratch, at)
                                       : (weir_cql_reference){0};
        if (!found.size) {
            WEIR_PUSH(self->scratch, out, *at);
            at += weir_starts_with(at, "$${") ? 2 : 1;
            continue;
        }
        const char *value = look_up(self, found, token->span);
        if (!value)
            return false;
        weir_token quoted = {0};
        if (*value == '\'' && weir_scan_quoted(self->scratch, value, &quoted) == strlen(value))
            value = quoted.text;
        for (; *value; value++)
            WEIR_PUSH(self->scratch, out, *value);
        at += found.size;
    }
    token->text = weir_arena_text(self->arena, out.count ? out.items : "", out.count);
    return true;
}

/* Pairs the brackets, so that the parser can look past them, and refuses deep nesting early. */
static bool match_bracket(lexer *self, weir_token token)
{
    uint32_t index = (uint32_t)self->tokens.count;
    if (strchr(")]", *token.text) && self->open_count)
        self->tokens.items[self->open[--self->open_count]].closer = index;
    if (!strchr("([", *token.text))
        return true;
    if (self->open_count == WEIR_CQL_MOST_NESTING)
        return weir_fail_at(self->err, token.span,
                            "the nesting here is deeper than the limit of %d",
                            WEIR_CQL_MOST_NESTING);
    self->open[self->open_count++] = index;
    return true;
}

static bool add(lexer *self, weir_token token)
{
    weir_text text = weir_text_of(token.text);
    if (weir_utf8_valid_size(text) != text.size) {
        weir_fail_at(self->err, token.span, "this text is not UTF-8");
        return weir_error_hint(self->err, "save the file as UTF-8");
    }
    if (token.kind == WEIR_TOKEN_NAME && !token.text[0])
        return weir_fail_at(self->err, token.span, "a name cannot be empty");
    if (token.kind == WEIR_TOKEN_SYMBOL && !match_bracket(self, token))
        return false;
    WEIR_PUSH(self->scratch, self->tokens, token);
    return true;
}

static bool add_parameter(lexer *self, weir_cql_reference found, weir_span span)
{
    const char *value = look_up(self, found, span);
    if (!value)
        return false;
    weir_token token = {0};
    size_t size = weir_scan_literal_type(self->arena, value, &token);
    if (size) {
        token.span = span;
        WEIR_PUSH(self->scratch, self->tokens, token);
        value += size;
    }
    if (!weir_scan_parameter(self->arena, value, &token)) {
        weir_fail_at(self->err, span,
                     "parameter \"%s\" is \"%.80s\", which is not one literal, name or duration",
                     found.name, value);
        return weir_error_hint(self->err, "if it is text, write '${%s}' in the query", found.name);
    }
    token.parameter = found.name;
    token.span = span;
    return add(self, token);
}

static weir_span span_of(const lexer *self, const char *text, size_t size)
{
    return (weir_span){self->source, (uint32_t)(text - self->source->text), (uint32_t)size};
}

static bool refuse_character(const lexer *self, const char *text)
{
    weir_span span = span_of(self, text, 1);
    if (weir_opens_quote(text) && isalpha((unsigned char)*text))
        return weir_fail_at(self->err, span,
                            "this text is never closed, or has an escape other than \\b, \\f, "
                            "\\n, \\r, \\t, \\' and \\\\");
    if (weir_opens_quote(text))
        return weir_fail_at(self->err, span, "this quote is never closed");
    if (iscntrl((unsigned char)*text))
        return weir_fail_at(self->err, span, "unexpected control character 0x%02x", *text);
    int size = 1;
    while (size < 4 && (text[size] & 0xc0) == 0x80)
        size++;
    weir_fail_at(self->err, span, "unexpected character \"%.*s\"", size, text);
    const char *hint = weir_lookalike_hint(text);
    return hint && weir_error_hint(self->err, "%s", hint);
}

/* Each read_ function takes what starts `text`, and returns where it ends, or NULL. */

static const char *read_reference(lexer *self, const char *text)
{
    weir_cql_reference found = weir_scan_reference(self->arena, text);
    if (!found.size) {
        refuse_character(self, text);
        return NULL;
    }
    weir_span span = span_of(self, text, found.size);
    /* Otherwise v${n} would quietly be the column v under another name. */
    bool joined = span.offset && (isalnum((unsigned char)text[-1]) || strchr("_}", text[-1]));
    if (joined || weir_scan_letters(text + found.size)) {
        weir_fail_at(self->err, span, "parameter \"%s\" cannot be part of a word", found.name);
        weir_error_hint(self->err, "put a space beside it, or the whole word in quotes");
        return NULL;
    }
    return add_parameter(self, found, span) ? text + found.size : NULL;
}

/* Comments nest, as in PostgreSQL. */
static const char *read_comment(const lexer *self, const char *text)
{
    size_t depth = 0;
    for (const char *at = text; *at; at++) {
        if (weir_starts_with(at, "/*")) {
            depth++;
            at++;
        } else if (weir_starts_with(at, "*/")) {
            if (--depth == 0)
                return at + 2;
            at++;
        }
    }
    weir_fail_at(self->err, span_of(self, text, 2), "this comment is never closed");
    if (strstr(text + 2, "*/"))
        weir_error_hint(self->err, "comments nest, so each /* inside it needs its own */");
    return NULL;
}

static const char *read_token(lexer *self, const char *text)
{
    if (strspn(text, WEIR_CQL_SPACES))
        return text + strspn(text, WEIR_CQL_SPACES);
    if (weir_starts_with(text, "--") || weir_starts_with(text, "//"))
        return text + strcspn(text, "\r\n");
    if (weir_starts_with(text, "/*"))
        return read_comment(self, text);
    if (weir_starts_with(text, "${"))
        return read_reference(self, text);

    weir_token token = {0};
    size_t size = weir_scan_value(self->arena, text, &token);
    if (!size && !(size = weir_scan_symbol(text, &token))) {
        refuse_character(self, text);
        return NULL;
    }
    token.span = span_of(self, text, size);
    return fill_quoted(self, &token) && add(self, token) ? text + size : NULL;
}

const weir_token *weir_lexer_run(weir_arena *arena, weir_arena *scratch,
                                 const weir_source_text *source, weir_parameters *parameters,
                                 weir_error *err)
{
    lexer self = {
        .arena = arena, .scratch = scratch, .source = source, .parameters = parameters, .err = err};
    for (const char *at = source->text; *at;)
        if (!(at = read_token(&self, at)))
            return NULL;
    /* An error at the end points just past the last token, not at the blank lines after it. */
    weir_token end = {.kind = WEIR_TOKEN_END, .text = "", .span.source = source};
    if (self.tokens.count) {
        weir_span last = self.tokens.items[self.tokens.count - 1].span;
        end.span.offset = last.offset + last.size;
    }
    for (int i = 0; i <= WEIR_LEXER_LOOKAHEAD; i++)
        WEIR_PUSH(scratch, self.tokens, end);
    return self.tokens.items;
}

const weir_source_text *weir_lexer_prepare(weir_arena *arena, const weir_source_text *source,
                                           weir_error *err)
{
    if (source->size > WEIR_CQL_MOST_BYTES) {
        weir_fail(err, "%s: the file is larger than the limit of 1 MiB", source->name);
        return NULL;
    }
    const char *text = weir_arena_text(arena, source->size ? source->text : "", source->size);
    size_t mark = weir_starts_with(text, "\ufeff") ? 3 : 0;
    weir_source_text *copy = WEIR_NEW(arena, weir_source_text, 1);
    *copy = (weir_source_text){source->name, text + mark, source->size - mark};
    if (strlen(text) == source->size)
        return copy;
    if (weir_starts_with(text, "\xff\xfe") || weir_starts_with(text, "\xfe\xff"))
        weir_fail(err, "%s: the file is in UTF-16", source->name);
    else
        weir_fail_at(err, (weir_span){copy, (uint32_t)strlen(copy->text), 1},
                     "unexpected NUL byte");
    weir_error_hint(err, "save the file as UTF-8 text");
    return NULL;
}
