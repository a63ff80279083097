/* cli/cluster/status.c: `weir status` and `weir streams`. The tables of `status` are made from its
 * JSON. */
#include <inttypes.h>
#include <string.h>

#include "cli/cluster/cluster.h"
#include "cli/replication/replication.h"
#include "cli/table.h"
#include "coordination/host/crew.h"
#include "coordination/leader/holding.h"
#include "core/time_text.h"

typedef struct {
    weir_cluster_choice cluster;
    bool json;
} status_settings;

/* A member of a record, or null if it is not known. */
static json_t *known(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);
    return value ? json_incref(value) : json_null();
}

static json_t *describe_host(const weir_cluster *cluster, const char *name, const json_t *wanted)
{
    const weir_registry *registry = cluster->registry;
    const json_t *record = weir_registry_find(registry, WEIR_KEY_HOSTS, name).value;
    const json_t *listed = json_object_get(record, "workers");
    size_t count = record ? json_array_size(listed) : (size_t)weir_json_number(wanted, "workers");
    json_t *workers = json_array();
    for (size_t i = 0; i < WEIR_MIN(count, (size_t)WEIR_MOST_WORKERS); i++) {
        const json_t *worker = json_array_get(listed, i);
        json_array_append_new(
            workers, json_pack("{ss so so so}", "name", weir_worker_name(cluster->arena, name, i),
                               "pid", known(worker, "pid"), "restarts", known(worker, "restarts"),
                               "given_up", known(worker, "given_up")));
    }
    const json_t *store = record ? weir_registry_find(registry, WEIR_KEY_STORES, name).value : NULL;
    const json_t *leader = weir_registry_find(registry, WEIR_KEY_LEADER, "").value;
    return json_pack("{ss ss sb sb so so so so so so}", "name", name, "state",
                     record ? "up" : "down", "leader", weir_json_is(leader, "host", name),
                     "drained", weir_host_is_draining(registry, name), "manager_pid",
                     known(record, "manager_pid"), "coordinator_pid",
                     known(json_object_get(record, "coordinator"), "pid"), "store_pid",
                     known(json_object_get(record, "store_process"), "pid"), "store_bytes",
                     known(store, "bytes"), "logs", known(store, "logs"), "workers", workers);
}

static const json_t *find_instance(const json_t *report, size_t stage, size_t index)
{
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

static json_t *describe_instance(const weir_cluster *cluster, const weir_deployment *group,
                                 const char *obstacle, size_t stage, size_t index)
{
    const char *worker = weir_deployment_worker(group, stage, index);
    const json_t *report = weir_deployment_news(group, cluster->registry, WEIR_KEY_REPORTS, worker);
    const json_t *instance = find_instance(report, stage, index);
    int64_t pid = group->epoch ? weir_deployment_pid(group, cluster->registry, worker) : 0;
    const char *host = weir_arena_text(cluster->arena, worker, strcspn(worker, "."));
    const json_t *stages = json_object_get(group->wanted.value, "stages");
    return json_pack("{so sI ss? ss? so so so so so so so}", "stage",
                     known(json_array_get(stages, stage), "name"), "index", (json_int_t)index + 1,
                     "host", worker[0] ? host : NULL, "worker", worker[0] ? worker : NULL, "pid",
                     pid ? json_integer(pid) : json_null(), "clock", describe_clock(instance),
                     "tuples_in", known(instance, "tuples_in"), "tuples_out",
                     known(instance, "tuples_out"), "refused", known(instance, "refused"),
                     "dropped", known(instance, "dropped"), "waiting_for",
                     pid ? known(instance, "waiting_for") : weir_json_string(obstacle));
}

static json_t *describe_group(const weir_cluster *cluster, const weir_deployment *group)
{
    const weir_registry *registry = cluster->registry;
    const json_t *wanted = group->wanted.value;
    weir_group_state state = weir_deployment_state(group, registry);
    const char *obstacle = state == WEIR_GROUP_STARTING
                               ? weir_deployment_obstacle(group, registry, cluster->arena)
                               : NULL;
    json_t *instances = json_array(), *inputs = json_array();
    WEIR_JSON_EACH (stage, json_object_get(wanted, "stages"))
        for (size_t i = 0; i < json_array_size(json_object_get(stage, "hosts")); i++)
            json_array_append_new(instances,
                                  describe_instance(cluster, group, obstacle, stage_index, i));
    WEIR_JSON_EACH (name, json_object_get(wanted, "inputs"))
        json_array_append_new(
            inputs,
            json_pack("{sO sI sI}", "name", name, "read",
                      weir_deployment_count(group, registry, name_index, "read"), "rejected",
                      weir_deployment_count(group, registry, name_index, "rejected")));
    weir_error failure;
    weir_json_read_error(json_object_get(group->outcome.value, "error"), &failure);
    weir_holders holders = weir_holders_find(registry, group->name);
    return json_pack(
        "{ss ss so so so so so so}", "name", group->name, "state", weir_group_state_name(state),
        "error", weir_json_string(state == WEIR_GROUP_FAILED ? failure.message : NULL),
        "parallelism", known(wanted, "parallelism"), "logs_host",
        known(weir_registry_find(registry, WEIR_KEY_LOGS, group->name).value, "host"), "holders",
        weir_holders_describe(&holders), "instances", instances, "inputs", inputs);
}

static json_t *describe_cluster(const weir_cluster *cluster)
{
    json_t *hosts = json_array(), *groups = json_array(), *wanted;
    /* Before the first deploy, the file is all that says which hosts there should be. */
    json_t *from_file = weir_layout_record(&cluster->layout);
    json_t *listed = weir_cluster_hosts(cluster->registry);
    const char *name;
    json_object_foreach (listed ? listed : json_object_get(from_file, "hosts"), name, wanted)
        json_array_append_new(hosts, describe_host(cluster, name, wanted));
    json_decref(from_file);
    weir_listing records = weir_registry_list(cluster->registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < records.count; i++) {
        weir_deployment group =
            weir_deployment_find(cluster->registry, weir_record_name(&records.items[i]));
        json_array_append_new(groups, describe_group(cluster, &group));
    }
    /* If that fails, a source whose password is in a file says so itself. */
    (void)weir_enter_folder(cluster->layout.config, &(weir_error){0});
    return json_pack("{so so so}", "hosts", hosts, "groups", groups, "sources",
                     weir_sources_describe(cluster->arena, cluster->registry));
}

/* Adds a cell for each of the members, which end with NULL. */
static void add_members(weir_text_table *table, const json_t *object, const char *const *names)
{
    for (; *names; names++) {
        const json_t *value = json_object_get(object, *names);
        if (json_is_integer(value))
            weir_text_table_add(table, "%" PRId64, (int64_t)json_integer_value(value));
        else
            weir_text_table_add(table, "%s", weir_json_text(object, *names));
    }
}
#define ADD_MEMBERS(table, object, ...) \
    add_members(table, object, (const char *const[]){__VA_ARGS__, NULL})

static void print_logs(weir_arena *arena, const json_t *hosts)
{
    weir_text_table lines = {.arena = arena, .column_count = 1};
    WEIR_JSON_EACH (host, hosts) {
        WEIR_JSON_EACH (log, json_object_get(host, "logs")) {
            const char *name = weir_json_text(log, "log"), *place = weir_json_text(host, "name");
            if (weir_json_text(log, "trouble")[0])
                weir_text_table_add(&lines, "log %s on %s is held up: %s", name, place,
                                    weir_json_text(log, "trouble"));
            if (weir_json_number(log, "dropped"))
                weir_text_table_add(&lines, "log %s on %s has dropped %" PRId64 " tuples", name,
                                    place, weir_json_number(log, "dropped"));
        }
    }
    weir_text_table_print(&lines, stdout);
}

static void print_hosts(weir_arena *arena, const json_t *hosts)
{
    weir_text_table table = {.arena = arena};
    weir_text_table_heading(&table, "HOST,STATE,MANAGER,ETCD,WORKERS,RESTARTS");
    WEIR_JSON_EACH (host, hosts) {
        size_t running = 0;
        int64_t restarts = 0;
        WEIR_JSON_EACH (worker, json_object_get(host, "workers")) {
            running += weir_json_number(worker, "pid") != 0;
            restarts += weir_json_number(worker, "restarts");
        }
        ADD_MEMBERS(&table, host, "name");
        weir_text_table_add(&table, "%s%s%s", weir_json_text(host, "state"),
                            weir_json_flag(host, "leader") ? ", leader" : "",
                            weir_json_flag(host, "drained") ? ", drained" : "");
        ADD_MEMBERS(&table, host, "manager_pid", "coordinator_pid");
        weir_text_table_add(&table, "%zu of %zu", running,
                            json_array_size(json_object_get(host, "workers")));
        weir_text_table_add(&table, "%" PRId64, restarts);
    }
    weir_text_table_print(&table, stdout);
    print_logs(arena, hosts);
}

static void print_group(weir_arena *arena, const json_t *group)
{
    weir_text_table about = {.arena = arena, .column_count = 1}, table = {.arena = arena};
    const char *error = weir_json_text(group, "error");
    weir_text_table_add(&about, "group %s: %s%s%s", weir_json_text(group, "name"),
                        weir_json_text(group, "state"), error[0] ? ": " : "", error);
    WEIR_JSON_EACH (input, json_object_get(group, "inputs"))
        weir_text_table_add(&about, "input %s: %" PRId64 " read, %" PRId64 " rejected",
                            weir_json_text(input, "name"), weir_json_number(input, "read"),
                            weir_json_number(input, "rejected"));
    int64_t refused = 0, dropped = 0;
    WEIR_JSON_EACH (instance, json_object_get(group, "instances")) {
        refused += weir_json_number(instance, "refused");
        dropped += weir_json_number(instance, "dropped");
    }
    if (refused || dropped)
        weir_text_table_add(&about, "outputs: %" PRId64 " refused, %" PRId64 " dropped", refused,
                            dropped);
    weir_text_table_heading(&table, "STAGE,INSTANCE,WORKER,CLOCK,IN,OUT,WAITING FOR");
    WEIR_JSON_EACH (instance, json_object_get(group, "instances"))
        ADD_MEMBERS(&table, instance, "stage", "index", "worker", "clock", "tuples_in",
                    "tuples_out", "waiting_for");
    putchar('\n');
    weir_text_table_print(&about, stdout);
    weir_text_table_print(&table, stdout);
}

static void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2));
    putchar('\n');
}

static weir_exit show_status(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    const status_settings *settings = call->settings;
    if (!weir_cluster_load(cluster, err))
        return WEIR_EXIT_FAILED;
    json_t *status = describe_cluster(cluster);
    if (settings->json) {
        print_json(status);
    } else {
        print_hosts(cluster->arena, json_object_get(status, "hosts"));
        WEIR_JSON_EACH (group, json_object_get(status, "groups"))
            print_group(cluster->arena, group);
        weir_sources_print(cluster->arena, json_object_get(status, "sources"));
    }
    json_decref(status);
    return WEIR_EXIT_DONE;
}

static void add_streams(const weir_deployment *group, const char *worker, const json_t *record,
                        json_t *streams)
{
    const json_t *stages = json_object_get(group->wanted.value, "stages");
    WEIR_JSON_EACH (registered, json_object_get(record, "streams")) {
        const json_t *stage = json_array_get(stages, (size_t)weir_json_number(registered, "stage"));
        json_t *stream =
            json_pack("{ss so ss so}", "group", group->name, "host", known(record, "host"),
                      "worker", worker, "address", known(record, "address"));
        json_object_update(stream, registered);
        json_object_update_new(stream, json_pack("{so sI}", "stage", known(stage, "name"), "index",
                                                 weir_json_number(registered, "index") + 1));
        json_array_append_new(streams, stream);
    }
}

/* With no instance running, a group's logs still take publishers and subscribers. */
static void add_logs(const weir_deployment *group, const json_t *held, json_t *streams)
{
    WEIR_JSON_EACH (log, json_object_get(group->wanted.value, "logs"))
        json_array_append_new(
            streams,
            json_pack("{ss so sn so so ss sn sn so ss sn sn}", "group", group->name, "host",
                      known(held, "host"), "worker", "address", known(held, "address"), "stream",
                      known(log, "stream"), "kind", "log", "time", "dispatch", "columns",
                      known(log, "columns"), "direction",
                      json_object_get(log, "declaration") ? "in" : "out", "stage", "index"));
}

static json_t *list_streams(const weir_registry *registry)
{
    json_t *streams = json_array(), *boot;
    weir_listing groups = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < groups.count; i++) {
        weir_deployment group = weir_deployment_find(registry, weir_record_name(&groups.items[i]));
        if (!group.epoch)
            add_logs(&group, weir_registry_find(registry, WEIR_KEY_LOGS, group.name).value,
                     streams);
        const char *worker;
        json_object_foreach (json_object_get(group.placement.value, "workers"), worker, boot)
            if (weir_deployment_pid(&group, registry, worker))
                add_streams(&group, worker,
                            weir_deployment_news(&group, registry, WEIR_KEY_STREAMS, worker),
                            streams);
    }
    return streams;
}

static void print_streams(weir_arena *arena, const json_t *streams)
{
    weir_text_table table = {.arena = arena};
    weir_text_table_heading(
        &table, "STREAM,KIND,DIRECTION,STAGE,INSTANCE,WORKER,ADDRESS,TIME,DISPATCH,COLUMNS");
    WEIR_JSON_EACH (stream, streams) {
        weir_text_table_add(&table, "%s.%s", weir_json_text(stream, "group"),
                            weir_json_text(stream, "stream"));
        ADD_MEMBERS(&table, stream, "kind", "direction", "stage", "index", "worker", "address",
                    "time", "dispatch");
        weir_buffer columns = {0};
        WEIR_JSON_EACH (column, json_object_get(stream, "columns"))
            weir_buffer_print(&columns, "%s%s %s", column_index ? ", " : "",
                              weir_json_text(column, "name"), weir_json_text(column, "type"));
        weir_text_table_add(&table, "%s", weir_buffer_string(&columns));
        weir_buffer_free(&columns);
    }
    weir_text_table_print(&table, stdout);
}

static weir_exit show_streams(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    const status_settings *settings = call->settings;
    if (!weir_cluster_load(cluster, err))
        return WEIR_EXIT_FAILED;
    json_t *streams = list_streams(cluster->registry);
    if (settings->json)
        print_json(streams);
    else
        print_streams(cluster->arena, streams);
    json_decref(streams);
    return WEIR_EXIT_DONE;
}

WEIR_CLUSTER_COMMAND(run_status, show_status)
WEIR_CLUSTER_COMMAND(run_streams, show_streams)

static const weir_option options[] = {
    WEIR_CONFIG_OPTION(status_settings),
    {.name = "json",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(status_settings, json),
     .help = "print JSON"},
};

const weir_command weir_command_status = {
    .name = "status",
    .summary = "shows what runs where, and what it is waiting for",
    .examples = "weir status\n"
                "weir status --json | jq '.groups[].state'\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(status_settings),
    .run = run_status,
};

const weir_command weir_command_streams = {
    .name = "streams",
    .summary = "lists the streams of running instances, and the logs of other groups",
    .examples = "weir streams\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(status_settings),
    .run = run_streams,
};
