/* The aggregates whose groups fill up, fall due, and then give one tuple each: the slices of a
 * window, and sessions. */
#include "core/time.h"
#include "node/operators/changes.h"
#include "node/operators/folds.h"
#include "node/state/list.h"
#include "node/state/map.h"

typedef struct {
    weir_hook hook;
    weir_time due;
    bool open;
} group;

typedef struct {
    weir_map groups;
    weir_list by_due;
    weir_folder *folder;
    weir_slice slice;   /* the last tuple's */
    weir_time last_due; /* of any session */
} periods;

/* The groups that a step has closed. */
typedef WEIR_LIST(void *) closed_groups;

static weir_time save_due(void *context, void *payload, weir_saving *saving)
{
    (void)context, (void)saving;
    return ((const group *)payload)->due;
}

static void load_due(void *context, void *payload, weir_time due, weir_wire *value)
{
    (void)value;
    group *own = payload;
    if (own->open)
        return;
    *own = (group){.due = due, .open = true};
    weir_list_append(&((periods *)context)->by_due, &own->hook);
}

static void start(const weir_site *site)
{
    periods *self = site->state;
    self->folder = weir_folder_new(site, sizeof(group), WEIR_LEAVE_NEVER);
    weir_map_init(&self->groups, site->pool, weir_folder_payload_size(self->folder));
    self->slice.last = self->last_due = WEIR_TIME_MIN;
    weir_folder_track(self->folder, site, &self->groups,
                      (weir_payload_codec){self, save_due, load_due, .ordered = true});
    weir_parts_add_number(site->parts, &self->last_due);
}

static void close_due(periods *self, weir_time through, weir_arena *scratch, closed_groups *closed)
{
    size_t before = closed->count;
    for (group *first; (first = (group *)self->by_due.first) && first->due <= through;) {
        weir_list_remove(&self->by_due, &first->hook);
        WEIR_PUSH(scratch, *closed, first);
    }
    if (closed->count > before)
        weir_map_remove_all(&self->groups, closed->items + before, closed->count - before);
}

static void fold(periods *self, const weir_step *step, void *const *groups)
{
    const weir_batch *batch = step->inputs[0];
    weir_fold_rows rows = {.count = batch->count,
                           .groups = groups,
                           .weights = batch->weights,
                           .args = batch->columns + step->site->node->edges.items[0].keys.count};
    if (batch->count > 0)
        weir_folder_apply(self->folder, &rows, step->scratch);
}

static void give(periods *self, weir_step *step, closed_groups closed)
{
    weir_changes changes = {.step = step};
    weir_changes_reserve(&changes, closed.count);
    for (size_t i = 0; i < closed.count; i++)
        weir_changes_add(&changes, ((group *)closed.items[i])->due, 1,
                         weir_map_key(&self->groups, closed.items[i]));
    if (weir_changes_begin(&changes)) {
        weir_changes_decode(&changes, 0, step->site->node->edges.items[0].keys.count, NULL);
        weir_folder_results(self->folder, closed.items, step->output, step->scratch);
    }
    weir_folder_clear(self->folder, closed.items, closed.count);
    weir_map_sweep(&self->groups);
}

/* A group belongs to its slice, so one pass serves a batch however many slices it spans. */
static void step_slices(weir_step *step)
{
    periods *self = step->site->state;
    const weir_batch *batch = step->inputs[0];
    weir_time *dues = WEIR_TAKE(step->scratch, weir_time, batch->count);
    for (size_t i = 0; i < batch->count;) {
        if (batch->times[i] > self->slice.last)
            self->slice = weir_window_slice(&step->site->node->window, batch->times[i]);
        weir_time due = self->slice.last;
        size_t end = weir_batch_after(batch, i, due);
#pragma GCC unroll 8
        for (; i < end; i++)
            dues[i] = due;
    }
    size_t known = self->groups.count;
    uint32_t *fresh = WEIR_TAKE(step->scratch, uint32_t, batch->count);
    void **groups = weir_map_put_noting(&self->groups, step->scratch, dues, weir_step_keys(step, 0),
                                        batch->count, fresh);
    for (size_t i = 0; i < self->groups.count - known; i++) {
        group *own = groups[fresh[i]];
        *own = (group){.due = dues[fresh[i]], .open = true};
        weir_list_append(&self->by_due, &own->hook);
    }
    fold(self, step, groups);

    closed_groups closed = {0};
    close_due(self, step->through, step->scratch, &closed);
    give(self, step, closed);
}

static void step_sessions(weir_step *step)
{
    periods *self = step->site->state;
    const weir_batch *batch = step->inputs[0];
    weir_keys keys = weir_step_keys(step, 0);
    void **groups = WEIR_TAKE(step->scratch, void *, batch->count);
    closed_groups closed = {0};
    for (size_t i = 0; i < batch->count; i++) {
        close_due(self, batch->times[i], step->scratch, &closed);
        group *own = groups[i] = weir_map_put(&self->groups, 0, keys.texts[i], keys.hashes[i]);
        if (own->open)
            weir_list_remove(&self->by_due, &own->hook);
        weir_time due = weir_time_add(batch->times[i], step->site->node->window.range_ns);
        self->last_due = WEIR_MIN(due, WEIR_TIME_MAX - 1);
        *own = (group){.due = self->last_due, .open = true};
        weir_list_append(&self->by_due, &own->hook);
    }
    fold(self, step, groups);

    /* The stream ends with its last session, which is known once every tuple is in. */
    if (step->through >= step->end) {
        step->through = WEIR_TIME_MAX;
        step->end = WEIR_MAX(step->end, self->last_due);
    } else {
        step->end = WEIR_TIME_MAX;
    }
    close_due(self, step->through, step->scratch, &closed);
    give(self, step, closed);
}

const weir_operator weir_operator_slices = {
    .state_size = sizeof(periods), .takes_pieces = true, .step = step_slices, .start = start};
const weir_operator weir_operator_session = {
    .state_size = sizeof(periods), .takes_pieces = true, .step = step_sessions, .start = start};
