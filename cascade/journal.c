#include "cascade/journal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/system.h"
#include "core/time.h"

#define UNFINISHED "segment.new"

typedef struct {
    int64_t start;
    weir_time after, modified;
} segment;

struct weir_journal {
    char *folder;
    int folder_fd, fd; /* the second is of the last segment */
    segment *segments;
    size_t count;
    int64_t durable, written;
    weir_buffer unwritten;
};

typedef struct {
    char text[24];
} segment_name;

static segment_name name_of(int64_t start)
{
    segment_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 ".log", start);
    return name;
}

static segment *last_segment(const weir_journal *self)
{
    return &self->segments[self->count - 1];
}

static void add_segment(weir_journal *self, segment added)
{
    self->segments = weir_realloc(self->segments, (self->count + 1) * sizeof added);
    self->segments[self->count++] = added;
}

static bool blame(const weir_journal *self, int64_t start, weir_error *err)
{
    return weir_error_prefix(err, "log segment \"%s/%s\"", self->folder, name_of(start).text);
}

static bool damaged(int64_t offset, weir_error *err)
{
    weir_fail(err, "the record at byte %" PRId64 " is damaged", offset);
    return weir_error_hint(err, "restore the file, or delete its folder and reset the group");
}

/* A file that is too short reads as zeros, which no record is. */
static bool read_at(int fd, int64_t offset, size_t size, weir_buffer *out, weir_error *err)
{
    out->size = 0;
    char *bytes = weir_buffer_reserve(out, size);
    for (ssize_t got = 1; out->size < size && got != 0; out->size += (size_t)WEIR_MAX(got, 0)) {
        got = pread(fd, bytes + out->size, size - out->size, offset + (int64_t)out->size);
        if (got < 0 && errno != EINTR)
            return weir_fail_errno(err, "could not read it");
    }
    memset(bytes + out->size, 0, size - out->size);
    out->size = size;
    return true;
}

static bool write_at(int fd, int64_t offset, const weir_buffer *bytes)
{
    for (size_t done = 0; done < bytes->size;) {
        ssize_t put = pwrite(fd, bytes->bytes + done, bytes->size - done, offset + (int64_t)done);
        if (put < 0 && errno != EINTR)
            return false;
        done += (size_t)WEIR_MAX(put, 0);
    }
    return true;
}

static bool enter_segment(const weir_journal *self, weir_bookmark *place, int64_t start,
                          weir_error *err)
{
    weir_bookmark_close(place);
    place->segment = start;
    place->position = start + WEIR_SEGMENT_MAGIC_BYTES;
    place->fd = openat(self->folder_fd, name_of(start).text, O_RDONLY | O_CLOEXEC);
    if (place->fd < 0)
        return weir_fail_errno(err, "could not open it");
    return read_at(place->fd, 0, WEIR_SEGMENT_MAGIC_BYTES, &place->bytes, err) &&
           (memcmp(place->bytes.bytes, WEIR_SEGMENT_MAGIC, WEIR_SEGMENT_MAGIC_BYTES) == 0 ||
            weir_fail(err, "it is not a log in this version's format"));
}

static bool read_record(weir_bookmark *place, weir_arena *arena, weir_record *out, weir_error *err)
{
    int64_t offset = place->position - place->segment;
    if (!read_at(place->fd, offset, WEIR_RECORD_HEAD_BYTES, &place->bytes, err))
        return false;
    size_t size = weir_record_size(place->bytes.bytes);
    if (!read_at(place->fd, offset, size, &place->bytes, err))
        return false;
    if (!weir_record_intact(place->bytes.bytes, size))
        return damaged(offset, err);
    place->position += (int64_t)size;
    return weir_record_decode(arena, place->bytes.bytes, out, err);
}

bool weir_journal_read(const weir_journal *self, weir_bookmark *place, weir_arena *arena,
                       weir_record *out, weir_error *err)
{
    WEIR_ASSERT(place->position >= self->segments[0].start && place->position < self->durable);
    const segment *holder = last_segment(self);
    while (holder->start > place->position)
        holder--;
    bool entered = place->fd >= 0 && place->segment == holder->start;
    return ((entered || enter_segment(self, place, holder->start, err)) &&
            read_record(place, arena, out, err)) ||
           blame(self, holder->start, err);
}

weir_bookmark weir_journal_seek(const weir_journal *self, weir_time after)
{
    const segment *holder = last_segment(self);
    while (holder > self->segments && holder->after > after)
        holder--;
    return (weir_bookmark){.position = holder->start, .fd = -1};
}

void weir_bookmark_close(weir_bookmark *self)
{
    if (self->fd >= 0)
        close(self->fd);
    self->fd = -1;
    weir_buffer_free(&self->bytes);
}

static bool read_heading(weir_journal *self, int64_t start, weir_arena *arena, weir_error *err)
{
    weir_bookmark place = {.fd = -1};
    weir_record heading = {0};
    struct stat status;
    bool ok = enter_segment(self, &place, start, err) &&
              read_record(&place, arena, &heading, err) &&
              (heading.kind == WEIR_RECORD_HEADING || weir_fail(err, "it has no heading")) &&
              (fstat(place.fd, &status) == 0 || weir_fail_errno(err, "could not read it"));
    if (ok && self->count > 0 && self->written != start)
        ok = weir_fail(err, "the segment before it is missing or cut short");
    if (ok) {
        add_segment(self,
                    (segment){start, heading.frame.greeting.after, status.st_mtime * WEIR_SECOND});
        self->written = start + status.st_size;
    }
    weir_frame_release(&heading.frame);
    weir_bookmark_close(&place);
    return ok || blame(self, start, err);
}

static int64_t start_of(const char *name)
{
    int64_t start = strtoll(name, NULL, 16);
    return strcmp(name, name_of(start).text) == 0 ? start : -1;
}

static bool list_segments(weir_journal *self, weir_arena *arena, weir_error *err)
{
    struct dirent **entries;
    int count = scandir(self->folder, &entries, NULL, alphasort);
    if (count < 0)
        return weir_fail_errno(err, "could not list \"%s\"", self->folder);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        int64_t start = start_of(entries[i]->d_name);
        ok = ok && (start < 0 || read_heading(self, start, arena, err));
        weir_arena_reset(arena);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

/* Whether some later record was written when the bytes at `offset` were known to be on disk. */
static bool was_durable(const weir_buffer *file, int64_t start, size_t offset)
{
    for (size_t at = offset + 1; at + WEIR_RECORD_HEAD_BYTES <= file->size; at++) {
        int64_t durable = weir_record_durable(file->bytes + at);
        if (durable > start + (int64_t)offset && durable <= start + (int64_t)at &&
            weir_record_intact(file->bytes + at, file->size - at))
            return true;
    }
    return false;
}

static bool replay_tail(weir_journal *self, const weir_buffer *file, weir_arena *arena,
                        weir_replayer *replay, void *context, weir_error *err)
{
    int64_t start = last_segment(self)->start;
    size_t offset = WEIR_SEGMENT_MAGIC_BYTES;
    while (weir_record_intact(file->bytes + offset, file->size - offset)) {
        weir_record record;
        if (!weir_record_decode(arena, file->bytes + offset, &record, err))
            return false;
        offset += weir_record_size(file->bytes + offset);
        if (!weir_record_is_piece(&record)) {
            self->written = start + (int64_t)offset;
            replay(context, &record);
        }
        weir_frame_release(&record.frame);
        weir_arena_reset(arena);
    }
    return !was_durable(file, start, offset) || damaged((int64_t)offset, err);
}

static bool recover_tail(weir_journal *self, weir_arena *arena, weir_replayer *replay,
                         void *context, weir_error *err)
{
    int64_t start = last_segment(self)->start;
    weir_buffer file = {0};
    self->fd = openat(self->folder_fd, name_of(start).text, O_RDWR | O_CLOEXEC);
    bool ok = (self->fd >= 0 || weir_fail_errno(err, "could not open it")) &&
              read_at(self->fd, 0, (size_t)(self->written - start), &file, err) &&
              replay_tail(self, &file, arena, replay, context, err) &&
              ((ftruncate(self->fd, self->written - start) == 0 && fdatasync(self->fd) == 0) ||
               weir_fail_errno(err, "could not repair it"));
    weir_buffer_free(&file);
    self->durable = self->written;
    return ok || blame(self, start, err);
}

static bool open_folder(weir_journal *self, weir_error *err)
{
    bool made = mkdir(self->folder, 0700) == 0;
    if (made || errno == EEXIST)
        self->folder_fd = open(self->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = self->folder_fd >= 0;
    int parent = ok && made ? openat(self->folder_fd, "..", O_RDONLY | O_CLOEXEC) : -1;
    ok = (ok && (!made || fsync(parent) == 0)) ||
         weir_fail_errno(err, "could not make \"%s\"", self->folder);
    if (parent >= 0)
        close(parent);
    return ok;
}

weir_journal *weir_journal_open(const char *folder, weir_replayer *replay, void *context,
                                weir_error *err)
{
    weir_journal *self = weir_alloc(sizeof *self);
    *self = (weir_journal){.folder = weir_strdup(folder), .folder_fd = -1, .fd = -1};
    weir_arena *scratch = weir_arena_new();
    if (!open_folder(self, err) || !list_segments(self, scratch, err) ||
        (self->count > 0 && !recover_tail(self, scratch, replay, context, err)))
        weir_journal_destroy(&self);
    weir_arena_destroy(&scratch);
    return self;
}

void weir_journal_destroy(weir_journal **self_p)
{
    weir_journal *self = *self_p;
    if (!self)
        return;
    if (self->fd >= 0)
        close(self->fd);
    if (self->folder_fd >= 0)
        close(self->folder_fd);
    weir_buffer_free(&self->unwritten);
    free(self->segments);
    free(self->folder);
    free(self);
    *self_p = NULL;
}

static bool drop_oldest(weir_journal *self)
{
    if (unlinkat(self->folder_fd, name_of(self->segments[0].start).text, 0) != 0 && errno != ENOENT)
        return false;
    memmove(self->segments, self->segments + 1, --self->count * sizeof(segment));
    return true;
}

void weir_journal_erase(weir_journal *self)
{
    while (self->count > 0 && drop_oldest(self))
        continue;
    unlinkat(self->folder_fd, UNFINISHED, 0);
    fsync(self->folder_fd);
    rmdir(self->folder);
}

void weir_journal_trim(weir_journal *self, int64_t position, weir_time time)
{
    while (self->count > 1 && self->segments[1].start <= position &&
           self->segments[0].modified < time && drop_oldest(self))
        continue;
}

bool weir_journal_is_empty(const weir_journal *self)
{
    return self->count == 0;
}

void weir_journal_append(weir_journal *self, const weir_record *record)
{
    weir_record_encode(record, self->durable, &self->unwritten);
}

bool weir_journal_write(weir_journal *self, weir_error *err)
{
    segment *last = last_segment(self);
    if (self->unwritten.size == 0)
        return true;
    if (!write_at(self->fd, self->written - last->start, &self->unwritten)) {
        weir_fail_errno(err, "could not write to it");
        return blame(self, last->start, err);
    }
    self->written += (int64_t)self->unwritten.size;
    last->modified = weir_wall_time();
    weir_buffer_free(&self->unwritten);
    return true;
}

bool weir_journal_roll(weir_journal *self, const weir_record *records, size_t count,
                       weir_error *err)
{
    WEIR_ASSERT(self->durable == self->written && self->unwritten.size == 0);
    int64_t start = self->written;
    weir_buffer bytes = {0};
    weir_buffer_append(&bytes, WEIR_SEGMENT_MAGIC, WEIR_SEGMENT_MAGIC_BYTES);
    for (size_t i = 0; i < count; i++)
        weir_record_encode(&records[i], start + (int64_t)bytes.size, &bytes);
    int folder = self->folder_fd;
    int fd = openat(folder, UNFINISHED, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool ok = fd >= 0 && write_at(fd, 0, &bytes) && fdatasync(fd) == 0 &&
              renameat(folder, UNFINISHED, folder, name_of(start).text) == 0 && fsync(folder) == 0;
    if (ok) {
        add_segment(self, (segment){start, records[0].frame.greeting.after, weir_wall_time()});
        self->durable = self->written = start + (int64_t)bytes.size;
    } else {
        weir_fail_errno(err, "could not create it");
        unlinkat(folder, name_of(start).text, 0);
    }
    int spare = ok ? self->fd : fd;
    self->fd = ok ? fd : self->fd;
    if (spare >= 0)
        close(spare);
    weir_buffer_free(&bytes);
    return ok || blame(self, start, err);
}

int weir_journal_descriptor(const weir_journal *self)
{
    return self->fd;
}

void weir_journal_mark_durable(weir_journal *self, int64_t position)
{
    WEIR_ASSERT(position >= self->durable && position <= self->written);
    self->durable = position;
}

weir_journal_extent weir_journal_measure(const weir_journal *self)
{
    return (weir_journal_extent){.first_segment = self->segments[0].start,
                                 .last_segment = last_segment(self)->start,
                                 .durable = self->durable,
                                 .written = self->written,
                                 .appended = self->written + (int64_t)self->unwritten.size,
                                 .after = self->segments[0].after};
}
