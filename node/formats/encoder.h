/* node/formats/encoder.h: what a format gives the writer. The functions are those of writer.h. */
#pragma once
#include "node/formats/writer.h"

typedef struct {
    void *(*open)(const weir_writer_setup *setup, char usual_delimiter);
    void (*close)(void *state);
    void (*begin)(void *state, weir_buffer *out); /* may be NULL */
    void (*write)(void *state, const weir_batch *batch, weir_buffer *out);
    void (*end)(void *state, weir_buffer *out); /* may be NULL */
    void (*go_on)(void *state, int64_t size);   /* may be NULL */
} weir_encoder;

extern const weir_encoder weir_csv_encoder, weir_table_encoder, weir_jsonl_encoder,
    weir_json_encoder, weir_msgpack_encoder;
