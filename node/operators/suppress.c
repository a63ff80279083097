/* DEDUPLICATE and ONSET: a tuple passes unless its key is muted, and mutes it for a time. Under
 * ONSET, so does one that does not pass. */
#include "core/time.h"
#include "node/operators/operator.h"
#include "node/state/list.h"
#include "node/state/tracking.h"

typedef struct {
    weir_hook hook;
    weir_time until;
    bool muted;
} key;

typedef struct {
    weir_map keys;
    weir_list by_until;
} suppressor;

static weir_time save_key(void *context, void *payload, weir_saving *saving)
{
    (void)context, (void)saving;
    return ((const key *)payload)->until;
}

static void load_key(void *context, void *payload, weir_time until, weir_wire *value)
{
    (void)value;
    key *own = payload;
    if (own->muted)
        return;
    *own = (key){.until = until, .muted = true};
    weir_list_append(&((suppressor *)context)->by_until, &own->hook);
}

static void start(const weir_site *site)
{
    suppressor *self = site->state;
    weir_map_init(&self->keys, site->pool, sizeof(key));
    weir_map_track(&self->keys, site->parts,
                   (weir_payload_codec){self, save_key, load_key, .ordered = true});
}

static void unmute(suppressor *self, weir_time time)
{
    for (key *first; (first = (key *)self->by_until.first) && first->until <= time;) {
        weir_list_remove(&self->by_until, &first->hook);
        weir_map_remove(&self->keys, first);
    }
}

static void step_suppress(weir_step *step)
{
    suppressor *self = step->site->state;
    const weir_node *node = step->site->node;
    const weir_batch *batch = step->inputs[0];
    weir_keys keys = weir_step_keys(step, 0);
    uint32_t *passed = WEIR_TAKE(step->scratch, uint32_t, batch->count);
    size_t count = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        unmute(self, batch->times[i]);
        key *own = weir_map_put(&self->keys, 0, keys.texts[i], keys.hashes[i]);
        if (!own->muted)
            passed[count++] = i;
        else if (node->renewed)
            weir_list_remove(&self->by_until, &own->hook);
        else
            continue;
        *own = (key){.until = weir_time_add(batch->times[i], node->window.range_ns), .muted = true};
        weir_list_append(&self->by_until, &own->hook);
    }
    unmute(self, step->through);
    weir_map_sweep(&self->keys);
    if (count > 0)
        step->output = weir_step_pass(step, 0, passed, count);
}

const weir_operator weir_operator_suppress = {
    .state_size = sizeof(suppressor), .takes_pieces = true, .step = step_suppress, .start = start};
