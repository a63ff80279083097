/* node/replication/move.h: the source's half of Move. The target's output calls it, in the module
 * of the source's scheme, with rows that it has committed. */
#pragma once
#include "core/error.h"
#include "core/types.h"

#define WEIR_MOVE_SYMBOL "weir_module_move"

typedef enum {
    WEIR_MOVE_DONE,
    WEIR_MOVE_REFUSED, /* for the sake of some row, as by a foreign key; none has been deleted */
    WEIR_MOVE_FAILED,
} weir_move_result;

/* Deletes each of those rows of a change stream that the table still holds unchanged. Doing so
 * twice does no harm, and after a failure it should be tried again later. It blocks. *state starts
 * as NULL, and a call with no rows frees it. */
typedef weir_move_result weir_move_function(void **state, const char *source_uri,
                                            const char *source_table, weir_text shape,
                                            const weir_text *rows, size_t count, weir_error *err);
