#include "node/adapters/file/kept_file.h"

#include <inttypes.h>
#include <isa-l/crc.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"

enum { CHUNK_BYTES = 256 << 10, LEAST_CHECKED_BYTES = 32 << 20 };

struct weir_kept_file {
    char *path;
    weir_file *file;
    weir_file_place at, synced, syncing;
    int64_t size; /* as this writer has found it or made it */
    bool locked;
    bool torn;     /* a write failed, and may have been made in part */
    bool named;    /* its folder has been synced */
    bool doubtful; /* a sync failed, so what follows `synced` may never reach the disk */
    weir_buffer scratch;
};

static void advance(weir_file_place *place, weir_text bytes)
{
    for (size_t done = 0, size; done < bytes.size; done += size) {
        size = WEIR_MIN(bytes.size - done, (size_t)CHUNK_BYTES);
        place->crc = crc32_iscsi((unsigned char *)bytes.bytes + done, (int)size, place->crc);
    }
    place->offset += (int64_t)bytes.size;
}

void weir_file_mark_advance(weir_file_mark *self, weir_text bytes)
{
    advance(&self->at, bytes);
    if (self->at.offset - self->next_checked.offset >= LEAST_CHECKED_BYTES) {
        self->checked = self->next_checked;
        self->next_checked = self->at;
    }
}

char *weir_folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? weir_format("%.*s", WEIR_MAX((int)(slash - path), 1), path) : weir_strdup(".");
}

/* Reads from `offset` towards `end`, into the scratch buffer. */
static bool read_chunk(weir_kept_file *self, int64_t offset, int64_t end, weir_text *out,
                       weir_error *err)
{
    size_t size = (size_t)WEIR_MIN(end - offset, CHUNK_BYTES);
    char *bytes = weir_buffer_reserve(&self->scratch, size);
    *out = (weir_text){bytes, size};
    return weir_file_read_at(self->file, offset, bytes, size, err);
}

static bool advise(weir_error *err)
{
    return weir_error_hint(err, "put it back as it was, or start from nothing with "
                                "\"weir deploy --reset GROUP\" or a new --state");
}

static bool check_prefix(weir_kept_file *self, weir_file_place from, weir_error *err)
{
    if (self->size < self->at.offset) {
        weir_fail(err,
                  "the output \"%s\" has %" PRId64 " bytes, but %" PRId64 " were written to it",
                  self->path, self->size, self->at.offset);
        return advise(err);
    }
    for (weir_text chunk; from.offset < self->at.offset; advance(&from, chunk))
        if (!read_chunk(self, from.offset, self->at.offset, &chunk, err))
            return false;
    if (from.crc == self->at.crc)
        return true;
    weir_fail(err, "the output \"%s\" has been changed since it was written", self->path);
    return advise(err);
}

weir_kept_file *weir_kept_file_open(const char *path, weir_file_mark mark, weir_error *err)
{
    if (mark.at.offset && !weir_disk_look(path).exists) {
        weir_fail(err, "the output \"%s\" is missing, but %" PRId64 " bytes were written to it",
                  path, mark.at.offset);
        advise(err);
        return NULL;
    }
    weir_kept_file *self = weir_alloc(sizeof *self);
    self->path = weir_strdup(path);
    self->at = self->synced = mark.at;
    self->file = weir_disk_open(path, WEIR_DISK_SHARED, err);
    if (!self->file || !weir_disk_size(self->file, &self->size, err) ||
        !check_prefix(self, mark.checked, err))
        weir_kept_file_destroy(&self);
    return self;
}

bool weir_kept_file_close(weir_kept_file **self_p, weir_error *err)
{
    weir_kept_file *self = *self_p;
    *self_p = NULL;
    if (!self)
        return true;
    bool closed = weir_file_close(&self->file, err);
    weir_buffer_free(&self->scratch);
    free(self->path);
    free(self);
    return closed;
}

void weir_kept_file_destroy(weir_kept_file **self_p)
{
    weir_kept_file_close(self_p, &(weir_error){0});
}

const char *weir_kept_file_path(const weir_kept_file *self)
{
    return self->path;
}

bool weir_kept_file_lock(weir_kept_file *self, bool *taken, weir_error *err)
{
    *taken = self->locked;
    if (self->locked)
        return true;
    bool ok =
        weir_disk_lock(self->file, taken, err) && weir_disk_size(self->file, &self->size, err);
    self->locked = ok && *taken;
    return ok;
}

static bool cut_at(weir_kept_file *self, int64_t offset, weir_error *err)
{
    if (self->size > offset && !weir_disk_truncate(self->file, offset, err))
        return false;
    self->size = offset;
    return true;
}

bool weir_kept_file_cut(weir_kept_file *self, weir_error *err)
{
    return cut_at(self, self->at.offset, err);
}

bool weir_kept_file_starts_with(weir_kept_file *self, weir_text bytes, bool *same, weir_error *err)
{
    *same = self->size >= (int64_t)bytes.size;
    weir_text chunk;
    for (size_t at = 0; *same && at < bytes.size; at += chunk.size) {
        if (!read_chunk(self, (int64_t)at, (int64_t)bytes.size, &chunk, err))
            return false;
        *same = memcmp(chunk.bytes, bytes.bytes + at, chunk.size) == 0;
    }
    return true;
}

bool weir_kept_file_skip(weir_kept_file *self, bool lines, weir_file_mark *out, weir_error *err)
{
    int64_t end = self->size;
    while (lines && end > 0) {
        weir_text chunk;
        if (!read_chunk(self, WEIR_MAX(end - CHUNK_BYTES, 0), end, &chunk, err))
            return false;
        const char *line_end = memrchr(chunk.bytes, '\n', chunk.size);
        end -= (int64_t)chunk.size - (line_end ? line_end + 1 - chunk.bytes : 0);
        if (line_end)
            break;
    }
    self->at = self->synced = (weir_file_place){.offset = end};
    *out = (weir_file_mark){self->at, self->at, self->at};
    return cut_at(self, end, err);
}

bool weir_kept_file_is_level(const weir_kept_file *self)
{
    return self->size <= self->at.offset;
}

/* A writer that was paused, and has been replaced, learns of it here. The one that replaced it has
 * no lock, and lets the other's last write pass. */
static bool check_size(weir_kept_file *self, weir_error *err)
{
    int64_t size;
    if (!weir_disk_size(self->file, &size, err))
        return false;
    if (size < self->at.offset || (size != self->size && self->locked && !self->torn)) {
        weir_fail(err, "something else has changed the output \"%s\" while it was being written",
                  self->path);
        return weir_error_hint(err, "to have it in pieces that can be moved away, add ?rotate=1h");
    }
    self->size = size;
    return true;
}

static bool cut_at_difference(weir_kept_file *self, weir_text bytes, weir_error *err)
{
    int64_t offset = self->at.offset, end = WEIR_MIN(self->size, offset + (int64_t)bytes.size);
    for (weir_text old; offset < end; offset += (int64_t)old.size, bytes.bytes += old.size) {
        if (!read_chunk(self, offset, end, &old, err))
            return false;
        if (memcmp(old.bytes, bytes.bytes, old.size) == 0)
            continue;
        size_t same = 0;
        while (old.bytes[same] == bytes.bytes[same])
            same++;
        return cut_at(self, offset + (int64_t)same, err);
    }
    return true;
}

weir_io_result weir_kept_file_write(weir_kept_file *self, weir_text bytes, weir_error *err)
{
    if (!check_size(self, err))
        return WEIR_IO_FAILED;
    /* Bytes that match are written too: an earlier writer's sync of them may have failed. */
    self->torn = !cut_at_difference(self, bytes, err) ||
                 !weir_file_write_at(self->file, self->at.offset, bytes.bytes, bytes.size, err);
    if (self->torn)
        return WEIR_IO_BLOCKED;
    advance(&self->at, bytes);
    self->size = WEIR_MAX(self->size, self->at.offset);
    return WEIR_IO_DONE;
}

static weir_io_result write_again(weir_kept_file *self, weir_error *err)
{
    weir_file_place place = self->synced;
    for (weir_text chunk; place.offset < self->at.offset; advance(&place, chunk))
        if (!read_chunk(self, place.offset, self->at.offset, &chunk, err) ||
            !weir_file_write_at(self->file, place.offset, chunk.bytes, chunk.size, err))
            return WEIR_IO_BLOCKED;
    if (place.crc == self->at.crc)
        return WEIR_IO_DONE;
    weir_fail(err, "the disk has lost part of the output \"%s\"", self->path);
    weir_error_hint(err, "mend the disk and start again; what was lost is then written anew");
    return WEIR_IO_FAILED;
}

weir_io_result weir_kept_file_sync(weir_kept_file *self, weir_disk_syncer *syncer, weir_error *err)
{
    weir_io_result result = self->doubtful ? write_again(self, err) : WEIR_IO_DONE;
    if (result != WEIR_IO_DONE)
        return result;
    char *folder = weir_folder_of(self->path);
    bool added = weir_disk_syncer_add(syncer, self->file, err) &&
                 (self->named || weir_disk_syncer_add_folder(syncer, folder, err));
    free(folder);
    self->syncing = self->at;
    return added ? WEIR_IO_DONE : WEIR_IO_FAILED;
}

void weir_kept_file_synced(weir_kept_file *self, bool well)
{
    self->doubtful = !well;
    self->named |= well;
    if (well)
        self->synced = self->syncing;
}
