/* tests/sim/hosts.h: runs `weir` as simulated processes, and keeps hosts running as a machine's
 * service manager would. */
#pragma once
#include "tests/sim/process.h"

/* Hosts are called a, b and so on. */
const char *sim_host_name(size_t host);

/* The line is what follows `weir`, and is split at spaces. */
sim_process *sim_weir_start(size_t machine, const char *line);
/* Waits for its end, and gives its exit status, or -1 if it was killed. */
int sim_await(sim_process *process);
/* Runs a command from outside the cluster, and gives the same. */
int sim_weir(const char *format, ...) WEIR_PRINTF(1, 2);

/* From now on `weir manager` is started again whenever it has ended and the machine has power. */
void sim_host_start(size_t host);
/* The process in a slot of the host's roster, or NULL if none is running. */
sim_process *sim_host_process(size_t host, size_t slot);
sim_process *sim_host_keeper(size_t host);
/* As SIGTERM. */
void sim_terminate(sim_process *process);
/* Gives power back to a machine that has lost it. */
void sim_boot(size_t machine);
