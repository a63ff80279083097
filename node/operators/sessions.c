/* The aggregate of each session. A group falls due when its key has been quiet for the gap, and
 * then gives one tuple. */
#include "core/time.h"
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
    weir_time last_due; /* of any session */
} sessions;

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
    weir_list_append(&((sessions *)context)->by_due, &own->hook);
}

static void start(const weir_site *site)
{
    sessions *self = site->state;
    self->folder = weir_folder_new(site, sizeof(group), WEIR_LEAVE_NEVER);
    weir_map_init(&self->groups, site->pool, weir_folder_payload_size(self->folder));
    self->last_due = WEIR_TIME_MIN;
    weir_folder_track(self->folder, site, &self->groups,
                      (weir_payload_codec){self, save_due, load_due, .ordered = true});
    weir_parts_add_number(site->parts, &self->last_due);
}

static void close_due(sessions *self, weir_time through, weir_arena *scratch, closed_groups *closed)
{
    for (group *first; (first = (group *)self->by_due.first) && first->due <= through;) {
        weir_list_remove(&self->by_due, &first->hook);
        weir_map_remove(&self->groups, first);
        WEIR_PUSH(scratch, *closed, first);
    }
}

static void give(sessions *self, weir_step *step, closed_groups closed)
{
    weir_folder_give(self->folder, step, &self->groups, closed.items, closed.count);
    for (size_t i = 0; i < closed.count; i++)
        step->output->times[i] = ((group *)closed.items[i])->due;
    weir_folder_clear(self->folder, closed.items, closed.count);
    weir_map_sweep(&self->groups);
}

static void step_sessions(weir_step *step)
{
    sessions *self = step->site->state;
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
    weir_folder_add(self->folder, step, 0, batch->count, groups);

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

const weir_operator weir_operator_session = {
    .state_size = sizeof(sessions), .takes_pieces = true, .step = step_sessions, .start = start};
