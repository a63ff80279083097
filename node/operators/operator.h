/* node/operators/operator.h: what an operator is to the instance that drives it.
 *
 * An operator is stepped with the rows of some whole instants on each input, and gives at most one
 * batch. Its state is in the containers of node/state/, in a pool that is freed for it. graph.h
 * says what each kind does, and how its columns lie. */
#pragma once
#include "core/key.h"
#include "core/pool.h"
#include "node/engine/host.h"
#include "node/expr/program.h"
#include "node/plan/graph.h"
#include "node/state/part.h"

/* What stays the same from step to step. */
typedef struct {
    const weir_node *node;
    const weir_graph *graph;
    weir_schema schema; /* of its results */
    const weir_instance_host *host;
    size_t batch_rows;
    weir_fault_handler faults;
    weir_pool *pool;
    weir_parts *parts; /* for `start` to list its containers in, or NULL */
    void *state;
} weir_site;

typedef struct {
    const weir_site *site;
    weir_arena *scratch; /* reset after the step */
    weir_batch **inputs; /* borrowed, one for each edge, and perhaps empty */
    size_t input_count;

    /* The instants through this time are all in the inputs, or in earlier ones. An operator may
     * lower it, if it stops after an earlier instant: the later rows then come again. */
    weir_time through;
    weir_time done; /* the `through` of the step before */
    weir_time end;  /* as in weir_progress; an operator that knows better may change it */

    weir_batch *output; /* the operator's to give, or NULL */
    weir_time closed;   /* lowered by an operator whose output is not closed through `through` */
    bool failed;
    weir_error *err;
} weir_step;

typedef struct {
    size_t state_size;
    /* It can take an instant in pieces, so its one input may have rows past `through`. */
    bool takes_pieces;
    void (*step)(weir_step *step);

    /* The rest may be NULL. */
    void (*start)(const weir_site *site);
    void (*stop)(const weir_site *site);
    /* Works out what is not saved, once its parts are loaded as they were at that time. */
    void (*loaded)(const weir_site *site, weir_time done, weir_arena *scratch);
    /* Gives the rows that it holds, with any times, as the output of a step with no inputs. For a
     * node that has contents (node/plan/lineage.h), its changes so far add up to those. */
    void (*contents)(weir_step *step);
    /* For one that gives rows as time passes: it starts after that time. */
    void (*skip_to)(const weir_site *site, weir_time time);
    /* For one that is `sticky`: it starts with the row that it has once its input has emptied. */
    void (*begin)(const weir_site *site);
} weir_operator;

const weir_operator *weir_operator_for(const weir_node *node);

/* Lowers the step's `through` to `time`, if it is past that, and cuts the inputs to match. */
void weir_step_limit(weir_step *self, weir_time time);
/* The keys of an input's rows. */
weir_keys weir_step_keys(const weir_step *self, size_t input);
/* The same, for a map to look up all at once. */
weir_keys weir_step_sought(const weir_step *self, size_t input);
/* A flag for each of an input's rows that has a NULL in its key, or NULL if none can have. */
const uint8_t *weir_step_null_keys(const weir_step *self, size_t input);
/* The columns of an input that follow its keys, `count` of them from the `from`th on, as keys. */
weir_text *weir_step_encode(const weir_step *self, size_t input, size_t from, size_t count);
/* The columns that an input carries through, as keys. */
weir_text *weir_step_carried(const weir_step *self, size_t input);
/* A batch of that input's rows and the node's columns, of which the carried ones are filled in. */
weir_batch *weir_step_extend(const weir_step *self, size_t input);
/* Just those columns as a batch: of the listed rows, or of all if `rows` is NULL. */
weir_batch *weir_step_pass(const weir_step *self, size_t input, const uint32_t *rows, size_t count);

/* The earlier time of the rows at[0] and at[1] of two inputs, or WEIR_TIME_MAX past the last. */
static inline weir_time weir_step_next_time(const weir_step *self, const size_t *at)
{
    const weir_batch *a = self->inputs[0], *b = self->inputs[1];
    weir_time first = at[0] < a->count ? a->times[at[0]] : WEIR_TIME_MAX;
    weir_time second = at[1] < b->count ? b->times[at[1]] : WEIR_TIME_MAX;
    return WEIR_MIN(first, second);
}

extern const weir_operator weir_operator_aggregate, weir_operator_difference, weir_operator_filter,
    weir_operator_function, weir_operator_join, weir_operator_merge, weir_operator_over,
    weir_operator_pair, weir_operator_probe, weir_operator_project, weir_operator_rows,
    weir_operator_session, weir_operator_slices, weir_operator_snapshot, weir_operator_sort,
    weir_operator_suppress, weir_operator_table, weir_operator_ticks, weir_operator_top,
    weir_operator_unpack, weir_operator_window;
