/* cascade/journal.h: the files of one log: a folder of segments, each named by the position of its
 * first byte. Positions count bytes from the log's start. It belongs to one thread.
 *
 * A segment appears whole, with its heading, and only after the one before it is on disk. So only
 * the last can be torn, and it says all that recovery needs. */
#pragma once
#include "cascade/record.h"

typedef struct weir_journal weir_journal;

/* Is shown each record of the last segment. */
typedef void weir_replayer(void *context, const weir_record *record);

/* Makes the folder if need be. It cuts off a torn tail, and any instant that this leaves
 * unfinished, but fails if something that had reached the disk is damaged. */
weir_journal *weir_journal_open(const char *folder, weir_replayer *replay, void *context,
                                weir_error *err);
void weir_journal_destroy(weir_journal **self_p);
/* Deletes its segments, the oldest first, and its folder. It may then only be destroyed. */
void weir_journal_erase(weir_journal *self);
/* One that is empty needs a roll before anything else. */
bool weir_journal_is_empty(const weir_journal *self);

/* Adds a record, in memory. */
void weir_journal_append(weir_journal *self, const weir_record *record);
/* Hands what is in memory to the file system. After a failure it may be tried again. */
bool weir_journal_write(weir_journal *self, weir_error *err);
/* Starts a segment with these records, a heading first. All before must be on disk. After a failure
 * the journal is as it was. */
bool weir_journal_roll(weir_journal *self, const weir_record *records, size_t count,
                       weir_error *err);
/* Syncing this makes durable all that has been written. */
int weir_journal_descriptor(const weir_journal *self);
void weir_journal_mark_durable(weir_journal *self, int64_t position);

typedef struct {
    int64_t first_segment, last_segment, durable, written, appended; /* positions, in order */
    weir_time after; /* it holds what follows this time */
} weir_journal_extent;
weir_journal_extent weir_journal_measure(const weir_journal *self);

/* Deletes old segments that end by `position`, and were last written before `time` on the wall. */
void weir_journal_trim(weir_journal *self, int64_t position, weir_time time);

/* A reader's place. */
typedef struct {
    int64_t position, segment;
    int fd;
    weir_buffer bytes;
} weir_bookmark;

/* A place at or before the first record past that time. */
weir_bookmark weir_journal_seek(const weir_journal *self, weir_time after);
void weir_bookmark_close(weir_bookmark *self);
/* Reads the record at a place before `durable`, as weir_record_decode does, and moves on. */
bool weir_journal_read(const weir_journal *self, weir_bookmark *place, weir_arena *arena,
                       weir_record *out, weir_error *err);
