#include "cli/cluster/rest.h"

#include "coordination/leader/handover.h"
#include "core/system.h"

#define CUT_PATIENCE (20 * WEIR_SECOND)

static weir_deployment group_at(const weir_registry *registry, weir_listing groups, size_t index)
{
    return weir_deployment_find(registry, weir_record_name(&groups.items[index]));
}

static bool is_held_back(const weir_registry *registry, const weir_deployment *group)
{
    bool leaves = group->stopped;
    weir_listing drains = weir_registry_list(registry, WEIR_KEY_DRAINS, NULL);
    for (size_t i = 0; i < drains.count; i++)
        leaves |= weir_deployment_count_on(group, weir_record_name(&drains.items[i]), false) > 0;
    return leaves && weir_handover_shields(registry, group);
}

/* Its name, or NULL. */
static const char *find_held_back(const weir_registry *registry)
{
    weir_listing groups = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < groups.count; i++) {
        weir_deployment group = group_at(registry, groups, i);
        if (is_held_back(registry, &group))
            return group.name;
    }
    return NULL;
}

static bool call_off(void *name, const weir_registry *registry, weir_transaction *out,
                     weir_error *err)
{
    (void)err;
    weir_deployment group = weir_deployment_find(registry, name);
    if (is_held_back(registry, &group))
        weir_handover_call_off(&group, out);
    return true;
}

bool weir_rest_await(weir_cluster *cluster, weir_error *err)
{
    weir_time deadline = weir_steady_time() + CUT_PATIENCE;
    bool ok = true;
    for (const char *found; ok && (found = find_held_back(cluster->registry));) {
        if (weir_steady_time() < deadline) {
            ok = weir_cluster_await(cluster, deadline, err);
            continue;
        }
        char *name = weir_arena_format(cluster->arena, "%s", found);
        fprintf(stderr,
                "weir: group \"%s\" is at-most-once and could not save its state in %s, so it "
                "loses that, and any change that was waiting\n",
                name, weir_duration_name(CUT_PATIENCE).text);
        ok = weir_cluster_change(cluster, call_off, name, err);
    }
    return ok;
}

static bool write_stops(void *context, const weir_registry *registry, weir_transaction *out,
                        weir_error *err)
{
    (void)context, (void)err;
    weir_listing groups = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < groups.count && !weir_transaction_full(out); i++) {
        weir_deployment group = group_at(registry, groups, i);
        if (!group.stopped && group.epoch && weir_deployment_is_lossy(&group))
            weir_handover_rest(&group, out);
    }
    return true;
}

static bool are_all_that_serve(const weir_registry *registry, const weir_strings *hosts)
{
    weir_listing up = weir_registry_list(registry, WEIR_KEY_HOSTS, NULL);
    for (size_t i = 0; i < up.count; i++)
        if (!weir_strings_have(hosts, weir_record_name(&up.items[i])))
            return false;
    return true;
}

bool weir_rest_begin(weir_cluster *cluster, const weir_strings *hosts, weir_error *err)
{
    const weir_config *config = cluster->layout.config;
    bool wanted = false;
    for (size_t i = 0; i < config->groups.count; i++)
        wanted |= config->groups.items[i].delivery == WEIR_AT_MOST_ONCE;
    /* With no quorum, nothing could be saved anyway. */
    if (!wanted || !weir_cluster_try_load(cluster, err) ||
        !are_all_that_serve(cluster->registry, hosts))
        return true;
    return weir_cluster_change(cluster, write_stops, NULL, err) && weir_rest_await(cluster, err);
}

static bool delete_stops(void *context, const weir_registry *registry, weir_transaction *out,
                         weir_error *err)
{
    (void)context, (void)err;
    weir_handover_end_rests(registry, INT64_MAX, out);
    return true;
}

bool weir_rest_end(weir_cluster *cluster, weir_error *err)
{
    return weir_cluster_change(cluster, delete_stops, NULL, err);
}
