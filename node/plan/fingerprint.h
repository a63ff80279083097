/* node/plan/fingerprint.h: numbers by which a node is known again in another plan. None depends on
 * the numbers of variables, nodes or stages, or on the names of queries. They are a stored format.
 */
#pragma once
#include "node/plan/graph.h"

/* Fills in the `prints` of pruned nodes and of their edges. */
void weir_fingerprint(weir_graph *graph, weir_nodes nodes);

/* Whether it gives the rows that it gets, at once, so that a plan may have it or not. */
static inline bool weir_node_is_transparent(const weir_node *node)
{
    return node->kind == WEIR_NODE_PROJECT || node->kind == WEIR_NODE_SORT;
}

/* The node itself, or the first behind it that is not transparent. */
const weir_node *weir_node_base(const weir_node *node);
