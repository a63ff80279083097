/* cli/cluster/logs.c: `weir logs` and `weir rejects`. A host's files are read from the disk if they
 * are on this machine, which works while it is down too, and otherwise through its broker. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cascade/client/request.h"
#include "cli/cluster/cluster.h"
#include "coordination/config/address.h"
#include "coordination/host/broker.h"
#include "coordination/host/logbook.h"
#include "core/system.h"
#include "node/worker/line_set.h"
#include "node/worker/service/provision.h"

#define BROKER_PATIENCE (3 * WEIR_SECOND)

typedef struct {
    const weir_layout *layout;
    weir_transport *transport; /* made when it is first needed */
} fetcher;

static bool await_answer(weir_transport *transport, const weir_request *request,
                         const weir_greeting **answer, weir_error *err)
{
    for (weir_time deadline = weir_steady_time() + BROKER_PATIENCE;;) {
        weir_transport_poll(transport, weir_steady_time());
        if (!weir_request_check(request, answer, err))
            return false;
        if (*answer)
            return true;
        if (weir_steady_time() >= deadline)
            return weir_request_explain(request, err);
        weir_time due = weir_transport_deadline_ns(transport);
        weir_sleep(&(struct pollfd){.fd = weir_transport_fd(transport), .events = POLLIN}, 1,
                   WEIR_MIN(deadline, due));
    }
}

/* As weir_logbook_read. */
static bool fetch(fetcher *self, const weir_host_config *host, const char *name, int64_t age,
                  int64_t offset, weir_buffer *out, bool *found, weir_error *err)
{
    const char *folder = weir_layout_folder(self->layout, host->name);
    if (weir_address_is_local(host->address) && access(folder, F_OK) == 0)
        return weir_logbook_read(folder, name, age, offset, out, found, err);
    weir_transport_options options = {.cluster = self->layout->config->name,
                                      .keys_folder = self->layout->keys_folder};
    if (!self->transport && !(self->transport = weir_transport_new(&options, err)))
        return false;
    const char *broker = weir_layout_broker(self->layout, host);
    char *question = weir_broker_question(name, age, offset);
    weir_request *request =
        weir_request_new(self->transport, &broker, 1,
                         &(weir_greeting){.role = WEIR_ROLE_ASK, .text = question}, err);
    const weir_greeting *answer;
    bool ok = request && await_answer(self->transport, request, &answer, err) &&
              weir_broker_read_answer(answer->text, out, found, err);
    weir_request_destroy(&request);
    free(question);
    return ok || weir_error_prefix(err, "could not ask host \"%s\"", host->name);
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
    bool etcd;
} logs_settings;

/* A line with no time of its own, such as one that a command printed, takes the one before. */
typedef struct {
    const char *time;
    size_t number;
    weir_text text;
} log_line;
typedef WEIR_LIST(log_line) log_lines;

enum { TIME_BYTES = sizeof "2026-03-01T12:00:00.250" - 1 };

static void add_lines(weir_arena *arena, const weir_buffer *file, log_lines *lines)
{
    const char *time = "", *at = weir_arena_text(arena, file->size ? file->bytes : "", file->size);
    for (const char *past = at + file->size, *end; at < past; at = end + 1) {
        end = memchr(at, '\n', (size_t)(past - at));
        end = end ? end : past;
        if (end - at > TIME_BYTES && at[10] == 'T' && at[TIME_BYTES] == 'Z')
            time = at;
        WEIR_PUSH(arena, *lines, (log_line){time, lines->count, {at, (size_t)(end - at)}});
    }
}

static int compare_lines(const void *left, const void *right)
{
    const log_line *a = left, *b = right;
    int order = strncmp(a->time, b->time, TIME_BYTES);
    return order ? order : WEIR_COMPARE(a->number, b->number);
}

static void print_lines(log_lines *lines, int64_t most)
{
    if (lines->count)
        qsort(lines->items, lines->count, sizeof *lines->items, compare_lines);
    size_t shown = most ? WEIR_MIN((size_t)most, lines->count) : lines->count;
    for (size_t i = lines->count - shown; i < lines->count; i++)
        printf("%.*s\n", (int)lines->items[i].text.size, lines->items[i].text.bytes);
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
    fetcher source = {.layout = &cluster->layout};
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
    weir_transport_destroy(&source.transport);
    print_lines(&lines, settings->lines);
    *err = (weir_error){0};
    return any ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

/* An instance that has moved may have found some of them on both workers. */
static bool print_rejects(fetcher *source, const weir_deployment *group, const char *worker,
                          weir_line_set *shown, weir_error *err)
{
    weir_arena *arena = source->layout->arena;
    const weir_host_config *host = weir_config_host(
        source->layout->config, weir_arena_text(arena, worker, strcspn(worker, ".")), err);
    /* A group that ended under the first release has its files under that one's names. */
    const char *name = json_object_get(group->placement.value, "life")
                           ? weir_provision_rejects_name(arena, group, worker)
                           : weir_arena_format(arena, WEIR_LOGBOOK_REJECTS, group->name, worker);
    weir_buffer text = {0};
    bool ok = host != NULL, found = true;
    for (size_t offset = 0, size = 1; ok && found && size; offset += size) {
        size_t before = text.size, at = 0;
        ok = fetch(source, host, name, 0, (int64_t)offset, &text, &found, err);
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
    const char *name, *worker;
    weir_exit status = weir_cluster_find_group(cluster, call, &name, err);
    if (status != WEIR_EXIT_DONE)
        return status;
    weir_deployment group = weir_deployment_find(cluster->registry, name);
    fetcher source = {.layout = &cluster->layout};
    weir_line_set *shown = weir_line_set_new();
    json_t *workers = json_object_get(group.placement.value, "veterans"), *value;
    json_object_foreach (workers ? workers : json_object_get(group.placement.value, "workers"),
                         worker, value) {
        if (!print_rejects(&source, &group, worker, shown, err)) {
            weir_command_complain(err);
            status = WEIR_EXIT_FAILED;
        }
    }
    weir_line_set_destroy(&shown);
    weir_transport_destroy(&source.transport);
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
