/* tests/sim/losses.h: the faults that destroy what was durable. Each does nothing, and returns
 * false, unless logs have copies and nothing has been destroyed yet. */
#pragma once
#include "tests/sim/job.h"

/* The host loses its power too. */
bool sim_lose_disk(const sim_job *job, size_t host);
/* Changes one byte of one of the host's logs, which another host has too. */
bool sim_damage_copy(const sim_job *job, size_t host);
/* Another fault may take the other copy away too, which is more than `multiplicity` allows for.
 * Weir must then stop and say so. If that is what the message is, this passes the run. */
void sim_losses_excuse(const sim_job *job, const char *message);
