/* node/formats/writer.h: turns batches into the bytes of one output. It does no I/O and belongs to
 * one thread. */
#pragma once
#include "core/batch.h"
#include "core/buffer.h"
#include "node/formats/options.h"

/* The only format that has an end has these around its rows. */
#define WEIR_JSON_ARRAY_START "[\n"
#define WEIR_JSON_ARRAY_END "]\n"

typedef struct weir_writer weir_writer;

/* What it points to must outlive the writer. */
typedef struct {
    weir_schema schema; /* of the batches; every column is written */
    const char *name;   /* the path, whose extension is a format; or NULL */
    bool terminal;      /* with no format in the options, write an aligned table */
    weir_write_options options;
} weir_writer_setup;

/* Fails if the options or the name ask for a format that cannot be written. */
weir_writer *weir_writer_new(const weir_writer_setup *setup, weir_error *err);
void weir_writer_destroy(weir_writer **self_p);

/* Each appends whole records to `out`. Call begin or weir_writer_go_on first, and end last; it may
 * then begin another output. A table holds its header back until it has rows to size the columns
 * by. */
void weir_writer_begin(weir_writer *self, weir_buffer *out);
void weir_writer_write(weir_writer *self, const weir_batch *batch, weir_buffer *out);
void weir_writer_end(weir_writer *self, weir_buffer *out);
/* In place of begin, for an output that holds `size` bytes already: its header, and whole rows. */
void weir_writer_go_on(weir_writer *self, int64_t size);

/* Writes the rows as weir_writer_write does, and also gives each by itself, with nothing that only
 * parts it from the others. The messages lie in `out`, until that next changes. */
void weir_writer_write_messages(weir_writer *self, const weir_batch *batch, weir_buffer *out,
                                weir_text *messages);
