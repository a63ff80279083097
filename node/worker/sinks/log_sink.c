/* node/worker/sinks/log_sink.c: sends an output's rows to its log, for other groups and
 * subscribers. */
#include "core/system.h"
#include "node/checkpoint/bytes.h"
#include "node/worker/log_port.h"
#include "node/worker/ports.h"
#include "node/worker/sinks/offtake.h"

enum { BATCHES_A_ROUND = 16 };

typedef struct {
    weir_pump pump;
    weir_offtake offtake;
    weir_log_port *port;
    /* How far it has taken the log. One that is new in mid-stream owes it nothing earlier. */
    weir_time pushed;
} log_sink;

static void save(void *context, weir_buffer *out)
{
    const log_sink *self = context;
    weir_wire_put_signed(out, self->pushed);
    weir_wire_put_signed(out, self->offtake.gauge->count);
    weir_wire_put_signed(out, self->offtake.gauge->position);
    if (self->port->line.outlet && weir_checkpointer_is_urgent(self->offtake.site->checkpointer))
        weir_outlet_urge(self->port->line.outlet);
}

static bool is_safe(void *context, weir_text saved)
{
    const weir_log_port *port = ((const log_sink *)context)->port;
    weir_wire in = weir_bytes_open(saved);
    const weir_outlet *outlet = port->line.outlet;
    return (outlet ? weir_outlet_acknowledged(outlet) : port->greeting.after) >=
           weir_wire_get_signed(&in);
}

static bool is_level(void *context)
{
    const weir_outlet *outlet = ((const log_sink *)context)->port->line.outlet;
    return outlet && weir_outlet_is_level(outlet);
}

/* One that is added after its stream has ended has only that to say. */
static bool take(log_sink *self, weir_batch **batch_p, weir_progress *progress)
{
    if (weir_offtake_take(&self->offtake, batch_p, progress))
        return true;
    *progress = self->offtake.pulled;
    return weir_offtake_is_drained(&self->offtake) && self->pushed != WEIR_TIME_MAX;
}

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    log_sink *self = (log_sink *)pump;
    weir_outlet *outlet = self->port->line.outlet;
    weir_report *gauge = self->offtake.gauge;
    if (!self->port->line.greeted)
        weir_offtake_shed(&self->offtake, moved);
    if (!outlet)
        return true;
    weir_batch *batch;
    weir_progress progress;
    for (int i = 0;
         i < BATCHES_A_ROUND && weir_outlet_has_room(outlet) && take(self, &batch, &progress);
         i++) {
        bool ok = weir_outlet_push(outlet, batch, progress, err);
        gauge->count += batch ? (int64_t)batch->count : 0;
        self->pushed = progress.through;
        weir_batch_release(&batch);
        if (!ok)
            return weir_error_prefix(err, "stream \"%s\"", self->port->greeting.stream);
        *moved = true;
    }
    weir_outlet_pace(outlet, weir_steady_time());
    bool ended = weir_offtake_is_drained(&self->offtake) &&
                 weir_outlet_acknowledged(outlet) == WEIR_TIME_MAX;
    *moved |= ended != gauge->ended;
    gauge->ended = ended;
    return weir_line_send(&self->port->line, err);
}

static bool done(const weir_pump *pump)
{
    return ((const log_sink *)pump)->offtake.gauge->ended;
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
    log_sink *self = (log_sink *)pump;
    weir_line_close(&self->port->line);
    weir_offtake_destroy(&self->offtake);
}

static bool join(log_sink *self, weir_error *err)
{
    static const weir_member_type type = {.save = save, .is_safe = is_safe, .is_level = is_level};
    const weir_share_site *site = self->offtake.site;
    const char *name = weir_offtake_name(&self->offtake, self->port->greeting.stream);
    weir_wire in = weir_bytes_open(weir_checkpointer_join(site->checkpointer, name, &type, self));
    if (!in.bytes || site->skips_ahead)
        return true;
    self->port->greeting.after = self->pushed = weir_wire_get_signed(&in);
    self->offtake.gauge->count = weir_wire_get_signed(&in);
    self->offtake.gauge->position = weir_wire_get_signed(&in);
    return weir_bytes_close(&in, "position of a log", err);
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
    log_sink *self = WEIR_NEW(site->arena, log_sink, 1);
    *self = (log_sink){.pump = {&type}, .port = port, .pushed = WEIR_TIME_MIN};
    weir_offtake_init(&self->offtake, site, instance, drain);
    return !site->checkpointer || join(self, err) ? &self->pump : NULL;
}
