/* The states of folds as bytes, the same on every machine. */
#include "node/operators/fold_states.h"

#define CODEC(name) const weir_fold_codec weir_##name##_codec = {save_##name, load_##name}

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

static void save_count(const weir_fold_lane *lane, const void *state, weir_saving *saving)
{
    (void)lane;
    weir_save_number(&saving->value, *(const int64_t *)state);
}

static void load_count(weir_fold_lane *lane, void *state, weir_wire *in)
{
    (void)lane;
    *(int64_t *)state += weir_load_number(in);
}

static void save_wide_sum(const weir_fold_lane *lane, const void *state, weir_saving *saving)
{
    const wide_sum *self = state;
    save_count(lane, &self->count, saving);
    put_wide(&saving->value, self->sum);
}

static void load_wide_sum(weir_fold_lane *lane, void *state, weir_wire *in)
{
    wide_sum *self = state;
    load_count(lane, &self->count, in);
    self->sum += get_wide(in);
}

static void save_exact_sum(const weir_fold_lane *lane, const void *state, weir_saving *saving)
{
    const exact_sum *self = state;
    save_count(lane, &self->count, saving);
    weir_save_text(&saving->value, weir_exact_save(&self->sum, saving->scratch));
}

static void load_exact_sum(weir_fold_lane *lane, void *state, weir_wire *in)
{
    exact_sum *self = state;
    load_count(lane, &self->count, in);
    weir_exact_add_saved(&self->sum, lane->pool, weir_load_text(in), 1);
}

static void save_best_score(const weir_fold_lane *lane, const void *state, weir_saving *saving)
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

static void save_held(const weir_fold_lane *lane, const void *state, weir_saving *saving)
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

static void save_score_ring(const weir_fold_lane *lane, const void *state, weir_saving *saving)
{
    (void)lane;
    const contenders *self = state;
    weir_save_number(&saving->value, self->count);
    uint64_t last = 0;
    for (uint32_t n = 0; n < self->count; last = nth(self, n++)->score)
        weir_save_number(&saving->value, (int64_t)(nth(self, n)->score - last));
}

static void load_score_ring(weir_fold_lane *lane, void *state, weir_wire *in)
{
    uint64_t score = 0;
    for (size_t left = weir_load_count(in); left > 0; left--)
        add_last(state, lane->pool)->score = score += (uint64_t)weir_load_number(in);
}

static void save_held_ring(const weir_fold_lane *lane, const void *state, weir_saving *saving)
{
    const contenders *self = state;
    weir_save_number(&saving->value, self->count);
    for (uint32_t n = 0; n < self->count; n++)
        save_held(lane, nth(self, n)->held, saving);
}

static void load_held_ring(weir_fold_lane *lane, void *state, weir_wire *in)
{
    for (size_t left = weir_load_count(in); left > 0; left--) {
        held_value *held = weir_pool_alloc(lane->pool, sizeof *held);
        load_held(lane, held, in);
        add_last(state, lane->pool)->held = held;
    }
}

CODEC(count);
CODEC(wide_sum);
CODEC(exact_sum);
CODEC(best_score);
CODEC(held);
CODEC(score_ring);
CODEC(held_ring);
