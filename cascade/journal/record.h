/* cascade/journal/record.h: what a log's segments hold, and its bytes, which docs/storage.md
 * describes. */
#pragma once
#include "cascade/frame.h"

#define WEIR_SEGMENT_MAGIC "WEIRLOG\1" /* the last byte is the format's version */
enum { WEIR_SEGMENT_MAGIC_BYTES = 8, WEIR_RECORD_HEAD_BYTES = 16 };

/* Each names its frame. The numbers are stored. */
typedef enum {
    /* A greeting that describes the log. It starts every segment, and comes again if it changes. */
    WEIR_RECORD_HEADING,
    WEIR_RECORD_DATA,    /* data, from the log's writer */
    WEIR_RECORD_GAP,     /* a heartbeat, in place of rows that nobody was there to read */
    WEIR_RECORD_DEED,    /* a deed of `publisher`, which arrived by `time` */
    WEIR_RECORD_ACCOUNT, /* a deed that is not for readers: where `publisher` stands */
    WEIR_RECORD_CEILING, /* none: the arrival clock may run on to `time` */
    WEIR_RECORD_READER,  /* a greeting: where a named subscriber stands */
    WEIR_RECORD_KIND_COUNT,
} weir_record_kind;

typedef struct {
    weir_record_kind kind;
    uint64_t publisher;
    weir_time time;
    weir_frame frame;
} weir_record;

/* Appends it. `durable` is how much of the log is on disk by now: with that, recovery can tell a
 * write that was torn from a record that was damaged later. */
void weir_record_encode(const weir_record *record, int64_t durable, weir_buffer *out);

/* These read a head, which is not yet checked. The size includes it, and is 0 if it is absurd. */
size_t weir_record_size(const char *bytes);
int64_t weir_record_durable(const char *bytes);
/* Whether the bytes start with a whole record whose checksum is right. */
bool weir_record_intact(const char *bytes, size_t size);
/* Reads a record that is intact. On success, weir_frame_release must follow. */
bool weir_record_decode(weir_arena *arena, const char *bytes, weir_record *out, weir_error *err);

/* Whether it holds a piece of an instant, which later records finish. */
bool weir_record_is_piece(const weir_record *record);
