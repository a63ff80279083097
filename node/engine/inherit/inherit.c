/* Gives the instances of a plan what those of an earlier one left at a cut. node/plan/lineage.h
 * says what goes where. At a cut every cell has done all that it can, so rows wait only where
 * several pipes meet, and the instances of a stage that is fed by links are all at one time. */
#include "node/engine/inherit/heir.h"

static void inherit_cell(weir_heir *self, weir_cell *cell)
{
    const weir_node *node = cell->site.node;
    weir_descent own = weir_descent_of(&self->lineage, node);
    self->by_node[node->number] = cell;
    if (own.kept && !own.ancestor) {
        weir_heir_keep_up(self, cell);
        return;
    }
    if (own.kept)
        weir_heir_go_on(self, cell);
    weir_heir_fill_pipes(self, cell);
    if (weir_lineage_restarts(&self->lineage, node))
        weir_heir_restart(self, cell);
    for (size_t e = 0; node->kind != WEIR_NODE_EXCHANGE && e < node->edges.count; e++) {
        if (!weir_lineage_carries(&self->lineage, node, e))
            weir_heir_prime(self, &cell->inputs[e], node, e);
        else if (weir_lineage_mends(&self->lineage, node, e))
            weir_heir_mend(self, cell, e);
    }
}

/* The earlier node whose drains this one's goes on from, or NULL. */
static const weir_node *earlier_drain(const weir_lineage *lineage, const weir_node *node)
{
    weir_descent own = weir_descent_of(lineage, node);
    return own.kept || node->kind == WEIR_NODE_OUTPUT ? own.ancestor : NULL;
}

static void inherit_drain(weir_heir *self, weir_pipe *pipe, const weir_node *node)
{
    const weir_node *ancestor = earlier_drain(&self->lineage, node);
    if (!ancestor) {
        weir_heir_prime(self, pipe, node, 0);
        return;
    }
    const weir_node *source = weir_node_source(ancestor);
    weir_deal deal = weir_deal_from(self->instance, self->lineage.earlier, node, source);
    pipe->progress = WEIR_NO_PROGRESS_YET;
    for (; deal.from < deal.from_count; deal.from++) {
        const weir_pipe_image *image = weir_deal_hears(&deal, source)
                                           ? weir_estate_drain(&self->estate, ancestor, deal.from)
                                           : NULL;
        if (image)
            pipe->progress = weir_progress_earliest(pipe->progress, image->progress);
    }
    pipe->taken = pipe->progress.through;
    pipe->overlap = WEIR_OVERLAP_DROP;
    weir_pipe_put(pipe, NULL, self->by_node[weir_node_source(node)->number]->progress);
}

bool weir_instance_inherit(weir_instance *self, const weir_plan *earlier, const weir_chain *chains,
                           size_t count, weir_error *err)
{
    WEIR_ASSERT(self->host.durable);
    weir_heir own = {.instance = self};
    if (weir_estate_open(&own.estate, earlier, chains, count, &self->host, err)) {
        own.lineage = weir_lineage_of(weir_plan_staged(earlier), self->plan, own.estate.arena);
        own.by_node = WEIR_NEW(own.estate.arena, weir_cell *, self->plan->graph->nodes.count);
    }
    for (size_t i = 0; i < self->cell_count && !own.estate.failed; i++)
        inherit_cell(&own, &self->cells[i]);
    for (size_t i = 0; i < self->drain_pipes.count && !own.estate.failed; i++)
        inherit_drain(&own, self->drain_pipes.items[i], self->drain_nodes.items[i]);
    for (size_t i = 0; i < self->cell_count && !own.estate.failed; i++)
        weir_heir_keep_sticky_row(&own, &self->cells[i]);
    weir_estate_close(&own.estate);
    return !own.estate.failed;
}

static bool looks_back_at(const weir_lineage *lineage, const weir_node *node, size_t stage)
{
    for (size_t e = 0; e < node->edges.count; e++) {
        const weir_node *ragged = weir_ragged_source(lineage, node, e);
        if ((ragged && ragged->stage == stage) || weir_lineage_recalled(lineage, node, e) ||
            weir_lineage_mends(lineage, node, e))
            return true;
    }
    return false;
}

static bool hears(const weir_instance *self, const weir_lineage *lineage, const weir_node *earlier,
                  size_t stage, size_t index)
{
    if (!earlier || earlier->stage != stage)
        return false;
    weir_deal deal = weir_deal_from(self, lineage->earlier, NULL, earlier);
    deal.from = index;
    return weir_deal_hears(&deal, earlier);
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
