/* cli/console/streams.h: what the page must know of a query in order to draw it. Any thread. */
#pragma once
#include "coordination/registry/json.h"
#include "node/worker/group.h"

/* For each query that a staged group's last output of it gives as rows with times: its `name`,
 * `group`, `kind`, `key` and `columns`, and the number of that `output`. */
json_t *weir_streams_describe(const weir_group *group, const char *group_name);
