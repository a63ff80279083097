/* node/formats/codec.h: the list of formats, and how one is chosen. Constant data. */
#pragma once
#include "node/formats/decoder.h"
#include "node/formats/encoder.h"

typedef struct {
    const char *name;
    const char *extensions[3];
    char delimiter;              /* the usual one, for delimited text */
    const weir_decoder *decoder; /* NULL if it cannot be read */
    const weir_encoder *encoder; /* NULL if it cannot be written */
} weir_codec;

/* The format of that name, or else of the path's extension, or else CSV. Either may be NULL. */
const weir_codec *weir_codec_for_reading(const char *format, const char *path, weir_error *err);
const weir_codec *weir_codec_for_writing(const char *format, const char *path, weir_error *err);

/* Fails if an input that starts with this line is plainly not delimited text, and says what it is.
 * Only compression is refused where the options say how to read it. */
bool weir_codec_check_start(weir_text line, const weir_read_options *options, weir_error *err);
