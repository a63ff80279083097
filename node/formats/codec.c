#include "node/formats/codec.h"

#include "core/cursor.h"

static const weir_codec codecs[] = {
    {"csv", {"csv"}, ',', &weir_csv_decoder, &weir_csv_encoder},
    {"tsv", {"tsv", "tab"}, '\t', &weir_csv_decoder, &weir_csv_encoder},
    {.name = "table", .encoder = &weir_table_encoder},
    {.name = "jsonl", .extensions = {"jsonl", "ndjson"}},
    {.name = "json", .extensions = {"json"}},
    {.name = "regex"},
    {.name = "combined"},
    {.name = "msgpack", .extensions = {"msgpack"}},
    {.name = "binary"},
    {.name = "debezium"},
    {.name = "http", .extensions = {"pcap", "pcapng"}},
};

#define MAGIC(bytes)             \
    {                            \
        bytes, sizeof(bytes) - 1 \
    }

/* Files that hold no records as they stand. */
static const struct {
    const char *extension;
    weir_text magic;
    const char *what, *fix;
} containers[] = {
    {"gz", MAGIC("\x1f\x8b"), "gzip compression", "use a pipe, through zcat or gzip"},
    {"zst", MAGIC("\x28\xb5\x2f\xfd"), "zstd compression", "use a pipe, through zstdcat or zstd"},
    {"xz", MAGIC("\xfd\x37zXZ"), "xz compression", "use a pipe, through xzcat or xz"},
    {"bz2", MAGIC("BZh91AY"), "bzip2 compression", "use a pipe, through bzcat or bzip2"},
    {"zip", MAGIC("PK\x03\x04"), "a zip archive or an xlsx workbook", "use a plain CSV file"},
    {"xlsx", MAGIC("PK\x03\x04"), "an xlsx workbook", "use a plain CSV file"},
    {"xls", MAGIC("\xd0\xcf\x11\xe0"), "an xls workbook", "use a plain CSV file"},
    {"parquet", MAGIC("PAR1\x15"), "Parquet", "use a plain CSV file"},
};

static bool refuse_container(size_t index, weir_error *err)
{
    weir_fail(err, "%s is not supported", containers[index].what);
    return weir_error_hint(err, "%s", containers[index].fix);
}

static const weir_codec *by_name(const char *format, weir_error *err)
{
    weir_guess guess = {.typed = format};
    for (size_t i = 0; i < WEIR_LENGTH(codecs); i++) {
        if (weir_text_is(weir_text_of(format), codecs[i].name))
            return &codecs[i];
        weir_guess_offer(&guess, codecs[i].name);
    }
    weir_fail(err, "there is no format %s", weir_quote(weir_text_of(format)).text);
    if (!weir_error_suggest(err, &guess))
        weir_error_hint(err, "use csv or tsv");
    return NULL;
}

static const weir_codec *choose(const char *format, const char *path, weir_error *err)
{
    const char *dot = path ? strrchr(path, '.') : NULL;
    weir_text extension = weir_text_of(dot ? dot + 1 : "");
    for (size_t i = 0; i < WEIR_LENGTH(containers); i++) {
        if (weir_text_is(extension, containers[i].extension)) {
            refuse_container(i, err);
            return NULL;
        }
    }
    if (format)
        return by_name(format, err);
    for (size_t i = 0; i < WEIR_LENGTH(codecs); i++)
        for (const char *const *known = codecs[i].extensions; *known; known++)
            if (weir_text_is(extension, *known))
                return &codecs[i];
    return &codecs[0];
}

static const weir_codec *refuse(const weir_codec *codec, const char *doing, weir_error *err)
{
    weir_fail(err, "%s the format %s is not supported", doing, codec->name);
    weir_error_hint(err, "use csv or tsv");
    return NULL;
}

const weir_codec *weir_codec_for_reading(const char *format, const char *path, weir_error *err)
{
    const weir_codec *codec = choose(format, path, err);
    return codec && !codec->decoder ? refuse(codec, "reading", err) : codec;
}

const weir_codec *weir_codec_for_writing(const char *format, const char *path, weir_error *err)
{
    const weir_codec *codec = choose(format, path, err);
    return codec && !codec->encoder ? refuse(codec, "writing", err) : codec;
}

/* Not every line that starts with a bracket: a header may be `[id],[name]`. */
static bool looks_like_json(weir_text line)
{
    weir_cursor cursor = weir_cursor_on(weir_text_trim(line));
    if (!weir_cursor_take(&cursor, '{') && !weir_cursor_take(&cursor, '['))
        return false;
    weir_cursor_spaces(&cursor);
    return strchr("\"{}[]", weir_cursor_peek(&cursor)) != NULL;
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

bool weir_codec_check_start(weir_text line, const weir_read_options *options, weir_error *err)
{
    for (size_t i = 0; i < WEIR_LENGTH(containers); i++) {
        weir_text magic = containers[i].magic;
        if (line.size >= magic.size && memcmp(line.bytes, magic.bytes, magic.size) == 0)
            return refuse_container(i, err);
    }
    if (options->encoding)
        return true;
    const char *encoding = unmarked_utf16(line);
    if (encoding) {
        weir_fail(err, "it looks like %s with no byte-order mark, not UTF-8", encoding);
        return weir_error_hint(err, "set encoding = '%s'", encoding);
    }
    if (options->format || options->delimiter)
        return true;
    if (looks_like_json(line))
        weir_fail(err, "it looks like JSON, and reading json or jsonl is not supported");
    else if (looks_binary(line))
        weir_fail(err, "it looks like binary data, not text: it starts %s", weir_quote(line).text);
    else
        return true;
    return weir_error_hint(err, "convert it to CSV, or set format = csv if that is what it is");
}
