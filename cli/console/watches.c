#include "cli/console/watches.h"

#include <stdlib.h>
#include <string.h>

#include "cascade/client/subscription.h"
#include "cascade/wire.h"
#include "core/system.h"
#include "core/time.h"

#define UNASKED_LIFE (15 * WEIR_SECOND)
#define RETRY_PAUSE (2 * WEIR_SECOND)
#define PATIENCE_MS 10000
enum { MOST_WATCHES = 64, BATCHES_A_TURN = 64 };

/* Looking at a stream must not take a host's time from the stream itself. So a watch may read
 * FIRST_BYTES, for what the log has kept, and then BYTES_A_SECOND. When it has run out, it hangs up
 * until it has saved some, and then joins the stream at the present. */
enum { FIRST_BYTES = 256 << 20, BYTES_A_SECOND = 8 << 20, REST_BYTES = 8 << 20 };

typedef struct {
    weir_arena *arena;
    weir_watched stream;
    weir_rows rows;
    weir_subscription *subscription; /* NULL while it rests, and once the stream has ended */
    bool joined;
    bool rejoined; /* and has had no row since */
    bool skipping; /* it joins at the present, and not at the start of what is kept */
    double allowance_bytes;
    weir_time asked_at, paid_at, rest_until; /* steady times */
    weir_error trouble;
} watch;

struct weir_watches {
    const weir_settings *settings;
    weir_client *client; /* NULL while nothing is watched */
    watch *all[MOST_WATCHES];
    size_t count;
    weir_rows refusal;
    weir_error why_refused;
};

weir_watches *weir_watches_new(const weir_settings *settings)
{
    weir_watches *self = weir_alloc(sizeof *self);
    self->settings = settings;
    self->refusal.trouble = self->why_refused.message;
    return self;
}

static void forget(weir_watches *self, size_t at)
{
    watch *one = self->all[at];
    weir_subscription_destroy(&one->subscription);
    weir_tail_clear(&one->rows.tail, 0);
    weir_arena_destroy(&one->arena);
    free(one);
    self->all[at] = self->all[--self->count];
    if (self->count == 0)
        weir_client_close(&self->client);
}

void weir_watches_destroy(weir_watches **self_p)
{
    while (*self_p && (*self_p)->count)
        forget(*self_p, 0);
    free(*self_p);
    *self_p = NULL;
}

static bool connect_to_broker(weir_watches *self, weir_error *err)
{
    const weir_settings *settings = self->settings;
    weir_arena *arena = weir_arena_new();
    self->client = weir_client_new(
        &(weir_client_options){weir_settings_endpoint(settings, arena, 0),
                               settings->etcd.keys_folder, settings->etcd.cluster, PATIENCE_MS},
        err);
    weir_arena_destroy(&arena);
    return self->client != NULL;
}

static watch *add(weir_watches *self, const char *name, weir_error *err)
{
    if (self->count == MOST_WATCHES) {
        weir_fail(err, "this console is showing %d other streams, which is its limit",
                  MOST_WATCHES);
        return NULL;
    }
    if (!self->client && !connect_to_broker(self, err))
        return NULL;
    watch *one = self->all[self->count++] = weir_alloc(sizeof *one);
    one->arena = weir_arena_new();
    one->stream.name = weir_arena_string(one->arena, name);
    one->allowance_bytes = FIRST_BYTES;
    one->paid_at = weir_steady_time();
    return one;
}

static watch *find(weir_watches *self, weir_watched stream)
{
    for (size_t i = 0; i < self->count; i++) {
        if (strcmp(self->all[i]->stream.name, stream.name) != 0)
            continue;
        if (self->all[i]->stream.incarnation == stream.incarnation)
            return self->all[i];
        forget(self, i);
        break;
    }
    return NULL;
}

const weir_rows *weir_watches_ask(weir_watches *self, weir_watched stream)
{
    watch *one = find(self, stream);
    if (!one && !(one = add(self, stream.name, &self->why_refused)))
        return &self->refusal;
    one->stream.incarnation = stream.incarnation;
    one->stream.growing = stream.growing;
    one->asked_at = weir_steady_time();
    return &one->rows;
}

static weir_schema copy_of(weir_arena *arena, const weir_schema *schema)
{
    weir_field *fields = WEIR_NEW(arena, weir_field, schema->count);
    for (size_t c = 0; c < schema->count; c++)
        fields[c] =
            (weir_field){weir_arena_string(arena, schema->fields[c].name), schema->fields[c].type};
    return (weir_schema){fields, schema->count};
}

static bool is_alike(const weir_schema *a, const weir_schema *b)
{
    bool alike = a->count == b->count;
    for (size_t c = 0; alike && c < a->count; c++)
        alike = weir_type_equal(a->fields[c].type, b->fields[c].type);
    return alike;
}

static bool join(watch *self)
{
    const weir_schema *schema = weir_subscription_join(self->subscription);
    if (!schema)
        return false;
    self->rejoined = is_alike(schema, &self->rows.schema);
    if (!self->rejoined)
        weir_rows_begin(&self->rows, copy_of(self->arena, schema));
    self->rows.trouble = NULL;
    return self->joined = true;
}

/* The rows of an earlier subscription are shown until there are newer ones, and then only those. */
static void keep(watch *self, const weir_batch *batch)
{
    weir_rows *rows = &self->rows;
    if (self->rejoined && self->skipping) {
        weir_tail_clear(&rows->tail, 0);
        rows->has_gap = true;
        rows->gap_at = rows->tail.past;
    } else if (self->rejoined) {
        weir_rows_begin(rows, rows->schema);
    }
    self->rejoined = false;
    weir_tail_add(&rows->tail, batch);
    self->allowance_bytes -= (double)weir_wire_size(batch, 0, batch->count);
}

/* Returns whether there may be more. */
static bool take_some(watch *self)
{
    weir_batch *batch;
    weir_progress progress;
    for (int i = 0; i < BATCHES_A_TURN; i++) {
        if (!weir_subscription_take(self->subscription, &batch, &progress))
            return false;
        if (batch)
            keep(self, batch);
        weir_batch_release(&batch);
        self->rows.ended = progress.through == WEIR_TIME_MAX;
    }
    return true;
}

static void rest(watch *self, weir_time until, bool skipping)
{
    weir_subscription_destroy(&self->subscription);
    self->rest_until = until;
    self->skipping = skipping;
    self->joined = false;
}

/* Returns when it should next be tended. */
static weir_time tend(watch *self, weir_client *client, weir_time now)
{
    double saved = (double)(now - self->paid_at) * BYTES_A_SECOND / WEIR_SECOND;
    self->allowance_bytes = WEIR_MIN(self->allowance_bytes + saved, FIRST_BYTES);
    self->paid_at = now;
    if (!self->subscription && now >= self->rest_until) {
        self->skipping = self->skipping && self->stream.growing;
        self->subscription = weir_subscription_new(
            client, self->stream.name, NULL, self->skipping ? WEIR_FROM_NOW : WEIR_FROM_START);
    }
    if (!self->subscription)
        return self->rest_until;
    bool more = (self->joined || join(self)) && take_some(self);
    if (self->rows.ended) {
        rest(self, WEIR_TIME_MAX, false);
    } else if (!weir_tether_check(weir_subscription_tether(self->subscription), &self->trouble)) {
        self->rows.trouble = self->trouble.message;
        rest(self, now + RETRY_PAUSE, false);
    } else if (self->allowance_bytes < 0 && self->stream.growing) {
        self->allowance_bytes = 0;
        rest(self, now + WEIR_SECOND * REST_BYTES / BYTES_A_SECOND, true);
    }
    return !self->subscription ? self->rest_until : more ? now : WEIR_TIME_MAX;
}

void weir_watches_turn(weir_watches *self, const int fds[2], weir_time deadline)
{
    weir_time now = weir_steady_time();
    for (size_t i = self->count; i-- > 0;) {
        weir_time expiry = self->all[i]->asked_at + UNASKED_LIFE;
        if (now >= expiry) {
            forget(self, i);
            continue;
        }
        weir_time due = tend(self->all[i], self->client, now);
        deadline = WEIR_MIN(deadline, WEIR_MIN(due, expiry));
    }
    if (self->client)
        weir_client_turn(self->client, deadline, fds, 2);
    else
        weir_sleep((struct pollfd[]){{fds[0], POLLIN, 0}, {fds[1], POLLIN, 0}}, 2, deadline);
}
