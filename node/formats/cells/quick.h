/* node/formats/cells/quick.h: for each type, a loop over cells in its plainest spelling. A kernel
 * never rejects: it stops at a cell that it is not sure of, and leaves that to core/value. */
#pragma once
#include "core/batch.h"
#include "core/value.h"
#include "node/formats/cells/spans.h"

typedef struct weir_quick weir_quick;

/* Converts cells from `row` on, and returns the first that it has not. WEIR_ARENA_SLACK bytes must
 * be readable around each. For text it only checks. */
typedef size_t weir_quick_kernel(weir_quick *self, const weir_text *cells, void *values, size_t row,
                                 size_t to);

struct weir_quick {
    weir_quick_kernel *kernel;        /* NULL if the type has none */
    weir_quick_kernel *vector_kernel; /* takes fewer cells than that, faster; or NULL */
    /* That for spans, from the first on. It returns how many it has converted. */
    size_t (*span_kernel)(const weir_quick *self, weir_spans spans, void *values, size_t count);
    uint64_t limit;  /* how far from 0 a value may be, or how long a text, and surely fit */
    unsigned places; /* by which a number is shifted */
    char mark;       /* the decimal mark, or NUL while it is not known */
    const weir_zone *zone;
    char last_date[10]; /* the last that was read, and its value */
    int64_t last_days;
};

weir_quick weir_quick_for(weir_type type, weir_spelling spelling);
