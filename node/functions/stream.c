#include "node/functions/stream.h"

#include <endian.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/time.h"
#include "core/value.h"
#include "node/functions/library.h"

/* A step ends once it has emitted a batch of tuples, or made this many wake-ups. */
enum { MOST_WAKES = 64 * 1024 };

struct weir_stream_plugin {
    const char *name;
    weir_schema returns;
    void *library;
    const weir_stream_function *function;
};

typedef enum { STARTING, INSTANT, WAKING, ADVANCING, SAVING, RESTORING, STOPPING } phase;
typedef WEIR_LIST(uint32_t) key_columns;

/* Saved in this order, before the function's own bytes. */
typedef struct {
    weir_time seen;   /* the function has had every instant through here */
    weir_time closed; /* nothing at or before this may be emitted */
    weir_time wake_up;
} clocks;

/* Its address is that of `call`. */
struct weir_stream_runner {
    weir_stream_call call;
    const weir_stream_binding *binding;
    const weir_stream_function *function;
    weir_pool *pool;
    weir_arena *arena, *scratch;
    key_columns *keys; /* for each input */
    clocks time;
    phase doing;
    weir_batch *emitted;
    weir_buffer saved;
    bool failed;
    weir_error failure;
};

/* ---- Loading ---- */

static bool check_callbacks(const weir_stream_plugin *self, weir_error *err)
{
    const weir_stream_function *function = self->function;
    if (!function->start || !function->instant)
        return weir_fail(err, "stream function \"%s\" needs both `start` and `instant`",
                         self->name);
    if (!function->save != !function->restore)
        return weir_fail(err, "stream function \"%s\" needs both `save` and `restore`, or neither",
                         self->name);
    return true;
}

weir_stream_plugin *weir_stream_plugin_load(const char *name, weir_schema returns,
                                            const char *library_path, weir_error *err)
{
    weir_stream_plugin *self = weir_alloc(sizeof *self);
    self->name = name;
    self->returns = returns;
    self->function =
        weir_library_find(library_path, WEIR_LIBRARY_STREAM, name, &self->library, err);
    if (!self->function || !check_callbacks(self, err))
        weir_stream_plugin_destroy(&self);
    return self;
}

void weir_stream_plugin_destroy(weir_stream_plugin **self_p)
{
    if (*self_p)
        weir_library_close((*self_p)->library);
    free(*self_p);
    *self_p = NULL;
}

const char *weir_stream_plugin_name(const weir_stream_plugin *self)
{
    return self->name;
}

bool weir_stream_plugin_lags(const weir_stream_plugin *self)
{
    return self->function->advance;
}

/* ---- What a function may ask of us ---- */

static weir_stream_runner *runner_of(weir_stream_call *call)
{
    return (weir_stream_runner *)call;
}

WEIR_PRINTF(2, 3) static void fail(weir_stream_call *call, const char *format, ...)
{
    weir_stream_runner *self = runner_of(call);
    if (self->failed)
        return;
    char cause[sizeof self->failure.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    self->failed = true;
    weir_fail(&self->failure, "stream function \"%s\": %s", self->binding->plugin->name, cause);
}

typedef struct {
    char text[WEIR_VALUE_SPELLING_SIZE];
} time_spelling;

static time_spelling spell(weir_time time)
{
    time_spelling spelling = {""};
    weir_value_spell(WEIR_TYPE(TIMESTAMP), (weir_value){.integer = time}, spelling.text);
    return spelling;
}

static bool is_running(weir_stream_runner *self, const char *what)
{
    if (self->doing != INSTANT && self->doing != WAKING && self->doing != ADVANCING)
        fail(&self->call, "`%s` is only for `instant`, `wake` and `advance`", what);
    return !self->failed;
}

static int64_t duration(weir_stream_call *call, size_t constant)
{
    const weir_stream_binding *binding = runner_of(call)->binding;
    if (constant >= binding->constant_count || binding->constants[constant].null) {
        fail(call, "it needs a duration as constant %zu", constant + 1);
        return 0;
    }
    char buffer[WEIR_VALUE_SPELLING_SIZE];
    weir_text text =
        weir_value_spell(binding->constant_types[constant], binding->constants[constant], buffer);
    int64_t duration_ns;
    weir_error err;
    if (weir_duration_parse(text, &duration_ns, &err))
        return duration_ns;
    fail(call, "%s", err.message);
    return 0;
}

static void declare_key(weir_stream_call *call, size_t input, size_t column)
{
    weir_stream_runner *self = runner_of(call);
    const weir_stream_binding *binding = self->binding;
    if (self->doing != STARTING)
        fail(call, "`declare_key` is only for `start`");
    else if (input >= binding->input_count || column >= binding->inputs[input].count)
        fail(call, "its key has column %zu of input %zu, and there is none", column, input);
    else
        WEIR_PUSH(self->arena, self->keys[input], (uint32_t)column);
}

static bool can_emit_at(weir_stream_runner *self, weir_time time)
{
    weir_time now = self->call.now;
    if (time > now || (time < now && !self->function->advance))
        fail(&self->call, "at %s, it emitted a tuple for %s", spell(now).text, spell(time).text);
    else if (time <= self->time.closed)
        fail(&self->call,
             "it emitted a tuple for %s, out of order: its output is closed through %s",
             spell(time).text, spell(self->time.closed).text);
    return !self->failed;
}

static void emit(weir_stream_call *call, int64_t time, const weir_datum *values)
{
    weir_stream_runner *self = runner_of(call);
    const weir_schema *returns = &self->binding->plugin->returns;
    if (!is_running(self, "emit") || !can_emit_at(self, time))
        return;
    if (!self->emitted)
        self->emitted = weir_batch_new(returns, 0);
    weir_batch *batch = self->emitted;
    weir_batch_reserve(batch, 1);
    for (size_t c = 0; c < returns->count; c++) {
        weir_value value = {.null = values[c].null};
        weir_type type = returns->fields[c].type;
        memcpy(&value.wide, &values[c].decimal, weir_storage_width(weir_type_storage(type)));
        if (!value.null && !weir_value_is_valid(type, value)) {
            fail(call, "at %s, it gave column \"%s\" a value that is not a valid %s",
                 spell(time).text, returns->fields[c].name, weir_type_name(type).text);
            return;
        }
        weir_batch_set(batch, c, batch->count, value);
    }
    batch->times[batch->count++] = time;
    self->time.closed = time - 1;
}

static void heartbeat(weir_stream_call *call, int64_t time)
{
    weir_stream_runner *self = runner_of(call);
    if (!self->function->advance)
        fail(call, "`heartbeat` is only for a function that has `advance`");
    else if (is_running(self, "heartbeat"))
        self->time.closed = WEIR_MAX(self->time.closed, WEIR_MIN(time, call->now));
}

static void wake_at(weir_stream_call *call, int64_t time)
{
    weir_stream_runner *self = runner_of(call);
    if (!self->function->wake)
        fail(call, "`wake_at` is only for a function that has `wake`");
    else if (time < call->now || (time == call->now && self->doing != INSTANT))
        fail(call, "at %s, it asked to be woken at %s", spell(call->now).text, spell(time).text);
    else if (is_running(self, "wake_at"))
        self->time.wake_up = time;
}

static void *allocate(weir_stream_call *call, size_t size)
{
    return weir_pool_alloc(runner_of(call)->pool, size);
}

static void release(weir_stream_call *call, void *memory, size_t size)
{
    weir_pool_free(runner_of(call)->pool, memory, size);
}

static void charge(weir_stream_call *call, ptrdiff_t bytes)
{
    weir_pool *pool = runner_of(call)->pool;
    if (bytes < 0 && -(size_t)bytes > weir_pool_size(pool))
        fail(call, "it gave back more memory than it had charged");
    else
        weir_pool_charge(pool, bytes);
}

static void write_state(weir_stream_call *call, const void *bytes, size_t size)
{
    weir_stream_runner *self = runner_of(call);
    if (self->doing == SAVING)
        weir_buffer_append(&self->saved, bytes, size);
    else
        fail(call, "`write` is only for `save`");
}

/* ---- Starting and stopping ---- */

static bool succeeded(const weir_stream_runner *self, weir_error *err)
{
    if (self->failed)
        *err = self->failure;
    return !self->failed;
}

static weir_stream_call describe_call(const weir_stream_binding *binding, weir_arena *arena)
{
    weir_attribute *types = WEIR_NEW(arena, weir_attribute, binding->constant_count);
    weir_datum *constants = WEIR_NEW(arena, weir_datum, binding->constant_count);
    for (size_t i = 0; i < binding->constant_count; i++) {
        types[i] = weir_attribute_of("", binding->constant_types[i]);
        constants[i] =
            (weir_datum){.decimal = binding->constants[i].wide, .null = binding->constants[i].null};
    }
    weir_heading *inputs = WEIR_NEW(arena, weir_heading, binding->input_count);
    for (size_t i = 0; i < binding->input_count; i++)
        inputs[i] = weir_heading_of(arena, &binding->inputs[i]);
    return (weir_stream_call){
        .constant_types = {types, binding->constant_count},
        .constants = constants,
        .inputs = inputs,
        .input_count = binding->input_count,
        .output = weir_heading_of(arena, &binding->plugin->returns),
        .now = WEIR_TIME_MIN,
        .fail = fail,
        .duration = duration,
        .declare_key = declare_key,
        .emit = emit,
        .heartbeat = heartbeat,
        .wake_at = wake_at,
        .allocate = allocate,
        .release = release,
        .charge = charge,
        .write = write_state,
    };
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
    self->call = describe_call(binding, self->arena);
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
            fail(&self->call, "the keys of its inputs 0 and %zu have different types", i);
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
        fail(&self->call, "its saved state is damaged, or is another function's");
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
