#include "cascade/link/outlet.h"

#include <stdlib.h>
#include <string.h>

#include "cascade/link/parcels.h"
#include "core/time.h"

/* How long rows may wait for more to join them. */
#define GATHERING_NS (2 * WEIR_MILLISECOND)

/* A batch of this size goes as it is. Smaller ones are gathered up to the same, or for a receiver
 * in bulk, to a part of its credit. */
enum { LEAST_FULL_BYTES = WEIR_GOOD_FRAME_BYTES / 2, MOST_FULL_BYTES = 2 * WEIR_GOOD_FRAME_BYTES };
enum { FULL_FRAMES_A_CREDIT = 8 };

/* Rows go from `gathering` to `kept`, where each parcel is one frame: whole instants, or a piece of
 * one instant and nothing else. Heartbeats are not kept, since the latest says all. */
struct weir_outlet {
    weir_arena *arena;
    weir_greeting greeting; /* its `after` follows what is acknowledged */
    uint64_t peer_epoch;
    weir_time start; /* the `after` that it was made with */
    uint64_t halt;

    weir_batch *gathering;
    size_t gathering_bytes;
    size_t gathered_rows;         /* last time, which is the best guess for the next */
    weir_progress pushed, sealed; /* with and without what is gathering */
    weir_parcels kept;
    weir_batch *leaving; /* in the frame that was last given out */
    bool pushed_lately;
    int64_t flush_at_ns;

    struct session {
        bool dialled, greeting_due, open, in_bulk;
        size_t full_bytes;
        weir_time asked_after;
        int64_t credit_bytes;
        size_t next; /* in `kept` */
        size_t unsent_bytes;
        weir_progress sent;
        weir_time last_row;
        uint64_t halt; /* as the receiver sees it */
        bool urge_due;
        weir_time urge_at; /* it follows the frame that closes this */
    } session;
};

weir_outlet *weir_outlet_new(const weir_greeting *greeting)
{
    weir_outlet *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    self->greeting = weir_greeting_copy(self->arena, greeting);
    self->greeting.role = WEIR_ROLE_SEND;
    self->start = greeting->after;
    self->pushed = self->sealed = WEIR_PROGRESS_START;
    weir_outlet_disconnect(self);
    return self;
}

void weir_outlet_destroy(weir_outlet **self_p)
{
    weir_outlet *self = *self_p;
    if (!self)
        return;
    weir_batch_release(&self->gathering);
    weir_batch_release(&self->leaving);
    weir_parcels_clear(&self->kept);
    weir_arena_destroy(&self->arena);
    free(self);
    *self_p = NULL;
}

static weir_time last_time(const weir_batch *batch)
{
    return batch->times[batch->count - 1];
}

static void pass_parcel(weir_outlet *self)
{
    self->session.unsent_bytes -= weir_parcels_at(&self->kept, self->session.next++)->cost;
}

static void forget_acknowledged(weir_outlet *self)
{
    while (self->kept.count > 0 && weir_parcels_at(&self->kept, 0)->last <= self->greeting.after) {
        if (self->session.next == 0)
            pass_parcel(self);
        self->session.next--;
        weir_parcels_drop_oldest(&self->kept);
    }
}

/* Keeps some rows as one frame, which closes every instant before the row after them. */
static void keep(weir_outlet *self, weir_batch *batch, size_t from, size_t count)
{
    weir_progress progress = self->pushed;
    if (from + count < batch->count)
        progress.through = batch->times[from + count] - 1;
    weir_batch *rows =
        count == batch->count ? weir_batch_retain(batch) : weir_batch_slice(batch, from, count);
    size_t cost = weir_frame_cost(rows);
    weir_parcels_push(&self->kept, &rows, progress, cost);
    self->session.unsent_bytes += cost;
}

/* Cuts the last rows pushed into frames. */
static bool seal(weir_outlet *self, weir_batch *batch, weir_error *err)
{
    for (size_t from = 0, count; from < batch->count; from += count) {
        if (!weir_frame_measure(batch, from, &count, err))
            return false;
        weir_time closed =
            from + count < batch->count ? batch->times[from + count] - 1 : self->pushed.through;
        size_t whole = weir_batch_after(batch, from, closed) - from;
        count = whole > 0 ? whole : count;
        keep(self, batch, from, count);
    }
    self->sealed = self->pushed;
    forget_acknowledged(self);
    return true;
}

void weir_outlet_flush(weir_outlet *self)
{
    if (self->gathering) {
        weir_error unused;
        bool fits = seal(self, self->gathering, &unused);
        WEIR_ASSERT(fits); /* only small batches are gathered */
        self->gathered_rows = self->gathering->count;
    }
    weir_batch_release(&self->gathering);
    self->gathering_bytes = 0;
    self->sealed = self->pushed;
}

void weir_outlet_pace(weir_outlet *self, int64_t now_ns)
{
    if (!self->pushed_lately || now_ns >= self->flush_at_ns) {
        weir_outlet_flush(self);
        self->flush_at_ns = now_ns + GATHERING_NS;
    }
    self->pushed_lately = false;
}

static void move_on(weir_outlet *self, const weir_batch *batch, weir_progress progress)
{
    self->pushed_lately = true;
    if (batch) {
        WEIR_ASSERT(batch->times[0] > self->pushed.through);
        progress.through = WEIR_MAX(progress.through, last_time(batch) - 1);
    }
    self->pushed = (weir_progress){WEIR_MAX(self->pushed.through, progress.through), progress.end};
}

bool weir_outlet_push(weir_outlet *self, weir_batch *batch, weir_progress progress, weir_error *err)
{
    if (!batch || batch->count == 0) {
        move_on(self, NULL, progress);
        return true;
    }
    size_t size = weir_wire_size(batch, 0, batch->count);
    if (size >= LEAST_FULL_BYTES) {
        if (self->gathering)
            weir_outlet_flush(self);
        move_on(self, batch, progress);
        return seal(self, batch, err);
    }
    /* The copy also lets go of whatever larger batch these few rows point into. */
    if (!self->gathering)
        self->gathering =
            weir_batch_like(batch, WEIR_MAX(batch->count, self->gathered_rows * 9 / 8));
    weir_batch_append(self->gathering, batch, 0, batch->count);
    self->gathering_bytes += size;
    move_on(self, batch, progress);
    if (self->gathering_bytes >= WEIR_MAX(self->session.full_bytes, (size_t)LEAST_FULL_BYTES))
        weir_outlet_flush(self);
    return true;
}

bool weir_outlet_has_room(const weir_outlet *self)
{
    if (self->kept.stuck)
        return false;
    /* A sender that has restarted needs no credit to work its way back to this receiver. Another
     * may be waiting for that, and holding this one up. */
    if (self->session.open && self->pushed.through < self->session.asked_after)
        return true;
    return self->session.credit_bytes >
           (int64_t)(self->session.unsent_bytes + self->gathering_bytes);
}

weir_time weir_outlet_acknowledged(const weir_outlet *self)
{
    return self->greeting.after;
}

size_t weir_outlet_kept(const weir_outlet *self)
{
    return self->kept.cost + self->gathering_bytes;
}

bool weir_outlet_is_level(const weir_outlet *self)
{
    return self->session.open &&
           self->session.asked_after <= WEIR_MAX(self->pushed.through, self->start);
}

void weir_outlet_halt(weir_outlet *self, uint64_t number)
{
    if (number)
        weir_outlet_flush(self);
    self->halt = number;
}

void weir_outlet_urge(weir_outlet *self)
{
    weir_outlet_flush(self);
    if (!self->session.urge_due)
        self->session.urge_at = self->sealed.through;
    self->session.urge_due = true;
}

void weir_outlet_disconnect(weir_outlet *self)
{
    self->session = (struct session){.sent = WEIR_PROGRESS_START, .last_row = WEIR_TIME_MIN};
    self->session.unsent_bytes = self->kept.cost;
}

void weir_outlet_connect(weir_outlet *self)
{
    weir_outlet_disconnect(self);
    self->session.dialled = self->session.greeting_due = true;
}

static bool receive_greeting(weir_outlet *self, const weir_greeting *peer, weir_error *err)
{
    if (!weir_greeting_check(&self->greeting, peer, WEIR_ROLE_RECEIVE, self->peer_epoch, err) ||
        !weir_greeting_check_position(&self->greeting, peer, err))
        return false;
    if (!self->session.dialled || self->session.open)
        weir_outlet_connect(self);
    self->peer_epoch = peer->epoch;
    self->session.open = true;
    self->session.asked_after = peer->after;
    self->session.credit_bytes = (int64_t)peer->credit_bytes;
    self->session.in_bulk = peer->text && strcmp(peer->text, WEIR_IN_BULK) == 0;
    if (self->session.in_bulk)
        self->session.full_bytes =
            WEIR_MIN(peer->credit_bytes / FULL_FRAMES_A_CREDIT, (size_t)MOST_FULL_BYTES);
    return true;
}

bool weir_outlet_receive(weir_outlet *self, const weir_frame *frame, weir_error *err)
{
    if (frame->kind == WEIR_FRAME_GREETING)
        return receive_greeting(self, &frame->greeting, err);
    int64_t credit;
    if (frame->kind != WEIR_FRAME_CREDIT || !self->session.open ||
        __builtin_add_overflow(self->session.credit_bytes, frame->credit.bytes, &credit))
        return weir_fail(err, "the receiver of \"%s\" broke the protocol", self->greeting.stream);
    self->session.credit_bytes = credit;
    self->greeting.after = WEIR_MAX(self->greeting.after, frame->credit.acknowledged);
    forget_acknowledged(self);
    return true;
}

static bool send_data(weir_outlet *self, weir_progress progress, size_t cost, weir_frame *out)
{
    self->session.credit_bytes -= (int64_t)cost;
    self->session.sent = progress;
    self->session.halt = 0;
    *out = (weir_frame){WEIR_FRAME_DATA, .data = {self->leaving, progress, self->session.in_bulk}};
    return true;
}

static bool send_signal(weir_signal kind, uint64_t number, weir_frame *out)
{
    *out = (weir_frame){WEIR_FRAME_SIGNAL, .signal = {kind, number}};
    return true;
}

/* For when every frame has gone. */
static bool send_halt(weir_outlet *self, weir_frame *out)
{
    bool flushed = !self->gathering && self->pushed.through == self->sealed.through;
    uint64_t halt = flushed ? self->halt : 0;
    if (self->session.halt == halt)
        return false;
    self->session.halt = halt;
    return send_signal(WEIR_SIGNAL_HALT, halt, out);
}

static bool next_frame(weir_outlet *self, weir_frame *out)
{
    struct session *session = &self->session;
    if (session->greeting_due) {
        session->greeting_due = false;
        *out = (weir_frame){WEIR_FRAME_GREETING, .greeting = self->greeting};
        return true;
    }
    if (!session->open)
        return false;
    if (session->urge_due && session->sent.through >= session->urge_at) {
        session->urge_due = false;
        return send_signal(WEIR_SIGNAL_URGE, 0, out);
    }
    for (; session->next < self->kept.count; pass_parcel(self)) {
        const weir_parcel *parcel = weir_parcels_at(&self->kept, session->next);
        if (parcel->last <= session->asked_after)
            continue;
        if (session->credit_bytes <= 0 && parcel->first != session->last_row)
            return false;
        self->leaving = weir_parcels_open(&self->kept, session->next);
        pass_parcel(self);
        session->last_row = parcel->last;
        return send_data(self, parcel->progress, parcel->cost, out);
    }
    if (session->sent.through == self->sealed.through && session->sent.end == self->sealed.end)
        return send_halt(self, out);
    return send_data(self, self->sealed, weir_frame_cost(NULL), out);
}

/* Shelving waits until all that can go has gone, so that it delays nothing. */
bool weir_outlet_next(weir_outlet *self, weir_frame *out)
{
    weir_batch_release(&self->leaving);
    if (next_frame(self, out))
        return true;
    weir_parcels_shelve(&self->kept, 0, self->session.next);
    return false;
}
