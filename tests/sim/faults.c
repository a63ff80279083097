#include "tests/sim/faults.h"

#include <inttypes.h>
#include <string.h>

#include "coordination/host/roster.h"
#include "coordination/registry/deployment.h"
#include "tests/sim/chance.h"
#include "tests/sim/clients.h"
#include "tests/sim/etcd.h"
#include "tests/sim/hosts.h"
#include "tests/sim/losses.h"
#include "tests/sim/network.h"
#include "tests/sim/operator.h"
#include "tests/sim/trace.h"

typedef struct fault fault;

typedef struct {
    const char *name;
    bool (*strike)(fault *self); /* returns false if it cannot now */
    void (*mend)(fault *self);   /* or NULL */
    bool needs_cluster;
} kind;

struct fault {
    const kind *kind;
    size_t host;
    sim_machine *machine;
    int64_t duration_ns;
    sim_process *victim;
};

static struct {
    sim_job *job;
    WEIR_LIST(const kind *) kinds;
    int64_t left, unmended;
    sim_process *lone;
    bool stopped;
} plan;

static size_t host_count(void)
{
    return WEIR_MAX(plan.job->host_count, (size_t)1);
}

static sim_process *any_worker(const fault *self)
{
    if (!plan.job->host_count)
        return plan.lone->ended ? NULL : plan.lone;
    return sim_host_process(self->host,
                            WEIR_SLOT_WORKERS + sim_below((size_t)plan.job->workers[self->host]));
}

static sim_process *any_process(const fault *self)
{
    if (!plan.job->host_count || sim_one_in(2))
        return any_worker(self);
    return sim_host_process(self->host, sim_one_in(4) ? WEIR_SLOT_MANAGER : WEIR_SLOT_STORE);
}

/* Half of all deaths come in the middle of some work, where a timer would seldom find them. */
static bool doom(fault *self, sim_process *victim)
{
    self->victim = victim;
    if (victim && sim_one_in(2))
        victim->steps_to_live = sim_spread(1, 64);
    else if (victim)
        sim_kill(victim);
    return victim != NULL;
}

static void reprieve(fault *self)
{
    if (self->victim) {
        self->victim->steps_to_live = 0;
        self->victim->takes_machine = false;
    }
}

static bool kill_worker(fault *self)
{
    return doom(self, any_worker(self));
}

static bool kill_store(fault *self)
{
    return doom(self, sim_host_process(self->host, WEIR_SLOT_STORE));
}

static bool kill_leader(fault *self)
{
    const json_t *leader = weir_registry_find(sim_etcd_registry(), WEIR_KEY_LEADER, "").value;
    for (size_t i = 0; i < host_count(); i++)
        self->host = weir_json_is(leader, "host", sim_host_name(i)) ? i : self->host;
    return doom(self, sim_host_process(self->host, WEIR_SLOT_MANAGER));
}

static bool kill_client(fault *self)
{
    if ((self->victim = sim_clients_victim()))
        sim_kill(self->victim);
    return self->victim != NULL;
}

static bool cut_power(fault *self)
{
    if (sim_one_in(2) && (self->victim = any_process(self))) {
        self->victim->steps_to_live = sim_spread(1, 64);
        self->victim->takes_machine = true;
    } else {
        sim_cut_power(self->host);
    }
    return true;
}

static void restore_power(fault *self)
{
    reprieve(self);
    if (self->machine->powerless)
        sim_boot(self->host);
}

static bool black_out(fault *self)
{
    (void)self;
    for (size_t i = 0; i < host_count(); i++)
        sim_cut_power(i);
    sim_etcd_set_quorum(false);
    return true;
}

static void end_blackout(fault *self)
{
    (void)self;
    for (size_t i = 0; i < host_count(); i++)
        if (sim_machines[i].powerless)
            sim_boot(i);
    sim_etcd_set_quorum(true);
}

static bool lose_disk(fault *self)
{
    return sim_lose_disk(plan.job, self->host);
}

static bool damage(fault *self)
{
    return sim_damage_copy(plan.job, self->host);
}

/* As `weir down` and then `up`, on one host or on all. */
static bool shut_down(fault *self)
{
    bool all = sim_one_in(2);
    for (size_t i = 0; i < host_count(); i++) {
        sim_process *keeper = plan.job->host_count ? sim_host_keeper(i) : any_worker(self);
        if (keeper && (all || i == self->host))
            sim_terminate(keeper);
    }
    return true;
}

static void pause_for(sim_process *process, int64_t duration_ns)
{
    if (process)
        process->paused_until = WEIR_MAX(process->paused_until, sim_now() + duration_ns);
}

static bool pause_process(fault *self)
{
    pause_for(self->victim = any_process(self), self->duration_ns);
    return self->victim != NULL;
}

static bool pause_host(fault *self)
{
    pause_for(sim_host_keeper(self->host), self->duration_ns);
    for (size_t slot = 0; slot < WEIR_SLOT_COUNT; slot++)
        pause_for(sim_host_process(self->host, slot), self->duration_ns);
    return true;
}

/* From everything, from etcd alone, or from whatever chance picks. */
static bool partition(fault *self)
{
    int64_t form = sim_between(1, 3);
    for (size_t other = 0; other < SIM_MACHINES; other++)
        self->machine->cut_off[other] =
            other != self->host && (form == 1 || (form == 2 ? other == SIM_ETCD : sim_one_in(2)));
    return true;
}

static void rejoin(fault *self)
{
    memset(self->machine->cut_off, 0, sizeof self->machine->cut_off);
}

static bool reset_connections(fault *self)
{
    if (sim_one_in(3))
        sim_network_reset(self->host, sim_between(1, 3));
    else
        self->machine->reset_odds = sim_spread(8, 100);
    return true;
}

static void steady_connections(fault *self)
{
    self->machine->reset_odds = 0;
}

static bool delay(fault *self)
{
    int64_t *delays[] = {&self->machine->extra_network_ns, &self->machine->extra_sync_ns,
                         &self->machine->extra_watch_ns};
    int64_t *chosen = SIM_PICK(delays);
    *chosen = sim_spread(20 * WEIR_MILLISECOND, WEIR_SECOND);
    return true;
}

static void hasten(fault *self)
{
    self->machine->extra_network_ns = self->machine->extra_sync_ns = 0;
    self->machine->extra_watch_ns = 0;
}

static bool step_clock(fault *self)
{
    int64_t step_ns = sim_spread(10 * WEIR_MILLISECOND, 20 * WEIR_SECOND);
    step_ns *= sim_one_in(3) ? 1 : -1;
    bool all = sim_one_in(2);
    for (size_t i = 0; i < host_count(); i++)
        sim_machines[i].wall_offset_ns += all || i == self->host ? step_ns : 0;
    return true;
}

static bool lose_quorum(fault *self)
{
    (void)self;
    sim_etcd_set_quorum(false);
    return true;
}

static void regain_quorum(fault *self)
{
    (void)self;
    sim_etcd_set_quorum(true);
}

static bool fill_disk(fault *self)
{
    return self->machine->disk_full = true;
}

static void make_room(fault *self)
{
    self->machine->disk_full = false;
}

static bool fail_syncs(fault *self)
{
    self->machine->sync_failure_odds = sim_between(1, 4);
    return true;
}

static void mend_syncs(fault *self)
{
    self->machine->sync_failure_odds = 0;
}

static bool operate(fault *self)
{
    return sim_operate(plan.job, self->kind->name, self->host, self->duration_ns);
}

static const kind kinds[] = {
    {"worker", kill_worker, reprieve, false},
    {"store", kill_store, reprieve, true},
    {"leader", kill_leader, reprieve, true},
    {"client", kill_client, NULL, true},
    {"power", cut_power, restore_power, false},
    {"blackout", black_out, end_blackout, false},
    {"wipe", lose_disk, restore_power, true},
    {"damage", damage, NULL, true},
    {"down", shut_down, NULL, false},
    {"pause", pause_process, reprieve, false},
    {"freeze", pause_host, reprieve, true},
    {"partition", partition, rejoin, true},
    {"reset", reset_connections, steady_connections, true},
    {"delay", delay, hasten, false},
    {"clock", step_clock, NULL, false},
    {"quorum", lose_quorum, regain_quorum, true},
    {"full", fill_disk, make_room, false},
    {"sync", fail_syncs, mend_syncs, false},
    {"stop", operate, NULL, true},
    {"drain", operate, NULL, true},
    {"scale", operate, NULL, true},
    {"deploy", operate, NULL, true},
};

static void mend(void *context)
{
    fault *self = context;
    if (plan.stopped)
        return;
    SIM_NOTE("*** %s on %s is over", self->kind->name, sim_host_name(self->host));
    self->kind->mend(self);
    plan.unmended--;
}

static void strike(void *context)
{
    (void)context;
    if (plan.stopped)
        return;
    fault *self = WEIR_NEW(plan.job->arena, fault, 1);
    self->kind = plan.kinds.items[sim_below(plan.kinds.count)];
    self->host = sim_below(host_count());
    self->machine = &sim_machines[self->host];
    /* A host's lease is 1 s. */
    self->duration_ns = sim_one_in(2)
                            ? sim_between(1000, sim_one_in(6) ? 12000 : 4000) * WEIR_MILLISECOND
                            : sim_spread(20 * WEIR_MILLISECOND, WEIR_SECOND);
    if (self->kind->strike(self)) {
        SIM_NOTE("*** %s on %s", self->kind->name,
                 self->victim ? self->victim->name : sim_host_name(self->host));
        sim_count(self->kind->name, 1);
        plan.unmended += self->kind->mend != NULL;
        if (self->kind->mend)
            sim_after(self->duration_ns, mend, self);
    }
    /* Some follow at once, to catch a recovery halfway; some come as this one ends. */
    int64_t gaps_ns[] = {sim_spread(WEIR_MILLISECOND, 300 * WEIR_MILLISECOND),
                         plan.job->duration_ns / 3, self->duration_ns};
    if (--plan.left > 0)
        sim_after(SIM_PICK(gaps_ns), strike, NULL);
}

static bool is_listed(const char *list, const char *name)
{
    for (size_t size; *list; list += size + (list[size] == ',')) {
        size = strcspn(list, ",");
        if (strlen(name) == size && strncmp(list, name, size) == 0)
            return true;
    }
    return false;
}

static bool is_chosen(const char *list, const kind *one)
{
    return is_listed(list, one->name) || is_listed(list, "all");
}

bool sim_faults_check(const char *names, weir_error *err)
{
    size_t known = is_listed(names, "all"), count = *names != '\0';
    for (const char *at = names; (at = strchr(at, ',')); at++)
        count++;
    weir_buffer all = {0};
    for (size_t i = 0; i < WEIR_LENGTH(kinds); i++) {
        known += is_listed(names, kinds[i].name);
        weir_buffer_print(&all, "%s, ", kinds[i].name);
    }
    if (known != count) {
        weir_fail(err, "\"%s\" is not a list of faults", names);
        weir_error_hint(err, "they are %sor all", weir_buffer_string(&all));
    }
    weir_buffer_free(&all);
    return known == count;
}

void sim_faults_start(sim_job *job, sim_fault_choice choice)
{
    plan.job = job;
    int64_t odds = sim_between(1, job->host_count ? 6 : 3);
    for (const kind *one = kinds; one < kinds + WEIR_LENGTH(kinds); one++) {
        bool drawn = sim_one_in(odds) && !is_chosen(choice.without, one);
        if ((drawn || is_chosen(choice.with, one)) && (job->host_count || !one->needs_cluster))
            WEIR_PUSH(job->arena, plan.kinds, one);
    }
    plan.left = plan.kinds.count ? sim_between(1, 10) : 0;
    if (plan.left)
        sim_after(sim_between(0, job->duration_ns), strike, NULL);
}

void sim_faults_stop(void)
{
    plan.stopped = true;
}

void sim_faults_aim(sim_process *process)
{
    plan.lone = process;
}

bool sim_faults_over(void)
{
    return !plan.left && !plan.unmended && !sim_operator_busy();
}
