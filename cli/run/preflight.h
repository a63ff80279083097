/* cli/run/preflight.h: finds what is wrong with the files of a run, before any output is changed.
 */
#pragma once
#include "node/worker/group.h"

/* Fails if an input is missing or cannot be what was declared, if an output cannot be written, or
 * if an output is, under any name, a file that the run reads or another output. The group has been
 * staged; `rejects` is a path, `-` or NULL. It reads nothing from a pipe. */
bool weir_preflight(const weir_group *group, const weir_strings *parameter_files,
                    const char *rejects, weir_error *err);
