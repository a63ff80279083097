#include "tests/sim/process.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "tests/sim/chance.h"
#include "tests/sim/disk.h"
#include "tests/sim/fiber.h"
#include "tests/sim/trace.h"

/* Past any that Linux gives, so that neither could be taken for a real one. */
enum { FIRST_PID = 5000000, FIRST_FD = 2000000 };
enum { MOST_THREADS = 256, MOST_TURNS = 1000000 };

struct sim_thread {
    sim_process *process;
    sim_fiber *fiber; /* NULL once it has ended */
    int (*main)(void *);
    void *(*run)(void *);
    void *context, *result;
    weir_time due;
    bool listening, ended;
};

typedef struct {
    weir_time due;
    void (*run)(void *);
    void *context;
} timer;

sim_machine sim_machines[SIM_MACHINES];

static struct {
    weir_time now;
    sim_thread *threads[MOST_THREADS], *running;
    size_t thread_count;
    timer *timers; /* the next is last */
    size_t timer_count, timer_capacity;
    int pids, fds;
    int callbacks; /* under way, which must finish even if they kill the running thread */
} world;

weir_time sim_now(void)
{
    return world.now;
}

sim_process *sim_self(void)
{
    return world.running ? world.running->process : NULL;
}

bool sim_can_reach(size_t from, size_t to)
{
    return !sim_machines[from].cut_off[to] && !sim_machines[to].cut_off[from];
}

static void leave(void)
{
    int saved = errno;
    sim_fiber_leave(world.running->fiber);
    errno = saved;
}

static void end_process(sim_process *process, int status)
{
    if (process->ended)
        return;
    process->ended = true;
    process->status = status;
    for (size_t i = 0; i < world.thread_count; i++)
        world.threads[i]->ended |= world.threads[i]->process == process;
    while (process->handles)
        sim_handle_close(process->handles);
    world.callbacks++;
    if (process->on_end)
        process->on_end(process);
    world.callbacks--;
}

static void live(void)
{
    sim_thread *self = world.running;
    if (self->main)
        end_process(self->process, W_EXITCODE(self->main(self->context), 0));
    else
        self->result = self->run(self->context);
    self->ended = true;
    sim_stir(self->process);
    leave();
}

static sim_thread *add_thread(sim_thread initial)
{
    WEIR_ASSERT(world.thread_count < MOST_THREADS);
    sim_thread *thread = world.threads[world.thread_count++] = weir_alloc(sizeof *thread);
    *thread = initial;
    thread->fiber = sim_fiber_new(live);
    thread->due = world.now + sim_spread(10 * WEIR_MICROSECOND, 3 * WEIR_MILLISECOND);
    return thread;
}

sim_process *sim_spawn(size_t machine, const char *name, int (*run)(void *), void *context)
{
    sim_process *process = weir_alloc(sizeof *process);
    *process = (sim_process){.name = weir_strdup(name),
                             .folder = SIM_HOME,
                             .machine = machine,
                             .pid = FIRST_PID + world.pids++};
    add_thread((sim_thread){.process = process, .main = run, .context = context});
    return process;
}

sim_thread *sim_thread_start(void *(*run)(void *), void *context)
{
    return add_thread((sim_thread){.process = sim_self(), .run = run, .context = context});
}

void *sim_thread_join(sim_thread *thread)
{
    while (!thread->ended)
        sim_wait(WEIR_TIME_MAX);
    return thread->result;
}

static void leave_if_ended(void)
{
    if (world.running && world.running->ended && !world.callbacks)
        leave();
}

void sim_kill(sim_process *process)
{
    end_process(process, SIGKILL);
    leave_if_ended();
}

void sim_cut_power(size_t machine)
{
    sim_machines[machine].powerless = true;
    for (size_t i = 0; i < world.thread_count; i++)
        if (world.threads[i]->process->machine == machine)
            end_process(world.threads[i]->process, SIGKILL);
    sim_disk_crash(machine);
    leave_if_ended();
}

void sim_step(void)
{
    sim_process *self = sim_self();
    if (!self || !self->steps_to_live || --self->steps_to_live)
        return;
    SIM_NOTE("dies%s", self->takes_machine ? ", as the power fails" : "");
    if (self->takes_machine)
        sim_cut_power(self->machine);
    else
        sim_kill(self);
}

void sim_wait(weir_time deadline)
{
    world.running->due = WEIR_MAX(deadline, world.now);
    world.running->listening = true;
    leave();
}

void sim_stir(sim_process *process)
{
    for (size_t i = 0; i < world.thread_count; i++) {
        sim_thread *thread = world.threads[i];
        if (thread->process != process || !thread->listening)
            continue;
        weir_time woken = world.now + sim_between(1, 100) * WEIR_MICROSECOND;
        thread->due = WEIR_MIN(thread->due, woken);
        thread->listening = false;
    }
}

void sim_sleep(int64_t duration_ns)
{
    world.running->due = world.now + duration_ns;
    leave();
}

void sim_after(int64_t delay_ns, void (*run)(void *), void *context)
{
    if (world.timer_count == world.timer_capacity) {
        world.timer_capacity = 2 * world.timer_capacity + 64;
        world.timers = weir_realloc(world.timers, world.timer_capacity * sizeof(timer));
    }
    timer added = {world.now + delay_ns, run, context};
    size_t at = world.timer_count++;
    for (; at > 0 && world.timers[at - 1].due <= added.due; at--)
        world.timers[at] = world.timers[at - 1];
    world.timers[at] = added;
}

/* Also forgets the threads that have ended. */
static sim_thread *next_thread(weir_time *due)
{
    sim_thread *next = NULL;
    size_t kept = 0;
    *due = WEIR_TIME_MAX;
    for (size_t i = 0; i < world.thread_count; i++) {
        sim_thread *thread = world.threads[i];
        if (thread->ended) {
            sim_fiber_destroy(&thread->fiber);
            continue;
        }
        world.threads[kept++] = thread;
        weir_time own = WEIR_MAX(thread->due, thread->process->paused_until);
        if (own < *due) {
            *due = own;
            next = thread;
        }
    }
    world.thread_count = kept;
    return next;
}

void sim_run(void)
{
    for (int64_t turns = 0;; turns++) {
        weir_time due;
        sim_thread *next = next_thread(&due);
        if (world.timer_count && world.timers[world.timer_count - 1].due <= due) {
            timer rung = world.timers[--world.timer_count];
            world.now = rung.due;
            rung.run(rung.context);
            continue;
        }
        WEIR_ASSERT(next);
        world.now = WEIR_MAX(world.now, due);
        if (turns > MOST_TURNS)
            sim_fail("the run never rests: %s is the last to have run", next->process->name);
        sim_trace_mix((int64_t[]){world.now, next->process->pid}, 2 * sizeof(int64_t));
        next->listening = false;
        world.running = next;
        sim_fiber_enter(next->fiber);
        world.running = NULL;
    }
}

int sim_handle_open(sim_handle *handle)
{
    handle->owner = sim_self();
    handle->next = handle->owner->handles;
    handle->owner->handles = handle;
    return handle->fd = FIRST_FD + world.fds++;
}

sim_handle *sim_handle_find(int fd)
{
    sim_handle *handle = sim_self()->handles;
    while (handle && handle->fd != fd)
        handle = handle->next;
    return handle;
}

void sim_handle_close(sim_handle *handle)
{
    sim_handle **link = &handle->owner->handles;
    while (*link != handle)
        link = &(*link)->next;
    *link = handle->next;
    handle->close(handle);
}
