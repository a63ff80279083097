/* node/worker/service/service.h: a worker as a member of a cluster. It registers, and runs whatever
 * the placements give it. It belongs to the engine thread, and etcd is another thread's business.
 */
#pragma once
#include "coordination/host/roster.h"
#include "node/worker/loop.h"

typedef struct weir_service weir_service;

/* Worker number `index` of its host. The settings and the roster must outlive it. */
weir_service *weir_service_new(const weir_settings *settings, size_t index, weir_roster *roster,
                               weir_error *err);
void weir_service_destroy(weir_service **self_p);
/* The loop to turn, and in the end to stop. A group that fails does not fail it. */
weir_loop *weir_service_loop(weir_service *self);
