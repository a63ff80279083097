/* coordination/host/supervision.h: when to start, kill and give up on one process. A state machine
 * that does no I/O. It is a plain value, so that it can lie in memory that outlasts a manager. */
#pragma once
#include "core/types.h"

typedef struct {
    bool enabled;
    int64_t retries;     /* restarts in a row of a process that does not become ready */
    int64_t interval_ns; /* before the first of them; it doubles for each one after */
    int64_t hung_ns;     /* the silence after which a process is killed, or 0 for never */
} weir_restart_policy;

typedef enum {
    WEIR_PROCESS_WAITING, /* to be started */
    WEIR_PROCESS_STARTING,
    WEIR_PROCESS_READY,
    WEIR_PROCESS_KILLED,
    WEIR_PROCESS_GIVEN_UP,
} weir_process_state;

/* Zeroed, it is about to start its process. */
typedef struct {
    weir_process_state state;
    int64_t failures; /* since it was last ready */
    int64_t starts;
    weir_time due; /* of the next start, or of the verdict that it hangs */
    weir_time stepped_at;
} weir_supervision;

typedef enum {
    WEIR_SUPERVISION_TICK,
    WEIR_SUPERVISION_PULSE, /* the process has shown that it serves */
    WEIR_SUPERVISION_ENDED, /* it has ended, or could not be started */
} weir_supervision_event;

typedef enum {
    WEIR_SUPERVISION_NOTHING,
    WEIR_SUPERVISION_START,
    WEIR_SUPERVISION_KILL,
    WEIR_SUPERVISION_GIVE_UP,
} weir_supervision_action;

/* Tick it at `due`, and at each weir_next_pulse. */
weir_supervision_action weir_supervision_step(weir_supervision *self,
                                              const weir_restart_policy *policy,
                                              weir_supervision_event event, weir_time now);
/* When a process should next give a pulse, and its supervisor look for one. */
weir_time weir_next_pulse(const weir_restart_policy *policy, weir_time now);
