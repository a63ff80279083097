/* node/formats/decoder.h: what a format gives the reader. A decoder finds records and their fields;
 * buffers, encodings, types and rejects are the same for every format, and are not its job. */
#pragma once
#include "node/formats/cells/spans.h"
#include "node/formats/mark.h"
#include "node/formats/reader.h"

/* This many bytes past the end of a decoder's input may be read, whatever they hold. */
enum { WEIR_DECODER_SLACK = 64, WEIR_SHOWN_OF_TOO_LONG = 1024 };

#define WEIR_TOO_LONG "it is longer than the limit of 16 MiB"
#define WEIR_CUT_OFF "the record was cut off"

static inline bool weir_is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

typedef struct weir_columns weir_columns;

typedef struct {
    const char *name; /* of the input, for errors */
    weir_read_options options;
    char usual_delimiter;
    const weir_columns *columns; /* the fields to find */
} weir_decoder_setup;

typedef struct {
    uint64_t line;
    uint32_t start, size;
} weir_record_place;

/* A record that is malformed whatever the types. */
typedef struct {
    weir_record_place place;
    const char *reason;
} weir_malformed;

/* The complete records at the start of some bytes. It is valid until the next split. */
typedef struct {
    size_t used; /* the bytes that are done with; the next split starts after them */
    const weir_record_place *records;
    size_t count;
    const weir_transaction_tag *transactions; /* for each record, or NULL */
    size_t preamble; /* the first bytes, if it has just detected from them what it needs */
    bool pointed;    /* the decimal mark is a point, unless the options say otherwise */
    WEIR_LIST(weir_malformed) malformed;
    bool ascii;        /* true only if the records need no check that they are UTF-8 */
    bool shares_lines; /* records may have the same line */
    char delimiter;    /* which hints at the decimal mark; or NUL */
} weir_split;

/* What a line among the records is, if it is not one of them. */
typedef enum { WEIR_NO_HEADER, WEIR_SAME_HEADER, WEIR_OTHER_HEADER } weir_repetition;

typedef struct {
    /* The setup outlives the state that this returns. */
    void *(*open)(const weir_decoder_setup *setup, weir_error *err);
    void (*close)(void *state);
    /* If it uses nothing it is called again with the same bytes and more, unless they have `ended`.
     * It must not wait for much more than WEIR_LONGEST_RECORD. `out` starts zeroed. */
    bool (*split)(void *state, weir_text bytes, bool ended, weir_arena *scratch, weir_split *out,
                  weir_error *err);
    /* Gives one wanted field of every record in the last split, with no `bytes` where it is NULL.
     * The input may have moved to `bytes` since. Text that must be rewritten goes in `arena`. */
    void (*cells)(void *state, const char *bytes, size_t field, weir_arena *arena, weir_text *out);
    /* Where it stands after a split. What it has detected need not be there: before it resumes, it
     * is given the start of the input until it uses some. An empty mark is line 1. */
    void (*mark)(const void *state, weir_buffer *out);
    void (*resume)(void *state, weir_cursor *mark);
    uint64_t (*line)(const void *state); /* on which the bytes that it has not used start */
    /* As weir_reader_doubt. It may be NULL. */
    bool (*doubt)(const void *state, weir_error *out);
    /* Where a field lies in every record, if it has such marks: for what is spelt in digits alone,
     * that is the cell. It may be NULL. */
    bool (*spans)(const void *state, const char *bytes, size_t field, weir_spans *out);
    /* Compares a record with the input's header. It may be NULL. */
    weir_repetition (*repeats)(const void *state, weir_text record, weir_arena *scratch);
} weir_decoder;

extern const weir_decoder weir_csv_decoder, weir_jsonl_decoder, weir_json_decoder,
    weir_regex_decoder, weir_combined_decoder, weir_msgpack_decoder, weir_binary_decoder,
    weir_debezium_decoder;
