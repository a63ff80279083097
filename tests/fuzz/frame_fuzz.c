/* Any bytes, as frames from a peer. Each frame follows one byte that gives its size, or is the rest
 * of the input after a 0. What decodes must encode again, and goes to both ends of a link. */
#include <string.h>

#include "cascade/link/inlet.h"
#include "cascade/link/outlet.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_round_trip(weir_arena *arena, const weir_frame *frame)
{
    weir_buffer first = {0}, second = {0};
    weir_frame again;
    weir_error err;
    weir_frame_encode(frame, &first);
    WEIR_ASSERT(weir_frame_decode(arena, first.bytes, first.size, &again, &err));
    weir_frame_encode(&again, &second);
    WEIR_ASSERT(first.size == second.size && memcmp(first.bytes, second.bytes, first.size) == 0);
    weir_frame_release(&again);
    weir_buffer_free(&first);
    weir_buffer_free(&second);
}

/* Whatever the inlet was sent, what it gives out is fit for an outlet. */
static void pass_on(weir_inlet *inlet, weir_outlet *outlet, weir_time *closed)
{
    weir_progress progress;
    weir_error err;
    weir_frame frame;
    for (weir_batch *batch; weir_inlet_take(inlet, &batch, &progress); *closed = progress.through) {
        WEIR_ASSERT(progress.through >= *closed && (!batch || batch->times[0] > *closed));
        WEIR_ASSERT(weir_outlet_push(outlet, batch, progress, &err));
        weir_batch_release(&batch);
        weir_inlet_acknowledge(inlet, progress.through);
    }
    weir_outlet_flush(outlet);
    while (weir_inlet_next(inlet, &frame) || weir_outlet_next(outlet, &frame))
        continue;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    weir_greeting own = {.stream = "s", .after = WEIR_TIME_MIN, .credit_bytes = 300};
    weir_inlet *inlet = weir_inlet_new(&own);
    weir_outlet *outlet = weir_outlet_new(&own);
    weir_arena *arena = weir_arena_new();
    weir_time closed = WEIR_TIME_MIN;
    for (size_t at = 1, length; at <= size; at += length + 1) {
        length = data[at - 1] ? WEIR_MIN(data[at - 1], size - at) : size - at;
        weir_frame frame;
        weir_error err;
        if (!weir_frame_decode(arena, (const char *)data + at, length, &frame, &err))
            continue;
        check_round_trip(arena, &frame);
        weir_inlet_receive(inlet, &frame, &err);
        weir_outlet_receive(outlet, &frame, &err);
        weir_frame_release(&frame);
        pass_on(inlet, outlet, &closed);
    }
    weir_arena_destroy(&arena);
    weir_outlet_destroy(&outlet);
    weir_inlet_destroy(&inlet);
    return 0;
}
