/* cli/stop.h: the request to end a command early, from Ctrl-C, SIGTERM, SIGHUP or the command
 * itself. There is one for the process. */
#pragma once
#include "node/worker/loop.h"

/* From now on those signals ask for a stop, and a second one kills. SIGPIPE is ignored. */
void weir_stop_catch_signals(void);
void weir_stop_request(void);
bool weir_stop_requested(void);
/* The signal that asked for the stop, or 0. Once the command has returned, main dies of it. */
int weir_stop_signal(void);
/* For a command that the signal has merely dismissed, and that keeps its own exit status. */
void weir_stop_forget_signal(void);

/* A descriptor that is readable once a stop has been requested. */
int weir_stop_descriptor(void);
/* A pump that wakes its loop at a request, so that none is missed just before a sleep. */
weir_pump *weir_stop_pump(void);
