/* The aggregate of each session. A group falls due when its key has been quiet for the gap, and
 * then gives one tuple. */
#include "core/time.h"
#include "node/operators/folds/folder.h"
#include "node/state/agenda.h"

typedef struct {
    weir_agenda groups;
    weir_folder *folder;
    weir_time last_due; /* of any session */
} sessions;

/* The groups that a step has closed. */
typedef WEIR_LIST(void *) closed_groups;

static void start(const weir_site *site)
{
    sessions *self = site->state;
    self->folder = weir_folder_new(site, sizeof(weir_agenda_item), WEIR_LEAVE_NEVER);
    weir_map_init(&self->groups.keys, site->pool, weir_folder_payload_size(self->folder));
    self->last_due = WEIR_TIME_MIN;
    weir_folder_track(self->folder, site, &self->groups.keys, weir_agenda_codec(&self->groups));
    weir_parts_add_number(site->parts, &self->last_due);
}

static void close_due(sessions *self, weir_time through, weir_arena *scratch, closed_groups *closed)
{
    for (void *group; (group = weir_agenda_take(&self->groups, through));)
        WEIR_PUSH(scratch, *closed, group);
}

static void give(sessions *self, weir_step *step, closed_groups closed)
{
    weir_folder_give(self->folder, step, &self->groups.keys, closed.items, closed.count);
    for (size_t i = 0; i < closed.count; i++)
        step->output->times[i] = ((weir_agenda_item *)closed.items[i])->due;
    weir_folder_clear(self->folder, closed.items, closed.count);
    weir_map_sweep(&self->groups.keys);
}

static void add_rows(sessions *self, const weir_step *step, closed_groups *closed)
{
    const weir_time *times = step->inputs[0]->times;
    weir_keys keys = weir_step_sought(step, 0);
    for (size_t from = 0; from < keys.count; from += WEIR_FOLD_RUN) {
        void *groups[WEIR_FOLD_RUN];
        size_t count = WEIR_MIN(keys.count - from, (size_t)WEIR_FOLD_RUN);
        weir_map_put_owned(&self->groups.keys, 0, weir_keys_slice(keys, from, count), groups, NULL);
        for (size_t i = 0; i < count; i++) {
            close_due(self, times[from + i], step->scratch, closed);
            weir_time due = weir_time_add(times[from + i], step->site->node->window.range_ns);
            self->last_due = WEIR_MIN(due, WEIR_TIME_MAX - 1);
            groups[i] = weir_agenda_next(&self->groups, groups, i, count);
            weir_agenda_set(&self->groups, groups[i], self->last_due);
        }
        weir_folder_add(self->folder, step, from, count, groups);
    }
}

static void step_sessions(weir_step *step)
{
    sessions *self = step->site->state;
    closed_groups closed = {0};
    add_rows(self, step, &closed);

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
