#include "node/formats/bytes/sniff.h"

#include "core/cursor.h"

enum { LONGEST_FIRST_LOOK = 256 };

#define MAGIC(bytes)             \
    {                            \
        bytes, sizeof(bytes) - 1 \
    }
#define AS_PACKETS "read it as pcap:FILE"

/* Files that hold no records as they stand. */
static const struct {
    const char *extension;
    weir_text magic;
    const char *what, *fix;
} containers[] = {
    {NULL, MAGIC("\x1f\x8b"), "gzip inside other compression", "unpack it once"},
    {"xz", MAGIC("\xfd\x37zXZ"), "xz compression", "use a pipe, through xzcat or xz"},
    {"bz2", MAGIC("BZh91AY"), "bzip2 compression", "use a pipe, through bzcat or bzip2"},
    {"zip", MAGIC("PK\x03\x04"), "a zip archive or an xlsx workbook", "use a plain CSV file"},
    {"xlsx", MAGIC("PK\x03\x04"), "an xlsx workbook", "use a plain CSV file"},
    {"xls", MAGIC("\xd0\xcf\x11\xe0"), "an xls workbook", "use a plain CSV file"},
    {"parquet", MAGIC("PAR1\x15"), "Parquet", "use a plain CSV file"},
    {NULL, MAGIC("SQLite format 3\0"), "a database in place of records",
     "read it as sqlite:FILE?table=TABLE"},
    {"tar", {0}, "a tar archive", "use a pipe, through tar -xOf"},
    {NULL, MAGIC("\xd4\xc3\xb2\xa1"), "a packet capture in place of records", AS_PACKETS},
    {NULL, MAGIC("\xa1\xb2\xc3\xd4"), "a packet capture in place of records", AS_PACKETS},
    {NULL, MAGIC("\x4d\x3c\xb2\xa1"), "a packet capture in place of records", AS_PACKETS},
};

static bool refuse_container(size_t index, weir_error *err)
{
    weir_fail(err, "%s is not supported", containers[index].what);
    return weir_error_hint(err, "%s", containers[index].fix);
}

bool weir_sniff_check_extension(weir_text extension, weir_error *err)
{
    for (size_t i = 0; i < WEIR_LENGTH(containers); i++)
        if (containers[i].extension && weir_text_is(extension, containers[i].extension))
            return refuse_container(i, err);
    return true;
}

bool weir_sniff_first_line(weir_text *bytes, bool ended)
{
    size_t most = WEIR_MIN(bytes->size, (size_t)LONGEST_FIRST_LOOK), size = 0;
    while (size < most && weir_is_space(bytes->bytes[size]))
        size++;
    while (size < most && bytes->bytes[size] != '\n' && bytes->bytes[size] != '\r')
        size++;
    bool whole = size < bytes->size || ended;
    bytes->size = size;
    return whole;
}

/* A small map and then a short string, which no UTF-8 starts with; or a map of 16 to 255 keys. */
const weir_codec *weir_sniff_binary(weir_text bytes)
{
    const uint8_t *at = (const uint8_t *)bytes.bytes;
    bool small = bytes.size >= 2 && at[0] > 0x80 && at[0] <= 0x8f &&
                 ((at[1] > 0xa0 && at[1] <= 0xbf) || at[1] == 0xd9);
    bool large = bytes.size >= 2 && at[0] == 0xde && at[1] == 0;
    return small || large ? weir_codec_named("msgpack") : NULL;
}

/* Not every line that starts with a bracket: a header may be `[id],[name]`. */
static const char *json_kind(weir_text line)
{
    weir_text trimmed = weir_text_trim(line);
    weir_cursor cursor = weir_cursor_on(trimmed);
    bool object = weir_cursor_take(&cursor, '{');
    if (!object && !weir_cursor_take(&cursor, '['))
        return NULL;
    weir_cursor_spaces(&cursor);
    if (!strchr("\"{}[]", weir_cursor_peek(&cursor)))
        return NULL;
    bool whole = line.size >= LONGEST_FIRST_LOOK || cursor.end[-1] == '}';
    return object && whole ? "jsonl" : "json";
}

bool weir_sniff_is_laid_out(weir_text line)
{
    weir_cursor cursor = weir_cursor_on(weir_text_trim(line));
    if (weir_cursor_take(&cursor, '{'))
        return weir_cursor_done(&cursor);
    bool array = weir_cursor_take(&cursor, '[');
    weir_cursor_spaces(&cursor);
    return array && (weir_cursor_done(&cursor) || *cursor.at == '{');
}

static bool is_not_space(char byte)
{
    return !weir_is_space(byte);
}

/* As far as `10.0.0.1 - ann [17/May/2015:`, which has three words before its time. */
static bool looks_like_access_log(weir_text line, int words)
{
    weir_cursor cursor = weir_cursor_on(weir_text_trim(line));
    for (int word = 0; word < words; word++) {
        weir_text text = weir_cursor_run(&cursor, is_not_space);
        if (!text.size || text.bytes[0] == '"' || !weir_cursor_take(&cursor, ' ') ||
            (word == 0 && memchr(text.bytes, ',', text.size)))
            return false;
    }
    int number;
    return weir_cursor_take(&cursor, '[') && weir_cursor_number(&cursor, 1, 2, &number) &&
           weir_cursor_take(&cursor, '/') && weir_cursor_run(&cursor, weir_is_letter).size == 3 &&
           weir_cursor_take(&cursor, '/') && weir_cursor_number(&cursor, 4, 4, &number) &&
           weir_cursor_take(&cursor, ':');
}

bool weir_sniff_has_vhost(weir_text log)
{
    return looks_like_access_log(log, 4);
}

const weir_codec *weir_sniff_text(weir_text line)
{
    const char *json = json_kind(line);
    bool is_log = looks_like_access_log(line, 3) || weir_sniff_has_vhost(line);
    return weir_codec_named(json ? json : is_log ? "combined" : "csv");
}

static bool looks_binary(weir_text line)
{
    size_t controls = 0;
    for (size_t i = 0; i < line.size; i++)
        controls += (uint8_t)line.bytes[i] < '\t';
    return controls >= 3;
}

/* Latin letters in UTF-16 have a zero in every other byte. */
static const char *unmarked_utf16(weir_text line)
{
    if (line.size < 4 || !line.bytes[0] == !line.bytes[1] || !line.bytes[0] != !line.bytes[2] ||
        !line.bytes[1] != !line.bytes[3])
        return NULL;
    return line.bytes[0] ? "UTF-16LE" : "UTF-16BE";
}

bool weir_sniff_check_bytes(weir_text line, const char *encoding, weir_error *err)
{
    for (size_t i = 0; i < WEIR_LENGTH(containers); i++) {
        weir_text magic = containers[i].magic;
        if (magic.size && line.size >= magic.size &&
            memcmp(line.bytes, magic.bytes, magic.size) == 0)
            return refuse_container(i, err);
    }
    const char *unmarked = encoding ? NULL : unmarked_utf16(line);
    if (!unmarked)
        return true;
    weir_fail(err, "it looks like %s with no byte-order mark, not UTF-8", unmarked);
    return weir_error_hint(err, "set encoding = '%s'", unmarked);
}

bool weir_sniff_check_text(weir_text line, const weir_codec *codec,
                           const weir_read_options *options, weir_error *err)
{
    if (!codec->delimiter || options->format || options->delimiter || options->encoding)
        return true;
    const char *json = json_kind(line);
    if (json) {
        weir_fail(err, "it looks like JSON, not %s", codec->name);
        return weir_error_hint(err, "set format = %s, or format = %s if that is what it is", json,
                               codec->name);
    }
    if (!looks_binary(line))
        return true;
    weir_fail(err, "it looks like binary data, not text: it starts %s", weir_quote(line).text);
    return weir_error_hint(err, "name its format, as in format = binary or format = msgpack");
}
