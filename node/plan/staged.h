/* node/plan/staged.h: the passes that fit a graph to a job, and what they leave for the engine. */
#pragma once
#include "node/plan/graph.h"

/* The graph that runs. */
typedef struct {
    const weir_graph *graph;
    weir_nodes nodes; /* each after those that it reads */
    weir_topology topology;
} weir_staged;

/* After weir_plan_stage. */
const weir_staged *weir_plan_staged(const weir_plan *self);

/* The passes, in order. The first two make copies of the nodes, and replace `outputs` by theirs. */

/* Decides where each node's rows are, and adds the exchanges and sorts that this takes. Returns the
 * nodes that a user's own dispatch leaves without all the rows that they need, or with copies. */
weir_nodes weir_distribute(weir_graph *graph, const weir_job *job, weir_nodes *outputs);
/* Gives each node a stage, such that rows only ever go on to later ones. Returns the stages. */
weir_topology weir_cut_stages(weir_graph *graph, const weir_job *job, weir_nodes *outputs);
/* Drops the columns that nothing needs, and says where each edge finds its own. Returns the nodes.
 */
weir_nodes weir_prune(weir_graph *graph, const weir_job *job, weir_nodes outputs);
/* Adds a link to the topology for each exchange. */
void weir_list_links(weir_graph *graph, weir_nodes nodes, weir_topology *topology);

/* Whether the node is a drain of that stage. */
static inline bool weir_node_leaves(const weir_node *node, size_t stage)
{
    return (node->kind == WEIR_NODE_OUTPUT || node->kind == WEIR_NODE_EXCHANGE) &&
           weir_node_source(node)->stage == stage;
}

/* What a node keeps. */
typedef struct {
    const char *what;   /* or NULL for nothing */
    const char *remedy; /* if it can grow without limit, what to change; else NULL */
} weir_state_kept;
weir_state_kept weir_node_state(const weir_node *node);
