/* node/formats/reader.h: turns the bytes of one partition into batches and rejects. It does no I/O
 * and belongs to one thread. What it gives does not depend on how the bytes were cut into reads.
 *
 *     while (weir_reader_next(reader, &records, err)) {
 *         if (records.batch)
 *             use them, and release records.batch;
 *         else if (ended)
 *             break;
 *         else
 *             read() into weir_reader_space, then weir_reader_fill or weir_reader_end;
 *     }
 */
#pragma once
#include "core/batch.h"
#include "core/buffer.h"
#include "node/cql/input.h"
#include "node/formats/options.h"

enum { WEIR_LONGEST_RECORD = 16 << 20 };

#define WEIR_CHANGED_INPUT_HINT "put the old one back, or start again with no state"

typedef struct weir_reader weir_reader;

/* What it points to must outlive the reader. */
typedef struct {
    const weir_input *input;
    /* The batches to give, as in weir_port: for each column, the input's field or extra. */
    weir_schema schema;
    const uint32_t *fields;
    size_t partition; /* for WEIR_EXTRA_ORDER */
    /* The path, or a name such as `stdin`. Errors start with it, and its extension is a format. */
    const char *name;
    /* From the URI. Those that are set win over the input's own. */
    weir_read_options options;
} weir_reader_setup;

typedef struct {
    uint64_t line;      /* on which the record starts, counting from 1 */
    const char *reason; /* one lower-case line, with the fix if there is one, and with no place */
    weir_text record;   /* with no line end; it may be any bytes, and is cut if it was too long */
} weir_reject;

/* The source transaction that a change belongs to. Neighbours with equal ids are in the same one.
 */
typedef struct {
    uint64_t id;
    weir_time time; /* of the commit, or WEIR_TIME_MIN if the record does not say */
} weir_transaction_tag;

/* What some bytes held. All of it lies in `batch`, which shares nothing with any other. */
typedef struct {
    /* The good records, in the input's order; there may be none. Their `times` come from the time
     * column, or are WEIR_TIME_STATIC for a static table, or are 0 for the caller to stamp. */
    weir_batch *batch;
    const uint64_t *lines;      /* for each row; they never go down, but may repeat */
    const weir_text *texts;     /* for each row, its record */
    const weir_reject *rejects; /* in order of line */
    size_t reject_count;
    const weir_transaction_tag *transactions; /* for each row, if weir_reads_transactions */
} weir_records;

/* Fails if the options or the name ask for a format that cannot be read. */
weir_reader *weir_reader_new(const weir_reader_setup *setup, weir_error *err);
void weir_reader_destroy(weir_reader **self_p);
/* Whether the input's options and a URI's name a format whose records come in transactions. */
bool weir_reads_transactions(const weir_input *input, const weir_read_options *uri_options);

/* Where the next bytes go, and how many fit (at least one). Call it only after weir_reader_next has
 * given nothing, or before the first. */
char *weir_reader_space(weir_reader *self, size_t *size);
/* Says how many bytes were put there. */
void weir_reader_fill(weir_reader *self, size_t size);
/* Says that no more will come, so that a last record with no line end is complete. */
void weir_reader_end(weir_reader *self);
/* The same, but a last record with no line end is rejected. */
void weir_reader_cut(weir_reader *self);

/* Gives complete records. If `out->batch` is NULL there are none left: it needs more bytes, or has
 * ended. Fails if the input cannot be what was declared, and can then only be destroyed. */
bool weir_reader_next(weir_reader *self, weir_records *out, weir_error *err);
/* Whether it knows how to read, has used all its bytes, and could go on at the start of any line.
 */
bool weir_reader_is_between_lines(const weir_reader *self);
/* Whether its format is known, and is not text. */
bool weir_reader_is_binary(const weir_reader *self);
/* Returns true, with a warning, if the records so far suggest a mistake in the declaration. */
bool weir_reader_doubt(const weir_reader *self, weir_error *out);

/* Appends a few dozen bytes that say where it stands: just after the records that it has given. */
void weir_reader_mark(const weir_reader *self, weir_buffer *out);
/* Makes a new reader go on from a mark, for any columns. Give it the input from its first byte, as
 * ever: it gives no record before the mark, and weir_reader_next fails if the bytes at the start or
 * just before the mark are not what they were. */
bool weir_reader_resume(weir_reader *self, weir_text mark, weir_error *err);
/* Whether it has yet to reach the mark. */
bool weir_reader_is_resuming(const weir_reader *self);
/* Like weir_reader_next, but stops at the mark. It then needs bytes if weir_reader_is_starved. */
bool weir_reader_approach(weir_reader *self, weir_error *err);
bool weir_reader_is_starved(const weir_reader *self);
/* A caller that can seek calls this before each weir_reader_space, and must then leave out that
 * many bytes. It is 0 but once, on the way to a mark in plain UTF-8. */
uint64_t weir_reader_leap(weir_reader *self);

/* For an input that cannot be read again. Once it is starved, appends all that a new reader needs
 * to take the bytes that follow: any header, and the start of a record. */
void weir_reader_save(const weir_reader *self, weir_buffer *out);
/* Fails if the input was compressed. */
bool weir_reader_restore(weir_reader *self, weir_text saved, weir_error *err);
