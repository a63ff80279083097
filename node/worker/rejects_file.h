/* node/worker/rejects_file.h: the file of `--rejects`: one JSON object on each line. */
#pragma once
#include "node/worker/report.h"

/* Appends the line for a WEIR_REPORT_REJECT. Bytes that are not UTF-8 become U+FFFD in `text`, and
 * then `hex` has the record exactly. */
void weir_reject_to_json(const weir_report *reject, const char *stream, const char *source,
                         weir_buffer *out);

/* Such a file that is added to, from run to run. It belongs to one thread. */
typedef struct weir_rejects_file weir_rejects_file;

/* It keeps the whole lines that are there. */
weir_rejects_file *weir_rejects_file_open(const char *path, weir_error *err);
void weir_rejects_file_destroy(weir_rejects_file **self_p);
/* Adds a line, unless an earlier run did, as one will have that was past its last checkpoint. */
void weir_rejects_file_add(weir_rejects_file *self, weir_text line);
/* Hands what has been added to the file system. After a failure it may be tried again. */
bool weir_rejects_file_flush(weir_rejects_file *self, weir_error *err);
