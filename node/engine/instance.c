/* Runs an instance that wiring.c has made. */
#include "node/engine/instance.h"

#include "core/options.h"
#include "node/engine/layout.h"
#include "node/engine/snapshot.h"

const weir_port *weir_instance_feeds(const weir_instance *self, size_t *count)
{
    *count = self->feeds.count;
    return self->feeds.items;
}

const weir_port *weir_instance_drains(const weir_instance *self, size_t *count)
{
    *count = self->drains.count;
    return self->drains.items;
}

bool weir_instance_wants(const weir_instance *self, size_t feed)
{
    return !weir_cell_outlet_is_full(self->feed_pipes.items[feed]);
}

void weir_instance_push(weir_instance *self, size_t feed, weir_batch **batch_p,
                        weir_progress progress)
{
    weir_pipe_put(self->feed_pipes.items[feed].pipe, *batch_p, progress);
    weir_batch_release(batch_p);
}

static void pace(const weir_instance *self, weir_pipe *pipe)
{
    weir_pipe_pace(pipe, self->host.batch_rows, !self->snapshot_wanted && !self->stretched);
}

/* Names the query that keeps the most. */
static bool fail_on_budget(const weir_instance *self, weir_error *err)
{
    const weir_node *node = self->cells[0].site.node;
    weir_state_kept state = {0};
    size_t most = 0;
    for (size_t i = 0; i < self->cell_count; i++) {
        const weir_cell *cell = &self->cells[i];
        size_t kept = cell->site.pool ? weir_pool_size(cell->site.pool) : 0, waiting = 0;
        for (size_t e = 0; e < cell->input_count; e++)
            waiting += cell->inputs[e].charged_bytes;
        if (kept + waiting <= most)
            continue;
        most = kept + waiting;
        node = cell->site.node;
        state = kept > waiting ? weir_node_state(node) : (weir_state_kept){0};
    }
    if (!state.what)
        state = (weir_state_kept){"the tuples of one instant", "give the tuples finer times"};
    weir_fail_at(err, node->span,
                 "the state has passed its memory budget of %s: \"%s\" takes %s to keep %s",
                 weir_size_name((int64_t)self->host.budget->limit_bytes).text, node->query,
                 weir_size_name((int64_t)most).text, state.what);
    return weir_error_hint(err, "%s; or raise the budget with --memory, or a group's memory",
                           state.remedy ? state.remedy
                                        : "shorten its window, or select fewer columns");
}

bool weir_instance_run(weir_instance *self, bool *worked, weir_error *err)
{
    /* A few steps each, so that a cell keeps up with one before it that cuts batches in two. */
    enum { STEPS = 4 };
    for (size_t i = 0; i < self->cell_count; i++) {
        bool stepped = true;
        for (size_t step = 0; stepped && step < STEPS; step++) {
            stepped = false;
            if (self->cells[i].input_count == 1)
                pace(self, self->cells[i].inputs);
            size_t used_bytes = self->host.budget->used_bytes;
            if (!weir_cell_step(&self->cells[i], self->scratch, &stepped, err))
                return false;
            if (self->host.budget->used_bytes > used_bytes && weir_budget_passed(self->host.budget))
                return fail_on_budget(self, err);
            *worked |= stepped;
        }
    }
    return true;
}

static bool has_news(const weir_pipe *drain)
{
    return drain->progress.through > drain->taken || (drain->in_pieces && drain->count > 0);
}

void weir_instance_stretch(weir_instance *self, bool on)
{
    self->stretched = on;
    for (weir_cell *cell = self->cells; cell < self->cells + self->cell_count; cell++)
        for (size_t i = 0; i < cell->input_count; i++)
            cell->inputs[i].stretched = on && cell->site.node->kind != WEIR_NODE_INPUT;
}

bool weir_instance_is_still(const weir_instance *self)
{
    for (size_t i = 0; i < self->cell_count; i++)
        if (weir_cell_can_step(&self->cells[i]))
            return false;
    for (size_t i = 0; i < self->drain_pipes.count; i++)
        if (has_news(self->drain_pipes.items[i]))
            return false;
    return true;
}

bool weir_instance_take(weir_instance *self, size_t drain, weir_batch **batch_p,
                        weir_progress *progress)
{
    weir_pipe *pipe = self->drain_pipes.items[drain];
    size_t rows = self->host.batch_rows;
    pace(self, pipe);
    if (!has_news(pipe))
        return false;
    weir_time through = weir_pipe_reach(pipe, rows);
    if (pipe->in_pieces) {
        *batch_p = weir_pipe_take_piece(pipe, rows, &through);
    } else {
        *batch_p = weir_pipe_peek(pipe, through);
        weir_pipe_drop(pipe, through);
    }
    if ((*batch_p)->count == 0)
        weir_batch_release(batch_p);
    *progress = (weir_progress){through, pipe->progress.end};
    return true;
}

bool weir_instance_finished(const weir_instance *self)
{
    for (size_t i = 0; i < self->drain_pipes.count; i++)
        if (self->drain_pipes.items[i]->taken != WEIR_TIME_MAX)
            return false;
    for (size_t i = 0; i < self->feed_pipes.count; i++)
        if (self->feed_pipes.items[i].pipe->progress.through != WEIR_TIME_MAX)
            return false;
    return true;
}

weir_time weir_instance_clock(const weir_instance *self)
{
    weir_time clock = WEIR_TIME_MAX;
    for (size_t i = 0; i < self->cell_count; i++)
        clock = WEIR_MIN(clock, self->cells[i].done);
    return clock;
}

size_t weir_instance_slowest_feed(const weir_instance *self)
{
    const weir_cell_outlet *feeds = self->feed_pipes.items;
    size_t slowest = 0;
    for (size_t i = 1; i < self->feed_pipes.count; i++)
        if (feeds[i].pipe->progress.through < feeds[slowest].pipe->progress.through)
            slowest = i;
    return slowest;
}
