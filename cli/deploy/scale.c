/* cli/deploy/scale.c: `weir scale`. It plans the job that is deployed, whatever the cluster file
 * now says.
 */
#include <stdlib.h>

#include "cli/deploy/deploy.h"
#include "cli/deploy/succession.h"
#include "coordination/leader/handover.h"
#include "node/worker/service/job_record.h"

typedef struct {
    weir_cluster_choice cluster;
    bool drop_state;
} scale_settings;

typedef struct {
    const char *name;
    int64_t revision, change; /* of the records that it was planned from */
    json_t *record;           /* NULL once it has been proposed, or if there is nothing to do */
} order;

static bool check_losses(const weir_deployment *group, const weir_succession *succession,
                         const scale_settings *settings, weir_error *err)
{
    if (succession->kind != WEIR_SUCCESSION_AFRESH &&
        (succession->losses.count == 0 || settings->drop_state))
        return true;
    weir_buffer losses = {0};
    weir_succession_spell_losses(succession, &losses);
    weir_fail(err, "scaling group \"%s\" would drop %s", group->name, weir_buffer_string(&losses));
    weir_buffer_free(&losses);
    return weir_error_hint(
        err, succession->kind == WEIR_SUCCESSION_AFRESH
                 ? "set its parallelism in the cluster file, and deploy with --drop-state"
                 : "--drop-state allows that");
}

static bool plan(const weir_cluster *cluster, const weir_invocation *call, int64_t count,
                 order *out, weir_error *err)
{
    const weir_config *config = cluster->layout.config;
    const char *libraries = weir_config_path(config, cluster->arena, config->plugin_dir);
    weir_deployment group = weir_deployment_find(cluster->registry, out->name);
    const json_t *target = weir_handover_target(&group);
    *out = (order){out->name, group.wanted.revision, group.change.revision, NULL};
    weir_spec spec;
    if (weir_json_number(target, "parallelism") == count)
        return true;
    if (group.outcome.value)
        return weir_fail(err, "group \"%s\" has %s, so there is nothing to scale", group.name,
                         weir_group_state_name(weir_deployment_state(&group, cluster->registry)));
    if (!weir_job_record_read(cluster->arena, target, &spec, err))
        return false;
    spec.readers = spec.readers ? spec.readers : WEIR_MAX(spec.parallelism, 1);
    spec.parallelism = count;
    weir_group *scaled = weir_job_record_plan(&spec, libraries, err);
    if (!scaled)
        return false;
    spec.library_folder = "."; /* Each host has its own. */
    out->record = weir_job_record_rescale(target, scaled);
    weir_succession succession =
        weir_succession_judge(cluster->arena, &group, out->record, scaled, libraries);
    weir_group_destroy(&scaled);
    return check_losses(&group, &succession, call->settings, err);
}

static bool propose(void *context, const weir_registry *registry, weir_transaction *out,
                    weir_error *err)
{
    const order *self = context;
    weir_deployment group = weir_deployment_find(registry, self->name);
    if (group.wanted.revision == self->revision && group.change.revision == self->change)
        weir_handover_propose(&group, json_incref(self->record), out);
    else if (!json_equal(weir_handover_target(&group), self->record))
        return weir_fail(err, "group \"%s\" was changed by someone else meanwhile", self->name);
    return true;
}

static bool read_count(const char *text, int64_t *count, weir_error *err)
{
    char *end;
    *count = strtoll(text, &end, 10);
    return (end != text && !*end && *count >= 1 && *count <= WEIR_MOST_PARALLELISM) ||
           weir_fail(err, "the parallelism must be from 1 to %d, not \"%s\"", WEIR_MOST_PARALLELISM,
                     text);
}

static weir_exit scale_group(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    order self = {0};
    int64_t count;
    if (!read_count(call->operands.items[1], &count, err))
        return WEIR_EXIT_MISTAKE;
    weir_exit status = weir_cluster_find_group(cluster, call, &self.name, err);
    if (status == WEIR_EXIT_DONE && !plan(cluster, call, count, &self, err))
        status = WEIR_EXIT_MISTAKE;
    if (status == WEIR_EXIT_DONE &&
        ((self.record && !weir_cluster_change(cluster, propose, &self, err)) ||
         !weir_await_start(cluster, self.name, err)))
        status = WEIR_EXIT_FAILED;
    json_decref(self.record);
    return status;
}

WEIR_CLUSTER_COMMAND(run_scale, scale_group)

static const weir_option options[] = {
    WEIR_CONFIG_OPTION(scale_settings),
    {.name = "drop-state",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(scale_settings, drop_state),
     .help = "allow it even if some state cannot be divided anew"},
};

const weir_command weir_command_scale = {
    .name = "scale",
    .operands = "GROUP N",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "changes a running group's parallelism, and keeps its state",
    .details = "Publishers and subscribers carry on meanwhile. The next deploy goes back to the\n"
               "parallelism in the cluster file, so change it there too.",
    .examples = "weir scale totals 6\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(scale_settings),
    .run = run_scale,
};
