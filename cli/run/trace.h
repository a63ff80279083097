/* cli/run/trace.h: the query debugger, `--trace` and `--step`. For each instant it writes to
 * standard error the input tuples, each window's changes and contents, and each query's results. */
#pragma once
#include "node/engine/instance.h"
#include "node/worker/group.h"
#include "node/worker/loop.h"

/* A pump for the trace points of a traced group's only instance. When stepping it waits for the
 * user after each instant, and the whole loop with it. */
weir_pump *weir_trace_new(const weir_group *group, weir_instance *instance, bool stepping);
