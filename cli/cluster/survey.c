#include "cli/cluster/survey.h"

#include <string.h>

#include "coordination/host/crew.h"
#include "coordination/leader/holding.h"
#include "core/time_text.h"

json_t *weir_known(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);
    return value ? json_incref(value) : json_null();
}

static json_t *describe_host(weir_arena *arena, const weir_registry *registry, const char *name,
                             const json_t *wanted)
{
    const json_t *record = weir_registry_find(registry, WEIR_KEY_HOSTS, name).value;
    const json_t *listed = json_object_get(record, "workers");
    size_t count = record ? json_array_size(listed) : (size_t)weir_json_number(wanted, "workers");
    json_t *workers = json_array();
    for (size_t i = 0; i < WEIR_MIN(count, (size_t)WEIR_MOST_WORKERS); i++) {
        const json_t *worker = json_array_get(listed, i);
        json_array_append_new(workers,
                              json_pack("{ss so so so}", "name", weir_worker_name(arena, name, i),
                                        "pid", weir_known(worker, "pid"), "restarts",
                                        weir_known(worker, "restarts"), "given_up",
                                        weir_known(worker, "given_up")));
    }
    const json_t *store = record ? weir_registry_find(registry, WEIR_KEY_STORES, name).value : NULL;
    const json_t *leader = weir_registry_find(registry, WEIR_KEY_LEADER, "").value;
    return json_pack(
        "{ss ss sb sb so so so so so so}", "name", name, "state", record ? "up" : "down", "leader",
        weir_json_is(leader, "host", name), "drained", weir_host_is_draining(registry, name),
        "manager_pid", weir_known(record, "manager_pid"), "coordinator_pid",
        weir_known(json_object_get(record, "coordinator"), "pid"), "store_pid",
        weir_known(json_object_get(record, "store_process"), "pid"), "store_bytes",
        weir_known(store, "bytes"), "logs", weir_known(store, "logs"), "workers", workers);
}

json_t *weir_survey_hosts(weir_arena *arena, const weir_registry *registry, json_t *listed)
{
    json_t *hosts = json_array(), *wanted;
    const char *name;
    json_object_foreach (listed, name, wanted)
        json_array_append_new(hosts, describe_host(arena, registry, name, wanted));
    return hosts;
}

bool weir_host_has_given_up(const json_t *record)
{
    bool given_up = weir_json_flag(json_object_get(record, "coordinator"), "given_up") ||
                    weir_json_flag(json_object_get(record, "store_process"), "given_up");
    WEIR_JSON_EACH (worker, json_object_get(record, "workers"))
        given_up = given_up || weir_json_flag(worker, "given_up");
    return given_up;
}

const json_t *weir_survey_report(const weir_registry *registry, const weir_deployment *group,
                                 size_t stage, size_t index)
{
    const char *worker = weir_deployment_worker(group, stage, index);
    const json_t *report = weir_deployment_news(group, registry, WEIR_KEY_REPORTS, worker);
    WEIR_JSON_EACH (one, json_object_get(report, "instances"))
        if (weir_json_number(one, "stage") == (int64_t)stage &&
            weir_json_number(one, "index") == (int64_t)index)
            return one;
    return NULL;
}

/* Before the first instant and after the last there is no time to show. */
static json_t *describe_clock(const json_t *instance)
{
    weir_time clock = weir_json_number(instance, "clock");
    bool shown = instance && clock >= WEIR_TIMESTAMP_FIRST && clock <= WEIR_TIMESTAMP_LAST;
    return weir_json_string(shown ? weir_time_name(clock).text : NULL);
}

static json_t *describe_instance(weir_arena *arena, const weir_registry *registry,
                                 const weir_deployment *group, const char *obstacle, size_t stage,
                                 size_t index)
{
    const char *worker = weir_deployment_worker(group, stage, index);
    const json_t *instance = weir_survey_report(registry, group, stage, index);
    int64_t pid = group->epoch ? weir_deployment_pid(group, registry, worker) : 0;
    const char *host = weir_arena_text(arena, worker, strcspn(worker, "."));
    const json_t *stages = json_object_get(group->wanted.value, "stages");
    return json_pack(
        "{so sI ss? ss? so so so so so so so}", "stage",
        weir_known(json_array_get(stages, stage), "name"), "index", (json_int_t)index + 1, "host",
        worker[0] ? host : NULL, "worker", worker[0] ? worker : NULL, "pid",
        pid ? json_integer(pid) : json_null(), "clock", describe_clock(instance), "tuples_in",
        weir_known(instance, "tuples_in"), "tuples_out", weir_known(instance, "tuples_out"),
        "refused", weir_known(instance, "refused"), "dropped", weir_known(instance, "dropped"),
        "waiting_for", pid ? weir_known(instance, "waiting_for") : weir_json_string(obstacle));
}

/* A sum is not known until every worker has given its part. */
static json_t *describe_count(const weir_registry *registry, const weir_deployment *group,
                              size_t input, const char *what)
{
    json_t *workers = json_object_get(group->placement.value, "workers"), *boot;
    const char *worker;
    json_object_foreach (workers, worker, boot) {
        const json_t *report = weir_deployment_news(group, registry, WEIR_KEY_REPORTS, worker);
        if (!json_array_get(json_object_get(report, "inputs"), input))
            return json_null();
    }
    return json_object_size(workers)
               ? json_integer(weir_deployment_count(group, registry, input, what))
               : json_null();
}

json_t *weir_survey_group(weir_arena *arena, const weir_registry *registry,
                          const weir_deployment *group)
{
    const json_t *wanted = group->wanted.value;
    weir_group_state state = weir_deployment_state(group, registry);
    const char *obstacle =
        state == WEIR_GROUP_STARTING ? weir_deployment_obstacle(group, registry, arena) : NULL;
    json_t *instances = json_array(), *inputs = json_array();
    WEIR_JSON_EACH (stage, json_object_get(wanted, "stages"))
        for (size_t i = 0; i < json_array_size(json_object_get(stage, "hosts")); i++)
            json_array_append_new(
                instances, describe_instance(arena, registry, group, obstacle, stage_index, i));
    WEIR_JSON_EACH (name, json_object_get(wanted, "inputs"))
        json_array_append_new(
            inputs, json_pack("{sO so so}", "name", name, "read",
                              describe_count(registry, group, name_index, "read"), "rejected",
                              describe_count(registry, group, name_index, "rejected")));
    weir_error failure;
    weir_json_read_error(json_object_get(group->outcome.value, "error"), &failure);
    weir_holders holders = weir_holders_find(registry, group->name);
    return json_pack(
        "{ss ss so so so so so so}", "name", group->name, "state", weir_group_state_name(state),
        "error", weir_json_string(state == WEIR_GROUP_FAILED ? failure.message : NULL),
        "parallelism", weir_known(wanted, "parallelism"), "logs_host",
        weir_known(weir_registry_find(registry, WEIR_KEY_LOGS, group->name).value, "host"),
        "holders", weir_holders_describe(&holders), "instances", instances, "inputs", inputs);
}
