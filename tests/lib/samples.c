#include "tests/lib/samples.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "tests/lib/tuples.h"

typedef enum { PLAIN, UTF16, GZIP, ZSTD } wrapping;

/* An input is its head, then rows that are picked at random, then its foot. In these ~ is a NUL. */
typedef struct {
    const char *statement, *head, *foot;
    const char *const *rows; /* ends with NULL */
    wrapping wrapping;
} sample;

#define STREAM "REGISTER STREAM s (a VARCHAR, b DOUBLE)"
#define LOG_LINE "::1 - - [17/May/2015:10:05:03 +0000] \"GET /a HTTP/1.1\" 200 "

static const char *const csv[] = {"x;1,5\n", "y;1.234\r\n", "\"two\nlines\";2\r",
                                  "\n",      "\"open;3\n",  "z;7\n",
                                  "short\n", "w;2.5\n",     NULL};
static const char *const lines[] = {"{\"a\":\"x\",\"b\":1.5}\n",
                                    "{\"B\":2,\"c\":[{}],\"a\":\"\\n\"}\r\n",
                                    "{\"a\":\n",
                                    " \r",
                                    "{\"b\":\"no\"}\n",
                                    NULL};
static const char *const elements[] = {"{\"a\":\"]\\\"\",\"b\":1},",
                                       "\n {\r\n  \"b\": 2\n },",
                                       "7,",
                                       "{\"b\":oops},\n",
                                       "[\"x\",3] ,",
                                       NULL};
static const char *const logged[] = {LOG_LINE "7 \"-\" \"curl\"\n", LOG_LINE "-\r\n",
                                     LOG_LINE "1 \"\n", NULL};
static const char *const packed[] = {"\x82\xa1\x61\xd9\x01x\xa1\x62\xcd\x01~", "\x92\xc0\x05",
                                     "\xc1", "\xde~\x01\xa1\x61\x91\xd6\xff~~~\x01", NULL};
static const char *const binary[] = {"~\2hi\x40\x08~~~~~~", "~~~~~~~~~~", "~\1\xff~~~~~~~~", NULL};
static const char *const changes[] = {
    "{\"op\":\"c\",\"after\":{\"a\":\"x\",\"b\":1}}\n", "null\n", "{\"op\":\"d\"}\n",
    "{\"op\":\"u\",\"before\":{\"a\":\"x\"},\"after\":{\"a\":\"y\",\"b\":2}}\n", NULL};

static const sample samples[] = {
    {STREAM ";", "\xef\xbb\xbfTitle\n\na;b\n", "last;1", csv, PLAIN},
    {STREAM ";", "first;1\n", "", csv, PLAIN},
    {STREAM ";", "a;b\n", "last;1", csv, UTF16},
    {STREAM ";", "a;b\n", "last;1", csv, GZIP},
    {STREAM ";", "{}\n", "{\"b\":1}", lines, PLAIN},
    {STREAM ";", "{}\n", "", lines, ZSTD},
    {STREAM ";", "[\n", "{}]", elements, UTF16},
    {STREAM ";", "[{},", "{}", elements, PLAIN},
    {STREAM " WITH (pattern = '^(?<a>.);(?<b>.*)');", "", "z;1", csv, PLAIN},
    {"REGISTER STREAM s (ts TIMESTAMP, path VARCHAR, bytes INT);", LOG_LINE "1\n", "", logged,
     PLAIN},
    {STREAM ";", "\x81\xa1\x62\x01", "\x81", packed, PLAIN},
    {STREAM " WITH (format = binary);", "~~~~", "~\x09x", binary, PLAIN},
    {"REGISTER TABLE t (a VARCHAR, b DOUBLE, PRIMARY KEY (a)) WITH (format = debezium);", "", "",
     changes, PLAIN},
};

size_t samples_count(void)
{
    return WEIR_LENGTH(samples);
}

void samples_gzip(weir_text plain, weir_buffer *out)
{
    z_stream stream = {.next_in = (const Bytef *)plain.bytes, .avail_in = (uInt)plain.size};
    deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
    stream.avail_out = (uInt)deflateBound(&stream, plain.size);
    stream.next_out = (Bytef *)weir_buffer_reserve(out, stream.avail_out);
    deflate(&stream, Z_FINISH);
    out->size += stream.total_out;
    deflateEnd(&stream);
}

void samples_zstd(weir_text plain, weir_buffer *out)
{
    size_t room = ZSTD_compressBound(plain.size);
    out->size += ZSTD_compress(weir_buffer_reserve(out, room), room, plain.bytes, plain.size, 1);
}

static void wrap(wrapping how, weir_text plain, weir_buffer *out)
{
    if (how == PLAIN) {
        weir_buffer_append(out, plain.bytes, plain.size);
    } else if (how == UTF16) {
        weir_buffer_append(out, "\xff\xfe", 2);
        for (size_t i = 0; i < plain.size; i++)
            weir_buffer_append(out, (char[]){plain.bytes[i], 0}, 2);
    } else {
        void (*pack)(weir_text, weir_buffer *) = how == GZIP ? samples_gzip : samples_zstd;
        pack((weir_text){plain.bytes, plain.size / 3}, out);
        pack((weir_text){plain.bytes + plain.size / 3, plain.size - plain.size / 3}, out);
    }
}

static void put(weir_buffer *out, const char *part)
{
    for (; *part; part++)
        weir_buffer_append(out, *part == '~' ? "" : part, 1);
}

const char *samples_make(size_t kind, uint64_t *seed, size_t rows, weir_buffer *out)
{
    const sample *self = &samples[kind];
    size_t choices = 0;
    while (self->rows[choices])
        choices++;
    weir_buffer plain = {0};
    put(&plain, self->head);
    for (size_t row = 0; row < rows; row++)
        put(&plain, self->rows[tuples_roll(seed, choices)]);
    put(&plain, self->foot);
    wrap(self->wrapping, (weir_text){plain.bytes, plain.size}, out);
    weir_buffer_free(&plain);
    return self->statement;
}
