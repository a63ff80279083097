/* cli/console/host_console.h: the console that a manager serves. These belong to the manager's
 * thread. */
#pragma once
#include "coordination/host/host.h"

typedef struct weir_host_console weir_host_console;

/* NULL if the host is to have none, or cannot, which is logged: a host does its work without one.
 * The settings must outlive it. */
weir_host_console *weir_host_console_new(const weir_settings *settings);
void weir_host_console_destroy(weir_host_console **self_p);
/* Its place in the manager's loop. It accepts NULL. */
weir_guest weir_host_console_guest(weir_host_console *self);
