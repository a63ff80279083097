/* node/worker/log_sink.c: sends an output's rows to its log, for other groups and subscribers. */
#include "core/system.h"
#include "node/worker/log_port.h"
#include "node/worker/ports.h"

enum { BATCHES_A_ROUND = 16 };

typedef struct {
    weir_pump pump;
    weir_instance *instance;
    size_t drain;
    weir_log_port *port;
    weir_report *gauge;
    bool drained;
} log_sink;

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    log_sink *self = (log_sink *)pump;
    weir_outlet *outlet = self->port->line.outlet;
    if (!outlet)
        return true;
    weir_batch *batch;
    weir_progress progress;
    for (int i = 0; i < BATCHES_A_ROUND && weir_outlet_has_room(outlet) &&
                    weir_instance_take(self->instance, self->drain, &batch, &progress);
         i++) {
        bool ok = weir_outlet_push(outlet, batch, progress, err);
        self->gauge->count += batch ? (int64_t)batch->count : 0;
        self->drained = progress.through == WEIR_TIME_MAX;
        weir_batch_release(&batch);
        if (!ok)
            return weir_error_prefix(err, "stream \"%s\"", self->port->greeting.stream);
        *moved = true;
    }
    weir_outlet_pace(outlet, weir_steady_time());
    bool ended = self->drained && weir_outlet_acknowledged(outlet) == WEIR_TIME_MAX;
    *moved |= ended != self->gauge->ended;
    self->gauge->ended = ended;
    return weir_line_send(&self->port->line, err);
}

static bool done(const weir_pump *pump)
{
    return ((const log_sink *)pump)->gauge->ended;
}

static void waiting_for(const weir_pump *pump, weir_buffer *out)
{
    const log_sink *self = (const log_sink *)pump;
    if (!done(pump) && !weir_log_port_waiting_for(self->port, out) &&
        !weir_outlet_has_room(self->port->line.outlet))
        weir_buffer_print(out, "the disk that holds \"%s\"", self->port->greeting.stream);
}

static void destroy(weir_pump *pump)
{
    weir_line_close(&((log_sink *)pump)->port->line);
}

weir_pump *weir_log_sink_new(weir_share_site *site, weir_instance *instance, size_t drain,
                             const weir_log_uri *uri, weir_error *err)
{
    static const weir_pump_type type = {
        .move = move, .done = done, .waiting_for = waiting_for, .destroy = destroy};
    size_t count;
    const weir_port *output = &weir_instance_drains(instance, &count)[drain];
    weir_greeting greeting = {WEIR_ROLE_SEND, .stream = uri->name, .has_schema = true,
                              .schema = output->schema, .text = uri->retain};
    weir_log_port *port = weir_log_port_new(site, greeting, err);
    if (!port)
        return NULL;
    weir_report written = {.kind = WEIR_REPORT_WRITTEN, .id = (int64_t)output->id};
    log_sink *self = WEIR_NEW(site->arena, log_sink, 1);
    *self = (log_sink){{&type}, instance, drain, port, weir_share_gauge(site, written), false};
    return &self->pump;
}
