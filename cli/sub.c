/* cli/sub.c: `weir sub`. A slow reader of its output slows only this subscriber. */
#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "cascade/subscription.h"
#include "cli/connect.h"
#include "cli/stop.h"
#include "core/text.h"
#include "core/value.h"
#include "node/formats/writer.h"

enum { FULL_BYTES = 64 << 10 };

typedef struct {
    weir_cluster_choice cluster;
    const char *name, *from;
    int64_t count;
} sub_settings;

typedef struct {
    weir_client *client;
    weir_subscription *subscription;
    weir_writer *writer;
    weir_buffer bytes;
    uint64_t rows_left;
    bool over; /* the stream has ended, or nothing more is wanted of it */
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

/* As with `| head`, a reader that has gone is no failure. */
static bool flush(subscriber *self, weir_error *err)
{
    size_t size = self->bytes.size;
    self->bytes.size = 0;
    if (size == 0 || (fwrite(self->bytes.bytes, size, 1, stdout) == 1 && fflush(stdout) == 0))
        return true;
    self->over = true;
    if (errno != EPIPE && !weir_stop_requested())
        return weir_fail_errno(err, "could not write to standard output");
    clearerr(stdout);
    return true;
}

static bool take_some(subscriber *self)
{
    weir_batch *batch;
    weir_progress progress;
    if (!weir_subscription_take(self->subscription, &batch, &progress))
        return false;
    if (batch) {
        weir_batch *wanted = weir_batch_slice(batch, 0, WEIR_MIN(batch->count, self->rows_left));
        weir_writer_write(self->writer, wanted, &self->bytes);
        self->rows_left -= wanted->count;
        weir_batch_release(&wanted);
    }
    weir_batch_release(&batch);
    self->over = self->rows_left == 0 || progress.through == WEIR_TIME_MAX;
    return true;
}

/* What arrived before a failure is still printed. */
static bool print_all(subscriber *self, weir_error *err)
{
    const weir_tether *tether = weir_subscription_tether(self->subscription);
    weir_writer_begin(self->writer, &self->bytes);
    bool sound = true;
    while (sound && !self->over && !weir_stop_requested()) {
        bool took = take_some(self);
        if ((!took || self->bytes.size >= FULL_BYTES) && !flush(self, err))
            return false;
        if (!took && !self->over && (sound = weir_tether_check(tether, err)))
            weir_connect_turn(self->client, tether, WEIR_TIME_MAX, -1, &(weir_error){0});
    }
    weir_writer_end(self->writer, &self->bytes);
    return flush(self, err) && sound;
}

static weir_exit subscribe(subscriber *self, weir_error *err)
{
    const weir_tether *tether = weir_subscription_tether(self->subscription);
    const weir_schema *schema;
    while (!(schema = weir_subscription_schema(self->subscription)))
        if (weir_stop_requested() ||
            !weir_connect_turn(self->client, tether, WEIR_TIME_MAX, -1, err))
            return weir_connect_failure(tether);
    self->writer = weir_writer_new(
        &(weir_writer_setup){.schema = *schema, .terminal = isatty(STDOUT_FILENO)}, err);
    return self->writer && print_all(self, err) ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

static weir_exit run(const weir_invocation *call, weir_error *err)
{
    const sub_settings *settings = call->settings;
    subscriber self = {.rows_left = settings->count ? (uint64_t)settings->count : UINT64_MAX};
    weir_time from = WEIR_FROM_START;
    if (!read_from(settings->from, &from, err) ||
        !(self.client = weir_connect(call, &settings->cluster, settings->name, err)))
        return WEIR_EXIT_MISTAKE;
    self.subscription = weir_subscription_new(self.client, call->operands.items[0], from);
    weir_exit status = subscribe(&self, err);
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
     .help = "not built yet: resume where a subscriber of this name stopped"},
    WEIR_CLIENT_OPTIONS(sub_settings),
};

const weir_command weir_command_sub = {
    .name = "sub",
    .operands = "GROUP.QUERY",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "prints a running group's query until it ends",
    .details =
        "A query keeps a log for readers that come later only if it has `retain`, or another\n"
        "group reads it. Any other is printed from now on.",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(sub_settings),
    .run = run,
};
