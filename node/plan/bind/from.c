/* The items of FROM, and their windows. */
#include <string.h>
#include <strings.h>

#include "node/plan/bind/binder.h"

void weir_scope_reads(weir_scope *scope, const weir_flow *relation)
{
    weir_reads_add(scope->graph, &scope->reads, &relation->reads);
    scope->bare_streams += relation->bare_streams;
}

weir_vars weir_item_age(weir_graph *graph, const weir_item *item)
{
    weir_vars time =
        item->times.count ? weir_vars_one(graph, item->times.items[0].var) : WEIR_NO_VARS;
    return weir_vars_join(graph, time, item->flow.order);
}

/* Whether a part of the name, between underscores, is one of the words. */
static bool has_word(const char *name, const char *const *words, size_t count)
{
    for (const char *at = name; *at; at += strspn(at, "_")) {
        size_t size = strcspn(at, "_");
        for (size_t i = 0; i < count; i++)
            if (strlen(words[i]) == size && strncasecmp(at, words[i], size) == 0)
                return true;
        at += size;
    }
    return false;
}

/* How surely a column holds times, from 0. `weir infer` leaves as text or numbers those whose
 * format it cannot settle, and only the name tells of them here. A number that is called a time is
 * more often a duration. */
static int likeness_to_time(const weir_field *field)
{
    static const char *const stamps[] = {"ts", "timestamp", "epoch", "datetime"};
    static const char *const times[] = {"date", "time",  "day",  "when",  "at",   "datum",
                                        "zeit", "fecha", "hora", "heure", "tijd", "zeitpunkt"};
    bool stamp = has_word(field->name, stamps, WEIR_LENGTH(stamps));
    if (field->type.kind == WEIR_TYPE_TIMESTAMP)
        return 3;
    if (field->type.kind == WEIR_TYPE_DATE)
        return 2;
    return stamp ||
           (field->type.kind == WEIR_TYPE_TEXT && has_word(field->name, times, WEIR_LENGTH(times)));
}

static const weir_field *likeliest_time(const weir_input *input)
{
    const weir_field *best = NULL;
    for (size_t c = 0; c < input->schema.count; c++)
        if (likeness_to_time(&input->schema.fields[c]) > (best ? likeness_to_time(best) : 0))
            best = &input->schema.fields[c];
    return best;
}

static void warn_if_untimed(weir_binder *binder, const weir_input *input, weir_span span)
{
    const weir_field *column = input ? likeliest_time(input) : NULL;
    weir_error *text = column ? weir_binder_notice(binder, WEIR_NOTICE_ALWAYS) : NULL;
    if (!text)
        return;
    weir_fail_at(text, span,
                 "warning: this window goes by when the tuples of \"%s\" arrive, not by "
                 "their column \"%s\"",
                 input->name, column->name);
    bool typed = column->type.kind == WEIR_TYPE_TIMESTAMP || column->type.kind == WEIR_TYPE_DATE;
    weir_error_hint(text,
                    "%sadd WITH (time = %s) to the stream, or WITH (time = arrival) if that is "
                    "what you mean",
                    typed ? "" : "make the column a TIMESTAMP with a FORMAT and ", column->name);
}

bool weir_bind_partition(weir_binder *binder, const weir_item *item, weir_exprs *out)
{
    weir_scope alone = {.binder = binder,
                        .graph = binder->graph,
                        .columns = item->flow.columns,
                        .clause = "PARTITION BY"};
    WEIR_PUSH(binder->graph->arena, alone.items, *item);
    const weir_ast_exprs *partition = &item->ast->window.partition;
    for (size_t i = 0; i < partition->count; i++) {
        const weir_expr *key = weir_bind_expr(&alone, partition->items[i]);
        if (!key)
            return false;
        WEIR_PUSH(binder->graph->arena, *out, key);
    }
    if (alone.bounds_use)
        return weir_fail_at(binder->err, alone.bounds_use->span, "%s cannot stand in PARTITION BY",
                            alone.bounds_use->name);
    return true;
}

static bool apply_rows(weir_binder *binder, weir_item *item)
{
    weir_graph *graph = binder->graph;
    weir_exprs partition = {0};
    if (!weir_bind_partition(binder, item, &partition))
        return false;
    weir_edge edge = {.from = item->flow.node, .order = {item->flow.order}};
    edge.keys = weir_compute(graph, &edge.from, partition);
    weir_node model = {.kind = WEIR_NODE_ROWS,
                       .query = graph->query,
                       .span = item->ast->window.span,
                       .columns = edge.from->columns,
                       .rows = item->ast->window.rows,
                       .window.range_ns = item->ast->window.range_ns};
    item->flow.node = weir_graph_chain(graph, model, edge);
    return true;
}

static bool apply_slide(weir_binder *binder, weir_item *item)
{
    const weir_ast_window *ast = &item->ast->window;
    weir_window window = {.range_ns = ast->range_ns, .slide_ns = ast->slide_ns};
    if (ast->zone.text) {
        window.zone = weir_zone_load(binder->graph->arena, ast->zone.text, binder->err);
        if (!window.zone)
            return weir_error_place(binder->err, ast->zone.span);
        binder->graph->size += 1000;
    }
    item->flow.node = weir_window_over(binder->graph, item->flow.node, window);
    item->flow.reads.period = window;
    item->flow.reads.irregular = false;
    return true;
}

/* Turns the item, which is `stream` under new names, into the relation that its window holds. */
static bool apply_window(weir_binder *binder, weir_item *item, weir_node *stream)
{
    weir_graph *graph = binder->graph;
    const weir_ast_window *window = &item->ast->window;
    weir_flow *flow = &item->flow;
    *flow = weir_flow_as_relation(graph, *flow);
    flow->bare_streams = 0;
    bool is_now = window->kind == WEIR_AST_NOW;
    if (is_now)
        WEIR_PUSH(graph->arena, flow->reads.arrivals, stream);

    switch (window->kind) {
    case WEIR_AST_NOW:
    case WEIR_AST_RANGE:
        flow->node = weir_window_over(graph, flow->node,
                                      (weir_window){.range_ns = is_now ? 1 : window->range_ns});
        return true;
    case WEIR_AST_ROWS:
        return apply_rows(binder, item);
    case WEIR_AST_SLIDE:
        return apply_slide(binder, item);
    default:
        return true;
    }
}

static void trace_window(weir_binder *binder, const weir_item *item)
{
    weir_span span = item->ast->window.span;
    const char *label =
        weir_arena_format(binder->graph->arena, "%s %.*s", item->name ? item->name : "(subquery)",
                          (int)span.size, span.source->text + span.offset);
    weir_binder_trace(binder, (weir_trace_point){.kind = WEIR_TRACE_WINDOW, .label = label},
                      &item->flow);
}

static bool bind_item(weir_binder *binder, const weir_ast_from *ast, weir_item *item)
{
    weir_graph *graph = binder->graph;
    const weir_ast_window *window = &ast->window;
    bool windowed = window->kind != WEIR_AST_NO_WINDOW;
    weir_flow flow;
    if (ast->select) {
        if (!weir_bind_query(binder, ast->select, NULL, &flow))
            return false;
        flow = windowed ? weir_flow_as_stream(graph, flow) : flow;
    } else {
        const weir_entry *entry = weir_catalog_source(binder, ast->name);
        if (!entry)
            return false;
        flow = windowed ? entry->stream : entry->flow;
    }
    *item = (weir_item){.name = ast->alias.text ? ast->alias.text : ast->name.text, .ast = ast};
    item->flow = weir_flow_rename(graph, flow, &item->times);
    if (window->range_ns && window->kind != WEIR_AST_NOW)
        warn_if_untimed(binder, flow.untimed, window->span);
    if (ast->within)
        warn_if_untimed(binder, flow.untimed, ast->name.span);
    if (!windowed || window->kind == WEIR_AST_SESSION)
        return true;
    if (!apply_window(binder, item, flow.node))
        return false;
    trace_window(binder, item);
    return true;
}

/* Finds the one column of that name, for USING. */
static bool using_column(weir_scope *scope, weir_named_vars names, const char *owner,
                         weir_ast_name name, size_t *at)
{
    size_t count = weir_named_vars_find(names, name.text, at);
    if (count > 1)
        return weir_fail_at(scope->binder->err, name.span, "\"%s\" could mean more than one column",
                            name.text);
    return count == 1 || weir_fail_no_column(scope->binder, names, owner, name);
}

/* Adds the item's columns to the scope's. Those of USING come first, and only once. */
static bool add_columns(weir_scope *scope, weir_item *item)
{
    weir_graph *graph = scope->graph;
    weir_named_vars before = scope->columns, own = item->flow.columns, all = {0};
    weir_vars merged = {0};
    for (size_t i = 0; i < item->ast->using_columns.count; i++) {
        weir_ast_name name = item->ast->using_columns.items[i];
        size_t left = 0, right = 0;
        if (!using_column(scope, before, NULL, name, &left) ||
            !using_column(scope, own, item->name, name, &right))
            return false;
        const weir_expr *sides[] = {weir_term_var(graph, before.items[left].var),
                                    weir_term_var(graph, own.items[right].var)};
        const weir_expr *equal =
            weir_expr_call(graph->exprs, "=", sides, 2, name.span, scope->binder->err);
        if (!equal)
            return false;
        WEIR_PUSH(graph->arena, item->on, equal);
        WEIR_PUSH(graph->arena, merged, sides[0]->var);
        WEIR_PUSH(graph->arena, merged, sides[1]->var);
        WEIR_PUSH(graph->arena, all, before.items[left]);
    }
    weir_graph_mark(graph, merged);
    for (size_t c = 0; c < before.count + own.count; c++) {
        weir_named_var column = c < before.count ? before.items[c] : own.items[c - before.count];
        if (!weir_graph_marked(graph, column.var))
            WEIR_PUSH(graph->arena, all, column);
    }
    graph->size += all.count;
    scope->columns = all;
    return true;
}

static bool check_name(const weir_scope *scope, const weir_item *item)
{
    for (size_t i = 0; item->name && i < scope->items.count; i++) {
        const char *other = scope->items.items[i].name;
        if (other && strcasecmp(other, item->name) == 0) {
            weir_span span = item->ast->alias.text ? item->ast->alias.span : item->ast->name.span;
            weir_fail_at(scope->binder->err, span, "FROM has two items called \"%s\"", item->name);
            return weir_error_hint(scope->binder->err, "give each its own name with AS");
        }
    }
    return true;
}

static bool check_within(const weir_scope *scope, const weir_item *item)
{
    const weir_item *driver = weir_scope_driver(scope);
    if (item->flow.is_stream && driver && scope->bare_streams == 1)
        return true;
    weir_error *err = scope->binder->err;
    weir_fail_at(err, item->ast->name.span, "WITHIN joins two streams that have no windows");
    return weir_error_hint(err, "to join windows or tables, leave out WITHIN");
}

const weir_item *weir_scope_driver(const weir_scope *scope)
{
    for (size_t i = 0; i < scope->items.count; i++) {
        const weir_item *item = &scope->items.items[i];
        if (item->flow.is_stream && item->ast->join != WEIR_AST_LEFT)
            return item;
    }
    return NULL;
}

static bool bind_on(weir_scope *scope, weir_item *item, weir_exprs *where)
{
    weir_graph *graph = scope->graph;
    const weir_expr *condition = weir_bind_condition(scope, item->ast->on);
    if (!condition)
        return false;
    if (scope->bounds_use)
        return weir_fail_at(scope->binder->err, scope->bounds_use->span, "%s cannot stand in ON",
                            scope->bounds_use->name);
    weir_exprs parts = {0};
    weir_term_conjuncts(graph, condition, &parts);
    for (size_t i = 0; i < parts.count; i++) {
        weir_exprs part = {&parts.items[i], 1, 1};
        weir_exprs *list = weir_lookups_give(graph, scope->early_lookups, part) ? where : &item->on;
        WEIR_PUSH(graph->arena, *list, parts.items[i]);
    }
    return true;
}

static bool add_item(weir_scope *scope, const weir_ast_from *ast, weir_exprs *where)
{
    weir_graph *graph = scope->graph;
    weir_item item;
    if (!bind_item(scope->binder, ast, &item) || !check_name(scope, &item) ||
        (ast->within && !check_within(scope, &item)) || !add_columns(scope, &item))
        return false;
    weir_flow relation = weir_flow_as_relation(graph, item.flow);
    relation.bare_streams *= !ast->within;
    scope->has_now |= ast->window.kind == WEIR_AST_NOW;
    weir_scope_reads(scope, &relation);
    WEIR_PUSH(graph->arena, scope->items, item);
    return (!ast->on || bind_on(scope, &scope->items.items[scope->items.count - 1], where)) &&
           weir_binder_has_room(scope->binder, ast->name.span);
}

bool weir_bind_from(weir_scope *scope, const weir_ast_select *ast, weir_exprs *where)
{
    size_t paired_items = 0;
    for (size_t i = 0; i < ast->from.count; i++)
        paired_items = ast->from.items[i].within ? i + 1 : paired_items;
    for (size_t i = 0; i < ast->from.count; i++) {
        const weir_ast_from *item = &ast->from.items[i];
        if (item->window.kind == WEIR_AST_SESSION) {
            scope->session = &item->window;
            if (ast->from.count > 1) {
                weir_fail_at(scope->binder->err, item->window.span,
                             "a SESSION window cannot be joined");
                return weir_error_hint(scope->binder->err,
                                       "join in a query before it, or after it");
            }
        }
        /* Only then does a condition mean the same in WHERE. */
        bool plain = item->join != WEIR_AST_LEFT && i >= paired_items;
        scope->clause = plain ? "ON" : "the ON of a LEFT JOIN or WITHIN";
        scope->lookups = plain ? &scope->early_lookups : NULL;
        if (!add_item(scope, item, where))
            return false;
    }
    scope->paired_items = paired_items;
    if (paired_items > 0)
        scope->paired_time = weir_graph_var(scope->graph, "_time", WEIR_TYPE(TIMESTAMP));
    return true;
}
