/* coordination/host/scratch.h: what a temporary cluster borrows from the machine: a folder that
 * goes however the run ends, and ports that nothing else can take. */
#pragma once
#include <sys/types.h>

#include "core/error.h"

typedef struct {
    char *path;
    /* A process of its own removes the folder once every copy of `hold_fd` has been closed, which
     * happens even if their owners are killed. */
    int hold_fd;
    pid_t janitor;
} weir_scratch;

/* Makes it in $TMPDIR, or else /tmp. Call it before starting threads. */
bool weir_scratch_open(weir_scratch *out, weir_error *err);
/* Returns when the folder has gone, so every other holder must have ended. Accepts a zeroed one. */
void weir_scratch_close(weir_scratch *self);

/* Finds a free port on loopback, and keeps it from being handed out again until *fd is closed.
 * Meanwhile a server that sets SO_REUSEADDR, as etcd does, can listen on it. */
bool weir_reserve_port(int *fd, int *port, weir_error *err);
