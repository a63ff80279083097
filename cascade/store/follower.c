/* A follower's end of the channel from the first holder. It makes its files the same as those of
 * the first, and says how far they are synced. */
#include <inttypes.h>

#include "cascade/store/shelf.h"

void weir_follower_offer(weir_shelf *self, weir_holding *holding)
{
    if (!self->to_first)
        return;
    weir_journal_extent extent = weir_journal_measure(holding->journal);
    const weir_error *damage = weir_journal_damage(holding->journal);
    weir_text words =
        damage ? (weir_text){damage->message, strlen(damage->message)} : (weir_text){"", 0};
    weir_frame have = weir_copy_frame(WEIR_COPY_HAVE, holding,
                                      &(weir_excerpt){extent.last_segment, extent.written, words});
    weir_channel_send(self->to_first, &have);
    holding->verified = extent.durable;
    holding->is_following = holding->is_level = holding->told_level = false;
    holding->told_synced = -1;
}

/* Whether the excerpt can be joined to the copy. After a failure, those that were already on their
 * way cannot. A copy that ends before what the first still has is of no use. */
static bool prepare(weir_holding *holding, const weir_frame *frame)
{
    int64_t position = frame->copy.position;
    bool is_same =
        holding->incarnation == frame->copy.incarnation && !weir_journal_is_empty(holding->journal);
    if (is_same && position >= weir_journal_measure(holding->journal).first_segment &&
        position <= holding->verified)
        return true;
    if (position != frame->copy.first || position != frame->copy.segment)
        return false;
    if (is_same && weir_journal_starts_segment(holding->journal, position))
        return true;
    holding->told_synced = -1;
    return weir_holding_wipe(holding, frame->copy.incarnation);
}

static void take_excerpt(weir_shelf *self, const weir_frame *frame)
{
    weir_holding *holding = weir_shelf_find(self, frame->copy.log);
    if (holding && holding->stage == WEIR_HOLDING_UNREAD)
        return;
    if (!holding)
        holding = weir_shelf_add(self, frame->copy.log);
    weir_excerpt excerpt = {frame->copy.segment, frame->copy.position, frame->copy.bytes};
    bool is_last = frame->copy.kind == WEIR_COPY_TAIL;
    weir_error why;
    if (!prepare(holding, frame))
        return;
    /* Trimming comes first, since that may be what makes room. */
    holding->trim_to = frame->copy.first;
    weir_journal_trim(holding->journal, holding->trim_to, WEIR_TIME_MAX);
    if (!weir_journal_follow(holding->journal, &excerpt, is_last, &why)) {
        weir_holding_spoil(holding, &why);
        return;
    }
    holding->verified = excerpt.position + (int64_t)excerpt.bytes.size;
    holding->is_following = true;
    holding->is_level |= is_last;
    weir_journal_mark_durable(holding->journal, WEIR_MIN(frame->copy.sure, holding->verified));
}

static bool received(void *context, weir_channel *channel, const weir_frame *frame, weir_error *err)
{
    weir_shelf *self = context;
    if (!weir_shelf_check_copy(self, frame, err))
        return false;
    if (frame->copy.kind == WEIR_COPY_BYTES || frame->copy.kind == WEIR_COPY_TAIL)
        take_excerpt(self, frame);
    else if (frame->copy.kind != WEIR_COPY_DROP)
        weir_mending_receive(self, channel, frame);
    else if (weir_shelf_find(self, frame->copy.log))
        weir_shelf_erase(weir_shelf_find(self, frame->copy.log));
    return true;
}

static void lost(void *context, weir_channel *channel, const weir_error *why, bool final)
{
    (void)channel, (void)why, (void) final;
    weir_shelf *self = context;
    weir_channel_close(&self->to_first);
    weir_mending_restart(self);
}

/* It takes the first holder's word for an epoch that its own orders have not reached. */
static bool check_epoch(const weir_shelf *self, uint64_t epoch, weir_error *err)
{
    bool is_current = epoch == self->epoch && self->is_holder && !self->is_first;
    return is_current || (epoch >= self->epoch && epoch > self->premises->orders.horizon) ||
           weir_fail(err, "the holders of group \"%s\" have changed since epoch %" PRIu64,
                     self->group, epoch);
}

static bool read_all(weir_shelf *self, weir_error *err)
{
    for (weir_holding *each = LIST_FIRST(&self->holdings); each; each = LIST_NEXT(each, siblings))
        if (each->stage == WEIR_HOLDING_UNREAD &&
            (weir_steady_time() < each->retry_at || !weir_holding_recover(each)))
            return weir_fail(err, "%s", each->trouble);
    return true;
}

void weir_follower_accept(weir_shelf *self, weir_channel *channel, const weir_greeting *greeting)
{
    static const weir_channel_handler handler = {.received = received, .lost = lost};
    weir_error why;
    bool ok = check_epoch(self, greeting->epoch, &why);
    if (ok && greeting->epoch > self->epoch) {
        weir_shelf_step_down(self);
        self->epoch = greeting->epoch;
    }
    if (!ok || !read_all(self, &why)) {
        weir_channel_refuse(&channel, &why, true);
        return;
    }
    weir_channel_close(&self->to_first);
    weir_mending_restart(self);
    weir_channel_handle(self->to_first = channel, &handler, self);
    self->told_share = -1;
    for (weir_holding *each = LIST_FIRST(&self->holdings); each; each = LIST_NEXT(each, siblings))
        weir_follower_offer(self, each);
    weir_channel_send(channel, &(weir_frame){WEIR_FRAME_COPY, .copy.kind = WEIR_COPY_LISTED});
}

void weir_follower_move(weir_shelf *self, weir_holding *holding)
{
    weir_journal_trim(holding->journal, holding->trim_to, WEIR_TIME_MAX);
    int64_t synced = WEIR_MIN(weir_journal_measure(holding->journal).synced, holding->verified);
    if (!self->to_first || !holding->is_following ||
        (synced == holding->told_synced && holding->is_level == holding->told_level))
        return;
    weir_frame frame = weir_copy_frame(WEIR_COPY_SYNCED, holding, NULL);
    frame.copy.position = holding->told_synced = synced;
    frame.copy.sure = holding->told_level = holding->is_level;
    weir_channel_send(self->to_first, &frame);
    if (holding->is_level && synced == holding->verified && !holding->mending.is_hopeless)
        weir_holding_complain(holding, NULL);
}
