#include "coordination/registry/deployment.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"

weir_deployment weir_deployment_find(const weir_registry *registry, const char *name)
{
    weir_deployment self = {
        .name = name,
        .wanted = weir_registry_find(registry, WEIR_KEY_GROUPS, name),
        .placement = weir_registry_find(registry, WEIR_KEY_PLACEMENTS, name),
        .outcome = weir_registry_find(registry, WEIR_KEY_OUTCOMES, name),
        .change = weir_registry_find(registry, WEIR_KEY_CHANGES, name),
        .cut = weir_registry_find(registry, WEIR_KEY_CUTS, name),
        .ancestor = weir_registry_find(registry, WEIR_KEY_ANCESTORS, name),
        .stopped = weir_registry_find(registry, WEIR_KEY_STOPS, name).value != NULL,
    };
    if (self.wanted.value && !self.outcome.value &&
        weir_json_flag(self.placement.value, "running") &&
        weir_json_number(self.placement.value, "group") == self.wanted.revision)
        self.epoch = self.placement.revision;
    return self;
}

bool weir_deployment_search(const weir_registry *registry, const char *name, weir_deployment *out,
                            weir_error *err)
{
    weir_listing groups = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
    weir_guess guess = {.typed = name};
    for (size_t i = 0; i < groups.count; i++) {
        const char *deployed = weir_record_name(&groups.items[i]);
        if (strcasecmp(deployed, name) == 0) {
            *out = weir_deployment_find(registry, deployed);
            return true;
        }
        weir_guess_offer(&guess, deployed);
    }
    weir_fail(err, "no group \"%s\" is deployed", name);
    weir_error_suggest(err, &guess);
    return false;
}

bool weir_deployment_is_lossy(const weir_deployment *self)
{
    return weir_json_flag(self->wanted.value, "lossy");
}

size_t weir_deployment_count_on(const weir_deployment *self, const char *host, bool tied)
{
    size_t count = 0;
    WEIR_JSON_EACH (stage, json_object_get(self->wanted.value, "stages"))
        WEIR_JSON_EACH (pin, json_object_get(stage, "hosts"))
            count += self->epoch && json_is_string(pin) == tied &&
                     weir_worker_is_on(weir_deployment_worker(self, stage_index, pin_index), host);
    return count;
}

const char *weir_deployment_worker(const weir_deployment *self, size_t stage, size_t index)
{
    const json_t *stages = json_object_get(self->placement.value, "stages");
    const char *worker = json_string_value(json_array_get(json_array_get(stages, stage), index));
    return worker ? worker : "";
}

/* Halting a placement changes its revision, so it then says what its epoch was. */
static int64_t last_epoch(const weir_deployment *self)
{
    int64_t halted = weir_json_number(self->placement.value, "epoch");
    return halted ? halted : self->placement.revision;
}

/* A placement cannot know its own revision, so it writes that as 0. */
int64_t weir_deployment_instance_epoch(const weir_deployment *self, size_t stage, size_t index)
{
    const json_t *epochs = json_array_get(json_object_get(self->placement.value, "epochs"), stage);
    int64_t epoch = json_integer_value(json_array_get(epochs, index));
    return epoch ? epoch : last_epoch(self);
}

int64_t weir_deployment_life(const weir_deployment *self)
{
    int64_t life = weir_json_number(self->wanted.value, "life");
    return life ? life : self->wanted.revision;
}

int64_t weir_deployment_generation(const weir_deployment *self)
{
    return weir_json_number(self->wanted.value, "generation");
}

const char *weir_checkpoint_diary_name(weir_arena *arena, const char *group, int64_t generation,
                                       size_t stage, size_t index)
{
    return weir_arena_format(arena, "%s.#%" PRId64 ".%zu.%zu", group, generation, stage + 1,
                             index + 1);
}

const char *weir_input_diary_name(weir_arena *arena, const char *group, const char *input,
                                  size_t partition)
{
    return weir_arena_format(arena, "%s.#input.%s.%zu", group, input, partition + 1);
}

bool weir_deployment_keeps_diary(const weir_deployment *self, const char *name,
                                 uint64_t incarnation)
{
    uint64_t life = (uint64_t)weir_deployment_life(self);
    const char *own = strchr(name, '#');
    if (!self->wanted.value || incarnation != life || !own)
        return self->wanted.value && incarnation > life;
    return !weir_is_digit(own[1]) ||
           strtoll(own + 1, NULL, 10) >= weir_deployment_generation(self) - !!self->ancestor.value;
}

const json_t *weir_deployment_news(const weir_deployment *self, const weir_registry *registry,
                                   const char *prefix, const char *worker)
{
    char *name = weir_format("%s/%s", self->name, worker);
    const json_t *news = weir_registry_find(registry, prefix, name).value;
    free(name);
    return weir_json_number(news, "epoch") == last_epoch(self) ? news : NULL;
}

json_t *weir_deployment_halted(const weir_deployment *self)
{
    json_t *placement = json_deep_copy(self->placement.value);
    json_object_update_new(placement,
                           json_pack("{sb sI}", "running", false, "epoch", last_epoch(self)));
    return placement;
}

const json_t *weir_worker_find(const weir_registry *registry, const char *worker)
{
    const json_t *own = weir_registry_find(registry, WEIR_KEY_WORKERS, worker).value;
    const json_t *host =
        weir_registry_find(registry, WEIR_KEY_HOSTS, weir_json_text(own, "host")).value;
    WEIR_JSON_EACH (listed, json_object_get(host, "workers"))
        if (weir_json_is(listed, "name", worker))
            return weir_json_number(listed, "pid") == weir_json_number(own, "pid") ? own : NULL;
    return NULL;
}

int64_t weir_deployment_pid(const weir_deployment *self, const weir_registry *registry,
                            const char *worker)
{
    const json_t *own = weir_worker_find(registry, worker);
    const json_t *placed = json_object_get(self->placement.value, "workers");
    return weir_json_is(placed, worker, weir_json_text(own, "boot")) ? weir_json_number(own, "pid")
                                                                     : 0;
}

weir_group_state weir_deployment_state(const weir_deployment *self, const weir_registry *registry)
{
    if (self->outcome.value)
        return json_object_get(self->outcome.value, "error") ? WEIR_GROUP_FAILED
                                                             : WEIR_GROUP_FINISHED;
    if (!self->epoch)
        return self->stopped ? WEIR_GROUP_STOPPED : WEIR_GROUP_STARTING;
    const char *worker;
    json_t *boot;
    json_object_foreach (json_object_get(self->placement.value, "workers"), worker, boot)
        if (!weir_deployment_pid(self, registry, worker) ||
            !weir_deployment_news(self, registry, WEIR_KEY_STREAMS, worker))
            return WEIR_GROUP_STARTING;
    return WEIR_GROUP_RUNNING;
}

const char *weir_group_state_name(weir_group_state state)
{
    static const char *const names[] = {"starting", "running", "stopped", "finished", "failed"};
    return names[state];
}

bool weir_deployment_failure(const weir_deployment *self, weir_error *err)
{
    weir_json_read_error(json_object_get(self->outcome.value, "error"), err);
    return weir_error_prefix(err, "group \"%s\" has failed", self->name);
}

static bool has_worker(const json_t *host)
{
    WEIR_JSON_EACH (worker, json_object_get(host, "workers"))
        if (!weir_json_flag(worker, "given_up"))
            return true;
    return false;
}

const char *weir_deployment_obstacle(const weir_deployment *self, const weir_registry *registry,
                                     weir_arena *arena)
{
    WEIR_JSON_EACH (stage, json_object_get(self->wanted.value, "stages")) {
        WEIR_JSON_EACH (pin, json_object_get(stage, "hosts")) {
            const char *name = json_string_value(pin);
            const json_t *host =
                name ? weir_registry_find(registry, WEIR_KEY_HOSTS, name).value : NULL;
            if (name && !has_worker(host))
                return weir_arena_format(arena, "host %s, which %s", name,
                                         host ? "has no worker" : "is down");
        }
    }
    weir_listing hosts = weir_registry_list(registry, WEIR_KEY_HOSTS, NULL);
    for (size_t i = 0; i < hosts.count; i++)
        if (has_worker(hosts.items[i].value))
            return NULL;
    return "a host with a worker";
}

int64_t weir_deployment_count(const weir_deployment *self, const weir_registry *registry,
                              size_t input, const char *what)
{
    int64_t sum = 0;
    const char *worker;
    json_t *boot;
    json_object_foreach (json_object_get(self->placement.value, "workers"), worker, boot) {
        const json_t *report = weir_deployment_news(self, registry, WEIR_KEY_REPORTS, worker);
        sum += weir_json_number(json_array_get(json_object_get(report, "inputs"), input), what);
    }
    return sum;
}

const json_t *weir_deployment_log(const json_t *wanted, const char *stream)
{
    WEIR_JSON_EACH (log, json_object_get(wanted, "logs"))
        if (strcasecmp(weir_json_text(log, "stream"), stream) == 0)
            return log;
    return NULL;
}

/* Whether the name is OWNER.SOMETHING. */
static bool is_under(const char *name, const char *owner)
{
    return weir_starts_with(name, owner) && name[strlen(owner)] == '.';
}

const char *weir_deployment_reads(const json_t *wanted, const char *other)
{
    WEIR_JSON_EACH (read, json_object_get(wanted, "reads"))
        if (is_under(weir_json_text(read, "log"), other))
            return weir_json_text(read, "log");
    return NULL;
}

bool weir_log_group(const weir_registry *registry, const char *name, weir_deployment *out)
{
    size_t size = strcspn(name, ".");
    char *group = weir_format("%.*s", (int)size, name);
    bool found = name[size] && weir_deployment_search(registry, group, out, &(weir_error){0});
    free(group);
    return found;
}

int64_t weir_log_incarnation(const weir_registry *registry, const char *name)
{
    weir_deployment group;
    if (!weir_log_group(registry, name, &group))
        return 0;
    return weir_json_number(weir_deployment_log(group.wanted.value, name + strlen(group.name) + 1),
                            "incarnation");
}

bool weir_worker_is_on(const char *worker, const char *host)
{
    return is_under(worker, host);
}

bool weir_host_is_draining(const weir_registry *registry, const char *host)
{
    return weir_registry_find(registry, WEIR_KEY_DRAINS, host).value != NULL;
}

json_t *weir_cluster_hosts(const weir_registry *registry)
{
    return json_object_get(weir_registry_find(registry, WEIR_KEY_CLUSTER, "").value, "hosts");
}

json_t *weir_deployment_stages(const weir_topology *topology)
{
    json_t *stages = json_array();
    for (size_t i = 0; i < topology->stage_count; i++) {
        const weir_stage *stage = &topology->stages[i];
        json_t *hosts = json_array();
        for (size_t index = 0; index < stage->instance_count; index++)
            json_array_append_new(hosts, json_null());
        json_array_append_new(
            stages, json_pack("{so so}", "name", weir_json_string(stage->name), "hosts", hosts));
    }
    /* A link costs nothing if both its ends are in one worker. That is worth having for a forward
     * link, and in a group that was asked for no parallelism. */
    bool single = true;
    for (size_t i = 0; i < topology->stage_count; i++)
        single &= topology->stages[i].instance_count == 1;
    for (size_t i = 0; i < topology->link_count; i++) {
        const weir_link *link = &topology->links[i];
        if (single || link->dispatch == WEIR_DISPATCH_FORWARD)
            json_object_set_new(json_array_get(stages, link->to_stage), "beside",
                                json_integer((json_int_t)link->from_stage));
    }
    return stages;
}

const char *weir_deployment_pin(json_t *stages, size_t stage, size_t index, const char *host)
{
    json_t *hosts = json_object_get(json_array_get(stages, stage), "hosts");
    const char *before = json_string_value(json_array_get(hosts, index));
    if (before && strcmp(before, host) != 0)
        return before;
    json_array_set_new(hosts, index, json_string(host));
    return NULL;
}
