#include "cascade/holding.h"

#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/options.h"
#include "core/system.h"
#include "core/time.h"

enum {
    /* A diary is rolled at this size, but not more than once a second. */
    DIARY_SEGMENT_BYTES = 256 << 10,
    /* How far past its retention a log is kept for a reader that is connected. */
    MOST_PINNED_BYTES = 1 << 30,
};
/* How long a reader that has lost its connection can count on finding its rows. */
#define GRACE_NS WEIR_MINUTE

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

static bool keeps_nothing(const weir_holding *self)
{
    return !self->retention.all && !self->retention.age_ns && !self->retention.bytes;
}

/* How old a segment may grow, or 0 if age does not matter. */
static int64_t age_limit_ns(const weir_holding *self)
{
    return keeps_nothing(self) ? GRACE_NS : self->retention.age_ns;
}

static void adopt_heading(weir_holding *self, const weir_greeting *heading)
{
    weir_arena *old = self->arena;
    self->arena = weir_arena_new();
    self->heading = weir_greeting_copy(self->arena, heading);
    weir_arena_destroy(&old);
    weir_error unread;
    if (!weir_retention_parse(self->heading.text, &self->retention, &unread))
        self->retention.all = true; /* as for a diary, until its writer releases it */
}

static void replay(void *context, const weir_record *record)
{
    weir_holding *self = context;
    weir_progress *progress = &self->logged.progress;
    if (record->kind == WEIR_RECORD_HEADING) {
        adopt_heading(self, &record->frame.greeting);
        progress->through = WEIR_MAX(progress->through, self->heading.after);
    } else if (record->kind == WEIR_RECORD_DATA || record->kind == WEIR_RECORD_GAP) {
        *progress = record->frame.data.progress;
    } else {
        weir_accounts_replay(self, record);
    }
}

static weir_record heading_record(const weir_holding *self)
{
    weir_record record = {WEIR_RECORD_HEADING,
                          .frame = {WEIR_FRAME_GREETING, .greeting = self->heading}};
    record.frame.greeting.after = self->logged.recorded;
    return record;
}

static bool roll(weir_holding *self, weir_error *err)
{
    weir_arena *scratch = weir_arena_new();
    size_t count;
    weir_record *records = weir_accounts_summarise(self, scratch, &count);
    records[0] = heading_record(self);
    bool ok = weir_journal_roll(self->journal, records, count, err);
    weir_arena_destroy(&scratch);
    if (ok) {
        self->rolled_at = self->now;
        self->roll_at = WEIR_TIME_MAX;
    }
    return ok;
}

weir_holding *weir_holding_open(const char *folder, const weir_greeting *heading,
                                size_t segment_bytes, weir_error *err)
{
    weir_holding *self = weir_alloc(sizeof *self);
    self->segment_bytes = segment_bytes;
    self->logged = (weir_mark){.progress = WEIR_PROGRESS_START, .ceiling = WEIR_TIME_MIN};
    self->now = weir_steady_time();
    self->roll_at = WEIR_TIME_MAX;
    self->wanted_until = heading ? WEIR_TIME_MIN : self->now + GRACE_NS;
    self->journal = weir_journal_open(folder, replay, self, err);
    self->logged.recorded = self->logged.progress.through;
    bool ok = self->journal != NULL;
    if (ok && heading) {
        adopt_heading(self, heading);
        if (weir_holding_is_diary(self))
            self->logged.progress.through = self->logged.recorded = 0;
        ok = weir_journal_is_empty(self->journal)
                 ? roll(self, err)
                 : weir_fail(err, "\"%s\" holds an earlier log that could not be deleted", folder);
    }
    if (!ok)
        weir_holding_destroy(&self);
    else if (!weir_journal_is_empty(self->journal))
        self->durable = self->logged;
    return self;
}

void weir_holding_destroy(weir_holding **self_p)
{
    weir_holding *self = *self_p;
    if (!self)
        return;
    weir_audience_close(self);
    weir_accounts_close(self);
    weir_author_close(self);
    weir_journal_destroy(&self->journal);
    weir_arena_destroy(&self->arena);
    free(self);
    *self_p = NULL;
}

void weir_holding_amend(weir_holding *self, const weir_greeting *writer)
{
    if (writer->epoch == self->heading.epoch && strcmp(writer->text, self->heading.text) == 0)
        return;
    weir_greeting heading = self->heading;
    heading.epoch = writer->epoch;
    heading.text = writer->text;
    adopt_heading(self, &heading);
    weir_record record = heading_record(self);
    weir_journal_append(self->journal, &record);
}

void weir_holding_accept(weir_holding *self, weir_channel *channel, const weir_greeting *greeting)
{
    self->now = weir_steady_time();
    if (greeting->role == WEIR_ROLE_SEND) {
        weir_author_accept(self, channel, greeting);
    } else if (greeting->role == WEIR_ROLE_PUBLISH) {
        weir_accounts_accept(self, channel, greeting);
    } else {
        weir_greeting reader = *greeting;
        if (keeps_nothing(self) && !reader.incarnation)
            reader.text = WEIR_STORE_FROM_NOW;
        weir_audience_accept(self, channel, &reader);
    }
}

static bool wants_roll(const weir_holding *self)
{
    weir_journal_extent extent = weir_journal_measure(self->journal);
    size_t most = self->segment_bytes;
    if (weir_holding_is_diary(self) && self->now >= self->rolled_at + WEIR_SECOND)
        most = WEIR_MIN(most, (size_t)DIARY_SEGMENT_BYTES);
    if (self->retention.bytes)
        most = WEIR_MIN(most, WEIR_MAX((size_t)self->retention.bytes / 4, (size_t)4096));
    return self->logged.recorded != WEIR_TIME_MAX &&
           ((size_t)(extent.appended - extent.last_segment) >= most || self->now >= self->roll_at);
}

/* A full disk acknowledges nothing, which holds up whoever fills the log until there is room. */
static void note_outcome(weir_holding *self, bool ok, const weir_error *err)
{
    if (!ok && !self->troubled)
        weir_log(WEIR_LOG_ERROR, "stream \"%s\" is held up: %s", self->heading.stream,
                 err->message);
    else if (ok && self->troubled)
        weir_log(WEIR_LOG_INFO, "stream \"%s\" is being written again", self->heading.stream);
    self->troubled = !ok;
    self->retry_at = ok ? WEIR_TIME_MIN : self->now + WEIR_SECOND;
}

static void trim(weir_holding *self)
{
    weir_journal_extent extent = weir_journal_measure(self->journal);
    if (weir_holding_is_diary(self))
        weir_journal_trim(self->journal,
                          WEIR_MIN(weir_journal_seek(self->journal, self->released).position,
                                   weir_audience_position(self)),
                          WEIR_TIME_MAX);
    if (self->retention.all || self->now < self->trim_at)
        return;
    int64_t needless = extent.durable - self->retention.bytes;
    int64_t pinned = WEIR_MAX(weir_audience_position(self), needless - MOST_PINNED_BYTES);
    weir_time aged =
        age_limit_ns(self) ? weir_time_add(weir_wall_time(), -age_limit_ns(self)) : WEIR_TIME_MAX;
    weir_journal_trim(self->journal, WEIR_MIN(needless, pinned), aged);
    self->trim_at = self->now + WEIR_SECOND;
}

/* Between a roll that is due and the roll, nothing new is written, so that the last segment can
 * reach the disk. */
static bool write_out(weir_holding *self)
{
    weir_journal_extent before = weir_journal_measure(self->journal);
    bool rolling = before.durable == before.appended && wants_roll(self);
    if ((before.written == before.appended && !rolling) || self->now < self->retry_at)
        return false;
    weir_error err;
    note_outcome(self, rolling ? roll(self, &err) : weir_journal_write(self->journal, &err), &err);
    if (rolling)
        self->trim_at = WEIR_TIME_MIN;
    else if (self->roll_at == WEIR_TIME_MAX && age_limit_ns(self))
        self->roll_at = weir_time_add(self->now, WEIR_MAX(age_limit_ns(self) / 4, WEIR_SECOND));
    return true;
}

bool weir_holding_move(weir_holding *self, weir_time now)
{
    self->now = now;
    self->wake_at = now + 5 * WEIR_SECOND; /* for rolls and trims, which are in no hurry */
    if (!LIST_EMPTY(&self->listeners))
        self->wanted_until = now + GRACE_NS;
    self->is_rolling = wants_roll(self);
    bool moved = false;
    if (weir_holding_is_published(self))
        weir_accounts_move(self, weir_audience_wants_ticks(self));
    else if (!self->is_rolling)
        moved = weir_author_take(self, keeps_nothing(self) && now > self->wanted_until);
    moved |= write_out(self);
    if (self->troubled)
        weir_holding_wake_at(self, self->retry_at);

    weir_journal_extent extent = weir_journal_measure(self->journal);
    if (extent.durable == extent.appended)
        self->durable = self->logged;
    weir_author_answer(self);
    trim(self);
    return weir_audience_move(self) || moved;
}

bool weir_holding_prepare_sync(weir_holding *self)
{
    weir_journal_extent extent = weir_journal_measure(self->journal);
    self->is_syncing = extent.written == extent.appended && extent.durable < extent.written;
    if (self->is_syncing) {
        self->syncing = self->logged;
        self->syncing.position = extent.written;
        weir_accounts_prepare_sync(self);
    }
    return self->is_syncing;
}

void weir_holding_synced(weir_holding *self)
{
    if (!self->is_syncing)
        return;
    self->is_syncing = false;
    self->durable = self->syncing;
    weir_journal_mark_durable(self->journal, self->syncing.position);
    weir_accounts_synced(self);
}
