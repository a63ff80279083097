#include "node/formats/writer.h"

#include <stdlib.h>

#include "node/formats/codec.h"

struct weir_writer {
    const weir_encoder *encoder;
    void *state;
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
    self->state = codec->encoder->open(setup, codec->delimiter);
    return self;
}

void weir_writer_destroy(weir_writer **self_p)
{
    if (*self_p)
        (*self_p)->encoder->close((*self_p)->state);
    free(*self_p);
    *self_p = NULL;
}

void weir_writer_begin(weir_writer *self, weir_buffer *out)
{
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
