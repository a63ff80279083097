#include "node/adapters/vet.h"

#include <stdlib.h>
#include <string.h>

#include "core/public.h"
#include "node/adapters/module.h"
#include "node/formats/reader.h"
#include "node/formats/writer.h"

const char *weir_uri_identity(weir_arena *arena, const weir_endpoint *endpoint)
{
    const weir_option *row = weir_options_find(&endpoint->options, "table");
    const char *table = NULL;
    if (row && row->type == WEIR_OPTION_TEXT)
        table = *(const char **)((char *)endpoint->settings + row->offset);
    return table ? weir_arena_format(arena, "%s?table=%s", endpoint->name, table) : endpoint->name;
}

static bool is_table(const weir_endpoint *endpoint)
{
    return endpoint->output_plugin && endpoint->output_plugin->database;
}

/* Several queries may send to one topic or address. A user's plug-in has no address to go by. */
bool weir_uri_clash(const weir_endpoint *a, const weir_endpoint *b)
{
    if (strcmp(a->uri.scheme, "plugin") == 0)
        return false;
    if (a->input_plugin && b->input_plugin)
        return strcmp(a->uri.scheme, "tcp") == 0;
    if (a->output_plugin && b->output_plugin && !is_table(a))
        return false;
    /* With no table named, each goes to a table of its own. */
    weir_arena *arena = weir_arena_new();
    bool named = weir_uri_identity(arena, a) != a->name;
    weir_arena_destroy(&arena);
    return named || !(is_table(a) || is_table(b));
}

bool weir_uri_check_reading(const weir_endpoint *endpoint, const weir_input *input, weir_error *err)
{
    if (endpoint->facts && (!endpoint->facts->format || *endpoint->facts->format))
        return true; /* Its format is its own affair. */
    weir_reader_setup setup = {.input = input, .name = endpoint->name, .options = endpoint->read};
    weir_reader *reader = weir_reader_new(&setup, err);
    bool readable = reader != NULL;
    weir_reader_destroy(&reader);
    return readable;
}

static bool check_columns(const weir_endpoint *endpoint, weir_schema schema, weir_error *err)
{
    weir_columns_check *const *check = weir_module_find_symbol(
        endpoint->uri.scheme, "weir_module_check_columns", &(weir_error){0});
    weir_arena *arena = weir_arena_new();
    /* Which of these an output gets is known only once it opens. */
    static const char *const added[] = {"_time", "_start", "_end", "_op"};
    WEIR_LIST(weir_attribute) all = {0};
    for (size_t c = 0; c < schema.count; c++)
        WEIR_PUSH(arena, all, weir_attribute_of(schema.fields[c].name, schema.fields[c].type));
    for (size_t i = 0; i < WEIR_LENGTH(added); i++)
        WEIR_PUSH(arena, all, (weir_attribute){.name = added[i]});
    bool sound = !check || (*check)(endpoint->settings, (weir_heading){all.items, all.count}, err);
    weir_arena_destroy(&arena);
    return sound || weir_error_prefix(err, "%s", endpoint->name);
}

bool weir_uri_check_writing(const weir_endpoint *endpoint, weir_schema schema, weir_error *err)
{
    if (endpoint->facts && !endpoint->facts->format)
        return check_columns(endpoint, schema, err);
    weir_writer_setup setup = {
        .schema = schema, .name = endpoint->file, .options = endpoint->write};
    weir_writer *writer = weir_writer_new(&setup, err);
    bool writable = writer != NULL;
    weir_writer_destroy(&writer);
    return writable;
}

const char *weir_uri_held_secret(const weir_endpoint *endpoint)
{
    for (size_t i = 0; i < endpoint->secrets.count; i++)
        if (endpoint->secrets.items[i].source == WEIR_SECRET_LITERAL)
            return endpoint->secrets.items[i].name;
    return NULL;
}

static const char *export(weir_arena *arena, const char *secret)
{
    for (unsigned number = 1;; number++) {
        const char *variable = weir_arena_format(arena, "WEIR_SECRET_%u", number);
        setenv(variable, secret, false);
        const char *held = getenv(variable);
        if (held && strcmp(held, secret) == 0)
            return variable;
    }
}

const char *weir_uri_export_secrets(weir_arena *arena, const weir_endpoint *endpoint,
                                    const char *text)
{
    if (!weir_uri_held_secret(endpoint))
        return text;
    weir_uri uri = endpoint->uri;
    uri.options.items = NULL;
    uri.options.count = uri.options.capacity = 0;
    for (size_t i = 0; i < endpoint->uri.options.count; i++) {
        weir_uri_option option = endpoint->uri.options.items[i];
        for (size_t s = 0; s < endpoint->secrets.count; s++) {
            const weir_secret *secret = &endpoint->secrets.items[s];
            if (secret->source == WEIR_SECRET_LITERAL && secret->given == option.value)
                option = (weir_uri_option){weir_arena_format(arena, "%s_env", option.name),
                                           export(arena, option.value)};
        }
        WEIR_PUSH(arena, uri.options, option);
    }
    return weir_uri_text(arena, &uri);
}
