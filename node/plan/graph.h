/* node/plan/graph.h: the operators of a group, as a graph that the planner builds and the engine
 * runs. It lies in the plan's arena.
 *
 * Streams and relations travel alike, as rows with a time and a weight. A relation is the sum of
 * its changes so far, so a stream is also its own [UNBOUNDED] window. Changes within an instant may
 * come in any order and may cancel; only their sum means anything.
 *
 * A node is made after those that it reads, and the binder never changes one that it has made: it
 * makes another. What no output needs is left behind. */
#pragma once
#include "node/expr/expr.h"
#include "node/functions/stream.h"
#include "node/plan/plan.h"
#include "node/plan/window.h"

typedef enum {
    WEIR_NODE_INPUT,
    WEIR_NODE_UNPACK, /* one subscription's records, out of a change stream */
    WEIR_NODE_TABLE,  /* applies _op: records become changes */
    WEIR_NODE_FILTER,
    WEIR_NODE_PROJECT,
    WEIR_NODE_UNION,  /* every edge has the same columns */
    WEIR_NODE_WINDOW, /* of time */
    WEIR_NODE_ROWS,   /* the last n of each key */
    WEIR_NODE_SLICES, /* aggregates each slice of a window into tuples at its last instant */
    WEIR_NODE_AGGREGATE,
    WEIR_NODE_SESSION,
    WEIR_NODE_OVER, /* aggregates over a frame of rows */
    WEIR_NODE_JOIN,
    WEIR_NODE_PROBE, /* a passing left join with the aggregate of its second edge */
    WEIR_NODE_TOP,
    WEIR_NODE_DIFFERENCE, /* ISTREAM, DSTREAM and CHANGES */
    WEIR_NODE_SNAPSHOT,   /* RSTREAM */
    WEIR_NODE_TICKS,      /* an empty tuple for each instant that has any */
    WEIR_NODE_SUPPRESS,   /* DEDUPLICATE and ONSET */
    WEIR_NODE_PAIR,
    WEIR_NODE_FUNCTION, /* a stream function from a library */
    WEIR_NODE_SORT,     /* within each instant */
    WEIR_NODE_EXCHANGE, /* a link; the node is its receiving end */
    WEIR_NODE_OUTPUT,
} weir_node_kind;

/* What aggregates are made of. Each but LATEST skips the rows in which an argument is NULL, and
 * each but the two counts gives NULL if it has no value. */
typedef enum {
    WEIR_FOLD_COUNT,      /* of rows, or of values */
    WEIR_FOLD_ADD_COUNTS, /* merges partial counts */
    WEIR_FOLD_SUM,        /* of integers, in 128 bits */
    WEIR_FOLD_EXACT,      /* of values, products of two, or saved sums; as a DOUBLE, or saved */
    WEIR_FOLD_MIN,
    WEIR_FOLD_MAX,
    WEIR_FOLD_PERCENTILE, /* a second argument says how many times the value counts */
    WEIR_FOLD_LATEST,     /* the last value added */
} weir_fold_kind;

typedef struct {
    weir_fold_kind kind;
    weir_var args[2], result;
    size_t arg_count;
    bool distinct;
    double fraction; /* PERCENTILE */
} weir_fold;
typedef WEIR_LIST(weir_fold) weir_folds;

/* An order of rows. `descending` has a flag for each variable, or is NULL. */
typedef struct {
    weir_vars vars;
    const bool *descending;
} weir_order;

typedef struct weir_node weir_node;
typedef WEIR_LIST(weir_node *) weir_nodes;

/* Where a node's rows are. */
typedef struct {
    bool parallel;
    weir_vars hashed; /* if there are any, the rows are spread by the hash of these */
    bool as_read;     /* they are where they were read in parallel, which no rescaling changes */
    bool in_order;    /* each instance has the tuples of an instant in the stream's order */
    bool copied;      /* each instance has them all */
    bool opaque;      /* they are `hashed` by a user's rule, and not by key range */
    bool uneven;      /* a stream function holds each instance's time back as it pleases */
} weir_spread;

/* One input of a node. Its operator gets the columns `keys`, then `args`, then those that it only
 * carries through, and gives the carried ones first. */
typedef struct {
    weir_node *from;
    weir_vars keys, args;
    weir_order order; /* in which it must get the tuples of an instant, if that matters */

    /* Filled in by staging. */
    weir_vars takes;
    size_t carried_count;
    const uint32_t *positions; /* of each, among the columns of `from` */
    const uint64_t *prints;    /* of each */
    weir_spread spread;        /* of its rows, in terms of its own columns */
    bool elastic; /* may have to queue without limit, while a stream function holds time back */
} weir_edge;

/* See fingerprint.h. */
typedef struct {
    /* Which rows it gives: its definition and all that feeds it. Of a filter's conditions, this has
     * only the columns that they look at. */
    uint64_t shape;
    uint64_t conditions;     /* FILTER */
    uint64_t exact;          /* `shape`, with every condition behind it */
    uint64_t state;          /* `shape`, with the columns that it takes and gives */
    const uint64_t *columns; /* how each is worked out */
} weir_prints;

struct weir_node {
    weir_node_kind kind;
    size_t number;     /* its place in the graph's list */
    const char *query; /* or the input's name */
    weir_span span;
    WEIR_LIST(weir_edge) edges;
    weir_vars columns;
    weir_vars named; /* those that a query which is added later may ask for */

    bool is_static; /* all its rows come at WEIR_TIME_STATIC */
    bool retracts;  /* it may have negative weights */
    bool endless;   /* as a relation, it may grow for ever */
    bool shared;    /* a registered query's result: no rewrite may copy the work behind it */
    bool reorders;  /* from here on, the tuples of an instant count as being in another order */
    bool cuts;      /* it gives nothing past its end */
    bool extends;   /* its end is extended by `window` */

    weir_exprs exprs;   /* FILTER: all must hold. PROJECT: one for each column */
    weir_window window; /* WINDOW, SLICES, SNAPSHOT; and `range_ns` for the rest that expire */
    weir_folds folds;   /* their results are the last columns */
    union {
        struct {
            const weir_input *declared;
            size_t id;
            weir_var first_var; /* its fields and extras have the variables from this one on */
            size_t partition_count;
            bool apart;
            const char *subscription; /* if it has one, `id` is that of the change stream */
        } input;                      /* INPUT, UNPACK, TABLE */
        bool stays;                   /* WINDOW: tuples enter, and are never taken back */
        int64_t rows;                 /* ROWS */
        bool partial;                 /* SLICES: a later node merges its results */
        bool sticky;                  /* AGGREGATE: once it has a row, it keeps one */
        bool first_only;              /* TICKS */
        bool renewed;                 /* SUPPRESS: a tuple that is dropped starts the wait again */
        struct {
            int64_t from, to; /* rows back */
        } frame;
        struct {
            bool outer;
            bool passing;   /* a left row meets the right side once, and is not kept */
            bool null_safe; /* NULL keys are equal */
        } join;
        struct {
            int64_t limit;
            const bool *descending; /* for each column */
        } top;
        struct {
            bool inserts, deletes; /* with both, the last column is _op */
            uint64_t copy;         /* that of its output, if it feeds a mirror */
        } difference;
        const weir_stream_binding *binding; /* FUNCTION */
        struct {
            weir_dispatch_kind dispatch;
            size_t link;
            const char *choice; /* CHOSEN */
        } exchange;
        struct {
            size_t id;
            weir_schema schema;
        } output;
    };

    weir_spread spread;
    size_t stage;
    weir_prints prints;
};

typedef struct {
    weir_arena *arena;
    weir_expr_context *exprs;
    WEIR_LIST(weir_field) fields; /* by variable */
    weir_nodes nodes;
    size_t size; /* a measure of the memory taken, for refusing a plan that explodes */

    /* New nodes are put down to these. */
    const char *query;
    weir_span span;

    WEIR_LIST(size_t) marks; /* by variable: see weir_graph_mark */
    size_t mark;
} weir_graph;

weir_var weir_graph_var(weir_graph *self, const char *name, weir_type type);
/* Another variable with the same name and type. */
weir_var weir_graph_twin(weir_graph *self, weir_var var);

static inline weir_type weir_graph_type(const weir_graph *self, weir_var var)
{
    return self->fields.items[var].type;
}

weir_schema weir_graph_schema(const weir_graph *self, weir_arena *arena, weir_vars vars);

/* Adds a node like `model`, with these edges, and works out what follows from them. A model with no
 * query is put down to the current one. */
weir_node *weir_graph_add(weir_graph *self, weir_node model, const weir_edge *edges, size_t count);
/* The same, with one edge. */
weir_node *weir_graph_chain(weir_graph *self, weir_node model, weir_edge edge);
/* A copy of a node that reads `from` on its first edge. */
weir_node *weir_graph_move(weir_graph *self, const weir_node *node, weir_node *from);
/* For a pass that copies the graph: the node's edges, led to the copies, which go by number. */
weir_edge *weir_graph_edges_to(weir_graph *self, const weir_node *node, weir_node *const *copies);
/* The nodes that `roots` need, each after those that it reads. */
weir_nodes weir_graph_needed(const weir_graph *self, weir_arena *arena, weir_nodes roots);

static inline weir_node *weir_node_source(const weir_node *self)
{
    return self->edges.items[0].from;
}

/* Whether a TOP never needs the other rows: none of its rows leaves, or all do at once. */
bool weir_top_keeps_only_leaders(const weir_node *self);

/* The graph has one set of variables, for quick tests of membership. Marking replaces it. */
void weir_graph_mark(weir_graph *self, weir_vars vars);

static inline bool weir_graph_marked(const weir_graph *self, weir_var var)
{
    return self->marks.items[var] == self->mark;
}

/* These make new lists. The second keeps the first of each variable; it uses the marks. */
weir_vars weir_vars_join(weir_graph *graph, weir_vars a, weir_vars b);
weir_vars weir_vars_union(weir_graph *graph, weir_vars a, weir_vars b);
weir_vars weir_vars_one(weir_graph *graph, weir_var var);
/* The place of the first that is `var`, or `count`. */
size_t weir_vars_find(weir_vars vars, weir_var var);
bool weir_vars_equal(weir_vars a, weir_vars b);
#define WEIR_NO_VARS ((weir_vars){0})
