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
    self->greeting.after = WEIR_TIME_MIN;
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
    }
    return weir_greeting_check(own, &(weir_greeting){own->role, .incarnation = incarnation},
                               own->role, 0, err) &&
           weir_line_dial(&self->line, transport, address, err);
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
