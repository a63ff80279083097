/* What goes on where its ancestor stopped: state, times, and the rows that waited. */
#include "node/engine/inherit/heir.h"
#include "node/state/backlog.h"

/* Adds this instance's share of the rows that waited in an earlier pipe. */
static void add_waiting(weir_heir *self, const weir_deal *deal, const weir_pipe_image *pipe,
                        weir_batch *sum)
{
    if (pipe->rows.size == 0)
        return;
    weir_arena *arena = self->estate.arena;
    const weir_edge *own = &deal->node->edges.items[deal->edge];
    const weir_edge *earlier =
        &weir_descent_of(&self->lineage, deal->node).ancestor->edges.items[deal->edge];
    uint32_t *places = WEIR_NEW(arena, uint32_t, own->takes.count);
    if (!weir_edge_find_in(own, earlier, places)) {
        weir_estate_fail(&self->estate, "it was not taken at a cut");
        return;
    }
    weir_schema schema = weir_graph_schema(self->lineage.earlier->graph, arena, earlier->takes);
    weir_batch *all = weir_batch_new(&schema, 0);
    weir_estate_fail(&self->estate, weir_pipe_image_rows(pipe, all));
    weir_batch *share = weir_pipe_choose(all, places, own->takes.count);
    weir_deal_rows(deal, &share, arena);
    weir_batch_append(sum, share, 0, share->count);
    weir_batch_release(&share);
    weir_batch_release(&all);
}

/* Fills a pipe from the ancestors' pipes `first` to `last`, with their rows or their times or both.
 */
static void fill_pipe(weir_heir *self, weir_cell *cell, size_t input, size_t first, size_t last,
                      bool with_rows)
{
    const weir_node *node = cell->site.node;
    const weir_node *ancestor = weir_descent_of(&self->lineage, node).ancestor;
    weir_pipe *pipe = &cell->inputs[input];
    weir_batch *rows = weir_batch_like(pipe->empty, 0);
    weir_deal deal = weir_deal_from(self->instance, self->lineage.earlier, node, ancestor);
    deal.edge = node->kind == WEIR_NODE_EXCHANGE ? 0 : input;
    pipe->progress = WEIR_NO_PROGRESS_YET;
    for (; deal.from < deal.from_count; deal.from++) {
        const weir_cell_image *image = weir_deal_hears(&deal, ancestor)
                                           ? weir_estate_cell(&self->estate, ancestor, deal.from)
                                           : NULL;
        for (size_t i = first; image && i <= last && i < image->input_count; i++) {
            pipe->progress = weir_progress_earliest(pipe->progress, image->inputs[i].progress);
            pipe->overlap = WEIR_MAX(pipe->overlap, image->inputs[i].overlap);
            if (with_rows)
                add_waiting(self, &deal, &image->inputs[i], rows);
        }
    }
    pipe->taken = WEIR_MIN(cell->done, pipe->progress.through);
    weir_sort_by_time(&rows);
    weir_pipe_append(pipe, rows);
    weir_batch_release(&rows);
}

/* If there are other senders now, each goes on from where the slowest was. What had come from the
 * faster ones waits in the spare pipe. */
static void fill_link(weir_heir *self, weir_cell *cell)
{
    const weir_node *node = cell->site.node, *source = weir_node_source(node);
    const weir_node *ancestor = weir_descent_of(&self->lineage, node).ancestor;
    bool same = weir_count_inputs(self->lineage.earlier, ancestor, 0) == cell->input_count;
    for (size_t i = 0; i < cell->input_count; i++) {
        bool spare = source->spread.uneven && i + 1 == cell->input_count;
        fill_pipe(self, cell, i, same ? i : 0, same ? i : SIZE_MAX, same || spare);
        if (spare)
            cell->inputs[i].progress = WEIR_NO_PROGRESS_YET;
    }
}

void weir_heir_fill_pipes(weir_heir *self, weir_cell *cell)
{
    const weir_node *node = cell->site.node;
    if (node->kind == WEIR_NODE_EXCHANGE) {
        if (weir_descent_of(&self->lineage, node).kept)
            fill_link(self, cell);
        return;
    }
    for (size_t i = 0; i < cell->input_count; i++) {
        if (!weir_lineage_carries(&self->lineage, node, i))
            continue;
        fill_pipe(self, cell, i, i, i, true);
        if (node->kind != WEIR_NODE_INPUT && cell->inputs[i].overlap == WEIR_OVERLAP_NEVER)
            cell->inputs[i].overlap = WEIR_OVERLAP_DROP;
    }
}

static void pick_rows(void *context, size_t source, weir_batch **rows_p, weir_arena *scratch)
{
    weir_deal_rows(&((const weir_deal *)context)[source], rows_p, scratch);
}

static void load_part(weir_heir *self, const weir_node *node, weir_part *part, size_t number)
{
    const weir_node *ancestor = weir_descent_of(&self->lineage, node).ancestor;
    weir_arena *scratch = self->instance->scratch;
    weir_deal deal = weir_deal_from(self->instance, self->lineage.earlier, node, ancestor);
    weir_deal *deals = WEIR_NEW(scratch, weir_deal, deal.from_count);
    weir_records *sources = WEIR_NEW(scratch, weir_records, deal.from_count);
    weir_loading loading = {sources, .scratch = scratch, .pick_rows = pick_rows, .context = deals};
    for (deal.edge = part->edge; deal.from < deal.from_count; deal.from++) {
        const weir_cell_image *image = weir_deal_hears(&deal, ancestor)
                                           ? weir_estate_cell(&self->estate, ancestor, deal.from)
                                           : NULL;
        if (!image || number >= image->part_count)
            continue;
        weir_records records = weir_image_records(image->parts[number], scratch, &loading.fault);
        weir_deal_records(&deal, part->dealing, &records, scratch);
        for (size_t i = 0; i < records.count; i++)
            WEIR_PUSH(scratch, loading.all, records.items[i]);
        deals[loading.source_count] = deal;
        sources[loading.source_count++] = records;
    }
    if (!loading.fault)
        part->type->load(part, &loading);
    weir_estate_fail(&self->estate, loading.fault);
    weir_arena_reset(scratch);
}

void weir_heir_go_on(weir_heir *self, weir_cell *cell)
{
    const weir_node *node = cell->site.node;
    const weir_node *ancestor = weir_descent_of(&self->lineage, node).ancestor;
    weir_deal deal = weir_deal_from(self->instance, self->lineage.earlier, node, ancestor);
    bool finished = true;
    cell->done = WEIR_TIME_MAX;
    cell->progress = WEIR_NO_PROGRESS_YET;
    for (; deal.from < deal.from_count; deal.from++) {
        const weir_cell_image *image = weir_deal_hears(&deal, ancestor)
                                           ? weir_estate_cell(&self->estate, ancestor, deal.from)
                                           : NULL;
        if (!image)
            continue;
        cell->done = WEIR_MIN(cell->done, image->done);
        cell->progress = weir_progress_earliest(cell->progress, weir_progress_left_by(image));
        finished &= image->finished;
    }
    if (finished)
        weir_cell_finish(cell);
    size_t number = 0;
    for (weir_part *part = cell->parts.first; part; part = part->next)
        load_part(self, node, part, number++);
    if (!self->estate.failed)
        weir_cell_loaded(cell, self->instance->scratch);
}

void weir_heir_keep_up(const weir_heir *self, weir_cell *cell)
{
    const weir_cell *source = self->by_node[weir_node_source(cell->site.node)->number];
    cell->inputs[0].progress = cell->progress = source->progress;
    cell->inputs[0].taken = cell->done = source->progress.through;
    if (source->finished)
        weir_cell_finish(cell);
}
