/* node/engine/inherit/deal.h: which rows and records of an earlier instance a later one gets.
 * Private to this folder. */
#pragma once
#include "node/engine/image.h"
#include "node/plan/lineage.h"

/* The state that came by one edge of a node, on its way from one instance to another. */
typedef struct {
    const weir_graph *graph;
    const weir_node *node;
    size_t edge;
    size_t from, from_count, to, to_count;
} weir_deal;

/* From the first of the instances of `earlier`, in `plan`, which the node or its source descends
 * from. */
weir_deal weir_deal_from(const weir_instance *to, const weir_staged *plan, const weir_node *node,
                         const weir_node *earlier);
/* Whether the later instance needs anything of the earlier one, if only its time. */
bool weir_deal_hears(const weir_deal *self, const weir_node *earlier);
/* Replaces rows that have the edge's columns by the share of them. */
void weir_deal_rows(const weir_deal *self, weir_batch **rows_p, weir_arena *scratch);
/* The same for rows that were on no instance in particular. Those that have no hash go to the
 * first. */
void weir_deal_loose_rows(const weir_deal *self, weir_batch **rows_p, weir_arena *scratch);
void weir_deal_records(const weir_deal *self, weir_dealing dealing, weir_records *records,
                       weir_arena *scratch);
