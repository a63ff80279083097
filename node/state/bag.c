#include "node/state/bag.h"

/* Most bags, such as those of a join's keys, never have more, and so never touch the table. */
enum { MOST_UNINDEXED = 4 };

/* `hash` is NULL if it is still to be worked out. */
WEIR_INLINE weir_bag_row *find_or_make(weir_bag *self, weir_map *rows, weir_text row,
                                       const uint64_t *hash)
{
    if (!self->indexed) {
        size_t count = 0;
        for (weir_hook *kept = self->rows.first; kept; kept = kept->next, count++)
            if (weir_keys_equal(weir_map_key(rows, kept), row))
                return (weir_bag_row *)kept;
        if (count < MOST_UNINDEXED)
            return weir_map_make(rows, (uintptr_t)self, row);
        for (weir_hook *kept = self->rows.first; kept; kept = kept->next)
            weir_map_index(rows, kept);
        self->indexed = true;
    }
    return weir_map_put(rows, (uintptr_t)self, row, hash ? *hash : weir_key_hash(row));
}

static void remove_row(weir_bag *self, weir_map *rows, weir_hook *row)
{
    weir_list_remove(&self->rows, row);
    if (self->indexed)
        weir_map_remove(rows, row);
    else
        weir_map_discard(rows, row);
    self->indexed &= self->rows.first != NULL;
}

WEIR_INLINE int64_t add(weir_bag *self, weir_map *rows, weir_bag_row *kept, int64_t weight)
{
    if (rows->tracking)
        weir_map_touch(rows, kept);
    if (kept->weight == 0)
        weir_list_append(&self->rows, &kept->hook);
    kept->weight += weight;
    self->weight += weight;
    if (kept->weight == 0)
        remove_row(self, rows, &kept->hook);
    return kept->weight;
}

int64_t weir_bag_add(weir_bag *self, weir_map *rows, weir_text row, int64_t weight)
{
    return add(self, rows, find_or_make(self, rows, row, NULL), weight);
}

int64_t weir_bag_add_hashed(weir_bag *self, weir_map *rows, weir_text row, uint64_t hash,
                            int64_t weight)
{
    return add(self, rows, find_or_make(self, rows, row, &hash), weight);
}

void weir_bag_clear(weir_bag *self, weir_map *rows)
{
    while (self->rows.first)
        remove_row(self, rows, self->rows.first);
    self->weight = 0;
}
