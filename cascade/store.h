/* cascade/store.h: one host's log store. It keeps streams on disk for the groups and subscribers
 * that read them, and takes the records of publishers. It belongs to its transport's thread, and
 * has one more that waits for the disk.
 *
 * It needs no registry. A log is made by the first worker that names it, and is reset by one that
 * names a later incarnation. Names ignore case. Nothing is acknowledged or read before it is on
 * disk. */
#pragma once
#include "cascade/transport.h"

typedef struct weir_store weir_store;

typedef struct {
    const char *folder;   /* made if need be, and locked */
    size_t segment_bytes; /* 0 for the default */
} weir_store_options;

/* Recovers what the folder holds, and becomes the acceptor of the transport, which must outlive it.
 */
weir_store *weir_store_open(weir_transport *transport, const weir_store_options *options,
                            weir_error *err);
void weir_store_destroy(weir_store **self_p);

/* Does what can be done, for a loop that polls the transport, and sets *moved if there may be more.
 * It fails only if the store cannot go on. */
bool weir_store_move(weir_store *self, bool *moved, weir_error *err);
/* To sleep, wait for this descriptor to be readable, but not past the deadline, a steady time. */
int weir_store_fd(const weir_store *self);
weir_time weir_store_deadline(const weir_store *self);

/* Polls the transport and does what can be done. If that was nothing, it sleeps until there is
 * more, the deadline (a weir_steady_time) has come, a signal is handled or `wake_fd` (unless it is
 * -1) is readable. It fails only if the disk cannot be trusted, and the process must then end. */
bool weir_store_turn(weir_store *self, weir_time deadline, int wake_fd, weir_error *err);

/* Deletes every log that is not wanted. A heading has its name, incarnation and writer's epoch. */
void weir_store_prune(weir_store *self, bool (*wanted)(void *context, const weir_greeting *heading),
                      void *context);

/* How much of a log is kept for readers that come later. Zeroed, nothing is. */
typedef struct {
    bool all;
    int64_t age_ns, bytes;
} weir_retention;

/* Reads a duration, a size, WEIR_STORE_KEEP_ALL, or the empty string. */
bool weir_retention_parse(const char *text, weir_retention *out, weir_error *err);

/* What a greeting's `text` says to a store. A reader may add the first to another, after a space.
 */
#define WEIR_STORE_FROM_NOW "now"                /* a reader that joins wants nothing from before */
#define WEIR_STORE_PUBLISHED "published"         /* a reader's log takes publishers */
#define WEIR_STORE_TICKING "published with time" /* and its arrival clock runs without data */
#define WEIR_STORE_DIARY "diary"                 /* a writer's log is kept until it releases it */
#define WEIR_STORE_KEEP_ALL "all"                /* one of a writer's retentions */
