/* The first n rows of each key. A row is stored with its sort keys first, so that the order of its
 * bytes is its rank. */
#include "node/operators/changes.h"
#include "node/state/ranks.h"
#include "node/state/tracking.h"

typedef struct {
    weir_ranks ranks;
    weir_rank *cut; /* the last leader as of the last instant, which may be shown only in part */
    bool touched, dropped;
} group;

typedef struct {
    weir_map groups, rows;
    bool unsettled; /* it has been loaded with rows that other instances showed, or did not */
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

static void close_instant(ranker *self, weir_time time)
{
    const weir_node *node = self->step->site->node;
    weir_map *rows = &self->state->rows;
    for (size_t i = 0; i < self->groups.count; i++) {
        group *own = self->groups.items[i];
        for (weir_rank *moved; (moved = weir_ranks_balance(&own->ranks, rows, node->top.limit));)
            suspect_row(self, own, moved);
        suspect_row(self, own, own->cut);
        own->cut = weir_ranks_last_leader(&own->ranks);
        suspect_row(self, own, own->cut);
        own->touched = false;
        if (!weir_node_source(node)->retracts)
            weir_ranks_drop_rest(&own->ranks, rows);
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
        if (!own->dropped && own->ranks.weight == 0) {
            own->dropped = true;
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

static void step_top(weir_step *step)
{
    ranker self = {.state = step->site->state, .step = step, .changes.step = step};
    const weir_node *node = step->site->node;
    const weir_batch *batch = step->inputs[0];
    size_t count = batch->count, width = node->columns.count;
    void **groups = weir_map_put_all(&self.state->groups, step->scratch, weir_step_sought(step, 0));
    weir_text *encoded =
        weir_key_encode(step->scratch, batch->columns + batch->column_count - width,
                        node->top.descending, width, count);
    weir_keys rows = weir_keys_hash(step->scratch, encoded, count);
    weir_map_warm(&self.state->rows, groups, offsetof(group, ranks), rows);

    if (self.state->unsettled)
        settle(&self);
    for (size_t i = 0; i < count; i++) {
        group *own = groups[i];
        if (!own->touched)
            WEIR_PUSH(step->scratch, self.groups, own);
        own->touched = true;
        suspect_row(&self, own,
                    weir_ranks_add(&own->ranks, &self.state->rows, rows.texts[i], rows.hashes[i],
                                   weir_batch_weight(batch, i)));
        if (i + 1 == count || batch->times[i + 1] != batch->times[i])
            close_instant(&self, batch->times[i]);
    }
    if (weir_changes_begin(&self.changes))
        weir_changes_decode(&self.changes, 0, width, node->top.descending);
    drop_empty(self.state, groups, count);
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
