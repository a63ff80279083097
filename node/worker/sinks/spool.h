/* node/worker/sinks/spool.h: a queue of records that can be read again until they are forgotten. It
 * keeps the first few megabytes in memory, and the rest in a temporary file. Zeroed, it is empty.
 * It belongs to one thread. */
#pragma once
#include "core/buffer.h"
#include "core/system.h"

typedef struct {
    weir_buffer memory, scratch;
    weir_file *file;
    /* Offsets into the memory followed by the file. */
    size_t first, next, end;
} weir_spool;

void weir_spool_free(weir_spool *self);
bool weir_spool_push(weir_spool *self, weir_text record, weir_error *err);
/* There must be one. It lasts until the next call. */
bool weir_spool_read(weir_spool *self, weir_text *record, weir_error *err);
/* Forgets the records that have been read. */
bool weir_spool_forget(weir_spool *self, weir_error *err);

static inline void weir_spool_rewind(weir_spool *self)
{
    self->next = self->first;
}

static inline bool weir_spool_is_read(const weir_spool *self)
{
    return self->next == self->end;
}

static inline size_t weir_spool_size(const weir_spool *self)
{
    return self->end - self->first;
}

static inline bool weir_spool_has_spilled(const weir_spool *self)
{
    return self->end > self->memory.size;
}
