/* cli/console/run_figures.h: what the reports of a `weir run` add up to, in the shapes that a
 * cluster's registry gives. It belongs to one thread at a time. */
#pragma once
#include "coordination/registry/json.h"
#include "core/pool.h"
#include "node/worker/group.h"
#include "node/worker/report.h"

typedef struct weir_run_figures weir_run_figures;

/* The staged group must outlive it. */
weir_run_figures *weir_run_figures_new(const weir_group *group);
void weir_run_figures_destroy(weir_run_figures **self_p);

/* The budget is that of a job in this process, or NULL. */
void weir_run_figures_take(weir_run_figures *self, const weir_report *report,
                           const weir_budget *budget);

/* As weir_overview_of_group. Only a job in this process has an instance. */
json_t *weir_run_figures_describe(const weir_run_figures *self, const char *group_name);
/* The last, with the oldest first. */
json_t *weir_run_figures_rejects(const weir_run_figures *self);
