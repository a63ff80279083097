/* node/engine/image.h: a chain of snapshots, read and checked: what an instance held at the last of
 * them. It points into their bytes. Private to this folder. */
#pragma once
#include "node/engine/layout.h"
#include "node/engine/snapshot.h"

#define WEIR_SNAPSHOT_MAGIC "weirsnap"
enum { WEIR_SNAPSHOT_VERSION = 1 };

typedef WEIR_LIST(weir_text) weir_sections;

typedef struct {
    uint64_t print;
    weir_time done;
    weir_progress progress;
    bool finished;
    weir_pipe_image *inputs;
    size_t input_count;
    weir_sections *parts; /* for each, its runs of records, oldest first */
    size_t part_count;
} weir_cell_image;

typedef struct {
    int64_t first_needed, number;
    weir_cell_image *cells;
    size_t cell_count;
    weir_pipe_image *drains;
    size_t drain_count;
} weir_image;

bool weir_image_read(weir_image *self, const weir_chain *chain, weir_arena *arena, weir_error *err);
/* The records of a part that still stand. */
weir_records weir_image_records(weir_sections sections, weir_arena *arena, const char **fault);
/* Gives a new instance all that the image has. */
bool weir_image_load(const weir_image *self, weir_instance *instance, weir_error *err);

/* Returns false. */
bool weir_fail_damaged(weir_error *err, const char *fault);
