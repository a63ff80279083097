/* coordination/leader/bulletin.h: the events that concern the whole cluster, found by comparing the
 * registry with what it was. Every manager follows it, and the leader tells them. It does no I/O.
 */
#pragma once
#include "coordination/host/crew.h"
#include "coordination/registry/registry.h"

typedef struct {
    json_t *known; /* by subject: the last event that was told, or left for the leader to tell */
} weir_bulletin;

void weir_bulletin_follow(weir_bulletin *self, const weir_registry *registry, bool leading,
                          weir_listener listener);
void weir_bulletin_free(weir_bulletin *self);
