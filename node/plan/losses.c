/* Puts into words what a later plan cannot inherit. */
#include <strings.h>

#include "node/plan/lineage.h"

static const char *noun_for(const weir_node *node)
{
    switch (node->kind) {
    case WEIR_NODE_TABLE:
        return "rows";
    case WEIR_NODE_WINDOW:
    case WEIR_NODE_ROWS:
    case WEIR_NODE_SLICES:
        return "window";
    case WEIR_NODE_SESSION:
        return "open sessions";
    case WEIR_NODE_OVER:
        return "frames";
    case WEIR_NODE_AGGREGATE:
    case WEIR_NODE_PROBE:
        return "aggregates";
    case WEIR_NODE_JOIN:
        return "join";
    case WEIR_NODE_TOP:
        return "top rows";
    case WEIR_NODE_SNAPSHOT:
        return "relation";
    default:
        return "stream function";
    }
}

/* Rows that pass through a union may be kept by nothing behind it. */
typedef enum { STREAM_ROWS, STATIC_ROWS } unkept;

static bool passes(const weir_node *node, unkept rows)
{
    if (node->is_static || !node->retracts)
        return rows == (node->is_static ? STATIC_ROWS : STREAM_ROWS);
    bool joins = node->kind == WEIR_NODE_JOIN || node->kind == WEIR_NODE_PROBE;
    for (size_t e = 0; !weir_node_has_contents(node) && e < (joins ? 1 : node->edges.count); e++)
        if (passes(node->edges.items[e].from, rows))
            return true;
    return false;
}

/* Whether it has state that the relations before it could not give it again. */
static bool has_own_state(const weir_node *node)
{
    for (size_t e = 0; e < node->edges.count && !node->is_static; e++) {
        const weir_node *from = node->edges.items[e].from;
        if (weir_node_keeps_rows_of(node, e) && (!from->retracts || passes(from, STREAM_ROWS)))
            return true;
    }
    return false;
}

typedef struct {
    weir_arena *arena;
    weir_strings phrases;
    WEIR_LIST(const char *) queries;
} losses;

static void add_loss(losses *self, const char *noun, const char *query, bool only_if_first)
{
    const char *phrase = weir_arena_format(self->arena, "the %s of \"%s\"", noun, query);
    for (size_t i = 0; i < self->phrases.count; i++)
        if (strcasecmp(self->phrases.items[i], phrase) == 0 ||
            (only_if_first && strcasecmp(self->queries.items[i], query) == 0))
            return;
    WEIR_PUSH(self->arena, self->phrases, phrase);
    WEIR_PUSH(self->arena, self->queries, query);
}

/* What becomes of an earlier node. */
typedef struct {
    bool kept, waiting_rows_kept;
} fate;

static fate *fates_of(const weir_lineage *self, weir_arena *arena)
{
    fate *fates = WEIR_NEW(arena, fate, self->earlier->graph->nodes.count);
    for (size_t n = 0; n < self->later->nodes.count; n++) {
        const weir_node *node = self->later->nodes.items[n];
        weir_descent own = weir_descent_of(self, node);
        if (!own.ancestor)
            continue;
        bool carried = true;
        for (size_t e = 0; e < node->edges.count; e++)
            carried &= node->edges.items[e].from->retracts || weir_lineage_carries(self, node, e);
        fates[own.ancestor->number].kept |= own.kept;
        fates[own.ancestor->number].waiting_rows_kept |= carried;
    }
    return fates;
}

static bool reads_a_stream(const weir_node *node)
{
    for (size_t e = 0; e < node->edges.count; e++)
        if (!node->edges.items[e].from->retracts && !node->edges.items[e].from->is_static &&
            (node->kind != WEIR_NODE_SNAPSHOT || e == 0))
            return node->columns.count > 0 || node->kind != WEIR_NODE_UNION;
    return false;
}

/* By node, a bit for each input behind it that has a time. Every 64th input shares one. */
static const uint64_t *find_clocks(const weir_staged *plan, weir_arena *arena)
{
    uint64_t *clocks = WEIR_NEW(arena, uint64_t, plan->graph->nodes.count);
    for (size_t n = 0; n < plan->nodes.count; n++) {
        const weir_node *node = plan->nodes.items[n];
        if (node->kind == WEIR_NODE_INPUT && !node->is_static)
            clocks[node->number] = UINT64_C(1) << node->input.id % 64;
        for (size_t e = 0; e < node->edges.count; e++)
            clocks[node->number] |= clocks[node->edges.items[e].from->number];
    }
    return clocks;
}

/* Whether changes to a relation can wait there for another input. If the node is built again, they
 * all come at once. */
static bool holds_back_changes(const weir_node *node, const uint64_t *clocks)
{
    for (size_t e = 0; e < node->edges.count; e++) {
        const weir_node *from = node->edges.items[e].from;
        if (from->retracts && !from->is_static && clocks[from->number] != clocks[node->number])
            return true;
    }
    return false;
}

weir_strings weir_lineage_losses(const weir_lineage *self, weir_arena *arena)
{
    losses found = {.arena = arena};
    const fate *fates = fates_of(self, arena);
    const uint64_t *clocks = find_clocks(self->earlier, arena);
    weir_nodes earlier = self->earlier->nodes, later = self->later->nodes;
    for (size_t n = 0; n < earlier.count; n++) {
        const weir_node *node = earlier.items[n];
        if (!fates[node->number].kept && weir_node_state(node).what && !node->is_static &&
            (has_own_state(node) || !weir_staged_has_query(self->later, node->query)))
            add_loss(&found, noun_for(node), node->query, false);
    }
    for (size_t n = 0; n < later.count; n++) {
        const weir_node *node = later.items[n];
        weir_descent own = weir_descent_of(self, node);
        if (own.kept || own.added || node->is_static)
            continue;
        if (node->kind == WEIR_NODE_INPUT && weir_staged_has_query(self->earlier, node->query))
            add_loss(&found, "place in the input", node->query, false);
        else if (has_own_state(node))
            add_loss(&found, noun_for(node), node->query, true);
        else if (own.ancestor && node->kind == WEIR_NODE_DIFFERENCE &&
                 passes(weir_node_source(own.ancestor), STATIC_ROWS))
            add_loss(&found, "record of the static rows", node->query, true);
    }
    for (size_t n = 0; n < earlier.count; n++) {
        const weir_node *node = earlier.items[n];
        bool loses_tuples = !fates[node->number].waiting_rows_kept &&
                            weir_node_rows_can_wait(self->earlier, node) && reads_a_stream(node);
        bool loses_changes = !fates[node->number].kept && holds_back_changes(node, clocks);
        if ((loses_tuples || loses_changes) && weir_staged_has_query(self->later, node->query))
            add_loss(&found, "tuples that wait for a slower input", node->query, true);
    }
    return found.phrases;
}
