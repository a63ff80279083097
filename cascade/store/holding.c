#include "cascade/store/holding.h"

#include <stdlib.h>

#include "core/log.h"
#include "core/text.h"
#include "core/time.h"

#define RETRY_NS WEIR_SECOND
/* The least time between writes of a stream of small deeds. Each write wakes every process that
 * lies downstream, and unless the log is hasty costs a sync there and here. */
#define HASTY_PACE_NS (500 * WEIR_MICROSECOND)
#define PACE_NS (3 * WEIR_MILLISECOND)
enum { MOST_GATHERED_BYTES = 256 << 10 };
/* How long a subscriber that has lost its connection can count on finding its rows. */
#define GRACE_NS WEIR_MINUTE

/* A name may hold any character, so all but the plainest are escaped. */
static void escape(const char *name, weir_buffer *out)
{
    for (const char *at = name; *at; at++) {
        bool plain = weir_is_letter(*at) || weir_is_digit(*at) || (at > name && strchr("._-", *at));
        weir_buffer_print(out, plain ? "%c" : "%%%02X", (unsigned char)*at);
    }
}

const char *weir_holding_name_of(const char *folder, weir_arena *arena)
{
    char *name = weir_arena_alloc(arena, strlen(folder) + 1), *end = name;
    for (const char *at = folder; *at; at++) {
        bool escaped = at[0] == '%' && at[1] && at[2];
        *end++ = (char)(escaped ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
        at += escaped ? 2 : 0;
    }
    weir_buffer again = {0};
    escape(name, &again);
    bool same = strcmp(weir_buffer_string(&again), folder) == 0;
    weir_buffer_free(&again);
    return same ? name : NULL;
}

static void adopt_heading(weir_holding *self, const weir_greeting *heading)
{
    weir_arena *old = self->arena;
    self->arena = weir_arena_new();
    self->heading = weir_greeting_copy(self->arena, heading);
    weir_arena_destroy(&old);
    weir_error unread;
    if (weir_holding_is_published(self) || weir_holding_is_diary(self))
        self->retention = (weir_retention){0};
    else if (!weir_retention_parse(self->heading.text, &self->retention, &unread))
        self->retention.all = true;
}

weir_holding *weir_holding_new(weir_premises *premises, const char *name)
{
    weir_buffer path = {0};
    weir_buffer_print(&path, "%s/", premises->folder);
    escape(name, &path);
    weir_holding *self = weir_alloc(sizeof *self);
    self->premises = premises;
    self->name = weir_strdup(name);
    self->journal = weir_journal_new(weir_buffer_string(&path));
    self->policy_arena = weir_arena_new();
    weir_buffer_free(&path);
    weir_holding_retire(self);
    return self;
}

void weir_holding_retire(weir_holding *self)
{
    weir_audience_close(self);
    weir_claims_close(self);
    weir_accounts_close(self);
    weir_author_close(self);
    weir_readers_destroy(&self->readers);
    self->readers = weir_readers_new();
    adopt_heading(self, &(weir_greeting){.stream = self->name});
    self->stage = WEIR_HOLDING_UNREAD;
    self->mending = (weir_mending){.position = -1};
    self->logged = (weir_mark){0, WEIR_PROGRESS_START, WEIR_TIME_MIN, WEIR_TIME_MIN};
    self->durable = self->logged;
    self->is_syncing = self->is_rolling = self->troubled = self->is_full = false;
    self->cap = -1;
    self->careful_until = 0;
    self->floor = self->forgotten = self->released = self->retry_at = WEIR_TIME_MIN;
    self->roll_at = WEIR_TIME_MAX;
    self->now = weir_steady_time();
}

void weir_holding_destroy(weir_holding **self_p)
{
    weir_holding *self = *self_p;
    if (!self)
        return;
    weir_holding_retire(self);
    weir_readers_destroy(&self->readers);
    weir_journal_destroy(&self->journal);
    weir_arena_destroy(&self->arena);
    weir_arena_destroy(&self->policy_arena);
    free(self->trouble);
    free(self->name);
    free(self);
    *self_p = NULL;
}

void weir_holding_complain(weir_holding *self, const weir_error *why)
{
    if (why ? self->trouble && strcmp(self->trouble, why->message) == 0 : !self->trouble)
        return;
    if (why)
        weir_log(WEIR_LOG_ERROR, "\"%s\" is held up: %s", self->name, why->message);
    else
        weir_log(WEIR_LOG_INFO, "\"%s\" is no longer held up", self->name);
    free(self->trouble);
    self->trouble = why ? weir_strdup(why->message) : NULL;
    self->premises->has_news = true;
}

void weir_holding_spoil(weir_holding *self, const weir_error *why)
{
    weir_holding_retire(self);
    weir_holding_complain(self, why);
    self->retry_at = self->now + RETRY_NS;
}

void weir_holding_suspect(weir_holding *self, int64_t position, const weir_error *why)
{
    weir_mending *mending = &self->mending;
    if (mending->position < 0 || (mending->is_hopeless && mending->position != position))
        *mending = (weir_mending){.position = position, .why = *why};
}

void weir_holding_judge(weir_holding *self)
{
    const weir_orders *orders = &self->premises->orders;
    weir_arena_reset(self->policy_arena);
    self->policy = orders->judge ? orders->judge(orders->context, self->name, self->incarnation,
                                                 self->policy_arena)
                                 : (weir_log_policy){0};
}

static void replay(void *context, const weir_record *record)
{
    weir_holding *self = context;
    weir_progress *progress = &self->logged.progress;
    if (record->kind == WEIR_RECORD_HEADING) {
        adopt_heading(self, &record->frame.greeting);
        self->incarnation = self->heading.incarnation;
        progress->through = WEIR_MAX(progress->through, self->heading.after);
    } else if (record->kind == WEIR_RECORD_DATA || record->kind == WEIR_RECORD_GAP) {
        weir_progress logged = record->frame.data.progress;
        self->forgotten = record->kind == WEIR_RECORD_GAP ? logged.through : self->forgotten;
        *progress = logged.through >= progress->through ? logged : *progress;
    } else if (record->kind == WEIR_RECORD_READER) {
        weir_readers_replay(self->readers, record);
    } else {
        weir_accounts_replay(self, record);
    }
}

static bool become_copy(weir_holding *self, bool ok, const weir_error *why)
{
    if (!ok) {
        weir_holding_spoil(self, why);
        return false;
    }
    self->stage = WEIR_HOLDING_COPY;
    self->logged.recorded = self->logged.progress.through;
    self->verified = weir_journal_measure(self->journal).durable;
    self->is_following = self->is_level = false;
    weir_holding_judge(self);
    return true;
}

bool weir_holding_recover(weir_holding *self)
{
    weir_error why;
    weir_holding_retire(self);
    self->wanted_until = self->now + GRACE_NS;
    return become_copy(self, weir_journal_recover(self->journal, replay, self, &why), &why);
}

bool weir_holding_wipe(weir_holding *self, uint64_t incarnation)
{
    weir_error why;
    weir_holding_retire(self);
    self->incarnation = incarnation;
    self->wanted_until = WEIR_TIME_MIN;
    self->scrubbed = self->trim_to = self->dropped = 0;
    return become_copy(self, weir_journal_erase(self->journal, &why), &why);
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
    size_t account_count, reader_count;
    const weir_record *accounts = weir_accounts_summarise(self, scratch, &account_count);
    const weir_record *readers = weir_readers_summarise(self->readers, scratch, &reader_count);
    WEIR_LIST(weir_record) records = {0};
    WEIR_PUSH(scratch, records, heading_record(self));
    for (size_t i = 1; i < account_count; i++)
        WEIR_PUSH(scratch, records, accounts[i]);
    for (size_t i = 0; i < reader_count; i++)
        WEIR_PUSH(scratch, records, readers[i]);
    weir_frame gap = {WEIR_FRAME_DATA, .data = {NULL, {self->forgotten, WEIR_TIME_MAX}}};
    if (self->forgotten > weir_journal_measure(self->journal).after)
        WEIR_PUSH(scratch, records, (weir_record){WEIR_RECORD_GAP, .frame = gap});
    bool ok = weir_journal_roll(self->journal, records.items, records.count, err);
    weir_arena_destroy(&scratch);
    if (ok) {
        self->rolled_at = self->now;
        self->roll_at = WEIR_TIME_MAX;
    }
    return ok;
}

bool weir_holding_found(weir_holding *self, const weir_greeting *heading)
{
    adopt_heading(self, heading);
    if (weir_holding_is_diary(self))
        self->logged.progress.through = self->logged.recorded = 0; /* its numbers follow this */
    weir_error why;
    if (!roll(self, &why)) {
        weir_holding_spoil(self, &why);
        return false;
    }
    self->stage = WEIR_HOLDING_OPEN;
    return true;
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
    } else if (greeting->role == WEIR_ROLE_KEEP_PLACE) {
        weir_greeting heading = self->heading;
        weir_time now = self->logged.progress.through;
        bool joins = greeting->after == WEIR_TIME_MIN && weir_retention_is_fleeting(self);
        heading.after = joins ? now : weir_retention_start(self);
        weir_readers_accept(self->readers, &heading, now, channel, greeting);
    } else {
        weir_audience_accept(self, channel, greeting);
    }
}

/* What follows a quiet spell goes at once, and so does all that a publisher is waiting for. */
static bool is_gathering(weir_holding *self, int64_t bytes)
{
    if (!weir_holding_is_published(self) || self->is_rolling)
        return false;
    if (self->now < self->write_at && bytes < MOST_GATHERED_BYTES) {
        weir_holding_wake_at(self, self->write_at);
        return true;
    }
    self->write_at = self->now + (weir_holding_is_hasty(self) ? HASTY_PACE_NS : PACE_NS);
    return false;
}

/* Between a roll that is due and the roll, nothing new is written, so that the last segment can
 * become durable. A full disk acknowledges nothing, which holds up whoever fills the log. */
static bool write_out(weir_holding *self)
{
    weir_journal_extent before = weir_journal_measure(self->journal);
    bool rolling = before.durable == before.appended && weir_retention_wants_roll(self);
    if ((before.written == before.appended && !rolling) || self->now < self->retry_at ||
        is_gathering(self, before.appended - before.written))
        return false;
    weir_error why;
    self->troubled = !(rolling ? roll(self, &why) : weir_journal_write(self->journal, &why));
    self->retry_at = self->troubled ? self->now + RETRY_NS : WEIR_TIME_MIN;
    if (self->troubled)
        weir_holding_complain(self, &why);
    else if (!rolling)
        weir_retention_note_write(self);
    return true;
}

/* One round is under way at a time, and covers all that was written when it began. */
static void end_round(weir_holding *self, int64_t copied)
{
    int64_t synced = weir_journal_measure(self->journal).synced;
    if (!self->is_syncing || WEIR_MIN(synced, copied) < self->syncing.position)
        return;
    self->is_syncing = false;
    self->stage = WEIR_HOLDING_OPEN;
    self->durable = self->syncing;
    weir_journal_mark_durable(self->journal, self->syncing.position);
    weir_accounts_synced(self);
    if (!self->troubled && !self->mending.is_hopeless && self->now >= self->full_until)
        weir_holding_complain(self, NULL);
}

static void begin_round(weir_holding *self)
{
    weir_journal_extent extent = weir_journal_measure(self->journal);
    if (extent.durable == extent.appended)
        self->durable = self->logged;
    /* Only a round opens a log that settles, and it may have been cut back to what was durable. */
    bool is_needed = extent.durable < extent.written || self->stage == WEIR_HOLDING_SETTLING;
    if (self->is_syncing || extent.written < extent.appended || !is_needed)
        return;
    self->is_syncing = true;
    self->syncing = self->logged;
    self->syncing.position = extent.written;
    weir_accounts_prepare_sync(self);
}

static bool take_in(weir_holding *self)
{
    self->is_rolling = weir_retention_wants_roll(self);
    weir_readers_move(self->readers, self->is_rolling ? NULL : self->journal,
                      weir_journal_measure(self->journal).durable);
    if (weir_holding_is_published(self)) {
        weir_accounts_move(self, weir_audience_wants_ticks(self));
        return false;
    }
    bool dropping = weir_retention_is_fleeting(self) && self->now > self->wanted_until;
    return !self->is_rolling && weir_author_take(self, dropping);
}

bool weir_holding_serve(weir_holding *self, int64_t copied, int64_t share)
{
    if (self->stage == WEIR_HOLDING_SETTLING)
        begin_round(self);
    end_round(self, copied);
    if (self->stage == WEIR_HOLDING_SETTLING)
        return false;
    if (weir_audience_has_subscriber(self))
        self->wanted_until = self->now + GRACE_NS;
    weir_retention_move(self, share);
    bool moved = take_in(self);
    moved |= write_out(self);
    if (self->troubled)
        weir_holding_wake_at(self, self->retry_at);
    begin_round(self);
    weir_author_answer(self);
    return weir_audience_move(self) || moved;
}
