#include "node/plan/unique.h"

#include "node/plan/algebra/algebra.h"

/* A plan may share a node by many paths, so the search is cut off. */
enum { MOST_STEPS = 1000 };

typedef struct {
    weir_graph *graph;
    size_t steps;
} search;

static bool find(search *self, const weir_node *node, weir_vars *key);

static bool is_within(weir_vars some, weir_vars all)
{
    for (size_t i = 0; i < some.count; i++)
        if (weir_vars_find(all, some.items[i]) == all.count)
            return false;
    return true;
}

static bool through_projection(search *self, const weir_node *node, weir_vars inner, weir_vars *key)
{
    *key = WEIR_NO_VARS;
    for (size_t i = 0; i < inner.count; i++) {
        size_t c = 0;
        while (c < node->columns.count && (node->exprs.items[c]->kind != WEIR_EXPR_VAR ||
                                           node->exprs.items[c]->var != inner.items[i]))
            c++;
        if (c == node->columns.count)
            return false;
        WEIR_PUSH(self->graph->arena, *key, node->columns.items[c]);
    }
    return true;
}

/* A side that is joined on its whole key multiplies no row of the other. */
static bool of_join(search *self, const weir_node *node, weir_vars *key)
{
    const weir_edge *edges = node->edges.items;
    weir_vars left, right;
    if (!find(self, edges[0].from, &left) || !find(self, edges[1].from, &right))
        return false;
    if (is_within(right, edges[1].keys))
        *key = left;
    else if (is_within(left, edges[0].keys) && !node->join.outer)
        *key = right;
    else
        *key = weir_vars_union(self->graph, left, right);
    return true;
}

static bool find(search *self, const weir_node *node, weir_vars *key)
{
    if (++self->steps > MOST_STEPS)
        return false;
    *key = node->edges.count ? node->edges.items[0].keys : WEIR_NO_VARS;
    weir_vars inner;
    switch (node->kind) {
    case WEIR_NODE_TABLE:
        *key = WEIR_NO_VARS;
        for (size_t k = 0; k < node->input.declared->key_count; k++)
            WEIR_PUSH(self->graph->arena, *key, node->columns.items[node->input.declared->key[k]]);
        return key->count > 0;
    case WEIR_NODE_AGGREGATE:
        return true;
    case WEIR_NODE_ROWS:
        return node->rows == 1;
    case WEIR_NODE_TOP:
        return node->top.limit == 1 || find(self, weir_node_source(node), key);
    case WEIR_NODE_FILTER:
        return find(self, weir_node_source(node), key);
    case WEIR_NODE_PROJECT:
        return find(self, weir_node_source(node), &inner) &&
               through_projection(self, node, inner, key);
    case WEIR_NODE_JOIN:
        return of_join(self, node, key);
    default:
        return false;
    }
}

bool weir_unique_key(weir_graph *graph, const weir_node *node, weir_vars *key)
{
    return find(&(search){.graph = graph}, node, key);
}
