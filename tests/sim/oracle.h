/* tests/sim/oracle.h: judges what a job has written and sent, against a run with no faults. */
#pragma once
#include "tests/sim/job.h"

/* Fails the run if anything differs. It runs a command, so call it from a process. */
void sim_oracle_judge(const sim_job *job);
