/* tests/sim/faults.h: what goes wrong in a run, and what its operator does meanwhile. Each run
 * draws a few kinds and uses only those, so that rare pairs meet far more often than by chance. */
#pragma once
#include "tests/sim/job.h"

/* Each names kinds, with commas between, or is "all". The first prevails. */
typedef struct {
    const char *with, *without;
} sim_fault_choice;

void sim_faults_start(sim_job *job, sim_fault_choice choice);
/* `weir run --state` has no host, so its process is given here each time that it starts. */
void sim_faults_aim(sim_process *process);
/* Whether the last has struck, and all have been mended. */
bool sim_faults_over(void);
/* From now on none strikes, and none is mended. */
void sim_faults_stop(void);
/* Fails if a name in the list is that of no kind. */
bool sim_faults_check(const char *names, weir_error *err);
