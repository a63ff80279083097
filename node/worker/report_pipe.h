/* node/worker/report_pipe.h: carries a worker's reports to the `weir run` that started it. Each end
 * belongs to one thread. */
#pragma once
#include "node/worker/report.h"

typedef struct {
    int fd;
    weir_buffer pending;
} weir_report_pipe;

/* The writing end. Flushing waits for the reader, as writing to standard error would. */
void weir_report_pipe_add(weir_report_pipe *self, const weir_report *report);
void weir_report_pipe_flush(weir_report_pipe *self);

/* The reading end, whose descriptor must not block. It passes on a bounded number of the reports
 * that have arrived, and sets *more if there may be others. */
bool weir_report_pipe_read(weir_report_pipe *self, weir_reporter reporter, bool *more,
                           weir_error *err);
