/* Sources and subscriptions. Each source that has a subscription becomes a group of its name, which
 * captures into the log SOURCE.changes. The subscriptions from one source to one database become
 * another, which reads that log, so that their tables commit together. */
#include <string.h>
#include <strings.h>

#include "coordination/config/config_reader.h"
#include "core/key.h"

#define SOURCE(...) WEIR_CONFIG_ROW(weir_source_config, __VA_ARGS__)
#define SUBSCRIPTION(...) WEIR_CONFIG_ROW(weir_subscription_config, __VA_ARGS__)

static const weir_option source_rows[] = {
    SOURCE("from", TEXT, uri, .help = "the database, as `postgresql://USER@HOST:PORT/DATABASE`"),
};

static const weir_option subscription_rows[] = {
    SUBSCRIPTION("source", TEXT, source, .help = "its source, if the file has several"),
    SUBSCRIPTION("table", LIST, tables,
                 .help = "tables, or patterns such as `sales.*`; by default its own name"),
    SUBSCRIPTION("exclude_table", LIST, excluded_tables,
                 .help = "tables or patterns that the patterns leave out"),
    SUBSCRIPTION("columns", LIST, columns, .help = "by default all, and any that are added"),
    SUBSCRIPTION("key", LIST, key, .help = "the columns that name a row, if not the table's key"),
    SUBSCRIPTION("filter", TEXT, filter, .help = "a condition in the source's SQL that rows meet"),
    SUBSCRIPTION("exclude_filter", TEXT, excluded_filter, .help = "one that they do not meet"),
    SUBSCRIPTION("operations", LIST, operations,
                 .help = "of `insert`, `update`, `delete` and `truncate`; by default all"),
    SUBSCRIPTION("exclude_operations", LIST, excluded_operations, .help = "those to leave out"),
    SUBSCRIPTION("to", LIST, targets, .help = "databases that keep a copy, with their options"),
    SUBSCRIPTION("host", LIST, hosts, .help = "the host that has them, if they are files"),
    SUBSCRIPTION("move", FLAG, moves, .initial = "false",
                 .help = "each row is deleted at the source once the target has committed it"),
    SUBSCRIPTION("manual", FLAG, manual, .initial = "false",
                 .help = "it waits to be told to queue, load and distribute"),
    SUBSCRIPTION("pushdown", FLAG, pushes, .initial = "true",
                 .help = "the source leaves out the columns and rows that are not wanted"),
};

const weir_section weir_source_section = {"source", WEIR_OPTIONS(source_rows), true, NULL};
const weir_section weir_subscription_section = {"subscription", WEIR_OPTIONS(subscription_rows),
                                                true, NULL};

const weir_source_config *weir_config_source(const weir_config *self, const char *name,
                                             weir_error *err)
{
    weir_guess guess = {.typed = name};
    for (size_t i = 0; i < self->sources.count; i++) {
        if (strcasecmp(self->sources.items[i].name, name) == 0)
            return &self->sources.items[i];
        weir_guess_offer(&guess, self->sources.items[i].name);
    }
    weir_fail(err, "the cluster file has no source \"%s\"", name);
    weir_error_suggest(err, &guess);
    return NULL;
}

const weir_subscription_config *weir_config_subscription(const weir_config *self, const char *name,
                                                         weir_error *err)
{
    weir_guess guess = {.typed = name};
    for (size_t i = 0; i < self->subscriptions.count; i++) {
        if (strcasecmp(self->subscriptions.items[i].name, name) == 0)
            return &self->subscriptions.items[i];
        weir_guess_offer(&guess, self->subscriptions.items[i].name);
    }
    weir_fail(err, "the cluster file has no subscription \"%s\"", name);
    weir_error_suggest(err, &guess);
    return NULL;
}

static bool read_source(const weir_config_reader *self, cfg_t *section, weir_error *err)
{
    weir_source_config source = {0};
    if (!weir_config_read_named(self, section, &weir_source_section, &source, &source.name,
                                &source.span, err))
        return false;
    if (weir_config_source(self->config, source.name, &(weir_error){0}))
        return weir_fail_at(err, source.span, "source \"%s\" is given twice", source.name);
    if (!source.uri) {
        weir_fail_at(err, source.span, "source \"%s\" names no database", source.name);
        return weir_error_hint(err, "add from = \"postgresql://USER@HOST:PORT/DATABASE\"");
    }
    WEIR_PUSH(self->arena, self->config->sources, source);
    return true;
}

static bool find_source(const weir_config *config, weir_subscription_config *subscription,
                        weir_error *err)
{
    if (!subscription->source && config->sources.count != 1) {
        weir_fail(err, "subscription \"%s\" names no source", subscription->name);
        return weir_error_hint(err, config->sources.count
                                        ? "add source = NAME"
                                        : "add one: source NAME { from = \"postgresql://...\" }");
    }
    const weir_source_config *source = subscription->source
                                           ? weir_config_source(config, subscription->source, err)
                                           : config->sources.items;
    if (source)
        subscription->source = source->name;
    return source != NULL;
}

static bool read_subscription(const weir_config_reader *self, cfg_t *section, weir_error *err)
{
    weir_config *config = self->config;
    weir_subscription_config one = {0};
    if (!weir_config_read_named(self, section, &weir_subscription_section, &one, &one.name,
                                &one.span, err) ||
        !weir_config_check_hosts(config, &one.hosts,
                                 weir_config_file_span(self->file, section, "host"), err))
        return false;
    if (!find_source(config, &one, err))
        return weir_error_place(err, weir_config_file_span(self->file, section, "source"));
    if (weir_config_subscription(config, one.name, &(weir_error){0}))
        return weir_fail_at(err, one.span, "subscription \"%s\" is given twice", one.name);
    if (one.moves && (one.targets.count != 1 || one.columns.count || one.key.count ||
                      one.operations.count || one.excluded_operations.count)) {
        weir_fail_at(err, weir_config_file_span(self->file, section, "move"),
                     "rows can be moved only whole, and to one target");
        return weir_error_hint(err, "give one URI in `to`, and no columns, key or operations");
    }
    if (one.tables.count == 0)
        WEIR_PUSH(self->arena, one.tables, one.name);
    WEIR_PUSH(self->arena, config->subscriptions, one);
    return true;
}

static weir_group_config *find_group(const weir_config *config, const char *name)
{
    return (weir_group_config *)weir_config_group(config, name, &(weir_error){0});
}

static weir_port_config port_of(weir_arena *arena, const char *name, weir_span span,
                                const char *uri)
{
    weir_port_config port = {.name = name, .span = span};
    WEIR_PUSH(arena, port.uris, uri);
    return port;
}

/* Its input has the name that a source's change stream has in any group. */
static weir_group_config *add_group(const weir_config_reader *self, const char *name,
                                    const weir_source_config *source, weir_span span,
                                    const char *uri, weir_error *err)
{
    if (find_group(self->config, name)) {
        weir_fail_at(err, span, "this needs a group called \"%s\", and there is one already", name);
        return NULL;
    }
    weir_group_config group = {.name = name, .span = span, .source = source->name};
    weir_options_init(weir_config_options("group"), &group);
    group.cql = weir_arena_format(self->arena, "(group %s)", name);
    const char *input = weir_arena_format(self->arena, WEIR_CARRIER_PREFIX "%s", source->name);
    WEIR_PUSH(self->arena, group.inputs, port_of(self->arena, input, span, uri));
    WEIR_PUSH(self->arena, self->config->groups, group);
    return &self->config->groups.items[self->config->groups.count - 1];
}

/* The name depends on nothing but the database, so that it outlasts any one subscription. */
static const char *target_group_name(weir_arena *arena, const char *source, const char *uri)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    const char *end = strchrnul(uri, '?'), *last = end;
    while (last > uri && !strchr("/:", last[-1]))
        last--;
    uint64_t hash = weir_key_hash((weir_text){uri, (size_t)(end - uri)});
    return weir_arena_format(arena, "%.22s-to-%.*s-%04x", source,
                             (int)WEIR_MIN(strspn(last, letters), 16), last,
                             (unsigned)(hash & 0xffff));
}

static bool add_target(const weir_config_reader *self, const weir_source_config *source,
                       const weir_subscription_config *subscription, const char *uri,
                       weir_error *err)
{
    const char *name = target_group_name(self->arena, source->name, uri);
    weir_group_config *group = find_group(self->config, name);
    if (!group || group->source != source->name)
        group = add_group(self, name, source, subscription->span,
                          weir_arena_format(self->arena, "link:%s.changes", source->name), err);
    if (!group)
        return false;
    weir_port_config *last =
        group->outputs.count ? &group->outputs.items[group->outputs.count - 1] : NULL;
    if (last && last->name == subscription->name) {
        WEIR_PUSH(self->arena, last->uris, uri);
        return true;
    }
    weir_port_config port = port_of(self->arena, subscription->name, subscription->span, uri);
    port.hosts = subscription->hosts;
    WEIR_PUSH(self->arena, group->outputs, port);
    return true;
}

static bool add_groups(const weir_config_reader *self, const weir_source_config *source,
                       weir_error *err)
{
    bool captured = false;
    for (size_t s = 0; s < self->config->subscriptions.count; s++) {
        const weir_subscription_config *subscription = &self->config->subscriptions.items[s];
        if (subscription->source != source->name)
            continue;
        if (!captured && !add_group(self, source->name, source, source->span, source->uri, err))
            return false;
        captured = true;
        for (size_t t = 0; t < subscription->targets.count; t++)
            if (!add_target(self, source, subscription, subscription->targets.items[t], err))
                return false;
    }
    return true;
}

bool weir_config_read_replication(const weir_config_reader *self, weir_error *err)
{
    cfg_t *top = weir_config_file_top(self->file);
    bool ok = true;
    for (unsigned i = 0; ok && i < cfg_size(top, "source"); i++)
        ok = read_source(self, cfg_getnsec(top, "source", i), err);
    for (unsigned i = 0; ok && i < cfg_size(top, "subscription"); i++)
        ok = read_subscription(self, cfg_getnsec(top, "subscription", i), err);
    for (size_t i = 0; ok && i < self->config->sources.count; i++)
        ok = add_groups(self, &self->config->sources.items[i], err);
    return ok;
}
