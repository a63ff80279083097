/* node/worker/lineage.h: finds the state that an instance starts with: its own last checkpoint that
 * counts, or else its part of the cut that the generation before it left. It belongs to its
 * transport's thread. */
#pragma once
#include "node/checkpoint/archive.h"
#include "node/worker/share.h"

typedef struct weir_lineage weir_lineage;

/* What it points to must outlive the lineage. */
typedef struct {
    const weir_share_setup *share;
    weir_instance *instance;
    weir_diary *diary; /* its own */
    int64_t generation;
    /* The staged group of the generation before, if that may still be needed. */
    const weir_group *earlier;
} weir_lineage_setup;

weir_lineage *weir_lineage_new(const weir_lineage_setup *setup);
void weir_lineage_destroy(weir_lineage **self_p);

/* Reads what has come, from the store at that address, and sets *found once the instance has its
 * state. It fails if that is damaged, or lost. */
bool weir_lineage_move(weir_lineage *self, const char *address, bool *moved, bool *found,
                       weir_error *err);
bool weir_lineage_waiting_for(const weir_lineage *self, weir_buffer *out);
/* Then, what its checkpointer starts from. It lies in the lineage. */
weir_checkpoint weir_lineage_start(const weir_lineage *self);
