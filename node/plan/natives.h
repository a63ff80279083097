/* node/plan/natives.h: the functions that only the planner calls, mostly to finish an aggregate
 * from the results of its folds. Each gives NULL if an argument is NULL, unless it says otherwise.
 */
#pragma once
#include "node/plan/graph.h"

/* The bounds of the window that moves at `time`. */
const weir_expr *weir_native_window_start(weir_graph *graph, weir_window window,
                                          const weir_expr *time);
const weir_expr *weir_native_window_end(weir_graph *graph, const weir_expr *time);

/* A sum of 128 bits, or a saved one, divided by a count if one is given, as a value of `type`. The
 * sum has `scale` places. */
const weir_expr *weir_native_total(weir_graph *graph, const weir_expr *sum, unsigned scale,
                                   const weir_expr *count, weir_type type, weir_span span);

typedef struct {
    bool population, root, correlation;
    unsigned scale; /* the places of a product */
} weir_statistic;
/* Takes the count and the saved sums of x, y and xy, and for a correlation those of xx and yy. */
const weir_expr *weir_native_statistic(weir_graph *graph, weir_statistic statistic,
                                       const weir_expr *const *args, weir_span span);

/* Bytes that sort as the values do; NULL only if the last is NULL. */
const weir_expr *weir_native_sort_key(weir_graph *graph, weir_exprs values);
/* The last value in `key`, which is one of the results of `sort_key`. */
const weir_expr *weir_native_key_value(weir_graph *graph, const weir_expr *key,
                                       const weir_expr *sort_key);

/* The value, which may be NULL, if the count of a subquery's rows is 1. More are a fault. */
const weir_expr *weir_native_only_row(weir_graph *graph, const weir_expr *value,
                                      const weir_expr *count, weir_span span);

/* What tells a call of one of these from another that has the same name, type and arguments. */
typedef struct {
    uint64_t variant;
    const weir_window *window;
} weir_native_traits;
weir_native_traits weir_native_describe(const weir_expr *call);
