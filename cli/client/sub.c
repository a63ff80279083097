/* cli/client/sub.c: `weir sub`. A slow reader of its output slows only this subscriber. */
#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "cascade/client/subscription.h"
#include "cli/client/connect.h"
#include "cli/stop.h"
#include "core/system.h"
#include "core/text.h"
#include "core/value.h"
#include "node/formats/writer.h"

enum { FULL_BYTES = 64 << 10 };
/* Each commit is a write to the log, so one that only heartbeats have moved is in no hurry. */
#define COMMIT_ROWS_NS (100 * WEIR_MILLISECOND)
#define COMMIT_TIME_NS (10 * WEIR_SECOND)

typedef struct {
    weir_cluster_choice cluster;
    const char *name, *from;
    int64_t count;
    bool forget;
} sub_settings;

typedef struct {
    weir_client *client;
    weir_subscription *subscription;
    weir_writer *writer;
    weir_buffer bytes;
    uint64_t rows_left;
    bool over;                         /* the stream has ended, or nothing more is wanted of it */
    weir_position buffered, printed;   /* with and without `bytes` */
    weir_time committed_at, commit_at; /* steady times */
} subscriber;

static bool read_from(const char *text, weir_time *from, weir_error *err)
{
    weir_value value = {.integer = strcasecmp(text, "now") == 0 ? WEIR_FROM_NOW : WEIR_FROM_START};
    if (value.integer == WEIR_FROM_START && strcasecmp(text, "start") != 0 &&
        !weir_value_parse(WEIR_TYPE(TIMESTAMP), NULL, weir_text_of(text), &value, err)) {
        weir_error_prefix(err, "--from");
        return weir_error_hint(err, "give start, now, or a time such as 2026-03-01T12:00:00Z");
    }
    *from = value.integer;
    return true;
}

/* A request to stop cuts a write short, but not a named subscriber's: it would repeat those rows.
 */
static bool write_all(const subscriber *self, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(STDOUT_FILENO, self->bytes.bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)WEIR_MAX(written, 0);
        if (done < size && weir_stop_requested() && !weir_subscription_place(self->subscription))
            return false;
    }
    return true;
}

/* As with `| head`, a reader that has gone is no failure. */
static bool flush(subscriber *self, weir_error *err)
{
    size_t size = self->bytes.size;
    self->bytes.size = 0;
    if (write_all(self, size)) {
        self->printed = self->buffered;
        return true;
    }
    self->buffered = self->printed;
    self->over = true;
    return errno == EPIPE || weir_stop_requested() ||
           weir_fail_errno(err, "could not write to standard output");
}

static bool take_some(subscriber *self)
{
    weir_batch *batch;
    weir_progress progress;
    if (!weir_subscription_take(self->subscription, &batch, &progress))
        return false;
    size_t unused = 0;
    if (batch) {
        weir_batch *wanted = weir_batch_slice(batch, 0, WEIR_MIN(batch->count, self->rows_left));
        weir_writer_write(self->writer, wanted, &self->bytes);
        self->rows_left -= wanted->count;
        unused = batch->count - wanted->count;
        weir_batch_release(&wanted);
    }
    self->buffered = weir_subscription_position(self->subscription, unused);
    self->commit_at =
        WEIR_MIN(self->commit_at, self->committed_at + (batch ? COMMIT_ROWS_NS : COMMIT_TIME_NS));
    weir_batch_release(&batch);
    self->over = self->rows_left == 0 || progress.through == WEIR_TIME_MAX;
    return true;
}

/* Commits what has been printed if that is due, and returns when it next will be. */
static weir_time commit_in_passing(subscriber *self)
{
    weir_place *place = weir_subscription_place(self->subscription);
    if (place && self->bytes.size == 0 && weir_steady_time() >= self->commit_at) {
        weir_place_commit(place, self->printed);
        self->committed_at = weir_steady_time();
        self->commit_at = WEIR_TIME_MAX;
    }
    return place ? self->commit_at : WEIR_TIME_MAX;
}

static bool settle(weir_client *client, const weir_place *place, weir_error *err)
{
    const weir_tether *tether = weir_place_tether(place);
    for (weir_time deadline = WEIR_TIME_MAX; !weir_place_settled(place);) {
        deadline = weir_connect_last_chance(tether, deadline);
        if (weir_steady_time() >= deadline)
            return weir_fail(err, "the store of \"%s\" had not yet answered", tether->name);
        if (!weir_connect_turn(client, tether, deadline, -1, err) && !weir_place_settled(place))
            return false;
    }
    return true;
}

static bool commit_at_last(const subscriber *self, weir_error *err)
{
    weir_place *place = weir_subscription_place(self->subscription);
    if (!place)
        return true;
    weir_place_commit(place, self->printed);
    return settle(self->client, place, err) ||
           weir_error_prefix(err, "the last rows may be printed again");
}

/* What arrived before a failure is still printed. */
static bool print_all(subscriber *self, weir_error *err)
{
    weir_writer_begin(self->writer, &self->bytes);
    bool sound = true;
    while (sound && !self->over && !weir_stop_requested()) {
        bool took = take_some(self);
        if ((!took || self->bytes.size >= FULL_BYTES) && !flush(self, err))
            return false;
        weir_time deadline = commit_in_passing(self);
        const weir_tether *tether = weir_subscription_tether(self->subscription);
        if (!took && !self->over && (sound = weir_tether_check(tether, err)))
            weir_connect_turn(self->client, tether, deadline, -1, &(weir_error){0});
    }
    weir_writer_end(self->writer, &self->bytes);
    return flush(self, err) && sound;
}

static weir_exit subscribe(subscriber *self, weir_error *err)
{
    const weir_schema *schema;
    while (!(schema = weir_subscription_join(self->subscription))) {
        const weir_tether *tether = weir_subscription_tether(self->subscription);
        if (weir_stop_requested() ||
            !weir_connect_turn(self->client, tether, WEIR_TIME_MAX, -1, err))
            return weir_connect_failure(tether);
    }
    self->buffered = self->printed = weir_subscription_position(self->subscription, 0);
    self->writer = weir_writer_new(
        &(weir_writer_setup){.schema = *schema, .terminal = isatty(STDOUT_FILENO)}, err);
    bool sound = self->writer && print_all(self, err);
    return commit_at_last(self, sound ? err : &(weir_error){0}) && sound ? WEIR_EXIT_DONE
                                                                         : WEIR_EXIT_FAILED;
}

static weir_exit forget(weir_client *client, const char *query, const char *name, weir_error *err)
{
    weir_place *place = weir_place_forget(client, query, name);
    weir_exit status = settle(client, place, err) ? WEIR_EXIT_DONE
                                                  : weir_connect_failure(weir_place_tether(place));
    weir_place_destroy(&place);
    return status;
}

static weir_exit run(const weir_invocation *call, weir_error *err)
{
    const sub_settings *settings = call->settings;
    subscriber self = {.rows_left = settings->count ? (uint64_t)settings->count : UINT64_MAX};
    weir_time from = WEIR_FROM_START;
    if (!read_from(settings->from, &from, err) ||
        (settings->forget && !settings->name && !weir_fail(err, "--forget needs --name")) ||
        !(self.client = weir_connect(call, &settings->cluster, settings->name, err)))
        return WEIR_EXIT_MISTAKE;
    const char *query = call->operands.items[0];
    if (!settings->forget)
        self.subscription = weir_subscription_new(self.client, query, settings->name, from);
    weir_exit status =
        settings->forget ? forget(self.client, query, settings->name, err) : subscribe(&self, err);
    weir_writer_destroy(&self.writer);
    weir_buffer_free(&self.bytes);
    weir_subscription_destroy(&self.subscription);
    weir_client_close(&self.client);
    return status;
}

static const weir_option options[] = {
    {.name = "from",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(sub_settings, from),
     .initial = "start",
     .value_name = "WHEN",
     .help = "`start` of what the query's log has kept, `now`, or a time"},
    {.name = "count",
     .type = WEIR_OPTION_INTEGER,
     .offset = offsetof(sub_settings, count),
     .least = 1,
     .help = "stop after this many rows"},
    {.name = "name",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(sub_settings, name),
     .value_name = "NAME",
     .help =
         "resume after the last row printed under this name; --from then matters only at first"},
    {.name = "forget",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(sub_settings, forget),
     .help = "print nothing, and stop keeping the log for that name"},
    WEIR_CLIENT_OPTIONS(sub_settings),
};

const weir_command weir_command_sub = {
    .name = "sub",
    .operands = "GROUP.QUERY",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "prints a running group's query until it ends",
    .details =
        "A query keeps a log for readers that come later only if it has `retain` or a named\n"
        "subscriber, or another group reads it. Any other is printed from now on.",
    .examples = "weir sub totals.hourly --from now --count 10\n"
                "# Each run goes on after the last row that the one before printed\n"
                "weir sub totals.hourly --name archive >> hourly.csv\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(sub_settings),
    .run = run,
};
