/* node/worker/service/provision.h: what a worker of a lasting cluster does on its own disk before
 * it starts a group's instances. These block, briefly. */
#pragma once
#include "coordination/config/settings.h"
#include "coordination/registry/deployment.h"
#include "node/worker/group.h"
#include "node/worker/rejects_file.h"

/* Writes out the tables that came in the group's record, and points the spec at the copies. */
bool weir_provision_tables(weir_arena *arena, const weir_settings *settings,
                           const weir_deployment *deployment, weir_spec *spec, weir_error *err);

/* The name of a worker's file of a group's rejects, within its host's folder. */
const char *weir_provision_rejects_name(weir_arena *arena, const weir_deployment *deployment,
                                        const char *worker);
/* Opens that file, and removes those of the group's earlier lives. */
weir_rejects_file *weir_provision_rejects(weir_arena *arena, const weir_settings *settings,
                                          const weir_deployment *deployment, const char *worker,
                                          weir_error *err);
