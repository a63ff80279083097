/* cli/deploy/deploy.h: the parts of `weir deploy` that `check` and `up` share. */
#pragma once
#include "cli/cluster/cluster.h"

/* Checks every group of the file, and the files of theirs that are on this machine. */
bool weir_deploy_check(weir_arena *arena, const weir_config *config, bool with_notices,
                       weir_error *err);
/* Deploys the file to a new cluster, whose registry has been loaded. */
weir_exit weir_deploy_first(weir_cluster *cluster, weir_error *err);

/* Adds what removes a group, if it has not changed since it was read. */
void weir_remove_group(const weir_deployment *group, weir_transaction *out);
/* Waits a while for a group to start. It fails if the group does. */
bool weir_await_start(weir_cluster *cluster, const char *name, weir_error *err);
