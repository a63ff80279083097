#include "node/worker/service/job_record.h"

#include "coordination/registry/deployment.h"

json_t *weir_job_record(const weir_group *group)
{
    weir_buffer spec = {0};
    weir_spec_encode(group->spec, &spec);
    json_t *record = json_pack("{so so}", "spec", weir_json_base64(spec.bytes, spec.size), "stages",
                               weir_deployment_stages(weir_plan_topology(group->plan)));
    weir_buffer_free(&spec);
    if (group->spec->lossy)
        json_object_set_new(record, "lossy", json_true());
    return record;
}

bool weir_job_record_read(weir_arena *arena, const json_t *record, weir_spec *out, weir_error *err)
{
    weir_text bytes;
    if (!weir_json_read_base64(arena, json_object_get(record, "spec"), &bytes))
        return weir_fail(err, "the group's record in etcd is damaged");
    return weir_spec_decode(arena, bytes, out, err);
}

weir_group *weir_job_record_plan(weir_spec *spec, const char *library_folder, weir_error *err)
{
    if (library_folder) {
        spec->library_folder = library_folder;
        spec->confine_libraries = true;
    }
    weir_group *group = weir_group_new(spec, err);
    if (group && !weir_group_stage(group, err))
        weir_group_destroy(&group);
    return group;
}

json_t *weir_job_record_rescale(const json_t *record, const weir_group *group)
{
    json_t *scaled = json_deep_copy(record);
    json_object_update_new(scaled, weir_job_record(group));
    json_object_set_new(scaled, "parallelism", json_integer(group->spec->parallelism));
    WEIR_JSON_EACH (stage, json_object_get(scaled, "stages")) {
        const json_t *old = json_array_get(json_object_get(record, "stages"), stage_index);
        const json_t *pins = json_object_get(old, "hosts");
        json_t *hosts = json_object_get(stage, "hosts");
        for (size_t i = 0; json_array_size(pins) && i < json_array_size(hosts); i++)
            json_array_set(hosts, i, json_array_get(pins, i % json_array_size(pins)));
    }
    return scaled;
}
