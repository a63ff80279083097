/* node/formats/bytes/inflow.h: an input's bytes on their way to a decoder: unpacked, turned into
 * UTF-8, and with their format settled. It belongs to one thread.
 *
 *     while (!inflow.starved && weir_inflow_pump(&inflow, err))
 *         use some of weir_inflow_text, or else call weir_inflow_want_more;
 */
#pragma once
#include "node/formats/bytes/encoding.h"
#include "node/formats/bytes/unpacker.h"
#include "node/formats/codec.h"

/* Others read its first fields, and change none. */
typedef struct {
    const weir_codec *codec; /* NULL until the content says, if nothing else does */
    bool settled;            /* all is detected, and the text may be used */
    bool starved;            /* it needs bytes, or has ended */
    bool ended;              /* the text has */
    bool cut;
    const char *encoding; /* what the text was converted from, or NULL */
    weir_unpacker *unpacker;

    const weir_schema *schema;
    const weir_read_options *options;
    enum { WEIR_FINDING_PACKING, WEIR_FINDING_ENCODING, WEIR_FINDING_FORMAT } stage;
    bool closed; /* no more bytes will come */
    bool unseen; /* there is text that nobody has asked for more after */
    bool dry;    /* the unpacker has given all that it can */
    weir_transcoder *transcoder;
    weir_buffer packed, raw, converted;
    size_t unpacked; /* of `packed` */

    /* The text lies in the arena of the batch that its records will become. */
    weir_batch *batch;
    char *bytes;
    size_t start, end, capacity;
} weir_inflow;

/* The schema, which is the batches', and the options must outlive it. */
bool weir_inflow_init(weir_inflow *self, const weir_schema *schema, const char *name,
                      const weir_read_options *options, weir_error *err);
void weir_inflow_free(weir_inflow *self);

/* As in reader.h. */
char *weir_inflow_space(weir_inflow *self, size_t *size);
void weir_inflow_fill(weir_inflow *self, size_t size);
void weir_inflow_close(weir_inflow *self, bool cut);

/* Takes one bounded step. */
bool weir_inflow_pump(weir_inflow *self, weir_error *err);
/* What has not been used. WEIR_DECODER_SLACK bytes after it may be read. */
weir_text weir_inflow_text(const weir_inflow *self);
void weir_inflow_want_more(weir_inflow *self);
void weir_inflow_drop(weir_inflow *self, size_t size);
/* Drops the first bytes, and returns a batch with no rows in which they now lie. */
weir_batch *weir_inflow_claim(weir_inflow *self, size_t size, const char **bytes);

/* What it has detected, and the bytes that wait. The names that it restores go in the arena. */
void weir_inflow_save(const weir_inflow *self, weir_buffer *out);
bool weir_inflow_restore(weir_inflow *self, weir_cursor *saved, weir_arena *arena, weir_error *err);
