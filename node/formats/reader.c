#include "node/formats/reader.h"

#include <stdlib.h>

#include "core/text.h"
#include "node/formats/codec.h"
#include "node/formats/columns.h"
#include "node/formats/encoding.h"

/* A block and the columns made from it stay in the second-level cache. */
enum { BLOCK_SIZE = 64 * 1024, LONGEST_FIRST_LOOK = 256 };

/* Bytes that are not yet decoded, in the arena of the batch that their records will become. */
typedef struct {
    weir_batch *batch;
    char *bytes;
    size_t start, end, capacity;
} block;

struct weir_reader {
    weir_arena *arena, *scratch;
    weir_schema schema;
    weir_decoder_setup setup;
    weir_columns *columns;
    const weir_decoder *decoder;
    void *state;

    block input;
    bool started; /* the encoding is known */
    bool starved; /* the decoder has seen all that there is */
    bool ended;

    /* Input that is not UTF-8 is read into `raw`, and reaches the block through `converted`. */
    const char *encoding;
    weir_transcoder *transcoder;
    weir_buffer raw, converted;
};

static bool gather_options(const weir_reader_setup *setup, weir_read_options *out, weir_error *err)
{
    for (size_t i = 0; i < setup->input->read_option_count; i++) {
        const weir_ast_option *option = &setup->input->read_options[i];
        if (!weir_read_options_set(out, option->name.text, option->value.text, err))
            return false;
    }
    weir_read_options_override(out, &setup->options);
    return true;
}

static bool open_decoder(weir_reader *self, const weir_reader_setup *setup, weir_error *err)
{
    weir_read_options *options = &self->setup.options;
    if (!gather_options(setup, options, err))
        return false;
    const weir_codec *codec = weir_codec_for_reading(options->format, setup->name, err);
    self->columns = codec ? weir_columns_new(self->arena, setup, options, err) : NULL;
    if (!self->columns)
        return false;
    self->setup.usual_delimiter = codec->delimiter;
    self->setup.columns = self->columns;
    self->decoder = codec->decoder;
    self->state = self->decoder->open(&self->setup, err);
    return self->state != NULL;
}

weir_reader *weir_reader_new(const weir_reader_setup *setup, weir_error *err)
{
    weir_reader *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    self->scratch = weir_arena_new();
    self->schema = setup->schema;
    self->setup.name = setup->name;
    self->starved = true;
    if (!open_decoder(self, setup, err)) {
        weir_error_prefix(err, "%s", setup->name);
        weir_reader_destroy(&self);
    }
    return self;
}

void weir_reader_destroy(weir_reader **self_p)
{
    weir_reader *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    if (self->state)
        self->decoder->close(self->state);
    weir_batch_release(&self->input.batch);
    weir_transcoder_destroy(&self->transcoder);
    weir_buffer_free(&self->raw);
    weir_buffer_free(&self->converted);
    weir_arena_destroy(&self->scratch);
    weir_arena_destroy(&self->arena);
    free(self);
}

static weir_text waiting(const block *self)
{
    return (weir_text){self->batch ? self->bytes + self->start : "", self->end - self->start};
}

static block new_block(const weir_reader *self, weir_text first, size_t capacity)
{
    block fresh = {weir_batch_new(&self->schema, 0), .end = first.size, .capacity = capacity};
    fresh.bytes = weir_arena_take(fresh.batch->arena, capacity + WEIR_DECODER_SLACK);
    memcpy(fresh.bytes, first.bytes, first.size);
    return fresh;
}

/* Moves what waits to a new block with room for as much again, or `more`. Returns the old batch. */
static weir_batch *change_block(weir_reader *self, size_t more)
{
    weir_batch *old = self->input.batch;
    weir_text rest = waiting(&self->input);
    size_t capacity = rest.size + WEIR_MAX(rest.size, more);
    self->input = new_block(self, rest, WEIR_MAX(capacity, (size_t)BLOCK_SIZE));
    return old;
}

static char *make_room(weir_reader *self, size_t size)
{
    if (!self->input.batch || self->input.capacity - self->input.end < size) {
        weir_batch *old = change_block(self, size);
        weir_batch_release(&old);
    }
    return self->input.bytes + self->input.end;
}

char *weir_reader_space(weir_reader *self, size_t *size)
{
    WEIR_ASSERT(self->starved && !self->ended);
    if (self->transcoder) {
        *size = BLOCK_SIZE;
        return weir_buffer_reserve(&self->raw, BLOCK_SIZE);
    }
    char *space = make_room(self, BLOCK_SIZE / 4);
    *size = self->input.capacity - self->input.end;
    return space;
}

void weir_reader_fill(weir_reader *self, size_t size)
{
    *(self->transcoder ? &self->raw.size : &self->input.end) += size;
    self->starved = false;
}

void weir_reader_end(weir_reader *self)
{
    self->ended = true;
    self->starved = false;
}

/* Cuts `bytes` to the first line that is not blank. No record can be complete before that is. */
static bool find_first_line(weir_text *bytes, bool ended)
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

/* Settles the encoding once the first line is there, and refuses what is plainly not text. */
static bool start(weir_reader *self, weir_error *err)
{
    weir_text line = waiting(&self->input);
    if (!find_first_line(&line, self->ended))
        return true;
    self->started = true;
    size_t mark_size;
    const char *marked = weir_encoding_by_mark(line, &mark_size);
    self->input.start += mark_size;
    line = (weir_text){line.bytes + mark_size, line.size - mark_size};

    weir_read_options options = self->setup.options;
    options.encoding = marked ? marked : options.encoding;
    if (options.encoding && weir_encoding_is_utf8(options.encoding))
        options.encoding = NULL;
    if (!weir_codec_check_start(line, &options, err))
        return false;
    if (!options.encoding)
        return true;
    weir_text rest = waiting(&self->input);
    weir_buffer_append(&self->raw, rest.bytes, rest.size);
    self->input.start = self->input.end;
    self->encoding = options.encoding;
    self->transcoder = weir_transcoder_new(options.encoding, err);
    return self->transcoder != NULL;
}

static void transcode(weir_reader *self)
{
    weir_buffer *converted = &self->converted;
    converted->size = 0;
    weir_transcoder_run(self->transcoder, &self->raw, self->ended, converted);
    if (converted->size)
        memcpy(make_room(self, converted->size), converted->bytes, converted->size);
    self->input.end += converted->size;
}

/* Gives the first `size` bytes that wait a batch of their own. A block that they mostly fill goes
 * as it is. A trickle is copied, or each of its few rows would keep a whole block alive. */
static weir_batch *claim(weir_reader *self, size_t size, const char **bytes)
{
    *bytes = waiting(&self->input).bytes;
    self->input.start += size;
    if (size >= self->input.capacity / 2)
        return change_block(self, 0);
    block copy = new_block(self, (weir_text){*bytes, size}, size);
    *bytes = copy.bytes;
    return copy.batch;
}

bool weir_reader_next(weir_reader *self, weir_records *out, weir_error *err)
{
    *out = (weir_records){0};
    if (!self->started && !start(self, err))
        return weir_error_prefix(err, "%s", self->setup.name);
    self->starved |= !self->started;
    if (self->transcoder && !self->starved)
        transcode(self);
    while (!self->starved) {
        weir_split split = {0};
        weir_text bytes = waiting(&self->input);
        weir_arena_reset(self->scratch);
        if (!self->decoder->split(self->state, bytes, self->ended, self->scratch, &split, err))
            return false;
        self->starved = !split.used;
        if (split.count || split.malformed.count) {
            weir_found found = {.split = &split,
                                .decoder = self->decoder,
                                .state = self->state,
                                .encoding = self->encoding};
            weir_batch *batch = claim(self, split.used, &found.bytes);
            *out = weir_columns_build(self->columns, &found, batch, self->scratch);
            return true;
        }
        self->input.start += split.used;
    }
    return true;
}
