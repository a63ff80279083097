#include "node/worker/report.h"

#include "cascade/wire.h"

#define NUMBERS(X) \
    X(id) X(partition) X(position) X(size) X(count) X(late) X(adjusted) X(lateness_ns) X(time)

void weir_report_encode(const weir_report *self, weir_buffer *out)
{
    weir_wire_put_unsigned(out, self->kind);
#define PUT(field) weir_wire_put_signed(out, self->field);
    NUMBERS(PUT)
#undef PUT
    weir_wire_put_unsigned(out, self->ended);
    weir_wire_put_string(out, self->query);
    weir_wire_put_string(out, self->what);
    weir_wire_put_string(out, self->source);
    /* A record may hold any bytes, so it is simply the rest. */
    weir_buffer_append(out, self->record.bytes, self->record.size);
}

bool weir_report_decode(weir_arena *arena, weir_text bytes, weir_report *out, weir_error *err)
{
    weir_wire in = {.bytes = bytes.bytes, .size = bytes.size};
    out->kind = (weir_report_kind)weir_wire_get_unsigned(&in, WEIR_REPORT_ROWS);
#define GET(field) out->field = weir_wire_get_signed(&in);
    NUMBERS(GET)
#undef GET
    out->ended = weir_wire_get_unsigned(&in, 1);
    out->query = weir_wire_get_string(&in, arena);
    out->what = weir_wire_get_string(&in, arena);
    out->source = weir_wire_get_string(&in, arena);
    out->source = *out->source ? out->source : NULL;
    if (in.fault)
        return weir_fail(err, "a worker's report is malformed: %s", in.fault);
    size_t size = in.size - in.offset;
    out->record = (weir_text){weir_arena_text(arena, in.bytes + in.offset, size), size};
    return true;
}
