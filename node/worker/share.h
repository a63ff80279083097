/* node/worker/share.h: one instance's share of a job: the instance, and pumps for just the inputs
 * and outputs that it has. `weir run` has the whole job as one share. It belongs to one thread.
 *
 *     share = weir_share_new(&setup, loop, err);
 *     weir_share_open(share, NULL, err);
 *     weir_loop_add(loop, ...);                    a pump for its link feeds and drains
 *     while (!weir_loop_done(loop) && weir_loop_turn(loop, WEIR_TIME_MAX, err)) {}
 *     weir_loop_destroy(&loop);
 */
#pragma once
#include "node/engine/instance.h"
#include "node/worker/loop.h"
#include "node/worker/site.h"

typedef struct weir_share weir_share;

/* What it points to must outlive the share. */
typedef struct {
    const weir_group *group; /* staged */
    size_t stage, index;
    weir_reporter reporter;
    weir_budget *budget;
    bool durable; /* there will be checkpoints */

    /* Where there is a store. Something else must poll the transport. */
    weir_transport *transport;
    const char *group_name;
    uint64_t life, epoch;
    bool skips_ahead;
} weir_share_setup;

weir_budget weir_share_budget(const weir_spec *spec);

/* Makes the instance. The share is one of the loop's pumps, and goes with it. Its last reports are
 * sent before the loop is done, or while it is stopped. */
weir_share *weir_share_new(const weir_share_setup *setup, weir_loop *loop, weir_error *err);
/* Once the instance has any state that it starts with: opens its inputs and outputs, and adds pumps
 * for them to the loop. Links and trace points are left to the caller. */
bool weir_share_open(weir_share *self, weir_checkpointer *checkpointer, weir_error *err);

/* Sends at once the "so far" reports that have changed. */
void weir_share_report_gauges(weir_share *self);

weir_instance *weir_share_instance(const weir_share *self);
/* What its instance reports to. */
const weir_instance_host *weir_share_host(const weir_share *self);
weir_share_site *weir_share_site_of(weir_share *self);
