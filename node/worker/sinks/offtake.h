/* node/worker/sinks/offtake.h: a sink's end of an output's drain. Under at-most-once it keeps a
 * blocked destination from holding up the group: rows wait here, and the oldest instants are
 * dropped. */
#pragma once
#include "node/engine/instance.h"
#include "node/worker/site.h"

typedef struct {
    weir_share_site *site;
    weir_instance *instance;
    size_t drain;
    const weir_port *port;
    weir_report *gauge; /* the sink counts what it has written, and this what it has dropped */
    weir_gauge *watch;  /* or NULL if the console is not to see its rows */
    weir_time through;  /* the sink has been given every instant through here */

    bool sheds;
    weir_time last_row; /* that was given; its instant is never dropped */
    weir_time dropped_through;
    weir_progress pulled; /* from the drain */
    WEIR_LIST(weir_batch *) waiting;
    size_t waiting_bytes;
    bool last_is_open; /* the last batch that waits may be added to */
} weir_offtake;

void weir_offtake_init(weir_offtake *self, weir_share_site *site, weir_instance *instance,
                       size_t drain);
void weir_offtake_destroy(weir_offtake *self);

/* As weir_instance_take. */
bool weir_offtake_take(weir_offtake *self, weir_batch **batch_p, weir_progress *progress);
/* For a sink to call whenever it cannot take more. */
void weir_offtake_shed(weir_offtake *self, bool *moved);

static inline bool weir_offtake_is_drained(const weir_offtake *self)
{
    return self->through == WEIR_TIME_MAX;
}

/* The name of a member of the checkpoint that writes this output to that place. It has the columns
 * in it, so that a query whose columns change starts afresh. */
const char *weir_offtake_name(const weir_offtake *self, const char *place);
