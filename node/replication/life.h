/* node/replication/life.h: the life cycle of one table of one subscription, as a state machine.
 *
 *     IDLE -> JOINING -> QUEUED -> LOADING -> LOADED -> CATCHING_UP -> DISTRIBUTING
 *                           `-------- with no load --------^
 *
 * The queue is the slot itself, which is held back to `from` until the table is distributed. A
 * marker is a place in the source's log that a commit has made durable. */
#pragma once
#include "node/replication/pgoutput.h"

/* The numbers are stored. */
typedef enum {
    WEIR_PHASE_IDLE,
    WEIR_PHASE_JOINING, /* it is published, but transactions that began before may not know */
    WEIR_PHASE_QUEUED,
    WEIR_PHASE_LOADING,
    WEIR_PHASE_LOADED,
    WEIR_PHASE_CATCHING_UP, /* with the changes before the last marker */
    WEIR_PHASE_DISTRIBUTING,
} weir_phase;

const char *weir_phase_name(weir_phase phase);

/* How far the user wants it to go. */
typedef struct {
    weir_phase phase; /* IDLE, QUEUED, LOADED or DISTRIBUTING */
    bool loads;       /* otherwise the target was filled by other means, while it was queued */
} weir_goal;

typedef struct {
    weir_phase phase;
    weir_lsn from;         /* commits before it have been given, or are not wanted */
    weir_lsn first_marker; /* it was queued */
    weir_lsn last_marker;  /* no later commit is in the load */
    bool loaded;
    /* The load may hold some of the changes between the markers, so those are upserts. That is so
     * unless it was read from one snapshot, which tells exactly which it holds. */
    bool blurred;
    bool stale; /* it is being loaded again, and the target must not be seen until it has been */
} weir_life;

typedef enum {
    WEIR_LIFE_JOIN,    /* it has been published, and the log is read up to `read` */
    WEIR_LIFE_QUEUE,   /* every transaction from before that has ended; `marker` */
    WEIR_LIFE_LOAD,    /* its rows are read from the first, in a snapshot from before `marker` */
    WEIR_LIFE_RESUME,  /* the rest of them are, in another */
    WEIR_LIFE_FINISH,  /* they have all been given */
    WEIR_LIFE_RELEASE, /* its queue is to be read; `read` and `marker` */
    WEIR_LIFE_READ,    /* the log is read up to `read` */
    WEIR_LIFE_RELOAD,  /* its changes no longer suffice to keep the target right */
    WEIR_LIFE_NONE,
} weir_life_event_kind;

typedef struct {
    weir_life_event_kind kind;
    weir_lsn read, marker;
} weir_life_event;

/* The event that the driver should bring about next: JOIN, QUEUE, LOAD, RESUME, RELEASE or NONE. */
weir_life_event_kind weir_life_wants(const weir_life *self, weir_goal goal);
void weir_life_step(weir_life *self, weir_life_event event);

/* Whether it takes the changes of a commit at that place, unless its load holds them. */
bool weir_life_takes(const weir_life *self, weir_lsn commit);
/* Whether the instant must stay open, since its table does not yet agree with the others. */
bool weir_life_is_unsettled(const weir_life *self, weir_goal goal);
/* Whether it keeps the slot from passing `from`. */
bool weir_life_holds_slot(const weir_life *self);
