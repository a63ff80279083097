/* What can be told of a cluster's files before anything runs. */
#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/deploy/bundle_files.h"
#include "node/adapters/vet.h"
#include "node/taps/partition.h"

/* The same text for every name of a file, as far as this machine can tell. */
static const char *identify(weir_arena *arena, const char *path, const weir_host_config *elsewhere)
{
    struct stat status;
    if (elsewhere)
        return weir_arena_format(arena, "%s %s", elsewhere->address, path);
    if (stat(path, &status) == 0)
        return weir_arena_format(arena, "%jx:%jx", (uintmax_t)status.st_dev,
                                 (uintmax_t)status.st_ino);
    if (stat(dirname(weir_arena_string(arena, path)), &status) != 0)
        return path;
    return weir_arena_format(arena, "%jx:%jx/%s", (uintmax_t)status.st_dev,
                             (uintmax_t)status.st_ino, basename(weir_arena_string(arena, path)));
}

/* `users` says, for each file, what it is already. Inputs are claimed before any output. */
static bool claim(json_t *users, const weir_bundle *bundle, const weir_bundle_file *file,
                  weir_error *err)
{
    struct stat status;
    weir_endpoint endpoint = {.file = file->path};
    if (!file->path && !weir_bundle_file_resolve(bundle->arena, file, &endpoint, err))
        return false;
    const char *path = endpoint.follow ? endpoint.file : file->path;
    if (!path ||
        (weir_bundle_file_is_here(file) && stat(path, &status) == 0 && S_ISCHR(status.st_mode)))
        return true; /* Such as /dev/null. */
    const char *key =
        identify(bundle->arena, path, weir_bundle_file_is_here(file) ? NULL : file->host);
    const char *other = json_string_value(json_object_get(users, key));
    if (other && file->kind == WEIR_PORT_OUTPUT) {
        weir_fail_at(err, file->port->span, "\"%s\" cannot be an output: it is also %s", file->path,
                     other);
        return weir_error_hint(err, "give each a file of its own");
    }
    json_object_set_new_nocheck(
        users, key,
        weir_json_string(weir_arena_format(bundle->arena, "the %s \"%s\" of group \"%s\"",
                                           weir_port_noun(file->kind), file->port->name,
                                           bundle->config->name)));
    return true;
}

static bool claim_all(json_t *users, const weir_bundles *bundles, weir_port_kind kind,
                      weir_error *err)
{
    for (const weir_bundle *one = bundles->items; one < bundles->items + bundles->count; one++)
        for (size_t i = 0; i < one->files.count; i++)
            if (one->files.items[i].kind == kind && !claim(users, one, &one->files.items[i], err))
                return false;
    return true;
}

/* Within a group. One group may well read the topic or table that another writes. */
static bool check_plugin_clashes(const weir_bundle *self, weir_error *err)
{
    weir_endpoint *endpoints = WEIR_NEW(self->arena, weir_endpoint, self->files.count);
    for (size_t i = 0; i < self->files.count; i++) {
        const weir_bundle_file *file = &self->files.items[i];
        if (!file->path && !weir_bundle_file_resolve(self->arena, file, &endpoints[i], err))
            return false;
        const char *identity = file->path ? NULL : weir_uri_identity(self->arena, &endpoints[i]);
        for (size_t j = 0; identity && j < i; j++) {
            const weir_bundle_file *other = &self->files.items[j];
            bool apart = !weir_endpoint_is_remote(&endpoints[i]) && other->host != file->host;
            if (!other->path && !apart && weir_uri_clash(&endpoints[i], &endpoints[j]) &&
                strcmp(identity, weir_uri_identity(self->arena, &endpoints[j])) == 0)
                return weir_fail_at(err, file->port->span,
                                    "\"%s\" cannot be an %s: it is also the %s \"%s\"", identity,
                                    weir_port_noun(file->kind), weir_port_noun(other->kind),
                                    other->port->name);
        }
    }
    return true;
}

bool weir_bundles_check_clashes(const weir_bundles *bundles, weir_error *err)
{
    json_t *users = json_object();
    for (const weir_bundle *one = bundles->items; one < bundles->items + bundles->count; one++) {
        json_object_set_new_nocheck(users, identify(one->arena, one->cluster->path, NULL),
                                    json_string("the cluster file"));
        json_object_set_new_nocheck(users, identify(one->arena, one->config->cql, NULL),
                                    json_string("a CQL file"));
    }
    bool ok = claim_all(users, bundles, WEIR_PORT_INPUT, err) &&
              claim_all(users, bundles, WEIR_PORT_OUTPUT, err);
    json_decref(users);
    for (size_t i = 0; ok && i < bundles->count; i++)
        ok = check_plugin_clashes(&bundles->items[i], err);
    return ok;
}

static bool check_input(const weir_bundle *self, const weir_bundle_file *file,
                        const weir_endpoint *endpoint, weir_error *err)
{
    struct stat status;
    if (!file->path)
        return weir_uri_check_reading(endpoint, weir_bundle_file_input(self, file), err);
    if (!weir_bundle_file_is_here(file))
        return true;
    if (stat(file->path, &status) != 0)
        return weir_fail_errno(err, "could not read \"%s\"", file->path);
    return S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode) ||
           weir_partition_probe(endpoint, weir_bundle_file_input(self, file), err);
}

static bool check_output(const weir_bundle *self, const weir_bundle_file *file,
                         const weir_endpoint *endpoint, weir_error *err)
{
    const weir_query *queries = weir_plan_queries(self->group->plan, &(size_t){0});
    weir_schema schema = queries[self->group->job.outputs[file->id].query].schema;
    if (!weir_uri_check_writing(endpoint, schema, err))
        return false;
    return !file->path || !weir_bundle_file_is_here(file) || access(file->path, W_OK) == 0 ||
           (errno == ENOENT &&
            access(dirname(weir_arena_string(self->arena, file->path)), W_OK) == 0) ||
           weir_fail_errno(err, "could not write \"%s\"", file->path);
}

bool weir_bundle_check_files(const weir_bundle *self, weir_error *err)
{
    for (size_t i = 0; i < self->files.count; i++) {
        const weir_bundle_file *file = &self->files.items[i];
        weir_endpoint endpoint;
        if (!weir_bundle_file_resolve(self->arena, file, &endpoint, err) ||
            !(file->kind == WEIR_PORT_INPUT ? check_input : check_output)(self, file, &endpoint,
                                                                          err))
            return weir_error_place(err, file->port->span);
    }
    return true;
}

void weir_bundle_print_guarantees(const weir_bundle *self)
{
    for (size_t i = 0; self->config->delivery == WEIR_EXACTLY_ONCE && i < self->files.count; i++) {
        const weir_bundle_file *file = &self->files.items[i];
        weir_endpoint endpoint;
        if (!weir_bundle_file_resolve(self->arena, file, &endpoint, &(weir_error){0}))
            continue;
        weir_guarantee guarantee = weir_endpoint_guarantee(&endpoint);
        if (guarantee == WEIR_GUARANTEE_EXACTLY_ONCE)
            continue;
        fprintf(stderr, "note: %s \"%s\" of group \"%s\" is %s: %s\n", weir_port_noun(file->kind),
                file->port->name, self->config->name, weir_guarantee_name(guarantee),
                weir_arena_format(self->arena,
                                  guarantee == WEIR_GUARANTEE_AT_LEAST_ONCE
                                      ? "after a failure, %s may repeat some records"
                                      : "in a failure, %s may lose what is on its way",
                                  endpoint.name));
    }
}
