#include "coordination/config/config.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "coordination/config/address.h"
#include "coordination/config/config_reader.h"
#include "coordination/host/roster.h"
#include "coordination/quorum/membership.h"
#include "core/time.h"

enum { MOST_NAME_BYTES = 48 };

#define ROW WEIR_CONFIG_ROW

static const weir_option top_rows[] = {
    ROW(weir_config, "name", TEXT, name, .initial = "weir",
        .help = "the cluster's name; nodes of another are refused"),
    ROW(weir_config, "data_dir", TEXT, data_dir, .initial = "data",
        .help = "each host keeps its data in a folder of its name there"),
    ROW(weir_config, "keys_dir", TEXT, keys_dir, .initial = "keys",
        .help = "where `weir keygen` puts the keys; if it exists, they are used"),
    ROW(weir_config, "plugin_dir", TEXT, plugin_dir, .initial = ".",
        .help = "the only folder that libraries are loaded from"),
    ROW(weir_config, "multiplicity", INTEGER, multiplicity, .initial = "1", .least = 1, .most = 4,
        .help = "m: coordination, logs and checkpoints survive the loss of m - 1 hosts"),
    ROW(weir_config, "coordinators", LIST, coordinators,
        .help = "the hosts that run etcd, by default the first 2m - 1; or an existing etcd's URLs"),
    ROW(weir_config, "host_timeout", DURATION, host_timeout_ns, .initial = "2 s",
        .least = WEIR_SECOND, .most = WEIR_HOUR,
        .help = "how long a host may be silent before its instances move"),
    ROW(weir_config, "store_size", SIZE, store_bytes, .initial = "10 GB", .least = 1000000,
        .help = "what each host's logs may hold before writers and publishers must wait"),
    ROW(weir_config, "on_event", TEXT, on_event, .help = "a shell command to run for each event"),
    ROW(weir_config, "log_size", SIZE, log_bytes, .initial = "8 MB", .least = 1024,
        .help = "the size at which a log is rotated"),
    ROW(weir_config, "log_files", INTEGER, log_files, .initial = "4", .least = 1, .most = 100,
        .help = "how many rotated files of each log are kept"),
    ROW(weir_config, "log_format", CHOICE, log_format, .initial = "text",
        .choices = weir_log_formats, .help = "how each line of a host's log is written"),
};

static const weir_option host_rows[] = {
    ROW(weir_host_config, "address", TEXT, address, .initial = "127.0.0.1",
        .help = "the IP address that it listens on and is reached at"),
    ROW(weir_host_config, "port", INTEGER, port, .initial = "7400", .least = 1, .most = 65535,
        .help = "its broker's port, from which its others are counted"),
    ROW(weir_host_config, "workers", INTEGER, workers, .initial = "1", .most = WEIR_MOST_WORKERS,
        .help = "how many worker processes it runs"),
    ROW(weir_host_config, "cpus", TEXT, cpus,
        .help = "CPUs such as `0-3,8`, which are divided among its workers"),
    ROW(weir_host_config, "relay", FLAG, relay, .initial = "false",
        .help = "clients and other hosts reach its streams through its broker's port alone"),
};

static const weir_option restart_rows[] = {
    ROW(weir_restart_policy, "enabled", FLAG, enabled, .initial = "true",
        .help = "whether a process that ends is started again"),
    ROW(weir_restart_policy, "retries", INTEGER, retries, .initial = "10",
        .help = "restarts in a row, without its becoming ready, before giving up"),
    ROW(weir_restart_policy, "interval", DURATION, interval_ns, .initial = "200 ms",
        .most = WEIR_DAY, .help = "the wait before the first of them; it doubles, up to 10 s"),
    ROW(weir_restart_policy, "hung_after", DURATION, hung_ns, .initial = "10 s",
        .least = WEIR_SECOND, .most = WEIR_DAY,
        .help = "how long a process may be silent before it is killed"),
};

static const weir_option group_rows[] = {
    ROW(weir_group_config, "cql", TEXT, cql, .help = "its CQL file"),
    ROW(weir_group_config, "params", LIST, parameters, .help = "each a `NAME=VALUE` for the CQL"),
    ROW(weir_group_config, "parallelism", INTEGER, parallelism, .initial = "1", .least = 1,
        .most = WEIR_MOST_PARALLELISM,
        .help = "how many instances share each stage that can be shared"),
    ROW(weir_group_config, "memory", SIZE, memory_bytes, .least = 1024,
        .help = "the most state that it may keep in one worker"),
    ROW(weir_group_config, "delivery", CHOICE, delivery, .initial = "exactly-once",
        .choices = ((const char *const[]){"exactly-once", "at-least-once", "at-most-once", NULL}),
        .help = "what a failure may do to its results"),
    ROW(weir_group_config, "checkpoint", DURATION, checkpoint_ns, .least = WEIR_MILLISECOND,
        .help = "the time between checkpoints; by default 1 s"),
};

static const weir_option input_rows[] = {
    ROW(weir_port_config, "from", LIST, uris,
        .help = "files, or `link:GROUP.QUERY`; with none, it takes publishers"),
    ROW(weir_port_config, "host", LIST, hosts, .help = "the hosts that each have those files"),
    ROW(weir_port_config, "shared", FLAG, shared, .initial = "false",
        .help = "every host sees the same files"),
    ROW(weir_port_config, "dispatch", TEXT, dispatch, .initial = "auto",
        .help = "how its tuples are divided among the instances"),
};

static const weir_option output_rows[] = {
    ROW(weir_port_config, "to", LIST, uris, .help = "files"),
    ROW(weir_port_config, "host", LIST, hosts, .help = "the hosts that each write those files"),
    ROW(weir_port_config, "shared", FLAG, shared, .initial = "false",
        .help = "every host sees the same files"),
    ROW(weir_port_config, "retain", TEXT, retain,
        .help = "a duration or size of it to keep for subscribers that come later"),
};

static const weir_section input_section = {"input", WEIR_OPTIONS(input_rows), true, NULL};
static const weir_section output_section = {"output", WEIR_OPTIONS(output_rows), true, NULL};
static const weir_section host_section = {"host", WEIR_OPTIONS(host_rows), true, NULL};
static const weir_section restart_section = {"restart", WEIR_OPTIONS(restart_rows), false, NULL};
static const weir_section group_section = {
    "group", WEIR_OPTIONS(group_rows), true,
    (const weir_section *const[]){&input_section, &output_section, NULL}};
static const weir_section top_section = {
    "", WEIR_OPTIONS(top_rows), false,
    (const weir_section *const[]){&host_section, &restart_section, &group_section,
                                  &weir_source_section, &weir_subscription_section,
                                  &weir_console_section, &weir_dashboard_section, NULL}};

static const weir_options *options_under(const weir_section *section, const char *name)
{
    const weir_options *found = strcmp(section->name, name) == 0 ? &section->options : NULL;
    for (const weir_section *const *member = section->members; !found && member && *member;
         member++)
        found = options_under(*member, name);
    return found;
}

const weir_options *weir_config_options(const char *section)
{
    return options_under(&top_section, section);
}

typedef weir_config_reader reader;

static weir_span span_of(const reader *self, cfg_t *section, const char *key)
{
    return weir_config_file_span(self->file, section, key);
}

/* Names become parts of keys, paths and the names of streams. */
static bool check_name(const char *name, weir_span span, weir_error *err)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    if (size > 0 && size <= MOST_NAME_BYTES && !name[size] && name[0] != '-')
        return true;
    weir_fail_at(err, span, "\"%s\" cannot be a name", name);
    return weir_error_hint(err, "use up to %d letters, digits, \"_\" and \"-\"", MOST_NAME_BYTES);
}

static bool read_titled(const reader *self, cfg_t *section, const weir_section *kind, void *target,
                        const char **name, weir_span *span, weir_error *err)
{
    *name = weir_arena_format(self->arena, "%s", cfg_title(section));
    *span = span_of(self, section, NULL);
    return weir_config_file_fill(self->file, section, kind, target, err);
}

bool weir_config_read_named(const reader *self, cfg_t *section, const weir_section *kind,
                            void *target, const char **name, weir_span *span, weir_error *err)
{
    return read_titled(self, section, kind, target, name, span, err) &&
           check_name(*name, *span, err);
}

static int64_t last_port(const weir_host_config *host)
{
    return host->port + WEIR_PORT_WORKERS + host->workers - 1;
}

static bool check_neighbours(const weir_config *config, const weir_host_config *host,
                             weir_error *err)
{
    for (size_t i = 0; i < config->hosts.count; i++) {
        const weir_host_config *other = &config->hosts.items[i];
        if (weir_address_is_loopback(host->address) != weir_address_is_loopback(other->address)) {
            weir_fail_at(err, host->span, "hosts \"%s\" and \"%s\" could not reach each other",
                         other->name, host->name);
            return weir_error_hint(err, "give every host a loopback address, or none");
        }
        if (strcmp(host->address, other->address) == 0 && host->port <= last_port(other) &&
            other->port <= last_port(host)) {
            weir_fail_at(err, host->span,
                         "the ports of host \"%s\" overlap those of \"%s\", %" PRId64
                         " to %" PRId64,
                         host->name, other->name, other->port, last_port(other));
            return weir_error_hint(err,
                                   "hosts at one address need ports some way apart, such as 100");
        }
    }
    return true;
}

static bool read_host(const reader *self, cfg_t *section, weir_error *err)
{
    weir_host_config host = {0};
    cpu_set_t cpus;
    if (!weir_config_read_named(self, section, &host_section, &host, &host.name, &host.span, err))
        return false;
    if (!(host.address = weir_address_normal(self->arena, host.address, err)))
        return weir_error_place(err, span_of(self, section, "address"));
    if (host.cpus && !weir_cpus_parse(host.cpus, &cpus, err))
        return weir_error_place(err, span_of(self, section, "cpus"));
    if (last_port(&host) > UINT16_MAX)
        return weir_fail_at(err, span_of(self, section, "port"),
                            "host \"%s\" needs ports up to %" PRId64 ", and the last is 65535",
                            host.name, last_port(&host));
    if (!check_neighbours(self->config, &host, err))
        return false;
    WEIR_PUSH(self->arena, self->config->hosts, host);
    return true;
}

bool weir_config_check_hosts(const weir_config *config, const weir_strings *names, weir_span span,
                             weir_error *err)
{
    for (size_t i = 0; i < names->count; i++) {
        if (!weir_config_host(config, names->items[i], err))
            return weir_error_place(err, span);
        if (weir_strings_have(&(weir_strings){.items = names->items, .count = i}, names->items[i]))
            return weir_fail_at(err, span, "host \"%s\" is named twice", names->items[i]);
    }
    return true;
}

static bool read_ports(const reader *self, cfg_t *group, const weir_section *kind,
                       weir_port_configs *ports, weir_error *err)
{
    for (unsigned i = 0; i < cfg_size(group, kind->name); i++) {
        cfg_t *section = cfg_getnsec(group, kind->name, i);
        weir_port_config port = {0};
        if (!read_titled(self, section, kind, &port, &port.name, &port.span, err) ||
            !weir_config_check_hosts(self->config, &port.hosts, span_of(self, section, "host"),
                                     err))
            return false;
        if (port.shared && port.hosts.count)
            return weir_fail_at(err, span_of(self, section, "shared"),
                                "%s \"%s\" cannot both name a host and be shared", kind->name,
                                port.name);
        for (size_t other = 0; other < ports->count; other++)
            if (strcasecmp(ports->items[other].name, port.name) == 0)
                return weir_fail_at(err, port.span, "%s \"%s\" is given twice", kind->name,
                                    port.name);
        if (port.dispatch && strcasecmp(port.dispatch, "auto") == 0)
            port.dispatch = NULL;
        WEIR_PUSH(self->arena, *ports, port);
    }
    return true;
}

static bool read_group(const reader *self, cfg_t *section, weir_error *err)
{
    weir_group_config group = {0};
    if (!weir_config_read_named(self, section, &group_section, &group, &group.name, &group.span,
                                err) ||
        !read_ports(self, section, &input_section, &group.inputs, err) ||
        !read_ports(self, section, &output_section, &group.outputs, err))
        return false;
    if (weir_config_group(self->config, group.name, &(weir_error){0}))
        return weir_fail_at(err, group.span, "group \"%s\" is given twice", group.name);
    if (!group.cql) {
        weir_fail_at(err, group.span, "group \"%s\" has no CQL file", group.name);
        return weir_error_hint(err, "add cql = \"%s.cql\"", group.name);
    }
    WEIR_PUSH(self->arena, self->config->groups, group);
    return true;
}

/* The message leaves the URL out, since it may hold a password. */
static bool check_etcd_url(weir_arena *arena, const char **url, weir_error *err)
{
    size_t size = strlen(*url);
    char *plain = weir_arena_text(arena, *url, size - (size && (*url)[size - 1] == '/'));
    bool secure = strncmp(plain, "https://", 8) == 0;
    const char *rest = secure ? plain + 8 : strncmp(plain, "http://", 7) == 0 ? plain + 7 : NULL;
    *url = plain;
    if (!rest || !rest[0] || strpbrk(rest, "@/?# "))
        return weir_fail(err, "coordinators are all hosts, or all URLs such as https://HOST:PORT");
    const char *host = rest[0] == '[' ? weir_arena_text(arena, rest + 1, strcspn(rest + 1, "]"))
                                      : weir_arena_text(arena, rest, strcspn(rest, ":"));
    return secure || weir_address_is_loopback(host) ||
           weir_fail(err, "an etcd that is not on loopback must be reached by https");
}

static bool settle_coordinators(const reader *self, cfg_t *top, weir_error *err)
{
    weir_config *config = self->config;
    weir_strings *given = &config->coordinators;
    weir_span span = span_of(self, top, given->count ? "coordinators" : "multiplicity");
    config->managed = given->count == 0 || !strchr(given->items[0], ':');
    for (size_t i = 0; !config->managed && i < given->count; i++)
        if (!check_etcd_url(self->arena, &given->items[i], err))
            return weir_error_place(err, span);
    if (!config->managed)
        return true;
    size_t needed = (size_t)(2 * config->multiplicity - 1);
    size_t offered = given->count ? given->count : config->hosts.count;
    if (offered < needed)
        return weir_fail_at(err, span,
                            "multiplicity %" PRId64 " needs %zu hosts to run etcd, and has %zu",
                            config->multiplicity, needed, offered);
    for (size_t i = given->count; i < needed; i++)
        WEIR_PUSH(self->arena, *given, config->hosts.items[i].name);
    return weir_config_check_hosts(config, given, span, err);
}

static bool read_top(const reader *self, weir_error *err)
{
    weir_config *config = self->config;
    cfg_t *top = weir_config_file_top(self->file);
    if (!weir_config_file_fill(self->file, top, &top_section, config, err) ||
        !check_name(config->name, span_of(self, top, "name"), err) ||
        !weir_config_file_fill(self->file, cfg_getsec(top, "restart"), &restart_section,
                               &config->restart, err))
        return false;
    for (unsigned i = 0; i < cfg_size(top, "host"); i++)
        if (!read_host(self, cfg_getnsec(top, "host", i), err))
            return false;
    if (config->hosts.count == 0) {
        weir_fail_at(err, span_of(self, top, NULL), "the cluster has no host");
        return weir_error_hint(err, "add one, such as: host a { workers = 2 }");
    }
    for (unsigned i = 0; i < cfg_size(top, "group"); i++)
        if (!read_group(self, cfg_getnsec(top, "group", i), err))
            return false;
    return weir_config_read_replication(self, err) && weir_config_read_console(self, err) &&
           settle_coordinators(self, top, err);
}

/* The folder is the one that the file was named in, even if the file is a link. */
static bool locate(weir_config *self, weir_arena *arena, const char *path, weir_error *err)
{
    char *folder = realpath(dirname(weir_arena_format(arena, "%s", path)), NULL);
    if (!folder)
        return weir_fail_errno(err, "could not find the folder of \"%s\"", path);
    self->folder = weir_arena_format(arena, "%s", folder);
    self->path = weir_config_path(self, arena, basename(weir_arena_format(arena, "%s", path)));
    free(folder);
    return true;
}

weir_config *weir_config_read(weir_arena *arena, const char *path, weir_error *err)
{
    reader self = {arena, weir_config_file_open(arena, path, &top_section, err),
                   WEIR_NEW(arena, weir_config, 1)};
    bool ok = self.file && read_top(&self, err) && locate(self.config, arena, path, err);
    weir_config_file_destroy(&self.file);
    return ok ? self.config : NULL;
}

const weir_host_config *weir_config_host(const weir_config *self, const char *name, weir_error *err)
{
    weir_guess guess = {.typed = name};
    for (size_t i = 0; i < self->hosts.count; i++)
        if (strcmp(self->hosts.items[i].name, name) == 0)
            return &self->hosts.items[i];
    for (size_t i = 0; i < self->hosts.count; i++)
        weir_guess_offer(&guess, self->hosts.items[i].name);
    weir_fail(err, "the cluster file has no host \"%s\"", name);
    weir_error_suggest(err, &guess);
    return NULL;
}

const weir_group_config *weir_config_group(const weir_config *self, const char *name,
                                           weir_error *err)
{
    weir_guess guess = {.typed = name};
    for (size_t i = 0; i < self->groups.count; i++) {
        if (strcasecmp(self->groups.items[i].name, name) == 0)
            return &self->groups.items[i];
        weir_guess_offer(&guess, self->groups.items[i].name);
    }
    weir_fail(err, "the cluster file has no group \"%s\"", name);
    weir_error_suggest(err, &guess);
    return NULL;
}

const char *weir_config_path(const weir_config *self, weir_arena *arena, const char *path)
{
    return path[0] == '/' ? path : weir_arena_format(arena, "%s/%s", self->folder, path);
}
