/* node/plan/passes/spread.h: what follows from where a node's inputs are. It moves nothing: that is
 * for distribute.c. */
#pragma once
#include "node/plan/graph.h"

/* Whether rows with equal keys are on one instance. It uses the graph's marks. */
bool weir_edge_is_grouped(weir_graph *graph, const weir_edge *edge);
/* Where the rows of a node are, if it stays with its inputs. It must have one. */
weir_spread weir_node_spread(weir_graph *graph, const weir_node *node);
/* Whether a node, left where its inputs are, gives what it would in one process. */
bool weir_node_has_its_rows(weir_graph *graph, const weir_node *node);
