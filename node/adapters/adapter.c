#include "node/adapters/adapter.h"

#include <string.h>

/* What differs between inputs and outputs. */
typedef struct {
    const char *noun, *standard_name;
    const weir_adapter *const *adapters; /* ends with NULL */
    const char *const *unbuilt;          /* schemes that are kept for adapters to come */
    bool (*has_format_option)(const char *name);
    bool (*set_format_option)(weir_endpoint *endpoint, weir_uri_option option, weir_error *err);
} direction;

static bool set_read_option(weir_endpoint *endpoint, weir_uri_option option, weir_error *err)
{
    return weir_read_options_set(&endpoint->read, option.name, option.value, err);
}

static bool set_write_option(weir_endpoint *endpoint, weir_uri_option option, weir_error *err)
{
    return weir_write_options_set(&endpoint->write, option.name, option.value, err);
}

static const direction inward = {
    "input",
    "stdin",
    (const weir_adapter *const[]){&weir_file_input, NULL},
    (const char *const[]){"tcp", "pcap", "kafka", "postgresql", "sqlite", "generate", "plugin",
                          NULL},
    weir_read_option_exists,
    set_read_option,
};

static const direction outward = {
    "output",
    "stdout",
    (const weir_adapter *const[]){&weir_file_output, NULL},
    (const char *const[]){"tcp", "kafka", "postgresql", "sqlite", "snmp", "smtp", "plugin", NULL},
    weir_write_option_exists,
    set_write_option,
};

/* The message names only the scheme, since the rest may hold a password. */
static const weir_adapter *find_adapter(const direction *way, const char *scheme, weir_error *err)
{
    for (size_t i = 0; way->adapters[i]; i++)
        if (strcmp(way->adapters[i]->scheme, scheme) == 0)
            return way->adapters[i];
    weir_fail(err, "there is no \"%s:\" %s", scheme, way->noun);
    for (size_t i = 0; way->unbuilt[i]; i++)
        if (strcmp(way->unbuilt[i], scheme) == 0)
            weir_fail(err, "the \"%s:\" %s is not built yet", scheme, way->noun);
    weir_error_hint(err, "give a path, or \"-\" and a pipe");
    if (strcmp(scheme, "link") == 0) {
        weir_fail(err, "a \"link:\" is only for an input of a group in a cluster file");
        weir_error_hint(err, "pipe \"weir sub GROUP.QUERY\" in, or run the group with \"weir up\"");
    }
    return NULL;
}

static bool set_option(const direction *way, weir_endpoint *endpoint, weir_uri_option option,
                       weir_error *err)
{
    const weir_options *own = &endpoint->adapter->options;
    if (weir_options_find(own, option.name))
        return weir_options_set(own, endpoint->settings, option.name, option.value, err);
    if (way->set_format_option(endpoint, option, err))
        return true;
    if (way->has_format_option(option.name))
        return false;
    weir_guess guess = {.typed = option.name};
    weir_options_offer(own, &guess);
    weir_error_suggest(err, &guess);
    return false;
}

/* `out.csv?spreadsheet` is a valid path, but hardly the one that was meant. */
static bool check_path(const direction *way, const weir_endpoint *endpoint, weir_error *err)
{
    const char *mark = strrchr(endpoint->name, '?');
    if (!mark || !(way->has_format_option(mark + 1) ||
                   weir_options_find(&endpoint->adapter->options, mark + 1)))
        return true;
    weir_fail(err, "the option \"%s\" has no value", mark + 1);
    return weir_error_hint(err, "write options as ?name=value&name=value");
}

static bool resolve(const direction *way, weir_arena *arena, const char *uri, weir_endpoint *out,
                    weir_error *err)
{
    *out = (weir_endpoint){0};
    if (!weir_uri_parse(arena, uri, &out->uri, err))
        return false;
    out->adapter = find_adapter(way, out->uri.scheme, err);
    if (!out->adapter)
        return false;
    out->name = out->uri.path ? out->uri.path : way->standard_name;
    out->settings = weir_arena_alloc(arena, out->adapter->settings_size);
    weir_options_init(&out->adapter->options, out->settings);
    bool valid = check_path(way, out, err);
    for (size_t i = 0; valid && i < out->uri.options.count; i++)
        valid = set_option(way, out, out->uri.options.items[i], err);
    return (valid && out->adapter->check(out, err)) || weir_error_prefix(err, "%s", out->name);
}

bool weir_endpoint_for_input(weir_arena *arena, const char *uri, weir_endpoint *out,
                             weir_error *err)
{
    return resolve(&inward, arena, uri, out, err);
}

bool weir_endpoint_for_output(weir_arena *arena, const char *uri, weir_endpoint *out,
                              weir_error *err)
{
    return resolve(&outward, arena, uri, out, err);
}
