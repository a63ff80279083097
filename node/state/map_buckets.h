/* node/state/map_buckets.h: the table behind map.h. Private to map.c and map_search.c.
 *
 * A bucket is one line of the cache. A byte of each hash, its tag, lies beside the entries, so one
 * look at one line nearly always tells which entry to read. An entry whose bucket is full goes to
 * the next that has room. */
#pragma once
#include "node/state/map.h"

enum { WEIR_BUCKET_PLACES = 7 };

typedef struct weir_bucket {
    uint8_t tags[WEIR_BUCKET_PLACES]; /* 0 where there is no entry */
    uint8_t passed; /* by how many entries that lie further on; once at its most, it stays there */
    weir_map_entry *entries[WEIR_BUCKET_PLACES];
} weir_bucket;

/* The hash that an entry has. The top bits of a key's choose its instance, and so vary little. */
WEIR_INLINE uint32_t weir_map_mix(uint64_t owner, uint64_t hash)
{
    return (uint32_t)hash ^ (uint32_t)(owner * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

WEIR_INLINE weir_bucket *weir_bucket_at(const weir_map *map, size_t number)
{
    return &map->buckets[number & map->mask];
}

WEIR_INLINE uint8_t weir_tag_of(uint32_t hash)
{
    return (uint8_t)WEIR_MAX(hash >> 24, 1U);
}

/* A bit for each place that has the tag. Any but the lowest may be wrong. */
WEIR_INLINE uint64_t weir_bucket_matches(const weir_bucket *self, uint8_t tag)
{
    const uint64_t ones = UINT64_MAX / 0xff >> 8;
    uint64_t differences = le64toh(weir_word_at((const char *)self)) ^ ones * tag;
    return (differences - ones) & ~differences & ones << 7;
}

WEIR_INLINE size_t weir_first_match(uint64_t matches)
{
    return (unsigned)__builtin_ctzll(matches) / 8;
}

/* The shortcut for a key that is sought as an integer, or else for an entry's hash. Keys are often
 * serial numbers, so those that are neighbours share a line of the cache. */
WEIR_INLINE weir_map_entry **weir_shortcut_for(weir_shortcuts all, uint64_t number)
{
    uint64_t place = number / 8 * UINT64_C(0x9e3779b97f4a7c15) >> (64 - all.bits);
    return &all.entries[place ^ number % 8];
}
