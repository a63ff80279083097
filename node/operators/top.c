/* The first n rows of each key. A row is stored with its sort keys first, so that the order of its
 * bytes is its rank.
 *
 * A row that is not among the first, the leaders, may be needed once others have left. So all are
 * kept, unless none ever leaves or all leave together. */
#include "node/operators/changes.h"
#include "node/state/ranks.h"
#include "node/state/tracking.h"

typedef struct {
    weir_ranks ranks;
    weir_rank *cut; /* the last leader as of the last instant, which may be shown only in part */
    bool touched;
} group;

typedef struct {
    weir_map groups, rows;
    bool only_leaders; /* are kept */
    bool unsettled;    /* it has been loaded with rows that other instances showed, or did not */
} top;

/* A row whose share of the top may have changed. */
typedef struct {
    group *owner;
    weir_rank *row;
} suspect;

typedef struct {
    top *state;
    weir_step *step;
    WEIR_LIST(group *) groups; /* those that this instant has touched */
    WEIR_LIST(suspect) suspects;
    weir_changes changes;
} ranker;

static void start(const weir_site *site)
{
    top *self = site->state;
    self->only_leaders = weir_top_keeps_only_leaders(site->node);
    weir_map_init(&self->groups, site->pool, sizeof(group));
    weir_map_init(&self->rows, site->pool, sizeof(weir_rank));
    weir_map_track_rows(&self->rows, site->parts,
                        (weir_rows_home){&self->groups, offsetof(group, ranks), .ranked = true});
}

static void suspect_row(ranker *self, group *owner, weir_rank *row)
{
    if (row && !row->touched && (row->leading || row->shown)) {
        row->touched = true;
        WEIR_PUSH(self->step->scratch, self->suspects, (suspect){owner, row});
    }
}

static int64_t due_copies(const group *own, const weir_rank *row, int64_t limit)
{
    int64_t excess = row == own->cut ? WEIR_MAX(own->ranks.leading_weight - limit, 0) : 0;
    return row->leading ? row->weight - excess : 0;
}

static void balance(ranker *self, group *own)
{
    weir_map *rows = &self->state->rows;
    int64_t limit = self->step->site->node->top.limit;
    for (weir_rank *moved; (moved = weir_ranks_balance(&own->ranks, rows, limit));)
        suspect_row(self, own, moved);
    if (self->state->only_leaders && own->ranks.rest.count > 0)
        weir_ranks_drop_rest(&own->ranks, rows);
}

static void close_instant(ranker *self, weir_time time)
{
    const weir_node *node = self->step->site->node;
    weir_map *rows = &self->state->rows;
    for (size_t i = 0; i < self->groups.count; i++) {
        group *own = self->groups.items[i];
        balance(self, own);
        suspect_row(self, own, own->cut);
        own->cut = weir_ranks_last_leader(&own->ranks);
        suspect_row(self, own, own->cut);
        own->touched = false;
    }
    for (size_t i = 0; i < self->suspects.count; i++) {
        const group *own = self->suspects.items[i].owner;
        weir_rank *row = self->suspects.items[i].row;
        int64_t shown = due_copies(own, row, node->top.limit);
        if (shown != row->shown) {
            weir_changes_add(&self->changes, time, shown - row->shown, weir_map_key(rows, row));
            weir_map_touch(rows, row);
        }
        row->shown = shown;
        row->touched = false;
    }
    self->groups.count = self->suspects.count = 0;
}

static void drop_empty(top *self, void *const *groups, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        group *own = groups[i];
        if (!weir_map_is_removed(own) && own->ranks.weight == 0) {
            weir_ranks_clear(&own->ranks, &self->rows);
            weir_map_remove(&self->groups, own);
        }
    }
    weir_map_sweep(&self->groups);
    weir_map_sweep(&self->rows);
}

static group *owner_of(const weir_rank *row)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a row's owner is the address of its ranks. */
    return (group *)(uintptr_t)weir_map_owner(row);
}

static void loaded(const weir_site *site, weir_time done, weir_arena *scratch)
{
    (void)done, (void)scratch;
    top *self = site->state;
    size_t at = 0;
    for (group *own; (own = weir_map_next(&self->groups, &at));) {
        while (weir_ranks_balance(&own->ranks, &self->rows, site->node->top.limit))
            continue;
        own->cut = weir_ranks_last_leader(&own->ranks);
    }
    /* Only the rows of a top with no key are ever parted from each other. */
    at = site->node->edges.items[0].keys.count > 0 ? SIZE_MAX : 0;
    for (const weir_rank *row; (row = weir_map_next(&self->rows, &at));)
        self->unsettled |= row->shown != due_copies(owner_of(row), row, site->node->top.limit);
}

static void settle(ranker *self)
{
    size_t at = 0;
    for (weir_rank *row; (row = weir_map_next(&self->state->rows, &at));)
        suspect_row(self, owner_of(row), row);
    close_instant(self, self->step->done + 1);
    self->state->unsettled = false;
}

static void touch(ranker *self, group *own)
{
    if (!own->touched)
        WEIR_PUSH(self->step->scratch, self->groups, own);
    own->touched = true;
}

static void add(ranker *self, group *own, weir_text row, uint64_t hash, int64_t weight)
{
    touch(self, own);
    suspect_row(self, own, weir_ranks_add(&own->ranks, &self->state->rows, row, hash, weight));
}

/* Adds a row to a group that has only leaders, unless there are enough before it. */
static void offer(ranker *self, group *own, weir_text row, int64_t weight)
{
    const weir_rank *last = weir_ranks_last_leader(&own->ranks);
    if (last && own->ranks.leading_weight >= self->step->site->node->top.limit &&
        weir_text_compare(row, weir_map_key(&self->state->rows, last)) > 0)
        return;
    add(self, own, row, weir_key_hash(row), weight);
    balance(self, own);
}

/* A window gives the rows that leave before those that enter. The first takes the rest with it. */
static void empty(ranker *self, group *own)
{
    if (own->ranks.weight == 0)
        return;
    balance(self, own);
    for (const weir_rank *last; (last = weir_ranks_last_leader(&own->ranks));) {
        weir_text row = weir_map_key(&self->state->rows, last);
        add(self, own, row, weir_key_hash(row), -last->weight);
    }
}

static bool ends_instant(const weir_batch *batch, size_t row)
{
    return row + 1 == batch->count || batch->times[row + 1] != batch->times[row];
}

static weir_text *encode(const weir_step *step, size_t from, size_t count)
{
    const weir_node *node = step->site->node;
    const weir_batch *batch = step->inputs[0];
    size_t width = node->columns.count;
    weir_column *columns = WEIR_TAKE(step->scratch, weir_column, width);
    for (size_t c = 0; c < width; c++)
        columns[c] = weir_column_slice(batch->columns[batch->column_count - width + c], from);
    return weir_key_encode(step->scratch, columns, node->top.descending, width, count);
}

static void keep_all(ranker *self, void *const *groups)
{
    const weir_batch *batch = self->step->inputs[0];
    weir_keys rows =
        weir_keys_hash(self->step->scratch, encode(self->step, 0, batch->count), batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        weir_map_warm(&self->state->rows, groups, offsetof(group, ranks), &rows, i);
        add(self, groups[i], rows.texts[i], rows.hashes[i], weir_batch_weight(batch, i));
        if (ends_instant(batch, i))
            close_instant(self, batch->times[i]);
    }
}

static void keep_leaders(ranker *self, void *const *groups)
{
    const weir_batch *batch = self->step->inputs[0];
    const weir_text *rows = NULL;
    for (size_t i = 0, first = 0; i < batch->count; i++) {
        int64_t weight = weir_batch_weight(batch, i);
        if (weight > 0 && !rows) {
            first = i;
            rows = encode(self->step, first, batch->count - first);
        }
        if (weight > 0)
            offer(self, groups[i], rows[i - first], weight);
        else if (weight < 0)
            empty(self, groups[i]);
        if (ends_instant(batch, i))
            close_instant(self, batch->times[i]);
    }
}

static void step_top(weir_step *step)
{
    ranker self = {.state = step->site->state, .step = step, .changes.step = step};
    const weir_node *node = step->site->node;
    void **groups = weir_map_put_all(&self.state->groups, step->scratch, weir_step_sought(step, 0));
    if (self.state->unsettled)
        settle(&self);
    (self.state->only_leaders ? keep_leaders : keep_all)(&self, groups);
    if (weir_changes_begin(&self.changes))
        weir_changes_decode(&self.changes, 0, node->columns.count, node->top.descending);
    drop_empty(self.state, groups, step->inputs[0]->count);
}

static void contents(weir_step *step)
{
    const top *self = step->site->state;
    const weir_node *node = step->site->node;
    weir_changes changes = {.step = step};
    size_t at = 0;
    for (const weir_rank *row; (row = weir_map_next(&self->rows, &at));)
        if (row->shown)
            weir_changes_add(&changes, 0, row->shown, weir_map_key(&self->rows, row));
    if (weir_changes_begin(&changes))
        weir_changes_decode(&changes, 0, node->columns.count, node->top.descending);
}

const weir_operator weir_operator_top = {.state_size = sizeof(top),
                                         .step = step_top,
                                         .start = start,
                                         .contents = contents,
                                         .loaded = loaded};
