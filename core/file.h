/* core/file.h: what file.c, disk.c and disk_syncer.c share. Nothing else includes it. */
#pragma once
#include "core/system.h"

struct weir_file {
    int fd;
    char *name;        /* for messages, with its quotes */
    char *unread_pipe; /* the path of a named pipe that had no reader at first */
    weir_file_kind kind;
    bool may_block; /* shared with other processes, which would notice O_NONBLOCK */
};

/* Takes the name and the descriptor, which is negative if errno says why there is none. */
weir_file *weir_file_adopt(int fd, char *name, const char *verb, weir_error *err);
/* A folder, opened so that it can be synced. */
weir_file *weir_file_open_folder(const char *path, weir_error *err);
