/* coordination/host/keeper.h: the minimal parent of a host. It restarts the manager, writes the
 * logs and runs `on_event`. It has one thread, no socket, and takes no part in the cluster. */
#pragma once
#include <sys/types.h>

#include "coordination/config/settings.h"

/* Finds what would keep the host from starting: its address, ports, CPUs, data, or etcd. */
bool weir_keeper_check(const weir_settings *settings, weir_error *err);
/* Runs the host until `stop_fd` is readable, and then ends it in order. Logs also go to standard
 * error. It fails if it cannot start, or has given up on the manager. */
bool weir_keeper_run(const weir_settings *settings, int stop_fd, weir_error *err);
/* Fails if a host's folder has been used by another cluster. */
bool weir_keeper_check_folder(const char *folder, const char *cluster, weir_error *err);
/* The keeper that is using a host's folder, or 0. The keeper itself must not ask. */
pid_t weir_keeper_find(const char *folder);
