/* cli/cluster/rest.h: how an at-most-once group is stopped or moved on purpose. It takes no timed
 * checkpoints, so it first makes a cut, and hands its state to a copy of itself. */
#pragma once
#include "cli/cluster/cluster.h"

/* Waits for the cuts that keep groups from stopping or from leaving a host. Any that takes too long
 * is called off, and the user is told what is lost. */
bool weir_rest_await(weir_cluster *cluster, weir_error *err);
/* If those hosts are all that are up, stops every such group until the next weir_rest_end. */
bool weir_rest_begin(weir_cluster *cluster, const weir_strings *hosts, weir_error *err);
bool weir_rest_end(weir_cluster *cluster, weir_error *err);
