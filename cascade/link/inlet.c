#include "cascade/link/inlet.h"

#include <stdlib.h>

#include "cascade/link/parcels.h"

/* An instant is shelved from this size on, so that an ordinary one never waits for a disk. */
enum { LARGE_INSTANT_BYTES = 1 << 20 };

/* Only what is ready counts against the sender's credit. So a receiver that has drained always
 * grants more, however large the instant that is arriving, and links cannot wait in a ring. */
struct weir_inlet {
    weir_arena *arena;
    weir_greeting greeting; /* its `after` follows what is closed */
    uint64_t peer_epoch;
    int64_t window_bytes, ready_bytes;
    weir_time end, acknowledged;
    weir_time awaited; /* as much of that as the sender must hear of promptly */
    /* After those that are ready come pieces of the instant at session.last_row. */
    weir_parcels parcels;
    size_t ready_count;
    bool urged;
    size_t before_urge; /* how many parcels */

    struct session {
        bool dialled, greeting_due, open;
        int64_t credit_bytes; /* granted and not yet used */
        weir_time through, last_row, acknowledged;
        uint64_t halt;
    } session;
};

weir_inlet *weir_inlet_new(const weir_greeting *greeting)
{
    weir_inlet *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    self->greeting = weir_greeting_copy(self->arena, greeting);
    self->greeting.role = WEIR_ROLE_RECEIVE;
    self->window_bytes = (int64_t)greeting->credit_bytes;
    WEIR_ASSERT(self->window_bytes > 0);
    self->end = WEIR_TIME_MAX;
    self->acknowledged = self->awaited = WEIR_TIME_MIN;
    weir_inlet_disconnect(self);
    return self;
}

void weir_inlet_destroy(weir_inlet **self_p)
{
    weir_inlet *self = *self_p;
    if (!self)
        return;
    weir_parcels_clear(&self->parcels);
    weir_arena_destroy(&self->arena);
    free(self);
    *self_p = NULL;
}

const weir_greeting *weir_inlet_greeting(const weir_inlet *self)
{
    return &self->greeting;
}

bool weir_inlet_take(weir_inlet *self, weir_batch **batch_p, weir_progress *progress)
{
    if (self->ready_count == 0)
        return false;
    const weir_parcel *parcel = weir_parcels_at(&self->parcels, 0);
    *batch_p = weir_parcels_open(&self->parcels, 0);
    *progress = parcel->progress;
    self->ready_count--;
    self->ready_bytes -= (int64_t)parcel->cost;
    self->before_urge -= self->before_urge > 0;
    weir_parcels_drop_oldest(&self->parcels);
    return true;
}

void weir_inlet_acknowledge_in_passing(weir_inlet *self, weir_time through)
{
    WEIR_ASSERT(through <= self->greeting.after);
    self->acknowledged = WEIR_MAX(self->acknowledged, through);
    if (through == WEIR_TIME_MAX)
        self->awaited = through;
}

void weir_inlet_acknowledge(weir_inlet *self, weir_time through)
{
    weir_inlet_acknowledge_in_passing(self, through);
    self->awaited = WEIR_MAX(self->awaited, through);
}

uint64_t weir_inlet_halted(const weir_inlet *self)
{
    return self->ready_count == 0 ? self->session.halt : 0;
}

bool weir_inlet_take_urge(weir_inlet *self)
{
    bool due = self->urged && self->before_urge == 0;
    self->urged &= !due;
    return due;
}

void weir_inlet_disconnect(weir_inlet *self)
{
    weir_parcels_truncate(&self->parcels, self->ready_count);
    self->session = (struct session){
        .through = WEIR_TIME_MIN, .last_row = WEIR_TIME_MIN, .acknowledged = WEIR_TIME_MIN};
}

void weir_inlet_connect(weir_inlet *self)
{
    weir_inlet_disconnect(self);
    self->session.dialled = self->session.greeting_due = true;
}

static bool receive_greeting(weir_inlet *self, const weir_greeting *peer, weir_error *err)
{
    weir_greeting *own = &self->greeting;
    if (!weir_greeting_check(own, peer, WEIR_ROLE_SEND, self->peer_epoch, err) ||
        !weir_greeting_check_position(peer, own, err))
        return false;
    if (!own->has_schema && !peer->has_schema)
        return weir_fail(err, "the sender of \"%s\" did not give its columns", own->stream);
    if (!self->session.dialled || self->session.open)
        weir_inlet_connect(self);
    self->session.open = true;
    self->peer_epoch = peer->epoch;
    if (own->incarnation == 0) {
        own->incarnation = peer->incarnation;
        /* Short of the very end, so that a reader who joins a finished stream is still told. */
        own->after = WEIR_MAX(own->after, WEIR_MIN(peer->after, WEIR_TIME_MAX - 1));
    }
    if (!own->has_schema) {
        own->schema = weir_greeting_copy(self->arena, peer).schema;
        own->has_schema = true;
    }
    return true;
}

static bool check_data(const weir_inlet *self, const weir_batch *batch, weir_progress progress,
                       weir_error *err)
{
    const struct session *session = &self->session;
    if (progress.through < session->through)
        return weir_fail(err, "its time went back");
    if (!batch)
        return true;
    weir_time first = batch->times[0], last = batch->times[batch->count - 1];
    if (first <= session->through || first < session->last_row)
        return weir_fail(err, "it sent a row for an instant that it had closed");
    if (last > progress.through && (first != last || progress.through != last - 1))
        return weir_fail(err, "a frame holds more than a piece of the instant that it leaves open");
    if (session->credit_bytes <= 0 && first != session->last_row)
        return weir_fail(err, "it began an instant without credit");
    return weir_frame_check_layout(batch, &self->greeting.schema, err);
}

static void make_ready(weir_inlet *self, weir_batch *batch, size_t cost)
{
    weir_parcels_push(&self->parcels, &batch, (weir_progress){self->greeting.after, self->end},
                      cost);
    self->ready_count++;
    self->ready_bytes += (int64_t)cost;
}

/* Moves on, with the last rows that this closes. The heartbeat rides on what is already waiting. */
static void close_instants(weir_inlet *self, weir_batch *batch, size_t cost, weir_progress progress)
{
    if (self->session.last_row <= progress.through) {
        self->ready_count = self->parcels.count;
        self->ready_bytes = (int64_t)self->parcels.cost;
    }
    weir_time closed = self->greeting.after;
    /* A sender that is working its way back to us may not know the end yet. */
    progress = (weir_progress){WEIR_MAX(progress.through, closed),
                               progress.end == WEIR_TIME_MAX ? self->end : progress.end};
    /* Inside an instant, news of the end can wait for the frame that closes it. */
    if ((progress.through == closed && progress.end == self->end) ||
        self->ready_count < self->parcels.count)
        return;
    size_t known = batch ? weir_batch_after(batch, 0, closed) : 0;
    if (batch && known < batch->count)
        make_ready(self,
                   known ? weir_batch_slice(batch, known, batch->count - known)
                         : weir_batch_retain(batch),
                   cost);
    else if (self->ready_count == 0)
        make_ready(self, NULL, 0);
    weir_parcels_at(&self->parcels, self->ready_count - 1)->progress = progress;
    self->greeting.after = progress.through;
    self->end = progress.end;
}

static bool receive_data(weir_inlet *self, weir_batch *batch, weir_progress progress,
                         weir_error *err)
{
    if (!check_data(self, batch, progress, err))
        return weir_error_prefix(err, "the sender of \"%s\" broke the protocol",
                                 self->greeting.stream);
    size_t cost = weir_frame_cost(batch);
    bool is_piece = batch && batch->times[0] > progress.through;
    close_instants(self, is_piece ? NULL : batch, cost, progress);
    if (is_piece && batch->times[0] > self->greeting.after)
        weir_parcels_push(&self->parcels, &(weir_batch *){weir_batch_retain(batch)},
                          (weir_progress){self->greeting.after, self->end}, cost);
    self->session.credit_bytes -= (int64_t)cost;
    self->session.through = progress.through;
    self->session.halt = 0;
    if (batch)
        self->session.last_row = batch->times[batch->count - 1];
    return true;
}

static void receive_signal(weir_inlet *self, weir_signal kind, uint64_t number)
{
    if (kind == WEIR_SIGNAL_HALT) {
        self->session.halt = number;
    } else if (!self->urged) {
        self->urged = true;
        self->before_urge = self->ready_count;
    }
}

bool weir_inlet_receive(weir_inlet *self, const weir_frame *frame, weir_error *err)
{
    if (frame->kind == WEIR_FRAME_GREETING)
        return receive_greeting(self, &frame->greeting, err);
    if (frame->kind == WEIR_FRAME_SIGNAL && self->session.open) {
        receive_signal(self, frame->signal.kind, frame->signal.number);
        return true;
    }
    if (frame->kind != WEIR_FRAME_DATA || !self->session.open)
        return weir_fail(err, "the sender of \"%s\" broke the protocol", self->greeting.stream);
    return receive_data(self, frame->data.batch, frame->data.progress, err);
}

/* To save messages, credit goes back in large steps: a sender that is owed less than one still has
 * most of its window. An acknowledgement that a checkpoint may be waiting for goes at once. */
static bool credit_is_due(const weir_inlet *self, int64_t owed)
{
    return self->session.acknowledged < self->awaited || owed > self->window_bytes / 4;
}

/* A sender may finish an instant without credit, but it pushes no more of it, so withholding that
 * holds it up while there is nowhere to put the pieces. */
static int64_t credit_owed(weir_inlet *self)
{
    bool large = (int64_t)self->parcels.cost - self->ready_bytes >= LARGE_INSTANT_BYTES;
    weir_parcels_shelve(&self->parcels, self->ready_count, large ? self->parcels.count : 0);
    int64_t owed = self->window_bytes - self->ready_bytes - self->session.credit_bytes;
    return self->parcels.stuck ? 0 : WEIR_MAX(owed, 0);
}

bool weir_inlet_next(weir_inlet *self, weir_frame *out)
{
    struct session *session = &self->session;
    int64_t owed = credit_owed(self);
    if (session->greeting_due) {
        session->greeting_due = false;
        *out = (weir_frame){WEIR_FRAME_GREETING, .greeting = self->greeting};
        out->greeting.credit_bytes = (uint64_t)owed;
    } else {
        if (!session->open || !credit_is_due(self, owed))
            return false;
        session->acknowledged = self->acknowledged;
        *out = (weir_frame){WEIR_FRAME_CREDIT, .credit = {(uint64_t)owed, self->acknowledged}};
    }
    session->credit_bytes += owed;
    return true;
}
