/* node/adapters/postgresql/source_orders.h: how commands steer a cluster's capture. The table
 * SLOT.subscriptions at the source has a row for each subscription: commands write how far it
 * should go, and the capture how far it has come. Both can reach it whatever else is down. */
#pragma once
#include "node/adapters/postgresql/session.h"
#include "node/replication/position.h"
#include "node/replication/source.h"

/* How a problem starts that stops the whole capture. */
#define WEIR_SUSPENDED "capture is suspended: "

typedef struct {
    weir_goal goal;
    int64_t resets;
} weir_subscription_orders;

/* Gives it a row for each of these and no other. `fresh` says that the capture has no position. */
bool weir_orders_prepare(weir_pg_session *session, const char *slot,
                         const weir_subscription_specs *specs, bool fresh);
/* Fills one for each subscription. */
bool weir_orders_read(weir_pg_session *session, const char *slot,
                      const weir_subscription_specs *specs, weir_subscription_orders *out);
bool weir_orders_report(weir_pg_session *session, const char *slot, const char *subscription,
                        weir_phase phase, int64_t resets);
/* A NULL problem is none. */
bool weir_orders_complain(weir_pg_session *session, const char *slot, const char *subscription,
                          const char *problem);
/* A problem of them all. It is not one of a subscription that has been reset since `known` was
 * read, which is NULL if it never was. */
bool weir_orders_suspend(weir_pg_session *session, const char *slot,
                         const weir_subscription_specs *specs,
                         const weir_subscription_orders *known, const char *problem);

/* For commands. */
bool weir_orders_give(weir_pg_session *session, const char *slot,
                      const weir_subscription_spec *spec, weir_order_kind order);
bool weir_orders_list(weir_pg_session *session, const char *slot, weir_arena *arena,
                      weir_source_report *out);
bool weir_orders_drop(weir_pg_session *session, const char *slot);
