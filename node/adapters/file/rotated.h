/* node/adapters/file/rotated.h: finds what has become of a log that was rotated: renamed or copied
 * to a name such as app.log.1 or app.log-20260301, and perhaps compressed. These calls may block.
 */
#pragma once
#include <sys/stat.h>

#include "core/arena.h"
#include "core/system.h"

/* How far a file has been read, and enough about those bytes to know them under any name. */
typedef struct {
    int64_t offset;
    uint64_t sum; /* of the first bytes and the last before the offset */
} weir_bookmark;

/* Returns false if the file is shorter than the offset. */
bool weir_bookmark_at(int fd, int64_t offset, weir_bookmark *out);
bool weir_bookmark_fits(weir_bookmark self, int fd);

weir_time weir_modified_time(const struct stat *status);
/* The size of the shortest name, past that size, of which `name` could be a rotation; or 0. */
size_t weir_rotated_stem(const char *name, size_t longer_than);
bool weir_rotated_is_compressed(const char *name);
bool weir_rotated_can_unpack(const char *name);

typedef struct {
    const char *path;
    struct stat status;
} weir_generation;
typedef WEIR_LIST(weir_generation) weir_generations;

/* The rotations of `path` that were changed at or after `since`, the oldest first. They lie beside
 * it, or in `folder` unless that is NULL. A file there with this inode counts whatever its name. */
weir_generations weir_rotated_list(weir_arena *arena, const char *path, const char *folder,
                                   weir_time since, ino_t inode);
/* Opens one, or a copy of it that has been unpacked. Returns -1 if it fails, as it does if its name
 * has passed to another since it was listed. */
int weir_rotated_open(const weir_generation *rotation, weir_error *err);
