/* node/worker/intake.h: the two ends that every source has: partitions whose reading is reported,
 * and feeds to push into. */
#pragma once
#include "node/adapters/partition.h"
#include "node/engine/instance.h"
#include "node/worker/loop.h"
#include "node/worker/site.h"

/* How often time moves while it runs without data. */
#define WEIR_HEARTBEAT_PERIOD (50 * WEIR_MILLISECOND)

typedef struct {
    const weir_share_site *site;
    weir_partition *partition;
    weir_report *gauge;
} weir_intake;

/* Opens the partition of that number, to fill the port's columns. */
bool weir_intake_open(weir_intake *self, weir_share_site *site, const weir_port *port,
                      size_t number, weir_error *err);
void weir_intake_close(weir_intake *self);
/* As weir_partition_read. */
bool weir_intake_read(weir_intake *self, weir_records *out, bool *moved, weir_error *err);
/* Reports a reject. It takes a weir_intake, and fits weir_reject_handler. */
void weir_intake_reject(void *intake, const weir_reject *reject);
/* Wakes the loop when there is something to read, which there may be already. */
void weir_intake_wait(const weir_intake *self, weir_wait *wait);
/* If it has been quiet for a while, says so and returns true. */
bool weir_intake_waiting_for(const weir_intake *self, weir_buffer *out);

/* Pushes into one feed, in pieces of at most the job's batch size. */
typedef struct {
    weir_instance *instance;
    size_t feed, batch_rows;
    weir_batch *batch; /* with rows from `next` still to go */
    size_t next;
    weir_progress progress; /* where the feed will be once they have */
    weir_time through;      /* where it is */
} weir_feeder;

weir_feeder weir_feeder_start(const weir_share_site *site, weir_instance *instance, size_t feed);
/* Pushes on with its batch if it can. Returns whether the feed wants something new. */
bool weir_feeder_resume(weir_feeder *self, bool *moved);
/* The same question, with nothing pushed. */
bool weir_feeder_ready(const weir_feeder *self);
/* As weir_instance_push. It must be ready. */
void weir_feeder_give(weir_feeder *self, weir_batch **batch_p, weir_progress progress);

static inline bool weir_feeder_closed(const weir_feeder *self)
{
    return self->through == WEIR_TIME_MAX;
}
