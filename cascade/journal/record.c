#include "cascade/journal/record.h"

#include <isa-l/crc.h>
#include <string.h>

typedef struct {
    uint32_t checksum; /* of all that follows it */
    uint32_t size;
    int64_t durable;
} head;
_Static_assert(sizeof(head) == WEIR_RECORD_HEAD_BYTES, "a head has no padding");

static head read_head(const char *bytes)
{
    head found;
    memcpy(&found, bytes, sizeof found);
    return found;
}

static uint32_t checksum(const char *record, size_t size)
{
    size_t skip = sizeof(uint32_t);
    return ~crc32_iscsi((unsigned char *)record + skip, (int)(size - skip), UINT32_MAX);
}

void weir_record_encode(const weir_record *record, int64_t durable, weir_buffer *out)
{
    size_t start = out->size;
    head fresh = {.durable = durable};
    weir_buffer_append(out, &fresh, sizeof fresh);
    weir_wire_put_unsigned(out, record->kind);
    weir_wire_put_unsigned(out, record->publisher);
    weir_wire_put_signed(out, record->time);
    if (record->kind != WEIR_RECORD_CEILING)
        weir_frame_encode(&record->frame, out);
    fresh.size = (uint32_t)(out->size - start);
    memcpy(out->bytes + start, &fresh, sizeof fresh);
    fresh.checksum = checksum(out->bytes + start, fresh.size);
    memcpy(out->bytes + start, &fresh, sizeof fresh);
}

size_t weir_record_size(const char *bytes)
{
    size_t size = read_head(bytes).size;
    return size > sizeof(head) && size <= (size_t)WEIR_MOST_FRAME_BYTES + 1024 ? size : 0;
}

int64_t weir_record_durable(const char *bytes)
{
    return read_head(bytes).durable;
}

bool weir_record_intact(const char *bytes, size_t size)
{
    size_t claimed = size >= sizeof(head) ? weir_record_size(bytes) : 0;
    return claimed > 0 && claimed <= size && checksum(bytes, claimed) == read_head(bytes).checksum;
}

bool weir_record_decode(weir_arena *arena, const char *bytes, weir_record *out, weir_error *err)
{
    static const weir_frame_kind frames[WEIR_RECORD_KIND_COUNT] = {
        [WEIR_RECORD_HEADING] = WEIR_FRAME_GREETING, [WEIR_RECORD_DATA] = WEIR_FRAME_DATA,
        [WEIR_RECORD_GAP] = WEIR_FRAME_DATA,         [WEIR_RECORD_DEED] = WEIR_FRAME_DEED,
        [WEIR_RECORD_ACCOUNT] = WEIR_FRAME_DEED,     [WEIR_RECORD_READER] = WEIR_FRAME_GREETING,
    };
    weir_wire in = {.bytes = bytes, .size = weir_record_size(bytes), .offset = sizeof(head)};
    *out = (weir_record){
        .kind = (weir_record_kind)weir_wire_get_unsigned(&in, WEIR_RECORD_KIND_COUNT - 1)};
    out->publisher = weir_wire_get_unsigned(&in, UINT64_MAX);
    out->time = weir_wire_get_signed(&in);
    if (in.fault)
        return weir_fail(err, "a record cannot be read: %s", in.fault);
    if (out->kind == WEIR_RECORD_CEILING)
        return true;
    if (!weir_frame_decode(arena, bytes + in.offset, in.size - in.offset, &out->frame, err))
        return false;
    if (out->frame.kind == frames[out->kind])
        return true;
    weir_frame_release(&out->frame);
    return weir_fail(err, "a record holds the wrong kind of frame");
}

bool weir_record_is_piece(const weir_record *record)
{
    const weir_batch *batch = record->kind == WEIR_RECORD_DATA ? record->frame.data.batch : NULL;
    return batch && batch->times[batch->count - 1] > record->frame.data.progress.through;
}
