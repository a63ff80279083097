#include "node/engine/cell.h"

#include "node/plan/lineage.h"

static void report_fault(void *context, weir_span span, const char *what, weir_time time,
                         size_t count)
{
    const weir_cell *self = context;
    const weir_instance_host *host = self->site.host;
    /* Windows go on emptying past the end, and what becomes of that is nobody's result. */
    if (!self->site.node->retracts || time <= self->progress.end)
        host->fault(host->context, self->site.node->query, span, what, time, count);
}

void weir_cell_init(weir_cell *self, weir_arena *arena, weir_site site, size_t input_count)
{
    *self = (weir_cell){.site = site,
                        .operator= weir_operator_for(site.node),
                        .inputs = WEIR_NEW(arena, weir_pipe, input_count),
                        .input_count = input_count,
                        .done = WEIR_TIME_MIN,
                        .progress = WEIR_PROGRESS_START};
    self->site.schema = weir_graph_schema(site.graph, arena, site.node->columns);
    self->site.faults = (weir_fault_handler){report_fault, self};
    self->site.pool = weir_pool_new(site.host->budget);
    self->site.state = weir_pool_alloc(self->site.pool, self->operator->state_size);
    self->parts.pool = self->site.pool;
    self->site.parts = site.host->durable ? &self->parts : NULL;
    if (self->operator->start)
        self->operator->start(&self->site);
}

static void free_state(weir_cell *self)
{
    if (!self->site.pool)
        return;
    if (self->operator->stop)
        self->operator->stop(&self->site);
    weir_parts_destroy(&self->parts);
    weir_pool_destroy(&self->site.pool);
}

void weir_cell_finish(weir_cell *self)
{
    const weir_node *node = self->site.node;
    /* A query that is added later sees a relation as its inputs left it. A static one is read
     * again, and a window has emptied. */
    if (!self->site.parts || !node->retracts || node->is_static || node->kind == WEIR_NODE_WINDOW)
        free_state(self);
    for (size_t i = 0; i < self->input_count; i++)
        weir_pipe_close(&self->inputs[i]);
    self->done = WEIR_TIME_MAX;
    self->finished = true;
}

void weir_cell_loaded(weir_cell *self, weir_arena *scratch)
{
    if (self->site.pool && self->operator->loaded)
        self->operator->loaded(&self->site, self->done, scratch);
}

void weir_cell_destroy(weir_cell *self)
{
    free_state(self);
    for (size_t i = 0; i < self->input_count; i++)
        weir_pipe_destroy(&self->inputs[i]);
}

static bool is_held_up(const weir_cell *self)
{
    for (size_t i = 0; i < self->outlets.count; i++)
        if (weir_cell_outlet_is_full(self->outlets.items[i]))
            return true;
    return false;
}

bool weir_cell_outlet_is_full(weir_cell_outlet outlet)
{
    return weir_pipe_is_full(outlet.pipe) &&
           (!outlet.stretches_for || is_held_up(outlet.stretches_for));
}

static bool is_wanted(const weir_cell *self)
{
    for (size_t i = 0; i < self->outlets.count; i++)
        if (!self->outlets.items[i].pipe->closed)
            return true;
    return false;
}

static weir_time end_of(const weir_cell *self)
{
    weir_time end = WEIR_TIME_MIN;
    for (size_t i = 0; i < self->input_count; i++)
        end = WEIR_MAX(end, self->inputs[i].progress.end);
    return self->site.node->extends ? weir_window_extend(&self->site.node->window, end) : end;
}

bool weir_cell_can_step(const weir_cell *self)
{
    if (self->finished || is_held_up(self))
        return false;
    weir_time through = WEIR_TIME_MAX;
    for (size_t i = 0; i < self->input_count; i++)
        through = WEIR_MIN(through, self->inputs[i].progress.through);
    return through > self->done || !is_wanted(self) ||
           (self->input_count == 1 && self->inputs[0].in_pieces && self->inputs[0].count > 0);
}

bool weir_cell_recount(weir_cell *self, weir_batch *brought, weir_batch **rows_p, weir_error *err)
{
    const weir_node *node = self->site.node;
    *rows_p = NULL;
    if (!self->site.pool)
        return true;
    weir_batch *inputs[] = {brought, self->inputs[self->input_count - 1].empty};
    weir_step step = {.site = &self->site,
                      .scratch = weir_arena_new(),
                      .inputs = inputs,
                      .input_count = WEIR_MIN(self->input_count, WEIR_LENGTH(inputs)),
                      .through = WEIR_TIME_STATIC,
                      .end = WEIR_TIME_MAX,
                      .err = err};
    bool holds = weir_node_has_contents(node) || node->kind == WEIR_NODE_WINDOW;
    (holds ? self->operator->contents : self->operator->step)(&step);
    for (size_t i = 0; holds && step.output && i < step.output->count; i++)
        step.output->times[i] = WEIR_TIME_STATIC;
    *rows_p = step.output;
    weir_arena_destroy(&step.scratch);
    return !step.failed;
}

/* Gives the step its inputs, and returns whether there is anything to do. */
static bool gather_inputs(weir_cell *self, weir_step *step)
{
    size_t rows = self->site.batch_rows;
    step->through = WEIR_TIME_MAX;
    if (self->input_count == 1 && self->inputs[0].in_pieces) {
        if (self->inputs[0].count == 0 && self->inputs[0].progress.through == self->done)
            return false;
        step->inputs = WEIR_NEW(step->scratch, weir_batch *, 1);
        step->inputs[0] = weir_pipe_take_piece(self->inputs, rows, &step->through);
        return true;
    }
    for (size_t i = 0; i < self->input_count; i++)
        step->through = WEIR_MIN(step->through, weir_pipe_reach(&self->inputs[i], rows));
    if (step->through <= self->done)
        return false;
    step->inputs = WEIR_NEW(step->scratch, weir_batch *, self->input_count);
    for (size_t i = 0; i < self->input_count; i++)
        step->inputs[i] = weir_pipe_peek(&self->inputs[i], step->through);
    return true;
}

static void release_inputs(weir_cell *self, const weir_step *step)
{
    for (size_t i = 0; i < self->input_count; i++) {
        weir_batch_release(&step->inputs[i]);
        if (!self->inputs[i].in_pieces)
            weir_pipe_drop(&self->inputs[i], step->through);
    }
}

static void cut_at_end(weir_step *step)
{
    weir_batch *whole = step->output;
    if (whole && whole->count > 0 && whole->times[whole->count - 1] > step->end) {
        step->output = weir_batch_slice(whole, 0, weir_batch_after(whole, 0, step->end));
        weir_batch_release(&whole);
    }
    if (step->closed >= step->end)
        step->closed = WEIR_TIME_MAX;
}

bool weir_cell_step(weir_cell *self, weir_arena *scratch, bool *worked, weir_error *err)
{
    if (self->finished || is_held_up(self))
        return true;
    if (!is_wanted(self)) {
        weir_cell_finish(self);
        *worked = true;
        return true;
    }
    weir_step step = {.site = &self->site,
                      .scratch = scratch,
                      .input_count = self->input_count,
                      .done = self->done,
                      .closed = WEIR_TIME_MAX,
                      .err = err};
    if (!gather_inputs(self, &step))
        return true;
    self->progress.end = step.end = end_of(self);
    self->operator->step(&step);
    release_inputs(self, &step);
    weir_arena_reset(scratch);
    *worked = true;

    self->done = step.through;
    step.closed = WEIR_MIN(step.closed, step.through);
    if (self->site.node->cuts)
        cut_at_end(&step);
    self->progress = (weir_progress){step.closed, step.end};
    for (size_t i = 0; !step.failed && i < self->outlets.count; i++)
        weir_pipe_put(self->outlets.items[i].pipe, step.output, self->progress);
    weir_batch_release(&step.output);
    if (step.closed == WEIR_TIME_MAX)
        weir_cell_finish(self);
    return !step.failed;
}
