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

const char *weir_deployment_worker(const weir_deployment *self, size_t stage, size_t index)
{
    const json_t *stages = json_object_get(self->placement.value, "stages");
    const char *worker = json_string_value(json_array_get(json_array_get(stages, stage), index));
    return worker ? worker : "";
}

const json_t *weir_deployment_news(const weir_deployment *self, const weir_registry *registry,
                                   const char *prefix, const char *worker)
{
    char *name = weir_format("%s/%s", self->name, worker);
    const json_t *news = weir_registry_find(registry, prefix, name).value;
    free(name);
    return weir_json_number(news, "epoch") == self->placement.revision ? news : NULL;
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
