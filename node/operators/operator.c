#include "node/operators/operator.h"

const weir_operator *weir_operator_for(const weir_node *node)
{
    static const weir_operator *const operators[] = {
        [WEIR_NODE_INPUT] = &weir_operator_merge,
        [WEIR_NODE_UNPACK] = &weir_operator_unpack,
        [WEIR_NODE_TABLE] = &weir_operator_table,
        [WEIR_NODE_FILTER] = &weir_operator_filter,
        [WEIR_NODE_PROJECT] = &weir_operator_project,
        [WEIR_NODE_UNION] = &weir_operator_merge,
        [WEIR_NODE_WINDOW] = &weir_operator_window,
        [WEIR_NODE_ROWS] = &weir_operator_rows,
        [WEIR_NODE_SLICES] = &weir_operator_slices,
        [WEIR_NODE_AGGREGATE] = &weir_operator_aggregate,
        [WEIR_NODE_SESSION] = &weir_operator_session,
        [WEIR_NODE_OVER] = &weir_operator_over,
        [WEIR_NODE_JOIN] = &weir_operator_join,
        [WEIR_NODE_PROBE] = &weir_operator_probe,
        [WEIR_NODE_TOP] = &weir_operator_top,
        [WEIR_NODE_DIFFERENCE] = &weir_operator_difference,
        [WEIR_NODE_SNAPSHOT] = &weir_operator_snapshot,
        [WEIR_NODE_TICKS] = &weir_operator_ticks,
        [WEIR_NODE_SUPPRESS] = &weir_operator_suppress,
        [WEIR_NODE_PAIR] = &weir_operator_pair,
        [WEIR_NODE_FUNCTION] = &weir_operator_function,
        [WEIR_NODE_SORT] = &weir_operator_sort,
        [WEIR_NODE_EXCHANGE] = &weir_operator_merge,
    };
    WEIR_ASSERT(node->kind < WEIR_LENGTH(operators));
    return operators[node->kind];
}

void weir_step_limit(weir_step *self, weir_time time)
{
    if (time >= self->through)
        return;
    self->through = time;
    for (size_t i = 0; i < self->input_count; i++) {
        weir_batch *whole = self->inputs[i];
        self->inputs[i] = weir_batch_slice(whole, 0, weir_batch_after(whole, 0, time));
        weir_batch_release(&whole);
    }
}

static const weir_edge *edge_of(const weir_step *self, size_t input)
{
    return &self->site->node->edges.items[input];
}

weir_keys weir_step_keys(const weir_step *self, size_t input)
{
    return weir_keys_of(self->scratch, self->inputs[input], NULL, edge_of(self, input)->keys.count);
}

weir_keys weir_step_sought(const weir_step *self, size_t input)
{
    return weir_keys_to_seek(self->scratch, self->inputs[input], edge_of(self, input)->keys.count);
}

const uint8_t *weir_step_null_keys(const weir_step *self, size_t input)
{
    const weir_batch *batch = self->inputs[input];
    uint8_t *flags = NULL;
    for (size_t k = 0; k < edge_of(self, input)->keys.count; k++) {
        const uint8_t *nulls = batch->columns[k].nulls;
        if (nulls && !flags)
            flags = WEIR_NEW(self->scratch, uint8_t, batch->count);
        for (size_t row = 0; nulls && row < batch->count; row++)
            flags[row] |= nulls[row];
    }
    return flags;
}

weir_text *weir_step_encode(const weir_step *self, size_t input, size_t from, size_t count)
{
    const weir_batch *batch = self->inputs[input];
    return weir_key_encode(self->scratch, batch->columns + edge_of(self, input)->keys.count + from,
                           NULL, count, batch->count);
}

weir_text *weir_step_carried(const weir_step *self, size_t input)
{
    const weir_edge *edge = edge_of(self, input);
    return weir_step_encode(self, input, edge->args.count, edge->carried_count);
}

static weir_batch *carry(const weir_step *self, size_t input, size_t column_count)
{
    weir_batch *batch = self->inputs[input], *out = weir_batch_derive(batch, column_count);
    size_t carried = edge_of(self, input)->carried_count;
    for (size_t c = 0; c < carried; c++)
        out->columns[c] = batch->columns[batch->column_count - carried + c];
    return out;
}

weir_batch *weir_step_extend(const weir_step *self, size_t input)
{
    return carry(self, input, self->site->schema.count);
}

weir_batch *weir_step_pass(const weir_step *self, size_t input, const uint32_t *rows, size_t count)
{
    weir_batch *all = carry(self, input, edge_of(self, input)->carried_count);
    if (!rows)
        return all;
    weir_batch *some = weir_batch_gather(all, rows, count);
    weir_batch_release(&all);
    return some;
}
