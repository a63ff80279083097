#include "coordination/host/events.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/log.h"
#include "core/time.h"

#define COMMAND_PATIENCE (30 * WEIR_SECOND)
enum { MOST_WAITING = 1000 };

struct weir_herald {
    const weir_settings *settings;
    weir_roster *roster;
    int output_fd;
    json_t *waiting;
    weir_time kill_at;
};

static json_t *encode(const weir_event *event)
{
    return json_pack("{ss ss so sb}", "kind", event->kind, "subject", event->subject, "message",
                     weir_json_string(event->message), "trouble", event->trouble);
}

static void send_event(void *context, const weir_event *event)
{
    const weir_settings *settings = context;
    json_t *encoded = encode(event);
    char *text = json_dumps(encoded, JSON_COMPACT);
    if (dprintf((int)settings->event_fd, "%s\n", text) < 0)
        weir_log(WEIR_LOG_WARNING, "%s", event->message);
    free(text);
    json_decref(encoded);
}

weir_listener weir_event_sender(const weir_settings *settings)
{
    return (weir_listener){send_event, (void *)settings};
}

weir_herald *weir_herald_new(const weir_settings *settings, weir_roster *roster, int output_fd)
{
    weir_herald *self = weir_alloc(sizeof *self);
    *self = (weir_herald){settings, roster, output_fd, json_array(), WEIR_TIME_MAX};
    return self;
}

void weir_herald_destroy(weir_herald **self_p)
{
    if (*self_p)
        json_decref((*self_p)->waiting);
    free(*self_p);
    *self_p = NULL;
}

/* Takes the event. */
static void proclaim(weir_herald *self, json_t *event)
{
    weir_log(weir_json_flag(event, "trouble") ? WEIR_LOG_WARNING : WEIR_LOG_INFO, "%s",
             weir_json_text(event, "message"));
    if (json_array_size(self->waiting) >= MOST_WAITING)
        weir_log(WEIR_LOG_ERROR, "on_event is %d events behind, and misses this one", MOST_WAITING);
    else if (self->settings->on_event)
        json_array_append(self->waiting, event);
    json_decref(event);
}

static void take_own(void *context, const weir_event *event)
{
    proclaim(context, encode(event));
}

weir_listener weir_herald_listener(weir_herald *self)
{
    return (weir_listener){take_own, self};
}

void weir_herald_hear(weir_herald *self, weir_text line)
{
    json_t *event = json_loadb(line.bytes, line.size, 0, NULL);
    if (event)
        proclaim(self, event);
}

/* The event goes in variables, so none of its text is ever read as part of the command. */
static void run_command(const weir_herald *self, const json_t *event)
{
    weir_arena *arena = weir_arena_new();
    weir_launch launch = {.program = "/bin/sh", .output_fd = self->output_fd};
    WEIR_PUSH(arena, launch.arguments, "sh");
    WEIR_PUSH(arena, launch.arguments, "-c");
    WEIR_PUSH(arena, launch.arguments, self->settings->on_event);
    const char *variables[][2] = {{"WEIR_CLUSTER", self->settings->etcd.cluster},
                                  {"WEIR_HOST", self->settings->host},
                                  {"WEIR_EVENT", weir_json_text(event, "kind")},
                                  {"WEIR_SUBJECT", weir_json_text(event, "subject")},
                                  {"WEIR_MESSAGE", weir_json_text(event, "message")}};
    for (size_t i = 0; i < WEIR_LENGTH(variables); i++)
        WEIR_PUSH(arena, launch.variables,
                  weir_arena_format(arena, "%s=%s", variables[i][0], variables[i][1]));
    weir_roster_start(self->roster, WEIR_SLOT_EVENT, &launch);
    weir_arena_destroy(&arena);
}

weir_time weir_herald_step(weir_herald *self, weir_time now)
{
    weir_slot *slot = weir_roster_slot(self->roster, WEIR_SLOT_EVENT);
    weir_error how;
    if (weir_slot_take_end(slot, &how) && (slot->status || slot->launch_errno))
        weir_log(WEIR_LOG_WARNING, "the on_event command %s", how.message);
    if (slot->pid && now >= self->kill_at)
        weir_slot_signal(slot, SIGKILL);
    if (!slot->pid && json_array_size(self->waiting)) {
        run_command(self, json_array_get(self->waiting, 0));
        json_array_remove(self->waiting, 0);
        self->kill_at = now + COMMAND_PATIENCE;
    }
    return slot->pid && now < self->kill_at ? self->kill_at : WEIR_TIME_MAX;
}

bool weir_herald_idle(const weir_herald *self)
{
    return !weir_roster_slot(self->roster, WEIR_SLOT_EVENT)->pid && !json_array_size(self->waiting);
}
