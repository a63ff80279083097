/* node/worker/exchange.h: joins the link feeds and drains of a worker's instances to their peers,
 * wherever those run. It belongs to the worker's thread.
 *
 * Receivers dial senders, so all that an exchange must be told is where each sending instance is.
 * That may come before or after the instances at either end exist, and again when one moves. */
#pragma once
#include "cascade/transport.h"
#include "node/engine/instance.h"

typedef struct weir_exchange weir_exchange;
/* The links of one instance. */
typedef struct weir_harness weir_harness;

/* An instance, as the cluster knows it. */
typedef struct {
    const char *group;
    uint64_t incarnation; /* of the group, and not 0: links join only instances that agree on it */
    uint64_t epoch;       /* of the instance's assignment */
    size_t stage, index;
} weir_post;

/* Becomes the acceptor of the transport, which must outlive it. */
weir_exchange *weir_exchange_new(weir_transport *transport);
/* Destroy every harness first. */
void weir_exchange_destroy(weir_exchange **self_p);

/* The topology and the instance must outlive the harness. */
weir_harness *weir_harness_new(weir_exchange *exchange, const weir_post *post,
                               const weir_topology *topology, weir_instance *instance);
void weir_harness_destroy(weir_harness **self_p);
/* Says where an instance of its group listens, or with NULL that it is nowhere. Saying the same
 * again, or naming an instance that sends it nothing, does nothing. */
bool weir_harness_locate(weir_harness *self, size_t stage, size_t index, const char *address,
                         weir_error *err);
/* Moves what it can between the instance and its links, and sets *worked if there was any. It fails
 * if a peer has refused it for good. */
bool weir_harness_pump(weir_harness *self, int64_t now_ns, bool *worked, weir_error *err);
/* Whether every receiver has acknowledged the end of everything that the instance sends. Until
 * then the harness is needed, even if the instance has finished. */
bool weir_harness_finished(const weir_harness *self);

typedef struct {
    uint64_t tuples_in, tuples_out;
    /* The link whose receiver has no room, such as `shuffle to instance 2`, or NULL. */
    const char *blocked_on;
} weir_harness_status;
weir_harness_status weir_harness_report(const weir_harness *self);
