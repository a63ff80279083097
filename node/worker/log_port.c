#include "node/worker/log_port.h"

weir_log_port *weir_log_port_new(weir_share_site *site, weir_greeting greeting, weir_error *err)
{
    if (!site->transport) {
        weir_fail(err, "\"%s\" is a stream of a cluster, and this job runs outside one",
                  greeting.stream);
        return NULL;
    }
    weir_log_port *self = WEIR_NEW(site->arena, weir_log_port, 1);
    self->greeting = greeting;
    self->greeting.epoch = site->epoch;
    self->greeting.after = self->acknowledged = WEIR_TIME_MIN;
    self->greeting.credit_bytes = WEIR_LINK_CREDIT_BYTES;
    WEIR_PUSH(site->arena, site->log_ports, self);
    return self;
}

bool weir_log_port_locate(weir_log_port *self, weir_transport *transport, const char *address,
                          uint64_t incarnation, weir_error *err)
{
    weir_greeting *own = &self->greeting;
    if (own->incarnation == 0) {
        own->incarnation = incarnation;
        if (own->role == WEIR_ROLE_SEND)
            self->line.outlet = weir_outlet_new(own);
        else
            self->line.inlet = weir_inlet_new(own);
        weir_log_port_acknowledge(self, self->acknowledged);
    }
    return weir_greeting_check(own, &(weir_greeting){own->role, .incarnation = incarnation},
                               own->role, 0, err) &&
           weir_line_dial(&self->line, transport, address, err);
}

void weir_log_port_ask(weir_log_port *self, weir_arena *arena, const char *word)
{
    const char *text = self->greeting.text;
    self->greeting.text = text ? weir_arena_format(arena, "%s %s", text, word) : word;
}

void weir_log_port_acknowledge(weir_log_port *self, weir_time through)
{
    weir_inlet *inlet = self->line.inlet;
    self->acknowledged = WEIR_MAX(self->acknowledged, through);
    if (inlet)
        weir_inlet_acknowledge(inlet,
                               WEIR_MIN(self->acknowledged, weir_inlet_greeting(inlet)->after));
}

bool weir_log_port_waiting_for(const weir_log_port *self, weir_buffer *out)
{
    if (self->line.greeted)
        return false;
    weir_buffer_print(out, "the store of \"%s\"", self->greeting.stream);
    if (self->line.trouble)
        weir_buffer_print(out, " (%s)", self->line.trouble->message);
    return true;
}
