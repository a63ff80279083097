/* core/disk.h: the thin layer over what must outlast a crash: files that are changed in place,
 * folders, and waiting for either to reach the disk. A simulator replaces it along with system.h.
 *
 * A crash of the machine keeps what was synced. Of anything else it may keep any part: some sectors
 * of a write and not others, a file's new size without its bytes, a new name but not the last one.
 * Syncing a file covers its bytes and size; its name is covered by syncing its folder. A write that
 * fails may have been made in part. After a sync that fails, bytes written since the last good one
 * may be readable and yet never reach the disk, whatever later syncs say: write them again. */
#pragma once
#include "core/arena.h"
#include "core/system.h"

typedef enum {
    WEIR_DISK_READ,
    WEIR_DISK_UPDATE,  /* to read and write one that exists */
    WEIR_DISK_PRIVATE, /* the same, but if there is none it is created for this user alone */
    WEIR_DISK_SHARED,  /* or with the permissions that a shell would give it */
} weir_disk_mode;

/* Opens a file as it is, to be read and written at offsets. */
weir_file *weir_disk_open(const char *path, weir_disk_mode mode, weir_error *err);
/* Sets *taken unless another opening of the file has the lock, which lasts until that is closed. */
bool weir_disk_lock(weir_file *file, bool *taken, weir_error *err);
bool weir_disk_size(weir_file *file, int64_t *size, weir_error *err);
bool weir_disk_truncate(weir_file *file, int64_t size, weir_error *err);
/* These two wait for the disk, so an engine thread leaves them to a syncer. */
bool weir_disk_sync(weir_file *file, weir_error *err);
bool weir_disk_sync_folder(const char *path, weir_error *err);

typedef struct {
    bool exists, regular, folder;
    int64_t size;
    weir_time modified; /* by the wall clock */
} weir_disk_entry;

/* Follows links. What cannot be reached does not exist. */
weir_disk_entry weir_disk_look(const char *path);
/* The names in a folder, in the order of their bytes, without "." and "..". */
bool weir_disk_list(const char *folder, weir_arena *arena, weir_strings *out, weir_error *err);
/* Makes a folder for this user alone, unless it is there, and waits until its name is on disk. */
bool weir_disk_make_folder(const char *path, weir_error *err);
/* Replaces whatever has the new name, in one step. */
bool weir_disk_rename(const char *from, const char *to, weir_error *err);
/* Removes a file or an empty folder, unless it is gone already. */
bool weir_disk_remove(const char *path, weir_error *err);

/* A thread that syncs, one round at a time, for an owner that must not wait. All that is written
 * during a round can share the next, which is what makes commits group. */
typedef struct weir_disk_syncer weir_disk_syncer;

weir_disk_syncer *weir_disk_syncer_new(weir_error *err);
/* Waits for a round that is under way. */
void weir_disk_syncer_destroy(weir_disk_syncer **self_p);
/* True from the beginning of a round until a check has found it ended. */
bool weir_disk_syncer_busy(const weir_disk_syncer *self);
/* Each puts something in the next round, which must not have begun. The caller may then close the
 * file, but a lock on it lasts until the round has been checked. */
bool weir_disk_syncer_add(weir_disk_syncer *self, weir_file *file, weir_error *err);
bool weir_disk_syncer_add_folder(weir_disk_syncer *self, const char *path, weir_error *err);
/* The round covers what has been written so far. Does nothing if it is empty. */
void weir_disk_syncer_begin(weir_disk_syncer *self);
/* Readable once the round has ended. */
int weir_disk_syncer_fd(const weir_disk_syncer *self);
/* Sets *ended, once, when the round has. If it fails, nothing in that round is known to be synced,
 * and the syncer is ready for another. */
bool weir_disk_syncer_check(weir_disk_syncer *self, bool *ended, weir_error *err);
