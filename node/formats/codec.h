/* node/formats/codec.h: the list of formats, and how one is chosen. Constant data. */
#pragma once
#include "node/formats/decoder.h"
#include "node/formats/encoder.h"

typedef enum {
    WEIR_SHAPE_LINES, /* text, in which a record is complete only with its line end */
    WEIR_SHAPE_TEXT,
    WEIR_SHAPE_BYTES,
} weir_codec_shape;

typedef struct {
    const char *name;
    const char *extensions[3];
    weir_codec_shape shape;
    char delimiter;              /* the usual one, for delimited text */
    const weir_decoder *decoder; /* NULL if it cannot be read */
    const weir_encoder *encoder; /* NULL if it cannot be written */
} weir_codec;

/* Or NULL. */
const weir_codec *weir_codec_named(const char *format);
/* The one that a file's extension names, compressed or not; or NULL. */
const weir_codec *weir_codec_of_path(const char *path);
/* The format that the options name, or else the path's extension, or else that an option belongs
 * to. If only the content can say, *out is NULL. The path may be NULL. */
bool weir_codec_for_reading(const weir_read_options *options, const char *path,
                            const weir_codec **out, weir_error *err);
/* The format of that name, or else of the path's extension, or else CSV. Either may be NULL. */
const weir_codec *weir_codec_for_writing(const char *format, const char *path, weir_error *err);
