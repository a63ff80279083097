/* cli/cluster/logs.c: `weir logs` and `weir rejects`. A host's files are read from the disk if they
 * are on this machine, which works while it is down too, and otherwise through its broker. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cluster/cluster.h"
#include "cli/cluster/fetch.h"
#include "coordination/config/address.h"
#include "coordination/host/logbook.h"
#include "core/log.h"
#include "node/worker/line_set.h"

typedef struct {
    const weir_layout *layout;
    weir_fetcher remote;
} fetcher;

static fetcher fetcher_for(const weir_layout *layout)
{
    return (fetcher){layout, {.cluster = layout->config->name, .keys_folder = layout->keys_folder}};
}

/* As weir_logbook_read. */
static bool fetch(fetcher *self, const weir_host_config *host, const char *name, int64_t age,
                  int64_t offset, weir_buffer *out, bool *found, weir_error *err)
{
    const char *folder = weir_layout_folder(self->layout, host->name);
    if (weir_address_is_local(host->address) && access(folder, F_OK) == 0)
        return weir_logbook_read(folder, name, age, offset, out, found, err);
    return weir_fetch_piece(&self->remote, weir_layout_broker(self->layout, host),
                            (weir_piece){name, age, offset}, out, found, err) ||
           weir_error_prefix(err, "could not ask host \"%s\"", host->name);
}

static bool fetch_file(fetcher *self, const weir_host_config *host, const char *name, int64_t age,
                       weir_buffer *out, weir_error *err)
{
    bool found = true;
    for (size_t offset = 0, size = 1; found && size; offset += size) {
        size_t before = out->size;
        if (!fetch(self, host, name, age, (int64_t)offset, out, &found, err))
            return false;
        size = out->size - before;
    }
    return true;
}

typedef struct {
    weir_cluster_choice cluster;
    const char *host;
    int64_t lines;
    bool etcd, json;
} logs_settings;

/* A line with no time of its own, such as one that a command printed, takes the one before. */
typedef struct {
    const char *time;
    size_t number;
    weir_text text;
} log_line;
typedef WEIR_LIST(log_line) log_lines;

static void add_lines(weir_arena *arena, const weir_buffer *file, log_lines *lines)
{
    const char *time = "", *at = weir_arena_text(arena, file->size ? file->bytes : "", file->size);
    for (const char *past = at + file->size, *end; at < past; at = end + 1) {
        end = memchr(at, '\n', (size_t)(past - at));
        end = end ? end : past;
        weir_text text = {at, (size_t)(end - at)};
        time = weir_log_line_time(text) ? weir_log_line_time(text) : time;
        WEIR_PUSH(arena, *lines, (log_line){time, lines->count, text});
    }
}

static int compare_lines(const void *left, const void *right)
{
    const log_line *a = left, *b = right;
    int order = strncmp(a->time, b->time, WEIR_LOG_TIME_BYTES);
    return order ? order : WEIR_COMPARE(a->number, b->number);
}

static void print_line(const log_line *line, bool as_json)
{
    weir_buffer json = {0};
    if (as_json)
        weir_log_line_to_json(line->text, *line->time ? line->time : NULL, &json);
    weir_text text = as_json ? (weir_text){json.bytes, json.size - 1} : line->text;
    printf("%.*s\n", (int)text.size, text.bytes);
    weir_buffer_free(&json);
}

static void print_lines(log_lines *lines, int64_t most, bool as_json)
{
    if (lines->count)
        qsort(lines->items, lines->count, sizeof *lines->items, compare_lines);
    size_t shown = most ? WEIR_MIN((size_t)most, lines->count) : lines->count;
    for (size_t i = lines->count - shown; i < lines->count; i++)
        print_line(&lines->items[i], as_json);
}

/* A host that cannot be reached is what the logs are often wanted for, so it only gets a warning.
 */
static weir_exit show_logs(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    const logs_settings *settings = call->settings;
    const weir_config *config = cluster->layout.config;
    const weir_host_config *only = NULL;
    if (settings->host && !(only = weir_config_host(config, settings->host, err)))
        return WEIR_EXIT_MISTAKE;
    fetcher source = fetcher_for(&cluster->layout);
    const char *name = settings->etcd ? WEIR_LOGBOOK_ETCD : WEIR_LOGBOOK_OWN;
    log_lines lines = {0};
    bool any = false;
    for (const weir_host_config *host = config->hosts.items;
         host < config->hosts.items + config->hosts.count; host++) {
        if (only && host != only)
            continue;
        weir_buffer text = {0};
        bool ok = true;
        for (int64_t age = config->log_files; ok && age >= 0; age--)
            ok = fetch_file(&source, host, name, age, &text, err);
        add_lines(call->arena, &text, &lines);
        weir_buffer_free(&text);
        if (!ok)
            weir_command_complain(err);
        any = any || ok;
    }
    weir_fetcher_close(&source.remote);
    /* etcd writes JSON of its own. */
    print_lines(&lines, settings->lines, settings->json && !settings->etcd);
    *err = (weir_error){0};
    return any ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

/* An instance that has moved may have found some of them on both workers. */
static bool print_rejects(fetcher *source, weir_rejects_place place, weir_line_set *shown,
                          weir_error *err)
{
    const weir_host_config *host = weir_config_host(source->layout->config, place.host, err);
    weir_buffer text = {0};
    bool ok = host != NULL, found = true;
    for (size_t offset = 0, size = 1; ok && found && size; offset += size) {
        size_t before = text.size, at = 0;
        ok = fetch(source, host, place.name, 0, (int64_t)offset, &text, &found, err);
        size = text.size - before;
        for (const char *end; size && (end = memchr(text.bytes + at, '\n', text.size - at));) {
            weir_text line = {text.bytes + at, (size_t)(end + 1 - text.bytes) - at};
            if (weir_line_set_add(shown, line))
                fwrite(line.bytes, 1, line.size, stdout);
            at += line.size;
        }
        weir_buffer_drop(&text, at);
    }
    weir_buffer_free(&text);
    return ok;
}

static weir_exit show_rejects(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    const char *name;
    weir_exit status = weir_cluster_find_group(cluster, call, &name, err);
    if (status != WEIR_EXIT_DONE)
        return status;
    weir_deployment group = weir_deployment_find(cluster->registry, name);
    fetcher source = fetcher_for(&cluster->layout);
    weir_line_set *shown = weir_line_set_new();
    weir_rejects_places places = weir_rejects_places_of(call->arena, &group);
    for (size_t i = 0; i < places.count; i++) {
        if (!print_rejects(&source, places.items[i], shown, err)) {
            weir_command_complain(err);
            status = WEIR_EXIT_FAILED;
        }
    }
    weir_line_set_destroy(&shown);
    weir_fetcher_close(&source.remote);
    *err = (weir_error){0};
    return status;
}

WEIR_CLUSTER_COMMAND(run_logs, show_logs)
WEIR_CLUSTER_COMMAND(run_rejects, show_rejects)

static const weir_option logs_options[] = {
    WEIR_CONFIG_OPTION(logs_settings),
    {.name = "host",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(logs_settings, host),
     .value_name = "HOST",
     .help = "only this host's"},
    {.name = "lines",
     .letter = 'n',
     .type = WEIR_OPTION_INTEGER,
     .offset = offsetof(logs_settings, lines),
     .least = 1,
     .help = "only this many of the last lines"},
    {.name = "etcd",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(logs_settings, etcd),
     .help = "etcd's logs, one host after another, in place of Weir's"},
    {.name = "json",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(logs_settings, json),
     .help = "as JSON Lines, whatever the cluster's `log_format`"},
};

const weir_command weir_command_logs = {
    .name = "logs",
    .summary = "prints the logs of every host, in order of time",
    .examples = "weir logs --host b -n 50\n",
    .options = WEIR_OPTIONS(logs_options),
    .settings_size = sizeof(logs_settings),
    .run = run_logs,
};

const weir_command weir_command_rejects = {
    .name = "rejects",
    .operands = "GROUP",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "prints the records that a group has rejected, as JSON Lines",
    .examples = "weir rejects edge | jq -r .reason\n",
    .options = WEIR_OPTIONS(weir_cluster_options),
    .settings_size = sizeof(weir_cluster_settings),
    .run = run_rejects,
};
