/* Gives the instances of a plan what those of an earlier one left at a cut. node/plan/lineage.h
 * says what goes where. At a cut every cell has done all that it can, so rows wait only where
 * several pipes meet, and the instances of a stage that is fed by links are all at one time. */
#include "node/engine/deal.h"
#include "node/engine/estate.h"
#include "node/plan/fingerprint.h"
#include "node/state/backlog.h"

typedef struct {
    weir_instance *instance;
    weir_lineage lineage;
    weir_estate estate;
    weir_cell **by_node;
} heir;

/* From the instances of `earlier`, which the node or its source descends from. */
static weir_deal deal_for(const weir_instance *self, const weir_staged *plan, const weir_node *node,
                          const weir_node *earlier)
{
    return (weir_deal){.graph = self->plan->graph,
                       .node = node,
                       .from_count = weir_instances_of(plan, earlier),
                       .to = self->index,
                       .to_count = self->plan->topology.stages[self->stage].instance_count};
}

/* Instances that may be at different times all go on from the earliest. */
static bool is_heard(const weir_deal *deal, const weir_node *earlier)
{
    if (deal->from_count == deal->to_count)
        return deal->from == deal->to;
    return earlier->spread.uneven || earlier->spread.as_read || weir_deal_overlaps(deal);
}

static weir_progress earliest(weir_progress a, weir_progress b)
{
    return (weir_progress){WEIR_MIN(a.through, b.through), WEIR_MAX(a.end, b.end)};
}

#define NO_PROGRESS_YET ((weir_progress){WEIR_TIME_MAX, WEIR_TIME_MIN})

static weir_progress progress_of(weir_progress progress, bool finished)
{
    return (weir_progress){finished ? WEIR_TIME_MAX : progress.through, progress.end};
}

/* ---- What is kept ---- */

/* Adds this instance's share of the rows that waited in an earlier pipe. */
static void add_waiting(heir *self, const weir_deal *deal, const weir_pipe_image *pipe,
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
static void fill_pipe(heir *self, weir_cell *cell, size_t input, size_t first, size_t last,
                      bool with_rows)
{
    const weir_node *node = cell->site.node;
    const weir_node *ancestor = weir_descent_of(&self->lineage, node).ancestor;
    weir_pipe *pipe = &cell->inputs[input];
    weir_batch *rows = weir_batch_like(pipe->empty, 0);
    weir_deal deal = deal_for(self->instance, self->lineage.earlier, node, ancestor);
    deal.edge = node->kind == WEIR_NODE_EXCHANGE ? 0 : input;
    pipe->progress = NO_PROGRESS_YET;
    for (; deal.from < deal.from_count; deal.from++) {
        const weir_cell_image *image =
            is_heard(&deal, ancestor) ? weir_estate_cell(&self->estate, ancestor, deal.from) : NULL;
        for (size_t i = first; image && i <= last && i < image->input_count; i++) {
            pipe->progress = earliest(pipe->progress, image->inputs[i].progress);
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
static void fill_link(heir *self, weir_cell *cell)
{
    const weir_node *node = cell->site.node, *source = weir_node_source(node);
    const weir_node *ancestor = weir_descent_of(&self->lineage, node).ancestor;
    bool same = weir_count_inputs(self->lineage.earlier, ancestor, 0) == cell->input_count;
    for (size_t i = 0; i < cell->input_count; i++) {
        bool spare = source->spread.uneven && i + 1 == cell->input_count;
        fill_pipe(self, cell, i, same ? i : 0, same ? i : SIZE_MAX, same || spare);
        if (spare)
            cell->inputs[i].progress = NO_PROGRESS_YET;
    }
}

static void fill_pipes(heir *self, weir_cell *cell)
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

static void load_part(heir *self, const weir_node *node, weir_part *part, size_t number)
{
    const weir_node *ancestor = weir_descent_of(&self->lineage, node).ancestor;
    weir_arena *scratch = self->instance->scratch;
    weir_deal deal = deal_for(self->instance, self->lineage.earlier, node, ancestor);
    weir_deal *deals = WEIR_NEW(scratch, weir_deal, deal.from_count);
    weir_records *sources = WEIR_NEW(scratch, weir_records, deal.from_count);
    weir_loading loading = {sources, .scratch = scratch, .pick_rows = pick_rows, .context = deals};
    for (deal.edge = part->edge; deal.from < deal.from_count; deal.from++) {
        const weir_cell_image *image =
            is_heard(&deal, ancestor) ? weir_estate_cell(&self->estate, ancestor, deal.from) : NULL;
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

static void go_on(heir *self, weir_cell *cell)
{
    const weir_node *node = cell->site.node;
    const weir_node *ancestor = weir_descent_of(&self->lineage, node).ancestor;
    weir_deal deal = deal_for(self->instance, self->lineage.earlier, node, ancestor);
    bool finished = true;
    cell->done = WEIR_TIME_MAX;
    cell->progress = NO_PROGRESS_YET;
    for (; deal.from < deal.from_count; deal.from++) {
        const weir_cell_image *image =
            is_heard(&deal, ancestor) ? weir_estate_cell(&self->estate, ancestor, deal.from) : NULL;
        if (!image)
            continue;
        cell->done = WEIR_MIN(cell->done, image->done);
        cell->progress = earliest(cell->progress, progress_of(image->progress, image->finished));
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

/* A transparent cell is wherever its source is. */
static void keep_up(const heir *self, weir_cell *cell)
{
    const weir_cell *source = self->by_node[weir_node_source(cell->site.node)->number];
    cell->inputs[0].progress = cell->progress = source->progress;
    cell->inputs[0].taken = cell->done = source->progress.through;
    if (source->finished)
        weir_cell_finish(cell);
}

/* ---- What starts empty ---- */

/* Where the kept nodes behind a node had all come to. A static one says nothing. */
static weir_progress frontier(heir *self, const weir_node *node, bool *seen)
{
    weir_progress found = NO_PROGRESS_YET;
    weir_descent own = weir_descent_of(&self->lineage, node);
    if (node->is_static || seen[node->number])
        return found;
    seen[node->number] = true;
    if (own.kept && own.ancestor) {
        for (size_t i = 0; i < weir_instances_of(self->lineage.earlier, own.ancestor); i++) {
            const weir_cell_image *image = weir_estate_cell(&self->estate, own.ancestor, i);
            if (image)
                found = earliest(found, progress_of(image->progress, image->finished));
        }
        return found;
    }
    for (size_t e = 0; e < node->edges.count; e++)
        found = earliest(found, frontier(self, node->edges.items[e].from, seen));
    return node->kind == WEIR_NODE_INPUT ? WEIR_PROGRESS_START : found;
}

/* The time of the switch, for one that is given a relation as if that had always been so. */
static weir_time switch_time(heir *self, const weir_node *node)
{
    const weir_node *ancestor = weir_descent_of(&self->lineage, node).ancestor;
    bool *seen = WEIR_NEW(self->estate.arena, bool, self->lineage.later->graph->nodes.count);
    weir_progress behind = frontier(self, node, seen);
    weir_time time = WEIR_MIN(behind.through, WEIR_MAX(behind.end, WEIR_TIME_STATIC) - 1);
    const weir_cell_image *image = ancestor ? weir_estate_cell(&self->estate, ancestor, 0) : NULL;
    return image ? WEIR_MAX(time, image->done) : time;
}

/* The instant after the switch takes back the old relation, and brings the new one. */
static void restart_difference(heir *self, weir_cell *cell, weir_time time)
{
    const weir_node *node = cell->site.node;
    const weir_node *ancestor = weir_descent_of(&self->lineage, node).ancestor;
    weir_pipe *pipe = &cell->inputs[0];
    pipe->overlap = WEIR_OVERLAP_PUT_OFF;
    pipe->progress.through = time;
    if (!ancestor || node->spread.copied)
        return;
    weir_batch *rows = weir_batch_like(pipe->empty, 0);
    weir_deal deal = deal_for(self->instance, self->lineage.earlier, node, ancestor);
    weir_estate_take_back(&self->estate, ancestor, 0, rows);
    weir_deal_loose_rows(&deal, &rows, self->estate.arena);
    weir_pipe_put_own(pipe, rows);
    weir_batch_release(&rows);
}

static void restart(heir *self, weir_cell *cell)
{
    weir_time time = switch_time(self, cell->site.node);
    if (cell->site.node->kind == WEIR_NODE_DIFFERENCE)
        restart_difference(self, cell, time);
    else if (time > WEIR_TIME_STATIC)
        cell->operator->skip_to(&cell->site, time);
}

/* The relation that a kept cell has given so far, or NULL. */
static weir_batch *contents_of(heir *self, weir_cell *cell)
{
    const weir_node *node = cell->site.node;
    weir_batch *brought = NULL, *rows = NULL;
    if (!node->retracts || self->estate.failed)
        return NULL;
    if (!weir_node_has_contents(node)) {
        const weir_edge *edge = &node->edges.items[0];
        weir_batch *given = contents_of(self, self->by_node[edge->from->number]);
        if (!given)
            return NULL;
        brought = weir_pipe_choose(given, edge->positions, edge->takes.count);
        weir_batch_release(&given);
    }
    self->estate.failed = !weir_cell_recount(cell, brought, &rows, self->estate.err);
    weir_batch_release(&brought);
    return rows;
}

/* Whether a node of an added query reads a stream whose partitions each stopped at their own time.
 * It then starts where the furthest had, so that it sees only whole instants. If so, returns the
 * earlier node that gave that stream. */
static const weir_node *ragged_source(const weir_lineage *lineage, const weir_node *node,
                                      size_t edge)
{
    const weir_node *from = weir_node_base(node->edges.items[edge].from);
    weir_descent source = weir_descent_of(lineage, from);
    bool ragged = source.kept && from->spread.as_read && !from->retracts;
    return ragged && weir_descent_of(lineage, node).added && !weir_descent_of(lineage, node).kept
               ? source.ancestor
               : NULL;
}

/* Brings a new pipe up to where its producer is, if that is kept. */
static void prime(heir *self, weir_pipe *pipe, const weir_node *node, size_t edge)
{
    const weir_node *producer = node->edges.items[edge].from;
    const weir_node *ragged = ragged_source(&self->lineage, node, edge);
    for (size_t i = 0; ragged && i < weir_instances_of(self->lineage.earlier, ragged); i++) {
        const weir_cell_image *image = weir_estate_cell(&self->estate, ragged, i);
        weir_progress own = image ? image->progress : WEIR_PROGRESS_START;
        pipe->progress.through = WEIR_MAX(pipe->progress.through, WEIR_MIN(own.through, own.end));
        pipe->overlap = WEIR_OVERLAP_DROP;
    }
    if (!weir_descent_of(&self->lineage, producer).kept)
        return;
    weir_cell *cell = self->by_node[producer->number];
    weir_batch *rows = producer->is_static ? NULL : contents_of(self, cell);
    weir_pipe_put(pipe, rows, cell->progress);
    weir_batch_release(&rows);
}

/* ---- The whole instance ---- */

static void inherit_cell(heir *self, weir_cell *cell)
{
    const weir_node *node = cell->site.node;
    weir_descent own = weir_descent_of(&self->lineage, node);
    self->by_node[node->number] = cell;
    if (own.kept && !own.ancestor) {
        keep_up(self, cell);
        return;
    }
    if (own.kept)
        go_on(self, cell);
    fill_pipes(self, cell);
    if (weir_lineage_restarts(&self->lineage, node))
        restart(self, cell);
    for (size_t e = 0; node->kind != WEIR_NODE_EXCHANGE && e < node->edges.count; e++)
        if (!weir_lineage_carries(&self->lineage, node, e))
            prime(self, &cell->inputs[e], node, e);
}

/* The earlier node whose drains this one's goes on from, or NULL. */
static const weir_node *earlier_drain(const weir_lineage *lineage, const weir_node *node)
{
    weir_descent own = weir_descent_of(lineage, node);
    return own.kept || node->kind == WEIR_NODE_OUTPUT ? own.ancestor : NULL;
}

static void inherit_drain(heir *self, weir_pipe *pipe, const weir_node *node)
{
    const weir_node *ancestor = earlier_drain(&self->lineage, node);
    if (!ancestor) {
        prime(self, pipe, node, 0);
        return;
    }
    const weir_node *source = weir_node_source(ancestor);
    weir_deal deal = deal_for(self->instance, self->lineage.earlier, node, source);
    pipe->progress = NO_PROGRESS_YET;
    for (; deal.from < deal.from_count; deal.from++) {
        const weir_pipe_image *image =
            is_heard(&deal, source) ? weir_estate_drain(&self->estate, ancestor, deal.from) : NULL;
        if (image)
            pipe->progress = earliest(pipe->progress, image->progress);
    }
    pipe->taken = pipe->progress.through;
    pipe->overlap = WEIR_OVERLAP_DROP;
    weir_pipe_put(pipe, NULL, self->by_node[weir_node_source(node)->number]->progress);
}

bool weir_instance_inherit(weir_instance *self, const weir_plan *earlier, const weir_chain *chains,
                           size_t count, weir_error *err)
{
    WEIR_ASSERT(self->host.durable);
    heir own = {.instance = self};
    if (weir_estate_open(&own.estate, earlier, chains, count, &self->host, err)) {
        own.lineage = weir_lineage_of(weir_plan_staged(earlier), self->plan, own.estate.arena);
        own.by_node = WEIR_NEW(own.estate.arena, weir_cell *, self->plan->graph->nodes.count);
    }
    for (size_t i = 0; i < self->cell_count && !own.estate.failed; i++)
        inherit_cell(&own, &self->cells[i]);
    for (size_t i = 0; i < self->drain_pipes.count && !own.estate.failed; i++)
        inherit_drain(&own, self->drain_pipes.items[i], self->drain_nodes.items[i]);
    weir_estate_close(&own.estate);
    return !own.estate.failed;
}

static bool looks_back_at(const weir_lineage *lineage, const weir_node *node, size_t stage)
{
    for (size_t e = 0; e < node->edges.count; e++) {
        const weir_node *ragged = ragged_source(lineage, node, e);
        if (ragged && ragged->stage == stage)
            return true;
    }
    return false;
}

static bool hears(const weir_instance *self, const weir_lineage *lineage, const weir_node *earlier,
                  size_t stage, size_t index)
{
    if (!earlier || earlier->stage != stage)
        return false;
    weir_deal deal = deal_for(self, lineage->earlier, NULL, earlier);
    deal.from = index;
    return is_heard(&deal, earlier);
}

bool weir_instance_descends(const weir_instance *self, const weir_plan *earlier, size_t stage,
                            size_t index)
{
    weir_arena *arena = weir_arena_new();
    weir_lineage lineage = weir_lineage_of(weir_plan_staged(earlier), self->plan, arena);
    bool descends = false;
    for (size_t i = 0; i < self->cell_count; i++) {
        const weir_node *node = self->cells[i].site.node;
        descends |= weir_lineage_restarts(&lineage, node) || looks_back_at(&lineage, node, stage) ||
                    hears(self, &lineage, weir_descent_of(&lineage, node).ancestor, stage, index);
    }
    for (size_t i = 0; i < self->drain_nodes.count; i++) {
        const weir_node *drain = earlier_drain(&lineage, self->drain_nodes.items[i]);
        descends |= looks_back_at(&lineage, self->drain_nodes.items[i], stage);
        descends |= drain && hears(self, &lineage, weir_node_source(drain), stage, index);
    }
    weir_arena_destroy(&arena);
    return descends;
}

weir_strings weir_plan_losses(const weir_plan *earlier, const weir_plan *later, weir_arena *arena)
{
    weir_lineage lineage =
        weir_lineage_of(weir_plan_staged(earlier), weir_plan_staged(later), arena);
    return weir_lineage_losses(&lineage, arena);
}
