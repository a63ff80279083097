/* node/worker/sources/intake.h: the two ends that every source has: partitions whose reading is
 * reported, and feeds to push into. */
#pragma once
#include "node/clocks/crowd.h"
#include "node/engine/instance.h"
#include "node/taps/partition.h"
#include "node/worker/loop.h"
#include "node/worker/site.h"

/* How often time moves while it runs without data. */
#define WEIR_HEARTBEAT_PERIOD (50 * WEIR_MILLISECOND)

typedef struct {
    weir_share_site *site;
    weir_partition *partition;
    weir_report *gauge;
    const char *source; /* of the rejects, if that says more than the URI */
    uint64_t line;      /* the last that has been read, by this run or an earlier one */
    /* An earlier run has reported the rejects through this line, but for one that it was holding.
     */
    uint64_t reported_line, held_line;
} weir_intake;

typedef WEIR_LIST(size_t) weir_partitions;
/* Those of an input's URIs that an instance reads. They lie in the site's arena. */
weir_partitions weir_intake_partitions(const weir_share_site *site, const weir_instance *instance,
                                       size_t input);

/* Starts the reports for an input's partition, without opening it. */
weir_intake weir_intake_start(weir_share_site *site, size_t input, size_t partition);
/* Opens it, to fill the port's columns. */
bool weir_intake_connect(weir_intake *self, const weir_port *port, weir_error *err);
/* Both at once. */
bool weir_intake_open(weir_intake *self, weir_share_site *site, const weir_port *port,
                      size_t partition, weir_error *err);
/* Joins the checkpoints, if there are any, under the name of the input and the partition. */
weir_text weir_intake_join(const weir_intake *self, const weir_member_type *type, void *context);
/* Its figures, and which rejects it has reported. */
void weir_intake_save(const weir_intake *self, uint64_t held_line, weir_buffer *out);
void weir_intake_restore(weir_intake *self, weir_wire *in);
/* Raises the gauge's count. Records that are read again after a checkpoint count once, as their
 * rejects do. */
void weir_intake_reach(const weir_intake *self, int64_t records_read);
/* Brings the gauge up to date with a clock's counts. */
void weir_intake_count(const weir_intake *self, weir_clock_counts counts);
/* The same for a crowd, whose tuples are charged to the budget too. Fails if they pass it. */
bool weir_intake_charge(const weir_intake *self, const weir_crowd_status *crowd,
                        size_t *charged_bytes, weir_error *err);
void weir_intake_close(weir_intake *self);
/* As weir_partition_read. */
bool weir_intake_read(weir_intake *self, weir_records *out, bool *moved, weir_error *err);
/* Reports a reject. It takes a weir_intake, and fits weir_reject_handler. */
void weir_intake_reject(void *intake, const weir_reject *reject);
/* Wakes the loop when there is something to read, which there may be already. */
void weir_intake_wait(const weir_intake *self, weir_wait *wait);
/* If it has been quiet for a while, says so and returns true. */
bool weir_intake_waiting_for(const weir_intake *self, weir_buffer *out);

/* Pushes into one feed, in pieces of at most the job's batch size. It drops what a restored feed
 * has had already. */
typedef struct {
    const weir_share_site *site;
    weir_instance *instance;
    size_t feed, batch_rows;
    weir_batch *batch; /* with rows from `next` still to go */
    size_t next;
    weir_progress progress; /* where the feed will be once they have */
    weir_time through;      /* where it is */
    weir_progress withheld; /* what the feed has not been told, for the sake of a cut */
    bool is_withholding;
} weir_feeder;

weir_feeder weir_feeder_start(const weir_share_site *site, weir_instance *instance, size_t feed);
/* Pushes on with its batch if it can. Returns whether the feed wants something new. */
bool weir_feeder_resume(weir_feeder *self, bool *moved);
/* The same question, with nothing pushed. */
bool weir_feeder_ready(const weir_feeder *self);
/* As weir_instance_push. It must be ready. */
void weir_feeder_give(weir_feeder *self, weir_batch **batch_p, weir_progress progress);

/* The time through which a checkpoint taken now would need nothing again. */
weir_time weir_feeder_position(const weir_feeder *self);

static inline bool weir_feeder_closed(const weir_feeder *self)
{
    return self->through == WEIR_TIME_MAX && !self->is_withholding;
}
