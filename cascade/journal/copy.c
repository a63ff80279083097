/* Putting another copy's bytes into a journal. */
#include <stdlib.h>
#include <string.h>

#include "cascade/journal/parts.h"

/* The newest goes first, and each is gone from the disk before the next, so there is no hole. */
static bool drop_last(weir_journal *self, weir_error *err)
{
    int64_t start = weir_journal_last(self)->start;
    if (!weir_disk_remove(weir_journal_path(self, start).text, err) ||
        !weir_disk_sync_folder(self->folder, err))
        return false;
    weir_file_destroy(&self->file);
    self->is_unnamed = false;
    self->written = start;
    if (--self->count == 0)
        return true;
    start = weir_journal_last(self)->start;
    self->file = weir_disk_open(weir_journal_path(self, start).text, WEIR_DISK_UPDATE, err);
    return self->file != NULL;
}

/* Makes the log end at a position, with no segment that starts there. */
static bool cut(weir_journal *self, int64_t position, weir_error *err)
{
    self->once_synced = WEIR_MIN(self->once_synced, position);
    if (position == self->written && !self->damage)
        return true;
    bool ok = true;
    while (ok && self->count > 0 && weir_journal_last(self)->start >= position)
        ok = drop_last(self, err);
    self->written = position;
    self->synced = WEIR_MIN(self->synced, position);
    self->durable = WEIR_MIN(self->durable, position);
    self->syncing.position = 0;
    free(self->damage);
    self->damage = NULL;
    return ok && (self->count == 0 ||
                  (weir_disk_truncate(self->file, position - weir_journal_last(self)->start, err) &&
                   weir_disk_sync(self->file, err)));
}

/* How many of an excerpt's bytes it has already. */
static size_t count_same(const weir_journal *self, const weir_excerpt *excerpt)
{
    if (excerpt->position >= self->written || excerpt->bytes.size == 0)
        return 0;
    weir_buffer buffer = {0};
    weir_excerpt own;
    weir_error unreadable; /* so it is written again */
    size_t same = 0;
    if (weir_journal_excerpt(self, excerpt->position, excerpt->bytes.size, &buffer, &own,
                             &unreadable) &&
        own.segment == excerpt->segment) {
        size_t most = WEIR_MIN(own.bytes.size, excerpt->bytes.size);
        while (same < most && own.bytes.bytes[same] == excerpt->bytes.bytes[same])
            same++;
    }
    weir_buffer_free(&buffer);
    return WEIR_MIN(same, (size_t)(self->written - excerpt->position));
}

static bool differs_in_heading(const weir_excerpt *excerpt, size_t same)
{
    enum { MAGIC = WEIR_SEGMENT_MAGIC_BYTES };
    return excerpt->position == excerpt->segment &&
           (same < MAGIC + WEIR_RECORD_HEAD_BYTES ||
            same < MAGIC + weir_record_size(excerpt->bytes.bytes + MAGIC));
}

static bool write_rest(weir_journal *self, const weir_excerpt *excerpt, size_t same,
                       weir_error *err)
{
    if (differs_in_heading(excerpt, same))
        return (self->count == 0 || cut(self, excerpt->position, err)) &&
               weir_journal_sync(self, err) &&
               weir_journal_start(self, excerpt->position, excerpt->bytes, err);
    if (!cut(self, excerpt->position + (int64_t)same, err))
        return false;
    if (self->count == 0 || weir_journal_last(self)->start != excerpt->segment) {
        weir_journal_erase(self, err);
        return weir_fail(err, "\"%s\" held another history of the log", self->folder);
    }
    size_t size = excerpt->bytes.size - same;
    if (!weir_file_write_at(self->file, self->written - excerpt->segment,
                            excerpt->bytes.bytes + same, size, err))
        return false;
    self->written += (int64_t)size;
    return true;
}

bool weir_journal_follow(weir_journal *self, const weir_excerpt *excerpt, bool is_last,
                         weir_error *err)
{
    WEIR_ASSERT(self->count == 0 || excerpt->position <= self->written);
    size_t same = count_same(self, excerpt);
    return (same == excerpt->bytes.size || write_rest(self, excerpt, same, err)) &&
           (!is_last || self->count == 0 ||
            cut(self, excerpt->position + (int64_t)excerpt->bytes.size, err));
}

static bool write_file(const char *path, const weir_excerpt *excerpt, weir_error *err)
{
    weir_file *file = weir_disk_open(path, WEIR_DISK_PRIVATE, err);
    bool ok = file &&
              weir_file_write_at(file, excerpt->position - excerpt->segment, excerpt->bytes.bytes,
                                 excerpt->bytes.size, err) &&
              weir_disk_sync(file, err);
    weir_file_destroy(&file);
    return ok;
}

static bool create_file(const weir_journal *self, const char *path, const weir_excerpt *excerpt,
                        weir_error *err)
{
    char *draft = weir_format("%s/" WEIR_UNNAMED_SEGMENT, self->folder);
    bool ok = weir_disk_make_folder(self->folder, err) && weir_disk_remove(draft, err) &&
              write_file(draft, excerpt, err) && weir_disk_rename(draft, path, err) &&
              weir_disk_sync_folder(self->folder, err);
    free(draft);
    return ok;
}

bool weir_journal_patch(weir_journal *self, const weir_excerpt *excerpt, weir_error *err)
{
    if (!weir_journal_sync(self, err))
        return false;
    weir_segment_path path = weir_journal_path(self, excerpt->segment);
    if (!(weir_disk_look(path.text).exists ? write_file(path.text, excerpt, err)
                                           : create_file(self, path.text, excerpt, err)))
        return false;
    if (excerpt->position != excerpt->segment || excerpt->segment >= self->written ||
        excerpt->segment < self->segments[0].start)
        return true;
    if (weir_journal_find(self, excerpt->segment)->start != excerpt->segment)
        weir_journal_insert(self, (weir_segment){excerpt->segment, .modified = weir_wall_time()});
    weir_arena *arena = weir_arena_new();
    weir_record heading;
    bool ok = weir_journal_read_heading(self, weir_journal_find(self, excerpt->segment), arena,
                                        &heading, err);
    weir_arena_destroy(&arena);
    return ok;
}
