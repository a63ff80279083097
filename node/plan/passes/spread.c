#include "node/plan/passes/spread.h"

bool weir_edge_is_grouped(weir_graph *graph, const weir_edge *edge)
{
    weir_vars hashed = edge->from->spread.hashed;
    weir_graph_mark(graph, edge->keys);
    for (size_t i = 0; i < hashed.count; i++)
        if (!weir_graph_marked(graph, hashed.items[i]))
            return false;
    return hashed.count > 0;
}

/* What the node calls the columns that its input is spread by, or none if it lacks one. */
static weir_vars still_hashed(weir_graph *graph, const weir_node *node, weir_vars hashed)
{
    weir_vars names = {0};
    for (size_t i = 0; i < hashed.count; i++) {
        size_t c = 0;
        if (node->kind != WEIR_NODE_PROJECT)
            c = weir_vars_find(node->columns, hashed.items[i]);
        else
            while (c < node->columns.count && (node->exprs.items[c]->kind != WEIR_EXPR_VAR ||
                                               node->exprs.items[c]->var != hashed.items[i]))
                c++;
        if (c == node->columns.count)
            return WEIR_NO_VARS;
        WEIR_PUSH(graph->arena, names, node->columns.items[c]);
    }
    return names;
}

weir_spread weir_node_spread(weir_graph *graph, const weir_node *node)
{
    weir_spread spread = weir_node_source(node)->spread;
    spread.hashed = still_hashed(graph, node, spread.hashed);
    spread.in_order &= node->kind == WEIR_NODE_FILTER || node->kind == WEIR_NODE_PROJECT ||
                       node->kind == WEIR_NODE_OVER || node->kind == WEIR_NODE_UNPACK;
    spread.in_order &= !node->reorders;
    spread.uneven |= node->kind == WEIR_NODE_FUNCTION && spread.parallel && !spread.as_read &&
                     weir_stream_plugin_lags(node->binding->plugin);
    /* Where its sessions end is each instance's own affair. */
    if (node->kind == WEIR_NODE_SESSION)
        spread.hashed = WEIR_NO_VARS;
    for (size_t e = 1; e < node->edges.count; e++) {
        const weir_spread *other = &node->edges.items[e].from->spread;
        spread.copied &= other->copied;
        spread.opaque |= other->opaque;
        spread.uneven |= other->uneven;
    }
    for (size_t e = 1; node->kind == WEIR_NODE_UNION && e < node->edges.count; e++)
        if (!weir_vars_equal(node->edges.items[e].from->spread.hashed, spread.hashed))
            spread.hashed = WEIR_NO_VARS;
    return spread;
}

bool weir_node_has_its_rows(weir_graph *graph, const weir_node *node)
{
    const weir_edge *edges = node->edges.items;
    size_t copies = 0, groups = 0;
    for (size_t e = 0; e < node->edges.count; e++) {
        copies += edges[e].from->spread.copied;
        groups += weir_edge_is_grouped(graph, &edges[e]);
    }
    if (copies == node->edges.count)
        return true;
    switch (node->kind) {
    case WEIR_NODE_FILTER:
    case WEIR_NODE_PROJECT:
    case WEIR_NODE_WINDOW:
    case WEIR_NODE_TICKS:
    case WEIR_NODE_SNAPSHOT:
        return true;
    case WEIR_NODE_UNION:
        return copies == 0;
    case WEIR_NODE_DIFFERENCE:
        return edges[0].from->spread.hashed.count > 0 || !edges[0].from->retracts;
    case WEIR_NODE_JOIN:
        return edges[1].from->spread.copied || (copies > 0 && !node->join.outer) || groups == 2;
    default:
        return groups == node->edges.count;
    }
}
