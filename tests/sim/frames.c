#include "tests/sim/frames.h"

#include <inttypes.h>

#include "cascade/frame.h"
#include "cascade/wire.h"
#include "tests/sim/trace.h"

static void spell(const weir_frame *frame, weir_buffer *out)
{
    switch (frame->kind) {
    case WEIR_FRAME_GREETING:
        weir_buffer_print(out, "greeting %d %s, epoch %" PRIu64 ", after %" PRId64 " %s",
                          frame->greeting.role, frame->greeting.stream, frame->greeting.epoch,
                          frame->greeting.after, frame->greeting.text);
        break;
    case WEIR_FRAME_REFUSAL:
        weir_buffer_print(out, "refusal%s: %s", frame->refusal.passing ? " for now" : "",
                          frame->refusal.message);
        break;
    case WEIR_FRAME_DATA:
        weir_buffer_print(out, "%zu rows, through %" PRId64,
                          frame->data.batch ? frame->data.batch->count : 0,
                          frame->data.progress.through);
        break;
    case WEIR_FRAME_CREDIT:
        weir_buffer_print(out, "credit %" PRIu64 ", acknowledges %" PRId64, frame->credit.bytes,
                          frame->credit.acknowledged);
        break;
    case WEIR_FRAME_DEED:
        weir_buffer_print(out, "deed %" PRId64 " of kind %d", frame->deed.number, frame->deed.kind);
        break;
    case WEIR_FRAME_SIGNAL:
        weir_buffer_print(out, "%s %" PRIu64,
                          frame->signal.kind == WEIR_SIGNAL_HALT ? "halt" : "urge",
                          frame->signal.number);
        break;
    default:
        weir_buffer_print(out, "copy %u %s, first %" PRId64 ", at %" PRId64 ", %zu bytes",
                          frame->copy.kind, frame->copy.log, frame->copy.first,
                          frame->copy.position, frame->copy.bytes.size);
    }
}

void sim_frame_trace(const char *receiver, weir_text message)
{
    weir_wire in = {.bytes = message.bytes, .size = message.size};
    uint64_t channel = weir_wire_get_unsigned(&in, UINT64_MAX);
    weir_arena *arena = weir_arena_new();
    weir_buffer text = {0};
    weir_frame frame;
    if (in.offset < in.size && weir_frame_decode(arena, in.bytes + in.offset, in.size - in.offset,
                                                 &frame, &(weir_error){0})) {
        spell(&frame, &text);
        weir_frame_release(&frame);
    }
    if (channel)
        sim_trace_line("-> %s #%" PRIu64 ": %s", receiver, channel,
                       text.size ? weir_buffer_string(&text) : "closed");
    weir_buffer_free(&text);
    weir_arena_destroy(&arena);
}
