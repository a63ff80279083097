/* cli/console/metrics.h: figures in Prometheus's text format. A pure function. */
#pragma once
#include "coordination/registry/json.h"
#include "core/buffer.h"

/* `world` has the members of a scene's overview, and those of its replication. */
void weir_metrics_write(const json_t *world, weir_buffer *out);
