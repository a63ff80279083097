/* tests/sim/etcd.h: coordination/etcd/etcd.h over a model of etcd: revisions, leases, guarded
 * transactions, watches that lag, and calls whose answers are lost. */
#pragma once
#include "coordination/registry/registry.h"

void sim_etcd_start(void);
/* What etcd holds at this very moment. */
const weir_registry *sim_etcd_registry(void);
/* With no quorum nothing answers, and no lease runs out. */
void sim_etcd_set_quorum(bool quorum);
