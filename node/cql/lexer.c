#include "node/cql/lexer.h"

#include <ctype.h>
#include <string.h>

#include "core/text.h"
#include "core/time.h"
#include "node/cql/parser.h"

#define DIGITS "0123456789"
#define SPACES " \t\r\n\f\v"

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

/* ${name} or ${name:-fallback}. */
typedef struct {
    const char *name, *fallback;
    size_t size;
} reference;

/* What word processors and web pages put in place of plain characters. */
static const struct {
    const char *text, *hint;
} lookalikes[] = {
    {"\u00a0", "this is a no-break space: type a plain one"},
    {"\u200b", "this is a zero-width space: delete it"},
    {"\ufeff", "this is a byte-order mark: delete it"},
    {"\u2018", "type a straight quote: '"},
    {"\u2019", "type a straight quote: '"},
    {"\u201c", "type a straight quote: \""},
    {"\u201d", "type a straight quote: \""},
    {"\u2013", "type a plain minus: -"},
    {"\u2212", "type a plain minus: -"},
    {"`", "put a name in \"double quotes\""},
    {"#", "start a comment with --"},
    {"$", "write a parameter as ${name} or ${name:-default}"},
    {"?", "write a parameter as ${name} or ${name:-default}"},
    {"&", "write AND"},
    {"|", "write OR, or || to join text"},
    {"!", "write NOT, or != to compare"},
};

/* Longer ones come first. */
static const char *const symbols[] = {
    "!~*", "~*", "!~", "<>", "!=", "<=", ">=", "==", "||", "::", "$*", "(", ")", "[",
    "]",   ",",  ";",  ".",  "+",  "-",  "*",  "/",  "%",  "^",  "=",  "<", ">", "~"};

static const char *lookalike_hint(const char *text)
{
    for (size_t i = 0; i < WEIR_LENGTH(lookalikes); i++)
        if (weir_starts_with(text, lookalikes[i].text))
            return lookalikes[i].hint;
    return NULL;
}

/* The bytes that may stand inside a name. */
static size_t letters_size(const char *text)
{
    const char *at = text;
    while (isalnum((unsigned char)*at) || *at == '_' || ((*at & 0x80) && !lookalike_hint(at)))
        at++;
    return (size_t)(at - text);
}

size_t weir_lexer_word_size(const char *text)
{
    return isdigit((unsigned char)*text) ? 0 : letters_size(text);
}

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcasecmp(word, *words) != 0)
        words++;
    return *words != NULL;
}
#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

bool weir_lexer_is_unit(const char *word)
{
    return weir_duration_unit((weir_text){word, strlen(word)}) ||
           IS_ONE_OF(word, "month", "months", "year", "years");
}

/* Each scan_ function fills the token that starts `text` and returns its size, or returns 0. */

static size_t scan_word(weir_arena *arena, const char *text, weir_token *token)
{
    size_t size = weir_lexer_word_size(text);
    if (size)
        *token = (weir_token){.kind = WEIR_TOKEN_WORD, .text = weir_arena_text(arena, text, size)};
    return size;
}

static size_t scan_number(weir_arena *arena, const char *text, weir_token *token)
{
    size_t size = strspn(text, DIGITS);
    if (text[size] == '.' && (size || isdigit((unsigned char)text[1])))
        size += 1 + strspn(text + size + 1, DIGITS);
    if (!size)
        return 0;
    if (text[size] == 'e' || text[size] == 'E') {
        size_t start = size + 1 + (text[size + 1] == '+' || text[size + 1] == '-');
        if (isdigit((unsigned char)text[start]))
            size = start + strspn(text + start, DIGITS);
    }
    size_t letters = letters_size(text + size);
    *token = (weir_token){.kind = WEIR_TOKEN_NUMBER};
    if (letters == 1 && strchr("LlDd", text[size]))
        token->suffix = (char)toupper((unsigned char)text[size]);
    else if (letters)
        token->kind = WEIR_TOKEN_DURATION;
    token->text = weir_arena_text(arena, text, token->suffix ? size : size + letters);
    return size + letters;
}

/* 'text', "name", or E'text' with backslash escapes. A quote is written twice to stand for itself.
 */
static size_t scan_quoted(weir_arena *arena, const char *text, weir_token *token)
{
    bool escapes = (*text == 'E' || *text == 'e') && text[1] == '\'';
    const char *start = text + escapes + 1, *end = start;
    char quote = start[-1];
    if (quote != '\'' && quote != '"')
        return 0;
    for (; *end != quote || end[1] == quote; end++) {
        end += *end == quote || (escapes && *end == '\\');
        if (!*end)
            return 0;
    }
    char *out = weir_arena_alloc(arena, (size_t)(end - start) + 1);
    *token = (weir_token){.kind = quote == '"' ? WEIR_TOKEN_NAME : WEIR_TOKEN_STRING, .text = out};
    for (const char *at = start; at < end; at++) {
        bool escaped = escapes && *at == '\\';
        at += escaped || *at == quote;
        static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
        const char *letter = escaped ? strchr(letters, *at) : NULL;
        if (escaped && !letter && isalnum((unsigned char)*at))
            return 0;
        *out++ = *(letter ? &meanings[letter - letters] : at);
    }
    return (size_t)(end + 1 - text);
}

static bool starts_quoted(const char *text)
{
    return *text == '\'' || *text == '"' || ((*text == 'E' || *text == 'e') && text[1] == '\'');
}

static size_t scan_value(weir_arena *arena, const char *text, weir_token *token)
{
    if (starts_quoted(text))
        return scan_quoted(arena, text, token);
    size_t size = scan_number(arena, text, token);
    return size ? size : scan_word(arena, text, token);
}

static size_t scan_symbol(const char *text, weir_token *token)
{
    for (size_t i = 0; i < WEIR_LENGTH(symbols); i++) {
        if (weir_starts_with(text, symbols[i])) {
            *token = (weir_token){.kind = WEIR_TOKEN_SYMBOL, .text = symbols[i]};
            return strlen(symbols[i]);
        }
    }
    return 0;
}

/* `text` starts with "${". The size is 0 if it is no reference after all. */
static reference scan_reference(weir_arena *arena, const char *text)
{
    size_t name_size = weir_lexer_word_size(text + 2);
    const char *rest = text + 2 + name_size, *end = rest;
    if (weir_starts_with(rest, ":-")) {
        /* A default holds no reference, so no byte is searched for more than one closing brace. */
        bool quoted = false;
        for (end += 2; *end && (quoted || *end != '}') && !weir_starts_with(end, "${"); end++)
            quoted ^= *end == '\'';
    }
    if (!name_size || *end != '}')
        return (reference){0};
    return (reference){
        .name = weir_arena_text(arena, text + 2, name_size),
        .fallback = end > rest ? weir_arena_text(arena, rest + 2, (size_t)(end - rest - 2)) : NULL,
        .size = (size_t)(end + 1 - text)};
}

static const char *look_up(lexer *self, reference wanted, weir_span span)
{
    const char *value =
        self->parameters ? weir_parameters_use(self->parameters, wanted.name) : NULL;
    if (!value && !(value = wanted.fallback)) {
        weir_fail_at(self->err, span, "parameter \"%s\" has no value", wanted.name);
        weir_error_hint(self->err, "give it one with -p %s=VALUE, or a default with ${%s:-VALUE}",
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
        reference found =
            weir_starts_with(at, "${") ? scan_reference(self->scratch, at) : (reference){0};
        if (!found.size) {
            WEIR_PUSH(self->scratch, out, *at);
            at += weir_starts_with(at, "$${") ? 2 : 1;
            continue;
        }
        const char *value = look_up(self, found, token->span);
        if (!value)
            return false;
        weir_token quoted = {0};
        if (*value == '\'' && scan_quoted(self->scratch, value, &quoted) == strlen(value))
            value = quoted.text;
        for (; *value; value++)
            WEIR_PUSH(self->scratch, out, *value);
        at += found.size;
    }
    token->text = weir_arena_text(self->arena, out.count ? out.items : "", out.count);
    return true;
}

static bool is_duration(const char *text)
{
    int64_t duration_ns;
    weir_error ignored;
    /* 10:30:00 is more likely a time of day. */
    if (strchr(text, ':'))
        return false;
    size_t digits = strspn(text, DIGITS);
    return weir_duration_parse((weir_text){text, strlen(text)}, &duration_ns, &ignored) ||
           (digits && weir_lexer_is_unit(text + digits + strspn(text + digits, SPACES)));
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
    weir_text text = {token.text, strlen(token.text)};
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

/* Reads a parameter's value as one token, which is never a symbol, nor any keyword but a literal.
 * That is why it cannot add syntax. */
static bool scan_parameter(weir_arena *arena, const char *value, weir_token *token)
{
    size_t size = strlen(value), sign = *value == '-' || *value == '+';
    if (size > sign && scan_value(arena, value + sign, token) == size - sign) {
        if (token->kind == WEIR_TOKEN_NUMBER && *value == '-')
            token->text = weir_arena_format(arena, "-%s", token->text);
        if (token->kind == WEIR_TOKEN_WORD &&
            !IS_ONE_OF(token->text, "true", "false", "null", "unbounded"))
            *token = (weir_token){.kind = WEIR_TOKEN_NAME, .text = token->text, .bare = true};
        if (token->kind == WEIR_TOKEN_NUMBER || (token->kind != WEIR_TOKEN_DURATION && !sign))
            return true;
    }
    *token = (weir_token){.kind = is_duration(value) ? WEIR_TOKEN_DURATION : WEIR_TOKEN_LOOSE,
                          .text = weir_arena_text(arena, value, size)};
    return token->kind == WEIR_TOKEN_DURATION || (size && !strpbrk(value, SPACES "'\""));
}

static bool add_parameter(lexer *self, reference found, weir_span span)
{
    const char *value = look_up(self, found, span);
    if (!value)
        return false;
    /* The one literal that takes two tokens, as in DATE '2030-01-31'. */
    weir_token token = {.text = ""};
    size_t size = scan_word(self->arena, value, &token);
    size += strspn(value + size, SPACES);
    if (value[size] == '\'' && IS_ONE_OF(token.text, "date", "time", "timestamp", "interval")) {
        token.span = span;
        WEIR_PUSH(self->scratch, self->tokens, token);
        value += size;
    }
    if (!scan_parameter(self->arena, value, &token)) {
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
    if (starts_quoted(text) && isalpha((unsigned char)*text))
        return weir_fail_at(self->err, span,
                            "this text is never closed, or has an escape other than \\b, \\f, "
                            "\\n, \\r, \\t, \\' and \\\\");
    if (starts_quoted(text))
        return weir_fail_at(self->err, span, "this quote is never closed");
    if (iscntrl((unsigned char)*text))
        return weir_fail_at(self->err, span, "unexpected control character 0x%02x", *text);
    int size = 1;
    while (size < 4 && (text[size] & 0xc0) == 0x80)
        size++;
    weir_fail_at(self->err, span, "unexpected character \"%.*s\"", size, text);
    const char *hint = lookalike_hint(text);
    return hint && weir_error_hint(self->err, "%s", hint);
}

/* Each read_ function takes what starts `text`, and returns where it ends, or NULL. */

static const char *read_reference(lexer *self, const char *text)
{
    reference found = scan_reference(self->arena, text);
    if (!found.size) {
        refuse_character(self, text);
        return NULL;
    }
    weir_span span = span_of(self, text, found.size);
    /* Otherwise v${n} would quietly be the column v under another name. */
    bool joined = span.offset && (isalnum((unsigned char)text[-1]) || strchr("_}", text[-1]));
    if (joined || letters_size(text + found.size)) {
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
    if (strspn(text, SPACES))
        return text + strspn(text, SPACES);
    if (weir_starts_with(text, "--") || weir_starts_with(text, "//"))
        return text + strcspn(text, "\r\n");
    if (weir_starts_with(text, "/*"))
        return read_comment(self, text);
    if (weir_starts_with(text, "${"))
        return read_reference(self, text);

    weir_token token = {0};
    size_t size = scan_value(self->arena, text, &token);
    if (!size && !(size = scan_symbol(text, &token))) {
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
