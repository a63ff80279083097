/* node/worker/report.h: what a running job tells its user. Reports are plain values with one way
 * in, so that a worker can encode them and the process that the user watches can replay them. */
#pragma once
#include "core/arena.h"
#include "core/buffer.h"
#include "core/error.h"
#include "core/types.h"

/* In the text of a wait for a quiet partition that holds time back. */
#define WEIR_NO_IDLE_OPTION "which has no idle option"

/* Each names the fields that it sets. Those marked "so far" come again with greater figures, a few
 * times a second while they change and once more at the end. */
typedef enum {
    /* A record was refused: input `id`, `partition`, `position` (its line), `what`, `record`, and a
     * `source` if that says more than the partition's URI. */
    WEIR_REPORT_REJECT,
    /* `count` values became NULL: `query`, `position` (an offset in the CQL), `what`, `time`. */
    WEIR_REPORT_FAULT,
    /* A figure for the end of the run: `query`, `what`, `count`. */
    WEIR_REPORT_TALLY,
    /* So far, for input `id` and `partition`: `count` records read, in `position` bytes of `size`
     * (0 if unknown); `late`, `adjusted`, `lateness_ns`; its clock in `time`. */
    WEIR_REPORT_READ,
    /* So far, for output `id`: `count` rows written, `size` refused, `position` dropped under
     * at-most-once, and whether it has `ended`. */
    WEIR_REPORT_WRITTEN,
    /* Nothing reads output `id` any more, and its rows are being dropped. */
    WEIR_REPORT_UNREAD,
    /* Input `id` goes on from a checkpoint, before which `count` records were refused. */
    WEIR_REPORT_RESUMED,
    /* A checkpoint is being taken, so the rejects so far will not be reported again. */
    WEIR_REPORT_CHECKPOINT,
    /* Instance `partition` of stage `id` has been held up for a while
     * by `what`. If that is empty, it no longer is. */
    WEIR_REPORT_WAITING,
    /* The destination of output `id` refused a row of `query`: `position` (which of those that it
     * refused), `what`, `record`. */
    WEIR_REPORT_REFUSED,
    /* In a job that is `watched`: output `id` has given `count` rows that are passed over, and then
     * those in `record`. See tail.h. */
    WEIR_REPORT_ROWS,
} weir_report_kind;

/* Its text is borrowed, and NULL where it is not set. */
typedef struct {
    weir_report_kind kind;
    int64_t id, partition, position, size, count;
    int64_t late, adjusted;
    int64_t lateness_ns; /* the least that would have kept every tuple */
    weir_time time;
    bool ended;
    const char *query, *what, *source;
    weir_text record;
} weir_report;

typedef struct {
    void (*take)(void *context, const weir_report *report);
    void *context;
} weir_reporter;

static inline void weir_report_send(const weir_reporter *reporter, weir_report report)
{
    reporter->take(reporter->context, &report);
}

/* Appends its bytes, for another process. */
void weir_report_encode(const weir_report *self, weir_buffer *out);
/* Reads exactly one. Its text lies in the arena. */
bool weir_report_decode(weir_arena *arena, weir_text bytes, weir_report *out, weir_error *err);
