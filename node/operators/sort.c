/* Sorts the tuples of each instant by the edge's keys. */
#include <endian.h>
#include <string.h>

#include "node/operators/operator.h"

typedef struct {
    const weir_column *keys;
    const bool *descending;
    size_t key_count;
} sorter;

/* A row, and a number that sorts as its first key does, though it may not tell two apart. */
typedef struct {
    uint64_t summary;
    uint32_t row;
} item;

static int compare_rows(const sorter *self, size_t a, size_t b)
{
    for (size_t k = 0; k < self->key_count; k++) {
        int order = weir_column_compare(&self->keys[k], a, &self->keys[k], b);
        if (order)
            return self->descending && self->descending[k] ? -order : order;
    }
    return 0;
}

static uint64_t summarise(const weir_column *key, size_t row)
{
    uint64_t start = 0;
    weir_int128 wide = 0;
    if (weir_column_is_null(key, row))
        return 0;
    switch (key->storage) {
    case WEIR_STORE_DOUBLE:
        return weir_key_from_double(key->doubles[row]);
    case WEIR_STORE_TEXT:
        if (key->texts[row].size)
            memcpy(&start, key->texts[row].bytes, WEIR_MIN(key->texts[row].size, sizeof start));
        return be64toh(start);
    case WEIR_STORE_WIDE:
        wide = WEIR_MAX(WEIR_MIN(key->wides[row], INT64_MAX), INT64_MIN);
        break;
    case WEIR_STORE_INT:
        wide = key->ints[row];
        break;
    }
    return (uint64_t)wide ^ UINT64_C(1) << 63;
}

WEIR_INLINE bool is_before(const sorter *self, item a, item b)
{
    if (WEIR_LIKELY(a.summary != b.summary))
        return a.summary < b.summary;
    return compare_rows(self, a.row, b.row) < 0;
}

/* A stable merge sort. `spare` has room for half of the items. */
static void sort_items(const sorter *self, item *items, item *spare, size_t count)
{
    if (count < 2)
        return;
    size_t half = count / 2;
    sort_items(self, items, spare, half);
    sort_items(self, items + half, spare, count - half);
    if (!is_before(self, items[half], items[half - 1]))
        return;
    memcpy(spare, items, half * sizeof *items);
    const item *a = spare, *a_end = spare + half, *b = items + half, *b_end = items + count;
    while (a < a_end && b < b_end) {
        bool second = is_before(self, *b, *a);
        *items++ = *(second ? b : a);
        a += !second;
        b += second;
    }
    memcpy(items, a, (size_t)(a_end - a) * sizeof *items);
}

/* Sorts by the bytes of the summary in which `varying` has a bit. `spare` has room for them all. */
static void sort_by_bytes(item *items, item *spare, size_t count, uint64_t varying)
{
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if ((uint8_t)(varying >> shift) == 0)
            continue;
        uint32_t starts[256 + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(uint8_t)(items[i].summary >> shift) + 1]++;
        for (size_t byte = 1; byte < 256; byte++)
            starts[byte] += starts[byte - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[(uint8_t)(items[i].summary >> shift)]++] = items[i];
        memcpy(items, spare, count * sizeof *items);
    }
}

static void sort_instant(const sorter *self, item *items, item *spare, size_t count)
{
    enum { FEW = 128 };
    uint64_t varying = 0;
    bool in_order = true;
    for (size_t i = 1; count > FEW && i < count; i++) {
        varying |= items[i].summary ^ items[0].summary;
        in_order &= items[i - 1].summary <= items[i].summary;
    }
    if (in_order) {
        sort_items(self, items, spare, count);
        return;
    }
    sort_by_bytes(items, spare, count, varying);
    for (size_t from = 0, to = 1; from < count; from = to++) {
        while (to < count && items[to].summary == items[from].summary)
            to++;
        if (to - from > 1)
            sort_items(self, items + from, spare, to - from);
    }
}

static void sort(weir_step *step)
{
    const weir_edge *edge = &step->site->node->edges.items[0];
    const weir_batch *batch = step->inputs[0];
    sorter self = {batch->columns, edge->order.descending, edge->keys.count};
    size_t count = batch->count;
    if (count == 0)
        return;
    item *items = WEIR_TAKE(step->scratch, item, 2 * count);
    uint64_t flip = self.descending && self.descending[0] ? UINT64_MAX : 0;
    for (size_t row = 0; row < count; row++)
        items[row] = (item){summarise(self.keys, row) ^ flip, (uint32_t)row};
    for (size_t from = 0, to = 0; from < count; from = to) {
        to = weir_batch_after(batch, from, batch->times[from]);
        sort_instant(&self, items + from, items + count, to - from);
    }

    uint32_t *rows = WEIR_TAKE(step->scratch, uint32_t, count);
    bool moved = false;
    for (size_t i = 0; i < count; i++) {
        rows[i] = items[i].row;
        moved |= rows[i] != i;
    }
    step->output = weir_step_pass(step, 0, moved ? rows : NULL, count);
}

const weir_operator weir_operator_sort = {.step = sort};
