/* cli/cluster/groups.c: `weir stop`, `start`, `remove`, `wait` and `drain`. */
#include <inttypes.h>
#include <string.h>

#include "cli/cluster/rest.h"
#include "cli/deploy/deploy.h"
#include "cli/query/load.h"
#include "cli/replication/replication.h"
#include "coordination/leader/handover.h"
#include "coordination/leader/holding.h"
#include "core/system.h"

/* Says what is still awaited, in the arena, or NULL if nothing is. */
typedef const char *condition(const weir_cluster *cluster, const char *name);

static bool await(weir_cluster *cluster, condition *awaited, const char *name, int64_t patience_ns,
                  weir_error *err)
{
    weir_time deadline = weir_time_add(weir_steady_time(), patience_ns);
    for (const char *what; (what = awaited(cluster, name));) {
        if (weir_steady_time() >= deadline)
            return weir_fail(err, "after %s, %s", weir_duration_name(patience_ns).text, what);
        if (!weir_cluster_await(cluster, deadline, err))
            return false;
    }
    return true;
}

static const char *still_running(const weir_cluster *cluster, const char *name)
{
    weir_listing parts = weir_registry_list(cluster->registry, WEIR_KEY_STREAMS, name);
    for (size_t i = 0; i < parts.count; i++) {
        /* The record of a worker's earlier run lingers until its lease ends. */
        const json_t *worker =
            weir_worker_find(cluster->registry, weir_record_name(&parts.items[i]));
        if (worker && weir_json_is(worker, "boot", weir_json_text(parts.items[i].value, "boot")))
            return "some of the group's instances are still running";
    }
    return weir_deployment_find(cluster->registry, name).epoch ? "the group is still placed" : NULL;
}

/* Finds the group, changes it, and waits for its instances to end. */
static weir_exit end_group(weir_cluster *cluster, const weir_invocation *call,
                           weir_cluster_step *step, const char **name, weir_error *err)
{
    weir_exit status = weir_cluster_find_group(cluster, call, name, err);
    if (status != WEIR_EXIT_DONE)
        return status;
    bool ok = weir_cluster_change(cluster, step, (void *)*name, err) &&
              weir_rest_await(cluster, err) &&
              await(cluster, still_running, *name, WEIR_CLUSTER_PATIENCE, err);
    return ok ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

static bool write_stop(void *name, const weir_registry *registry, weir_transaction *out,
                       weir_error *err)
{
    (void)err;
    weir_deployment group = weir_deployment_find(registry, name);
    weir_transaction_guard(out, WEIR_KEY_GROUPS, name, group.wanted.revision);
    if (!group.wanted.value || group.outcome.value)
        return true;
    if (!group.stopped)
        weir_handover_renew(&group, out);
    if (!group.stopped || weir_handover_is_resting(registry, name))
        weir_transaction_put(out, WEIR_KEY_STOPS, name, json_object());
    return true;
}

static weir_exit stop_group(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    const char *name;
    weir_exit status = end_group(cluster, call, write_stop, &name, err);
    if (status == WEIR_EXIT_DONE) {
        weir_deployment group = weir_deployment_find(cluster->registry, name);
        printf("group %s is %s\n", name,
               weir_group_state_name(weir_deployment_state(&group, cluster->registry)));
    }
    return status;
}

static bool write_removal(void *name, const weir_registry *registry, weir_transaction *out,
                          weir_error *err)
{
    weir_listing groups = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < groups.count; i++) {
        const char *log = weir_deployment_reads(groups.items[i].value, name);
        if (!log)
            continue;
        const char *reader = weir_record_name(&groups.items[i]);
        weir_fail(err, "group \"%s\" reads %s", reader, log);
        return weir_error_hint(err, "remove \"%s\" first", reader);
    }
    weir_deployment group = weir_deployment_find(registry, name);
    if (group.wanted.value)
        weir_remove_group(&group, out);
    return true;
}

static weir_exit remove_group(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    const char *name;
    if (!weir_cluster_load(cluster, err))
        return WEIR_EXIT_FAILED;
    weir_strings captures = weir_captures_list(cluster);
    weir_exit status = end_group(cluster, call, write_removal, &name, err);
    if (status != WEIR_EXIT_DONE)
        return status;
    printf("group %s is removed\n", name);
    return weir_captures_drop_gone(cluster, &captures, err) ? status : WEIR_EXIT_FAILED;
}

typedef struct {
    const char *name;
    int64_t failure; /* the revision of the outcome that it clears; a later one is news */
} start_order;

static bool write_start(void *context, const weir_registry *registry, weir_transaction *out,
                        weir_error *err)
{
    (void)err;
    const start_order *order = context;
    weir_deployment group = weir_deployment_find(registry, order->name);
    if (group.stopped)
        weir_transaction_delete(out, WEIR_KEY_STOPS, group.name);
    if (order->failure && group.outcome.revision == order->failure && group.placement.value) {
        weir_transaction_guard(out, WEIR_KEY_OUTCOMES, group.name, order->failure);
        weir_transaction_delete(out, WEIR_KEY_OUTCOMES, group.name);
        weir_transaction_put(out, WEIR_KEY_PLACEMENTS, group.name, weir_deployment_halted(&group));
    }
    return true;
}

static weir_exit start_group(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    start_order order = {0};
    weir_exit status = weir_cluster_find_group(cluster, call, &order.name, err);
    if (status != WEIR_EXIT_DONE)
        return status;
    weir_deployment group = weir_deployment_find(cluster->registry, order.name);
    if (weir_deployment_state(&group, cluster->registry) == WEIR_GROUP_FAILED)
        order.failure = group.outcome.revision;
    bool ok = weir_cluster_change(cluster, write_start, &order, err) &&
              weir_await_start(cluster, order.name, err);
    return ok ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

typedef struct {
    weir_cluster_choice cluster;
    int64_t timeout_ns;
} wait_settings;

/* A group cannot finish while one that it reads has failed. Returns that one, or else itself. */
static weir_deployment culprit(const weir_registry *registry, weir_deployment group, size_t depth)
{
    WEIR_JSON_EACH (read, json_object_get(group.wanted.value, "reads")) {
        weir_deployment source;
        if (group.outcome.value || depth == 0 ||
            !weir_log_group(registry, weir_json_text(read, "log"), &source))
            continue;
        source = culprit(registry, source, depth - 1);
        if (json_object_get(source.outcome.value, "error"))
            return source;
    }
    return group;
}

static weir_deployment group_or_culprit(const weir_registry *registry, const char *name)
{
    return culprit(registry, weir_deployment_find(registry, name),
                   weir_registry_list(registry, WEIR_KEY_GROUPS, NULL).count);
}

static const char *unfinished(const weir_cluster *cluster, const char *name)
{
    static const char *const words[] = {[WEIR_GROUP_STARTING] = "the group is still starting",
                                        [WEIR_GROUP_RUNNING] = "the group is still running",
                                        [WEIR_GROUP_STOPPED] = "the group is still stopped",
                                        [WEIR_GROUP_FAILED] = NULL};
    weir_deployment group = group_or_culprit(cluster->registry, name);
    return group.wanted.value ? words[weir_deployment_state(&group, cluster->registry)] : NULL;
}

static weir_exit wait_for_group(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    const wait_settings *settings = call->settings;
    const char *name;
    weir_exit status = weir_cluster_find_group(cluster, call, &name, err);
    if (status != WEIR_EXIT_DONE)
        return status;
    if (!await(cluster, unfinished, name, settings->timeout_ns ? settings->timeout_ns : INT64_MAX,
               err)) {
        if (!err->hint[0])
            weir_error_hint(err, "\"weir status\" says what it is waiting for");
        return WEIR_EXIT_FAILED;
    }
    weir_deployment group = group_or_culprit(cluster->registry, name);
    if (!group.wanted.value) {
        weir_fail(err, "group \"%s\" has been removed", name);
        return WEIR_EXIT_FAILED;
    }
    if (json_object_get(group.outcome.value, "error")) {
        weir_deployment_failure(&group, err);
        return WEIR_EXIT_FAILED;
    }
    int64_t rejected = 0;
    for (size_t i = 0; i < json_array_size(json_object_get(group.wanted.value, "inputs")); i++)
        rejected += weir_deployment_count(&group, cluster->registry, i, "rejected");
    const char *worker;
    json_t *boot;
    json_object_foreach (json_object_get(group.placement.value, "workers"), worker, boot) {
        const json_t *report =
            weir_deployment_news(&group, cluster->registry, WEIR_KEY_REPORTS, worker);
        WEIR_JSON_EACH (instance, json_object_get(report, "instances"))
            rejected += weir_json_number(instance, "refused");
    }
    if (rejected)
        fprintf(stderr, "weir: %" PRId64 " %s rejected; see \"weir rejects %s\"\n", rejected,
                weir_plural(rejected, "record was", "records were"), name);
    return rejected ? WEIR_EXIT_REJECTED : WEIR_EXIT_DONE;
}

typedef struct {
    weir_cluster_choice cluster;
    bool cancel;
} drain_settings;

typedef struct {
    const char *host;
    bool wanted;
} drain_order;

static bool has_room_elsewhere(const weir_registry *registry, const char *host)
{
    weir_listing workers = weir_registry_list(registry, WEIR_KEY_WORKERS, NULL);
    for (size_t i = 0; i < workers.count; i++) {
        const char *other = weir_json_text(workers.items[i].value, "host");
        if (strcmp(other, host) != 0 && json_object_get(weir_cluster_hosts(registry), other) &&
            weir_worker_find(registry, weir_record_name(&workers.items[i])) &&
            !weir_host_is_draining(registry, other))
            return true;
    }
    return false;
}

/* The leader leaves these where they are until they have handed their state over. */
static void renew_groups_on(const weir_registry *registry, const char *host, weir_transaction *out)
{
    weir_listing groups = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < groups.count && !weir_transaction_full(out); i++) {
        weir_deployment group = weir_deployment_find(registry, weir_record_name(&groups.items[i]));
        if (weir_deployment_count_on(&group, host, false))
            weir_handover_renew(&group, out);
    }
}

static bool write_drain(void *context, const weir_registry *registry, weir_transaction *out,
                        weir_error *err)
{
    const drain_order *order = context;
    if (order->wanted == weir_host_is_draining(registry, order->host))
        return true;
    if (!order->wanted) {
        weir_transaction_delete(out, WEIR_KEY_DRAINS, order->host);
        return true;
    }
    if (!has_room_elsewhere(registry, order->host))
        return weir_fail(err, "no other host could take the work of \"%s\"", order->host);
    renew_groups_on(registry, order->host, out);
    weir_transaction_put(out, WEIR_KEY_DRAINS, order->host, json_object());
    return true;
}

static const char *still_loaded(const weir_cluster *cluster, const char *host)
{
    weir_listing groups = weir_registry_list(cluster->registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < groups.count; i++) {
        weir_deployment group =
            weir_deployment_find(cluster->registry, weir_record_name(&groups.items[i]));
        if (weir_deployment_count_on(&group, host, false))
            return "some instances have not been able to move";
        if (weir_holders_are_leaving(cluster->registry, &group, host))
            return "some logs are still being copied to other hosts";
    }
    return NULL;
}

static void print_what_stays(const weir_registry *registry, const char *host)
{
    weir_listing groups = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < groups.count; i++) {
        weir_deployment group = weir_deployment_find(registry, weir_record_name(&groups.items[i]));
        if (weir_deployment_count_on(&group, host, true))
            printf("group %s stays there for its files\n", group.name);
        weir_holders holders = weir_holders_find(registry, group.name);
        if (weir_holders_on(&holders, host))
            printf("group %s keeps %s of its logs there, for want of another host\n", group.name,
                   holders.count == 1 ? "the only copy" : "a copy");
    }
}

static weir_exit drain_host(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    const drain_settings *settings = call->settings;
    drain_order order = {call->operands.items[0], !settings->cancel};
    if (!weir_config_host(cluster->layout.config, order.host, err))
        return WEIR_EXIT_MISTAKE;
    if (!weir_cluster_load(cluster, err) ||
        !weir_cluster_change(cluster, write_drain, &order, err) || !weir_rest_await(cluster, err) ||
        (order.wanted && !await(cluster, still_loaded, order.host, WEIR_CLUSTER_PATIENCE, err)))
        return WEIR_EXIT_FAILED;
    printf("host %s %s\n", order.host, order.wanted ? "is drained" : "takes work again");
    if (order.wanted)
        print_what_stays(cluster->registry, order.host);
    return WEIR_EXIT_DONE;
}

WEIR_CLUSTER_COMMAND(run_stop, stop_group)
WEIR_CLUSTER_COMMAND(run_start, start_group)
WEIR_CLUSTER_COMMAND(run_remove, remove_group)
WEIR_CLUSTER_COMMAND(run_wait, wait_for_group)
WEIR_CLUSTER_COMMAND(run_drain, drain_host)

#define ON_ONE_GROUP .operands = "GROUP", .least_operands = 1, .most_operands = 1

const weir_command weir_command_stop = {
    .name = "stop",
    ON_ONE_GROUP,
    .summary = "stops a group, and keeps its state and its logs",
    .examples = "weir stop totals\n",
    .options = WEIR_OPTIONS(weir_cluster_options),
    .settings_size = sizeof(weir_cluster_settings),
    .run = run_stop,
};

const weir_command weir_command_start = {
    .name = "start",
    ON_ONE_GROUP,
    .summary = "starts a group that was stopped or has failed",
    .details = "It goes on from its checkpoints.",
    .examples = "weir start totals\n",
    .options = WEIR_OPTIONS(weir_cluster_options),
    .settings_size = sizeof(weir_cluster_settings),
    .run = run_start,
};

const weir_command weir_command_remove = {
    .name = "remove",
    ON_ONE_GROUP,
    .summary = "removes a group and its logs from the cluster",
    .examples = "weir remove totals\n",
    .options = WEIR_OPTIONS(weir_cluster_options),
    .settings_size = sizeof(weir_cluster_settings),
    .run = run_remove,
};

static const weir_option wait_options[] = {
    WEIR_CONFIG_OPTION(wait_settings),
    {.name = "timeout",
     .type = WEIR_OPTION_DURATION,
     .offset = offsetof(wait_settings, timeout_ns),
     .least = 1,
     .value_name = "SECONDS",
     .help = "fail if it takes longer than this"},
};

const weir_command weir_command_wait = {
    .name = "wait",
    ON_ONE_GROUP,
    .summary = "returns when a finite group's output is complete",
    .details =
        "Exit status: 0 done; 1 it failed, or time ran out; 3 done, but records were rejected.",
    .examples = "weir wait totals --timeout 600\n",
    .options = WEIR_OPTIONS(wait_options),
    .settings_size = sizeof(wait_settings),
    .run = run_wait,
};

static const weir_option drain_options[] = {
    WEIR_CONFIG_OPTION(drain_settings),
    {.name = "cancel",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(drain_settings, cancel),
     .help = "let the host take work again"},
};

const weir_command weir_command_drain = {
    .name = "drain",
    .operands = "HOST",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "moves a host's instances to the others, and gives it no more",
    .details = "That lasts until --cancel, or until `weir up` next starts the host.",
    .examples = "# Before maintenance, and after it\n"
                "weir drain b\n"
                "weir drain b --cancel\n",
    .options = WEIR_OPTIONS(drain_options),
    .settings_size = sizeof(drain_settings),
    .run = run_drain,
};
