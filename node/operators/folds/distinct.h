/* node/operators/folds/distinct.h: DISTINCT in a fold. It remembers the values of each group, so
 * that the fold sees only a value's first copy come and its last go. Private to folder.c. */
#pragma once
#include "node/state/map.h"
#include "node/state/part.h"

typedef struct {
    weir_map values;
    /* No value ever leaves, and no group ends. A value is then only a key in the map; otherwise it
     * is in a weir_bag, which lies `offset` bytes into its group. */
    bool lasting;
    size_t offset;
} weir_distinct;

void weir_distinct_init(weir_distinct *self, weir_pool *pool, bool lasting);
/* What it needs in each group, aligned as a pointer. The caller sets `offset`. */
size_t weir_distinct_state_size(const weir_distinct *self);
void weir_distinct_track(weir_distinct *self, weir_parts *parts, weir_map *groups);

/* Turns the weights of `count` values, each of its own group, into those that the fold is to see.
 */
void weir_distinct_sift(weir_distinct *self, weir_column values, void *const *groups,
                        int64_t *weights, size_t count, weir_arena *scratch);
/* Forgets the values of groups that are ending. */
void weir_distinct_clear(weir_distinct *self, void *const *groups, size_t count);
