/* ISTREAM, DSTREAM and CHANGES: adds up each instant's changes to each row, and gives what is left
 * as tuples. It keeps nothing between steps. */
#include "node/operators/changes.h"

/* The last column says which each is, and from here on none is negative. */
static void name_changes(weir_batch *batch)
{
    static const weir_text inserted = {"insert", 6}, deleted = {"delete", 6};
    weir_column names = weir_column_new(batch->arena, WEIR_STORE_TEXT, batch->count);
    for (size_t i = 0; i < batch->count; i++)
        names.texts[i] = weir_batch_weight(batch, i) > 0 ? inserted : deleted;
    batch->columns[batch->column_count - 1] = names;
}

WEIR_INLINE uint64_t mix(uint64_t hash, uint64_t word)
{
    weir_uint128 product = (weir_uint128)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A word that equal values share. */
WEIR_INLINE uint64_t word_of(const weir_column *column, size_t row)
{
    switch (column->storage) {
    case WEIR_STORE_INT:
        return (uint64_t)column->ints[row];
    case WEIR_STORE_DOUBLE:
        return weir_key_from_double(column->doubles[row]);
    case WEIR_STORE_WIDE:
        return mix(0, (uint64_t)column->wides[row]) + (uint64_t)(column->wides[row] >> 64);
    case WEIR_STORE_TEXT:
        return weir_key_hash(column->texts[row]);
    }
    WEIR_UNREACHABLE();
}

/* These last for one step, so they need not be the hashes of keys, which would have to be made. */
static const uint64_t *hash_rows(const weir_batch *batch, weir_arena *scratch)
{
    const uint64_t null_word = UINT64_C(0x5555555555555555);
    const size_t count = batch->count;
    uint64_t *hashes = WEIR_TAKE(scratch, uint64_t, count);
    for (size_t row = 0; row < count; row++)
        hashes[row] = mix(0, (uint64_t)batch->times[row]);
    for (size_t c = 0; c < batch->column_count; c++) {
        const weir_column column = batch->columns[c];
        for (size_t row = 0; row < count; row++)
            hashes[row] = mix(
                hashes[row], weir_column_is_null(&column, row) ? null_word : word_of(&column, row));
    }
    return hashes;
}

static bool are_equal(const weir_batch *batch, size_t a, size_t b)
{
    for (size_t c = 0; c < batch->column_count; c++)
        if (weir_column_compare(&batch->columns[c], a, &batch->columns[c], b) != 0)
            return false;
    return batch->times[a] == batch->times[b];
}

/* The weights, with those of an instant's equal rows all moved to the first of them. */
static const int64_t *add_up(const weir_batch *batch, weir_arena *scratch)
{
    const uint64_t *hashes = hash_rows(batch, scratch);
    size_t mask = 1;
    while (mask < 3 * batch->count)
        mask = 2 * mask + 1;
    uint32_t *firsts = WEIR_NEW(scratch, uint32_t, mask + 1); /* 1 + a row, or 0 */
    int64_t *sums = WEIR_NEW(scratch, int64_t, batch->count);
    for (uint32_t row = 0; row < batch->count; row++) {
        size_t at = hashes[row] & mask;
        while (firsts[at] &&
               !(hashes[firsts[at] - 1] == hashes[row] && are_equal(batch, firsts[at] - 1, row)))
            at = (at + 1) & mask;
        if (!firsts[at])
            firsts[at] = row + 1;
        sums[firsts[at] - 1] += weir_batch_weight(batch, row);
    }
    return sums;
}

static void step_difference(weir_step *step)
{
    const weir_node *node = step->site->node;
    weir_batch *batch = step->inputs[0];
    const int64_t *sums = add_up(batch, step->scratch);
    weir_changes changes = {.step = step};
    for (uint32_t i = 0; i < batch->count; i++) {
        int64_t sign = WEIR_COMPARE(sums[i], 0);
        if (sign > 0 ? node->difference.inserts : node->difference.deletes)
            weir_changes_repeat(&changes, sums[i] * sign, batch->times[i], sign, (weir_text){0},
                                (union weir_half){.row = i});
    }
    if (!weir_changes_begin(&changes))
        return;
    weir_changes_gather(&changes, 0, batch->column_count, batch, 0);
    if (node->difference.inserts && node->difference.deletes)
        name_changes(step->output);
    step->output->weights = NULL;
}

const weir_operator weir_operator_difference = {.step = step_difference};
