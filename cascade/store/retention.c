/* What a log keeps, and what happens when its store is full. */
#include <inttypes.h>

#include "cascade/store/holding.h"
#include "core/log.h"
#include "core/time.h"

enum {
    /* How far past its retention a log is kept for a subscriber that is connected. */
    MOST_PINNED_BYTES = 1 << 30,
    LEAST_SEGMENT_BYTES = 4096,
    /* A diary is rolled at this size, but not more than once a second. */
    DIARY_SEGMENT_BYTES = 256 << 10,
    /* With this many, the log is being kept for someone, and small ones would only pile up. */
    MOST_TIMED_SEGMENTS = 16,
};
#define TRIM_NS (100 * WEIR_MILLISECOND)
/* How old a segment grows when no age is to be kept, and how long one is kept for a subscriber. */
#define PLAIN_AGE_NS WEIR_MINUTE
/* A log that has been full is reported so for this long, since it may be let on in small steps. */
#define FULL_NS (3 * WEIR_SECOND)

bool weir_retention_parse(const char *text, weir_retention *out, weir_error *err)
{
    *out = (weir_retention){.all = strcmp(text, WEIR_STORE_KEEP_ALL) == 0};
    int64_t amount;
    if (!*text || out->all)
        return true;
    if (weir_duration_parse((weir_text){text, strlen(text)}, &amount, err))
        out->age_ns = amount;
    else if (weir_size_parse(text, &amount, err))
        out->bytes = amount;
    return out->age_ns > 0 || out->bytes > 0 ||
           weir_fail(err, "retain \"%s\" is not a duration or a size, such as 1 day or 10 GB",
                     text);
}

static bool retains_nothing(const weir_holding *self)
{
    return !self->retention.all && !self->retention.age_ns && !self->retention.bytes;
}

/* With no orders there are no groups, but what was published is for a reader all the same. */
static bool has_unknown_readers(const weir_holding *self)
{
    return self->policy.verdict == WEIR_LOG_UNKNOWN && !weir_holding_is_diary(self) &&
           (self->premises->orders.judge || weir_holding_is_published(self));
}

bool weir_retention_is_fleeting(const weir_holding *self)
{
    return retains_nothing(self) && !weir_holding_is_diary(self) && !has_unknown_readers(self) &&
           self->policy.readers.count == 0 && !self->claims &&
           weir_readers_needed(self->readers) == WEIR_TIME_MAX;
}

weir_time weir_retention_start(const weir_holding *self)
{
    weir_time after = weir_journal_measure(self->journal).after;
    return WEIR_MAX(after, self->forgotten);
}

static int64_t segment_bytes(const weir_holding *self)
{
    int64_t most = (int64_t)self->premises->segment_bytes;
    if (self->premises->orders.limit_bytes)
        most = WEIR_MIN(most, self->premises->orders.limit_bytes / 64);
    if (self->retention.bytes)
        most = WEIR_MIN(most, self->retention.bytes / 4);
    if (weir_holding_is_diary(self) && self->now >= self->rolled_at + WEIR_SECOND)
        most = WEIR_MIN(most, DIARY_SEGMENT_BYTES);
    /* The last segment is never trimmed, so it must not be what keeps a log full. */
    return weir_holding_is_over_cap(self) ? 0 : most;
}

bool weir_retention_wants_roll(const weir_holding *self)
{
    weir_journal_extent extent = weir_journal_measure(self->journal);
    int64_t most = segment_bytes(self);
    if (self->logged.recorded == WEIR_TIME_MAX || self->roll_at == WEIR_TIME_MAX)
        return false;
    return extent.appended - extent.last_segment >= WEIR_MAX(most, LEAST_SEGMENT_BYTES) ||
           (self->now >= self->roll_at && extent.segment_count < MOST_TIMED_SEGMENTS);
}

void weir_retention_note_write(weir_holding *self)
{
    int64_t age_ns = self->retention.age_ns ? self->retention.age_ns : PLAIN_AGE_NS;
    if (self->roll_at == WEIR_TIME_MAX)
        self->roll_at = WEIR_MIN(weir_time_add(self->now, WEIR_MAX(age_ns / 4, WEIR_SECOND)),
                                 WEIR_TIME_MAX - 1);
}

/* The time after which some reader needs every row. */
static weir_time needed(weir_holding *self)
{
    if (weir_holding_is_diary(self))
        return self->released;
    const char *group;
    weir_time by_groups = weir_claims_needed(self, &group);
    weir_time by_subscribers = weir_readers_needed(self->readers);
    return has_unknown_readers(self) ? WEIR_TIME_MIN : WEIR_MIN(by_groups, by_subscribers);
}

/* Nothing is kept for a subscriber with no name once a store is full. */
static bool trim(weir_holding *self)
{
    if (self->retention.all)
        return false;
    int64_t needless = weir_journal_measure(self->journal).durable - self->retention.bytes;
    int64_t spare = self->cap < 0 || weir_holding_is_diary(self) ? MOST_PINNED_BYTES : 0;
    int64_t pinned = weir_audience_position(self);
    pinned = weir_holding_is_diary(self) ? pinned : WEIR_MAX(pinned, needless - spare);
    int64_t claimed = weir_journal_seek(self->journal, needed(self)).position;
    bool graced = spare && retains_nothing(self) && !weir_holding_is_diary(self) &&
                  !weir_holding_is_published(self) && self->now < self->wanted_until;
    int64_t age_ns = graced ? PLAIN_AGE_NS : self->retention.age_ns;
    return weir_journal_trim(self->journal, WEIR_MIN(WEIR_MIN(needless, pinned), claimed),
                             age_ns ? weir_time_add(weir_wall_time(), -age_ns) : WEIR_TIME_MAX);
}

static int64_t count_rows(const weir_record *record, weir_time after)
{
    const weir_frame *frame = &record->frame;
    if (record->kind == WEIR_RECORD_DEED && frame->deed.batch && record->time > after)
        return (int64_t)frame->deed.batch->count;
    const weir_batch *rows = record->kind == WEIR_RECORD_DATA ? frame->data.batch : NULL;
    return rows ? (int64_t)(rows->count - weir_batch_after(rows, 0, after)) : 0;
}

/* Segments end between instants, so only whole ones go. */
static bool drop_oldest(weir_holding *self)
{
    if (!weir_journal_can_trim(self->journal))
        return false;
    weir_bookmark place = {.position = weir_journal_measure(self->journal).first_segment};
    int64_t end = weir_journal_segment_end(self->journal, place.position), count = 0;
    weir_time after = needed(self);
    weir_arena *scratch = weir_arena_new();
    weir_record record;
    weir_error uncounted;
    while (after != WEIR_TIME_MAX && place.position < end &&
           weir_journal_read(self->journal, &place, scratch, &record, &uncounted)) {
        count += count_rows(&record, after);
        weir_frame_release(&record.frame);
        weir_arena_reset(scratch);
    }
    weir_arena_destroy(&scratch);
    weir_bookmark_close(&place);
    if (!weir_journal_trim(self->journal, end, WEIR_TIME_MAX))
        return false;
    if (count > 0 && self->dropped == 0)
        weir_log(WEIR_LOG_WARNING, "a store is full, so \"%s\" drops its oldest tuples",
                 self->name);
    self->dropped += count;
    return true;
}

static void explain_fullness(weir_holding *self)
{
    const char *group;
    weir_time by_group = weir_claims_needed(self, &group);
    weir_error why;
    if (weir_readers_needed(self->readers) < by_group)
        weir_fail(&why, "the subscriber \"%s\" has not committed what it keeps",
                  weir_readers_slowest(self->readers));
    else if (group && (retains_nothing(self) || by_group < self->logged.recorded) &&
             !self->retention.all)
        weir_fail(&why, "group \"%s\" has not finished with what it keeps", group);
    else
        weir_fail(&why, "its `retain` lets nothing more go");
    weir_error_prefix(&why, "a store has reached its store_size of %s",
                      weir_size_name(self->premises->orders.limit_bytes).text);
    if (!self->troubled)
        weir_holding_complain(self, &why);
}

/* When a store fills, each log may still grow by its share of the reserve, and by whatever it
 * sheds. So one that holds time back is not shut out by another that has run ahead. The same goes
 * for the publishers of one log, who divide half of its share. */
static void set_cap(weir_holding *self, int64_t share)
{
    if (share < 0 || weir_holding_is_diary(self)) {
        self->cap = -1;
    } else if (self->cap < 0) {
        self->cap = weir_holding_size(self) + share / 2;
        self->cap = WEIR_MAX(self->cap, 4 * LEAST_SEGMENT_BYTES);
        weir_accounts_reserve(self, share / 2);
    }
}

void weir_retention_move(weir_holding *self, int64_t share)
{
    set_cap(self, share);
    if (self->now < self->trim_at) {
        weir_holding_wake_at(self, self->trim_at);
    } else if (weir_journal_can_trim(self->journal) && !trim(self)) {
        self->trim_at = self->now + TRIM_NS;
    }
    bool over = weir_holding_is_over_cap(self);
    if (over && self->policy.is_lossy)
        drop_oldest(self);
    self->is_full = over && !self->policy.is_lossy && self->logged.recorded != WEIR_TIME_MAX;
    if (self->is_full) {
        if (self->now >= self->full_until)
            explain_fullness(self);
        self->full_until = self->now + FULL_NS;
    } else if (self->full_until && self->now >= self->full_until) {
        self->full_until = 0;
        if (!self->troubled && !self->mending.is_hopeless)
            weir_holding_complain(self, NULL);
    }
}
