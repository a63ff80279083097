/* node/worker/sinks/pipe_sink.c: formats an output's rows and writes them to a pipe, a terminal, or
 * a file that need not outlast the run. Nothing can be read back, so a restart may repeat rows. */
#include <stdlib.h>

#include "node/checkpoint/bytes.h"
#include "node/formats/writer.h"
#include "node/worker/sinks/sinks.h"

/* How long a run that is ending early waits for a reader that takes nothing. */
#define LAST_CHANCE WEIR_SECOND
/* Nothing signals that a named pipe has gained its first reader. */
#define LOOK_AGAIN (50 * WEIR_MILLISECOND)

typedef struct {
    weir_pump pump;
    weir_offtake offtake;
    weir_endpoint endpoint;
    void *connection; /* NULL once it is closed, or has no reader */
    weir_writer *writer;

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
    self->due = now + WEIR_SINK_LONGEST_DELAY;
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
    if (self->drained || self->bytes.size >= WEIR_SINK_FULL_BYTES)
        self->due = WEIR_TIME_MIN;
}

static void take_rows(sink *self, bool *moved)
{
    weir_batch *batch;
    weir_progress progress;
    /* With no reader its rows are dropped, so that the instance's other outputs can go on. */
    bool wanted = self->connection || !self->stopped;
    while (wanted && !self->drained && self->due != WEIR_TIME_MIN &&
           weir_offtake_take(&self->offtake, &batch, &progress)) {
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

static int descriptor(const sink *self)
{
    return self->endpoint.adapter->descriptor(self->connection);
}

/* Returns true if it is worth trying again at once. */
static bool wait_for_reader(sink *self)
{
    weir_time now = weir_steady_time();
    self->blocked_since = WEIR_MIN(self->blocked_since, now);
    if (!self->stopped || now >= self->blocked_since + LAST_CHANCE)
        return false;
    struct pollfd out = {descriptor(self), POLLOUT, 0};
    weir_sleep(&out, 1, self->blocked_since + LAST_CHANCE);
    return true;
}

static bool flush(sink *self, bool *moved, weir_error *err)
{
    self->due = WEIR_TIME_MIN;
    /* Even with nothing to write, a pipe's reader must come, or it would never see the end. */
    while (self->bytes_written < self->bytes.size || descriptor(self) < 0) {
        size_t size;
        switch (self->endpoint.adapter->write(
            self->connection, weir_buffer_string(&self->bytes) + self->bytes_written,
            self->bytes.size - self->bytes_written, &size, err)) {
        case WEIR_IO_DONE:
            self->bytes_written += size;
            self->blocked_since = WEIR_TIME_MAX;
            break;
        case WEIR_IO_BLOCKED:
            if (wait_for_reader(self))
                break;
            weir_offtake_shed(&self->offtake, moved);
            return true;
        case WEIR_IO_ENDED:
            *moved = true;
            weir_report_send(&self->offtake.site->reporter,
                             (weir_report){.kind = WEIR_REPORT_UNREAD,
                                           .id = self->offtake.gauge->id,
                                           .partition = self->offtake.gauge->partition});
            return disconnect(self, err);
        case WEIR_IO_FAILED:
            return false;
        }
    }
    *moved = true;
    self->offtake.gauge->count += self->rows_buffered;
    self->rows_buffered = 0;
    self->bytes.size = self->bytes_written = 0;
    self->due = WEIR_TIME_MAX;
    if (!self->drained)
        return true;
    self->offtake.gauge->ended = true;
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
        if (descriptor(self) < 0)
            weir_wait_until(wait, weir_steady_time() + LOOK_AGAIN);
        else
            weir_wait_for(wait, descriptor(self), POLLOUT);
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
    weir_offtake_destroy(&self->offtake);
    weir_writer_destroy(&self->writer);
    weir_buffer_free(&self->bytes);
    free(self);
}

/* Rows are counted, so a checkpoint is safe once as many have been written. */
static void save(void *context, weir_buffer *out)
{
    const sink *self = context;
    weir_wire_put_signed(out, self->offtake.gauge->count + self->rows_buffered);
    weir_wire_put_signed(out, self->offtake.gauge->position);
}

static bool is_safe(void *context, weir_text saved)
{
    const sink *self = context;
    weir_wire in = weir_bytes_open(saved);
    return !self->connection || self->offtake.gauge->count >= weir_wire_get_signed(&in);
}

/* Returns whether it resumes. */
static bool join(sink *self)
{
    static const weir_member_type type = {.save = save, .is_safe = is_safe};
    const char *name = weir_offtake_name(&self->offtake, self->endpoint.name);
    weir_wire in = weir_bytes_open(
        weir_checkpointer_join(self->offtake.site->checkpointer, name, &type, self));
    self->offtake.gauge->count = weir_wire_get_signed(&in);
    self->offtake.gauge->position = weir_wire_get_signed(&in);
    return in.bytes != NULL;
}

static bool open_output(sink *self, weir_error *err)
{
    const weir_endpoint *endpoint = &self->endpoint;
    weir_file_kind kind;
    self->connection = endpoint->adapter->open(endpoint, &kind, err);
    if (!self->connection)
        return false;
    self->erase_from = kind.redrawable ? weir_steady_time() + WEIR_PROGRESS_DELAY : WEIR_TIME_MAX;
    weir_writer_setup setup = {self->offtake.port->schema, endpoint->uri.path, kind.terminal,
                               endpoint->write};
    self->writer = weir_writer_new(&setup, err);
    if (!self->writer)
        return false;
    bool resumes = self->offtake.site->checkpointer && join(self);
    self->drained = weir_offtake_is_drained(&self->offtake);
    start_buffer(self);
    /* Standard output that is appended to a file has its header already. */
    if (resumes && kind.regular && kind.size > 0)
        weir_writer_go_on(self->writer, kind.size);
    else
        weir_writer_begin(self->writer, &self->bytes);
    return true;
}

weir_pump *weir_pipe_sink_new(weir_share_site *site, weir_instance *instance, size_t drain,
                              const weir_endpoint *endpoint, weir_error *err)
{
    static const weir_pump_type type = {move, prepare_wait, done, waiting_for, stop, destroy};
    sink *self = weir_alloc(sizeof *self);
    *self = (sink){.pump = {&type}, .endpoint = *endpoint, .blocked_since = WEIR_TIME_MAX};
    weir_offtake_init(&self->offtake, site, instance, drain);
    if (open_output(self, err))
        return &self->pump;
    destroy(&self->pump);
    return NULL;
}
