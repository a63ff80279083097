/* An instance runs on the host that has its files, so files on several hosts need several. */
#include "cli/deploy/bundle_files.h"
#include "coordination/registry/deployment.h"

static bool on_several_hosts(const weir_bundle *self, bool inputs_only)
{
    const weir_host_config *only = NULL;
    for (size_t i = 0; i < self->files.count; i++) {
        const weir_bundle_file *file = &self->files.items[i];
        if (!file->host || (inputs_only && file->kind != WEIR_PORT_INPUT))
            continue;
        if (only && file->host != only)
            return true;
        only = file->host;
    }
    return false;
}

/* One input with an instance for each partition is spread well as it is, and its rows can then be
 * filtered and aggregated where they are read. */
static bool inputs_clash(const weir_bundle *self)
{
    const weir_bundle_file *first = NULL;
    bool clash = false;
    for (size_t i = 0; i < self->files.count; i++) {
        const weir_bundle_file *file = &self->files.items[i];
        if (!file->host || file->kind != WEIR_PORT_INPUT)
            continue;
        first = first ? first : file;
        clash =
            clash || file->id != first->id || (int64_t)file->partition >= self->config->parallelism;
    }
    return clash && on_several_hosts(self, true);
}

/* Whether every instance of a stage would be drawn to one host, each by a file of its own. */
static bool crowds_a_host(const weir_bundle *self)
{
    bool divided = false;
    for (size_t i = 0; i < self->files.count; i++) {
        const weir_bundle_file *file = &self->files.items[i];
        divided |=
            file->host && file->kind == WEIR_PORT_OUTPUT && weir_output_is_divided(file->uri);
    }
    return divided && self->config->parallelism > 1 && self->cluster->hosts.count > 1;
}

bool weir_bundle_set_apart(weir_bundle *self)
{
    if (!on_several_hosts(self, false) && !crowds_a_host(self))
        return false;
    bool clash = inputs_clash(self);
    for (size_t i = 0; i < self->files.count; i++) {
        const weir_bundle_file *file = &self->files.items[i];
        if (file->host && file->kind == WEIR_PORT_INPUT)
            self->spec.inputs.items[file->id].apart = clash;
        else if (file->host)
            self->spec.outputs.items[file->id].apart = true;
    }
    return true;
}

static bool opens(const weir_bundle *self, const weir_instance *instance,
                  const weir_bundle_file *file)
{
    size_t count;
    bool in = file->kind == WEIR_PORT_INPUT;
    const weir_port *ports =
        in ? weir_instance_feeds(instance, &count) : weir_instance_drains(instance, &count);
    /* An input with one feed reads all its files there. */
    bool whole = in && self->group->job.inputs[file->id].partition_count == 1;
    for (size_t i = 0; i < count; i++)
        if (ports[i].kind == file->kind && ports[i].id == file->id &&
            (whole || ports[i].peer == file->partition))
            return true;
    return false;
}

static bool pin_file(weir_bundle *self, const weir_bundle_file *file, size_t stage, size_t index,
                     weir_error *err)
{
    if (file->kind == WEIR_PORT_OUTPUT && file->path)
        json_array_append_new(json_object_get(self->record, "outputs"),
                              json_pack("{so sb sI sI}", "path", weir_json_exact(file->path),
                                        "shared", !file->host, "stage", (json_int_t)stage, "index",
                                        (json_int_t)index));
    const char *other = file->host ? weir_deployment_pin(json_object_get(self->record, "stages"),
                                                         stage, index, file->host->name)
                                   : NULL;
    if (!other)
        return true;
    weir_fail_at(err, file->port->span,
                 "one instance would have to open files on both \"%s\" and \"%s\"", other,
                 file->host->name);
    return weir_error_hint(
        err,
        "only a stream that has a time column, and no idle option, can be read on several hosts");
}

static bool pin_instance(weir_bundle *self, size_t stage, size_t index, weir_error *err)
{
    weir_budget budget = {.limit_bytes = SIZE_MAX};
    weir_instance_host host = {.budget = &budget};
    weir_instance *instance = weir_instance_new(self->group->plan, stage, index, &host, err);
    bool ok = instance != NULL;
    for (size_t i = 0; ok && i < self->files.count; i++)
        if (opens(self, instance, &self->files.items[i]))
            ok = pin_file(self, &self->files.items[i], stage, index, err);
    weir_instance_destroy(&instance);
    return ok;
}

bool weir_bundle_pin(weir_bundle *self, weir_error *err)
{
    const weir_topology *topology = weir_plan_topology(self->group->plan);
    for (size_t stage = 0; self->files.count && stage < topology->stage_count; stage++)
        for (size_t index = 0; index < topology->stages[stage].instance_count; index++)
            if (!pin_instance(self, stage, index, err))
                return false;
    return true;
}
