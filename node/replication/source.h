/* node/replication/source.h: what commands do to a source database, given the URI of its capture.
 * They block, and are for the thread that plans. The work is done in the scheme's module. */
#pragma once
#include "core/arena.h"
#include "core/error.h"
#include "weir.h"

typedef enum {
    WEIR_ORDER_QUEUE,
    WEIR_ORDER_LOAD,
    WEIR_ORDER_DISTRIBUTE,
    WEIR_ORDER_RESET,
} weir_order_kind;

typedef struct {
    const char *name;
    const char *phase;   /* of the table that has come least far, as far as that is durable */
    const char *problem; /* or NULL */
    bool suspended;      /* by that problem */
    bool obeyed;         /* it has come as far as it was last told to */
} weir_subscription_report;

typedef struct {
    const char *slot;
    bool exists, active;
    int64_t lag_bytes, retained_bytes; /* of the log: not yet durable in Weir, and kept for it */
    WEIR_LIST(weir_subscription_report) subscriptions;
} weir_source_report;

/* Checks all that the subscriptions need, and changes nothing. */
bool weir_source_check(const char *uri, weir_error *err);
bool weir_source_order(const char *uri, const char *subscription, weir_order_kind order,
                       weir_error *err);
/* The result lies in the arena. */
bool weir_source_ask(const char *uri, weir_arena *arena, weir_source_report *out, weir_error *err);
/* Drops the slot, and all else that the capture made. */
bool weir_source_drop(const char *uri, weir_error *err);

/* What a module exports for them, as `weir_module_source`. */
typedef struct {
    bool (*check)(weir_adapter_call *call, weir_error *err);
    bool (*order)(weir_adapter_call *call, const char *subscription, weir_order_kind order,
                  weir_error *err);
    bool (*ask)(weir_adapter_call *call, weir_arena *arena, weir_source_report *out,
                weir_error *err);
    bool (*drop)(weir_adapter_call *call, weir_error *err);
} weir_source_module;
