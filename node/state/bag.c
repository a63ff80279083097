#include "node/state/bag.h"

int64_t weir_bag_add(weir_bag *self, weir_map *rows, weir_text row, uint64_t hash, int64_t weight)
{
    weir_bag_row *kept = weir_map_put(rows, (uintptr_t)self, row, hash);
    if (kept->weight == 0)
        weir_list_append(&self->rows, &kept->hook);
    kept->weight += weight;
    self->weight += weight;
    if (kept->weight == 0) {
        weir_list_remove(&self->rows, &kept->hook);
        weir_map_remove(rows, kept);
    }
    return kept->weight;
}

void weir_bag_clear(weir_bag *self, weir_map *rows)
{
    for (weir_hook *row = self->rows.first; row; row = row->next)
        weir_map_remove(rows, row);
    *self = (weir_bag){0};
}
