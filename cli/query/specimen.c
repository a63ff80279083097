#include "cli/query/specimen.h"

#include <string.h>

#include "core/system.h"

enum { MOST_OF_PIPE = 32 << 20, SAMPLE_SIZE = 1 << 20, READ_SIZE = 64 << 10 };

bool weir_specimen_open(weir_specimen *self, const char *path, weir_error *err)
{
    self->file = weir_file_open(path, err);
    if (!self->file)
        return false;
    weir_file_kind kind = weir_file_describe(self->file);
    self->size = kind.size;
    self->whole = kind.regular && path;
    if (self->whole)
        return true;
    while (!self->whole && self->piped.size < MOST_OF_PIPE) {
        size_t size = 0;
        weir_io_result result = weir_file_read(
            self->file, weir_buffer_reserve(&self->piped, READ_SIZE), READ_SIZE, &size, err);
        if (result == WEIR_IO_FAILED)
            return false;
        if (result == WEIR_IO_BLOCKED)
            weir_sleep(&(struct pollfd){weir_file_descriptor(self->file), POLLIN, 0}, 1,
                       WEIR_TIME_MAX);
        self->piped.size += result == WEIR_IO_DONE ? size : 0;
        self->whole = result == WEIR_IO_ENDED;
    }
    self->size = (int64_t)self->piped.size;
    return true;
}

void weir_specimen_close(weir_specimen *self)
{
    weir_file_destroy(&self->file);
    weir_buffer_free(&self->piped);
}

/* Cuts *size to what is left. */
static bool read_at(const weir_specimen *self, int64_t *offset, char *space, size_t *size,
                    weir_error *err)
{
    int64_t from = *offset;
    *size = WEIR_MIN(*size, (size_t)(self->size - from));
    *offset += (int64_t)*size;
    if (!self->piped.bytes)
        return weir_file_read_at(self->file, from, space, *size, err);
    memcpy(space, self->piped.bytes + from, *size);
    return true;
}

bool weir_specimen_sample(const weir_specimen *self, weir_inflow *inflow, weir_error *err)
{
    for (int64_t offset = 0; !inflow->settled || weir_inflow_text(inflow).size < SAMPLE_SIZE;) {
        if (!inflow->starved) {
            if (!weir_inflow_pump(inflow, err))
                return false;
            if (inflow->settled)
                weir_inflow_want_more(inflow);
        } else if (offset < self->size) {
            size_t size;
            char *space = weir_inflow_space(inflow, &size);
            if (!read_at(self, &offset, space, &size, err))
                return false;
            weir_inflow_fill(inflow, size);
        } else if (inflow->ended) {
            break;
        } else {
            weir_inflow_close(inflow, !self->whole);
        }
    }
    return true;
}

bool weir_specimen_next(const weir_specimen *self, weir_reader *reader, int64_t *offset,
                        weir_records *out, weir_error *err)
{
    while (weir_reader_next(reader, out, err)) {
        if (out->batch || *offset > self->size || (*offset == self->size && !self->whole))
            return true;
        if (*offset == self->size) {
            weir_reader_end(reader);
            ++*offset; /* Past the end says that the reader has been told. */
            continue;
        }
        size_t size;
        char *space = weir_reader_space(reader, &size);
        if (!read_at(self, offset, space, &size, err))
            return false;
        weir_reader_fill(reader, size);
    }
    return false;
}
