/* cli/cluster/hosts.h: starting hosts on this machine, for `weir up` and `weir deploy`. */
#pragma once
#include "cli/cluster/cluster.h"

typedef WEIR_LIST(const weir_host_config *) weir_hosts;

/* Starts those that are not running, and waits until they all serve. It sets *quorum to false, and
 * waits no longer, if too few coordinators are up for them to. */
weir_exit weir_start_hosts(weir_cluster *cluster, const weir_hosts *hosts, bool *quorum,
                           weir_error *err);
/* Waits a while for the coordinators that are up to vote, since until then the cluster does not
 * survive the losses that its file says it does. The registry must be loaded. */
void weir_await_coordinators(weir_cluster *cluster);
