/* Open addressing with linear probing, at most half full. */
#include "node/state/map.h"

#include "node/state/list.h"
#include "node/state/tracking.h"

typedef struct weir_map_slot {
    weir_map_entry *entry;
    uint32_t hash;
} slot;

enum { FIRST_SLOTS = 16, CACHED_SLOTS = 1 << 14, FEW_KEYS = 512, LOOK_AHEAD = 12, AT_ONCE = 128 };

void weir_map_init(weir_map *self, weir_pool *pool, size_t payload_size)
{
    *self = (weir_map){.pool = pool,
                       .payload_size = payload_size,
                       .mask = FIRST_SLOTS - 1,
                       .slots = weir_pool_alloc(pool, FIRST_SLOTS * sizeof(slot))};
}

/* The top bits of a key's hash choose its instance, so they vary little here. */
static uint32_t mix(uint64_t owner, uint64_t hash)
{
    return (uint32_t)hash ^ (uint32_t)(owner * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* The slot that has the key, or else the free one where it would go. */
WEIR_INLINE slot *probe(const weir_map *self, uint64_t owner, weir_text key, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        slot *place = &self->slots[at & self->mask];
        const weir_map_entry *entry = place->entry;
        if (!entry || (place->hash == hash && entry->owner == owner &&
                       weir_map_has_key(self, entry + 1, key)))
            return place;
    }
}

static void resize(weir_map *self, size_t slot_count)
{
    slot *old = self->slots;
    size_t old_count = self->mask + 1;
    self->mask = slot_count - 1;
    self->slots = weir_pool_alloc(self->pool, slot_count * sizeof(slot));
    for (size_t i = 0; i < old_count; i++) {
        size_t at = old[i].hash & self->mask;
        while (old[i].entry && self->slots[at].entry)
            at = (at + 1) & self->mask;
        if (old[i].entry)
            self->slots[at] = old[i];
    }
    weir_pool_free(self->pool, old, old_count * sizeof(slot));
}

void weir_map_reserve(weir_map *self, size_t count)
{
    size_t slot_count = self->mask + 1;
    while (slot_count <= 2 * (self->count + count) + 1)
        slot_count *= 2;
    if (slot_count > self->mask + 1)
        resize(self, slot_count);
}

WEIR_INLINE void *touch(weir_map *self, void *payload)
{
    weir_map_entry *entry = (weir_map_entry *)payload - 1;
    if (self->tracking && !entry->changed)
        weir_tracking_note(self, entry);
    return payload;
}

void weir_map_touch(weir_map *self, void *payload)
{
    touch(self, payload);
}

void *weir_map_next(const weir_map *self, size_t *at)
{
    while (*at <= self->mask)
        if (self->slots[(*at)++].entry)
            return self->slots[*at - 1].entry + 1;
    return NULL;
}

void *weir_map_make(weir_map *self, uint64_t owner, weir_text key)
{
    size_t before = self->tracking ? sizeof(weir_hook) : 0;
    char *block = weir_pool_alloc(self->pool,
                                  before + sizeof(weir_map_entry) + self->payload_size + key.size);
    weir_map_entry *entry = (weir_map_entry *)(block + before);
    *entry = (weir_map_entry){.owner = owner, .key_size = (uint32_t)key.size};
    if (key.size)
        memcpy((char *)(entry + 1) + self->payload_size, key.bytes, key.size);
    return entry + 1;
}

static void *occupy(weir_map *self, slot *place, void *payload, uint32_t hash)
{
    *place = (slot){(weir_map_entry *)payload - 1, hash};
    place->entry->hash = hash;
    /* While it fits the cache, fewer collisions are worth more than fewer slots. */
    if (++self->count > self->mask / (weir_map_is_large(self) ? 2 : 4))
        resize(self, 2 * (self->mask + 1));
    return payload;
}

void weir_map_index(weir_map *self, void *payload)
{
    uint64_t owner = ((weir_map_entry *)payload)[-1].owner;
    weir_text key = weir_map_key(self, payload);
    uint32_t hash = mix(owner, weir_key_hash(key));
    occupy(self, probe(self, owner, key, hash), payload, hash);
}

WEIR_INLINE void *put(weir_map *self, uint64_t owner, weir_text key, uint64_t hash)
{
    uint32_t mixed = mix(owner, hash);
    slot *place = probe(self, owner, key, mixed);
    return WEIR_LIKELY(place->entry) ? place->entry + 1
                                     : occupy(self, place, weir_map_make(self, owner, key), mixed);
}

void *weir_map_put(weir_map *self, uint64_t owner, weir_text key, uint64_t hash)
{
    return touch(self, put(self, owner, key, hash));
}

void *weir_map_find(const weir_map *self, uint64_t owner, weir_text key, uint64_t hash)
{
    weir_map_entry *entry = probe(self, owner, key, mix(owner, hash))->entry;
    return entry ? entry + 1 : NULL;
}

bool weir_map_is_large(const weir_map *self)
{
    return self->mask >= CACHED_SLOTS;
}

static const slot *home_of(const weir_map *self, uint64_t owner, uint64_t hash)
{
    return &self->slots[mix(owner, hash) & self->mask];
}

/* Its start and its key. The sum is of numbers since the entry may be NULL, which does no harm. */
WEIR_INLINE void fetch_entry(const weir_map *self, const weir_map_entry *entry)
{
    __builtin_prefetch(entry);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    __builtin_prefetch((const void *)((uintptr_t)entry + sizeof *entry + self->payload_size));
}

void weir_map_warm(const weir_map *self, void *const *groups, size_t offset, const uint64_t *hashes,
                   size_t count)
{
    for (size_t i = 0; self->count > FEW_KEYS && i < count + LOOK_AHEAD; i++) {
        if (i < count)
            __builtin_prefetch(home_of(self, (uintptr_t)groups[i] + offset, hashes[i]));
        if (i >= LOOK_AHEAD)
            fetch_entry(self, home_of(self, (uintptr_t)groups[i - LOOK_AHEAD] + offset,
                                      hashes[i - LOOK_AHEAD])
                                  ->entry);
    }
}

/* The entry that has this hash, most likely; and if that is NULL, there most likely is none. It
 * picks between two slots by arithmetic, since a branch on each collision would be mispredicted. */
WEIR_INLINE weir_map_entry *guess(const weir_map *self, uint32_t hash)
{
    for (size_t at = hash;; at += 2) {
        size_t skip = self->slots[at & self->mask].hash != hash;
        const slot *place = &self->slots[(at + skip) & self->mask];
        if (WEIR_LIKELY(place->hash == hash) || !place->entry)
            return place->entry;
    }
}

/* A search for the keys of many rows. It takes a few at a time, and guesses at all their entries
 * before it reads any, so that the waits for memory overlap. */
typedef struct {
    const int64_t *owners;
    weir_keys keys;
    void **found; /* a guess at the entry, and then the payload */
} search;

WEIR_INLINE uint64_t owner_at(search rows, size_t i)
{
    return rows.owners ? (uint64_t)rows.owners[i] : 0;
}

WEIR_INLINE void guess_rows(const weir_map *shared, search rows, size_t from, size_t to)
{
    const weir_map self = *shared; /* which no store can alias */
    uint32_t hashes[AT_ONCE];
    for (size_t i = from; i < to; i++) {
        hashes[i - from] = mix(owner_at(rows, i), rows.keys.hashes[i]);
        __builtin_prefetch(&self.slots[hashes[i - from] & self.mask]);
    }
    for (size_t i = from; i < to; i++) {
        weir_map_entry *entry = guess(&self, hashes[i - from]);
        fetch_entry(&self, entry);
        rows.found[i] = entry;
    }
}

/* Turns guesses into payloads, and returns the first row whose guess is wrong, or `to`. */
WEIR_INLINE size_t confirm(const weir_map *shared, search rows, size_t i, size_t to, bool are_words)
{
    const weir_map self = *shared;
    for (; i < to; i++) {
        weir_map_entry *entry = rows.found[i];
        weir_text key = rows.keys.texts[i];
        key.size = are_words ? WEIR_WORD_KEY_SIZE : key.size;
        if (!entry || entry->owner != owner_at(rows, i) || !weir_map_has_key(&self, entry + 1, key))
            break;
        rows.found[i] = entry + 1;
    }
    return i;
}

WEIR_INLINE size_t confirm_rows(const weir_map *self, search rows, size_t from, size_t to)
{
    return rows.keys.are_words ? confirm(self, rows, from, to, true)
                               : confirm(self, rows, from, to, false);
}

WEIR_INLINE void put_rows(weir_map *self, search rows, size_t count, uint32_t *fresh)
{
    for (size_t from = 0; from < count; from += AT_ONCE) {
        size_t to = WEIR_MIN(from + AT_ONCE, count);
        guess_rows(self, rows, from, to);
        for (size_t i = from; (i = confirm_rows(self, rows, i, to)) < to; i++) {
            size_t known = self->count;
            rows.found[i] = put(self, owner_at(rows, i), rows.keys.texts[i], rows.keys.hashes[i]);
            if (fresh && self->count > known)
                *fresh++ = (uint32_t)i;
        }
        for (size_t i = from; self->tracking && i < to; i++)
            touch(self, rows.found[i]);
    }
}

void **weir_map_put_noting(weir_map *self, weir_arena *arena, const int64_t *owners, weir_keys keys,
                           size_t count, uint32_t *fresh)
{
    void **payloads = WEIR_TAKE(arena, void *, count);
    /* Each branch is compiled for what is then known. */
    if (owners)
        put_rows(self, (search){owners, keys, payloads}, count, fresh);
    else
        put_rows(self, (search){NULL, keys, payloads}, count, fresh);
    return payloads;
}

void **weir_map_put_all(weir_map *self, weir_arena *arena, const int64_t *owners, weir_keys keys,
                        size_t count)
{
    return weir_map_put_noting(self, arena, owners, keys, count, NULL);
}

void weir_map_put_records(weir_map *self, const weir_record *records, size_t count, bool owned,
                          void **payloads)
{
    uint64_t hashes[WEIR_MAP_RUN];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = weir_key_hash(records[i].key);
        __builtin_prefetch(home_of(self, owned ? (uint64_t)records[i].owner : 0, hashes[i]));
    }
    for (size_t i = 0; i < count; i++)
        payloads[i] =
            weir_map_put(self, owned ? (uint64_t)records[i].owner : 0, records[i].key, hashes[i]);
}

void **weir_map_find_all(const weir_map *self, weir_arena *arena, weir_keys keys, size_t count)
{
    search rows = {NULL, keys, WEIR_TAKE(arena, void *, count)};
    for (size_t from = 0; from < count; from += AT_ONCE) {
        size_t to = WEIR_MIN(from + AT_ONCE, count);
        guess_rows(self, rows, from, to);
        for (size_t i = from; (i = confirm_rows(self, rows, i, to)) < to; i++)
            rows.found[i] = weir_map_find(self, 0, keys.texts[i], keys.hashes[i]);
    }
    return rows.found;
}

void weir_map_remove(weir_map *self, void *payload)
{
    weir_map_entry *entry = (weir_map_entry *)payload - 1;
    size_t mask = self->mask, hole = entry->hash & mask;
    while (self->slots[hole].entry != entry)
        hole = (hole + 1) & mask;
    /* Moves back each later entry that the hole would cut off from its home. */
    for (size_t at = (hole + 1) & mask; self->slots[at].entry; at = (at + 1) & mask) {
        if (((at - self->slots[at].hash) & mask) >= ((at - hole) & mask)) {
            self->slots[hole] = self->slots[at];
            hole = at;
        }
    }
    self->slots[hole].entry = NULL;
    self->count--;
    weir_map_discard(self, payload);
}

void weir_map_remove_all(weir_map *self, void *const *payloads, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t near = i + LOOK_AHEAD, far = near + LOOK_AHEAD;
        if (far < count) {
            __builtin_prefetch((weir_map_entry *)payloads[far] - 1);
            __builtin_prefetch(
                &self->slots[((weir_map_entry *)payloads[near])[-1].hash & self->mask]);
        }
        weir_map_remove(self, payloads[i]);
    }
}

void weir_map_discard(weir_map *self, void *payload)
{
    weir_map_entry *entry = (weir_map_entry *)payload - 1;
    if (self->tracking) {
        weir_tracking_drop(self, entry);
        return;
    }
    entry->next_removed = self->removed;
    self->removed = entry;
}

void weir_map_sweep(weir_map *self)
{
    if (self->tracking)
        weir_tracking_sweep(self);
    while (self->removed) {
        weir_map_entry *entry = self->removed;
        self->removed = entry->next_removed;
        weir_pool_free(self->pool, entry, sizeof *entry + self->payload_size + entry->key_size);
    }
}
