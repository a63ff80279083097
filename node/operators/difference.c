/* ISTREAM, DSTREAM and CHANGES: adds up each instant's changes to each row, and gives what is left
 * as tuples. It keeps nothing between steps. */
#include "node/operators/changes.h"
#include "node/state/map.h"

typedef struct {
    int64_t weight;
    bool given;
} tally;

static void start(const weir_site *site)
{
    weir_map_init(site->state, site->pool, sizeof(tally));
}

/* The last column says which each is, and from here on none is negative. */
static void name_changes(weir_batch *batch)
{
    static const weir_text inserted = {"insert", 6}, deleted = {"delete", 6};
    weir_column names = weir_column_new(batch->arena, WEIR_STORE_TEXT, batch->count);
    for (size_t i = 0; i < batch->count; i++)
        names.texts[i] = weir_batch_weight(batch, i) > 0 ? inserted : deleted;
    batch->columns[batch->column_count - 1] = names;
}

static weir_keys timed_rows(const weir_batch *batch, weir_arena *scratch)
{
    weir_column *columns = WEIR_TAKE(scratch, weir_column, batch->column_count + 1);
    columns[0] = (weir_column){WEIR_STORE_INT, .ints = batch->times};
    memcpy(columns + 1, batch->columns, batch->column_count * sizeof *columns);
    weir_text *rows =
        weir_key_encode(scratch, columns, NULL, batch->column_count + 1, batch->count);
    return weir_keys_hash(scratch, rows, batch->count);
}

static void step_difference(weir_step *step)
{
    weir_map *tallies = step->site->state;
    const weir_node *node = step->site->node;
    weir_batch *batch = step->inputs[0];
    void **found = weir_map_put_all(tallies, step->scratch, timed_rows(batch, step->scratch));
    for (size_t i = 0; i < batch->count; i++)
        ((tally *)found[i])->weight += weir_batch_weight(batch, i);

    weir_changes changes = {.step = step};
    for (uint32_t i = 0; i < batch->count; i++) {
        tally *own = found[i];
        if (own->given)
            continue;
        own->given = true;
        weir_map_remove(tallies, own);
        int64_t sign = WEIR_COMPARE(own->weight, 0);
        if (sign > 0 ? node->difference.inserts : node->difference.deletes)
            weir_changes_repeat(&changes, own->weight * sign, batch->times[i], sign, (weir_text){0},
                                (union weir_half){.row = i});
    }
    weir_map_sweep(tallies);
    if (!weir_changes_begin(&changes))
        return;
    weir_changes_gather(&changes, 0, batch->column_count, batch, 0);
    if (node->difference.inserts && node->difference.deletes)
        name_changes(step->output);
    step->output->weights = NULL;
}

const weir_operator weir_operator_difference = {
    .state_size = sizeof(weir_map), .step = step_difference, .start = start};
