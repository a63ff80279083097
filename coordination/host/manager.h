/* coordination/host/manager.h: the heart of a host. It keeps the host's processes running, tells
 * the cluster that they are, and leads the cluster when it is elected to. It belongs to the main
 * thread, whose loop sleeps on its descriptors. */
#pragma once
#include <poll.h>

#include "coordination/etcd/session.h"
#include "coordination/host/crew.h"

typedef struct weir_manager weir_manager;

enum { WEIR_MANAGER_FDS = 2 };

/* What the crew points to must outlive the manager. */
weir_manager *weir_manager_new(const weir_crew *crew);
/* The processes are left as they are. */
void weir_manager_destroy(weir_manager **self_p);

/* Does what is due, and returns when it should next be called at the latest. */
weir_time weir_manager_step(weir_manager *self, weir_time now);
void weir_manager_fds(const weir_manager *self, struct pollfd fds[WEIR_MANAGER_FDS]);
weir_session *weir_manager_session(weir_manager *self);
bool weir_manager_leads(const weir_manager *self);
/* Counts the changes of the registry. */
uint64_t weir_manager_changes(const weir_manager *self);

/* From now on it asks the workers to end, and kills those that take too long. It moves nothing. */
void weir_manager_stop(weir_manager *self, weir_time now);
bool weir_manager_stopped(const weir_manager *self);
/* Destroys a manager that has stopped, and tells the cluster that the host has gone. */
void weir_manager_resign(weir_manager **self_p);
