/* The text of a `dispatch` setting. */
#include <ctype.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/key.h"
#include "core/system.h"
#include "core/value.h"
#include "dispatcher/method.h"

typedef struct {
    const char *at;
    const weir_schema *schema;
    const char *library_folder;
    weir_dispatcher *dispatcher;
    weir_error *err;
} parser;

typedef struct {
    const char *text;
    bool quoted;
} word;

static void skip_spaces(parser *self)
{
    while (isspace((unsigned char)*self->at))
        self->at++;
}

static bool accept(parser *self, const char *symbol)
{
    skip_spaces(self);
    bool found = strncmp(self->at, symbol, strlen(symbol)) == 0;
    self->at += found ? strlen(symbol) : 0;
    return found;
}

static bool expected(parser *self, const char *what)
{
    return *self->at ? weir_fail(self->err, "expected %s before \"%s\"", what, self->at)
                     : weir_fail(self->err, "expected %s at the end", what);
}

static bool expect(parser *self, const char *symbol)
{
    return accept(self, symbol) ||
           expected(self, weir_arena_format(self->dispatcher->arena, "\"%s\"", symbol));
}

/* A quote inside is written twice. */
static bool read_quoted(parser *self, word *out)
{
    char quote = *self->at++;
    char *text = weir_arena_alloc(self->dispatcher->scratch, strlen(self->at) + 1), *end = text;
    for (; *self->at && (*self->at != quote || self->at[1] == quote); self->at++) {
        self->at += *self->at == quote;
        *end++ = *self->at;
    }
    *out = (word){weir_arena_text(self->dispatcher->arena, text, (size_t)(end - text)), true};
    weir_arena_reset(self->dispatcher->scratch);
    return *self->at ? *self->at++ : expected(self, "a closing quote");
}

static bool read_word(parser *self, const char *what, word *out)
{
    skip_spaces(self);
    if (*self->at == '\'' || *self->at == '"')
        return read_quoted(self, out);
    const char *start = self->at;
    while (!strchr("(), \t\r\n", *self->at) && strncmp(self->at, "->", 2) != 0)
        self->at++;
    *out =
        (word){weir_arena_text(self->dispatcher->arena, start, (size_t)(self->at - start)), false};
    return self->at > start || expected(self, what);
}

static bool is_keyword(word given, const char *keyword)
{
    return !given.quoted && strcasecmp(given.text, keyword) == 0;
}

static bool read_column(parser *self, uint32_t *column)
{
    word name;
    *column = 0;
    if (!read_word(self, "a column", &name))
        return false;
    weir_guess guess = {.typed = name.text};
    for (; *column < self->schema->count; ++*column) {
        if (strcasecmp(self->schema->fields[*column].name, name.text) == 0)
            return true;
        weir_guess_offer(&guess, self->schema->fields[*column].name);
    }
    weir_fail(self->err, "the stream has no column \"%s\"", name.text);
    weir_error_suggest(self->err, &guess);
    return false;
}

static bool read_keys(parser *self, size_t most)
{
    weir_dispatcher *dispatcher = self->dispatcher;
    WEIR_LIST(uint32_t) keys = {0};
    do {
        uint32_t column;
        if (!read_column(self, &column))
            return false;
        WEIR_PUSH(dispatcher->arena, keys, column);
    } while (keys.count < most && accept(self, ","));
    dispatcher->keys = keys.items;
    dispatcher->key_count = keys.count;
    return true;
}

static bool read_receiver(parser *self, uint32_t *receiver)
{
    word number;
    if (!expect(self, "->") || !read_word(self, "an instance", &number))
        return false;
    char *end;
    unsigned long instance = strtoul(number.text, &end, 10);
    if (*end || instance < 1 || instance > self->dispatcher->receiver_count) {
        weir_fail(self->err, "there is no instance \"%s\"", number.text);
        return weir_error_hint(self->err, "instances count from 1 to the parallelism, which is %u",
                               self->dispatcher->receiver_count);
    }
    *receiver = (uint32_t)instance - 1;
    return true;
}

static bool add_rule(parser *self, word given, uint32_t receiver)
{
    weir_dispatcher *dispatcher = self->dispatcher;
    weir_type type = self->schema->fields[dispatcher->keys[0]].type;
    weir_value value = {.null = is_keyword(given, "null")};
    if (!value.null && !weir_value_parse(type, NULL, (weir_text){given.text, strlen(given.text)},
                                         &value, self->err))
        return false;
    weir_column column = {weir_type_storage(type), {&value.wide}, &(uint8_t){value.null}};
    weir_rule rule = {*weir_key_encode(dispatcher->arena, &column, NULL, 1, 1), receiver};
    for (size_t i = 0; i < dispatcher->rules.count; i++)
        if (weir_rule_compare(&dispatcher->rules.items[i], &rule) == 0)
            return weir_fail(self->err, "there are two rules for \"%s\"", given.text);
    WEIR_PUSH(dispatcher->arena, dispatcher->rules, rule);
    return true;
}

static bool read_rules(parser *self)
{
    weir_dispatcher *dispatcher = self->dispatcher;
    if (!read_keys(self, 1) || !expect(self, ","))
        return false;
    dispatcher->rules.items = WEIR_NEW(dispatcher->arena, weir_rule, 0);
    do {
        word value;
        uint32_t receiver = 0;
        if (!read_word(self, "a value", &value) || !read_receiver(self, &receiver))
            return false;
        if (is_keyword(value, "else")) {
            dispatcher->otherwise = receiver;
            break;
        }
        if (!add_rule(self, value, receiver))
            return false;
    } while (accept(self, ","));
    qsort(dispatcher->rules.items, dispatcher->rules.count, sizeof(weir_rule), weir_rule_compare);
    return true;
}

static bool read_library(parser *self)
{
    weir_dispatcher *dispatcher = self->dispatcher;
    word name;
    if (!read_word(self, "a library", &name))
        return false;
    if (!self->library_folder || !*self->library_folder)
        return weir_fail(self->err, "there is no plug-in folder to load \"%s\" from", name.text);
    const char *path = name.text[0] == '/' ? name.text
                                           : weir_arena_format(dispatcher->arena, "%s/%s",
                                                               self->library_folder, name.text);
    if (strchr(name.text, '/') && !weir_path_is_inside(self->library_folder, path)) {
        weir_fail(self->err, "there is no library \"%s\" in \"%s\"", name.text,
                  self->library_folder);
        return weir_error_hint(self->err, "libraries load only from the plug-in folder");
    }
    dispatcher->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!dispatcher->library)
        return weir_fail(self->err, "could not load the library: %s", dlerror());
    const weir_dispatch_function *function =
        dlsym(dispatcher->library, "weir_dispatch_function_entry");
    if (!function)
        return weir_fail(self->err, "\"%s\" defines no WEIR_DISPATCH_FUNCTION", path);
    return weir_dispatcher_bind(dispatcher, function, self->schema, self->err);
}

static bool read_hash(parser *self)
{
    return read_keys(self, SIZE_MAX);
}

static bool read_dispatch(parser *self)
{
    static const struct {
        const char *name;
        weir_method method;
        bool (*read_arguments)(parser *self);
    } methods[] = {
        {"hash", WEIR_BY_HASH, read_hash},          {"round-robin", WEIR_BY_ROUND_ROBIN, NULL},
        {"broadcast", WEIR_BY_BROADCAST, NULL},     {"rule", WEIR_BY_RULE, read_rules},
        {"custom", WEIR_BY_FUNCTION, read_library},
    };
    word name;
    if (!read_word(self, "a way to dispatch", &name))
        return false;
    for (size_t i = 0; i < WEIR_LENGTH(methods); i++) {
        if (!is_keyword(name, methods[i].name))
            continue;
        self->dispatcher->method = methods[i].method;
        if (methods[i].read_arguments &&
            !(expect(self, "(") && methods[i].read_arguments(self) && expect(self, ")")))
            return false;
        skip_spaces(self);
        return !*self->at || expected(self, "nothing more");
    }
    weir_fail(self->err, "\"%s\" is not a way to dispatch", name.text);
    return weir_error_hint(self->err, "use auto, hash(column, ...), round-robin, broadcast, "
                                      "rule(column, value -> 1, ...) or custom(library.so)");
}

weir_dispatcher *weir_dispatcher_parse(const char *text, const weir_schema *schema,
                                       size_t receiver_count, const char *library_folder,
                                       weir_error *err)
{
    weir_dispatcher *dispatcher = weir_dispatcher_new(WEIR_BY_BROADCAST, receiver_count);
    if (!read_dispatch(&(parser){text, schema, library_folder, dispatcher, err})) {
        weir_error_prefix(err, "dispatch \"%.200s\"", text);
        weir_dispatcher_destroy(&dispatcher);
    }
    return dispatcher;
}
