/* cli/console/rows.h: the last rows of one stream, and the answers of /api/rows. It belongs to one
 * thread at a time. */
#pragma once
#include "node/worker/tail.h"

typedef struct {
    weir_schema schema; /* with no columns until they are known */
    weir_tail tail;
    /* Drawn afresh whenever the rows are numbered from 0, so that no older cursor fits. */
    uint64_t edition;
    bool has_gap;
    int64_t gap_at; /* the last row before which an unknown number are missing */
    bool ended;
    const char *trouble; /* why no more are coming, or NULL */
} weir_rows;

typedef struct {
    int64_t limit;
    uint64_t edition; /* 0 if the asker has no rows yet */
    int64_t next;
} weir_rows_wish;

/* Reads the parameters of a request. Either may be NULL. */
bool weir_rows_wish_read(const char *limit, const char *after, weir_rows_wish *out,
                         weir_error *err);

/* Forgets all, and starts an edition. The schema is borrowed. */
void weir_rows_begin(weir_rows *self, weir_schema schema);
/* Appends the newest of the rows that the asker lacks, as JSON. */
void weir_rows_write(const weir_rows *self, weir_rows_wish wish, weir_buffer *out);
