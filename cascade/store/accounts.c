/* The publishers of a log. Each numbers its deeds, and the log remembers how far each has come, so
 * that one that sends again after a fault adds nothing twice. One with a name is remembered for
 * ever, with a tally of its tuples, so that a later process can resume it.
 *
 * A lossy log is read before it is synced, so a store may lose tuples that have been read. Their
 * publisher sends them again, and the store that takes over drops those. */
#include <stdlib.h>
#include <string.h>

#include "cascade/deed.h"
#include "cascade/names.h"
#include "cascade/store/holding.h"
#include "core/system.h"
#include "core/time.h"

enum { PUBLISHER_CREDIT_BYTES = 4 << 20 };
/* A publisher that has lost its connection holds time back for this long, in case it returns. */
#define LEAVE_NS (5 * WEIR_SECOND)
/* It is remembered for far longer than a client goes on trying. */
#define FORGET_NS (10 * WEIR_MINUTE)
#define TICK_NS (100 * WEIR_MILLISECOND)
/* Under a stream of small deeds, an answer to each would double the messages. */
#define ANSWER_NS (2 * WEIR_MILLISECOND)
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
    bool streaming; /* its last deed was not one that it waits for */
    standing logged, syncing, durable, told;
    uint64_t reserved; /* up to this many bytes, a full log does not hold it up */
    weir_channel *channel;
    /* Deeds from that channel that wait for a roll, which needs a moment with nothing unsynced. */
    struct {
        weir_arena *arena;
        WEIR_LIST(weir_frame) deeds;
        uint64_t bytes;
    } held;
    weir_time absent_since, answer_at; /* steady times */
    /* If it has said how far it had sent, when it first greeted the log since that was opened. */
    bool is_candid;
    int64_t in_doubt_through;
    /* If it has a name. */
    uint64_t owner;
    weir_claimants claimants;
    weir_tally tally;
    bool claim_unanswered;
};

static weir_account *find_account(const weir_holding *self, uint64_t id)
{
    weir_account *account = LIST_FIRST(&self->accounts);
    while (account && account->id != id)
        account = LIST_NEXT(account, siblings);
    return account;
}

static weir_account *account_of(weir_holding *self, uint64_t id)
{
    weir_account *account = find_account(self, id);
    if (!account) {
        account = weir_alloc(sizeof *account);
        *account = (weir_account){.holding = self, .id = id, .absent_since = self->now};
        LIST_INSERT_HEAD(&self->accounts, account, siblings);
    }
    return account;
}

static void forget_held(weir_account *account)
{
    for (size_t i = 0; i < account->held.deeds.count; i++)
        weir_frame_release(&account->held.deeds.items[i]);
    weir_arena_destroy(&account->held.arena);
    memset(&account->held, 0, sizeof account->held);
}

static void close_account(weir_account *account)
{
    LIST_REMOVE(account, siblings);
    forget_held(account);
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

/* A deed that says where the publisher stands, and adds nothing to that. */
static weir_frame stance(const weir_account *account, weir_deed kind)
{
    return (weir_frame){
        WEIR_FRAME_DEED,
        .deed = {kind, account->logged.number, .owner = account->owner, .tally = account->tally}};
}

static weir_account *apply(weir_holding *self, const weir_record *record)
{
    weir_account *account = account_of(self, record->publisher);
    weir_deed kind = record->frame.deed.kind;
    account->logged.number = record->frame.deed.number;
    account->streaming = kind == WEIR_DEED_RECORDS || kind == WEIR_DEED_HEARTBEAT;
    account->owner = record->frame.deed.owner;
    account->tally = record->frame.deed.tally;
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

/* What is read before it is logged never passes a ceiling that is, and after a restart nothing is
 * stamped below that. */
static void raise_ceiling(weir_holding *self, weir_time now)
{
    if (self->logged.ceiling >= now + CEILING_NS / 3 || self->troubled)
        return;
    self->logged.ceiling = now + CEILING_NS;
    weir_journal_append(self->journal,
                        &(weir_record){WEIR_RECORD_CEILING, .time = self->logged.ceiling});
}

/* Whether a reader could have the deed and the store then lose it, with no more harm than that. A
 * reader must never hear of a publisher that the next store would not see off. */
static bool may_be_hasty(const weir_account *account, const weir_record *record)
{
    weir_deed kind = record->frame.deed.kind;
    return account->is_candid && account->joined &&
           (kind == WEIR_DEED_RECORDS || kind == WEIR_DEED_HEARTBEAT) &&
           record->time <= account->holding->durable.ceiling;
}

/* After the end a publisher can still take its leave, but readers no longer hear of it. */
static void log_deed(weir_account *account, const weir_frame *deed)
{
    weir_holding *self = account->holding;
    weir_record record = {WEIR_RECORD_ACCOUNT, account->id, .frame = *deed};
    if (!has_ended(self)) {
        weir_time now = weir_wall_time();
        if (self->policy.is_lossy && account->is_candid)
            raise_ceiling(self, now);
        size_t count = deed->deed.batch ? deed->deed.batch->count : 1;
        record.kind = WEIR_RECORD_DEED;
        record.time = WEIR_MAX(WEIR_MAX(now, self->floor), self->logged.progress.through) +
                      (weir_time)count * WEIR_ARRIVAL_GAP_NS;
    }
    weir_journal_append(self->journal, &record);
    if (!may_be_hasty(account, &record))
        self->careful_until = weir_journal_measure(self->journal).appended;
    if (!apply(self, &record)->streaming)
        self->write_at = WEIR_TIME_MIN;
}

/* Logs only that the publisher has moved on. */
static void drop_deed(weir_account *account, const weir_frame *deed)
{
    weir_holding *self = account->holding;
    account->logged.number = deed->deed.number;
    weir_frame frame = stance(account, account->joined ? WEIR_DEED_JOIN : WEIR_DEED_LEAVE);
    weir_journal_append(self->journal,
                        &(weir_record){WEIR_RECORD_ACCOUNT, account->id, .frame = frame});
    self->dropped += (int64_t)deed->deed.batch->count;
    self->premises->has_news = true;
}

static bool lose_track(const weir_holding *self, weir_error *err)
{
    return weir_fail(err, "stream \"%s\" has lost track of what this publisher sent",
                     self->heading.stream);
}

static bool check_open(const weir_holding *self, weir_error *err)
{
    if (!has_ended(self))
        return true;
    weir_fail(err, "stream \"%s\" has ended", self->heading.stream);
    return weir_error_hint(err, "reset its group to start it again");
}

static bool check_credit(const weir_holding *self, uint64_t used, weir_error *err)
{
    return used < PUBLISHER_CREDIT_BYTES ||
           weir_fail(err, "a publisher of \"%s\" sent more than its credit", self->heading.stream);
}

static bool check_deed(const weir_account *account, const weir_frame *frame, weir_error *err)
{
    const weir_holding *self = account->holding;
    const char *stream = self->heading.stream;
    weir_deed kind = frame->deed.kind;
    if (frame->deed.number - 1 != account->logged.number)
        return lose_track(self, err);
    uint64_t count = frame->deed.batch && account->owner ? frame->deed.batch->count : 0;
    if (frame->deed.owner != account->owner || account->claim_unanswered ||
        frame->deed.tally.count != account->tally.count + count)
        return weir_fail(err, "a publisher of \"%s\" broke the protocol", stream);
    /* One that resumes may repeat the heartbeats that followed its last tuple. */
    if ((kind == WEIR_DEED_RECORDS || kind == WEIR_DEED_JOIN ||
         (kind == WEIR_DEED_HEARTBEAT && !account->owner)) &&
        !check_open(self, err))
        return false;
    if (!check_credit(self, account->logged.bytes - account->durable.bytes, err))
        return false;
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

static bool take_deed(weir_account *account, const weir_frame *frame, weir_error *err)
{
    if (frame->deed.number <= account->logged.number)
        return true;
    if (!check_deed(account, frame, err))
        return false;
    account->logged.bytes += weir_frame_cost(frame->deed.batch);
    if (account->holding->policy.is_lossy && frame->deed.batch &&
        frame->deed.number <= account->in_doubt_through)
        drop_deed(account, frame);
    else
        log_deed(account, frame);
    return true;
}

static bool hold_deed(weir_account *account, const weir_frame *frame, weir_error *err)
{
    if (!check_credit(account->holding, account->held.bytes, err))
        return false;
    if (!account->held.arena)
        account->held.arena = weir_arena_new();
    WEIR_PUSH(account->held.arena, account->held.deeds,
              weir_frame_copy(account->held.arena, frame));
    account->held.bytes += weir_frame_cost(frame->deed.batch);
    return true;
}

static bool received(void *context, weir_channel *channel, const weir_frame *frame, weir_error *err)
{
    (void)channel;
    weir_account *account = context;
    if (frame->kind != WEIR_FRAME_DEED || frame->deed.number < 1)
        return weir_fail(err, "a publisher broke the protocol");
    return account->holding->is_rolling || account->held.deeds.count
               ? hold_deed(account, frame, err)
               : take_deed(account, frame, err);
}

static void lost(void *context, weir_channel *channel, const weir_error *why, bool final)
{
    (void)channel, (void)why;
    weir_account *account = context;
    forget_held(account);
    weir_channel_close(&account->channel);
    account->absent_since = weir_steady_time() - (final ? LEAVE_NS : 0);
}

static void take_held(weir_account *account)
{
    weir_error why;
    for (size_t i = 0; i < account->held.deeds.count; i++) {
        if (!take_deed(account, &account->held.deeds.items[i], &why)) {
            weir_channel_refuse(&account->channel, &why, false);
            lost(account, NULL, &why, true);
        }
    }
    forget_held(account);
}

static size_t count_names(const weir_holding *self)
{
    size_t count = 0;
    for (weir_account *each = LIST_FIRST(&self->accounts); each; each = LIST_NEXT(each, siblings))
        count += each->owner != 0;
    return count;
}

static weir_account *admit_nameless(weir_holding *self, const weir_greeting *greeting)
{
    weir_account *account = account_of(self, greeting->epoch & WEIR_MOST_PUBLISHER_ID);
    if (account->logged.number == 0 && greeting->after > 0)
        account->logged.number = account->syncing.number = account->durable.number =
            greeting->after;
    size_t size = strlen(WEIR_STORE_SENT);
    if (!account->is_candid && strncmp(greeting->text, WEIR_STORE_SENT, size) == 0) {
        account->is_candid = true;
        account->in_doubt_through = strtoll(greeting->text + size, NULL, 10);
    }
    return account;
}

/* The store joins on the claimant's behalf, which logs the new owner. The answer waits until that
 * is durable, and with it all that the last owner sent. */
static void take_over(weir_account *account, const weir_greeting *greeting)
{
    weir_error why;
    weir_name_explain_taken("publisher", greeting, &why);
    weir_channel_refuse(&account->channel, &why, false);
    weir_frame joining = stance(account, WEIR_DEED_JOIN);
    joining.deed.number++;
    joining.deed.owner = greeting->epoch;
    log_deed(account, &joining);
}

static weir_account *admit_named(weir_holding *self, const weir_greeting *greeting, weir_error *err)
{
    uint64_t id = weir_deed_publisher_named(greeting->name);
    weir_account *account = find_account(self, id);
    bool claiming = strcmp(greeting->text, WEIR_NAME_CLAIM) == 0 && greeting->epoch, ok = true;
    if (!account && claiming)
        ok = weir_name_check(greeting->name, err) && check_open(self, err) &&
             weir_name_check_room("publisher", count_names(self), greeting, err);
    else if (!account)
        ok = lose_track(self, err);
    else if (!claiming && account->owner != greeting->epoch)
        ok = weir_name_explain_taken("publisher", greeting, err);
    if (!ok)
        return NULL;
    account = account_of(self, id);
    if (account->owner != greeting->epoch)
        take_over(account, greeting);
    account->claim_unanswered = claiming;
    return account;
}

static bool vet_claim(weir_holding *self, const weir_greeting *greeting, weir_channel **channel_p)
{
    weir_account *known = *greeting->name && strcmp(greeting->text, WEIR_NAME_CLAIM) == 0
                              ? find_account(self, weir_deed_publisher_named(greeting->name))
                              : NULL;
    return !known || known->owner == greeting->epoch ||
           weir_name_vet_claim(&known->claimants, greeting, channel_p);
}

void weir_accounts_accept(weir_holding *self, weir_channel *channel, const weir_greeting *greeting)
{
    static const weir_channel_handler handler = {.received = received, .lost = lost};
    if (!vet_claim(self, greeting, &channel))
        return;
    weir_frame answer = {WEIR_FRAME_GREETING, .greeting = self->heading};
    weir_error why;
    if (weir_holding_is_published(self))
        answer.greeting.schema = weir_deed_published_schema(&self->heading.schema);
    weir_account *account = NULL;
    if (weir_greeting_check(&answer.greeting, greeting, self->heading.role, 0, &why))
        account =
            *greeting->name ? admit_named(self, greeting, &why) : admit_nameless(self, greeting);
    if (!account) {
        weir_channel_refuse(&channel, &why, false);
        return;
    }
    forget_held(account);
    weir_channel_close(&account->channel);
    account->channel = channel;
    account->told.number = 0;
    weir_channel_handle(channel, &handler, account);
    answer.greeting.credit_bytes = PUBLISHER_CREDIT_BYTES;
    weir_channel_send(channel, &answer);
}

static void acknowledge(weir_account *account)
{
    if (account->told.number == account->durable.number ||
        (account->claim_unanswered && account->durable.number < account->logged.number))
        return;
    weir_holding *holding = account->holding;
    if (account->streaming && holding->now < account->answer_at &&
        account->durable.bytes - account->told.bytes < PUBLISHER_CREDIT_BYTES / 4) {
        weir_holding_wake_at(holding, account->answer_at);
        return;
    }
    account->answer_at = holding->now + ANSWER_NS;
    account->told = account->durable;
    weir_frame frame = {WEIR_FRAME_CREDIT, .credit = {0, account->told.number}};
    if (account->claim_unanswered)
        frame = stance(account, WEIR_DEED_JOIN);
    account->claim_unanswered = false;
    weir_channel_send(account->channel, &frame);
}

static void tend(weir_holding *self, weir_account *account)
{
    if (!self->is_rolling && account->held.deeds.count)
        take_held(account);
    if (account->channel) {
        /* An acknowledgement is also a publisher's credit, so holding it back holds that up. */
        if (!self->is_full || account->durable.bytes < account->reserved)
            acknowledge(account);
    } else if (!account->joined) {
        if (!account->owner && self->now >= account->absent_since + FORGET_NS)
            close_account(account);
    } else if (self->now >= account->absent_since + LEAVE_NS) {
        weir_frame leaving = stance(account, WEIR_DEED_LEAVE);
        log_deed(account, &leaving);
    } else {
        weir_holding_wake_at(self, account->absent_since + LEAVE_NS);
    }
}

/* The arrival clock's heartbeats are not logged. */
static void tick(weir_holding *self)
{
    weir_time now = weir_wall_time();
    self->tick_at = self->now + TICK_NS;
    raise_ceiling(self, now);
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

void weir_accounts_reserve(weir_holding *self, int64_t bytes)
{
    uint64_t count = 0;
    for (weir_account *each = LIST_FIRST(&self->accounts); each; each = LIST_NEXT(each, siblings))
        count += each->joined;
    for (weir_account *each = LIST_FIRST(&self->accounts); each; each = LIST_NEXT(each, siblings))
        each->reserved = each->joined ? each->logged.bytes + (uint64_t)bytes / count : 0;
}

weir_record *weir_accounts_summarise(const weir_holding *self, weir_arena *arena, size_t *count)
{
    WEIR_LIST(weir_record) records = {0};
    WEIR_PUSH(arena, records, (weir_record){0});
    if (weir_holding_is_published(self))
        WEIR_PUSH(arena, records, (weir_record){WEIR_RECORD_CEILING, .time = self->logged.ceiling});
    for (weir_account *each = LIST_FIRST(&self->accounts); each; each = LIST_NEXT(each, siblings)) {
        weir_frame frame = stance(each, each->joined ? WEIR_DEED_JOIN : WEIR_DEED_LEAVE);
        WEIR_PUSH(arena, records, (weir_record){WEIR_RECORD_ACCOUNT, each->id, .frame = frame});
    }
    *count = records.count;
    return records.items;
}
