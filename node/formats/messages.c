/* Each message is split as an input of its own. The cells of all of them are gathered, and then
 * converted together, which is where a batch pays. */
#include "node/formats/messages.h"

#include <stdlib.h>

#include "node/formats/bytes/encoding.h"
#include "node/formats/bytes/sniff.h"
#include "node/formats/cells/columns.h"
#include "node/formats/codec.h"

enum { SAVED_KIND = 0 }; /* where a weir_reader has its version, which counts from 1 */

typedef struct {
    const weir_codec *codec;
    weir_decoder_setup setup;
    void *state;
} open_format;

struct weir_message_reader {
    weir_arena *arena, *scratch, *split_scratch;
    weir_schema schema;
    weir_decoder_setup setup;
    weir_columns *columns;
    const weir_codec *codec; /* NULL to go by content */
    WEIR_LIST(open_format *) formats;
    weir_transcoder *transcoder;
    weir_buffer raw, converted;
    weir_buffer sample; /* of delimited text: the start of the message that settled its layout */

    /* The batch in the making. */
    weir_split split;
    weir_buffer places, tags;
    weir_buffer *cells; /* for each field, weir_text */
    size_t field_count;
};

static open_format *format_of(weir_message_reader *self, const weir_codec *codec, weir_error *err)
{
    for (size_t i = 0; i < self->formats.count; i++)
        if (self->formats.items[i]->codec == codec)
            return self->formats.items[i];
    open_format *format = WEIR_NEW(self->arena, open_format, 1);
    *format = (open_format){codec, self->setup, NULL};
    format->setup.usual_delimiter = codec->delimiter;
    format->state = codec->decoder->open(&format->setup, err);
    if (!format->state)
        return NULL;
    WEIR_PUSH(self->arena, self->formats, format);
    return format;
}

static bool prepare(weir_message_reader *self, const weir_reader_setup *setup, weir_error *err)
{
    weir_read_options *options = &self->setup.options;
    if (!weir_columns_options(setup, options, err))
        return false;
    if (!weir_codec_for_reading(options, NULL, &self->codec, err))
        return false;
    options->header = "false";
    self->setup.columns = self->columns = weir_columns_new(self->arena, setup, options, err);
    if (!self->columns)
        return false;
    self->field_count = weir_columns_names(self->columns)->fields.count;
    self->cells = WEIR_NEW(self->arena, weir_buffer, self->field_count);
    bool binary = self->codec && self->codec->shape == WEIR_SHAPE_BYTES;
    if (!binary && options->encoding && !weir_encoding_is_utf8(options->encoding)) {
        self->transcoder = weir_transcoder_new(options->encoding, err);
        if (!self->transcoder)
            return false;
    }
    return !self->codec || format_of(self, self->codec, err);
}

weir_message_reader *weir_message_reader_new(const weir_reader_setup *setup, weir_error *err)
{
    weir_message_reader *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    self->scratch = weir_arena_new();
    self->split_scratch = weir_arena_new();
    self->schema = setup->schema;
    self->setup.name = setup->name;
    if (!prepare(self, setup, err)) {
        weir_error_prefix(err, "%s", setup->name);
        weir_message_reader_destroy(&self);
    }
    return self;
}

void weir_message_reader_destroy(weir_message_reader **self_p)
{
    weir_message_reader *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    for (size_t i = 0; i < self->formats.count; i++)
        self->formats.items[i]->codec->decoder->close(self->formats.items[i]->state);
    for (size_t f = 0; f < self->field_count; f++)
        weir_buffer_free(&self->cells[f]);
    weir_transcoder_destroy(&self->transcoder);
    weir_buffer_free(&self->sample);
    weir_buffer_free(&self->raw);
    weir_buffer_free(&self->converted);
    weir_buffer_free(&self->places);
    weir_buffer_free(&self->tags);
    weir_arena_destroy(&self->split_scratch);
    weir_arena_destroy(&self->scratch);
    weir_arena_destroy(&self->arena);
    free(self);
}

static void refuse(weir_message_reader *self, weir_record_place place, const char *reason)
{
    WEIR_PUSH(self->scratch, self->split.malformed,
              (weir_malformed){place, weir_arena_format(self->scratch, "%s", reason)});
}

static weir_record_place within(weir_record_place rest, weir_record_place place)
{
    return (weir_record_place){rest.line, rest.start + place.start, place.size};
}

/* Adds what a decoder found in `rest`, which is what was left of a message. */
static void gather(weir_message_reader *self, const open_format *format, const weir_split *split,
                   const char *bytes, weir_record_place rest, weir_arena *arena)
{
    for (size_t i = 0; i < split->count; i++) {
        weir_record_place place = within(rest, split->records[i]);
        weir_buffer_append(&self->places, &place, sizeof place);
    }
    if (split->transactions)
        weir_buffer_append(&self->tags, split->transactions,
                           split->count * sizeof *split->transactions);
    size_t size = split->count * sizeof(weir_text);
    for (size_t f = 0; size && f < self->field_count; f++) {
        void *cells = weir_buffer_reserve(&self->cells[f], size);
        format->codec->decoder->cells(format->state, bytes + rest.start, f, arena, cells);
        self->cells[f].size += size;
    }
    for (size_t i = 0; i < split->malformed.count; i++)
        refuse(self, within(rest, split->malformed.items[i].place),
               split->malformed.items[i].reason);
    self->split.count += split->count;
    self->split.pointed |= split->pointed;
    self->split.delimiter = split->delimiter;
}

/* Returns the message's format, ready for its start. */
static open_format *admit(weir_message_reader *self, weir_text message, weir_error *err)
{
    const weir_codec *codec = self->codec ? self->codec : weir_sniff_binary(message);
    weir_text line = message;
    weir_sniff_first_line(&line, true);
    codec = codec ? codec : weir_sniff_text(line);
    const char *encoding = self->transcoder ? self->setup.options.encoding : NULL;
    if (codec->shape != WEIR_SHAPE_BYTES && !weir_encoding_check_text(message, encoding, err))
        return NULL;
    open_format *format = format_of(self, codec, err);
    weir_cursor from_start = weir_cursor_on((weir_text){0});
    if (format)
        codec->decoder->resume(format->state, &from_start);
    return format;
}

/* A message that holds no record must not settle how the others are read. */
static void weigh_layout(weir_message_reader *self, open_format *format, const weir_split *split,
                         const char *bytes)
{
    if (split->count) {
        weir_buffer_append(&self->sample, bytes, split->preamble);
        return;
    }
    format->codec->decoder->close(format->state);
    format->state = format->codec->decoder->open(&format->setup, &(weir_error){0});
    WEIR_ASSERT(format->state);
}

static void take_message(weir_message_reader *self, const char *bytes, weir_record_place rest,
                         weir_arena *arena)
{
    weir_error err;
    open_format *format = admit(self, (weir_text){bytes + rest.start, rest.size}, &err);
    while (rest.size) {
        weir_split split = {0};
        weir_text text = {bytes + rest.start, rest.size};
        if (!format || !format->codec->decoder->split(format->state, text, true,
                                                      self->split_scratch, &split, &err)) {
            refuse(self, rest,
                   weir_arena_format(self->scratch, "%s%s%s", err.message, err.hint[0] ? "; " : "",
                                     err.hint));
            return;
        }
        WEIR_ASSERT(split.used);
        gather(self, format, &split, bytes, rest, arena);
        if (split.preamble)
            weigh_layout(self, format, &split, text.bytes);
        rest.start += (uint32_t)split.used;
        rest.size -= (uint32_t)split.used;
    }
}

/* Appends a message to `converted`, as UTF-8. */
static void copy_message(weir_message_reader *self, weir_text bytes)
{
    size_t mark_size;
    const char *marked = weir_encoding_by_mark(bytes, &mark_size);
    if (marked && weir_encoding_is_utf8(marked))
        bytes = (weir_text){bytes.bytes + mark_size, bytes.size - mark_size};
    weir_buffer_append(self->transcoder ? &self->raw : &self->converted, bytes.bytes, bytes.size);
    if (self->transcoder)
        weir_transcoder_run(self->transcoder, &self->raw, true, &self->converted);
}

static void gathered_cells(void *state, const char *bytes, size_t field, weir_arena *arena,
                           weir_text *out)
{
    (void)bytes, (void)arena;
    weir_buffer *cells = &((weir_message_reader *)state)->cells[field];
    if (cells->size)
        memcpy(out, cells->bytes, cells->size);
}

weir_records weir_message_reader_read(weir_message_reader *self, const weir_message *messages,
                                      size_t count)
{
    static const weir_decoder gathered = {.cells = gathered_cells};
    weir_arena_reset(self->scratch);
    weir_arena_reset(self->split_scratch);
    self->converted.size = self->places.size = self->tags.size = 0;
    for (size_t f = 0; f < self->field_count; f++)
        self->cells[f].size = 0;
    weir_record_place *places = WEIR_TAKE(self->scratch, weir_record_place, count);
    for (size_t i = 0; i < count; i++) {
        size_t start = self->converted.size;
        if (messages[i].bytes.size)
            copy_message(self, messages[i].bytes);
        places[i] = (weir_record_place){messages[i].number, (uint32_t)start,
                                        (uint32_t)(self->converted.size - start)};
    }
    weir_batch *batch = weir_batch_new(&self->schema, 0);
    size_t size = self->converted.size;
    char *bytes = weir_arena_take(batch->arena, size + WEIR_DECODER_SLACK);
    memcpy(bytes, weir_buffer_string(&self->converted), size);

    self->split = (weir_split){.used = size, .ascii = true, .shares_lines = true};
    for (size_t i = 0; i < count; i++)
        if (places[i].size)
            take_message(self, bytes, places[i], batch->arena);
    self->split.records = (const void *)self->places.bytes;
    self->split.transactions = (const void *)self->tags.bytes;
    weir_found found = {&self->split, bytes, &gathered, self, NULL};
    return weir_columns_build(self->columns, &found, batch, self->scratch);
}

void weir_message_reader_save(const weir_message_reader *self, weir_buffer *out)
{
    weir_mark_put(out, SAVED_KIND);
    weir_columns_mark(self->columns, out);
    weir_mark_put_text(out, weir_buffer_text(&self->sample));
}

bool weir_message_reader_has_saved(weir_text saved)
{
    return saved.size && saved.bytes[0] == SAVED_KIND;
}

void weir_message_reader_restore(weir_message_reader *self, weir_text saved)
{
    weir_cursor from = weir_cursor_on(saved);
    weir_mark_take(&from);
    weir_columns_resume(self->columns, &from);
    weir_text sample = weir_mark_take_text(&from);
    const weir_codec *codec = self->codec ? self->codec : weir_codec_named("csv");
    open_format *format =
        sample.size && codec->delimiter ? format_of(self, codec, &(weir_error){0}) : NULL;
    if (!format)
        return;
    char *bytes = weir_arena_alloc(self->scratch, sample.size + WEIR_DECODER_SLACK);
    weir_split split = {0};
    sample.bytes = memcpy(bytes, sample.bytes, sample.size);
    if (codec->decoder->split(format->state, sample, true, self->split_scratch, &split,
                              &(weir_error){0}))
        weir_buffer_append(&self->sample, sample.bytes, sample.size);
}
