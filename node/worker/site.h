/* node/worker/site.h: what the sources and sinks of one instance have in common. */
#pragma once
#include "cascade/client/diary.h"
#include "core/pool.h"
#include "core/time.h"
#include "node/checkpoint/member.h"
#include "node/worker/group.h"
#include "node/worker/tail.h"

/* A "so far" report. Its owner keeps `now` up to date, and the share sends it when it has changed.
 */
typedef struct {
    weir_report now, sent;
    weir_tail
        *tail; /* for WEIR_REPORT_ROWS: the rows that it counts, which are sent in its place */
} weir_gauge;

typedef struct weir_log_port weir_log_port;

typedef struct {
    const weir_group *group;
    weir_arena *arena;
    weir_budget *budget; /* the group's, in this process */
    weir_reporter reporter;
    WEIR_LIST(weir_gauge *) gauges;

    weir_checkpointer *checkpointer; /* NULL if nothing outlasts the run */
    /* Under at-most-once: the instance has lost its state and its inputs skip ahead, so what it
     * gives now is new, and follows whatever its outputs hold. */
    bool skips_ahead;
    /* For a cut. Frozen, an input gives nothing, but for what it takes to reach its `goal`. */
    bool frozen;
    const weir_time *goals; /* by input, or NULL */
    weir_progress *reached; /* by feed: how far it has been closed */

    /* Where there is a store. */
    weir_transport *transport;
    const char *group_name;
    uint64_t life, epoch;
    WEIR_LIST(weir_log_port *) log_ports;
    WEIR_LIST(weir_diary *) diaries; /* of its inputs */
} weir_share_site;

/* How long something must have held a pump up before that is worth saying. */
#define WEIR_NOTABLE_WAIT WEIR_SECOND

static inline weir_report *weir_share_gauge(weir_share_site *self, weir_report initial)
{
    weir_gauge *gauge = WEIR_NEW(self->arena, weir_gauge, 1);
    *gauge = (weir_gauge){.now = initial, .sent.count = -1};
    WEIR_PUSH(self->arena, self->gauges, gauge);
    return &gauge->now;
}
