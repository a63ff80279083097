/* The binary records of Hitachi's Streaming Data Platform: one header, and then records whose
 * fields are big-endian and come in the order in which they are declared. */
#include "core/number.h"
#include "core/value.h"
#include "node/formats/bytes/big_endian.h"
#include "node/formats/bytes/encoding.h"
#include "node/formats/cells/columns.h"
#include "node/formats/framed.h"

enum { HEADER_SIZE = 4, KIND_SIZE = 2, LENGTH_SIZE = 2, MOST_SKIPPED = 65535 };

typedef enum { SIGNED, UNSIGNED, REAL, PADDED_TEXT, COUNTED_TEXT } storage;

typedef struct {
    storage storage;
    size_t size; /* of counted text, that of its length */
    size_t skip; /* before it */
} slot;

typedef struct {
    const weir_names *names;
    slot *slots;
    size_t count;
    char mark;
    const char *encoding;
    weir_transcoder *transcoder;
    weir_buffer raw, converted;
} layout;

/* Takes the next item of a list with commas between. */
static weir_text take_item(weir_cursor *list)
{
    const char *start = list->at;
    while (!weir_cursor_done(list) && *list->at != ',')
        list->at++;
    weir_text item = weir_text_trim((weir_text){start, (size_t)(list->at - start)});
    weir_cursor_take(list, ',');
    return item;
}

static bool check_items(const layout *self, const char *option, const char *list, weir_error *err)
{
    size_t count = 1;
    for (const char *at = list; *at; at++)
        count += *at == ',';
    return count == self->count || weir_fail(err, "%s has %zu item%s, but a record has %zu fields",
                                             option, count, count == 1 ? "" : "s", self->count);
}

static bool read_count(weir_text text, size_t *out)
{
    weir_cursor cursor = weir_cursor_on(text);
    int number = 0;
    bool sound = weir_cursor_number(&cursor, 1, 5, &number) && weir_cursor_done(&cursor);
    *out = (size_t)number;
    return sound && number <= MOST_SKIPPED;
}

static bool add_skip(slot *to, const char *option, weir_text text, weir_error *err)
{
    size_t skip;
    if (!read_count(text, &skip))
        return weir_fail(err, "%s must count bytes, from 0 to 65535, not %s", option,
                         weir_quote(text).text);
    to->skip += skip;
    return true;
}

static bool read_skips(layout *self, const weir_read_options *options, weir_error *err)
{
    const char *skips = options->field_skip ? options->field_skip : "0";
    bool is_list = strchr(skips, ',') != NULL;
    if (is_list && !check_items(self, "field_skip", skips, err))
        return false;
    weir_cursor list = weir_cursor_on(weir_text_of(skips));
    for (size_t f = 0; f < self->count; f++)
        if (!add_skip(&self->slots[f], "field_skip",
                      is_list ? take_item(&list) : weir_text_of(skips), err))
            return false;
    return !options->record_skip ||
           add_skip(&self->slots[0], "record_skip", weir_text_of(options->record_skip), err);
}

static bool read_slot(weir_text item, slot *out, weir_error *err)
{
    weir_cursor cursor = weir_cursor_on(item);
    weir_text word = weir_cursor_run(&cursor, weir_is_letter);
    size_t number;
    bool sized = read_count((weir_text){cursor.at, item.size - word.size}, &number);
    bool is_word = sized && (number == 8 || number == 16 || number == 32 || number == 64);
    if (weir_text_is(item, "varchar"))
        *out = (slot){COUNTED_TEXT, LENGTH_SIZE, 0};
    else if (weir_text_is(word, "char") && sized && number)
        *out = (slot){PADDED_TEXT, number, 0};
    else if (weir_text_is(word, "float") && is_word && number >= 32)
        *out = (slot){REAL, number / 8, 0};
    else if ((weir_text_is(word, "int") || weir_text_is(word, "uint")) && is_word)
        *out = (slot){word.size == 3 ? SIGNED : UNSIGNED, number / 8, 0};
    else
        return weir_fail(err,
                         "layout has %s, which is not int8 to int64, uint8 to uint64, float32, "
                         "float64, varchar, or char and a size such as char8",
                         weir_quote(item).text);
    return true;
}

static bool usual_slot(const weir_field_use *use, const char *column, slot *out, weir_error *err)
{
    weir_type_kind kind = use->type.kind;
    bool moment = kind == WEIR_TYPE_TIMESTAMP || kind == WEIR_TYPE_DATE;
    if (kind == WEIR_TYPE_BOOLEAN || weir_type_is_integer(use->type))
        *out = (slot){SIGNED, kind == WEIR_TYPE_BOOLEAN ? 1 : 1U << (kind - WEIR_TYPE_TINYINT), 0};
    else if (kind == WEIR_TYPE_DOUBLE)
        *out = (slot){REAL, sizeof(double), 0};
    else if (weir_epoch_places(use->format) >= 0)
        *out = (slot){SIGNED, sizeof(int64_t), 0};
    else
        *out = (slot){COUNTED_TEXT, LENGTH_SIZE, 0};
    if (!moment || use->format)
        return true;
    weir_fail(err, "column \"%s\": how a time is stored in binary records is never guessed",
              column);
    return weir_error_hint(
        err, "give it FORMAT 'epoch_ms' or another unit for 8 bytes, or a pattern for text");
}

static bool read_layout(layout *self, const weir_decoder_setup *setup, weir_error *err)
{
    const char *given = setup->options.layout;
    if (given && !check_items(self, "layout", given, err))
        return false;
    weir_cursor list = weir_cursor_on(weir_text_of(given ? given : ""));
    for (size_t f = 0; f < self->count; f++) {
        weir_text item = take_item(&list);
        if (item.size ? !read_slot(item, &self->slots[f], err)
                      : !usual_slot(&weir_columns_uses(setup->columns)[f],
                                    self->names->fields.items[f].column, &self->slots[f], err))
            return false;
    }
    return read_skips(self, &setup->options, err);
}

static void *open_layout(weir_arena *arena, const weir_decoder_setup *setup, weir_error *err)
{
    layout *self = WEIR_NEW(arena, layout, 1);
    self->names = weir_columns_names(setup->columns);
    self->count = self->names->required;
    self->slots = WEIR_NEW(arena, slot, self->count);
    self->mark = weir_option_byte(setup->options.decimal);
    self->encoding = setup->options.encoding;
    if (!read_layout(self, setup, err) ||
        (self->encoding && !(self->transcoder = weir_transcoder_new(self->encoding, err))))
        return NULL;
    return self;
}

static void close_layout(void *state)
{
    layout *self = state;
    weir_transcoder_destroy(&self->transcoder);
    weir_buffer_free(&self->raw);
    weir_buffer_free(&self->converted);
}

/* How far the framing has come: the bytes left before the next length or the record's end. */
enum { HAS_HEADER, NEXT_FIELD, LEFT, LENGTH_LEFT, LENGTH };

static weir_frame_outcome pass_header(void *state, weir_frame_place *place, weir_text bytes,
                                      bool ended, size_t *size, weir_error *err)
{
    (void)state;
    uint64_t *own = place->own;
    if (!own[HAS_HEADER] && bytes.size < HEADER_SIZE) {
        if (!ended || !bytes.size)
            return WEIR_FRAME_WAITING;
        *size = bytes.size;
        weir_fail(err, "the header was cut off");
        return WEIR_FRAME_FAULT;
    }
    if (!own[HAS_HEADER] && weir_big_unsigned(bytes.bytes, KIND_SIZE) != 0) {
        weir_fail(err, "its header has the kind %u, and only 0, for data, can be read",
                  (unsigned)weir_big_unsigned(bytes.bytes, KIND_SIZE));
        weir_error_hint(err, "send four bytes of zero before the first record");
        return WEIR_FRAME_FAILED;
    }
    *size = own[HAS_HEADER] ? 0 : HEADER_SIZE;
    own[HAS_HEADER] = true;
    own[NEXT_FIELD] = 0;
    return *size < bytes.size ? WEIR_FRAME_BEGUN : WEIR_FRAME_WAITING;
}

static bool find_record_end(void *state, weir_frame_place *place, weir_text bytes)
{
    const layout *self = state;
    for (uint64_t *own = place->own;;) {
        uint64_t passed = WEIR_MIN(own[LEFT], bytes.size - place->size);
        own[LEFT] -= passed;
        place->size += passed;
        if (own[LEFT] || (own[LENGTH_LEFT] && place->size == bytes.size))
            return false;
        if (own[LENGTH_LEFT]) {
            own[LENGTH] = own[LENGTH] << 8 | (uint8_t)bytes.bytes[place->size++];
            own[LEFT] = --own[LENGTH_LEFT] ? 0 : own[LENGTH];
        } else if (own[NEXT_FIELD] < self->count) {
            const slot *next = &self->slots[own[NEXT_FIELD]++];
            own[LENGTH] = 0;
            own[LENGTH_LEFT] = next->storage == COUNTED_TEXT ? next->size : 0;
            own[LEFT] = next->skip + next->size - own[LENGTH_LEFT];
        } else {
            return true;
        }
    }
}

static const weir_framing framing = {pass_header, find_record_end};

static bool put_text(layout *self, size_t field, weir_text text, weir_sheet *sheet, weir_error *err)
{
    if (self->transcoder && text.size) {
        self->converted.size = 0;
        weir_buffer_append(&self->raw, text.bytes, text.size);
        weir_transcoder_run(self->transcoder, &self->raw, true, &self->converted);
        text = (weir_text){self->converted.bytes, self->converted.size};
    }
    while (self->slots[field].storage == PADDED_TEXT && text.size &&
           (text.bytes[text.size - 1] == ' ' || !text.bytes[text.size - 1]))
        text.size--;
    weir_sheet_put(sheet, field, text);
    return weir_encoding_check_text(text, self->encoding, err) ||
           weir_error_prefix(err, "field \"%s\"", self->names->fields.items[field].name);
}

static void put_number(const layout *self, size_t field, weir_text bytes, weir_sheet *sheet)
{
    char text[WEIR_NUMBER_TEXT_SIZE], *end;
    if (self->slots[field].storage == SIGNED)
        end = weir_integer_write(text, weir_big_signed(bytes.bytes, bytes.size));
    else if (self->slots[field].storage == UNSIGNED)
        end = weir_decimal_write(text, weir_big_unsigned(bytes.bytes, bytes.size), 0);
    else
        end = weir_double_write(text, weir_big_real(bytes.bytes, bytes.size));
    char *point = self->mark == ',' ? memchr(text, '.', (size_t)(end - text)) : NULL;
    if (point)
        *point = ',';
    weir_sheet_put(sheet, field, (weir_text){text, (size_t)(end - text)});
}

static bool parse_record(void *state, weir_text record, weir_sheet *sheet, weir_error *err)
{
    layout *self = state;
    weir_sheet_add_row(sheet);
    for (size_t f = 0, at = 0; f < self->count; f++) {
        const slot *it = &self->slots[f];
        size_t size = it->size;
        at += it->skip;
        if (it->storage == COUNTED_TEXT && at + size <= record.size) {
            size = weir_big_unsigned(record.bytes + at, size);
            at += it->size;
        }
        if (at + size > record.size)
            return weir_fail(err, WEIR_CUT_OFF " in the field \"%s\"",
                             self->names->fields.items[f].name);
        weir_text bytes = {record.bytes + at, size};
        at += size;
        if (it->storage < PADDED_TEXT)
            put_number(self, f, bytes, sheet);
        else if (!put_text(self, f, bytes, sheet, err))
            return false;
    }
    return true;
}

WEIR_FRAMED_DECODER(binary, .framing = &framing, .binary = true, .pointed = true,
                    .open = open_layout, .close = close_layout, .parse = parse_record);
