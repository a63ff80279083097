/* node/worker/sinks/sink.c: chooses the sink for an output. One that cannot write takes no more
 * rows, which holds up the instance and in the end the inputs. */
#include "core/disk.h"
#include "node/adapters/file/rotation.h"
#include "node/worker/sinks/sinks.h"

static bool is_regular(const char *path)
{
    weir_disk_entry entry = weir_disk_look(path);
    return entry.regular || !entry.exists;
}

weir_pump *weir_sink_new(weir_share_site *site, weir_instance *instance, size_t drain,
                         weir_error *err)
{
    const weir_port *port = &weir_instance_drains(instance, &(size_t){0})[drain];
    if (port->id >= site->group->job.output_count - site->group->spec->unwritten)
        return weir_null_sink_new(site, instance, drain);
    const char *uri = weir_group_output_uris(site->group, port->id).items[port->peer];
    weir_endpoint endpoint;
    if (!weir_endpoint_for_output(site->arena, uri, &endpoint, err))
        return NULL;
    if (endpoint.output_plugin)
        return weir_plugin_sink_new(site, instance, drain, err);
    const char *path = endpoint.uri.path;
    bool kept = weir_rotation_is_set(weir_rotation_of(&endpoint)) ||
                (site->checkpointer && path && is_regular(path));
    return (kept ? weir_file_sink_new : weir_pipe_sink_new)(site, instance, drain, &endpoint, err);
}
