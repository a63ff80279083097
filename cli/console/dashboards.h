/* cli/console/dashboards.h: what a deploy tells every host's console. */
#pragma once
#include "cli/deploy/bundle.h"

#define WEIR_KEY_CONSOLE "console"

/* The record for that key: the groups' `streams`, and the file's `dashboards`. It fails if a chart
 * names a stream or a column that is not there, or one that it cannot draw. */
json_t *weir_console_record(const weir_config *config, const weir_bundles *bundles,
                            weir_error *err);
