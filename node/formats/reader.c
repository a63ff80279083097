#include "node/formats/reader.h"

#include <stdlib.h>

#include "node/formats/bytes/inflow.h"
#include "node/formats/bytes/trail.h"
#include "node/formats/cells/columns.h"

enum {
    MARK_VERSION = 1,
    MOST_STEPS = 64, /* in one call, since a few compressed bytes can stand for any amount */
};

/* The way to a mark. The start of the input is read again, so that all is detected as it was. */
typedef struct {
    enum { ARRIVED, DETECTING, SKIPPING } stage;
    uint64_t size, head_sum, tail_sum; /* of the trail there */
    weir_text decoder_mark;
} journey;

struct weir_reader {
    weir_arena *arena, *scratch;
    weir_schema schema;
    weir_decoder_setup setup;
    weir_inflow inflow;
    weir_columns *columns;
    const weir_decoder *decoder; /* NULL until the format is known */
    void *state;

    weir_trail trail;   /* of the bytes that the decoder has used */
    weir_text preamble; /* from which it detected what it needs */
    journey resuming;
    bool from_start; /* it has seen every record */
};

static bool open_decoder(weir_reader *self, weir_error *err)
{
    const weir_codec *codec = self->inflow.codec;
    if (!codec || self->decoder == codec->decoder)
        return true;
    if (self->state) /* The content has overruled the extension. */
        self->decoder->close(self->state);
    self->setup.usual_delimiter = codec->delimiter;
    self->decoder = codec->decoder;
    self->state = self->decoder->open(&self->setup, err);
    return self->state != NULL;
}

static bool prepare(weir_reader *self, const weir_reader_setup *setup, weir_error *err)
{
    weir_read_options *options = &self->setup.options;
    if (!weir_columns_options(setup, options, err) ||
        !weir_inflow_init(&self->inflow, &self->schema, setup->name, options, err))
        return false;
    self->setup.columns = self->columns = weir_columns_new(self->arena, setup, options, err);
    return self->columns && open_decoder(self, err);
}

weir_reader *weir_reader_new(const weir_reader_setup *setup, weir_error *err)
{
    weir_reader *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    self->scratch = weir_arena_new();
    self->schema = setup->schema;
    self->setup.name = setup->name;
    self->from_start = true;
    if (!prepare(self, setup, err)) {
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
    weir_inflow_free(&self->inflow);
    weir_arena_destroy(&self->scratch);
    weir_arena_destroy(&self->arena);
    free(self);
}

bool weir_reads_transactions(const weir_input *input, const weir_read_options *uri_options)
{
    weir_read_options options = {0};
    weir_error ignored;
    return weir_columns_options(&(weir_reader_setup){.input = input, .options = *uri_options},
                                &options, &ignored) &&
           options.format && weir_text_is(weir_text_of(options.format), "debezium");
}

char *weir_reader_space(weir_reader *self, size_t *size)
{
    return weir_inflow_space(&self->inflow, size);
}

void weir_reader_fill(weir_reader *self, size_t size)
{
    weir_inflow_fill(&self->inflow, size);
}

void weir_reader_end(weir_reader *self)
{
    weir_inflow_close(&self->inflow, false);
}

void weir_reader_cut(weir_reader *self)
{
    weir_inflow_close(&self->inflow, true);
}

bool weir_reader_is_starved(const weir_reader *self)
{
    return self->inflow.starved;
}

static weir_text kept(const weir_reader *self, weir_text text)
{
    char *copy = weir_arena_alloc(self->arena, text.size + WEIR_DECODER_SLACK);
    return (weir_text){memcpy(copy, text.bytes, text.size), text.size};
}

static void note_used(weir_reader *self, size_t size)
{
    weir_trail_add(&self->trail, (weir_text){weir_inflow_text(&self->inflow).bytes, size});
}

static void skip(weir_reader *self, size_t size)
{
    note_used(self, size);
    weir_inflow_drop(&self->inflow, size);
}

static bool split_text(weir_reader *self, weir_text text, bool ended, weir_split *out,
                       weir_error *err)
{
    *out = (weir_split){0};
    weir_arena_reset(self->scratch);
    if (!self->decoder->split(self->state, text, ended, self->scratch, out, err))
        return false;
    if (out->preamble)
        self->preamble = kept(self, (weir_text){text.bytes, out->preamble});
    return true;
}

/* Where an input is cut, a decoder of lines is not shown the last unless it is whole. */
static bool split_waiting(weir_reader *self, weir_split *out, weir_error *err)
{
    const weir_inflow *inflow = &self->inflow;
    weir_text text = weir_inflow_text(inflow), whole = text;
    while (inflow->cut && inflow->ended && inflow->codec->shape == WEIR_SHAPE_LINES && whole.size &&
           !weir_is_line_end(whole.bytes[whole.size - 1]))
        whole.size--;
    if (!split_text(self, whole, inflow->ended, out, err))
        return false;
    if (out->used || whole.size == text.size || !weir_text_trim(text).size)
        return true;
    out->used = text.size;
    weir_record_place place = {self->decoder->line(self->state), 0, (uint32_t)text.size};
    WEIR_PUSH(self->scratch, out->malformed, (weir_malformed){place, WEIR_CUT_OFF});
    return true;
}

static bool take_records(weir_reader *self, weir_records *out, weir_error *err)
{
    weir_split split;
    if (!split_waiting(self, &split, err))
        return false;
    if (!split.used)
        weir_inflow_want_more(&self->inflow);
    if (!split.count && !split.malformed.count) {
        skip(self, split.used);
        return true;
    }
    weir_found found = {&split, NULL, self->decoder, self->state, self->inflow.encoding};
    note_used(self, split.used);
    weir_batch *batch = weir_inflow_claim(&self->inflow, split.used, &found.bytes);
    *out = weir_columns_build(self->columns, &found, batch, self->scratch);
    return true;
}

static bool has_changed(const weir_reader *self, const char *how, weir_error *err)
{
    weir_fail(err, "%s: this is not the input that was being read: %s", self->setup.name, how);
    return weir_error_hint(err, WEIR_CHANGED_INPUT_HINT);
}

static void move_decoder(const weir_reader *self, weir_text mark)
{
    weir_cursor from = weir_cursor_on(mark);
    self->decoder->resume(self->state, &from);
}

static bool detect_again(weir_reader *self, weir_error *err)
{
    journey *way = &self->resuming;
    weir_text text = weir_inflow_text(&self->inflow);
    weir_text head = {text.bytes, WEIR_MIN(way->size, (size_t)WEIR_TRAIL_HEAD)};
    if (text.size < head.size)
        return true;
    if (weir_trail_sum(head) != way->head_sum)
        return has_changed(self, "it starts differently", err);
    weir_split split;
    if (!split_waiting(self, &split, err))
        return false;
    if (split.used) {
        move_decoder(self, way->decoder_mark);
        way->stage = SKIPPING;
        skip(self, head.size);
    }
    return true;
}

static bool approach_mark(weir_reader *self, weir_error *err)
{
    journey *way = &self->resuming;
    if (way->stage == DETECTING && !detect_again(self, err))
        return false;
    if (way->stage == SKIPPING)
        skip(self, WEIR_MIN(weir_inflow_text(&self->inflow).size, way->size - self->trail.size));
    if (self->trail.size < way->size) {
        weir_inflow_want_more(&self->inflow);
        return !self->inflow.ended || has_changed(self, "it is shorter", err);
    }
    way->stage = ARRIVED;
    return weir_trail_tail_sum(&self->trail) == way->tail_sum ||
           has_changed(self, "the last records that were read are different", err);
}

static bool step(weir_reader *self, weir_records *out, weir_error *err)
{
    if (!weir_inflow_pump(&self->inflow, err) || !open_decoder(self, err))
        return weir_error_prefix(err, "%s", self->setup.name);
    if (!self->inflow.settled)
        return true;
    return weir_reader_is_resuming(self) ? approach_mark(self, err) : take_records(self, out, err);
}

bool weir_reader_approach(weir_reader *self, weir_error *err)
{
    weir_records none;
    for (int i = 0; i < MOST_STEPS && !self->inflow.starved && weir_reader_is_resuming(self); i++)
        if (!step(self, &none, err))
            return false;
    return true;
}

bool weir_reader_next(weir_reader *self, weir_records *out, weir_error *err)
{
    *out = (weir_records){0};
    for (int i = 0; !out->batch && !self->inflow.starved; i++) {
        if (i == MOST_STEPS)
            out->batch = weir_batch_new(&self->schema, 0);
        else if (!step(self, out, err))
            return false;
    }
    return true;
}

bool weir_reader_is_between_lines(const weir_reader *self)
{
    const weir_inflow *inflow = &self->inflow;
    return self->trail.size && inflow->codec->shape == WEIR_SHAPE_LINES && !inflow->transcoder &&
           !inflow->unpacker && !weir_inflow_text(inflow).size;
}

bool weir_reader_is_binary(const weir_reader *self)
{
    return self->inflow.codec && self->inflow.codec->shape == WEIR_SHAPE_BYTES;
}

bool weir_reader_doubt(const weir_reader *self, weir_error *out)
{
    if (!self->from_start || !self->state)
        return false;
    if (!(self->decoder->doubt && self->decoder->doubt(self->state, out)) &&
        !weir_columns_doubt(self->columns, out))
        return false;
    weir_error_prefix(out, "%s", self->setup.name);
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
        weir_buffer_append(out, way->decoder_mark.bytes, way->decoder_mark.size);
    else if (self->trail.size)
        self->decoder->mark(self->state, out);
}

static bool check_version(weir_reader *self, weir_cursor *from, weir_error *err)
{
    WEIR_ASSERT(!self->inflow.batch);
    self->from_start = false;
    return weir_mark_take(from) == MARK_VERSION ||
           weir_fail(err, "%s: the place to go on from was stored by another version of weir",
                     self->setup.name);
}

bool weir_reader_resume(weir_reader *self, weir_text mark, weir_error *err)
{
    weir_cursor from = weir_cursor_on(mark);
    if (!check_version(self, &from, err))
        return false;
    journey *way = &self->resuming;
    way->size = weir_mark_take(&from);
    way->head_sum = weir_mark_take(&from);
    way->tail_sum = weir_mark_take(&from);
    way->stage = way->size ? DETECTING : ARRIVED;
    weir_columns_resume(self->columns, &from);
    way->decoder_mark = kept(self, weir_cursor_rest(from));
    return true;
}

bool weir_reader_is_resuming(const weir_reader *self)
{
    return self->resuming.stage != ARRIVED;
}

uint64_t weir_reader_leap(weir_reader *self)
{
    if (self->resuming.stage != SKIPPING || self->inflow.encoding || self->inflow.unpacker)
        return 0;
    uint64_t left = self->resuming.size - self->trail.size;
    uint64_t leap = left - WEIR_MIN(left, (uint64_t)WEIR_TRAIL_TAIL);
    self->trail.size += leap;
    return leap;
}

void weir_reader_save(const weir_reader *self, weir_buffer *out)
{
    WEIR_ASSERT(!weir_reader_is_resuming(self));
    weir_mark_put(out, MARK_VERSION);
    weir_inflow_save(&self->inflow, out);
    weir_columns_mark(self->columns, out);
    weir_mark_put(out, self->trail.size);
    if (self->trail.size) {
        weir_mark_put_text(out, self->preamble);
        self->decoder->mark(self->state, out);
    }
}

bool weir_reader_restore(weir_reader *self, weir_text saved, weir_error *err)
{
    weir_cursor from = weir_cursor_on(saved);
    if (!check_version(self, &from, err))
        return false;
    if (!weir_inflow_restore(&self->inflow, &from, self->arena, err) || !open_decoder(self, err))
        return weir_error_prefix(err, "%s", self->setup.name);
    weir_columns_resume(self->columns, &from);
    self->trail.size = weir_mark_take(&from);
    if (!self->trail.size || !self->state)
        return true;
    weir_text preamble = weir_mark_take_text(&from);
    weir_split split;
    if (preamble.size && !split_text(self, kept(self, preamble), true, &split, err))
        return false;
    move_decoder(self, weir_cursor_rest(from));
    return true;
}
