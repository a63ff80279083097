/* cli/run/monitor.h: what the user sees of a run. It takes the reports, from this process or from
 * the workers, and gives rejects, warnings, progress, the closing lines and the exit status. */
#pragma once
#include "cli/command.h"
#include "node/worker/group.h"
#include "node/worker/report.h"

typedef struct weir_monitor weir_monitor;

/* Creates the rejects file, if that is a path or `-`. The staged group must outlive the monitor. */
weir_monitor *weir_monitor_new(const weir_group *group, const char *rejects, weir_error *err);
/* The same for a run that goes on from an earlier one, whose rejects stay in the file. */
weir_monitor *weir_monitor_resume(const weir_group *group, const char *rejects, weir_error *err);
void weir_monitor_destroy(weir_monitor **self_p);

/* It calls weir_stop_request when nobody is left to write for, or the rejects cannot be written. */
weir_reporter weir_monitor_reporter(weir_monitor *self);
/* Writes the failure, unless that is NULL, and the closing lines. */
weir_exit weir_monitor_finish(weir_monitor *self, const weir_error *failure);
