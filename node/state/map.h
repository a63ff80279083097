/* node/state/map.h: a hash table from keys (core/key.h) to payloads of one size, which start zeroed
 * and never move. All its memory is its pool's.
 *
 * A key belongs to an owner, which is any number: the address of a group, the time of a slice, or
 * 0. So one table serves many small sets. */
#pragma once
#include "core/key.h"
#include "core/pool.h"

typedef struct weir_map_entry {
    union {
        uint64_t owner;
        struct weir_map_entry *next_removed;
    };
    uint32_t hash, key_size;
    /* Then the payload, and then the key. */
} weir_map_entry;

typedef struct {
    weir_pool *pool;
    size_t payload_size, count, mask;
    struct weir_map_slot *slots;
    weir_map_entry *removed;
} weir_map;

void weir_map_init(weir_map *self, weir_pool *pool, size_t payload_size);

/* The key's payload, which is made if there is none. */
void *weir_map_put(weir_map *self, uint64_t owner, weir_text key, uint64_t hash);
/* The key's payload, or NULL. */
void *weir_map_find(const weir_map *self, uint64_t owner, weir_text key, uint64_t hash);

/* The same for many keys, which is quicker. `owners` has one for each, or is NULL for 0. */
void **weir_map_put_all(weir_map *self, weir_arena *arena, const int64_t *owners, weir_keys keys,
                        size_t count);
void **weir_map_find_all(const weir_map *self, weir_arena *arena, weir_keys keys, size_t count);

/* The payload and its key can still be read until the next sweep. */
void weir_map_remove(weir_map *self, void *payload);
void weir_map_sweep(weir_map *self);

static inline weir_text weir_map_key(const weir_map *self, const void *payload)
{
    return (weir_text){(const char *)payload + self->payload_size,
                       ((const weir_map_entry *)payload)[-1].key_size};
}
