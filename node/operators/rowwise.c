/* The operators that look at each row by itself: filter, project, and ticks. */
#include "node/operators/operator.h"

static void compile(const weir_site *site)
{
    const weir_node *node = site->node;
    *(weir_program **)site->state = weir_program_new(node->exprs.items, node->exprs.count,
                                                     node->edges.items[0].takes, site->faults);
}

static void discard(const weir_site *site)
{
    weir_program_destroy(site->state);
}

static void filter(weir_step *step)
{
    const weir_batch *batch = step->inputs[0];
    if (batch->count == 0)
        return;
    uint32_t *rows = WEIR_TAKE(step->scratch, uint32_t, batch->count);
    size_t count = weir_program_select(*(weir_program **)step->site->state, batch, rows);
    if (count > 0)
        step->output = weir_step_pass(step, 0, count < batch->count ? rows : NULL, count);
}

static void project(weir_step *step)
{
    if (step->inputs[0]->count > 0)
        step->output = weir_program_project(*(weir_program **)step->site->state, step->inputs[0]);
}

const weir_operator weir_operator_filter = {.state_size = sizeof(weir_program *),
                                            .takes_pieces = true,
                                            .step = filter,
                                            .start = compile,
                                            .stop = discard};
const weir_operator weir_operator_project = {.state_size = sizeof(weir_program *),
                                             .takes_pieces = true,
                                             .step = project,
                                             .start = compile,
                                             .stop = discard};

typedef struct {
    weir_time last;
} ticker;

static void start_ticks(const weir_site *site)
{
    ticker *self = site->state;
    self->last = WEIR_TIME_STATIC;
    weir_parts_add_number(site->parts, &self->last);
}

static void tick(weir_step *step)
{
    ticker *self = step->site->state;
    const weir_batch *batch = step->inputs[0];
    size_t at = weir_batch_after(batch, 0, self->last);
    if (at == batch->count)
        return;
    weir_batch *ticks = weir_batch_shell(0, batch->count - at);
    for (ticks->count = 0; at < batch->count; at = weir_batch_after(batch, at, self->last)) {
        ticks->times[ticks->count++] = batch->times[at];
        self->last = step->site->node->first_only ? WEIR_TIME_MAX : batch->times[at];
    }
    step->output = ticks;
}

const weir_operator weir_operator_ticks = {
    .state_size = sizeof(ticker), .takes_pieces = true, .step = tick, .start = start_ticks};
