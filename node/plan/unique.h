/* node/plan/unique.h: finds the columns that tell a relation's rows apart. */
#pragma once
#include "node/plan/graph.h"

/* Returns false if it knows of none. An empty key means at most one row. */
bool weir_unique_key(weir_graph *graph, const weir_node *node, weir_vars *key);
