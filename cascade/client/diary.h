/* cascade/client/diary.h: a log that one writer keeps for its own successors: numbered entries of
 * any bytes, held by a store like any other log. Checkpoints are kept in these, and so is input
 * that cannot be read again. A diary belongs to its transport's thread, and never blocks. */
#pragma once
#include "cascade/transport/transport.h"

typedef struct weir_diary weir_diary;

typedef struct {
    const char *name; /* GROUP.#ANYTHING */
    uint64_t incarnation;
    uint64_t epoch; /* opening it shuts out every writer with an older one */
    bool read_only; /* for one that nobody writes any more; it shuts out nobody */
} weir_diary_options;

weir_diary *weir_diary_new(weir_transport *transport, const weir_diary_options *options);
void weir_diary_destroy(weir_diary **self_p);
/* Says where its store is, or with NULL that it is nowhere. Moving loses nothing. */
bool weir_diary_locate(weir_diary *self, const char *address, weir_error *err);
/* Sends what is due. It fails if a later writer has taken over, or the log is damaged for good. */
bool weir_diary_move(weir_diary *self, bool *moved, weir_error *err);
/* If its store holds it up, appends words to follow "waiting for" and returns true. */
bool weir_diary_waiting_for(const weir_diary *self, weir_buffer *out);

/* Whether it knows what earlier writers left. The calls below need that. */
bool weir_diary_is_open(const weir_diary *self);

/* Gives the next of the entries that it was opened with, or returns false if none has come. The
 * bytes last until the next call. Only a few are fetched ahead. Some released ones may come first.
 */
bool weir_diary_read(weir_diary *self, int64_t *number, weir_text *bytes);
/* Whether all of those have been given. A read that returns false is what finds that out. */
bool weir_diary_is_read(const weir_diary *self);

/* Copies an entry of any size, which is kept whole or not at all, and returns its number. Numbers
 * are positive, and rise. */
int64_t weir_diary_append(weir_diary *self, weir_text bytes);
/* The bytes that have been appended and are not yet durable. */
size_t weir_diary_backlog(const weir_diary *self);
/* The number through which entries are on the disk of every holder, or 0. */
int64_t weir_diary_durable(const weir_diary *self);
/* Lets the store forget the entries before that one. */
void weir_diary_release(weir_diary *self, int64_t number);
