/* cascade/journal/parts.h: what the files of a journal share. */
#pragma once
#include "cascade/journal/journal.h"

/* The last segment, until it has been synced. */
#define WEIR_UNNAMED_SEGMENT "segment.new"

typedef struct {
    int64_t start;
    weir_time after, modified;
    bool has_after; /* its heading has been read */
} weir_segment;

struct weir_journal {
    char *folder;
    weir_segment *segments;
    size_t count;
    weir_file *file; /* of the last segment */
    bool is_unnamed;
    int64_t durable, synced, written;
    /* What has been appended since: some in the file already, and then the rest. */
    int64_t ahead;
    weir_buffer unwritten;

    int64_t once_synced; /* before a recovery, and has not been cut off on purpose since */
    weir_error *damage;
    int64_t damaged_end; /* where the last file ends, if there is damage */

    bool folder_changed; /* since its last sync began */
    struct {
        bool has_folder;
        int64_t position; /* or 0 */
    } syncing;
};

typedef struct {
    char text[4096];
} weir_segment_path;

weir_segment_path weir_journal_path(const weir_journal *self, int64_t start);
/* The start of the segment that a file is named for, or a negative number. */
int64_t weir_journal_start_of(const weir_journal *self, const char *name);
/* The segment that holds a position, which is not before the first. */
weir_segment *weir_journal_find(const weir_journal *self, int64_t position);
void weir_journal_insert(weir_journal *self, weir_segment added);
/* Forgets every segment and all that is in memory. */
void weir_journal_forget(weir_journal *self);
/* Starts a segment at `written`, or anywhere if there is none. */
bool weir_journal_start(weir_journal *self, int64_t start, weir_text bytes, weir_error *err);
/* Reads the heading of a segment, as weir_record_decode does, and notes its `after`. */
bool weir_journal_read_heading(const weir_journal *self, weir_segment *segment, weir_arena *arena,
                               weir_record *out, weir_error *err);
/* Says that the record at a position is damaged, and returns false. */
bool weir_journal_blame(const weir_journal *self, int64_t position, weir_error *err);
/* Checks the first bytes of a segment. */
bool weir_journal_check_magic(const weir_journal *self, int64_t start, weir_text bytes,
                              weir_error *err);

static inline weir_segment *weir_journal_last(const weir_journal *self)
{
    return &self->segments[self->count - 1];
}
