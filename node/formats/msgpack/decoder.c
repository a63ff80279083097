/* MessagePack: one value after another. Each is written out as JSON and read as that, so paths and
 * messages are the same. The library's unpacker is not used, since it can neither skip a record
 * that is too long nor be stopped from allocating what a header claims. */
#include "core/number.h"
#include "core/time_text.h"
#include "node/formats/bytes/big_endian.h"
#include "node/formats/json/fields.h"

typedef enum { INVALID, NIL, TRUTH, UNSIGNED, SIGNED, REAL, STRING, EXTENSION, ARRAY, MAP } family;

/* What a value's first byte says. Its length is here, or else in the bytes that follow. */
typedef struct {
    family family;
    uint8_t length, length_size;
} head;

static head head_of(uint8_t byte)
{
    static const head from_c0[] = {
        {NIL, 0, 0},        {INVALID, 0, 0},   {TRUTH, 0, 0},     {TRUTH, 0, 0},
        {STRING, 0, 1},     {STRING, 0, 2},    {STRING, 0, 4},    {EXTENSION, 0, 1},
        {EXTENSION, 0, 2},  {EXTENSION, 0, 4}, {REAL, 4, 0},      {REAL, 8, 0},
        {UNSIGNED, 1, 0},   {UNSIGNED, 2, 0},  {UNSIGNED, 4, 0},  {UNSIGNED, 8, 0},
        {SIGNED, 1, 0},     {SIGNED, 2, 0},    {SIGNED, 4, 0},    {SIGNED, 8, 0},
        {EXTENSION, 1, 0},  {EXTENSION, 2, 0}, {EXTENSION, 4, 0}, {EXTENSION, 8, 0},
        {EXTENSION, 16, 0}, {STRING, 0, 1},    {STRING, 0, 2},    {STRING, 0, 4},
        {ARRAY, 0, 2},      {ARRAY, 0, 4},     {MAP, 0, 2},       {MAP, 0, 4},
    };
    if (byte < 0x80 || byte >= 0xe0)
        return (head){SIGNED, 0, 0};
    if (byte >= 0xc0)
        return from_c0[byte - 0xc0];
    if (byte >= 0xa0)
        return (head){STRING, byte & 0x1f, 0};
    return (head){byte >= 0x90 ? ARRAY : MAP, byte & 0xf, 0};
}

/* What is still to come of a record. */
enum { VALUES, PAYLOAD, LENGTH_SIZE, LENGTH, FAMILY };

static weir_frame_outcome begin_value(void *state, weir_frame_place *place, weir_text bytes,
                                      bool ended, size_t *size, weir_error *err)
{
    (void)state, (void)ended, (void)err;
    *size = 0;
    place->own[VALUES] = 1;
    return bytes.size ? WEIR_FRAME_BEGUN : WEIR_FRAME_WAITING;
}

static void take_header_byte(uint64_t *own, uint8_t byte)
{
    if (own[LENGTH_SIZE]) {
        own[LENGTH] = own[LENGTH] << 8 | byte;
        own[LENGTH_SIZE]--;
    } else {
        head it = head_of(byte);
        own[VALUES]--;
        own[FAMILY] = it.family;
        own[LENGTH] = it.length;
        own[LENGTH_SIZE] = it.length_size;
    }
    if (!own[LENGTH_SIZE] && own[FAMILY] >= ARRAY)
        own[VALUES] += own[LENGTH] * (own[FAMILY] == MAP ? 2 : 1);
    else if (!own[LENGTH_SIZE])
        own[PAYLOAD] = own[LENGTH] + (own[FAMILY] == EXTENSION);
}

static bool find_value_end(void *state, weir_frame_place *place, weir_text bytes)
{
    (void)state;
    uint64_t *own = place->own;
    while (own[VALUES] || own[PAYLOAD] || own[LENGTH_SIZE]) {
        if (place->size == bytes.size)
            return false;
        uint64_t payload = WEIR_MIN(own[PAYLOAD], bytes.size - place->size);
        own[PAYLOAD] -= payload;
        place->size += payload;
        if (!payload)
            take_header_byte(own, (uint8_t)bytes.bytes[place->size++]);
    }
    return true;
}

static const weir_framing framing = {begin_value, find_value_end};

typedef struct {
    weir_json_fields *fields;
    weir_buffer json;
} translator;

static bool take(weir_cursor *in, size_t size, weir_text *out, weir_error *err)
{
    if ((size_t)(in->end - in->at) < size)
        return weir_fail(err, WEIR_CUT_OFF);
    *out = (weir_text){in->at, size};
    in->at += size;
    return true;
}

static void put(weir_buffer *out, const char *text)
{
    weir_buffer_append(out, text, strlen(text));
}

static void put_number(weir_buffer *out, family kind, weir_text bytes)
{
    char *at = weir_buffer_reserve(out, WEIR_NUMBER_TEXT_SIZE);
    if (kind == REAL)
        at = weir_double_write(at, weir_big_real(bytes.bytes, bytes.size));
    else if (kind == SIGNED)
        at = weir_integer_write(at, weir_big_signed(bytes.bytes, bytes.size));
    else
        at = weir_decimal_write(at, weir_big_unsigned(bytes.bytes, bytes.size), 0);
    out->size = (size_t)(at - out->bytes);
}

static bool read_timestamp(weir_text data, weir_time *out)
{
    enum { SECOND_BITS = 34 };
    if (data.size != 4 && data.size != 8 && data.size != 12)
        return false;
    uint64_t word = weir_big_unsigned(data.bytes, data.size == 8 ? 8 : 4);
    weir_int128 seconds = data.size == 12 ? weir_big_signed(data.bytes + 4, 8)
                                          : (int64_t)(word % (UINT64_C(1) << SECOND_BITS));
    weir_int128 time = seconds * WEIR_SECOND + (data.size == 12 ? word : word >> SECOND_BITS);
    *out = (weir_time)time;
    return time >= WEIR_TIMESTAMP_FIRST && time <= WEIR_TIMESTAMP_LAST;
}

/* One that is not a timestamp becomes an object, and so no column of another type takes it. */
static void put_extension(weir_buffer *out, weir_text bytes)
{
    int type = (int)weir_big_signed(bytes.bytes, 1);
    weir_text data = {bytes.bytes + 1, bytes.size - 1};
    weir_time time;
    if (type == -1 && read_timestamp(data, &time)) {
        weir_json_put_string(out, weir_text_of(weir_time_name(time).text));
        return;
    }
    weir_buffer_print(out, "{\"extension\":%d,\"hex\":\"", type);
    for (size_t i = 0; i < data.size; i++)
        weir_buffer_append(out,
                           (char[]){"0123456789abcdef"[(uint8_t)data.bytes[i] >> 4],
                                    "0123456789abcdef"[data.bytes[i] & 0xf]},
                           2);
    put(out, "\"}");
}

static bool put_value(weir_cursor *in, unsigned depth, weir_buffer *out, weir_error *err);

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static bool put_key(weir_cursor *in, unsigned depth, weir_buffer *out, weir_error *err)
{
    family kind = head_of((uint8_t)weir_cursor_peek(in)).family;
    if (kind > STRING)
        return weir_fail(err, "a key of its MessagePack is not a string or a number");
    const char *quote = kind == STRING ? "" : "\"";
    put(out, quote);
    bool sound = put_value(in, depth, out, err);
    put(out, quote);
    put(out, ":");
    return sound;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool put_members(weir_cursor *in, bool is_map, uint64_t count, unsigned depth,
                        weir_buffer *out, weir_error *err)
{
    if (depth > WEIR_JSON_DEEPEST)
        return weir_fail(err, "its MessagePack is nested deeper than the limit of 128");
    put(out, is_map ? "{" : "[");
    for (uint64_t i = 0; i < count; i++) {
        put(out, i ? "," : "");
        if ((is_map && !put_key(in, depth, out, err)) || !put_value(in, depth, out, err))
            return false;
    }
    put(out, is_map ? "}" : "]");
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool put_value(weir_cursor *in, unsigned depth, weir_buffer *out, weir_error *err)
{
    weir_text first = {in->at, 0}, bytes = first;
    if (!take(in, 1, &first, err))
        return false;
    head it = head_of((uint8_t)first.bytes[0]);
    if (!take(in, it.length_size, &bytes, err))
        return false;
    uint64_t length = it.length + weir_big_unsigned(bytes.bytes, bytes.size);
    if (it.family >= ARRAY)
        return put_members(in, it.family == MAP, length, depth + 1, out, err);
    if (!take(in, length + (it.family == EXTENSION), &bytes, err))
        return false;
    if (it.family == INVALID)
        return weir_fail(err, "it is not MessagePack: no value starts with the byte 0xc1");
    if (it.family == NIL || it.family == TRUTH)
        put(out, it.family == NIL ? "null" : first.bytes[0] & 1 ? "true" : "false");
    else if (it.family == STRING)
        weir_json_put_string(out, bytes);
    else if (it.family == EXTENSION)
        put_extension(out, bytes);
    else
        put_number(out, it.family, length ? bytes : first);
    return true;
}

static bool parse_value(void *state, weir_text record, weir_sheet *sheet, weir_error *err)
{
    translator *self = state;
    weir_cursor in = weir_cursor_on(record);
    self->json.size = 0;
    if (!put_value(&in, 0, &self->json, err))
        return false;
    memset(weir_buffer_reserve(&self->json, WEIR_DECODER_SLACK), 0, WEIR_DECODER_SLACK);
    return weir_json_fields_parse(self->fields, (weir_text){self->json.bytes, self->json.size},
                                  sheet, err);
}

static void *open_translator(weir_arena *arena, const weir_decoder_setup *setup, weir_error *err)
{
    (void)err;
    translator *self = WEIR_NEW(arena, translator, 1);
    self->fields = weir_json_fields_new(arena, setup, NULL);
    self->fields->checks_text = true;
    return self;
}

static void close_translator(void *state)
{
    translator *self = state;
    weir_json_fields_close(self->fields);
    weir_buffer_free(&self->json);
}

static bool doubt(const void *state, weir_error *out)
{
    return weir_json_fields_doubt(((const translator *)state)->fields, out);
}

WEIR_FRAMED_DECODER(msgpack, .framing = &framing, .binary = true, .pointed = true,
                    .open = open_translator, .close = close_translator, .parse = parse_value,
                    .doubt = doubt);
