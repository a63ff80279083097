/* OVER. A frame of time is an aggregate over a window, which each tuple looks up; only a frame of
 * rows needs an operator of its own. */
#include <strings.h>

#include "core/time.h"
#include "node/plan/bind/binder.h"

static bool check_order(weir_scope *scope, const weir_ast_over *over)
{
    const weir_ast_order *first = over->order.items;
    if (over->order.count == 1 && !first->descending && first->expr->kind == WEIR_AST_COLUMN &&
        strcasecmp(first->expr->name, "_time") == 0)
        return true;
    weir_error *err = scope->binder->err;
    weir_fail_at(err, over->order.count ? first->expr->span : over->span,
                 "OVER needs ORDER BY _time, the only order that a stream has");
    return weir_error_hint(err, "write OVER (PARTITION BY ... ORDER BY _time)");
}

static bool same_frame(const weir_over_frame *a, const weir_over_frame *b)
{
    bool same = a->rows == b->rows && a->from == b->from && a->to == b->to &&
                a->partition.count == b->partition.count;
    for (size_t i = 0; same && i < a->partition.count; i++)
        same = weir_expr_equal(a->partition.items[i], b->partition.items[i]);
    return same;
}

static weir_aggregation *aggregation_for(weir_scope *scope, weir_over_frame frame)
{
    scope->graph->size += scope->frames.count;
    for (size_t i = 0; i < scope->frames.count; i++)
        if (same_frame(scope->frames.items[i], &frame))
            return &scope->frames.items[i]->aggregation;
    weir_over_frame *kept = WEIR_NEW(scope->graph->arena, weir_over_frame, 1);
    *kept = frame;
    WEIR_PUSH(scope->graph->arena, scope->frames, kept);
    return &kept->aggregation;
}

/* All the tuples up to `back` before this one. */
static weir_aggregation *rows_until(weir_scope *scope, weir_over_frame frame, int64_t back)
{
    frame.rows = true;
    frame.from = WEIR_AST_UNBOUNDED;
    frame.to = back;
    return aggregation_for(scope, frame);
}

static const weir_expr *bind_lag(weir_scope *scope, const weir_ast_expr *call,
                                 weir_over_frame frame)
{
    weir_graph *graph = scope->graph;
    weir_error *err = scope->binder->err;
    const weir_expr *args[3] = {NULL, weir_term_integer(graph, 1), NULL};
    for (size_t i = 0; i < call->args.count; i++) {
        args[i] = weir_bind_argument(scope, call, call->args.items[i]);
        if (!args[i])
            return NULL;
    }
    const weir_expr *back = args[1];
    if (back->kind != WEIR_EXPR_CONSTANT || !weir_type_is_integer(back->type) || back->value.null ||
        back->value.integer < 0) {
        weir_fail_at(err, back->span,
                     "%s needs a constant number of tuples to look back, 0 or more", call->name);
        return NULL;
    }
    weir_aggregation *aggregation = rows_until(scope, frame, back->value.integer);
    const weir_expr *value = weir_aggregation_add(
        graph, aggregation, (weir_fold){.kind = WEIR_FOLD_LATEST}, args[0]->type, args[0], NULL);
    if (!args[2])
        return value;
    const weir_expr *none = WEIR_TERM(graph, "=", weir_aggregation_count(graph, aggregation, NULL),
                                      weir_term_integer(graph, 0));
    return weir_expr_call(graph->exprs, "case", (const weir_expr *[]){none, args[2], value}, 3,
                          call->span, err);
}

const weir_expr *weir_bind_over(weir_scope *scope, const weir_ast_expr *call)
{
    const weir_ast_over *over = call->over;
    weir_error *err = scope->binder->err;
    if (!check_order(scope, over))
        return NULL;
    weir_over_frame frame = {
        .rows = over->rows, .from = over->from, .to = over->to, .span = call->span};
    for (size_t i = 0; i < over->partition.count; i++) {
        const weir_expr *key = weir_bind_argument(scope, call, over->partition.items[i]);
        if (!key)
            return NULL;
        WEIR_PUSH(scope->graph->arena, frame.partition, key);
    }
    if (weir_is_aggregate(call->name))
        return weir_bind_aggregate(scope, call, aggregation_for(scope, frame));

    bool is_lag = strcasecmp(call->name, "lag") == 0;
    if (!is_lag && strcasecmp(call->name, "row_number") != 0) {
        weir_fail_at(err, call->span, "%s cannot be used with OVER", call->name);
        weir_error_hint(err, "OVER takes LAG, ROW_NUMBER or an aggregate, and never looks ahead");
        return NULL;
    }
    if (call->distinct || call->filter || (call->args.count > 0) != is_lag ||
        call->args.count > 3) {
        weir_fail_at(err, call->span, "%s is written %s", call->name,
                     is_lag ? "LAG(value [, tuples back [, default]])" : "ROW_NUMBER()");
        return NULL;
    }
    return is_lag ? bind_lag(scope, call, frame)
                  : weir_aggregation_count(scope->graph, rows_until(scope, frame, 0), NULL);
}

static weir_node *build_rows(weir_graph *graph, const weir_over_frame *frame, weir_node *stream,
                             weir_vars order)
{
    weir_vars keys = weir_compute(graph, &stream, frame->partition);
    weir_node model = {.kind = WEIR_NODE_OVER,
                       .folds = frame->aggregation.folds,
                       .frame = {frame->from, frame->to}};
    model.columns = weir_vars_join(graph, stream->columns, WEIR_NO_VARS);
    for (size_t i = 0; i < model.folds.count; i++)
        WEIR_PUSH(graph->arena, model.columns, model.folds.items[i].result);
    return weir_graph_chain(graph, model,
                            (weir_edge){.from = stream, .keys = keys, .order = {order}});
}

static weir_node *build_range(weir_graph *graph, const weir_over_frame *frame, weir_node *stream)
{
    weir_vars sought = weir_compute(graph, &stream, frame->partition);
    weir_terms keys = {0};
    for (size_t i = 0; i < sought.count; i++)
        weir_terms_fresh(graph, &keys, weir_term_var(graph, sought.items[i]));

    weir_node *held = weir_extend(graph, stream, keys);
    weir_window window = {.delay_ns = frame->to};
    if (frame->from != WEIR_AST_UNBOUNDED) {
        window.range_ns = frame->from + 1; /* A frame holds both its ends. */
        held = weir_window_over(graph, held, window);
    } else if (frame->to > 0) {
        held = weir_postpone(graph, held, window);
    }
    weir_lookup lookup = {weir_aggregate(graph, held, keys.vars, frame->aggregation.folds, false),
                          keys.vars, weir_term_vars(graph, sought), true};
    return weir_look_up(graph, stream, lookup, true);
}

weir_node *weir_build_frame(weir_graph *graph, const weir_over_frame *frame, weir_node *stream,
                            weir_vars order)
{
    weir_span span = graph->span;
    graph->span = frame->span;
    stream = weir_extend(graph, stream, frame->aggregation.args);
    stream =
        frame->rows ? build_rows(graph, frame, stream, order) : build_range(graph, frame, stream);
    graph->span = span;
    return stream;
}
