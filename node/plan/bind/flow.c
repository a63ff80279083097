/* Streams and relations as the language sees them, and the ways from one to the other. */
#include "core/time.h"
#include "node/plan/bind/binder.h"
#include "node/plan/natives.h"

weir_vars weir_flow_vars(weir_graph *graph, const weir_flow *flow)
{
    weir_vars vars = {0};
    for (size_t c = 0; c < flow->columns.count; c++)
        WEIR_PUSH(graph->arena, vars, flow->columns.items[c].var);
    return vars;
}

weir_flow weir_flow_stream(weir_graph *graph, weir_node *node, weir_named_vars columns)
{
    weir_flow flow = {.node = node, .columns = columns, .is_stream = true};
    flow.order = weir_flow_vars(graph, &flow);
    return flow;
}

/* _start and _end, for a tuple that comes as a window of that period moves. */
static weir_exprs period_bounds(weir_graph *graph, weir_window period)
{
    const weir_expr *time = weir_expr_time(graph->exprs);
    weir_exprs bounds = {0};
    WEIR_PUSH(graph->arena, bounds, weir_native_window_start(graph, period, time));
    WEIR_PUSH(graph->arena, bounds, weir_native_window_end(graph, time));
    return bounds;
}

static void add_time(weir_graph *graph, weir_terms *terms, weir_named_vars *times, const char *name,
                     const weir_expr *value)
{
    weir_var var = weir_graph_var(graph, name, WEIR_TYPE(TIMESTAMP));
    weir_terms_add(graph, terms, var, value);
    WEIR_PUSH(graph->arena, *times, (weir_named_var){name, var, false});
}

weir_terms weir_flow_times(weir_graph *graph, const weir_flow *stream, weir_named_vars *times)
{
    weir_terms terms = {0};
    add_time(graph, &terms, times, "_time", weir_expr_time(graph->exprs));
    if (stream->period.slide_ns) {
        weir_exprs bounds = period_bounds(graph, stream->period);
        add_time(graph, &terms, times, "_start", bounds.items[0]);
        add_time(graph, &terms, times, "_end", bounds.items[1]);
    }
    return terms;
}

weir_flow weir_flow_rename(weir_graph *graph, weir_flow flow, weir_named_vars *times)
{
    weir_vars old = weir_vars_union(graph, weir_flow_vars(graph, &flow), flow.order);
    weir_terms terms = {weir_vars_join(graph, old, WEIR_NO_VARS), weir_term_vars(graph, old)};
    for (size_t i = 0; i < old.count; i++)
        terms.vars.items[i] = weir_graph_twin(graph, old.items[i]);

    weir_flow renamed = flow;
    renamed.columns = (weir_named_vars){0};
    renamed.order = WEIR_NO_VARS;
    renamed.ranking = (weir_order){0};
    bool periodic = flow.is_stream ? flow.period.slide_ns > 0 : weir_reads_periodic(&flow.reads);
    for (size_t c = 0; c < flow.columns.count; c++) {
        weir_named_var column = flow.columns.items[c];
        column.var = terms.vars.items[c];
        column.implied &= times && periodic;
        WEIR_PUSH(graph->arena, renamed.columns, column);
    }
    for (size_t i = 0; i < flow.order.count; i++)
        WEIR_PUSH(graph->arena, renamed.order,
                  terms.vars.items[weir_vars_find(old, flow.order.items[i])]);

    weir_terms timed =
        times && flow.is_stream ? weir_flow_times(graph, &flow, times) : (weir_terms){0};
    for (size_t i = 0; i < timed.vars.count; i++)
        weir_terms_add(graph, &terms, timed.vars.items[i], timed.exprs.items[i]);
    renamed.node = weir_project(graph, flow.node, terms);
    return renamed;
}

static void add_nodes(weir_graph *graph, weir_nodes *self, weir_nodes others)
{
    weir_nodes all = {0};
    for (size_t i = 0; i < self->count + others.count; i++) {
        weir_node *node = i < self->count ? self->items[i] : others.items[i - self->count];
        size_t at = 0;
        while (i >= self->count && at < self->count && self->items[at] != node)
            at++;
        if (i < self->count || at == self->count)
            WEIR_PUSH(graph->arena, all, node);
    }
    graph->size += all.count;
    *self = all;
}

void weir_reads_add(weir_graph *graph, weir_reads *self, const weir_reads *other)
{
    if (!self->period.slide_ns)
        self->period = other->period;
    else if (other->period.slide_ns && !weir_window_same_moves(&self->period, &other->period))
        self->irregular = true;
    self->period.range_ns = WEIR_MAX(self->period.range_ns, other->period.range_ns);
    self->irregular |= other->irregular;
    self->static_table |= other->static_table;
    self->changing_table |= other->changing_table;
    add_nodes(graph, &self->arrivals, other->arrivals);
    add_nodes(graph, &self->origins, other->origins);
}

bool weir_reads_periodic(const weir_reads *self)
{
    return self->period.slide_ns && !self->irregular;
}

weir_flow weir_flow_as_relation(weir_graph *graph, weir_flow flow)
{
    if (!flow.is_stream)
        return flow;
    flow.is_stream = false;
    flow.period = (weir_window){0};
    flow.bare_streams = 1;
    flow.reads = (weir_reads){.irregular = true};
    WEIR_PUSH(graph->arena, flow.reads.origins, flow.node);
    return flow;
}

/* A window that holds each period's tuples for one period. */
static weir_window tumbling(weir_window period)
{
    period.range_ns = period.slide_ns;
    return period;
}

void weir_flow_settle(weir_graph *graph, weir_flow *flow)
{
    if (flow->is_stream || !flow->reads.changing_table || !weir_reads_periodic(&flow->reads))
        return;
    /* A relation depends only on how things stand, so putting off its changes does as well as
     * putting off the table's. */
    flow->node = weir_postpone(graph, flow->node, tumbling(flow->reads.period));
    flow->reads.changing_table = false;
}

weir_flow weir_flow_difference(weir_graph *graph, weir_flow relation, bool inserts, bool deletes)
{
    weir_vars row = weir_flow_vars(graph, &relation), op = {0};
    weir_named_vars columns = {0};
    if (inserts && deletes) {
        op = weir_vars_one(graph, weir_graph_var(graph, "_op", WEIR_TYPE(TEXT)));
        WEIR_PUSH(graph->arena, columns, (weir_named_var){"_op", op.items[0], false});
    }
    for (size_t c = 0; c < relation.columns.count; c++)
        WEIR_PUSH(graph->arena, columns, relation.columns.items[c]);

    weir_node model = {.kind = WEIR_NODE_DIFFERENCE,
                       .columns = weir_vars_join(graph, row, op),
                       .cuts = true,
                       .difference = {inserts, deletes}};
    weir_edge edge = {.from = relation.node, .args = row};
    weir_flow stream = weir_flow_stream(graph, weir_graph_chain(graph, model, edge), columns);
    if (op.count == 0)
        stream.ranking = relation.ranking;
    if (weir_reads_periodic(&relation.reads))
        stream.period = relation.reads.period;
    return stream;
}

static weir_node *ticks(weir_graph *graph, weir_nodes streams, bool first_only)
{
    weir_node **each = WEIR_NEW(graph->arena, weir_node *, streams.count);
    for (size_t i = 0; i < streams.count; i++)
        each[i] =
            weir_graph_chain(graph, (weir_node){.kind = WEIR_NODE_TICKS, .first_only = first_only},
                             (weir_edge){.from = streams.items[i]});
    return weir_union(graph, each, streams.count);
}

/* The whole relation at each move of `period`, or with no slide at each arrival. */
static weir_node *snapshots(weir_graph *graph, weir_node *relation, const weir_reads *reads,
                            weir_window period, bool extends)
{
    weir_edge edges[2] = {{.from = relation}};
    if (!period.slide_ns)
        edges[1].from = ticks(graph, reads->arrivals, false);
    else if (reads->static_table && reads->origins.count > 0)
        edges[1].from =
            ticks(graph, reads->origins, true); /* Periods count from the first tuple. */
    weir_node model = {.kind = WEIR_NODE_SNAPSHOT,
                       .columns = relation->columns,
                       .window = period,
                       .cuts = true,
                       .extends = extends};
    return weir_graph_add(graph, model, edges, edges[1].from ? 2 : 1);
}

/* The whole of a periodic relation, at each of its own boundaries. */
static weir_node *periods(weir_graph *graph, weir_node *relation, const weir_reads *reads)
{
    const weir_window *window = &relation->window;
    if (!weir_is_window(relation) || !weir_window_same_moves(window, &reads->period) ||
        window->range_ns > window->slide_ns)
        return snapshots(graph, relation, reads, tumbling(reads->period), false);
    /* Each tuple is in one window at most, so it is enough to pass it on as it enters. */
    weir_node *entering = weir_postpone(graph, weir_node_source(relation), *window);
    entering->extends = relation->extends;
    return entering;
}

weir_flow weir_flow_rstream(weir_graph *graph, weir_flow relation, int64_t period_ns)
{
    const weir_reads *reads = &relation.reads;
    weir_window period = reads->period;
    weir_node *node;
    if (!period_ns && weir_reads_periodic(reads)) {
        node = periods(graph, relation.node, reads);
    } else {
        if (!period_ns && reads->arrivals.count == 0)
            period_ns = WEIR_SECOND;
        period = (weir_window){.range_ns = period_ns, .slide_ns = period_ns};
        node = snapshots(graph, relation.node, reads, period, period_ns > 0);
    }
    weir_flow stream = weir_flow_stream(graph, node, relation.columns);
    stream.period = period;
    stream.ranking = relation.ranking;
    return stream;
}

weir_flow weir_flow_as_stream(weir_graph *graph, weir_flow flow)
{
    if (flow.is_stream)
        return flow;
    return weir_reads_periodic(&flow.reads) ? weir_flow_rstream(graph, flow, 0)
                                            : weir_flow_difference(graph, flow, true, false);
}

weir_node *weir_stamp_bounds(weir_graph *graph, weir_node *relation, const weir_reads *reads,
                             weir_vars bounds)
{
    weir_terms terms = {bounds, period_bounds(graph, reads->period)};
    weir_node *stamped = weir_extend(graph, periods(graph, relation, reads), terms);
    weir_node *window = weir_window_over(graph, stamped, tumbling(reads->period));
    window->extends = false;
    return window;
}
