/* cascade/client/client.h: what publishers and subscribers share: finding a stream through the
 * brokers, and finding it again whenever it goes quiet. No call blocks but weir_client_turn. One
 * thread. */
#pragma once
#include <sys/queue.h>

#include "cascade/client/request.h"
#include "weir.h"

/* Pairs with weir_client_close. */
weir_client *weir_client_new(const weir_client_options *options, weir_error *err);

/* Returns `ok`. If that is false, it gives the error to a caller of weir.h that wants it. */
bool weir_client_report(bool ok, const weir_error *err, weir_failure *failure);

/* For a client that a person is watching. */
typedef struct {
    void (*tell)(const weir_error *wait); /* of each long wait, once */
    int64_t doubt_ns; /* unless 0, a stream that is not found by then is a mistake */
} weir_client_manner;
void weir_client_set_manner(weir_client *self, weir_client_manner manner);

/* Does what can be done. If that was nothing, it sleeps until there is more, the deadline (a
 * weir_steady_time) has come, a signal is handled, or one of at most two descriptors is readable.
 */
void weir_client_turn(weir_client *self, weir_time deadline, const int *fds, size_t fd_count);

/* A hold on one stream. It is the first member of a publisher or subscriber, which reads its first
 * few fields and changes none. */
typedef struct weir_tether weir_tether;

typedef struct {
    weir_role role;
    /* A connection has begun: send a greeting on the channel. */
    void (*connected)(weir_tether *self);
    bool (*received)(weir_tether *self, const weir_frame *frame, weir_error *err);
} weir_tether_type;

struct weir_tether {
    weir_arena *arena;
    weir_greeting found; /* the first answer to its look-up */
    weir_channel *channel;
    bool greeted;  /* on this connection */
    bool mistaken; /* it failed because there is no such stream for it */

    const weir_tether_type *type;
    weir_client *client;
    LIST_ENTRY(weir_tether) siblings;
    const char *name;
    weir_request *request;
    char *address;
    uint64_t epoch; /* the latest that a broker has given for its store */
    weir_time tended_at, ask_at, redial_at, served_at; /* steady times */
    bool answered;                                     /* by a broker, since it last asked */
    int64_t adrift_ns;
    bool failed;
    weir_error trouble;
};

/* The tether is zeroed, and must not move. */
void weir_tether_start(weir_tether *self, const weir_tether_type *type, weir_client *client,
                       const char *name);
void weir_tether_stop(weir_tether *self);
/* Fails once it has been refused for good, or the client's patience has run out. */
bool weir_tether_check(const weir_tether *self, weir_error *err);
