/* node/state/ranks.h: a bag that knows its first k rows in key order: for MIN, MAX, percentiles and
 * the top n. The rows of many lie in one map, whose payload is a weir_rank.
 *
 * It is two heaps that meet at the kth row. Most rows lie near the bottom of a heap, so adding or
 * removing one takes constant time on average, however many there are. */
#pragma once
#include "node/state/map.h"

typedef struct {
    int64_t weight;
    uint32_t place; /* in its heap, if its weight is positive */
    bool leading;   /* among the first k */
    /* For the owner. */
    bool touched;
    int64_t shown;
} weir_rank;

typedef struct {
    struct weir_heap_item *items;
    uint32_t count, capacity;
} weir_heap;

/* Zeroed, it is empty. It must not move while it has rows. */
typedef struct {
    weir_heap leading, rest; /* the last of the leaders is on top, and the first of the rest */
    int64_t leading_weight, weight;
} weir_ranks;

/* Adds copies of a row, or takes them away. The row can be read until the map is swept. */
weir_rank *weir_ranks_add(weir_ranks *self, weir_map *rows, weir_text row, uint64_t hash,
                          int64_t weight);
/* Moves one row across, towards having just enough leaders to make k copies. Returns that row, or
 * NULL if that is so already. */
weir_rank *weir_ranks_balance(weir_ranks *self, weir_map *rows, int64_t k);

/* The last of the leaders and the first of the rest, or NULL. */
weir_rank *weir_ranks_last_leader(const weir_ranks *self);
weir_rank *weir_ranks_runner_up(const weir_ranks *self);

void weir_ranks_drop_rest(weir_ranks *self, weir_map *rows);
void weir_ranks_clear(weir_ranks *self, weir_map *rows);
