/* The subscribers of weir.h: calls that wait, over subscriptions that never do. */
#include <stdlib.h>

#include "cascade/client/subscription.h"
#include "core/public.h"
#include "core/system.h"
#include "core/time.h"

struct weir_subscriber {
    weir_client *client;
    weir_subscription *subscription;
    weir_arena *arena, *scratch;
    weir_heading heading;
    weir_batch *batch; /* as last delivered */
    weir_time through;
};

static weir_subscriber *subscribe(weir_client *client, const char *query, const char *name,
                                  int64_t from, weir_failure *failure)
{
    weir_subscriber *self = weir_alloc(sizeof *self);
    *self = (weir_subscriber){.client = client,
                              .subscription = weir_subscription_new(client, query, name, from),
                              .arena = weir_arena_new(),
                              .scratch = weir_arena_new(),
                              .through = WEIR_TIME_MIN};
    weir_error err;
    while (!weir_subscription_join(self->subscription)) {
        if (!weir_client_report(
                weir_tether_check(weir_subscription_tether(self->subscription), &err), &err,
                failure)) {
            weir_subscriber_close(&self);
            return NULL;
        }
        weir_client_turn(client, WEIR_TIME_MAX, NULL, 0);
    }
    self->heading = weir_heading_of(self->arena, weir_subscription_join(self->subscription));
    return self;
}

weir_subscriber *weir_subscriber_open(weir_client *client, const char *query, int64_t from,
                                      weir_failure *failure)
{
    return subscribe(client, query, NULL, from, failure);
}

weir_subscriber *weir_subscriber_open_named(weir_client *client, const char *query,
                                            const char *name, int64_t from, weir_failure *failure)
{
    weir_error err;
    return weir_client_report(weir_name_check(name, &err), &err, failure)
               ? subscribe(client, query, name, from, failure)
               : NULL;
}

static bool settle_place(weir_client *client, const weir_place *place, weir_error *err)
{
    while (!weir_place_settled(place)) {
        if (!weir_tether_check(weir_place_tether(place), err))
            return false;
        weir_client_turn(client, WEIR_TIME_MAX, NULL, 0);
    }
    return true;
}

static bool commit_place(weir_subscriber *self, size_t unused, weir_error *err)
{
    weir_place *place = weir_subscription_place(self->subscription);
    size_t count = self->batch ? self->batch->count : 0;
    if (!place)
        return weir_fail(err, "only a subscriber with a name can commit");
    if (unused > count)
        return weir_fail(err, "%zu tuples cannot be unused, since the last news had %zu", unused,
                         count);
    weir_place_commit(place, weir_subscription_position(self->subscription, unused));
    return settle_place(self->client, place, err);
}

bool weir_subscriber_commit(weir_subscriber *subscriber, size_t unused, weir_failure *failure)
{
    weir_error err;
    return weir_client_report(commit_place(subscriber, unused, &err), &err, failure);
}

bool weir_subscriber_forget(weir_client *client, const char *query, const char *name,
                            weir_failure *failure)
{
    weir_error err;
    weir_place *place = weir_name_check(name, &err) ? weir_place_forget(client, query, name) : NULL;
    bool ok = place && settle_place(client, place, &err);
    weir_place_destroy(&place);
    return weir_client_report(ok, &err, failure);
}

weir_heading weir_subscriber_heading(const weir_subscriber *subscriber)
{
    return subscriber->heading;
}

/* What arrived before a failure is still delivered. */
static bool await_news(weir_subscriber *self, weir_time deadline, weir_error *err)
{
    weir_progress progress = {self->through, WEIR_TIME_MAX};
    weir_client_turn(self->client, WEIR_TIME_MIN, NULL, 0);
    while (self->through != WEIR_TIME_MAX &&
           !weir_subscription_take(self->subscription, &self->batch, &progress)) {
        if (!weir_tether_check(weir_subscription_tether(self->subscription), err))
            return false;
        if (weir_steady_time() >= deadline)
            break;
        weir_client_turn(self->client, deadline, NULL, 0);
    }
    self->through = progress.through;
    return true;
}

bool weir_subscriber_poll(weir_subscriber *subscriber, int64_t timeout_ms, weir_news *news,
                          weir_failure *failure)
{
    weir_batch_release(&subscriber->batch);
    weir_arena_reset(subscriber->scratch);
    bool endless = timeout_ms < 0 || timeout_ms > INT64_MAX / 2 / WEIR_MILLISECOND;
    weir_error err;
    bool ok = await_news(
        subscriber, endless ? WEIR_TIME_MAX : weir_steady_time() + timeout_ms * WEIR_MILLISECOND,
        &err);
    *news =
        (weir_news){.through = subscriber->through, .ended = subscriber->through == WEIR_TIME_MAX};
    if (subscriber->batch) {
        news->count = subscriber->batch->count;
        news->columns = weir_vectors_of(subscriber->scratch, subscriber->batch);
        news->times = subscriber->batch->times;
    }
    return weir_client_report(ok, &err, failure);
}

bool weir_subscriber_run(weir_subscriber *subscriber,
                         bool (*take)(void *context, const weir_news *news), void *context,
                         weir_failure *failure)
{
    weir_news news;
    while (weir_subscriber_poll(subscriber, -1, &news, failure))
        if (!take(context, &news) || news.ended)
            return true;
    return false;
}

void weir_subscriber_close(weir_subscriber **subscriber)
{
    weir_subscriber *self = *subscriber;
    if (!self)
        return;
    weir_batch_release(&self->batch);
    weir_subscription_destroy(&self->subscription);
    weir_arena_destroy(&self->arena);
    weir_arena_destroy(&self->scratch);
    free(self);
    *subscriber = NULL;
}
