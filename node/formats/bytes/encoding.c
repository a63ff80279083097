#include "node/formats/bytes/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#include "core/text.h"

struct weir_transcoder {
    iconv_t converter;
    size_t unit_size; /* how far to step over what is not a character */
};

typedef struct {
    char text[48];
} bare_name;

/* People write latin-1 and utf_16, which iconv knows only without the punctuation. */
static bare_name without_punctuation(const char *name)
{
    bare_name bare = {{0}};
    for (size_t size = 0; *name && size < sizeof bare.text - 1; name++)
        if (weir_is_letter(*name) || weir_is_digit(*name))
            bare.text[size++] = *name;
    return bare;
}

bool weir_encoding_is_utf8(const char *name)
{
    bare_name bare = without_punctuation(name);
    return weir_text_is(weir_text_of(bare.text), "utf8");
}

bool weir_encoding_check(const char *name, weir_error *err)
{
    weir_transcoder *trial = weir_transcoder_new(name, err);
    bool known = trial != NULL;
    weir_transcoder_destroy(&trial);
    return known;
}

const char *weir_encoding_by_mark(weir_text bytes, size_t *mark_size)
{
    static const struct {
        const char *name, *mark;
        size_t size;
    } marks[] = {
        {"UTF-8", "\xef\xbb\xbf", 3},    {"UTF-32LE", "\xff\xfe\0\0", 4},
        {"UTF-32BE", "\0\0\xfe\xff", 4}, {"UTF-16LE", "\xff\xfe", 2},
        {"UTF-16BE", "\xfe\xff", 2},
    };
    for (size_t i = 0; i < WEIR_LENGTH(marks); i++) {
        *mark_size = marks[i].size;
        if (bytes.size >= *mark_size && memcmp(bytes.bytes, marks[i].mark, *mark_size) == 0)
            return marks[i].name;
    }
    *mark_size = 0;
    return NULL;
}

weir_text weir_without_mark(weir_text text)
{
    size_t size = text.size >= 3 && memcmp(text.bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return (weir_text){text.bytes + size, text.size - size};
}

bool weir_encoding_check_text(weir_text text, const char *encoding, weir_error *err)
{
    size_t valid = weir_utf8_valid_size(text);
    if (valid == text.size)
        return true;
    if (encoding)
        return weir_fail(err, "the text is not valid %s", encoding);
    weir_fail(err, "the text is not UTF-8 (byte %zu is 0x%02x): it may be Windows-1252 or Latin-1",
              valid + 1, (uint8_t)text.bytes[valid]);
    return weir_error_hint(err, "name its encoding, as in encoding = 'windows-1252'");
}

static bool open_converter(const char *name, iconv_t *out)
{
    /* An empty name is the locale's encoding, and a slash adds flags that drop characters. */
    if (!without_punctuation(name).text[0] || strchr(name, '/'))
        return false;
    *out = iconv_open("UTF-8", name);
    return (intptr_t)*out != -1;
}

weir_transcoder *weir_transcoder_new(const char *name, weir_error *err)
{
    bare_name bare = without_punctuation(name);
    iconv_t converter;
    if (!open_converter(name, &converter) && !open_converter(bare.text, &converter)) {
        weir_fail(err, "there is no encoding %s", weir_quote(weir_text_of(name)).text);
        weir_error_hint(err, "use a name that `iconv --list` gives, such as 'windows-1252'");
        return NULL;
    }
    weir_transcoder *self = weir_alloc(sizeof *self);
    self->converter = converter;
    self->unit_size = strcasestr(bare.text, "utf32") ? 4 : strcasestr(bare.text, "utf16") ? 2 : 1;
    return self;
}

void weir_transcoder_destroy(weir_transcoder **self_p)
{
    if (*self_p)
        iconv_close((*self_p)->converter);
    free(*self_p);
    *self_p = NULL;
}

/* Returns 0 or the errno. With no `at`, it gives what a converter with state has held back. */
static int convert(weir_transcoder *self, char **at, size_t *left, weir_buffer *out)
{
    size_t room = 2 * *left + 64;
    char *end = weir_buffer_reserve(out, room);
    int problem = iconv(self->converter, at, left, &end, &room) == (size_t)-1 ? errno : 0;
    out->size = (size_t)(end - out->bytes);
    return problem;
}

void weir_transcoder_run(weir_transcoder *self, weir_buffer *in, bool ended, weir_buffer *out)
{
    char *at = in->bytes;
    size_t left = in->size;
    while (left) {
        int problem = convert(self, &at, &left, out);
        if (problem == EINVAL && !ended)
            break;
        if (problem && problem != E2BIG) {
            size_t skipped = WEIR_MIN(self->unit_size, left);
            weir_buffer_append(out, "\xff", 1);
            at += skipped;
            left -= skipped;
        }
    }
    weir_buffer_drop(in, in->size - left);
    if (ended)
        convert(self, NULL, &left, out);
}
