/* cascade/store/readers.h: the named subscribers of one log, as its store knows them. Each commits
 * where it stands on a channel of its own, and reads like any other subscriber. All that lasts is
 * in the log's records, so it goes wherever the log is copied. It belongs to the store's thread. */
#pragma once
#include "cascade/journal/journal.h"
#include "cascade/transport/transport.h"

typedef struct weir_readers weir_readers;

weir_readers *weir_readers_new(void);
void weir_readers_destroy(weir_readers **self_p);

/* Takes a channel with WEIR_ROLE_KEEP_PLACE, or refuses it. The heading is the log's, but its
 * `after` is that of what a reader could still be given. `now` is how far the log has come. */
void weir_readers_accept(weir_readers *self, const weir_greeting *heading, weir_time now,
                         weir_channel *channel, const weir_greeting *greeting);
/* Appends what has changed, unless the journal is NULL for now, and confirms what lies before the
 * position `durable`. The journal must not be inside an instant. */
void weir_readers_move(weir_readers *self, weir_journal *journal, int64_t durable);
/* The log must keep every row after this time, which is WEIR_TIME_MAX if it has no subscriber. */
weir_time weir_readers_needed(const weir_readers *self);
/* The name of the one that needs that, or NULL. */
const char *weir_readers_slowest(const weir_readers *self);

/* Takes a WEIR_RECORD_READER. */
void weir_readers_replay(weir_readers *self, const weir_record *record);
/* The records that a new segment must start with. */
weir_record *weir_readers_summarise(const weir_readers *self, weir_arena *arena, size_t *count);
