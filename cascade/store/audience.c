/* The readers of a log. Each has an outlet that is filled from the disk as it has room. A reader
 * says where it is when it returns, so its outlet need keep nothing that it has sent. */
#include <stdlib.h>

#include "cascade/deed.h"
#include "cascade/link/outlet.h"
#include "cascade/store/holding.h"

enum { RECORDS_A_TURN = 64 };

struct weir_listener {
    LIST_ENTRY(weir_listener) siblings;
    weir_channel *channel;
    weir_outlet *outlet; /* or for a diary, whose records are sent as they are, `credit_bytes` */
    int64_t credit_bytes;
    bool has_read, halted;
    weir_claim *claim;
    uint64_t epoch;
    weir_bookmark place;
    weir_time after; /* where it started */
    weir_time heard; /* it has missed no deed up to this time */
    bool ticking;
};

static bool received(void *context, weir_channel *channel, const weir_frame *frame, weir_error *err)
{
    (void)channel;
    weir_listener *listener = context;
    if (frame->kind != WEIR_FRAME_CREDIT)
        return weir_fail(err, "the reader of a log broke the protocol");
    if (listener->claim)
        weir_claim_acknowledge(listener->claim, listener->epoch, frame->credit.acknowledged);
    if (!listener->outlet)
        return !__builtin_add_overflow(listener->credit_bytes, frame->credit.bytes,
                                       &listener->credit_bytes) ||
               weir_fail(err, "the reader of a diary broke the protocol");
    weir_frame credit = {WEIR_FRAME_CREDIT, .credit = {frame->credit.bytes, WEIR_TIME_MIN}};
    return weir_outlet_receive(listener->outlet, &credit, err);
}

static void lost(void *context, weir_channel *channel, const weir_error *why, bool final)
{
    (void)channel, (void)why, (void) final;
    weir_channel_close(&((weir_listener *)context)->channel);
}

static bool send_due(weir_listener *listener, weir_error *err)
{
    weir_frame sent = {WEIR_FRAME_CREDIT, .credit = {0, WEIR_TIME_MIN}};
    for (weir_frame frame; weir_outlet_next(listener->outlet, &frame);) {
        weir_channel_send(listener->channel, &frame);
        if (frame.kind == WEIR_FRAME_DATA)
            sent.credit.acknowledged = frame.data.progress.through;
    }
    return weir_outlet_receive(listener->outlet, &sent, err);
}

static weir_time start_for(const weir_holding *self, const weir_greeting *reader)
{
    bool from_now = (!reader->incarnation || reader->after == WEIR_TIME_MIN) &&
                    strstr(reader->text, WEIR_STORE_FROM_NOW);
    return from_now || (!reader->incarnation && weir_retention_is_fleeting(self))
               ? self->logged.progress.through
               : weir_retention_start(self);
}

/* Whether a reader is content with what there is. */
static bool may_skip(const weir_holding *self, weir_time after)
{
    return after == WEIR_TIME_MIN || self->policy.is_lossy || weir_holding_is_diary(self);
}

void weir_audience_accept(weir_holding *self, weir_channel *channel, const weir_greeting *greeting)
{
    static const weir_channel_handler handler = {.received = received, .lost = lost};
    weir_greeting own = self->heading;
    own.epoch = 0;
    own.after = start_for(self, greeting);
    weir_listener *listener = weir_alloc(sizeof *listener);
    *listener = (weir_listener){
        .channel = channel,
        .credit_bytes = (int64_t)greeting->credit_bytes,
        .epoch = greeting->epoch,
        .after = WEIR_MAX(own.after, greeting->after),
        .ticking = strstr(greeting->text, WEIR_STORE_TICKING) != NULL,
    };
    listener->heard = greeting->after == WEIR_TIME_MIN ? listener->after : greeting->after;
    if (greeting->incarnation && may_skip(self, greeting->after) &&
        !strstr(greeting->text, WEIR_STORE_WHOLE))
        own.after = WEIR_MIN(own.after, greeting->after);
    listener->outlet = weir_outlet_new(&own);
    listener->place = weir_journal_seek(self->journal, listener->after);
    LIST_INSERT_HEAD(&self->listeners, listener, siblings);
    weir_channel_handle(channel, &handler, listener);
    weir_error why;
    if (weir_outlet_receive(listener->outlet,
                            &(weir_frame){WEIR_FRAME_GREETING, .greeting = *greeting}, &why) &&
        send_due(listener, &why))
        listener->claim = weir_claim_join(self, greeting);
    else
        weir_channel_refuse(&listener->channel, &why, false);
    if (weir_holding_is_diary(self))
        weir_outlet_destroy(&listener->outlet);
}

static void dismiss(weir_listener *listener)
{
    LIST_REMOVE(listener, siblings);
    weir_channel_close(&listener->channel);
    weir_outlet_destroy(&listener->outlet);
    weir_claim_leave(&listener->claim);
    weir_bookmark_close(&listener->place);
    free(listener);
}

void weir_audience_close(weir_holding *self)
{
    for (weir_listener *each = LIST_FIRST(&self->listeners), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        dismiss(each);
    }
}

static bool fall_behind(const weir_holding *self, weir_error *err)
{
    return self->policy.is_lossy ||
           weir_greeting_check_position(
               &(weir_greeting){.stream = self->heading.stream, .after = WEIR_TIME_MAX},
               &(weir_greeting){.incarnation = self->heading.incarnation}, err);
}

static bool push(weir_listener *listener, weir_batch *rows, weir_progress progress, weir_error *err)
{
    size_t known = rows ? weir_batch_after(rows, 0, listener->after) : 0;
    if (!rows || known == 0 || known == rows->count)
        return weir_outlet_push(listener->outlet, known ? NULL : rows, progress, err);
    weir_batch *rest = weir_batch_slice(rows, known, rows->count - known);
    bool ok = weir_outlet_push(listener->outlet, rest, progress, err);
    weir_batch_release(&rest);
    return ok;
}

/* A publisher whose leave was dropped would hold its reader's time back for ever. Those that are
 * still there join again with their next deed. */
static bool tell_of_gap(const weir_holding *self, weir_listener *listener, weir_time through,
                        weir_error *err)
{
    if (!self->policy.is_lossy || !weir_holding_is_published(self) || through <= listener->heard ||
        through == WEIR_TIME_MAX)
        return true;
    listener->heard = through;
    weir_batch *rows = weir_deed_rows(&(weir_frame){WEIR_FRAME_DEED, .deed = {WEIR_DEED_LEAVE}},
                                      WEIR_EVERY_PUBLISHER, through, &self->heading.schema);
    bool ok =
        weir_outlet_push(listener->outlet, rows, (weir_progress){through, WEIR_TIME_MAX}, err);
    weir_batch_release(&rows);
    return ok;
}

static bool pass_on(const weir_holding *self, weir_listener *listener, const weir_record *record,
                    weir_error *err)
{
    const weir_frame *frame = &record->frame;
    if (record->kind == WEIR_RECORD_HEADING)
        return tell_of_gap(self, listener, frame->greeting.after, err);
    if (record->kind == WEIR_RECORD_GAP && frame->data.progress.through > listener->after)
        return fall_behind(self, err);
    if (record->kind == WEIR_RECORD_DATA && frame->data.progress.through >= listener->after) {
        if (listener->outlet)
            return push(listener, frame->data.batch, frame->data.progress, err);
        listener->credit_bytes -= (int64_t)weir_frame_cost(frame->data.batch);
        listener->halted = false;
        weir_channel_send(listener->channel, frame);
    }
    if (record->kind != WEIR_RECORD_DEED || record->time <= listener->after)
        return true;
    listener->heard = record->time;
    weir_batch *rows =
        weir_deed_rows(frame, record->publisher, record->time, &self->heading.schema);
    bool ok = push(listener, rows, (weir_progress){record->time, WEIR_TIME_MAX}, err);
    weir_batch_release(&rows);
    return ok;
}

/* Until a damaged heading is mended, the log cannot know how much it has trimmed. */
static bool check_start(const weir_holding *self, weir_listener *listener,
                        const weir_record *heading, weir_error *err)
{
    return heading->frame.greeting.after <= listener->after || may_skip(self, listener->after) ||
           fall_behind(self, err);
}

/* At damage it reads nothing, and fails only once no good copy can be found. */
static bool read_next(weir_holding *self, weir_listener *listener, bool *read, weir_error *err)
{
    int64_t position = listener->place.position;
    if (self->mending.position == position && !self->mending.is_hopeless)
        return true;
    weir_arena *scratch = weir_arena_new();
    weir_record record;
    bool ok = *read = weir_journal_read(self->journal, &listener->place, scratch, &record, err);
    if (*read) {
        ok = listener->has_read || check_start(self, listener, &record, err);
        ok = ok && pass_on(self, listener, &record, err);
        listener->has_read = true;
        weir_frame_release(&record.frame);
    } else if (self->mending.position == position) {
        *err = self->mending.why;
    } else {
        weir_holding_suspect(self, position, err);
        ok = true;
    }
    weir_arena_destroy(&scratch);
    return ok;
}

static bool has_room(const weir_listener *listener)
{
    return listener->outlet ? weir_outlet_has_room(listener->outlet) : listener->credit_bytes > 0;
}

static bool finish_turn(const weir_holding *self, weir_listener *listener, weir_error *err)
{
    weir_journal_extent extent = weir_journal_measure(self->journal);
    int64_t position = listener->place.position;
    if (!listener->outlet) {
        if (position == extent.durable && listener->has_read && !listener->halted)
            weir_channel_send(listener->channel,
                              &(weir_frame){WEIR_FRAME_SIGNAL, .signal = {WEIR_SIGNAL_HALT, 1}});
        listener->halted = position == extent.durable && listener->has_read;
        return true;
    }
    if (position == extent.appended && weir_holding_is_hasty(self) && has_room(listener))
        weir_outlet_push(listener->outlet, NULL, self->logged.progress, err);
    else if (position == extent.durable && has_room(listener))
        weir_outlet_push(listener->outlet, NULL, self->durable.progress, err);
    weir_outlet_flush(listener->outlet);
    return send_due(listener, err);
}

static bool serve(weir_holding *self, weir_listener *listener, bool *moved, weir_error *err)
{
    weir_journal_extent extent = weir_journal_measure(self->journal);
    if (listener->place.position < extent.first_segment && !fall_behind(self, err))
        return false;
    listener->place.position = WEIR_MAX(listener->place.position, extent.first_segment);
    int64_t end = weir_holding_is_hasty(self) ? extent.written : extent.durable;
    for (int i = 0; i < RECORDS_A_TURN && listener->place.position < end && has_room(listener);
         i++) {
        bool read = false;
        if (!read_next(self, listener, &read, err))
            return false;
        if (!read)
            break;
        *moved = true;
    }
    return finish_turn(self, listener, err);
}

bool weir_audience_move(weir_holding *self)
{
    bool moved = false;
    for (weir_listener *each = LIST_FIRST(&self->listeners), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        weir_error why;
        if (each->channel && !serve(self, each, &moved, &why))
            weir_channel_refuse(&each->channel, &why, false);
        if (!each->channel)
            dismiss(each);
    }
    return moved;
}

int64_t weir_audience_position(const weir_holding *self)
{
    int64_t position = INT64_MAX;
    for (weir_listener *each = LIST_FIRST(&self->listeners); each; each = LIST_NEXT(each, siblings))
        position = WEIR_MIN(position, each->place.position);
    return position;
}

bool weir_audience_wants_ticks(const weir_holding *self)
{
    for (weir_listener *each = LIST_FIRST(&self->listeners); each; each = LIST_NEXT(each, siblings))
        if (each->ticking)
            return true;
    return false;
}

bool weir_audience_has_subscriber(const weir_holding *self)
{
    for (weir_listener *each = LIST_FIRST(&self->listeners); each; each = LIST_NEXT(each, siblings))
        if (!each->claim)
            return true;
    return false;
}
