#include "cli/cluster/cluster.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "coordination/config/address.h"
#include "coordination/host/keeper.h"
#include "core/system.h"

#define RETRY (100 * WEIR_MILLISECOND)
/* A watch cannot tell a quiet cluster from a member that has gone silent, but a read can. */
#define LONGEST_SILENCE (3 * WEIR_SECOND)
enum { MOST_DISTRUSTS = 5 };

const weir_option weir_cluster_options[] = {WEIR_CONFIG_OPTION(weir_cluster_settings)};

const weir_config *weir_find_config(weir_arena *arena, const weir_cluster_choice *choice,
                                    weir_error *err)
{
    const char *path = choice->config ? choice->config : getenv("WEIR_CONFIG");
    if (path && path[0])
        return weir_config_read(arena, path, err);
    if (access("cluster.conf", F_OK) == 0)
        return weir_config_read(arena, "cluster.conf", err);
    weir_fail(err, "there is no cluster.conf in this folder");
    weir_error_hint(err, "name the cluster file with -c FILE, or in $WEIR_CONFIG");
    return NULL;
}

bool weir_enter_folder(const weir_config *config, weir_error *err)
{
    return chdir(config->folder) == 0 ||
           weir_fail_errno(err, "could not enter \"%s\"", config->folder);
}

bool weir_find_brokers(weir_arena *arena, const weir_cluster_choice *choice, weir_brokers *out,
                       weir_error *err)
{
    *out = (weir_brokers){.keys_folder = choice->keys};
    for (const char *at = choice->broker; at; at = *at ? at + 1 : NULL) {
        size_t size = strcspn(at, ",");
        WEIR_PUSH(arena, out->addresses, weir_arena_text(arena, at, size));
        at += size;
    }
    if (choice->broker && !choice->config)
        return true;
    const weir_config *config = weir_find_config(arena, choice, err);
    weir_layout layout = {config, arena, choice->keys};
    if (!config || (!choice->keys && !weir_layout_open(arena, config, &layout, err)))
        return false;
    out->keys_folder = layout.keys_folder;
    out->cluster = config->name;
    out->config = config;
    for (size_t i = 0; !choice->broker && i < config->hosts.count; i++)
        WEIR_PUSH(arena, out->addresses, weir_layout_broker(&layout, &config->hosts.items[i]));
    return true;
}

weir_exit weir_with_cluster(const weir_invocation *call, weir_cluster_action *action,
                            weir_error *err)
{
    weir_cluster self = {.arena = call->arena};
    const weir_config *config = weir_find_config(call->arena, call->settings, err);
    if (!config || !weir_layout_open(call->arena, config, &self.layout, err))
        return WEIR_EXIT_MISTAKE;
    weir_etcd_access access = weir_layout_etcd(&self.layout, NULL);
    self.etcd = weir_etcd_new(&access, -1);
    self.registry = weir_registry_new();
    weir_exit status = action(&self, call, err);
    if (status == WEIR_EXIT_DONE || status == WEIR_EXIT_REJECTED)
        *err = (weir_error){0}; /* It may tell of a try that failed. */
    weir_registry_destroy(&self.registry);
    weir_etcd_destroy(&self.etcd);
    return status;
}

bool weir_cluster_try_load(weir_cluster *self, weir_error *err)
{
    weir_update update = {0};
    weir_etcd_seek(self->etcd);
    if (!weir_etcd_list(self->etcd, "", &update, err))
        return false;
    self->distrusts = 0;
    weir_registry_apply(self->registry, &update);
    return true;
}

bool weir_host_is_unstarted(const weir_layout *layout, const weir_host_config *host)
{
    return weir_address_is_local(host->address) &&
           access(weir_layout_folder(layout, host->name), F_OK) != 0 && errno == ENOENT &&
           weir_address_check_port(host->address, host->port, &(weir_error){0});
}

static bool is_unstarted(const weir_cluster *self)
{
    const weir_config *config = self->layout.config;
    for (size_t i = 0; i < config->hosts.count; i++)
        if (!weir_host_is_unstarted(&self->layout, &config->hosts.items[i]))
            return false;
    return true;
}

/* Then there is no failover to wait for. */
static bool is_surely_down(const weir_cluster *self)
{
    const weir_config *config = self->layout.config;
    for (size_t i = 0; i < config->hosts.count; i++) {
        const weir_host_config *host = &config->hosts.items[i];
        if (!weir_address_is_local(host->address) ||
            !weir_address_check_port(host->address, host->port, &(weir_error){0}) ||
            weir_keeper_find(weir_layout_folder(&self->layout, host->name)))
            return false;
    }
    return config->managed;
}

/* After a failure, waits a moment and returns whether to try again. */
static bool persists(weir_cluster *self, weir_time deadline, weir_error *err)
{
    const char *name = self->layout.config->name;
    if (weir_etcd_refused(self->etcd))
        return false;
    self->distrusts = weir_etcd_distrusted(self->etcd) ? self->distrusts + 1 : 0;
    if (self->distrusts > MOST_DISTRUSTS) {
        weir_fail(err, "the keys in \"%s\" are not this cluster's: TLS to etcd fails",
                  self->layout.keys_folder);
        return weir_error_hint(err, "copy them from one of its hosts");
    }
    if (is_surely_down(self)) {
        weir_fail(err, "cluster \"%s\" is not running%s", name,
                  is_unstarted(self) ? ": it has not been started" : "");
        return weir_error_hint(err, "\"weir up\" starts it");
    }
    if (weir_steady_time() >= deadline) {
        weir_error_prefix(err, "could not reach cluster \"%s\"", name);
        return weir_error_hint(err, "most of its coordinators must be up; see \"weir logs\"");
    }
    if (!self->troubled_since)
        self->troubled_since = weir_steady_time();
    if (self->troubled_since <= weir_steady_time() - LONGEST_SILENCE) {
        self->troubled_since = WEIR_TIME_MAX;
        weir_error_prefix(err, "waiting for cluster \"%s\"", name);
        weir_command_complain(err);
    }
    weir_sleep(NULL, 0, weir_steady_time() + RETRY);
    return true;
}

bool weir_cluster_load(weir_cluster *self, weir_error *err)
{
    weir_time deadline = weir_steady_time() + WEIR_CLUSTER_PATIENCE;
    while (!weir_cluster_try_load(self, err))
        if (!persists(self, deadline, err))
            return false;
    return true;
}

bool weir_cluster_await(weir_cluster *self, weir_time deadline, weir_error *err)
{
    weir_time silent_at = weir_steady_time() + LONGEST_SILENCE;
    weir_time give_up_at = WEIR_MIN(deadline, silent_at + WEIR_CLUSTER_PATIENCE);
    weir_update update = {0};
    while (!weir_etcd_follow(self->etcd, "", -1, WEIR_MIN(deadline, silent_at), &update, err))
        if (!persists(self, give_up_at, err))
            return false;
    if (!weir_registry_apply(self->registry, &update) && weir_steady_time() >= silent_at)
        weir_cluster_try_load(self, err);
    return true;
}

bool weir_cluster_change(weir_cluster *self, weir_cluster_step *step, void *context,
                         weir_error *err)
{
    for (weir_time deadline = weir_steady_time() + WEIR_CLUSTER_PATIENCE;;) {
        weir_transaction transaction = {0};
        bool planned = step(context, self->registry, &transaction, err), held = false;
        bool done = !planned || transaction.writes.count == 0;
        bool answered = done || weir_etcd_commit(self->etcd, &transaction, 0, &held, err);
        weir_transaction_clear(&transaction);
        if (done)
            return planned;
        if (held)
            deadline = weir_steady_time() + WEIR_CLUSTER_PATIENCE;
        if ((!answered && !persists(self, deadline, err)) || !weir_cluster_load(self, err))
            return false;
    }
}

weir_exit weir_cluster_find_group(weir_cluster *self, const weir_invocation *call,
                                  const char **name, weir_error *err)
{
    weir_deployment group;
    if (!weir_cluster_load(self, err))
        return WEIR_EXIT_FAILED;
    if (!weir_deployment_search(self->registry, call->operands.items[0], &group, err))
        return WEIR_EXIT_MISTAKE;
    *name = weir_arena_string(self->arena, group.name);
    return WEIR_EXIT_DONE;
}
