#include "node/plan/lineage.h"

#include <strings.h>

#include "node/plan/fingerprint.h"

bool weir_edge_find_in(const weir_edge *edge, const weir_edge *earlier, uint32_t *places)
{
    for (size_t i = 0; i < edge->takes.count; i++) {
        size_t at = i < earlier->takes.count && earlier->prints[i] == edge->prints[i] ? i : 0;
        while (at < earlier->takes.count && earlier->prints[at] != edge->prints[i])
            at++;
        if (at == earlier->takes.count)
            return false;
        if (places)
            places[i] = (uint32_t)at;
    }
    return true;
}

bool weir_node_find_in(const weir_node *node, const weir_node *earlier, uint32_t *places)
{
    return weir_edge_find_in(
        &(weir_edge){.takes = node->columns, .prints = node->prints.columns},
        &(weir_edge){.takes = earlier->columns, .prints = earlier->prints.columns}, places);
}

bool weir_staged_has_query(const weir_staged *plan, const char *name)
{
    for (size_t n = 0; n < plan->nodes.count; n++)
        if (strcasecmp(plan->nodes.items[n]->query, name) == 0)
            return true;
    return false;
}

static bool follows(const weir_lineage *self, const weir_node *node, const weir_node *earlier,
                    size_t edge)
{
    return weir_descent_of(self, weir_node_base(node->edges.items[edge].from)).ancestor ==
           weir_node_base(earlier->edges.items[edge].from);
}

static bool are_comparable(const weir_lineage *self, const weir_node *node,
                           const weir_node *earlier)
{
    weir_vars own = node->edges.items[0].takes, other = earlier->edges.items[0].takes;
    for (size_t i = 0; i < own.count && own.count == other.count; i++)
        if (!weir_type_equal(weir_graph_type(self->later->graph, own.items[i]),
                             weir_graph_type(self->earlier->graph, other.items[i])))
            return false;
    return own.count == other.count && node->difference.inserts == earlier->difference.inserts &&
           node->difference.deletes == earlier->difference.deletes &&
           node->difference.copy == earlier->difference.copy;
}

/* How well an earlier node would do as the ancestor, or 0. An output stays the same one through any
 * change of its query, and so does a difference while its rows can be compared. */
static unsigned likeness(const weir_lineage *self, const weir_node *node, const weir_node *earlier)
{
    if (earlier->kind != node->kind)
        return 0;
    bool same_name = strcasecmp(node->query, earlier->query) == 0;
    if (node->kind == WEIR_NODE_OUTPUT)
        return same_name ? 1 + (node->prints.state == earlier->prints.state) : 0;
    if (earlier->prints.shape != node->prints.shape)
        return node->kind == WEIR_NODE_DIFFERENCE && same_name &&
               are_comparable(self, node, earlier);
    if (!same_name && (weir_staged_has_query(self->later, earlier->query) ||
                       weir_staged_has_query(self->earlier, node->query)))
        return 0;
    /* Filters on a stream may have paired off by their thresholds, and not by their readers. */
    bool exact = node->prints.exact == earlier->prints.exact, all_follow = true;
    for (size_t e = 0; e < node->edges.count; e++) {
        bool own = follows(self, node, earlier, e);
        if (!own && !exact && node->edges.items[e].from->retracts)
            return 0;
        all_follow &= own;
    }
    return 2 + 8U * all_follow + 4U * (node->prints.state == earlier->prints.state) + 2U * exact;
}

/* Twins pair off in order. One that is left over shares an ancestor, and starts with a copy. */
static void find_ancestors(weir_lineage *self, weir_arena *arena)
{
    bool *taken = WEIR_NEW(arena, bool, self->earlier->nodes.count);
    for (size_t n = 0; n < self->later->nodes.count; n++) {
        const weir_node *node = self->later->nodes.items[n];
        size_t best = 0;
        unsigned most = 0;
        for (size_t i = 0; !weir_node_is_transparent(node) && i < self->earlier->nodes.count; i++) {
            unsigned score = 2 * likeness(self, node, self->earlier->nodes.items[i]);
            if (score > 0 && score + !taken[i] > most) {
                most = score + !taken[i];
                best = i;
            }
        }
        if (most > 0) {
            self->by_node[node->number].ancestor = self->earlier->nodes.items[best];
            taken[best] = true;
        }
    }
}

/* Whether what the ancestor had from that edge is where the node needs it, or can be put there. */
static bool can_move(const weir_lineage *self, const weir_node *node, size_t edge)
{
    const weir_node *ancestor = weir_descent_of(self, node).ancestor;
    if (node->prints.shape != ancestor->prints.shape)
        return false;
    if (node->kind == WEIR_NODE_EXCHANGE && weir_node_source(node)->spread.as_read &&
        weir_instances_of(self->later, weir_node_source(node)) !=
            weir_instances_of(self->earlier, weir_node_source(ancestor)))
        return false;
    if (weir_instances_of(self->later, node) != weir_instances_of(self->earlier, ancestor) &&
        weir_route_of(node, edge) == WEIR_ROUTE_NONE)
        return false;
    bool any_waits = node->edges.count > 1 || weir_node_rows_can_wait(self->earlier, ancestor);
    return !any_waits ||
           weir_edge_find_in(&node->edges.items[edge], &ancestor->edges.items[edge], NULL);
}

static bool is_same_input(const weir_lineage *self, const weir_node *node,
                          const weir_node *ancestor)
{
    return node->input.partition_count == ancestor->input.partition_count &&
           weir_instances_of(self->later, node) == weir_instances_of(self->earlier, ancestor);
}

/* Whether what an earlier node had given can be added up and dealt out. Nobody knows where a
 * user's own dispatch put a row. */
static bool can_be_added_up(const weir_lineage *self, const weir_node *earlier)
{
    for (size_t n = 0; n < self->later->nodes.count; n++)
        if (self->later->nodes.items[n]->kind == WEIR_NODE_EXCHANGE &&
            self->later->nodes.items[n]->exchange.dispatch == WEIR_DISPATCH_CHOSEN)
            return false;
    return weir_node_lies_in_states(earlier);
}

static bool can_be_mended(const weir_lineage *self, const weir_node *node, size_t edge)
{
    const weir_node *ancestor = weir_descent_of(self, node).ancestor;
    return (node->edges.count > 1 || weir_node_postpones(node)) &&
           can_be_added_up(self, ancestor->edges.items[edge].from);
}

/* Whether it would go on giving what its ancestor would. A stream may have changed, since none of
 * its tuples is ever taken back. `alike` has the same of the nodes before it. */
static bool can_go_on(const weir_lineage *self, const weir_node *node, const bool *alike)
{
    const weir_node *ancestor = weir_descent_of(self, node).ancestor;
    if (weir_node_is_transparent(node))
        return alike[weir_node_source(node)->number];
    if (!ancestor || node->kind == WEIR_NODE_OUTPUT)
        return false;
    if (node->kind == WEIR_NODE_INPUT)
        return is_same_input(self, node, ancestor);
    if ((weir_node_state(node).what && node->prints.state != ancestor->prints.state) ||
        (node->retracts && node->prints.conditions != ancestor->prints.conditions))
        return false;
    for (size_t e = 0; e < node->edges.count; e++) {
        const weir_node *from = node->edges.items[e].from;
        if (!can_move(self, node, e) || (from->retracts && !follows(self, node, ancestor, e)) ||
            (from->retracts && !alike[from->number] && !can_be_mended(self, node, e)))
            return false;
    }
    return true;
}

static bool goes_row_by_row(const weir_node *node)
{
    return node->kind == WEIR_NODE_FILTER || weir_node_is_transparent(node);
}

static bool can_be_recalled(const weir_lineage *self, const weir_node *node)
{
    const weir_node *ancestor = weir_descent_of(self, node).ancestor;
    return ancestor && can_be_added_up(self, ancestor) && weir_node_find_in(node, ancestor, NULL);
}

/* Whether changes can wait between the node and the states that its relation lies in. */
static bool has_changes_waiting(const weir_staged *plan, const weir_node *node)
{
    if (!node->retracts || node->is_static || weir_node_has_contents(node))
        return false;
    bool has = weir_node_rows_can_wait(plan, node) || weir_node_postpones(node);
    for (size_t e = 0; !has && e < node->edges.count; e++)
        has = has_changes_waiting(plan, node->edges.items[e].from);
    return has;
}

/* Something that starts empty reads the node. Unless that can say what it has given so far, it
 * must start again too. A static table is then read again, and what goes on ignores that. To
 * recall a relation is dear, so it is done only to spare other readers, or changes that wait. */
static void ask_contents(const weir_lineage *self, const weir_node *node, const size_t *readers,
                         bool *restarted)
{
    bool shared = readers[node->number] > 1;
    while (goes_row_by_row(node)) {
        restarted[node->number] |= node->is_static;
        node = weir_node_source(node);
        shared |= readers[node->number] > 1;
    }
    bool spared = (shared || has_changes_waiting(self->later, node)) && can_be_recalled(self, node);
    if (node->is_static || (node->retracts && !weir_node_has_contents(node) && !spared))
        restarted[node->number] = true;
}

const weir_node *weir_lineage_recalled(const weir_lineage *self, const weir_node *node, size_t edge)
{
    const weir_node *from = node->edges.items[edge].from;
    if (weir_descent_of(self, node).kept || !weir_descent_of(self, from).kept)
        return NULL;
    while (goes_row_by_row(from))
        from = weir_node_source(from);
    return from->retracts && !weir_node_has_contents(from) ? from : NULL;
}

static const size_t *count_readers(const weir_staged *plan, weir_arena *arena)
{
    size_t *readers = WEIR_NEW(arena, size_t, plan->graph->nodes.count);
    for (size_t n = 0; n < plan->nodes.count; n++)
        for (size_t e = 0; e < plan->nodes.items[n]->edges.count; e++)
            readers[plan->nodes.items[n]->edges.items[e].from->number]++;
    return readers;
}

static void choose_kept(weir_lineage *self, weir_arena *arena)
{
    weir_nodes nodes = self->later->nodes;
    bool *alike = WEIR_NEW(arena, bool, self->later->graph->nodes.count);
    bool *restarted = WEIR_NEW(arena, bool, self->later->graph->nodes.count);
    const size_t *readers = count_readers(self->later, arena);
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t n = 0; n < nodes.count; n++) {
            const weir_node *node = nodes.items[n];
            bool again = restarted[node->number];
            alike[node->number] = can_go_on(self, node, alike) && (node->is_static || !again);
            self->by_node[node->number].kept =
                weir_node_is_transparent(node) ? weir_descent_of(self, weir_node_source(node)).kept
                                               : alike[node->number] && !again;
        }
        for (size_t n = nodes.count; n-- > 0;) {
            const weir_node *node = nodes.items[n];
            weir_descent own = weir_descent_of(self, node);
            changed |= own.kept && restarted[node->number];
            /* An output that goes on has had its static rows. */
            if ((own.kept && !restarted[node->number]) ||
                (node->kind == WEIR_NODE_OUTPUT && own.ancestor))
                continue;
            for (size_t e = 0; e < node->edges.count; e++)
                ask_contents(self, node->edges.items[e].from, readers, restarted);
        }
    }
}

static void mark_added(weir_lineage *self, weir_arena *arena)
{
    weir_nodes outputs = {0};
    for (size_t n = 0; n < self->later->nodes.count; n++) {
        weir_node *node = self->later->nodes.items[n];
        self->by_node[node->number].added = true;
        if (node->kind == WEIR_NODE_OUTPUT && weir_descent_of(self, node).ancestor)
            WEIR_PUSH(arena, outputs, node);
    }
    weir_nodes needed = weir_graph_needed(self->later->graph, arena, outputs);
    for (size_t n = 0; n < needed.count; n++)
        self->by_node[needed.items[n]->number].added = false;
}

weir_lineage weir_lineage_of(const weir_staged *earlier, const weir_staged *later,
                             weir_arena *arena)
{
    weir_lineage self = {earlier, later, WEIR_NEW(arena, weir_descent, later->graph->nodes.count)};
    find_ancestors(&self, arena);
    choose_kept(&self, arena);
    mark_added(&self, arena);
    return self;
}

bool weir_lineage_carries(const weir_lineage *self, const weir_node *node, size_t edge)
{
    weir_descent own = weir_descent_of(self, node);
    if (!own.ancestor || own.kept)
        return own.ancestor;
    const weir_node *from = node->edges.items[edge].from;
    return node->edges.count > 1 && !from->retracts && !from->is_static &&
           can_move(self, node, edge);
}

bool weir_lineage_mends(const weir_lineage *self, const weir_node *node, size_t edge)
{
    const weir_node *from = node->edges.items[edge].from;
    return weir_descent_of(self, node).kept && !weir_descent_of(self, from).kept &&
           from->retracts && !from->is_static;
}

bool weir_lineage_restarts(const weir_lineage *self, const weir_node *node)
{
    return !weir_descent_of(self, node).kept && !node->is_static &&
           (node->kind == WEIR_NODE_SNAPSHOT ||
            (node->kind == WEIR_NODE_DIFFERENCE && weir_node_source(node)->retracts));
}
