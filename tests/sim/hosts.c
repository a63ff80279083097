#include "tests/sim/hosts.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/console/host_console.h"
#include "cli/stop.h"
#include "coordination/config/address.h"
#include "coordination/host/roster.h"
#include "coordination/thread.h"
#include "tests/sim/chance.h"
#include "tests/sim/fake.h"
#include "tests/sim/trace.h"

/* cli/main.c, under another name. */
int weir_main(int argc, char **argv);

struct weir_roster {
    sim_process *keeper, *processes[WEIR_SLOT_COUNT];
    weir_slot slots[WEIR_SLOT_COUNT];
};

static struct {
    sim_process *keeper;
    weir_roster *roster;
} hosts[SIM_MOST_HOSTS];

const char *sim_host_name(size_t host)
{
    static const char *const names[SIM_MOST_HOSTS] = {"a", "b", "c", "d"};
    return names[host];
}

static int run_weir(void *line)
{
    char *words[256] = {"weir"}, *rest;
    int count = 1;
    while ((words[count] = strtok_r(count == 1 ? line : NULL, " ", &rest)))
        WEIR_ASSERT(++count < (int)WEIR_LENGTH(words));
    return weir_main(count, words);
}

sim_process *sim_weir_start(size_t machine, const char *line)
{
    SIM_NOTE("$ weir %s", line);
    char name[16];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(line, " "), line);
    return sim_spawn(machine, name, run_weir, weir_strdup(line));
}

static void stir_waiter(sim_process *process)
{
    sim_stir(process->context);
}

int sim_await(sim_process *process)
{
    process->context = sim_self();
    process->on_end = stir_waiter;
    while (!process->ended)
        sim_wait(WEIR_TIME_MAX);
    return WIFEXITED(process->status) ? WEXITSTATUS(process->status) : -1;
}

int sim_weir(const char *format, ...)
{
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return sim_await(sim_weir_start(SIM_OUTSIDE, line));
}

static void kill_all(weir_roster *roster)
{
    for (size_t i = 0; roster && i < WEIR_SLOT_COUNT; i++)
        if (roster->processes[i])
            sim_kill(roster->processes[i]);
}

static void start_keeper(void *machine)
{
    size_t host = (size_t)((sim_machine *)machine - sim_machines);
    if (sim_machines[host].powerless)
        sim_after(100 * WEIR_MILLISECOND, start_keeper, machine);
    else
        sim_host_start(host);
}

static void keeper_ended(sim_process *keeper)
{
    kill_all(hosts[keeper->machine].roster);
    sim_after(sim_spread(50 * WEIR_MILLISECOND, WEIR_SECOND), start_keeper,
              &sim_machines[keeper->machine]);
}

void sim_host_start(size_t host)
{
    const char *name = sim_host_name(host);
    sim_process *keeper = sim_weir_start(host, weir_format("manager --host %s", name));
    keeper->name = weir_format("%s.keeper", name);
    keeper->on_end = keeper_ended;
    hosts[host].keeper = keeper;
}

static sim_process *if_running(sim_process *process)
{
    return process && !process->ended ? process : NULL;
}

sim_process *sim_host_process(size_t host, size_t slot)
{
    return hosts[host].roster ? if_running(hosts[host].roster->processes[slot]) : NULL;
}

sim_process *sim_host_keeper(size_t host)
{
    return if_running(hosts[host].keeper);
}

void sim_boot(size_t machine)
{
    sim_machines[machine].powerless = false;
    sim_machines[machine].steady_offset_ns = sim_between(5, 100) * WEIR_SECOND - sim_now();
}

/* ---- The roster, with simulated processes in its slots ---- */

SIM_FAKE(weir_roster *, weir_roster_open, int fd, weir_error *err)
{
    (void)fd, (void)err;
    sim_self()->child_bell = sim_bell_new();
    return hosts[sim_self()->machine].roster;
}

SIM_FAKE(weir_roster *, weir_roster_new, weir_error *err)
{
    weir_roster *self = hosts[sim_self()->machine].roster = weir_alloc(sizeof *self);
    self->keeper = sim_self();
    return weir_roster_open(0, err);
}

SIM_FAKE(void, weir_roster_destroy, weir_roster **self_p)
{
    if (*self_p && (*self_p)->keeper == sim_self())
        kill_all(*self_p);
    *self_p = NULL;
}

SIM_FAKE(int, weir_roster_descriptor, const weir_roster *self)
{
    return self->keeper->child_bell;
}

SIM_FAKE(weir_slot *, weir_roster_slot, weir_roster *self, size_t slot)
{
    return &self->slots[slot];
}

SIM_FAKE(int, weir_roster_wake_fd, const weir_roster *self)
{
    (void)self;
    return sim_self()->child_bell;
}

SIM_FAKE(bool, weir_roster_reap, weir_roster *self)
{
    (void)self;
    return weir_bell_silence(sim_self()->child_bell);
}

static void child_ended(sim_process *process)
{
    weir_roster *roster = hosts[process->machine].roster;
    weir_slot *slot = process->context;
    slot->status = process->status;
    slot->ended = true;
    sim_bell_ring(roster->keeper, roster->keeper->child_bell);
    sim_process *manager = roster->processes[WEIR_SLOT_MANAGER];
    sim_bell_ring(manager, manager->child_bell);
}

SIM_FAKE(void, weir_roster_start, weir_roster *self, size_t number, const weir_launch *launch)
{
    const char *const *words = launch->arguments.items, *role = words[2], *name = words[3];
    WEIR_ASSERT(launch->arguments.count == 4 && launch->variables.count == 1);
    sim_process *process =
        sim_weir_start(sim_self()->machine, weir_format("%s %s %s", words[1], role, name));
    process->name =
        number < WEIR_SLOT_WORKERS ? weir_format("%s.%s", name, role) : weir_strdup(name);
    process->variable = weir_strdup(launch->variables.items[0]);
    process->on_end = child_ended;
    weir_slot *slot = process->context = &self->slots[number];
    WEIR_ASSERT(!slot->pid);
    slot->pid = process->pid;
    slot->ended = slot->pulse = false;
    slot->last_words[0] = '\0';
    self->processes[number] = process;
}

/* ---- Signals ---- */

void sim_terminate(sim_process *process)
{
    if (!process->stop_bell || process->stopping)
        sim_kill(process);
    process->stopping = true;
    sim_bell_ring(process, process->stop_bell);
}

SIM_FAKE(int, kill, pid_t pid, int number)
{
    const weir_roster *roster = hosts[sim_self()->machine].roster;
    for (size_t i = 0; i < WEIR_SLOT_COUNT; i++) {
        sim_process *process = roster->processes[i];
        if (!process || process->pid != pid)
            continue;
        if (number == WEIR_ROSTER_SIGNAL)
            sim_bell_ring(process, process->child_bell);
        else
            (number == SIGTERM ? sim_terminate : sim_kill)(process);
    }
    return 0;
}

SIM_FAKE(void, weir_stop_catch_signals, void)
{
    if (!sim_self()->stop_bell)
        sim_self()->stop_bell = sim_bell_new();
}

SIM_FAKE(void, weir_stop_request, void)
{
    sim_self()->stopping = true;
    sim_bell_ring(sim_self(), sim_self()->stop_bell);
}

SIM_FAKE(bool, weir_stop_requested, void)
{
    return sim_self()->stopping;
}

SIM_FAKE(int, weir_stop_descriptor, void)
{
    return sim_self()->stop_bell;
}

static void wait_for_stop(weir_pump *pump, weir_wait *wait)
{
    (void)pump;
    weir_wait_for(wait, sim_self()->stop_bell, POLLIN);
}

SIM_FAKE(weir_pump *, weir_stop_pump, void)
{
    static const weir_pump_type type = {.wait = wait_for_stop};
    static weir_pump pump = {&type};
    return &pump;
}

/* ---- The rest of what a keeper uses. What would go to its pipes goes to the trace. ---- */

SIM_FAKE(int, pipe2, int ends[2], int flags)
{
    (void)flags;
    ends[0] = sim_bell_new();
    ends[1] = sim_bell_new();
    return 0;
}

SIM_FAKE(int, dup2, int from, int to)
{
    (void)from;
    return to;
}

SIM_FAKE(int, dprintf, int fd, const char *format, ...)
{
    (void)fd;
    va_list arguments;
    va_start(arguments, format);
    int size = vfprintf(stderr, format, arguments);
    va_end(arguments);
    return size;
}

SIM_FAKE(bool, weir_address_is_local, const char *address)
{
    return weir_address_is_loopback(address);
}

SIM_FAKE(bool, weir_address_check_port, const char *address, int64_t port, weir_error *err)
{
    (void)address, (void)port, (void)err;
    return true;
}

/* It would listen on a real port, and it decides nothing. */
SIM_FAKE(weir_host_console *, weir_host_console_new, const weir_settings *settings)
{
    (void)settings;
    return NULL;
}
