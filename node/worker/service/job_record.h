/* node/worker/service/job_record.h: a job as a cluster's registry holds it. Any thread. */
#pragma once
#include "coordination/registry/json.h"
#include "node/worker/group.h"

/* The part of a group's record that asks a cluster to run a staged group. */
json_t *weir_job_record(const weir_group *group);
/* The spec lies in the arena. */
bool weir_job_record_read(weir_arena *arena, const json_t *record, weir_spec *out, weir_error *err);
/* Plans and stages a spec that has been read. With a folder, its libraries must lie there. */
weir_group *weir_job_record_plan(weir_spec *spec, const char *library_folder, weir_error *err);
/* A copy of a group's record, for the same job as another staged group that differs only in its
 * parallelism. Its instances are tied to the same hosts. */
json_t *weir_job_record_rescale(const json_t *record, const weir_group *group);
