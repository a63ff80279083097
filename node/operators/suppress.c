/* DEDUPLICATE and ONSET: a tuple passes unless its key is muted, and mutes it for a time. Under
 * ONSET, so does one that does not pass. */
#include "core/time.h"
#include "node/operators/operator.h"
#include "node/state/agenda.h"

static void start(const weir_site *site)
{
    weir_agenda *muted = site->state;
    weir_map_init(&muted->keys, site->pool, sizeof(weir_agenda_item));
    weir_map_track(&muted->keys, site->parts, weir_agenda_codec(muted));
}

static void unmute(weir_agenda *muted, weir_time through)
{
    while (weir_agenda_take(muted, through))
        continue;
}

static void step_suppress(weir_step *step)
{
    weir_agenda *muted = step->site->state;
    const weir_node *node = step->site->node;
    const weir_batch *batch = step->inputs[0];
    void **keys = weir_map_put_all(&muted->keys, step->scratch, weir_step_sought(step, 0));
    uint32_t *passed = WEIR_TAKE(step->scratch, uint32_t, batch->count);
    size_t count = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        unmute(muted, batch->times[i]);
        weir_agenda_item *key = weir_agenda_next(muted, keys, i, batch->count);
        if (!key->listed)
            passed[count++] = i;
        if (!key->listed || node->renewed)
            weir_agenda_set(muted, key, weir_time_add(batch->times[i], node->window.range_ns));
    }
    unmute(muted, step->through);
    weir_map_sweep(&muted->keys);
    if (count > 0)
        step->output = weir_step_pass(step, 0, passed, count);
}

const weir_operator weir_operator_suppress = {
    .state_size = sizeof(weir_agenda), .takes_pieces = true, .step = step_suppress, .start = start};
