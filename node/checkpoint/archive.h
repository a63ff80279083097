/* node/checkpoint/archive.h: checkpoints as the entries of a diary, and the last one that counts as
 * it is read back. docs/snapshots.md gives the format. It belongs to the diary's thread. */
#pragma once
#include "cascade/client/diary.h"
#include "core/arena.h"

/* What one member saved. */
typedef struct {
    const char *name;
    weir_text bytes;
} weir_keepsake;
typedef WEIR_LIST(weir_keepsake) weir_keepsakes;

/* A checkpoint's entry is this start, then its snapshot, then this end. `parent` is the entry of
 * the checkpoint that its snapshot follows, or 0. */
void weir_archive_begin_checkpoint(weir_buffer *out, int64_t parent, weir_keepsakes keepsakes);
void weir_archive_end_checkpoint(weir_buffer *out, size_t depth);
/* The entry which says that the checkpoint in an earlier one counts. */
void weir_archive_put_mark(weir_buffer *out, int64_t checkpoint);

typedef struct weir_archive weir_archive;

weir_archive *weir_archive_new(void);
void weir_archive_destroy(weir_archive **self_p);
/* Reads what has come from a diary, and sets *moved if there was any. */
bool weir_archive_read(weir_archive *self, weir_diary *diary, bool *moved, weir_error *err);
/* Takes one entry, as weir_archive_read does. */
bool weir_archive_add(weir_archive *self, int64_t number, weir_text entry, weir_error *err);

/* It lies in the archive. With no snapshots, there is none. */
typedef struct {
    weir_keepsakes keepsakes;
    weir_text *snapshots; /* oldest first */
    int64_t *numbers;     /* of their entries */
    size_t count;
} weir_checkpoint;

/* The last checkpoint that counts, or else the first. It fails if any of its chain is missing. */
bool weir_archive_choose(weir_archive *self, bool first, weir_checkpoint *out, weir_error *err);
