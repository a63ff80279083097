/* node/worker/log_port.h: a worker's end of one log. The share tells it where the log is, which may
 * be long after it is made; until then its line has neither outlet nor inlet. */
#pragma once
#include "cascade/link/line.h"
#include "node/worker/site.h"

struct weir_log_port {
    weir_greeting greeting;
    weir_line line;
    weir_time acknowledged;
};

/* It lies in the site's arena, and its line must be closed. The greeting needs its role, stream and
 * text, and its schema if that is known. It fails outside a cluster. */
weir_log_port *weir_log_port_new(weir_share_site *site, weir_greeting greeting, weir_error *err);
bool weir_log_port_locate(weir_log_port *self, weir_transport *transport, const char *address,
                          uint64_t incarnation, weir_error *err);
/* If it is out of touch with its store, says so and returns true. */
bool weir_log_port_waiting_for(const weir_log_port *self, weir_buffer *out);

/* For a reader, before the log is located: adds one of cascade/store/store.h's words to its
 * greeting. */
void weir_log_port_ask(weir_log_port *self, weir_arena *arena, const char *word);
/* For a reader, at any time. As much is passed on as has been read by then. */
void weir_log_port_acknowledge(weir_log_port *self, weir_time through);
