#include "node/formats/codec.h"

#include "node/formats/bytes/sniff.h"

static const weir_codec codecs[] = {
    {"csv", {"csv"}, WEIR_SHAPE_LINES, ',', &weir_csv_decoder, &weir_csv_encoder},
    {"tsv", {"tsv", "tab"}, WEIR_SHAPE_LINES, '\t', &weir_csv_decoder, &weir_csv_encoder},
    {"table", {NULL}, WEIR_SHAPE_LINES, 0, NULL, &weir_table_encoder},
    {"jsonl", {"jsonl", "ndjson"}, WEIR_SHAPE_LINES, 0, &weir_jsonl_decoder, &weir_jsonl_encoder},
    {"json", {"json"}, WEIR_SHAPE_TEXT, 0, &weir_json_decoder, &weir_json_encoder},
    {"regex", {NULL}, WEIR_SHAPE_LINES, 0, &weir_regex_decoder, NULL},
    {"combined", {NULL}, WEIR_SHAPE_LINES, 0, &weir_combined_decoder, NULL},
    {"msgpack", {"msgpack"}, WEIR_SHAPE_BYTES, 0, &weir_msgpack_decoder, &weir_msgpack_encoder},
    {"binary", {NULL}, WEIR_SHAPE_BYTES, 0, &weir_binary_decoder, NULL},
    {"debezium", {NULL}, WEIR_SHAPE_LINES, 0, &weir_debezium_decoder, NULL},
    /* Packets are an adapter's to read. */
    {"http", {"pcap", "pcapng"}, WEIR_SHAPE_BYTES, 0, NULL, NULL},
};

const weir_codec *weir_codec_named(const char *format)
{
    for (size_t i = 0; i < WEIR_LENGTH(codecs); i++)
        if (weir_text_is(weir_text_of(format), codecs[i].name))
            return &codecs[i];
    return NULL;
}

static bool list_formats(bool reading, weir_error *err)
{
    return weir_error_hint(err, "use csv, tsv, jsonl, json, %s",
                           reading ? "regex, combined, msgpack, binary or debezium"
                                   : "msgpack or table");
}

static bool find_by_name(const char *format, bool reading, const weir_codec **out, weir_error *err)
{
    *out = weir_codec_named(format);
    if (*out)
        return true;
    weir_guess guess = {.typed = format};
    for (size_t i = 0; i < WEIR_LENGTH(codecs); i++)
        weir_guess_offer(&guess, codecs[i].name);
    weir_fail(err, "there is no format %s", weir_quote(weir_text_of(format)).text);
    return !weir_error_suggest(err, &guess) && list_formats(reading, err);
}

static weir_text cut_extension(weir_text *path)
{
    const char *dot = memrchr(path->bytes, '.', path->size), *end = path->bytes + path->size;
    if (!dot)
        return weir_text_of("");
    path->size = (size_t)(dot - path->bytes);
    return (weir_text){dot + 1, (size_t)(end - dot - 1)};
}

static const char *compression_named(weir_text extension)
{
    if (weir_text_is(extension, "gz") || weir_text_is(extension, "gzip"))
        return "gzip";
    return weir_text_is(extension, "zst") || weir_text_is(extension, "zstd") ? "zstd" : NULL;
}

static const weir_codec *by_extension(weir_text extension)
{
    for (size_t i = 0; i < WEIR_LENGTH(codecs); i++)
        for (const char *const *known = codecs[i].extensions; *known; known++)
            if (weir_text_is(extension, *known))
                return &codecs[i];
    return NULL;
}

/* The last, or the one before that of a compression. */
static weir_text inner_extension(const char *path)
{
    weir_text rest = weir_text_of(path ? path : ""), extension = cut_extension(&rest);
    return compression_named(extension) ? cut_extension(&rest) : extension;
}

const weir_codec *weir_codec_of_path(const char *path)
{
    return by_extension(inner_extension(path));
}

static const weir_codec *by_options(const weir_read_options *options)
{
    if (options->record_skip || options->field_skip || options->layout)
        return weir_codec_named("binary");
    return options->delimiter || options->quote || options->header ? &codecs[0] : NULL;
}

bool weir_codec_for_reading(const weir_read_options *options, const char *path,
                            const weir_codec **out, weir_error *err)
{
    weir_text extension = inner_extension(path);
    if (!weir_sniff_check_extension(extension, err))
        return false;
    const char *format = options->format ? options->format : options->pattern ? "regex" : NULL;
    *out = by_extension(extension);
    if (format && !find_by_name(format, true, out, err))
        return false;
    *out = *out ? *out : by_options(options);
    if (!*out || (*out)->decoder)
        return true;
    if (*out == weir_codec_named("http")) {
        weir_fail(err, "HTTP is read from packets");
        return weir_error_hint(err, "give the input as pcap:FILE or pcap://INTERFACE");
    }
    weir_fail(err, "reading the format %s is not supported", (*out)->name);
    return list_formats(true, err);
}

/* Whoever leaves out the scheme would otherwise have their database replaced by CSV. */
static bool check_not_database(weir_text extension, weir_error *err)
{
    if (!weir_text_is(extension, "db") && !weir_text_is(extension, "sqlite") &&
        !weir_text_is(extension, "sqlite3"))
        return true;
    weir_fail(err, "this is the name of a database, and it would be replaced by text");
    return weir_error_hint(err, "write sqlite:FILE, or add ?format=csv if text is meant");
}

const weir_codec *weir_codec_for_writing(const char *format, const char *path, weir_error *err)
{
    weir_text rest = weir_text_of(path ? path : ""), extension = cut_extension(&rest);
    const char *compression = compression_named(extension);
    if (compression) {
        weir_fail(err, "writing %s compression is not supported", compression);
        weir_error_hint(err, "use a pipe, through %s", compression);
        return NULL;
    }
    const weir_codec *codec = by_extension(extension);
    if (!weir_sniff_check_extension(extension, err) ||
        !(format ? find_by_name(format, false, &codec, err) : check_not_database(extension, err)))
        return NULL;
    if (!codec || codec->encoder)
        return codec ? codec : &codecs[0];
    weir_fail(err, "writing the format %s is not supported", codec->name);
    list_formats(false, err);
    return NULL;
}
