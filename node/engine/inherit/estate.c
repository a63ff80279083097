#include "node/engine/inherit/estate.h"

#include "node/engine/inherit/deal.h"

static void ignore_fault(void *context, const char *query, weir_span span, const char *what,
                         weir_time time, size_t count)
{
    (void)context, (void)query, (void)span, (void)what, (void)time, (void)count;
}

bool weir_estate_open(weir_estate *self, const weir_plan *plan, const weir_chain *chains,
                      size_t count, const weir_instance_host *host, weir_error *err)
{
    *self = (weir_estate){weir_arena_new(), plan, chains, count, *host, .err = err};
    self->host.fault = ignore_fault; /* They were reported when the rows first came. */
    self->images = WEIR_NEW(self->arena, weir_image, count);
    self->instances = WEIR_NEW(self->arena, weir_instance *, count);
    for (size_t i = 0; i < count && !self->failed; i++)
        self->failed = !weir_image_read(&self->images[i], &chains[i], self->arena, err);
    return !self->failed;
}

void weir_estate_close(weir_estate *self)
{
    for (size_t i = 0; i < self->count; i++)
        weir_instance_destroy(&self->instances[i]);
    weir_arena_destroy(&self->arena);
}

void weir_estate_fail(weir_estate *self, const char *fault)
{
    if (fault && !self->failed)
        self->failed = !weir_fail_damaged(self->err, fault);
}

static const weir_image *image_of(weir_estate *self, size_t stage, size_t index)
{
    for (size_t i = 0; i < self->count && !self->failed; i++)
        if (self->chains[i].stage == stage && self->chains[i].index == index)
            return &self->images[i];
    if (!self->failed)
        self->failed =
            !weir_fail(self->err, "the cut lacks instance %zu of stage %zu", index + 1, stage + 1);
    return NULL;
}

/* How many of a stage's cells, or of its drains, come before the node's. */
static size_t place_of(const weir_estate *self, const weir_node *node, size_t stage, bool drain)
{
    weir_node *const *other = weir_plan_staged(self->plan)->nodes.items;
    size_t place = 0;
    for (; *other != node; other++) {
        bool leaves = weir_node_leaves(*other, stage);
        place += drain ? leaves : !leaves && (*other)->stage == stage;
    }
    return place;
}

const weir_cell_image *weir_estate_cell(weir_estate *self, const weir_node *node, size_t index)
{
    const weir_image *image = image_of(self, node->stage, index);
    size_t place = place_of(self, node, node->stage, false);
    if (image && (place >= image->cell_count || image->cells[place].print != node->prints.state ||
                  image->cells[place].input_count !=
                      weir_count_inputs(weir_plan_staged(self->plan), node, index)))
        weir_estate_fail(self, "it has another operator");
    return self->failed || !image ? NULL : &image->cells[place];
}

const weir_pipe_image *weir_estate_drain(weir_estate *self, const weir_node *node, size_t index)
{
    size_t stage = weir_node_source(node)->stage, place = place_of(self, node, stage, true);
    const weir_image *image = image_of(self, stage, index);
    if (image && (place >= image->drain_count || image->drains[place].rows.size > 0))
        weir_estate_fail(self, "it was not taken at a cut");
    return self->failed || !image ? NULL : &image->drains[place];
}

/* The node at work again, as it was. */
static weir_cell *revive(weir_estate *self, const weir_node *node, size_t index)
{
    const weir_image *image = image_of(self, node->stage, index);
    if (!image)
        return NULL;
    weir_instance **instance = &self->instances[image - self->images];
    if (!*instance) {
        *instance = weir_instance_new(self->plan, node->stage, index, &self->host, self->err);
        self->failed = !*instance || !weir_image_load(image, *instance, self->err);
    }
    return self->failed ? NULL : &(*instance)->cells[place_of(self, node, node->stage, false)];
}

static void add_rows(weir_batch *sum, const weir_batch *rows, int64_t sign)
{
    size_t first = sum->count;
    weir_batch_append(sum, rows, 0, rows->count);
    for (size_t i = first; i < sum->count; i++) {
        sum->times[i] = WEIR_TIME_STATIC;
        if (sign < 0)
            weir_batch_weights(sum)[i] *= sign;
    }
}

/* Of rows that every instance has, one copy counts. */
static bool counts(size_t index, size_t only, bool copied)
{
    return copied ? index == 0 : only == WEIR_EVERY_INSTANCE || index == only;
}

static void add_brought(weir_estate *self, const weir_node *node, size_t edge, size_t only,
                        weir_batch *sum, int64_t sign);

/* One that cannot tell is given again what its first edge has brought. */
void weir_estate_add_given(weir_estate *self, const weir_node *node, size_t only, weir_batch *sum)
{
    const weir_staged *plan = weir_plan_staged(self->plan);
    if (!node->retracts || node->is_static)
        return;
    bool postpones = weir_node_postpones(node);
    bool passes = node->kind == WEIR_NODE_UNION || node->kind == WEIR_NODE_EXCHANGE || postpones;
    for (size_t e = 0; passes && e < node->edges.count; e++)
        add_brought(self, node, e, only, sum, 1);
    if (passes && !postpones)
        return;
    weir_schema taken = weir_graph_schema(plan->graph, self->arena, node->edges.items[0].takes);
    weir_batch *brought = weir_batch_new(&taken, 0);
    if (!passes && !weir_node_has_contents(node))
        add_brought(self, node, 0, only, brought, 1);
    weir_deal deal = {plan->graph, node, .to_count = weir_instances_of(plan, node)};
    for (; deal.to < deal.to_count; deal.to++) {
        weir_cell *cell =
            counts(deal.to, only, node->spread.copied) ? revive(self, node, deal.to) : NULL;
        if (!cell)
            continue;
        weir_batch *share = weir_batch_retain(brought), *rows = NULL;
        if (only == WEIR_EVERY_INSTANCE && !node->spread.copied)
            weir_deal_loose_rows(&deal, &share, self->arena);
        self->failed = !weir_cell_recount(cell, share, &rows, self->err);
        if (rows)
            add_rows(sum, rows, postpones ? -1 : 1);
        weir_batch_release(&rows);
        weir_batch_release(&share);
    }
    weir_batch_release(&brought);
}

void weir_estate_add_sent(weir_estate *self, const weir_edge *own, size_t only, weir_batch *sum,
                          int64_t sign)
{
    const weir_staged *plan = weir_plan_staged(self->plan);
    weir_schema schema = weir_graph_schema(plan->graph, self->arena, own->from->columns);
    weir_batch *given = weir_batch_new(&schema, 0);
    weir_estate_add_given(self, own->from, only, given);
    weir_batch *taken = weir_pipe_choose(given, own->positions, own->takes.count);
    add_rows(sum, taken, sign);
    weir_batch_release(&taken);
    weir_batch_release(&given);
}

/* What its source has sent, less what still waits. */
static void add_brought(weir_estate *self, const weir_node *node, size_t edge, size_t only,
                        weir_batch *sum, int64_t sign)
{
    const weir_staged *plan = weir_plan_staged(self->plan);
    const weir_edge *own = &node->edges.items[edge];
    if (!own->from->retracts)
        return;
    weir_estate_add_sent(self, own, only, sum, sign);
    bool copied = weir_route_of(node, edge) == WEIR_ROUTE_COPY;
    for (size_t index = 0; index < weir_instances_of(plan, node); index++) {
        const weir_cell_image *cell =
            counts(index, only, copied) ? weir_estate_cell(self, node, index) : NULL;
        for (size_t i = 0; cell && i < cell->input_count; i++) {
            if (node->kind != WEIR_NODE_EXCHANGE && i != edge)
                continue;
            weir_batch *waiting = weir_batch_like(sum, 0);
            weir_estate_fail(self, weir_pipe_image_rows(&cell->inputs[i], waiting));
            add_rows(sum, waiting, -sign);
            weir_batch_release(&waiting);
        }
    }
}

void weir_estate_take_back(weir_estate *self, const weir_node *node, size_t edge, weir_batch *rows)
{
    add_brought(self, node, edge, WEIR_EVERY_INSTANCE, rows, -1);
}
