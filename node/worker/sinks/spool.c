#include "node/worker/sinks/spool.h"

#include <string.h>

enum { MEMORY_BYTES = 16 << 20 };

void weir_spool_free(weir_spool *self)
{
    weir_buffer_free(&self->memory);
    weir_buffer_free(&self->scratch);
    weir_file_destroy(&self->file);
    *self = (weir_spool){0};
}

static int64_t in_file(const weir_spool *self, size_t offset)
{
    return (int64_t)(offset - self->memory.size);
}

bool weir_spool_push(weir_spool *self, weir_text record, weir_error *err)
{
    if (!weir_spool_has_spilled(self) && self->memory.size < MEMORY_BYTES) {
        weir_buffer_append(&self->memory, &record.size, sizeof record.size);
        weir_buffer_append(&self->memory, record.bytes, record.size);
        self->end = self->memory.size;
        return true;
    }
    int64_t at = in_file(self, self->end);
    if (!self->file && !(self->file = weir_file_temporary(err)))
        return false;
    if (!weir_file_write_at(self->file, at, &record.size, sizeof record.size, err) ||
        !weir_file_write_at(self->file, at + (int64_t)sizeof record.size, record.bytes, record.size,
                            err))
        return false;
    self->end += sizeof record.size + record.size;
    return true;
}

bool weir_spool_read(weir_spool *self, weir_text *record, weir_error *err)
{
    WEIR_ASSERT(self->next < self->end);
    size_t size;
    if (self->next < self->memory.size) {
        memcpy(&size, self->memory.bytes + self->next, sizeof size);
        *record = (weir_text){self->memory.bytes + self->next + sizeof size, size};
    } else {
        int64_t at = in_file(self, self->next);
        if (!weir_file_read_at(self->file, at, &size, sizeof size, err))
            return false;
        char *bytes = weir_buffer_reserve(&self->scratch, size);
        if (!weir_file_read_at(self->file, at + (int64_t)sizeof size, bytes, size, err))
            return false;
        *record = (weir_text){bytes, size};
    }
    self->next += sizeof size + size;
    return true;
}

/* What is left moves to the front once that costs less than what was forgotten. */
bool weir_spool_forget(weir_spool *self, weir_error *err)
{
    self->first = self->next;
    size_t left = weir_spool_size(self);
    if (left > self->first || left > MEMORY_BYTES)
        return true;
    size_t from = WEIR_MAX(self->first, self->memory.size), spilled = self->end - from;
    int64_t at = in_file(self, from);
    if (self->memory.size)
        weir_buffer_drop(&self->memory, WEIR_MIN(self->first, self->memory.size));
    if (spilled && !weir_file_read_at(self->file, at, weir_buffer_reserve(&self->memory, spilled),
                                      spilled, err))
        return false;
    self->memory.size = self->end = left;
    self->first = self->next = 0;
    weir_file_destroy(&self->file);
    return true;
}
