/* The operators of one SELECT, in SQL's order: FROM, WHERE, grouping, HAVING, OVER, the select
 * list, DISTINCT and LIMIT. */
#include <strings.h>

#include "node/plan/bind/binder.h"

typedef struct {
    weir_scope *scope;
    weir_graph *graph;
    weir_error *err;
    const weir_ast_select *ast;
    weir_clauses clauses;

    const weir_item *driver; /* whose tuples pass through, in a stream query or up to WITHIN */
    bool passing;            /* `node` is a stream */
    weir_node *node;
    weir_terms keys; /* after grouping: the variables that stand for the expressions of GROUP BY */
} builder;

/* RSTREAM looks at a join with one [NOW] window only as tuples arrive, when that window holds just
 * those. So it is a stream query, and needs no state for the join's result. */
static const weir_item *arrival_driver(const builder *self)
{
    weir_scope *scope = self->scope;
    if (scope->reads.arrivals.count != 1)
        return NULL;
    weir_item *driver = NULL;
    for (size_t i = 0; i < scope->items.count; i++) {
        weir_item *item = &scope->items.items[i];
        if (!driver && item->ast->window.kind == WEIR_AST_NOW && item->ast->join != WEIR_AST_LEFT)
            driver = item;
    }
    if (driver)
        driver->flow.node = weir_node_source(driver->flow.node);
    return driver;
}

/* Decides whether it is a stream query, and checks what depends on that. */
static bool classify(builder *self, bool at_arrivals)
{
    const weir_scope *scope = self->scope;
    bool by_row = !self->clauses.aggregated && !self->ast->distinct && !self->ast->limited;
    const weir_item *bare = weir_scope_driver(scope);
    self->passing =
        scope->session || (by_row && bare && scope->bare_streams == 1 && !scope->has_now);
    if (self->passing || scope->paired_items > 0)
        self->driver = bare;

    if (scope->frames.count > 0 && (!self->passing || scope->session)) {
        weir_fail_at(self->err, scope->frames.items[0]->span,
                     "OVER can be used only in a stream query");
        if (!scope->session && !bare &&
            scope->items.items[0].ast->window.kind == WEIR_AST_NO_WINDOW)
            return weir_error_hint(
                self->err,
                "this reads a relation: make that a stream with RSTREAM (...) or ISTREAM (...)");
        return weir_error_hint(self->err, "that reads one stream with no window, and has no "
                                          "aggregate, DISTINCT or LIMIT");
    }
    if (scope->bounds_use && !scope->session && !weir_reads_periodic(&scope->reads)) {
        weir_fail_at(self->err, scope->bounds_use->span, "only a SLIDE or SESSION query has %s",
                     scope->bounds_use->name);
        return weir_error_hint(self->err, "give every stream a window with the same slide, as in "
                                          "[RANGE 1 HOUR SLIDE 1 HOUR]");
    }
    if (!self->passing && by_row && at_arrivals && !self->driver) {
        self->driver = arrival_driver(self);
        self->passing = self->driver != NULL;
    }
    return true;
}

static void stamp_bounds(builder *self)
{
    self->node =
        weir_stamp_bounds(self->graph, self->node, &self->scope->reads, self->scope->bounds);
}

/* Rewrites expressions in terms of the groups, and checks that the node has what they use. */
static bool provide(const builder *self, weir_exprs *exprs)
{
    weir_graph *graph = self->graph;
    weir_exprs key_vars = weir_term_vars(graph, self->keys.vars), rewritten = {0};
    weir_graph_mark(graph, self->node->columns);
    for (size_t i = 0; i < exprs->count; i++) {
        const weir_expr *expr =
            weir_term_replace(graph, exprs->items[i], self->keys.exprs, key_vars);
        const weir_expr *stray = weir_term_stray(graph, expr);
        if (stray) {
            const char *name = graph->fields.items[stray->var].name;
            weir_fail_at(self->err, stray->span, "\"%s\" is neither grouped nor aggregated", name);
            return weir_error_hint(
                self->err, "add it to GROUP BY, or use it in an aggregate such as MAX(%s)", name);
        }
        WEIR_PUSH(graph->arena, rewritten, expr);
    }
    *exprs = rewritten;
    return true;
}

/* Checks that expressions which are needed before grouping use nothing that comes later. */
static bool check_early(const builder *self, weir_exprs exprs, const char *clause)
{
    weir_graph_mark(self->graph, self->node->columns);
    for (size_t i = 0; i < exprs.count; i++) {
        const weir_expr *stray = weir_term_stray(self->graph, exprs.items[i]);
        if (stray) {
            weir_fail_at(self->err, self->ast->span,
                         "%s cannot use an aggregate, a subquery or a column of the outer query "
                         "here",
                         clause);
            return weir_error_hint(self->err, "compute it in a query above");
        }
    }
    return true;
}

static bool build_lookups(builder *self, weir_lookups lookups, bool early)
{
    for (size_t i = 0; i < lookups.count; i++) {
        weir_lookup lookup = lookups.items[i];
        if (!(early ? check_early(self, lookup.sought, "a subquery")
                    : provide(self, &lookup.sought)))
            return false;
        self->node = weir_look_up(self->graph, self->node, lookup, self->passing);
        if (!weir_binder_has_room(self->scope->binder, self->ast->span))
            return false;
    }
    return true;
}

/* FROM and WHERE. The conditions that need nothing more go first, so that they sink furthest. */
static bool build_rows(builder *self, bool with_bounds)
{
    weir_graph *graph = self->graph;
    weir_exprs where = self->clauses.where, plain = {0}, rest = {0};
    self->node = weir_build_from(self->scope, self->driver, self->passing, where);
    weir_graph_mark(graph, self->node->columns);
    for (size_t i = 0; i < where.count; i++) {
        weir_exprs *list = weir_term_stray(graph, where.items[i]) ? &rest : &plain;
        WEIR_PUSH(graph->arena, *list, where.items[i]);
    }
    self->node = weir_filter(graph, self->node, plain);
    if (with_bounds)
        stamp_bounds(self);
    if (!build_lookups(self, self->scope->early_lookups, true))
        return false;
    self->node = weir_filter(graph, self->node, rest);
    return check_early(self, self->clauses.group, "GROUP BY");
}

/* Computes the keys and the aggregates' arguments. A subquery has a group for each outer row. */
static weir_vars prepare_groups(builder *self)
{
    weir_graph *graph = self->graph;
    const weir_clauses *clauses = &self->clauses;
    for (size_t i = 0; i < clauses->group.count + clauses->inner_keys.count; i++)
        WEIR_PUSH(graph->arena, self->keys.exprs,
                  i < clauses->group.count ? clauses->group.items[i]
                                           : clauses->inner_keys.items[i - clauses->group.count]);
    self->node = weir_extend(graph, self->node, self->scope->aggregation.args);
    self->keys.vars = weir_compute(graph, &self->node, self->keys.exprs);
    return weir_vars_union(graph, self->keys.vars, WEIR_NO_VARS);
}

static bool contains_all(weir_exprs all, weir_exprs some)
{
    for (size_t i = 0; i < some.count; i++) {
        size_t at = 0;
        while (at < all.count && !weir_expr_equal(all.items[at], some.items[i]))
            at++;
        if (at == all.count)
            return false;
    }
    return true;
}

static bool check_session(const builder *self, bool bounds_early)
{
    const weir_scope *scope = self->scope;
    const weir_clauses *clauses = &self->clauses;
    weir_exprs partition = {0};
    if (!weir_bind_partition(scope->binder, &scope->items.items[0], &partition))
        return false;
    if (bounds_early) {
        weir_fail_at(self->err, scope->bounds_use->span,
                     "a session's _start and _end are known only when it is over");
        return weir_error_hint(self->err, "use them in the select list or HAVING");
    }
    if (clauses->aggregated && contains_all(partition, clauses->group) &&
        contains_all(clauses->group, partition) && !self->ast->distinct && !self->ast->limited &&
        clauses->inner_keys.count == 0)
        return true;
    weir_fail_at(self->err, scope->session->span,
                 "a SESSION query must group by the keys of its window, with no DISTINCT or LIMIT");
    return weir_error_hint(self->err, "write SELECT k, COUNT(*) FROM s [PARTITION BY k SESSION 30 "
                                      "MINUTES] GROUP BY k");
}

static void build_sessions(builder *self)
{
    weir_graph *graph = self->graph;
    weir_scope *scope = self->scope;
    weir_terms bounds = {scope->bounds, {0}};
    if (scope->bounds_use) {
        const weir_expr *time = weir_term_var(graph, scope->items.items[0].times.items[0].var);
        WEIR_PUSH(graph->arena, bounds.exprs,
                  weir_aggregation_add(graph, &scope->aggregation,
                                       (weir_fold){.kind = WEIR_FOLD_MIN}, time->type, time, NULL));
        WEIR_PUSH(graph->arena, bounds.exprs, weir_expr_time(graph->exprs));
    }
    weir_vars keys = prepare_groups(self);
    weir_node model = {.kind = WEIR_NODE_SESSION, .window.range_ns = scope->session->range_ns};
    self->node = weir_fold_by(graph, model, self->node, keys, scope->aggregation.folds);
    self->node = weir_extend(graph, self->node, bounds);
}

/* What a subquery that is one aggregate gives for an outer row with no rows of its own. */
static const weir_expr *value_of_none(const builder *self)
{
    weir_graph *graph = self->graph;
    weir_folds folds = self->scope->aggregation.folds;
    weir_exprs results = {0}, empty = {0};
    for (size_t i = 0; i < folds.count; i++) {
        const weir_expr *result = weir_term_var(graph, folds.items[i].result);
        WEIR_PUSH(graph->arena, results, result);
        WEIR_PUSH(graph->arena, empty,
                  folds.items[i].kind == WEIR_FOLD_COUNT ? weir_term_integer(graph, 0)
                                                         : weir_term_null(graph, result->type));
    }
    const weir_expr *value =
        weir_term_replace(graph, self->clauses.selected.items[0], results, empty);
    weir_graph_mark(graph, WEIR_NO_VARS);
    return weir_term_stray(graph, value) ? NULL : value;
}

/* The hidden columns that go with the result: see weir_flow.order. */
static weir_vars inherited_order(const builder *self)
{
    const weir_scope *scope = self->scope;
    weir_vars order = {0};
    if (self->clauses.aggregated || self->ast->distinct)
        return order;
    if (self->passing)
        return scope->paired_items == 0 && self->driver->flow.is_stream ? self->driver->flow.order
                                                                        : order;
    /* Later items only break ties, and without a bound each join of joins would double the list. */
    enum { ENOUGH = 64 };
    for (size_t i = 0; i < scope->items.count && order.count < ENOUGH; i++)
        order =
            weir_vars_join(self->graph, order, weir_item_age(self->graph, &scope->items.items[i]));
    return order;
}

static bool build_frames(builder *self)
{
    const weir_scope *scope = self->scope;
    weir_vars order = inherited_order(self);
    for (size_t i = 0; scope->items.count > 1 && i < scope->items.count; i++)
        order = weir_vars_union(self->graph, order,
                                weir_flow_vars(self->graph, &scope->items.items[i].flow));
    for (size_t i = 0; i < scope->frames.count; i++) {
        self->node = weir_build_frame(self->graph, scope->frames.items[i], self->node, order);
        if (!weir_binder_has_room(scope->binder, self->ast->span))
            return false;
    }
    return true;
}

/* Bounds make each row new at every boundary, so they go only on the rows that HAVING keeps, unless
 * it needs them. Otherwise periods that give no rows would still cost. */
static bool build_having(builder *self, bool with_bounds)
{
    bool bounds_first = with_bounds && weir_bounds_in_having(self->scope, &self->clauses);
    if (bounds_first)
        stamp_bounds(self);
    if (!build_lookups(self, self->scope->late_lookups, false) ||
        !provide(self, &self->clauses.having))
        return false;
    self->node = weir_filter(self->graph, self->node, self->clauses.having);
    if (with_bounds && !bounds_first)
        stamp_bounds(self);
    return true;
}

/* Adds the sort keys of LIMIT to the projection, and rewrites them as its columns. */
static bool project_sort_keys(const builder *self, weir_terms *terms, weir_exprs *keys)
{
    weir_graph *graph = self->graph;
    weir_exprs selected = self->clauses.selected, names = {0};
    if (!provide(self, keys))
        return false;
    for (size_t c = 0; keys->count > 0 && c < selected.count; c++)
        WEIR_PUSH(graph->arena, names, weir_term_var(graph, terms->vars.items[c]));
    for (size_t i = 0; i < keys->count; i++) {
        const weir_expr *key = weir_term_replace(graph, keys->items[i], selected, names);
        weir_graph_mark(graph, self->node->columns);
        if (weir_term_sides(graph, key) & WEIR_USES_MARKED) {
            if (self->ast->distinct)
                return weir_fail_at(self->err, key->span,
                                    "with DISTINCT, ORDER BY and BY can use only selected columns");
            key = weir_term_var(graph, weir_terms_fresh(graph, terms, keys->items[i]));
        }
        keys->items[i] = key;
    }
    return true;
}

static void describe(const builder *self, weir_flow *out)
{
    const weir_scope *scope = self->scope;
    const weir_clauses *clauses = &self->clauses;
    out->outer_keys = clauses->outer_keys;
    out->is_stream = self->passing;
    if (!self->passing) {
        out->reads = scope->reads;
        out->bare_streams = scope->bare_streams;
        out->one_row = clauses->aggregated && clauses->group.count == 0;
        if (out->one_row && clauses->inner_keys.count > 0 && !self->ast->having)
            out->when_none = value_of_none(self);
    } else if (scope->items.count > 1 || out->order.count == 0) {
        out->order = weir_vars_join(self->graph, out->order, weir_flow_vars(self->graph, out));
        out->node->reorders = true;
    }
    bool keeps_time = self->passing && self->driver->flow.is_stream && !scope->session;
    if (keeps_time)
        out->untimed = self->driver->flow.untimed;
    for (size_t c = 0; c < out->columns.count; c++) {
        weir_named_var *column = &out->columns.items[c];
        column->implied &=
            strcasecmp(column->name, "_time") == 0 ? keeps_time : !!scope->bounds_use;
    }
}

static bool build_result(builder *self, bool bounds_last, weir_flow *out)
{
    weir_graph *graph = self->graph;
    weir_clauses *clauses = &self->clauses;
    weir_exprs selected = clauses->selected;
    if (bounds_last) {
        clauses->selected = weir_bounds_blank(self->scope, selected);
        clauses->top = weir_bounds_drop_from_top(self->scope, clauses->top);
    }
    if (!provide(self, &clauses->selected) || !provide(self, &clauses->inner_keys))
        return false;
    *out = (weir_flow){.columns = clauses->names, .order = inherited_order(self)};
    weir_terms terms = {0};
    for (size_t c = 0; c < clauses->selected.count; c++)
        weir_terms_add(graph, &terms, clauses->names.items[c].var, clauses->selected.items[c]);
    for (size_t i = 0; i < clauses->inner_keys.count; i++)
        WEIR_PUSH(graph->arena, out->inner_keys,
                  weir_terms_fresh(graph, &terms, clauses->inner_keys.items[i]));
    for (size_t i = 0; i < out->order.count; i++)
        weir_terms_add(graph, &terms, out->order.items[i],
                       weir_term_var(graph, out->order.items[i]));
    if (!project_sort_keys(self, &terms, &clauses->top.order) ||
        !project_sort_keys(self, &terms, &clauses->top.by))
        return false;

    out->node = weir_project(graph, self->node, terms);
    describe(self, out);
    if (self->ast->distinct)
        out->node = weir_aggregate(graph, out->node, terms.vars, (weir_folds){0}, false);
    if (self->ast->limited)
        weir_build_top(graph, clauses->top, out);
    if (bounds_last)
        weir_bounds_fill(self->scope, selected, out);
    weir_flow_settle(graph, out);
    return true;
}

bool weir_build_select(weir_scope *scope, const weir_ast_select *ast, weir_clauses clauses,
                       bool at_arrivals, weir_flow *out)
{
    weir_graph *graph = scope->graph;
    builder self = {
        .scope = scope, .graph = graph, .err = scope->binder->err, .ast = ast, .clauses = clauses};
    bool bounds_early = scope->bounds_use && weir_bounds_before_grouping(scope, &clauses);
    if (!classify(&self, at_arrivals) || (scope->session && !check_session(&self, bounds_early)) ||
        !build_rows(&self, bounds_early))
        return false;

    if (scope->session) {
        build_sessions(&self);
    } else if (clauses.aggregated) {
        weir_vars keys = prepare_groups(&self);
        self.node = weir_aggregate(graph, self.node, keys, scope->aggregation.folds,
                                   !weir_reads_periodic(&scope->reads));
    }
    bool with_bounds =
        scope->bounds_use && !scope->session && (clauses.aggregated || !bounds_early);
    bool bounds_last =
        with_bounds && ast->limited && weir_bounds_can_follow_top(scope, &self.clauses);
    return build_frames(&self) && build_having(&self, with_bounds && !bounds_last) &&
           build_result(&self, bounds_last, out);
}
