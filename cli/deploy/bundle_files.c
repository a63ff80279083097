#include "cli/deploy/bundle_files.h"

#include <string.h>
#include <strings.h>

#include "coordination/config/address.h"
#include "coordination/folder.h"
#include "coordination/registry/json.h"
#include "node/adapters/expand.h"
#include "node/adapters/vet.h"

enum { MOST_TABLE_BYTES = 1 << 20, MOST_TABLES_BYTES = 4 << 20 };

const char *weir_port_noun(weir_port_kind kind)
{
    return kind == WEIR_PORT_INPUT ? "input" : "output";
}

const weir_input *weir_bundle_file_input(const weir_bundle *self, const weir_bundle_file *file)
{
    return &weir_plan_inputs(self->group->plan, &(size_t){0})[file->id];
}

bool weir_bundle_file_is_here(const weir_bundle_file *file)
{
    return !file->host || weir_address_is_local(file->host->address);
}

bool weir_bundle_file_resolve(weir_arena *arena, const weir_bundle_file *file, weir_endpoint *out,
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
    json_array_append_new(tables,
                          json_pack("{so sI so}", "table",
                                    weir_json_exact(weir_bundle_file_input(self, file)->name),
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
    if (!weir_bundle_file_resolve(self->arena, &file, &endpoint, err))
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
            if (strcasecmp(input->stream, weir_bundle_file_input(self, file)->name) == 0 &&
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
    if (!weir_bundle_file_resolve(self->arena, &file, &endpoint, err))
        return false;
    if (!weir_bundle_file_is_here(&file) && weir_uri_is_pattern(&endpoint)) {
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

bool weir_endpoint_is_remote(const weir_endpoint *endpoint)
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
        weir_fail(err, "a cluster has no standard %s", weir_port_noun(file->kind));
        return weir_error_hint(err, "use \"weir %s\"",
                               file->kind == WEIR_PORT_INPUT ? "pub" : "sub");
    }
    if (weir_endpoint_is_remote(endpoint) && file->port->hosts.count > 1 &&
        !strstr(file->uri, "{host}")) {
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
    if (!weir_bundle_file_resolve(self->arena, &file, &endpoint, err) ||
        !check_uri(&file, &endpoint, err))
        return false;
    for (size_t i = 0; i < port->hosts.count; i++) {
        file.host = weir_config_host(cluster, port->hosts.items[i], err);
        if (!add_on_host(self, file, uris, err))
            return false;
    }
    if (port->hosts.count)
        return true;
    bool anywhere = weir_endpoint_is_remote(&endpoint) || (port->shared && endpoint.file);
    bool table = kind == WEIR_PORT_INPUT && weir_bundle_file_input(self, &file)->is_table &&
                 endpoint.adapter;
    if (!anywhere && cluster->hosts.count == 1)
        file.host = first;
    if (file.host || anywhere || table)
        return add_on_host(self, file, uris, err);
    if (!endpoint.file) {
        weir_fail(err, "%s \"%s\" does not say on which host %s is", weir_port_noun(kind),
                  port->name, endpoint.name);
        return weir_error_hint(err, "add host = %s", first->name);
    }
    weir_fail(err, "%s \"%s\" does not say which host has its files", weir_port_noun(kind),
              port->name);
    return weir_error_hint(err, "add host = %s, or shared = true if every host sees the same ones",
                           first->name);
}

bool weir_bundle_divide_outputs(weir_bundle *self, weir_error *err)
{
    for (size_t i = 0, listed = self->files.count; i < listed; i++) {
        weir_bundle_file file = self->files.items[i];
        if (file.kind != WEIR_PORT_OUTPUT)
            continue;
        weir_strings uris = weir_group_output_uris(self->group, file.id);
        for (file.partition = 0; file.partition < uris.count; file.partition++) {
            weir_endpoint endpoint;
            file.uri = uris.items[file.partition];
            if (!weir_bundle_file_resolve(self->arena, &file, &endpoint, err))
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
