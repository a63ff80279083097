/* node/worker/share.h: one process's share of a job: some instances, and just the inputs and
 * outputs that those have. `weir run` has the whole job as its share. One thread.
 *
 *     share = weir_share_new(group, loop, reporter);
 *     instance = weir_share_add(share, stage, index, err);    for each instance that runs here
 *     weir_loop_add(loop, ...);                               a pump for its link feeds and drains
 *     while (!weir_loop_done(loop) && weir_loop_turn(loop, WEIR_TIME_MAX, err)) {}
 *     weir_loop_destroy(&loop);
 */
#pragma once
#include "cascade/transport.h"
#include "node/engine/instance.h"
#include "node/worker/group.h"
#include "node/worker/loop.h"
#include "node/worker/report.h"

typedef struct weir_share weir_share;

/* The share is one of the loop's pumps, and goes with it. Its last reports are sent before the loop
 * is done, or while it is stopped. The staged group and the reporter's context must outlive it. */
weir_share *weir_share_new(const weir_group *group, weir_loop *loop, weir_reporter reporter);

/* Makes an instance, opens its inputs, creates its outputs, and adds pumps for them all to the
 * loop. The share owns the instance. Links and trace points are left to the caller. */
weir_instance *weir_share_add(weir_share *self, size_t stage, size_t index, weir_error *err);

/* In a cluster, call this before adding instances, so that inputs and outputs can be logs. The
 * transport must outlive the share, and something else must poll it. */
void weir_share_connect(weir_share *self, weir_transport *transport, uint64_t epoch);
/* Says where the log GROUP.NAME is, or with NULL that it is nowhere. Saying the same again, or
 * naming one that the share does not use, does nothing. It fails if the log has been reset since.
 */
bool weir_share_locate(weir_share *self, const char *log, const char *address, uint64_t incarnation,
                       weir_error *err);

/* What its instances report to. */
const weir_instance_host *weir_share_host(const weir_share *self);