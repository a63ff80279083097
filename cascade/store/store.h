/* cascade/store/store.h: one host's log store. It keeps streams and diaries on disk for those that
 * read them, takes the records of publishers, and keeps copies level with other stores. It belongs
 * to its transport's thread, and has one more that waits for the disk.
 *
 * A log is made by the first worker that names it, and is reset by one that names a later
 * incarnation. Names ignore case, and what precedes the first dot is the log's group. Nothing is
 * acknowledged or read before it is on the disk of every holder. */
#pragma once
#include "cascade/transport/transport.h"
#include "core/options.h"

typedef struct weir_store weir_store;

typedef struct {
    const char *folder;   /* made if need be, and locked */
    size_t segment_bytes; /* 0 for the default */
    bool takes_orders;    /* it serves nothing until it has them; otherwise it is the only holder */
    int64_t scrub_ns;     /* the rest between checks of a log, or 0 for the default */
} weir_store_options;

/* Recovers what the folder holds, and becomes the acceptor of the transport, which must outlive it.
 */
weir_store *weir_store_open(weir_transport *transport, const weir_store_options *options,
                            weir_error *err);
void weir_store_destroy(weir_store **self_p);

/* Does what can be done, for a loop that polls the transport, and sets *moved if there may be more.
 * A log that meets trouble is held up, and tried again; it fails only if the store cannot go on. */
bool weir_store_move(weir_store *self, bool *moved, weir_error *err);
/* To sleep, wait for this descriptor to be readable, but not past the deadline, a steady time. */
int weir_store_fd(const weir_store *self);
weir_time weir_store_deadline(const weir_store *self);
/* Polls the transport and moves. If that did nothing, it sleeps until there is more, the deadline
 * has come, a signal is handled or `wake_fd` (unless it is -1) is readable. */
bool weir_store_turn(weir_store *self, weir_time deadline, int wake_fd, weir_error *err);

enum { WEIR_MOST_HOLDERS = 8 };

/* How far a holder has come. It takes each step only once the first has found it level. */
typedef enum {
    WEIR_HOLDER_FILLING, /* writes do not wait for it */
    WEIR_HOLDER_JOINING, /* they do */
    WEIR_HOLDER_WHOLE,   /* it has all that was ever acknowledged, and may be made the first */
} weir_holder_standing;

/* This store's part in holding a group's logs. */
typedef struct {
    const char *group;
    uint64_t epoch;
    bool is_first; /* it serves the logs, and copies them to the followers */
    struct {
        const char *address;
        weir_holder_standing standing;
    } followers[WEIR_MOST_HOLDERS];
    size_t follower_count;
} weir_term;

/* Zeroed, it keeps all of a log. */
typedef struct {
    enum { WEIR_LOG_UNKNOWN, WEIR_LOG_WANTED, WEIR_LOG_UNWANTED } verdict;
    bool is_lossy;        /* it is read before it is synced, and drops its oldest when full */
    weir_strings readers; /* a group's name for each of its readers, which greet as GROUP/... */
} weir_log_policy;

typedef struct {
    const weir_term *terms; /* of every group that the store holds */
    size_t term_count;
    uint64_t horizon;    /* no epoch up to this one has been left out */
    int64_t limit_bytes; /* or 0 for none */
    /* It is also asked of logs that come later. An incarnation of 0 could not be read. */
    weir_log_policy (*judge)(void *context, const char *log, uint64_t incarnation,
                             weir_arena *arena);
    void *context;
} weir_orders;

/* Replaces the orders before, and deletes every log that is not wanted. */
void weir_store_obey(weir_store *self, const weir_orders *orders);
/* Whether, in that term, a follower has been brought level with the store. */
bool weir_store_has_levelled(const weir_store *self, const weir_term *term, size_t follower);

typedef struct {
    const char *name;
    int64_t bytes;
    int64_t dropped;     /* tuples of a lossy log, since the store took it up */
    const char *trouble; /* why it is held up or cannot all be read, or NULL */
} weir_log_report;
typedef WEIR_LIST(weir_log_report) weir_log_reports;

weir_log_reports weir_store_report(const weir_store *self, weir_arena *arena);
/* Returns true once after a follower has been levelled, or a log's trouble has changed. */
bool weir_store_take_news(weir_store *self);

/* How much of a log is kept for readers that come later. Zeroed, nothing is. */
typedef struct {
    bool all;
    int64_t age_ns, bytes;
} weir_retention;

/* Reads a duration, a size, WEIR_STORE_KEEP_ALL, or the empty string. */
bool weir_retention_parse(const char *text, weir_retention *out, weir_error *err);

/* What a greeting's `text` says to a store. A reader may add one of the first two to another, after
 * a space.
 */
#define WEIR_STORE_FROM_NOW "now"        /* a reader that joins wants nothing from before */
#define WEIR_STORE_WHOLE "whole"         /* or is refused unless it can have all from the start */
#define WEIR_STORE_PUBLISHED "published" /* a reader's log takes publishers */
#define WEIR_STORE_TICKING "published with time" /* and its arrival clock runs without data */
#define WEIR_STORE_DIARY "diary"                 /* a writer's log is kept until it releases it */
#define WEIR_STORE_KEEP_ALL "all"                /* one of a writer's retentions */
#define WEIR_STORE_SENT "sent "                  /* then the last deed that a publisher has sent */
