#include "node/taps/partition.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/log.h"
#include "node/formats/mark.h"

enum { PROBE_BYTES = 8 << 10, RESUME_STEPS = 32 };

/* How far a mark had come. */
enum { READING, ALL_READ, ALL_GIVEN };

weir_partition *weir_partition_open(const weir_endpoint *endpoint, weir_reader_setup setup,
                                    size_t read_bytes, weir_error *err)
{
    weir_partition *self = weir_alloc(sizeof *self);
    self->name = setup.name = endpoint->name;
    self->adapter = endpoint->adapter;
    self->path = endpoint->uri.path;
    self->quiet_since = WEIR_TIME_MAX;
    self->read_bytes = read_bytes;
    self->last_offset = -1;
    setup.options = endpoint->read;
    self->connection = self->adapter->open(endpoint, &self->kind, err);
    self->reader = self->connection ? weir_reader_new(&setup, err) : NULL;
    if (!self->reader)
        weir_partition_destroy(&self);
    return self;
}

static void disconnect(weir_partition *self)
{
    weir_error ignored; /* Nothing that was read can be lost by it. */
    if (self->connection)
        self->adapter->close(self->connection, &ignored);
    self->connection = NULL;
    weir_file_destroy(&self->file);
}

void weir_partition_destroy(weir_partition **self_p)
{
    weir_partition *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    disconnect(self);
    weir_reader_destroy(&self->reader);
    weir_buffer_free(&self->last_mark);
    free(self);
}

static weir_io_result read_some(weir_partition *self, char *space, size_t room, size_t *size,
                                weir_error *err)
{
    if (self->last_offset >= 0) {
        if (self->offset >= self->last_offset)
            return WEIR_IO_ENDED;
        room = WEIR_MIN(room, (size_t)(self->last_offset - self->offset));
    }
    if (!self->file)
        return self->adapter->read(self->connection, space, room, size, err);
    *size = room;
    return weir_file_read_at(self->file, self->offset, space, room, err) ? WEIR_IO_DONE
                                                                         : WEIR_IO_FAILED;
}

static weir_io_result fill(weir_partition *self, size_t most, weir_error *err)
{
    if (self->file)
        self->offset += (int64_t)weir_reader_leap(self->reader);
    size_t room, size = 0;
    char *space = weir_reader_space(self->reader, &room);
    weir_io_result result = read_some(self, space, WEIR_MIN(room, most), &size, err);
    if (result == WEIR_IO_DONE) {
        weir_reader_fill(self->reader, size);
        self->offset += (int64_t)size;
        self->bytes_read = WEIR_MAX(self->bytes_read, self->offset);
    } else if (result == WEIR_IO_ENDED) {
        weir_reader_end(self->reader);
        disconnect(self);
    }
    if (result != WEIR_IO_BLOCKED)
        self->quiet_since = WEIR_TIME_MAX;
    else if (self->quiet_since == WEIR_TIME_MAX)
        self->quiet_since = weir_steady_time();
    return result;
}

static void finish(weir_partition *self)
{
    weir_error doubt;
    if (weir_reader_doubt(self->reader, &doubt))
        weir_log_error(WEIR_LOG_WARNING, &doubt);
    self->ended = true;
    weir_reader_mark(self->reader, &self->last_mark);
    weir_reader_destroy(&self->reader);
    disconnect(self);
}

bool weir_partition_read(weir_partition *self, weir_records *out, bool *moved, weir_error *err)
{
    WEIR_ASSERT(!self->ended);
    if (!weir_reader_next(self->reader, out, err))
        return false;
    if (!out->batch && self->connection) {
        weir_io_result result = fill(self, self->read_bytes, err);
        if (result == WEIR_IO_BLOCKED)
            return true;
        if (result == WEIR_IO_FAILED || !weir_reader_next(self->reader, out, err))
            return false;
    }
    *moved = true;
    if (out->batch) {
        self->records_read += (int64_t)(out->batch->count + out->reject_count);
    } else if (!self->connection) {
        finish(self);
    }
    return true;
}

int weir_partition_descriptor(const weir_partition *self)
{
    return self->adapter->descriptor(self->connection);
}

void weir_partition_mark(const weir_partition *self, weir_buffer *out)
{
    weir_mark_put(out, self->ended ? ALL_GIVEN : self->connection ? READING : ALL_READ);
    weir_mark_put(out, (uint64_t)self->bytes_read);
    weir_mark_put(out, (uint64_t)self->records_read);
    if (self->ended)
        weir_buffer_append(out, self->last_mark.bytes, self->last_mark.size);
    else
        weir_reader_mark(self->reader, out);
}

/* Goes far enough to check the start of any file, and all the way in one that allows a leap. */
static bool approach_mark(weir_partition *self, weir_error *err)
{
    for (int step = 0; step < RESUME_STEPS && weir_reader_is_resuming(self->reader); step++)
        if ((weir_reader_is_starved(self->reader) && fill(self, SIZE_MAX, err) == WEIR_IO_FAILED) ||
            !weir_reader_approach(self->reader, err))
            return false;
    return true;
}

bool weir_partition_resume(weir_partition *self, weir_text mark, weir_error *err)
{
    WEIR_ASSERT(self->kind.regular && !self->offset);
    weir_cursor from = weir_cursor_on(mark);
    uint64_t progress = weir_mark_take(&from);
    self->bytes_read = (int64_t)weir_mark_take(&from);
    self->records_read = (int64_t)weir_mark_take(&from);
    if (self->kind.size < self->bytes_read) {
        weir_fail(err,
                  "%s: this is not the input that was being read: it has %" PRId64
                  " bytes, and had at least %" PRId64,
                  self->name, self->kind.size, self->bytes_read);
        return weir_error_hint(err, WEIR_CHANGED_INPUT_HINT);
    }
    /* Once its end has been seen, that stays its end: a last line must not be continued. */
    self->last_offset = progress == READING ? self->kind.size : self->bytes_read;
    if (self->path && !(self->file = weir_file_open(self->path, err)))
        return false;
    if (!weir_reader_resume(self->reader, weir_cursor_rest(from), err) || !approach_mark(self, err))
        return false;
    if (progress == ALL_GIVEN)
        finish(self);
    return true;
}

bool weir_partition_probe(const weir_endpoint *endpoint, const weir_input *input, weir_error *err)
{
    weir_partition *self =
        weir_partition_open(endpoint, (weir_reader_setup){.input = input}, PROBE_BYTES, err);
    weir_records records = {0};
    bool sound = self != NULL, moved;
    while (sound && !self->ended && !records.batch)
        sound = weir_partition_read(self, &records, &moved, err);
    weir_batch_release(&records.batch);
    weir_partition_destroy(&self);
    return sound;
}
