/* cascade/journal/journal.h: the files of one log: a folder of segments, each named by the position
 * of its first byte. Positions count bytes from the log's start, and every copy of a log has the
 * same bytes at the same positions. It belongs to one thread.
 *
 * A segment gets its name only once its first records are on disk, and is begun only once the one
 * before it is durable. So only the last can be torn, and it says all that recovery needs. */
#pragma once
#include "cascade/journal/record.h"
#include "core/disk.h"

typedef struct weir_journal weir_journal;

/* Touches no file. It is empty until it is recovered or rolled. */
weir_journal *weir_journal_new(const char *folder);
void weir_journal_destroy(weir_journal **self_p);
/* Deletes its segments and its folder, which leaves it empty. */
bool weir_journal_erase(weir_journal *self, weir_error *err);
bool weir_journal_is_empty(const weir_journal *self);

typedef struct {
    int64_t first_segment, last_segment;
    int64_t durable; /* on the disk of every holder */
    int64_t synced;  /* on this one's */
    int64_t written, appended;
    weir_time after; /* it holds what follows this time */
    size_t segment_count;
} weir_journal_extent;
weir_journal_extent weir_journal_measure(const weir_journal *self);

/* Is shown the first heading that can be read, and each record of the last segment. */
typedef void weir_replayer(void *context, const weir_record *record);

/* Forgets what is in memory, and reads the folder. It cuts off a torn tail, and any instant that
 * this leaves unfinished. It must follow a sync that failed, and may itself be tried again. */
bool weir_journal_recover(weir_journal *self, weir_replayer *replay, void *context,
                          weir_error *err);
/* If recovery stopped at something that had been durable, says so. Nothing was then cut off, and
 * nothing may be appended. */
const weir_error *weir_journal_damage(const weir_journal *self);
/* Whether it lacks something that this process had synced, so that what recovery cut off was not
 * torn. That holds until its end is accepted, for which another copy must vouch. */
bool weir_journal_has_shrunk(const weir_journal *self);
void weir_journal_accept_end(weir_journal *self);

/* Says that it should not end where it does, and returns false. */
bool weir_journal_explain_end(const weir_journal *self, weir_error *err);

/* Adds a record, which counts for nothing until it is written. */
void weir_journal_append(weir_journal *self, const weir_record *record);
/* Hands what is in memory to the file system. After a failure it may be tried again. */
bool weir_journal_write(weir_journal *self, weir_error *err);
/* Starts a segment with these records, a heading first. All before must be durable. After a failure
 * the journal is as it was. */
bool weir_journal_roll(weir_journal *self, const weir_record *records, size_t count,
                       weir_error *err);
/* Whether it has a segment to spare, and the last that it trimmed is gone from the disk. That order
 * is kept so that no crash leaves a hole. */
bool weir_journal_can_trim(const weir_journal *self);
/* Deletes the oldest segment if it can, and it ends by `position`, and was last written before
 * `time` on the wall. */
bool weir_journal_trim(weir_journal *self, int64_t position, weir_time time);

bool weir_journal_wants_sync(const weir_journal *self);
/* Puts it in the syncer's next round. If that succeeds, weir_journal_end_sync must follow. */
bool weir_journal_begin_sync(weir_journal *self, weir_disk_syncer *syncer, weir_error *err);
bool weir_journal_end_sync(weir_journal *self, weir_error *err);
/* Waits for the disk. */
bool weir_journal_sync(weir_journal *self, weir_error *err);
void weir_journal_mark_durable(weir_journal *self, int64_t position);

/* A reader's place. */
typedef struct {
    int64_t position, segment;
    weir_file *file;
    weir_buffer bytes;
} weir_bookmark;

/* A place at or before the first record past that time. */
weir_bookmark weir_journal_seek(const weir_journal *self, weir_time after);
/* The position at which the segment that holds this one ends. */
int64_t weir_journal_segment_end(const weir_journal *self, int64_t position);
bool weir_journal_starts_segment(const weir_journal *self, int64_t position);
void weir_bookmark_close(weir_bookmark *self);
/* Reads the record at a place before `written`, as weir_record_decode does, and moves on. After a
 * failure the place is where the damage is. */
bool weir_journal_read(const weir_journal *self, weir_bookmark *place, weir_arena *arena,
                       weir_record *out, weir_error *err);

/* Whole records of one segment, with its magic if they start it. */
typedef struct {
    int64_t segment, position;
    weir_text bytes;
} weir_excerpt;

/* Reads records from a position on, until about `most` bytes, the end of a segment or damage. They
 * lie in the buffer. There are none at the log's end; it fails if there is damage at once. */
bool weir_journal_excerpt(const weir_journal *self, int64_t position, size_t most,
                          weir_buffer *buffer, weir_excerpt *out, weir_error *err);

/* Makes it hold another copy's excerpt, which starts at or before its end. It is cut short only
 * where it differs, or if it goes on past an excerpt that `is_last`. After a failure it must be
 * recovered. */
bool weir_journal_follow(weir_journal *self, const weir_excerpt *excerpt, bool is_last,
                         weir_error *err);
/* Writes an excerpt over whatever is there, and waits for the disk. What lies past `written` is
 * seen only by the next recovery. */
bool weir_journal_patch(weir_journal *self, const weir_excerpt *excerpt, weir_error *err);
