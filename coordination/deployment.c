#include "coordination/deployment.h"

#include <stdlib.h>
#include <string.h>

weir_deployment weir_deployment_find(const weir_registry *registry, const char *name)
{
    weir_deployment self = {
        .name = name,
        .wanted = weir_registry_find(registry, WEIR_KEY_GROUPS, name),
        .placement = weir_registry_find(registry, WEIR_KEY_PLACEMENTS, name),
        .outcome = weir_registry_find(registry, WEIR_KEY_OUTCOMES, name),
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
    weir_records groups = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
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

const json_t *weir_deployment_log(const json_t *wanted, const char *stream)
{
    WEIR_JSON_EACH (log, json_object_get(wanted, "logs"))
        if (strcasecmp(weir_json_text(log, "stream"), stream) == 0)
            return log;
    return NULL;
}

int64_t weir_log_incarnation(const weir_registry *registry, const char *name)
{
    size_t size = strcspn(name, ".");
    char *group_name = weir_format("%.*s", (int)size, name);
    weir_deployment group;
    bool found =
        name[size] && weir_deployment_search(registry, group_name, &group, &(weir_error){0});
    free(group_name);
    return found ? weir_json_number(weir_deployment_log(group.wanted.value, name + size + 1),
                                    "incarnation")
                 : 0;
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
    /* A forward link costs nothing if both its ends are in one worker. */
    for (size_t i = 0; i < topology->link_count; i++) {
        const weir_link *link = &topology->links[i];
        if (link->dispatch == WEIR_DISPATCH_FORWARD)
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
