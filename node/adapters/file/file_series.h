/* node/adapters/file/file_series.h: the kept files of one output: one, or with `rotate` one after
 * another. It takes bytes at once, and writes and syncs them as the disk allows. It belongs to one
 * thread, and never blocks. */
#pragma once
#include "node/adapters/file/kept_file.h"
#include "node/adapters/file/rotation.h"

/* Where the bytes that have been added end. */
typedef struct {
    int64_t total;   /* of all files */
    weir_time start; /* of the last file, or WEIR_TIME_MIN if none has been begun */
    weir_file_mark file;
} weir_series_mark;
#define WEIR_SERIES_START ((weir_series_mark){.start = WEIR_TIME_MIN})

typedef enum {
    WEIR_SERIES_REPLACE, /* a file is emptied first */
    WEIR_SERIES_RESUME,  /* it may hold what is about to be added */
    WEIR_SERIES_APPEND,  /* what is added is new, and follows what it holds */
} weir_series_mode;

/* What it points to must outlive the series. */
typedef struct {
    const char *path;
    weir_rotation rotation;
    weir_text header; /* of each file */
    bool lines;       /* every record ends with a line end */
    weir_series_mode mode;
    weir_series_mark mark; /* to resume from */
    weir_time since;       /* by the wall clock: older files are from another run */
    bool lasting;          /* it syncs, and waits out a disk that refuses */
} weir_series_setup;

typedef struct weir_file_series weir_file_series;

weir_file_series *weir_file_series_open(const weir_series_setup *setup, weir_error *err);
void weir_file_series_destroy(weir_file_series **self_p);

/* Begins the first file, or the next. With no rotation there is only one, and `start` is 0. */
void weir_file_series_begin(weir_file_series *self, weir_time start);
/* Where to append the next bytes of that file. */
weir_buffer *weir_file_series_bytes(weir_file_series *self);
/* Nothing more will be added. */
void weir_file_series_end(weir_file_series *self);
/* Whether bytes may be added. One that appends must first find the file's end. */
bool weir_file_series_is_ready(const weir_file_series *self);
weir_series_mark weir_file_series_mark(weir_file_series *self);

/* Writes what waits if `flush`, and goes on with syncing. */
bool weir_file_series_move(weir_file_series *self, bool flush, bool *moved, weir_error *err);
/* Whether all that was added has been written. */
bool weir_file_series_is_written(const weir_file_series *self);
/* Whether it has ended, and all is synced and closed. */
bool weir_file_series_is_closed(const weir_file_series *self);
/* Whether that many bytes are on the disk. If not, moving it sees to that. It is true until the
 * first move, which waits for an instance's opening checkpoint to count. */
bool weir_file_series_secure(weir_file_series *self, int64_t total);
/* Whether its files have nothing past what was added. */
bool weir_file_series_is_level(const weir_file_series *self);

/* What to poll for reading, or -1, and the steady time at which to move it again. */
int weir_file_series_descriptor(const weir_file_series *self);
weir_time weir_file_series_deadline(const weir_file_series *self);
/* If a lock or the disk holds it up, words to follow "waiting for"; else NULL. */
const char *weir_file_series_waiting_for(const weir_file_series *self);
