/* cli/replication/feeding.h: rewires the inputs that databases feed. Those that follow tables of
 * one database give up their URIs for one change stream, so that they share a slot and get the same
 * instants. All lies in the arena. */
#pragma once
#include "cli/command.h"
#include "node/adapters/uri.h"
#include "node/replication/subscription.h"
#include "node/worker/group.h"

/* A change stream, and the capture behind it. */
typedef struct {
    const char *name; /* of the input that reads it */
    weir_uri source;  /* with only the options that say how to connect, and the slot */
    weir_subscription_specs subscriptions;
} weir_carrier;

/* One group's. Start it with an arena. */
typedef struct {
    weir_arena *arena;
    const char *owner; /* what its slots are named after, or NULL if they are temporary */
    weir_fed_inputs fed;
    WEIR_LIST(weir_carrier) carriers;
} weir_feeding_plan;

/* Looks at one input's URIs, and empties them if a carrier takes their place. */
bool weir_feeding_add(weir_feeding_plan *self, const weir_input *input, weir_strings *uris,
                      weir_error *err);

const char *weir_carrier_uri(weir_arena *arena, const weir_carrier *self, bool steered);
/* A capture's position holds whatever its subscriptions, so this is what makes it the same input.
 * Any other URI is given as it is. */
const char *weir_without_subscriptions(weir_arena *arena, const char *text);
/* A name for a slot that no other owner has, and that shows something of this one. */
const char *weir_slot_name(weir_arena *arena, const char *owner);
/* The URIs of the captures among a job's inputs. */
weir_strings weir_spec_captures(weir_arena *arena, const weir_spec *spec);
/* Reaches each of their databases, and checks it. */
bool weir_captures_check(weir_arena *arena, const weir_spec *spec, weir_error *err);

/* For `weir run`, once its spec is wired up: rewires that, and if need be plans the group again.
 * `state` is the run's folder, or NULL. */
bool weir_feed_run(weir_arena *arena, const char *state, weir_spec *spec, weir_group **group,
                   weir_error *err);

/* In place of that, for `--drop-slots`: drops all that such a run keeps at its sources. */
weir_exit weir_drop_run_slots(weir_arena *arena, const char *state, weir_spec *spec,
                              const weir_group *group, weir_error *err);
