#include "node/formats/debezium/values.h"

#include <openssl/evp.h>

#include "core/number.h"
#include "core/value.h"

typedef enum { AS_WRITTEN, DAYS, CLOCK, MOMENT, DURATION, BASE64_DECIMAL } meaning;

typedef struct {
    meaning meaning;
    int places; /* by which a time is short of nanoseconds, or a decimal's scale */
} spelling;

static const struct {
    const char *name;
    spelling spelling;
} logical_types[] = {
    {"io.debezium.time.Date", {DAYS, 0}},
    {"io.debezium.time.Time", {CLOCK, 6}},
    {"io.debezium.time.MicroTime", {CLOCK, 3}},
    {"io.debezium.time.NanoTime", {CLOCK, 0}},
    {"io.debezium.time.Timestamp", {MOMENT, 6}},
    {"io.debezium.time.MicroTimestamp", {MOMENT, 3}},
    {"io.debezium.time.NanoTimestamp", {MOMENT, 0}},
    {"io.debezium.time.MicroDuration", {DURATION, 3}},
    {"io.debezium.time.NanoDuration", {DURATION, 0}},
    {"org.apache.kafka.connect.data.Date", {DAYS, 0}},
    {"org.apache.kafka.connect.data.Time", {CLOCK, 6}},
    {"org.apache.kafka.connect.data.Timestamp", {MOMENT, 6}},
    {"org.apache.kafka.connect.data.Decimal", {BASE64_DECIMAL, 0}},
};

struct weir_debezium_values {
    weir_json_fields *fields;
    bool base64;         /* decimals with no schema are */
    weir_buffer schema;  /* the last; most changes repeat it */
    spelling *spellings; /* for each field */
    weir_buffer text;
};

static bool next_field(weir_cursor *list, weir_json_value *out)
{
    weir_json_value key;
    return list->at && weir_json_next_member(list, false, &key, out);
}

static weir_cursor fields_of(weir_json_value schema)
{
    weir_json_value list = weir_json_member(schema, "fields");
    return list.kind == WEIR_JSON_ARRAY ? weir_cursor_on(list.text) : (weir_cursor){0};
}

static bool read_integer(weir_text text, int64_t *out)
{
    weir_value value;
    weir_error ignored;
    bool sound = weir_value_parse(WEIR_TYPE(BIGINT), NULL, text, &value, &ignored);
    *out = value.integer;
    return sound;
}

/* One that makes no sense is given as one that no decimal can have. */
static int scale_of(weir_json_value holder)
{
    enum { WILD_SCALE = 10000 };
    int64_t scale;
    return read_integer(weir_json_member(holder, "scale").text, &scale) && scale > -WILD_SCALE &&
                   scale < WILD_SCALE
               ? (int)scale
               : -WILD_SCALE;
}

static spelling spelling_of(weir_json_value field)
{
    weir_text name = weir_json_member(field, "name").text;
    spelling out = {AS_WRITTEN, 0};
    for (size_t i = 0; i < WEIR_LENGTH(logical_types); i++)
        if (weir_text_is(name, logical_types[i].name))
            out = logical_types[i].spelling;
    if (out.meaning == BASE64_DECIMAL)
        out.places = scale_of(weir_json_member(field, "parameters"));
    return out;
}

static void learn_row(weir_debezium_values *self, weir_json_value row)
{
    weir_arena *arena = weir_arena_new();
    WEIR_LIST(weir_text) names = {0};
    WEIR_LIST(spelling) spellings = {0};
    weir_cursor list = fields_of(row);
    for (weir_json_value field; next_field(&list, &field);) {
        weir_text name;
        weir_error ignored;
        weir_json_unescape(weir_json_member(field, "field"), &self->text, &name, &ignored);
        WEIR_PUSH(arena, names,
                  (weir_text){weir_arena_text(arena, name.bytes, name.size), name.size});
        WEIR_PUSH(arena, spellings, spelling_of(field));
    }
    weir_match match = weir_names_match(self->fields->names, names.items, names.count, arena);
    for (size_t f = 0; spellings.count && f < self->fields->count; f++)
        if (match.places[f] != WEIR_NO_PLACE)
            self->spellings[f] = spellings.items[match.places[f]];
    weir_arena_destroy(&arena);
}

/* With no schema, only a date has one unit. */
static void learn(weir_debezium_values *self, weir_json_value schema)
{
    for (size_t f = 0; f < self->fields->count; f++) {
        const weir_field_use *use = &self->fields->uses[f];
        self->spellings[f] = (spelling){AS_WRITTEN, 0};
        if (use->type.kind == WEIR_TYPE_DATE && !use->format)
            self->spellings[f].meaning = DAYS;
        else if (use->type.kind == WEIR_TYPE_DECIMAL && self->base64)
            self->spellings[f] = (spelling){BASE64_DECIMAL, use->type.scale};
    }
    weir_cursor list = fields_of(schema);
    for (weir_json_value part; next_field(&list, &part);)
        if (weir_text_is(weir_json_member(part, "field").text, "after"))
            learn_row(self, part);
}

weir_debezium_values *weir_debezium_values_new(weir_arena *arena, weir_json_fields *fields,
                                               const weir_read_options *options)
{
    weir_debezium_values *self = WEIR_NEW(arena, weir_debezium_values, 1);
    self->fields = fields;
    self->base64 = options->decimals && strcmp(options->decimals, "base64") == 0;
    self->spellings = WEIR_NEW(arena, spelling, fields->count);
    learn(self, (weir_json_value){0});
    return self;
}

void weir_debezium_values_close(weir_debezium_values *self)
{
    weir_buffer_free(&self->schema);
    weir_buffer_free(&self->text);
}

void weir_debezium_values_describe(weir_debezium_values *self, weir_json_value schema)
{
    weir_text text = schema.kind == WEIR_JSON_OBJECT ? schema.text : weir_text_of("");
    if (text.size == self->schema.size &&
        (!text.size || memcmp(text.bytes, self->schema.bytes, text.size) == 0))
        return;
    self->schema.size = 0;
    weir_buffer_append(&self->schema, text.bytes, text.size);
    learn(self, schema);
}

/* The bytes are a number in two's complement, the greatest first. */
static bool write_decimal(weir_debezium_values *self, weir_json_value value, int scale, char **at,
                          weir_error *err)
{
    enum { LONGEST = 24 }; /* of 18 bytes; 38 digits take 16 */
    weir_text text;
    uint8_t bytes[LONGEST];
    if (!weir_json_unescape(value, &self->text, &text, err))
        return false;
    int size = text.size <= LONGEST
                   ? EVP_DecodeBlock(bytes, (const uint8_t *)text.bytes, (int)text.size)
                   : 0;
    for (size_t i = text.size; i > 0 && text.bytes[i - 1] == '='; i--)
        size--;
    if (size <= 0 || size > (int)sizeof(weir_int128) || scale < -WEIR_DECIMAL_DIGITS)
        return weir_fail(err, "%s is not the base64 of a decimal of at most 38 digits",
                         weir_quote(text).text);
    weir_uint128 number = bytes[0] & 0x80 ? ~(weir_uint128)0 : 0;
    for (int i = 0; i < size; i++)
        number = number << 8 | bytes[i];
    bool placed = scale >= 0 && scale <= WEIR_DECIMAL_DIGITS;
    *at = weir_decimal_write(*at, (weir_int128)number, placed ? (unsigned)scale : 0);
    if (!placed)
        *at += sprintf(*at, "e%d", -scale);
    return true;
}

static bool write_time(spelling how, const weir_field_use *use, weir_text text, char **at,
                       weir_error *err)
{
    enum { FIRST_DAY = -719162, LAST_DAY = 2932896 }; /* of the years 1 and 9999 */
    int64_t number;
    bool sound = read_integer(text, &number);
    weir_int128 ns =
        number * (how.meaning == DAYS ? WEIR_DAY : weir_power_of_ten((unsigned)how.places));
    int epoch_places = weir_epoch_places(use->format);
    if (sound && how.meaning == DAYS && epoch_places < 0 && number >= FIRST_DAY &&
        number <= LAST_DAY)
        *at = weir_date_write(*at, number);
    else if (!sound || ns < WEIR_TIMESTAMP_FIRST || ns > WEIR_TIMESTAMP_LAST)
        return weir_fail(err, "%s is out of range for %s", weir_quote(text).text,
                         weir_type_name(use->type).text);
    else if (epoch_places >= 0)
        *at = weir_decimal_write(*at, ns, (unsigned)epoch_places);
    else if (how.meaning == MOMENT) /* It has no zone, so the Z goes and `timezone` applies. */
        *at = weir_timestamp_write(*at, (weir_time)ns) - 1;
    else if (how.meaning == CLOCK && use->type.kind != WEIR_TYPE_INTERVAL && ns >= 0 &&
             ns < WEIR_DAY)
        *at = weir_clock_write(*at, (int64_t)ns);
    else
        *at = stpcpy(*at, weir_duration_name((int64_t)ns).text);
    return true;
}

/* Where a change cannot be read without its schema, says how to have it sent. */
static bool check_spelled(const weir_field_use *use, weir_json_value value, weir_error *err)
{
    weir_numeral numeral;
    weir_type_kind kind = use->type.kind;
    if ((kind == WEIR_TYPE_TIME || kind == WEIR_TYPE_INTERVAL) && value.kind == WEIR_JSON_NUMBER) {
        weir_fail(err, "the unit of %s is never guessed", weir_quote(value.text).text);
        return weir_error_hint(err, "have Debezium send schemas, or declare the column as BIGINT");
    }
    if (kind != WEIR_TYPE_DECIMAL || value.kind != WEIR_JSON_STRING ||
        weir_numeral_read(value.text, &numeral))
        return true;
    weir_fail(err, "%s is not a decimal, and no schema says how to read it",
              weir_quote(value.text).text);
    return weir_error_hint(err, "if the column has the source's scale, set decimals = base64");
}

static bool respell(weir_debezium_values *self, size_t field, weir_json_value *value, char *text,
                    weir_error *err)
{
    const weir_field_use *use = &self->fields->uses[field];
    spelling how = self->spellings[field];
    bool number = weir_type_is_number(use->type);
    bool string = value->kind == WEIR_JSON_STRING || value->kind == WEIR_JSON_ESCAPED_STRING;
    char *end = text;
    bool sound;
    if (number && value->kind == WEIR_JSON_OBJECT && weir_json_member(*value, "scale").kind)
        sound = write_decimal(self, weir_json_member(*value, "value"), scale_of(*value), &end, err);
    else if (how.meaning == BASE64_DECIMAL && string)
        sound = write_decimal(self, *value, how.places, &end, err);
    else if (how.meaning != AS_WRITTEN && how.meaning != BASE64_DECIMAL && !number &&
             value->kind == WEIR_JSON_NUMBER)
        sound = write_time(how, use, value->text, &end, err);
    else
        return check_spelled(use, *value, err);
    *value = (weir_json_value){.text = {text, (size_t)(end - text)},
                               .kind = number ? WEIR_JSON_NUMBER : WEIR_JSON_STRING};
    return sound;
}

bool weir_debezium_values_put(weir_debezium_values *self, size_t field, weir_json_value value,
                              weir_sheet *sheet, weir_error *err)
{
    char text[WEIR_VALUE_SPELLING_SIZE];
    if (!respell(self, field, &value, text, err))
        return weir_error_prefix(err, "field \"%s\"",
                                 self->fields->names->fields.items[field].name);
    return weir_json_fields_put(self->fields, field, value, sheet, err);
}
