#include "node/engine/inherit/deal.h"

#include <string.h>

#include "dispatcher/dispatcher.h"

static uint32_t first_range(size_t index, size_t count)
{
    return (uint32_t)((index * WEIR_KEY_RANGES + count - 1) / count);
}

weir_deal weir_deal_from(const weir_instance *to, const weir_staged *plan, const weir_node *node,
                         const weir_node *earlier)
{
    return (weir_deal){.graph = to->plan->graph,
                       .node = node,
                       .from_count = weir_instances_of(plan, earlier),
                       .to = to->index,
                       .to_count = to->plan->topology.stages[to->stage].instance_count};
}

static bool overlaps(const weir_deal *self)
{
    return first_range(self->from, self->from_count) < first_range(self->to + 1, self->to_count) &&
           first_range(self->to, self->to_count) < first_range(self->from + 1, self->from_count);
}

bool weir_deal_hears(const weir_deal *self, const weir_node *earlier)
{
    if (self->from_count == self->to_count)
        return self->from == self->to;
    return earlier->spread.uneven || earlier->spread.as_read || overlaps(self);
}

static bool owns(const weir_deal *self, uint32_t range)
{
    return weir_key_range_owner(range, self->to_count) == self->to;
}

typedef enum { NOTHING, EVERYTHING, BY_HASH } share;

static share share_of(const weir_deal *self)
{
    if (self->from_count == self->to_count)
        return self->from == self->to ? EVERYTHING : NOTHING;
    switch (weir_route_of(self->node, self->edge)) {
    case WEIR_ROUTE_BY_HASH:
        return BY_HASH;
    case WEIR_ROUTE_COPY:
        return weir_key_range_owner(first_range(self->to, self->to_count), self->from_count) ==
                       self->from
                   ? EVERYTHING
                   : NOTHING;
    default:
        return owns(self, first_range(self->from, self->from_count)) ? EVERYTHING : NOTHING;
    }
}

static void pick_rows(const weir_deal *self, share own, weir_batch **rows_p, weir_arena *scratch)
{
    weir_batch *rows = *rows_p;
    if (own == EVERYTHING)
        return;
    uint32_t *picked = WEIR_TAKE(scratch, uint32_t, rows->count);
    size_t count = 0, key_count;
    if (own == BY_HASH) {
        const uint32_t *columns = weir_node_hashed(self->node, self->edge, scratch, &key_count);
        const uint64_t *hashes = weir_key_hashes(scratch, rows, columns, key_count);
        for (uint32_t i = 0; i < rows->count; i++)
            if (owns(self, weir_key_range(hashes[i])))
                picked[count++] = i;
    }
    *rows_p = weir_batch_gather(rows, picked, count);
    weir_batch_release(&rows);
}

void weir_deal_rows(const weir_deal *self, weir_batch **rows_p, weir_arena *scratch)
{
    pick_rows(self, share_of(self), rows_p, scratch);
}

void weir_deal_loose_rows(const weir_deal *self, weir_batch **rows_p, weir_arena *scratch)
{
    bool hashed = self->to_count > 1 && weir_route_of(self->node, self->edge) == WEIR_ROUTE_BY_HASH;
    pick_rows(self, hashed ? BY_HASH : self->to == 0 ? EVERYTHING : NOTHING, rows_p, scratch);
}

/* Takes the next value off a stored row, and gives it as an ascending key has it. */
static weir_text next_value(weir_text *row, weir_storage storage, bool descending,
                            weir_arena *scratch)
{
    if (!descending)
        return weir_key_next(row, storage);
    char *flipped = weir_arena_take(scratch, row->size);
    for (size_t i = 0; i < row->size; i++)
        flipped[i] = (char)~row->bytes[i];
    weir_text value = weir_key_next(&(weir_text){flipped, row->size}, storage);
    *row = (weir_text){row->bytes + value.size, row->size - value.size};
    return value;
}

/* A record's key and then its row have the edge's columns. */
static uint64_t hash_of(const weir_deal *self, weir_record record, const uint32_t *columns,
                        size_t count, weir_arena *scratch)
{
    const weir_edge *edge = &self->node->edges.items[self->edge];
    const bool *descending = self->node->kind == WEIR_NODE_TOP ? self->node->top.descending : NULL;
    size_t keys = edge->keys.count, width = 0;
    for (size_t k = 0; k < count; k++)
        width = WEIR_MAX(width, columns[k] + (size_t)1);
    char *key = weir_arena_take(scratch, count * (record.key.size + record.row.size)), *end = key;
    weir_text *values = WEIR_TAKE(scratch, weir_text, width);
    for (size_t c = 0; c < width; c++)
        values[c] =
            next_value(c < keys ? &record.key : &record.row,
                       weir_type_storage(weir_graph_type(self->graph, edge->takes.items[c])),
                       c >= keys && descending && descending[c - keys], scratch);
    for (size_t k = 0; k < count; k++)
        end = mempcpy(end, values[columns[k]].bytes, values[columns[k]].size);
    return weir_key_hash((weir_text){key, (size_t)(end - key)});
}

void weir_deal_records(const weir_deal *self, weir_dealing dealing, weir_records *records,
                       weir_arena *scratch)
{
    share own = dealing == WEIR_DEAL_TO_ALL ? EVERYTHING : share_of(self);
    if (own != BY_HASH) {
        records->count = own == EVERYTHING ? records->count : 0;
        return;
    }
    size_t count = 0, key_count;
    const uint32_t *columns = weir_node_hashed(self->node, self->edge, scratch, &key_count);
    weir_arena *brief = weir_arena_new();
    for (size_t i = 0; i < records->count; i++) {
        weir_record record = weir_record_at(records->items[i]);
        uint32_t range = dealing == WEIR_DEAL_BY_OWNER
                             ? (uint32_t)record.owner
                             : weir_key_range(hash_of(self, record, columns, key_count, brief));
        if (owns(self, range))
            records->items[count++] = records->items[i];
        weir_arena_reset(brief);
    }
    records->count = count;
    weir_arena_destroy(&brief);
}
