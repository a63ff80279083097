/* node/engine/deal.h: which rows and records of an earlier instance a later one gets. Private to
 * this folder. */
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

/* Whether the two instances have a key range in common. */
bool weir_deal_overlaps(const weir_deal *self);
/* Replaces rows that have the edge's columns by the share of them. */
void weir_deal_rows(const weir_deal *self, weir_batch **rows_p, weir_arena *scratch);
/* The same for rows that were on no instance in particular. Those that have no hash go to the
 * first. */
void weir_deal_loose_rows(const weir_deal *self, weir_batch **rows_p, weir_arena *scratch);
void weir_deal_records(const weir_deal *self, weir_dealing dealing, weir_records *records,
                       weir_arena *scratch);
