/* What a stream function may ask of Weir. Each request is checked before it has any effect. */
#include <stdarg.h>
#include <string.h>

#include "core/time_text.h"
#include "core/value.h"
#include "node/functions/runner.h"

static weir_stream_runner *runner_of(weir_stream_call *call)
{
    return (weir_stream_runner *)call;
}

void weir_stream_call_fail(weir_stream_call *call, const char *format, ...)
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

static bool is_running(weir_stream_runner *self, const char *what)
{
    if (self->doing != INSTANT && self->doing != WAKING && self->doing != ADVANCING)
        weir_stream_call_fail(&self->call, "`%s` is only for `instant`, `wake` and `advance`",
                              what);
    return !self->failed;
}

static int64_t duration(weir_stream_call *call, size_t constant)
{
    const weir_stream_binding *binding = runner_of(call)->binding;
    if (constant >= binding->constant_count || binding->constants[constant].null) {
        weir_stream_call_fail(call, "it needs a duration as constant %zu", constant + 1);
        return 0;
    }
    char buffer[WEIR_VALUE_SPELLING_SIZE];
    weir_text text =
        weir_value_spell(binding->constant_types[constant], binding->constants[constant], buffer);
    int64_t duration_ns;
    weir_error err;
    if (weir_duration_parse(text, &duration_ns, &err))
        return duration_ns;
    weir_stream_call_fail(call, "%s", err.message);
    return 0;
}

static void declare_key(weir_stream_call *call, size_t input, size_t column)
{
    weir_stream_runner *self = runner_of(call);
    const weir_stream_binding *binding = self->binding;
    if (self->doing != STARTING)
        weir_stream_call_fail(call, "`declare_key` is only for `start`");
    else if (input >= binding->input_count || column >= binding->inputs[input].count)
        weir_stream_call_fail(call, "its key has column %zu of input %zu, and there is none",
                              column, input);
    else
        WEIR_PUSH(self->arena, self->keys[input], (uint32_t)column);
}

static bool can_emit_at(weir_stream_runner *self, weir_time time)
{
    weir_time now = self->call.now;
    if (time > now || (time < now && !self->function->advance))
        weir_stream_call_fail(&self->call, "at %s, it emitted a tuple for %s",
                              weir_time_name(now).text, weir_time_name(time).text);
    else if (time <= self->time.closed)
        weir_stream_call_fail(
            &self->call, "it emitted a tuple for %s, out of order: its output is closed through %s",
            weir_time_name(time).text, weir_time_name(self->time.closed).text);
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
            weir_stream_call_fail(
                call, "at %s, it gave column \"%s\" a value that is not a valid %s",
                weir_time_name(time).text, returns->fields[c].name, weir_type_name(type).text);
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
        weir_stream_call_fail(call, "`heartbeat` is only for a function that has `advance`");
    else if (is_running(self, "heartbeat"))
        self->time.closed = WEIR_MAX(self->time.closed, WEIR_MIN(time, call->now));
}

static void wake_at(weir_stream_call *call, int64_t time)
{
    weir_stream_runner *self = runner_of(call);
    if (!self->function->wake)
        weir_stream_call_fail(call, "`wake_at` is only for a function that has `wake`");
    else if (time < call->now || (time == call->now && self->doing != INSTANT))
        weir_stream_call_fail(call, "at %s, it asked to be woken at %s",
                              weir_time_name(call->now).text, weir_time_name(time).text);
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
        weir_stream_call_fail(call, "it gave back more memory than it had charged");
    else
        weir_pool_charge(pool, bytes);
}

static void write_state(weir_stream_call *call, const void *bytes, size_t size)
{
    weir_stream_runner *self = runner_of(call);
    if (self->doing == SAVING)
        weir_buffer_append(&self->saved, bytes, size);
    else
        weir_stream_call_fail(call, "`write` is only for `save`");
}

weir_stream_call weir_stream_call_for(const weir_stream_binding *binding, weir_arena *arena)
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
        .fail = weir_stream_call_fail,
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
