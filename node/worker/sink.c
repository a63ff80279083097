/* node/worker/sink.c: takes an output's rows, formats them and writes them. While its bytes cannot
 * be written it takes no more rows, which holds up the instance and in the end the inputs. */
#include <stdlib.h>

#include "node/adapters/adapter.h"
#include "node/formats/writer.h"
#include "node/worker/ports.h"

/* Bytes are written when there are this many, when they are this old, or before the loop sleeps. */
enum { FULL_BYTES = 64 << 10 };
#define LONGEST_DELAY (100 * WEIR_MILLISECOND)
/* How long a run that is ending early waits for a reader that takes nothing. */
#define LAST_CHANCE WEIR_SECOND

typedef struct {
    weir_pump pump;
    const weir_share_site *site;
    weir_instance *instance;
    size_t drain;
    weir_endpoint endpoint;
    void *connection; /* NULL once it is closed, or has no reader */
    weir_writer *writer;
    weir_report *gauge;

    weir_buffer bytes;
    size_t bytes_written;
    int64_t rows_buffered;
    /* Steady times. Each is WEIR_TIME_MAX if it does not apply. */
    weir_time due, blocked_since, erase_from;
    bool drained, stopped;
} sink;

static void start_buffer(sink *self)
{
    weir_time now = weir_steady_time();
    self->due = now + LONGEST_DELAY;
    if (now >= self->erase_from)
        weir_buffer_print(&self->bytes, "\033[K");
}

static void format(sink *self, const weir_batch *batch)
{
    if (self->due == WEIR_TIME_MAX && (batch || self->drained))
        start_buffer(self);
    if (batch) {
        weir_writer_write(self->writer, batch, &self->bytes);
        self->rows_buffered += (int64_t)batch->count;
    }
    if (self->drained)
        weir_writer_end(self->writer, &self->bytes);
    if (self->drained || self->bytes.size >= FULL_BYTES)
        self->due = WEIR_TIME_MIN;
}

static void take_rows(sink *self, bool *moved)
{
    weir_batch *batch;
    weir_progress progress;
    /* With no reader its rows are dropped, so that the instance's other outputs can go on. */
    bool wanted = self->connection || !self->stopped;
    while (wanted && !self->drained && self->due != WEIR_TIME_MIN &&
           weir_instance_take(self->instance, self->drain, &batch, &progress)) {
        self->drained = progress.through == WEIR_TIME_MAX;
        if (self->connection)
            format(self, batch);
        weir_batch_release(&batch);
        *moved = true;
    }
}

static bool disconnect(sink *self, weir_error *err)
{
    void *connection = self->connection;
    self->connection = NULL;
    self->due = self->blocked_since = WEIR_TIME_MAX;
    return !connection || self->endpoint.adapter->close(connection, err);
}

/* Returns true if it is worth trying again at once. */
static bool wait_for_reader(sink *self)
{
    weir_time now = weir_steady_time();
    self->blocked_since = WEIR_MIN(self->blocked_since, now);
    if (!self->stopped || now >= self->blocked_since + LAST_CHANCE)
        return false;
    struct pollfd out = {self->endpoint.adapter->descriptor(self->connection), POLLOUT, 0};
    weir_sleep(&out, 1, self->blocked_since + LAST_CHANCE);
    return true;
}

static bool flush(sink *self, bool *moved, weir_error *err)
{
    self->due = WEIR_TIME_MIN;
    while (self->bytes_written < self->bytes.size) {
        size_t size;
        switch (self->endpoint.adapter->write(self->connection,
                                              self->bytes.bytes + self->bytes_written,
                                              self->bytes.size - self->bytes_written, &size, err)) {
        case WEIR_IO_DONE:
            self->bytes_written += size;
            self->blocked_since = WEIR_TIME_MAX;
            break;
        case WEIR_IO_BLOCKED:
            if (wait_for_reader(self))
                break;
            return true;
        case WEIR_IO_ENDED:
            *moved = true;
            weir_report_send(&self->site->reporter,
                             (weir_report){.kind = WEIR_REPORT_UNREAD,
                                           .id = self->gauge->id,
                                           .partition = self->gauge->partition});
            return disconnect(self, err);
        case WEIR_IO_FAILED:
            return false;
        }
    }
    *moved = true;
    self->gauge->count += self->rows_buffered;
    self->rows_buffered = 0;
    self->bytes.size = self->bytes_written = 0;
    self->due = WEIR_TIME_MAX;
    if (!self->drained)
        return true;
    self->gauge->ended = true;
    return disconnect(self, err);
}

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    sink *self = (sink *)pump;
    take_rows(self, moved);
    if (self->due == WEIR_TIME_MAX || (!self->stopped && weir_steady_time() < self->due))
        return true;
    return flush(self, moved, err);
}

static void prepare_wait(weir_pump *pump, weir_wait *wait)
{
    sink *self = (sink *)pump;
    if (self->blocked_since != WEIR_TIME_MAX) {
        weir_wait_for(wait, self->endpoint.adapter->descriptor(self->connection), POLLOUT);
    } else if (self->due != WEIR_TIME_MAX) {
        self->due = WEIR_TIME_MIN;
        weir_wait_until(wait, WEIR_TIME_MIN);
    }
}

static bool done(const weir_pump *pump)
{
    const sink *self = (const sink *)pump;
    return self->drained && !self->connection;
}

static void waiting_for(const weir_pump *pump, weir_buffer *out)
{
    const sink *self = (const sink *)pump;
    if (self->blocked_since <= weir_steady_time() - WEIR_NOTABLE_WAIT)
        weir_buffer_print(out, "the reader of %s", self->endpoint.name);
}

static void stop(weir_pump *pump)
{
    sink *self = (sink *)pump;
    self->stopped = true;
    if (self->blocked_since != WEIR_TIME_MAX)
        self->blocked_since = weir_steady_time();
}

static void destroy(weir_pump *pump)
{
    sink *self = (sink *)pump;
    weir_error ignored; /* The run has ended early, and said why. */
    disconnect(self, &ignored);
    weir_writer_destroy(&self->writer);
    weir_buffer_free(&self->bytes);
    free(self);
}

static bool open_output(sink *self, weir_arena *arena, const weir_port *port, weir_error *err)
{
    weir_endpoint *endpoint = &self->endpoint;
    const char *uri = weir_group_output_uris(self->site->group, port->id).items[port->peer];
    weir_file_kind kind;
    if (!weir_endpoint_for_output(arena, uri, endpoint, err))
        return false;
    self->connection = endpoint->adapter->open(endpoint, &kind, err);
    if (!self->connection)
        return false;
    self->erase_from = kind.redrawable ? weir_steady_time() + WEIR_PROGRESS_DELAY : WEIR_TIME_MAX;
    weir_writer_setup setup = {port->schema, endpoint->uri.path, kind.terminal, endpoint->write};
    self->writer = weir_writer_new(&setup, err);
    return self->writer != NULL;
}

weir_pump *weir_sink_new(weir_share_site *site, weir_instance *instance, size_t drain,
                         weir_error *err)
{
    static const weir_pump_type type = {move, prepare_wait, done, waiting_for, stop, destroy};
    size_t count;
    const weir_port *port = &weir_instance_drains(instance, &count)[drain];
    sink *self = weir_alloc(sizeof *self);
    *self = (sink){.pump = {&type},
                   .site = site,
                   .instance = instance,
                   .drain = drain,
                   .blocked_since = WEIR_TIME_MAX};
    if (!open_output(self, site->arena, port, err)) {
        destroy(&self->pump);
        return NULL;
    }
    self->gauge = weir_share_gauge(site, (weir_report){.kind = WEIR_REPORT_WRITTEN,
                                                       .id = (int64_t)port->id,
                                                       .partition = (int64_t)port->peer});
    start_buffer(self);
    weir_writer_begin(self->writer, &self->bytes);
    return &self->pump;
}
