/* The first holder's end of a channel to a follower. It sends the bytes of each log as soon as they
 * are written, so that every holder syncs at the same time. */
#include "cascade/store/shelf.h"
#include "core/log.h"

enum {
    EXCERPT_BYTES = 1 << 20,
    /* The records that start a segment must arrive together. */
    FIRST_EXCERPT_BYTES = 8 << 20,
    MOST_UNSYNCED_BYTES = 16 << 20,
};

static void forget_copies(weir_mirror *self)
{
    weir_shelf *shelf = self->shelf;
    if (self->has_listed || !self->unlisted_at)
        self->unlisted_at = weir_steady_time();
    self->has_listed = false;
    self->share = -1;
    for (weir_holding *each = LIST_FIRST(&shelf->holdings); each; each = LIST_NEXT(each, siblings))
        each->copies[self->index] = (weir_copy){0};
    weir_mending_restart(shelf);
}

static void connected(void *context, weir_channel *channel)
{
    const weir_shelf *shelf = ((weir_mirror *)context)->shelf;
    weir_greeting greeting = {WEIR_ROLE_COPY, .stream = shelf->group, .epoch = shelf->epoch};
    weir_channel_send(channel, &(weir_frame){WEIR_FRAME_GREETING, .greeting = greeting});
}

/* Only a store that has just become the first can lack a log, or have an older one, by right. */
static weir_holding *adopt(weir_mirror *self, const weir_frame *have)
{
    weir_shelf *shelf = self->shelf;
    weir_holding *holding = weir_shelf_find(shelf, have->copy.log);
    if (shelf->knows_its_logs || self->standing != WEIR_HOLDER_WHOLE ||
        (holding && (!holding->incarnation || holding->incarnation >= have->copy.incarnation)))
        return holding;
    holding = holding ? holding : weir_shelf_add(shelf, have->copy.log);
    weir_holding_wipe(holding, have->copy.incarnation);
    if (holding->policy.verdict != WEIR_LOG_UNWANTED)
        return holding;
    weir_shelf_erase(holding);
    return NULL;
}

static void take_listing(weir_mirror *self, const weir_frame *have)
{
    weir_holding *holding = adopt(self, have);
    if (!holding) {
        weir_frame drop = {WEIR_FRAME_COPY, .copy = {WEIR_COPY_DROP, have->copy.log}};
        weir_channel_send(self->channel, &drop);
        return;
    }
    holding->copies[self->index] =
        (weir_copy){have->copy.incarnation, have->copy.first, have->copy.sure, have->copy.position,
                    .is_damaged = have->copy.bytes.size > 0};
}

static void take_progress(const weir_mirror *self, const weir_frame *synced)
{
    weir_holding *holding = weir_shelf_find(self->shelf, synced->copy.log);
    weir_copy *copy = holding ? &holding->copies[self->index] : NULL;
    if (copy && copy->is_started && holding->incarnation == synced->copy.incarnation) {
        copy->synced = WEIR_MIN(synced->copy.position, copy->sent);
        copy->is_level = synced->copy.sure != 0;
    }
}

static bool received(void *context, weir_channel *channel, const weir_frame *frame, weir_error *err)
{
    weir_mirror *self = context;
    if (!weir_shelf_check_copy(self->shelf, frame, err))
        return false;
    if (frame->copy.kind == WEIR_COPY_HAVE)
        take_listing(self, frame);
    else if (frame->copy.kind == WEIR_COPY_LISTED)
        self->has_listed = true;
    else if (frame->copy.kind == WEIR_COPY_SYNCED)
        take_progress(self, frame);
    else if (frame->copy.kind == WEIR_COPY_ROOM)
        self->share = frame->copy.position;
    else
        weir_mending_receive(self->shelf, channel, frame);
    return true;
}

static void lost(void *context, weir_channel *channel, const weir_error *why, bool final)
{
    (void)channel;
    if (final)
        weir_log_error(WEIR_LOG_ERROR, why);
    forget_copies(context);
}

void weir_mirror_dial(weir_mirror *self)
{
    static const weir_channel_handler handler = {connected, received, lost};
    weir_error why;
    forget_copies(self);
    self->channel =
        weir_transport_dial(self->shelf->premises->transport, self->address, &handler, self, &why);
    if (!self->channel)
        weir_log_error(WEIR_LOG_ERROR, &why);
}

void weir_mirror_hang_up(weir_mirror *self)
{
    weir_channel_close(&self->channel);
    forget_copies(self);
}

/* What a follower knows to have been durable is the same in every copy. The rest is sent again, for
 * it to compare with its own. */
static void start(weir_mirror *self, const weir_holding *holding, weir_copy *copy)
{
    weir_journal_extent extent = weir_journal_measure(holding->journal);
    bool is_ours = copy->incarnation == holding->incarnation && copy->sure <= extent.written;
    if (copy->incarnation && !is_ours) {
        weir_frame drop = weir_copy_frame(WEIR_COPY_DROP, holding, NULL);
        weir_channel_send(self->channel, &drop);
    }
    copy->sent = copy->synced = is_ours ? copy->sure : 0;
    copy->told_first = -1;
    copy->is_started = true;
}

bool weir_mirror_send(weir_mirror *self, weir_holding *holding)
{
    weir_copy *copy = &holding->copies[self->index];
    if (!self->has_listed || weir_journal_is_empty(holding->journal))
        return false;
    if (!copy->is_started)
        start(self, holding, copy);
    weir_journal_extent extent = weir_journal_measure(holding->journal);
    int64_t position = WEIR_MAX(copy->sent, extent.first_segment);
    if ((position == extent.written && copy->told_first == extent.first_segment) ||
        copy->sent - WEIR_MAX(copy->synced, extent.first_segment) >= MOST_UNSYNCED_BYTES ||
        holding->mending.position == position)
        return false;
    bool starts_segment = weir_journal_starts_segment(holding->journal, position);
    weir_excerpt excerpt;
    weir_error why;
    if (!weir_journal_excerpt(holding->journal, position,
                              starts_segment ? FIRST_EXCERPT_BYTES : EXCERPT_BYTES,
                              &self->shelf->excerpt, &excerpt, &why)) {
        weir_holding_suspect(holding, position, &why);
        return false;
    }
    copy->sent = position + (int64_t)excerpt.bytes.size;
    copy->told_first = extent.first_segment;
    weir_frame frame = weir_copy_frame(
        copy->sent == extent.written ? WEIR_COPY_TAIL : WEIR_COPY_BYTES, holding, &excerpt);
    weir_channel_send(self->channel, &frame);
    return true;
}

/* One that writes do not wait for may always be a little behind. */
void weir_mirror_review(weir_mirror *self)
{
    weir_shelf *shelf = self->shelf;
    if (self->has_levelled || !self->has_listed || !shelf->knows_its_logs)
        return;
    for (weir_holding *each = LIST_FIRST(&shelf->holdings); each;
         each = LIST_NEXT(each, siblings)) {
        const weir_copy *copy = &each->copies[self->index];
        if (each->stage != WEIR_HOLDING_OPEN || !copy->is_level ||
            (self->standing != WEIR_HOLDER_FILLING &&
             copy->synced < weir_journal_measure(each->journal).durable))
            return;
    }
    self->has_levelled = shelf->premises->has_news = true;
}
