/* PAIR: each tuple of the second stream takes the oldest of the first that waits under its key. */
#include "core/time.h"
#include "node/operators/changes.h"
#include "node/state/queue.h"

enum { FIRST, SECOND };

typedef struct {
    weir_keyed_queues waiting;
    uint64_t unpaired[2];
} pairer;

static void start(const weir_site *site)
{
    pairer *self = site->state;
    weir_keyed_queues_init(&self->waiting, site->pool, site->parts);
}

/* Gives up on the tuples that came before `time`. */
static void expire(pairer *self, weir_time time)
{
    for (const weir_queued *oldest;
         (oldest = weir_queues_oldest(&self->waiting.store)) && oldest->time < time;) {
        weir_keyed_queues_pop(&self->waiting, oldest->queue);
        self->unpaired[FIRST]++;
    }
}

static void report(pairer *self, const weir_site *site)
{
    static const char *const what[] = {"tuples of the first stream were left unpaired",
                                       "tuples of the second stream were left unpaired"};
    for (size_t side = FIRST; side <= SECOND; side++)
        if (self->unpaired[side] > 0)
            site->host->tally(site->host->context, site->node->query, what[side],
                              self->unpaired[side]);
    self->unpaired[FIRST] = self->unpaired[SECOND] = 0;
}

static void step_pair(weir_step *step)
{
    pairer *self = step->site->state;
    const weir_node *node = step->site->node;
    const weir_batch *firsts = step->inputs[FIRST], *seconds = step->inputs[SECOND];
    weir_keys keys[] = {weir_step_keys(step, FIRST), weir_step_keys(step, SECOND)};
    const weir_text *rows = weir_step_carried(step, FIRST);
    const uint8_t *null_keys = weir_step_null_keys(step, SECOND);
    weir_changes changes = {.step = step};

    size_t at[2] = {0, 0};
    for (weir_time time; (time = weir_step_next_time(step, at)) != WEIR_TIME_MAX;) {
        expire(self, weir_time_add(time, -node->window.range_ns));
        for (size_t i; (i = at[FIRST]) < firsts->count && firsts->times[i] == time; at[FIRST]++)
            weir_queue_push(weir_map_put_nth(&self->waiting.keys, &keys[FIRST], i),
                            &self->waiting.store, time, rows[i]);
        for (size_t i; (i = at[SECOND]) < seconds->count && seconds->times[i] == time;
             at[SECOND]++) {
            weir_queue *queue = weir_map_find_nth(&self->waiting.keys, &keys[SECOND], i);
            if (queue && !(null_keys && null_keys[i]))
                weir_changes_add_pair(&changes, time, 1,
                                      weir_keyed_queues_pop(&self->waiting, queue),
                                      (union weir_half){.row = (uint32_t)i});
            else
                self->unpaired[SECOND]++;
        }
    }
    expire(self, step->through >= step->end ? WEIR_TIME_MAX
                                            : weir_time_add(step->through, -node->window.range_ns));
    report(self, step->site);

    const weir_edge *edges = node->edges.items;
    if (weir_changes_begin(&changes)) {
        weir_changes_decode(&changes, 0, edges[FIRST].carried_count, NULL);
        weir_changes_gather(&changes, edges[FIRST].carried_count, edges[SECOND].carried_count,
                            step->inputs[SECOND], edges[SECOND].keys.count);
    }
    weir_keyed_queues_sweep(&self->waiting);
}

const weir_operator weir_operator_pair = {
    .state_size = sizeof(pairer), .step = step_pair, .start = start};
