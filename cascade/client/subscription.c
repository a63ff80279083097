#include "cascade/client/subscription.h"

#include <stdlib.h>

#include "cascade/link/inlet.h"
#include "cascade/store/store.h"

struct weir_subscription {
    weir_tether tether; /* with a name, it is not started until the place is known */
    weir_place *place;
    weir_time from;
    weir_inlet *inlet; /* NULL until the stream has been found */
    uint64_t rows_to_skip;

    weir_batch *last; /* as it was taken, or NULL */
    weir_position before_last, taken;
};

static void send_due(weir_subscription *self)
{
    weir_frame frame;
    while (self->tether.channel && weir_inlet_next(self->inlet, &frame))
        weir_channel_send(self->tether.channel, &frame);
}

static weir_inlet *new_inlet(const weir_subscription *self)
{
    const weir_greeting *found = &self->tether.found;
    weir_greeting own = {
        .stream = found->stream, .after = WEIR_TIME_MIN, .credit_bytes = WEIR_LINK_CREDIT_BYTES};
    if (self->place) {
        own.incarnation = weir_place_tether(self->place)->found.incarnation;
        own.after = self->taken.after;
    } else if (self->from == WEIR_FROM_NOW) {
        own.text = WEIR_STORE_FROM_NOW;
    } else if (self->from != WEIR_FROM_START) {
        own.incarnation = found->incarnation;
        own.after = self->from - 1;
    }
    return weir_inlet_new(&own);
}

static void connected(weir_tether *tether)
{
    weir_subscription *self = (weir_subscription *)tether;
    if (!self->inlet)
        self->inlet = new_inlet(self);
    weir_inlet_connect(self->inlet);
    send_due(self);
}

static bool received(weir_tether *tether, const weir_frame *frame, weir_error *err)
{
    return weir_inlet_receive(((weir_subscription *)tether)->inlet, frame, err);
}

static const weir_tether_type type = {WEIR_ROLE_RECEIVE, connected, received};

weir_subscription *weir_subscription_new(weir_client *client, const char *query, const char *name,
                                         weir_time from)
{
    weir_subscription *self = weir_alloc(sizeof *self);
    self->from = from;
    self->taken.after = WEIR_TIME_MIN;
    if (name)
        self->place = weir_place_claim(client, query, name, from);
    else
        weir_tether_start(&self->tether, &type, client, query);
    return self;
}

void weir_subscription_destroy(weir_subscription **self_p)
{
    weir_subscription *self = *self_p;
    if (!self)
        return;
    if (self->tether.client)
        weir_tether_stop(&self->tether);
    weir_place_destroy(&self->place);
    weir_inlet_destroy(&self->inlet);
    weir_batch_release(&self->last);
    free(self);
    *self_p = NULL;
}

const weir_tether *weir_subscription_tether(const weir_subscription *self)
{
    return self->place && !self->tether.failed ? weir_place_tether(self->place) : &self->tether;
}

weir_place *weir_subscription_place(const weir_subscription *self)
{
    return self->place;
}

const weir_schema *weir_subscription_join(weir_subscription *self)
{
    if (!self->tether.client && weir_place_settled(self->place)) {
        const weir_tether *claimed = weir_place_tether(self->place);
        self->before_last = self->taken = weir_place_position(self->place);
        self->rows_to_skip = self->taken.rank;
        weir_tether_start(&self->tether, &type, claimed->client, claimed->name);
    }
    const weir_greeting *own = self->inlet ? weir_inlet_greeting(self->inlet) : NULL;
    return own && own->has_schema ? &own->schema : NULL;
}

/* Where a reader stands after the first `count` rows of a batch, if their last instant is open. */
static weir_position inside_instant(weir_position before, const weir_batch *batch, size_t count)
{
    weir_time after = batch->times[count - 1] - 1;
    return (weir_position){after, count - weir_batch_after(batch, 0, after) +
                                      (before.after == after ? before.rank : 0)};
}

/* A log that drops instants may no longer have the one that was left unfinished. */
static void skip_known_rows(weir_subscription *self, weir_batch **batch_p)
{
    weir_batch *whole = *batch_p;
    size_t known = WEIR_MIN(self->rows_to_skip, weir_batch_after(whole, 0, self->taken.after + 1));
    self->rows_to_skip = known < whole->count ? 0 : self->rows_to_skip - known;
    *batch_p = known < whole->count ? weir_batch_slice(whole, known, whole->count - known) : NULL;
    weir_batch_release(&whole);
}

bool weir_subscription_take(weir_subscription *self, weir_batch **batch_p, weir_progress *progress)
{
    if (!self->inlet)
        return false;
    bool news = weir_inlet_take(self->inlet, batch_p, progress);
    if (news)
        weir_inlet_acknowledge_in_passing(self->inlet, progress->through);
    send_due(self);
    if (!news)
        return false;
    if (*batch_p && self->rows_to_skip)
        skip_known_rows(self, batch_p);
    weir_batch *batch = *batch_p;
    weir_batch_release(&self->last);
    self->last = batch ? weir_batch_retain(batch) : NULL;
    self->before_last = self->taken;
    if (batch && batch->times[batch->count - 1] > progress->through)
        self->taken = inside_instant(self->taken, batch, batch->count);
    else if (progress->through > self->taken.after)
        self->taken = (weir_position){progress->through, 0};
    return true;
}

weir_position weir_subscription_position(const weir_subscription *self, size_t unused)
{
    if (unused == 0)
        return self->taken;
    WEIR_ASSERT(self->last && unused <= self->last->count);
    size_t used = self->last->count - unused;
    if (used == 0)
        return self->before_last;
    weir_time time = self->last->times[used - 1];
    return self->last->times[used] > time ? (weir_position){time, 0}
                                          : inside_instant(self->before_last, self->last, used);
}
