/* Column pruning: from the outputs back, each node keeps only the columns that something needs. */
#include "node/plan/staged.h"
#include "node/plan/terms.h"

static weir_vars marked_of(weir_graph *graph, weir_vars vars)
{
    weir_vars kept = {0};
    for (size_t i = 0; i < vars.count; i++)
        if (weir_graph_marked(graph, vars.items[i]))
            WEIR_PUSH(graph->arena, kept, vars.items[i]);
    return kept;
}

static weir_vars used_by(weir_graph *graph, weir_exprs exprs)
{
    weir_vars used = {0};
    for (size_t i = 0; i < exprs.count; i++)
        weir_term_uses(graph, exprs.items[i], &used);
    return weir_vars_union(graph, used, WEIR_NO_VARS);
}

static void take(weir_graph *graph, weir_edge *edge, weir_vars carried)
{
    edge->takes = weir_vars_join(graph, weir_vars_join(graph, edge->keys, edge->args), carried);
    edge->carried_count = carried.count;
}

static void prune_project(weir_graph *graph, weir_node *node)
{
    weir_terms kept = {0};
    for (size_t c = 0; c < node->columns.count; c++)
        if (weir_graph_marked(graph, node->columns.items[c]))
            weir_terms_add(graph, &kept, node->columns.items[c], node->exprs.items[c]);
    node->columns = kept.vars;
    node->exprs = kept.exprs;
    node->edges.items[0].args = used_by(graph, node->exprs);
    take(graph, &node->edges.items[0], WEIR_NO_VARS);
}

static void prune_folds(weir_graph *graph, weir_node *node)
{
    weir_edge *first = &node->edges.items[0], *edge = &first[node->edges.count - 1];
    weir_vars lead = node->columns, results = {0}, carried = {0};
    weir_folds kept = {0};
    lead.count -= node->folds.count;
    for (size_t i = 0; i < node->folds.count; i++) {
        weir_fold fold = node->folds.items[i];
        if (!weir_graph_marked(graph, fold.result))
            continue;
        WEIR_PUSH(graph->arena, kept, fold);
        WEIR_PUSH(graph->arena, results, fold.result);
        for (size_t a = 0; a < fold.arg_count; a++)
            WEIR_PUSH(graph->arena, edge->args, fold.args[a]);
    }
    if (node->kind == WEIR_NODE_OVER || node->kind == WEIR_NODE_PROBE)
        lead = carried = marked_of(graph, lead);
    node->folds = kept;
    node->columns = weir_vars_join(graph, lead, results);
    take(graph, edge, WEIR_NO_VARS);
    take(graph, first, carried);
}

/* A node whose rows are a row of each side. */
static void prune_pairs(weir_graph *graph, weir_node *node)
{
    weir_vars sides[2];
    for (size_t e = 0; e < 2; e++) {
        sides[e] = marked_of(graph, node->edges.items[e].from->columns);
        take(graph, &node->edges.items[e], sides[e]);
    }
    node->columns = weir_vars_join(graph, sides[0], sides[1]);
}

/* The needed columns are marked. */
static void prune(weir_graph *graph, weir_node *node)
{
    weir_edge *edges = node->edges.items;
    switch (node->kind) {
    case WEIR_NODE_PROJECT:
        prune_project(graph, node);
        break;
    case WEIR_NODE_SLICES:
    case WEIR_NODE_AGGREGATE:
    case WEIR_NODE_SESSION:
    case WEIR_NODE_OVER:
    case WEIR_NODE_PROBE:
        prune_folds(graph, node);
        break;
    case WEIR_NODE_JOIN:
    case WEIR_NODE_PAIR:
        prune_pairs(graph, node);
        break;
    case WEIR_NODE_EXCHANGE:
        node->columns = weir_vars_union(graph, edges[0].keys, marked_of(graph, node->columns));
        edges[0].takes = node->columns;
        break;
    case WEIR_NODE_UNPACK:
    case WEIR_NODE_TABLE:
    case WEIR_NODE_TOP:
    case WEIR_NODE_DIFFERENCE:
    case WEIR_NODE_FUNCTION:
    case WEIR_NODE_OUTPUT:
        for (size_t e = 0; e < node->edges.count; e++)
            take(graph, &edges[e], WEIR_NO_VARS);
        break;
    default:
        node->columns = marked_of(graph, node->columns);
        if (node->kind == WEIR_NODE_FILTER)
            edges[0].args = used_by(graph, node->exprs);
        for (size_t e = 0; e < node->edges.count; e++)
            take(graph, &edges[e],
                 e == 0 || node->kind == WEIR_NODE_UNION ? node->columns : WEIR_NO_VARS);
    }
}

static bool only_renames(const weir_node *node)
{
    for (size_t c = 0; node->kind == WEIR_NODE_PROJECT && c < node->exprs.count; c++)
        if (node->exprs.items[c]->kind != WEIR_EXPR_VAR)
            return false;
    return node->kind == WEIR_NODE_PROJECT;
}

/* `places` is scratch, by variable. */
static uint32_t *locate(weir_graph *graph, weir_vars wanted, weir_vars among, uint32_t *places)
{
    uint32_t *positions = WEIR_NEW(graph->arena, uint32_t, wanted.count);
    for (size_t c = 0; c < among.count; c++)
        places[among.items[c]] = (uint32_t)c;
    for (size_t i = 0; i < wanted.count; i++) {
        positions[i] = places[wanted.items[i]];
        WEIR_ASSERT(positions[i] < among.count && among.items[positions[i]] == wanted.items[i]);
    }
    return positions;
}

/* An edge picks its columns itself, so it can pass over a projection that does no more. */
static void connect(weir_graph *graph, weir_edge *edge, uint32_t *places)
{
    uint32_t *positions = locate(graph, edge->takes, edge->from->columns, places);
    edge->positions = positions;
    edge->spread = edge->from->spread;
    if (!only_renames(edge->from))
        return;
    const weir_edge *before = &edge->from->edges.items[0];
    weir_vars originals = {0};
    for (size_t i = 0; i < edge->takes.count; i++)
        WEIR_PUSH(graph->arena, originals, edge->from->exprs.items[positions[i]]->var);
    const uint32_t *taken = locate(graph, originals, before->takes, places);
    for (size_t i = 0; i < edge->takes.count; i++)
        positions[i] = before->positions[taken[i]];
    edge->from = before->from;
}

/* Adds the columns that only a later plan could want. A registered query's are there for one that
 * is added, since state cannot gain a column; and state that has no key needs those that its rows
 * were spread by, to follow them to other instances. */
static void plan_ahead(weir_graph *graph, weir_nodes nodes, weir_vars *needed)
{
    bool *holds_rows = WEIR_NEW(graph->arena, bool, graph->nodes.count); /* it, or one behind it */
    for (size_t n = 0; n < nodes.count; n++) {
        const weir_node *node = nodes.items[n];
        bool *holds = &holds_rows[node->number];
        *holds =
            weir_node_state(node).what || node->edges.count > 1 || node->kind == WEIR_NODE_EXCHANGE;
        for (size_t e = 0; e < node->edges.count; e++)
            *holds |= holds_rows[node->edges.items[e].from->number];
        weir_vars extra = *holds ? node->named : WEIR_NO_VARS;
        if (node->kind == WEIR_NODE_SNAPSHOT ||
            (node->kind == WEIR_NODE_JOIN && !node->join.passing &&
             node->edges.items[0].keys.count == 0))
            extra = weir_vars_join(graph, extra, node->spread.hashed);
        needed[node->number] = weir_vars_join(graph, extra, WEIR_NO_VARS);
    }
}

weir_nodes weir_prune(weir_graph *graph, const weir_job *job, weir_nodes outputs)
{
    weir_nodes nodes = weir_graph_needed(graph, graph->arena, outputs);
    weir_vars *needed = WEIR_NEW(graph->arena, weir_vars, graph->nodes.count);
    if (job->readers)
        plan_ahead(graph, nodes, needed);
    for (size_t n = nodes.count; n-- > 0;) {
        weir_node *node = nodes.items[n];
        weir_graph_mark(graph, needed[node->number]);
        prune(graph, node);
        for (size_t e = 0; e < node->edges.count; e++) {
            const weir_edge *edge = &node->edges.items[e];
            for (size_t i = 0; i < edge->takes.count; i++)
                WEIR_PUSH(graph->arena, needed[edge->from->number], edge->takes.items[i]);
        }
    }
    uint32_t *places = WEIR_NEW(graph->arena, uint32_t, graph->fields.count);
    for (size_t n = 0; n < nodes.count; n++)
        for (size_t e = 0; e < nodes.items[n]->edges.count; e++)
            connect(graph, &nodes.items[n]->edges.items[e], places);
    return weir_graph_needed(graph, graph->arena, outputs);
}
