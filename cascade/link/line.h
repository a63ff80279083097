/* cascade/link/line.h: an outlet or an inlet, and the channel that it talks through. Either may be
 * the end that dials. A line belongs to its transport's thread, and must not move once it is in
 * use. */
#pragma once
#include "cascade/link/inlet.h"
#include "cascade/link/outlet.h"
#include "cascade/transport/transport.h"

/* Start with one of the first two, which it then owns, and the rest zeroed. */
typedef struct {
    weir_outlet *outlet;
    weir_inlet *inlet;
    weir_channel *channel;
    char *address; /* where it dials */
    bool greeted;  /* by the peer, on this connection */
    bool failed;
    weir_error *trouble; /* why the last connection ended, or NULL */
} weir_line;

/* Frees all that it holds, and leaves it zeroed. */
void weir_line_close(weir_line *self);
/* Follows the peer to an address, or hangs up if that is NULL. The same address does nothing. */
bool weir_line_dial(weir_line *self, weir_transport *transport, const char *address,
                    weir_error *err);
/* Takes a channel from an acceptor in place of the one before, or refuses it and returns false. */
bool weir_line_accept(weir_line *self, weir_channel *channel, const weir_greeting *greeting);
/* Sends every frame that is due. It fails if a peer that it dialled has refused it for good. */
bool weir_line_send(weir_line *self, weir_error *err);
