/* Functions for the tests of weir.h: some use its rarer parts, and some break its rules. */
#include <string.h>

#include <weir.h>

/* bracket(text): the text in brackets, '[]' for NULL, and bytes that are not UTF-8 for 'bad'. */
static void run_bracket(weir_scalar_call *call)
{
    for (size_t row = 0; row < call->count; row++) {
        weir_string text =
            call->args[0].nulls[row] ? (weir_string){"", 0} : call->args[0].strings[row];
        char *bytes = call->allocate(call, text.size + 2);
        bytes[0] = text.size == 3 && memcmp(text.bytes, "bad", 3) == 0 ? '\xff' : '[';
        memcpy(bytes + 1, text.bytes, text.size);
        bytes[text.size + 1] = ']';
        call->result.strings[row] = (weir_string){bytes, text.size + 2};
        call->result.nulls[row] = 0;
    }
}

WEIR_SCALAR_FUNCTION(bracket) = {
    WEIR_ABI_VERSION, {WEIR_KIND_VARCHAR}, WEIR_KIND_VARCHAR, run_bracket};

/* narrow(n): n itself, whether or not it fits the result's type. */
static void run_narrow(weir_scalar_call *call)
{
    memcpy(call->result.integers, call->args[0].integers, call->count * sizeof(int64_t));
}

WEIR_SCALAR_FUNCTION(narrow) = {
    WEIR_ABI_VERSION, {WEIR_KIND_BIGINT}, WEIR_KIND_TINYINT, run_narrow};
WEIR_SCALAR_FUNCTION(future) = {
    WEIR_ABI_VERSION + 1, {WEIR_KIND_BIGINT}, WEIR_KIND_TINYINT, run_narrow};

static void emit(weir_stream_call *call, int64_t time, int64_t value)
{
    call->emit(call, time, &(weir_datum){.integer = value});
}

static void start_with_time(weir_stream_call *call)
{
    int64_t *time = call->state = call->allocate(call, sizeof *time);
    *time = WEIR_NEVER;
}

/* wait(stream): at each instant, the nanoseconds until the next, or -1 for the last. It learns that
 * late, so it sends its own heartbeats. */
static void wait_instant(weir_stream_call *call, const weir_tuples *inputs)
{
    (void)inputs;
    int64_t *last = call->state;
    if (*last != WEIR_NEVER)
        emit(call, *last, call->now - *last);
    *last = call->now;
}

static void wait_advance(weir_stream_call *call)
{
    const int64_t *last = call->state;
    if (call->ended && *last != WEIR_NEVER)
        emit(call, *last, -1);
    call->heartbeat(call, *last - 1);
}

WEIR_STREAM_FUNCTION(wait) = {.abi_version = WEIR_ABI_VERSION,
                              .start = start_with_time,
                              .instant = wait_instant,
                              .advance = wait_advance};

/* tick[n](a, ...): how many tuples each instant has in all, and then a 0 every n nanoseconds. Its
 * key is the first column of every input. */
static void tick_start(weir_stream_call *call)
{
    for (size_t input = 0; input < call->input_count; input++)
        call->declare_key(call, input, 0);
}

static void tick_instant(weir_stream_call *call, const weir_tuples *inputs)
{
    size_t count = 0;
    for (size_t input = 0; input < call->input_count; input++)
        count += inputs[input].to - inputs[input].from;
    emit(call, call->now, (int64_t)count);
    call->wake_at(call, call->now + call->constants[0].integer);
}

static void tick_wake(weir_stream_call *call)
{
    emit(call, call->now, 0);
    call->wake_at(call, call->now + call->constants[0].integer);
}

WEIR_STREAM_FUNCTION(tick) = {.abi_version = WEIR_ABI_VERSION,
                              .start = tick_start,
                              .instant = tick_instant,
                              .wake = tick_wake};

/* rogue[n](stream): breaks rule n at its first instant. */
static void rogue_instant(weir_stream_call *call, const weir_tuples *inputs)
{
    (void)inputs;
    switch (call->constants[0].integer) {
    case 0:
        call->fail(call, "gave up at %d", 7);
        break;
    case 1:
        emit(call, call->now + 1, 0);
        break;
    case 2:
        emit(call, call->now, 0);
        emit(call, call->now - 1, 0);
        break;
    case 3:
        emit(call, call->now, INT64_MAX);
        break;
    case 4:
        call->wake_at(call, call->now - 1);
        break;
    case 5:
        call->write(call, "", 0);
        break;
    case 6:
        call->declare_key(call, 0, 0);
        break;
    default:
        call->charge(call, PTRDIFF_MIN);
    }
}

WEIR_STREAM_FUNCTION(rogue) = {.abi_version = WEIR_ABI_VERSION,
                               .start = start_with_time,
                               .instant = rogue_instant,
                               .wake = tick_wake,
                               .advance = wait_advance};
WEIR_STREAM_FUNCTION(hollow) = {.abi_version = WEIR_ABI_VERSION};
