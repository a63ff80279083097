/* Looks many keys up at once, in one of two ways. Each only guesses at an entry and checks it, and
 * leaves a wrong guess to map.c.
 *
 * While the same few thousand keys keep coming, in a map of any size, a **shortcut** leads straight
 * to each. Otherwise it goes by the buckets, and guesses at many entries before it reads any, so
 * that the waits for memory overlap. */
#include "node/state/map_buckets.h"

enum { CACHED_KEYS = 4096, AT_ONCE = 128, CACHE_LINE = 64, MOST_LINES = 4 };
enum {
    SHORTCUT_BITS_A_BUCKET = 5, /* eight or more for each key */
    MOST_SHORTCUT_BITS = 15,
    HITS_WORTH_A_MISS = 8,
    MOST_DOUBT = 1 << 15, /* enough to learn as many keys as they can serve */
    KEYS_AT_REST = 1 << 20,
};

/* The entry that has this hash, most likely; and if that is NULL, there most likely is none. */
WEIR_INLINE weir_map_entry *guess(const weir_map *self, uint32_t hash)
{
    const weir_bucket *bucket = weir_bucket_at(self, hash);
    uint64_t matches = weir_bucket_matches(bucket, weir_tag_of(hash));
    if (WEIR_UNLIKELY(!matches)) {
        if (bucket->passed == 0)
            return NULL;
        bucket = weir_bucket_at(self, (size_t)hash + 1);
        matches = weir_bucket_matches(bucket, weir_tag_of(hash));
    }
    return matches ? bucket->entries[weir_first_match(matches)] : NULL;
}

/* Its first lines, and the end of its key. The sums are of numbers since the entry may be NULL,
 * which does no harm. */
WEIR_INLINE void fetch_entry(const weir_map *self, const weir_map_entry *entry, size_t key_size)
{
    uintptr_t start = (uintptr_t)entry, key = sizeof *entry + self->payload_size;
    /* NOLINTBEGIN(performance-no-int-to-ptr) */
    __builtin_prefetch(entry);
    for (size_t at = CACHE_LINE; at < key && at < (size_t)MOST_LINES * CACHE_LINE; at += CACHE_LINE)
        __builtin_prefetch((const void *)(start + at));
    __builtin_prefetch((const void *)(start + key + key_size - 1));
    /* NOLINTEND(performance-no-int-to-ptr) */
}

void weir_map_warm_run(const weir_map *self, void *const *groups, size_t offset,
                       const weir_keys *keys, size_t from)
{
    size_t count = WEIR_MIN(keys->count - from, (size_t)WEIR_MAP_WARM_RUN);
    uint32_t hashes[WEIR_MAP_WARM_RUN];
    for (size_t i = 0; i < count; i++) {
        uint64_t owner = (groups ? (uintptr_t)groups[from + i] : 0) + offset;
        hashes[i] = weir_map_mix(owner, keys->hashes[from + i]);
        __builtin_prefetch(weir_bucket_at(self, hashes[i]));
    }
    for (size_t i = 0; i < count; i++)
        fetch_entry(self, guess(self, hashes[i]), keys->texts[from + i].size);
}

typedef struct {
    weir_map *map;
    bool puts; /* new keys */
    uint64_t owner;
    weir_keys keys;
    void **fresh;
} search;

/* Finds or puts one key with care. */
__attribute__((noinline)) static void *resolve(search *self, size_t row)
{
    char bytes[WEIR_INTEGER_KEY_SIZE] = {1};
    weir_text key = {bytes, sizeof bytes};
    uint64_t hash;
    if (self->keys.integers) {
        uint64_t word = weir_integer_key_word(self->keys.integers[row]);
        memcpy(bytes + 1, &word, sizeof word);
        hash = weir_integer_key_hash(self->keys.integers[row]);
    } else {
        key = self->keys.texts[row];
        hash = self->keys.hashes[row];
    }
    if (!self->puts)
        return weir_map_find(self->map, self->owner, key, hash);
    size_t known = self->map->count;
    void *payload = weir_map_put(self->map, self->owner, key, hash);
    if (self->fresh && self->map->count > known)
        *self->fresh++ = payload;
    return payload;
}

/* What a loop needs of a search, as a copy that no store can alias. */
typedef struct {
    uint64_t owner;
    size_t payload_size;
    weir_keys keys;
} sought;

static sought sought_by(const search *self)
{
    return (sought){self->owner, self->map->payload_size, self->keys};
}

WEIR_INLINE uint32_t hash_at(sought all, size_t row, bool are_integers)
{
    return weir_map_mix(all.owner, are_integers ? weir_integer_key_hash(all.keys.integers[row])
                                                : all.keys.hashes[row]);
}

WEIR_INLINE bool is_right(sought all, size_t row, const weir_map_entry *entry, bool are_integers)
{
    if (!entry || entry->owner != all.owner)
        return false;
    weir_text key = {(const char *)(entry + 1) + all.payload_size, entry->key_size};
    if (!are_integers)
        return weir_keys_equal(key, all.keys.texts[row]);
    return key.size == WEIR_INTEGER_KEY_SIZE &&
           weir_word_at(key.bytes + 1) == weir_integer_key_word(all.keys.integers[row]);
}

/* `found` has a guess at each entry before it has the payload. */
WEIR_INLINE void go_by_buckets(search *self, size_t from, size_t to, void **found,
                               bool are_integers)
{
    const weir_map map = *self->map; /* which only the last loop changes */
    const sought all = sought_by(self);
    uint32_t hashes[AT_ONCE];
    for (size_t i = from; i < to; i++) {
        hashes[i - from] = hash_at(all, i, are_integers);
        __builtin_prefetch(weir_bucket_at(&map, hashes[i - from]));
    }
    for (size_t i = from; i < to; i++) {
        found[i] = guess(&map, hashes[i - from]);
        fetch_entry(&map, found[i], are_integers ? WEIR_INTEGER_KEY_SIZE : all.keys.texts[i].size);
    }
    for (size_t i = from; i < to; i++) {
        weir_map_entry *entry = found[i];
        found[i] =
            WEIR_LIKELY(is_right(all, i, entry, are_integers)) ? entry + 1 : resolve(self, i);
    }
}

WEIR_INLINE weir_map_entry **shortcut_at(weir_shortcuts shortcuts, sought all, size_t row,
                                         bool are_integers)
{
    return weir_shortcut_for(shortcuts, are_integers ? (uint64_t)all.keys.integers[row]
                                                     : hash_at(all, row, false));
}

/* Returns the first row that has none, or `to`. */
WEIR_INLINE size_t follow(const search *self, size_t row, size_t to, void **found,
                          bool are_integers)
{
    const weir_shortcuts shortcuts = self->map->shortcuts;
    const sought all = sought_by(self);
#pragma GCC unroll 2
    for (; row < to; row++) {
        weir_map_entry *entry = *shortcut_at(shortcuts, all, row, are_integers);
        if (WEIR_UNLIKELY(!is_right(all, row, entry, are_integers)))
            break;
        found[row] = entry + 1;
    }
    return row;
}

/* It is kept out of line so that its loops have every register. */
__attribute__((noinline)) static size_t follow_shortcuts(const search *self, size_t from, size_t to,
                                                         void **found)
{
    return self->keys.integers ? follow(self, from, to, found, true)
                               : follow(self, from, to, found, false);
}

static void go_by_shortcuts(search *self, size_t from, size_t to, void **found)
{
    weir_map *map = self->map;
    size_t known = map->count, misses = 0;
    for (size_t i = from; (i = follow_shortcuts(self, i, to, found)) < to; i++, misses++)
        if ((found[i] = resolve(self, i)))
            *shortcut_at(map->shortcuts, sought_by(self), i, self->keys.integers) =
                (weir_map_entry *)found[i] - 1;
    /* In a small map, a new key costs the same either way. */
    if (map->count <= CACHED_KEYS)
        misses -= map->count - known;
    map->shortcuts.doubt += (int64_t)(misses * HITS_WORTH_A_MISS) - (int64_t)(to - from);
    map->shortcuts.doubt = WEIR_MAX(map->shortcuts.doubt, 0);
}

/* Returns whether to use them for `count` more keys. They grow with the map, up to a point, and are
 * given up for a while if they miss too often. */
static bool tend_shortcuts(weir_map *map, size_t count)
{
    weir_shortcuts *own = &map->shortcuts;
    if (own->doubt > MOST_DOUBT) {
        own->doubt = 0;
        own->rest = KEYS_AT_REST;
    }
    own->rest = WEIR_MAX(own->rest - (int64_t)count, 0);
    unsigned bits = (unsigned)__builtin_ctzll(map->mask + 1) + SHORTCUT_BITS_A_BUCKET;
    bits = own->rest > 0 ? 0 : WEIR_MIN(bits, (unsigned)MOST_SHORTCUT_BITS);
    if (bits != own->bits) {
        weir_pool_free(map->pool, own->entries, sizeof(void *) << own->bits);
        own->entries = bits ? weir_pool_alloc(map->pool, sizeof(void *) << bits) : NULL;
        own->bits = bits;
    }
    return own->entries;
}

static void search_all(search *self, void **found)
{
    weir_map *map = self->map;
    for (size_t from = 0, to; from < self->keys.count; from = to) {
        to = WEIR_MIN(from + AT_ONCE, self->keys.count);
        if (tend_shortcuts(map, to - from))
            go_by_shortcuts(self, from, to, found);
        else if (self->keys.integers)
            go_by_buckets(self, from, to, found, true);
        else
            go_by_buckets(self, from, to, found, false);
        for (size_t i = from; self->puts && map->tracking && i < to; i++)
            if (!((weir_map_entry *)found[i])[-1].changed)
                weir_map_touch(map, found[i]);
    }
}

void weir_map_put_owned(weir_map *self, uint64_t owner, weir_keys keys, void **payloads,
                        void **fresh)
{
    search_all(&(search){self, true, owner, keys, fresh}, payloads);
}

void **weir_map_put_all(weir_map *self, weir_arena *arena, weir_keys keys)
{
    void **payloads = WEIR_TAKE(arena, void *, keys.count);
    weir_map_put_owned(self, 0, keys, payloads, NULL);
    return payloads;
}

void **weir_map_find_all(weir_map *self, weir_arena *arena, weir_keys keys)
{
    void **payloads = WEIR_TAKE(arena, void *, keys.count);
    search_all(&(search){.map = self, .keys = keys}, payloads);
    return payloads;
}

void weir_map_put_records(weir_map *self, const weir_record *records, size_t count, bool owned,
                          void **payloads)
{
    uint64_t hashes[WEIR_MAP_RUN];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = weir_key_hash(records[i].key);
        uint64_t owner = owned ? (uint64_t)records[i].owner : 0;
        __builtin_prefetch(weir_bucket_at(self, weir_map_mix(owner, hashes[i])));
    }
    for (size_t i = 0; i < count; i++)
        payloads[i] =
            weir_map_put(self, owned ? (uint64_t)records[i].owner : 0, records[i].key, hashes[i]);
}
