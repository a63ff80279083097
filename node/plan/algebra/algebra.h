/* node/plan/algebra/algebra.h: builds relational operators, each in its best form at once.
 *
 * Filters sink towards the inputs. Windows of time rise above whatever treats rows one by one, so
 * that such work is done once for each tuple, and an aggregate finds the window right under it.
 * Everything else in the language is put together from the few operators here. */
#pragma once
#include "node/plan/terms.h"

weir_node *weir_filter(weir_graph *graph, weir_node *from, weir_exprs conditions);
weir_node *weir_filter_one(weir_graph *graph, weir_node *from, const weir_expr *condition);
/* Only these columns. */
weir_node *weir_project(weir_graph *graph, weir_node *from, weir_terms terms);
/* The columns that it has, and these. */
weir_node *weir_extend(weir_graph *graph, weir_node *from, weir_terms terms);
/* Extends *node_p until it has each expression as a column, and lists those. */
weir_vars weir_compute(weir_graph *graph, weir_node **node_p, weir_exprs exprs);
/* All must have the columns of the first. */
weir_node *weir_union(weir_graph *graph, weir_node *const *from, size_t count);

/* A SLIDE window extends the stream's end. */
weir_node *weir_window_over(weir_graph *graph, weir_node *stream, weir_window window);
/* Puts off each row until it would enter the window, and never takes it back. */
weir_node *weir_postpone(weir_graph *graph, weir_node *from, weir_window window);
/* Whether it is a window that tuples enter and leave. */
bool weir_is_window(const weir_node *node);
/* The same window over other tuples. */
weir_node *weir_put_over(weir_graph *graph, const weir_node *window, weir_node *stream);

/* Its columns are the keys and then the results. */
weir_node *weir_aggregate(weir_graph *graph, weir_node *from, weir_vars keys, weir_folds folds,
                          bool sticky);
/* The same for a node of any kind that folds groups, just as it is given. */
weir_node *weir_fold_by(weir_graph *graph, weir_node model, weir_node *from, weir_vars keys,
                        weir_folds folds);
/* Cuts an aggregate of slices in two: returns one that any instance can do on its own tuples, and
 * changes *folds_p into the folds that merge its results. */
weir_node *weir_aggregate_locally(weir_graph *graph, weir_node *stream, weir_window window,
                                  weir_vars keys, weir_folds *folds_p);

typedef struct {
    bool outer;
    bool passing; /* the left side is a stream: each tuple meets the right side at its instant */
} weir_join_mode;

weir_node *weir_join(weir_graph *graph, weir_node *left, weir_node *right, weir_exprs conditions,
                     weir_join_mode mode);
/* Joins two streams: the pairs at most `limit_ns` apart, each at its later time. */
weir_node *weir_join_within(weir_graph *graph, weir_node *left, weir_node *right,
                            weir_exprs conditions, bool outer, int64_t limit_ns);

/* A relation that has at most one row for any values of `keys`, and what to look for in it. */
typedef struct {
    weir_node *relation;
    weir_vars keys;
    weir_exprs sought;
    bool null_safe;
} weir_lookup;

/* Adds the columns of the row that is found, or NULLs. */
weir_node *weir_look_up(weir_graph *graph, weir_node *from, weir_lookup lookup, bool passing);
/* The distinct values of `values` in a relation, with a column *found that is always true. The
 * caller fills in what is sought. */
weir_lookup weir_distinct_values(weir_graph *graph, weir_node *relation, weir_exprs values,
                                 weir_var *found);

/* For weir_join: a quicker form of a passing join with an aggregate, or NULL if it has none. */
weir_node *weir_probe(weir_graph *graph, const weir_node *join, weir_edge left, weir_edge right);
/* For weir_filter: puts what conditions it can inside a join, and leaves the rest in the list. */
weir_node *weir_join_absorb(weir_graph *graph, weir_node *join, weir_exprs *conditions_p);
