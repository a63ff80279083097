/* Adding to a journal, syncing it and trimming it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cascade/journal/parts.h"

enum { MOST_IDLE_BUFFER_BYTES = 1 << 20, AHEAD_STEP_BYTES = 4 << 20 };

weir_journal *weir_journal_new(const char *folder)
{
    weir_journal *self = weir_alloc(sizeof *self);
    self->folder = weir_strdup(folder);
    return self;
}

void weir_journal_forget(weir_journal *self)
{
    weir_file_destroy(&self->file);
    weir_buffer_free(&self->unwritten);
    weir_journal old = *self;
    *self = (weir_journal){.folder = old.folder};
    free(old.segments);
    free(old.damage);
}

void weir_journal_destroy(weir_journal **self_p)
{
    weir_journal *self = *self_p;
    if (!self)
        return;
    weir_journal_forget(self);
    free(self->folder);
    free(self);
    *self_p = NULL;
}

static weir_segment_path unnamed_path(const weir_journal *self)
{
    weir_segment_path path;
    snprintf(path.text, sizeof path.text, "%s/" WEIR_UNNAMED_SEGMENT, self->folder);
    return path;
}

weir_segment_path weir_journal_path(const weir_journal *self, int64_t start)
{
    if (self->is_unnamed && start == weir_journal_last(self)->start)
        return unnamed_path(self);
    weir_segment_path path;
    snprintf(path.text, sizeof path.text, "%s/%016" PRIx64 ".log", self->folder, start);
    return path;
}

int64_t weir_journal_start_of(const weir_journal *self, const char *name)
{
    int64_t start = strtoll(name, NULL, 16);
    return strcmp(strrchr(weir_journal_path(self, start).text, '/') + 1, name) == 0 ? start : -1;
}

weir_segment *weir_journal_find(const weir_journal *self, int64_t position)
{
    WEIR_ASSERT(self->count > 0 && position >= self->segments[0].start);
    size_t low = 0;
    for (size_t high = self->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(self->segments[middle].start <= position ? &low : &high) = middle;
    }
    return &self->segments[low];
}

void weir_journal_insert(weir_journal *self, weir_segment added)
{
    self->segments = weir_realloc(self->segments, (self->count + 1) * sizeof added);
    size_t at = self->count++;
    for (; at > 0 && self->segments[at - 1].start > added.start; at--)
        self->segments[at] = self->segments[at - 1];
    self->segments[at] = added;
}

bool weir_journal_erase(weir_journal *self, weir_error *err)
{
    weir_journal_forget(self);
    if (!weir_disk_look(self->folder).exists)
        return true;
    weir_arena *arena = weir_arena_new();
    weir_strings names;
    bool ok = weir_disk_list(self->folder, arena, &names, err);
    size_t left = ok ? names.count : 0;
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *name = names.items[i];
        if (weir_journal_start_of(self, name) < 0 && strcmp(name, WEIR_UNNAMED_SEGMENT) != 0)
            continue;
        ok = weir_disk_remove(weir_arena_format(arena, "%s/%s", self->folder, name), err);
        left--;
    }
    weir_arena_destroy(&arena);
    return ok && weir_disk_sync_folder(self->folder, err) &&
           (left > 0 || weir_disk_remove(self->folder, err));
}

bool weir_journal_is_empty(const weir_journal *self)
{
    return self->count == 0;
}

weir_journal_extent weir_journal_measure(const weir_journal *self)
{
    if (self->count == 0)
        return (weir_journal_extent){.after = WEIR_TIME_MIN};
    const weir_segment *first = &self->segments[0];
    return (weir_journal_extent){.first_segment = first->start,
                                 .last_segment = weir_journal_last(self)->start,
                                 .durable = self->durable,
                                 .synced = self->synced,
                                 .written = self->written,
                                 .appended =
                                     self->written + self->ahead + (int64_t)self->unwritten.size,
                                 .after = first->has_after ? first->after : WEIR_TIME_MIN,
                                 .segment_count = self->count};
}

static bool write_ahead(weir_journal *self, weir_error *err)
{
    int64_t offset = self->written + self->ahead - weir_journal_last(self)->start;
    if (!weir_file_write_at(self->file, offset, self->unwritten.bytes, self->unwritten.size, err))
        return false;
    self->ahead += (int64_t)self->unwritten.size;
    self->unwritten.size = 0;
    return true;
}

/* An instant of any size is appended at once, so its bytes go to the file early if they can. */
void weir_journal_append(weir_journal *self, const weir_record *record)
{
    size_t steps = self->unwritten.size / AHEAD_STEP_BYTES;
    weir_record_encode(record, self->durable, &self->unwritten);
    if (self->file && self->unwritten.size / AHEAD_STEP_BYTES > steps)
        write_ahead(self, &(weir_error){0});
}

bool weir_journal_write(weir_journal *self, weir_error *err)
{
    weir_segment *last = weir_journal_last(self);
    weir_buffer *bytes = &self->unwritten;
    if (bytes->size == 0 && self->ahead == 0)
        return true;
    if (!write_ahead(self, err))
        return false;
    self->written += self->ahead;
    self->ahead = 0;
    last->modified = weir_wall_time();
    if (bytes->capacity > MOST_IDLE_BUFFER_BYTES)
        weir_buffer_free(bytes);
    return true;
}

bool weir_journal_start(weir_journal *self, int64_t start, weir_text bytes, weir_error *err)
{
    WEIR_ASSERT(self->synced == self->written && !self->is_unnamed);
    if (self->count == 0 && !weir_disk_make_folder(self->folder, err))
        return false;
    weir_file *file = weir_disk_open(unnamed_path(self).text, WEIR_DISK_PRIVATE, err);
    if (!file || !weir_disk_truncate(file, 0, err) ||
        !weir_file_write_at(file, 0, bytes.bytes, bytes.size, err)) {
        weir_file_destroy(&file);
        return false;
    }
    weir_file_destroy(&self->file);
    self->file = file;
    self->is_unnamed = true;
    self->durable = self->count == 0 ? start : self->durable;
    self->synced = start;
    self->written = start + (int64_t)bytes.size;
    weir_journal_insert(self, (weir_segment){.start = start, .modified = weir_wall_time()});
    return true;
}

/* These records will be on disk before the segment has a name, so each vouches for those before. */
bool weir_journal_roll(weir_journal *self, const weir_record *records, size_t count,
                       weir_error *err)
{
    WEIR_ASSERT(self->durable == self->written && self->unwritten.size == 0 && self->ahead == 0);
    int64_t start = self->written;
    weir_buffer bytes = {0};
    weir_buffer_append(&bytes, WEIR_SEGMENT_MAGIC, WEIR_SEGMENT_MAGIC_BYTES);
    for (size_t i = 0; i < count; i++)
        weir_record_encode(&records[i], start + (int64_t)bytes.size, &bytes);
    bool ok = weir_journal_start(self, start, (weir_text){bytes.bytes, bytes.size}, err);
    weir_buffer_free(&bytes);
    if (ok) {
        weir_journal_last(self)->after = records[0].frame.greeting.after;
        weir_journal_last(self)->has_after = true;
    }
    return ok;
}

bool weir_journal_can_trim(const weir_journal *self)
{
    return self->count > 1 && !self->folder_changed && !self->syncing.has_folder &&
           self->segments[1].start < WEIR_MIN(self->durable, self->synced);
}

bool weir_journal_trim(weir_journal *self, int64_t position, weir_time time)
{
    weir_error ignored; /* it is tried again */
    if (!weir_journal_can_trim(self) || self->segments[1].start > position ||
        self->segments[0].modified >= time ||
        !weir_disk_remove(weir_journal_path(self, self->segments[0].start).text, &ignored))
        return false;
    memmove(self->segments, self->segments + 1, --self->count * sizeof(weir_segment));
    return self->folder_changed = true;
}

bool weir_journal_wants_sync(const weir_journal *self)
{
    return self->synced < self->written || self->folder_changed;
}

bool weir_journal_begin_sync(weir_journal *self, weir_disk_syncer *syncer, weir_error *err)
{
    self->syncing.position = self->synced < self->written ? self->written : 0;
    self->syncing.has_folder = self->folder_changed;
    self->folder_changed = false;
    return (!self->syncing.position || weir_disk_syncer_add(syncer, self->file, err)) &&
           (!self->syncing.has_folder || weir_disk_syncer_add_folder(syncer, self->folder, err));
}

static bool give_name(weir_journal *self, weir_error *err)
{
    self->is_unnamed = false;
    self->folder_changed = true;
    return weir_disk_rename(unnamed_path(self).text,
                            weir_journal_path(self, weir_journal_last(self)->start).text, err);
}

/* A new segment takes two rounds: one for its bytes, and then one for its name. */
bool weir_journal_end_sync(weir_journal *self, weir_error *err)
{
    int64_t position = self->syncing.position;
    self->syncing.position = 0;
    self->syncing.has_folder = false;
    if (self->is_unnamed && position > weir_journal_last(self)->start)
        return give_name(self, err);
    self->synced = WEIR_MAX(self->synced, position);
    return true;
}

bool weir_journal_sync(weir_journal *self, weir_error *err)
{
    bool has_folder = self->folder_changed || self->syncing.has_folder || self->is_unnamed;
    if ((self->synced < self->written && !weir_disk_sync(self->file, err)) ||
        (self->is_unnamed && !give_name(self, err)) ||
        (has_folder && !weir_disk_sync_folder(self->folder, err)))
        return false;
    self->synced = self->written;
    self->syncing.position = 0;
    self->folder_changed = self->syncing.has_folder = false;
    return true;
}

void weir_journal_mark_durable(weir_journal *self, int64_t position)
{
    WEIR_ASSERT(position <= self->written);
    self->durable = WEIR_MAX(self->durable, position);
}
