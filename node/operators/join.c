/* The join of two relations on equal keys, inner or left. Each change on one side meets what the
 * other side holds for its key. A left side that is only passing is not kept. */
#include "node/operators/changes.h"
#include "node/state/bag.h"
#include "node/state/tracking.h"

enum { LEFT, RIGHT };
enum { LOOK_AHEAD = 16 };

/* Well short of where counting the rows could overflow. */
#define MOST_COPIES (INT64_C(1) << 48)

/* The rows of one key. Where the left side is only passing, it ends before `left`. */
typedef struct {
    weir_bag right, left;
} match;

typedef struct {
    weir_map matches, rows[2];
} join;

/* One side's input to a step. */
typedef struct {
    const weir_batch *batch;
    void **matches; /* by row; NULL where a passing row has none */
    const weir_text *rows;
    const uint8_t *unmatchable; /* by row, if any has a NULL key */
} side;

typedef struct {
    join *state;
    const weir_node *node;
    side sides[2];
    weir_changes changes;
} joiner;

static void refuse_row(void *context, void *payload, weir_time copies, weir_wire *value)
{
    (void)context, (void)payload, (void)copies;
    weir_wire_fail(value, "a join has rows of a side that it does not keep");
}

static void start(const weir_site *site)
{
    join *self = site->state;
    bool passing = site->node->join.passing;
    const weir_rows_home homes[] = {{&self->matches, offsetof(match, left), .edge = LEFT,
                                     .codec.load = passing ? refuse_row : NULL},
                                    {&self->matches, offsetof(match, right), .edge = RIGHT}};
    weir_map_init(&self->matches, site->pool, passing ? offsetof(match, left) : sizeof(match));
    for (size_t e = LEFT; e <= RIGHT; e++) {
        weir_map_init(&self->rows[e], site->pool, sizeof(weir_bag_row));
        weir_map_track_rows(&self->rows[e], site->parts, homes[e]);
    }
}

static side prepare(join *self, const weir_step *step, size_t input, bool kept)
{
    const weir_node *node = step->site->node;
    const weir_batch *batch = step->inputs[input];
    weir_keys keys = weir_step_sought(step, input);
    side prepared = {.batch = batch};
    if (kept) {
        prepared.matches = weir_map_put_all(&self->matches, step->scratch, keys);
        prepared.rows = weir_step_carried(step, input);
    } else {
        prepared.matches = weir_map_find_all(&self->matches, step->scratch, keys);
    }
    if (!node->join.null_safe)
        prepared.unmatchable = weir_step_null_keys(step, input);
    return prepared;
}

static match *match_of(const side *self, size_t row)
{
    return self->unmatchable && self->unmatchable[row] ? NULL : self->matches[row];
}

static void add_pair(joiner *self, weir_time time, weir_text left, int64_t left_weight,
                     weir_text right, int64_t right_weight)
{
    int64_t weight;
    if (WEIR_UNLIKELY(__builtin_mul_overflow(left_weight, right_weight, &weight) ||
                      weight > MOST_COPIES || weight < -MOST_COPIES)) {
        weir_changes_reserve(&self->changes, MOST_COPIES);
        return;
    }
    weir_changes_add_pair(&self->changes, time, weight, right, (union weir_half){.stored = left});
}

static void change_left(joiner *self, size_t row)
{
    const side *own = &self->sides[LEFT];
    weir_time time = own->batch->times[row];
    int64_t weight = weir_batch_weight(own->batch, row);
    weir_text left = own->rows[row];
    match *key = match_of(own, row);
    /* A row that can match nothing is still in an outer join's contents. */
    if (key || (self->node->join.outer && self->state->rows[LEFT].tracking))
        weir_bag_add(&((match *)own->matches[row])->left, &self->state->rows[LEFT], left, weight);
    if (key) {
        WEIR_BAG_EACH (right, &key->right)
            add_pair(self, time, left, weight, weir_map_key(&self->state->rows[RIGHT], right),
                     right->weight);
    }
    if (self->node->join.outer && (!key || key->right.weight == 0))
        add_pair(self, time, left, weight, (weir_text){0}, 1);
}

static void pass_left(joiner *self, size_t row)
{
    const side *own = &self->sides[LEFT];
    weir_time time = own->batch->times[row];
    int64_t weight = weir_batch_weight(own->batch, row);
    union weir_half left = {.row = (uint32_t)row};
    const match *key = match_of(own, row);
    if (key && key->right.weight != 0) {
        WEIR_BAG_EACH (right, &key->right)
            weir_changes_repeat(&self->changes, right->weight, time, weight,
                                weir_map_key(&self->state->rows[RIGHT], right), left);
    } else if (self->node->join.outer) {
        weir_changes_add_pair(&self->changes, time, weight, (weir_text){0}, left);
    }
}

static void change_right(joiner *self, size_t row)
{
    const side *own = &self->sides[RIGHT];
    weir_time time = own->batch->times[row];
    int64_t weight = weir_batch_weight(own->batch, row);
    match *key = match_of(own, row);
    if (!key)
        return;
    weir_bag *rights = &key->right;
    int was_empty = rights->weight == 0;
    weir_bag_add(rights, &self->state->rows[RIGHT], own->rows[row], weight);
    if (self->node->join.passing)
        return;
    int padding = self->node->join.outer ? (rights->weight == 0) - was_empty : 0;
    WEIR_BAG_EACH (left, &key->left) {
        weir_text stored = weir_map_key(&self->state->rows[LEFT], left);
        add_pair(self, time, stored, left->weight, own->rows[row], weight);
        if (padding)
            add_pair(self, time, stored, left->weight, (weir_text){0}, padding);
    }
}

/* Does the instant that the rows from at[] on begin with, and moves past it. Left rows go before
 * the right side changes and come after, so that no pair is made only to be taken back. */
static void join_instant(joiner *self, size_t *at, weir_time time)
{
    const weir_batch *lefts = self->sides[LEFT].batch, *rights = self->sides[RIGHT].batch;
    bool passing = self->node->join.passing;
    size_t end = at[LEFT];
    for (; end < lefts->count && lefts->times[end] == time; end++)
        if (!passing && weir_batch_weight(lefts, end) < 0 && !self->changes.step->failed)
            change_left(self, end);
    for (; at[RIGHT] < rights->count && rights->times[at[RIGHT]] == time; at[RIGHT]++)
        if (!self->changes.step->failed)
            change_right(self, at[RIGHT]);
    for (; at[LEFT] < end && !self->changes.step->failed; at[LEFT]++) {
        if (passing)
            pass_left(self, at[LEFT]);
        else if (weir_batch_weight(lefts, at[LEFT]) > 0)
            change_left(self, at[LEFT]);
    }
}

/* In a large table, the row of a key is one more wait for memory. */
WEIR_INLINE void fetch_right(const match *key)
{
    const weir_bag_row *row = key ? (weir_bag_row *)key->right.rows.first : NULL;
    if (row) {
        __builtin_prefetch((const weir_map_entry *)row - 1);
        __builtin_prefetch(row + 1);
    }
}

/* The usual step of a stream that looks a table up: the table stands still, and no key has more
 * than one row. Returns false, having added nothing, for any other. */
static bool look_up(joiner *self)
{
    const side left = self->sides[LEFT];
    const weir_batch batch = *left.batch;
    const weir_map rights = self->state->rows[RIGHT];
    bool outer = self->node->join.outer;
    if (!self->node->join.passing || self->sides[RIGHT].batch->count > 0 ||
        batch.count > self->changes.capacity)
        return false;
    weir_changes made = self->changes; /* which no store can alias */
    for (size_t row = 0; row < batch.count; row++) {
        if (row + LOOK_AHEAD < batch.count)
            fetch_right(left.matches[row + LOOK_AHEAD]);
        const match *key = match_of(&left, row);
        const weir_hook *only = key ? key->right.rows.first : NULL;
        if (only && (only->next || key->right.weight != 1))
            return false;
        made.times[made.count] = batch.times[row];
        made.weights[made.count] = weir_batch_weight(&batch, row);
        made.stored[made.count] = only ? weir_map_key(&rights, only) : (weir_text){0};
        made.halves[made.count].row = (uint32_t)row;
        made.count += only || outer;
    }
    self->changes.count = made.count;
    return true;
}

static void join_instants(joiner *self, weir_step *step)
{
    for (size_t at[2] = {0, 0}; !step->failed;) {
        weir_time time = weir_step_next_time(step, at);
        if (time == WEIR_TIME_MAX)
            break;
        join_instant(self, at, time);
        if (self->changes.count >= 8 * step->site->batch_rows) {
            step->through = time;
            break;
        }
    }
}

static void drop_empty(const joiner *self, const side *own)
{
    for (size_t row = 0; row < own->batch->count; row++) {
        match *key = own->matches[row];
        if (!weir_map_is_removed(key) && !key->right.rows.first &&
            (self->node->join.passing || !key->left.rows.first))
            weir_map_remove(&self->state->matches, key);
    }
}

static void give(const joiner *self, weir_step *step)
{
    const weir_edge *edges = self->node->edges.items;
    size_t left_count = edges[LEFT].carried_count;
    if (!weir_changes_begin(&self->changes))
        return;
    if (self->node->join.passing)
        weir_changes_gather(&self->changes, 0, left_count, step->inputs[LEFT],
                            edges[LEFT].keys.count);
    else
        weir_changes_decode_halves(&self->changes, 0, left_count);
    weir_changes_decode(&self->changes, left_count, edges[RIGHT].carried_count, NULL);
}

static void step_join(weir_step *step)
{
    joiner self = {.state = step->site->state, .node = step->site->node, .changes.step = step};
    self.sides[RIGHT] = prepare(self.state, step, RIGHT, true);
    self.sides[LEFT] = prepare(self.state, step, LEFT, !self.node->join.passing);
    weir_changes_reserve(&self.changes,
                         WEIR_MIN(step->inputs[LEFT]->count, 2 * (size_t)WEIR_BATCH_ROWS));
    if (!look_up(&self))
        join_instants(&self, step);
    give(&self, step);

    drop_empty(&self, &self.sides[RIGHT]);
    if (!self.node->join.passing)
        drop_empty(&self, &self.sides[LEFT]);
    weir_map_sweep(&self.state->matches);
    weir_map_sweep(&self.state->rows[LEFT]);
    weir_map_sweep(&self.state->rows[RIGHT]);
}

static void add_pairs(joiner *self, const match *key)
{
    const weir_map *rows = self->state->rows;
    WEIR_BAG_EACH (left, &key->left) {
        weir_text stored = weir_map_key(&rows[LEFT], left);
        WEIR_BAG_EACH (right, &key->right)
            add_pair(self, 0, stored, left->weight, weir_map_key(&rows[RIGHT], right),
                     right->weight);
        if (self->node->join.outer && key->right.weight == 0)
            add_pair(self, 0, stored, left->weight, (weir_text){0}, 1);
    }
}

static void contents(weir_step *step)
{
    joiner self = {.state = step->site->state, .node = step->site->node, .changes.step = step};
    size_t at = 0;
    for (const match *key; !step->failed && (key = weir_map_next(&self.state->matches, &at));)
        add_pairs(&self, key);
    give(&self, step);
}

const weir_operator weir_operator_join = {
    .state_size = sizeof(join), .step = step_join, .start = start, .contents = contents};
