/* node/formats/csv/syntax.h: what CSV is, a byte at a time. This is the definition; scan.h is
 * the fast way through records that hold no surprise. Pure functions. */
#pragma once
#include "core/arena.h"
#include "core/types.h"

/* The delimiters that are detected, in order of preference. */
#define WEIR_CSV_DELIMITERS ",;\t|"

typedef struct {
    char delimiter; /* NUL, until it is known, stands for all of WEIR_CSV_DELIMITERS */
    char quote;     /* WEIR_CSV_NO_QUOTE if there is none */
    bool padded;    /* spaces around a field are not part of it */
} weir_csv_dialect;
#define WEIR_CSV_NO_QUOTE '\xc0' /* which UTF-8 never has */

typedef enum {
    WEIR_CSV_INCOMPLETE,
    WEIR_CSV_WHOLE,
    WEIR_CSV_STRAY_TEXT, /* after a closing quote */
    WEIR_CSV_UNCLOSED,   /* the record is only the line on which the quote opens */
    WEIR_CSV_TOO_LONG, /* the record is only its start, and the rest of its line is to be skipped */
} weir_csv_outcome;

/* The search for a record's end, which goes on where it stopped. Zeroed, it is at the start. */
typedef struct {
    size_t size;       /* of what it has passed, and in the end of the record, with no line end */
    size_t first_line; /* the size of that, if the record has several lines; else 0 */
    size_t reach;      /* how far an unclosed quote was followed */
    int state;
} weir_csv_walk;

/* Looks for the end of the record that starts `bytes`. A quote that is open at a line end before
 * `hopeless` is unclosed: an earlier walk was inside quotes there too, and came to nothing. */
weir_csv_outcome weir_csv_walk_on(weir_csv_walk *self, weir_csv_dialect dialect, weir_text bytes,
                                  bool ended, size_t hopeless);

/* Counts a record's fields, and stores where the first `most` end, plus `base`. Returns 0 if its
 * quotes are wrong in this dialect. */
size_t weir_csv_fields(weir_csv_dialect dialect, weir_text record, uint32_t base, uint32_t *ends,
                       size_t most);
/* What a well-formed field holds. It has no `bytes` if it is empty and not quoted. */
weir_text weir_csv_cell(weir_csv_dialect dialect, weir_text field, weir_arena *arena);
/* Every cell of a well-formed record, which has `width` fields. */
weir_text *weir_csv_cells(weir_csv_dialect dialect, weir_text record, size_t width,
                          weir_arena *arena);
/* Whether it has only spaces and delimiters, as an empty row of a spreadsheet does. */
bool weir_csv_is_blank(weir_csv_dialect dialect, weir_text record);
