#include "node/databases/text_map.h"

#include <xxhash.h>

#include "core/text.h"

typedef struct weir_text_slot {
    weir_text key;
    uint64_t hash;
    void *value;
} slot;

static slot *find(const weir_text_map *self, weir_text key, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        slot *one = &self->slots[at & (self->capacity - 1)];
        if (!one->key.bytes || (one->hash == hash && weir_text_equal(one->key, key)))
            return one;
    }
}

void *weir_text_map_get(const weir_text_map *self, weir_text key)
{
    return self->count ? find(self, key, XXH3_64bits(key.bytes, key.size))->value : NULL;
}

static void grow(weir_text_map *self, weir_arena *arena)
{
    weir_text_map old = *self;
    self->capacity = WEIR_MAX(4 * old.capacity, (size_t)16);
    self->slots = WEIR_NEW(arena, slot, self->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key.bytes)
            *find(self, old.slots[i].key, old.slots[i].hash) = old.slots[i];
}

void **weir_text_map_put(weir_text_map *self, weir_arena *arena, weir_text key)
{
    if (2 * self->count >= self->capacity)
        grow(self, arena);
    uint64_t hash = XXH3_64bits(key.bytes, key.size);
    slot *one = find(self, key, hash);
    if (!one->key.bytes) {
        *one = (slot){{weir_arena_text(arena, key.bytes, key.size), key.size}, hash, NULL};
        self->count++;
    }
    return &one->value;
}
