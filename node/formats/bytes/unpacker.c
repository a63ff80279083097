#include "node/formats/bytes/unpacker.h"

#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };

struct weir_unpacker {
    const char *name;
    z_stream gzip;
    ZSTD_DStream *zstd; /* NULL for gzip */
    bool between;       /* members */
    const char *damage;
};

weir_packing weir_packing_of(weir_text start)
{
    static const struct {
        const char *magic;
        weir_packing packing;
    } kinds[] = {
        {"\x1f\x8b", WEIR_GZIP},
        {"\x28\xb5\x2f\xfd", WEIR_ZSTD},
        {"\x50\x2a\x4d\x18", WEIR_ZSTD}, /* a frame to skip, with which pzstd starts */
    };
    for (size_t i = 0; i < WEIR_LENGTH(kinds); i++) {
        size_t size = strlen(kinds[i].magic);
        if (memcmp(start.bytes, kinds[i].magic, WEIR_MIN(size, start.size)) == 0)
            return start.size < size ? WEIR_PACKING_UNKNOWN : kinds[i].packing;
    }
    return WEIR_UNPACKED;
}

weir_unpacker *weir_unpacker_new(weir_packing packing)
{
    weir_unpacker *self = weir_alloc(sizeof *self);
    self->name = packing == WEIR_GZIP ? "gzip" : "zstd";
    self->zstd = packing == WEIR_GZIP ? NULL : ZSTD_createDStream();
    bool ready = packing == WEIR_GZIP ? inflateInit2(&self->gzip, GZIP_WINDOW_BITS) == Z_OK
                                      : self->zstd != NULL;
    WEIR_ASSERT(ready);
    return self;
}

void weir_unpacker_destroy(weir_unpacker **self_p)
{
    weir_unpacker *self = *self_p;
    *self_p = NULL;
    if (self && self->zstd)
        ZSTD_freeDStream(self->zstd);
    else if (self)
        inflateEnd(&self->gzip);
    free(self);
}

static void step_gzip(weir_unpacker *self, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    const Bytef *from = (const Bytef *)in->src + in->pos;
    if (self->between && (in->pos == in->size || *from == 0)) {
        in->pos += in->pos < in->size; /* Tapes and some uploads pad with zeros. */
        return;
    }
    z_stream *stream = &self->gzip;
    stream->next_in = from;
    stream->avail_in = (uInt)(in->size - in->pos);
    stream->next_out = (Bytef *)out->dst + out->pos;
    stream->avail_out = (uInt)(out->size - out->pos);
    int result = inflate(stream, Z_NO_FLUSH);
    in->pos = in->size - stream->avail_in;
    out->pos = out->size - stream->avail_out;
    self->between = result == Z_STREAM_END;
    if (self->between)
        inflateReset(stream);
    else if (result != Z_OK && result != Z_BUF_ERROR)
        self->damage = stream->msg ? stream->msg : zError(result);
}

static void step_zstd(weir_unpacker *self, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    if (self->between && in->pos == in->size)
        return;
    size_t result = ZSTD_decompressStream(self->zstd, out, in);
    self->between = result == 0;
    if (ZSTD_isError(result))
        self->damage = ZSTD_getErrorName(result);
}

bool weir_unpacker_run(weir_unpacker *self, weir_text *in, char *out, size_t room, size_t *size,
                       weir_error *err)
{
    ZSTD_inBuffer from = {in->bytes, in->size, 0};
    ZSTD_outBuffer to = {NULL, room, 0};
    to.dst = out;
    while (!self->damage && to.pos < room) {
        (self->zstd ? step_zstd : step_gzip)(self, &from, &to);
        if (from.pos == from.size)
            break;
    }
    *in = (weir_text){in->bytes + from.pos, in->size - from.pos};
    *size = to.pos;
    if (to.pos || !self->damage)
        return true;
    weir_fail(err, "the %s data cannot be unpacked: %s", self->name, self->damage);
    return weir_error_hint(err, "test the file with %s -t", self->name);
}

bool weir_unpacker_finish(const weir_unpacker *self, weir_error *err)
{
    if (self->between)
        return true;
    weir_fail(err, "the %s data is cut short", self->name);
    return weir_error_hint(err, "if the file is still being written or copied, wait for its end");
}
