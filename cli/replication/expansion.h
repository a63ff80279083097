/* cli/replication/expansion.h: completes what a cluster file says of databases, so that its groups
 * can be planned like any others. */
#pragma once
#include "coordination/config/config.h"

/* A copy, in the arena, in which the groups of sources and targets have their CQL and their URIs,
 * and each input that a subscription feeds has given way to its source's change stream. It reads
 * CQL files, from the working directory. */
const weir_config *weir_config_expand(weir_arena *arena, const weir_config *config,
                                      weir_error *err);
