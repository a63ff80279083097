/* cascade/holding.h: one log, as a store serves it. Its parts share this state: holding.c recovers,
 * commits and trims it and takes a writer's rows, accounts.c takes publishers' deeds, and
 * audience.c sends it to readers. All of it belongs to the store's thread. */
#pragma once
#include <string.h>
#include <sys/queue.h>

#include "cascade/journal.h"
#include "cascade/line.h"
#include "cascade/store.h"

/* How far a log has come, at some step on the way to the disk. */
typedef struct {
    int64_t position;
    weir_progress progress; /* with heartbeats, which are passed on but not written */
    weir_time recorded;     /* what recovery would find closed */
    weir_time ceiling;      /* of the arrival clock */
} weir_mark;

typedef struct weir_holding weir_holding;
typedef struct weir_account weir_account;
typedef struct weir_author weir_author;
typedef struct weir_listener weir_listener;

struct weir_holding {
    LIST_ENTRY(weir_holding) siblings;
    weir_arena *arena;
    weir_journal *journal;
    /* Its role is that of whoever fills the log, and its text says what is kept. */
    weir_greeting heading;
    weir_retention retention;
    size_t segment_bytes;
    weir_mark logged, syncing, durable;
    bool is_syncing;
    bool is_rolling; /* a new segment is due, and whoever fills the log waits for it */

    weir_time floor; /* the ceiling before a restart, below which nothing is stamped */

    weir_author *author; /* NULL if it is published */
    weir_time released;  /* through this, a diary's writer needs nothing */
    LIST_HEAD(, weir_account) accounts;
    LIST_HEAD(, weir_listener) listeners;

    /* Steady times. */
    weir_time now, wake_at;
    weir_time wanted_until; /* rows are written until then, even if none is to be kept */
    weir_time rolled_at, roll_at, trim_at, retry_at, tick_at;
    bool troubled; /* by a write that failed, and has been logged */
};

/* With no heading, it recovers what the folder holds, which may be nothing: see its journal. */
weir_holding *weir_holding_open(const char *folder, const weir_greeting *heading,
                                size_t segment_bytes, weir_error *err);
void weir_holding_destroy(weir_holding **self_p);
/* Takes a channel for this log, or refuses it. */
void weir_holding_accept(weir_holding *self, weir_channel *channel, const weir_greeting *greeting);
/* Does what can be done, sets `wake_at`, and returns whether there may be more. */
bool weir_holding_move(weir_holding *self, weir_time now);
/* Returns true if its journal should be synced, after which weir_holding_synced must follow. */
bool weir_holding_prepare_sync(weir_holding *self);
void weir_holding_synced(weir_holding *self);

static inline bool weir_holding_is_published(const weir_holding *self)
{
    return self->heading.role == WEIR_ROLE_PUBLISH;
}

static inline bool weir_holding_is_diary(const weir_holding *self)
{
    return strcmp(self->heading.text, WEIR_STORE_DIARY) == 0;
}

static inline void weir_holding_wake_at(weir_holding *self, weir_time time)
{
    self->wake_at = WEIR_MIN(self->wake_at, time);
}

/* Logs a new epoch, or a change in what is kept. */
void weir_holding_amend(weir_holding *self, const weir_greeting *writer);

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
void weir_audience_close(weir_holding *self);
