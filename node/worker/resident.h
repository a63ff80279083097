/* node/worker/resident.h: one instance from the search for its state to its last checkpoint. It has
 * a loop of its own, so it starts, fails and goes alone. It belongs to the engine thread.
 *
 *     find its state -> open its ports and links -> a first checkpoint counts -> run
 */
#pragma once
#include "node/worker/exchange.h"
#include "node/worker/share.h"

typedef struct weir_resident weir_resident;

/* Where things are. An address is borrowed, and is NULL if it is not known. */
typedef struct {
    void *context;
    const char *(*store)(void *context);
    /* These two may be NULL if there are no logs, or no links. The incarnation is 0 if the log is
     * not known. */
    const char *(*log)(void *context, const char *name, uint64_t *incarnation);
    const char *(*instance)(void *context, size_t stage, size_t index);
} weir_atlas;

/* What it points to must outlive the resident. */
typedef struct {
    weir_share_setup share;
    weir_exchange *exchange;   /* or NULL if the plan has no links */
    uint64_t link_incarnation; /* as in weir_post */
    int64_t generation;
    const weir_group *earlier; /* as in weir_lineage_setup */
    weir_atlas atlas;
} weir_resident_setup;

/* It is a pump, which is done once all that it has given is safe. */
weir_resident *weir_resident_new(const weir_resident_setup *setup, weir_error *err);
void weir_resident_destroy(weir_resident **self_p);
weir_pump *weir_resident_pump(weir_resident *self);

/* Looks everything up in the atlas again. It fails if a log that it reads has been reset. */
bool weir_resident_follow(weir_resident *self, weir_error *err);
/* Takes part in the cut with that number, or with 0 in none. With no `goals`, its inputs only
 * pause. With one for each of the plan's inputs, which are copied, they go on to those times first.
 */
void weir_resident_cut(weir_resident *self, uint64_t number, const weir_time *goals);
/* Raises each input's time to that at which this instance has paused it, if it reads it. */
void weir_resident_raise_goals(const weir_resident *self, weir_time *goals);

/* As weir_share_report_gauges. */
void weir_resident_report_gauges(weir_resident *self);

typedef struct {
    bool opened;  /* it has found its state, and so knows its counts */
    bool founded; /* it needs nothing from the generation before */
    bool level;   /* no consumer has more than it has given, so a cut could be made here */
    bool cut;     /* it has paused, or if there are goals, its checkpoint for the cut counts */
    const weir_harness *harness; /* or NULL if it has no links yet */
    weir_harness_counts linked;
} weir_resident_status;

weir_resident_status weir_resident_report(const weir_resident *self);
const weir_instance *weir_resident_instance(const weir_resident *self);
