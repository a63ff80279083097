#include "node/plan/graph.h"

#include <string.h>

weir_var weir_graph_var(weir_graph *self, const char *name, weir_type type)
{
    WEIR_PUSH(self->arena, self->fields, (weir_field){name, type});
    WEIR_PUSH(self->arena, self->marks, 0);
    return (weir_var)(self->fields.count - 1);
}

weir_var weir_graph_twin(weir_graph *self, weir_var var)
{
    weir_field field = self->fields.items[var];
    return weir_graph_var(self, field.name, field.type);
}

weir_schema weir_graph_schema(const weir_graph *self, weir_arena *arena, weir_vars vars)
{
    weir_field *fields = WEIR_NEW(arena, weir_field, vars.count);
    for (size_t i = 0; i < vars.count; i++)
        fields[i] = self->fields.items[vars.items[i]];
    return (weir_schema){fields, vars.count};
}

static void derive_traits(weir_node *node)
{
    node->is_static = true;
    node->retracts = node->endless = false;
    bool passing =
        node->kind == WEIR_NODE_PROBE || (node->kind == WEIR_NODE_JOIN && node->join.passing);
    for (size_t e = 0; e < node->edges.count; e++) {
        const weir_node *from = node->edges.items[e].from;
        node->is_static &= from->is_static;
        if (e == 0 || !passing) {
            node->retracts |= from->retracts;
            node->endless |= from->endless;
        }
    }

    switch (node->kind) {
    case WEIR_NODE_INPUT:
        node->is_static = node->input.declared->timing.mode == WEIR_TIMED_STATIC;
        node->endless = true;
        break;
    case WEIR_NODE_WINDOW:
        node->retracts |= !node->stays;
        node->endless &= node->stays;
        break;
    case WEIR_NODE_TABLE:
    case WEIR_NODE_ROWS:
        node->retracts = true;
        node->endless = false;
        break;
    case WEIR_NODE_AGGREGATE:
    case WEIR_NODE_TOP:
        node->retracts = true;
        node->endless &= node->edges.items[0].keys.count > 0;
        break;
    case WEIR_NODE_JOIN:
        node->retracts |= node->join.outer && !node->join.passing;
        break;
    case WEIR_NODE_DIFFERENCE:
    case WEIR_NODE_SNAPSHOT:
    case WEIR_NODE_TICKS:
        node->retracts = false;
        node->endless = !node->is_static;
        break;
    case WEIR_NODE_FUNCTION:
        node->is_static = false;
        break;
    default:
        break;
    }
}

bool weir_top_keeps_only_leaders(const weir_node *self)
{
    const weir_node *from = weir_node_source(self);
    if (from->kind != WEIR_NODE_WINDOW || weir_node_source(from)->retracts)
        return !from->retracts;
    return from->stays || (from->window.slide_ns && from->window.range_ns <= from->window.slide_ns);
}

weir_node *weir_graph_add(weir_graph *self, weir_node model, const weir_edge *edges, size_t count)
{
    enum { NODE_SIZE = 100 };
    weir_node *node = WEIR_NEW(self->arena, weir_node, 1);
    *node = model;
    node->number = self->nodes.count;
    node->shared = false;
    if (!node->query) {
        node->query = self->query;
        node->span = self->span;
    }
    node->edges.items = WEIR_NEW(self->arena, weir_edge, count);
    node->edges.count = node->edges.capacity = count;
    for (size_t e = 0; e < count; e++)
        node->edges.items[e] = edges[e];
    derive_traits(node);
    WEIR_PUSH(self->arena, self->nodes, node);
    self->size += NODE_SIZE + node->columns.count + count;
    return node;
}

weir_node *weir_graph_chain(weir_graph *self, weir_node model, weir_edge edge)
{
    return weir_graph_add(self, model, &edge, 1);
}

weir_node *weir_graph_move(weir_graph *self, const weir_node *node, weir_node *from)
{
    weir_node *copy = weir_graph_add(self, *node, node->edges.items, node->edges.count);
    copy->edges.items[0].from = from;
    derive_traits(copy);
    return copy;
}

weir_edge *weir_graph_edges_to(weir_graph *self, const weir_node *node, weir_node *const *copies)
{
    weir_edge *edges = WEIR_NEW(self->arena, weir_edge, node->edges.count);
    for (size_t e = 0; e < node->edges.count; e++) {
        edges[e] = node->edges.items[e];
        edges[e].from = copies[edges[e].from->number];
    }
    return edges;
}

weir_nodes weir_graph_needed(const weir_graph *self, weir_arena *arena, weir_nodes roots)
{
    bool *needed = WEIR_NEW(arena, bool, self->nodes.count);
    for (size_t i = 0; i < roots.count; i++)
        needed[roots.items[i]->number] = true;
    for (size_t n = self->nodes.count; n-- > 0;) {
        const weir_node *node = self->nodes.items[n];
        for (size_t e = 0; needed[n] && e < node->edges.count; e++)
            needed[node->edges.items[e].from->number] = true;
    }
    weir_nodes nodes = {0};
    for (size_t n = 0; n < self->nodes.count; n++)
        if (needed[n])
            WEIR_PUSH(arena, nodes, self->nodes.items[n]);
    return nodes;
}

void weir_graph_mark(weir_graph *self, weir_vars vars)
{
    self->mark++;
    for (size_t i = 0; i < vars.count; i++)
        self->marks.items[vars.items[i]] = self->mark;
}

weir_vars weir_vars_join(weir_graph *graph, weir_vars a, weir_vars b)
{
    weir_vars both = {.count = a.count + b.count, .capacity = a.count + b.count};
    both.items = WEIR_TAKE(graph->arena, weir_var, both.count);
    for (size_t i = 0; i < both.count; i++)
        both.items[i] = i < a.count ? a.items[i] : b.items[i - a.count];
    return both;
}

weir_vars weir_vars_union(weir_graph *graph, weir_vars a, weir_vars b)
{
    weir_vars all = weir_vars_join(graph, a, b);
    size_t kept = 0;
    graph->mark++;
    for (size_t i = 0; i < all.count; i++) {
        if (!weir_graph_marked(graph, all.items[i]))
            all.items[kept++] = all.items[i];
        graph->marks.items[all.items[i]] = graph->mark;
    }
    all.count = kept;
    return all;
}

weir_vars weir_vars_one(weir_graph *graph, weir_var var)
{
    weir_vars vars = {0};
    WEIR_PUSH(graph->arena, vars, var);
    return vars;
}

size_t weir_vars_find(weir_vars vars, weir_var var)
{
    size_t at = 0;
    while (at < vars.count && vars.items[at] != var)
        at++;
    return at;
}

bool weir_vars_equal(weir_vars a, weir_vars b)
{
    return a.count == b.count &&
           (a.count == 0 || memcmp(a.items, b.items, a.count * sizeof *a.items) == 0);
}
