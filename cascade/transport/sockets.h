/* cascade/transport/sockets.h: all the ZeroMQ under a transport: a ROUTER that listens, a DEALER
 * for each address dialled, and the ZAP socket that checks keys, behind one descriptor. One thread.
 */
#pragma once
#include "core/error.h"
#include "core/types.h"

typedef struct weir_sockets weir_sockets;
typedef struct weir_dealer weir_dealer;

/* One connection that was accepted. A peer that connects again has another. */
typedef struct {
    uint8_t size, bytes[255];
} weir_route;

typedef struct {
    enum {
        WEIR_ARRIVAL_MESSAGE,
        WEIR_ARRIVAL_UP, /* a dealer has a new connection; what the last one carried may be lost */
        WEIR_ARRIVAL_DOWN,
    } kind;
    void *owner;      /* of the dealer, or NULL for the listener */
    weir_route route; /* the listener's messages only */
    bool from_client; /* whose key is not a node's */
    weir_text message;
} weir_arrival;

/* Either string may be NULL. */
weir_sockets *weir_sockets_new(const char *listen, const char *keys_folder, weir_error *err);
/* Destroy every dealer first. */
void weir_sockets_destroy(weir_sockets **self_p);
const char *weir_sockets_address(const weir_sockets *self);

weir_dealer *weir_dealer_new(weir_sockets *sockets, const char *address, void *owner,
                             weir_error *err);
void weir_dealer_destroy(weir_dealer **self_p);
/* Starts connecting afresh. ZeroMQ does so by itself, except after a handshake that failed. */
void weir_dealer_redial(weir_dealer *self);
/* Whether the peer has turned our keys away since the last call. That is judged only for sockets
 * that do not listen and have never connected, so never in a failover. */
bool weir_dealer_is_shut_out(weir_dealer *self);
/* The message is lost if there is no connection. */
void weir_dealer_send(weir_dealer *self, weir_text message);
/* Returns false if that connection has ended. */
bool weir_sockets_reply(weir_sockets *self, const weir_route *route, weir_text message);

int weir_sockets_fd(const weir_sockets *self);
/* Notes which sockets have made the descriptor readable. */
void weir_sockets_gather(weir_sockets *self);
/* Gives the sockets' news in turn. A message is valid until the next call. */
bool weir_sockets_next(weir_sockets *self, weir_arrival *out);
/* Whether there may be news that the descriptor does not show. */
bool weir_sockets_stirred(const weir_sockets *self);
