/* coordination/leader/handover.h: how a running group changes its plan and keeps its state. Pure
 * functions.
 *
 *   1. `deploy` or `scale` writes the record that is wanted as a **change**.
 *   2. Once every instance is level with its consumers, the leader calls a **cut**. The inputs
 *      pause, and the leader then names a time for each: that of the partition that is furthest on.
 *   3. Once each has a checkpoint of that cut, the leader makes the change the group's record, and
 *      keeps the old job as its **ancestor**. The new generation inherits from those checkpoints.
 *   4. Once each new instance has a checkpoint of its own, the ancestor goes.
 *
 * A cut belongs to one placement, so any failure before step 3 merely calls it off. */
#pragma once
#include "coordination/registry/deployment.h"
#include "coordination/registry/transaction.h"

/* Step 1. It takes a record that has no life or generation yet. */
void weir_handover_propose(const weir_deployment *group, json_t *record, weir_transaction *out);
/* Step 1 for a lossy group that is about to be stopped or moved, which keeps its state only by a
 * handover. It does nothing for any other, or if one is under way. */
void weir_handover_renew(const weir_deployment *group, weir_transaction *out);
/* Whether the group is lossy, and must be left where it runs until its handover is done. */
bool weir_handover_shields(const weir_registry *registry, const weir_deployment *group);
/* Stops a lossy group, with its state, until its cluster is started again. */
void weir_handover_rest(const weir_deployment *group, weir_transaction *out);
bool weir_handover_is_resting(const weir_registry *registry, const char *group);
/* The revision of the last such stop, or 0. */
int64_t weir_handover_last_rest(const weir_registry *registry);
/* Ends those that are no later than that revision. */
void weir_handover_end_rests(const weir_registry *registry, int64_t through, weir_transaction *out);
/* Withdraws a change that has not taken over. */
void weir_handover_call_off(const weir_deployment *group, weir_transaction *out);
/* The record that the group is to have: its change's, or else its own. */
const json_t *weir_handover_target(const weir_deployment *group);

/* The number of the cut that its instances should be making, or 0. */
int64_t weir_handover_cut(const weir_deployment *group);
/* The leader's steps. Returns true if the group is to be left alone for this round. */
bool weir_handover_tend(const weir_registry *registry, const weir_deployment *group,
                        weir_transaction *out);
/* Calls off any handover, for a group that goes or starts from nothing. */
void weir_handover_forget(const char *group, weir_transaction *out);
