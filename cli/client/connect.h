/* cli/client/connect.h: what `weir pub` and `weir sub` share. */
#pragma once
#include "cascade/client/client.h"
#include "cli/cluster/cluster.h"

/* Checks the stream's name and that of --name, which is `own_name` or NULL. */
weir_client *weir_connect(const weir_invocation *call, const weir_cluster_choice *choice,
                          const char *own_name, weir_error *err);
/* One turn of the client, which a request to stop or `fd` (unless it is -1) may end. It fails if
 * the tether has. */
bool weir_connect_turn(weir_client *client, const weir_tether *tether, weir_time deadline, int fd,
                       weir_error *err);
/* When to stop waiting for something to become durable, which is soon after a request to stop. Give
 * it its last answer, or at first WEIR_TIME_MAX. */
weir_time weir_connect_last_chance(const weir_tether *tether, weir_time deadline);
weir_exit weir_connect_failure(const weir_tether *tether);
