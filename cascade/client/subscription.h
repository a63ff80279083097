/* cascade/client/subscription.h: a client's inlet from one query's log, and its place there if it
 * has a name. It never blocks, and moves in weir_client_turn. */
#pragma once
#include "cascade/client/place.h"

typedef struct weir_subscription weir_subscription;

/* `from` is as for weir_subscriber_open. The name is NULL, or has passed weir_name_check. */
weir_subscription *weir_subscription_new(weir_client *client, const char *query, const char *name,
                                         weir_time from);
void weir_subscription_destroy(weir_subscription **self_p);
/* The tether that has failed, if any has. Ask again after each turn. */
const weir_tether *weir_subscription_tether(const weir_subscription *self);
/* NULL if it has no name. */
weir_place *weir_subscription_place(const weir_subscription *self);

/* Call it between turns until it has joined the stream, and gives that schema in place of NULL. */
const weir_schema *weir_subscription_join(weir_subscription *self);
/* As weir_inlet_take. */
bool weir_subscription_take(weir_subscription *self, weir_batch **batch_p, weir_progress *progress);
/* Where a reader stands that has used all that was taken, but for the last `unused` rows of the
 * last batch. */
weir_position weir_subscription_position(const weir_subscription *self, size_t unused);
