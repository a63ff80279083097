#include "coordination/leader/bulletin.h"

#include <inttypes.h>
#include <string.h>

#include "coordination/registry/deployment.h"

typedef struct {
    const json_t *before;
    json_t *after;
    bool leading;
    weir_listener listener;
    weir_arena *arena;
} edition;

static void note(edition *self, weir_event event)
{
    json_object_set_new(self->after, event.subject, weir_json_string(event.message));
    if (self->leading && self->before &&
        !json_equal(json_object_get(self->before, event.subject),
                    json_object_get(self->after, event.subject)))
        self->listener.take(self->listener.context, &event);
}

static void note_host(edition *self, const char *name, bool up)
{
    const char *subject = weir_arena_format(self->arena, "host %s", name);
    json_t *known = json_object_get(self->before, subject);
    if (up)
        note(self, (weir_event){"host-up", subject,
                                weir_arena_format(self->arena, "%s is up", subject), false});
    else if (known && self->leading)
        note(self, (weir_event){"host-down", subject,
                                weir_arena_format(self->arena, "%s is down", subject), true});
    else if (known) /* It may have been the leader, so the news is kept for the next one. */
        json_object_set(self->after, subject, known);
}

static void note_group(edition *self, const weir_deployment *group)
{
    weir_event event = {.subject = weir_arena_format(self->arena, "group %s", group->name)};
    const json_t *error = json_object_get(group->outcome.value, "error");
    const char *what;
    if (error) {
        weir_error err;
        weir_json_read_error(error, &err);
        event.kind = "group-failed";
        event.trouble = true;
        what = weir_arena_format(self->arena, "has failed: %s", err.message);
    } else if (group->outcome.value) {
        event.kind = "group-finished";
        what = "has finished";
    } else if (group->epoch) {
        event.trouble = weir_json_flag(group->placement.value, "again");
        event.kind = event.trouble ? "group-restarted" : "group-started";
        what = weir_arena_format(self->arena, "%s, in epoch %" PRId64,
                                 event.trouble ? "starts some instances again" : "starts",
                                 group->epoch);
    } else if (group->stopped) {
        event.kind = "group-stopped";
        what = "has been stopped";
    } else {
        return;
    }
    event.message = weir_arena_format(self->arena, "%s %s", event.subject, what);
    note(self, event);
}

void weir_bulletin_follow(weir_bulletin *self, const weir_registry *registry, bool leading,
                          weir_listener listener)
{
    edition next = {self->known, json_object(), leading, listener, weir_arena_new()};
    const char *name =
        weir_json_text(weir_registry_find(registry, WEIR_KEY_LEADER, "").value, "host");
    if (name[0])
        note(&next, (weir_event){"leader", "leader",
                                 weir_arena_format(next.arena, "host %s leads", name), false});
    json_t *host;
    json_object_foreach (weir_cluster_hosts(registry), name, host)
        note_host(&next, name, weir_registry_find(registry, WEIR_KEY_HOSTS, name).value != NULL);
    weir_listing groups = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < groups.count; i++) {
        weir_deployment group = weir_deployment_find(registry, weir_record_name(&groups.items[i]));
        note_group(&next, &group);
    }
    weir_arena_destroy(&next.arena);
    json_decref(self->known);
    self->known = next.after;
}

void weir_bulletin_free(weir_bulletin *self)
{
    json_decref(self->known);
    self->known = NULL;
}
