/* cascade/store/shelf.h: the logs of one group, at one of its holders. Its parts share this state:
 * shelf.c takes up a term and serves the logs, mirror.c is the first holder's end of a channel to a
 * follower, follower.c is the other end, and mending.c finds damage and fetches good copies. All of
 * it belongs to the store's thread. docs/storage.md gives the protocol, and why it is safe. */
#pragma once
#include "cascade/store/holding.h"

/* The kinds of WEIR_FRAME_COPY. The numbers are on the wire. */
typedef enum {
    /* From a follower. */
    WEIR_COPY_HAVE,   /* a log: `first`, `sure`, its end in `position`, and in `bytes` any damage */
    WEIR_COPY_LISTED, /* it has no other */
    WEIR_COPY_SYNCED, /* up to `position`; `sure` is 1 once it has had a TAIL */
    WEIR_COPY_ROOM,   /* its share, in `position` */
    /* From the first. */
    WEIR_COPY_BYTES, /* an excerpt; the log starts at `first`, and is durable up to `sure` */
    WEIR_COPY_TAIL,  /* the same, and the log ends with it */
    WEIR_COPY_DROP,
    /* From either. */
    WEIR_COPY_WANT,  /* the records at `position` */
    WEIR_COPY_PATCH, /* an excerpt, which is empty if it has no good copy */
} weir_copy_kind;

typedef struct weir_shelf weir_shelf;

typedef struct {
    weir_shelf *shelf;
    size_t index; /* in the shelf's mirrors, and in each log's copies */
    char *address;
    weir_holder_standing standing;
    weir_channel *channel;
    bool has_listed, has_levelled;
    weir_time unlisted_at; /* a steady time */
    int64_t share;
} weir_mirror;

struct weir_shelf {
    LIST_ENTRY(weir_shelf) siblings;
    weir_premises *premises;
    char *group;
    LIST_HEAD(, weir_holding) holdings;
    weir_buffer excerpt;

    uint64_t epoch; /* the latest that it has heard of */
    bool is_holder; /* in that epoch, by its own orders */
    bool is_first;
    bool knows_its_logs; /* as the first, it has heard what every follower that counts has */
    weir_mirror mirrors[WEIR_MOST_HOLDERS];
    size_t mirror_count;

    weir_channel *to_first;
    int64_t told_share;
};

weir_shelf *weir_shelf_new(weir_premises *premises, const char *group);
void weir_shelf_destroy(weir_shelf **self_p);
/* Takes up a term, unless it knows of a later one. With NULL it is no longer a holder. */
void weir_shelf_assign(weir_shelf *self, const weir_term *term);
/* Stops serving, and hangs up on the other holders. */
void weir_shelf_step_down(weir_shelf *self);
/* Deletes the logs that are not wanted. */
void weir_shelf_prune(weir_shelf *self);

weir_holding *weir_shelf_find(const weir_shelf *self, const char *log);
/* It starts unread. */
weir_holding *weir_shelf_add(weir_shelf *self, const char *log);
void weir_shelf_erase(weir_holding *holding);
/* Takes a channel from a writer, a reader or a publisher, or refuses it. */
void weir_shelf_accept(weir_shelf *self, weir_channel *channel, const weir_greeting *greeting);
/* Does what can be done, lowers *wake_at, and returns whether there may be more. */
bool weir_shelf_move(weir_shelf *self, weir_time now, weir_time *wake_at);

/* Checks a frame from another holder. */
bool weir_shelf_check_copy(const weir_shelf *self, const weir_frame *frame, weir_error *err);
/* A frame about a log, with the excerpt if there is one. */
weir_frame weir_copy_frame(weir_copy_kind kind, const weir_holding *holding,
                           const weir_excerpt *excerpt);

/* mirror.c */
void weir_mirror_dial(weir_mirror *self);
void weir_mirror_hang_up(weir_mirror *self);
/* Sends what the follower lacks of a log that is served, and returns whether there was any. */
bool weir_mirror_send(weir_mirror *self, weir_holding *holding);
/* Sets `has_levelled` if that has come true. */
void weir_mirror_review(weir_mirror *self);

/* follower.c */
void weir_follower_accept(weir_shelf *self, weir_channel *channel, const weir_greeting *greeting);
/* Tells the first holder what a log has, so that it sends on from there. */
void weir_follower_offer(weir_shelf *self, weir_holding *holding);
void weir_follower_move(weir_shelf *self, weir_holding *holding);

/* mending.c */
/* Has a copy take up whatever more the followers hold, before it is served. */
void weir_mending_pull(weir_holding *holding);
/* Returns whether it did anything. */
bool weir_mending_move(weir_shelf *self, weir_holding *holding);
/* Takes a WANT or a PATCH. */
void weir_mending_receive(weir_shelf *self, weir_channel *channel, const weir_frame *frame);
/* Forgets what has been asked, since a channel to another holder has changed. */
void weir_mending_restart(weir_shelf *self);
/* Checks some more of a log if that is due, and returns how many bytes. */
size_t weir_mending_scrub(weir_shelf *self, weir_holding *holding, size_t most);
