/* node/formats/csv/scan.h: finds the delimiters and line ends of CSV, 64 bytes at a time. It stops
 * at the first thing that needs syntax.h: a quote inside a field, text after a closing quote,
 * or a line end in quotes. Pure functions. */
#pragma once
#include "node/formats/csv/syntax.h"

/* Each array needs room for an entry for every byte, and this many more. */
enum { WEIR_SCAN_SLACK = 72 };

typedef struct {
    uint32_t *marks; /* where each field ends */
    uint32_t *ends;  /* the numbers of the marks that are line ends; CR and LF are one each */
    size_t mark_count, end_count;
    bool stopped, has_quotes, has_doubled_quotes, has_high_bytes;
} weir_csv_scan;

/* Scans from the start of a record up to `to`, and may read 63 bytes further. It adds to the marks
 * and the flags, and replaces the ends. */
typedef void weir_csv_scanner(weir_csv_scan *self, weir_csv_dialect dialect, const char *bytes,
                              uint32_t from, uint32_t to);

weir_csv_scanner weir_csv_scan_portably;
/* The fastest that this processor can run. */
weir_csv_scanner *weir_csv_best_scanner(void);
