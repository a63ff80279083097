/* node/worker/service/whereabouts.h: where a group's store, the logs that it uses and its instances
 * are, as this worker's copy of the registry has it. It belongs to the engine thread. */
#pragma once
#include "node/worker/resident.h"
#include "node/worker/service/part.h"

typedef struct {
    const weir_part_home *home;
    const char *group;
} weir_whereabouts;

/* It must outlive the atlas. */
weir_atlas weir_whereabouts_atlas(weir_whereabouts *self);
/* This worker's address. */
const char *weir_whereabouts_own(const weir_whereabouts *self);
