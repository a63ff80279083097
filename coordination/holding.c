#include "coordination/holding.h"

#include <string.h>

static bool any_log_has(const json_t *wanted, const char *member)
{
    WEIR_JSON_EACH (log, json_object_get(wanted, "logs"))
        if (json_object_get(log, member))
            return true;
    return false;
}

bool weir_holding_is_precious(const json_t *wanted)
{
    return any_log_has(wanted, "declaration");
}

static bool is_tied_to(const weir_deployment *group, const char *host)
{
    WEIR_JSON_EACH (stage, json_object_get(group->wanted.value, "stages"))
        WEIR_JSON_EACH (pin, json_object_get(stage, "hosts"))
            if (json_is_string(pin) && strcmp(json_string_value(pin), host) == 0)
                return true;
    return false;
}

static size_t count_held(const weir_registry *registry, const char *host)
{
    weir_listing logs = weir_registry_list(registry, WEIR_KEY_LOGS, NULL);
    size_t count = 0;
    for (size_t i = 0; i < logs.count; i++)
        count += weir_json_is(logs.items[i].value, "host", host);
    return count;
}

/* A host that the group needs anyway, or else the one that holds least. Its value may be NULL. */
static weir_record choose(const weir_registry *registry, const weir_deployment *group)
{
    weir_listing hosts = weir_registry_list(registry, WEIR_KEY_HOSTS, NULL);
    weir_record best = {0};
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < hosts.count; i++) {
        const char *name = weir_record_name(&hosts.items[i]);
        if (!json_object_get(weir_cluster_hosts(registry), name) ||
            weir_host_is_draining(registry, name) ||
            !weir_json_text(hosts.items[i].value, "store")[0])
            continue;
        size_t cost = is_tied_to(group, name) ? 0 : 1 + count_held(registry, name);
        if (cost < least) {
            best = hosts.items[i];
            least = cost;
        }
    }
    return best;
}

weir_holding weir_holding_decide(const weir_registry *registry, const weir_deployment *group)
{
    const weir_holding keep = {WEIR_HOLDING_KEEP, {0}};
    const json_t *wanted = group->wanted.value;
    if (json_array_size(json_object_get(wanted, "logs")) == 0)
        return keep;
    const json_t *held = weir_registry_find(registry, WEIR_KEY_LOGS, group->name).value;
    const char *name = weir_json_text(held, "host");
    weir_record host = weir_registry_find(registry, WEIR_KEY_HOSTS, name);
    if (host.value && weir_json_is(held, "store_id", weir_json_text(host.value, "store_id")))
        return weir_json_is(held, "address", weir_json_text(host.value, "store"))
                   ? keep
                   : (weir_holding){WEIR_HOLDING_NAME, host};
    if (held && (weir_holding_is_precious(wanted) || group->outcome.value)) {
        bool missed = weir_holding_is_precious(wanted) || any_log_has(wanted, "retain");
        bool failed = json_object_get(group->outcome.value, "error") != NULL;
        return host.value && missed && !failed ? (weir_holding){WEIR_HOLDING_LOST, host} : keep;
    }
    if (held && !host.value && is_tied_to(group, name))
        return keep; /* It must wait for that host in any case. */
    host = choose(registry, group);
    return host.value ? (weir_holding){held ? WEIR_HOLDING_MOVE : WEIR_HOLDING_NAME, host} : keep;
}
