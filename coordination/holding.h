/* coordination/holding.h: which host's store holds a group's logs. Pure functions.
 *
 * Logs have one copy. Those of a group's queries can be made again elsewhere, by running the group
 * from the start. What was published to it cannot, so such a group stays with its holder. */
#pragma once
#include "coordination/deployment.h"

typedef struct {
    enum {
        WEIR_HOLDING_KEEP,
        WEIR_HOLDING_NAME, /* the first holder, or the same one at a new address */
        WEIR_HOLDING_MOVE, /* to a store that has none of them, so the group must start again */
        WEIR_HOLDING_LOST, /* the host has come back without them */
    } step;
    weir_record host;
} weir_holding;

weir_holding weir_holding_decide(const weir_registry *registry, const weir_deployment *group);
/* Whether a group with this record takes publishers. */
bool weir_holding_is_precious(const json_t *wanted);
