#include "node/adapters/adapter.h"

#include <string.h>

#include "node/adapters/built_in.h"
#include "node/adapters/call.h"
#include "node/adapters/module.h"
#include "node/formats/codec.h"

enum { MOST_SHARES = 1024 };

static const weir_option share_options[] = {
    {.name = "shares",
     .type = WEIR_OPTION_INTEGER,
     .offset = offsetof(struct weir_common_settings, shares),
     .least = 1,
     .most = MOST_SHARES,
     .help = "into how many parts it is cut, for instances to read; by default one for each"},
    {.name = "share",
     .type = WEIR_OPTION_INTEGER,
     .offset = offsetof(struct weir_common_settings, share),
     .least = 1,
     .most = MOST_SHARES,
     .help = "read only this one of the shares"},
};

static const weir_option key_options[] = {
    {.name = "key",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(struct weir_common_settings, key),
     .help = "the columns of the key, with commas between"},
};

const weir_options weir_share_option_table = WEIR_OPTIONS(share_options);
const weir_options weir_key_option_table = WEIR_OPTIONS(key_options);

/* A URI that is being resolved. */
typedef struct {
    weir_arena *arena;
    weir_endpoint *endpoint;
    bool input;
    weir_options common;
    weir_error *err;
} resolver;

weir_options weir_adapter_options(weir_arena *arena, const weir_adapter_facts *facts)
{
    static const weir_option_type types[] = {
        [WEIR_SETTING_FLAG] = WEIR_OPTION_FLAG,
        [WEIR_SETTING_INTEGER] = WEIR_OPTION_INTEGER,
        [WEIR_SETTING_DURATION] = WEIR_OPTION_DURATION,
        [WEIR_SETTING_SIZE] = WEIR_OPTION_SIZE,
        [WEIR_SETTING_CHOICE] = WEIR_OPTION_CHOICE,
        [WEIR_SETTING_TEXT] = WEIR_OPTION_TEXT,
    };
    WEIR_LIST(weir_option) rows = {0};
    for (const weir_setting *row = facts->settings; row && row->name; row++)
        WEIR_PUSH(arena, rows,
                  (weir_option){
                      .name = row->name,
                      .type = types[row->type],
                      .offset = row->offset,
                      .help = weir_arena_format(arena, "%s%s%s", row->help ? row->help : "",
                                                row->required ? "; required" : "",
                                                row->secret ? "; a secret" : ""),
                      .initial = row->initial,
                      .least = row->least,
                      .most = row->most,
                      .choices = row->choices,
                  });
    return (weir_options){rows.items, rows.count};
}

static bool takes_formats(const weir_endpoint *endpoint)
{
    return !endpoint->facts || endpoint->facts->format;
}

static bool is_format_option(const resolver *self, const char *name)
{
    return takes_formats(self->endpoint) &&
           (self->input ? weir_read_option_exists(name) : weir_write_option_exists(name));
}

static bool is_secret(const weir_endpoint *endpoint, const char *name)
{
    if (!endpoint->facts)
        return false;
    const weir_option *row = weir_options_find(&endpoint->options, name);
    if (row)
        return endpoint->facts->settings[row - endpoint->options.rows].secret;
    return endpoint->facts->takes_properties && weir_secret_is_likely(name);
}

static bool set_format_option(const resolver *self, weir_uri_option option)
{
    weir_endpoint *endpoint = self->endpoint;
    return self->input
               ? weir_read_options_set(&endpoint->read, option.name, option.value, self->err)
               : weir_write_options_set(&endpoint->write, option.name, option.value, self->err);
}

static bool fail_unknown(const resolver *self, weir_uri_option option)
{
    if (takes_formats(self->endpoint))
        set_format_option(self, option);
    else
        weir_fail(self->err, "there is no option \"%s\"", option.name);
    weir_guess guess = {.typed = option.name};
    weir_options_offer(&self->endpoint->options, &guess);
    weir_options_offer(&self->common, &guess);
    weir_error_suggest(self->err, &guess);
    if (self->endpoint->adapter == &weir_file_input) {
        weir_options of_following = weir_adapter_options(self->arena, &weir_follow_input.facts);
        if (weir_options_find(&of_following, option.name))
            weir_error_hint(self->err, "it is for a file that is followed: add follow=true");
    }
    return false;
}

static bool set_option(const resolver *self, weir_uri_option option)
{
    weir_endpoint *endpoint = self->endpoint;
    weir_secret secret = weir_secret_of(self->arena, option.name, option.value);
    if (strcasecmp(option.name, "user") == 0)
        endpoint->user = option.value;
    if (is_secret(endpoint, secret.name)) {
        WEIR_PUSH(self->arena, endpoint->secrets, secret);
        return true;
    }
    if (weir_options_find(&endpoint->options, option.name))
        return weir_options_set(&endpoint->options, endpoint->settings, option.name, option.value,
                                self->err);
    if (weir_options_find(&self->common, option.name))
        return weir_options_set(&self->common, &endpoint->common, option.name, option.value,
                                self->err);
    if (is_format_option(self, option.name))
        return set_format_option(self, option);
    if (!endpoint->facts || !endpoint->facts->takes_properties)
        return fail_unknown(self, option);
    WEIR_PUSH(self->arena, endpoint->properties, (weir_property){option.name, option.value});
    return true;
}

static bool set_options(const resolver *self, size_t settings_size)
{
    weir_endpoint *endpoint = self->endpoint;
    endpoint->settings = weir_arena_alloc(self->arena, settings_size);
    for (size_t i = 0; i < endpoint->options.count; i++) {
        const weir_option *row = &endpoint->options.rows[i];
        if (row->initial && !weir_options_set(&endpoint->options, endpoint->settings, row->name,
                                              row->initial, self->err))
            return false;
    }
    for (size_t i = 0; i < endpoint->uri.options.count; i++)
        if (!set_option(self, endpoint->uri.options.items[i]))
            return false;
    return true;
}

/* `out.csv?spreadsheet` is a valid path, but hardly the one that was meant. */
static bool check_path(const resolver *self)
{
    const char *mark = strrchr(self->endpoint->name, '?');
    if (!mark || !(is_format_option(self, mark + 1) ||
                   weir_options_find(&self->endpoint->options, mark + 1)))
        return true;
    weir_fail(self->err, "the option \"%s\" has no value", mark + 1);
    return weir_error_hint(self->err, "write options as ?name=value&name=value");
}

static bool resolve_file(resolver *self)
{
    weir_endpoint *out = self->endpoint;
    out->adapter = self->input ? &weir_file_input : &weir_file_output;
    out->options = out->adapter->options;
    out->file = out->uri.path;
    out->name = out->file ? out->file : self->input ? "stdin" : "stdout";
    if (!check_path(self) || !set_options(self, out->adapter->settings_size))
        return false;
    return !out->adapter->check || out->adapter->check(out, self->err);
}

static bool is_given(const resolver *self, const weir_setting *row)
{
    const weir_uri *uri = &self->endpoint->uri;
    for (size_t i = 0; i < uri->options.count; i++) {
        const char *name = uri->options.items[i].name;
        if (strcasecmp(row->secret ? weir_secret_of(self->arena, name, "").name : name,
                       row->name) == 0)
            return true;
    }
    return false;
}

static bool check_required(const resolver *self)
{
    const weir_adapter_facts *facts = self->endpoint->facts;
    for (const weir_setting *row = facts->settings; row && row->name; row++) {
        if (!row->required || is_given(self, row))
            continue;
        weir_fail(self->err, "the option \"%s\" is missing", row->name);
        return weir_error_hint(self->err, "add %s=: %s", row->name, row->help ? row->help : "");
    }
    const struct weir_common_settings *common = &self->endpoint->common;
    return common->share <= common->shares ||
           weir_fail(self->err, "\"share\" must be from 1 to \"shares\"");
}

static bool resolve_plugin(resolver *self)
{
    weir_endpoint *out = self->endpoint;
    const weir_adapter_facts *facts = out->facts =
        self->input ? &out->input_plugin->facts : &out->output_plugin->facts;
    out->options = weir_adapter_options(self->arena, facts);
    out->name = out->follow ? out->uri.path
                            : weir_arena_format(self->arena, "%s:%s%s", out->uri.scheme,
                                                out->uri.slashes ? "//" : "", out->uri.path);
    if (out->follow || (facts->path && (!out->uri.slashes || *out->uri.path == '/')))
        out->file = out->uri.path;
    if (!self->input && (facts->keyed || out->output_plugin->database))
        self->common = weir_key_option_table;
    else if (self->input && out->input_plugin->split)
        self->common = weir_share_option_table;
    if (!set_options(self, facts->settings_size) || !check_required(self))
        return false;
    if (!self->input && !out->write.format && facts->format && *facts->format)
        out->write.format = facts->format;
    return weir_call_check(out, self->input ? out->input_plugin->check : out->output_plugin->check,
                           self->err);
}

/* Standard input is followed anyway. */
static bool is_followed(const weir_uri *uri)
{
    static const weir_option row = {.name = "follow", .type = WEIR_OPTION_FLAG};
    const char *given = weir_uri_option_of(uri, row.name);
    bool follow = false;
    if (uri->path && given)
        weir_options_set(&(weir_options){&row, 1}, &follow, row.name, given, &(weir_error){0});
    return follow;
}

static bool find_plugin(const resolver *self)
{
    weir_endpoint *out = self->endpoint;
    if (!self->input)
        return (out->output_plugin = weir_module_find_output(&out->uri, self->err)) != NULL;
    out->input_plugin =
        out->follow ? &weir_follow_input : weir_module_find_input(&out->uri, self->err);
    return out->input_plugin != NULL;
}

/* A capture holds packets, which an adapter reads, and not records in some format. */
static bool is_capture(const weir_uri *uri)
{
    const char *format = weir_uri_option_of(uri, "format");
    return (format ? weir_codec_named(format) : weir_codec_of_path(uri->path)) ==
           weir_codec_named("http");
}

static bool resolve(resolver *self, const char *uri)
{
    weir_endpoint *out = self->endpoint;
    *out = (weir_endpoint){0};
    if (!weir_uri_parse(self->arena, uri, &out->uri, self->err))
        return false;
    if (self->input && strcmp(out->uri.scheme, "file") == 0 && is_capture(&out->uri))
        out->uri.scheme = "pcap";
    if (strcmp(out->uri.scheme, "pcap") == 0 && (!out->uri.path || strcmp(out->uri.path, "-") == 0))
        out->uri.path = "/dev/stdin";
    bool file = strcmp(out->uri.scheme, "file") == 0;
    out->follow = file && self->input && is_followed(&out->uri);
    file &= !out->follow;
    if (!file && !find_plugin(self))
        return false;
    return (file ? resolve_file(self) : resolve_plugin(self)) ||
           weir_error_prefix(self->err, "%s", out->name);
}

bool weir_endpoint_for_input(weir_arena *arena, const char *uri, weir_endpoint *out,
                             weir_error *err)
{
    return resolve(&(resolver){.arena = arena, .endpoint = out, .input = true, .err = err}, uri);
}

bool weir_endpoint_for_output(weir_arena *arena, const char *uri, weir_endpoint *out,
                              weir_error *err)
{
    return resolve(&(resolver){.arena = arena, .endpoint = out, .err = err}, uri);
}

weir_guarantee weir_endpoint_guarantee(const weir_endpoint *self)
{
    if (self->output_plugin && self->output_plugin->guarantee)
        return self->output_plugin->guarantee(self->settings);
    /* An input states one guarantee, and that of a capture is its interface's. */
    if (self->file && strcmp(self->uri.scheme, "pcap") == 0)
        return WEIR_GUARANTEE_EXACTLY_ONCE;
    return self->facts ? self->facts->guarantee : WEIR_GUARANTEE_EXACTLY_ONCE;
}

const char *weir_guarantee_name(weir_guarantee guarantee)
{
    return guarantee == WEIR_GUARANTEE_EXACTLY_ONCE    ? "exactly-once"
           : guarantee == WEIR_GUARANTEE_AT_LEAST_ONCE ? "at-least-once"
                                                       : "at-most-once";
}
