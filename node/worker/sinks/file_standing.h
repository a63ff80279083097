/* node/worker/sinks/file_standing.h: what a checkpoint has of an output to a regular file. */
#pragma once
#include "node/adapters/file/file_series.h"

typedef struct {
    weir_series_mark mark;
    int64_t rows, dropped;
    weir_time since, last_row;
    bool appends; /* and has not yet found where */
    bool ended;
} weir_file_standing;

void weir_file_standing_save(const weir_file_standing *self, weir_buffer *out);
bool weir_file_standing_load(weir_text saved, weir_file_standing *out);
