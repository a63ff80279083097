/* node/adapters/partition.h: one open partition of an input: an adapter's bytes, through a reader,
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

/* Reads the start of a regular file, to see whether it can be what was declared. */
bool weir_partition_probe(const weir_endpoint *endpoint, const weir_input *input, weir_error *err);
