#include "cascade/client/request.h"

#include <stdlib.h>

typedef struct {
    weir_request *request;
    const char *address;
    weir_channel *channel;
} attempt;

struct weir_request {
    weir_arena *arena;
    weir_greeting question, answer;
    attempt *attempts;
    size_t count;
    bool answered, refused, troubled;
    weir_error trouble;
};

static void hang_up(weir_request *self)
{
    for (size_t i = 0; i < self->count; i++)
        weir_channel_close(&self->attempts[i].channel);
}

static void connected(void *context, weir_channel *channel)
{
    const attempt *self = context;
    weir_channel_send(channel,
                      &(weir_frame){WEIR_FRAME_GREETING, .greeting = self->request->question});
}

static bool received(void *context, weir_channel *channel, const weir_frame *frame, weir_error *err)
{
    (void)channel;
    attempt *from = context;
    weir_request *self = from->request;
    if (frame->kind != WEIR_FRAME_GREETING || frame->greeting.role != self->question.role)
        return weir_fail(err, "%s did not answer what it was asked", from->address);
    weir_channel_close(&from->channel);
    if (self->answered && frame->greeting.epoch <= self->answer.epoch)
        return true;
    self->answer = weir_greeting_copy(self->arena, &frame->greeting);
    if (!*self->answer.address)
        self->answer.address = from->address;
    self->answered = true;
    return true;
}

static void lost(void *context, weir_channel *channel, const weir_error *why, bool final)
{
    (void)channel;
    weir_request *self = ((attempt *)context)->request;
    if (self->answered) {
        weir_channel_close(&((attempt *)context)->channel);
        return;
    }
    self->trouble = *why;
    self->troubled = true;
    self->refused = final;
    if (final)
        hang_up(self);
}

weir_request *weir_request_new(weir_transport *transport, const char *const *addresses,
                               size_t address_count, const weir_greeting *question, weir_error *err)
{
    static const weir_channel_handler handler = {connected, received, lost};
    WEIR_ASSERT(address_count > 0);
    weir_request *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    self->question = weir_greeting_copy(self->arena, question);
    self->attempts = WEIR_NEW(self->arena, attempt, address_count);
    while (self && self->count < address_count) {
        attempt *next = &self->attempts[self->count];
        *next =
            (attempt){self, weir_arena_format(self->arena, "%s", addresses[self->count++]), NULL};
        next->channel = weir_transport_dial(transport, next->address, &handler, next, err);
        if (!next->channel)
            weir_request_destroy(&self);
    }
    return self;
}

void weir_request_destroy(weir_request **self_p)
{
    weir_request *self = *self_p;
    if (!self)
        return;
    hang_up(self);
    weir_arena_destroy(&self->arena);
    free(self);
    *self_p = NULL;
}

bool weir_request_check(const weir_request *self, const weir_greeting **answer, weir_error *err)
{
    *answer = self->answered ? &self->answer : NULL;
    return !self->refused || weir_request_explain(self, err);
}

bool weir_request_explain(const weir_request *self, weir_error *err)
{
    if (self->troubled) {
        *err = self->trouble;
        return false;
    }
    weir_fail(err, "nothing answers at %s%s", self->attempts[0].address,
              self->count > 1 ? ", or at any other host" : "");
    return weir_error_hint(err, "check that the cluster is up, and that these are its keys");
}
