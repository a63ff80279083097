/* node/worker/sinks/null_sink.c: takes the rows of an output that is there only to be watched. */
#include "node/worker/sinks/sinks.h"

enum { BATCHES_A_ROUND = 16 };

typedef struct {
    weir_pump pump;
    weir_offtake offtake;
} null_sink;

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    (void)err;
    weir_offtake *offtake = &((null_sink *)pump)->offtake;
    weir_batch *batch;
    weir_progress progress;
    for (int i = 0; i < BATCHES_A_ROUND && weir_offtake_take(offtake, &batch, &progress); i++) {
        weir_batch_release(&batch);
        *moved = true;
    }
    return true;
}

static bool done(const weir_pump *pump)
{
    return weir_offtake_is_drained(&((const null_sink *)pump)->offtake);
}

static void destroy(weir_pump *pump)
{
    weir_offtake_destroy(&((null_sink *)pump)->offtake);
}

weir_pump *weir_null_sink_new(weir_share_site *site, weir_instance *instance, size_t drain)
{
    static const weir_pump_type type = {.move = move, .done = done, .destroy = destroy};
    null_sink *self = WEIR_NEW(site->arena, null_sink, 1);
    self->pump.type = &type;
    weir_offtake_init(&self->offtake, site, instance, drain);
    return &self->pump;
}
