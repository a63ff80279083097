/* node/operators/folds/kernels.h: the loops behind folder.h. Private to folder.c. */
#pragma once
#include "node/operators/folds/distinct.h"
#include "node/operators/folds/folder.h"
#include "node/state/map.h"

/* One fold of one node. */
typedef struct {
    const weir_fold *fold;
    const struct weir_fold_kernel *kernel;
    weir_pool *pool;
    weir_storage storage; /* of its result */
    size_t offset;        /* of its state in a payload */
    weir_map values;      /* for a kernel that is `ranked` */
    weir_distinct seen;   /* for a fold that is `distinct` */
    weir_map blocks;      /* of long rings, if they are saved: see codecs.c */
} weir_fold_lane;

/* One run of a kernel. Rows whose argument is NULL have been given weight 0. */
typedef struct {
    weir_fold_lane *lane;
    weir_fold_rows rows;
    weir_keys keys; /* the values, for a kernel that is `ranked` */
    size_t column;  /* of the results */
    uint64_t flip;  /* all ones for MIN, whose best value is the least */
    weir_arena *scratch;
} weir_fold_run;

typedef struct {
    void (*save)(weir_fold_lane *lane, void *state, weir_saving *saving);
    /* Where nothing leaves, it adds to what the state has, so that partial results can merge. */
    void (*load)(weir_fold_lane *lane, void *state, weir_wire *in);
    /* Adds parts of its own, after that of the groups; or NULL. */
    void (*track)(weir_fold_lane *lane, weir_parts *parts, weir_map *groups);
} weir_fold_codec;

typedef struct weir_fold_kernel {
    size_t state_size, state_alignment;
    void (*run)(const weir_fold_run *run);
    void (*clear)(weir_fold_lane *lane, void *state); /* or NULL */
    const weir_fold_codec *codec;                     /* or NULL, if its state is a weir_ranks */
} weir_fold_kernel;

static inline bool weir_fold_is_ranked(const weir_fold_lane *lane)
{
    return !lane->kernel->codec;
}

const weir_fold_kernel *weir_fold_kernel_for(const weir_fold *fold, const weir_graph *graph,
                                             weir_leaving leaving);
