/* node/adapters/file/kept_file.h: a regular file that gets each byte of an output once, through any
 * crash. An output's bytes are the same each time that they are made, so a writer that starts again
 * from a mark passes over what the file has, and cuts back only where that differs. A reader who
 * follows the file sees no repeat. It belongs to one thread. */
#pragma once
#include "core/disk.h"

/* A place in a file, with the CRC-32C of all before it. */
typedef struct {
    int64_t offset;
    uint32_t crc;
} weir_file_place;

/* Where a writer stands. What lies between `checked` and `at` is verified when it starts again:
 * the whole of a small file, and enough of a large one to be sure that it is the same. */
typedef struct {
    weir_file_place checked, next_checked, at;
} weir_file_mark;

void weir_file_mark_advance(weir_file_mark *self, weir_text bytes);

typedef struct weir_kept_file weir_kept_file;

/* Opens it, and changes nothing in it. A mark that is zeroed starts a file, which need not exist.
 * It fails if the file does not have what the mark says. */
weir_kept_file *weir_kept_file_open(const char *path, weir_file_mark mark, weir_error *err);
void weir_kept_file_destroy(weir_kept_file **self_p);
const char *weir_kept_file_path(const weir_kept_file *self);

/* Sets *taken if it has the lock, now or already. */
bool weir_kept_file_lock(weir_kept_file *self, bool *taken, weir_error *err);
/* Cuts off whatever lies past the writer. */
bool weir_kept_file_cut(weir_kept_file *self, weir_error *err);
bool weir_kept_file_starts_with(weir_kept_file *self, weir_text bytes, bool *same, weir_error *err);
/* Moves the writer to the end, or with `lines` to that of the last whole line, and gives a mark. */
bool weir_kept_file_skip(weir_kept_file *self, bool lines, weir_file_mark *out, weir_error *err);
/* Whether the file has nothing past the writer. */
bool weir_kept_file_is_level(const weir_kept_file *self);

/* Writes all of the bytes. WEIR_IO_BLOCKED means that the disk refused them: `err` says why, and
 * they can be given again. It fails if someone else has changed the file. */
weir_io_result weir_kept_file_write(weir_kept_file *self, weir_text bytes, weir_error *err);

/* Puts it in the syncer's next round, with its folder the first time. After a round that failed it
 * first writes again what that covered, with results as above. */
weir_io_result weir_kept_file_sync(weir_kept_file *self, weir_disk_syncer *syncer, weir_error *err);
void weir_kept_file_synced(weir_kept_file *self, bool well);
/* Reports a failed write that the file system has held back. */
bool weir_kept_file_close(weir_kept_file **self_p, weir_error *err);

/* The folder that a path lies in, for the caller to free. */
char *weir_folder_of(const char *path);
