/* tests/sim/run.h: one seed, from an empty world to the verdict. */
#pragma once
#include "tests/sim/faults.h"

/* Uses up the process, which must have started a trace. */
_Noreturn void sim_run_seed(uint64_t seed, sim_fault_choice faults);
