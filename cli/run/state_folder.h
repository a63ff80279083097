/* cli/run/state_folder.h: the DIR of `weir run --state`. It has a note of which job it belongs to,
 * and a store for that job's diaries, which runs inside this process. It belongs to one thread. */
#pragma once
#include "cascade/transport/transport.h"
#include "node/worker/group.h"
#include "node/worker/loop.h"

typedef struct weir_state_folder weir_state_folder;

/* Makes it if need be, and locks it. It fails if it is in use, or belongs to another job. */
weir_state_folder *weir_state_folder_open(const char *path, const weir_group *group,
                                          weir_error *err);
void weir_state_folder_destroy(weir_state_folder **self_p);
/* Fails if a run is using it. It need not exist. */
bool weir_state_folder_check_idle(const char *path, weir_error *err);
/* Which run this is, counting from 1. It is the epoch of the job's instances. */
int64_t weir_state_folder_run(const weir_state_folder *self);
/* Notes that the job has run to its end, so that a later run can tell its user. */
void weir_state_folder_finish(weir_state_folder *self);
bool weir_state_folder_is_finished(const weir_state_folder *self);

/* Starts the store: on loopback for the workers of a cluster, or with NULL for this process alone.
 * It adds a pump to the loop, which must be destroyed first. */
weir_transport *weir_state_folder_serve(weir_state_folder *self, const char *cluster,
                                        weir_loop *loop, weir_error *err);
