/* The states of folds as bytes, the same on every machine. */
#include <endian.h>

#include "node/operators/folds/states.h"

#define CODEC(name) const weir_fold_codec weir_##name##_codec = {save_##name, load_##name, NULL}

static void put_wide(weir_buffer *out, weir_int128 value)
{
    int64_t low = (int64_t)value;
    weir_save_number(out, low);
    weir_save_number(out, (int64_t)(((weir_uint128)value - (weir_uint128)low) >> 64));
}

static weir_int128 get_wide(weir_wire *in)
{
    weir_uint128 low = (weir_uint128)weir_load_number(in);
    return (weir_int128)(low + ((weir_uint128)weir_load_number(in) << 64));
}

static void save_count(weir_fold_lane *lane, void *state, weir_saving *saving)
{
    (void)lane;
    weir_save_number(&saving->value, *(const int64_t *)state);
}

static void load_count(weir_fold_lane *lane, void *state, weir_wire *in)
{
    (void)lane;
    *(int64_t *)state += weir_load_number(in);
}

static void save_wide_sum(weir_fold_lane *lane, void *state, weir_saving *saving)
{
    wide_sum *self = state;
    save_count(lane, &self->count, saving);
    put_wide(&saving->value, self->sum);
}

static void load_wide_sum(weir_fold_lane *lane, void *state, weir_wire *in)
{
    wide_sum *self = state;
    load_count(lane, &self->count, in);
    self->sum += get_wide(in);
}

/* It is saved as a sum of one value, or of none. */
static void save_wide_total(weir_fold_lane *lane, void *state, weir_saving *saving)
{
    const wide_total *self = state;
    save_wide_sum(lane, &(wide_sum){self->sum, self->any}, saving);
}

static void load_wide_total(weir_fold_lane *lane, void *state, weir_wire *in)
{
    wide_total *self = state;
    wide_sum sum = {self->sum, 0};
    load_wide_sum(lane, &sum, in);
    *self = (wide_total){sum.sum, self->any || sum.count != 0};
}

static void save_exact_sum(weir_fold_lane *lane, void *state, weir_saving *saving)
{
    exact_sum *self = state;
    save_count(lane, &self->count, saving);
    weir_save_text(&saving->value, weir_exact_save(&self->sum, saving->scratch));
}

static void load_exact_sum(weir_fold_lane *lane, void *state, weir_wire *in)
{
    exact_sum *self = state;
    load_count(lane, &self->count, in);
    weir_exact_add_saved(&self->sum, lane->pool, weir_load_text(in), 1);
}

static void save_best_score(weir_fold_lane *lane, void *state, weir_saving *saving)
{
    (void)lane;
    const best_score *self = state;
    weir_save_number(&saving->value, self->any);
    weir_save_number(&saving->value, (int64_t)self->score);
}

static void load_best_score(weir_fold_lane *lane, void *state, weir_wire *in)
{
    (void)lane;
    best_score *self = state;
    self->any |= weir_load_number(in) != 0;
    uint64_t score = (uint64_t)weir_load_number(in);
    self->score = WEIR_MAX(self->score, score);
}

enum { HELD_NOTHING, HELD_NULL, HELD_VALUE };

static void save_held(weir_fold_lane *lane, void *state, weir_saving *saving)
{
    const held_value *self = state;
    int held = !self->any ? HELD_NOTHING : self->value.null ? HELD_NULL : HELD_VALUE;
    weir_save_number(&saving->value, held);
    if (held != HELD_VALUE)
        return;
    if (lane->storage == WEIR_STORE_TEXT)
        weir_save_text(&saving->value, self->value.text);
    else if (lane->storage == WEIR_STORE_WIDE)
        put_wide(&saving->value, self->value.wide);
    else
        weir_save_number(&saving->value, self->value.integer);
}

static bool is_better(const weir_fold_lane *lane, weir_value a, weir_value b)
{
    int order = lane->storage == WEIR_STORE_TEXT ? weir_text_compare(a.text, b.text)
                                                 : WEIR_COMPARE(a.wide, b.wide);
    return lane->fold->kind == WEIR_FOLD_MIN ? order < 0 : order > 0;
}

static void load_held(weir_fold_lane *lane, void *state, weir_wire *in)
{
    held_value *self = state;
    int64_t held = weir_load_number(in);
    weir_value value = {.null = held != HELD_VALUE};
    if (!value.null && lane->storage == WEIR_STORE_TEXT)
        value.text = weir_load_text(in);
    else if (!value.null && lane->storage == WEIR_STORE_WIDE)
        value.wide = get_wide(in);
    else if (!value.null)
        value.integer = weir_load_number(in);
    if (held != HELD_NOTHING && (!self->any || is_better(lane, value, self->value)))
        hold_value(lane, self, value);
}

/* A ring is as long as its window if the values only get worse, as those of FIRST do. So its
 * group's record has only its ends. Each whole block between is an entry of the lane's `blocks`,
 * which is saved again only if it has changed. These are brought up to date as the group is saved,
 * and their turn comes after it. */
enum { BLOCK = 32 };

/* Its key is its first place. */
typedef struct {
    contenders *ring;
    uint32_t from;
} block;

typedef struct {
    uint32_t from, to; /* counting from the ring's first */
} middle;

static middle middle_of(const contenders *self)
{
    uint32_t from = WEIR_MIN(-self->first % BLOCK, self->count);
    return (middle){from, from + (self->count - from) / BLOCK * BLOCK};
}

static block *find_block(weir_fold_lane *lane, const contenders *ring, uint32_t from, bool make)
{
    uint32_t word = htole32(from);
    weir_text key = {(const char *)&word, sizeof word};
    return make ? weir_map_put(&lane->blocks, (uintptr_t)ring, key, weir_key_hash(key))
                : weir_map_find(&lane->blocks, (uintptr_t)ring, key, weir_key_hash(key));
}

/* Drops those of its blocks that are not from place `from` to before `to`. */
static void keep_blocks(weir_fold_lane *lane, contenders *self, uint32_t from, uint32_t to)
{
    for (; self->blocks_from != self->blocks_to && self->blocks_from - from >= to - from;
         self->blocks_from += BLOCK)
        weir_map_remove(&lane->blocks, find_block(lane, self, self->blocks_from, false));
    for (; self->blocks_from != self->blocks_to && self->blocks_to - BLOCK - from >= to - from;
         self->blocks_to -= BLOCK)
        weir_map_remove(&lane->blocks, find_block(lane, self, self->blocks_to - BLOCK, false));
    if (self->blocks_from == self->blocks_to)
        self->blocks_from = self->blocks_to = from;
    weir_map_sweep(&lane->blocks);
}

void weir_forget_blocks(weir_fold_lane *lane, contenders *ring)
{
    keep_blocks(lane, ring, 0, 0);
}

static void save_run(weir_fold_lane *lane, const contenders *self, uint32_t n, uint32_t end,
                     weir_saving *saving)
{
    for (uint64_t last = 0; n < end; last = nth(self, n++)->score) {
        if (weir_storage_width(lane->storage) > sizeof last)
            save_held(lane, nth(self, n)->held, saving);
        else
            weir_save_number(&saving->value, (int64_t)(nth(self, n)->score - last));
    }
}

static void load_run(weir_fold_lane *lane, const contenders *self, uint32_t n, uint32_t end,
                     weir_wire *in)
{
    for (uint64_t score = 0; n < end; n++) {
        if (weir_storage_width(lane->storage) > sizeof score)
            load_held(lane, nth(self, n)->held = weir_pool_alloc(lane->pool, sizeof(held_value)),
                      in);
        else
            nth(self, n)->score = score += (uint64_t)weir_load_number(in);
    }
}

static void save_ring(weir_fold_lane *lane, void *state, weir_saving *saving)
{
    contenders *self = state;
    middle whole = middle_of(self);
    weir_save_number(&saving->value, self->first);
    weir_save_number(&saving->value, self->count);
    save_run(lane, self, 0, whole.from, saving);
    save_run(lane, self, whole.to, self->count, saving);

    uint32_t same = self->changed_from - self->first;
    same = same > INT32_MAX || same < whole.from ? 0 : WEIR_MIN(same, whole.to) - whole.from;
    uint32_t from = self->first + whole.from;
    keep_blocks(lane, self, from, from + same / BLOCK * BLOCK);
    for (; self->blocks_to != self->first + whole.to; self->blocks_to += BLOCK)
        *find_block(lane, self, self->blocks_to, true) = (block){self, self->blocks_to};
    self->changed_from = self->first + self->count;
}

static void load_ring(weir_fold_lane *lane, void *state, weir_wire *in)
{
    contenders *self = state;
    self->first = (uint32_t)weir_load_number(in);
    uint32_t count = (uint32_t)weir_load_number(in) & INT32_MAX;
    while (self->capacity < count)
        grow_ring(self, lane->pool);
    self->count = count;
    middle whole = middle_of(self);
    load_run(lane, self, 0, whole.from, in);
    load_run(lane, self, whole.to, count, in);
    self->blocks_from = self->first + whole.from;
    self->blocks_to = self->first + whole.to;
    self->changed_from = self->first + count;
}

static weir_time save_block(void *context, void *payload, weir_saving *saving)
{
    const block *self = payload;
    uint32_t n = self->from - self->ring->first;
    save_run(context, self->ring, n, n + BLOCK, saving);
    return self->from;
}

static void load_block(void *context, void *payload, weir_time from, weir_wire *in)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a block's owner is the address of its ring. */
    contenders *ring = (contenders *)(uintptr_t)((weir_map_entry *)payload)[-1].owner;
    *(block *)payload = (block){ring, (uint32_t)from};
    uint32_t n = (uint32_t)from - ring->first;
    if (n < ring->count && n + BLOCK <= ring->count)
        load_run(context, ring, n, n + BLOCK, in);
    else
        weir_wire_fail(in, "it has values that belong to no group");
}

static void track_ring(weir_fold_lane *lane, weir_parts *parts, weir_map *groups)
{
    weir_map_init(&lane->blocks, lane->pool, sizeof(block));
    weir_map_track_rows(
        &lane->blocks, parts,
        (weir_rows_home){groups, lane->offset, .codec = {lane, save_block, load_block}});
}

CODEC(count);
CODEC(wide_sum);
CODEC(wide_total);
CODEC(exact_sum);
CODEC(best_score);
CODEC(held);
const weir_fold_codec weir_ring_codec = {save_ring, load_ring, track_ring};
