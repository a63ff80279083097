/* cascade/syncer.h: a thread that waits for files to reach the disk, one round at a time. All that
 * is written during a round shares the next, which is what makes commits group. Its owner is one
 * thread. */
#pragma once
#include "core/error.h"

typedef struct weir_syncer weir_syncer;

weir_syncer *weir_syncer_new(weir_error *err);
/* Waits for a round that is under way. */
void weir_syncer_destroy(weir_syncer **self_p);

bool weir_syncer_busy(const weir_syncer *self);
/* Puts a file in the next round, which must not have begun. The caller may then close it. */
bool weir_syncer_add(weir_syncer *self, int fd, weir_error *err);
/* Does nothing if the round is empty. */
void weir_syncer_begin(weir_syncer *self);
/* Readable once the round has ended. */
int weir_syncer_fd(const weir_syncer *self);
/* Sets *ended, once, when the round has. Fails if a file could not be synced. */
bool weir_syncer_check(weir_syncer *self, bool *ended, weir_error *err);
