#include "node/cql/scan.h"

#include <ctype.h>

#include "core/text.h"
#include "core/time.h"

#define DIGITS "0123456789"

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

const char *weir_lookalike_hint(const char *text)
{
    for (size_t i = 0; i < WEIR_LENGTH(lookalikes); i++)
        if (weir_starts_with(text, lookalikes[i].text))
            return lookalikes[i].hint;
    return NULL;
}

size_t weir_scan_letters(const char *text)
{
    const char *at = text;
    while (isalnum((unsigned char)*at) || *at == '_' || ((*at & 0x80) && !weir_lookalike_hint(at)))
        at++;
    return (size_t)(at - text);
}

size_t weir_scan_name(const char *text)
{
    return isdigit((unsigned char)*text) ? 0 : weir_scan_letters(text);
}

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcasecmp(word, *words) != 0)
        words++;
    return *words != NULL;
}
#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

bool weir_is_interval_unit(const char *word)
{
    return weir_duration_unit(weir_text_of(word)) ||
           IS_ONE_OF(word, "month", "months", "year", "years");
}

static size_t scan_word(weir_arena *arena, const char *text, weir_token *token)
{
    size_t size = weir_scan_name(text);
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
    size_t letters = weir_scan_letters(text + size);
    *token = (weir_token){.kind = WEIR_TOKEN_NUMBER};
    if (letters == 1 && strchr("LlDd", text[size]))
        token->suffix = (char)toupper((unsigned char)text[size]);
    else if (letters)
        token->kind = WEIR_TOKEN_DURATION;
    token->text = weir_arena_text(arena, text, token->suffix ? size : size + letters);
    return size + letters;
}

size_t weir_scan_quoted(weir_arena *arena, const char *text, weir_token *token)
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

bool weir_opens_quote(const char *text)
{
    return *text == '\'' || *text == '"' || ((*text == 'E' || *text == 'e') && text[1] == '\'');
}

size_t weir_scan_value(weir_arena *arena, const char *text, weir_token *token)
{
    if (weir_opens_quote(text))
        return weir_scan_quoted(arena, text, token);
    size_t size = scan_number(arena, text, token);
    return size ? size : scan_word(arena, text, token);
}

size_t weir_scan_symbol(const char *text, weir_token *token)
{
    for (size_t i = 0; i < WEIR_LENGTH(symbols); i++) {
        if (weir_starts_with(text, symbols[i])) {
            *token = (weir_token){.kind = WEIR_TOKEN_SYMBOL, .text = symbols[i]};
            return strlen(symbols[i]);
        }
    }
    return 0;
}

weir_cql_reference weir_scan_reference(weir_arena *arena, const char *text)
{
    size_t name_size = weir_scan_name(text + 2);
    const char *rest = text + 2 + name_size, *end = rest;
    if (weir_starts_with(rest, ":-")) {
        /* A default holds no reference, so no byte is searched for more than one closing brace. */
        bool quoted = false;
        for (end += 2; *end && (quoted || *end != '}') && !weir_starts_with(end, "${"); end++)
            quoted ^= *end == '\'';
    }
    if (!name_size || *end != '}')
        return (weir_cql_reference){0};
    return (weir_cql_reference){
        .name = weir_arena_text(arena, text + 2, name_size),
        .fallback = end > rest ? weir_arena_text(arena, rest + 2, (size_t)(end - rest - 2)) : NULL,
        .size = (size_t)(end + 1 - text)};
}

static bool is_duration(const char *text)
{
    int64_t duration_ns;
    weir_error ignored;
    /* 10:30:00 is more likely a time of day. */
    if (strchr(text, ':'))
        return false;
    size_t digits = strspn(text, DIGITS);
    return weir_duration_parse(weir_text_of(text), &duration_ns, &ignored) ||
           (digits &&
            weir_is_interval_unit(text + digits + strspn(text + digits, WEIR_CQL_SPACES)));
}

bool weir_scan_parameter(weir_arena *arena, const char *value, weir_token *token)
{
    size_t size = strlen(value), sign = *value == '-' || *value == '+';
    if (size > sign && weir_scan_value(arena, value + sign, token) == size - sign) {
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
    return token->kind == WEIR_TOKEN_DURATION || (size && !strpbrk(value, WEIR_CQL_SPACES "'\""));
}

size_t weir_scan_literal_type(weir_arena *arena, const char *value, weir_token *token)
{
    weir_token word = {.text = ""};
    size_t size = scan_word(arena, value, &word);
    size += strspn(value + size, WEIR_CQL_SPACES);
    if (value[size] != '\'' || !IS_ONE_OF(word.text, "date", "time", "timestamp", "interval"))
        return 0;
    *token = word;
    return size;
}
