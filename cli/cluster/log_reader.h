/* cli/cluster/log_reader.h: reads a log that rotates, from its oldest file on, and keeps its place
 * while the files are renamed. It belongs to one thread. */
#pragma once
#include "core/buffer.h"
#include "core/error.h"

/* Appends a piece of the file that has been rotated `age` times: nothing at its end, or if there is
 * no such file. */
typedef bool weir_log_fetch(void *context, int64_t age, int64_t offset, weir_buffer *out,
                            weir_error *err);

/* Start it with the first three. */
typedef struct {
    weir_log_fetch *fetch;
    void *context;
    int64_t oldest_age;
    int64_t age, offset; /* where its place was last seen */
    /* The bytes before that place. They have times in them, and so tell its file from the others,
     * which neither a name nor an inode does: both are used again. */
    char mark[1024];
    size_t mark_size;
    bool overtaken; /* set if its file was deleted, which may have had more; the caller clears it */
} weir_log_reader;

/* Appends what has been written since the last call. After a failure it can be called again. */
bool weir_log_reader_read(weir_log_reader *self, weir_buffer *out, weir_error *err);
