#include "cascade/client/relay.h"

#include <stdlib.h>
#include <sys/queue.h>

/* A dialler's channel, and the one onward to its store or worker. Credit runs from end to end, so
 * no more waits here than those two have allowed. If either is lost, the dialler starts again. */
typedef struct passage {
    LIST_ENTRY(passage) siblings;
    weir_channel *near, *far;
    weir_arena *arena;
    weir_greeting greeting;
} passage;

struct weir_relay {
    weir_transport *transport;
    weir_directory directory;
    LIST_HEAD(, passage) passages;
};

static void close_passage(passage *self)
{
    LIST_REMOVE(self, siblings);
    weir_channel_close(&self->near);
    weir_channel_close(&self->far);
    weir_arena_destroy(&self->arena);
    free(self);
}

static void connected(void *context, weir_channel *channel)
{
    const passage *self = context;
    weir_channel_send(channel, &(weir_frame){WEIR_FRAME_GREETING, .greeting = self->greeting});
}

static bool received(void *context, weir_channel *channel, const weir_frame *frame, weir_error *err)
{
    (void)err;
    const passage *self = context;
    weir_channel_send(channel == self->near ? self->far : self->near, frame);
    return true;
}

static void lost(void *context, weir_channel *channel, const weir_error *why, bool final)
{
    passage *self = context;
    if (channel == self->far)
        weir_channel_refuse(&self->near, why, !final);
    close_passage(self);
}

static void open_passage(weir_relay *relay, weir_channel *near, const weir_greeting *greeting,
                         const char *address)
{
    static const weir_channel_handler handler = {connected, received, lost};
    passage *self = weir_alloc(sizeof *self);
    LIST_INSERT_HEAD(&relay->passages, self, siblings);
    self->near = near;
    self->arena = weir_arena_new();
    self->greeting = weir_greeting_copy(self->arena, greeting);
    weir_channel_handle(near, &handler, self);
    weir_error why;
    self->far = weir_transport_dial(relay->transport, address, &handler, self, &why);
    if (!self->far)
        lost(self, NULL, &why, false);
}

static void answer_look_up(weir_channel *channel, const weir_whereabouts *found)
{
    weir_greeting answer = {.role = WEIR_ROLE_LOOK_UP,
                            .stream = found->name,
                            .epoch = found->epoch,
                            .incarnation = found->incarnation,
                            .address = found->relayed ? NULL : found->address,
                            .text = found->declaration};
    weir_channel_send(channel, &(weir_frame){WEIR_FRAME_GREETING, .greeting = answer});
    weir_channel_close(&channel);
}

static void accept_channel(void *context, weir_channel *channel, const weir_greeting *greeting)
{
    weir_relay *self = context;
    const weir_directory *directory = &self->directory;
    if (weir_transport_is_neighbour(self->transport, greeting->address)) {
        open_passage(self, channel, greeting, greeting->address);
        return;
    }
    if (greeting->role == WEIR_ROLE_ASK && directory->ask) {
        directory->ask(directory->context, channel, greeting);
        return;
    }
    weir_whereabouts found = {0};
    weir_finding finding = WEIR_FOUND_NEVER;
    weir_error why;
    if (*greeting->address)
        weir_fail(&why, "a broker relays only to its own host, and not to %s", greeting->address);
    else if (greeting->role == WEIR_ROLE_ASK || greeting->role == WEIR_ROLE_SEND)
        weir_fail(&why, "a broker serves only look-ups, publishers and subscribers");
    else
        finding = directory->find(directory->context, greeting->stream, &found, &why);
    if (finding != WEIR_FOUND)
        weir_channel_refuse(&channel, &why, finding == WEIR_FOUND_NOT_YET);
    else if (greeting->role == WEIR_ROLE_LOOK_UP)
        answer_look_up(channel, &found);
    else
        open_passage(self, channel, greeting, found.address);
}

weir_relay *weir_relay_new(weir_transport *transport, const weir_directory *directory)
{
    weir_relay *self = weir_alloc(sizeof *self);
    self->transport = transport;
    self->directory = *directory;
    weir_transport_accept(transport, accept_channel, self);
    return self;
}

void weir_relay_destroy(weir_relay **self_p)
{
    weir_relay *self = *self_p;
    if (!self)
        return;
    weir_transport_accept(self->transport, NULL, NULL);
    for (passage *each = LIST_FIRST(&self->passages), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        close_passage(each);
    }
    free(self);
    *self_p = NULL;
}
