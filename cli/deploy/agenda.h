/* cli/deploy/agenda.h: all that a deploy would change, worked out before anything is. */
#pragma once
#include "cli/cluster/cluster.h"
#include "cli/deploy/bundle.h"
#include "cli/deploy/succession.h"

typedef enum {
    WEIR_VERDICT_UNCHANGED,
    WEIR_VERDICT_RETUNED,  /* its instances restart from their checkpoints */
    WEIR_VERDICT_CHANGED,  /* by a handover */
    WEIR_VERDICT_REVERTED, /* a handover that is under way is called off */
    WEIR_VERDICT_ADDED,
    WEIR_VERDICT_REPLACED, /* it starts from nothing, but for what was published to it */
    WEIR_VERDICT_RESET,
    WEIR_VERDICT_REMOVED,
} weir_verdict;

typedef struct {
    const char *name;
    weir_verdict verdict;
    int64_t revision, change; /* of the records that it was judged against */
    json_t *record;           /* NULL if it is removed */
    int64_t parallelism;      /* until now, or 0 if it is new */
    weir_succession succession;
    bool held; /* a source's subscriptions change only after the groups that read it have */
} weir_agenda_item;

typedef struct {
    weir_cluster *cluster;
    bool drop_state;
    weir_strings resets;
    bool first; /* another `up` may be deploying the same at this moment */

    weir_bundles *bundles;
    WEIR_LIST(weir_agenda_item) changes;
    int64_t incarnation; /* for every log that starts afresh */
    json_t *cluster_record, *console_record;
} weir_agenda;

/* Fills in the second part from the first. It fails if a change is a mistake, or would lose what it
 * has no leave to. */
bool weir_agenda_draw_up(weir_agenda *self, weir_error *err);
void weir_agenda_free(weir_agenda *self);
/* The change to a group, which must be on it. */
const weir_agenda_item *weir_agenda_find(const weir_agenda *self, const char *name, size_t size);
