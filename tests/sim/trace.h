/* tests/sim/trace.h: what a run has done: as a hash, as counts, and on request as lines to read.
 * Asking for lines changes nothing else. */
#pragma once
#include "core/base.h"

typedef enum { SIM_SILENT, SIM_EVENTS, SIM_DETAILS } sim_verbosity;

typedef struct {
    char name[40];
    int64_t count;
} sim_tally;

/* It lies in memory that outlasts the run's process, however that ends. */
typedef struct {
    uint64_t hash;
    bool passed;
    char failure[1500];
    char last_line[500]; /* that a simulated process printed */
    sim_tally tallies[64];
} sim_outcome;

/* From now on, what the product prints goes to the trace. */
void sim_trace_start(sim_outcome *outcome, sim_verbosity verbosity);
bool sim_tracing(sim_verbosity verbosity);
void sim_trace_mix(const void *bytes, size_t size);
void sim_trace_line(const char *format, ...) WEIR_PRINTF(1, 2);
#define SIM_NOTE(...) (sim_tracing(SIM_EVENTS) ? sim_trace_line(__VA_ARGS__) : (void)0)
#define SIM_DETAIL(...) (sim_tracing(SIM_DETAILS) ? sim_trace_line(__VA_ARGS__) : (void)0)

/* Counts that show what the seeds have really covered. */
void sim_count(const char *name, int64_t count);
void sim_outcome_count(sim_outcome *outcome, const char *name, int64_t count);

_Noreturn void sim_fail(const char *format, ...) WEIR_PRINTF(1, 2);
_Noreturn void sim_pass(void);
