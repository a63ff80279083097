#include "cli/console/databases.h"

#include <stdlib.h>

#include "cli/replication/replication.h"
#include "cli/replication/targets.h"
#include "core/disk.h"
#include "node/worker/service/job_record.h"

enum { MOST_LISTED = 100 }; /* of each target's exceptions */

typedef struct {
    weir_arena *arena;
    weir_registry *registry; /* NULL if there is no source */
    weir_targets targets;
    const char *plugin_folder;
} errand;

typedef struct {
    const weir_target *target;
    json_t *listed;
} listing;

static void visit(void *context, const weir_exception *exception)
{
    listing *self = context;
    json_t *one = weir_exception_json(self->target, exception);
    /* As text, since JavaScript would round its numbers. */
    json_object_set_new(one, "row", weir_json_string(exception->row));
    json_array_append_new(self->listed, one);
}

/* A file that is not on this machine is most likely another host's, and no sign of trouble. */
static json_t *ask_target(const errand *self, weir_target *target, json_t *listed)
{
    int64_t count = 0;
    weir_error err;
    bool asked = weir_target_list(target, self->plugin_folder, MOST_LISTED, visit,
                                  &(listing){target, listed}, &err) &&
                 weir_target_count(target, &count, &err);
    bool elsewhere = target->endpoint.file && !weir_disk_look(target->endpoint.file).exists;
    weir_target_leave(target);
    return json_pack("{so so so so}", "target", weir_json_string(target->endpoint.name),
                     "reachable", elsewhere ? json_null() : json_integer(asked), "exceptions",
                     asked ? json_integer(count) : json_null(), "error",
                     weir_json_string(asked ? NULL : err.message));
}

static json_t *ask(void *context)
{
    errand *self = context;
    json_t *targets = json_array(), *exceptions = json_array();
    for (size_t i = 0; i < self->targets.count; i++)
        json_array_append_new(targets, ask_target(self, self->targets.items[i], exceptions));
    return json_pack("{so so so}", "sources",
                     self->registry ? weir_sources_describe(self->arena, self->registry, NULL)
                                    : json_array(),
                     "targets", targets, "exceptions", exceptions);
}

static void finish(void *context)
{
    errand *self = context;
    weir_registry_destroy(&self->registry);
    weir_arena_destroy(&self->arena);
    free(self);
}

static errand *new_errand(const char *plugin_folder)
{
    errand *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    self->plugin_folder = weir_arena_string(self->arena, plugin_folder);
    return self;
}

/* The job itself fails on a URI that is wrong, and says why. */
static void add_targets(errand *self, const weir_spec *spec)
{
    for (size_t i = 0; i < spec->outputs.count; i++)
        weir_targets_offer(&self->targets, self->arena,
                           weir_arena_string(self->arena, spec->outputs.items[i].uri),
                           &(weir_error){0});
}

static json_t *blank(void)
{
    return json_pack("{s[] s[] s[] sb}", "sources", "targets", "exceptions", "pending", false);
}

static json_t *put(weir_inquiry *inquiry, errand *self)
{
    if (!self->registry && self->targets.count == 0) {
        finish(self);
        weir_inquiry_clear(inquiry);
        return blank();
    }
    weir_inquiry_start(inquiry, (weir_question){ask, finish, self});
    return weir_inquiry_answer(inquiry, blank());
}

json_t *weir_databases_of_cluster(weir_inquiry *inquiry, const weir_registry *registry,
                                  const char *plugin_folder)
{
    if (!weir_inquiry_is_due(inquiry))
        return weir_inquiry_answer(inquiry, blank());
    errand *self = new_errand(plugin_folder);
    weir_listing groups = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < groups.count; i++) {
        weir_spec spec;
        if (weir_job_record_read(self->arena, groups.items[i].value, &spec, &(weir_error){0}))
            add_targets(self, &spec);
        if (!self->registry && weir_record_captures(self->arena, groups.items[i].value).count)
            self->registry = weir_registry_copy(registry);
    }
    return put(inquiry, self);
}

json_t *weir_databases_of_run(weir_inquiry *inquiry, const weir_spec *spec)
{
    if (!weir_inquiry_is_due(inquiry))
        return weir_inquiry_answer(inquiry, blank());
    errand *self = new_errand(spec->library_folder);
    add_targets(self, spec);
    return put(inquiry, self);
}
