/* cli/deploy.c: `weir deploy`. It works out all that would change before it changes anything. */
#include "cli/deploy.h"

#include <stdlib.h>
#include <string.h>

#include "cli/bundle_files.h"
#include "cli/feeding.h"
#include "cli/hosts.h"
#include "cli/replication.h"
#include "cli/succession.h"
#include "coordination/address.h"
#include "coordination/handover.h"
#include "coordination/holding.h"
#include "core/system.h"

#define START_PATIENCE (10 * WEIR_SECOND)

typedef struct {
    weir_cluster_choice cluster;
    bool drop_state;
    weir_strings resets;
} deploy_settings;

typedef enum {
    UNCHANGED,
    RETUNED,  /* its instances restart from their checkpoints */
    CHANGED,  /* by a handover */
    REVERTED, /* a handover that is under way is called off */
    ADDED,
    REPLACED, /* it starts from nothing, but for what was published to it */
    RESET,
    REMOVED,
} verdict;

typedef struct {
    const char *name;
    verdict verdict;
    int64_t revision, change; /* of the records that it was judged against */
    json_t *record;           /* NULL if it is removed */
    weir_succession succession;
    bool held; /* a source's subscriptions change only after the groups that read it have */
} change;

typedef struct {
    weir_cluster *cluster;
    const deploy_settings *settings;
    bool first; /* another `up` may be deploying the same at this moment */
    weir_bundles *bundles;
    WEIR_LIST(change) changes;
    int64_t incarnation; /* for every log that starts afresh */
    json_t *cluster_record;
} deployment;

bool weir_deploy_check(weir_arena *arena, const weir_config *config, bool with_notices,
                       weir_error *err)
{
    weir_bundles *bundles = weir_bundles_new(arena, config, NULL, NULL, err);
    bool ok = bundles != NULL;
    for (size_t i = 0; ok && i < bundles->count; i++)
        if ((ok = weir_bundle_check_files(&bundles->items[i], err) &&
                  weir_captures_check(arena, &bundles->items[i].spec, err)) &&
            with_notices)
            weir_bundle_print_notices(&bundles->items[i], true);
    weir_bundles_destroy(&bundles);
    return ok;
}

static bool is_reset(const deployment *self, const char *name)
{
    for (size_t i = 0; i < self->settings->resets.count; i++)
        if (strcasecmp(self->settings->resets.items[i], name) == 0)
            return true;
    return false;
}

static const change *change_of(const deployment *self, const char *name, size_t size)
{
    for (size_t i = 0; i < self->changes.count; i++) {
        const char *other = self->changes.items[i].name;
        if (strlen(other) == size && strncmp(other, name, size) == 0)
            return &self->changes.items[i];
    }
    WEIR_UNREACHABLE(); /* A group comes after those that it reads. */
}

static bool has_same_form(const json_t *log, const json_t *other)
{
    return json_equal(json_object_get(log, "columns"), json_object_get(other, "columns")) &&
           strcmp(weir_json_text(log, "declaration"), weir_json_text(other, "declaration")) == 0;
}

/* A log goes on if it is wanted in the same form and `whole` is set, or it holds what publishers
 * sent, which could not be had again. */
static void number_logs(const deployment *self, json_t *record, const json_t *before, bool whole)
{
    WEIR_JSON_EACH (log, json_object_get(record, "logs")) {
        const json_t *old = weir_deployment_log(before, weir_json_text(log, "stream"));
        bool goes_on = has_same_form(log, old) && (whole || json_object_get(log, "declaration"));
        json_object_set_new(
            log, "incarnation",
            json_integer(goes_on ? weir_json_number(old, "incarnation") : self->incarnation));
    }
    WEIR_JSON_EACH (read, json_object_get(record, "reads")) {
        const char *name = weir_json_text(read, "log");
        size_t size = strcspn(name, ".");
        const json_t *log =
            weir_deployment_log(change_of(self, name, size)->record, name + size + 1);
        json_object_set(read, "incarnation", json_object_get(log, "incarnation"));
    }
}

/* Published records are more than state, so only a reset lets them go. */
static bool keeps_published(const change *one, const json_t *before, weir_error *err)
{
    WEIR_JSON_EACH (old, json_object_get(before, "logs")) {
        const char *stream = weir_json_text(old, "stream");
        if (!json_object_get(old, "declaration") ||
            has_same_form(old, weir_deployment_log(one->record, stream)))
            continue;
        weir_fail(
            err,
            "stream \"%s\" of group \"%s\" has changed, so what was published to it would be lost",
            stream, one->name);
        return weir_error_hint(err, "\"weir deploy --reset %s\" allows that", one->name);
    }
    return true;
}

static void date(json_t *record, int64_t life, int64_t generation)
{
    json_object_update_new(record, json_pack("{sI sI}", "life", life, "generation", generation));
}

/* Whether the record, once its logs are numbered, is just that one. */
static bool repeats(const deployment *self, json_t *record, const json_t *other)
{
    number_logs(self, record, other, true);
    date(record, weir_json_number(other, "life"), weir_json_number(other, "generation"));
    return json_equal(record, other);
}

static verdict compare(const deployment *self, const weir_bundle *bundle,
                       const weir_deployment *old, change *one)
{
    const weir_config *config = bundle->cluster;
    if (repeats(self, one->record, weir_handover_target(old)) &&
        !(old->change.value && old->outcome.value))
        return UNCHANGED;
    if (repeats(self, one->record, old->wanted.value))
        return REVERTED;
    one->succession =
        weir_succession_judge(bundle->arena, old, one->record, bundle->group,
                              weir_config_path(config, bundle->arena, config->plugin_dir));
    date(one->record, weir_deployment_life(old), weir_deployment_generation(old));
    if (one->succession.kind == WEIR_SUCCESSION_AFRESH)
        return REPLACED;
    if (one->succession.kind == WEIR_SUCCESSION_HANDOVER)
        return CHANGED;
    bool finished = old->outcome.value && !json_object_get(old->outcome.value, "error");
    return finished ? UNCHANGED : RETUNED;
}

static bool judge(deployment *self, const weir_bundle *bundle, weir_error *err)
{
    weir_deployment old = weir_deployment_find(self->cluster->registry, bundle->config->name);
    change one = {old.name,       ADDED,        old.wanted.revision, old.change.revision,
                  bundle->record, .held = false};
    if (old.wanted.value)
        one.verdict = is_reset(self, one.name) ? RESET : compare(self, bundle, &old, &one);
    const json_t *before = one.verdict == RESET ? NULL : old.wanted.value;
    if (one.verdict >= ADDED) {
        number_logs(self, one.record, before, false);
        date(one.record, self->incarnation, 0);
    }
    one.held = one.verdict == RETUNED && bundle->config->name == bundle->config->source;
    WEIR_PUSH(self->cluster->arena, self->changes, one);
    if (one.verdict == UNCHANGED)
        return true;
    /* Files that it has read to the end need not be there any more. */
    if (!keeps_published(&one, before, err) ||
        !weir_captures_check(bundle->arena, &bundle->spec, err) ||
        (one.verdict != RETUNED && !weir_bundle_check_files(bundle, err)))
        return false;
    weir_bundle_print_notices(bundle, false);
    return true;
}

static void judge_missing(deployment *self)
{
    weir_listing groups = weir_registry_list(self->cluster->registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < groups.count; i++) {
        const char *name = weir_record_name(&groups.items[i]);
        const weir_group_config *kept =
            weir_config_group(self->cluster->layout.config, name, &(weir_error){0});
        if (!kept || strcmp(kept->name, name) != 0)
            WEIR_PUSH(self->cluster->arena, self->changes,
                      (change){weir_arena_format(self->cluster->arena, "%s", name), REMOVED,
                               groups.items[i].revision, 0, NULL, .held = false});
    }
}

static bool check_losses(const deployment *self, weir_error *err)
{
    weir_buffer losses = {0};
    for (size_t i = 0; i < self->changes.count; i++) {
        const change *one = &self->changes.items[i];
        if (one->verdict != REMOVED && one->succession.losses.count == 0)
            continue;
        weir_buffer_print(
            &losses, "%sgroup \"%s\" would lose %s", losses.size ? "; " : "", one->name,
            one->verdict == REMOVED ? "all of its state, since it is no longer in the file" : "");
        weir_succession_spell_losses(&one->succession, &losses);
    }
    bool ok = losses.size == 0 || self->settings->drop_state || self->first;
    if (!ok) {
        weir_fail(err, "%s", weir_buffer_string(&losses));
        weir_error_hint(err, "--drop-state allows that; a group that loses all reads its inputs "
                             "and writes its outputs afresh");
    }
    weir_buffer_free(&losses);
    return ok;
}

static bool check_holders(const deployment *self, weir_error *err)
{
    for (size_t i = 0; i < self->changes.count; i++) {
        const change *one = &self->changes.items[i];
        weir_holders holders = weir_holders_find(self->cluster->registry, one->name);
        bool is_kept = holders.count == 0 || one->verdict == RESET || one->verdict == REMOVED;
        for (size_t h = 0; h < holders.count; h++)
            is_kept |= holders.items[h].standing == WEIR_HOLDER_WHOLE &&
                       weir_config_host(self->cluster->layout.config, holders.items[h].host,
                                        &(weir_error){0});
        if (is_kept)
            continue;
        weir_fail(
            err,
            "host \"%s\" is not in the file, and holds the only copy of the logs of group \"%s\"",
            holders.items[0].host, one->name);
        return weir_error_hint(err,
                               "drain the host before you take it out, or give them up with "
                               "--reset %s",
                               one->name);
    }
    return true;
}

static bool prepare(deployment *self, weir_error *err)
{
    const weir_config *config = self->cluster->layout.config;
    const weir_registry *registry = self->cluster->registry;
    for (size_t i = 0; i < self->settings->resets.count; i++)
        if (!weir_config_group(config, self->settings->resets.items[i], err))
            return false;
    /* By the clock, so that it is new even to a store that has outlived its etcd. */
    const json_t *given = weir_registry_find(registry, WEIR_KEY_INCARNATION, "").value;
    self->incarnation = weir_wall_time() / WEIR_MICROSECOND;
    self->incarnation = WEIR_MAX(self->incarnation, weir_json_number(given, "last") + 1);
    self->cluster_record = weir_layout_record(&self->cluster->layout);
    if (!(self->bundles = weir_bundles_new(self->cluster->arena, config, registry,
                                           &self->settings->resets, err)))
        return false;
    for (size_t i = 0; i < self->bundles->count; i++)
        if (!judge(self, &self->bundles->items[i], err))
            return false;
    judge_missing(self);
    return check_losses(self, err) && check_holders(self, err);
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

static void write_group(const change *one, const weir_deployment *now, weir_transaction *out)
{
    if (one->verdict == CHANGED) {
        weir_handover_propose(now, json_incref(one->record), out);
        return;
    }
    weir_transaction_guard(out, WEIR_KEY_GROUPS, one->name, one->revision);
    if (one->verdict >= ADDED)
        weir_handover_forget(one->name, out);
    else
        weir_transaction_delete(out, WEIR_KEY_CHANGES, one->name);
    if (one->verdict == REVERTED)
        return;
    weir_transaction_put(out, WEIR_KEY_GROUPS, one->name, json_incref(one->record));
    weir_transaction_delete(out, WEIR_KEY_OUTCOMES, one->name);
    weir_transaction_delete_under(out, WEIR_KEY_REPORTS, one->name);
    if (one->verdict == RESET) {
        weir_transaction_delete(out, WEIR_KEY_STOPS, one->name);
        weir_transaction_delete(out, WEIR_KEY_LOGS, one->name);
    }
}

static bool is_pending(const change *one, const weir_deployment *now)
{
    if (one->verdict == UNCHANGED || one->held)
        return false;
    if (!one->record)
        return now->wanted.value != NULL;
    return !json_equal(one->record, weir_handover_target(now)) ||
           (one->verdict != CHANGED && now->change.value);
}

/* The groups go together if they fit. The cluster's record goes last: it is what says that a
 * cluster is no longer new. */
static bool write_next(void *context, const weir_registry *registry, weir_transaction *out,
                       weir_error *err)
{
    const deployment *self = context;
    for (size_t i = 0; i < self->changes.count && !weir_transaction_full(out); i++) {
        const change *one = &self->changes.items[i];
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
    if (last &&
        !json_equal(self->cluster_record, weir_registry_find(registry, WEIR_KEY_CLUSTER, "").value))
        weir_transaction_put(out, WEIR_KEY_CLUSTER, "", json_incref(self->cluster_record));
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

static bool report(deployment *self, weir_error *err)
{
    for (size_t i = 0; i < self->changes.count; i++) {
        const change *one = &self->changes.items[i];
        if (one->verdict == UNCHANGED || one->verdict == REMOVED)
            printf("group %s is %s\n", one->name, one->record ? "unchanged" : "removed");
        else if (!one->held && !weir_await_start(self->cluster, one->name, err))
            return false;
    }
    return true;
}

/* A group that starts from nothing has missed the load of its subscriptions. */
static bool load_again(const deployment *self, weir_error *err)
{
    for (size_t i = 0; i < self->bundles->count; i++) {
        const weir_group_config *group = self->bundles->items[i].config;
        verdict own = change_of(self, group->name, strlen(group->name))->verdict;
        for (size_t s = 0; own >= ADDED && s < group->subscriptions.count; s++) {
            const weir_subscription_config *one = weir_config_subscription(
                self->cluster->layout.config, group->subscriptions.items[s], err);
            const change *source = change_of(self, one->source, strlen(one->source));
            /* A source that learns of a new reader, or starts afresh, loads by itself. */
            if ((own == ADDED ? source->verdict == UNCHANGED : source->verdict < ADDED) &&
                !weir_subscription_reset(self->cluster, source->record, one->name, err))
                return false;
        }
    }
    return true;
}

/* A reader that had not yet changed would pass over the load of a new subscription. */
static bool change_sources(deployment *self, weir_error *err)
{
    for (size_t i = 0; i < self->changes.count; i++) {
        change *one = &self->changes.items[i];
        if (!one->held)
            continue;
        deployment alone = *self;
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

static weir_exit carry_out(deployment *self, weir_error *err)
{
    if (!prepare(self, err))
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
    deployment self = {.cluster = cluster, .settings = settings, .first = first};
    weir_exit status = carry_out(&self, err);
    weir_bundles_destroy(&self.bundles);
    json_decref(self.cluster_record);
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
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(deploy_settings),
    .run = deploy,
};
