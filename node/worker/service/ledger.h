/* node/worker/service/ledger.h: what the registry is told about one instance: the streams that it
 * has, and how far they have come. It does no I/O and belongs to the engine thread. */
#pragma once
#include "coordination/registry/json.h"
#include "node/worker/resident.h"

/* Start it with all but the gauges. */
typedef struct {
    const weir_group *group;
    weir_arena *arena;
    size_t stage, index;
    weir_resident *resident;
    WEIR_LIST(weir_report) gauges; /* the last of each kind, id and partition */
} weir_ledger;

void weir_ledger_note(weir_ledger *self, const weir_report *report);

void weir_ledger_list_streams(const weir_ledger *self, json_t *streams);
json_t *weir_ledger_instance(const weir_ledger *self);
/* Adds its figures to an array that has those of each input, or is empty. */
void weir_ledger_count_inputs(const weir_ledger *self, json_t *inputs);
/* A schema as the registry has it. */
json_t *weir_ledger_columns(const weir_schema *schema);
