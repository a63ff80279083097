/* node/state/map.h: a hash table from keys (core/key.h) to payloads of one size, which start zeroed
 * and never move. All its memory is its pool's.
 *
 * A key belongs to an owner, which is any number: the address of a group, the time of a slice, or
 * 0. So one table serves many small sets. */
#pragma once
#include <string.h>

#include "core/key.h"
#include "core/pool.h"
#include "node/state/record.h"

typedef struct weir_map_entry {
    union {
        uint64_t owner;
        struct weir_map_entry *next_removed;
    };
    uint32_t hash, key_size : 29, removed : 1;
    uint32_t changed : 1, saved : 1; /* in a tracked map: since the last snapshot, and in any */
    /* Then the payload, and then the key. */
} weir_map_entry;

/* The entries that were last looked up, in places that are quick to work out. See map_search.c. */
typedef struct {
    weir_map_entry **entries; /* or NULL */
    unsigned bits;            /* there are 2 to the power of so many */
    int64_t doubt;            /* rises as they miss */
    int64_t rest;             /* how many keys to look up without them, before the next try */
} weir_shortcuts;

typedef struct {
    weir_pool *pool;
    size_t payload_size, count, mask;
    struct weir_bucket *buckets;
    char *table; /* the block that they lie in */
    weir_shortcuts shortcuts;
    weir_map_entry *removed;
    struct weir_tracking *tracking; /* or NULL: see tracking.h */
} weir_map;

void weir_map_init(weir_map *self, weir_pool *pool, size_t payload_size);

/* The key's payload, which is made if there is none. */
void *weir_map_put(weir_map *self, uint64_t owner, weir_text key, uint64_t hash);
/* The key's payload, or NULL. */
void *weir_map_find(const weir_map *self, uint64_t owner, weir_text key, uint64_t hash);

/* The same for many keys with no owner, which is quicker. */
void **weir_map_put_all(weir_map *self, weir_arena *arena, weir_keys keys);
void **weir_map_find_all(weir_map *self, weir_arena *arena, weir_keys keys);
/* Puts many keys of one owner, and writes the payload of each. Unless `fresh` is NULL, it lists
 * there the payloads that it makes, as many as the map's count has grown by. */
void weir_map_put_owned(weir_map *self, uint64_t owner, weir_keys keys, void **payloads,
                        void **fresh);

/* For loading: makes room for so many keys, and puts those of up to WEIR_MAP_RUN records. */
enum { WEIR_MAP_RUN = 64 };
void weir_map_reserve(weir_map *self, size_t count);
void weir_map_put_records(weir_map *self, const weir_record *records, size_t count, bool owned,
                          void **payloads);

/* Says that a payload is changing, which putting it says too. */
void weir_map_touch(weir_map *self, void *payload);
/* For going through the table: the first payload from place `*at` on, or NULL. */
void *weir_map_next(const weir_map *self, size_t *at);

/* For a loop that looks keys up one by one, to call before each. Now and then it fetches the
 * entries of the next few at once, so that the waits for memory overlap. The owner of each key is
 * the address `offset` bytes into its group; or if `groups` is NULL, `offset` itself. */
enum { WEIR_MAP_WARM_RUN = 64, WEIR_MAP_FEW_KEYS = 512 };
void weir_map_warm_run(const weir_map *self, void *const *groups, size_t offset,
                       const weir_keys *keys, size_t from);

WEIR_INLINE void weir_map_warm(const weir_map *self, void *const *groups, size_t offset,
                               const weir_keys *keys, size_t row)
{
    if (row % WEIR_MAP_WARM_RUN == 0 && self->count > WEIR_MAP_FEW_KEYS)
        weir_map_warm_run(self, groups, offset, keys, row);
}

/* Keys with no owner that must be put or found in turn, from the first to the last. */
WEIR_INLINE void *weir_map_put_nth(weir_map *self, const weir_keys *keys, size_t row)
{
    weir_map_warm(self, NULL, 0, keys, row);
    return weir_map_put(self, 0, keys->texts[row], keys->hashes[row]);
}

WEIR_INLINE void *weir_map_find_nth(const weir_map *self, const weir_keys *keys, size_t row)
{
    weir_map_warm(self, NULL, 0, keys, row);
    return weir_map_find(self, 0, keys->texts[row], keys->hashes[row]);
}

/* An entry that cannot be found, for an owner that has so few that it looks through them itself.
 * weir_map_index puts it in the table after all, and weir_map_discard ends it if that never came.
 */
void *weir_map_make(weir_map *self, uint64_t owner, weir_text key);
void weir_map_index(weir_map *self, void *payload);
void weir_map_discard(weir_map *self, void *payload);

/* The payload and its key can still be read until the next sweep. */
void weir_map_remove(weir_map *self, void *payload);
/* Given a list of all the payloads, removes the first `count`. */
void weir_map_remove_first(weir_map *self, void *const *payloads, size_t count);
void weir_map_sweep(weir_map *self);

static inline bool weir_map_is_removed(const void *payload)
{
    return ((const weir_map_entry *)payload)[-1].removed;
}

static inline uint64_t weir_map_owner(const void *payload)
{
    return ((const weir_map_entry *)payload)[-1].owner;
}

static inline weir_text weir_map_key(const weir_map *self, const void *payload)
{
    return (weir_text){(const char *)payload + self->payload_size,
                       ((const weir_map_entry *)payload)[-1].key_size};
}

/* A payload with no owner; or if it has been removed since it was put, its key's present one. */
static inline void *weir_map_revive(weir_map *self, void *payload)
{
    if (WEIR_LIKELY(!weir_map_is_removed(payload)))
        return payload;
    weir_text key = weir_map_key(self, payload);
    return weir_map_put(self, 0, key, weir_key_hash(key));
}

static inline uint64_t weir_word_at(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

WEIR_INLINE bool weir_keys_equal(weir_text own, weir_text key)
{
    if (own.size != key.size)
        return false;
    if (key.size < 8 || key.size > 64)
        return key.size == 0 || memcmp(own.bytes, key.bytes, key.size) == 0;
    /* Most keys are a few words, of which the last may overlap. */
    size_t last = key.size - 8;
    uint64_t differences = weir_word_at(own.bytes + last) ^ weir_word_at(key.bytes + last);
    for (size_t at = 0; at < last; at += 8)
        differences |= weir_word_at(own.bytes + at) ^ weir_word_at(key.bytes + at);
    return differences == 0;
}
