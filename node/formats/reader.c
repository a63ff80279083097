#include "node/formats/reader.h"

#include <stdlib.h>

#include "core/text.h"
#include "node/formats/codec.h"
#include "node/formats/columns.h"
#include "node/formats/encoding.h"
#include "node/formats/trail.h"

/* A block and the columns made from it stay in the second-level cache. */
enum { BLOCK_SIZE = 64 * 1024, LONGEST_FIRST_LOOK = 256, MARK_VERSION = 1 };

/* Bytes that are not yet decoded, in the arena of the batch that their records will become. */
typedef struct {
    weir_batch *batch;
    char *bytes;
    size_t start, end, capacity;
} block;

/* The way to a mark. The start of the input is read again, so that all is detected as it was. */
typedef struct {
    enum { ARRIVED, DETECTING, SKIPPING } stage;
    uint64_t size, head_sum, tail_sum; /* of the trail there */
    weir_cursor decoder_mark;
} journey;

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
    weir_trail trail; /* of the bytes that the decoder has used */
    journey resuming;

    /* Input that is not UTF-8 is read into `raw`, and reaches the block through `converted`. */
    const char *encoding;
    weir_transcoder *transcoder;
    weir_buffer raw, converted;
};

static bool open_decoder(weir_reader *self, const weir_reader_setup *setup, weir_error *err)
{
    weir_read_options *options = &self->setup.options;
    if (!weir_columns_options(setup, options, err))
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

static void use(weir_reader *self, size_t size)
{
    weir_trail_add(&self->trail, (weir_text){waiting(&self->input).bytes, size});
    self->input.start += size;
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
    use(self, size);
    if (size >= self->input.capacity / 2)
        return change_block(self, 0);
    block copy = new_block(self, (weir_text){*bytes, size}, size);
    *bytes = copy.bytes;
    return copy.batch;
}

static bool split_waiting(weir_reader *self, weir_split *out, weir_error *err)
{
    *out = (weir_split){0};
    weir_arena_reset(self->scratch);
    return self->decoder->split(self->state, waiting(&self->input), self->ended, self->scratch, out,
                                err);
}

static bool has_changed(const weir_reader *self, const char *how, weir_error *err)
{
    weir_fail(err, "%s: this is not the input that was being read: %s", self->setup.name, how);
    return weir_error_hint(err, WEIR_CHANGED_INPUT_HINT);
}

static bool detect_again(weir_reader *self, weir_error *err)
{
    journey *way = &self->resuming;
    weir_text head = {waiting(&self->input).bytes, WEIR_MIN(way->size, (size_t)WEIR_TRAIL_HEAD)};
    if (waiting(&self->input).size < head.size)
        return true;
    if (weir_trail_sum(head) != way->head_sum)
        return has_changed(self, "it starts differently", err);
    weir_split split;
    if (!split_waiting(self, &split, err))
        return false;
    if (split.used) {
        self->decoder->resume(self->state, &way->decoder_mark);
        way->stage = SKIPPING;
        use(self, head.size);
    }
    return true;
}

static bool approach_mark(weir_reader *self, weir_error *err)
{
    journey *way = &self->resuming;
    if (way->stage == DETECTING && !detect_again(self, err))
        return false;
    if (way->stage == SKIPPING)
        use(self, WEIR_MIN(waiting(&self->input).size, way->size - self->trail.size));
    if (self->trail.size < way->size) {
        self->starved = true;
        return !self->ended || has_changed(self, "it is shorter", err);
    }
    way->stage = ARRIVED;
    return weir_trail_tail_sum(&self->trail) == way->tail_sum ||
           has_changed(self, "the last records that were read are different", err);
}

bool weir_reader_approach(weir_reader *self, weir_error *err)
{
    if (!self->started && !start(self, err))
        return weir_error_prefix(err, "%s", self->setup.name);
    self->starved |= !self->started;
    if (self->transcoder && !self->starved)
        transcode(self);
    return self->starved || !weir_reader_is_resuming(self) || approach_mark(self, err);
}

bool weir_reader_is_starved(const weir_reader *self)
{
    return self->starved;
}

bool weir_reader_next(weir_reader *self, weir_records *out, weir_error *err)
{
    *out = (weir_records){0};
    if (!weir_reader_approach(self, err))
        return false;
    while (!self->starved) {
        weir_split split;
        if (!split_waiting(self, &split, err))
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
        use(self, split.used);
    }
    return true;
}

void weir_reader_mark(const weir_reader *self, weir_buffer *out)
{
    const journey *way = &self->resuming;
    bool on_way = weir_reader_is_resuming(self);
    weir_mark_put(out, MARK_VERSION);
    weir_mark_put(out, on_way ? way->size : self->trail.size);
    weir_mark_put(out, on_way ? way->head_sum : self->trail.head_sum);
    weir_mark_put(out, on_way ? way->tail_sum : weir_trail_tail_sum(&self->trail));
    weir_columns_mark(self->columns, out);
    if (way->stage == DETECTING)
        weir_buffer_append(out, way->decoder_mark.at,
                           (size_t)(way->decoder_mark.end - way->decoder_mark.at));
    else if (self->trail.size)
        self->decoder->mark(self->state, out);
}

bool weir_reader_resume(weir_reader *self, weir_text mark, weir_error *err)
{
    WEIR_ASSERT(!self->input.batch);
    weir_cursor from = weir_cursor_on(mark);
    if (weir_mark_take(&from) != MARK_VERSION)
        return weir_fail(err, "%s: the place to go on from was stored by another version of weir",
                         self->setup.name);
    journey *way = &self->resuming;
    way->size = weir_mark_take(&from);
    way->head_sum = weir_mark_take(&from);
    way->tail_sum = weir_mark_take(&from);
    way->stage = way->size ? DETECTING : ARRIVED;
    weir_columns_resume(self->columns, &from);
    size_t size = (size_t)(from.end - from.at);
    way->decoder_mark =
        weir_cursor_on((weir_text){weir_arena_text(self->arena, from.at, size), size});
    return true;
}

bool weir_reader_is_resuming(const weir_reader *self)
{
    return self->resuming.stage != ARRIVED;
}

uint64_t weir_reader_leap(weir_reader *self)
{
    if (self->resuming.stage != SKIPPING || self->transcoder)
        return 0;
    uint64_t left = self->resuming.size - self->trail.size;
    uint64_t leap = left - WEIR_MIN(left, (uint64_t)WEIR_TRAIL_TAIL);
    self->trail.size += leap;
    return leap;
}
