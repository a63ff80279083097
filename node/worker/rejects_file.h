/* node/worker/rejects_file.h: the file of `--rejects`: one JSON object on each line. */
#pragma once
#include "node/worker/report.h"

/* Appends the line for a WEIR_REPORT_REJECT. Bytes that are not UTF-8 become U+FFFD in `text`, and
 * then `hex` has the record exactly. */
void weir_reject_to_json(const weir_report *reject, const char *stream, const char *source,
                         weir_buffer *out);
