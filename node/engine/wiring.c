/* Makes an instance: a cell for each node of its stage, and pipes between them. */
#include "node/engine/layout.h"

/* The partitions or senders that feed a node on this instance: every `step`th from `first`. */
typedef struct {
    size_t first, step, count;
} peers;

static peers peers_of(const weir_staged *plan, const weir_node *node, size_t index)
{
    const weir_stage *stages = plan->topology.stages;
    if (node->kind == WEIR_NODE_EXCHANGE && node->exchange.dispatch == WEIR_DISPATCH_FORWARD)
        return (peers){index, 1, 1};
    if (node->kind == WEIR_NODE_EXCHANGE)
        return (peers){0, 1, stages[weir_node_source(node)->stage].instance_count};
    size_t step = stages[node->stage].instance_count;
    return (peers){index, step, (node->input.partition_count + step - 1 - index) / step};
}

/* Senders that are at different times leave rows waiting at a cut. If the next plan has other
 * senders, those rows are nobody's, and wait in a pipe of their own. */
static bool has_spare_pipe(const weir_node *node)
{
    return node->kind == WEIR_NODE_EXCHANGE && weir_node_source(node)->spread.uneven;
}

size_t weir_count_inputs(const weir_staged *plan, const weir_node *node, size_t index)
{
    if (node->kind != WEIR_NODE_INPUT && node->kind != WEIR_NODE_EXCHANGE)
        return node->edges.count;
    return peers_of(plan, node, index).count + has_spare_pipe(node);
}

static void add_feeds(weir_instance *self, weir_cell *cell, peers from)
{
    const weir_node *node = cell->site.node;
    weir_port port = {.schema = cell->site.schema};
    if (node->kind == WEIR_NODE_INPUT) {
        uint32_t *fields = WEIR_NEW(self->arena, uint32_t, node->columns.count);
        for (size_t c = 0; c < node->columns.count; c++)
            fields[c] = node->columns.items[c] - node->input.first_var;
        port = (weir_port){WEIR_PORT_INPUT, node->input.id, 0, port.schema, fields, false};
    } else {
        port = (weir_port){WEIR_PORT_LINK, node->exchange.link, 0, port.schema, NULL, false};
    }
    bool elastic = node->kind == WEIR_NODE_EXCHANGE && node->edges.items[0].elastic;
    for (size_t i = 0; i < from.count; i++) {
        port.peer = from.first + i * from.step;
        weir_pipe_init(&cell->inputs[i], self->backlog, &port.schema);
        cell->inputs[i].saving = port.kind == WEIR_PORT_INPUT ? WEIR_SAVE_NONE : WEIR_SAVE_CLOSED;
        WEIR_PUSH(self->arena, self->feeds, port);
        WEIR_PUSH(self->arena, self->feed_pipes,
                  (weir_cell_outlet){&cell->inputs[i], elastic ? cell : NULL});
    }
    if (has_spare_pipe(node)) {
        weir_pipe_init(&cell->inputs[from.count], self->backlog, &port.schema);
        cell->inputs[from.count].progress = (weir_progress){WEIR_TIME_MAX, WEIR_TIME_MIN};
    }
}

/* Makes `pipe` carry an edge out of the cell that it comes from. */
static void connect(weir_instance *self, weir_cell *from, const weir_edge *edge,
                    weir_cell_outlet outlet)
{
    weir_schema schema = weir_graph_schema(self->plan->graph, self->arena, edge->takes);
    weir_pipe_init(outlet.pipe, self->backlog, &schema);
    bool as_they_are = edge->takes.count == edge->from->columns.count;
    for (size_t c = 0; c < edge->takes.count; c++)
        as_they_are &= edge->positions[c] == c;
    outlet.pipe->positions = as_they_are ? NULL : edge->positions;
    WEIR_PUSH(self->arena, from->outlets, outlet);
}

/* A snapshot needs every feed and drain to be between instants. */
static void allow_pieces(const weir_instance *self, weir_pipe *pipe, bool allowed)
{
    *(self->host.durable ? &pipe->seldom_in_pieces : &pipe->in_pieces) = allowed;
}

static void add_drain(weir_instance *self, weir_cell *from, const weir_node *node)
{
    weir_pipe *pipe = WEIR_NEW(self->arena, weir_pipe, 1);
    connect(self, from, &node->edges.items[0], (weir_cell_outlet){pipe, NULL});
    weir_port port = {.kind = WEIR_PORT_OUTPUT,
                      .id = node->output.id,
                      .peer = self->index,
                      .schema = node->output.schema};
    if (node->kind == WEIR_NODE_EXCHANGE)
        port = (weir_port){.kind = WEIR_PORT_LINK,
                           .id = node->exchange.link,
                           .schema = self->plan->topology.links[node->exchange.link].schema};
    allow_pieces(self, pipe, port.kind == WEIR_PORT_OUTPUT);
    const weir_node *origin = weir_node_source(node);
    origin = origin->kind == WEIR_NODE_SORT ? weir_node_source(origin) : origin;
    for (size_t i = 0; i < self->drain_origins.count; i++)
        port.repeat |= self->drain_origins.items[i] == origin->number;
    WEIR_PUSH(self->arena, self->drain_origins, origin->number);
    WEIR_PUSH(self->arena, self->drains, port);
    WEIR_PUSH(self->arena, self->drain_nodes, node);
    WEIR_PUSH(self->arena, self->drain_pipes, pipe);
}

static weir_cell *add_cell(weir_instance *self, const weir_node *node, weir_cell *const *by_node)
{
    weir_cell *cell = &self->cells[self->cell_count++];
    weir_site site = {.node = node,
                      .graph = self->plan->graph,
                      .host = &self->host,
                      .batch_rows = self->host.batch_rows};
    weir_cell_init(cell, self->arena, site, weir_count_inputs(self->plan, node, self->index));
    if (node->kind == WEIR_NODE_INPUT || node->kind == WEIR_NODE_EXCHANGE) {
        add_feeds(self, cell, peers_of(self->plan, node, self->index));
        if (cell->input_count == 1)
            allow_pieces(self, cell->inputs, true);
    } else {
        for (size_t e = 0; e < node->edges.count; e++) {
            const weir_edge *edge = &node->edges.items[e];
            bool elastic = edge->elastic && node->edges.count > 1;
            connect(self, by_node[edge->from->number], edge,
                    (weir_cell_outlet){&cell->inputs[e], elastic ? cell : NULL});
        }
        if (cell->input_count == 1)
            cell->inputs[0].in_pieces = cell->operator->takes_pieces;
    }
    return cell;
}

weir_instance *weir_instance_new(const weir_plan *plan, size_t stage, size_t index,
                                 const weir_instance_host *host, weir_error *err)
{
    const weir_staged *staged = weir_plan_staged(plan);
    if (stage >= staged->topology.stage_count ||
        index >= staged->topology.stages[stage].instance_count) {
        weir_fail(err, "the plan has no instance %zu of stage %zu", index + 1, stage + 1);
        return NULL;
    }
    weir_arena *arena = weir_arena_new();
    weir_instance *self = WEIR_NEW(arena, weir_instance, 1);
    *self = (weir_instance){.arena = arena,
                            .scratch = weir_arena_new(),
                            .plan = staged,
                            .host = *host,
                            .stage = stage,
                            .index = index,
                            .backlog = weir_pool_new(host->budget)};
    if (self->host.batch_rows == 0)
        self->host.batch_rows = WEIR_BATCH_ROWS;

    size_t count = 0;
    for (size_t n = 0; n < staged->nodes.count; n++)
        count += staged->nodes.items[n]->stage == stage;
    self->cells = WEIR_NEW(arena, weir_cell, count);
    weir_cell **by_node = WEIR_NEW(self->scratch, weir_cell *, staged->graph->nodes.count);
    for (size_t n = 0; n < staged->nodes.count; n++) {
        const weir_node *node = staged->nodes.items[n];
        if (weir_node_leaves(node, stage))
            add_drain(self, by_node[weir_node_source(node)->number], node);
        else if (node->stage == stage)
            by_node[node->number] = add_cell(self, node, by_node);
    }
    weir_arena_reset(self->scratch);
    return self;
}

void weir_instance_destroy(weir_instance **self_p)
{
    weir_instance *self = *self_p;
    if (!self)
        return;
    for (size_t i = 0; i < self->cell_count; i++)
        weir_cell_destroy(&self->cells[i]);
    for (size_t i = 0; i < self->drain_pipes.count; i++)
        weir_pipe_destroy(self->drain_pipes.items[i]);
    weir_pool_destroy(&self->backlog);
    weir_arena_destroy(&self->scratch);
    weir_arena *arena = self->arena;
    weir_arena_destroy(&arena);
    *self_p = NULL;
}
