/* node/engine/inherit/estate.h: what the instances of an earlier plan left at a cut. Private to
 * this folder. After the first failure, all that it gives is empty. */
#pragma once
#include "node/engine/image.h"

typedef struct {
    weir_arena *arena;
    const weir_plan *plan;
    const weir_chain *chains;
    size_t count;
    weir_instance_host host;
    weir_image *images;        /* by chain */
    weir_instance **instances; /* by chain, once they have been needed */
    bool failed;
    weir_error *err;
} weir_estate;

bool weir_estate_open(weir_estate *self, const weir_plan *plan, const weir_chain *chains,
                      size_t count, const weir_instance_host *host, weir_error *err);
void weir_estate_close(weir_estate *self);
/* Does nothing if `fault` is NULL. */
void weir_estate_fail(weir_estate *self, const char *fault);

/* These give NULL after a failure. The second is for an output or an exchange. */
const weir_cell_image *weir_estate_cell(weir_estate *self, const weir_node *node, size_t index);
const weir_pipe_image *weir_estate_drain(weir_estate *self, const weir_node *node, size_t index);

/* Adds to `sum`, which has its columns, the relation that a node had given: on every instance, or
 * if its rows stay where they were read, perhaps on one. A static part is not known any more. */
#define WEIR_EVERY_INSTANCE SIZE_MAX
void weir_estate_add_given(weir_estate *self, const weir_node *node, size_t only, weir_batch *sum);
/* The same, times `sign`, for what had been put on an edge, in its columns. */
void weir_estate_add_sent(weir_estate *self, const weir_edge *own, size_t only, weir_batch *sum,
                          int64_t sign);
/* Takes from `rows`, which have its columns, the relation that an edge had brought to all the
 * instances of its node. */
void weir_estate_take_back(weir_estate *self, const weir_node *node, size_t edge, weir_batch *rows);
