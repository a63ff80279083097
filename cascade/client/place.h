/* cascade/client/place.h: a named subscriber's hold on where it stands, which the query's log keeps
 * for it. It never blocks, and moves in weir_client_turn. */
#pragma once
#include "cascade/client/client.h"
#include "cascade/names.h"

typedef struct weir_place weir_place;

/* Claims the name, which has passed weir_name_check. If it is new, it starts at `from`, as for
 * weir_subscriber_open. */
weir_place *weir_place_claim(weir_client *client, const char *query, const char *name,
                             weir_time from);
/* Has the log forget the name, which it has once this is settled. */
weir_place *weir_place_forget(weir_client *client, const char *query, const char *name);
void weir_place_destroy(weir_place **self_p);
const weir_tether *weir_place_tether(const weir_place *self);

/* Whether the store has answered, and all that was committed is durable. */
bool weir_place_settled(const weir_place *self);
/* These need it to have settled once. The first gives the last position that was committed. */
weir_position weir_place_position(const weir_place *self);
void weir_place_commit(weir_place *self, weir_position position);
