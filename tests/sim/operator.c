#include "tests/sim/operator.h"

#include <inttypes.h>
#include <string.h>

#include "cli/command.h"
#include "tests/sim/chance.h"
#include "tests/sim/hosts.h"
#include "tests/sim/trace.h"

static struct {
    sim_process *process;
    sim_job *job;
    const char *what, *host;
    int64_t duration_ns;
} order;

/* Amid faults any command may fail, or be too late for a group that has finished. */
static void note(int status)
{
    if (status == WEIR_EXIT_DONE)
        sim_count(weir_arena_format(order.job->arena, "%s succeeded", order.what), 1);
}

static int carry_out(void *context)
{
    (void)context;
    sim_group *group = &order.job->groups.items[sim_below(order.job->groups.count)];
    if (strcmp(order.what, "stop") == 0) {
        note(sim_weir("stop %s", group->name));
        sim_sleep(order.duration_ns);
        while (sim_weir("start %s", group->name) != WEIR_EXIT_DONE)
            sim_sleep(WEIR_SECOND);
    } else if (strcmp(order.what, "drain") == 0) {
        sim_process *drain = sim_weir_start(
            SIM_OUTSIDE, weir_arena_format(order.job->arena, "drain %s", order.host));
        sim_sleep(order.duration_ns);
        sim_kill(drain);
        note(sim_await(drain));
        while (sim_weir("drain %s --cancel", order.host) != WEIR_EXIT_DONE)
            sim_sleep(WEIR_SECOND);
    } else if (strcmp(order.what, "scale") == 0) {
        note(sim_weir("scale %s %" PRId64, group->name, sim_between(group->dispatch ? 2 : 1, 4)));
    } else {
        sim_job_write_groups(order.job, true);
        note(sim_weir("deploy"));
    }
    return 0;
}

bool sim_operator_busy(void)
{
    return order.process && !order.process->ended;
}

bool sim_operate(sim_job *job, const char *what, size_t host, int64_t duration_ns)
{
    if (sim_operator_busy())
        return false;
    order = (__typeof__(order)){sim_spawn(SIM_OUTSIDE, "operator", carry_out, NULL), job, what,
                                sim_host_name(host), duration_ns};
    return true;
}
