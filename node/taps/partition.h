/* node/taps/partition.h: one open partition of an input: an adapter's bytes, through a reader,
 * as records. It belongs to one thread. */
#pragma once
#include "node/adapters/adapter.h"
#include "node/formats/reader.h"

/* Others read its fields, and change none. */
typedef struct {
    const char *name;
    weir_file_kind kind;
    int64_t bytes_read, records_read; /* rejected records count too */
    bool ended;                       /* every record has been given */
    /* The steady time since which it has had nothing to read, or WEIR_TIME_MAX. */
    weir_time quiet_since;

    const weir_adapter *adapter;
    void *connection; /* NULL once the bytes have ended */
    weir_reader *reader;
    size_t read_bytes;
    int64_t offset;      /* of the next byte to read, which is behind `bytes_read` as it resumes */
    int64_t last_offset; /* where a file that has resumed ends, or -1 */
    const char *path;
    weir_file *file;       /* to seek in, once it has resumed */
    weir_buffer last_mark; /* the reader's, once it has ended */
} weir_partition;

/* The setup's name and options are taken from the endpoint, which must outlive the partition. It
 * reads at most `read_bytes` at a time. */
weir_partition *weir_partition_open(const weir_endpoint *endpoint, weir_reader_setup setup,
                                    size_t read_bytes, weir_error *err);
void weir_partition_destroy(weir_partition **self_p);

/* Reads once at most. `out->batch` may be NULL, with *moved set if it is worth calling again. */
bool weir_partition_read(weir_partition *self, weir_records *out, bool *moved, weir_error *err);
/* What to wait for while it is quiet. */
int weir_partition_descriptor(const weir_partition *self);

/* Appends a few dozen bytes that say where it stands: just after the records that it has given. */
void weir_partition_mark(const weir_partition *self, weir_buffer *out);
/* Makes a regular file that has just been opened go on from a mark, for any columns. It fails if
 * the file has changed, other than by growing. A file that is compressed or not UTF-8 is read again
 * up to the mark, by calls of weir_partition_read that give nothing, and one of those may fail so.
 */
bool weir_partition_resume(weir_partition *self, weir_text mark, weir_error *err);

/* Reads the start of a regular file, to see whether it can be what was declared. */
bool weir_partition_probe(const weir_endpoint *endpoint, const weir_input *input, weir_error *err);
