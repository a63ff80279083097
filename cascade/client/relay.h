/* cascade/client/relay.h: a broker's service to clients and to other hosts. It answers look-ups,
 * and carries a stream through its own port where that is the only one open. It belongs to its
 * transport's thread, and all of its work is done inside weir_transport_poll. */
#pragma once
#include "cascade/transport/transport.h"

typedef struct weir_relay weir_relay;

typedef struct {
    const char *name;    /* GROUP.STREAM, as its log is named */
    const char *address; /* of the store that holds it */
    uint64_t incarnation;
    const char *declaration; /* for an input that takes publishers; NULL for a query */
    bool relayed;            /* clients must come through this broker */
    uint64_t epoch;          /* of the list of holders: clients believe the latest */
} weir_whereabouts;

typedef enum {
    WEIR_FOUND,
    WEIR_FOUND_NOT_YET, /* the client asks again, and shows the error if it gives up */
    WEIR_FOUND_NEVER,
} weir_finding;

typedef struct {
    /* The strings need last only until the next call. */
    weir_finding (*find)(void *context, const char *name, weir_whereabouts *out, weir_error *err);
    /* Is given the channels whose role is WEIR_ROLE_ASK. It may be NULL. */
    weir_acceptor *ask;
    void *context;
} weir_directory;

/* Becomes the acceptor of the transport, which must outlive it. */
weir_relay *weir_relay_new(weir_transport *transport, const weir_directory *directory);
void weir_relay_destroy(weir_relay **self_p);
