#include "node/adapters/expand.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "node/adapters/call.h"
#include "node/formats/reader.h"
#include "node/formats/writer.h"

bool weir_uri_is_pattern(const weir_endpoint *endpoint)
{
    struct stat status;
    return endpoint->file && !endpoint->follow && strpbrk(endpoint->file, "*?[{") &&
           lstat(endpoint->file, &status) != 0;
}

static bool add_matches(weir_arena *arena, const weir_endpoint *endpoint, weir_strings *out,
                        weir_error *err)
{
    glob_t found;
    bool matched = glob(endpoint->file, GLOB_BRACE, NULL, &found) == 0;
    for (size_t i = 0; matched && i < found.gl_pathc; i++) {
        weir_uri uri = endpoint->uri;
        uri.path = found.gl_pathv[i];
        WEIR_PUSH(arena, *out,
                  endpoint->facts ? weir_uri_text(arena, &uri)
                                  : weir_uri_with_path(arena, &uri, uri.path));
    }
    globfree(&found);
    return matched || weir_fail(err, "no file matches \"%s\"", endpoint->file);
}

static bool count_shares(const weir_endpoint *endpoint, uint32_t *count, weir_error *err)
{
    weir_call *call = weir_call_new(endpoint, err);
    if (!call)
        return false;
    bool counted = weir_call_prepare(call) && endpoint->input_plugin->split(&call->face, count);
    if (!counted) {
        bool passing = weir_call_may_pass(call);
        *err = call->error;
        weir_error_prefix(err, "%s", endpoint->name);
        if (passing)
            weir_error_hint(err,
                            "to plan without asking it, add shares=N, for N instances to read");
    }
    weir_call_destroy(&call);
    return counted;
}

bool weir_uri_expand(weir_arena *arena, const char *text, size_t instances, weir_strings *out,
                     weir_error *err)
{
    weir_endpoint endpoint;
    if (!weir_endpoint_for_input(arena, text, &endpoint, err))
        return false;
    if (weir_uri_is_pattern(&endpoint))
        return add_matches(arena, &endpoint, out, err);
    bool splits = endpoint.input_plugin && endpoint.input_plugin->split && !endpoint.common.share;
    uint32_t count =
        (uint32_t)(endpoint.common.shares ? endpoint.common.shares : (int64_t)instances);
    if (splits && !endpoint.common.shares && count > 1 && !count_shares(&endpoint, &count, err))
        return false;
    if (!splits || count <= 1) {
        WEIR_PUSH(arena, *out, text);
        return true;
    }
    const char *joint = !*endpoint.uri.query                   ? "?"
                        : strchr("?&", text[strlen(text) - 1]) ? ""
                                                               : "&";
    for (uint32_t share = 1; share <= count; share++)
        WEIR_PUSH(arena, *out,
                  weir_arena_format(arena, "%s%sshares=%u&share=%u", text, joint, count, share));
    return true;
}

bool weir_uri_is_share(const char *part, const char *text)
{
    size_t size = strlen(text);
    if (strncmp(part, text, size) != 0)
        return false;
    const char *rest = part + size;
    return !*rest || strncmp(rest + strspn(rest, "?&"), "shares=", strlen("shares=")) == 0;
}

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

bool weir_uri_check_writing(const weir_endpoint *endpoint, weir_schema schema, weir_error *err)
{
    if (endpoint->facts && !endpoint->facts->format)
        return true;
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
