/* cli/run/run_cluster.h: the back half of `weir run --workers N`. */
#pragma once
#include "cli/console/run_console.h"
#include "cli/run/state_folder.h"
#include "node/worker/report.h"

/* The name of the one group of a `weir run`. */
#define WEIR_RUN_GROUP "run"

/* Runs a staged group on a temporary cluster of group->spec->parallelism workers, and gives their
 * reports to the reporter. The inputs and outputs have been checked, and signals are being caught.
 *
 * It returns true when the job is done, or has been stopped (weir_loop_stop in each worker) because
 * weir_stop_requested, which taking a report may bring about. Nothing of the cluster is left. It
 * starts the console, which may be NULL, and keeps it informed. */
bool weir_run_cluster(const weir_group *group, weir_state_folder *state, weir_reporter reporter,
                      weir_run_console *console, weir_error *err);
