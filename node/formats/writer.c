#include "node/formats/writer.h"

#include <stdlib.h>

#include "node/formats/codec.h"

struct weir_writer {
    const weir_encoder *encoder;
    void *state;
    weir_codec_shape shape;
    weir_column *row; /* the columns of a batch of one row */
};

weir_writer *weir_writer_new(const weir_writer_setup *setup, weir_error *err)
{
    const weir_write_options *options = &setup->options;
    bool table = setup->terminal && !options->format && !options->delimiter;
    const weir_codec *codec =
        weir_codec_for_writing(table ? "table" : options->format, setup->name, err);
    if (!codec) {
        if (setup->name)
            weir_error_prefix(err, "%s", setup->name);
        return NULL;
    }
    weir_writer *self = weir_alloc(sizeof *self);
    self->encoder = codec->encoder;
    self->shape = codec->shape;
    self->row = weir_alloc(setup->schema.count * sizeof *self->row);
    self->state = codec->encoder->open(setup, codec->delimiter);
    return self;
}

void weir_writer_destroy(weir_writer **self_p)
{
    weir_writer *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    self->encoder->close(self->state);
    free(self->row);
    free(self);
}

void weir_writer_begin(weir_writer *self, weir_buffer *out)
{
    if (self->encoder->begin)
        self->encoder->begin(self->state, out);
}

void weir_writer_write(weir_writer *self, const weir_batch *batch, weir_buffer *out)
{
    self->encoder->write(self->state, batch, out);
}

void weir_writer_end(weir_writer *self, weir_buffer *out)
{
    if (self->encoder->end)
        self->encoder->end(self->state, out);
}

void weir_writer_go_on(weir_writer *self, int64_t size)
{
    if (self->encoder->go_on)
        self->encoder->go_on(self->state, size);
}

void weir_writer_write_messages(weir_writer *self, const weir_batch *batch, weir_buffer *out,
                                weir_text *messages)
{
    weir_batch one = {.count = 1, .columns = self->row, .column_count = batch->column_count};
    size_t start = out->size;
    for (size_t row = 0; row < batch->count; row++) {
        for (size_t c = 0; c < batch->column_count; c++)
            self->row[c] = weir_column_slice(batch->columns[c], row);
        size_t before = out->size;
        self->encoder->write(self->state, &one, out);
        messages[row].size = out->size - before;
    }
    for (size_t row = 0; row < batch->count; row++) {
        const char *bytes = out->bytes + start;
        size_t size = messages[row].size;
        size_t comma = self->shape == WEIR_SHAPE_TEXT && bytes[0] == ',';
        size_t line_end = self->shape != WEIR_SHAPE_BYTES;
        messages[row] = (weir_text){bytes + comma, size - comma - line_end};
        start += size;
    }
}
