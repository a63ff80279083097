/* Finding damage, and fetching good records from the other holders. A store that becomes the first
 * uses the same means to take up the longest tail, since a tail that is damaged can look torn. */
#include "cascade/store/shelf.h"
#include "core/log.h"
#include "core/time.h"

enum { PATCH_BYTES = 8 << 20 };
/* Someone may have restored the file meanwhile. */
#define RETRY_NS (5 * WEIR_SECOND)

static bool is_pulling(const weir_holding *holding)
{
    return holding->stage == WEIR_HOLDING_PULLING;
}

void weir_mending_pull(weir_holding *holding)
{
    holding->stage = WEIR_HOLDING_PULLING;
    int64_t end = weir_journal_measure(holding->journal).written;
    holding->mending = (weir_mending){.position = end, .began_at = end};
}

void weir_mending_restart(weir_shelf *self)
{
    for (weir_holding *each = LIST_FIRST(&self->holdings); each; each = LIST_NEXT(each, siblings)) {
        if (is_pulling(each) && each->mending.position != each->mending.began_at)
            weir_holding_retire(each);
        else if (is_pulling(each))
            each->stage = WEIR_HOLDING_COPY;
        if (each->stage == WEIR_HOLDING_COPY && self->is_first)
            each->mending.position = -1;
        each->mending.is_asked = false;
        each->mending.peer = 0;
    }
}

static bool is_alike(const weir_shelf *self, const weir_holding *holding, size_t peer)
{
    uint64_t theirs = holding->copies[peer].incarnation;
    return self->mirrors[peer].standing == WEIR_HOLDER_WHOLE &&
           (theirs == holding->incarnation || !holding->incarnation);
}

/* Moves on to a holder that may have what is wanted, and returns false if none is left. Its channel
 * is NULL until it can be asked. */
static bool find_peer(const weir_shelf *self, weir_holding *holding, weir_channel **channel)
{
    weir_mending *mending = &holding->mending;
    *channel = self->to_first;
    if (!self->is_first)
        return mending->peer == 0;
    for (; mending->peer < self->mirror_count; mending->peer++) {
        const weir_mirror *mirror = &self->mirrors[mending->peer];
        const weir_copy *copy = &holding->copies[mending->peer];
        *channel = mirror->has_listed ? mirror->channel : NULL;
        if (is_pulling(holding) ? is_alike(self, holding, mending->peer) &&
                                      (copy->end > mending->began_at || copy->is_damaged)
                                : mirror->standing == WEIR_HOLDER_WHOLE || copy->is_level)
            return true;
    }
    return false;
}

static void give_up(weir_holding *holding)
{
    weir_mending *mending = &holding->mending;
    weir_error *why = &mending->why;
    if (!why->hint[0]) {
        weir_error cause = *why;
        weir_fail(why, "%s, and there is no good copy", cause.message);
        weir_error_hint(why, "restore the file, or %sreset the group",
                        holding->incarnation ? "" : "delete its folder and ");
    }
    mending->is_hopeless = true;
    mending->retry_at = holding->now + RETRY_NS;
    weir_holding_complain(holding, why);
}

/* A follower that is damaged further on, or sure of more, shows that this tail was not just torn.
 * With no follower to compare, it goes by what it remembers having synced. */
static bool check_tail(const weir_shelf *self, const weir_holding *holding, weir_error *err)
{
    const weir_error *damage = weir_journal_damage(holding->journal);
    if (damage)
        return weir_fail(err, "%s", damage->message);
    int64_t end = weir_journal_measure(holding->journal).written;
    bool is_whole = !weir_journal_has_shrunk(holding->journal);
    for (size_t i = 0; i < self->mirror_count; i++) {
        const weir_copy *copy = &holding->copies[i];
        if (!is_alike(self, holding, i))
            continue;
        if (copy->sure > end || (copy->is_damaged && copy->end >= end))
            return weir_journal_explain_end(holding->journal, err);
        is_whole = true;
    }
    return is_whole || weir_journal_explain_end(holding->journal, err);
}

static void finish_pull(const weir_shelf *self, weir_holding *holding)
{
    if (check_tail(self, holding, &holding->mending.why)) {
        weir_journal_accept_end(holding->journal);
        holding->stage = WEIR_HOLDING_SETTLING;
        holding->mending.position = -1;
    } else {
        holding->stage = WEIR_HOLDING_RUINED;
        give_up(holding);
    }
}

static void mended(weir_holding *holding)
{
    if (holding->mending.is_hopeless || holding->mending.why.hint[0])
        weir_holding_complain(holding, NULL);
    holding->mending = (weir_mending){.position = -1};
}

/* It may have been trimmed, or restored, or have failed to be read for some passing reason. */
static bool has_healed(const weir_holding *holding)
{
    weir_bookmark place = {.position = holding->mending.position};
    weir_journal_extent extent = weir_journal_measure(holding->journal);
    if (place.position < extent.first_segment || place.position >= extent.written)
        return true;
    weir_arena *arena = weir_arena_new();
    weir_record record;
    weir_error still;
    bool readable = weir_journal_read(holding->journal, &place, arena, &record, &still);
    if (readable)
        weir_frame_release(&record.frame);
    weir_arena_destroy(&arena);
    weir_bookmark_close(&place);
    return readable;
}

static bool try_again(weir_holding *holding)
{
    weir_mending *mending = &holding->mending;
    if (holding->now < mending->retry_at)
        return false;
    if (holding->stage == WEIR_HOLDING_RUINED) {
        weir_holding_retire(holding);
        return true;
    }
    mending->is_hopeless = false;
    mending->peer = 0;
    return true;
}

static void ask(weir_holding *holding, weir_channel *channel)
{
    weir_mending *mending = &holding->mending;
    int64_t first = holding->copies[mending->peer].first;
    if (is_pulling(holding) && mending->position < first) {
        size_t peer = mending->peer;
        if (!weir_holding_wipe(holding, holding->copies[peer].incarnation))
            return;
        holding->stage = WEIR_HOLDING_PULLING;
        *mending = (weir_mending){.position = first, .began_at = first, .peer = peer};
    }
    weir_frame want = weir_copy_frame(WEIR_COPY_WANT, holding, NULL);
    want.copy.position = mending->position;
    weir_channel_send(channel, &want);
    mending->is_asked = true;
}

bool weir_mending_move(weir_shelf *self, weir_holding *holding)
{
    weir_mending *mending = &holding->mending;
    if (mending->position < 0 || mending->is_asked)
        return false;
    if (mending->is_hopeless)
        return try_again(holding);
    weir_channel *channel;
    bool has_peer = find_peer(self, holding, &channel);
    if (has_peer && !channel)
        return false;
    if (!is_pulling(holding) && has_healed(holding))
        mended(holding);
    else if (has_peer)
        ask(holding, channel);
    else if (is_pulling(holding))
        finish_pull(self, holding);
    else
        give_up(holding);
    return true;
}

static void lend(weir_shelf *self, weir_channel *channel, const weir_holding *holding,
                 const weir_frame *want)
{
    weir_frame patch = *want;
    patch.copy.kind = WEIR_COPY_PATCH;
    patch.copy.bytes = (weir_text){"", 0};
    weir_excerpt excerpt;
    weir_error lacking; /* which its own scrub will find */
    if (holding && holding->stage != WEIR_HOLDING_UNREAD &&
        (holding->incarnation == want->copy.incarnation || !want->copy.incarnation) &&
        weir_journal_excerpt(holding->journal, want->copy.position, PATCH_BYTES, &self->excerpt,
                             &excerpt, &lacking)) {
        patch.copy.segment = excerpt.segment;
        patch.copy.bytes = excerpt.bytes;
    }
    weir_channel_send(channel, &patch);
}

/* A follower has no more to give. If the log has grown, the others may now have something. */
static void end_pull_from_peer(weir_holding *holding)
{
    weir_mending before = holding->mending;
    if (before.position > before.began_at && !weir_holding_recover(holding))
        return;
    weir_mending_pull(holding);
    holding->mending.peer = holding->mending.position > before.began_at ? 0 : before.peer + 1;
}

static void take_patch(weir_holding *holding, weir_excerpt excerpt)
{
    weir_mending *mending = &holding->mending;
    mending->is_asked = false;
    if (excerpt.bytes.size == 0) {
        if (is_pulling(holding))
            end_pull_from_peer(holding);
        else
            mending->peer++;
        return;
    }
    if (!is_pulling(holding)) {
        if (has_healed(holding))
            return;
        int64_t room =
            weir_journal_segment_end(holding->journal, excerpt.position) - excerpt.position;
        excerpt.bytes.size = WEIR_MIN(excerpt.bytes.size, (size_t)room);
    }
    weir_error why;
    if (!weir_journal_patch(holding->journal, &excerpt, &why)) {
        weir_holding_spoil(holding, &why);
    } else if (is_pulling(holding)) {
        const weir_error *damage = weir_journal_damage(holding->journal);
        if (damage && mending->position == mending->began_at)
            weir_log(WEIR_LOG_WARNING, "%s: repairing it from a copy", damage->message);
        mending->position += (int64_t)excerpt.bytes.size;
    } else {
        weir_log(WEIR_LOG_WARNING, "%s: repaired it from a copy", mending->why.message);
        mending->peer++; /* in case that has not healed it */
    }
}

void weir_mending_receive(weir_shelf *self, weir_channel *channel, const weir_frame *frame)
{
    weir_holding *holding = weir_shelf_find(self, frame->copy.log);
    if (frame->copy.kind == WEIR_COPY_WANT)
        lend(self, channel, holding, frame);
    else if (frame->copy.kind == WEIR_COPY_PATCH && holding && holding->mending.is_asked &&
             holding->mending.position == frame->copy.position &&
             holding->incarnation == frame->copy.incarnation)
        take_patch(holding,
                   (weir_excerpt){frame->copy.segment, frame->copy.position, frame->copy.bytes});
}

size_t weir_mending_scrub(weir_shelf *self, weir_holding *holding, size_t most)
{
    bool is_steady = holding->stage == WEIR_HOLDING_OPEN || (self->to_first && holding->is_level);
    weir_mending *mending = &holding->mending;
    if (!is_steady || holding->stage == WEIR_HOLDING_UNREAD || holding->now < holding->scrub_at ||
        (mending->position >= 0 && !mending->is_hopeless))
        return 0;
    weir_journal_extent extent = weir_journal_measure(holding->journal);
    int64_t position = WEIR_MAX(holding->scrubbed, extent.first_segment);
    weir_excerpt excerpt;
    weir_error why;
    if (position >= extent.written) {
        holding->scrubbed = 0;
        holding->scrub_at = holding->now + self->premises->scrub_ns;
        return 0;
    }
    if (weir_journal_excerpt(holding->journal, position, most, &self->excerpt, &excerpt, &why)) {
        holding->scrubbed = position + (int64_t)excerpt.bytes.size;
        return excerpt.bytes.size;
    }
    if (mending->position == position)
        holding->scrubbed = weir_journal_segment_end(holding->journal, position);
    else
        weir_holding_suspect(holding, position, &why);
    return 1;
}
