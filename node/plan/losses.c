/* Puts into words what a later plan cannot inherit. */
#include <strings.h>

#include "node/plan/lineage.h"

#define WAITING "tuples that wait for a slower input"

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

/* Whether some of its rows are tuples of a stream, which nothing keeps. */
static bool passes_a_stream(const weir_node *node)
{
    if (!node->retracts)
        return !node->is_static;
    bool joins = node->kind == WEIR_NODE_JOIN || node->kind == WEIR_NODE_PROBE;
    for (size_t e = 0; !weir_node_has_contents(node) && e < (joins ? 1 : node->edges.count); e++)
        if (passes_a_stream(node->edges.items[e].from))
            return true;
    return false;
}

/* Whether it has state that the relations before it could not give it again. */
static bool has_own_state(const weir_node *node)
{
    for (size_t e = 0; e < node->edges.count && !node->is_static; e++) {
        const weir_node *from = node->edges.items[e].from;
        if (weir_node_keeps_rows_of(node, e) && (!from->retracts || passes_a_stream(from)))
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

/* A relation that is built again has at once the changes that had waited for their time. A changed
 * query's switch accounts for that, but any other would give another answer. */
static void add_bystanders(const weir_lineage *self, losses *found)
{
    weir_nodes unchanged = {0};
    for (size_t n = 0; n < self->later->nodes.count; n++) {
        weir_node *node = self->later->nodes.items[n];
        const weir_node *ancestor = weir_descent_of(self, node).ancestor;
        if (node->kind == WEIR_NODE_OUTPUT && ancestor &&
            ancestor->prints.exact == node->prints.exact)
            WEIR_PUSH(found->arena, unchanged, node);
    }
    weir_nodes needed = weir_graph_needed(self->later->graph, found->arena, unchanged);
    for (size_t n = 0; n < needed.count; n++) {
        const weir_node *node = needed.items[n];
        weir_descent own = weir_descent_of(self, node);
        if (!own.kept && own.ancestor && node->retracts &&
            weir_node_rows_can_wait(self->earlier, own.ancestor))
            add_loss(found, WAITING, node->query, true);
    }
}

weir_strings weir_lineage_losses(const weir_lineage *self, weir_arena *arena)
{
    losses found = {.arena = arena};
    const fate *fates = fates_of(self, arena);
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
    }
    for (size_t n = 0; n < earlier.count; n++) {
        const weir_node *node = earlier.items[n];
        if (!fates[node->number].waiting_rows_kept &&
            weir_node_rows_can_wait(self->earlier, node) && reads_a_stream(node) &&
            weir_staged_has_query(self->later, node->query))
            add_loss(&found, WAITING, node->query, true);
    }
    add_bystanders(self, &found);
    return found.phrases;
}
