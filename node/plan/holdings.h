/* node/plan/holdings.h: what a node of a staged plan holds at a cut, and how that can be dealt out
 * to other instances. */
#pragma once
#include "node/plan/staged.h"

static inline size_t weir_instances_of(const weir_staged *plan, const weir_node *node)
{
    return plan->topology.stages[node->stage].instance_count;
}

/* Whether it only puts rows off until a window next moves. */
static inline bool weir_node_postpones(const weir_node *node)
{
    return node->kind == WEIR_NODE_WINDOW && node->stays;
}

/* Whether a relation's present rows can be read from the node's state. */
bool weir_node_has_contents(const weir_node *node);
/* Whether they can be added up from its state or those behind it. A static table's is gone. */
bool weir_node_lies_in_states(const weir_node *node);
/* Whether the node keeps rows of that edge, or what it has made of them. */
bool weir_node_keeps_rows_of(const weir_node *node, size_t edge);
/* Whether rows can wait on its edges at a cut, for an input that is further behind. */
bool weir_node_rows_can_wait(const weir_staged *plan, const weir_node *node);

/* How what comes by an edge is dealt out when its stage has another number of instances. */
typedef enum {
    WEIR_ROUTE_NONE,
    WEIR_ROUTE_BY_HASH, /* of the edge's `hashed` columns */
    WEIR_ROUTE_COPY,    /* every instance has the same */
    WEIR_ROUTE_ANYWHERE,
} weir_route;

weir_route weir_route_of(const weir_node *node, size_t edge);

/* For WEIR_ROUTE_BY_HASH: the places of those columns among the edge's. */
const uint32_t *weir_node_hashed(const weir_node *node, size_t edge, weir_arena *arena,
                                 size_t *count);
