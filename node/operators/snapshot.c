/* RSTREAM: keeps a relation, and gives all of it at each move of a period, or at each tick of a
 * second input. With both, the first tick is when the periods begin. */
#include "core/time.h"
#include "node/operators/changes.h"
#include "node/state/bag.h"
#include "node/state/tracking.h"

typedef struct {
    weir_bag relation;
    weir_map rows;
    int64_t begun;  /* 0 or 1 */
    weir_time next; /* the first instant that is still to be looked at */
} snapshot;

static void start(const weir_site *site)
{
    snapshot *self = site->state;
    weir_map_init(&self->rows, site->pool, sizeof(weir_bag_row));
    self->next = WEIR_TIME_STATIC + 1;
    weir_map_track_rows(&self->rows, site->parts, (weir_rows_home){.alone = &self->relation});
    weir_parts_add_number(site->parts, &self->begun);
    weir_parts_add_number(site->parts, &self->next);
}

static weir_time first_from(const weir_batch *batch, weir_time time)
{
    size_t at = weir_batch_after(batch, 0, time - 1);
    return at < batch->count ? batch->times[at] : WEIR_TIME_MAX;
}

/* When there may next be something to give. While the relation is empty, periods cost nothing. */
static weir_time next_due(snapshot *self, const weir_step *step, size_t applied)
{
    const weir_window *period = &step->site->node->window;
    const weir_batch *changes = step->inputs[0], *ticks = step->inputs[step->input_count - 1];
    if (!period->slide_ns)
        return first_from(ticks, self->next);
    if (!self->begun) {
        weir_time first = first_from(ticks, self->next);
        if (first == WEIR_TIME_MAX)
            return first;
        self->begun = 1;
        self->next = first;
    }
    weir_time from = self->next;
    if (!self->relation.rows.first)
        from = WEIR_MAX(from, applied < changes->count ? changes->times[applied] : WEIR_TIME_MAX);
    weir_time due = weir_window_next_move(period, from);
    return due >= from ? due : WEIR_TIME_MAX;
}

static void step_snapshot(weir_step *step)
{
    snapshot *self = step->site->state;
    const weir_batch *batch = step->inputs[0];
    weir_keys rows = weir_keys_hash(step->scratch, weir_step_carried(step, 0), batch->count);
    weir_changes changes = {.step = step};
    for (size_t at = 0; !step->failed;) {
        weir_time due = next_due(self, step, at);
        for (; at < batch->count && batch->times[at] <= due; at++) {
            weir_map_warm(&self->rows, NULL, (uintptr_t)&self->relation, &rows, at);
            weir_bag_add_hashed(&self->relation, &self->rows, rows.texts[at], rows.hashes[at],
                                weir_batch_weight(batch, at));
        }
        if (due > step->through || due > step->end || due == WEIR_TIME_MAX)
            break;
        WEIR_BAG_EACH (row, &self->relation)
            weir_changes_repeat(&changes, row->weight, due, 1, weir_map_key(&self->rows, row),
                                (union weir_half){.row = 0});
        self->next = due + 1;
        if (changes.count >= step->site->batch_rows) {
            step->through = due;
            break;
        }
    }
    self->next = WEIR_MAX(self->next, weir_time_add(step->through, 1));
    weir_changes_finish(&changes);
    weir_map_sweep(&self->rows);
}

static void skip_to(const weir_site *site, weir_time time)
{
    snapshot *self = site->state;
    self->begun = 1;
    self->next = weir_time_add(time, 1);
}

const weir_operator weir_operator_snapshot = {
    .state_size = sizeof(snapshot), .step = step_snapshot, .start = start, .skip_to = skip_to};
