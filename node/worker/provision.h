/* node/worker/provision.h: what a worker of a lasting cluster does on its own disk before it starts
 * a group's instances. These block, briefly. */
#pragma once
#include "coordination/deployment.h"
#include "coordination/settings.h"
#include "node/worker/group.h"

/* Writes out the tables that came in the group's record, and points the spec at the copies. */
bool weir_provision_tables(weir_arena *arena, const weir_settings *settings,
                           const weir_deployment *deployment, weir_spec *spec, weir_error *err);

/* Whether the staged group would give the same results again, if its files stay as they are. */
bool weir_provision_is_repeatable(const weir_deployment *deployment, const weir_group *group);
/* Fails if the staged group has run before, and would not give the same results again. For next
 * time, it notes how this host finds its input files. */
bool weir_provision_check_repeat(const weir_settings *settings, const weir_deployment *deployment,
                                 const weir_group *group, weir_error *err);

/* Puts new files in place of those that this worker is about to write, if another may still hold
 * them: one on a host that is cut off, or one that is slow to hear that the group has changed. That
 * one then writes to nothing that is read. */
bool weir_provision_outputs(weir_arena *arena, const weir_deployment *deployment,
                            const char *worker, weir_error *err);

/* The worker's file for the group's rejects, emptied, since a new start finds them all again. */
FILE *weir_provision_rejects(weir_arena *arena, const weir_settings *settings, const char *group,
                             const char *worker, weir_error *err);
