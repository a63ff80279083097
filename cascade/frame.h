/* cascade/frame.h: the messages that cross a channel, and their bytes. docs/protocol.md gives the
 * format. Frames are plain values that borrow what they point to. */
#pragma once
#include "cascade/wire.h"
#include "core/error.h"

enum {
    WEIR_PROTOCOL_VERSION = 1,
    /* Room for the largest record twice over, since a row is never split. */
    WEIR_MOST_FRAME_BYTES = 40 << 20,
    /* Large enough that a message's own cost vanishes, and small enough to stay in cache. */
    WEIR_GOOD_FRAME_BYTES = 64 << 10,
};

/* What the one who greets is there to do. The numbers are on the wire. */
typedef enum {
    WEIR_ROLE_RECEIVE,    /* reads a link or a log */
    WEIR_ROLE_SEND,       /* writes one */
    WEIR_ROLE_PUBLISH,    /* adds records to an input */
    WEIR_ROLE_LOOK_UP,    /* asks a broker where a stream is, or answers that */
    WEIR_ROLE_ASK,        /* asks what `text` says, or answers there */
    WEIR_ROLE_COPY,       /* copies logs from one store to another */
    WEIR_ROLE_KEEP_PLACE, /* commits where a named subscriber stands, or confirms that */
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
    /* In the answer to a look-up, the store's, or empty if the broker relays the stream. From a
     * dialler, where the broker is to relay it; the transport fills that. */
    const char *address;
    const char *text;
    /* From here on, fields are sent only if one is set, so that older peers can read the rest. */
    const char *name; /* by which a log remembers this reader or publisher; empty for none */
    uint64_t rank;    /* how many rows of the instant that follows `after` a reader also has */
} weir_greeting;

/* The `text` of a receiver that is an instance, and would have its frames large and packed. */
#define WEIR_IN_BULK "bulk"

/* What a publisher does. The numbers are on the wire and in logs. */
typedef enum {
    WEIR_DEED_RECORDS,
    WEIR_DEED_HEARTBEAT,
    WEIR_DEED_JOIN,
    WEIR_DEED_LEAVE,
    WEIR_DEED_END,    /* of the whole stream */
    WEIR_DEED_COMMIT, /* asks whoever reads the stream for a checkpoint */
    WEIR_DEED_COUNT,
} weir_deed;

/* Some tuples, summed up in a way that does not depend on how they were batched. */
typedef struct {
    uint64_t count, checksum;
} weir_tally;

/* What a sender tells its receiver, in order with the data. The numbers are on the wire. */
typedef enum {
    WEIR_SIGNAL_HALT, /* nothing follows for now, because of the cut with this number */
    WEIR_SIGNAL_URGE, /* an acknowledgement would be welcome */
    WEIR_SIGNAL_COUNT,
} weir_signal;

typedef enum {
    WEIR_FRAME_GREETING,
    WEIR_FRAME_REFUSAL, /* the last frame on its channel */
    WEIR_FRAME_DATA,
    WEIR_FRAME_CREDIT,
    WEIR_FRAME_DEED,
    WEIR_FRAME_SIGNAL,
    WEIR_FRAME_COPY,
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
            bool packed; /* on the wire, which only a receiver that has asked for it can read */
        } data;
        struct {
            uint64_t bytes;
            /* The time through which the sender may forget, or a publisher's last durable deed. */
            int64_t acknowledged;
            uint64_t rank; /* as in a greeting */
        } credit;
        struct {
            weir_deed kind;
            int64_t number; /* a publisher counts its deeds from 1, so a resend is harmless */
            weir_time time; /* of a heartbeat */
            weir_batch *batch;
            /* Only from a named publisher: which process it is, and all that the name has sent. */
            uint64_t owner;
            weir_tally tally;
        } deed;
        struct {
            weir_signal kind;
            uint64_t number;
        } signal;
        struct {
            unsigned kind;
            const char *log;
            uint64_t incarnation;
            int64_t first, segment, position, sure;
            weir_text bytes; /* once decoded, they lie in the message */
        } copy;
    };
} weir_frame;

/* Appends the frame's bytes. */
void weir_frame_encode(const weir_frame *frame, weir_buffer *out);
/* Trusts nothing, and allocates no more than a small multiple of `size`. Strings and the schema lie
 * in the arena. On success, weir_frame_release must follow. */
bool weir_frame_decode(weir_arena *arena, const char *bytes, size_t size, weir_frame *out,
                       weir_error *err);
/* A frame that points only into the arena, and holds its batch until weir_frame_release. */
weir_frame weir_frame_copy(weir_arena *arena, const weir_frame *frame);
void weir_frame_release(weir_frame *frame);

/* What a data frame counts against credit. Both ends work it out alike. */
size_t weir_frame_cost(const weir_batch *batch);
/* How many rows from `from` on make a frame of a good size: at least one. It fails if that row
 * is too large for any frame. */
bool weir_frame_measure(const weir_batch *batch, size_t from, size_t *count, weir_error *err);

weir_greeting weir_greeting_copy(weir_arena *arena, const weir_greeting *greeting);
/* Checks that a peer has the role and a fresh enough epoch, and agrees on the incarnation and the
 * columns' types where both ends state them. */
bool weir_greeting_check(const weir_greeting *own, const weir_greeting *peer, weir_role role,
                         uint64_t least_epoch, weir_error *err);
/* Checks that a sender still has all that a receiver asks for, unless that one is only joining. */
bool weir_greeting_check_position(const weir_greeting *sender, const weir_greeting *receiver,
                                  weir_error *err);
/* Checks that two ends have columns of the same types. */
bool weir_frame_check_columns(const char *stream, const weir_schema *own, const weir_schema *peer,
                              weir_error *err);
/* Checks that a decoded batch is laid out as a schema says. */
bool weir_frame_check_layout(const weir_batch *batch, const weir_schema *schema, weir_error *err);
