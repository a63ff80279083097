#include "coordination/host/keeper.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "coordination/config/address.h"
#include "coordination/etcd/session.h"
#include "coordination/folder.h"
#include "coordination/host/events.h"
#include "coordination/host/logbook.h"
#include "coordination/quorum/member.h"
#include "coordination/quorum/membership.h"
#include "core/log.h"
#include "core/system.h"
#include "core/text.h"
#include "core/time.h"

/* What a host's folder says of itself: the version of its format, and the cluster's name. */
#define IDENTITY "weir 1 %s\n"
#define MANAGER_PATIENCE (8 * WEIR_SECOND)
#define ETCD_PATIENCE (500 * WEIR_MILLISECOND)
#define LAST_EVENT_PATIENCE (5 * WEIR_SECOND)
enum { PIPE_BYTES = 1 << 20, PIECE_BYTES = 64 << 10 };
enum { OWN_LOG, ETCD_LOG, EVENTS, PIPE_COUNT };

/* Its writers never wait: if the keeper cannot keep up, lines are lost rather than time. */
typedef struct {
    int read_fd, write_fd;
    weir_buffer pending;
} line_pipe;

typedef struct {
    weir_arena *arena;
    weir_settings settings;
    int lock_fd, terminal_fd;
    line_pipe pipes[PIPE_COUNT];
    weir_roster *roster;
    weir_herald *herald;
    weir_crew crew;
} keeper;

static int open_lock(const char *folder, int flags)
{
    char *path = weir_format("%s/lock", folder);
    int fd = open(path, flags | O_CLOEXEC, 0600);
    free(path);
    return fd;
}

pid_t weir_keeper_find(const char *folder)
{
    int fd = open_lock(folder, O_RDONLY);
    if (fd < 0)
        return 0;
    struct flock lock = {.l_type = F_WRLCK};
    bool held = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(fd);
    return held ? lock.l_pid : 0;
}

static bool check_ports(const weir_settings *settings, bool coordinator, weir_error *err)
{
    for (int64_t offset = 0; offset < WEIR_PORT_WORKERS + settings->workers; offset++) {
        bool used = offset == 0 || offset == WEIR_PORT_STORE || offset >= WEIR_PORT_WORKERS ||
                    (coordinator && offset <= WEIR_PORT_ETCD_PEER);
        if (used && !weir_address_check_port(settings->address, settings->port + offset, err))
            return false;
    }
    return true;
}

static bool check_cpus(const char *text, weir_error *err)
{
    cpu_set_t wanted;
    if (!text || !weir_cpus_parse(text, &wanted, err))
        return !text;
    for (long cpu = sysconf(_SC_NPROCESSORS_CONF); cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &wanted))
            return weir_fail(err, "this machine has no CPU %ld; they count from 0", cpu);
    return true;
}

bool weir_keeper_check_folder(const char *folder, const char *cluster, weir_error *err)
{
    weir_arena *arena = weir_arena_new();
    const char *path = weir_arena_format(arena, "%s/identity", folder);
    weir_text found;
    bool ok = access(path, F_OK) != 0 ||
              (weir_read_small_file(arena, path, PIECE_BYTES, &found, err) &&
               (strcmp(found.bytes, weir_arena_format(arena, IDENTITY, cluster)) == 0 ||
                weir_fail(err, "\"%s\" holds the data of another cluster or version: %s", folder,
                          weir_quote(weir_text_trim(found)).text)));
    weir_arena_destroy(&arena);
    return ok;
}

static bool claim_folder(const weir_settings *settings, weir_arena *arena, weir_error *err)
{
    const char *own = weir_arena_format(arena, IDENTITY, settings->etcd.cluster);
    return weir_keeper_check_folder(settings->folder, settings->etcd.cluster, err) &&
           weir_folder_make(settings->folder, err) &&
           weir_write_small_file(weir_arena_format(arena, "%s/identity", settings->folder),
                                 weir_text_of(own), err);
}

bool weir_keeper_check(const weir_settings *settings, weir_error *err)
{
    weir_arena *arena = weir_arena_new();
    bool coordinator = weir_strings_have(&settings->founders, settings->peer_url);
    pid_t running = weir_keeper_find(settings->folder);
    bool ok = (!running || weir_fail(err, "it is running already, as process %d", running)) &&
              (!coordinator || weir_member_installed(err)) && check_cpus(settings->cpus, err) &&
              check_ports(settings, coordinator, err) && claim_folder(settings, arena, err) &&
              weir_member_check_data(settings, arena, err);
    weir_arena_destroy(&arena);
    return ok || weir_error_prefix(err, "host \"%s\" cannot start", settings->host);
}

static void write_log(keeper *self, const char *name, weir_text lines)
{
    const weir_settings *settings = &self->settings;
    char *path = weir_format("%s/%s", settings->folder, name);
    weir_error err;
    if (!weir_logbook_append(path, lines, settings->log_bytes, settings->log_files, &err))
        dprintf(self->terminal_fd, "weir: %s\n", err.message);
    free(path);
}

static void take_line(keeper *self, size_t pipe, weir_text line)
{
    if (pipe == EVENTS) {
        weir_herald_hear(self->herald, line);
        return;
    }
    /* A library or the event command may print what it likes. */
    weir_buffer json = {0};
    if (pipe == OWN_LOG && weir_log_is_json()) {
        weir_log_line_to_json((weir_text){line.bytes, line.size - 1}, NULL, &json);
        line = (weir_text){json.bytes, json.size};
    }
    write_log(self, pipe == OWN_LOG ? WEIR_LOGBOOK_OWN : WEIR_LOGBOOK_ETCD, line);
    if (pipe == OWN_LOG)
        dprintf(self->terminal_fd, "%.*s", (int)line.size, line.bytes);
    weir_buffer_free(&json);
}

static void drain(keeper *self, size_t pipe)
{
    weir_buffer *pending = &self->pipes[pipe].pending;
    ssize_t size =
        read(self->pipes[pipe].read_fd, weir_buffer_reserve(pending, PIECE_BYTES), PIECE_BYTES);
    pending->size += (size_t)WEIR_MAX(size, 0);
    if (pending->size >= PIPE_BYTES)
        weir_buffer_append(pending, "\n", 1);
    size_t used = 0;
    for (const char *end; (end = memchr(pending->bytes + used, '\n', pending->size - used));) {
        weir_text line = {pending->bytes + used, (size_t)(end + 1 - pending->bytes) - used};
        take_line(self, pipe, line);
        used += line.size;
    }
    weir_buffer_drop(pending, used);
}

/* Does the chores, and sleeps. Returns false if `stop_fd` is readable. */
static bool turn(keeper *self, int stop_fd, weir_time deadline)
{
    struct pollfd fds[PIPE_COUNT + 2] = {
        {.fd = stop_fd, .events = POLLIN},
        {.fd = weir_roster_wake_fd(self->roster), .events = POLLIN}};
    for (size_t i = 0; i < PIPE_COUNT; i++)
        fds[2 + i] = (struct pollfd){.fd = self->pipes[i].read_fd, .events = POLLIN};
    weir_time due = weir_herald_step(self->herald, weir_steady_time());
    weir_sleep(fds, WEIR_LENGTH(fds), WEIR_MIN(deadline, due));
    weir_roster_reap(self->roster);
    for (size_t i = PIPE_COUNT; i-- > 0;) /* Events first, since they add to the log. */
        drain(self, i);
    weir_herald_step(self->herald, weir_steady_time());
    return poll(fds, 1, 0) <= 0;
}

static void end_process(keeper *self, size_t number, int64_t patience_ns)
{
    const weir_slot *slot = weir_roster_slot(self->roster, number);
    weir_slot_signal(slot, SIGTERM);
    weir_time deadline = weir_steady_time() + patience_ns;
    while (weir_slot_running(slot) && weir_steady_time() < deadline)
        turn(self, -1, deadline);
}

static bool keep(keeper *self, int stop_fd)
{
    const weir_slot *manager = weir_roster_slot(self->roster, WEIR_SLOT_MANAGER);
    weir_log(WEIR_LOG_INFO, "host %s is starting", self->settings.host);
    weir_time due;
    do
        due = weir_crew_tend(&self->crew, WEIR_SLOT_MANAGER, true, weir_steady_time());
    while (manager->supervision.state != WEIR_PROCESS_GIVEN_UP && turn(self, stop_fd, due));
    bool given_up = manager->supervision.state == WEIR_PROCESS_GIVEN_UP;

    end_process(self, WEIR_SLOT_MANAGER, MANAGER_PATIENCE);
    end_process(self, WEIR_SLOT_ETCD, ETCD_PATIENCE);
    weir_time deadline = weir_steady_time() + LAST_EVENT_PATIENCE;
    while (!weir_herald_idle(self->herald) && weir_steady_time() < deadline)
        turn(self, -1, deadline);
    weir_log(WEIR_LOG_INFO, "host %s has stopped", self->settings.host);
    turn(self, -1, 0);
    return !given_up;
}

static bool open_pipes(keeper *self, weir_error *err)
{
    for (size_t i = 0; i < PIPE_COUNT; i++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
            return weir_fail_errno(err, "could not make a pipe");
        fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
        self->pipes[i] = (line_pipe){.read_fd = ends[0], .write_fd = ends[1]};
    }
    self->settings.event_fd = self->pipes[EVENTS].write_fd;
    self->settings.etcd_output_fd = self->pipes[ETCD_LOG].write_fd;
    return true;
}

/* An empty store looks just like one that was never written to, so the leader must be told. */
static bool identify_store(keeper *self, weir_error *err)
{
    const char *folder =
        weir_arena_format(self->arena, "%s/" WEIR_STORE_FOLDER, self->settings.folder);
    const char *path = weir_arena_format(self->arena, "%s.id", folder);
    weir_boot fresh = weir_boot_new();
    weir_text id = {0};
    bool known = access(folder, F_OK) == 0 && access(path, F_OK) == 0;
    bool ok = (known || weir_write_small_file(path, weir_text_of(fresh.text), err)) &&
              weir_folder_make(folder, err) &&
              weir_read_small_file(self->arena, path, sizeof fresh, &id, err);
    self->settings.store_id = id.bytes;
    return ok;
}

static bool start(keeper *self, weir_error *err)
{
    const char *folder = self->settings.folder;
    self->lock_fd = open_lock(folder, O_RDWR | O_CREAT);
    if (self->lock_fd < 0 || fcntl(self->lock_fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0)
        return weir_fail_errno(err, "could not lock \"%s\"", folder);
    if (!weir_folder_make(weir_arena_format(self->arena, "%s/" WEIR_LOGBOOK_FOLDER, folder), err) ||
        !identify_store(self, err) || !open_pipes(self, err) ||
        !(self->roster = weir_roster_new(err)))
        return false;
    int log_fd = self->pipes[OWN_LOG].write_fd;
    self->herald = weir_herald_new(&self->settings, self->roster, log_fd);
    self->crew = (weir_crew){.settings = &self->settings,
                             .roster = self->roster,
                             .listener = weir_herald_listener(self->herald),
                             .output_fd = log_fd};
    self->terminal_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(log_fd, STDERR_FILENO);
    return true;
}

static void close_if_open(int fd)
{
    if (fd > 0)
        close(fd);
}

bool weir_keeper_run(const weir_settings *settings, int stop_fd, weir_error *err)
{
    keeper self = {.arena = weir_arena_new(), .settings = *settings};
    weir_log_start(settings->host, WEIR_LOG_INFO);
    bool ok = start(&self, err) &&
              (keep(&self, stop_fd) ||
               weir_fail(err, "host \"%s\" has stopped, since its manager failed", settings->host));
    if (self.terminal_fd > 0)
        dup2(self.terminal_fd, STDERR_FILENO);
    weir_herald_destroy(&self.herald);
    weir_roster_destroy(&self.roster);
    for (size_t i = 0; i < PIPE_COUNT; i++) {
        close_if_open(self.pipes[i].read_fd);
        close_if_open(self.pipes[i].write_fd);
        weir_buffer_free(&self.pipes[i].pending);
    }
    close_if_open(self.terminal_fd);
    close_if_open(self.lock_fd); /* Last, so that whoever waits for it finds every port free. */
    weir_arena_destroy(&self.arena);
    return ok;
}
