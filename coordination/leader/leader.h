/* coordination/leader/leader.h: what the managers' leader does next, as a pure function of the
 * registry: it places groups, gives their logs a holder, and declares them finished or failed. */
#pragma once
#include "coordination/registry/registry.h"
#include "coordination/registry/transaction.h"

typedef struct {
    const char *host;
    const char *boot; /* differs for each run of a manager */
    /* It has only just started, so a host that is missing is more likely late than lost. */
    bool patient;
} weir_candidate;

bool weir_leader_is(const weir_registry *registry, const weir_candidate *candidate);

/* Stands for election if there is no leader, and leads if it is the one. Every write is guarded by
 * the leader's record and by what it was decided from, so one that is stale does nothing. Call it
 * whenever the registry changes: what does not fit in one transaction is then done in the next. */
void weir_leader_decide(const weir_registry *registry, const weir_candidate *candidate,
                        weir_transaction *out);
