#include "coordination/host/broker.h"

#include <stdlib.h>
#include <string.h>

#include "cascade/client/relay.h"
#include "coordination/host/logbook.h"
#include "coordination/registry/deployment.h"

struct weir_broker {
    const weir_settings *settings;
    const weir_registry *registry;
    weir_arena *scratch;
    weir_transport *transport;
    weir_relay *relay;
};

static weir_finding no_such_stream(const weir_deployment *group, const char *stream,
                                   weir_error *err)
{
    weir_guess guess = {.typed = stream};
    WEIR_JSON_EACH (log, json_object_get(group->wanted.value, "logs"))
        weir_guess_offer(&guess, weir_json_text(log, "stream"));
    weir_fail(err, "group \"%s\" has no query \"%s\", nor such a stream that takes publishers",
              group->name, stream);
    if (!weir_error_suggest(err, &guess))
        weir_error_hint(err, "\"weir streams\" lists them; an input takes publishers only if the "
                             "cluster file gives it no `from`");
    return WEIR_FOUND_NEVER;
}

static weir_finding find(void *context, const char *name, weir_whereabouts *out, weir_error *err)
{
    weir_broker *self = context;
    weir_arena_reset(self->scratch);
    const char *dot = strchr(name, '.');
    if (!dot) {
        weir_fail(err, "\"%s\" is not of the form GROUP.STREAM", name);
        return WEIR_FOUND_NEVER;
    }
    weir_deployment group;
    if (!weir_registry_loaded(self->registry)) {
        weir_fail(err, "host \"%s\" has not reached etcd yet", self->settings->host);
        return WEIR_FOUND_NOT_YET;
    }
    /* Start order never matters, so a group that is unknown may be about to be deployed. */
    if (!weir_deployment_search(self->registry,
                                weir_arena_text(self->scratch, name, (size_t)(dot - name)), &group,
                                err))
        return WEIR_FOUND_NOT_YET;
    const json_t *log = weir_deployment_log(group.wanted.value, dot + 1);
    if (!log)
        return no_such_stream(&group, dot + 1, err);
    const json_t *held = weir_registry_find(self->registry, WEIR_KEY_LOGS, group.name).value;
    if (!held) {
        weir_fail(err, "no host holds the logs of group \"%s\" yet", group.name);
        return WEIR_FOUND_NOT_YET;
    }
    const json_t *holder =
        json_object_get(weir_cluster_hosts(self->registry), weir_json_text(held, "host"));
    *out = (weir_whereabouts){
        .name =
            weir_arena_format(self->scratch, "%s.%s", group.name, weir_json_text(log, "stream")),
        .address = weir_json_text(held, "address"),
        .incarnation = (uint64_t)weir_json_number(log, "incarnation"),
        .declaration = json_string_value(json_object_get(log, "declaration")),
        .epoch = (uint64_t)weir_registry_find(self->registry, WEIR_KEY_LOGS, group.name).revision,
        .relayed = self->settings->relay || weir_json_flag(holder, "relay"),
    };
    return WEIR_FOUND;
}

char *weir_broker_question(const char *name, int64_t age, int64_t offset)
{
    json_t *question = json_pack("{ss sI sI}", "log", name, "age", age, "offset", offset);
    char *text = json_dumps(question, JSON_COMPACT);
    json_decref(question);
    return text;
}

static char *answer(const weir_broker *self, const char *text, weir_error *err)
{
    json_t *question = json_loads(text ? text : "", 0, NULL), *answered = NULL;
    weir_buffer piece = {0};
    bool found;
    if (weir_logbook_read(self->settings->folder, weir_json_text(question, "log"),
                          weir_json_number(question, "age"), weir_json_number(question, "offset"),
                          &piece, &found, err))
        answered = json_pack("{sb so}", "found", found, "piece",
                             weir_json_base64(weir_buffer_string(&piece), piece.size));
    char *encoded = answered ? json_dumps(answered, JSON_COMPACT) : NULL;
    weir_buffer_free(&piece);
    json_decref(question);
    json_decref(answered);
    return encoded;
}

bool weir_broker_read_answer(const char *text, weir_buffer *out, bool *found, weir_error *err)
{
    weir_arena *arena = weir_arena_new();
    json_t *answered = json_loads(text, 0, NULL);
    weir_text piece;
    bool ok = weir_json_read_base64(arena, json_object_get(answered, "piece"), &piece);
    if (ok)
        weir_buffer_append(out, piece.bytes, piece.size);
    *found = weir_json_flag(answered, "found");
    json_decref(answered);
    weir_arena_destroy(&arena);
    return ok || weir_fail(err, "the broker's answer makes no sense");
}

static void on_question(void *context, weir_channel *channel, const weir_greeting *greeting)
{
    weir_error err;
    char *text = answer(context, greeting->text, &err);
    if (!text) {
        weir_channel_refuse(&channel, &err, false);
        return;
    }
    weir_channel_send(channel, &(weir_frame){.kind = WEIR_FRAME_GREETING,
                                             .greeting = {.role = WEIR_ROLE_ASK, .text = text}});
    weir_channel_close(&channel);
    free(text);
}

weir_broker *weir_broker_new(const weir_settings *settings, const weir_registry *registry,
                             weir_error *err)
{
    weir_broker *self = weir_alloc(sizeof *self);
    *self = (weir_broker){.settings = settings, .registry = registry, .scratch = weir_arena_new()};
    if ((self->transport = weir_settings_listen(settings, 0, err)))
        self->relay = weir_relay_new(self->transport, &(weir_directory){find, on_question, self});
    else
        weir_broker_destroy(&self);
    return self;
}

void weir_broker_destroy(weir_broker **self_p)
{
    weir_broker *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_relay_destroy(&self->relay);
    weir_transport_destroy(&self->transport);
    weir_arena_destroy(&self->scratch);
    free(self);
}

weir_transport *weir_broker_transport(weir_broker *self)
{
    return self->transport;
}
