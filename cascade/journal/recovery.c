/* Finding out what a journal's folder holds. */
#include <stdlib.h>
#include <string.h>

#include "cascade/journal/parts.h"

typedef struct {
    weir_journal *journal;
    weir_replayer *replay;
    void *context;
    weir_arena *arena;
    char *tail; /* the last segment */
    size_t size;
} recovery;

static bool list_segments(recovery *self, weir_error *err)
{
    weir_journal *journal = self->journal;
    weir_strings names = {0};
    if (weir_disk_look(journal->folder).exists &&
        !weir_disk_list(journal->folder, self->arena, &names, err))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        int64_t start = weir_journal_start_of(journal, names.items[i]);
        weir_segment_path path = weir_journal_path(journal, start);
        if (start >= 0)
            weir_journal_insert(
                journal, (weir_segment){start, .modified = weir_disk_look(path.text).modified});
    }
    return true;
}

/* Damage here is left to whoever reads that far. The last segment's heading may be damaged too, so
 * the first good one says what log this is. */
static void read_headings(recovery *self)
{
    weir_journal *journal = self->journal;
    bool shown = false;
    for (size_t i = 0; i < journal->count; i++) {
        weir_record heading;
        weir_error later;
        weir_arena_reset(self->arena);
        if (weir_journal_read_heading(journal, &journal->segments[i], self->arena, &heading,
                                      &later) &&
            !shown) {
            self->replay(self->context, &heading);
            shown = true;
        }
    }
}

/* Whether some later record was written when the bytes at `offset` were known to be on disk. */
static bool was_durable(const recovery *self, int64_t start, size_t offset)
{
    for (size_t at = offset + 1; at + WEIR_RECORD_HEAD_BYTES <= self->size; at++) {
        int64_t durable = weir_record_durable(self->tail + at);
        if (durable > start + (int64_t)offset && durable <= start + (int64_t)at &&
            weir_record_intact(self->tail + at, self->size - at))
            return true;
    }
    return false;
}

/* Fails at damage, with `written` before it. */
static bool replay_tail(recovery *self, weir_error *err)
{
    weir_journal *journal = self->journal;
    int64_t start = weir_journal_last(journal)->start;
    journal->durable = journal->written = start;
    if (!weir_journal_check_magic(journal, start, (weir_text){self->tail, self->size}, err))
        return false;
    size_t offset = WEIR_SEGMENT_MAGIC_BYTES;
    for (weir_record record; weir_record_intact(self->tail + offset, self->size - offset);) {
        const char *bytes = self->tail + offset;
        weir_arena_reset(self->arena);
        if (!weir_record_decode(self->arena, bytes, &record, err))
            return weir_error_prefix(err, "log segment \"%s\"",
                                     weir_journal_path(journal, start).text);
        /* Those that start a segment vouch only for this disk. */
        if (record.kind == WEIR_RECORD_DATA || record.kind == WEIR_RECORD_DEED)
            weir_journal_mark_durable(journal,
                                      WEIR_MIN(weir_record_durable(bytes), journal->written));
        offset += weir_record_size(bytes);
        if (!weir_record_is_piece(&record)) {
            journal->written = start + (int64_t)offset;
            self->replay(self->context, &record);
        }
        weir_frame_release(&record.frame);
    }
    if (start + (int64_t)offset >= journal->once_synced)
        weir_journal_accept_end(journal);
    return (journal->written > start && !was_durable(self, start, offset)) ||
           weir_journal_blame(journal, start + (int64_t)offset, err);
}

/* What may not have been synced is written again, since after a sync that failed it can be read and
 * yet never reach the disk. */
static bool secure_tail(recovery *self, int64_t synced, weir_error *err)
{
    weir_journal *journal = self->journal;
    int64_t start = weir_journal_last(journal)->start, size = journal->written - start;
    journal->synced = WEIR_MAX(start, WEIR_MIN(synced, journal->durable));
    journal->folder_changed = true;
    int64_t from = journal->synced - start;
    if (!weir_file_write_at(journal->file, from, self->tail + from, (size_t)(size - from), err))
        return false;
    return journal->damage || size == (int64_t)self->size ||
           (weir_disk_truncate(journal->file, size, err) && weir_disk_sync(journal->file, err));
}

static bool recover_tail(recovery *self, int64_t synced, weir_error *err)
{
    weir_journal *journal = self->journal;
    int64_t start = weir_journal_last(journal)->start, size;
    journal->file = weir_disk_open(weir_journal_path(journal, start).text, WEIR_DISK_UPDATE, err);
    if (!journal->file || !weir_disk_size(journal->file, &size, err))
        return false;
    journal->written = journal->damaged_end = start + size;
    read_headings(self);
    self->size = (size_t)size;
    self->tail = weir_realloc(NULL, self->size + 1);
    if (!weir_file_read_at(journal->file, 0, self->tail, self->size, err))
        return false;
    if (!replay_tail(self, err))
        journal->damage = memcpy(weir_alloc(sizeof *err), err, sizeof *err);
    return secure_tail(self, synced, err);
}

bool weir_journal_recover(weir_journal *self, weir_replayer *replay, void *context, weir_error *err)
{
    int64_t synced = self->count > 0 ? self->synced : INT64_MAX;
    int64_t once_synced = WEIR_MAX(self->once_synced, self->count > 0 ? self->synced : 0);
    weir_journal_forget(self);
    self->once_synced = once_synced;
    recovery work = {self, replay, context, weir_arena_new(), NULL, 0};
    bool ok = list_segments(&work, err) && (self->count == 0 || recover_tail(&work, synced, err));
    free(work.tail);
    weir_arena_destroy(&work.arena);
    return ok;
}

const weir_error *weir_journal_damage(const weir_journal *self)
{
    return self->damage;
}

bool weir_journal_has_shrunk(const weir_journal *self)
{
    return self->written < self->once_synced;
}

void weir_journal_accept_end(weir_journal *self)
{
    self->once_synced = WEIR_MIN(self->once_synced, self->written);
}
