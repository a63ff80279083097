/* A stream function with a key that holds its time back. For each tuple, it gives the time until
 * the next of the same g, if that is within five seconds. Its input has g second, from 0 to 3. */
#include <string.h>

#include "weir.h"

enum { G = 1, KEYS = 4 };
#define LONGEST_NS INT64_C(5000000000)

/* Tuples leave in order of time, so those that wait behind an open one are listed too. */
typedef struct {
    size_t count;
    struct {
        int64_t time, g, gap_ns;
    } tuples[256];
} waiting;

static void start(weir_stream_call *call)
{
    call->declare_key(call, 0, G);
    call->state = call->allocate(call, sizeof(waiting));
}

static void advance(weir_stream_call *call)
{
    waiting *self = call->state;
    while (self->count > 0 && (self->tuples[0].gap_ns || call->ended ||
                               self->tuples[0].time + LONGEST_NS <= call->now)) {
        if (self->tuples[0].gap_ns)
            call->emit(call, self->tuples[0].time,
                       (weir_datum[]){{.integer = self->tuples[0].g},
                                      {.integer = self->tuples[0].gap_ns}});
        memmove(self->tuples, self->tuples + 1, --self->count * sizeof *self->tuples);
    }
    call->heartbeat(call, self->count > 0 ? self->tuples[0].time - 1 : call->now);
}

static void instant(weir_stream_call *call, const weir_tuples *inputs)
{
    waiting *self = call->state;
    const weir_vector *column = &inputs->columns[G];
    for (int64_t g = 0; g < KEYS; g++) {
        size_t row = inputs->from;
        while (row < inputs->to && (column->nulls[row] || column->integers[row] != g))
            row++;
        if (row == inputs->to)
            continue;
        for (size_t i = 0; i < self->count; i++) {
            int64_t gap_ns = call->now - self->tuples[i].time;
            if (self->tuples[i].g == g && !self->tuples[i].gap_ns && gap_ns <= LONGEST_NS)
                self->tuples[i].gap_ns = gap_ns;
        }
        self->tuples[self->count].time = call->now;
        self->tuples[self->count].g = g;
        self->tuples[self->count++].gap_ns = 0;
    }
}

static void save(weir_stream_call *call)
{
    call->write(call, call->state, sizeof(waiting));
}

static void restore(weir_stream_call *call, const void *bytes, size_t size)
{
    memcpy(call->state, bytes, size);
}

WEIR_STREAM_FUNCTION(gap) = {.abi_version = WEIR_ABI_VERSION,
                             .start = start,
                             .instant = instant,
                             .advance = advance,
                             .save = save,
                             .restore = restore};
