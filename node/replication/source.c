#include "node/replication/source.h"

#include "node/adapters/call.h"
#include "node/adapters/module.h"

typedef struct {
    weir_arena *arena;
    weir_endpoint endpoint;
    weir_call *call;
    const weir_source_module *module;
} visit;

static bool arrive(visit *self, const char *uri, weir_error *err)
{
    *self = (visit){.arena = weir_arena_new()};
    return weir_endpoint_for_input(self->arena, uri, &self->endpoint, err) &&
           (self->module =
                weir_module_find_symbol(self->endpoint.uri.scheme, "weir_module_source", err)) &&
           (self->call = weir_call_open(&self->endpoint, err));
}

static bool leave(visit *self, bool ok, weir_error *err)
{
    if (!ok && self->call)
        weir_error_prefix(err, "%s", self->endpoint.name);
    weir_call_destroy(&self->call);
    weir_arena_destroy(&self->arena);
    return ok;
}

bool weir_source_check(const char *uri, weir_error *err)
{
    visit self;
    bool ok = arrive(&self, uri, err) && self.module->check(&self.call->face, err);
    return leave(&self, ok, err);
}

bool weir_source_order(const char *uri, const char *subscription, weir_order_kind order,
                       weir_error *err)
{
    visit self;
    bool ok =
        arrive(&self, uri, err) && self.module->order(&self.call->face, subscription, order, err);
    return leave(&self, ok, err);
}

bool weir_source_ask(const char *uri, weir_arena *arena, weir_source_report *out, weir_error *err)
{
    visit self;
    bool ok = arrive(&self, uri, err) && self.module->ask(&self.call->face, arena, out, err);
    return leave(&self, ok, err);
}

bool weir_source_drop(const char *uri, weir_error *err)
{
    visit self;
    bool ok = arrive(&self, uri, err) && self.module->drop(&self.call->face, err);
    return leave(&self, ok, err);
}
