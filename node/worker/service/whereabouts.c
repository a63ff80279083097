#include "node/worker/service/whereabouts.h"

#include <string.h>

static weir_deployment deployment_of(const weir_whereabouts *self)
{
    return weir_deployment_find(weir_session_registry(self->home->session), self->group);
}

const char *weir_whereabouts_own(const weir_whereabouts *self)
{
    return weir_transport_address(weir_exchange_transport(self->home->exchange));
}

static const char *store_of(const weir_whereabouts *self, const char *group)
{
    const weir_registry *registry = weir_session_registry(self->home->session);
    const json_t *held = weir_registry_find(registry, WEIR_KEY_LOGS, group).value;
    return json_string_value(json_object_get(held, "address"));
}

static const char *find_store(void *context)
{
    const weir_whereabouts *self = context;
    const char *own = self->home->settings->state_store;
    return own ? own : store_of(self, self->group);
}

/* A log that another group is still to make, or to make anew, is nowhere until it has. */
static const char *find_log(void *context, const char *name, uint64_t *incarnation)
{
    const weir_whereabouts *self = context;
    const weir_registry *registry = weir_session_registry(self->home->session);
    int64_t held = weir_log_incarnation(registry, name), wanted = held;
    WEIR_JSON_EACH (read, json_object_get(deployment_of(self).wanted.value, "reads"))
        if (weir_json_is(read, "log", name))
            wanted = WEIR_MAX(weir_json_number(read, "incarnation"), held);
    weir_deployment writer;
    *incarnation = (uint64_t)wanted;
    return held == wanted && weir_log_group(registry, name, &writer) ? store_of(self, writer.name)
                                                                     : NULL;
}

/* A record that is missing changes nothing: its lease may merely have run out while etcd was in
 * trouble, and an instance that has really gone is placed again. */
static const char *find_instance(void *context, size_t stage, size_t index)
{
    const weir_whereabouts *self = context;
    weir_deployment deployment = deployment_of(self);
    const char *worker = weir_deployment_worker(&deployment, stage, index);
    if (strcmp(worker, self->home->name) == 0)
        return weir_whereabouts_own(self);
    const json_t *streams = weir_deployment_news(
        &deployment, weir_session_registry(self->home->session), WEIR_KEY_STREAMS, worker);
    return json_string_value(json_object_get(streams, "address"));
}

weir_atlas weir_whereabouts_atlas(weir_whereabouts *self)
{
    return (weir_atlas){self, find_store, find_log, find_instance};
}
