/* Cuts a distributed graph into stages. A node's depth is the most exchanges that lie between it
 * and an input, and a stage is a connected set of nodes of one depth. Rows that skip a depth get a
 * link of their own, so that no two stages ever wait for each other. */
#include <stdlib.h>

#include "node/plan/staged.h"

typedef struct {
    size_t depth;
    size_t joined;    /* the number of a node in the same stage; its own for the one that leads */
    uint64_t sources; /* a bit for each input behind it, shared by every 64th */
    bool lagging;     /* a stream function behind it may hold its time back */
} facts;

typedef struct {
    weir_graph *graph;
    WEIR_LIST(facts) facts; /* by node */
} cutter;

static facts *facts_of(const cutter *self, const weir_node *node)
{
    return &self->facts.items[node->number];
}

static size_t leader(const cutter *self, size_t number)
{
    facts *all = self->facts.items;
    while (all[number].joined != number)
        number = all[number].joined = all[all[number].joined].joined;
    return number;
}

static weir_node *add(cutter *self, weir_node model, const weir_edge *edges, size_t count,
                      size_t depth)
{
    weir_node *node = weir_graph_add(self->graph, model, edges, count);
    while (self->facts.count <= node->number)
        WEIR_PUSH(self->graph->arena, self->facts, (facts){.joined = self->facts.count});
    facts *own = facts_of(self, node);
    own->depth = depth;
    own->sources = node->kind == WEIR_NODE_INPUT ? UINT64_C(1) << node->input.id % 64 : 0;
    own->lagging = node->kind == WEIR_NODE_FUNCTION;
    uint64_t held_back = 0;
    for (size_t e = 0; e < count; e++) {
        const facts *from = facts_of(self, edges[e].from);
        own->sources |= from->sources;
        own->lagging |= from->lagging;
        held_back |= from->lagging ? from->sources : 0;
        if (node->kind != WEIR_NODE_EXCHANGE)
            self->facts.items[leader(self, node->number)].joined =
                leader(self, edges[e].from->number);
    }
    /* The function may need more of an input before it lets time go on, and must then get it,
     * however much of that input piles up on another path to here. */
    for (size_t e = 0; e < count; e++)
        node->edges.items[e].elastic = facts_of(self, edges[e].from)->sources & held_back;
    return node;
}

static weir_node *copy(cutter *self, const weir_node *node, weir_edge *edges)
{
    size_t depth = 0;
    for (size_t e = 0; e < node->edges.count; e++)
        depth = WEIR_MAX(depth, facts_of(self, edges[e].from)->depth);
    for (size_t e = 0; e < node->edges.count; e++) {
        weir_node *from = edges[e].from;
        if (facts_of(self, from)->depth == depth)
            continue;
        weir_node forward = {.kind = WEIR_NODE_EXCHANGE,
                             .query = from->query,
                             .span = from->span,
                             .columns = from->columns,
                             .spread = from->spread,
                             .exchange.dispatch = WEIR_DISPATCH_FORWARD};
        edges[e].from = add(self, forward, &(weir_edge){.from = from}, 1, depth);
    }
    return add(self, *node, edges, node->edges.count, depth + (node->kind == WEIR_NODE_EXCHANGE));
}

static int by_depth(const void *a, const void *b, void *context)
{
    const weir_node *first = *(weir_node *const *)a, *second = *(weir_node *const *)b;
    int order = WEIR_COMPARE(facts_of(context, first)->depth, facts_of(context, second)->depth);
    return order ? order : WEIR_COMPARE(first->number, second->number);
}

/* Of the stage that starts with the node. */
static size_t count_instances(const weir_node *node, const weir_job *job)
{
    if (!node->spread.parallel)
        return 1;
    if (node->kind == WEIR_NODE_INPUT && node->input.apart)
        return node->input.partition_count;
    return node->spread.as_read && job->readers ? job->readers : job->parallelism;
}

/* Each output of a party follows a link of its own, so their stages can simply become one. */
static void seat_party(cutter *self, const weir_job *job, weir_nodes outputs, size_t party)
{
    size_t depth = 0;
    for (size_t i = 0; i < job->output_count; i++)
        if (job->outputs[i].party == party)
            depth = WEIR_MAX(depth, facts_of(self, outputs.items[i])->depth);
    const weir_node *first = NULL;
    for (size_t i = 0; i < job->output_count; i++) {
        if (job->outputs[i].party != party)
            continue;
        const weir_node *node = outputs.items[i];
        first = first ? first : node;
        self->facts.items[leader(self, node->number)].joined = leader(self, first->number);
        for (; node->kind != WEIR_NODE_EXCHANGE; node = weir_node_source(node))
            facts_of(self, node)->depth = depth;
        facts_of(self, node)->depth = depth;
    }
}

weir_topology weir_cut_stages(weir_graph *graph, const weir_job *job, weir_nodes *outputs)
{
    cutter self = {.graph = graph};
    weir_nodes nodes = weir_graph_needed(graph, graph->arena, *outputs);
    weir_node **copies = WEIR_NEW(graph->arena, weir_node *, graph->nodes.count);
    for (size_t n = 0; n < nodes.count; n++)
        copies[nodes.items[n]->number] =
            copy(&self, nodes.items[n], weir_graph_edges_to(graph, nodes.items[n], copies));
    for (size_t i = 0; i < outputs->count; i++)
        outputs->items[i] = copies[outputs->items[i]->number];
    for (size_t i = 0; job->parallelism > 0 && i < job->output_count; i++)
        if (job->outputs[i].party)
            seat_party(&self, job, *outputs, job->outputs[i].party);

    nodes = weir_graph_needed(graph, graph->arena, *outputs);
    if (nodes.count > 0)
        qsort_r(nodes.items, nodes.count, sizeof(weir_node *), by_depth, &self);
    WEIR_LIST(weir_stage) stages = {0};
    size_t *numbers = WEIR_NEW(graph->arena, size_t, graph->nodes.count); /* by leader, from 1 */
    for (size_t n = 0; n < nodes.count; n++) {
        weir_node *node = nodes.items[n];
        size_t *number = &numbers[job->parallelism > 0 ? leader(&self, node->number) : 0];
        if (!*number) {
            *number = stages.count + 1;
            WEIR_PUSH(graph->arena, stages,
                      (weir_stage){weir_arena_format(graph->arena, "stage%zu", *number),
                                   count_instances(node, job)});
        }
        node->stage = *number - 1;
    }
    return (weir_topology){.stages = stages.items, .stage_count = stages.count};
}

void weir_list_links(weir_graph *graph, weir_nodes nodes, weir_topology *topology)
{
    WEIR_LIST(weir_link) links = {0};
    for (size_t n = 0; n < nodes.count; n++) {
        weir_node *node = nodes.items[n];
        if (node->kind != WEIR_NODE_EXCHANGE)
            continue;
        weir_vars key_vars = node->edges.items[0].keys;
        uint32_t *keys = WEIR_NEW(graph->arena, uint32_t, key_vars.count);
        for (size_t k = 0; k < key_vars.count; k++)
            keys[k] = (uint32_t)weir_vars_find(node->columns, key_vars.items[k]);
        node->exchange.link = links.count;
        weir_link link = {.name = weir_arena_format(graph->arena, "link%zu", links.count + 1),
                          .from_stage = weir_node_source(node)->stage,
                          .to_stage = node->stage,
                          .schema = weir_graph_schema(graph, graph->arena, node->columns),
                          .dispatch = node->exchange.dispatch,
                          .keys = keys,
                          .key_count = key_vars.count};
        if (link.dispatch == WEIR_DISPATCH_CHOSEN) {
            link.choice = node->exchange.choice;
            link.input = weir_node_source(node)->input.id;
            link.declared_count = weir_node_source(node)->input.declared->schema.count;
        }
        WEIR_PUSH(graph->arena, links, link);
    }
    topology->links = links.items;
    topology->link_count = links.count;
}
