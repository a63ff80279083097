/* cli/cluster/logs.c: `weir logs` and `weir rejects`. A host's files are read from the disk if they
 * are on this machine, which works while it is down too, and otherwise through its broker. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cluster/cluster.h"
#include "cli/cluster/fetch.h"
#include "cli/cluster/log_reader.h"
#include "coordination/config/address.h"
#include "coordination/host/logbook.h"
#include "core/log.h"
#include "core/system.h"
#include "node/worker/line_set.h"

#define FOLLOW_PERIOD (200 * WEIR_MILLISECOND)
/* Asking a silent host holds up the lines of the others, so it is done seldom and briefly. */
#define SILENT_PERIOD (5 * WEIR_SECOND)
#define SILENT_PATIENCE WEIR_SECOND

/* Where one host's files are. */
typedef struct {
    const char *host, *broker;
    const char *folder; /* or NULL if the host is another machine */
    weir_fetcher *remote;
} host_files;

static weir_fetcher fetcher_for(const weir_layout *layout)
{
    return (weir_fetcher){.cluster = layout->config->name, .keys_folder = layout->keys_folder};
}

static host_files files_of(const weir_layout *layout, const weir_host_config *host,
                           weir_fetcher *remote)
{
    bool local = weir_address_is_local(host->address);
    return (host_files){host->name, weir_layout_broker(layout, host),
                        local ? weir_layout_folder(layout, host->name) : NULL, remote};
}

static bool are_here(const host_files *self)
{
    return self->folder && access(self->folder, F_OK) == 0;
}

/* As weir_logbook_read. */
static bool fetch(const host_files *self, weir_piece piece, weir_buffer *out, weir_error *err)
{
    bool found;
    if (are_here(self))
        return weir_logbook_read(self->folder, piece.name, piece.age, piece.offset, out, &found,
                                 err);
    return weir_fetch_piece(self->remote, self->broker, piece, out, &found, err) ||
           weir_error_prefix(err, "could not ask host \"%s\"", self->host);
}

typedef struct {
    weir_cluster_choice cluster;
    const char *host;
    int64_t lines;
    bool etcd, json, follow;
} logs_settings;

/* One host's log. */
typedef struct {
    host_files files;
    const char *name;
    weir_log_reader reader;
    weir_buffer text;                   /* read, and not yet printed */
    char time[WEIR_LOG_TIME_BYTES + 1]; /* of the last line that had one */
    bool unstarted;
    bool failing, told; /* its last read failed; and the user knows */
    weir_error failure;
    weir_time retry_at;
} host_log;
typedef WEIR_LIST(host_log) host_logs;

#define EACH_LOG(log, logs) \
    for (host_log * (log) = (logs)->items; (log) < (logs)->items + (logs)->count; (log)++)

static bool fetch_log(void *context, int64_t age, int64_t offset, weir_buffer *out, weir_error *err)
{
    const host_log *self = context;
    return fetch(&self->files, (weir_piece){self->name, age, offset}, out, err);
}

static void read_log(host_log *self)
{
    self->unstarted = self->unstarted && !are_here(&self->files);
    if (self->unstarted) {
        self->failing = true;
        weir_fail(&self->failure, "host \"%s\" has not been started", self->files.host);
        return;
    }
    if (weir_steady_time() < self->retry_at)
        return;
    self->files.remote->patience_ns = self->failing ? SILENT_PATIENCE : 0;
    self->failing = !weir_log_reader_read(&self->reader, &self->text, &self->failure);
    self->told = self->told && self->failing;
    self->retry_at = self->failing ? weir_steady_time() + SILENT_PERIOD : 0;
    if (self->reader.overtaken)
        fprintf(stderr,
                "weir: host \"%s\" deleted a log file as it was read: lines may be missing\n",
                self->files.host);
    self->reader.overtaken = false;
}

/* If there is no trace of any host, that is one fact about the cluster, and is said once. */
static void tell_if_absent(const weir_config *config, host_logs *logs)
{
    const host_log *silent = NULL;
    EACH_LOG (log, logs) {
        if (!log->failing || are_here(&log->files))
            return;
        silent = silent || log->unstarted ? silent : log;
    }
    weir_error why = {0};
    if (silent) {
        why = silent->failure;
        weir_error_prefix(&why, "cluster \"%s\" has not been started, or is out of reach",
                          config->name);
    } else {
        weir_fail(&why, "cluster \"%s\" has not been started", config->name);
        weir_error_hint(&why, "\"weir up\" starts it");
    }
    weir_command_complain(&why);
    EACH_LOG (log, logs)
        log->told = true;
}

/* A line with no time of its own, such as one that a command printed, takes the one before. */
typedef struct {
    const char *time;
    size_t number;
    weir_text text;
} log_line;
typedef WEIR_LIST(log_line) log_lines;

/* A line that has no end yet is left for the next time, unless this is the last. */
static void take_lines(weir_arena *arena, host_log *log, bool last, log_lines *lines)
{
    size_t size = log->text.size;
    while (!last && size && log->text.bytes[size - 1] != '\n')
        size--;
    if (!size)
        return;
    const char *time = weir_arena_string(arena, log->time);
    const char *at = weir_arena_text(arena, log->text.bytes, size);
    for (const char *past = at + size, *end; at < past; at = end + 1) {
        end = memchr(at, '\n', (size_t)(past - at));
        end = end ? end : past;
        weir_text text = {at, (size_t)(end - at)};
        time = weir_log_line_time(text) ? weir_log_line_time(text) : time;
        WEIR_PUSH(arena, *lines, (log_line){time, lines->count, text});
    }
    snprintf(log->time, sizeof log->time, "%.*s", (int)WEIR_LOG_TIME_BYTES, time);
    weir_buffer_drop(&log->text, size);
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
 * Returns whether any could be read. */
static bool print_news(const weir_config *config, const logs_settings *settings, host_logs *logs,
                       bool first)
{
    weir_arena *scratch = weir_arena_new();
    log_lines lines = {0};
    bool any = false;
    EACH_LOG (log, logs) {
        read_log(log);
        take_lines(scratch, log, !settings->follow, &lines);
        any = any || !log->failing;
    }
    if (first && logs->count == config->hosts.count)
        tell_if_absent(config, logs);
    EACH_LOG (log, logs) {
        if (log->failing && !log->told)
            weir_command_complain(&log->failure);
        log->told = log->failing;
    }
    /* etcd writes JSON of its own. */
    print_lines(&lines, first ? settings->lines : 0, settings->json && !settings->etcd);
    weir_arena_destroy(&scratch);
    return any;
}

static weir_exit show_logs(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    const logs_settings *settings = call->settings;
    const weir_config *config = cluster->layout.config;
    const weir_host_config *only = NULL;
    if (settings->host && !(only = weir_config_host(config, settings->host, err)))
        return WEIR_EXIT_MISTAKE;
    weir_fetcher remote = fetcher_for(&cluster->layout);
    host_logs logs = {0};
    for (size_t i = 0; i < config->hosts.count; i++) {
        const weir_host_config *host = &config->hosts.items[i];
        if (!only || host == only)
            WEIR_PUSH(call->arena, logs,
                      (host_log){.files = files_of(&cluster->layout, host, &remote),
                                 .name = settings->etcd ? WEIR_LOGBOOK_ETCD : WEIR_LOGBOOK_OWN,
                                 .unstarted = weir_host_is_unstarted(&cluster->layout, host)});
    }
    EACH_LOG (log, &logs)
        log->reader =
            (weir_log_reader){.fetch = fetch_log, .context = log, .oldest_age = config->log_files};
    bool ok = print_news(config, settings, &logs, true);
    /* There is nothing to clean up, so a signal may end it in the usual way. */
    while (settings->follow &&
           (ok = fflush(stdout) == 0 || weir_fail_errno(err, "could not print the logs"))) {
        weir_sleep(NULL, 0, weir_steady_time() + FOLLOW_PERIOD);
        print_news(config, settings, &logs, false);
    }
    EACH_LOG (log, &logs)
        weir_buffer_free(&log->text);
    weir_fetcher_close(&remote);
    return ok ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

/* An instance that has moved may have found some of them on both workers. */
static bool print_rejects(const weir_layout *layout, weir_fetcher *remote, weir_rejects_place place,
                          weir_line_set *shown, weir_error *err)
{
    const weir_host_config *host = weir_config_host(layout->config, place.host, err);
    if (!host)
        return false;
    host_files files = files_of(layout, host, remote);
    weir_buffer text = {0};
    bool ok = true;
    for (size_t offset = 0, size = 1; ok && size; offset += size) {
        size_t before = text.size, at = 0;
        ok = fetch(&files, (weir_piece){place.name, 0, (int64_t)offset}, &text, err);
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
    weir_fetcher remote = fetcher_for(&cluster->layout);
    weir_line_set *shown = weir_line_set_new();
    weir_rejects_places places = weir_rejects_places_of(call->arena, &group);
    for (size_t i = 0; i < places.count; i++) {
        if (!print_rejects(&cluster->layout, &remote, places.items[i], shown, err)) {
            weir_command_complain(err);
            status = WEIR_EXIT_FAILED;
        }
    }
    weir_line_set_destroy(&shown);
    weir_fetcher_close(&remote);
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
    {.name = "follow",
     .letter = 'f',
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(logs_settings, follow),
     .help = "then go on printing new lines, until Ctrl-C"},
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
    .examples = "weir logs --host b -n 50\n"
                "weir logs -f -n 10\n",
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
