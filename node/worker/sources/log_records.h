/* node/worker/sources/log_records.h: turns a log's rows into an input's records, as a reader does
 * bytes. */
#pragma once
#include "node/engine/instance.h"
#include "node/formats/reader.h"

typedef struct {
    const weir_input *input;
    const weir_port *port;
    weir_schema schema;   /* of the rows, without what a store adds to a publisher's */
    const size_t *places; /* as from weir_link_match */
} weir_log_layout;

/* The rows are numbered from `first_line`. They keep their times unless the input is timed by a
 * column or is static. A record's text is left empty unless something will keep it. */
weir_records weir_log_records(const weir_log_layout *layout, weir_batch *rows, size_t partition,
                              uint64_t first_line);

/* A row as a line of CSV, for a reject. */
weir_text weir_row_spell(weir_arena *arena, const weir_schema *schema, const weir_batch *batch,
                         size_t row);
