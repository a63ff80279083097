#include "cascade/client/place.h"

#include <stdlib.h>

#include "core/system.h"

struct weir_place {
    weir_tether tether;
    weir_greeting greeting;
    bool answered;
    weir_position wanted, durable;
};

static void connected(weir_tether *tether)
{
    weir_place *self = (weir_place *)tether;
    self->greeting.stream = tether->found.stream;
    self->greeting.incarnation = tether->found.incarnation;
    weir_channel_send(tether->channel,
                      &(weir_frame){WEIR_FRAME_GREETING, .greeting = self->greeting});
}

static void send_wanted(weir_place *self)
{
    if (self->tether.greeted && !weir_place_settled(self))
        weir_channel_send(
            self->tether.channel,
            &(weir_frame){WEIR_FRAME_CREDIT, .credit = {0, self->wanted.after, self->wanted.rank}});
}

static bool received(weir_tether *tether, const weir_frame *frame, weir_error *err)
{
    weir_place *self = (weir_place *)tether;
    if (frame->kind == WEIR_FRAME_CREDIT && tether->greeted) {
        self->durable = (weir_position){frame->credit.acknowledged, frame->credit.rank};
        return true;
    }
    if (frame->kind != WEIR_FRAME_GREETING)
        return weir_fail(err, "the store of \"%s\" broke the protocol", tether->found.stream);
    self->durable = (weir_position){frame->greeting.after, frame->greeting.rank};
    if (!self->answered)
        self->wanted = self->durable;
    self->answered = true;
    self->greeting.text = NULL;
    send_wanted(self);
    return true;
}

static weir_place *start(weir_client *client, const char *query, const char *name,
                         const char *purpose, weir_time after)
{
    static const weir_tether_type type = {WEIR_ROLE_KEEP_PLACE, connected, received};
    weir_place *self = weir_alloc(sizeof *self);
    weir_tether_start(&self->tether, &type, client, query);
    self->greeting = (weir_greeting){.role = WEIR_ROLE_KEEP_PLACE,
                                     .epoch = weir_random() | 1,
                                     .after = after,
                                     .text = purpose,
                                     .name = weir_arena_format(self->tether.arena, "%s", name)};
    return self;
}

weir_place *weir_place_claim(weir_client *client, const char *query, const char *name,
                             weir_time from)
{
    bool timed = from != WEIR_FROM_START && from != WEIR_FROM_NOW;
    return start(client, query, name, WEIR_NAME_CLAIM, timed ? from - 1 : from);
}

weir_place *weir_place_forget(weir_client *client, const char *query, const char *name)
{
    return start(client, query, name, WEIR_NAME_FORGET, 0);
}

void weir_place_destroy(weir_place **self_p)
{
    if (*self_p)
        weir_tether_stop(&(*self_p)->tether);
    free(*self_p);
    *self_p = NULL;
}

const weir_tether *weir_place_tether(const weir_place *self)
{
    return &self->tether;
}

bool weir_place_settled(const weir_place *self)
{
    return self->answered && !weir_position_is_before(self->durable, self->wanted);
}

weir_position weir_place_position(const weir_place *self)
{
    return self->wanted;
}

void weir_place_commit(weir_place *self, weir_position position)
{
    /* Short of the very end, so that a reader who returns to a finished stream is still told. */
    position.after = WEIR_MIN(position.after, WEIR_TIME_MAX - 1);
    if (!weir_position_is_before(self->wanted, position))
        return;
    self->wanted = position;
    send_wanted(self);
}
