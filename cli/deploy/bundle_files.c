#include "cli/deploy/bundle_files.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "coordination/config/address.h"
#include "coordination/folder.h"
#include "coordination/registry/deployment.h"
#include "node/adapters/expand.h"
#include "node/taps/partition.h"

enum { MOST_TABLE_BYTES = 1 << 20, MOST_TABLES_BYTES = 4 << 20 };

static const char *noun(weir_port_kind kind)
{
    return kind == WEIR_PORT_INPUT ? "input" : "output";
}

static const weir_input *input_of(const weir_bundle *self, const weir_bundle_file *file)
{
    return &weir_plan_inputs(self->group->plan, &(size_t){0})[file->id];
}

static bool is_here(const weir_bundle_file *file)
{
    return !file->host || weir_address_is_local(file->host->address);
}

static bool resolve(weir_arena *arena, const weir_bundle_file *file, weir_endpoint *out,
                    weir_error *err)
{
    return file->kind == WEIR_PORT_INPUT ? weir_endpoint_for_input(arena, file->uri, out, err)
                                         : weir_endpoint_for_output(arena, file->uri, out, err);
}

static bool pack_table(weir_bundle *self, const weir_bundle_file *file, weir_error *err)
{
    json_t *tables = json_object_get(self->record, "tables");
    weir_text bytes;
    bool ok = weir_read_small_file(self->arena, file->path, MOST_TABLE_BYTES, &bytes, err);
    size_t total = ok ? bytes.size : 0;
    WEIR_JSON_EACH (table, tables)
        total += json_string_length(json_object_get(table, "bytes")) / 4 * 3;
    if (ok && total > MOST_TABLES_BYTES)
        ok = weir_fail(err, "the group's tables come to more than %s",
                       weir_size_name(MOST_TABLES_BYTES).text);
    if (!ok)
        return weir_error_hint(err, "a small table is sent to every host; for another, name its "
                                    "host or say shared = true");
    json_array_append_new(tables, json_pack("{so sI so}", "table",
                                            weir_json_exact(input_of(self, file)->name),
                                            "partition", (json_int_t)file->partition, "bytes",
                                            weir_json_base64(bytes.bytes, bytes.size)));
    return true;
}

/* Only a file that has no adapter's thread behind it has a path here. */
static const char *plain_path(const weir_endpoint *endpoint)
{
    return endpoint->adapter ? endpoint->file : NULL;
}

static bool add_file(weir_bundle *self, weir_bundle_file file, weir_strings *uris, weir_error *err)
{
    weir_endpoint endpoint;
    if (!resolve(self->arena, &file, &endpoint, err))
        return false;
    file.path = plain_path(&endpoint);
    if (file.kind == WEIR_PORT_INPUT)
        file.partition = uris->count;
    else
        file.id += uris->count;
    WEIR_PUSH(self->arena, *uris, file.uri);
    WEIR_PUSH(self->arena, self->files, file);
    return !file.path || file.host || file.port->shared || pack_table(self, &file, err);
}

/* Each share has a position of its own, so a group that goes on keeps those that it began with. */
static weir_strings deployed_shares(const weir_bundle *self, const weir_bundle_file *file)
{
    weir_strings shares = {0};
    for (size_t i = 0; self->deployed && i < self->deployed->inputs.count; i++) {
        const weir_spec_input *input = &self->deployed->inputs.items[i];
        for (size_t u = 0; u < input->uris.count; u++)
            if (strcasecmp(input->stream, input_of(self, file)->name) == 0 &&
                weir_uri_is_share(input->uris.items[u], file->uri))
                WEIR_PUSH(self->arena, shares, input->uris.items[u]);
    }
    return shares;
}

static bool add_on_host(weir_bundle *self, weir_bundle_file file, weir_strings *uris,
                        weir_error *err)
{
    if (file.host)
        file.uri = weir_uri_fill(self->arena, file.uri, "{host}", file.host->name);
    if (file.kind == WEIR_PORT_OUTPUT)
        return add_file(self, file, uris, err);
    weir_endpoint endpoint;
    if (!resolve(self->arena, &file, &endpoint, err))
        return false;
    if (!is_here(&file) && weir_uri_is_pattern(&endpoint)) {
        weir_fail(err, "a pattern for files on another machine is not built yet");
        return weir_error_hint(err, "list the files, or add ?follow=true");
    }
    bool splits = endpoint.input_plugin && endpoint.input_plugin->split;
    weir_strings parts = splits ? deployed_shares(self, &file) : (weir_strings){0};
    bool ok = parts.count || weir_uri_expand(self->arena, file.uri,
                                             (size_t)self->config->parallelism, &parts, err);
    for (size_t i = 0; ok && i < parts.count; i++) {
        file.uri = parts.items[i];
        ok = add_file(self, file, uris, err);
    }
    return ok;
}

/* Whether it is one thing, whichever host reaches it. */
static bool is_remote(const weir_endpoint *endpoint)
{
    return endpoint->facts && !endpoint->facts->local && !endpoint->file;
}

static bool check_uri(const weir_bundle_file *file, const weir_endpoint *endpoint, weir_error *err)
{
    const char *secret = weir_uri_held_secret(endpoint);
    if (secret) {
        weir_fail(err, "%s: the %s cannot be in the URI, which is stored in etcd", endpoint->name,
                  secret);
        return weir_error_hint(err, "give %s_file=PATH or %s_env=VARIABLE, which each host reads",
                               secret, secret);
    }
    if (endpoint->adapter && !endpoint->file) {
        weir_fail(err, "a cluster has no standard %s", noun(file->kind));
        return weir_error_hint(err, "use \"weir %s\"",
                               file->kind == WEIR_PORT_INPUT ? "pub" : "sub");
    }
    if (is_remote(endpoint) && file->port->hosts.count > 1 && !strstr(file->uri, "{host}")) {
        weir_fail(err, "%s is the same from every host, so each would repeat the others",
                  endpoint->name);
        return weir_error_hint(err, "name one host or none, or put {host} in the URI");
    }
    return true;
}

bool weir_bundle_add_files(weir_bundle *self, const weir_port_config *port, weir_port_kind kind,
                           size_t id, const char *uri, weir_strings *uris, weir_error *err)
{
    const weir_config *cluster = self->cluster;
    const weir_host_config *first = cluster->hosts.items;
    WEIR_ASSERT(first);
    weir_bundle_file file = {.port = port, .uri = uri, .kind = kind, .id = id};
    weir_endpoint endpoint;
    if (!resolve(self->arena, &file, &endpoint, err) || !check_uri(&file, &endpoint, err))
        return false;
    for (size_t i = 0; i < port->hosts.count; i++) {
        file.host = weir_config_host(cluster, port->hosts.items[i], err);
        if (!add_on_host(self, file, uris, err))
            return false;
    }
    if (port->hosts.count)
        return true;
    bool anywhere = is_remote(&endpoint) || (port->shared && endpoint.file);
    bool table = kind == WEIR_PORT_INPUT && input_of(self, &file)->is_table && endpoint.adapter;
    if (!anywhere && cluster->hosts.count == 1)
        file.host = first;
    if (file.host || anywhere || table)
        return add_on_host(self, file, uris, err);
    if (!endpoint.file) {
        weir_fail(err, "%s \"%s\" does not say on which host %s is", noun(kind), port->name,
                  endpoint.name);
        return weir_error_hint(err, "add host = %s", first->name);
    }
    weir_fail(err, "%s \"%s\" does not say which host has its files", noun(kind), port->name);
    return weir_error_hint(err, "add host = %s, or shared = true if every host sees the same ones",
                           first->name);
}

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

/* Only a staged group knows how many files an output has. */
static bool divide_outputs(weir_bundle *self, weir_error *err)
{
    for (size_t i = 0, listed = self->files.count; i < listed; i++) {
        weir_bundle_file file = self->files.items[i];
        if (file.kind != WEIR_PORT_OUTPUT)
            continue;
        weir_strings uris = weir_group_output_uris(self->group, file.id);
        for (file.partition = 0; file.partition < uris.count; file.partition++) {
            weir_endpoint endpoint;
            file.uri = uris.items[file.partition];
            if (!resolve(self->arena, &file, &endpoint, err))
                return false;
            file.path = plain_path(&endpoint);
            if (file.partition == 0)
                self->files.items[i] = file;
            else
                WEIR_PUSH(self->arena, self->files, file);
        }
    }
    return true;
}

bool weir_bundle_pin(weir_bundle *self, weir_error *err)
{
    if (!divide_outputs(self, err))
        return false;
    const weir_topology *topology = weir_plan_topology(self->group->plan);
    for (size_t stage = 0; self->files.count && stage < topology->stage_count; stage++)
        for (size_t index = 0; index < topology->stages[stage].instance_count; index++)
            if (!pin_instance(self, stage, index, err))
                return false;
    return true;
}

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
    if (!file->path && !resolve(bundle->arena, file, &endpoint, err))
        return false;
    const char *path = endpoint.follow ? endpoint.file : file->path;
    if (!path || (is_here(file) && stat(path, &status) == 0 && S_ISCHR(status.st_mode)))
        return true; /* Such as /dev/null. */
    const char *key = identify(bundle->arena, path, is_here(file) ? NULL : file->host);
    const char *other = json_string_value(json_object_get(users, key));
    if (other && file->kind == WEIR_PORT_OUTPUT) {
        weir_fail_at(err, file->port->span, "\"%s\" cannot be an output: it is also %s", file->path,
                     other);
        return weir_error_hint(err, "give each a file of its own");
    }
    json_object_set_new_nocheck(users, key,
                                weir_json_string(weir_arena_format(
                                    bundle->arena, "the %s \"%s\" of group \"%s\"",
                                    noun(file->kind), file->port->name, bundle->config->name)));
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
        if (!file->path && !resolve(self->arena, file, &endpoints[i], err))
            return false;
        const char *identity = file->path ? NULL : weir_uri_identity(self->arena, &endpoints[i]);
        for (size_t j = 0; identity && j < i; j++) {
            const weir_bundle_file *other = &self->files.items[j];
            bool apart = !is_remote(&endpoints[i]) && other->host != file->host;
            if (!other->path && !apart && weir_uri_clash(&endpoints[i], &endpoints[j]) &&
                strcmp(identity, weir_uri_identity(self->arena, &endpoints[j])) == 0)
                return weir_fail_at(err, file->port->span,
                                    "\"%s\" cannot be an %s: it is also the %s \"%s\"", identity,
                                    noun(file->kind), noun(other->kind), other->port->name);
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
        return weir_uri_check_reading(endpoint, input_of(self, file), err);
    if (!is_here(file))
        return true;
    if (stat(file->path, &status) != 0)
        return weir_fail_errno(err, "could not read \"%s\"", file->path);
    return S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode) ||
           weir_partition_probe(endpoint, input_of(self, file), err);
}

static bool check_output(const weir_bundle *self, const weir_bundle_file *file,
                         const weir_endpoint *endpoint, weir_error *err)
{
    const weir_query *queries = weir_plan_queries(self->group->plan, &(size_t){0});
    weir_schema schema = queries[self->group->job.outputs[file->id].query].schema;
    if (!weir_uri_check_writing(endpoint, schema, err))
        return false;
    return !file->path || !is_here(file) || access(file->path, W_OK) == 0 ||
           (errno == ENOENT &&
            access(dirname(weir_arena_string(self->arena, file->path)), W_OK) == 0) ||
           weir_fail_errno(err, "could not write \"%s\"", file->path);
}

bool weir_bundle_check_files(const weir_bundle *self, weir_error *err)
{
    for (size_t i = 0; i < self->files.count; i++) {
        const weir_bundle_file *file = &self->files.items[i];
        weir_endpoint endpoint;
        if (!resolve(self->arena, file, &endpoint, err) ||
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
        if (!resolve(self->arena, file, &endpoint, &(weir_error){0}))
            continue;
        weir_guarantee guarantee = weir_endpoint_guarantee(&endpoint);
        if (guarantee == WEIR_GUARANTEE_EXACTLY_ONCE)
            continue;
        fprintf(stderr, "note: %s \"%s\" of group \"%s\" is %s: %s\n", noun(file->kind),
                file->port->name, self->config->name, weir_guarantee_name(guarantee),
                weir_arena_format(self->arena,
                                  guarantee == WEIR_GUARANTEE_AT_LEAST_ONCE
                                      ? "after a failure, %s may repeat some records"
                                      : "in a failure, %s may lose what is on its way",
                                  endpoint.name));
    }
}
