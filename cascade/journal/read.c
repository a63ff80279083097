/* Reading a journal. Nothing leaves it with a wrong checksum. */
#include <inttypes.h>
#include <string.h>

#include "cascade/journal/parts.h"

bool weir_journal_blame(const weir_journal *self, int64_t position, weir_error *err)
{
    int64_t start = weir_journal_find(self, position)->start;
    weir_segment_path path = weir_journal_path(self, start);
    weir_disk_entry file = weir_disk_look(path.text);
    if (!file.exists)
        return weir_fail(err, "log segment \"%s\" is missing", path.text);
    if (position > start && position - start >= file.size)
        return weir_fail(err, "log segment \"%s\" is cut short, or the next is missing", path.text);
    return weir_fail(err, "log segment \"%s\" is damaged at byte %" PRId64, path.text,
                     position - start);
}

bool weir_journal_explain_end(const weir_journal *self, weir_error *err)
{
    return self->count > 0 ? weir_journal_blame(self, self->written, err)
                           : weir_fail(err, "the log in \"%s\" is missing", self->folder);
}

bool weir_journal_starts_segment(const weir_journal *self, int64_t position)
{
    return self->count > 0 && position >= self->segments[0].start &&
           weir_journal_find(self, position)->start == position;
}

bool weir_journal_check_magic(const weir_journal *self, int64_t start, weir_text bytes,
                              weir_error *err)
{
    enum { SIZE = WEIR_SEGMENT_MAGIC_BYTES };
    if (bytes.size < SIZE || memcmp(bytes.bytes, WEIR_SEGMENT_MAGIC, SIZE - 1) != 0)
        return weir_journal_blame(self, start, err);
    return bytes.bytes[SIZE - 1] == WEIR_SEGMENT_MAGIC[SIZE - 1] ||
           weir_fail(err, "log segment \"%s\" is damaged, or not in this version's format",
                     weir_journal_path(self, start).text);
}

int64_t weir_journal_segment_end(const weir_journal *self, int64_t position)
{
    const weir_segment *segment = weir_journal_find(self, position);
    return segment < weir_journal_last(self) ? segment[1].start
           : self->damage                    ? self->damaged_end
                                             : self->written;
}

/* Reads on from where the buffer ends, until it has `size` bytes. */
static bool fill(weir_file *file, int64_t offset, size_t size, weir_buffer *out, weir_error *err)
{
    if (size <= out->size)
        return true;
    size_t more = size - out->size;
    if (!weir_file_read_at(file, offset + (int64_t)out->size, weir_buffer_reserve(out, more), more,
                           err))
        return false;
    out->size = size;
    return true;
}

static bool enter(const weir_journal *self, weir_bookmark *place, weir_error *err)
{
    int64_t start = weir_journal_find(self, place->position)->start;
    if (place->file && place->segment == start)
        return true;
    weir_file_destroy(&place->file);
    place->segment = start;
    place->file = weir_disk_open(weir_journal_path(self, start).text, WEIR_DISK_READ, err);
    return place->file != NULL;
}

enum { SMALL_RECORD_BYTES = 4096 };

/* Leaves the record in the buffer, after any magic. */
static bool read_record(const weir_journal *self, weir_bookmark *place, size_t magic,
                        weir_error *err)
{
    weir_buffer *bytes = &place->bytes;
    int64_t offset = place->position - place->segment;
    size_t left = (size_t)(weir_journal_segment_end(self, place->position) - place->position);
    bytes->size = 0;
    /* A small record then takes one read. A file that is cut short fails only the second try. */
    fill(place->file, offset, WEIR_MIN(left, (size_t)SMALL_RECORD_BYTES), bytes, err);
    if (!fill(place->file, offset, magic + WEIR_RECORD_HEAD_BYTES, bytes, err))
        return weir_journal_blame(self, place->position, err);
    if (magic &&
        !weir_journal_check_magic(self, place->segment, (weir_text){bytes->bytes, magic}, err))
        return false;
    size_t size = magic + weir_record_size(bytes->bytes + magic);
    if (size > left || !fill(place->file, offset, size, bytes, err) ||
        !weir_record_intact(bytes->bytes + magic, size - magic))
        return weir_journal_blame(self, place->position, err);
    bytes->size = size;
    return true;
}

bool weir_journal_read(const weir_journal *self, weir_bookmark *place, weir_arena *arena,
                       weir_record *out, weir_error *err)
{
    if (!enter(self, place, err))
        return false;
    size_t magic = place->position == place->segment ? WEIR_SEGMENT_MAGIC_BYTES : 0;
    if (!read_record(self, place, magic, err)) {
        weir_file_destroy(&place->file); /* another may be put in its place */
        return false;
    }
    if (!weir_record_decode(arena, place->bytes.bytes + magic, out, err))
        return weir_error_prefix(err, "log segment \"%s\"",
                                 weir_journal_path(self, place->segment).text);
    place->position += (int64_t)place->bytes.size;
    return true;
}

bool weir_journal_read_heading(const weir_journal *self, weir_segment *segment, weir_arena *arena,
                               weir_record *out, weir_error *err)
{
    weir_bookmark place = {.position = segment->start};
    bool ok = weir_journal_read(self, &place, arena, out, err);
    weir_bookmark_close(&place);
    if (ok && out->kind != WEIR_RECORD_HEADING) {
        weir_frame_release(&out->frame);
        ok = weir_journal_blame(self, segment->start, err);
    }
    segment->has_after = ok;
    segment->after = ok ? out->frame.greeting.after : WEIR_TIME_MIN;
    return ok;
}

weir_bookmark weir_journal_seek(const weir_journal *self, weir_time after)
{
    const weir_segment *holder = self->segments;
    for (const weir_segment *next = holder + 1; next <= weir_journal_last(self); next++) {
        if (next->has_after && next->after > after)
            break;
        holder = next->has_after ? next : holder;
    }
    return (weir_bookmark){.position = holder->start};
}

void weir_bookmark_close(weir_bookmark *self)
{
    weir_file_destroy(&self->file);
    weir_buffer_free(&self->bytes);
}

static size_t count_intact(const weir_buffer *bytes, size_t from)
{
    while (weir_record_intact(bytes->bytes + from, bytes->size - from))
        from += weir_record_size(bytes->bytes + from);
    return from;
}

/* The first record is read by itself, since it may be of any size. */
static bool read_excerpt(const weir_journal *self, weir_bookmark *place, size_t most,
                         weir_error *err)
{
    int64_t offset = place->position - place->segment, size;
    if (!read_record(self, place, offset == 0 ? WEIR_SEGMENT_MAGIC_BYTES : 0, err) ||
        !weir_disk_size(place->file, &size, err))
        return false;
    size_t first = place->bytes.size;
    size = WEIR_MIN(size, weir_journal_segment_end(self, place->position) - place->segment);
    if (fill(place->file, offset, WEIR_MIN(most, (size_t)(size - offset)), &place->bytes, err))
        place->bytes.size = count_intact(&place->bytes, first);
    return true;
}

bool weir_journal_excerpt(const weir_journal *self, int64_t position, size_t most,
                          weir_buffer *buffer, weir_excerpt *out, weir_error *err)
{
    *out = (weir_excerpt){position, position, {"", 0}};
    if (self->count == 0 || position < self->segments[0].start)
        return true;
    out->segment = weir_journal_find(self, position)->start;
    if (position >= weir_journal_segment_end(self, position))
        return true;
    bool is_last = out->segment == weir_journal_last(self)->start;
    weir_bookmark place = {position, out->segment, is_last ? self->file : NULL, *buffer};
    bool ok = enter(self, &place, err) && read_excerpt(self, &place, most, err);
    *buffer = place.bytes;
    if (!is_last)
        weir_file_destroy(&place.file);
    if (ok)
        out->bytes = (weir_text){buffer->bytes, buffer->size};
    return ok;
}
