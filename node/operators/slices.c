/* The aggregate of each slice of a window. A group belongs to its slice, whose last instant is its
 * owner in the map. At that instant it gives one tuple, and is gone. */
#include <stdlib.h>

#include "node/operators/folds/folder.h"

typedef struct {
    weir_map groups;
    weir_folder *folder;
    void **by_due; /* all the groups */
    size_t capacity;
    weir_slice slice; /* the last tuple's */
    int64_t unused;   /* snapshots have a part for it */
} slices;

static weir_time due_of(const void *group)
{
    return (weir_time)weir_map_owner(group);
}

static weir_time save_due(void *context, void *group, weir_saving *saving)
{
    (void)context, (void)saving;
    return due_of(group);
}

static void start(const weir_site *site)
{
    slices *self = site->state;
    self->folder = weir_folder_new(site, 0, WEIR_LEAVE_NEVER);
    weir_map_init(&self->groups, site->pool, weir_folder_payload_size(self->folder));
    self->slice.last = self->unused = WEIR_TIME_MIN;
    weir_folder_track(self->folder, site, &self->groups, (weir_payload_codec){.save = save_due});
    weir_parts_add_number(site->parts, &self->unused);
}

static void make_room(slices *self, size_t count)
{
    if (count <= self->capacity && self->by_due)
        return;
    size_t capacity = WEIR_MAX(count + 1, 2 * self->capacity);
    self->by_due = weir_pool_resize(self->groups.pool, self->by_due,
                                    self->capacity * sizeof(void *), capacity * sizeof(void *));
    self->capacity = capacity;
}

static int compare_dues(const void *a, const void *b)
{
    return WEIR_COMPARE(due_of(*(void *const *)a), due_of(*(void *const *)b));
}

static void loaded(const weir_site *site, weir_time done, weir_arena *scratch)
{
    (void)done, (void)scratch;
    slices *self = site->state;
    size_t count = self->groups.count;
    bool in_order = true;
    make_room(self, count);
    for (size_t i = 0, at = 0; i < count; i++)
        self->by_due[i] = weir_map_next(&self->groups, &at);
    for (size_t i = 1; i < count; i++)
        in_order &= due_of(self->by_due[i - 1]) <= due_of(self->by_due[i]);
    if (!in_order)
        qsort(self->by_due, count, sizeof(void *), compare_dues);
}

/* Finds the groups of some rows, slice by slice. */
static void find_groups(slices *self, const weir_step *step, weir_keys keys, size_t from,
                        size_t end, void **groups)
{
    const weir_batch *batch = step->inputs[0];
    for (size_t to; from < end; groups += to - from, from = to) {
        if (batch->times[from] > self->slice.last)
            self->slice = weir_window_slice(&step->site->node->window, batch->times[from]);
        to = batch->times[end - 1] <= self->slice.last
                 ? end
                 : weir_batch_after(batch, from, self->slice.last);
        weir_map_put_owned(&self->groups, (uint64_t)self->slice.last,
                           weir_keys_slice(keys, from, to - from), groups,
                           self->by_due + self->groups.count);
    }
}

static void add_rows(slices *self, const weir_step *step)
{
    weir_keys keys = weir_step_sought(step, 0);
    make_room(self, self->groups.count + keys.count);
    for (size_t from = 0; from < keys.count; from += WEIR_FOLD_RUN) {
        void *groups[WEIR_FOLD_RUN];
        size_t count = WEIR_MIN(keys.count - from, (size_t)WEIR_FOLD_RUN);
        find_groups(self, step, keys, from, from + count, groups);
        weir_folder_add(self->folder, step, from, count, groups);
    }
}

static void close_due(slices *self, weir_step *step)
{
    size_t count = self->groups.count;
    if (count == 0 || due_of(self->by_due[0]) > step->through)
        return;
    while (due_of(self->by_due[count - 1]) > step->through)
        count--;
    weir_folder_give(self->folder, step, &self->groups, self->by_due, count);
    for (size_t i = 0; i < count; i++)
        step->output->times[i] = due_of(self->by_due[i]);
    weir_folder_clear(self->folder, self->by_due, count);
    weir_map_remove_first(&self->groups, self->by_due, count);
    weir_map_sweep(&self->groups);
    memmove(self->by_due, self->by_due + count, self->groups.count * sizeof(void *));
}

static void step_slices(weir_step *step)
{
    slices *self = step->site->state;
    add_rows(self, step);
    close_due(self, step);
}

const weir_operator weir_operator_slices = {.state_size = sizeof(slices),
                                            .takes_pieces = true,
                                            .step = step_slices,
                                            .start = start,
                                            .loaded = loaded};
