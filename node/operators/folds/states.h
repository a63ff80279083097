/* node/operators/folds/states.h: what a fold keeps for one group. Private to the kernels, which
 * change it, and the codecs, which save it. */
#pragma once
#include <string.h>

#include "core/exact.h"
#include "node/operators/folds/kernels.h"

typedef struct {
    weir_int128 sum;
    int64_t count;
} wide_sum;

/* Where nothing leaves, there is no need to count. */
typedef struct __attribute__((packed)) {
    weir_int128 sum;
    bool any;
} wide_total;

typedef struct {
    weir_exact sum;
    int64_t count;
} exact_sum;

/* Where nothing leaves, the best score is enough. */
typedef struct __attribute__((packed)) {
    uint64_t score;
    bool any;
} best_score;

/* One value of any type. */
typedef struct {
    weir_value value;
    char *buffer; /* for its text */
    size_t capacity;
    bool any;
} held_value;

typedef union {
    uint64_t score;
    held_value *held;
} contender;

typedef struct {
    contender *ring;
    uint32_t first, count, capacity; /* `first` counts all that have left, and may wrap */
    uint32_t changed_from;           /* likewise: the first place that is not as it was saved */
    uint32_t blocks_from, blocks_to; /* the places that are saved apart: see codecs.c */
} contenders;

WEIR_INLINE contender *nth(const contenders *self, uint32_t n)
{
    return &self->ring[(self->first + n) & (self->capacity - 1)];
}

static inline void grow_ring(contenders *self, weir_pool *pool)
{
    uint32_t capacity = self->capacity ? 2 * self->capacity : 4;
    contender *ring = weir_pool_alloc(pool, capacity * sizeof *ring);
    for (uint32_t n = 0; n < self->count; n++)
        ring[(self->first + n) & (capacity - 1)] = *nth(self, n);
    weir_pool_free(pool, self->ring, self->capacity * sizeof *ring);
    self->ring = ring;
    self->capacity = capacity;
}

WEIR_INLINE contender *add_last(contenders *self, weir_pool *pool)
{
    if (self->count == self->capacity)
        grow_ring(self, pool);
    if ((int32_t)(self->first + self->count - self->changed_from) < 0)
        self->changed_from = self->first + self->count;
    return nth(self, self->count++);
}

static inline void hold_value(const weir_fold_lane *lane, held_value *self, weir_value value)
{
    self->value = value;
    self->any = true;
    if (self->value.null || lane->storage != WEIR_STORE_TEXT)
        return;
    weir_text text = self->value.text;
    if (text.size >= self->capacity) {
        weir_pool_free(lane->pool, self->buffer, self->capacity);
        self->capacity = text.size + 8;
        self->buffer = weir_pool_alloc(lane->pool, self->capacity);
    }
    self->value.text.bytes = memcpy(self->buffer, text.bytes, text.size);
}

/* Drops what has been saved of a ring that is being freed. */
void weir_forget_blocks(weir_fold_lane *lane, contenders *ring);

extern const weir_fold_codec weir_count_codec, weir_wide_sum_codec, weir_wide_total_codec,
    weir_exact_sum_codec, weir_best_score_codec, weir_held_codec, weir_ring_codec;
