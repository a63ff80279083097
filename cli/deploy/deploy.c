/* cli/deploy/deploy.c: `weir deploy`. It writes what its agenda says, and reports how that went. */
#include "cli/deploy/deploy.h"

#include <inttypes.h>
#include <string.h>

#include "cli/cluster/hosts.h"
#include "cli/console/dashboards.h"
#include "cli/deploy/agenda.h"
#include "cli/deploy/bundle_files.h"
#include "cli/replication/feeding.h"
#include "cli/replication/replication.h"
#include "coordination/config/address.h"
#include "coordination/host/allegiance.h"
#include "coordination/leader/handover.h"
#include "core/log.h"
#include "core/system.h"

#define START_PATIENCE (10 * WEIR_SECOND)

typedef struct {
    weir_cluster_choice cluster;
    bool drop_state;
    weir_strings resets;
} deploy_settings;

bool weir_deploy_check(weir_arena *arena, const weir_config *config, bool with_notices,
                       weir_error *err)
{
    weir_bundles *bundles = weir_bundles_new(arena, config, NULL, NULL, err);
    json_t *console = bundles ? weir_console_record(config, bundles, err) : NULL;
    bool ok = console != NULL;
    json_decref(console);
    for (size_t i = 0; ok && i < bundles->count; i++)
        if ((ok = weir_bundle_check_files(&bundles->items[i], err) &&
                  weir_captures_check(arena, &bundles->items[i].spec, err)) &&
            with_notices)
            weir_bundle_print_notices(&bundles->items[i], true);
    weir_bundles_destroy(&bundles);
    return ok;
}

void weir_remove_group(const weir_deployment *group, weir_transaction *out)
{
    static const char *const prefixes[] = {WEIR_KEY_GROUPS, WEIR_KEY_PLACEMENTS, WEIR_KEY_OUTCOMES,
                                           WEIR_KEY_STOPS, WEIR_KEY_LOGS};
    weir_transaction_guard(out, WEIR_KEY_GROUPS, group->name, group->wanted.revision);
    for (size_t i = 0; i < WEIR_LENGTH(prefixes); i++)
        weir_transaction_delete(out, prefixes[i], group->name);
    weir_transaction_delete_under(out, WEIR_KEY_REPORTS, group->name);
    weir_handover_forget(group->name, out);
}

static void write_group(const weir_agenda_item *one, const weir_deployment *now,
                        weir_transaction *out)
{
    if (one->verdict == WEIR_VERDICT_CHANGED) {
        weir_handover_propose(now, json_incref(one->record), out);
        return;
    }
    weir_transaction_guard(out, WEIR_KEY_GROUPS, one->name, one->revision);
    if (one->verdict >= WEIR_VERDICT_ADDED)
        weir_handover_forget(one->name, out);
    else
        weir_transaction_delete(out, WEIR_KEY_CHANGES, one->name);
    if (one->verdict == WEIR_VERDICT_REVERTED)
        return;
    weir_transaction_put(out, WEIR_KEY_GROUPS, one->name, json_incref(one->record));
    weir_transaction_delete(out, WEIR_KEY_OUTCOMES, one->name);
    weir_transaction_delete_under(out, WEIR_KEY_REPORTS, one->name);
    if (one->verdict == WEIR_VERDICT_RESET) {
        weir_transaction_delete(out, WEIR_KEY_STOPS, one->name);
        weir_transaction_delete(out, WEIR_KEY_LOGS, one->name);
    }
}

static bool is_pending(const weir_agenda_item *one, const weir_deployment *now)
{
    if (one->verdict == WEIR_VERDICT_UNCHANGED || one->held)
        return false;
    if (!one->record)
        return now->wanted.value != NULL;
    return !json_equal(one->record, weir_handover_target(now)) ||
           (one->verdict != WEIR_VERDICT_CHANGED && now->change.value);
}

static void put_if_changed(const weir_registry *registry, const char *key, json_t *record,
                           weir_transaction *out)
{
    if (!json_equal(record, weir_registry_find(registry, key, "").value))
        weir_transaction_put(out, key, "", json_incref(record));
}

/* The groups go together if they fit. The cluster's record goes last: it is what says that a
 * cluster is no longer new. */
static bool write_next(void *context, const weir_registry *registry, weir_transaction *out,
                       weir_error *err)
{
    const weir_agenda *self = context;
    for (size_t i = 0; i < self->changes.count && !weir_transaction_full(out); i++) {
        const weir_agenda_item *one = &self->changes.items[i];
        weir_deployment now = weir_deployment_find(registry, one->name);
        if (!is_pending(one, &now))
            continue;
        if (now.wanted.revision != one->revision ||
            (one->record && now.change.revision != one->change)) {
            weir_transaction_clear(out);
            return self->first ||
                   weir_fail(err, "group \"%s\" was changed by someone else meanwhile", one->name);
        }
        if (one->record)
            write_group(one, &now, out);
        else
            weir_remove_group(&now, out);
    }
    weir_record given = weir_registry_find(registry, WEIR_KEY_INCARNATION, "");
    bool last = !weir_transaction_full(out);
    if (last) {
        put_if_changed(registry, WEIR_KEY_CONSOLE, self->console_record, out);
        put_if_changed(registry, WEIR_KEY_CLUSTER, self->cluster_record, out);
    }
    /* Until this is written, no store takes a log of this deploy for one that has been dropped. */
    if (last && weir_json_number(given.value, "last") < self->incarnation) {
        weir_transaction_guard(out, WEIR_KEY_INCARNATION, "", given.revision);
        weir_transaction_put(out, WEIR_KEY_INCARNATION, "",
                             json_pack("{sI}", "last", self->incarnation));
    }
    return true;
}

bool weir_await_start(weir_cluster *cluster, const char *name, weir_error *err)
{
    for (weir_time began = weir_steady_time();;) {
        weir_deployment group = weir_deployment_find(cluster->registry, name);
        weir_group_state state = weir_deployment_state(&group, cluster->registry);
        if (state == WEIR_GROUP_FAILED)
            return weir_deployment_failure(&group, err);
        bool changing =
            !group.stopped && !group.outcome.value && (group.change.value || group.ancestor.value);
        const char *obstacle =
            state == WEIR_GROUP_STARTING
                ? weir_deployment_obstacle(&group, cluster->registry, cluster->arena)
                : NULL;
        weir_time deadline = began + (changing ? WEIR_CLUSTER_PATIENCE : START_PATIENCE);
        if ((state != WEIR_GROUP_STARTING && !changing) || obstacle ||
            weir_steady_time() >= deadline) {
            printf("group %s is %s%s%s\n", name, obstacle ? "waiting for " : "",
                   obstacle ? obstacle : weir_group_state_name(state),
                   !group.change.value ? ""
                   : group.stopped
                       ? ", and changes when it is started"
                       : ", and changes as soon as it can; \"weir status\" says what holds it up");
            return true;
        }
        if (!weir_cluster_await(cluster, deadline, err))
            return false;
    }
}

/* Whoever deploys may not know that somebody has used `weir scale`. */
static void tell_if_scaled(const weir_agenda_item *one)
{
    int64_t wanted = WEIR_MAX(weir_json_number(one->record, "parallelism"), 1);
    if (one->parallelism && one->parallelism != wanted)
        weir_tell(WEIR_LOG_INFO,
                  "the parallelism of group %s goes from %" PRId64 " to %" PRId64
                  ", as the cluster file says",
                  one->name, one->parallelism, wanted);
}

static bool report(weir_agenda *self, weir_error *err)
{
    for (size_t i = 0; i < self->changes.count; i++) {
        const weir_agenda_item *one = &self->changes.items[i];
        if (one->verdict == WEIR_VERDICT_UNCHANGED || one->verdict == WEIR_VERDICT_REMOVED) {
            printf("group %s is %s\n", one->name, one->record ? "unchanged" : "removed");
        } else if (!one->held) {
            tell_if_scaled(one);
            if (!weir_await_start(self->cluster, one->name, err))
                return false;
        }
    }
    return true;
}

/* A group that starts from nothing has missed the load of its subscriptions. */
static bool load_again(const weir_agenda *self, weir_error *err)
{
    for (size_t i = 0; i < self->bundles->count; i++) {
        const weir_group_config *group = self->bundles->items[i].config;
        weir_verdict own = weir_agenda_find(self, group->name, strlen(group->name))->verdict;
        for (size_t s = 0; own >= WEIR_VERDICT_ADDED && s < group->subscriptions.count; s++) {
            const weir_subscription_config *one = weir_config_subscription(
                self->cluster->layout.config, group->subscriptions.items[s], err);
            const weir_agenda_item *source =
                weir_agenda_find(self, one->source, strlen(one->source));
            /* A source that learns of a new reader, or starts afresh, loads by itself. */
            if ((own == WEIR_VERDICT_ADDED ? source->verdict == WEIR_VERDICT_UNCHANGED
                                           : source->verdict < WEIR_VERDICT_ADDED) &&
                !weir_subscription_reset(self->cluster, source->record, one->name, err))
                return false;
        }
    }
    return true;
}

/* A reader that had not yet changed would pass over the load of a new subscription. */
static bool change_sources(weir_agenda *self, weir_error *err)
{
    for (size_t i = 0; i < self->changes.count; i++) {
        weir_agenda_item *one = &self->changes.items[i];
        if (!one->held)
            continue;
        weir_agenda alone = *self;
        alone.changes.items = one;
        alone.changes.count = 1;
        one->held = false;
        if (!weir_source_readers_are_settled(self->cluster, one->name, err) ||
            !weir_cluster_change(self->cluster, write_next, &alone, err) || !report(&alone, err))
            return false;
    }
    return true;
}

static weir_hosts new_local_hosts(const weir_cluster *cluster)
{
    const weir_config *config = cluster->layout.config;
    const json_t *known = weir_cluster_hosts(cluster->registry);
    weir_hosts hosts = {0};
    for (size_t i = 0; known && i < config->hosts.count; i++) {
        const weir_host_config *host = &config->hosts.items[i];
        if (!json_object_get(known, host->name) && weir_address_is_local(host->address) &&
            !weir_registry_find(cluster->registry, WEIR_KEY_HOSTS, host->name).value)
            WEIR_PUSH(cluster->arena, hosts, host);
    }
    return hosts;
}

/* Groups that started from nothing would empty their outputs. */
static bool check_stores(const weir_cluster *cluster, weir_error *err)
{
    const weir_config *config = cluster->layout.config;
    for (size_t i = 0; i < config->hosts.count; i++) {
        const weir_host_config *host = &config->hosts.items[i];
        if (weir_address_is_local(host->address) &&
            !weir_allegiance_check(weir_layout_folder(&cluster->layout, host->name),
                                   cluster->registry, err))
            return false;
    }
    return weir_allegiance_check_hosts(cluster->registry, err);
}

static weir_exit carry_out(weir_agenda *self, weir_error *err)
{
    if (!weir_cluster_hosts(self->cluster->registry) && !check_stores(self->cluster, err))
        return WEIR_EXIT_FAILED;
    if (!weir_agenda_draw_up(self, err))
        return WEIR_EXIT_MISTAKE;
    /* They start first, so that the new groups are spread over them too. */
    weir_hosts hosts = new_local_hosts(self->cluster);
    weir_strings captures = weir_captures_list(self->cluster);
    bool quorum;
    bool ok =
        (!hosts.count || weir_start_hosts(self->cluster, &hosts, &quorum, err) == WEIR_EXIT_DONE) &&
        weir_cluster_change(self->cluster, write_next, self, err) &&
        weir_captures_drop_gone(self->cluster, &captures, err) && report(self, err) &&
        load_again(self, err) && change_sources(self, err);
    if (ok && !self->first)
        weir_await_coordinators(self->cluster);
    return ok ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

static weir_exit run(weir_cluster *cluster, const deploy_settings *settings, bool first,
                     weir_error *err)
{
    weir_agenda self = {.cluster = cluster,
                        .drop_state = settings->drop_state,
                        .resets = settings->resets,
                        .first = first};
    weir_exit status = carry_out(&self, err);
    weir_agenda_free(&self);
    return status;
}

weir_exit weir_deploy_first(weir_cluster *cluster, weir_error *err)
{
    return run(cluster, &(deploy_settings){0}, true, err);
}

static weir_exit deploy_to(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    return weir_cluster_load(cluster, err) ? run(cluster, call->settings, false, err)
                                           : WEIR_EXIT_FAILED;
}

WEIR_CLUSTER_COMMAND(deploy, deploy_to)

static const weir_option options[] = {
    WEIR_CONFIG_OPTION(deploy_settings),
    {.name = "drop-state",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(deploy_settings, drop_state),
     .help = "allow groups to be changed or removed, which loses their state"},
    {.name = "reset",
     .type = WEIR_OPTION_LIST,
     .offset = offsetof(deploy_settings, resets),
     .value_name = "GROUP",
     .help = "start a group from nothing, without what was published to it"},
};

const weir_command weir_command_deploy = {
    .name = "deploy",
    .summary = "makes the running cluster match the cluster file",
    .details = "It sends the CQL, parameters and small tables through the cluster, and starts new\n"
               "hosts that are on this machine.",
    .examples = "weir deploy\n"
                "# Start one group from nothing\n"
                "weir deploy --reset totals\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(deploy_settings),
    .run = deploy,
};
