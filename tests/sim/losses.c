#include "tests/sim/losses.h"

#include <string.h>

#include "coordination/config/settings.h"
#include "coordination/leader/holding.h"
#include "tests/sim/chance.h"
#include "tests/sim/etcd.h"
#include "tests/sim/hosts.h"
#include "tests/sim/trace.h"

static const char *loser; /* the host, once there is one */

/* Nothing shows when a damaged copy has been found and mended, so a run has only one loss. */
static bool can_spare(const sim_job *job)
{
    return job->multiplicity > 1 && !loser;
}

bool sim_lose_disk(const sim_job *job, size_t host)
{
    if (!can_spare(job))
        return false;
    sim_cut_power(host);
    sim_disk_wipe(weir_arena_format(job->arena, SIM_DATA "/%s", sim_host_name(host)));
    loser = sim_host_name(host);
    return true;
}

static const char *in_store(const sim_job *job, size_t host, const char *path)
{
    return weir_arena_format(job->arena, SIM_DATA "/%s/" WEIR_STORE_FOLDER "%s",
                             sim_host_name(host), path);
}

/* How much of a file in a host's store would outlast a loss of power. */
static size_t durable_size(const sim_job *job, size_t host, const char *path)
{
    const sim_node *file = sim_disk_find(in_store(job, host, path));
    const sim_node *folder =
        sim_disk_find(weir_arena_format(job->arena, "%s/..", in_store(job, host, path)));
    return file && !file->is_folder && !folder->dirty.size
               ? WEIR_MIN(file->bytes.size, file->durable.size)
               : 0;
}

bool sim_damage_copy(const sim_job *job, size_t host)
{
    const char *path = "";
    sim_node *node = sim_disk_find(in_store(job, host, path));
    for (size_t count; node && node->entries.size;) {
        const sim_entry *entries = sim_folder_list(node, &count), *one = &entries[sim_below(count)];
        path = weir_arena_format(job->arena, "%s/%s", path, one->name);
        node = one->node;
    }
    size_t size = durable_size(job, host, path), copied = 0;
    for (size_t other = 0; other < job->host_count; other++)
        copied = other == host ? copied : WEIR_MAX(copied, durable_size(job, other, path));
    if (!size || !copied || !can_spare(job))
        return false;
    size_t offset = sim_below(WEIR_MIN(size, copied));
    SIM_NOTE("damages byte %zu of %zu in %s", offset, size, in_store(job, host, path));
    sim_file_damage(node, offset);
    loser = sim_host_name(host);
    return true;
}

static bool is_only_holder(const sim_group *group)
{
    weir_holders holders = weir_holders_find(sim_etcd_registry(), group->name);
    for (size_t i = 0; i < holders.count; i++)
        if (holders.items[i].standing == WEIR_HOLDER_WHOLE &&
            strcmp(holders.items[i].host, loser) != 0)
            return false;
    return true;
}

void sim_losses_excuse(const sim_job *job, const char *message)
{
    if (!loser || !(strstr(message, "no good copy") || strstr(message, " lost every copy") ||
                    strstr(message, " lost the only copy")))
        return;
    for (size_t i = 0; i < job->groups.count; i++) {
        if (is_only_holder(&job->groups.items[i])) {
            sim_count("runs that rightly stopped", 1);
            sim_pass();
        }
    }
}
