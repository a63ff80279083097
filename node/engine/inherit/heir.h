/* node/engine/inherit/heir.h: an instance that is starting from a cut. Private to this folder. */
#pragma once
#include "node/engine/inherit/deal.h"
#include "node/engine/inherit/estate.h"

typedef struct {
    weir_instance *instance;
    weir_lineage lineage;
    weir_estate estate;
    weir_cell **by_node;
} weir_heir;

/* kept.c */

/* Gives a kept cell its ancestor's time and state. */
void weir_heir_go_on(weir_heir *self, weir_cell *cell);
/* A transparent cell is wherever its source is. */
void weir_heir_keep_up(const weir_heir *self, weir_cell *cell);
/* Gives a cell the rows that waited for its ancestor, on the edges that carry them over. */
void weir_heir_fill_pipes(weir_heir *self, weir_cell *cell);

/* fresh.c */

/* Tells a cell that turns a relation into a stream when that relation begins. */
void weir_heir_restart(weir_heir *self, weir_cell *cell);
/* Has a cell that starts empty give the row that its ancestor would have kept for ever, if any. Its
 * readers must be ready for it. */
void weir_heir_keep_sticky_row(weir_heir *self, weir_cell *cell);
/* Has a kept cell take back what an edge had brought, when the new relation comes. */
void weir_heir_mend(weir_heir *self, weir_cell *cell, size_t edge);
/* Brings a new pipe up to where its producer is, if that is kept. */
void weir_heir_prime(weir_heir *self, weir_pipe *pipe, const weir_node *node, size_t edge);
/* Whether a node of an added query reads a stream whose partitions each stopped at their own time.
 * It then starts where the furthest had, so that it sees only whole instants. If so, returns the
 * earlier node that gave that stream. */
const weir_node *weir_ragged_source(const weir_lineage *lineage, const weir_node *node,
                                    size_t edge);

/* Instances that may be at different times all go on from the earliest. */
static inline weir_progress weir_progress_earliest(weir_progress a, weir_progress b)
{
    return (weir_progress){WEIR_MIN(a.through, b.through), WEIR_MAX(a.end, b.end)};
}

#define WEIR_NO_PROGRESS_YET ((weir_progress){WEIR_TIME_MAX, WEIR_TIME_MIN})

static inline weir_progress weir_progress_left_by(const weir_cell_image *cell)
{
    return (weir_progress){cell->finished ? WEIR_TIME_MAX : cell->progress.through,
                           cell->progress.end};
}
