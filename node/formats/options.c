#include "node/formats/options.h"

#include "core/text.h"
#include "core/value.h"
#include "node/formats/bytes/encoding.h"
#include "node/formats/codec.h"
#include "node/formats/regex.h"

#define READ_OPTION(field, text)                                                                \
    {                                                                                           \
        .name = #field, .type = WEIR_OPTION_TEXT, .offset = offsetof(weir_read_options, field), \
        .help = (text)                                                                          \
    }

static const weir_option read_rows[] = {
    READ_OPTION(format, "one of those above; by default the extension says, or else the content"),
    READ_OPTION(delimiter, "one character, or tab, space, comma, semicolon or pipe; detected"),
    READ_OPTION(quote, "the character that encloses a field, or none; by default a double quote"),
    READ_OPTION(decimal, "point or comma; detected for each column"),
    READ_OPTION(header,
                "whether a line names the columns: true, false, repeated or once; detected"),
    READ_OPTION(encoding, "any that iconv knows; by default UTF-8, or as a byte-order mark says"),
    READ_OPTION(null, "one more spelling of NULL, for every column"),
    READ_OPTION(timezone, "the zone of times that carry no offset; by default UTC"),
    READ_OPTION(pattern, "for regex: a PCRE2 pattern whose named groups are the fields"),
    READ_OPTION(record_skip, "for binary: the bytes to skip before each record"),
    READ_OPTION(field_skip, "for binary: the bytes to skip before every field, or a list for each"),
    READ_OPTION(layout, "for binary: how each field is stored, where its type does not say"),
    READ_OPTION(decimals, "for debezium with no schemas: text, or base64 at the column's scale"),
    READ_OPTION(source_table, "for debezium: the only table whose changes are read"),
};

static const weir_option write_rows[] = {
    {.name = "format",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(weir_write_options, format),
     .help = "csv, tsv, jsonl, json, msgpack or table; by default the extension says, and a "
             "terminal gets a table"},
    {.name = "delimiter",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(weir_write_options, delimiter),
     .help = "one character, or tab, comma, semicolon or pipe"},
    {.name = "spreadsheet",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(weir_write_options, spreadsheet),
     .help = "put an apostrophe before text that starts like a formula"},
};

const weir_options weir_read_option_table = WEIR_OPTIONS(read_rows);
const weir_options weir_write_option_table = WEIR_OPTIONS(write_rows);

bool weir_read_option_exists(const char *name)
{
    return weir_options_find(&weir_read_option_table, name) != NULL;
}

bool weir_write_option_exists(const char *name)
{
    return weir_options_find(&weir_write_option_table, name) != NULL;
}

char weir_option_byte(const char *value)
{
    static const struct {
        const char *name;
        char byte;
    } names[] = {{"tab", '\t'},      {"\\t", '\t'}, {"space", ' '}, {"comma", ','},
                 {"semicolon", ';'}, {"pipe", '|'}, {"point", '.'}, {"dot", '.'}};
    if (!value)
        return '\0';
    for (size_t i = 0; i < WEIR_LENGTH(names); i++)
        if (weir_text_is(weir_text_of(value), names[i].name))
            return names[i].byte;
    return strlen(value) == 1 ? value[0] : '\0';
}

weir_header_rule weir_header_rule_of(const char *value)
{
    weir_text word = weir_text_of(value ? value : "");
    weir_value truth;
    if (weir_value_parse(WEIR_TYPE(BOOLEAN), NULL, word, &truth, &(weir_error){0}))
        return truth.integer ? WEIR_HEADER_PRESENT : WEIR_HEADER_NONE;
    return weir_text_is(word, "repeated") ? WEIR_HEADER_REPEATED
           : weir_text_is(word, "once")   ? WEIR_HEADER_ONCE
                                          : WEIR_HEADER_DETECTED;
}

static bool is_punctuation(const char *value, const char *but_not)
{
    char byte = weir_option_byte(value);
    return byte && !(byte & 0x80) && !weir_is_letter(byte) && !weir_is_digit(byte) &&
           !strchr(but_not, byte);
}

static bool must_be(const char *name, const char *value, const char *wanted, weir_error *err)
{
    return weir_fail(err, "%s must be %s, not %s", name, wanted,
                     weir_quote(weir_text_of(value)).text);
}

static bool check_zone(const char *name, weir_error *err)
{
    weir_arena *arena = weir_arena_new();
    bool found = weir_zone_load(arena, name, err) != NULL;
    weir_arena_destroy(&arena);
    return found;
}

static bool check_read_options(const weir_read_options *self, weir_error *err)
{
    if (self->delimiter && !is_punctuation(self->delimiter, "\"\r\n"))
        return must_be("delimiter", self->delimiter, "one character such as ';', or tab", err);
    if (self->quote && !weir_text_is(weir_text_of(self->quote), "none") &&
        !is_punctuation(self->quote, ",;|\t \r\n"))
        return must_be("quote", self->quote, "one character such as '\"', or none", err);
    char decimal = weir_option_byte(self->decimal);
    if (self->decimal && decimal != '.' && decimal != ',')
        return must_be("decimal", self->decimal, "'.' or ','", err);
    if (self->header && weir_header_rule_of(self->header) == WEIR_HEADER_DETECTED)
        return must_be("header", self->header, "true or false, or repeated or once", err);
    if (self->decimals && strcmp(self->decimals, "text") != 0 &&
        strcmp(self->decimals, "base64") != 0)
        return must_be("decimals", self->decimals, "text or base64", err);
    const weir_codec *codec;
    bool packets = self->format && weir_codec_named(self->format) == weir_codec_named("http");
    return (packets || weir_codec_for_reading(self, NULL, &codec, err)) &&
           (!self->pattern || weir_pattern_check(self->pattern, err)) &&
           (!self->encoding || weir_encoding_check(self->encoding, err)) &&
           (!self->timezone || check_zone(self->timezone, err));
}

bool weir_read_options_set(weir_read_options *self, const char *name, const char *value,
                           weir_error *err)
{
    weir_read_options one = {0};
    if (!weir_options_set(&weir_read_option_table, &one, name, value, err) ||
        !check_read_options(&one, err))
        return false;
    weir_read_options_override(self, &one);
    return true;
}

bool weir_write_options_set(weir_write_options *self, const char *name, const char *value,
                            weir_error *err)
{
    if (!weir_options_set(&weir_write_option_table, self, name, value, err))
        return false;
    /* Only text is ever quoted, so the delimiter must not be part of any other value. */
    if (self->delimiter && !is_punctuation(self->delimiter, "\"\r\n .:+-"))
        return must_be("delimiter", self->delimiter,
                       "one character that numbers and times do not use, such as ';', or tab", err);
    return !self->format || weir_codec_for_writing(self->format, NULL, err);
}

void weir_read_options_override(weir_read_options *self, const weir_read_options *winner)
{
    for (size_t i = 0; i < WEIR_LENGTH(read_rows); i++) {
        const char *const *value = (const void *)((const char *)winner + read_rows[i].offset);
        if (*value)
            memcpy((char *)self + read_rows[i].offset, value, sizeof *value);
    }
}
