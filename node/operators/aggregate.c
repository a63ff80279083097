/* The aggregate of a relation. At each instant, every group that has changed takes back its old
 * result and gives its new one. */
#include "node/operators/folds/folder.h"
#include "node/state/map.h"

typedef struct {
    weir_fold_group base; /* it is kept while its result is in the output relation */
    /* While an instant is planned: 1 + the last row that touches it, and its old result's slot. */
    uint32_t last_row, old_slot;
} group;

typedef struct {
    weir_map groups;
    weir_folder *folder;
} aggregate;

static void start(const weir_site *site)
{
    aggregate *self = site->state;
    self->folder =
        weir_folder_new(site, sizeof(group), weir_leaving_of(&site->node->edges.items[0]));
    weir_map_init(&self->groups, site->pool, weir_folder_payload_size(self->folder));
    weir_folder_track(self->folder, site, &self->groups, weir_fold_group_codec);
}

/* Where the results go. Each has a slot, which says what row of the input gives its time and key.
 */
typedef struct {
    uint32_t *before, *after; /* by row */
    size_t count;
    uint32_t *rows, *replaces; /* by slot; the second is the old result that a new one replaces */
    int64_t *weights;
} layout;

static uint32_t add_slot(layout *self, size_t row, int64_t weight, uint32_t replaces)
{
    self->rows[self->count] = (uint32_t)row;
    self->weights[self->count] = weight;
    self->replaces[self->count] = replaces;
    return (uint32_t)self->count++;
}

/* Asks for each group's result before the instant's first row of it, and after its last. */
static void plan_instant(layout *self, const weir_batch *batch, void *const *groups, size_t from,
                         size_t to, bool sticky)
{
    for (size_t i = from; i < to; i++) {
        group *own = groups[i];
        self->before[i] = WEIR_NO_SLOT;
        if (own->last_row == 0)
            own->old_slot = self->before[i] =
                own->base.kept ? add_slot(self, i, -1, WEIR_NO_SLOT) : WEIR_NO_SLOT;
        own->last_row = (uint32_t)i + 1;
        own->base.rows += weir_batch_weight(batch, i);
    }
    for (size_t i = from; i < to; i++) {
        group *own = groups[i];
        self->after[i] = WEIR_NO_SLOT;
        if (own->last_row != i + 1)
            continue;
        own->last_row = 0;
        own->base.kept = own->base.rows > 0 || (sticky && own->base.kept);
        if (own->base.kept)
            self->after[i] = add_slot(self, i, 1, own->old_slot);
    }
}

static layout plan(const weir_step *step, void *const *groups)
{
    const weir_batch *batch = step->inputs[0];
    size_t count = batch->count;
    layout self = {WEIR_TAKE(step->scratch, uint32_t, count),
                   WEIR_TAKE(step->scratch, uint32_t, count),
                   0,
                   WEIR_TAKE(step->scratch, uint32_t, 2 * count),
                   WEIR_TAKE(step->scratch, uint32_t, 2 * count),
                   WEIR_TAKE(step->scratch, int64_t, 2 * count)};
    for (size_t from = 0, to = 1; from < count; from = to++) {
        while (to < count && batch->times[to] == batch->times[from])
            to++;
        plan_instant(&self, batch, groups, from, to, step->site->node->sticky);
    }
    return self;
}

WEIR_INLINE bool differ(const weir_column *column, size_t a, size_t b)
{
    if (column->storage == WEIR_STORE_INT && !column->nulls)
        return column->ints[a] != column->ints[b];
    return weir_column_compare(column, a, column, b) != 0;
}

static bool is_unchanged(const weir_batch *results, size_t key_count, size_t old, size_t fresh)
{
    for (size_t c = key_count; c < results->column_count; c++)
        if (differ(&results->columns[c], old, fresh))
            return false;
    return true;
}

/* Leaves out each pair of results that says nothing, so that what follows has less to do. */
static weir_batch *without_unchanged(weir_batch *results, const layout *slots, size_t key_count)
{
    for (size_t slot = 0; slot < slots->count; slot++) {
        uint32_t old = slots->replaces[slot];
        if (old != WEIR_NO_SLOT && is_unchanged(results, key_count, old, slot))
            slots->weights[old] = slots->weights[slot] = 0;
    }
    size_t count = 0;
    for (size_t slot = 0; slot < slots->count; slot++) {
        slots->rows[count] = (uint32_t)slot;
        count += slots->weights[slot] != 0;
    }
    if (count == slots->count)
        return weir_batch_retain(results);
    return count > 0 ? weir_batch_gather(results, slots->rows, count) : NULL;
}

static void step_aggregate(weir_step *step)
{
    aggregate *self = step->site->state;
    weir_batch *batch = step->inputs[0];
    size_t key_count = step->site->node->edges.items[0].keys.count;
    if (batch->count == 0)
        return;
    void **groups = weir_map_put_all(&self->groups, step->scratch, weir_step_sought(step, 0));
    layout slots = plan(step, groups);

    weir_batch *results = weir_batch_shell(step->site->schema.count, slots.count);
    results->weights = WEIR_TAKE(results->arena, int64_t, slots.count);
    for (size_t slot = 0; slot < slots.count; slot++) {
        results->times[slot] = batch->times[slots.rows[slot]];
        results->weights[slot] = slots.weights[slot];
    }
    for (size_t c = 0; c < key_count; c++)
        results->columns[c] =
            weir_column_gather(results->arena, batch->columns[c], slots.rows, slots.count);
    weir_batch_hold(results, batch);
    weir_fold_rows rows = {batch->count, groups,      batch->weights, batch->columns + key_count,
                           slots.before, slots.after, results};
    weir_folder_apply(self->folder, &rows, step->scratch);

    step->output = without_unchanged(results, &slots, key_count);
    weir_batch_release(&results);
    weir_folder_drop_empty(self->folder, &self->groups, groups, batch->count);
}

static void contents(weir_step *step)
{
    aggregate *self = step->site->state;
    void **groups = WEIR_TAKE(step->scratch, void *, self->groups.count);
    size_t at = 0, count = 0;
    for (group *own; (own = weir_map_next(&self->groups, &at));)
        if (own->base.kept)
            groups[count++] = own;
    weir_folder_give(self->folder, step, &self->groups, groups, count);
}

static void begin(const weir_site *site)
{
    aggregate *self = site->state;
    weir_text no_key = {"", 0};
    group *only = weir_map_put(&self->groups, 0, no_key, weir_key_hash(no_key));
    only->base.kept = true;
}

const weir_operator weir_operator_aggregate = {.state_size = sizeof(aggregate),
                                               .step = step_aggregate,
                                               .start = start,
                                               .contents = contents,
                                               .begin = begin};
