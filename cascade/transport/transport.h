/* cascade/transport/transport.h: channels of frames between processes, over ZeroMQ. It is the only
 * part of a link that touches sockets. A transport and its channels belong to one thread, and never
 * block.
 *
 * A channel delivers frames in order and without gaps from `connected` until `lost`. Channels to
 * one address share a connection, and one to the transport's own address skips encoding and
 * sockets. Nothing here limits what is queued: that is the job of credit. */
#pragma once
#include "cascade/frame.h"

typedef struct weir_transport weir_transport;
typedef struct weir_channel weir_channel;

/* These run inside weir_transport_poll, and may send on or close any channel. */
typedef struct {
    /* Dialled channels only, and again after each loss: send a greeting now. */
    void (*connected)(void *context, weir_channel *channel);
    /* Any frame but a refusal. Failing refuses the peer for good, and the channel is lost. */
    bool (*received)(void *context, weir_channel *channel, const weir_frame *frame,
                     weir_error *err);
    /* A dialled channel tries again by itself unless the loss is `final`; an accepted one is dead.
     * Either must still be closed. */
    void (*lost)(void *context, weir_channel *channel, const weir_error *why, bool final);
} weir_channel_handler;

/* Is given each channel that a peer of this cluster opens, and owns it: it must call
 * weir_channel_handle, weir_channel_refuse or weir_channel_close before it returns. */
typedef void weir_acceptor(void *context, weir_channel *channel, const weir_greeting *greeting);

typedef struct {
    const char *cluster;     /* its name; NULL in a client that takes whichever it reaches */
    const char *listen;      /* HOST:PORT, with port 0 for any free one; NULL only to dial */
    const char *keys_folder; /* see credentials.h; without it, only loopback may be listened on */
    bool local; /* it has no sockets, ignores `listen`, and reaches only its own address */
} weir_transport_options;

weir_transport *weir_transport_new(const weir_transport_options *options, weir_error *err);
/* Close every channel first. It waits briefly for last frames to leave. */
void weir_transport_destroy(weir_transport **self_p);
/* HOST:PORT as bound, or NULL. That of a local transport means nothing to any other. */
const char *weir_transport_address(const weir_transport *self);
/* With no acceptor, peers are told to try again. */
void weir_transport_accept(weir_transport *self, weir_acceptor *acceptor, void *context);

/* Handles a bounded amount of what has arrived and of what is due, and returns whether there was
 * any. `now_ns` is from a monotonic clock. */
bool weir_transport_poll(weir_transport *self, int64_t now_ns);
/* To sleep, wait for this descriptor to be readable, but not past the deadline, which is on the
 * same clock and INT64_MAX for none. Ask for it last, after all sending: it is in the past while
 * there is work that the descriptor would not show. A local transport's descriptor is -1.
 * Between sleeps, a poll may leave what has just arrived to a later one. */
int weir_transport_fd(const weir_transport *self);
int64_t weir_transport_deadline_ns(weir_transport *self);

/* Joins an address to that of its host's broker, where only that port is open. Those on other hosts
 * then dial the broker, which relays their channels. */
#define WEIR_VIA " via "
bool weir_transport_is_neighbour(const weir_transport *self, const char *address);

/* Nothing need be listening yet. It fails if the address is not HOST:PORT, or two of those with
 * WEIR_VIA between. */
weir_channel *weir_transport_dial(weir_transport *self, const char *address,
                                  const weir_channel_handler *handler, void *context,
                                  weir_error *err);

void weir_channel_handle(weir_channel *self, const weir_channel_handler *handler, void *context);
/* Does nothing unless the channel is connected. */
void weir_channel_send(weir_channel *self, const weir_frame *frame);
/* Tells the peer why, and whether trying again may help, and closes the channel. */
void weir_channel_refuse(weir_channel **self_p, const weir_error *why, bool passing);
/* What was sent still arrives. No handler is called afterwards. */
void weir_channel_close(weir_channel **self_p);
/* When a dialled channel's peer was last heard. One that is alive is heard every second. */
int64_t weir_channel_heard_ns(const weir_channel *self);
