/* A stream function from a library. */
#include "node/operators/operator.h"

typedef struct {
    weir_stream_runner *runner;
    /* What it was last given, for as long as it has more to do with that. */
    weir_batch **inputs;
    weir_progress progress;
    bool busy;
} function;

static void release_inputs(function *self, size_t count)
{
    for (size_t i = 0; i < count; i++)
        weir_batch_release(&self->inputs[i]);
}

static void start(const weir_site *site)
{
    function *self = site->state;
    self->inputs = weir_pool_alloc(site->pool, site->node->edges.count * sizeof(weir_batch *));
}

static void stop(const weir_site *site)
{
    function *self = site->state;
    release_inputs(self, site->node->edges.count);
    weir_stream_runner_destroy(&self->runner);
}

/* It gets each stream as that was declared, without the keys in front. */
static void keep_inputs(function *self, const weir_step *step)
{
    for (size_t i = 0; i < step->input_count; i++) {
        const weir_edge *edge = &step->site->node->edges.items[i];
        if (step->inputs[i]->count == 0)
            continue;
        self->inputs[i] = weir_batch_derive(step->inputs[i], edge->args.count);
        for (size_t c = 0; c < edge->args.count; c++)
            self->inputs[i]->columns[c] = step->inputs[i]->columns[edge->keys.count + c];
    }
    self->progress = (weir_progress){step->through, step->end};
}

static void step_function(weir_step *step)
{
    const weir_site *site = step->site;
    function *self = site->state;
    weir_stream_output out;
    if (!self->runner)
        self->runner = weir_stream_runner_new(site->node->binding, site->pool, step->err);
    if (!self->busy)
        keep_inputs(self, step);
    if (!self->runner ||
        !weir_stream_runner_step(self->runner, self->inputs, self->progress, &out, step->err)) {
        step->failed = true;
        weir_error_prefix(step->err, "in \"%s\"", site->node->query);
        weir_error_place(step->err, site->node->span);
        return;
    }
    step->output = out.batch;
    step->closed = out.through;
    step->again = self->busy = out.more;
    if (!self->busy)
        release_inputs(self, step->input_count);
}

const weir_operator weir_operator_function = {sizeof(function), false, start, stop, step_function};
