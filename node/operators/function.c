/* A stream function from a library. */
#include "node/operators/operator.h"

typedef struct {
    weir_part part;
    const weir_site *site;
} saver;

static void stop(const weir_site *site)
{
    weir_stream_runner_destroy(site->state);
}

static void save(weir_part *part, weir_saving *saving)
{
    weir_stream_runner *runner = *(weir_stream_runner **)((saver *)part)->site->state;
    weir_record record = {0};
    if (!runner)
        return;
    saving->failed |= !weir_stream_runner_save(runner, saving->scratch, &record.value, saving->err);
    weir_record_put(saving->out, &record);
}

static void load(weir_part *part, weir_loading *loading)
{
    const weir_site *site = ((saver *)part)->site;
    weir_stream_runner **runner = site->state;
    weir_error err;
    if (loading->all.count > 0 &&
        (!(*runner = weir_stream_runner_new(site->node->binding, site->pool, &err)) ||
         !weir_stream_runner_restore(*runner, weir_record_at(loading->all.items[0]).value, &err)))
        loading->fault = weir_arena_format(site->graph->arena, "%s", err.message);
}

static void start(const weir_site *site)
{
    static const weir_part_type type = {.save_changes = save, .load = load};
    if (site->parts)
        ((saver *)weir_parts_add(site->parts, &type, sizeof(saver)))->site = site;
}

static void step_function(weir_step *step)
{
    const weir_site *site = step->site;
    weir_stream_runner **runner = site->state;
    weir_stream_output out;
    /* It gets each stream as that was declared, without the keys in front. */
    weir_batch **inputs = WEIR_NEW(step->scratch, weir_batch *, step->input_count);
    for (size_t i = 0; i < step->input_count; i++) {
        size_t key_count = site->node->edges.items[i].keys.count;
        inputs[i] = WEIR_NEW(step->scratch, weir_batch, 1);
        *inputs[i] = *step->inputs[i];
        inputs[i]->columns += key_count;
        inputs[i]->column_count -= key_count;
    }
    if (!*runner)
        *runner = weir_stream_runner_new(site->node->binding, site->pool, step->err);
    if (!*runner ||
        !weir_stream_runner_step(*runner, inputs, (weir_progress){step->through, step->end}, &out,
                                 step->err)) {
        step->failed = true;
        weir_error_prefix(step->err, "in \"%s\"", site->node->query);
        weir_error_place(step->err, site->node->span);
        return;
    }
    step->output = out.batch;
    step->closed = out.through;
    if (out.more)
        step->through = out.seen;
}

const weir_operator weir_operator_function = {.state_size = sizeof(weir_stream_runner *),
                                              .step = step_function,
                                              .start = start,
                                              .stop = stop};
