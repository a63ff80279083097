/* coordination/quorum/steward.h: the manager's dealings with etcd as a server. A thread of its own
 * probes the host's member, and, while the manager leads, makes the members those that are wanted.
 */
#pragma once
#include "coordination/host/roster.h"
#include "coordination/registry/registry.h"

typedef struct weir_steward weir_steward;

/* It gives the member's pulses for it, in `slot`. Both must outlive it. */
weir_steward *weir_steward_new(const weir_settings *settings, weir_slot *slot);
void weir_steward_destroy(weir_steward **self_p);
/* Call it when the registry has changed. */
void weir_steward_follow(weir_steward *self, const weir_registry *registry, bool leading);
