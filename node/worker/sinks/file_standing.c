#include "node/worker/sinks/file_standing.h"

#include "cascade/wire.h"

enum { SAVED_VERSION = 1 };

#define SAVED_FIELDS(X)               \
    X(mark.total);                    \
    X(mark.start);                    \
    X(mark.file.checked.offset);      \
    X(mark.file.checked.crc);         \
    X(mark.file.next_checked.offset); \
    X(mark.file.next_checked.crc);    \
    X(mark.file.at.offset);           \
    X(mark.file.at.crc);              \
    X(rows);                          \
    X(dropped);                       \
    X(since);                         \
    X(last_row);                      \
    X(appends);                       \
    X(ended)

void weir_file_standing_save(const weir_file_standing *self, weir_buffer *out)
{
    weir_wire_put_unsigned(out, SAVED_VERSION);
#define PUT(field) weir_wire_put_signed(out, self->field)
    SAVED_FIELDS(PUT);
#undef PUT
}

bool weir_file_standing_load(weir_text saved, weir_file_standing *out)
{
    weir_wire in = {.bytes = saved.bytes, .size = saved.size};
    weir_wire_get_unsigned(&in, SAVED_VERSION);
#define GET(field) out->field = (__typeof__(out->field))weir_wire_get_signed(&in)
    SAVED_FIELDS(GET);
#undef GET
    return !in.fault;
}
