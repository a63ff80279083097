/* cli/console/databases.h: how replication stands, which only its databases can say. */
#pragma once
#include "cli/console/inquiry.h"
#include "node/worker/spec.h"

/* These ask again if that is due, and give the last answer: `sources`, `targets`, `exceptions` and
 * `pending`. They keep nothing of their arguments, and ask nothing if there is no database. */
json_t *weir_databases_of_cluster(weir_inquiry *inquiry, const weir_registry *registry,
                                  const char *plugin_folder);
json_t *weir_databases_of_run(weir_inquiry *inquiry, const weir_spec *spec);
