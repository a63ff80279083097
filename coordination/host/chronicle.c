#include "coordination/host/chronicle.h"

#include "core/system.h"

enum { MOST_EVENTS = 25 };

static void forget_old(weir_chronicle *self)
{
    while (json_array_size(self->events) > MOST_EVENTS)
        json_array_remove(self->events, 0);
}

void weir_chronicle_add(weir_chronicle *self, const weir_event *event)
{
    if (!self->events)
        self->events = json_array();
    json_array_append_new(self->events,
                          json_pack("{sI ss ss so sb}", "time", weir_wall_time(), "kind",
                                    event->kind, "subject", event->subject, "message",
                                    weir_json_string(event->message), "trouble", event->trouble));
    forget_old(self);
    self->unwritten = true;
}

void weir_chronicle_write(weir_chronicle *self, weir_session *session)
{
    const weir_registry *registry = weir_session_registry(session);
    if (!self->unwritten || !weir_registry_loaded(registry))
        return;
    const json_t *record = weir_registry_find(registry, WEIR_KEY_EVENTS, self->host).value;
    WEIR_JSON_EACH (earlier, self->continued ? NULL : json_object_get(record, "events"))
        json_array_insert(self->events, earlier_index, earlier);
    forget_old(self);
    weir_session_record(session, WEIR_KEY_EVENTS, self->host,
                        json_pack("{sO}", "events", self->events));
    self->continued = true;
    self->unwritten = false;
}

void weir_chronicle_free(weir_chronicle *self)
{
    json_decref(self->events);
    self->events = NULL;
}
