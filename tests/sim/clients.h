/* tests/sim/clients.h: publishers and subscribers, which use libweir as a user's program would.
 * Those with names are started again whenever they are killed. */
#pragma once
#include "tests/sim/job.h"

void sim_clients_start(const sim_job *given);
bool sim_clients_done(void);
/* One that is running and has a name, or NULL. */
sim_process *sim_clients_victim(void);
/* All that the query's subscriber was given, as CSV. */
const char *sim_clients_received(const sim_query *query);
