#include "cascade/wire.h"

#include <msgpack.h>
#include <string.h>

#include "cascade/packing.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "columns are copied as they lie");

typedef uint32_t text_size;

/* Unpacking takes up to 16 times the memory, so only a small message may ask for it. */
enum { MOST_PACKED_BYTES = 1 << 20 };

static int append(void *buffer, const char *bytes, size_t size)
{
    weir_buffer_append(buffer, bytes, size);
    return 0;
}

#define PACKER(out) (&(msgpack_packer){out, append})

void weir_wire_put_unsigned(weir_buffer *out, uint64_t value)
{
    msgpack_pack_uint64(PACKER(out), value);
}

void weir_wire_put_signed(weir_buffer *out, int64_t value)
{
    msgpack_pack_int64(PACKER(out), value);
}

void weir_wire_put_string(weir_buffer *out, const char *text)
{
    size_t size = text ? strlen(text) : 0;
    msgpack_pack_str(PACKER(out), size);
    append(out, text ? text : "", size);
}

void weir_wire_put_schema(weir_buffer *out, const weir_schema *schema)
{
    weir_wire_put_unsigned(out, schema->count);
    for (size_t c = 0; c < schema->count; c++) {
        const weir_field *field = &schema->fields[c];
        weir_wire_put_string(out, field->name);
        weir_wire_put_unsigned(out, field->type.kind);
        weir_wire_put_unsigned(out, field->type.precision);
        weir_wire_put_unsigned(out, field->type.scale);
        weir_wire_put_unsigned(out, field->type.length);
    }
}

/* An array that a batch lacks is an empty binary. */
static void put_array(weir_buffer *out, const void *array, size_t size)
{
    msgpack_pack_bin(PACKER(out), array ? size : 0);
    if (array)
        append(out, array, size);
}

void weir_wire_put_binary(weir_buffer *out, weir_text bytes)
{
    put_array(out, bytes.bytes, bytes.size);
}

static size_t text_bytes(const weir_text *texts, size_t count)
{
    size_t size = count * sizeof(text_size);
    for (size_t row = 0; row < count; row++)
        size += texts[row].size;
    return size;
}

static void put_texts(weir_buffer *out, const weir_text *texts, size_t count)
{
    size_t total = text_bytes(texts, count);
    msgpack_pack_bin(PACKER(out), total);
    char *sizes = weir_buffer_reserve(out, total), *at = sizes + count * sizeof(text_size);
    out->size += total;
    for (size_t row = 0; row < count; row++) {
        text_size size = (text_size)texts[row].size;
        memcpy(sizes + row * sizeof size, &size, sizeof size);
        if (size)
            memcpy(at, texts[row].bytes, size);
        at += size;
    }
}

static void put_numbers(weir_buffer *out, void *values, weir_storage storage, size_t count,
                        bool packed)
{
    weir_integers array = {values, count, storage == WEIR_STORE_WIDE};
    weir_packed_form how = {0};
    if (packed && values && storage != WEIR_STORE_DOUBLE)
        how = weir_integers_measure(array);
    if (how.size == 0) {
        put_array(out, values, count * weir_storage_width(storage));
        return;
    }
    msgpack_pack_bin(PACKER(out), how.size);
    weir_integers_pack(array, how, out);
}

static void put_batch(weir_buffer *out, const weir_batch *batch, bool packed)
{
    size_t count = batch ? batch->count : 0;
    weir_wire_put_unsigned(out, count);
    if (count == 0)
        return;
    put_numbers(out, batch->times, WEIR_STORE_INT, count, packed);
    put_numbers(out, batch->weights, WEIR_STORE_INT, count, packed);
    weir_wire_put_unsigned(out, batch->column_count);
    for (size_t c = 0; c < batch->column_count; c++) {
        const weir_column *column = &batch->columns[c];
        weir_wire_put_unsigned(out, column->storage);
        put_array(out, column->nulls, count);
        if (column->storage == WEIR_STORE_TEXT)
            put_texts(out, column->texts, count);
        else
            put_numbers(out, column->values, column->storage, count, packed);
    }
}

void weir_wire_put_batch(weir_buffer *out, const weir_batch *batch)
{
    put_batch(out, batch, false);
}

void weir_wire_put_packed_batch(weir_buffer *out, const weir_batch *batch)
{
    put_batch(out, batch, true);
}

size_t weir_wire_size(const weir_batch *batch, size_t from, size_t count)
{
    size_t size = count * (sizeof(weir_time) + (batch->weights ? sizeof(int64_t) : 0));
    for (size_t c = 0; c < batch->column_count; c++) {
        const weir_column *column = &batch->columns[c];
        size += column->nulls ? count : 0;
        size += column->storage == WEIR_STORE_TEXT ? text_bytes(column->texts + from, count)
                                                   : count * weir_storage_width(column->storage);
    }
    return size;
}

void weir_wire_fail(weir_wire *in, const char *fault)
{
    if (!in->fault)
        in->fault = fault;
}

static bool starts_container(uint8_t tag)
{
    return (tag >= 0x80 && tag <= 0x9f) || (tag >= 0xdc && tag <= 0xdf);
}

/* The next value, or nil after a fault. */
static msgpack_object get_value(weir_wire *in)
{
    msgpack_object value = {0};
    msgpack_zone unused = {0}; /* only arrays and maps would take from it */
    if (in->offset == in->size)
        weir_wire_fail(in, "it ends too soon");
    else if (starts_container((uint8_t)in->bytes[in->offset]))
        weir_wire_fail(in, "it holds an array or a map");
    if (!in->fault && msgpack_unpack(in->bytes, in->size, &in->offset, &unused, &value) <=
                          MSGPACK_UNPACK_CONTINUE)
        weir_wire_fail(in, "it is cut short, or is not MessagePack");
    if (in->fault)
        value.type = MSGPACK_OBJECT_NIL;
    return value;
}

uint64_t weir_wire_get_unsigned(weir_wire *in, uint64_t most)
{
    msgpack_object value = get_value(in);
    if (value.type == MSGPACK_OBJECT_POSITIVE_INTEGER && value.via.u64 <= most)
        return value.via.u64;
    weir_wire_fail(in, "a number is missing or out of range");
    return 0;
}

int64_t weir_wire_get_signed(weir_wire *in)
{
    msgpack_object value = get_value(in);
    if (value.type == MSGPACK_OBJECT_NEGATIVE_INTEGER ||
        (value.type == MSGPACK_OBJECT_POSITIVE_INTEGER && value.via.u64 <= INT64_MAX))
        return value.via.i64;
    weir_wire_fail(in, "a number is missing or out of range");
    return 0;
}

const char *weir_wire_get_string(weir_wire *in, weir_arena *arena)
{
    msgpack_object value = get_value(in);
    if (value.type == MSGPACK_OBJECT_STR &&
        (value.via.str.size == 0 || !memchr(value.via.str.ptr, 0, value.via.str.size)))
        return weir_arena_text(arena, value.via.str.ptr, value.via.str.size);
    weir_wire_fail(in, "a string is missing or holds a NUL");
    return "";
}

/* Each column takes at least five bytes, which bounds what a count can make us allocate. */
static size_t get_column_count(weir_wire *in)
{
    return weir_wire_get_unsigned(in, WEIR_MIN((in->size - in->offset) / 5, UINT16_MAX));
}

weir_schema weir_wire_get_schema(weir_wire *in, weir_arena *arena)
{
    size_t count = get_column_count(in);
    weir_field *fields = WEIR_NEW(arena, weir_field, count);
    for (size_t c = 0; c < count; c++) {
        weir_type *type = &fields[c].type;
        fields[c].name = weir_wire_get_string(in, arena);
        type->kind = (weir_type_kind)weir_wire_get_unsigned(in, WEIR_TYPE_BYTES);
        type->precision = (uint8_t)weir_wire_get_unsigned(in, WEIR_DECIMAL_DIGITS);
        type->scale = (uint8_t)weir_wire_get_unsigned(in, WEIR_DECIMAL_DIGITS);
        type->length = (uint32_t)weir_wire_get_unsigned(in, UINT32_MAX);
    }
    return (weir_schema){fields, count};
}

weir_text weir_wire_get_binary(weir_wire *in)
{
    msgpack_object value = get_value(in);
    if (value.type == MSGPACK_OBJECT_BIN)
        return (weir_text){value.via.bin.ptr, value.via.bin.size};
    weir_wire_fail(in, "a binary is missing");
    return (weir_text){"", 0};
}

/* Copies, since values on the wire are not aligned. */
static void *copy_array(weir_wire *in, weir_text binary, weir_arena *arena, size_t size,
                        bool optional)
{
    if (binary.size == size)
        return memcpy(weir_arena_take(arena, size), binary.bytes, size);
    if (binary.size > 0 || !optional)
        weir_wire_fail(in, "a column's size does not fit its rows");
    return NULL;
}

static void *get_numbers(weir_wire *in, weir_arena *arena, weir_storage storage, size_t count,
                         bool optional)
{
    weir_text binary = weir_wire_get_binary(in);
    weir_integers array = {NULL, count, storage == WEIR_STORE_WIDE};
    if (storage == WEIR_STORE_DOUBLE || in->size > MOST_PACKED_BYTES ||
        !weir_integers_unpack(binary, arena, &array))
        return copy_array(in, binary, arena, count * weir_storage_width(storage), optional);
    in->packed = true;
    return array.values;
}

static weir_text *get_texts(weir_wire *in, weir_arena *arena, size_t count)
{
    weir_text binary = weir_wire_get_binary(in);
    size_t head = count * sizeof(text_size);
    if (binary.size < head) {
        weir_wire_fail(in, "a column's size does not fit its rows");
        return NULL;
    }
    weir_text *texts = WEIR_TAKE(arena, weir_text, count);
    size_t total = binary.size - head, used = 0;
    const char *bytes = weir_arena_text(arena, binary.bytes + head, total);
    for (size_t row = 0; row < count && used <= total; row++) {
        text_size size;
        memcpy(&size, binary.bytes + row * sizeof size, sizeof size);
        texts[row] = (weir_text){bytes + used, size};
        used += size;
    }
    if (used != total)
        weir_wire_fail(in, "the sizes of a column's texts do not add up");
    return texts;
}

static weir_column get_column(weir_wire *in, weir_arena *arena, size_t count)
{
    weir_column column = {.storage = (weir_storage)weir_wire_get_unsigned(in, WEIR_STORE_TEXT)};
    column.nulls = copy_array(in, weir_wire_get_binary(in), arena, count, true);
    uint8_t flags = 0;
    for (size_t row = 0; column.nulls && row < count; row++)
        flags |= column.nulls[row];
    if (flags > 1)
        weir_wire_fail(in, "a NULL flag is neither 0 nor 1");
    if (column.storage == WEIR_STORE_TEXT)
        column.texts = get_texts(in, arena, count);
    else
        column.values = get_numbers(in, arena, column.storage, count, false);
    return column;
}

static bool in_order(const weir_time *times, size_t count)
{
    bool ordered = true;
    for (size_t row = 1; row < count; row++)
        ordered &= times[row - 1] <= times[row];
    return ordered;
}

weir_batch *weir_wire_get_batch(weir_wire *in)
{
    size_t count = weir_wire_get_unsigned(in, WEIR_MOST_FRAME_ROWS);
    if (count == 0)
        return NULL;
    weir_batch *batch = weir_batch_new(&(weir_schema){0}, 0);
    batch->count = batch->capacity = count;
    batch->times = get_numbers(in, batch->arena, WEIR_STORE_INT, count, false);
    if (batch->times && !in_order(batch->times, count))
        weir_wire_fail(in, "its rows are not in time order");
    batch->weights = get_numbers(in, batch->arena, WEIR_STORE_INT, count, true);
    batch->column_count = get_column_count(in);
    batch->columns = WEIR_NEW(batch->arena, weir_column, batch->column_count);
    for (size_t c = 0; c < batch->column_count && !in->fault; c++)
        batch->columns[c] = get_column(in, batch->arena, count);
    if (in->fault)
        weir_batch_release(&batch);
    return batch;
}
