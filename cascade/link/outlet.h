/* cascade/link/outlet.h: the sending end of a link, towards one receiver. It touches no socket, and
 * belongs to one thread. It keeps what it is given, in memory and then on disk, until the receiver
 * acknowledges it, so that a receiver that reconnects, or moves, can ask for it again. */
#pragma once
#include "cascade/frame.h"

typedef struct weir_outlet weir_outlet;

/* Copies the greeting that it will send. Its `after` is the time after which pushes will start. */
weir_outlet *weir_outlet_new(const weir_greeting *greeting);
void weir_outlet_destroy(weir_outlet **self_p);

/* Whether the receiver's credit covers all that waits, and there is somewhere to keep it. Push only
 * then, so that memory is bounded. */
bool weir_outlet_has_room(const weir_outlet *self);
/* Adds rows, or none if `batch` is NULL, and moves the stream on. Small batches are gathered into
 * one frame, which leaves when it is full or flushed. It fails if a row is too large for a frame.
 */
bool weir_outlet_push(weir_outlet *self, weir_batch *batch, weir_progress progress,
                      weir_error *err);
void weir_outlet_flush(weir_outlet *self);
/* For a driver to call after each round of pushes. It flushes if there were none, or once rows have
 * waited long enough, so frames grow under load and never wait when idle. A round with pushes must
 * be followed by another. */
void weir_outlet_pace(weir_outlet *self, int64_t now_ns);
/* The time through which the receiver needs nothing again. */
weir_time weir_outlet_acknowledged(const weir_outlet *self);
/* The bytes that it keeps for the receiver, in memory and on disk. */
size_t weir_outlet_kept(const weir_outlet *self);
/* Whether it is connected, and the receiver has nothing past what was pushed. */
bool weir_outlet_is_level(const weir_outlet *self);

/* Flushes, and tells the receiver that nothing follows for now. That is said whenever all that was
 * pushed has been sent, on every connection, until the number 0 withdraws it. */
void weir_outlet_halt(weir_outlet *self, uint64_t number);
/* Flushes, and asks the receiver to acknowledge soon what has been pushed. It may be lost. */
void weir_outlet_urge(weir_outlet *self);

/* A connection has begun or ended. */
void weir_outlet_connect(weir_outlet *self);
void weir_outlet_disconnect(weir_outlet *self);
/* Fails if the receiver is stale, broke the protocol or asks for what is gone. The outlet is then
 * unchanged. A greeting that it accepts replaces the connection before it. */
bool weir_outlet_receive(weir_outlet *self, const weir_frame *frame, weir_error *err);
/* The next frame to send, if any may go. It is valid until the next call on the outlet. */
bool weir_outlet_next(weir_outlet *self, weir_frame *out);
