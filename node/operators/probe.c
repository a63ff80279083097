/* An aggregate that gives no changes. Instead, each tuple of a stream takes its group's results as
 * they stand at its instant, or NULLs if there is no such group. */
#include "node/operators/folds/folder.h"
#include "node/state/map.h"

enum { TUPLES, CHANGES };

typedef weir_fold_group group;

typedef struct {
    weir_map groups;
    weir_folder *folder;
    group *empty; /* for the tuples that have none */
} prober;

/* The changes and the looks, in the order in which the folds must see them. */
typedef struct {
    size_t count;
    void **groups;
    int64_t *weights;
    uint32_t *changes, *after;
} events;

static void start(const weir_site *site)
{
    prober *self = site->state;
    self->folder =
        weir_folder_new(site, sizeof(group), weir_leaving_of(&site->node->edges.items[CHANGES]));
    weir_map_init(&self->groups, site->pool, weir_folder_payload_size(self->folder));
    weir_folder_track(self->folder, site, &self->groups, weir_fold_group_codec);
    self->empty = weir_pool_alloc(site->pool, weir_folder_payload_size(self->folder));
}

static void add_event(events *self, group *own, int64_t weight, size_t change, uint32_t slot)
{
    self->groups[self->count] = own;
    self->weights[self->count] = weight;
    self->changes[self->count] = (uint32_t)change;
    self->after[self->count++] = slot;
}

/* Also flags the tuples that have no group, and returns whether there are any. */
static bool interleave(const weir_step *step, void *const *changed, uint8_t *missing, events *out)
{
    prober *self = step->site->state;
    const weir_batch *tuples = step->inputs[TUPLES], *changes = step->inputs[CHANGES];
    void **sought = weir_map_find_all(&self->groups, step->scratch, weir_step_sought(step, TUPLES));
    const uint8_t *null_keys =
        step->site->node->join.null_safe ? NULL : weir_step_null_keys(step, TUPLES);
    bool any_missing = false;
    for (size_t i = 0, at = 0; i <= tuples->count; i++) {
        weir_time time = i < tuples->count ? tuples->times[i] : WEIR_TIME_MAX;
        for (; at < changes->count && changes->times[at] <= time; at++) {
            ((group *)changed[at])->rows += weir_batch_weight(changes, at);
            add_event(out, changed[at], weir_batch_weight(changes, at), at, WEIR_NO_SLOT);
        }
        if (i == tuples->count)
            break;
        group *own = sought[i];
        missing[i] = !own || own->rows == 0 || (null_keys && null_keys[i]);
        any_missing |= missing[i];
        add_event(out, missing[i] ? self->empty : own, 0, 0, (uint32_t)i);
    }
    return any_missing;
}

static void blank_out(weir_batch *results, size_t first, const uint8_t *missing)
{
    for (size_t c = first; c < results->column_count; c++) {
        uint8_t *nulls = weir_batch_nulls(results, c);
        for (size_t i = 0; i < results->count; i++)
            nulls[i] |= missing[i];
    }
}

static void step_probe(weir_step *step)
{
    prober *self = step->site->state;
    const weir_edge *edges = step->site->node->edges.items;
    weir_arena *scratch = step->scratch;
    weir_batch *tuples = step->inputs[TUPLES], *changes = step->inputs[CHANGES];
    size_t count = tuples->count + changes->count, carried = edges[TUPLES].carried_count;
    void **changed = weir_map_put_all(&self->groups, scratch, weir_step_sought(step, CHANGES));
    events made = {0, WEIR_TAKE(scratch, void *, count), WEIR_TAKE(scratch, int64_t, count),
                   WEIR_TAKE(scratch, uint32_t, count), WEIR_TAKE(scratch, uint32_t, count)};
    uint8_t *missing = WEIR_TAKE(scratch, uint8_t, tuples->count);
    bool any_missing = interleave(step, changed, missing, &made);

    weir_column *args =
        changes->count > 0 ? WEIR_TAKE(scratch, weir_column, edges[CHANGES].args.count) : NULL;
    for (size_t a = 0; args && a < edges[CHANGES].args.count; a++)
        args[a] = weir_column_gather(scratch, changes->columns[edges[CHANGES].keys.count + a],
                                     made.changes, count);
    step->output = weir_step_extend(step, TUPLES);
    weir_fold_rows rows = {count, made.groups, made.weights, args, NULL, made.after, step->output};
    weir_folder_apply(self->folder, &rows, scratch);
    if (any_missing)
        blank_out(step->output, carried, missing);
    weir_folder_drop_empty(self->folder, &self->groups, changed, changes->count);
}

const weir_operator weir_operator_probe = {
    .state_size = sizeof(prober), .step = step_probe, .start = start};
