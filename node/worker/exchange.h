/* node/worker/exchange.h: joins the link feeds and drains of a worker's instances to their peers,
 * wherever those run. It belongs to the worker's thread.
 *
 * Receivers dial senders, so all that an exchange must be told is where each sending instance is.
 * That may come before or after the instances at either end exist, and again when one moves. */
#pragma once
#include "cascade/transport/transport.h"
#include "node/worker/fan_out.h"
#include "node/worker/loop.h"
#include "node/worker/post.h"

typedef struct weir_exchange weir_exchange;
/* The links of one instance. */
typedef struct weir_harness weir_harness;

/* Becomes the acceptor of the transport, which must outlive it, and polls it. The exchange is one
 * of the loop's pumps, and goes with it. */
weir_exchange *weir_exchange_new(weir_transport *transport, weir_loop *loop);
weir_transport *weir_exchange_transport(const weir_exchange *self);

/* A pump too, of this loop or one inside the exchange's. It is done when every receiver has
 * acknowledged the end of all that the instance sends, and fails if a peer refuses it for good. The
 * exchange, and what the post points to, must outlive it. */
weir_harness *weir_harness_new(weir_exchange *exchange, weir_loop *loop, const weir_post *post,
                               weir_error *err);
/* Says where an instance of its group listens, or with NULL that it is nowhere. Saying the same
 * again, or naming an instance that sends it nothing, does nothing. */
bool weir_harness_locate(weir_harness *self, size_t stage, size_t index, const char *address,
                         weir_error *err);

/* For a cut: whether every sender has halted with that number, and all that it sent has gone into
 * the instance. */
bool weir_harness_is_halted(const weir_harness *self, uint64_t number);
/* Tells every receiver that nothing more will come for now, or with 0 that it may. */
void weir_harness_halt(weir_harness *self, uint64_t number);

/* The rows that have crossed its links. */
typedef struct {
    uint64_t tuples_in, tuples_out;
} weir_harness_counts;
weir_harness_counts weir_harness_count(const weir_harness *self);
/* Of each link that it sends on. Returns false once `number` is past the last. */
bool weir_harness_measure(const weir_harness *self, size_t number, weir_link_figures *out);
