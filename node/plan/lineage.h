/* node/plan/lineage.h: what each node of a staged plan takes over from an earlier one. It follows
 * from the two plans alone, so every instance works out the same.
 *
 * A node is **kept** if it goes on where its ancestor stopped. Any other starts empty, and is first
 * given each relation that it reads, as that stands. So it is never asked to take back a row that
 * it has not had. */
#pragma once
#include "core/options.h"
#include "node/plan/holdings.h"

typedef struct {
    /* The node that did its job, or NULL. One that is transparent has none, and is kept if its
     * source is. */
    const weir_node *ancestor;
    bool kept;
    bool added; /* no output of the earlier plan needs it */
} weir_descent;

typedef struct {
    const weir_staged *earlier, *later;
    weir_descent *by_node; /* of the later plan */
} weir_lineage;

weir_lineage weir_lineage_of(const weir_staged *earlier, const weir_staged *later,
                             weir_arena *arena);

static inline weir_descent weir_descent_of(const weir_lineage *self, const weir_node *node)
{
    return self->by_node[node->number];
}

/* Whether the rows that waited on the ancestor's edge go on waiting on the node's. */
bool weir_lineage_carries(const weir_lineage *self, const weir_node *node, size_t edge);
/* Whether the node is kept though the edge's relation is built again. That is so where changes can
 * wait: for a slower input, or for a window to move. After those, the edge is **mended**: one
 * instant takes back the old relation and brings the new. */
bool weir_lineage_mends(const weir_lineage *self, const weir_node *node, size_t edge);
/* Whether it turns a relation into a stream, and so must know when that relation begins. */
bool weir_lineage_restarts(const weir_lineage *self, const weir_node *node);
/* If the node starts empty, and the edge brings it a relation from one that is kept but holds no
 * rows, such as a union: that one. What it has given is **recalled** from the states behind it. */
const weir_node *weir_lineage_recalled(const weir_lineage *self, const weir_node *node,
                                       size_t edge);
/* What the earlier plan loses, as phrases. */
weir_strings weir_lineage_losses(const weir_lineage *self, weir_arena *arena);

/* For each column of an edge, where an earlier edge has it; false if it lacks one. `places` may be
 * NULL. */
bool weir_edge_find_in(const weir_edge *edge, const weir_edge *earlier, uint32_t *places);
/* The same for the columns that a node gives. */
bool weir_node_find_in(const weir_node *node, const weir_node *earlier, uint32_t *places);

/* Or an input of that name. */
bool weir_staged_has_query(const weir_staged *plan, const char *name);
