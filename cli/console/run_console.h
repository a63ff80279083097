/* cli/console/run_console.h: the console of `weir run --console`. These belong to the run's thread.
 * All but the first two accept NULL, for a run with no console. */
#pragma once
#include "coordination/registry/registry.h"
#include "core/pool.h"
#include "node/worker/group.h"
#include "node/worker/report.h"

typedef struct weir_run_console weir_run_console;

/* Listens at [ADDRESS:]PORT, or if that is NULL, on a port of loopback that is free. The staged
 * group, whose spec is `watched`, must outlive it. */
weir_run_console *weir_run_console_open(const weir_group *group, const char *group_name,
                                        const char *place, weir_error *err);
const char *weir_run_console_link(const weir_run_console *self);
void weir_run_console_destroy(weir_run_console **self_p);

/* Gives the reporter for the job, which passes each report on to `next`. */
weir_reporter weir_run_console_tap(weir_run_console *self, weir_reporter next);
/* Starts its thread. If the job runs in this process, give its budget, which must last for as long
 * as reports come; otherwise NULL. */
void weir_run_console_start(weir_run_console *self, const weir_budget *budget);
/* For a job that runs on workers: call it whenever the registry has changed. */
void weir_run_console_show(weir_run_console *self, const weir_registry *registry);
/* The job is done. */
void weir_run_console_finish(weir_run_console *self);
