/* node/databases/fit.h: what a column of one type makes of another's values. Types are spelled as
 * PostgreSQL does. Pure functions. */
#pragma once

typedef enum {
    WEIR_FIT_EXACT,   /* each value is kept as it is, or refused */
    WEIR_FIT_ROUNDED, /* some are changed, and the database does not say so */
    WEIR_FIT_NONE,    /* every one would be refused */
} weir_fit;

weir_fit weir_fit_of(const char *from, const char *to);
