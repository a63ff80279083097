/* cascade/link/inlet.h: the receiving end of a link, from one sender. It touches no socket, and
 * belongs to one thread. It gives out each instant once, and only when it is whole, whatever is
 * sent again.
 */
#pragma once
#include "cascade/frame.h"

typedef struct weir_inlet weir_inlet;

enum { WEIR_LINK_CREDIT_BYTES = 1 << 20 };

/* Copies the greeting that it will send: `after` is where it starts, and `credit_bytes` how much
 * may wait in it. With no incarnation it joins the stream wherever its first sender can start, and
 * with no schema it takes that sender's. */
weir_inlet *weir_inlet_new(const weir_greeting *greeting);
void weir_inlet_destroy(weir_inlet **self_p);
/* Its own greeting, with what it has learnt from the sender. */
const weir_greeting *weir_inlet_greeting(const weir_inlet *self);

/* Returns false if there is no news. Otherwise it gives a batch to release, or NULL, and how far
 * the stream has come with it. A large instant comes in several pieces, past `through`. */
bool weir_inlet_take(weir_inlet *self, weir_batch **batch_p, weir_progress *progress);
/* Lets the sender forget everything through a time that has been taken. */
void weir_inlet_acknowledge(weir_inlet *self, weir_time through);
/* The same, for a sender that waits for nothing but the end. It costs no message of its own. */
void weir_inlet_acknowledge_in_passing(weir_inlet *self, weir_time through);
/* The number of the sender's halt, once every whole instant before it has been taken, and until
 * more comes or the connection ends. Otherwise 0. */
uint64_t weir_inlet_halted(const weir_inlet *self);
/* Returns true once for the sender's urges, when what it sent before them has been taken. */
bool weir_inlet_take_urge(weir_inlet *self);

/* A connection has begun or ended. */
void weir_inlet_connect(weir_inlet *self);
void weir_inlet_disconnect(weir_inlet *self);
/* Fails if the sender is stale, broke the protocol or has lost what is needed. The inlet is then
 * unchanged. A greeting that it accepts replaces the connection before it. */
bool weir_inlet_receive(weir_inlet *self, const weir_frame *frame, weir_error *err);
/* The next frame to send, if one is due. It is valid until the next call on the inlet. */
bool weir_inlet_next(weir_inlet *self, weir_frame *out);
