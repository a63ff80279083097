#include "coordination/host/manager.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "coordination/host/allegiance.h"
#include "coordination/leader/handover.h"
#include "coordination/leader/leader.h"
#include "coordination/quorum/member.h"
#include "coordination/quorum/membership.h"
#include "core/time.h"

#define STOP_PATIENCE (3 * WEIR_SECOND)

struct weir_manager {
    weir_settings settings; /* `workers` follows what is deployed */
    weir_crew crew;
    weir_arena *scratch;
    weir_session *session;
    weir_boot boot;
    weir_candidate candidate;
    char *allegiance;        /* of the logs that were here as it started, or NULL */
    weir_time patient_until; /* 0 until the registry is loaded */
    uint64_t changes;
    json_t *hosts; /* the keys of those that were up */
    bool coordinator, stopping;
    weir_time kill_at;
};

weir_manager *weir_manager_new(const weir_crew *crew)
{
    weir_manager *self = weir_alloc(sizeof *self);
    const weir_settings *settings = crew->settings;
    self->settings = *settings;
    self->crew = *crew;
    self->crew.settings = &self->settings;
    self->scratch = weir_arena_new();
    self->session = weir_session_new(&settings->etcd, "", settings->host_timeout_ns);
    self->boot = weir_boot_new();
    self->candidate = (weir_candidate){settings->host, self->boot.text, true};
    self->coordinator = weir_strings_have(&settings->founders, settings->peer_url);
    if (!weir_settings_temporary(settings))
        self->allegiance = weir_allegiance_of(settings->folder);
    /* A manager before us may have been told to run more. */
    for (int64_t i = settings->workers; i < WEIR_MOST_WORKERS; i++)
        if (weir_roster_slot(crew->roster, WEIR_SLOT_WORKERS + i)->pid)
            self->settings.workers = i + 1;
    return self;
}

void weir_manager_destroy(weir_manager **self_p)
{
    weir_manager *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_session_destroy(&self->session);
    json_decref(self->hosts);
    free(self->allegiance);
    weir_arena_destroy(&self->scratch);
    free(self);
}

void weir_manager_resign(weir_manager **self_p)
{
    if (*self_p)
        weir_session_resign(&(*self_p)->session);
    weir_manager_destroy(self_p);
}

static weir_slot *slot_of(const weir_manager *self, size_t slot)
{
    return weir_roster_slot(self->crew.roster, slot);
}

static void follow_cluster(weir_manager *self, const weir_registry *registry)
{
    const json_t *cluster = weir_registry_find(registry, WEIR_KEY_CLUSTER, "").value;
    if (!cluster)
        return;
    const json_t *own = json_object_get(json_object_get(cluster, "hosts"), self->settings.host);
    int64_t workers = weir_json_number(own, "workers");
    if (own && workers >= 0 && workers <= WEIR_MOST_WORKERS)
        self->settings.workers = workers;
    weir_strings peers = weir_json_strings(self->scratch, cluster, "peers");
    self->coordinator = weir_strings_have(&peers, self->settings.peer_url);
}

/* For the store and the workers, which are killed when they are not wanted. */
static weir_time tend(weir_manager *self, size_t slot, bool wanted, weir_time now)
{
    if (self->stopping ? now >= self->kill_at : !wanted)
        weir_slot_signal(slot_of(self, slot), SIGKILL);
    return weir_crew_tend(&self->crew, slot, wanted && !self->stopping, now);
}

static weir_time tend_all(weir_manager *self, weir_time now)
{
    /* A member that is no longer wanted runs until the others have let it go. */
    bool member = self->settings.etcd.managed && !self->stopping &&
                  (self->coordinator || weir_member_has_served(&self->settings));
    weir_time due = weir_crew_tend(&self->crew, WEIR_SLOT_ETCD, member, now);
    for (int64_t i = 0; i < WEIR_MOST_WORKERS; i++) {
        weir_time next = tend(self, WEIR_SLOT_WORKERS + i, i < self->settings.workers, now);
        due = WEIR_MIN(due, next);
    }
    weir_time next = tend(self, WEIR_SLOT_STORE, !weir_settings_temporary(&self->settings), now);
    return WEIR_MIN(due, next);
}

static json_t *describe_process(const weir_slot *slot)
{
    const weir_supervision *supervision = &slot->supervision;
    return json_pack("{so sI sb}", "pid",
                     weir_slot_running(slot) ? json_integer(slot->pid) : json_null(), "restarts",
                     WEIR_MAX(supervision->starts - 1, (int64_t)0), "given_up",
                     supervision->state == WEIR_PROCESS_GIVEN_UP);
}

static void announce(weir_manager *self)
{
    const weir_settings *settings = &self->settings;
    json_t *workers = json_array();
    for (size_t i = 0; i < (size_t)settings->workers; i++) {
        json_t *worker = describe_process(slot_of(self, WEIR_SLOT_WORKERS + i));
        json_object_set_new(worker, "name",
                            json_string(weir_worker_name(self->scratch, settings->host, i)));
        json_array_append_new(workers, worker);
    }
    const char *store =
        weir_settings_temporary(settings)
            ? NULL
            : weir_settings_reach(settings, self->scratch,
                                  weir_settings_endpoint(settings, self->scratch, WEIR_PORT_STORE));
    weir_session_announce(
        self->session, WEIR_KEY_HOSTS, settings->host,
        json_pack("{si si so so so ss* ss* ss* ss so}", "keeper_pid", getppid(), "manager_pid",
                  getpid(), "manager", describe_process(slot_of(self, WEIR_SLOT_MANAGER)),
                  "coordinator", describe_process(slot_of(self, WEIR_SLOT_ETCD)), "store_process",
                  describe_process(slot_of(self, WEIR_SLOT_STORE)), "store", store, "store_id",
                  settings->store_id, "allegiance", self->allegiance, "peer", settings->peer_url,
                  "workers", workers));
}

/* A host may be started by other means than `weir up`, so it ends the rests that it finds. A later
 * one is of a `weir down` that is under way, even if this manager has started since. */
static void end_rests(weir_manager *self, const weir_registry *registry, weir_transaction *out)
{
    int64_t *first_spared = &slot_of(self, WEIR_SLOT_MANAGER)->bequest;
    if (!*first_spared)
        *first_spared = weir_handover_last_rest(registry) + 1;
    weir_handover_end_rests(registry, *first_spared - 1, out);
}

static void decide(weir_manager *self, bool changed, weir_time now)
{
    const weir_registry *registry = weir_session_registry(self->session);
    if (!weir_registry_loaded(registry))
        return;
    if (!self->patient_until)
        self->patient_until = now + self->settings.host_timeout_ns;
    bool patient = now < self->patient_until;
    if (!changed && patient == self->candidate.patient)
        return;
    self->candidate.patient = patient;
    weir_transaction transaction = {0};
    weir_leader_decide(registry, &self->candidate, &transaction);
    end_rests(self, registry, &transaction);
    weir_session_submit(self->session, &transaction);
}

static void signal_workers(const weir_manager *self, int number)
{
    for (size_t slot = WEIR_SLOT_WORKERS; slot < WEIR_SLOT_COUNT; slot++)
        weir_slot_signal(slot_of(self, slot), number);
}

/* A process may have been watching through the lost host's member, and would miss what follows. */
static void follow_hosts(weir_manager *self, const weir_registry *registry)
{
    weir_listing up = weir_registry_list(registry, WEIR_KEY_HOSTS, NULL);
    json_t *hosts = json_object();
    size_t kept = 0;
    for (size_t i = 0; i < up.count; i++) {
        kept += json_object_get(self->hosts, up.items[i].key) != NULL;
        json_object_set_new(hosts, up.items[i].key, json_true());
    }
    if (kept < json_object_size(self->hosts)) {
        signal_workers(self, WEIR_ROSTER_SIGNAL);
        weir_slot_signal(slot_of(self, WEIR_SLOT_STORE), WEIR_ROSTER_SIGNAL);
    }
    json_decref(self->hosts);
    self->hosts = hosts;
}

weir_time weir_manager_step(weir_manager *self, weir_time now)
{
    weir_arena_reset(self->scratch);
    weir_roster_reap(self->crew.roster);
    bool changed = weir_session_update(self->session);
    self->changes += changed;
    if (changed) {
        follow_cluster(self, weir_session_registry(self->session));
        follow_hosts(self, weir_session_registry(self->session));
    }
    weir_time due = tend_all(self, now);
    if (self->stopping)
        return now < self->kill_at ? self->kill_at : due;
    announce(self);
    decide(self, changed, now);
    return now < self->patient_until ? WEIR_MIN(due, self->patient_until) : due;
}

void weir_manager_fds(const weir_manager *self, struct pollfd fds[WEIR_MANAGER_FDS])
{
    fds[0] = (struct pollfd){.fd = weir_session_fd(self->session), .events = POLLIN};
    fds[1] = (struct pollfd){.fd = weir_roster_wake_fd(self->crew.roster), .events = POLLIN};
}

weir_session *weir_manager_session(weir_manager *self)
{
    return self->session;
}

bool weir_manager_leads(const weir_manager *self)
{
    return !self->stopping &&
           weir_leader_is(weir_session_registry(self->session), &self->candidate);
}

uint64_t weir_manager_changes(const weir_manager *self)
{
    return self->changes;
}

void weir_manager_stop(weir_manager *self, weir_time now)
{
    if (self->stopping)
        return;
    self->stopping = true;
    self->kill_at = now + STOP_PATIENCE;
    weir_slot_signal(slot_of(self, WEIR_SLOT_STORE), SIGTERM);
    signal_workers(self, SIGTERM);
}

bool weir_manager_stopped(const weir_manager *self)
{
    for (size_t slot = WEIR_SLOT_WORKERS; slot < WEIR_SLOT_COUNT; slot++)
        if (weir_slot_running(slot_of(self, slot)))
            return false;
    return self->stopping && !weir_slot_running(slot_of(self, WEIR_SLOT_STORE));
}
