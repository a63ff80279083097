#include "node/state/map.h"

#include "node/state/list.h"
#include "node/state/map_buckets.h"
#include "node/state/tracking.h"

/* With more entries than USUAL_LOAD to a bucket, too many would lie outside their own. */
enum { USUAL_LOAD = 4, FIRST_BUCKETS = 2, LOOK_AHEAD = 12, CACHE_LINE = 64 };

static size_t table_size(const weir_map *self)
{
    return (self->mask + 1) * sizeof(weir_bucket) + CACHE_LINE;
}

static void make_table(weir_map *self, size_t bucket_count)
{
    self->mask = bucket_count - 1;
    self->table = weir_pool_alloc(self->pool, table_size(self));
    self->buckets = (weir_bucket *)(self->table + -(uintptr_t)self->table % CACHE_LINE);
}

void weir_map_init(weir_map *self, weir_pool *pool, size_t payload_size)
{
    *self = (weir_map){.pool = pool, .payload_size = payload_size};
    make_table(self, FIRST_BUCKETS);
}

static weir_map_entry *entry_of(void *payload)
{
    return (weir_map_entry *)payload - 1;
}

WEIR_INLINE void *find(const weir_map *self, uint64_t owner, weir_text key, uint32_t hash)
{
    for (size_t at = hash; at - hash <= self->mask; at++) {
        const weir_bucket *bucket = weir_bucket_at(self, at);
        for (uint64_t left = weir_bucket_matches(bucket, weir_tag_of(hash)); left;
             left &= left - 1) {
            weir_map_entry *entry = bucket->entries[weir_first_match(left)];
            if (entry && entry->hash == hash && entry->owner == owner &&
                weir_keys_equal(weir_map_key(self, entry + 1), key))
                return entry + 1;
        }
        if (bucket->passed == 0)
            break;
    }
    return NULL;
}

WEIR_INLINE void seat(const weir_map *self, weir_map_entry *entry)
{
    uint32_t hash = entry->hash;
    for (size_t at = hash;; at++) {
        weir_bucket *bucket = weir_bucket_at(self, at);
        uint64_t vacant = weir_bucket_matches(bucket, 0);
        if (WEIR_LIKELY(vacant)) {
            bucket->tags[weir_first_match(vacant)] = weir_tag_of(hash);
            bucket->entries[weir_first_match(vacant)] = entry;
            return;
        }
        bucket->passed += bucket->passed < UINT8_MAX;
    }
}

static void unseat(const weir_map *self, const weir_map_entry *entry)
{
    for (size_t at = entry->hash;; at++) {
        weir_bucket *bucket = weir_bucket_at(self, at);
        for (uint64_t left = weir_bucket_matches(bucket, weir_tag_of(entry->hash)); left;
             left &= left - 1) {
            size_t place = weir_first_match(left);
            if (bucket->entries[place] == entry) {
                bucket->tags[place] = 0;
                bucket->entries[place] = NULL;
                return;
            }
        }
        bucket->passed -= bucket->passed < UINT8_MAX;
    }
}

/* Packs the entries into a list over the old table, so that they can be fetched ahead. */
static void resize(weir_map *self, size_t bucket_count)
{
    const weir_map old = *self;
    weir_map_entry **entries = (weir_map_entry **)old.table;
    size_t count = 0;
    for (size_t at = 0; at <= old.mask; at++) {
        const weir_bucket bucket = old.buckets[at];
        for (size_t place = 0; place < WEIR_BUCKET_PLACES; place++) {
            memcpy(&entries[count], &bucket.entries[place], sizeof(weir_map_entry *));
            count += bucket.tags[place] != 0;
        }
    }
    make_table(self, bucket_count);
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * (size_t)LOOK_AHEAD < count)
            __builtin_prefetch(entries[i + 2 * (size_t)LOOK_AHEAD]);
        seat(self, entries[i]);
    }
    weir_pool_free(self->pool, old.table, table_size(&old));
}

void weir_map_reserve(weir_map *self, size_t count)
{
    size_t bucket_count = self->mask + 1;
    while (bucket_count * USUAL_LOAD < self->count + count)
        bucket_count *= 2;
    if (bucket_count > self->mask + 1)
        resize(self, bucket_count);
}

void weir_map_touch(weir_map *self, void *payload)
{
    weir_map_entry *entry = entry_of(payload);
    if (self->tracking && !entry->changed)
        weir_tracking_note(self, entry);
}

void *weir_map_next(const weir_map *self, size_t *at)
{
    for (; *at < (self->mask + 1) * WEIR_BUCKET_PLACES; ++*at) {
        weir_map_entry *entry =
            self->buckets[*at / WEIR_BUCKET_PLACES].entries[*at % WEIR_BUCKET_PLACES];
        if (entry) {
            ++*at;
            return entry + 1;
        }
    }
    return NULL;
}

void *weir_map_make(weir_map *self, uint64_t owner, weir_text key)
{
    size_t before = self->tracking ? sizeof(weir_hook) : 0;
    char *block = weir_pool_alloc(self->pool,
                                  before + sizeof(weir_map_entry) + self->payload_size + key.size);
    weir_map_entry *entry = (weir_map_entry *)(block + before);
    *entry = (weir_map_entry){.owner = owner, .key_size = (uint32_t)key.size};
    WEIR_ASSERT(entry->key_size == key.size);
    if (key.size)
        memcpy((char *)(entry + 1) + self->payload_size, key.bytes, key.size);
    return entry + 1;
}

WEIR_INLINE void enter(weir_map *self, void *payload, uint32_t hash)
{
    if (self->count >= (self->mask + 1) * USUAL_LOAD)
        resize(self, 2 * (self->mask + 1));
    self->count++;
    entry_of(payload)->hash = hash;
    seat(self, entry_of(payload));
}

void weir_map_index(weir_map *self, void *payload)
{
    uint64_t hash = weir_key_hash(weir_map_key(self, payload));
    enter(self, payload, weir_map_mix(weir_map_owner(payload), hash));
}

void *weir_map_put(weir_map *self, uint64_t owner, weir_text key, uint64_t hash)
{
    void *payload = find(self, owner, key, weir_map_mix(owner, hash));
    if (!payload) {
        payload = weir_map_make(self, owner, key);
        enter(self, payload, weir_map_mix(owner, hash));
    }
    weir_map_touch(self, payload);
    return payload;
}

void *weir_map_find(const weir_map *self, uint64_t owner, weir_text key, uint64_t hash)
{
    return find(self, owner, key, weir_map_mix(owner, hash));
}

static void forget_shortcuts(const weir_map *self, void *payload)
{
    weir_text key = weir_map_key(self, payload);
    if (!self->shortcuts.entries)
        return;
    *weir_shortcut_for(self->shortcuts, entry_of(payload)->hash) = NULL;
    if (key.size == WEIR_INTEGER_KEY_SIZE)
        *weir_shortcut_for(self->shortcuts,
                           (uint64_t)weir_integer_of_key_word(weir_word_at(key.bytes + 1))) = NULL;
}

void weir_map_remove(weir_map *self, void *payload)
{
    unseat(self, entry_of(payload));
    forget_shortcuts(self, payload);
    self->count--;
    weir_map_discard(self, payload);
}

static void remove_each(weir_map *self, void *const *payloads, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i + LOOK_AHEAD < count)
            __builtin_prefetch(weir_bucket_at(self, entry_of(payloads[i + LOOK_AHEAD])->hash));
        weir_map_remove(self, payloads[i]);
    }
}

void weir_map_remove_first(weir_map *self, void *const *payloads, size_t count)
{
    /* Wiping so many buckets costs about as much as removing one entry. */
    enum { BUCKETS_WORTH_ONE = 2 };
    if (count < self->count - count || count < self->mask / BUCKETS_WORTH_ONE) {
        remove_each(self, payloads, count);
        return;
    }
    memset(self->table, 0, table_size(self));
    if (self->shortcuts.entries)
        memset(self->shortcuts.entries, 0, sizeof(void *) << self->shortcuts.bits);
    for (size_t i = 0; i < count; i++)
        weir_map_discard(self, payloads[i]);
    for (size_t i = count; i < self->count; i++)
        seat(self, entry_of(payloads[i]));
    self->count -= count;
}

void weir_map_discard(weir_map *self, void *payload)
{
    weir_map_entry *entry = entry_of(payload);
    entry->removed = true;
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
