#include "cascade/subscription.h"

#include <stdlib.h>

#include "cascade/inlet.h"
#include "cascade/store.h"

struct weir_subscription {
    weir_tether tether;
    weir_time from;
    weir_inlet *inlet; /* NULL until the stream has been found */
};

static void send_due(weir_subscription *self)
{
    weir_frame frame;
    while (self->tether.channel && weir_inlet_next(self->inlet, &frame))
        weir_channel_send(self->tether.channel, &frame);
}

static void connected(weir_tether *tether)
{
    weir_subscription *self = (weir_subscription *)tether;
    if (!self->inlet) {
        bool timed = self->from != WEIR_FROM_START && self->from != WEIR_FROM_NOW;
        self->inlet = weir_inlet_new(
            &(weir_greeting){.stream = tether->found.stream,
                             .incarnation = timed ? tether->found.incarnation : 0,
                             .after = timed ? self->from - 1 : WEIR_TIME_MIN,
                             .credit_bytes = WEIR_LINK_CREDIT_BYTES,
                             .text = self->from == WEIR_FROM_NOW ? WEIR_STORE_FROM_NOW : NULL});
    }
    weir_inlet_connect(self->inlet);
    send_due(self);
}

static bool received(weir_tether *tether, const weir_frame *frame, weir_error *err)
{
    return weir_inlet_receive(((weir_subscription *)tether)->inlet, frame, err);
}

weir_subscription *weir_subscription_new(weir_client *client, const char *query, weir_time from)
{
    static const weir_tether_type type = {WEIR_ROLE_RECEIVE, connected, received};
    weir_subscription *self = weir_alloc(sizeof *self);
    self->from = from;
    weir_tether_start(&self->tether, &type, client, query);
    return self;
}

void weir_subscription_destroy(weir_subscription **self_p)
{
    weir_subscription *self = *self_p;
    if (!self)
        return;
    weir_tether_stop(&self->tether);
    weir_inlet_destroy(&self->inlet);
    free(self);
    *self_p = NULL;
}

const weir_tether *weir_subscription_tether(const weir_subscription *self)
{
    return &self->tether;
}

const weir_schema *weir_subscription_schema(const weir_subscription *self)
{
    const weir_greeting *own = self->inlet ? weir_inlet_greeting(self->inlet) : NULL;
    return own && own->has_schema ? &own->schema : NULL;
}

bool weir_subscription_take(weir_subscription *self, weir_batch **batch_p, weir_progress *progress)
{
    if (!self->inlet)
        return false;
    bool news = weir_inlet_take(self->inlet, batch_p, progress);
    if (news)
        weir_inlet_acknowledge(self->inlet, progress->through);
    send_due(self);
    return news;
}
