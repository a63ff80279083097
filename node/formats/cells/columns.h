/* node/formats/cells/columns.h: makes a batch of the records that a decoder found: it converts and
 * checks every column, takes the times and the extras, and sets aside what is rejected. It lies in
 * the reader's arena. */
#pragma once
#include "node/formats/cells/names.h"
#include "node/formats/decoder.h"

/* The input's own options, and over them the URI's. */
bool weir_columns_options(const weir_reader_setup *setup, weir_read_options *out, weir_error *err);
weir_columns *weir_columns_new(weir_arena *arena, const weir_reader_setup *setup,
                               const weir_read_options *options, weir_error *err);
/* The fields that the columns are made of, which decoders know by these numbers. */
const weir_names *weir_columns_names(const weir_columns *self);
const weir_input *weir_columns_input(const weir_columns *self);

/* What a field is for. */
typedef struct {
    weir_type type;     /* of the first column that it fills alone; otherwise VARCHAR */
    const char *format; /* that column's FORMAT */
    bool in_key, is_time;
} weir_field_use;
/* For each field. */
const weir_field_use *weir_columns_uses(const weir_columns *self);

/* What it has learned from the records so far. The declared columns may differ when it resumes. */
void weir_columns_mark(const weir_columns *self, weir_buffer *out);
void weir_columns_resume(weir_columns *self, weir_cursor *mark);
/* Returns true, with a warning, if two columns have been read with different decimal marks. */
bool weir_columns_doubt(const weir_columns *self, weir_error *out);

/* How the columns that are not text take to one record. A NULL is neither good nor bad. */
typedef struct {
    size_t typed, good, bad;
} weir_fit;
/* Tries a cell for each required field, to tell a record from a title or a header. */
weir_fit weir_columns_fit(const weir_columns *self, const weir_text *cells, char delimiter,
                          weir_arena *scratch);

typedef struct {
    const weir_split *split;
    const char *bytes; /* which lie in the batch */
    const weir_decoder *decoder;
    void *state;
    const char *encoding; /* what the bytes were converted from, or NULL */
} weir_found;

/* Fills `batch`, which has no room for rows yet, and returns it with its rejects. */
weir_records weir_columns_build(weir_columns *self, const weir_found *found, weir_batch *batch,
                                weir_arena *scratch);
