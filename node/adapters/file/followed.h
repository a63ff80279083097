/* node/adapters/file/followed.h: the files that a followed path or glob stands for now, in the
 * order in which to read them. One name may have several: what is left of the file that was rotated
 * away, the rotations that were never seen, and the file that has the name. It belongs to an
 * adapter's thread.
 */
#pragma once
#include "core/buffer.h"
#include "core/cursor.h"
#include "node/adapters/file/rotated.h"
#include "weir.h"

typedef enum {
    WEIR_FOLLOWED_LIVE,    /* it has the name */
    WEIR_FOLLOWED_RENAMED, /* its writer may not have let go of it yet */
    WEIR_FOLLOWED_COPY, /* it will not grow, and the next file of its name takes up where it ends */
} weir_followed_state;

typedef struct weir_followed_file weir_followed_file;
struct weir_followed_file {
    weir_followed_file *next;
    char *origin; /* the name that is followed */
    int fd;       /* -1 for a copy that could not be found */
    dev_t device;
    ino_t inode;

    /* These are stored, with the name and the inode. */
    weir_followed_state state;
    weir_bookmark read;
    weir_time modified; /* as of the last read */
    weir_time floor;    /* no rotation that was last changed by then is news */
    uint32_t partition;
    uint64_t first_line; /* its sum, or 0 until it is known */
    bool inherited;      /* it took over a partition, and has not yet been read */
    bool truncated;      /* so a writer that does not append may have left a hole at its start */

    bool joined, drained;
    weir_time seen;  /* its time of change when it was last looked at; a copy's stays the same */
    weir_time grown; /* by the steady clock */
};

typedef struct {
    weir_adapter_call *call;
    const char *old_folder;
    weir_followed_file *files;
    weir_time scanned; /* by the wall clock, or WEIR_TIME_MIN before the first scan */
    uint32_t partitions_made;
    weir_arena *scratch;
} weir_followed;

/* Each of these fails through the call. */
bool weir_followed_restore(weir_followed *self, weir_text position);
/* Looks for new files, and for names that have passed to another. */
bool weir_followed_scan(weir_followed *self);
/* A file of which nothing has been read shows no sign of having been filled, copied and emptied.
 * This sets *copied if there is such a copy. */
bool weir_followed_look_for_copy(weir_followed *self, const weir_followed_file *file, bool *copied);
/* The file no longer has what was read from it: goes on in its copy. */
bool weir_followed_relocate(weir_followed *self, weir_followed_file *file);

void weir_followed_save(const weir_followed *self, weir_buffer *out);
/* The next file of the same name, or NULL. */
weir_followed_file *weir_followed_successor(const weir_followed_file *file);
void weir_followed_remove(weir_followed *self, weir_followed_file *file);
bool weir_followed_is_pattern(const char *path);
