#include "coordination/config/settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    size_t offset;
    weir_option_type type;
} field;

#define FIELD(name, type)                                        \
    {                                                            \
#name, offsetof(weir_settings, name), WEIR_OPTION_##type \
    }

static const field fields[] = {
    FIELD(host, TEXT),
    FIELD(address, TEXT),
    FIELD(port, INTEGER),
    FIELD(workers, INTEGER),
    FIELD(cpus, TEXT),
    FIELD(relay, FLAG),
    FIELD(store_id, TEXT),
    FIELD(folder, TEXT),
    FIELD(etcd.cluster, TEXT),
    FIELD(etcd.urls, LIST),
    FIELD(etcd.keys_folder, TEXT),
    FIELD(etcd.managed, FLAG),
    FIELD(client_url, TEXT),
    FIELD(peer_url, TEXT),
    FIELD(founders, LIST),
    FIELD(restart.enabled, FLAG),
    FIELD(restart.retries, INTEGER),
    FIELD(restart.interval_ns, INTEGER),
    FIELD(restart.hung_ns, INTEGER),
    FIELD(host_timeout_ns, INTEGER),
    FIELD(on_event, TEXT),
    FIELD(library_folder, TEXT),
    FIELD(only_group, TEXT),
    FIELD(state_store, TEXT),
    FIELD(state_epoch, INTEGER),
    FIELD(log_bytes, INTEGER),
    FIELD(log_files, INTEGER),
    FIELD(json_log, FLAG),
    FIELD(console.enabled, FLAG),
    FIELD(console.address, TEXT),
    FIELD(console.names, LIST),
    FIELD(roster_fd, INTEGER),
    FIELD(report_fd, INTEGER),
    FIELD(event_fd, INTEGER),
    FIELD(etcd_output_fd, INTEGER),
};

const char *weir_endpoint_name(weir_arena *arena, const char *address, int64_t port)
{
    return strchr(address, ':') ? weir_arena_format(arena, "[%s]:%" PRId64, address, port)
                                : weir_arena_format(arena, "%s:%" PRId64, address, port);
}

const char *weir_settings_endpoint(const weir_settings *self, weir_arena *arena, int64_t offset)
{
    return weir_endpoint_name(arena, self->address, self->port ? self->port + offset : 0);
}

const char *weir_settings_reach(const weir_settings *self, weir_arena *arena, const char *endpoint)
{
    return self->relay ? weir_arena_format(arena, "%s" WEIR_VIA "%s", endpoint,
                                           weir_settings_endpoint(self, arena, 0))
                       : endpoint;
}

weir_transport *weir_settings_listen(const weir_settings *self, int64_t offset, weir_error *err)
{
    weir_arena *arena = weir_arena_new();
    weir_transport_options options = {.cluster = self->etcd.cluster,
                                      .listen = weir_settings_endpoint(self, arena, offset),
                                      .keys_folder = self->etcd.keys_folder};
    weir_transport *transport = weir_transport_new(&options, err);
    weir_arena_destroy(&arena);
    return transport;
}

static json_t *encode(const field *one, const void *value)
{
    switch (one->type) {
    case WEIR_OPTION_FLAG:
        return json_boolean(*(const bool *)value);
    case WEIR_OPTION_INTEGER:
        return json_integer(*(const int64_t *)value);
    case WEIR_OPTION_LIST:
        return weir_json_array(value);
    default:
        return weir_json_exact(*(const char *const *)value);
    }
}

const char *weir_settings_export(const weir_settings *self, weir_arena *arena)
{
    json_t *object = json_object();
    for (const field *one = fields; one < fields + WEIR_LENGTH(fields); one++)
        json_object_set_new(object, one->name, encode(one, (const char *)self + one->offset));
    char *text = json_dumps(object, JSON_COMPACT);
    const char *variable = weir_arena_format(arena, WEIR_SETTINGS_VARIABLE "=%s", text);
    free(text);
    json_decref(object);
    return variable;
}

static void decode(weir_arena *arena, const field *one, const json_t *object, void *value)
{
    const json_t *json = json_object_get(object, one->name);
    switch (one->type) {
    case WEIR_OPTION_FLAG:
        *(bool *)value = json_is_true(json);
        break;
    case WEIR_OPTION_INTEGER:
        *(int64_t *)value = json_integer_value(json);
        break;
    case WEIR_OPTION_LIST:
        *(weir_strings *)value = weir_json_strings(arena, object, one->name);
        break;
    default:
        *(const char **)value = weir_json_read_exact(arena, json);
    }
}

bool weir_settings_import(weir_arena *arena, weir_settings *out, weir_error *err)
{
    const char *text = getenv(WEIR_SETTINGS_VARIABLE);
    json_t *object = text ? json_loads(text, 0, NULL) : NULL;
    *out = (weir_settings){0};
    for (const field *one = fields; one < fields + WEIR_LENGTH(fields); one++)
        decode(arena, one, object, (char *)out + one->offset);
    json_decref(object);
    if (out->host && out->roster_fd && out->etcd.urls.count)
        return true;
    weir_fail(err, "this command is for a host's manager to run");
    return weir_error_hint(err, "\"weir up\" starts a host");
}
