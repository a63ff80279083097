#include "cascade/frame.h"

#include <inttypes.h>

enum {
    /* So that heartbeats to a receiver that is frozen cannot queue without limit. */
    FRAME_COST = 64,
    /* Leaves room for the headers of the most columns that a frame can have. */
    MOST_ROW_BYTES = WEIR_MOST_FRAME_BYTES - (1 << 20),
};
#define MOST_CREDIT (UINT64_C(1) << 40)

static void put_greeting(weir_buffer *out, const weir_greeting *greeting)
{
    weir_wire_put_unsigned(out, WEIR_PROTOCOL_VERSION);
    weir_wire_put_unsigned(out, greeting->role);
    weir_wire_put_string(out, greeting->cluster);
    weir_wire_put_string(out, greeting->stream);
    weir_wire_put_unsigned(out, greeting->epoch);
    weir_wire_put_unsigned(out, greeting->incarnation);
    weir_wire_put_signed(out, greeting->after);
    weir_wire_put_unsigned(out, greeting->credit_bytes);
    weir_wire_put_unsigned(out, greeting->has_schema);
    if (greeting->has_schema)
        weir_wire_put_schema(out, &greeting->schema);
    weir_wire_put_string(out, greeting->address);
    weir_wire_put_string(out, greeting->text);
    if ((greeting->name && *greeting->name) || greeting->rank) {
        weir_wire_put_string(out, greeting->name);
        weir_wire_put_unsigned(out, greeting->rank);
    }
}

static void put_deed(weir_buffer *out, const weir_frame *frame)
{
    weir_wire_put_unsigned(out, frame->deed.kind);
    weir_wire_put_signed(out, frame->deed.number);
    weir_wire_put_signed(out, frame->deed.time);
    weir_wire_put_batch(out, frame->deed.batch);
    if (frame->deed.owner) {
        weir_wire_put_unsigned(out, frame->deed.owner);
        weir_wire_put_unsigned(out, frame->deed.tally.count);
        weir_wire_put_unsigned(out, frame->deed.tally.checksum);
    }
}

static void put_copy(weir_buffer *out, const weir_frame *frame)
{
    weir_wire_put_unsigned(out, frame->copy.kind);
    weir_wire_put_string(out, frame->copy.log);
    weir_wire_put_unsigned(out, frame->copy.incarnation);
    weir_wire_put_signed(out, frame->copy.first);
    weir_wire_put_signed(out, frame->copy.segment);
    weir_wire_put_signed(out, frame->copy.position);
    weir_wire_put_signed(out, frame->copy.sure);
    weir_wire_put_binary(out, frame->copy.bytes);
}

void weir_frame_encode(const weir_frame *frame, weir_buffer *out)
{
    weir_wire_put_unsigned(out, frame->kind);
    switch (frame->kind) {
    case WEIR_FRAME_GREETING:
        put_greeting(out, &frame->greeting);
        return;
    case WEIR_FRAME_REFUSAL:
        weir_wire_put_unsigned(out, frame->refusal.passing);
        weir_wire_put_string(out, frame->refusal.message);
        weir_wire_put_string(out, frame->refusal.hint);
        return;
    case WEIR_FRAME_DATA:
        weir_wire_put_signed(out, frame->data.progress.through);
        weir_wire_put_signed(out, frame->data.progress.end);
        (frame->data.packed ? weir_wire_put_packed_batch : weir_wire_put_batch)(out,
                                                                                frame->data.batch);
        return;
    case WEIR_FRAME_CREDIT:
        weir_wire_put_unsigned(out, frame->credit.bytes);
        weir_wire_put_signed(out, frame->credit.acknowledged);
        if (frame->credit.rank)
            weir_wire_put_unsigned(out, frame->credit.rank);
        return;
    case WEIR_FRAME_DEED:
        put_deed(out, frame);
        return;
    case WEIR_FRAME_SIGNAL:
        weir_wire_put_unsigned(out, frame->signal.kind);
        weir_wire_put_unsigned(out, frame->signal.number);
        return;
    case WEIR_FRAME_COPY:
        put_copy(out, frame);
        return;
    case WEIR_FRAME_KIND_COUNT:
        break;
    }
    WEIR_UNREACHABLE();
}

/* Reads a field that a frame may stop short of, which is then 0. */
static uint64_t get_optional(weir_wire *in)
{
    return in->offset < in->size ? weir_wire_get_unsigned(in, UINT64_MAX) : 0;
}

static void get_greeting(weir_wire *in, weir_arena *arena, weir_greeting *out)
{
    if (weir_wire_get_unsigned(in, UINT64_MAX) != WEIR_PROTOCOL_VERSION)
        weir_wire_fail(in, "it is in another version of the protocol");
    out->role = (weir_role)weir_wire_get_unsigned(in, WEIR_ROLE_COUNT - 1);
    out->cluster = weir_wire_get_string(in, arena);
    out->stream = weir_wire_get_string(in, arena);
    out->epoch = weir_wire_get_unsigned(in, UINT64_MAX);
    out->incarnation = weir_wire_get_unsigned(in, UINT64_MAX);
    out->after = weir_wire_get_signed(in);
    out->credit_bytes = weir_wire_get_unsigned(in, MOST_CREDIT);
    out->has_schema = weir_wire_get_unsigned(in, 1);
    if (out->has_schema)
        out->schema = weir_wire_get_schema(in, arena);
    out->address = weir_wire_get_string(in, arena);
    out->text = weir_wire_get_string(in, arena);
    out->name = in->offset < in->size ? weir_wire_get_string(in, arena) : "";
    out->rank = get_optional(in);
}

static void get_deed(weir_wire *in, weir_frame *out)
{
    out->deed.kind = (weir_deed)weir_wire_get_unsigned(in, WEIR_DEED_COUNT - 1);
    out->deed.number = weir_wire_get_signed(in);
    out->deed.time = weir_wire_get_signed(in);
    out->deed.batch = weir_wire_get_batch(in);
    if ((out->deed.kind == WEIR_DEED_RECORDS) != (out->deed.batch != NULL))
        weir_wire_fail(in, "its rows do not fit its deed");
    out->deed.owner = get_optional(in);
    out->deed.tally.count = out->deed.owner ? weir_wire_get_unsigned(in, INT64_MAX) : 0;
    out->deed.tally.checksum = out->deed.owner ? weir_wire_get_unsigned(in, UINT64_MAX) : 0;
}

static void get_copy(weir_wire *in, weir_arena *arena, weir_frame *out)
{
    out->copy.kind = (unsigned)weir_wire_get_unsigned(in, UINT8_MAX);
    out->copy.log = weir_wire_get_string(in, arena);
    out->copy.incarnation = weir_wire_get_unsigned(in, UINT64_MAX);
    out->copy.first = weir_wire_get_signed(in);
    out->copy.segment = weir_wire_get_signed(in);
    out->copy.position = weir_wire_get_signed(in);
    out->copy.sure = weir_wire_get_signed(in);
    out->copy.bytes = weir_wire_get_binary(in);
}

static void get_frame(weir_wire *in, weir_arena *arena, weir_frame *out)
{
    switch (out->kind) {
    case WEIR_FRAME_GREETING:
        get_greeting(in, arena, &out->greeting);
        return;
    case WEIR_FRAME_REFUSAL:
        out->refusal.passing = weir_wire_get_unsigned(in, 1);
        out->refusal.message = weir_wire_get_string(in, arena);
        out->refusal.hint = weir_wire_get_string(in, arena);
        return;
    case WEIR_FRAME_DATA:
        out->data.progress.through = weir_wire_get_signed(in);
        out->data.progress.end = weir_wire_get_signed(in);
        out->data.batch = weir_wire_get_batch(in);
        out->data.packed = in->packed;
        return;
    case WEIR_FRAME_CREDIT:
        out->credit.bytes = weir_wire_get_unsigned(in, MOST_CREDIT);
        out->credit.acknowledged = weir_wire_get_signed(in);
        out->credit.rank = get_optional(in);
        return;
    case WEIR_FRAME_DEED:
        get_deed(in, out);
        return;
    case WEIR_FRAME_SIGNAL:
        out->signal.kind = (weir_signal)weir_wire_get_unsigned(in, WEIR_SIGNAL_COUNT - 1);
        out->signal.number = weir_wire_get_unsigned(in, UINT64_MAX);
        return;
    case WEIR_FRAME_COPY:
        get_copy(in, arena, out);
        return;
    case WEIR_FRAME_KIND_COUNT:
        break;
    }
    WEIR_UNREACHABLE();
}

bool weir_frame_decode(weir_arena *arena, const char *bytes, size_t size, weir_frame *out,
                       weir_error *err)
{
    weir_wire in = {.bytes = bytes, .size = size};
    *out = (weir_frame){
        .kind = (weir_frame_kind)weir_wire_get_unsigned(&in, WEIR_FRAME_KIND_COUNT - 1)};
    get_frame(&in, arena, out);
    if (in.offset < size)
        weir_wire_fail(&in, "it has bytes to spare");
    if (!in.fault)
        return true;
    weir_frame_release(out);
    return weir_fail(err, "a frame of %zu bytes cannot be read: %s", size, in.fault);
}

static const char *copy_string(weir_arena *arena, const char *text)
{
    return weir_arena_format(arena, "%s", text ? text : "");
}

weir_greeting weir_greeting_copy(weir_arena *arena, const weir_greeting *greeting)
{
    weir_greeting copy = *greeting;
    copy.cluster = copy_string(arena, greeting->cluster);
    copy.stream = copy_string(arena, greeting->stream);
    copy.address = copy_string(arena, greeting->address);
    copy.text = copy_string(arena, greeting->text);
    copy.name = copy_string(arena, greeting->name);
    weir_field *fields = WEIR_NEW(arena, weir_field, greeting->schema.count);
    for (size_t c = 0; c < greeting->schema.count; c++) {
        fields[c] = greeting->schema.fields[c];
        fields[c].name = copy_string(arena, fields[c].name);
    }
    copy.schema.fields = fields;
    return copy;
}

weir_frame weir_frame_copy(weir_arena *arena, const weir_frame *frame)
{
    weir_frame copy = *frame;
    if (frame->kind == WEIR_FRAME_GREETING) {
        copy.greeting = weir_greeting_copy(arena, &frame->greeting);
    } else if (frame->kind == WEIR_FRAME_REFUSAL) {
        copy.refusal.message = copy_string(arena, frame->refusal.message);
        copy.refusal.hint = copy_string(arena, frame->refusal.hint);
    } else if (frame->kind == WEIR_FRAME_DATA && frame->data.batch) {
        weir_batch_retain(frame->data.batch);
    } else if (frame->kind == WEIR_FRAME_DEED && frame->deed.batch) {
        weir_batch_retain(frame->deed.batch);
    } else if (frame->kind == WEIR_FRAME_COPY) {
        copy.copy.log = copy_string(arena, frame->copy.log);
        copy.copy.bytes.bytes =
            weir_arena_text(arena, frame->copy.bytes.bytes, frame->copy.bytes.size);
    }
    return copy;
}

void weir_frame_release(weir_frame *frame)
{
    if (frame->kind == WEIR_FRAME_DATA)
        weir_batch_release(&frame->data.batch);
    else if (frame->kind == WEIR_FRAME_DEED)
        weir_batch_release(&frame->deed.batch);
}

size_t weir_frame_cost(const weir_batch *batch)
{
    return FRAME_COST + (batch ? weir_wire_size(batch, 0, batch->count) : 0);
}

bool weir_frame_measure(const weir_batch *batch, size_t from, size_t *count, weir_error *err)
{
    /* Up to four times the good size, so that an ordinary batch goes as it is. */
    size_t rows = WEIR_MIN(batch->count - from, (size_t)4 * WEIR_BATCH_ROWS), size;
    while ((size = weir_wire_size(batch, from, rows)) > 4 * WEIR_GOOD_FRAME_BYTES && rows > 1)
        rows /= 2;
    *count = rows;
    return size <= MOST_ROW_BYTES ||
           weir_fail(err, "a row of %zu bytes is too large to send: the limit is %d MiB", size,
                     MOST_ROW_BYTES >> 20);
}

bool weir_frame_check_columns(const char *stream, const weir_schema *own, const weir_schema *peer,
                              weir_error *err)
{
    if (own->count != peer->count)
        return weir_fail(err, "stream \"%s\" has %zu columns at one end and %zu at the other",
                         stream, own->count, peer->count);
    for (size_t c = 0; c < own->count; c++) {
        const weir_field *ours = &own->fields[c], *theirs = &peer->fields[c];
        if (!weir_type_equal(ours->type, theirs->type))
            return weir_fail(err,
                             "column \"%s\" of stream \"%s\" is %s at one end and %s at the other",
                             ours->name, stream, weir_type_name(ours->type).text,
                             weir_type_name(theirs->type).text);
    }
    return true;
}

bool weir_greeting_check(const weir_greeting *own, const weir_greeting *peer, weir_role role,
                         uint64_t least_epoch, weir_error *err)
{
    if (peer->role != role)
        return weir_fail(err, "stream \"%s\" does not flow that way", own->stream);
    if (peer->epoch < least_epoch)
        return weir_fail(
            err, "stream \"%s\" refuses epoch %" PRIu64 ": epoch %" PRIu64 " has taken over",
            own->stream, peer->epoch, least_epoch);
    if (own->incarnation && peer->incarnation && own->incarnation != peer->incarnation) {
        weir_fail(err,
                  "stream \"%s\" has been reset: its ends have incarnations %" PRIu64
                  " and %" PRIu64,
                  own->stream, own->incarnation, peer->incarnation);
        return weir_error_hint(err, "reset what reads it too, or start the client again");
    }
    return !own->has_schema || !peer->has_schema ||
           weir_frame_check_columns(own->stream, &own->schema, &peer->schema, err);
}

bool weir_greeting_check_position(const weir_greeting *sender, const weir_greeting *receiver,
                                  weir_error *err)
{
    if (receiver->incarnation == 0 || receiver->after >= sender->after)
        return true;
    weir_fail(err, "stream \"%s\" no longer has the tuples that its reader needs next",
              sender->stream);
    return weir_error_hint(err, "reset the reader, and give the stream a longer `retain`");
}

bool weir_frame_check_layout(const weir_batch *batch, const weir_schema *schema, weir_error *err)
{
    if (batch->column_count != schema->count)
        return weir_fail(err, "a batch has %zu columns, not %zu", batch->column_count,
                         schema->count);
    for (size_t c = 0; c < schema->count; c++) {
        const weir_field *field = &schema->fields[c];
        if (batch->columns[c].storage != weir_type_storage(field->type))
            return weir_fail(err, "column \"%s\" of a batch does not hold %s", field->name,
                             weir_type_name(field->type).text);
    }
    return true;
}
