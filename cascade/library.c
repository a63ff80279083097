/* The clients of weir.h: calls that wait, over publications and subscriptions that never do. */
#include <stdlib.h>
#include <string.h>

#include "cascade/deed.h"
#include "cascade/publication.h"
#include "cascade/subscription.h"
#include "core/public.h"
#include "core/system.h"
#include "core/time.h"
#include "dispatcher/dispatcher.h"

struct weir_publisher {
    weir_client *client;
    weir_arena *arena;
    WEIR_LIST(weir_publication *) streams;
    const weir_schema *schema;
    weir_heading heading;
    weir_dispatcher *dispatcher; /* NULL for a single stream */
    bool uncommitted;            /* it has sent something since it last asked for a checkpoint */
};

struct weir_subscriber {
    weir_client *client;
    weir_subscription *subscription;
    weir_arena *arena, *scratch;
    weir_heading heading;
    weir_batch *batch; /* as last delivered */
    weir_time through;
};

static bool report(bool ok, const weir_error *err, weir_failure *failure)
{
    if (!ok && failure) {
        snprintf(failure->message, sizeof failure->message, "%s", err->message);
        snprintf(failure->hint, sizeof failure->hint, "%s", err->hint);
    }
    return ok;
}

weir_client *weir_client_open(const weir_client_options *options, weir_failure *failure)
{
    weir_error err;
    weir_client *client = weir_client_new(options, &err);
    report(client, &err, failure);
    return client;
}

static bool wait_until(weir_publisher *self, bool (*ready)(const weir_publication *),
                       weir_error *err)
{
    weir_client_turn(self->client, WEIR_TIME_MIN, NULL, 0);
    for (size_t i = 0; i < self->streams.count;) {
        if (!weir_tether_check(weir_publication_tether(self->streams.items[i]), err))
            return false;
        if (ready(self->streams.items[i]))
            i++;
        else
            weir_client_turn(self->client, WEIR_TIME_MAX, NULL, 0);
    }
    return true;
}

static void tell_all(weir_publisher *self, weir_deed kind, weir_time time)
{
    for (size_t i = 0; i < self->streams.count; i++)
        weir_publication_add(self->streams.items[i], kind, time);
}

static void free_publisher(weir_publisher **self_p)
{
    weir_publisher *self = *self_p;
    weir_dispatcher_destroy(&self->dispatcher);
    for (size_t i = 0; i < self->streams.count; i++)
        weir_publication_destroy(&self->streams.items[i]);
    weir_arena_destroy(&self->arena);
    free(self);
    *self_p = NULL;
}

static bool join(weir_publisher *self, const char *const *streams, size_t count, weir_error *err)
{
    if (count == 0 || count > UINT16_MAX)
        return weir_fail(err, "a publisher needs from 1 to %d streams", UINT16_MAX);
    for (size_t i = 0; i < count; i++)
        WEIR_PUSH(self->arena, self->streams, weir_publication_new(self->client, streams[i]));
    if (!wait_until(self, weir_publication_settled, err))
        return false;
    self->schema = weir_publication_schema(self->streams.items[0]);
    self->heading = weir_heading_of(self->arena, self->schema);
    for (size_t i = 1; i < count; i++)
        if (!weir_frame_check_columns(streams[i], self->schema,
                                      weir_publication_schema(self->streams.items[i]), err))
            return weir_error_hint(err, "it must have the columns of \"%s\"", streams[0]);
    return true;
}

weir_publisher *weir_publisher_open_dispatched(weir_client *client, const char *const *streams,
                                               size_t stream_count,
                                               const weir_dispatch_function *function,
                                               weir_failure *failure)
{
    weir_publisher *self = weir_alloc(sizeof *self);
    *self = (weir_publisher){.client = client, .arena = weir_arena_new()};
    weir_error err;
    bool ok = (function || stream_count <= 1 ||
               weir_fail(&err, "several streams need a function to choose between them")) &&
              join(self, streams, stream_count, &err);
    if (ok && function) {
        self->dispatcher = weir_dispatcher_of_function(function, self->schema, stream_count, &err);
        ok = self->dispatcher != NULL;
    }
    if (!report(ok, &err, failure))
        free_publisher(&self);
    return self;
}

weir_publisher *weir_publisher_open(weir_client *client, const char *stream, weir_failure *failure)
{
    return weir_publisher_open_dispatched(client, &stream, 1, NULL, failure);
}

weir_heading weir_publisher_heading(const weir_publisher *publisher)
{
    return publisher->heading;
}

static weir_batch *batch_of(const weir_schema *schema, const weir_datum *values, size_t count)
{
    weir_batch *batch = weir_batch_new(schema, count);
    batch->count = count;
    memset(batch->times, 0, count * sizeof *batch->times);
    for (size_t row = 0; row < count; row++)
        for (size_t c = 0; c < schema->count; c++, values++)
            weir_batch_set(batch, c, row, (weir_value){{values->decimal}, values->null});
    return batch;
}

static bool check_sizes(const weir_batch *batch, weir_error *err)
{
    for (size_t from = 0, count; from < batch->count; from += count)
        if (!weir_frame_measure(batch, from, &count, err))
            return false;
    return true;
}

static bool dispatch(weir_publisher *self, weir_batch *batch, weir_error *err)
{
    if (!check_sizes(batch, err) || !weir_dispatcher_deal(self->dispatcher, batch, err))
        return false;
    weir_batch *share = weir_dispatcher_unmatched(self->dispatcher);
    bool ok = !share || weir_fail(err, "the dispatcher gave no target to %zu of %zu tuples",
                                  share->count, batch->count);
    weir_batch_release(&share);
    for (size_t i = 0; ok && i < self->streams.count; i++) {
        share = weir_dispatcher_share(self->dispatcher, i);
        ok = !share || weir_publication_add_records(self->streams.items[i], share, err);
        weir_batch_release(&share);
    }
    return ok;
}

bool weir_publisher_send(weir_publisher *publisher, const weir_datum *values, size_t count,
                         weir_failure *failure)
{
    weir_error err;
    weir_batch *batch = batch_of(publisher->schema, values, count);
    bool ok = weir_deed_check_values(batch, publisher->schema, &err) &&
              wait_until(publisher, weir_publication_has_room, &err) &&
              (publisher->dispatcher
                   ? dispatch(publisher, batch, &err)
                   : weir_publication_add_records(publisher->streams.items[0], batch, &err));
    publisher->uncommitted |= ok;
    weir_batch_release(&batch);
    return report(ok, &err, failure);
}

bool weir_publisher_heartbeat(weir_publisher *publisher, int64_t time, weir_failure *failure)
{
    weir_error err;
    bool ok = weir_deed_check_heartbeat(time, &err) &&
              wait_until(publisher, weir_publication_has_room, &err);
    if (ok)
        tell_all(publisher, WEIR_DEED_HEARTBEAT, time);
    publisher->uncommitted |= ok;
    return report(ok, &err, failure);
}

static bool settle(weir_publisher *self, weir_failure *failure)
{
    weir_error err;
    self->uncommitted = false;
    return report(wait_until(self, weir_publication_settled, &err), &err, failure);
}

bool weir_publisher_commit(weir_publisher *publisher, weir_failure *failure)
{
    if (publisher->uncommitted)
        tell_all(publisher, WEIR_DEED_COMMIT, 0);
    return settle(publisher, failure);
}

bool weir_publisher_end(weir_publisher *publisher, weir_failure *failure)
{
    tell_all(publisher, WEIR_DEED_END, 0);
    return settle(publisher, failure);
}

bool weir_publisher_close(weir_publisher **publisher, weir_failure *failure)
{
    if (!*publisher)
        return true;
    tell_all(*publisher, WEIR_DEED_LEAVE, 0);
    bool ok = settle(*publisher, failure);
    free_publisher(publisher);
    return ok;
}

weir_subscriber *weir_subscriber_open(weir_client *client, const char *query, int64_t from,
                                      weir_failure *failure)
{
    weir_subscriber *self = weir_alloc(sizeof *self);
    *self = (weir_subscriber){.client = client,
                              .subscription = weir_subscription_new(client, query, from),
                              .arena = weir_arena_new(),
                              .scratch = weir_arena_new(),
                              .through = WEIR_TIME_MIN};
    weir_error err;
    while (!weir_subscription_schema(self->subscription)) {
        if (!report(weir_tether_check(weir_subscription_tether(self->subscription), &err), &err,
                    failure)) {
            weir_subscriber_close(&self);
            return NULL;
        }
        weir_client_turn(client, WEIR_TIME_MAX, NULL, 0);
    }
    self->heading = weir_heading_of(self->arena, weir_subscription_schema(self->subscription));
    return self;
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
    return report(ok, &err, failure);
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
