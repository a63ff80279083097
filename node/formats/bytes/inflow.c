#include "node/formats/bytes/inflow.h"

#include "node/formats/bytes/sniff.h"

/* A block and the columns made from it stay in the second-level cache. */
enum { BLOCK_SIZE = 64 * 1024 };

bool weir_inflow_init(weir_inflow *self, const weir_schema *schema, const char *name,
                      const weir_read_options *options, weir_error *err)
{
    *self = (weir_inflow){.schema = schema, .options = options, .starved = true};
    return weir_codec_for_reading(options, name, &self->codec, err);
}

void weir_inflow_free(weir_inflow *self)
{
    weir_batch_release(&self->batch);
    weir_unpacker_destroy(&self->unpacker);
    weir_transcoder_destroy(&self->transcoder);
    weir_buffer_free(&self->packed);
    weir_buffer_free(&self->raw);
    weir_buffer_free(&self->converted);
}

weir_text weir_inflow_text(const weir_inflow *self)
{
    static const char nothing[WEIR_DECODER_SLACK];
    return (weir_text){self->batch ? self->bytes + self->start : nothing, self->end - self->start};
}

static char *new_block(const weir_inflow *self, weir_text first, size_t capacity, weir_batch **out)
{
    *out = weir_batch_new(self->schema, 0);
    char *bytes = weir_arena_take((*out)->arena, capacity + WEIR_DECODER_SLACK);
    return memcpy(bytes, first.bytes, first.size);
}

/* Moves what waits to a new block with room for as much again, or `more`. Returns the old batch. */
static weir_batch *change_block(weir_inflow *self, size_t more)
{
    weir_batch *old = self->batch;
    weir_text rest = weir_inflow_text(self);
    self->capacity = WEIR_MAX(rest.size + WEIR_MAX(rest.size, more), (size_t)BLOCK_SIZE);
    self->bytes = new_block(self, rest, self->capacity, &self->batch);
    self->start = 0;
    self->end = rest.size;
    return old;
}

static char *make_room(weir_inflow *self, size_t size)
{
    if (!self->batch || self->capacity - self->end < size) {
        weir_batch *old = change_block(self, size);
        weir_batch_release(&old);
    }
    return self->bytes + self->end;
}

static void append_text(weir_inflow *self, weir_text text)
{
    if (text.size)
        memcpy(make_room(self, text.size), text.bytes, text.size);
    self->end += text.size;
}

/* A block that the bytes mostly fill goes as it is. A trickle is copied, or each of its few rows
 * would keep a whole block alive. */
weir_batch *weir_inflow_claim(weir_inflow *self, size_t size, const char **bytes)
{
    *bytes = weir_inflow_text(self).bytes;
    self->start += size;
    if (size && size >= self->capacity / 2)
        return change_block(self, 0);
    weir_batch *copy;
    *bytes = new_block(self, (weir_text){*bytes, size}, size, &copy);
    return copy;
}

void weir_inflow_drop(weir_inflow *self, size_t size)
{
    self->start += size;
}

/* For bytes that are unpacked, or never were packed. */
static char *plain_space(weir_inflow *self, size_t *size)
{
    if (self->transcoder) {
        *size = BLOCK_SIZE;
        return weir_buffer_reserve(&self->raw, BLOCK_SIZE);
    }
    char *space = make_room(self, BLOCK_SIZE / 4);
    *size = self->capacity - self->end;
    return space;
}

static void plain_fill(weir_inflow *self, size_t size)
{
    *(self->transcoder ? &self->raw.size : &self->end) += size;
}

char *weir_inflow_space(weir_inflow *self, size_t *size)
{
    WEIR_ASSERT(self->starved && !self->closed);
    if (!self->unpacker)
        return plain_space(self, size);
    weir_buffer_drop(&self->packed, self->unpacked);
    self->unpacked = 0;
    *size = BLOCK_SIZE;
    return weir_buffer_reserve(&self->packed, BLOCK_SIZE);
}

void weir_inflow_fill(weir_inflow *self, size_t size)
{
    if (self->unpacker)
        self->packed.size += size;
    else
        plain_fill(self, size);
    self->starved = self->dry = false;
}

void weir_inflow_close(weir_inflow *self, bool cut)
{
    self->closed = true;
    self->cut = cut;
    self->ended = !self->unpacker;
    self->starved = self->dry = self->unseen = false;
}

void weir_inflow_want_more(weir_inflow *self)
{
    self->unseen = false;
    self->starved = !self->unpacker || self->dry;
}

static bool unpack(weir_inflow *self, weir_error *err)
{
    size_t room, size;
    char *space = plain_space(self, &room);
    weir_text in = {self->packed.bytes + self->unpacked, self->packed.size - self->unpacked};
    if (!weir_unpacker_run(self->unpacker, &in, space, room, &size, err))
        return false;
    plain_fill(self, size);
    self->unpacked = self->packed.size - in.size;
    self->dry = !size;
    self->ended = self->dry && self->closed;
    return !self->ended || self->cut || weir_unpacker_finish(self->unpacker, err);
}

static void transcode(weir_inflow *self)
{
    self->converted.size = 0;
    weir_transcoder_run(self->transcoder, &self->raw, self->ended, &self->converted);
    append_text(self, (weir_text){self->converted.bytes, self->converted.size});
}

/* What was taken for text needs another stage first. */
static void send_back(weir_inflow *self, weir_buffer *to)
{
    weir_text text = weir_inflow_text(self);
    weir_buffer_append(to, text.bytes, text.size);
    self->start = self->end;
    self->unseen = false;
}

static void find_packing(weir_inflow *self)
{
    weir_packing packing = weir_packing_of(weir_inflow_text(self));
    if (packing == WEIR_PACKING_UNKNOWN && !self->ended) {
        weir_inflow_want_more(self);
        return;
    }
    self->stage = WEIR_FINDING_ENCODING;
    if (packing == WEIR_GZIP || packing == WEIR_ZSTD) {
        self->unpacker = weir_unpacker_new(packing);
        self->ended = false;
        send_back(self, &self->packed);
    }
}

static bool convert_from(weir_inflow *self, const char *encoding, weir_error *err)
{
    self->encoding = encoding;
    self->transcoder = weir_transcoder_new(encoding, err);
    return self->transcoder != NULL;
}

static bool find_encoding(weir_inflow *self, weir_error *err)
{
    weir_text text = weir_inflow_text(self);
    const char *encoding = self->options->encoding;
    if (!self->codec && !encoding)
        self->codec = weir_sniff_binary(text);
    self->settled = self->codec && self->codec->shape == WEIR_SHAPE_BYTES;
    if (self->settled)
        return true;
    if (!weir_sniff_first_line(&text, self->ended)) {
        weir_inflow_want_more(self);
        return true;
    }
    self->stage = WEIR_FINDING_FORMAT;
    size_t mark_size;
    const char *marked = weir_encoding_by_mark(text, &mark_size);
    self->start += mark_size;
    encoding = marked ? marked : encoding;
    if (!weir_sniff_check_bytes(text, encoding, err))
        return false;
    if (!encoding || weir_encoding_is_utf8(encoding))
        return true;
    send_back(self, &self->raw);
    return convert_from(self, encoding, err);
}

static bool find_format(weir_inflow *self, weir_error *err)
{
    weir_text line = weir_inflow_text(self);
    if (!weir_sniff_first_line(&line, self->ended)) {
        weir_inflow_want_more(self);
        return true;
    }
    if (!self->codec)
        self->codec = weir_sniff_text(line);
    else if (!self->options->format && self->codec == weir_codec_named("jsonl") &&
             weir_sniff_is_laid_out(line))
        self->codec = weir_codec_named("json");
    self->settled = true;
    return weir_sniff_check_text(line, self->codec, self->options, err);
}

bool weir_inflow_pump(weir_inflow *self, weir_error *err)
{
    if (!self->unseen) {
        if (self->unpacker && !unpack(self, err))
            return false;
        if (self->transcoder)
            transcode(self);
        self->unseen = true;
    }
    if (self->settled)
        return true;
    if (self->stage == WEIR_FINDING_PACKING) {
        find_packing(self);
        return true;
    }
    return self->stage == WEIR_FINDING_ENCODING ? find_encoding(self, err) : find_format(self, err);
}

void weir_inflow_save(const weir_inflow *self, weir_buffer *out)
{
    weir_mark_put(out, self->unpacker != NULL);
    weir_mark_put(out, self->stage);
    weir_mark_put_text(out, weir_text_of(self->settled ? self->codec->name : ""));
    weir_mark_put_text(out, weir_text_of(self->encoding ? self->encoding : ""));
    weir_mark_put_text(out, weir_inflow_text(self));
    weir_mark_put_text(out, (weir_text){self->raw.bytes, self->raw.size});
}

static const char *take_name(weir_cursor *saved, weir_arena *arena)
{
    weir_text name = weir_mark_take_text(saved);
    return name.size ? weir_arena_text(arena, name.bytes, name.size) : NULL;
}

bool weir_inflow_restore(weir_inflow *self, weir_cursor *saved, weir_arena *arena, weir_error *err)
{
    if (weir_mark_take(saved)) {
        weir_fail(err, "compressed data cannot be taken up in the middle");
        return weir_error_hint(err, "unpack it before it reaches weir, or read it from a file");
    }
    self->stage = (unsigned)weir_mark_take(saved);
    const char *format = take_name(saved, arena), *encoding = take_name(saved, arena);
    append_text(self, weir_mark_take_text(saved));
    weir_text raw = weir_mark_take_text(saved);
    weir_buffer_append(&self->raw, raw.bytes, raw.size);
    self->settled = format != NULL;
    if (format && self->options->format && strcmp(format, self->codec->name) != 0)
        return weir_fail(err, "it was being read as %s, and cannot go on as %s", format,
                         self->codec->name);
    return (!format || weir_codec_for_reading(&(weir_read_options){.format = format}, NULL,
                                              &self->codec, err)) &&
           (!encoding || convert_from(self, encoding, err));
}
