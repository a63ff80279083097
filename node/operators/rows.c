/* [PARTITION BY k ROWS n RANGE w]: a queue for each key. */
#include "core/time.h"
#include "node/operators/changes.h"
#include "node/state/queue.h"

static void start(const weir_site *site)
{
    weir_keyed_queues_init(site->state, site->pool, site->parts);
}

static void expire(weir_keyed_queues *self, int64_t range_ns, weir_time through,
                   weir_changes *changes)
{
    for (const weir_queued *oldest; range_ns && (oldest = weir_queues_oldest(&self->store));) {
        weir_time due = weir_time_add(oldest->time, range_ns);
        if (due > through || due == WEIR_TIME_MAX)
            return;
        weir_changes_add(changes, due, -1, weir_keyed_queues_pop(self, oldest->queue));
    }
}

static void step_rows(weir_step *step)
{
    weir_keyed_queues *self = step->site->state;
    const weir_node *node = step->site->node;
    const weir_batch *batch = step->inputs[0];
    void **queues = weir_map_put_all(&self->keys, step->scratch, weir_step_sought(step, 0));
    const weir_text *rows = weir_step_carried(step, 0);
    weir_changes changes = {.step = step};
    for (size_t i = 0; i < batch->count; i++) {
        weir_time time = batch->times[i];
        expire(self, node->window.range_ns, time, &changes);
        weir_queues_warm(queues, 0, i, batch->count);
        weir_queue *queue = weir_map_revive(&self->keys, queues[i]);
        if (queue->count == node->rows)
            weir_changes_add(&changes, time, -1, weir_queue_pop(queue, &self->store));
        weir_changes_add(&changes, time, 1, weir_queue_push(queue, &self->store, time, rows[i]));
    }
    expire(self, node->window.range_ns, step->through, &changes);
    weir_changes_finish(&changes);
    weir_keyed_queues_sweep(self);
}

static void contents(weir_step *step)
{
    weir_changes_give_queues(step, &((weir_keyed_queues *)step->site->state)->store);
}

const weir_operator weir_operator_rows = {.state_size = sizeof(weir_keyed_queues),
                                          .takes_pieces = true,
                                          .step = step_rows,
                                          .start = start,
                                          .contents = contents};
