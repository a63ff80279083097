/* coordination/host/host.h: the main loops of two of a lasting host's processes. Each runs until
 * `stop_fd` is readable, and gives pulses in its slot of the roster. */
#pragma once
#include "coordination/etcd/session.h"
#include "coordination/host/roster.h"

/* What a later layer adds to the manager's loop. It is called whenever `fd` is readable. */
typedef struct {
    int fd; /* or -1 for no guest */
    void (*attend)(void *context, weir_session *session);
    void *context;
} weir_guest;

/* The manager, with its broker and its steward. */
bool weir_host_manage(const weir_settings *settings, weir_roster *roster, int stop_fd,
                      weir_guest guest, weir_error *err);
/* The log store, which drops the logs that the registry no longer names. */
bool weir_host_store(const weir_settings *settings, weir_roster *roster, int stop_fd,
                     weir_error *err);
