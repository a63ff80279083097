#include "coordination/leader/leader.h"

#include <string.h>

#include "coordination/leader/handover.h"
#include "coordination/leader/holding.h"
#include "coordination/leader/placement.h"
#include "coordination/registry/deployment.h"

typedef struct {
    const char *name;
    const char *boot; /* NULL while its manager is starting it */
} worker;

typedef struct {
    weir_deployment deployment;
    size_t first_seat;
} active_group;

/* One round of decisions. `workers` and `places` run in step. */
typedef struct {
    const weir_registry *registry;
    weir_transaction *out;
    weir_arena *arena;
    weir_listing hosts;
    WEIR_LIST(worker) workers;
    WEIR_LIST(weir_placement_worker) places;
    json_t *worker_numbers, *host_numbers; /* by name */
    WEIR_LIST(weir_seat) seats;
    WEIR_LIST(active_group) groups;
} council;

bool weir_leader_is(const weir_registry *registry, const weir_candidate *candidate)
{
    const json_t *leader = weir_registry_find(registry, WEIR_KEY_LEADER, "").value;
    return weir_json_is(leader, "boot", candidate->boot);
}

static size_t number_of(const json_t *numbers, const char *name, size_t missing)
{
    const json_t *number = json_object_get(numbers, name);
    return number ? (size_t)json_integer_value(number) : missing;
}

static void add_worker(council *self, const json_t *listed, weir_placement_worker place)
{
    worker one = {.name = weir_json_text(listed, "name")};
    const json_t *own = weir_worker_find(self->registry, one.name);
    if (own)
        one.boot = weir_json_text(own, "boot");
    json_object_set_new(self->worker_numbers, one.name,
                        json_integer((json_int_t)self->workers.count));
    WEIR_PUSH(self->arena, self->workers, one);
    WEIR_PUSH(self->arena, self->places, place);
}

static void gather_workers(council *self)
{
    for (size_t i = 0; i < self->hosts.count; i++) {
        const char *host = weir_record_name(&self->hosts.items[i]);
        const json_t *workers = json_object_get(self->hosts.items[i].value, "workers");
        if (!json_object_get(weir_cluster_hosts(self->registry), host) ||
            json_array_size(workers) == 0)
            continue;
        size_t number = json_object_size(self->host_numbers);
        json_object_set_new(self->host_numbers, host, json_integer((json_int_t)number));
        WEIR_JSON_EACH (listed, workers)
            add_worker(self, listed,
                       (weir_placement_worker){number, !weir_json_flag(listed, "given_up"),
                                               weir_host_is_draining(self->registry, host)});
    }
}

static void guard_group(council *self, const weir_deployment *group)
{
    weir_transaction_guard(self->out, WEIR_KEY_GROUPS, group->name, group->wanted.revision);
    weir_transaction_guard(self->out, WEIR_KEY_PLACEMENTS, group->name, group->placement.revision);
    weir_transaction_guard(self->out, WEIR_KEY_OUTCOMES, group->name, group->outcome.revision);
    weir_transaction_guard(self->out, WEIR_KEY_CHANGES, group->name, group->change.revision);
}

/* Takes the error, which is NULL if the group has finished. */
static void conclude(council *self, const weir_deployment *group, json_t *error)
{
    guard_group(self, group);
    weir_transaction_put(self->out, WEIR_KEY_OUTCOMES, group->name,
                         json_pack("{so*}", "error", error));
}

/* A group has failed once any of its workers says so, and has finished once they all do, unless it
 * is about to change. */
static bool concludes(council *self, const weir_deployment *group)
{
    bool finished = !group->change.value;
    const char *name;
    json_t *boot;
    json_object_foreach (json_object_get(group->placement.value, "workers"), name, boot) {
        const json_t *report = weir_deployment_news(group, self->registry, WEIR_KEY_REPORTS, name);
        if (json_object_get(report, "error")) {
            conclude(self, group, json_deep_copy(json_object_get(report, "error")));
            return true;
        }
        finished = finished && weir_json_flag(report, "finished");
    }
    if (finished)
        conclude(self, group, NULL);
    return finished;
}

static void halt(council *self, const weir_deployment *group)
{
    guard_group(self, group);
    weir_transaction_put(self->out, WEIR_KEY_PLACEMENTS, group->name,
                         weir_deployment_halted(group));
}

/* A group that was stopped or has changed starts every instance anyway, so it is spread afresh,
 * over any hosts that have come or come back since it was placed. */
static void add_seats(council *self, const weir_deployment *group)
{
    WEIR_PUSH(self->arena, self->groups, (active_group){*group, self->seats.count});
    const json_t *stages = json_object_get(group->wanted.value, "stages");
    size_t *firsts = WEIR_NEW(self->arena, size_t, json_array_size(stages) + 1);
    WEIR_JSON_EACH (stage, stages) {
        size_t first = firsts[stage_index] = self->seats.count;
        size_t beside = (size_t)weir_json_number(stage, "beside");
        bool follows = json_object_get(stage, "beside") && beside < stage_index;
        WEIR_JSON_EACH (pin, json_object_get(stage, "hosts")) {
            const char *host = json_string_value(pin);
            const char *before =
                group->epoch ? weir_deployment_worker(group, stage_index, pin_index) : "";
            bool paired = follows && firsts[beside] + pin_index < firsts[beside + 1];
            weir_seat seat = {
                .stage = first,
                /* No worker has the number that a missing host gets. */
                .host =
                    host ? number_of(self->host_numbers, host, self->hosts.count) : WEIR_NOWHERE,
                .beside = paired ? firsts[beside] + pin_index : WEIR_NOWHERE,
                .worker = number_of(self->worker_numbers, before, WEIR_NOWHERE),
            };
            WEIR_PUSH(self->arena, self->seats, seat);
        }
    }
}

/* Returns NULL unless every instance has a worker that serves. */
static json_t *draft_placement(const council *self, const active_group *group)
{
    json_t *workers = json_object(), *stages = json_array();
    json_t *placement = json_pack("{sI sb so so}", "group", group->deployment.wanted.revision,
                                  "running", true, "workers", workers, "stages", stages);
    size_t seat = group->first_seat;
    WEIR_JSON_EACH (stage, json_object_get(group->deployment.wanted.value, "stages")) {
        json_t *names = json_array();
        json_array_append_new(stages, names);
        for (size_t past = seat + json_array_size(json_object_get(stage, "hosts")); seat < past;) {
            size_t chosen = self->seats.items[seat++].worker;
            if (chosen >= self->workers.count || !self->workers.items[chosen].boot) {
                json_decref(placement);
                return NULL;
            }
            const worker *one = &self->workers.items[chosen];
            json_object_set_new(workers, one->name, json_string(one->boot));
            json_array_append_new(names, json_string(one->name));
        }
    }
    return placement;
}

static bool same_member(const json_t *a, const json_t *b, const char *name)
{
    return json_equal(json_object_get(a, name), json_object_get(b, name));
}

/* An instance keeps its epoch for as long as it stays in one process. A lossy group has no
 * checkpoints for one of them to go back to, so there all start again together. */
static json_t *number_instances(const weir_deployment *group, const json_t *placement)
{
    const json_t *boots = json_object_get(placement, "workers");
    const json_t *old_boots = json_object_get(group->placement.value, "workers");
    bool goes_on = group->epoch && !weir_deployment_is_lossy(group);
    json_t *all = json_array();
    WEIR_JSON_EACH (stage, json_object_get(placement, "stages")) {
        json_t *epochs = json_array();
        json_array_append_new(all, epochs);
        WEIR_JSON_EACH (seat, stage) {
            const char *name = json_string_value(seat);
            bool stays = goes_on && same_member(boots, old_boots, name) &&
                         strcmp(name, weir_deployment_worker(group, stage_index, seat_index)) == 0;
            json_array_append_new(epochs, json_integer(stays ? weir_deployment_instance_epoch(
                                                                   group, stage_index, seat_index)
                                                             : 0));
        }
    }
    return all;
}

/* Says whether this generation has run before, and which workers have had a part in this life. */
static json_t *recall(const weir_deployment *group, const json_t *placement)
{
    const json_t *before = group->placement.value;
    int64_t life = weir_deployment_life(group), generation = weir_deployment_generation(group);
    bool same_life = weir_json_number(before, "life") == life;
    json_t *veterans = json_object(), *value;
    const char *name;
    if (same_life)
        json_object_update(veterans, json_object_get(before, "veterans"));
    json_object_foreach (json_object_get(placement, "workers"), name, value)
        json_object_set_new(veterans, name, json_true());
    return json_pack("{sI sI sb so}", "life", life, "generation", generation, "again",
                     same_life && weir_json_number(before, "generation") == generation, "veterans",
                     veterans);
}

/* While an instance has nowhere to go nothing is written, so if its host was only out of touch, it
 * carries on. */
static void place(council *self, const active_group *active)
{
    const weir_deployment *group = &active->deployment;
    json_t *placement = draft_placement(self, active);
    if (!placement || (group->epoch && same_member(placement, group->placement.value, "workers") &&
                       same_member(placement, group->placement.value, "stages"))) {
        json_decref(placement);
        return;
    }
    json_object_set_new(placement, "epochs", number_instances(group, placement));
    json_object_update_new(placement, recall(group, placement));
    guard_group(self, group);
    weir_transaction_put(self->out, WEIR_KEY_PLACEMENTS, group->name, placement);
}

/* Otherwise the group is left for a later round. */
static bool has_holders(council *self, const weir_deployment *group, bool patient, bool *may_choose)
{
    weir_error err;
    weir_holders_state state =
        weir_holders_tend(self->registry, group, patient, may_choose, self->out, &err);
    if (state == WEIR_HOLDERS_LOST)
        conclude(self, group, weir_json_error(&err));
    return state == WEIR_HOLDERS_STAND;
}

static bool any_host_missing(const weir_registry *registry)
{
    const char *name;
    json_t *host;
    json_object_foreach (weir_cluster_hosts(registry), name, host)
        if (!weir_registry_find(registry, WEIR_KEY_HOSTS, name).value)
            return true;
    return false;
}

static void lead(council *self, bool patient)
{
    bool placing = !patient || !any_host_missing(self->registry), may_choose = placing;
    gather_workers(self);
    weir_listing groups = weir_registry_list(self->registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < groups.count && !weir_transaction_full(self->out); i++) {
        weir_deployment group =
            weir_deployment_find(self->registry, weir_record_name(&groups.items[i]));
        if (!has_holders(self, &group, patient, &may_choose))
            continue;
        if (group.outcome.value || weir_handover_tend(self->registry, &group, self->out) ||
            (group.epoch && concludes(self, &group)) ||
            weir_handover_shields(self->registry, &group))
            continue;
        if (!group.stopped)
            add_seats(self, &group);
        else if (group.epoch)
            halt(self, &group);
    }
    if (!placing)
        return;
    weir_place_instances(self->places.items, self->places.count, self->seats.items,
                         self->seats.count);
    for (size_t i = 0; i < self->groups.count && !weir_transaction_full(self->out); i++)
        place(self, &self->groups.items[i]);
}

void weir_leader_decide(const weir_registry *registry, const weir_candidate *candidate,
                        weir_transaction *out)
{
    weir_record leader = weir_registry_find(registry, WEIR_KEY_LEADER, "");
    weir_transaction_guard(out, WEIR_KEY_LEADER, "", leader.revision);
    if (!weir_leader_is(registry, candidate)) {
        /* A host has one manager, so a leader on our own host is our dead predecessor. */
        if (!leader.value || weir_json_is(leader.value, "host", candidate->host))
            weir_transaction_lease(
                out, WEIR_KEY_LEADER, "",
                json_pack("{ss ss}", "host", candidate->host, "boot", candidate->boot));
        return;
    }
    council self = {
        .registry = registry,
        .out = out,
        .arena = weir_arena_new(),
        .hosts = weir_registry_list(registry, WEIR_KEY_HOSTS, NULL),
        .worker_numbers = json_object(),
        .host_numbers = json_object(),
    };
    lead(&self, candidate->patient);
    json_decref(self.worker_numbers);
    json_decref(self.host_numbers);
    weir_arena_destroy(&self.arena);
}
