/* cascade/frame.h: the messages that cross a channel, and their bytes. docs/protocol.md gives the
 * format. Frames are plain values that borrow what they point to. */
#pragma once
#include "core/batch.h"
#include "core/error.h"

enum {
    WEIR_PROTOCOL_VERSION = 1,
    /* Room for the largest record twice over, since a row is never split. */
    WEIR_MOST_FRAME_BYTES = 40 << 20,
    WEIR_MOST_FRAME_ROWS = 1 << 16,
};

/* What the one who greets is there to do. The numbers are on the wire. */
typedef enum {
    WEIR_ROLE_RECEIVE, /* reads a link or a log */
    WEIR_ROLE_SEND,    /* writes one */
    WEIR_ROLE_PUBLISH, /* adds records to an input */
    WEIR_ROLE_LOOK_UP, /* asks a broker where a stream is, or answers that */
    WEIR_ROLE_ASK,     /* asks what `text` says, or answers there */
    WEIR_ROLE_COUNT,
} weir_role;

/* The first frame from each end of a channel. When sending, a NULL string is an empty one. */
typedef struct {
    weir_role role;
    const char *cluster; /* the transport fills and checks it; empty for a client that has none */
    const char *stream;
    uint64_t epoch;       /* of this end's assignment: its peer refuses an older one */
    uint64_t incarnation; /* of the stream, or 0 from a reader that takes any */
    /* A receiver asks for what follows this time. A sender has nothing at or before it. */
    weir_time after;
    uint64_t credit_bytes; /* a receiver's first grant */
    bool has_schema;
    weir_schema schema;
    const char *address; /* the answer to a look-up; empty if the broker relays the stream */
    const char *text;
} weir_greeting;

/* What a publisher does. The numbers are on the wire and in logs. */
typedef enum {
    WEIR_DEED_RECORDS,
    WEIR_DEED_HEARTBEAT,
    WEIR_DEED_JOIN,
    WEIR_DEED_LEAVE,
    WEIR_DEED_END, /* of the whole stream */
    WEIR_DEED_COUNT,
} weir_deed;

typedef enum {
    WEIR_FRAME_GREETING,
    WEIR_FRAME_REFUSAL, /* the last frame on its channel */
    WEIR_FRAME_DATA,
    WEIR_FRAME_CREDIT,
    WEIR_FRAME_DEED,
    WEIR_FRAME_KIND_COUNT,
} weir_frame_kind;

typedef struct {
    weir_frame_kind kind;
    union {
        weir_greeting greeting;
        struct {
            bool passing; /* the same request may succeed later */
            const char *message, *hint;
        } refusal;
        /* With no batch, a heartbeat. Rows past `through` are one piece of one instant. */
        struct {
            weir_batch *batch;
            weir_progress progress;
        } data;
        struct {
            uint64_t bytes;
            /* The time through which the sender may forget, or a publisher's last durable deed. */
            int64_t acknowledged;
        } credit;
        struct {
            weir_deed kind;
            int64_t number; /* a publisher counts its deeds from 1, so a resend is harmless */
            weir_time time; /* of a heartbeat */
            weir_batch *batch;
        } deed;
    };
} weir_frame;

/* Bytes that grow. Zeroed, it is empty; free() its `bytes`. */
typedef struct {
    char *bytes;
    size_t size, capacity;
} weir_buffer;

/* Adds `size` bytes, which are not initialised, and returns where they start. */
char *weir_buffer_extend(weir_buffer *self, size_t size);

/* Appends the frame's bytes. */
void weir_frame_encode(const weir_frame *frame, weir_buffer *out);
/* Trusts nothing, and allocates no more than a small multiple of `size`. Strings and the schema lie
 * in the arena. On success, weir_frame_release must follow. */
bool weir_frame_decode(weir_arena *arena, const char *bytes, size_t size, weir_frame *out,
                       weir_error *err);
/* A frame that points only into the arena, and holds its batch until weir_frame_release. */
weir_frame weir_frame_copy(weir_arena *arena, const weir_frame *frame);
void weir_frame_release(weir_frame *frame);
