/* Runs a stream function: turns batches and progress into calls at single times. */
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "node/functions/runner.h"

/* A step ends once it has emitted a batch of tuples, or made this many wake-ups. */
enum { MOST_WAKES = 64 * 1024 };

/* ---- Starting and stopping ---- */

static bool succeeded(const weir_stream_runner *self, weir_error *err)
{
    if (self->failed)
        *err = self->failure;
    return !self->failed;
}

weir_stream_runner *weir_stream_runner_new(const weir_stream_binding *binding, weir_pool *pool,
                                           weir_error *err)
{
    weir_stream_runner *self = weir_alloc(sizeof *self);
    self->binding = binding;
    self->function = binding->plugin->function;
    self->pool = pool;
    self->arena = weir_arena_new();
    self->scratch = weir_arena_new();
    self->keys = WEIR_NEW(self->arena, key_columns, binding->input_count);
    self->time = (clocks){WEIR_TIME_MIN, WEIR_TIME_MIN, WEIR_NEVER};
    self->call = weir_stream_call_for(binding, self->arena);
    self->doing = STARTING;
    self->function->start(&self->call);
    if (!succeeded(self, err))
        weir_stream_runner_destroy(&self);
    return self;
}

void weir_stream_runner_destroy(weir_stream_runner **self_p)
{
    weir_stream_runner *self = *self_p;
    if (!self)
        return;
    self->doing = STOPPING;
    if (self->function->stop)
        self->function->stop(&self->call);
    weir_batch_release(&self->emitted);
    weir_buffer_free(&self->saved);
    weir_arena_destroy(&self->arena);
    weir_arena_destroy(&self->scratch);
    free(self);
    *self_p = NULL;
}

/* Equal keys must hash alike in every input. */
static bool keys_agree(const weir_stream_runner *self, size_t input)
{
    key_columns first = self->keys[0], other = self->keys[input];
    for (size_t k = 0; k < first.count && first.count == other.count; k++) {
        weir_type a = self->binding->inputs[0].fields[first.items[k]].type;
        weir_type b = self->binding->inputs[input].fields[other.items[k]].type;
        if ((a.kind != b.kind || a.scale != b.scale) &&
            !(weir_type_is_integer(a) && weir_type_is_integer(b)))
            return false;
    }
    return first.count == other.count;
}

static void copy_keys(weir_stream_runner *self, weir_stream_binding *binding, weir_arena *arena)
{
    const uint32_t **keys = WEIR_NEW(arena, const uint32_t *, binding->input_count);
    for (size_t i = 0; i < binding->input_count; i++) {
        if (!keys_agree(self, i))
            weir_stream_call_fail(&self->call,
                                  "the keys of its inputs 0 and %zu have different types", i);
        binding->key_count = self->keys[i].count;
        uint32_t *columns = WEIR_NEW(arena, uint32_t, binding->key_count);
        for (size_t k = 0; k < binding->key_count; k++)
            columns[k] = self->keys[i].items[k];
        keys[i] = columns;
    }
    binding->keys = keys;
}

bool weir_stream_bind(weir_stream_binding *binding, weir_arena *arena, weir_error *err)
{
    weir_budget budget = {.limit_bytes = SIZE_MAX};
    weir_pool *pool = weir_pool_new(&budget);
    weir_stream_runner *trial = weir_stream_runner_new(binding, pool, err);
    if (trial)
        copy_keys(trial, binding, arena);
    bool bound = trial && succeeded(trial, err);
    weir_stream_runner_destroy(&trial);
    weir_pool_destroy(&pool);
    return bound;
}

/* ---- Running ---- */

/* Each input's rows, starting after those that the function has seen. */
static weir_tuples *open_inputs(weir_stream_runner *self, weir_batch *const *inputs)
{
    weir_tuples *tuples = WEIR_NEW(self->scratch, weir_tuples, self->binding->input_count);
    for (size_t i = 0; i < self->binding->input_count; i++) {
        const weir_batch *batch = inputs[i];
        if (!batch)
            continue;
        weir_vector *columns = WEIR_NEW(self->scratch, weir_vector, batch->column_count);
        uint8_t *no_nulls = WEIR_NEW(self->scratch, uint8_t, batch->count);
        for (size_t c = 0; c < batch->column_count; c++)
            columns[c] = weir_vector_of(batch->columns[c], no_nulls);
        size_t first = weir_batch_after(batch, 0, self->time.seen);
        tuples[i] = (weir_tuples){columns, first, first};
    }
    return tuples;
}

static weir_time next_instant(const weir_stream_runner *self, weir_batch *const *inputs,
                              const weir_tuples *tuples)
{
    weir_time next = WEIR_NEVER;
    for (size_t i = 0; i < self->binding->input_count; i++)
        if (inputs[i] && tuples[i].to < inputs[i]->count)
            next = WEIR_MIN(next, inputs[i]->times[tuples[i].to]);
    return next;
}

static void enter(weir_stream_runner *self, phase doing, weir_time now)
{
    self->doing = doing;
    self->call.now = self->time.seen = now;
}

static void run_instant(weir_stream_runner *self, weir_batch *const *inputs, weir_tuples *tuples,
                        weir_time time)
{
    for (size_t i = 0; i < self->binding->input_count; i++) {
        tuples[i].from = tuples[i].to;
        if (inputs[i])
            tuples[i].to = weir_batch_after(inputs[i], tuples[i].from, time);
    }
    enter(self, INSTANT, time);
    self->function->instant(&self->call, tuples);
}

/* Gives the function its instants and wake-ups through `last`, unless that is too much for one
 * step. It stops only between two times. */
static bool run_through(weir_stream_runner *self, weir_batch *const *inputs, weir_time last)
{
    weir_tuples *tuples = open_inputs(self, inputs);
    for (size_t wakes = 0; !self->failed;) {
        weir_time instant = next_instant(self, inputs, tuples);
        weir_time next = WEIR_MIN(instant, self->time.wake_up);
        if (next > last || next == WEIR_NEVER)
            return true;
        if (wakes >= MOST_WAKES || (self->emitted && self->emitted->count >= WEIR_BATCH_ROWS))
            return false;
        if (instant == next)
            run_instant(self, inputs, tuples, next);
        if (self->time.wake_up == next && !self->failed) {
            self->time.wake_up = WEIR_NEVER;
            enter(self, WAKING, next);
            self->function->wake(&self->call);
            wakes++;
        }
    }
    return false;
}

static void advance(weir_stream_runner *self, weir_progress progress, weir_time last)
{
    bool ended = progress.through == WEIR_TIME_MAX;
    enter(self, ADVANCING,
          WEIR_MAX(last == WEIR_TIME_MAX ? self->time.seen : last, self->time.seen));
    self->call.ended = ended;
    if (self->function->advance && self->call.now > WEIR_TIME_STATIC &&
        self->time.closed < WEIR_TIME_MAX)
        self->function->advance(&self->call);
    if (ended || !self->function->advance)
        self->time.closed = WEIR_MAX(self->time.closed, progress.through);
}

bool weir_stream_runner_step(weir_stream_runner *self, weir_batch *const *inputs,
                             weir_progress progress, weir_stream_output *out, weir_error *err)
{
    weir_time last = WEIR_MIN(progress.through, progress.end);
    bool done = run_through(self, inputs, last);
    if (done)
        advance(self, progress, last);
    else if (!self->function->advance)
        self->time.closed = self->time.seen;
    weir_arena_reset(self->scratch);
    if (!succeeded(self, err))
        return false;
    *out = (weir_stream_output){self->emitted, self->time.closed, !done, self->time.seen};
    self->emitted = NULL;
    return true;
}

bool weir_stream_runner_is_due(const weir_stream_runner *self, weir_progress progress)
{
    return self->function->advance ||
           self->time.wake_up <= WEIR_MIN(progress.through, progress.end);
}

/* ---- Saving ---- */

bool weir_stream_runner_save(weir_stream_runner *self, weir_arena *arena, weir_text *saved,
                             weir_error *err)
{
    uint64_t words[] = {htole64((uint64_t)self->time.seen), htole64((uint64_t)self->time.closed),
                        htole64((uint64_t)self->time.wake_up)};
    weir_buffer_append(&self->saved, words, sizeof words);
    self->doing = SAVING;
    if (self->function->save)
        self->function->save(&self->call);
    *saved =
        (weir_text){weir_arena_text(arena, self->saved.bytes, self->saved.size), self->saved.size};
    weir_buffer_free(&self->saved);
    return succeeded(self, err);
}

bool weir_stream_runner_restore(weir_stream_runner *self, weir_text saved, weir_error *err)
{
    uint64_t words[3];
    if (saved.size < sizeof words || (saved.size > sizeof words && !self->function->restore)) {
        weir_stream_call_fail(&self->call, "its saved state is damaged, or is another function's");
        return succeeded(self, err);
    }
    memcpy(words, saved.bytes, sizeof words);
    self->time = (clocks){(weir_time)le64toh(words[0]), (weir_time)le64toh(words[1]),
                          (weir_time)le64toh(words[2])};
    if (!self->function->wake)
        self->time.wake_up = WEIR_NEVER;
    enter(self, RESTORING, self->time.seen);
    if (self->function->restore)
        self->function->restore(&self->call, saved.bytes + sizeof words, saved.size - sizeof words);
    return succeeded(self, err);
}
