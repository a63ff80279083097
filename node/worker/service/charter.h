/* node/worker/service/charter.h: a group's job and its plan, as a worker makes them from the
 * registry. */
#pragma once
#include "node/worker/service/part.h"

typedef struct {
    const weir_part_home *home;
    weir_arena *arena; /* borrowed */
    weir_spec spec, earlier_spec;
    weir_group *group;
    weir_group *earlier; /* the generation before, while something may inherit from it, or NULL */
} weir_charter;

/* Two steps, since the spec's tables are put in place between them. */
bool weir_charter_read(weir_charter *self, const weir_deployment *deployment, weir_error *err);
bool weir_charter_plan(weir_charter *self, const weir_deployment *deployment, weir_error *err);
void weir_charter_free(weir_charter *self);
