/* node/plan/bind/binder.h: what the files that turn syntax into operators share. Private to this
 * folder. A function that fails has filled the binder's error. */
#pragma once
#include "node/plan/algebra/algebra.h"

typedef struct {
    const char *name;
    weir_var var;
    bool implied; /* _time, _start or _end with no alias: an output has it already */
} weir_named_var;
typedef WEIR_LIST(weir_named_var) weir_named_vars;

/* What a relation is made from, through every relation that it reads. */
typedef struct {
    weir_window period; /* the moves of its SLIDE windows, if it has any, and their longest range */
    bool irregular;     /* some stream is not behind such a window */
    bool static_table, changing_table;
    weir_nodes arrivals; /* the streams behind [NOW] windows */
    weir_nodes origins;  /* every stream and changing table */
} weir_reads;

/* A stream or a relation, as the language sees it. */
typedef struct {
    weir_node *node;
    weir_named_vars columns;
    bool is_stream;
    /* Columns of the node, often hidden. A stream's tuples of one instant are in this order. In a
     * relation it says which row came first, as far as that is known. */
    weir_vars order;
    weir_order ranking; /* how people want to read a top n */

    weir_window period;        /* streams: if it has a slide, the tuples carry _start and _end */
    const weir_input *untimed; /* streams: the input, if it goes by arrival unasked */
    weir_reads reads;          /* relations */

    /* What a select that has this one as a subquery must count. */
    size_t bare_streams;

    /* A subquery in an expression has a hidden column for each equality with the outer query. */
    weir_vars inner_keys;
    weir_exprs outer_keys;
    bool one_row;               /* at most one, for any values of those */
    const weir_expr *when_none; /* if set, it always has a row: this, where its node has none */
} weir_flow;

/* A registered name. */
typedef struct {
    const char *name;
    weir_flow flow;
    weir_flow stream; /* what it becomes when it is written out, linked or given a window */
    weir_stream_plugin *plugin;
} weir_entry;

typedef struct {
    weir_trace_point point;
    weir_node *node;
    weir_vars columns;
} weir_trace;

typedef struct {
    weir_graph *graph;
    const weir_ast *ast;
    weir_plan_options options;

    WEIR_LIST(weir_entry) catalog;
    weir_input *inputs; /* with room for every statement, since nodes point into it */
    size_t input_count;
    weir_nodes carriers; /* the inputs that are change streams */
    WEIR_LIST(weir_query) queries;
    WEIR_LIST(weir_flow) results; /* for each query, as a stream */
    WEIR_LIST(weir_notice) notices;
    WEIR_LIST(weir_trace) traces;
    weir_error *err;
} weir_binder;

/* One item of FROM. */
typedef struct {
    const char *name; /* or NULL */
    const weir_ast_from *ast;
    weir_flow flow;
    weir_named_vars times; /* _time, _start and _end, if it has them */
    weir_exprs on;
} weir_item;

/* The aggregates over one set of rows. */
typedef struct {
    weir_terms args;
    weir_folds folds;
} weir_aggregation;

/* The calls that share one OVER clause. */
typedef struct {
    weir_exprs partition;
    bool rows;
    int64_t from, to;
    weir_span span;
    weir_aggregation aggregation;
} weir_over_frame;

typedef WEIR_LIST(weir_lookup) weir_lookups;

/* One SELECT, while it is bound. Binding an expression builds no operator: an aggregate or a
 * subquery becomes a variable, and is noted here for the select to provide. */
typedef struct weir_scope weir_scope;
struct weir_scope {
    weir_binder *binder;
    weir_graph *graph;
    weir_scope *outer;

    WEIR_LIST(weir_item) items;
    weir_named_vars columns; /* what a name with no qualifier can mean */
    weir_reads reads;
    size_t bare_streams;
    bool has_now; /* among its own items */
    const weir_ast_window *session;
    size_t paired_items;  /* how many lead up to the last WITHIN */
    weir_var paired_time; /* the _time of those pairs */

    /* What is being bound, and what may stand there. */
    const char *clause;
    bool allow_aggregates, allow_outer;
    weir_lookups *lookups;   /* NULL where there may be no subquery */
    weir_named_vars aliases; /* the selected columns, which mean `alias_exprs` */
    weir_exprs alias_exprs;

    weir_vars outer_vars; /* those that it has used */
    weir_aggregation aggregation;
    WEIR_LIST(weir_over_frame *) frames;
    weir_lookups early_lookups, late_lookups; /* needed before grouping, and after */
    weir_vars bounds;                         /* its own _start and _end, once either is used */
    const weir_ast_expr *bounds_use;
};

/* statement.c */
bool weir_bind_statement(weir_binder *self, const weir_ast_statement *statement);

/* catalog.c */
const weir_entry *weir_catalog_find(const weir_binder *self, const char *name);
/* A stream, table or query that a statement reads. */
const weir_entry *weir_catalog_source(weir_binder *self, weir_ast_name name);
/* The error to fill with a new notice, or NULL if there are enough of them. */
weir_error *weir_binder_notice(weir_binder *self, weir_notice_kind kind);
void weir_binder_trace(weir_binder *self, weir_trace_point point, const weir_flow *flow);
/* Fails if the plan has grown past the limit. */
bool weir_binder_has_room(weir_binder *self, weir_span span);

/* flow.c */
weir_vars weir_flow_vars(weir_graph *graph, const weir_flow *flow);
/* A stream whose tuples of one instant are ordered by their values. */
weir_flow weir_flow_stream(weir_graph *graph, weir_node *node, weir_named_vars columns);
/* New columns for a stream's _time and, if it has them, _start and _end. */
weir_terms weir_flow_times(weir_graph *graph, const weir_flow *stream, weir_named_vars *times);
/* A flow under new variables, so that it can be joined to itself. Unless `times` is NULL, a stream
 * also gets columns for its times, listed there, and the bounds of a periodic flow stay implied. */
weir_flow weir_flow_rename(weir_graph *graph, weir_flow flow, weir_named_vars *times);
/* A stream as its [UNBOUNDED] window. A relation stays as it is. */
weir_flow weir_flow_as_relation(weir_graph *graph, weir_flow flow);
/* A relation by RSTREAM if it is periodic, else by ISTREAM. A stream stays as it is. */
weir_flow weir_flow_as_stream(weir_graph *graph, weir_flow flow);
weir_flow weir_flow_difference(weir_graph *graph, weir_flow relation, bool inserts, bool deletes);
weir_flow weir_flow_rstream(weir_graph *graph, weir_flow relation, int64_t period_ns);
/* Makes a periodic relation see changing tables only at its boundaries. */
void weir_flow_settle(weir_graph *graph, weir_flow *flow);
/* A periodic relation with two more columns, `bounds`, for its _start and _end. */
weir_node *weir_stamp_bounds(weir_graph *graph, weir_node *relation, const weir_reads *reads,
                             weir_vars bounds);
void weir_reads_add(weir_graph *graph, weir_reads *self, const weir_reads *other);
bool weir_reads_periodic(const weir_reads *self);

/* query.c. `outer` is the select that has this query in an expression, or NULL. */
bool weir_bind_query(weir_binder *binder, const weir_ast_select *ast, weir_scope *outer,
                     weir_flow *out);

/* top.c: ORDER BY ... LIMIT ... BY, over the scope's aliases. */
typedef struct {
    weir_exprs order, by;
    const bool *descending;
    int64_t limit;
} weir_top;
bool weir_bind_top(weir_scope *scope, const weir_ast_select *ast, weir_top *out);
/* The expressions must be over the flow's node. */
void weir_build_top(weir_graph *graph, weir_top top, weir_flow *flow);

/* The clauses of one SELECT, bound. */
typedef struct {
    weir_exprs where, group, having;
    weir_exprs inner_keys, outer_keys; /* the equalities with the outer query */
    weir_named_vars names;
    weir_exprs selected;
    bool aggregated;
    weir_top top;
} weir_clauses;

/* bounds.c: where a select uses its own _start and _end. */
bool weir_bounds_before_grouping(const weir_scope *scope, const weir_clauses *clauses);
bool weir_bounds_in_having(const weir_scope *scope, const weir_clauses *clauses);
/* If they can follow LIMIT, the values made of them are NULL until then, and are filled in last. */
bool weir_bounds_can_follow_top(const weir_scope *scope, const weir_clauses *clauses);
weir_exprs weir_bounds_blank(const weir_scope *scope, weir_exprs exprs);
weir_top weir_bounds_drop_from_top(const weir_scope *scope, weir_top top);
void weir_bounds_fill(const weir_scope *scope, weir_exprs selected, weir_flow *out);

/* build_select.c */
bool weir_build_select(weir_scope *scope, const weir_ast_select *ast, weir_clauses clauses,
                       bool at_arrivals, weir_flow *out);

/* select.c. With `at_arrivals`, it is under a plain RSTREAM, which it may do itself. */
bool weir_bind_select(weir_binder *binder, const weir_ast_select *ast, weir_scope *outer,
                      bool at_arrivals, weir_flow *out);

/* from.c. The conditions of an inner join that have a subquery are added to `where`. */
bool weir_bind_from(weir_scope *scope, const weir_ast_select *ast, weir_exprs *where);
/* The keys of an item's window. */
bool weir_bind_partition(weir_binder *binder, const weir_item *item, weir_exprs *out);
/* Notes that the select reads a relation. */
void weir_scope_reads(weir_scope *scope, const weir_flow *relation);
/* The first stream that has no window and is not the right side of a LEFT JOIN, or NULL. */
const weir_item *weir_scope_driver(const weir_scope *scope);
/* The columns that say which of an item's rows came first. */
weir_vars weir_item_age(weir_graph *graph, const weir_item *item);

/* join_order.c. Joins the items. `driver` is the one whose tuples pass through, or NULL. The
 * conditions only guide the order. */
weir_node *weir_build_from(weir_scope *scope, const weir_item *driver, bool is_stream,
                           weir_exprs conditions);

/* name.c */
const weir_expr *weir_bind_column(weir_scope *scope, const weir_ast_expr *ast);
/* The columns that `*` or `name.*` stands for. */
const weir_named_vars *weir_bind_star(weir_scope *scope, const weir_ast_expr *ast);
bool weir_is_start_or_end(const char *name);
/* Whether a column is the _start or _end that an earlier query selected, in a select that has its
 * own. The bare name then means its own. */
bool weir_scope_overrides(const weir_scope *scope, weir_named_var column);
/* Finds a name in a list: returns how many have it, and gives the place of the last. */
size_t weir_named_vars_find(weir_named_vars names, const char *name, size_t *at);
bool weir_fail_no_column(weir_binder *binder, weir_named_vars names, const char *owner,
                         weir_ast_name name);

/* expr.c */
const weir_expr *weir_bind_expr(weir_scope *scope, const weir_ast_expr *ast);
const weir_expr *weir_bind_condition(weir_scope *scope, const weir_ast_expr *ast);
/* Takes a number, or a name that is only an alias, to mean that selected column. With
 * `prefer_alias`, an alias wins over a column of the same name too. */
const weir_expr *weir_bind_key(weir_scope *scope, const weir_ast_expr *ast, bool prefer_alias);

/* aggregate.c */
bool weir_is_aggregate(const char *name);
/* Sets a hint if the name is nearly that of an aggregate. */
void weir_suggest_aggregate(const char *name, weir_error *err);
/* Adds the folds of a call, and returns the expression that finishes it from their results. */
const weir_expr *weir_bind_aggregate(weir_scope *scope, const weir_ast_expr *ast,
                                     weir_aggregation *aggregation);
/* Binds an argument of such a call. */
const weir_expr *weir_bind_argument(weir_scope *scope, const weir_ast_expr *caller,
                                    const weir_ast_expr *ast);
/* The result of a fold of up to two arguments, which is added unless it is there already. */
const weir_expr *weir_aggregation_add(weir_graph *graph, weir_aggregation *self, weir_fold fold,
                                      weir_type type, const weir_expr *first,
                                      const weir_expr *second);
/* The same for a count of the values of `value`, or of the rows if that is NULL. */
const weir_expr *weir_aggregation_count(weir_graph *graph, weir_aggregation *self,
                                        const weir_expr *value);

/* over.c */
const weir_expr *weir_bind_over(weir_scope *scope, const weir_ast_expr *call);
weir_node *weir_build_frame(weir_graph *graph, const weir_over_frame *frame, weir_node *stream,
                            weir_vars order);

/* subquery.c. With `filters`, only a true result matters. */
const weir_expr *weir_bind_subquery(weir_scope *scope, const weir_ast_expr *ast, bool filters);
/* Whether any of the expressions uses what one of the lookups finds. */
bool weir_lookups_give(weir_graph *graph, weir_lookups lookups, weir_exprs exprs);
/* Moves before grouping the lookups that the keys of GROUP BY need. */
void weir_lookups_move_early(weir_scope *scope, weir_exprs keys);

/* function.c */
bool weir_bind_function(weir_binder *binder, const weir_ast_select *ast, weir_flow *out);
