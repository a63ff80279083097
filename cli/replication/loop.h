/* cli/replication/loop.h: a copy that lands on a table which it follows would empty that table, and
 * then feed on its own changes for ever. This finds the ones that show in the URIs. */
#pragma once
#include "node/adapters/uri.h"
#include "node/replication/subscription.h"

/* Fails if the target would write a table that the subscription takes from that source. */
bool weir_loop_check(weir_arena *arena, const weir_uri *source, const weir_subscription_spec *spec,
                     const weir_uri *target, weir_error *err);
/* Where a connection leads: the same text for two that are written alike, whoever connects. */
const char *weir_database_place(weir_arena *arena, const weir_uri *uri);
