#include "node/worker/service/part.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "coordination/leader/handover.h"
#include "core/log.h"
#include "core/system.h"
#include "node/worker/service/charter.h"
#include "node/worker/service/ledger.h"
#include "node/worker/service/provision.h"
#include "node/worker/service/scribe.h"
#include "node/worker/service/whereabouts.h"

/* Each report is a write to etcd. */
#define REPORT_PERIOD (500 * WEIR_MILLISECOND)
#define RETRY_PERIOD (2 * WEIR_SECOND)

/* One instance, for one epoch. It lies in its ledger's arena. */
typedef struct {
    weir_part *part;
    int64_t epoch;
    weir_ledger ledger; /* with no resident once it has failed */
    json_t *failure;
} tenant;

/* What the leader is waiting to hear, which is reported at once. */
typedef struct {
    bool finished, founded, level;
    int64_t cut;
} milestones;

struct weir_part {
    const weir_part_home *home;
    weir_arena *arena;
    const char *name, *key; /* the group's, and GROUP/WORKER */
    int64_t revision, placement;
    weir_charter charter;
    weir_budget budget;
    json_t *failure; /* of the part as a whole */
    /* Why its host's disk has kept it from starting, or NULL; and when to try again. */
    const char *hindrance;
    weir_time retry_at;
    WEIR_LIST(tenant *) tenants;
    weir_scribe scribe;
    weir_whereabouts whereabouts;

    bool changing, stopped;
    int64_t cut;
    bool stirred; /* since the last report */
    weir_time report_at;
    json_t *reported;
    milestones reached;
};

#define EACH_TENANT(one, part)                                                   \
    for (tenant **one##_at = (part)->tenants.items, *(one);                      \
         one##_at && one##_at < (part)->tenants.items + (part)->tenants.count && \
         ((one) = *one##_at);                                                    \
         one##_at++)

static milestones survey(const weir_part *self)
{
    bool sound = !self->failure && !self->hindrance;
    milestones all = {sound, sound, sound && self->changing, self->cut};
    EACH_TENANT (one, self) {
        if (!one->ledger.resident)
            return (milestones){0};
        const weir_pump *pump = weir_resident_pump(one->ledger.resident);
        weir_resident_status status = weir_resident_report(one->ledger.resident);
        all = (milestones){all.finished && pump->type->done(pump), all.founded && status.founded,
                           all.level && status.level, status.cut ? all.cut : 0};
    }
    return all;
}

static weir_deployment deployment_of(const weir_part *self)
{
    return weir_deployment_find(weir_session_registry(self->home->session), self->name);
}

static void list_hindered(const weir_part *self, json_t *instances)
{
    const json_t *stages = json_object_get(deployment_of(self).placement.value, "stages");
    WEIR_JSON_EACH (stage, stages)
        WEIR_JSON_EACH (seat, stage)
            if (strcmp(json_string_value(seat), self->home->name) == 0)
                json_array_append_new(
                    instances, json_pack("{sI sI sI so}", "stage", (json_int_t)stage_index, "index",
                                         (json_int_t)seat_index, "clock", (json_int_t)WEIR_TIME_MIN,
                                         "waiting_for", weir_json_string(self->hindrance)));
}

/* To free. Each input's time is the record's, or else the least there is. */
static weir_time *read_goals(const weir_part *self, const json_t *times, size_t *count)
{
    weir_plan_inputs(self->charter.group->plan, count);
    weir_time *goals = weir_alloc((*count + 1) * sizeof *goals);
    for (size_t i = 0; i < *count; i++)
        goals[i] =
            json_array_get(times, i) ? json_integer_value(json_array_get(times, i)) : WEIR_TIME_MIN;
    return goals;
}

static json_t *times_paused(const weir_part *self)
{
    size_t count;
    weir_time *goals = read_goals(self, NULL, &count);
    EACH_TENANT (one, self)
        weir_resident_raise_goals(one->ledger.resident, goals);
    json_t *times = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(times, json_integer(goals[i]));
    free(goals);
    return times;
}

static void report(weir_part *self)
{
    milestones reached = self->reached = survey(self);
    json_t *instances = json_array(), *inputs = json_array(), *failure = self->failure;
    bool counted = true;
    EACH_TENANT (one, self) {
        weir_resident *resident = one->ledger.resident;
        failure = failure ? failure : one->failure;
        if (resident) {
            /* Rejects and links are counted as they happen, and the rest must be no older. */
            weir_resident_report_gauges(resident);
            counted = counted && weir_resident_report(resident).opened;
            json_array_append_new(instances, weir_ledger_instance(&one->ledger));
        }
        weir_ledger_count_inputs(&one->ledger, inputs);
    }
    if (!counted)
        json_array_clear(inputs);
    if (self->hindrance)
        list_hindered(self, instances);
    json_t *news =
        json_pack("{sI sb si si sI sO* so so}", "epoch", self->placement, "finished",
                  reached.finished, "founded", reached.founded, "level", reached.level, "cut",
                  reached.cut, "error", failure, "instances", instances, "inputs", inputs);
    json_object_set_new(news, "state_bytes", json_integer((json_int_t)self->budget.used_bytes));
    if (reached.cut && self->charter.group)
        json_object_set_new(news, "times", times_paused(self));
    /* The session's thread takes it, and so it must share nothing. */
    if (!json_equal(news, self->reported)) {
        json_t *dated = json_deep_copy(news);
        json_object_set_new(dated, "time", json_integer(weir_wall_time()));
        weir_session_record(self->home->session, WEIR_KEY_REPORTS, self->key, dated);
    }
    json_decref(self->reported);
    self->reported = news;
    self->stirred = false;
    self->report_at = weir_steady_time() + REPORT_PERIOD;
}

/* NULL if it has failed. */
static weir_pump *pump_of(const tenant *one)
{
    return one->ledger.resident ? weir_resident_pump(one->ledger.resident) : NULL;
}

static void halt(const tenant *one)
{
    if (pump_of(one))
        pump_of(one)->type->stop(pump_of(one));
}

static void evict(tenant *one)
{
    halt(one);
    weir_resident_destroy(&one->ledger.resident);
}

/* If the instance has merely been replaced, the report is of an old placement, and is not heard. */
static void fail(tenant *one, const weir_error *failure)
{
    weir_log(WEIR_LOG_INFO, "group %s failed here: %s", one->part->name, failure->message);
    one->failure = weir_json_error(failure);
    evict(one);
    report(one->part);
}

static void take_report(void *context, const weir_report *news)
{
    tenant *one = context;
    weir_part *self = one->part;
    weir_ledger_note(&one->ledger, news);
    self->stirred = true;
    if (self->home->reporter.take)
        weir_report_send(&self->home->reporter, *news);
    else
        weir_scribe_take(&self->scribe, news);
}

static weir_resident_setup setup_for(tenant *one, const weir_deployment *deployment)
{
    weir_part *self = one->part;
    const weir_settings *settings = self->home->settings;
    bool temporary = weir_settings_temporary(settings);
    int64_t life = temporary ? 1 : weir_deployment_life(deployment);
    int64_t generation = weir_deployment_generation(deployment);
    return (weir_resident_setup){
        .share = {.group = self->charter.group,
                  .stage = one->ledger.stage,
                  .index = one->ledger.index,
                  .reporter = {take_report, one},
                  .budget = &self->budget,
                  .durable = !temporary || settings->state_store,
                  .transport = weir_exchange_transport(self->home->exchange),
                  .group_name = self->name,
                  .life = (uint64_t)life,
                  .epoch = (uint64_t)(settings->state_store ? settings->state_epoch : one->epoch),
                  .skips_ahead = self->charter.spec.skips &&
                                 weir_json_flag(deployment->placement.value, "again")},
        .exchange = self->home->exchange,
        /* What one start of a lossy group sends has nothing to do with what another did. */
        .link_incarnation = (uint64_t)(life + (self->charter.spec.lossy ? one->epoch : generation)),
        .generation = generation,
        .earlier = self->charter.earlier,
        .atlas = weir_whereabouts_atlas(&self->whereabouts),
    };
}

static void admit(weir_part *self, const weir_deployment *deployment, size_t stage, size_t index)
{
    weir_arena *arena = weir_arena_new();
    tenant *one = WEIR_NEW(arena, tenant, 1);
    *one = (tenant){self,
                    weir_deployment_instance_epoch(deployment, stage, index),
                    {.group = self->charter.group, .arena = arena, .stage = stage, .index = index},
                    NULL};
    WEIR_PUSH(self->arena, self->tenants, one);
    weir_log(WEIR_LOG_INFO, "runs instance %zu of stage %s of group %s, in epoch %" PRId64,
             index + 1, weir_plan_topology(self->charter.group->plan)->stages[stage].name,
             self->name, one->epoch);
    weir_resident_setup setup = setup_for(one, deployment);
    weir_error err;
    if (!(one->ledger.resident = weir_resident_new(&setup, &err)))
        fail(one, &err);
}

static void dismiss(tenant *one)
{
    evict(one);
    json_decref(one->failure);
    weir_arena *arena = one->ledger.arena;
    weir_arena_destroy(&arena);
}

static bool is_placed_here(const weir_part *self, const weir_deployment *deployment, size_t stage,
                           size_t index)
{
    return strcmp(weir_deployment_worker(deployment, stage, index), self->home->name) == 0;
}

static bool has_tenant(const weir_part *self, size_t stage, size_t index)
{
    EACH_TENANT (one, self)
        if (one->ledger.stage == stage && one->ledger.index == index)
            return true;
    return false;
}

static void follow_placement(weir_part *self, const weir_deployment *deployment)
{
    size_t kept = 0;
    EACH_TENANT (one, self) {
        size_t stage = one->ledger.stage, index = one->ledger.index;
        if (is_placed_here(self, deployment, stage, index) &&
            one->epoch == weir_deployment_instance_epoch(deployment, stage, index))
            self->tenants.items[kept++] = one;
        else
            dismiss(one);
    }
    self->tenants.count = kept;
    const weir_topology *topology = weir_plan_topology(self->charter.group->plan);
    for (size_t stage = 0; stage < topology->stage_count; stage++)
        for (size_t index = 0; index < topology->stages[stage].instance_count; index++)
            if (is_placed_here(self, deployment, stage, index) && !has_tenant(self, stage, index))
                admit(self, deployment, stage, index);
}

static void announce(const weir_part *self)
{
    const weir_part_home *home = self->home;
    json_t *streams = json_array();
    EACH_TENANT (one, self)
        if (one->ledger.resident)
            weir_ledger_list_streams(&one->ledger, streams);
    weir_arena *scratch = weir_arena_new();
    weir_session_announce(home->session, WEIR_KEY_STREAMS, self->key,
                          json_pack("{sI ss ss ss so}", "epoch", self->placement, "boot",
                                    home->boot, "host", home->settings->host, "address",
                                    weir_settings_reach(home->settings, scratch,
                                                        weir_whereabouts_own(&self->whereabouts)),
                                    "streams", streams));
    weir_arena_destroy(&scratch);
}

void weir_part_follow(weir_part *self, const weir_deployment *deployment)
{
    bool placed_anew = deployment->epoch != self->placement;
    self->placement = deployment->epoch;
    self->changing = deployment->change.value != NULL;
    self->cut = weir_handover_cut(deployment);
    if (placed_anew && !self->failure && !self->hindrance)
        follow_placement(self, deployment);
    const json_t *times = self->cut ? json_object_get(deployment->cut.value, "times") : NULL;
    weir_time *goals = times && self->charter.group ? read_goals(self, times, &(size_t){0}) : NULL;
    EACH_TENANT (one, self) {
        weir_error err;
        if (one->ledger.resident && !weir_resident_follow(one->ledger.resident, &err))
            fail(one, &err);
        if (one->ledger.resident)
            weir_resident_cut(one->ledger.resident, (uint64_t)self->cut, goals);
    }
    free(goals);
    if (placed_anew)
        report(self);
    if (placed_anew && !json_object_get(self->reported, "error"))
        announce(self);
}

static bool provide(weir_part *self, const weir_deployment *deployment, weir_error *err)
{
    const weir_part_home *home = self->home;
    return weir_provision_tables(self->arena, home->settings, deployment, &self->charter.spec,
                                 err) &&
           (home->reporter.take || (self->scribe.rejects = weir_provision_rejects(
                                        self->arena, home->settings, deployment, home->name, err)));
}

weir_part *weir_part_new(const weir_part_home *home, const weir_deployment *deployment)
{
    weir_part *self = weir_alloc(sizeof *self);
    self->home = home;
    self->arena = weir_arena_new();
    self->name = weir_arena_format(self->arena, "%s", deployment->name);
    self->key = weir_arena_format(self->arena, "%s/%s", self->name, home->name);
    self->revision = deployment->wanted.revision;
    self->charter = (weir_charter){.home = home, .arena = self->arena};
    self->whereabouts = (weir_whereabouts){home, self->name};
    weir_error err;
    bool is_read = weir_charter_read(&self->charter, deployment, &err);
    if (is_read && !provide(self, deployment, &err)) {
        weir_log(WEIR_LOG_WARNING, "group %s: %s; trying again", self->name, err.message);
        self->hindrance = weir_arena_format(self->arena, "its disk (%s)", err.message);
        self->retry_at = weir_steady_time() + RETRY_PERIOD;
    } else if (!is_read || !weir_charter_plan(&self->charter, deployment, &err)) {
        weir_log(WEIR_LOG_INFO, "group %s failed here: %s", self->name, err.message);
        self->failure = weir_json_error(&err);
    }
    self->budget = weir_share_budget(&self->charter.spec);
    self->scribe.name = self->name;
    self->scribe.group = self->charter.group;
    return self;
}

void weir_part_destroy(weir_part **self_p)
{
    weir_part *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_session_announce(self->home->session, WEIR_KEY_STREAMS, self->key, NULL);
    EACH_TENANT (one, self)
        dismiss(one);
    weir_scribe_flush(&self->scribe);
    weir_rejects_file_destroy(&self->scribe.rejects);
    weir_charter_free(&self->charter);
    json_decref(self->failure);
    json_decref(self->reported);
    weir_arena_destroy(&self->arena);
    free(self);
}

bool weir_part_is_spent(const weir_part *self)
{
    return self->hindrance && weir_steady_time() >= self->retry_at;
}

const char *weir_part_group(const weir_part *self)
{
    return self->name;
}

int64_t weir_part_revision(const weir_part *self)
{
    return self->revision;
}

static bool has_reached_more(const weir_part *self)
{
    milestones now = survey(self);
    const milestones *before = &self->reached;
    return now.finished != before->finished || now.founded != before->founded ||
           now.level != before->level || now.cut != before->cut;
}

void weir_part_move(weir_part *self, bool *moved)
{
    if (self->stopped)
        return;
    bool stirred = false;
    EACH_TENANT (one, self) {
        weir_pump *pump = pump_of(one);
        weir_error err;
        if (pump && !pump->type->move(pump, &stirred, &err))
            fail(one, &err);
    }
    weir_scribe_flush(&self->scribe);
    *moved |= stirred;
    self->stirred |= stirred;
    /* What it waits for changes with nothing moving, so it looks now and then all the same. */
    if (has_reached_more(self) ||
        weir_steady_time() >= self->report_at + (self->stirred ? 0 : REPORT_PERIOD))
        report(self);
}

void weir_part_wait(weir_part *self, weir_wait *wait)
{
    if (self->stopped)
        return;
    EACH_TENANT (one, self) {
        weir_pump *pump = pump_of(one);
        if (pump)
            pump->type->wait(pump, wait);
    }
    weir_wait_until(wait, self->report_at + (self->stirred ? 0 : REPORT_PERIOD));
}

void weir_part_stop(weir_part *self)
{
    EACH_TENANT (one, self)
        halt(one);
    weir_scribe_flush(&self->scribe);
    self->stopped = true;
}
