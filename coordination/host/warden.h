/* coordination/host/warden.h: a host's store, as part of a cluster. It follows the registry, gives
 * the store its orders, and says there how the store stands. It belongs to one thread, and waits
 * for nothing but the odd step on the disk. */
#pragma once
#include <poll.h>

#include "coordination/config/settings.h"

typedef struct weir_warden weir_warden;

/* It listens on the host's port for a store. */
weir_warden *weir_warden_new(const weir_settings *settings, weir_error *err);
void weir_warden_destroy(weir_warden **self_p);

/* Does what can be done, and sets *moved if there may be more. */
bool weir_warden_move(weir_warden *self, bool *moved, weir_error *err);
/* Checks that its member of etcd still answers, since a host has been lost. */
void weir_warden_doubt(weir_warden *self);

enum { WEIR_WARDEN_FDS = 3 };
/* Fills in what to sleep on, and returns the deadline, a steady time. */
weir_time weir_warden_wait(const weir_warden *self, struct pollfd fds[WEIR_WARDEN_FDS]);
