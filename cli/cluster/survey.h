/* cli/cluster/survey.h: hosts and groups as `weir status --json` gives them, and the console builds
 * on. Pure functions, whose JSON is the caller's and may share values with the registry. */
#pragma once
#include "coordination/registry/deployment.h"

/* A member of a record, or null if it is not known. */
json_t *weir_known(const json_t *object, const char *name);

/* `listed` is as weir_cluster_hosts gives it. */
json_t *weir_survey_hosts(weir_arena *arena, const weir_registry *registry, json_t *listed);
/* Its `instances` are in order of stage and index. */
json_t *weir_survey_group(weir_arena *arena, const weir_registry *registry,
                          const weir_deployment *group);

/* What an instance last said of itself, or NULL. It is borrowed from the registry. */
const json_t *weir_survey_report(const weir_registry *registry, const weir_deployment *group,
                                 size_t stage, size_t index);
/* Whether a host's record has a process that is no longer restarted. */
bool weir_host_has_given_up(const json_t *record);
