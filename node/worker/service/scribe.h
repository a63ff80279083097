/* node/worker/service/scribe.h: writes down what a group's instances report in a lasting cluster:
 * rejects in their file, and faults and tallies in the host's log. It belongs to the engine thread.
 */
#pragma once
#include "node/worker/group.h"
#include "node/worker/rejects_file.h"

typedef struct {
    const char *name; /* the group's */
    const weir_group *group;
    weir_rejects_file *rejects; /* NULL in a temporary cluster, whose reports go to its user */
    bool troubled;              /* by writing them */
    uint64_t faults;
} weir_scribe;

void weir_scribe_take(weir_scribe *self, const weir_report *news);
/* A full disk holds the group up by its checkpoints, and the rejects wait in memory meanwhile. */
void weir_scribe_flush(weir_scribe *self);
