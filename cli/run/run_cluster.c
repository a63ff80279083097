/* A temporary cluster is one host of a lasting one, without the broker and the store. This process
 * is its keeper and its manager, deploys its one group, and shows what the workers report. */
#include "cli/run/run_cluster.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/stop.h"
#include "coordination/folder.h"
#include "coordination/host/manager.h"
#include "coordination/host/scratch.h"
#include "coordination/quorum/member.h"
#include "coordination/registry/deployment.h"
#include "core/log.h"
#include "core/system.h"
#include "core/time.h"
#include "node/worker/report_pipe.h"
#include "node/worker/service/job_record.h"

#define HOST "local"
#define START_PATIENCE WEIR_MINUTE
enum { MOST_ETCD_LOG_BYTES = 1 << 20 };

typedef struct {
    weir_pump pump;
    weir_arena *arena;
    weir_loop *loop;
    weir_reporter reporter;
    weir_run_console *console;
    uint64_t changes_shown;
    weir_scratch scratch;
    WEIR_LIST(int) fds; /* to close at the end */
    weir_settings settings;
    weir_roster *roster;
    weir_manager *manager;
    weir_report_pipe *pipes;
    int *report_fds;
    weir_time due, late_at; /* steady times */
    bool ending, failed;
    weir_error failure;
} cluster;

static void end_with(cluster *self, const weir_error *failure)
{
    if (failure && !self->failed && !weir_stop_requested()) {
        self->failed = true;
        self->failure = *failure;
    }
    self->ending = true;
}

static const char *etcd_log_path(const cluster *self)
{
    return weir_arena_format(self->arena, "%s/etcd.log", self->scratch.path);
}

/* Its log is about to go. The cause is in its last entry, before any trace of its stack. */
static void quote_etcd(const cluster *self, weir_error *err)
{
    weir_text log;
    if (!weir_read_small_file(self->arena, etcd_log_path(self), MOST_ETCD_LOG_BYTES, &log,
                              &(weir_error){0}))
        return;
    bool entered = false;
    char *rest = (char *)log.bytes;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        json_t *entry = json_loads(line, 0, NULL);
        const char *cause = weir_json_text(entry, "error");
        if (entry)
            weir_error_hint(err, "it last said: %s%s%s", weir_json_text(entry, "msg"),
                            cause[0] ? ": " : "", cause);
        else if (!entered && line[0])
            weir_error_hint(err, "it last said: %s", line);
        entered = entered || entry;
        json_decref(entry);
    }
}

/* Restart is off, so every event is the end of a process. */
static void on_event(void *context, const weir_event *event)
{
    cluster *self = context;
    weir_error err;
    weir_fail(&err, "%s, so the run is incomplete", event->message);
    if (strcmp(event->subject, "etcd") == 0)
        quote_etcd(self, &err);
    end_with(self, &err);
}

static bool reserve_url(cluster *self, const char **url, weir_error *err)
{
    int fd, port = 0;
    bool ok = weir_reserve_port(&fd, &port, err);
    WEIR_PUSH(self->arena, self->fds, fd);
    *url = weir_arena_format(self->arena, "http://127.0.0.1:%d", port);
    return ok;
}

static bool choose_settings(cluster *self, int64_t workers, weir_error *err)
{
    weir_settings *settings = &self->settings;
    *settings = (weir_settings){
        .host = HOST,
        .address = "127.0.0.1",
        .workers = workers,
        .folder = self->scratch.path,
        /* A name of its own, so that it can never be joined to another's links. */
        .etcd = {.cluster = strrchr(self->scratch.path, '/') + 1, .managed = true},
        .json_log = weir_log_is_json(),
        .host_timeout_ns = WEIR_HOUR, /* We see for ourselves when a process ends. */
        .etcd_output_fd = open(etcd_log_path(self), O_WRONLY | O_CREAT | O_CLOEXEC, 0600),
    };
    if (settings->etcd_output_fd < 0)
        return weir_fail_errno(err, "could not create \"%s\"", etcd_log_path(self));
    WEIR_PUSH(self->arena, self->fds, (int)settings->etcd_output_fd);
    if (!reserve_url(self, &settings->client_url, err) ||
        !reserve_url(self, &settings->peer_url, err))
        return false;
    WEIR_PUSH(self->arena, settings->etcd.urls, settings->client_url);
    WEIR_PUSH(self->arena, settings->founders, settings->peer_url);
    return true;
}

static bool open_pipes(cluster *self, weir_error *err)
{
    size_t count = (size_t)self->settings.workers;
    self->pipes = WEIR_NEW(self->arena, weir_report_pipe, count);
    self->report_fds = WEIR_NEW(self->arena, int, count);
    for (size_t i = 0; i < count; i++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0)
            return weir_fail_errno(err, "could not make a pipe");
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        WEIR_PUSH(self->arena, self->fds, self->pipes[i].fd = ends[0]);
        WEIR_PUSH(self->arena, self->fds, self->report_fds[i] = ends[1]);
    }
    return true;
}

static bool serve_state(cluster *self, weir_state_folder *state, weir_error *err)
{
    weir_transport *transport =
        weir_state_folder_serve(state, self->settings.etcd.cluster, self->loop, err);
    self->settings.state_store = transport ? weir_transport_address(transport) : NULL;
    self->settings.state_epoch = weir_state_folder_run(state);
    return transport != NULL;
}

static bool start(cluster *self, const weir_group *group, weir_state_folder *state, weir_error *err)
{
    if (group->spec->parallelism > WEIR_MOST_WORKERS)
        return weir_fail(err, "a host runs at most %d workers", WEIR_MOST_WORKERS);
    if (!weir_member_installed(err) || !weir_scratch_open(&self->scratch, err) ||
        !choose_settings(self, group->spec->parallelism, err) || !open_pipes(self, err) ||
        (state && !serve_state(self, state, err)) || !(self->roster = weir_roster_new(err)))
        return false;
    json_t *record = weir_job_record(group);
    self->settings.only_group = weir_json_digest(self->arena, record);
    self->manager = weir_manager_new(&(weir_crew){.settings = &self->settings,
                                                  .roster = self->roster,
                                                  .listener = {on_event, self},
                                                  .report_fds = self->report_fds,
                                                  .etcd_held_fd = self->scratch.hold_fd});
    weir_session *session = weir_manager_session(self->manager);
    weir_session_record(session, WEIR_KEY_CLUSTER, "",
                        json_pack("{s{s{sI}} so}", "hosts", HOST, "workers", self->settings.workers,
                                  "peers", weir_json_array(&self->settings.founders)));
    weir_session_record(session, WEIR_KEY_GROUPS, WEIR_RUN_GROUP, record);
    return true;
}

/* Returns whether there may be more. */
static bool hear_workers(cluster *self)
{
    bool more = false;
    weir_error err;
    for (int64_t i = 0; i < self->settings.workers; i++)
        if (!weir_report_pipe_read(&self->pipes[i], self->reporter, &more, &err))
            end_with(self, &err);
    return more;
}

static void look_at_group(cluster *self, bool late)
{
    weir_session *session = weir_manager_session(self->manager);
    weir_deployment group = weir_deployment_find(weir_session_registry(session), WEIR_RUN_GROUP);
    const json_t *error = json_object_get(group.outcome.value, "error");
    weir_error err;
    if (group.outcome.value) {
        weir_json_read_error(error, &err);
        end_with(self, error ? &err : NULL);
    } else if (late && !group.placement.value && !weir_session_connected(session, &err)) {
        weir_error_prefix(&err, "the temporary cluster did not start");
        quote_etcd(self, &err);
        end_with(self, &err);
    }
}

static void inform_console(cluster *self)
{
    if (self->changes_shown != weir_manager_changes(self->manager))
        weir_run_console_show(self->console,
                              weir_session_registry(weir_manager_session(self->manager)));
    self->changes_shown = weir_manager_changes(self->manager);
}

static bool supervise(weir_pump *pump, bool *moved, weir_error *err)
{
    (void)err;
    cluster *self = (cluster *)pump;
    weir_time now = weir_steady_time();
    bool stopping = self->ending;
    if (stopping)
        weir_manager_stop(self->manager, now);
    self->due = weir_manager_step(self->manager, now);
    self->due = WEIR_MIN(self->due, now + START_PATIENCE);
    hear_workers(self);
    if (!self->ending) {
        inform_console(self);
        look_at_group(self, now >= self->late_at);
    }
    self->ending |= weir_stop_requested();
    *moved |= self->ending != stopping;
    return true;
}

static void prepare_wait(weir_pump *pump, weir_wait *wait)
{
    const cluster *self = (cluster *)pump;
    struct pollfd fds[WEIR_MANAGER_FDS];
    weir_manager_fds(self->manager, fds);
    for (size_t i = 0; i < WEIR_MANAGER_FDS; i++)
        weir_wait_for(wait, fds[i].fd, fds[i].events);
    for (int64_t i = 0; i < self->settings.workers; i++)
        weir_wait_for(wait, self->pipes[i].fd, POLLIN);
    if (!self->ending)
        weir_wait_for(wait, weir_stop_descriptor(), POLLIN);
    weir_wait_until(wait, self->due);
}

static bool has_stopped(const weir_pump *pump)
{
    return weir_manager_stopped(((const cluster *)pump)->manager);
}

bool weir_run_cluster(const weir_group *group, weir_state_folder *state, weir_reporter reporter,
                      weir_run_console *console, weir_error *err)
{
    static const weir_pump_type type = {
        .move = supervise, .wait = prepare_wait, .done = has_stopped};
    cluster self = {.pump = {&type},
                    .arena = weir_arena_new(),
                    .loop = weir_loop_new(),
                    .reporter = reporter,
                    .console = console,
                    .late_at = weir_steady_time() + START_PATIENCE};
    self.failed = !start(&self, group, state, &self.failure);
    if (!self.failed) {
        weir_run_console_start(console, NULL); /* Not before the janitor has been forked. */
        weir_loop_add(self.loop, &self.pump);
        while (!weir_loop_done(self.loop))
            if (!weir_loop_turn(self.loop, WEIR_TIME_MAX, err))
                end_with(&self, err);
        while (hear_workers(&self))
            continue;
    }
    weir_loop_destroy(&self.loop);
    weir_manager_destroy(&self.manager);
    weir_roster_destroy(&self.roster);
    for (int64_t i = 0; self.pipes && i < self.settings.workers; i++)
        weir_buffer_free(&self.pipes[i].pending);
    for (size_t i = 0; i < self.fds.count; i++)
        close(self.fds.items[i]);
    weir_scratch_close(&self.scratch);
    weir_arena_destroy(&self.arena);
    if (self.failed)
        *err = self.failure;
    return !self.failed;
}
