/* core/system.h: the thin layer over clocks, chance, files and waiting. Instances, adapters and
 * pumps reach the machine only through it and disk.h, so a simulator replaces both by linking its
 * own. Any thread; a file belongs to one. */
#pragma once
#include <poll.h>

#include "core/error.h"
#include "core/types.h"

/* The time of day, which may be stepped in either direction. */
weir_time weir_wall_time(void);
/* Nanoseconds from some fixed moment, never going back. Deadlines are in this time. */
weir_time weir_steady_time(void);
/* Returns when a descriptor is ready, the deadline has come, or a signal has been handled. */
void weir_sleep(struct pollfd *fds, size_t count, weir_time deadline);

/* From the kernel, and so fit for names that no other process must draw. */
uint64_t weir_random(void);

/* The machine's memory, or the limit of this process's control group if that is less. */
size_t weir_memory_size(void);

/* Whether a file exists, and lies under the folder once links are followed. */
bool weir_path_is_inside(const char *folder, const char *path);

/* A file, pipe, socket or terminal, whose reads and writes never wait for another process. */
typedef struct weir_file weir_file;

typedef enum {
    WEIR_IO_DONE,    /* some bytes were moved */
    WEIR_IO_BLOCKED, /* wait for the descriptor */
    WEIR_IO_ENDED,   /* there is no more to read, or the reader has gone */
    WEIR_IO_FAILED,
} weir_io_result;

typedef struct {
    bool regular, terminal;
    bool redrawable; /* a terminal on which a line can be erased */
    int64_t size;    /* of a regular file: what was left to read when it was opened */
} weir_file_kind;

/* A NULL path is standard input or output. */
weir_file *weir_file_open(const char *path, weir_error *err);
/* Empties a file that exists. Until a named pipe has a reader, its descriptor is -1 and each write
 * is blocked, so try again after a while. */
weir_file *weir_file_create(const char *path, weir_error *err);
/* An empty file with no name in $TMPDIR, or else /var/tmp, which is less often in memory than /tmp.
 */
weir_file *weir_file_temporary(weir_error *err);
/* Some file systems report a failed write only here. */
bool weir_file_close(weir_file **self_p, weir_error *err);
void weir_file_destroy(weir_file **self_p);

/* Whether a descriptor is a terminal on which a line can be erased. */
bool weir_is_redrawable(int fd);

weir_file_kind weir_file_describe(const weir_file *self);
int weir_file_descriptor(const weir_file *self);

weir_io_result weir_file_read(weir_file *self, void *bytes, size_t room, size_t *size,
                              weir_error *err);
weir_io_result weir_file_write(weir_file *self, const void *bytes, size_t size, size_t *written,
                               weir_error *err);
/* These move all of the bytes or fail, and are for regular files. */
bool weir_file_read_at(weir_file *self, int64_t offset, void *bytes, size_t size, weir_error *err);
bool weir_file_write_at(weir_file *self, int64_t offset, const void *bytes, size_t size,
                        weir_error *err);
