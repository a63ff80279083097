/* node/state/bag.h: rows, each with a number of copies. The rows of many bags lie in one map, whose
 * payload is a weir_bag_row. Inside an instant a row may have fewer copies than none. */
#pragma once
#include "node/state/list.h"
#include "node/state/map.h"

/* Zeroed, it is empty. It must not move while it has rows. */
typedef struct {
    weir_list rows;
    int64_t weight; /* of them all */
    bool indexed;   /* it has had too many rows to look through */
} weir_bag;

typedef struct {
    weir_hook hook;
    int64_t weight; /* never 0 */
} weir_bag_row;

/* Adds copies of a row, or takes them away, and returns how many there are now. */
int64_t weir_bag_add(weir_bag *self, weir_map *rows, weir_text row, int64_t weight);
/* The same, where the row's hash is at hand. */
int64_t weir_bag_add_hashed(weir_bag *self, weir_map *rows, weir_text row, uint64_t hash,
                            int64_t weight);
void weir_bag_clear(weir_bag *self, weir_map *rows);

#define WEIR_BAG_EACH(row, bag)                                                      \
    for (const weir_bag_row *(row) = (const weir_bag_row *)(bag)->rows.first; (row); \
         (row) = (const weir_bag_row *)(row)->hook.next)
