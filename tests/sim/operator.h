/* tests/sim/operator.h: changes a running cluster with the real commands, one change at a time. */
#pragma once
#include "tests/sim/job.h"

/* Begins a "stop", "drain", "scale" or "deploy", unless one is under way. The first two are undone
 * after that long. */
bool sim_operate(sim_job *job, const char *what, size_t host, int64_t duration_ns);
bool sim_operator_busy(void);
