#include "node/adapters/partition.h"

#include <stdlib.h>

enum { PROBE_BYTES = 8 << 10 };

weir_partition *weir_partition_open(const weir_endpoint *endpoint, weir_reader_setup setup,
                                    size_t read_bytes, weir_error *err)
{
    weir_partition *self = weir_alloc(sizeof *self);
    self->name = setup.name = endpoint->name;
    self->adapter = endpoint->adapter;
    self->quiet_since = WEIR_TIME_MAX;
    self->read_bytes = read_bytes;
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
}

void weir_partition_destroy(weir_partition **self_p)
{
    weir_partition *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    disconnect(self);
    weir_reader_destroy(&self->reader);
    free(self);
}

static weir_io_result fill(weir_partition *self, weir_error *err)
{
    size_t room, size;
    char *space = weir_reader_space(self->reader, &room);
    weir_io_result result =
        self->adapter->read(self->connection, space, WEIR_MIN(room, self->read_bytes), &size, err);
    if (result == WEIR_IO_DONE) {
        weir_reader_fill(self->reader, size);
        self->bytes_read += (int64_t)size;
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

bool weir_partition_read(weir_partition *self, weir_records *out, bool *moved, weir_error *err)
{
    WEIR_ASSERT(!self->ended);
    if (!weir_reader_next(self->reader, out, err))
        return false;
    if (!out->batch && self->connection) {
        weir_io_result result = fill(self, err);
        if (result == WEIR_IO_BLOCKED)
            return true;
        if (result == WEIR_IO_FAILED || !weir_reader_next(self->reader, out, err))
            return false;
    }
    *moved = true;
    if (out->batch) {
        self->records_read += (int64_t)(out->batch->count + out->reject_count);
    } else if (!self->connection) {
        self->ended = true;
        weir_reader_destroy(&self->reader);
    }
    return true;
}

int weir_partition_descriptor(const weir_partition *self)
{
    return self->adapter->descriptor(self->connection);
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
