/* node/formats/csv/header.h: knows a header when it comes again, as it does where files have been
 * joined. It lies in the arena that is passed. */
#pragma once
#include "node/formats/cells/names.h"
#include "node/formats/csv/syntax.h"
#include "node/formats/decoder.h"

typedef struct weir_csv_header weir_csv_header;

/* From the cells of an input's first header, which are copied. */
weir_csv_header *weir_csv_header_new(weir_arena *arena, const weir_names *wanted,
                                     weir_csv_dialect dialect, const weir_text *cells,
                                     size_t width);
/* It is quick to say no, so it may be asked about every record. */
weir_repetition weir_csv_header_compare(const weir_csv_header *self, weir_text record,
                                        weir_arena *scratch);
