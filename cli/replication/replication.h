/* cli/replication/replication.h: what the other commands of a cluster do about its source
 * databases. */
#pragma once
#include "cli/cluster/cluster.h"

/* The URIs of the captures in a group's record, which may be NULL. */
weir_strings weir_record_captures(weir_arena *arena, const json_t *record);
/* The same for every group in the registry. */
weir_strings weir_captures_list(const weir_cluster *cluster);
/* Drops the slots of those among them that the registry no longer has. */
bool weir_captures_drop_gone(weir_cluster *cluster, const weir_strings *before, weir_error *err);
/* Has the capture in a source's record start that subscription again, and does not wait. */
bool weir_subscription_reset(const weir_cluster *cluster, const json_t *record, const char *name,
                             weir_error *err);
/* The names of the groups that read it. */
weir_strings weir_source_readers(weir_arena *arena, const weir_registry *registry,
                                 const char *source);
/* Fails if a group that reads the source has a change still to make. */
bool weir_source_readers_are_settled(const weir_cluster *cluster, const char *source,
                                     weir_error *err);

/* For `status`: asks each source how far its slot lags, and how far its subscriptions have come.
 * `only` names a group, or is NULL for all. It blocks. Call it in the cluster file's folder. */
json_t *weir_sources_describe(weir_arena *arena, const weir_registry *registry, const char *only);
void weir_sources_print(weir_arena *arena, const json_t *sources);
