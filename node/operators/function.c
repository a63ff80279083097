/* A stream function from a library. Its state is opaque, so where it may be rescaled there is a
 * copy of the function for each key range that has had a tuple. */
#include "dispatcher/dispatcher.h"
#include "node/operators/operator.h"
#include "node/plan/lineage.h"
#include "node/state/backlog.h"

typedef struct {
    weir_stream_runner *runner;
    uint32_t range;
    weir_time closed;
    /* What it has emitted past the time that all the copies have closed, or NULL. */
    weir_batch *early;
    weir_batch **inputs; /* during a step in which it has tuples */
    bool changed, stale;
} copy;

typedef struct {
    weir_part part;
    const weir_site *site;
} saver;

typedef struct {
    copy **by_range; /* or NULL, if there is one copy for all */
    copy **copies;
    size_t count;
    weir_batch *empty;
    weir_error failure; /* in loading */
} function;

static void stop(const weir_site *site)
{
    function *self = site->state;
    for (size_t i = 0; i < self->count; i++) {
        weir_stream_runner_destroy(&self->copies[i]->runner);
        weir_batch_release(&self->copies[i]->early);
    }
    weir_batch_release(&self->empty);
}

static copy *copy_for(const weir_site *site, uint32_t range, weir_error *err)
{
    function *self = site->state;
    copy **place = self->by_range ? &self->by_range[range] : self->copies;
    if (*place)
        return *place;
    weir_stream_runner *runner = weir_stream_runner_new(site->node->binding, site->pool, err);
    if (!runner)
        return NULL;
    copy *own = weir_pool_alloc(site->pool, sizeof *own);
    *own = (copy){.runner = runner, .range = range, .closed = WEIR_TIME_MIN, .changed = true};
    return *place = self->copies[self->count++] = own;
}

/* ---- Saving ---- */

static function *function_of(const weir_part *part)
{
    return ((const saver *)part)->site->state;
}

static void save_copy(copy *own, weir_saving *saving)
{
    weir_text state = {0};
    if (!saving->failed)
        saving->failed =
            !weir_stream_runner_save(own->runner, saving->scratch, &state, saving->err);
    weir_save_text(&saving->value, state);
    if (own->early)
        weir_save_rows(&saving->value, own->early, 0, own->early->count);
    weir_saving_put(saving, (weir_record){.owner = own->range, .time = own->closed});
    weir_arena_reset(saving->scratch);
    own->changed = own->stale = false;
}

static void save_changes(weir_part *part, weir_saving *saving)
{
    const function *self = function_of(part);
    part->count = self->count;
    for (size_t i = 0; i < self->count; i++)
        if (self->copies[i]->changed)
            save_copy(self->copies[i], saving);
}

static bool save_stale(weir_part *part, weir_saving *saving)
{
    const function *self = function_of(part);
    for (size_t i = 0; i < self->count; i++) {
        if (!self->copies[i]->stale)
            continue;
        if (!weir_saving_wants_more(saving))
            return false;
        save_copy(self->copies[i], saving);
        saving->quota--;
    }
    return true;
}

static void begin_lap(weir_part *part)
{
    const function *self = function_of(part);
    for (size_t i = 0; i < self->count; i++) {
        self->copies[i]->stale = true;
        self->copies[i]->changed = false;
    }
}

static void load(weir_part *part, weir_loading *loading)
{
    const weir_site *site = ((saver *)part)->site;
    function *self = site->state;
    for (size_t i = 0; i < loading->all.count && !loading->fault; i++) {
        weir_record record = weir_record_at(loading->all.items[i]);
        weir_wire value = weir_load_from(record.value);
        copy *own = copy_for(site, (uint32_t)record.owner % WEIR_KEY_RANGES, &self->failure);
        if (!own ||
            !weir_stream_runner_restore(own->runner, weir_load_text(&value), &self->failure)) {
            loading->fault = self->failure.message;
            return;
        }
        own->closed = record.time;
        if (value.offset < value.size && !own->early) {
            own->early = weir_batch_like(self->empty, 0);
            weir_load_rows(&value, own->early);
        }
        weir_loading_check(loading, &value);
    }
}

static void start(const weir_site *site)
{
    static const weir_part_type type = {save_changes, save_stale, begin_lap, load, NULL};
    function *self = site->state;
    bool split = site->parts && weir_route_of(site->node, 0) == WEIR_ROUTE_BY_HASH;
    self->copies = weir_pool_alloc(site->pool, (split ? WEIR_KEY_RANGES : 1) * sizeof(copy *));
    if (split)
        self->by_range = weir_pool_alloc(site->pool, WEIR_KEY_RANGES * sizeof(copy *));
    self->empty = weir_batch_new(&site->schema, 0);
    if (!site->parts)
        return;
    saver *own = weir_parts_add(site->parts, &type, sizeof *own);
    own->site = site;
    own->part.dealing = WEIR_DEAL_BY_OWNER;
}

/* ---- Running ---- */

/* Shows a copy some rows of an input as that was declared, without the keys in front. The batch is
 * only a view, in the step's scratch. */
static void give_rows(const weir_step *step, copy *own, size_t input, const weir_batch *rows,
                      size_t from, size_t count)
{
    size_t key_count = step->site->node->edges.items[input].keys.count;
    if (!own->inputs)
        own->inputs = WEIR_NEW(step->scratch, weir_batch *, step->input_count);
    weir_batch *view = own->inputs[input] = WEIR_TAKE(step->scratch, weir_batch, 1);
    *view = (weir_batch){.count = count,
                         .times = rows->times + from,
                         .column_count = rows->column_count - key_count};
    view->columns = WEIR_TAKE(step->scratch, weir_column, view->column_count);
    for (size_t c = 0; c < view->column_count; c++)
        view->columns[c] = weir_column_slice(rows->columns[key_count + c], from);
}

/* Returns the input in the order of key ranges, which the copies' views point into. */
static weir_batch *share_out(weir_step *step, size_t input)
{
    weir_batch *batch = step->inputs[input];
    size_t key_count;
    const uint32_t *columns = weir_node_hashed(step->site->node, input, step->scratch, &key_count);
    const uint64_t *hashes = weir_key_hashes(step->scratch, batch, columns, key_count);
    uint32_t *ends = WEIR_NEW(step->scratch, uint32_t, WEIR_KEY_RANGES + 1);
    uint32_t *order = WEIR_TAKE(step->scratch, uint32_t, batch->count);
    for (size_t i = 0; i < batch->count; i++)
        ends[weir_key_range(hashes[i]) + 1]++;
    for (size_t range = 0; range < WEIR_KEY_RANGES; range++)
        ends[range + 1] += ends[range];
    for (uint32_t i = 0; i < batch->count; i++)
        order[ends[weir_key_range(hashes[i])]++] = i;
    weir_batch *sorted = weir_batch_gather(batch, order, batch->count);
    for (size_t from = 0; from < batch->count && !step->failed;) {
        uint32_t range = weir_key_range(hashes[order[from]]);
        copy *own = copy_for(step->site, range, step->err);
        if (own)
            give_rows(step, own, input, sorted, from, ends[range] - from);
        step->failed = !own;
        from = ends[range];
    }
    return sorted;
}

static void run_copy(weir_step *step, copy *own, weir_progress progress)
{
    weir_stream_output out;
    weir_batch **inputs =
        own->inputs ? own->inputs : WEIR_NEW(step->scratch, weir_batch *, step->input_count);
    if (!weir_stream_runner_step(own->runner, inputs, progress, &out, step->err)) {
        step->failed = true;
        return;
    }
    own->changed = true;
    own->closed = out.through;
    step->closed = WEIR_MIN(step->closed, out.through);
    if (out.more)
        step->through = WEIR_MIN(step->through, out.seen);
    if (own->early && out.batch) {
        weir_batch_append(own->early, out.batch, 0, out.batch->count);
        weir_batch_release(&out.batch);
    } else if (out.batch) {
        own->early = out.batch;
    }
}

/* Moves to the step's output what a copy has emitted through that time. */
static void release(weir_step *step, copy *own, weir_time through)
{
    weir_batch *rows = own->early;
    size_t count = rows ? weir_batch_after(rows, 0, through) : 0;
    if (count == 0)
        return;
    own->early = NULL;
    own->changed = true;
    if (count < rows->count) {
        own->early = weir_batch_like(rows, rows->count - count);
        weir_batch_append(own->early, rows, count, rows->count - count);
        rows->count = count;
    }
    if (!step->output) {
        step->output = rows;
        return;
    }
    weir_batch_append(step->output, rows, 0, count);
    weir_batch_release(&rows);
}

static void run_copies(weir_step *step)
{
    const function *self = step->site->state;
    weir_progress progress = {step->through, step->end};
    for (size_t i = 0; i < self->count && !step->failed; i++) {
        copy *own = self->copies[i];
        if (own->inputs || weir_stream_runner_is_due(own->runner, progress))
            run_copy(step, own, progress);
        own->inputs = NULL;
    }
    /* At a cut, no pipe may have a part of an instant. */
    weir_time through = step->site->parts ? WEIR_MIN(step->closed, step->through) : WEIR_TIME_MAX;
    for (size_t i = 0; i < self->count; i++)
        release(step, self->copies[i], through);
    if (step->output && self->count > 1)
        weir_sort_by_time(&step->output);
}

static void step_function(weir_step *step)
{
    const weir_site *site = step->site;
    const function *self = site->state;
    weir_batch **sorted = WEIR_NEW(step->scratch, weir_batch *, step->input_count);
    copy *only = self->by_range ? NULL : copy_for(site, 0, step->err);
    step->failed = !self->by_range && !only;
    for (size_t i = 0; i < step->input_count && !step->failed; i++) {
        if (only)
            give_rows(step, only, i, step->inputs[i], 0, step->inputs[i]->count);
        else if (step->inputs[i]->count > 0)
            sorted[i] = share_out(step, i);
    }
    run_copies(step);
    for (size_t i = 0; i < step->input_count; i++)
        weir_batch_release(&sorted[i]);
    if (step->failed) {
        weir_error_prefix(step->err, "in \"%s\"", site->node->query);
        weir_error_place(step->err, site->node->span);
    }
}

const weir_operator weir_operator_function = {
    .state_size = sizeof(function), .step = step_function, .start = start, .stop = stop};
