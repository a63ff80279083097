/* node/adapters/spelling.h: the values that an output adapter is given, as text. */
#pragma once
#include "core/buffer.h"
#include "core/types.h"
#include "weir.h"

static inline bool weir_output_is_null(const weir_output_rows *rows, size_t column, size_t row)
{
    return rows->columns[column].nulls && rows->columns[column].nulls[row];
}

/* Appends it as CSV would spell it, but with no quotes. A NULL is nothing. */
void weir_output_spell(weir_heading heading, const weir_output_rows *rows, size_t column,
                       size_t row, weir_buffer *out);
/* Rejects a row, with its values as its text. */
void weir_output_reject(weir_drain *drain, size_t destination, const weir_output_rows *rows,
                        size_t row, const char *reason);
