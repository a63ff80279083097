/* node/engine/cell.h: one operator at work, with the pipes that lead into and out of it. */
#pragma once
#include "node/engine/pipe.h"
#include "node/operators/operator.h"

typedef struct weir_cell weir_cell;

typedef struct {
    weir_pipe *pipe;
    /* If the pipe is elastic, its consumer: it is then full only while that one is held up. */
    const weir_cell *stretches_for;
} weir_cell_outlet;

struct weir_cell {
    weir_site site;
    const weir_operator *operator;
    weir_pipe *inputs;
    size_t input_count;
    WEIR_LIST(weir_cell_outlet) outlets;

    weir_time done; /* it has had its inputs through here */
    weir_progress progress;
    bool finished; /* it has given all that anyone wants */
    weir_parts parts;
};

/* The cell must not move afterwards. Its input pipes are for the caller to initialise. */
void weir_cell_init(weir_cell *self, weir_arena *arena, weir_site site, size_t input_count);
void weir_cell_destroy(weir_cell *self);

/* Frees its state, unless a later plan may want that. */
void weir_cell_finish(weir_cell *self);
/* Call it once its parts are loaded. */
void weir_cell_loaded(weir_cell *self, weir_arena *scratch);

bool weir_cell_outlet_is_full(weir_cell_outlet outlet);
bool weir_cell_can_step(const weir_cell *self);
/* Gives a batch to release, or NULL, with every row at WEIR_TIME_STATIC: the rows that the operator
 * holds, or if it only passes rows on, what it makes of those that its first edge has `brought`. */
bool weir_cell_recount(weir_cell *self, weir_batch *brought, weir_batch **rows_p, weir_error *err);
/* Takes one step if it can, and then sets *worked. */
bool weir_cell_step(weir_cell *self, weir_arena *scratch, bool *worked, weir_error *err);
