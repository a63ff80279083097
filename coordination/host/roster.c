#include "coordination/host/roster.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "coordination/thread.h"

enum { CHILD_STACK_BYTES = 64 << 10, COULD_NOT_RUN = 127 };

typedef struct {
    pid_t keeper;
    weir_slot slots[WEIR_SLOT_COUNT];
} shared_table;

struct weir_roster {
    int fd;
    shared_table *table;
    bool keeping;
};

static int wake_fd = -1;
/* So that a loop that looks at every turn seldom needs a system call. */
static atomic_bool has_rung;

static void wake(void)
{
    weir_bell_ring(wake_fd);
    has_rung = true;
}

static void on_child(int number)
{
    (void)number;
    int saved = errno;
    wake();
    errno = saved;
}

weir_roster *weir_roster_open(int fd, weir_error *err)
{
    void *table = mmap(NULL, sizeof(shared_table), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (wake_fd < 0)
        wake_fd = weir_bell_new();
    if (table == MAP_FAILED) {
        weir_fail_errno(err, "could not share the list of processes");
        return NULL;
    }
    struct sigaction action = {.sa_handler = on_child, .sa_flags = SA_RESTART | SA_NOCLDSTOP};
    sigaction(SIGCHLD, &action, NULL);
    weir_roster *self = weir_alloc(sizeof *self);
    *self = (weir_roster){.fd = fd, .table = table};
    return self;
}

weir_roster *weir_roster_new(weir_error *err)
{
    int fd = memfd_create("weir-roster", MFD_CLOEXEC);
    weir_roster *self = NULL;
    if (fd < 0 || ftruncate(fd, sizeof(shared_table)) != 0)
        weir_fail_errno(err, "could not make the list of processes");
    else
        self = weir_roster_open(fd, err);
    if (self) {
        self->keeping = true;
        self->table->keeper = getpid();
    } else if (fd >= 0) {
        close(fd);
    }
    return self;
}

static bool reap(weir_slot *slot, int flags)
{
    if (!weir_slot_running(slot) || waitpid(slot->pid, &slot->status, flags) != slot->pid)
        return false;
    slot->ended = true;
    return true;
}

static void kill_all(shared_table *table)
{
    /* The manager first, or it could start another behind our back. */
    weir_slot *manager = &table->slots[WEIR_SLOT_MANAGER];
    weir_slot_signal(manager, SIGKILL);
    reap(manager, 0);
    for (size_t i = 0; i < WEIR_SLOT_COUNT; i++)
        weir_slot_signal(&table->slots[i], SIGKILL);
    for (size_t i = 0; i < WEIR_SLOT_COUNT; i++)
        while (weir_slot_running(&table->slots[i]) && !reap(&table->slots[i], 0) && errno == EINTR)
            continue;
}

void weir_roster_destroy(weir_roster **self_p)
{
    weir_roster *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    if (self->keeping)
        kill_all(self->table);
    munmap(self->table, sizeof *self->table);
    close(self->fd);
    free(self);
}

int weir_roster_descriptor(const weir_roster *self)
{
    return self->fd;
}

weir_slot *weir_roster_slot(weir_roster *self, size_t slot)
{
    WEIR_ASSERT(slot < WEIR_SLOT_COUNT);
    return &self->table->slots[slot];
}

int weir_roster_wake_fd(const weir_roster *self)
{
    (void)self;
    return wake_fd;
}

bool weir_roster_reap(weir_roster *self)
{
    bool woken = atomic_exchange(&has_rung, false) && weir_bell_silence(wake_fd), any = false;
    for (size_t i = 0; woken && self->keeping && i < WEIR_SLOT_COUNT; i++)
        any = reap(&self->table->slots[i], WNOHANG) || any;
    if (any)
        weir_slot_signal(&self->table->slots[WEIR_SLOT_MANAGER], WEIR_ROSTER_SIGNAL);
    return woken;
}

typedef struct {
    const weir_launch *launch;
    char **arguments, **environment;
    weir_slot *slot;
    pid_t keeper;
} child_plan;

static bool arrange_descriptors(const weir_launch *launch)
{
    for (size_t i = 0; i < WEIR_LENGTH(launch->kept_fds); i++)
        if (launch->kept_fds[i] && fcntl(launch->kept_fds[i], F_SETFD, 0) != 0)
            return false;
    return !launch->output_fd || (dup2(launch->output_fd, STDOUT_FILENO) >= 0 &&
                                  dup2(launch->output_fd, STDERR_FILENO) >= 0);
}

/* The parent has other threads, so this may make nothing but system calls. */
static int become(void *context)
{
    const child_plan *plan = context;
    const weir_launch *launch = plan->launch;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != plan->keeper)
        return COULD_NOT_RUN;
    /* Ctrl-C and a hang-up reach the whole group. They are for the keeper, which stops the rest in
     * order. */
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (arrange_descriptors(launch) &&
        (!launch->cpus || sched_setaffinity(0, sizeof *launch->cpus, launch->cpus) == 0))
        execve(launch->program, plan->arguments, plan->environment);
    plan->slot->launch_errno = errno;
    return COULD_NOT_RUN;
}

static bool is_replaced(const weir_launch *launch, const char *variable)
{
    if (launch->hidden && strncmp(variable, launch->hidden, strlen(launch->hidden)) == 0)
        return true;
    for (size_t i = 0; i < launch->variables.count; i++)
        if (strncmp(variable, launch->variables.items[i], strcspn(variable, "=") + 1) == 0)
            return true;
    return false;
}

static weir_strings copy_strings(weir_arena *arena, const weir_strings *strings)
{
    weir_strings copy = {0};
    for (size_t i = 0; i < strings->count; i++)
        WEIR_PUSH(arena, copy, strings->items[i]);
    return copy;
}

void weir_roster_start(weir_roster *self, size_t slot_number, const weir_launch *launch)
{
    weir_arena *arena = weir_arena_new();
    weir_strings arguments = copy_strings(arena, &launch->arguments);
    weir_strings environment = copy_strings(arena, &launch->variables);
    for (char **variable = environ; *variable; variable++)
        if (!is_replaced(launch, *variable))
            WEIR_PUSH(arena, environment, *variable);
    WEIR_PUSH(arena, arguments, NULL);
    WEIR_PUSH(arena, environment, NULL);

    weir_slot *slot = weir_roster_slot(self, slot_number);
    WEIR_ASSERT(!slot->pid);
    slot->ended = slot->pulse = false;
    slot->launch_errno = 0;
    slot->last_words[0] = '\0';
    child_plan plan = {launch, (char **)arguments.items, (char **)environment.items, slot,
                       self->table->keeper};

    /* Until it has reset them, the child must not run our handlers. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* The kernel stores the pid, so no process is lost if we are killed at this very moment. */
    _Alignas(16) char stack[CHILD_STACK_BYTES];
    int flags = SIGCHLD | CLONE_PARENT_SETTID | (self->keeping ? 0 : CLONE_PARENT);
    if (clone(become, stack + sizeof stack, flags, &plan, &slot->pid) < 0) {
        slot->launch_errno = errno;
        slot->ended = true;
        wake();
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    weir_arena_destroy(&arena);
}

bool weir_slot_running(const weir_slot *self)
{
    return self->pid > 0 && !self->ended;
}

void weir_slot_signal(const weir_slot *self, int number)
{
    pid_t pid = self->pid;
    if (pid > 0 && !self->ended)
        kill(pid, number);
}

bool weir_slot_take_end(weir_slot *self, weir_error *how)
{
    if (!self->ended)
        return false;
    const char *signal_name = sigabbrev_np(WTERMSIG(self->status));
    errno = self->launch_errno;
    if (self->launch_errno)
        weir_fail_errno(how, "could not be started");
    else if (self->last_words[0])
        weir_fail(how, "failed: %.*s", (int)sizeof self->last_words, self->last_words);
    else if (WIFSIGNALED(self->status))
        weir_fail(how, "was killed by SIG%s", signal_name ? signal_name : "NAL");
    else
        weir_fail(how, "exited with status %d", WEXITSTATUS(self->status));
    self->pid = 0;
    self->ended = false;
    return true;
}

void weir_name_process(void)
{
    prctl(PR_SET_NAME, "weir");
}

const char *weir_find_program(weir_arena *arena, const char *name)
{
    const char *at = getenv("PATH");
    for (at = at ? at : "/usr/local/bin:/usr/bin:/bin"; *at; at += *at == ':') {
        int size = (int)strcspn(at, ":");
        const char *path = weir_arena_format(arena, "%.*s/%s", size, at, name);
        if (size > 0 && access(path, X_OK) == 0)
            return path;
        at += size;
    }
    return NULL;
}

static bool read_cpu(const char **at, long *cpu)
{
    char *end;
    *cpu = strtol(*at, &end, 10);
    bool ok = isdigit((unsigned char)**at) && *cpu < CPU_SETSIZE;
    *at = end;
    return ok;
}

bool weir_cpus_parse(const char *text, cpu_set_t *out, weir_error *err)
{
    CPU_ZERO(out);
    for (const char *at = text;; at++) {
        long first, last;
        at += strspn(at, " ");
        bool ok = read_cpu(&at, &first);
        last = first;
        if (ok && *at == '-') {
            at++;
            ok = read_cpu(&at, &last) && first <= last;
        }
        if (!ok || (*at && *at != ',')) {
            weir_fail(err, "\"%s\" is not a list of CPUs", text);
            return weir_error_hint(err, "write numbers and ranges, such as \"0-3,8\"");
        }
        for (long cpu = first; cpu <= last; cpu++)
            CPU_SET(cpu, out);
        if (!*at)
            return true;
    }
}

cpu_set_t weir_cpus_share(const cpu_set_t *all, size_t worker, size_t worker_count)
{
    cpu_set_t share;
    CPU_ZERO(&share);
    size_t count = (size_t)CPU_COUNT(all), rank = 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, all))
            continue;
        if (worker_count >= count ? rank == worker % count : rank * worker_count / count == worker)
            CPU_SET(cpu, &share);
        rank++;
    }
    return share;
}
