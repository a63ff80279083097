/* Whole relations: those that are given to what starts empty, or taken back from what goes on. */
#include "node/engine/inherit/heir.h"
#include "node/plan/fingerprint.h"

/* Where the kept nodes behind a node had all come to. A static one says nothing. */
static weir_progress frontier(weir_heir *self, const weir_node *node, bool *seen)
{
    weir_progress found = WEIR_NO_PROGRESS_YET;
    weir_descent own = weir_descent_of(&self->lineage, node);
    if (node->is_static || seen[node->number])
        return found;
    seen[node->number] = true;
    if (own.kept && own.ancestor) {
        for (size_t i = 0; i < weir_instances_of(self->lineage.earlier, own.ancestor); i++) {
            const weir_cell_image *image = weir_estate_cell(&self->estate, own.ancestor, i);
            if (image)
                found = weir_progress_earliest(found, weir_progress_left_by(image));
        }
        return found;
    }
    for (size_t e = 0; e < node->edges.count; e++)
        found = weir_progress_earliest(found, frontier(self, node->edges.items[e].from, seen));
    return node->kind == WEIR_NODE_INPUT ? WEIR_PROGRESS_START : found;
}

/* The time of the switch, for one that is given a relation as if that had always been so. */
static weir_time switch_time(weir_heir *self, const weir_node *node)
{
    const weir_node *ancestor = weir_descent_of(&self->lineage, node).ancestor;
    bool *seen = WEIR_NEW(self->estate.arena, bool, self->lineage.later->graph->nodes.count);
    weir_progress behind = frontier(self, node, seen);
    weir_time time = WEIR_MIN(behind.through, WEIR_MAX(behind.end, WEIR_TIME_STATIC) - 1);
    const weir_cell_image *image = ancestor ? weir_estate_cell(&self->estate, ancestor, 0) : NULL;
    return image ? WEIR_MAX(time, image->done) : time;
}

/* The instant after the switch takes back the old relation, and brings the new one. */
static void restart_difference(weir_heir *self, weir_cell *cell, weir_time time)
{
    const weir_node *node = cell->site.node;
    const weir_node *ancestor = weir_descent_of(&self->lineage, node).ancestor;
    weir_pipe *pipe = &cell->inputs[0];
    pipe->overlap = WEIR_OVERLAP_PUT_OFF;
    pipe->progress.through = time;
    if (!ancestor)
        return;
    weir_batch *rows = weir_batch_like(pipe->empty, 0);
    weir_deal deal = weir_deal_from(self->instance, self->lineage.earlier, node, ancestor);
    weir_estate_take_back(&self->estate, ancestor, 0, rows);
    if (!node->spread.copied)
        weir_deal_loose_rows(&deal, &rows, self->estate.arena);
    weir_pipe_put_own(pipe, rows);
    weir_batch_release(&rows);
}

void weir_heir_restart(weir_heir *self, weir_cell *cell)
{
    weir_time time = switch_time(self, cell->site.node);
    if (cell->site.node->kind == WEIR_NODE_DIFFERENCE)
        restart_difference(self, cell, time);
    else if (time > WEIR_TIME_STATIC)
        cell->operator->skip_to(&cell->site, time);
}

static bool had_a_row(weir_heir *self, const weir_node *node, const weir_node *ancestor)
{
    weir_deal deal = weir_deal_from(self->instance, self->lineage.earlier, node, ancestor);
    const char *fault = NULL;
    size_t groups = 0;
    for (; deal.from < deal.from_count; deal.from++) {
        const weir_cell_image *image = weir_deal_hears(&deal, ancestor)
                                           ? weir_estate_cell(&self->estate, ancestor, deal.from)
                                           : NULL;
        if (image && image->part_count > 0)
            groups += weir_image_records(image->parts[0], self->estate.arena, &fault).count;
    }
    weir_estate_fail(&self->estate, fault);
    return groups > 0 && !fault;
}

void weir_heir_keep_sticky_row(weir_heir *self, weir_cell *cell)
{
    const weir_node *node = cell->site.node;
    weir_descent own = weir_descent_of(&self->lineage, node);
    if (node->kind != WEIR_NODE_AGGREGATE || !node->sticky || node->is_static || own.kept ||
        !own.ancestor || !had_a_row(self, node, own.ancestor))
        return;
    weir_batch *row = NULL;
    cell->operator->begin(&cell->site);
    self->estate.failed = !weir_cell_recount(cell, NULL, &row, self->estate.err);
    for (size_t i = 0; i < cell->outlets.count; i++)
        weir_pipe_put(cell->outlets.items[i].pipe, row, cell->progress);
    weir_batch_release(&row);
}

/* Rows that stay where they were read, or that all instances have, need not be dealt out. */
static bool is_dealt(const weir_node *from)
{
    return !from->spread.as_read && !from->spread.copied;
}

static size_t whose_rows(const weir_heir *self, const weir_node *from)
{
    return from->spread.as_read && !from->spread.copied ? self->instance->index
                                                        : WEIR_EVERY_INSTANCE;
}

/* Puts in a pipe this instance's share of rows that have its columns, and releases them. */
static void put_share(weir_heir *self, weir_pipe *pipe, const weir_node *node, size_t edge,
                      weir_batch **rows_p)
{
    const weir_node *from = node->edges.items[edge].from;
    weir_deal deal = weir_deal_from(self->instance, self->lineage.later, node, from);
    deal.edge = edge;
    if (is_dealt(from))
        weir_deal_loose_rows(&deal, rows_p, self->estate.arena);
    weir_pipe_put_own(pipe, *rows_p);
    weir_batch_release(rows_p);
}

/* If the edge's input has ended, it is opened again for that one instant. */
static weir_time time_to_mend(const weir_cell *cell, const weir_pipe *pipe)
{
    if (pipe->progress.through != WEIR_TIME_MAX)
        return pipe->progress.through;
    weir_batch *waiting = weir_pipe_peek(pipe, WEIR_TIME_MAX);
    weir_time last = waiting->count > 0 ? waiting->times[waiting->count - 1] : cell->done;
    weir_batch_release(&waiting);
    return WEIR_MAX(last, pipe->progress.end);
}

void weir_heir_mend(weir_heir *self, weir_cell *cell, size_t edge)
{
    weir_arena *arena = self->estate.arena;
    const weir_node *node = cell->site.node;
    const weir_edge *own = &node->edges.items[edge];
    const weir_edge *earlier = &weir_descent_of(&self->lineage, node).ancestor->edges.items[edge];
    weir_schema schema = weir_graph_schema(self->lineage.earlier->graph, arena, earlier->takes);
    weir_batch *old = weir_batch_new(&schema, 0);
    weir_estate_add_sent(&self->estate, earlier, whose_rows(self, own->from), old, -1);
    uint32_t *places = WEIR_NEW(arena, uint32_t, own->takes.count);
    WEIR_ASSERT(weir_edge_find_in(own, earlier, places));

    weir_pipe *pipe = &cell->inputs[edge];
    pipe->progress.through = time_to_mend(cell, pipe);
    pipe->overlap = WEIR_OVERLAP_PUT_OFF;
    put_share(self, pipe, node, edge,
              &(weir_batch *){weir_pipe_choose(old, places, own->takes.count)});
    weir_batch_release(&old);
}

static weir_batch *recall(weir_heir *self, const weir_node *node)
{
    weir_arena *arena = self->estate.arena;
    const weir_node *ancestor = weir_descent_of(&self->lineage, node).ancestor;
    weir_schema schema = weir_graph_schema(self->lineage.earlier->graph, arena, ancestor->columns);
    weir_batch *all = weir_batch_new(&schema, 0);
    weir_estate_add_given(&self->estate, ancestor, whose_rows(self, node), all);
    uint32_t *places = WEIR_NEW(arena, uint32_t, node->columns.count);
    WEIR_ASSERT(weir_node_find_in(node, ancestor, places));
    weir_batch *rows = weir_pipe_choose(all, places, node->columns.count);
    weir_batch_release(&all);
    return rows;
}

/* The relation that a kept cell has given so far, or NULL. */
static weir_batch *contents_of(weir_heir *self, weir_cell *cell, const weir_node *recalled)
{
    const weir_node *node = cell->site.node;
    weir_batch *brought = NULL, *rows = NULL;
    if (!node->retracts || self->estate.failed)
        return NULL;
    if (node == recalled)
        return recall(self, node);
    if (!weir_node_has_contents(node)) {
        const weir_edge *edge = &node->edges.items[0];
        weir_batch *given = contents_of(self, self->by_node[edge->from->number], recalled);
        if (!given)
            return NULL;
        brought = weir_pipe_choose(given, edge->positions, edge->takes.count);
        weir_batch_release(&given);
    }
    self->estate.failed = !weir_cell_recount(cell, brought, &rows, self->estate.err);
    weir_batch_release(&brought);
    return rows;
}

const weir_node *weir_ragged_source(const weir_lineage *lineage, const weir_node *node, size_t edge)
{
    const weir_node *from = weir_node_base(node->edges.items[edge].from);
    weir_descent source = weir_descent_of(lineage, from);
    bool ragged = source.kept && from->spread.as_read && !from->retracts;
    return ragged && weir_descent_of(lineage, node).added && !weir_descent_of(lineage, node).kept
               ? source.ancestor
               : NULL;
}

void weir_heir_prime(weir_heir *self, weir_pipe *pipe, const weir_node *node, size_t edge)
{
    const weir_node *producer = node->edges.items[edge].from;
    const weir_node *ragged = weir_ragged_source(&self->lineage, node, edge);
    for (size_t i = 0; ragged && i < weir_instances_of(self->lineage.earlier, ragged); i++) {
        const weir_cell_image *image = weir_estate_cell(&self->estate, ragged, i);
        weir_progress own = image ? image->progress : WEIR_PROGRESS_START;
        pipe->progress.through = WEIR_MAX(pipe->progress.through, WEIR_MIN(own.through, own.end));
        pipe->overlap = WEIR_OVERLAP_DROP;
    }
    if (!weir_descent_of(&self->lineage, producer).kept)
        return;
    weir_cell *cell = self->by_node[producer->number];
    const weir_node *recalled = weir_lineage_recalled(&self->lineage, node, edge);
    /* Before its first instant it has given nothing, and rows that cancel would wait in vain. */
    bool has_given = !producer->is_static && cell->progress.through >= WEIR_TIME_STATIC;
    weir_batch *rows = has_given ? contents_of(self, cell, recalled) : NULL;
    if (rows && recalled) {
        weir_batch *own = weir_pipe_choose(rows, pipe->positions, pipe->empty->column_count);
        put_share(self, pipe, node, edge, &own);
        weir_batch_release(&rows);
    }
    weir_pipe_put(pipe, rows, cell->progress);
    weir_batch_release(&rows);
}
