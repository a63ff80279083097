/* Where each operator runs. An operator with a key runs in parallel, on rows spread by the hash of
 * that key or of a part of it; one that needs all rows runs alone; the rest stay where their rows
 * are. In one process nothing moves, and all that is left of this is the sorts. Under a
 * user's own dispatch, rows move only from the inputs and to the outputs. */
#include "node/plan/algebra/algebra.h"
#include "node/plan/passes/spread.h"
#include "node/plan/staged.h"

typedef struct {
    weir_graph *graph;
    const weir_job *job;
    weir_nodes exchanges;
    bool chosen; /* some input has a dispatch of the user's own */
    weir_nodes misled;
    bool any_large; /* of the inputs so far */
} distributor;

/* Where an exchange may lead. */
static const weir_spread ALONE = {0}, IN_PARALLEL = {.parallel = true};

static weir_node *pass_on(distributor *self, weir_node model, weir_edge edge)
{
    model.query = edge.from->query;
    model.span = edge.from->span;
    model.columns = edge.from->columns;
    return weir_graph_chain(self->graph, model, edge);
}

/* Sends rows by the hash of `keys`, or with none, all rows to each receiver. */
static weir_node *send_on(distributor *self, weir_node *from, weir_vars keys, weir_spread to)
{
    weir_node model = {
        .kind = WEIR_NODE_EXCHANGE,
        .exchange.dispatch = keys.count > 0 ? WEIR_DISPATCH_HASH : WEIR_DISPATCH_BROADCAST,
        .spread = {to.parallel, keys, to.as_read,
                   .in_order = from->spread.in_order && !from->spread.parallel,
                   .copied = to.parallel && keys.count == 0},
    };
    return pass_on(self, model, (weir_edge){.from = from, .keys = keys});
}

/* What a node's input calls these columns, if it is a projection that computes nothing. */
static weir_vars former_names(weir_graph *graph, const weir_node *node, weir_vars vars)
{
    if (node->kind != WEIR_NODE_PROJECT)
        return WEIR_NO_VARS;
    for (size_t c = 0; c < node->exprs.count; c++)
        if (node->exprs.items[c]->kind == WEIR_EXPR_CALL)
            return WEIR_NO_VARS;
    weir_vars names = {0};
    for (size_t i = 0; i < vars.count; i++) {
        const weir_expr *value = node->exprs.items[weir_vars_find(node->columns, vars.items[i])];
        if (value->kind != WEIR_EXPR_VAR)
            return WEIR_NO_VARS;
        WEIR_PUSH(graph->arena, names, value->var);
    }
    return names;
}

/* The same, but sharing a link where there is one already. */
static weir_node *exchange(distributor *self, weir_node *from, weir_vars keys, weir_spread to)
{
    for (size_t i = 0; i < self->exchanges.count; i++) {
        weir_node *made = self->exchanges.items[i];
        if (weir_node_source(made) == from && made->spread.parallel == to.parallel &&
            made->spread.as_read == to.as_read && weir_vars_equal(made->spread.hashed, keys))
            return made;
    }
    if (weir_is_window(from)) {
        /* A tuple travels once, and not again when it leaves. */
        weir_node *arrived = exchange(self, weir_node_source(from), keys, to);
        weir_node *window = weir_put_over(self->graph, from, arrived);
        window->spread = arrived->spread;
        return window;
    }
    /* Each mention of a stream has names of its own. They share a link only in a plan that will not
     * change, since rows that wait on it could not gain the columns of a query that is added. */
    weir_vars former = self->job->readers ? WEIR_NO_VARS : former_names(self->graph, from, keys);
    if (former.count > 0) {
        weir_node *arrived = exchange(self, weir_node_source(from), former, to);
        weir_node *renamed = weir_graph_move(self->graph, from, arrived);
        renamed->spread = weir_node_spread(self->graph, renamed);
        renamed->spread.hashed = keys;
        return renamed;
    }
    weir_node *made = send_on(self, from, keys, to);
    WEIR_PUSH(self->graph->arena, self->exchanges, made);
    return made;
}

static void gather(distributor *self, weir_edge *edge)
{
    if (edge->from->spread.parallel)
        edge->from = exchange(self, edge->from, WEIR_NO_VARS, ALONE);
}

/* Brings all the rows of `edge` to every instance that has rows of `lead`. */
static void follow(distributor *self, const weir_edge *lead, weir_edge *edge)
{
    if (lead->from->spread.parallel)
        edge->from = exchange(self, edge->from, WEIR_NO_VARS, lead->from->spread);
    else
        gather(self, edge);
}

/* Brings together the rows of all edges that have equal keys. */
static void group(distributor *self, weir_edge *edges, size_t count)
{
    const weir_edge *model = NULL;
    bool is_static = true;
    for (size_t e = count; e-- > 0;) {
        model = weir_edge_is_grouped(self->graph, &edges[e]) ? &edges[e] : model;
        is_static &= edges[e].from->is_static;
    }
    weir_edge lead = model ? *model : edges[0];
    weir_vars part = model ? model->from->spread.hashed : lead.keys;
    for (size_t e = 0; e < count; e++) {
        weir_vars keys = {0};
        for (size_t i = 0; i < part.count; i++)
            WEIR_PUSH(self->graph->arena, keys,
                      edges[e].keys.items[model ? weir_vars_find(lead.keys, part.items[i]) : i]);
        if (keys.count == 0 || is_static || self->job->parallelism == 0)
            gather(self, &edges[e]);
        else if (!weir_vars_equal(edges[e].from->spread.hashed, keys))
            edges[e].from = exchange(self, edges[e].from, keys, IN_PARALLEL);
    }
}

/* For an operator that treats each distinct row by itself, and must know the whole stream's end.
 * Instances that have their rows from an exchange agree on the end; others know only their own. */
static void group_rows(distributor *self, weir_edge *edge, weir_vars row, bool equal_rows_meet)
{
    const weir_spread *spread = &edge->from->spread;
    if (!spread->parallel || (spread->hashed.count > 0 && !equal_rows_meet))
        return;
    weir_edge by_row = {.from = edge->from, .keys = row};
    group(self, &by_row, 1);
    edge->from = by_row.from;
}

static bool has_large_table(const distributor *self, weir_node *node)
{
    if (!self->any_large)
        return false;
    weir_nodes behind =
        weir_graph_needed(self->graph, self->graph->arena, (weir_nodes){&node, 1, 1});
    for (size_t i = 0; i < behind.count; i++)
        if (behind.items[i]->kind == WEIR_NODE_INPUT &&
            self->job->inputs[behind.items[i]->input.id].large)
            return true;
    return false;
}

/* Spreads rows by the hash of some of their columns, though no operator has those as its key. */
static void scatter(distributor *self, weir_edge *edge, weir_vars columns)
{
    if (columns.count > 0)
        edge->from = exchange(self, edge->from, columns, IN_PARALLEL);
    else
        gather(self, edge);
}

static bool may_be_rescaled(const distributor *self, const weir_node *node)
{
    return self->job->readers && node->spread.parallel && !node->spread.as_read;
}

/* For an operator with no key, that keeps these columns where the rows are. After a rescaling each
 * row must be where it will be taken back, and so its own values must say where that is. */
static void make_traceable(distributor *self, weir_edge *edge, weir_vars columns)
{
    if (may_be_rescaled(self, edge->from) &&
        !weir_edge_is_grouped(self->graph, &(weir_edge){.from = edge->from, .keys = columns}))
        scatter(self, edge, columns);
}

static void place_join(distributor *self, const weir_node *node, weir_edge *edges)
{
    weir_node *right = edges[1].from;
    if (edges[0].keys.count == 0 && !node->join.passing)
        make_traceable(self, edges, edges[0].from->columns);
    if (edges[0].keys.count == 0 || (right->is_static && !has_large_table(self, right)))
        follow(self, &edges[0], &edges[1]);
    else
        group(self, edges, 2);
}

static void place_union(distributor *self, weir_node *node, weir_edge *edges)
{
    bool parallel = true, as_read = true;
    for (size_t e = 0; e < node->edges.count; e++) {
        parallel &= edges[e].from->spread.parallel;
        as_read &= edges[e].from->spread.as_read;
    }
    /* Readers may be more or fewer than the instances of other stages. */
    bool mixed = !as_read && self->job->readers;
    for (size_t e = 0; e < node->edges.count; e++) {
        if (!parallel || (mixed && node->columns.count == 0))
            gather(self, &edges[e]);
        else if (mixed && edges[e].from->spread.as_read)
            scatter(self, &edges[e], node->columns);
    }
}

/* A copy of a node that works on what each instance has, before the node itself sees the rows. */
static void do_locally_first(distributor *self, weir_node *node, weir_edge *edge)
{
    weir_node *from = edge->from;
    if (node->kind == WEIR_NODE_TOP)
        edge->from = weir_graph_move(self->graph, node, from);
    else
        edge->from =
            weir_aggregate_locally(self->graph, from, node->window, edge->keys, &node->folds);
    edge->from->spread =
        (weir_spread){.parallel = from->spread.parallel, .as_read = from->spread.as_read};
}

/* Overlapping windows take each slice in and out, so the parts of a slice that several instances
 * have made are first merged into one. */
static void merge_slices(distributor *self, weir_edge *edge)
{
    weir_node *window = edge->from;
    if (!weir_is_window(window) || !window->spread.parallel ||
        weir_edge_is_grouped(self->graph, edge))
        return;
    weir_node whole = *weir_node_source(window);
    if (whole.kind != WEIR_NODE_SLICES || !whole.partial)
        return;
    weir_edge parts = whole.edges.items[0];
    do_locally_first(self, &whole, &parts);
    parts.from = exchange(self, parts.from, edge->keys, IN_PARALLEL);
    weir_node *merged = weir_graph_chain(self->graph, whole, parts);
    edge->from = weir_put_over(self->graph, window, merged);
    edge->from->spread = merged->spread = weir_node_spread(self->graph, merged);
}

/* Moves the node's inputs to where it can use them. */
static void place_inputs(distributor *self, weir_node *node, weir_edge *edges)
{
    bool keyed = node->edges.count > 0 && edges[0].keys.count > 0;
    switch (node->kind) {
    case WEIR_NODE_INPUT:
    case WEIR_NODE_UNPACK:
    case WEIR_NODE_FILTER:
    case WEIR_NODE_PROJECT:
    case WEIR_NODE_WINDOW:
    case WEIR_NODE_TICKS:
        return;
    case WEIR_NODE_UNION:
        place_union(self, node, edges);
        return;
    case WEIR_NODE_JOIN:
        place_join(self, node, edges);
        return;
    case WEIR_NODE_DIFFERENCE:
        group_rows(self, edges, edges[0].args, true);
        return;
    case WEIR_NODE_SNAPSHOT:
        group_rows(self, edges, node->columns, false);
        if (node->edges.count > 1)
            follow(self, &edges[0], &edges[1]);
        return;
    case WEIR_NODE_SLICES:
        if (node->partial)
            return;
        if (keyed ? self->job->parallelism > 0 && !weir_edge_is_grouped(self->graph, edges)
                  : edges[0].from->spread.parallel)
            do_locally_first(self, node, edges);
        break;
    case WEIR_NODE_AGGREGATE:
        if (keyed)
            merge_slices(self, edges);
        break;
    case WEIR_NODE_TOP:
        if (!keyed && edges[0].from->retracts)
            make_traceable(self, edges, edges[0].args);
        if (!keyed && edges[0].from->spread.parallel)
            do_locally_first(self, node, edges);
        break;
    default:
        break;
    }
    group(self, edges, node->edges.count);
}

static void place_output(distributor *self, const weir_job_output *output, weir_edge *edge)
{
    if (output->party && self->job->parallelism > 0) {
        edge->from = send_on(self, edge->from, WEIR_NO_VARS, ALONE);
        return;
    }
    if (!output->divided)
        gather(self, edge);
    if (!output->apart)
        return;
    weir_node forward = {.kind = WEIR_NODE_EXCHANGE,
                         .exchange.dispatch = WEIR_DISPATCH_FORWARD,
                         .spread = edge->from->spread};
    edge->from = edge->from->spread.parallel
                     ? pass_on(self, forward, (weir_edge){.from = edge->from})
                     : send_on(self, edge->from, WEIR_NO_VARS, ALONE);
}

static void sort_if_needed(distributor *self, weir_edge *edge)
{
    if (edge->order.vars.count == 0 || edge->from->spread.in_order)
        return;
    weir_node model = {.kind = WEIR_NODE_SORT, .spread = edge->from->spread};
    model.spread.in_order = true;
    edge->from =
        pass_on(self, model,
                (weir_edge){.from = edge->from, .keys = edge->order.vars, .order = edge->order});
}

static weir_spread spread_of_input(distributor *self, weir_node *node)
{
    const weir_input *input = node->input.declared;
    node->input.partition_count = self->job->inputs[node->input.id].partition_count;
    node->input.apart = self->job->inputs[node->input.id].apart;
    self->any_large |= self->job->inputs[node->input.id].large;
    /* Partitions that share a clock, or whose records must be applied in turn, stay together. */
    bool apart =
        !input->is_table && input->timing.mode == WEIR_TIMED_BY_COLUMN && !input->timing.idle_ns;
    bool parallel = apart && self->job->parallelism > 0 && node->input.partition_count > 1;
    return (weir_spread){.parallel = parallel, .as_read = parallel, .in_order = true};
}

/* The declared columns of an input or a table, and a stream's order. */
static weir_vars records_of(const weir_node *node)
{
    weir_vars vars = node->columns;
    vars.count = WEIR_MIN(vars.count, node->input.declared->schema.count + WEIR_EXTRA_ORDER + 1);
    return vars;
}

/* Sends on an input's tuples, or a table's changes, as the user chose. All of the declared columns
 * go, since a custom dispatcher may look at any. */
static weir_node *share_out(distributor *self, weir_node *from)
{
    const weir_job_input *given = &self->job->inputs[from->input.id];
    weir_vars carried = records_of(from), grouped = {0};
    for (size_t k = 0; k < given->key_count; k++)
        WEIR_PUSH(self->graph->arena, grouped, carried.items[given->keys[k]]);
    weir_node model = {
        .kind = WEIR_NODE_EXCHANGE,
        .exchange = {WEIR_DISPATCH_CHOSEN,
                     .choice = given->dispatch ? given->dispatch : "broadcast"},
        .spread = {true, grouped, .in_order = from->spread.in_order && !from->spread.parallel,
                   .copied = given->copied || !given->dispatch,
                   .opaque = grouped.count > 0 && !given->by_hash},
    };
    return pass_on(self, model, (weir_edge){.from = from, .keys = carried});
}

/* Some nodes end their stage, whatever reads them. */
static weir_node *send_off(distributor *self, weir_node *node, bool is_read)
{
    weir_edge edge = {.from = node};
    if (is_read && self->job->inputs[node->input.id].apart) {
        edge.from = send_on(self, node, WEIR_NO_VARS, ALONE);
        edge.from->named = records_of(node);
    } else if (node->spread.uneven && may_be_rescaled(self, node)) {
        /* State from instances that were at different times could not be merged. */
        scatter(self, &edge, node->columns);
    }
    return edge.from;
}

static weir_node *place(distributor *self, weir_node model, weir_edge *edges)
{
    bool is_output = model.kind == WEIR_NODE_OUTPUT,
         is_table = model.kind == WEIR_NODE_TABLE && !model.input.subscription;
    bool repeats = is_output && edges[0].from->spread.copied;
    if (is_output)
        place_output(self, &self->job->outputs[model.output.id], edges);
    else if (!self->chosen)
        place_inputs(self, &model, edges);
    for (size_t e = 0; e < model.edges.count; e++)
        sort_if_needed(self, &edges[e]);
    weir_node *node = weir_graph_add(self->graph, model, edges, model.edges.count);
    node->spread = node->kind == WEIR_NODE_INPUT ? spread_of_input(self, node)
                                                 : weir_node_spread(self->graph, node);
    bool is_read = is_table || (node->kind == WEIR_NODE_INPUT && !node->input.declared->is_table);
    if (!self->chosen)
        return send_off(self, node, is_read);
    if (is_read)
        return share_out(self, node);
    if (self->job->parallelism > 1 &&
        (is_output ? repeats : !weir_node_has_its_rows(self->graph, node)))
        WEIR_PUSH(self->graph->arena, self->misled, node);
    return node;
}

weir_nodes weir_distribute(weir_graph *graph, const weir_job *job, weir_nodes *outputs)
{
    distributor self = {.graph = graph, .job = job};
    weir_nodes nodes = weir_graph_needed(graph, graph->arena, *outputs);
    weir_node **placed = WEIR_NEW(graph->arena, weir_node *, graph->nodes.count);
    for (size_t n = 0; n < nodes.count; n++)
        self.chosen |= nodes.items[n]->kind == WEIR_NODE_INPUT && job->parallelism > 0 &&
                       job->inputs[nodes.items[n]->input.id].dispatch;
    for (size_t n = 0; n < nodes.count; n++) {
        weir_node model = *nodes.items[n];
        graph->query = model.query;
        graph->span = model.span;
        placed[model.number] = place(&self, model, weir_graph_edges_to(graph, &model, placed));
    }
    for (size_t i = 0; i < outputs->count; i++)
        outputs->items[i] = placed[outputs->items[i]->number];
    return self.misled;
}
