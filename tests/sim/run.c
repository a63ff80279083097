#include "tests/sim/run.h"

#include <jansson.h>

#include "cli/command.h"
#include "coordination/leader/holding.h"
#include "tests/sim/chance.h"
#include "tests/sim/clients.h"
#include "tests/sim/etcd.h"
#include "tests/sim/follower.h"
#include "tests/sim/hosts.h"
#include "tests/sim/knobs.h"
#include "tests/sim/losses.h"
#include "tests/sim/oracle.h"
#include "tests/sim/trace.h"

#define START_OF_TIME (1800000000 * WEIR_SECOND)
#define GLANCE (50 * WEIR_MILLISECOND)
/* From the end of the last fault, and, in case a command never returns, from the start. */
#define PATIENCE WEIR_MINUTE
#define LONGEST_RUN (5 * WEIR_MINUTE)

typedef struct {
    sim_job *job;
    sim_fault_choice faults;
    weir_time deadline;
} director;

static bool is_overdue(director *self)
{
    if (!sim_faults_over())
        self->deadline = WEIR_MIN(sim_now() + PATIENCE, LONGEST_RUN);
    return sim_now() > self->deadline;
}

static bool groups_have_finished(const sim_job *job)
{
    bool finished = true;
    for (size_t i = 0; i < job->groups.count; i++) {
        weir_deployment group =
            weir_deployment_find(sim_etcd_registry(), job->groups.items[i].name);
        weir_group_state state = weir_deployment_state(&group, sim_etcd_registry());
        weir_error err;
        if (state == WEIR_GROUP_FAILED && !weir_deployment_failure(&group, &err)) {
            sim_losses_excuse(job, err.message);
            sim_fail("%s", err.message);
        }
        finished &= state == WEIR_GROUP_FINISHED;
    }
    return finished;
}

static void excuse_held_up_logs(const sim_job *job)
{
    weir_listing stores = weir_registry_list(sim_etcd_registry(), WEIR_KEY_STORES, NULL);
    for (size_t i = 0; i < stores.count; i++)
        WEIR_JSON_EACH (log, json_object_get(stores.items[i].value, "logs"))
            sim_losses_excuse(job, weir_json_text(log, "trouble"));
}

static void run_cluster(director *self)
{
    for (size_t i = 0; i < self->job->host_count; i++)
        sim_host_start(i);
    if (sim_weir("deploy") != WEIR_EXIT_DONE)
        sim_fail("the job is refused");
    sim_clients_start(self->job);
    sim_faults_start(self->job, self->faults);
    while (!groups_have_finished(self->job) || !sim_clients_done() || !sim_faults_over()) {
        if (is_overdue(self)) {
            sim_weir("status");
            excuse_held_up_logs(self->job);
            sim_fail("%s never finish", groups_have_finished(self->job) ? "clients" : "groups");
        }
        sim_sleep(GLANCE);
    }
}

/* A fault may make it fail, but it is only run again, as a service manager would. */
static void run_alone(director *self)
{
    const char *line = sim_job_command(self->job);
    sim_faults_start(self->job, self->faults);
    for (bool done = false; !done;) {
        bool calm = sim_faults_over();
        sim_process *process = sim_weir_start(0, line);
        sim_faults_aim(process);
        while (!process->ended && !is_overdue(self))
            sim_sleep(GLANCE);
        if (!process->ended)
            sim_fail("the run never finishes");
        int status = sim_await(process);
        done = !process->stopping && (status == WEIR_EXIT_DONE || status == WEIR_EXIT_REJECTED);
        if (calm && !done)
            sim_fail("the run ends with status %d", status);
        do
            sim_sleep(sim_spread(GLANCE, WEIR_SECOND));
        while (sim_machines[0].powerless);
    }
}

static int direct(void *context)
{
    director *self = context;
    sim_job_write_inputs(self->job);
    sim_job_write_groups(self->job, false);
    sim_node *outputs = sim_disk_put(SIM_OUTPUTS, NULL);
    if (!self->job->at_most_once)
        sim_follow(outputs);
    (self->job->host_count ? run_cluster : run_alone)(self);
    /* What has finished must be durable too. */
    sim_faults_stop();
    for (size_t i = 0; i < SIM_MOST_HOSTS; i++)
        sim_cut_power(i);
    sim_count("simulated seconds", sim_now() / WEIR_SECOND);
    sim_oracle_judge(self->job);
    sim_pass();
}

void sim_run_seed(uint64_t seed, sim_fault_choice faults)
{
    sim_chance_start(seed);
    json_object_seed(1);
    for (size_t i = 0; i < SIM_MACHINES; i++) {
        sim_boot(i);
        sim_machines[i].wall_offset_ns = START_OF_TIME + sim_between(0, 200 * WEIR_MILLISECOND);
    }
    sim_disk_start();
    sim_etcd_start();
    sim_knobs_turn();
    director self = {sim_job_draw(), faults, PATIENCE};
    sim_spawn(SIM_OUTSIDE, "", direct, &self);
    sim_run();
}
