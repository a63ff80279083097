/* node/worker/tail.h: the last rows of a stream, for the console. It keeps copies, so that it pins
 * nothing larger, and forgets the oldest. Zeroed, it is empty. It belongs to one thread at a time.
 */
#pragma once
#include "core/batch.h"
#include "node/worker/report.h"

enum { WEIR_TAIL_ROWS = 10000, WEIR_TAIL_BYTES = 4 << 20, WEIR_TAIL_PIECES = 64 };

typedef struct {
    weir_batch *rows;
    size_t bytes;
} weir_tail_piece;

/* Rows are numbered from 0 as they are added. It has those from `first` up to `past`. */
typedef struct {
    weir_tail_piece pieces[WEIR_TAIL_PIECES];
    size_t count, bytes;
    int64_t first, past;
} weir_tail;

void weir_tail_add(weir_tail *self, const weir_batch *rows);
/* Forgets every row, and numbers on as if `missed` more had been added and forgotten too. */
void weir_tail_clear(weir_tail *self, int64_t missed);

/* Sends its rows as WEIR_REPORT_ROWS of that output, and forgets them. `sent` is how many rows
 * there had been when it last did. */
void weir_tail_report(weir_tail *self, int64_t output, int64_t sent, const weir_reporter *reporter);
/* Adds the rows of such a report. Returns false if they are not of that schema. */
bool weir_tail_hear(weir_tail *self, const weir_schema *schema, const weir_report *report);
