/* coordination/host/host.h: the main loops of two of a lasting host's processes. Each runs until
 * `stop_fd` is readable, and gives pulses in its slot of the roster. */
#pragma once
#include "coordination/host/roster.h"

/* The manager, with its broker and its steward. */
bool weir_host_manage(const weir_settings *settings, weir_roster *roster, int stop_fd,
                      weir_error *err);
/* The log store, which drops the logs that the registry no longer names. */
bool weir_host_store(const weir_settings *settings, weir_roster *roster, int stop_fd,
                     weir_error *err);
