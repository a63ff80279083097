/* dispatcher/dispatcher.h: which receiver gets each row of a batch. A dispatcher does no I/O and
 * belongs to one thread. Receivers count from 0 here, and from 1 wherever a user names one. */
#pragma once
#include "core/batch.h"
#include "core/error.h"
#include "core/topology.h"
#include "weir.h"

/* A key's hash picks one of a fixed number of ranges, and each receiver owns a run of them, so
 * state that is cut by range can be dealt out again. Both steps are a stored format. */
enum { WEIR_KEY_RANGE_BITS = 12, WEIR_KEY_RANGES = 1 << WEIR_KEY_RANGE_BITS };

static inline uint32_t weir_key_range(uint64_t hash)
{
    return (uint32_t)(hash >> (64 - WEIR_KEY_RANGE_BITS));
}

static inline uint32_t weir_key_range_owner(uint32_t range, size_t receiver_count)
{
    return (uint32_t)(range * receiver_count >> WEIR_KEY_RANGE_BITS);
}

typedef struct weir_dispatcher weir_dispatcher;

/* For one sending instance of a link inside a group, other than a CHOSEN one. The link must outlive
 * it. */
weir_dispatcher *weir_dispatcher_of_link(const weir_link *link, size_t sender,
                                         size_t receiver_count);
/* The schema must outlive it. It fails if the function refuses the columns. */
weir_dispatcher *weir_dispatcher_of_function(const weir_dispatch_function *function,
                                             const weir_schema *schema, size_t receiver_count,
                                             weir_error *err);
/* Reads `hash(column, ...)`, `round-robin`, `broadcast`, `custom(library.so)` or
 * `rule(column, 'north' -> 1, else -> 2)`. A library must lie in `library_folder`. The schema's
 * names must outlive the dispatcher, and a batch may have more columns after its own. */
weir_dispatcher *weir_dispatcher_parse(const char *text, const weir_schema *schema,
                                       size_t receiver_count, const char *library_folder,
                                       weir_error *err);
void weir_dispatcher_destroy(weir_dispatcher **self_p);

/* What a planner may assume of it. */
typedef struct {
    bool copies;          /* every receiver gets every row */
    bool counts;          /* equal rows may go different ways */
    const uint32_t *keys; /* rows that agree on these columns, if any, go the same way */
    size_t key_count;
    bool by_hash; /* and that way is the owner of their key range */
} weir_dispatch_traits;
weir_dispatch_traits weir_dispatcher_describe(const weir_dispatcher *self);

/* Works out the shares of a batch, which it holds until the next call. It fails only if a custom
 * dispatcher does. */
bool weir_dispatcher_deal(weir_dispatcher *self, weir_batch *batch, weir_error *err);
/* One receiver's rows of the batch last dealt, in their order: a batch to release, or NULL. */
weir_batch *weir_dispatcher_share(const weir_dispatcher *self, size_t receiver);
/* Likewise the rows that no receiver gets, which the caller must reject. */
weir_batch *weir_dispatcher_unmatched(const weir_dispatcher *self);

/* All that a dispatcher remembers, which for round-robin is whose turn it is. */
uint32_t weir_dispatcher_save(const weir_dispatcher *self);
void weir_dispatcher_restore(weir_dispatcher *self, uint32_t saved);
