/* node/worker/ledger.h: what a part tells the registry about itself: the streams that its instances
 * have, and how far they have come. It does no I/O and belongs to the engine thread. */
#pragma once
#include "coordination/json.h"
#include "node/worker/exchange.h"
#include "node/worker/group.h"
#include "node/worker/report.h"

/* An instance that runs here. */
typedef struct {
    size_t stage, index;
    weir_instance *instance;
    weir_harness *harness;
} weir_resident;

/* Start it with the staged group and an arena, and add the residents. */
typedef struct {
    const weir_group *group;
    weir_arena *arena;
    WEIR_LIST(weir_resident) residents;
    WEIR_LIST(weir_report) gauges; /* the last of each kind, id and partition */
} weir_ledger;

void weir_ledger_note(weir_ledger *self, const weir_report *report);

json_t *weir_ledger_streams(const weir_ledger *self);
/* `waiting_for` is what holds up the part as a whole. */
json_t *weir_ledger_instances(const weir_ledger *self, const char *waiting_for);
json_t *weir_ledger_inputs(const weir_ledger *self);
/* A schema as the registry has it. */
json_t *weir_ledger_columns(const weir_schema *schema);
