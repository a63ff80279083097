#include "cli/console/overview.h"

#include <stdlib.h>

#include "cli/cluster/survey.h"
#include "cli/console/dashboards.h"
#include "coordination/host/chronicle.h"
#include "core/time_text.h"

enum { MOST_EVENTS = 200 };

static void add_to_host(const weir_registry *registry, json_t *host)
{
    static const char *const processes[] = {"manager", "coordinator", "store_process"};
    const json_t *record =
        weir_registry_find(registry, WEIR_KEY_HOSTS, weir_json_text(host, "name")).value;
    json_int_t restarts = 0, held_up = 0;
    for (size_t i = 0; i < WEIR_LENGTH(processes); i++)
        restarts += weir_json_number(json_object_get(record, processes[i]), "restarts");
    WEIR_JSON_EACH (worker, json_object_get(record, "workers"))
        restarts += weir_json_number(worker, "restarts");
    WEIR_JSON_EACH (log, json_object_get(host, "logs"))
        held_up += weir_json_text(log, "trouble")[0] != '\0';
    json_object_set_new(host, "restarts", record ? json_integer(restarts) : json_null());
    json_object_set_new(host, "logs_held_up", record ? json_integer(held_up) : json_null());
}

static json_t *describe_stream(weir_arena *arena, const json_t *deployed, const char *group,
                               const json_t *log)
{
    const char *name = weir_arena_format(arena, "%s.%s", group, weir_json_text(log, "stream"));
    json_t *stream =
        json_pack("{ss ss ss sn sO? sb}", "name", name, "group", group, "kind", "stream", "key",
                  "columns", json_object_get(log, "columns"), "main", false);
    WEIR_JSON_EACH (known, deployed)
        if (weir_json_is(known, "name", name))
            json_object_update(stream, known);
    return stream;
}

static int newest_first(const void *left, const void *right)
{
    return WEIR_COMPARE(weir_json_number(*(json_t *const *)right, "time"),
                        weir_json_number(*(json_t *const *)left, "time"));
}

static json_t *gather_events(weir_arena *arena, const weir_registry *registry)
{
    WEIR_LIST(json_t *) all = {0};
    weir_listing hosts = weir_registry_list(registry, WEIR_KEY_EVENTS, NULL);
    for (size_t h = 0; h < hosts.count; h++) {
        WEIR_JSON_EACH (told, json_object_get(hosts.items[h].value, "events")) {
            json_t *event = json_copy(told);
            json_object_set_new(event, "host", weir_json_string(weir_record_name(&hosts.items[h])));
            WEIR_PUSH(arena, all, event);
        }
    }
    if (all.count)
        qsort(all.items, all.count, sizeof(json_t *), newest_first);
    json_t *events = json_array();
    for (size_t i = 0; i < all.count; i++) {
        json_t *event = all.items[i];
        json_object_set_new(event, "time",
                            json_string(weir_time_name(weir_json_number(event, "time")).text));
        if (i < MOST_EVENTS)
            json_array_append(events, event);
        json_decref(event);
    }
    return events;
}

json_t *weir_overview_of_cluster(const weir_registry *registry, weir_time now)
{
    weir_arena *arena = weir_arena_new();
    const json_t *deployed = weir_registry_find(registry, WEIR_KEY_CONSOLE, "").value;
    json_t *hosts = weir_survey_hosts(arena, registry, weir_cluster_hosts(registry));
    WEIR_JSON_EACH (host, hosts)
        add_to_host(registry, host);
    json_t *groups = json_array(), *streams = json_array(), *dashboards = json_array();
    weir_listing records = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < records.count; i++) {
        weir_deployment group = weir_deployment_find(registry, weir_record_name(&records.items[i]));
        json_array_append_new(groups, weir_overview_of_group(registry, &group, now));
        WEIR_JSON_EACH (log, json_object_get(group.wanted.value, "logs"))
            if (!json_object_get(log, "declaration"))
                json_array_append_new(
                    streams,
                    describe_stream(arena, json_object_get(deployed, "streams"), group.name, log));
    }
    json_array_extend(dashboards, json_object_get(deployed, "dashboards"));
    json_t *overview =
        json_pack("{so so so so so}", "hosts", hosts, "groups", groups, "streams", streams,
                  "events", gather_events(arena, registry), "dashboards", dashboards);
    weir_arena_destroy(&arena);
    return overview;
}
