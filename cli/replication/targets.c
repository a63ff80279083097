#include "cli/replication/targets.h"

#include <string.h>

#include "core/disk.h"
#include "core/time_text.h"
#include "node/adapters/module.h"

bool weir_targets_add(weir_targets *self, weir_arena *arena, const char *uri, weir_error *err)
{
    weir_target *one = WEIR_NEW(arena, weir_target, 1);
    weir_endpoint *endpoint = &one->endpoint;
    if (!weir_endpoint_for_output(arena, uri, endpoint, err))
        return false;
    if (!endpoint->output_plugin || !endpoint->output_plugin->database)
        return weir_fail(err, "%s is not a database", endpoint->name);
    for (size_t i = 0; i < self->count; i++)
        if (strcmp(self->items[i]->endpoint.name, endpoint->name) == 0)
            return true;
    WEIR_PUSH(arena, *self, one);
    return true;
}

bool weir_targets_offer(weir_targets *self, weir_arena *arena, const char *uri, weir_error *err)
{
    weir_uri parts;
    if (!weir_uri_parse(arena, uri, &parts, err))
        return false;
    return (strcmp(parts.scheme, "postgresql") != 0 && strcmp(parts.scheme, "sqlite") != 0) ||
           weir_targets_add(self, arena, uri, err);
}

static bool fail(const weir_target *self, weir_error *err)
{
    weir_call_may_pass(self->call);
    *err = self->call->error;
    return weir_error_prefix(err, "%s", self->endpoint.name);
}

bool weir_target_list(weir_target *self, const char *plugin_folder, size_t most,
                      weir_exception_visitor *visit, void *context, weir_error *err)
{
    const weir_endpoint *endpoint = &self->endpoint;
    if (endpoint->file && !weir_disk_look(endpoint->file).exists) {
        weir_fail(err, "%s: there is no such file on this host", endpoint->name);
        return weir_error_hint(err, "run this on the host that writes it");
    }
    const weir_dialect *dialect =
        weir_module_find_symbol(endpoint->uri.scheme, WEIR_DIALECT_SYMBOL, err);
    if (!dialect || !(self->call = weir_call_open(endpoint, err)))
        return false;
    if (!(self->database = dialect->connect(&self->call->face, NULL, 0)))
        return fail(self, err);
    self->exceptions = weir_exceptions_new(self->database, plugin_folder);
    return weir_exceptions_list(self->exceptions, most, visit, context) || fail(self, err);
}

bool weir_target_count(weir_target *self, int64_t *out, weir_error *err)
{
    return weir_exceptions_count(self->exceptions, out) || fail(self, err);
}

bool weir_target_resolve(weir_target *self, int64_t id, bool retry, weir_resolution *out,
                         weir_error *err)
{
    return weir_exceptions_resolve(self->exceptions, id, retry, out) || fail(self, err);
}

void weir_target_leave(weir_target *self)
{
    weir_exceptions_destroy(&self->exceptions);
    if (self->database)
        self->database->dialect->close(self->database);
    self->database = NULL;
    weir_call_destroy(&self->call);
}

json_t *weir_exception_json(const weir_target *target, const weir_exception *exception)
{
    return json_pack(
        "{sI so so so so ss so? so?}", "id", (json_int_t)exception->id, "target",
        weir_json_string(target->endpoint.name), "table", weir_json_string(exception->table),
        "operation", weir_json_string(exception->operation), "key",
        weir_json_string(exception->key), "time", weir_time_name(exception->time).text, "row",
        exception->row ? json_loads(exception->row, JSON_ALLOW_NUL, NULL) : NULL, "error",
        weir_json_string(exception->error));
}
