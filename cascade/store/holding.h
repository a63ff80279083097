/* cascade/store/holding.h: one log, as a store holds it. Its parts share this state: holding.c
 * recovers and commits it, author.c takes a writer's rows, accounts.c takes publishers' deeds,
 * audience.c sends it to readers, and retention.c lets go of what nobody needs. All of it belongs
 * to the store's thread. */
#pragma once
#include <string.h>
#include <sys/queue.h>

#include "cascade/journal/journal.h"
#include "cascade/store/readers.h"
#include "cascade/store/store.h"

/* What the logs of one store share. */
typedef struct {
    weir_transport *transport;
    char *folder;
    size_t segment_bytes;
    int64_t scrub_ns;
    weir_orders orders; /* without their terms */
    int64_t share;      /* of the reserve, for each log while the store is full; otherwise -1 */
    bool has_news;
} weir_premises;

/* How far a log has come, at some step on the way to the disk. */
typedef struct {
    int64_t position;
    weir_progress progress; /* with heartbeats, which are passed on before they are written */
    weir_time recorded;     /* what recovery would find closed */
    weir_time ceiling;      /* of the arrival clock */
} weir_mark;

/* What the first holder knows of a follower's copy. Zeroed, there is none. */
typedef struct {
    uint64_t incarnation;
    int64_t first, sure, end; /* as the follower listed them */
    bool is_damaged;          /* at its end */
    bool is_started, is_level;
    int64_t sent, synced, told_first;
} weir_copy;

/* The search for a good copy of what is damaged or missing. */
typedef struct {
    int64_t position; /* or -1 */
    int64_t began_at;
    size_t peer;
    bool is_asked;
    bool is_hopeless;
    weir_time retry_at;
    weir_error why;
} weir_mending;

typedef struct weir_holding weir_holding;
typedef struct weir_account weir_account;
typedef struct weir_author weir_author;
typedef struct weir_listener weir_listener;
typedef struct weir_claim weir_claim;

struct weir_holding {
    LIST_ENTRY(weir_holding) siblings;
    weir_premises *premises;
    char *name;
    uint64_t incarnation; /* or 0 if no heading can be read */
    weir_journal *journal;
    weir_arena *policy_arena;
    weir_log_policy policy;
    enum {
        WEIR_HOLDING_UNREAD,   /* it must be recovered, at `retry_at` */
        WEIR_HOLDING_COPY,     /* it is not served */
        WEIR_HOLDING_PULLING,  /* it takes whatever more the followers have */
        WEIR_HOLDING_SETTLING, /* and waits until they have all that it does */
        WEIR_HOLDING_OPEN,
        WEIR_HOLDING_RUINED, /* its tail is damaged, and no copy is good */
    } stage;
    bool is_in_round; /* of the store's syncer */
    char *trouble;

    weir_copy copies[WEIR_MOST_HOLDERS];
    /* As a follower. */
    int64_t verified; /* up to here, its bytes are known to be the first holder's */
    int64_t trim_to, told_synced;
    bool is_following, is_level, told_level; /* it has been sent something, and the tail */

    weir_mending mending;
    int64_t scrubbed;

    /* The rest is what recovery finds, and what serving needs. */
    weir_arena *arena;
    /* Its role is that of whoever fills the log, and its text says what is kept. */
    weir_greeting heading;
    weir_retention retention;
    weir_mark logged, syncing, durable;
    bool is_syncing;
    bool is_rolling; /* a new segment is due, and whoever fills the log waits for it */
    bool troubled;   /* by a write that failed */
    int64_t cap;     /* the size that it may reach while a holder is full, or -1 */
    bool is_full;    /* it has reached that, and whoever fills it waits */
    int64_t dropped;
    int64_t careful_until; /* up to this position, even a lossy log is read only once durable */

    weir_time floor;     /* the ceiling before a restart, below which nothing is stamped */
    weir_time forgotten; /* the end of the last gap */
    weir_time released;  /* through this, a diary's writer needs nothing */

    weir_author *author;
    weir_readers *readers;
    LIST_HEAD(, weir_account) accounts;
    LIST_HEAD(, weir_listener) listeners;
    weir_claim *claims;

    /* Steady times. */
    weir_time now, wake_at;
    weir_time wanted_until; /* rows are kept until then, for a subscriber that may return */
    weir_time rolled_at, roll_at, trim_at, retry_at, tick_at, scrub_at, write_at, sync_at;
    weir_time full_until;
};

/* It starts unread. */
weir_holding *weir_holding_new(weir_premises *premises, const char *name);
void weir_holding_destroy(weir_holding **self_p);
/* The name of the log that a folder of a store holds, in the arena, or NULL if it is no log's. */
const char *weir_holding_name_of(const char *folder, weir_arena *arena);

/* Hangs up on everyone, and leaves it unread. */
void weir_holding_retire(weir_holding *self);
/* The same, after a failure of the disk, with a pause before it is recovered. */
void weir_holding_spoil(weir_holding *self, const weir_error *why);
/* Makes it a copy of what its folder holds, which may be nothing, or else spoils it. */
bool weir_holding_recover(weir_holding *self);
/* Makes it an empty copy of that incarnation, or else spoils it. */
bool weir_holding_wipe(weir_holding *self, uint64_t incarnation);
/* Opens an empty copy as a new log, or else spoils it. */
bool weir_holding_found(weir_holding *self, const weir_greeting *heading);
/* Asks for its policy again. */
void weir_holding_judge(weir_holding *self);
/* Logs and reports what troubles it, or with NULL that nothing does. */
void weir_holding_complain(weir_holding *self, const weir_error *why);
/* Starts the search for a good copy of the record at a position, unless another is under way. */
void weir_holding_suspect(weir_holding *self, int64_t position, const weir_error *why);

/* Takes a channel for a log that is open, or refuses it. */
void weir_holding_accept(weir_holding *self, weir_channel *channel, const weir_greeting *greeting);
/* Serves a log that is settling or open, and returns whether there may be more to do. `copied` is
 * how far the followers have synced it, and `share` is the least that any holder gives it. */
bool weir_holding_serve(weir_holding *self, int64_t copied, int64_t share);
/* Logs a new epoch, or a change in what is kept. */
void weir_holding_amend(weir_holding *self, const weir_greeting *writer);

static inline bool weir_holding_is_published(const weir_holding *self)
{
    return self->heading.role == WEIR_ROLE_PUBLISH;
}

static inline bool weir_holding_is_diary(const weir_holding *self)
{
    return strcmp(self->heading.text, WEIR_STORE_DIARY) == 0;
}

static inline bool weir_holding_is_served(const weir_holding *self)
{
    return self->stage == WEIR_HOLDING_SETTLING || self->stage == WEIR_HOLDING_OPEN;
}

static inline int64_t weir_holding_size(const weir_holding *self)
{
    weir_journal_extent extent = weir_journal_measure(self->journal);
    return WEIR_MAX(extent.appended - extent.first_segment, 0);
}

static inline bool weir_holding_is_over_cap(const weir_holding *self)
{
    return self->cap >= 0 && weir_holding_size(self) >= self->cap;
}

/* Whether readers are given rows before they are durable. */
static inline bool weir_holding_is_hasty(const weir_holding *self)
{
    return self->policy.is_lossy &&
           weir_journal_measure(self->journal).durable >= self->careful_until;
}

static inline void weir_holding_wake_at(weir_holding *self, weir_time time)
{
    self->wake_at = WEIR_MIN(self->wake_at, time);
}

/* author.c */
void weir_author_accept(weir_holding *self, weir_channel *channel, const weir_greeting *greeting);
/* Logs what the writer has sent, or only its times if `dropping`. Returns whether there was any. */
bool weir_author_take(weir_holding *self, bool dropping);
/* Tells the writer what is durable. */
void weir_author_answer(weir_holding *self);
void weir_author_close(weir_holding *self);

/* accounts.c */
void weir_accounts_accept(weir_holding *self, weir_channel *channel, const weir_greeting *greeting);
void weir_accounts_replay(weir_holding *self, const weir_record *record);
/* Lets go of publishers that have vanished, and runs the arrival clock if `ticking`. */
void weir_accounts_move(weir_holding *self, bool ticking);
void weir_accounts_prepare_sync(weir_holding *self);
void weir_accounts_synced(weir_holding *self);
/* Divides bytes among the publishers, which each may send though the log is full. */
void weir_accounts_reserve(weir_holding *self, int64_t bytes);
/* The records that start a segment: a place for its heading, and then the publishers' accounts. */
weir_record *weir_accounts_summarise(const weir_holding *self, weir_arena *arena, size_t *count);
void weir_accounts_close(weir_holding *self);

/* audience.c */
void weir_audience_accept(weir_holding *self, weir_channel *channel, const weir_greeting *greeting);
/* Returns whether it read anything. */
bool weir_audience_move(weir_holding *self);
/* The earliest position that a reader is at, or INT64_MAX. */
int64_t weir_audience_position(const weir_holding *self);
bool weir_audience_wants_ticks(const weir_holding *self);
/* Whether any reader is connected that the log would not otherwise keep rows for. */
bool weir_audience_has_subscriber(const weir_holding *self);
void weir_audience_close(weir_holding *self);

/* claims.c: what the readers of groups still need. */
/* Returns NULL unless the greeting is from one of those. */
weir_claim *weir_claim_join(weir_holding *self, const weir_greeting *greeting);
void weir_claim_acknowledge(weir_claim *self, uint64_t epoch, weir_time through);
void weir_claim_leave(weir_claim **self_p);
/* The time after which every row is needed, or WEIR_TIME_MAX. *group is who needs it, or NULL. */
weir_time weir_claims_needed(weir_holding *self, const char **group);
void weir_claims_close(weir_holding *self);

/* retention.c */
/* Whether rows are wanted by nobody but subscribers that are there when they come. */
bool weir_retention_is_fleeting(const weir_holding *self);
/* The time after which a reader that joins can be given every row. */
weir_time weir_retention_start(const weir_holding *self);
bool weir_retention_wants_roll(const weir_holding *self);
/* Notes that something has been written, which may have to be rolled before it can be trimmed. */
void weir_retention_note_write(weir_holding *self);
/* Trims the log, and works out whether it is full. */
void weir_retention_move(weir_holding *self, int64_t share);
