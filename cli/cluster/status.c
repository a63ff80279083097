/* cli/cluster/status.c: `weir status` and `weir streams`. The tables of `status` are made from its
 * JSON. */
#include <inttypes.h>
#include <string.h>

#include "cli/cluster/cluster.h"
#include "cli/cluster/survey.h"
#include "cli/replication/replication.h"
#include "cli/table.h"
#include "core/text.h"

typedef struct {
    weir_cluster_choice cluster;
    bool json;
} status_settings;

/* With every group, or `only` that one. */
static json_t *describe_cluster(const weir_cluster *cluster, const char *only)
{
    /* Before the first deploy, the file is all that says which hosts there should be. */
    json_t *from_file = weir_layout_record(&cluster->layout);
    json_t *listed = weir_cluster_hosts(cluster->registry);
    json_t *hosts = weir_survey_hosts(cluster->arena, cluster->registry,
                                      listed ? listed : json_object_get(from_file, "hosts"));
    json_t *groups = json_array();
    json_decref(from_file);
    weir_listing records = weir_registry_list(cluster->registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < records.count; i++) {
        weir_deployment group =
            weir_deployment_find(cluster->registry, weir_record_name(&records.items[i]));
        if (!only || strcmp(group.name, only) == 0)
            json_array_append_new(groups,
                                  weir_survey_group(cluster->arena, cluster->registry, &group));
    }
    /* If that fails, a source whose password is in a file says so itself. */
    (void)weir_enter_folder(cluster->layout.config, &(weir_error){0});
    return json_pack("{so so so}", "hosts", hosts, "groups", groups, "sources",
                     weir_sources_describe(cluster->arena, cluster->registry, only));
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

/* Of every group, or `only` that one. */
static void print_logs(weir_arena *arena, const json_t *hosts, const char *only)
{
    const char *prefix = only ? weir_arena_format(arena, "%s.", only) : "";
    weir_text_table lines = {.arena = arena, .column_count = 1};
    WEIR_JSON_EACH (host, hosts) {
        WEIR_JSON_EACH (log, json_object_get(host, "logs")) {
            const char *name = weir_json_text(log, "log"), *place = weir_json_text(host, "name");
            if (!weir_starts_with(name, prefix))
                continue;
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
}

static const char *spell_count(weir_arena *arena, const json_t *object, const char *name)
{
    return json_is_integer(json_object_get(object, name))
               ? weir_arena_format(arena, "%" PRId64, (int64_t)weir_json_number(object, name))
               : "-";
}

static void print_group(weir_arena *arena, const json_t *group)
{
    weir_text_table about = {.arena = arena, .column_count = 1}, table = {.arena = arena};
    const char *error = weir_json_text(group, "error");
    weir_text_table_add(&about, "group %s: %s%s%s", weir_json_text(group, "name"),
                        weir_json_text(group, "state"), error[0] ? ": " : "", error);
    WEIR_JSON_EACH (input, json_object_get(group, "inputs"))
        weir_text_table_add(&about, "input %s: %s read, %s rejected", weir_json_text(input, "name"),
                            spell_count(arena, input, "read"),
                            spell_count(arena, input, "rejected"));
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
    const char *only = NULL;
    weir_exit found = call->operands.count ? weir_cluster_find_group(cluster, call, &only, err)
                      : weir_cluster_load(cluster, err) ? WEIR_EXIT_DONE
                                                        : WEIR_EXIT_FAILED;
    if (found != WEIR_EXIT_DONE)
        return found;
    json_t *status = describe_cluster(cluster, only);
    if (settings->json) {
        print_json(status);
    } else {
        if (!only)
            print_hosts(cluster->arena, json_object_get(status, "hosts"));
        print_logs(cluster->arena, json_object_get(status, "hosts"), only);
        WEIR_JSON_EACH (group, json_object_get(status, "groups")) {
            if (!only)
                putchar('\n');
            print_group(cluster->arena, group);
        }
        weir_sources_print(cluster->arena, json_object_get(status, "sources"));
    }
    json_decref(status);
    return WEIR_EXIT_DONE;
}

static bool has_equal(const json_t *list, size_t first, const json_t *item)
{
    for (size_t i = first; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), item))
            return true;
    return false;
}

static void add_streams(const weir_deployment *group, const char *worker, const json_t *record,
                        json_t *streams)
{
    const json_t *stages = json_object_get(group->wanted.value, "stages");
    size_t first = json_array_size(streams);
    WEIR_JSON_EACH (registered, json_object_get(record, "streams")) {
        const json_t *stage = json_array_get(stages, (size_t)weir_json_number(registered, "stage"));
        json_t *stream =
            json_pack("{ss so ss so}", "group", group->name, "host", weir_known(record, "host"),
                      "worker", worker, "address", weir_known(record, "address"));
        json_object_update(stream, registered);
        json_object_update_new(stream,
                               json_pack("{so sI}", "stage", weir_known(stage, "name"), "index",
                                         weir_json_number(registered, "index") + 1));
        /* A query is registered once for each of its outputs. */
        if (!has_equal(streams, first, stream))
            json_array_append(streams, stream);
        json_decref(stream);
    }
}

/* With no instance running, a group's logs still take publishers and subscribers. */
static void add_logs(const weir_deployment *group, const json_t *held, json_t *streams)
{
    WEIR_JSON_EACH (log, json_object_get(group->wanted.value, "logs"))
        json_array_append_new(
            streams,
            json_pack("{ss so sn so so ss sn sn so ss sn sn}", "group", group->name, "host",
                      weir_known(held, "host"), "worker", "address", weir_known(held, "address"),
                      "stream", weir_known(log, "stream"), "kind", "log", "time", "dispatch",
                      "columns", weir_known(log, "columns"), "direction",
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
    .operands = "[GROUP]",
    .most_operands = 1,
    .summary = "shows what runs where, and what it is waiting for",
    .details =
        "With GROUP it shows only that group. The JSON keeps its shape, and still has the hosts.",
    .examples = "weir status\n"
                "weir status edge\n"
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
