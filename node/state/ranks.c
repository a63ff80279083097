#include "node/state/ranks.h"

#include <endian.h>
#include <string.h>

/* The start of its key decides most comparisons without a visit to the row. */
typedef struct weir_heap_item {
    uint64_t start[2];
    weir_rank *row;
} item;

enum { CHILDREN = 4 };

static item item_for(const weir_map *rows, weir_rank *row)
{
    weir_text key = weir_map_key(rows, row);
    uint64_t start[2] = {0, 0};
    memcpy(start, key.bytes, WEIR_MIN(key.size, sizeof start));
    return (item){{be64toh(start[0]), be64toh(start[1])}, row};
}

WEIR_INLINE bool sorts_before(const weir_map *rows, const item *a, const item *b)
{
    weir_uint128 first = (weir_uint128)a->start[0] << 64 | a->start[1];
    weir_uint128 second = (weir_uint128)b->start[0] << 64 | b->start[1];
    if (WEIR_LIKELY(first != second))
        return first < second;
    return weir_text_compare(weir_map_key(rows, a->row), weir_map_key(rows, b->row)) < 0;
}

/* Whether `a` belongs nearer the top of their heap. No two rows are equal. */
WEIR_INLINE bool above(const weir_map *rows, bool leading, const item *a, const item *b)
{
    return sorts_before(rows, a, b) != leading;
}

static void set(weir_heap *heap, size_t place, item value)
{
    heap->items[place] = value;
    value.row->place = (uint32_t)place;
}

/* Puts an item where it belongs, starting from a free place. */
static void settle(weir_heap *heap, const weir_map *rows, size_t place, item value)
{
    bool leading = value.row->leading;
    const item *items = heap->items;
    for (; place > 0 && above(rows, leading, &value, &items[(place - 1) / CHILDREN]);
         place = (place - 1) / CHILDREN)
        set(heap, place, items[(place - 1) / CHILDREN]);
    for (size_t first = place * CHILDREN + 1; first < heap->count; first = place * CHILDREN + 1) {
        size_t best = first, end = WEIR_MIN(first + CHILDREN, (size_t)heap->count);
        for (size_t child = first + 1; child < end; child++)
            best = above(rows, leading, &items[child], &items[best]) ? child : best;
        if (!above(rows, leading, &items[best], &value))
            break;
        set(heap, place, items[best]);
        place = best;
    }
    set(heap, place, value);
}

static weir_heap *heap_of(weir_ranks *self, const weir_rank *row)
{
    return row->leading ? &self->leading : &self->rest;
}

static void push(weir_ranks *self, const weir_map *rows, item value, bool leading)
{
    value.row->leading = leading;
    weir_heap *heap = heap_of(self, value.row);
    if (heap->count == heap->capacity) {
        heap->capacity = heap->capacity ? 2 * heap->capacity : 1;
        heap->items = weir_pool_resize(rows->pool, heap->items, heap->count * sizeof(item),
                                       heap->capacity * sizeof(item));
    }
    settle(heap, rows, heap->count++, value);
}

static item pull(weir_ranks *self, const weir_map *rows, const weir_rank *row)
{
    weir_heap *heap = heap_of(self, row);
    item value = heap->items[row->place];
    if (row->place < --heap->count)
        settle(heap, rows, row->place, heap->items[heap->count]);
    return value;
}

weir_rank *weir_ranks_add(weir_ranks *self, weir_map *rows, weir_text row, uint64_t hash,
                          int64_t weight)
{
    weir_rank *kept = weir_map_put(rows, (uintptr_t)self, row, hash);
    int64_t before = WEIR_MAX(kept->weight, 0), after = WEIR_MAX(kept->weight + weight, 0);
    kept->weight += weight;
    if (before == 0 && after > 0) {
        item value = item_for(rows, kept);
        push(self, rows, value,
             self->leading.count > 0 && sorts_before(rows, &value, self->leading.items));
    }
    self->weight += after - before;
    self->leading_weight += kept->leading ? after - before : 0;
    if (before > 0 && after == 0) {
        pull(self, rows, kept);
        kept->leading = false;
    }
    if (kept->weight == 0)
        weir_map_remove(rows, kept);
    return kept;
}

weir_rank *weir_ranks_last_leader(const weir_ranks *self)
{
    return self->leading.count > 0 ? self->leading.items[0].row : NULL;
}

weir_rank *weir_ranks_runner_up(const weir_ranks *self)
{
    return self->rest.count > 0 ? self->rest.items[0].row : NULL;
}

weir_rank *weir_ranks_balance(weir_ranks *self, weir_map *rows, int64_t k)
{
    bool too_few = self->leading_weight < k;
    weir_rank *row = too_few ? weir_ranks_runner_up(self) : weir_ranks_last_leader(self);
    if (!row || (!too_few && self->leading_weight - row->weight < k))
        return NULL;
    push(self, rows, pull(self, rows, row), too_few);
    self->leading_weight += too_few ? row->weight : -row->weight;
    return row;
}

static void clear_heap(weir_heap *heap, weir_map *rows)
{
    for (size_t i = 0; i < heap->count; i++)
        weir_map_remove(rows, heap->items[i].row);
    weir_pool_free(rows->pool, heap->items, heap->capacity * sizeof(item));
    *heap = (weir_heap){0};
}

void weir_ranks_drop_rest(weir_ranks *self, weir_map *rows)
{
    clear_heap(&self->rest, rows);
    self->weight = self->leading_weight;
}

void weir_ranks_clear(weir_ranks *self, weir_map *rows)
{
    clear_heap(&self->leading, rows);
    clear_heap(&self->rest, rows);
    *self = (weir_ranks){0};
}
