/* `weir subscription`, `suspend` and `resume`. They go by what is deployed, and not by the file. */
#include "cli/replication/replication.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/replication/feeding.h"
#include "cli/table.h"
#include "coordination/leader/handover.h"
#include "coordination/quorum/membership.h"
#include "core/system.h"
#include "node/replication/source.h"
#include "node/worker/service/job_record.h"

#define ASK_INTERVAL (100 * WEIR_MILLISECOND)

static weir_strings captures_of(weir_arena *arena, const json_t *record)
{
    weir_spec spec;
    if (!record || !weir_job_record_read(arena, record, &spec, &(weir_error){0}))
        return (weir_strings){0};
    return weir_spec_captures(arena, &spec);
}

weir_strings weir_captures_list(const weir_cluster *cluster)
{
    weir_strings all = {0};
    weir_listing groups = weir_registry_list(cluster->registry, WEIR_KEY_GROUPS, NULL);
    for (size_t g = 0; g < groups.count; g++) {
        weir_strings own = captures_of(cluster->arena, groups.items[g].value);
        for (size_t i = 0; i < own.count; i++)
            WEIR_PUSH(cluster->arena, all, own.items[i]);
    }
    return all;
}

/* A URI may name a file of secrets, and such paths start from the cluster file. */
static bool enter_folder(const weir_cluster *cluster, weir_error *err)
{
    const char *folder = cluster->layout.config->folder;
    return chdir(folder) == 0 || weir_fail_errno(err, "could not enter \"%s\"", folder);
}

static const char *slot_of(weir_arena *arena, const char *capture)
{
    weir_uri uri;
    const char *slot = weir_uri_parse(arena, capture, &uri, &(weir_error){0})
                           ? weir_uri_option_of(&uri, "slot")
                           : NULL;
    return slot ? slot : "";
}

bool weir_captures_drop_gone(weir_cluster *cluster, const weir_strings *before, weir_error *err)
{
    weir_strings now = weir_captures_list(cluster), slots = {0};
    for (size_t i = 0; i < now.count; i++)
        WEIR_PUSH(cluster->arena, slots, slot_of(cluster->arena, now.items[i]));
    bool ok = true;
    for (size_t i = 0; i < before->count; i++) {
        const char *slot = slot_of(cluster->arena, before->items[i]);
        if (weir_strings_have(&slots, slot))
            continue;
        if (!ok)
            weir_command_complain(err);
        ok = enter_folder(cluster, err) && weir_source_drop(before->items[i], err);
        if (ok)
            printf("slot %s is dropped\n", slot);
    }
    return ok;
}

bool weir_subscription_reset(const weir_cluster *cluster, const json_t *record, const char *name,
                             weir_error *err)
{
    weir_strings captures = captures_of(cluster->arena, record);
    WEIR_ASSERT(captures.count == 1);
    if (!weir_source_order(captures.items[0], name, WEIR_ORDER_RESET, err))
        return weir_error_hint(err, "its reader has no rows until: weir subscription reset %s",
                               name);
    printf("subscription %s is reset\n", name);
    return true;
}

static bool reads_source(const json_t *record, const char *source)
{
    size_t size = strlen(source);
    WEIR_JSON_EACH (read, json_object_get(record, "reads")) {
        const char *log = weir_json_text(read, "log");
        if (strncmp(log, source, size) == 0 && log[size] == '.')
            return true;
    }
    return false;
}

static weir_strings readers_of(const weir_cluster *cluster, const char *source)
{
    weir_strings readers = {0};
    weir_listing groups = weir_registry_list(cluster->registry, WEIR_KEY_GROUPS, NULL);
    for (size_t g = 0; g < groups.count; g++)
        if (reads_source(groups.items[g].value, source))
            WEIR_PUSH(cluster->arena, readers,
                      weir_arena_string(cluster->arena, weir_record_name(&groups.items[g])));
    return readers;
}

bool weir_source_readers_are_settled(const weir_cluster *cluster, const char *source,
                                     weir_error *err)
{
    weir_listing groups = weir_registry_list(cluster->registry, WEIR_KEY_GROUPS, NULL);
    for (size_t g = 0; g < groups.count; g++) {
        weir_deployment group =
            weir_deployment_find(cluster->registry, weir_record_name(&groups.items[g]));
        if (!group.change.value || !reads_source(weir_handover_target(&group), source))
            continue;
        weir_fail(err, "the subscriptions of \"%s\" cannot change until group \"%s\" has", source,
                  group.name);
        return weir_error_hint(err, "%srun \"weir deploy\" again",
                               group.stopped ? "resume distribution, and " : "");
    }
    return true;
}

static json_t *describe_source(const weir_cluster *cluster, const weir_deployment *group,
                               const char *capture)
{
    weir_source_report report = {0};
    weir_error err;
    bool asked =
             enter_folder(cluster, &err) && weir_source_ask(capture, cluster->arena, &report, &err),
         known = asked && report.exists;
    json_t *subscriptions = json_array();
    for (size_t i = 0; i < report.subscriptions.count; i++) {
        const weir_subscription_report *one = &report.subscriptions.items[i];
        json_array_append_new(subscriptions,
                              json_pack("{so so so}", "name", weir_json_string(one->name), "phase",
                                        weir_json_string(one->phase), "problem",
                                        weir_json_string(one->problem)));
    }
    weir_strings readers = readers_of(cluster, group->name);
    size_t stopped = 0;
    for (size_t i = 0; i < readers.count; i++)
        stopped += weir_deployment_find(cluster->registry, readers.items[i]).stopped;
    return json_pack(
        "{ss ss ss ss so so so so}", "name", group->name, "slot", slot_of(cluster->arena, capture),
        "capture",
        group->stopped  ? "suspended"
        : !asked        ? "unknown"
        : report.active ? "running"
                        : "waiting",
        "distribution",
        (readers.count ? stopped == readers.count : group->stopped) ? "suspended" : "running",
        "lag_bytes", known ? json_integer(report.lag_bytes) : json_null(), "retained_bytes",
        known ? json_integer(report.retained_bytes) : json_null(), "error",
        weir_json_string(asked ? NULL : err.message), "subscriptions", subscriptions);
}

json_t *weir_sources_describe(const weir_cluster *cluster)
{
    json_t *sources = json_array();
    weir_listing groups = weir_registry_list(cluster->registry, WEIR_KEY_GROUPS, NULL);
    for (size_t g = 0; g < groups.count; g++) {
        weir_deployment group =
            weir_deployment_find(cluster->registry, weir_record_name(&groups.items[g]));
        weir_strings captures = captures_of(cluster->arena, group.wanted.value);
        for (size_t i = 0; i < captures.count; i++)
            json_array_append_new(sources, describe_source(cluster, &group, captures.items[i]));
    }
    return sources;
}

void weir_sources_print(weir_arena *arena, const json_t *sources)
{
    WEIR_JSON_EACH (source, sources) {
        weir_text_table about = {.arena = arena, .column_count = 1}, table = {.arena = arena};
        weir_text_table_add(&about, "source %s: capture %s, distribution %s",
                            weir_json_text(source, "name"), weir_json_text(source, "capture"),
                            weir_json_text(source, "distribution"));
        const char *slot = weir_json_text(source, "slot"), *error = weir_json_text(source, "error");
        if (json_is_integer(json_object_get(source, "lag_bytes")))
            weir_text_table_add(&about, "slot %s: %s behind, and keeps %s of the source's log",
                                slot, weir_size_name(weir_json_number(source, "lag_bytes")).text,
                                weir_size_name(weir_json_number(source, "retained_bytes")).text);
        else
            weir_text_table_add(&about, "slot %s: %s", slot, *error ? error : "it does not exist");
        weir_text_table_heading(&table, "SUBSCRIPTION,PHASE,PROBLEM");
        WEIR_JSON_EACH (one, json_object_get(source, "subscriptions")) {
            weir_text_table_add(&table, "%s", weir_json_text(one, "name"));
            weir_text_table_add(&table, "%s", weir_json_text(one, "phase"));
            weir_text_table_add(&table, "%s", weir_json_text(one, "problem"));
        }
        putchar('\n');
        weir_text_table_print(&about, stdout);
        if (table.cells.count > table.column_count)
            weir_text_table_print(&table, stdout);
    }
}

/* Loads the registry, and finds the capture of a source that is deployed. */
static weir_exit find_capture(weir_cluster *cluster, const char *source, const char **capture,
                              weir_error *err)
{
    if (!weir_cluster_load(cluster, err))
        return WEIR_EXIT_FAILED;
    weir_strings captures =
        captures_of(cluster->arena, weir_deployment_find(cluster->registry, source).wanted.value);
    if (captures.count == 1) {
        *capture = captures.items[0];
        return WEIR_EXIT_DONE;
    }
    weir_fail(err, "source \"%s\" has not been deployed", source);
    weir_error_hint(err, "give it a subscription, and run \"weir deploy\"");
    return WEIR_EXIT_MISTAKE;
}

/* Sets *phase once the capture has done as it was told, or cannot for now. */
static bool look_at_order(weir_cluster *cluster, const weir_subscription_config *subscription,
                          const char *capture, const char **phase, weir_error *err)
{
    weir_deployment group = weir_deployment_find(cluster->registry, subscription->source);
    if (weir_deployment_state(&group, cluster->registry) == WEIR_GROUP_FAILED)
        return weir_deployment_failure(&group, err);
    if (group.stopped || !group.wanted.value) {
        *phase = "to do that when capture is resumed";
        return true;
    }
    weir_source_report report;
    if (!weir_source_ask(capture, cluster->arena, &report, err))
        return false;
    for (size_t i = 0; i < report.subscriptions.count; i++) {
        const weir_subscription_report *one = &report.subscriptions.items[i];
        if (strcmp(one->name, subscription->name) != 0)
            continue;
        if (one->obeyed)
            *phase = one->phase;
        else if (one->suspended)
            return weir_fail(err, "%s", one->problem);
    }
    return true;
}

static weir_exit steer(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    const weir_subscription_config *subscription =
        weir_config_subscription(cluster->layout.config, call->operands.items[1], err);
    const char *capture = NULL, *phase = NULL;
    weir_exit status = subscription ? find_capture(cluster, subscription->source, &capture, err)
                                    : WEIR_EXIT_MISTAKE;
    if (status != WEIR_EXIT_DONE)
        return status;
    bool ok = enter_folder(cluster, err) &&
              weir_source_order(capture, subscription->name, (weir_order_kind)call->verb, err);
    while (ok && !phase)
        ok = weir_cluster_await(cluster, weir_steady_time() + ASK_INTERVAL, err) &&
             look_at_order(cluster, subscription, capture, &phase, err);
    if (ok)
        printf("subscription %s is %s\n", subscription->name, phase);
    return ok ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

enum { CAPTURE, DISTRIBUTION };
static const char *const parts[] = {[CAPTURE] = "capture", [DISTRIBUTION] = "distribution", NULL};

/* Capture is the source's own group, and distribution is every group that reads that one's log. */
static weir_exit switch_groups(weir_cluster *cluster, const weir_invocation *call,
                               const weir_command *command, weir_error *err)
{
    const weir_source_config *source =
        weir_config_source(cluster->layout.config, call->operands.items[1], err);
    weir_exit status = source ? find_capture(cluster, source->name, &(const char *){NULL}, err)
                              : WEIR_EXIT_MISTAKE;
    if (status != WEIR_EXIT_DONE)
        return status;
    weir_strings groups = {0};
    if (call->verb == CAPTURE)
        WEIR_PUSH(cluster->arena, groups, source->name);
    else
        groups = readers_of(cluster, source->name);
    for (size_t i = 0; status == WEIR_EXIT_DONE && i < groups.count; i++) {
        weir_invocation one = {call->arena, call->settings, {groups.items + i, 1, 1}, -1};
        status = command->run(&one, err);
    }
    return status;
}

static weir_exit suspend(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    return switch_groups(cluster, call, &weir_command_stop, err);
}

static weir_exit resume(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    return switch_groups(cluster, call, &weir_command_start, err);
}

WEIR_CLUSTER_COMMAND(run_subscription, steer)
WEIR_CLUSTER_COMMAND(run_suspend, suspend)
WEIR_CLUSTER_COMMAND(run_resume, resume)

static const char *const orders[] = {[WEIR_ORDER_QUEUE] = "queue",
                                     [WEIR_ORDER_LOAD] = "load",
                                     [WEIR_ORDER_DISTRIBUTE] = "distribute",
                                     [WEIR_ORDER_RESET] = "reset",
                                     NULL};

#define ON_TWO_WORDS                                                                        \
    .least_operands = 2, .most_operands = 2, .options = WEIR_OPTIONS(weir_cluster_options), \
    .settings_size = sizeof(weir_cluster_settings)

const weir_command weir_command_subscription = {
    .name = "subscription",
    .operands = "queue|load|distribute|reset NAME",
    .verbs = orders,
    ON_TWO_WORDS,
    .summary = "takes a subscription through its life cycle",
    .details =
        "queue keeps its tables' changes from now on, load copies their rows, and distribute\n"
        "applies what was kept and all that follows. reset starts again from nothing. Each\n"
        "returns once its step is durable in Weir.",
    .examples = "weir subscription queue sales\n"
                "weir subscription load sales\n"
                "weir subscription distribute sales\n",
    .run = run_subscription,
};

const weir_command weir_command_suspend = {
    .name = "suspend",
    .operands = "capture|distribution SOURCE",
    .verbs = parts,
    ON_TWO_WORDS,
    .summary = "stops reading a source's changes, or applying them",
    .details = "With capture suspended, the changes wait at the source. With distribution\n"
               "suspended, they wait in Weir.",
    .examples = "weir suspend distribution shop\n",
    .run = run_suspend,
};

const weir_command weir_command_resume = {
    .name = "resume",
    .operands = "capture|distribution SOURCE",
    .verbs = parts,
    ON_TWO_WORDS,
    .summary = "goes on from where suspend stopped",
    .examples = "weir resume distribution shop\n",
    .run = run_resume,
};
