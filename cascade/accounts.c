/* The publishers of a log. Each numbers its deeds, and the log remembers how far each has come, so
 * that one that sends again after a fault adds nothing twice. */
#include <stdlib.h>

#include "cascade/deed.h"
#include "cascade/holding.h"
#include "core/system.h"
#include "core/time.h"

enum { PUBLISHER_CREDIT_BYTES = 4 << 20 };
/* A publisher that has lost its connection holds time back for this long, in case it returns. */
#define LEAVE_NS (5 * WEIR_SECOND)
/* It is remembered for far longer than a client goes on trying. */
#define FORGET_NS (10 * WEIR_MINUTE)
#define TICK_NS (100 * WEIR_MILLISECOND)
#define CEILING_NS (3 * WEIR_SECOND)

typedef struct {
    int64_t number;
    uint64_t bytes;
} standing;

struct weir_account {
    LIST_ENTRY(weir_account) siblings;
    weir_holding *holding;
    uint64_t id;
    bool joined;
    standing logged, syncing, durable, told;
    weir_channel *channel;
    weir_time absent_since; /* a steady time */
};

static weir_account *account_of(weir_holding *self, uint64_t id)
{
    weir_account *account = LIST_FIRST(&self->accounts);
    while (account && account->id != id)
        account = LIST_NEXT(account, siblings);
    if (!account) {
        account = weir_alloc(sizeof *account);
        *account = (weir_account){.holding = self, .id = id, .absent_since = self->now};
        LIST_INSERT_HEAD(&self->accounts, account, siblings);
    }
    return account;
}

static void close_account(weir_account *account)
{
    LIST_REMOVE(account, siblings);
    weir_channel_close(&account->channel);
    free(account);
}

void weir_accounts_close(weir_holding *self)
{
    for (weir_account *account = LIST_FIRST(&self->accounts), *next; account; account = next) {
        next = LIST_NEXT(account, siblings);
        close_account(account);
    }
}

static bool has_ended(const weir_holding *self)
{
    return self->logged.progress.through == WEIR_TIME_MAX;
}

static weir_account *apply(weir_holding *self, const weir_record *record)
{
    weir_account *account = account_of(self, record->publisher);
    weir_deed kind = record->frame.deed.kind;
    account->logged.number = record->frame.deed.number;
    account->joined = kind != WEIR_DEED_LEAVE && kind != WEIR_DEED_END;
    if (record->kind == WEIR_RECORD_DEED) {
        self->logged.progress = kind == WEIR_DEED_END
                                    ? (weir_progress){WEIR_TIME_MAX, record->time}
                                    : (weir_progress){record->time, WEIR_TIME_MAX};
        self->logged.recorded = self->logged.progress.through;
    }
    return account;
}

void weir_accounts_replay(weir_holding *self, const weir_record *record)
{
    if (record->kind == WEIR_RECORD_CEILING) {
        self->logged.ceiling = self->floor = record->time;
        return;
    }
    weir_account *account = apply(self, record);
    account->durable = account->logged;
}

/* After the end a publisher can still take its leave, but readers no longer hear of it. */
static void log_deed(weir_holding *self, uint64_t publisher, const weir_frame *deed)
{
    weir_record record = {WEIR_RECORD_ACCOUNT, publisher, .frame = *deed};
    if (!has_ended(self)) {
        weir_time now = weir_wall_time();
        size_t count = deed->deed.batch ? deed->deed.batch->count : 1;
        record.kind = WEIR_RECORD_DEED;
        record.time = WEIR_MAX(WEIR_MAX(now, self->floor), self->logged.progress.through) +
                      (weir_time)count * WEIR_ARRIVAL_GAP_NS;
    }
    weir_journal_append(self->journal, &record);
    apply(self, &record);
}

static bool check_deed(const weir_account *account, const weir_frame *frame, weir_error *err)
{
    const weir_holding *self = account->holding;
    const char *stream = self->heading.stream;
    weir_deed kind = frame->deed.kind;
    if (frame->deed.number - 1 != account->logged.number)
        return weir_fail(err, "stream \"%s\" has lost track of what this publisher sent", stream);
    if (has_ended(self) && kind != WEIR_DEED_LEAVE && kind != WEIR_DEED_END &&
        kind != WEIR_DEED_COMMIT) {
        weir_fail(err, "stream \"%s\" has ended", stream);
        return weir_error_hint(err, "reset its group to start it again");
    }
    if (account->logged.bytes - account->durable.bytes >= PUBLISHER_CREDIT_BYTES)
        return weir_fail(err, "a publisher of \"%s\" sent more than its credit", stream);
    if (kind == WEIR_DEED_HEARTBEAT)
        return weir_deed_check_heartbeat(frame->deed.time, err);
    weir_schema published = weir_deed_published_schema(&self->heading.schema);
    size_t rows;
    return !frame->deed.batch ||
           (weir_deed_check_values(frame->deed.batch, &published, err) &&
            weir_frame_measure(frame->deed.batch, 0, &rows, err) &&
            (rows == frame->deed.batch->count ||
             weir_fail(err, "a publisher of \"%s\" sent too much in one frame", stream)));
}

static bool received(void *context, weir_channel *channel, const weir_frame *frame, weir_error *err)
{
    (void)channel;
    weir_account *account = context;
    if (frame->kind != WEIR_FRAME_DEED || frame->deed.number < 1)
        return weir_fail(err, "a publisher broke the protocol");
    if (frame->deed.number <= account->logged.number)
        return true;
    if (!check_deed(account, frame, err))
        return false;
    account->logged.bytes += weir_frame_cost(frame->deed.batch);
    log_deed(account->holding, account->id, frame);
    return true;
}

static void lost(void *context, weir_channel *channel, const weir_error *why, bool final)
{
    (void)channel, (void)why;
    weir_account *account = context;
    weir_channel_close(&account->channel);
    account->absent_since = weir_steady_time() - (final ? LEAVE_NS : 0);
}

void weir_accounts_accept(weir_holding *self, weir_channel *channel, const weir_greeting *greeting)
{
    static const weir_channel_handler handler = {.received = received, .lost = lost};
    weir_frame answer = {WEIR_FRAME_GREETING, .greeting = self->heading};
    weir_error why;
    if (weir_holding_is_published(self))
        answer.greeting.schema = weir_deed_published_schema(&self->heading.schema);
    if (!weir_greeting_check(&answer.greeting, greeting, self->heading.role, 0, &why)) {
        weir_channel_refuse(&channel, &why, false);
        return;
    }
    weir_account *account = account_of(self, greeting->epoch & WEIR_MOST_PUBLISHER_ID);
    weir_channel_close(&account->channel);
    account->channel = channel;
    account->told.number = 0;
    if (account->logged.number == 0 && greeting->after > 0)
        account->logged.number = account->syncing.number = account->durable.number =
            greeting->after;
    weir_channel_handle(channel, &handler, account);
    answer.greeting.credit_bytes = PUBLISHER_CREDIT_BYTES;
    weir_channel_send(channel, &answer);
}

static void tend(weir_holding *self, weir_account *account)
{
    if (account->channel) {
        /* An acknowledgement is also a publisher's credit, so holding it back holds that up. */
        if (account->told.number < account->durable.number && !self->is_rolling) {
            account->told = account->durable;
            weir_channel_send(account->channel, &(weir_frame){WEIR_FRAME_CREDIT,
                                                              .credit = {0, account->told.number}});
        }
    } else if (!account->joined) {
        if (self->now >= account->absent_since + FORGET_NS)
            close_account(account);
    } else if (self->now >= account->absent_since + LEAVE_NS) {
        log_deed(self, account->id,
                 &(weir_frame){WEIR_FRAME_DEED, .deed = {WEIR_DEED_LEAVE, account->logged.number}});
    } else {
        weir_holding_wake_at(self, account->absent_since + LEAVE_NS);
    }
}

/* Heartbeats are not logged. Instead the clock never passes a ceiling that is, and after a restart
 * nothing is stamped below that. */
static void tick(weir_holding *self)
{
    weir_time now = weir_wall_time();
    self->tick_at = self->now + TICK_NS;
    if (self->logged.ceiling < now + CEILING_NS / 3 && !self->troubled) {
        self->logged.ceiling = now + CEILING_NS;
        weir_journal_append(self->journal,
                            &(weir_record){WEIR_RECORD_CEILING, .time = self->logged.ceiling});
    }
    weir_time *through = &self->logged.progress.through;
    *through = WEIR_MAX(*through, WEIR_MIN(now, self->durable.ceiling));
}

void weir_accounts_move(weir_holding *self, bool ticking)
{
    for (weir_account *account = LIST_FIRST(&self->accounts), *next; account; account = next) {
        next = LIST_NEXT(account, siblings);
        tend(self, account);
    }
    if (!ticking || has_ended(self))
        return;
    if (self->now >= self->tick_at)
        tick(self);
    weir_holding_wake_at(self, self->tick_at);
}

void weir_accounts_prepare_sync(weir_holding *self)
{
    for (weir_account *each = LIST_FIRST(&self->accounts); each; each = LIST_NEXT(each, siblings))
        each->syncing = each->logged;
}

void weir_accounts_synced(weir_holding *self)
{
    for (weir_account *each = LIST_FIRST(&self->accounts); each; each = LIST_NEXT(each, siblings))
        each->durable = each->syncing;
}

weir_record *weir_accounts_summarise(const weir_holding *self, weir_arena *arena, size_t *count)
{
    WEIR_LIST(weir_record) records = {0};
    WEIR_PUSH(arena, records, (weir_record){0});
    if (weir_holding_is_published(self))
        WEIR_PUSH(arena, records, (weir_record){WEIR_RECORD_CEILING, .time = self->logged.ceiling});
    for (weir_account *each = LIST_FIRST(&self->accounts); each; each = LIST_NEXT(each, siblings)) {
        weir_deed stance = each->joined ? WEIR_DEED_JOIN : WEIR_DEED_LEAVE;
        WEIR_PUSH(arena, records,
                  (weir_record){WEIR_RECORD_ACCOUNT, each->id,
                                .frame = {WEIR_FRAME_DEED, .deed = {stance, each->logged.number}}});
    }
    *count = records.count;
    return records.items;
}
