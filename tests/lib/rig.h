/* tests/lib/rig.h: transports and folders for cmocka tests that use real sockets and files. */
#pragma once
#include "cascade/transport/transport.h"
#include "core/system.h"
#include "core/time.h"
#include "tests/lib/unit.h"

/* Repeats the statement after it until the condition holds, and fails the test after a minute. */
#define RIG_UNTIL(condition)                                                   \
    for (weir_time rig_limit = weir_steady_time() + WEIR_MINUTE; !(condition); \
         rig_check_patience(rig_limit, #condition))

void rig_check_patience(weir_time limit, const char *condition);

/* Any free port, on a loopback address that is this process's own, so that a port that is given up
 * can be had again. */
const char *rig_address(void);
weir_transport *rig_transport(weir_transport_options options);
/* Polls each, and then waits briefly if none had work. */
void rig_poll(weir_transport *const *transports, size_t count);

/* A new, empty folder, until rig_remove removes it and frees the name. */
char *rig_folder(void);
void rig_remove(char *folder);
