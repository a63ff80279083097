/* cascade/subscription.h: a client's inlet from one query's log. It never blocks, and moves in
 * weir_client_turn. */
#pragma once
#include "cascade/client.h"

typedef struct weir_subscription weir_subscription;

/* `from` is as for weir_subscriber_open. */
weir_subscription *weir_subscription_new(weir_client *client, const char *query, weir_time from);
void weir_subscription_destroy(weir_subscription **self_p);
const weir_tether *weir_subscription_tether(const weir_subscription *self);

/* NULL until it has joined the stream. */
const weir_schema *weir_subscription_schema(const weir_subscription *self);
/* As weir_inlet_take. */
bool weir_subscription_take(weir_subscription *self, weir_batch **batch_p, weir_progress *progress);
