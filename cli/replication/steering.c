/* cli/replication/steering.c: `weir subscription`, `suspend` and `resume`. They go by what is
 * deployed, and not by the file. */
#include <string.h>

#include "cli/replication/replication.h"
#include "core/system.h"
#include "node/replication/source.h"

#define ASK_INTERVAL (100 * WEIR_MILLISECOND)

/* Loads the registry, and finds the capture of a source that is deployed. */
static weir_exit find_capture(weir_cluster *cluster, const char *source, const char **capture,
                              weir_error *err)
{
    if (!weir_cluster_load(cluster, err))
        return WEIR_EXIT_FAILED;
    weir_strings captures = weir_record_captures(
        cluster->arena, weir_deployment_find(cluster->registry, source).wanted.value);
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
    bool ok = weir_enter_folder(cluster->layout.config, err) &&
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
        groups = weir_source_readers(cluster->arena, cluster->registry, source->name);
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
