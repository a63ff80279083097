/* node/formats/cells/numerals.h: numbers as people and spreadsheets write them, such as 1.234,5.
 * Pure functions. */
#pragma once
#include "core/error.h"
#include "core/types.h"

/* What is known of how a column's numbers are written. */
typedef struct {
    char mark;      /* '.' or ',', or NUL until an option or a value says */
    char delimiter; /* of the file, or NUL */
    bool whole;     /* the column holds integers */
} weir_numeral_style;

enum { WEIR_LONGEST_TIDIED = 128 };

/* Rewrites `text` with a decimal point and no grouping, in `buffer`, and sets the style's mark if
 * the text shows it. What is not a number is left alone. Fails if the text could be two numbers, or
 * goes against the mark. */
bool weir_numeral_tidy(weir_text *text, weir_numeral_style *style,
                       char buffer[static WEIR_LONGEST_TIDIED], weir_error *err);
