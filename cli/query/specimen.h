/* cli/query/specimen.h: the file that `weir infer` reads several times. Of a pipe, it keeps the
 * start. It blocks. */
#pragma once
#include "core/buffer.h"
#include "core/disk.h"
#include "node/formats/bytes/inflow.h"
#include "node/formats/reader.h"

/* Zeroed, it is closed. */
typedef struct {
    weir_file *file;
    weir_buffer piped; /* all that is looked at of what cannot be read twice */
    int64_t size;
    bool whole; /* that many bytes are all that there is */
} weir_specimen;

/* With no path, it is standard input. Close it whether or not that fails. */
bool weir_specimen_open(weir_specimen *self, const char *path, weir_error *err);
void weir_specimen_close(weir_specimen *self);

/* Feeds the inflow until it knows the format, and has enough text to find the fields in. */
bool weir_specimen_sample(const weir_specimen *self, weir_inflow *inflow, weir_error *err);
/* Gives the reader's next records, which at the end have no batch. *offset starts at 0. */
bool weir_specimen_next(const weir_specimen *self, weir_reader *reader, int64_t *offset,
                        weir_records *out, weir_error *err);
