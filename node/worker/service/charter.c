#include "node/worker/service/charter.h"

#include <string.h>

#include "node/worker/service/job_record.h"

static bool check_agreement(const weir_charter *self, const weir_deployment *deployment,
                            weir_error *err)
{
    const weir_topology *topology = weir_plan_topology(self->group->plan);
    const json_t *stages = json_object_get(deployment->placement.value, "stages");
    bool agreed = json_array_size(stages) == topology->stage_count;
    for (size_t i = 0; agreed && i < topology->stage_count; i++)
        agreed = json_array_size(json_array_get(stages, i)) == topology->stages[i].instance_count;
    if (agreed)
        return true;
    weir_fail(err, "worker %s plans this group differently from the command that deployed it",
              self->home->name);
    return weir_error_hint(err, "run the same version of weir on every host");
}

bool weir_charter_read(weir_charter *self, const weir_deployment *deployment, weir_error *err)
{
    const weir_settings *settings = self->home->settings;
    if (settings->only_group &&
        (deployment->ancestor.value ||
         strcmp(settings->only_group, weir_json_digest(self->arena, deployment->wanted.value)) !=
             0))
        return weir_fail(err, "something else has changed the job in the temporary cluster's etcd");
    return weir_job_record_read(self->arena, deployment->wanted.value, &self->spec, err);
}

bool weir_charter_plan(weir_charter *self, const weir_deployment *deployment, weir_error *err)
{
    const weir_settings *settings = self->home->settings;
    if (!(self->group = weir_job_record_plan(&self->spec, settings->library_folder, err)) ||
        !check_agreement(self, deployment, err))
        return false;
    return !deployment->ancestor.value ||
           (weir_job_record_read(self->arena, deployment->ancestor.value, &self->earlier_spec,
                                 err) &&
            (self->earlier =
                 weir_job_record_plan(&self->earlier_spec, settings->library_folder, err)));
}

void weir_charter_free(weir_charter *self)
{
    weir_group_destroy(&self->group);
    weir_group_destroy(&self->earlier);
}
