#include "node/plan/holdings.h"

bool weir_node_has_contents(const weir_node *node)
{
    switch (node->kind) {
    case WEIR_NODE_WINDOW:
        return !node->stays;
    case WEIR_NODE_JOIN:
        return !node->join.passing;
    case WEIR_NODE_TABLE:
    case WEIR_NODE_ROWS:
    case WEIR_NODE_AGGREGATE:
    case WEIR_NODE_TOP:
        return true;
    default:
        return false;
    }
}

bool weir_node_lies_in_states(const weir_node *node)
{
    if (node->is_static || node->spread.uneven)
        return false;
    if (!node->retracts || weir_node_has_contents(node))
        return true;
    bool does = node->kind != WEIR_NODE_JOIN && node->kind != WEIR_NODE_PROBE;
    for (size_t e = 0; does && e < node->edges.count; e++)
        does = weir_node_lies_in_states(node->edges.items[e].from);
    return does;
}

bool weir_node_keeps_rows_of(const weir_node *node, size_t edge)
{
    if (node->kind == WEIR_NODE_PROBE || (node->kind == WEIR_NODE_JOIN && node->join.passing))
        return edge == 1;
    if (node->kind == WEIR_NODE_SNAPSHOT)
        return edge == 0;
    return weir_node_state(node).what;
}

bool weir_node_rows_can_wait(const weir_staged *plan, const weir_node *node)
{
    size_t moving = 0;
    for (size_t e = 0; e < node->edges.count; e++)
        moving += !node->edges.items[e].from->is_static;
    if (node->kind != WEIR_NODE_EXCHANGE || node->exchange.dispatch == WEIR_DISPATCH_FORWARD)
        return moving > 1;
    const weir_node *source = weir_node_source(node);
    return source->spread.uneven || (source->spread.as_read && weir_instances_of(plan, source) > 1);
}

/* Whether it does no harm if state and later rows of the same key are on different instances. */
static bool adds_up(const weir_node *node)
{
    bool keyless_top = node->kind == WEIR_NODE_TOP && node->edges.items[0].keys.count == 0;
    return node->kind == WEIR_NODE_WINDOW || (node->kind == WEIR_NODE_SLICES && node->partial) ||
           (keyless_top && !weir_node_source(node)->retracts);
}

static const weir_spread *spread_on(const weir_node *node, size_t edge)
{
    return node->kind == WEIR_NODE_EXCHANGE ? &node->spread : &node->edges.items[edge].spread;
}

const uint32_t *weir_node_hashed(const weir_node *node, size_t edge, weir_arena *arena,
                                 size_t *count)
{
    weir_vars hashed = spread_on(node, edge)->hashed;
    uint32_t *places = WEIR_NEW(arena, uint32_t, hashed.count);
    for (size_t k = 0; k < hashed.count; k++)
        places[k] = (uint32_t)weir_vars_find(node->edges.items[edge].takes, hashed.items[k]);
    *count = hashed.count;
    return places;
}

weir_route weir_route_of(const weir_node *node, size_t edge)
{
    const weir_edge *own = &node->edges.items[edge];
    const weir_spread *spread = spread_on(node, edge);
    if (spread->copied)
        return WEIR_ROUTE_COPY;
    if (spread->as_read || spread->opaque || (spread->uneven && node->kind != WEIR_NODE_EXCHANGE))
        return WEIR_ROUTE_NONE;
    /* Records have the key, and only some have the rest of a row. */
    bool by_row = !weir_node_keeps_rows_of(node, edge) || node->kind == WEIR_NODE_WINDOW ||
                  node->kind == WEIR_NODE_JOIN || node->kind == WEIR_NODE_TOP ||
                  node->kind == WEIR_NODE_SNAPSHOT;
    bool found = spread->hashed.count > 0;
    for (size_t k = 0; k < spread->hashed.count; k++)
        found &= weir_vars_find(own->takes, spread->hashed.items[k]) <
                 (by_row ? own->takes.count : own->keys.count);
    if (found)
        return WEIR_ROUTE_BY_HASH;
    return !weir_node_keeps_rows_of(node, edge) || adds_up(node) ? WEIR_ROUTE_ANYWHERE
                                                                 : WEIR_ROUTE_NONE;
}
