/* The publishers of weir.h: calls that wait, over publications that never do. */
#include <stdlib.h>
#include <string.h>

#include "cascade/client/publication.h"
#include "cascade/deed.h"
#include "cascade/names.h"
#include "core/public.h"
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

static bool join(weir_publisher *self, const char *const *streams, size_t count, const char *name,
                 weir_error *err)
{
    if (count == 0 || count > UINT16_MAX)
        return weir_fail(err, "a publisher needs from 1 to %d streams", UINT16_MAX);
    for (size_t i = 0; i < count; i++)
        WEIR_PUSH(self->arena, self->streams, weir_publication_new(self->client, streams[i], name));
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

static weir_publisher *new_publisher(weir_client *client)
{
    weir_publisher *self = weir_alloc(sizeof *self);
    *self = (weir_publisher){.client = client, .arena = weir_arena_new()};
    return self;
}

weir_publisher *weir_publisher_open_dispatched(weir_client *client, const char *const *streams,
                                               size_t stream_count,
                                               const weir_dispatch_function *function,
                                               weir_failure *failure)
{
    weir_publisher *self = new_publisher(client);
    weir_error err;
    bool ok = (function || stream_count <= 1 ||
               weir_fail(&err, "several streams need a function to choose between them")) &&
              join(self, streams, stream_count, NULL, &err);
    if (ok && function) {
        self->dispatcher = weir_dispatcher_of_function(function, self->schema, stream_count, &err);
        ok = self->dispatcher != NULL;
    }
    if (!weir_client_report(ok, &err, failure))
        free_publisher(&self);
    return self;
}

weir_publisher *weir_publisher_open(weir_client *client, const char *stream, weir_failure *failure)
{
    return weir_publisher_open_dispatched(client, &stream, 1, NULL, failure);
}

weir_publisher *weir_publisher_open_named(weir_client *client, const char *stream, const char *name,
                                          const weir_sequence *from, weir_failure *failure)
{
    weir_publisher *self = new_publisher(client);
    weir_error err;
    if (!weir_name_check(name, &err) || !join(self, &stream, 1, name, &err))
        free_publisher(&self);
    else if (from && !weir_publication_skip(self->streams.items[0],
                                            (weir_tally){from->number, from->checksum}, &err))
        weir_publisher_close(&self, NULL);
    weir_client_report(self, &err, failure);
    return self;
}

weir_sequence weir_publisher_sequence(const weir_publisher *publisher)
{
    weir_sequence sequence = {0};
    for (size_t i = 0; i < publisher->streams.count; i++) {
        weir_tally tally = weir_publication_tally(publisher->streams.items[i]);
        sequence = (weir_sequence){sequence.number + tally.count, tally.checksum};
    }
    return sequence;
}

uint64_t weir_publisher_to_repeat(const weir_publisher *publisher)
{
    return weir_publication_to_repeat(publisher->streams.items[0]);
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
    return weir_client_report(ok, &err, failure);
}

bool weir_publisher_heartbeat(weir_publisher *publisher, int64_t time, weir_failure *failure)
{
    weir_error err;
    bool ok = weir_deed_check_heartbeat(time, &err) &&
              wait_until(publisher, weir_publication_has_room, &err);
    if (ok)
        tell_all(publisher, WEIR_DEED_HEARTBEAT, time);
    publisher->uncommitted |= ok;
    return weir_client_report(ok, &err, failure);
}

static bool settle(weir_publisher *self, weir_failure *failure)
{
    weir_error err;
    self->uncommitted = false;
    return weir_client_report(wait_until(self, weir_publication_settled, &err), &err, failure);
}

/* Tuples that were taken for repeats, and could not be checked, may never have been published. */
static bool check_repeated(const weir_publisher *self, weir_failure *failure)
{
    weir_error err;
    return weir_client_report(weir_publication_check_repeated(self->streams.items[0], &err), &err,
                              failure);
}

bool weir_publisher_commit(weir_publisher *publisher, weir_failure *failure)
{
    if (!check_repeated(publisher, failure))
        return false;
    if (publisher->uncommitted)
        tell_all(publisher, WEIR_DEED_COMMIT, 0);
    return settle(publisher, failure);
}

bool weir_publisher_end(weir_publisher *publisher, weir_failure *failure)
{
    if (!check_repeated(publisher, failure))
        return false;
    tell_all(publisher, WEIR_DEED_END, 0);
    return settle(publisher, failure);
}

bool weir_publisher_close(weir_publisher **publisher, weir_failure *failure)
{
    if (!*publisher)
        return true;
    tell_all(*publisher, WEIR_DEED_LEAVE, 0);
    bool unchecked = (*publisher)->uncommitted;
    bool ok = settle(*publisher, failure) && (!unchecked || check_repeated(*publisher, failure));
    free_publisher(publisher);
    return ok;
}
