/* cli/console/overview.h: a registry as the page and the metrics want it. It is the survey that
 * `weir status` gives, with links, lag and more added. Pure functions. */
#pragma once
#include "coordination/registry/deployment.h"

/* Its `hosts`, `groups`, `streams`, `events` and `dashboards`. `now` is a wall time. */
json_t *weir_overview_of_cluster(const weir_registry *registry, weir_time now);
/* One of those groups. */
json_t *weir_overview_of_group(const weir_registry *registry, const weir_deployment *group,
                               weir_time now);
