/* tests/sim/losses.h: the faults that destroy what was durable. Each does nothing, and returns
 * false, unless `multiplicity` promises that the cluster survives it. */
#pragma once
#include "tests/sim/job.h"

/* The host loses its power too. */
bool sim_lose_disk(const sim_job *job, size_t host);
/* Changes one byte of one of the host's logs. */
bool sim_damage_copy(const sim_job *job, size_t host);
