/* node/adapters/pcap/dialogue.h: the HTTP/1 messages in the two byte streams of one connection. It
 * may join in the middle, and says nothing of a connection that is not HTTP. It does no I/O. */
#pragma once
#include "core/options.h"
#include "node/adapters/pcap/packet.h"

/* A complete message. Text that it lacks has no bytes, and all of it lasts only for the call. */
typedef struct {
    bool is_response;
    const weir_peer *client, *server;
    uint64_t connection, exchange; /* a response has the exchange, method and URI of its request */
    weir_text method, uri, reason;
    unsigned status, minor_version;
    uint64_t body_size;
    const weir_text *headers; /* for each that is wanted */
} weir_http_message;

typedef struct {
    weir_strings headers; /* the names of those that are wanted */
    void (*message)(void *context, const weir_http_message *message);
    /* A message that is lost or broken, and what is known of it. */
    void (*reject)(void *context, const char *reason, const char *about);
    void *context;
} weir_http_audience;

typedef struct weir_dialogue weir_dialogue;

/* The audience and the peers must outlive it. A `side` is the place in `peers` of who sends. */
weir_dialogue *weir_dialogue_new(const weir_http_audience *audience,
                                 const weir_peer peers[static 2], uint64_t connection);
void weir_dialogue_destroy(weir_dialogue **self_p);

/* Where it is out of step, it looks for a message only at the start of these bytes. */
void weir_dialogue_take(weir_dialogue *self, int side, weir_text bytes);
/* So many bytes were sent, and are not in the capture. */
void weir_dialogue_miss(weir_dialogue *self, int side, size_t size);
/* With no reason, the sender has closed in good order, which may complete a response. */
void weir_dialogue_end(weir_dialogue *self, int side, const char *reason);
/* The memory that it holds. */
size_t weir_dialogue_size(const weir_dialogue *self);
