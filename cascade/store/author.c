/* The writer of a log. It is acknowledged only through what recovery would find. */
#include <stdlib.h>

#include "cascade/link/inlet.h"
#include "cascade/store/holding.h"
#include "core/time.h"

enum {
    WRITER_CREDIT_BYTES = 4 << 20,
    /* A writer is held up once this much is on its way to the disk. */
    MOST_UNSYNCED_BYTES = 16 << 20,
};
/* A heartbeat is logged at once if its writer urges that, and otherwise when it is this old. */
#define HEARTBEAT_NS WEIR_SECOND

struct weir_author {
    weir_holding *holding;
    weir_channel *channel;
    weir_arena *arena;
    weir_greeting greeting;
    /* There is no inlet until the log is durable up to here. So the writer's epoch outlasts any
     * crash, and what it is told that the log has can never be lost. */
    int64_t answer_at;
    weir_inlet *inlet;
    weir_time heartbeat_at; /* a steady time */
    bool overdrawn;         /* its rows have met a full log, which heartbeats alone never do */
};

void weir_author_close(weir_holding *self)
{
    weir_author *author = self->author;
    if (!author)
        return;
    weir_channel_close(&author->channel);
    weir_inlet_destroy(&author->inlet);
    weir_arena_destroy(&author->arena);
    free(author);
    self->author = NULL;
}

static bool received(void *context, weir_channel *channel, const weir_frame *frame, weir_error *err)
{
    (void)channel;
    weir_author *author = context;
    weir_holding *self = author->holding;
    if (!author->inlet)
        return weir_fail(err, "the writer of \"%s\" broke the protocol", self->heading.stream);
    if (frame->kind != WEIR_FRAME_CREDIT || !weir_holding_is_diary(self))
        return weir_inlet_receive(author->inlet, frame, err);
    self->released = WEIR_MAX(self->released, frame->credit.acknowledged);
    return true;
}

static void lost(void *context, weir_channel *channel, const weir_error *why, bool final)
{
    (void)channel, (void)why, (void) final;
    weir_author_close(((weir_author *)context)->holding);
}

void weir_author_accept(weir_holding *self, weir_channel *channel, const weir_greeting *greeting)
{
    static const weir_channel_handler handler = {.received = received, .lost = lost};
    weir_error why;
    if (!weir_greeting_check(&self->heading, greeting, self->heading.role, self->heading.epoch,
                             &why)) {
        weir_channel_refuse(&channel, &why, false);
        return;
    }
    weir_author_close(self);
    weir_holding_amend(self, greeting);
    weir_author *author = self->author = weir_alloc(sizeof *author);
    *author = (weir_author){.holding = self,
                            .channel = channel,
                            .arena = weir_arena_new(),
                            .answer_at = weir_journal_measure(self->journal).appended,
                            .heartbeat_at = WEIR_TIME_MAX};
    author->greeting = weir_greeting_copy(author->arena, greeting);
    weir_channel_handle(channel, &handler, author);
}

static void log_rows(weir_holding *self, weir_record_kind kind, weir_batch *batch)
{
    weir_journal_append(
        self->journal,
        &(weir_record){kind, .frame = {WEIR_FRAME_DATA, .data = {batch, self->logged.progress}}});
    self->logged.recorded = self->logged.progress.through;
    self->author->heartbeat_at = WEIR_TIME_MAX;
    weir_retention_note_write(self);
    if (kind == WEIR_RECORD_GAP)
        self->forgotten = self->logged.recorded;
    if (batch)
        self->author->overdrawn = weir_holding_is_over_cap(self);
}

static void log_heartbeat(weir_holding *self)
{
    weir_author *author = self->author;
    bool urged = weir_inlet_take_urge(author->inlet);
    weir_time through = self->logged.progress.through;
    if (through == self->logged.recorded)
        return;
    author->heartbeat_at = WEIR_MIN(author->heartbeat_at, self->now + HEARTBEAT_NS);
    if (urged || through == WEIR_TIME_MAX || self->now >= author->heartbeat_at)
        log_rows(self, WEIR_RECORD_DATA, NULL);
    weir_holding_wake_at(self, author->heartbeat_at);
}

static bool has_room(const weir_holding *self)
{
    weir_journal_extent extent = weir_journal_measure(self->journal);
    return extent.appended - extent.durable < MOST_UNSYNCED_BYTES &&
           !weir_retention_wants_roll(self) &&
           !(self->author->overdrawn && weir_holding_is_over_cap(self) && !self->policy.is_lossy);
}

/* It stops only between instants, so that no instant is half kept, or split over two segments. */
bool weir_author_take(weir_holding *self, bool dropping)
{
    weir_inlet *inlet = self->author ? self->author->inlet : NULL;
    if (!inlet)
        return false;
    bool open = false, took = false;
    weir_batch *batch;
    for (weir_progress progress;
         (open || has_room(self)) && weir_inlet_take(inlet, &batch, &progress); took = true) {
        open = batch && batch->times[batch->count - 1] > progress.through;
        self->logged.progress = progress;
        if (batch && !dropping)
            log_rows(self, WEIR_RECORD_DATA, batch);
        else if (batch && !open)
            log_rows(self, WEIR_RECORD_GAP, NULL);
        weir_batch_release(&batch);
    }
    log_heartbeat(self);
    return took;
}

static bool greet(weir_holding *self, weir_error *err)
{
    weir_author *author = self->author;
    weir_greeting own = self->heading;
    own.epoch = 0;
    own.after = self->logged.progress.through;
    own.credit_bytes = WRITER_CREDIT_BYTES;
    author->inlet = weir_inlet_new(&own);
    return weir_inlet_receive(
        author->inlet, &(weir_frame){WEIR_FRAME_GREETING, .greeting = author->greeting}, err);
}

void weir_author_answer(weir_holding *self)
{
    weir_author *author = self->author;
    weir_error why;
    if (!author || weir_journal_measure(self->journal).durable < author->answer_at)
        return;
    if (!author->inlet && !greet(self, &why)) {
        weir_channel_refuse(&author->channel, &why, false);
        weir_author_close(self);
        return;
    }
    weir_inlet_acknowledge(author->inlet, self->durable.recorded);
    for (weir_frame frame; weir_inlet_next(author->inlet, &frame);)
        weir_channel_send(author->channel, &frame);
}
