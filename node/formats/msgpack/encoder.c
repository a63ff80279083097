/* The encoder for MessagePack: a map for each row. */
#include <math.h>
#include <msgpack.h>
#include <stdlib.h>

#include "core/text.h"
#include "core/value.h"
#include "node/formats/encoder.h"

static void *open_encoder(const weir_writer_setup *setup, char usual_delimiter)
{
    (void)usual_delimiter;
    weir_schema *schema = weir_alloc(sizeof *schema);
    *schema = setup->schema;
    return schema;
}

static int append(void *out, const char *bytes, size_t size)
{
    weir_buffer_append(out, bytes, size);
    return 0;
}

static void pack_text(msgpack_packer *packer, weir_text text)
{
    msgpack_pack_str(packer, text.size);
    msgpack_pack_str_body(packer, text.bytes, text.size);
}

static void pack_timestamp(msgpack_packer *packer, weir_time time)
{
    int64_t seconds = weir_floor_divide(time, WEIR_SECOND);
    msgpack_pack_timestamp(packer,
                           &(msgpack_timestamp){seconds, (uint32_t)(time - seconds * WEIR_SECOND)});
}

static void pack_value(msgpack_packer *packer, weir_type type, weir_value value)
{
    char buffer[WEIR_VALUE_SPELLING_SIZE];
    if (value.null)
        msgpack_pack_nil(packer);
    else if (type.kind == WEIR_TYPE_BOOLEAN)
        (value.integer ? msgpack_pack_true : msgpack_pack_false)(packer);
    else if (weir_type_is_integer(type))
        msgpack_pack_int64(packer, value.integer);
    else if (type.kind == WEIR_TYPE_DOUBLE) /* Values that are equal get the same bytes. */
        msgpack_pack_double(packer, isnan(value.real) ? NAN : value.real + 0.0);
    else if (type.kind == WEIR_TYPE_TIMESTAMP)
        pack_timestamp(packer, value.integer);
    else
        pack_text(packer, weir_value_spell(type, value, buffer));
}

static void write_rows(void *state, const weir_batch *batch, weir_buffer *out)
{
    const weir_schema *schema = state;
    msgpack_packer packer;
    msgpack_packer_init(&packer, out, append);
    for (size_t row = 0; row < batch->count; row++) {
        msgpack_pack_map(&packer, schema->count);
        for (size_t c = 0; c < schema->count; c++) {
            pack_text(&packer, weir_text_of(schema->fields[c].name));
            pack_value(&packer, schema->fields[c].type, weir_column_get(&batch->columns[c], row));
        }
    }
}

const weir_encoder weir_msgpack_encoder = {
    .open = open_encoder, .close = free, .write = write_rows};
