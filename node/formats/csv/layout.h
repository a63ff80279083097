/* node/formats/csv/layout.h: works out a file's delimiter and header from its first lines. It is
 * shown one line at a time and decides as soon as it can, so that a pipe need not wait for a sample
 * and the decision does not depend on how much has arrived. It lies in the arena that is passed. */
#pragma once
#include "node/formats/csv/header.h"

typedef struct {
    weir_csv_dialect dialect;
    size_t width;          /* the fields of a record; 0 until the layout is known */
    const int32_t *places; /* for each wanted field, its place in a record or WEIR_NO_PLACE */
    /* The last line shown. If it is NULL, every line shown is a record. */
    const weir_csv_header *header;
} weir_csv_layout;

typedef struct weir_csv_detector weir_csv_detector;

/* Starts `layout` with what the options say, and fills it in later. */
weir_csv_detector *weir_csv_detector_new(weir_arena *arena, const weir_decoder_setup *setup,
                                         weir_csv_layout *layout);
/* Looks at a line that is not blank, and may complete the layout. */
bool weir_csv_detector_show(weir_csv_detector *self, weir_text line, uint64_t number,
                            weir_arena *scratch, weir_error *err);
/* Says that there are no more lines to look at: completes the layout, or fails. */
bool weir_csv_detector_finish(weir_csv_detector *self, weir_error *err);
