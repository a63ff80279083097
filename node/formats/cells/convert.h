/* node/formats/cells/convert.h: a column of cells to values of its type. The kernels of quick.h
 * take the plain cells, and core/value the rest. A converter belongs to one thread. */
#pragma once
#include "core/batch.h"
#include "core/value.h"
#include "node/formats/cells/numerals.h"
#include "node/formats/cells/quick.h"

/* Why rows are rejected. Each keeps its first reason. */
typedef struct {
    weir_arena *arena;
    size_t rows;
    const char **reasons; /* for each row, or no array if none is rejected */
} weir_verdicts;

/* Rejects a row with the error's message and hint, about a column if one is named. */
void weir_verdicts_reject(weir_verdicts *self, size_t row, const char *column,
                          const weir_error *err);

/* It may be copied, to try a cell without learning from it. */
typedef struct {
    weir_field field;
    weir_spelling spelling;
    weir_numeral_style style;
    bool numeric;
    weir_quick quick;
} weir_converter;

/* `mark` is the decimal mark, or NUL to go by the values. */
weir_converter weir_converter_for(weir_field field, weir_spelling spelling, char mark);

/* Converts a cell for each of the verdicts' rows from `first` on, each with WEIR_ARENA_SLACK around
 * it. The values of `out` are set already, and for text they are the cells themselves. Its nulls go
 * in the verdicts' arena. */
void weir_convert(weir_converter *self, const weir_text *cells, size_t first, weir_column *out,
                  weir_verdicts *verdicts);

/* Converts one cell, in any spelling. The kernels give the same, faster. */
bool weir_convert_cell(weir_converter *self, weir_text cell, weir_value *out, weir_error *err);
