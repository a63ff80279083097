/* node/state/part.h: the parts of an operator's state, which save and load themselves. An operator
 * only lists its containers when it starts. If its instance is not durable there is no list, and
 * nothing is tracked.
 *
 * Saving goes in **laps**. What was last saved before the present lap began is **stale**. Each
 * snapshot saves what has changed and some of what is stale; once nothing is stale, the snapshots
 * before the lap are of no more use, and the next lap begins. */
#pragma once
#include "core/error.h"
#include "core/pool.h"
#include "node/state/record.h"

typedef struct {
    weir_buffer *out;
    weir_buffer value; /* for building one record's */
    weir_arena *scratch;
    /* Stale state is saved until `out` has this size, and until `quota` more things have been. */
    size_t enough;
    int64_t quota;
    bool failed;
    weir_error *err;
} weir_saving;

typedef struct {
    /* The live records of each instance that the state comes from. No list has any order. */
    const weir_records *sources;
    size_t source_count;
    weir_records all; /* those of them all */
    weir_arena *scratch;
    const char *fault; /* to be set if they make no sense */
    /* For records that hold many rows, unless it is NULL: keeps those that belong here. */
    void (*pick_rows)(void *context, size_t source, weir_batch **rows_p, weir_arena *scratch);
    void *context;
} weir_loading;

typedef struct weir_part weir_part;

/* How the records of a part are dealt out when the instances change. */
typedef enum {
    WEIR_DEAL_BY_KEY,   /* the key, and then the row, have the columns of its edge */
    WEIR_DEAL_BY_OWNER, /* the owner is a key range */
    WEIR_DEAL_TO_ALL,
} weir_dealing;

/* Only `save_changes` and `load` are needed. */
typedef struct {
    void (*save_changes)(weir_part *part, weir_saving *saving);
    /* Returns whether nothing is stale any more. */
    bool (*save_stale)(weir_part *part, weir_saving *saving);
    /* Nothing has changed since it was last saved, and all of that now becomes stale. */
    void (*begin_lap)(weir_part *part);
    /* Fills an empty container, in which everything then counts as changed. */
    void (*load)(weir_part *part, weir_loading *loading);
    /* Counts all that it has just loaded as saved. */
    void (*settle)(weir_part *part);
} weir_part_type;

/* The first member of whatever tracks a container. */
struct weir_part {
    const weir_part_type *type;
    weir_part *next;
    weir_dealing dealing;
    size_t edge;      /* whose rows it holds */
    size_t count;     /* of the things in it, roughly */
    weir_buffer gone; /* a record for each thing that was saved and has since been removed */
};

typedef struct {
    weir_pool *pool;
    weir_part *first, *last;
    size_t count;
} weir_parts;

/* Returns a zeroed block of `size` bytes in the pool, which starts with the part. */
void *weir_parts_add(weir_parts *self, const weir_part_type *type, size_t size);
void weir_parts_destroy(weir_parts *self);

/* These two are saved every time, and do nothing if `self` is NULL. Where instances merge, the
 * greatest number stays. */
void weir_parts_add_number(weir_parts *self, int64_t *number);
void weir_parts_add_bytes(weir_parts *self, weir_buffer *bytes);

static inline bool weir_saving_wants_more(const weir_saving *self)
{
    return self->quota > 0 || self->out->size < self->enough;
}

/* Writes a record whose value has been built in `value`. */
void weir_saving_put(weir_saving *self, weir_record record);
/* Notes a fault, unless `in` has been read without one and to its end. */
void weir_loading_check(weir_loading *self, const weir_wire *in);
