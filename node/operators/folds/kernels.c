/* Each kernel is a way to add a value to a state and a way to read its result, in one loop. */
#include "node/operators/folds/kernels.h"

#include <math.h>
#include <string.h>

#include "node/operators/folds/states.h"
#include "node/state/ranks.h"

/* Where a result goes. */
typedef struct {
    weir_batch *results;
    size_t column, row;
    void *values;
} slot;

typedef void adder(const weir_fold_run *run, void *state, size_t row, int64_t weight);
typedef void reader(const weir_fold_run *run, void *state, slot out);

static const weir_value NONE = {.null = true};

/* The common kernels write their numbers themselves: to pass one as a weir_value stalls the
 * processor, which reads in one piece what it has just written in several. */
WEIR_INLINE void give(slot out, weir_value value)
{
    weir_batch_set(out.results, out.column, out.row, value);
}

#define NUMBER(type, out) (((type *)(out).values)[(out).row])

/* Many hosts turn off speculative store bypass, and a load then waits for the address of every
 * store before it. So the addresses are loaded four at a time. */
WEIR_INLINE void only_add(const weir_fold_run *run, size_t offset, adder *add)
{
    void *const *groups = run->rows.groups;
    size_t i = 0;
    for (; i + 4 <= run->rows.count; i += 4) {
        char *four[] = {groups[i], groups[i + 1], groups[i + 2], groups[i + 3]};
#pragma GCC unroll 4
        for (size_t n = 0; n < 4; n++)
            add(run, four[n] + offset, i + n, 1);
    }
    for (; i < run->rows.count; i++)
        add(run, (char *)groups[i] + offset, i, 1);
}

/* Where rows that add and rows that read are mixed, it is cheaper to do both for each than to guess
 * which it is. Results that nobody wants go to the spare row. */
WEIR_INLINE void add_and_read(const weir_fold_run *run, size_t offset, slot out, adder *add,
                              reader *read)
{
    const weir_fold_rows *rows = &run->rows;
    size_t spare_row = out.results->count;
    for (size_t i = 0; i < rows->count; i++) {
        void *state = (char *)rows->groups[i] + offset;
        out.row = WEIR_MIN(rows->after[i], spare_row);
        add(run, state, i, rows->weights[i]);
        read(run, state, out);
    }
}

/* A kernel is `linear` if a weight of 0 changes nothing, and both its functions are cheap. */
WEIR_INLINE void loop(const weir_fold_run *shared, adder *add, reader *read, bool linear)
{
    /* Copies that no state can alias, so that they stay in registers. */
    weir_fold_run run = *shared;
    const weir_fold_rows *rows = &run.rows;
    weir_column args[WEIR_LENGTH(run.lane->fold->args)];
    for (size_t a = 0; a < WEIR_LENGTH(args); a++)
        args[a] = rows->args && a < run.lane->fold->arg_count ? rows->args[a] : (weir_column){0};
    run.rows.args = args;
    size_t offset = run.lane->offset;
    if (!rows->results) {
        if (!rows->weights)
            only_add(&run, offset, add);
        for (size_t i = 0; rows->weights && i < rows->count; i++)
            if (rows->weights[i] != 0)
                add(&run, (char *)rows->groups[i] + offset, i, rows->weights[i]);
        return;
    }
    slot out = {rows->results, run.column, 0, rows->results->columns[run.column].values};
    if (!rows->before && !rows->after) {
        for (; out.row < rows->count; out.row++)
            read(&run, (char *)rows->groups[out.row] + offset, out);
        return;
    }
    if (linear && !rows->before && rows->weights && shared->rows.args) {
        add_and_read(&run, offset, out, add, read);
        return;
    }
    for (size_t i = 0; i < rows->count; i++) {
        void *state = (char *)rows->groups[i] + offset;
        int64_t weight = rows->weights ? rows->weights[i] : 1;
        if (rows->before && (out.row = rows->before[i]) != WEIR_NO_SLOT)
            read(&run, state, out);
        if (weight != 0)
            add(&run, state, i, weight);
        if (rows->after && (out.row = rows->after[i]) != WEIR_NO_SLOT)
            read(&run, state, out);
    }
}

#define ANY_KERNEL(name, state_type, add, read, clear, codec, linear)                           \
    static void run_##name(const weir_fold_run *run)                                            \
    {                                                                                           \
        loop(run, add, read, linear);                                                           \
    }                                                                                           \
    static const weir_fold_kernel name = {sizeof(state_type), _Alignof(state_type), run_##name, \
                                          clear, codec}
#define KERNEL(...) ANY_KERNEL(__VA_ARGS__, false)
#define LINEAR_KERNEL(...) ANY_KERNEL(__VA_ARGS__, true)

/* An adder that does what `body` says with `state`, as a pointer to its type. */
#define ADDER(name, state_type, body)                                                         \
    WEIR_INLINE void name(const weir_fold_run *run, void *memory, size_t row, int64_t weight) \
    {                                                                                         \
        __typeof__(state_type) *state = memory;                                               \
        const weir_column *args = run->rows.args;                                             \
        (void)args, (void)row, (void)weight;                                                  \
        body;                                                                                 \
    }

/* The state of a row that is soon to come, or near the end, of this one. */
WEIR_INLINE const void *later_state(const weir_fold_run *run, size_t row)
{
    enum { LOOK_AHEAD = 12 };
    size_t later = row + LOOK_AHEAD < run->rows.count ? row + LOOK_AHEAD : row;
    return (const char *)run->rows.groups[later] + run->lane->offset;
}

/* For an adder whose state points out of its group, which is one more wait for memory. */
#define FETCH_LATER(state_type, pointer) \
    __builtin_prefetch(((const state_type *)later_state(run, row))->pointer)

/* Counts. */

ADDER(add_row, int64_t, *state += weight)
ADDER(add_count, int64_t, *state += args[0].ints[row] * weight)

WEIR_INLINE void read_count(const weir_fold_run *run, void *state, slot out)
{
    (void)run;
    NUMBER(int64_t, out) = *(int64_t *)state;
}

LINEAR_KERNEL(count_rows, int64_t, add_row, read_count, NULL, &weir_count_codec);
LINEAR_KERNEL(add_counts, int64_t, add_count, read_count, NULL, &weir_count_codec);

/* Sums of integers. */

ADDER(add_integer, wide_sum, state->sum += (weir_int128)args[0].ints[row] * weight;
      state->count += weight)
ADDER(add_wide, wide_sum, state->sum += args[0].wides[row] * weight; state->count += weight)

WEIR_INLINE void read_wide_sum(const weir_fold_run *run, void *state, slot out)
{
    (void)run;
    const wide_sum *self = state;
    if (WEIR_UNLIKELY((self->count == 0) & (out.row < out.results->count)))
        give(out, NONE);
    else
        NUMBER(weir_int128, out) = self->sum;
}

LINEAR_KERNEL(sum_integers, wide_sum, add_integer, read_wide_sum, NULL, &weir_wide_sum_codec);
LINEAR_KERNEL(sum_wides, wide_sum, add_wide, read_wide_sum, NULL, &weir_wide_sum_codec);

ADDER(total_integer, wide_total, state->sum += (weir_int128)args[0].ints[row] * weight;
      state->any = true)
ADDER(total_wide, wide_total, state->sum += args[0].wides[row] * weight; state->any = true)

WEIR_INLINE void read_total(const weir_fold_run *run, void *state, slot out)
{
    (void)run;
    const wide_total *self = state;
    if (!self->any)
        give(out, NONE);
    else
        NUMBER(weir_int128, out) = self->sum;
}

KERNEL(total_integers, wide_total, total_integer, read_total, NULL, &weir_wide_total_codec);
KERNEL(total_wides, wide_total, total_wide, read_total, NULL, &weir_wide_total_codec);

/* Exact sums. */

static void read_exact(const weir_fold_run *run, void *state, slot out)
{
    const exact_sum *self = state;
    if (self->count == 0)
        give(out, NONE);
    else if (run->lane->storage == WEIR_STORE_DOUBLE)
        NUMBER(double, out) = weir_exact_to_double(&self->sum);
    else
        give(out, (weir_value){.text = weir_exact_save(&self->sum, run->scratch)});
}

static void clear_exact(weir_fold_lane *lane, void *state)
{
    weir_exact_clear(&((exact_sum *)state)->sum, lane->pool);
}

#define EXACT_KERNEL(what, ...)                                                     \
    ADDER(add_exact_##what, exact_sum,                                              \
          weir_exact_add_##what(&state->sum, run->lane->pool, __VA_ARGS__, weight); \
          state->count += weight)                                                   \
    KERNEL(exact_##what, exact_sum, add_exact_##what, read_exact, clear_exact,      \
           &weir_exact_sum_codec)

EXACT_KERNEL(double, args[0].doubles[row]);
EXACT_KERNEL(wide, args[0].wides[row]);
EXACT_KERNEL(saved, args[0].texts[row]);
EXACT_KERNEL(double_product, args[0].doubles[row], args[1].doubles[row]);
EXACT_KERNEL(wide_product, args[0].wides[row], args[1].wides[row]);

/* MIN and MAX of 64-bit values go by a score, which is higher for a better value. */

#define SIGN (UINT64_C(1) << 63)
#define INT_SCORE ((uint64_t)args[0].ints[row] ^ SIGN ^ run->flip)
#define DOUBLE_SCORE (weir_key_from_double(args[0].doubles[row]) ^ run->flip)

WEIR_INLINE void give_score(const weir_fold_run *run, slot out, uint64_t score)
{
    score ^= run->flip;
    if (run->lane->storage == WEIR_STORE_DOUBLE)
        NUMBER(double, out) = weir_key_to_double(score);
    else
        NUMBER(int64_t, out) = (int64_t)(score ^ SIGN);
}

WEIR_INLINE void offer(best_score *self, uint64_t score)
{
    self->score = WEIR_MAX(self->score, score);
    self->any = true;
}

ADDER(offer_int, best_score, offer(state, INT_SCORE))
ADDER(offer_double, best_score, offer(state, DOUBLE_SCORE))

WEIR_INLINE void read_best(const weir_fold_run *run, void *state, slot out)
{
    const best_score *self = state;
    if (self->any)
        give_score(run, out, self->score);
    else
        give(out, NONE);
}

KERNEL(best_int, best_score, offer_int, read_best, NULL, &weir_best_score_codec);
KERNEL(best_double, best_score, offer_double, read_best, NULL, &weir_best_score_codec);

/* One value of any type: the latest, or the best where nothing leaves. */

static void hold(const weir_fold_run *run, held_value *self, size_t row)
{
    hold_value(run->lane, self, weir_column_get(&run->rows.args[0], row));
}

/* Positive if the row's value is the better, and 0 if they are equal. */
WEIR_INLINE int merit(const weir_fold_run *run, const held_value *self, size_t row)
{
    const weir_column *values = &run->rows.args[0];
    int order = values->storage == WEIR_STORE_TEXT
                    ? weir_text_compare(values->texts[row], self->value.text)
                    : WEIR_COMPARE(values->wides[row], self->value.wide);
    return run->flip ? -order : order;
}

ADDER(hold_latest, held_value, FETCH_LATER(held_value, buffer); hold(run, state, row))
ADDER(hold_best, held_value, FETCH_LATER(held_value, buffer);
      if (!state->any || merit(run, state, row) > 0) hold(run, state, row))

static void read_held(const weir_fold_run *run, void *state, slot out)
{
    (void)run;
    const held_value *self = state;
    give(out, self->any ? self->value : NONE);
}

static void clear_held(weir_fold_lane *lane, void *state)
{
    held_value *self = state;
    weir_pool_free(lane->pool, self->buffer, self->capacity);
}

KERNEL(latest, held_value, hold_latest, read_held, clear_held, &weir_held_codec);
KERNEL(best_other, held_value, hold_best, read_held, clear_held, &weir_held_codec);

/* Where values leave in the order they came, one that a later value beats can never be the best.
 * The others wait in a ring, best and oldest first: as scores, or else held in the pool. */

WEIR_INLINE contender take_first(contenders *self)
{
    contender first = *nth(self, 0);
    self->first++;
    self->count--;
    return first;
}

WEIR_INLINE void contend(contenders *self, weir_pool *pool, uint64_t score, int64_t weight)
{
    WEIR_ROW_ASSERT(weight == 1 || weight == -1);
    if (weight < 0) {
        if (nth(self, 0)->score == score)
            take_first(self);
        return;
    }
    while (self->count > 0 && nth(self, self->count - 1)->score < score)
        self->count--;
    add_last(self, pool)->score = score;
}

static void let_go(weir_fold_lane *lane, held_value *held)
{
    clear_held(lane, held);
    weir_pool_free(lane->pool, held, sizeof *held);
}

WEIR_INLINE void contend_held(const weir_fold_run *run, void *state, size_t row, int64_t weight)
{
    contenders *self = state;
    if (weight < 0) {
        if (merit(run, nth(self, 0)->held, row) == 0)
            let_go(run->lane, take_first(self).held);
        return;
    }
    while (self->count > 0 && merit(run, nth(self, self->count - 1)->held, row) > 0)
        let_go(run->lane, nth(self, --self->count)->held);
    held_value *fresh = weir_pool_alloc(run->lane->pool, sizeof *fresh);
    hold(run, fresh, row);
    add_last(self, run->lane->pool)->held = fresh;
}

ADDER(contend_int, contenders, FETCH_LATER(contenders, ring);
      contend(state, run->lane->pool, INT_SCORE, weight))
ADDER(contend_double, contenders, FETCH_LATER(contenders, ring);
      contend(state, run->lane->pool, DOUBLE_SCORE, weight))

WEIR_INLINE void read_scores(const weir_fold_run *run, void *state, slot out)
{
    const contenders *self = state;
    if (self->count > 0)
        give_score(run, out, nth(self, 0)->score);
    else
        give(out, NONE);
}

static void read_first_held(const weir_fold_run *run, void *state, slot out)
{
    (void)run;
    const contenders *self = state;
    give(out, self->count > 0 ? nth(self, 0)->held->value : NONE);
}

/* Every value has left by then, so there is only the ring itself. */
static void clear_ring(weir_fold_lane *lane, void *state)
{
    contenders *self = state;
    if (lane->blocks.count > 0)
        weir_forget_blocks(lane, self);
    weir_pool_free(lane->pool, self->ring, self->capacity * sizeof *self->ring);
}

KERNEL(queued_int, contenders, contend_int, read_scores, clear_ring, &weir_ring_codec);
KERNEL(queued_double, contenders, contend_double, read_scores, clear_ring, &weir_ring_codec);
KERNEL(queued_other, contenders, contend_held, read_first_held, clear_ring, &weir_ring_codec);

/* All the values, ranked: for MIN and MAX where any may leave, and for percentiles. */

WEIR_INLINE void add_ranked(const weir_fold_run *run, void *state, size_t row, int64_t weight)
{
    weir_fold_lane *lane = run->lane;
    weir_map_warm(&lane->values, run->rows.groups, lane->offset, &run->keys, row);
    weir_ranks_add(state, &lane->values, run->keys.texts[row], run->keys.hashes[row],
                   lane->fold->arg_count > 1 ? weight * run->rows.args[1].ints[row] : weight);
}

static weir_value value_of_rank(const weir_fold_run *run, const weir_rank *rank)
{
    const weir_fold_lane *lane = run->lane;
    return weir_key_value(run->scratch, lane->storage, lane->fold->kind == WEIR_FOLD_MAX,
                          weir_map_key(&lane->values, rank));
}

/* The kth value, counting from 1. */
static weir_value kth(const weir_fold_run *run, weir_ranks *ranks, int64_t k)
{
    while (weir_ranks_balance(ranks, &run->lane->values, k))
        continue;
    return value_of_rank(run, weir_ranks_last_leader(ranks));
}

static void read_first(const weir_fold_run *run, void *state, slot out)
{
    give(out, ((weir_ranks *)state)->weight > 0 ? kth(run, state, 1) : NONE);
}

static weir_value percentile_of(const weir_fold_run *run, weir_ranks *ranks)
{
    double place = run->lane->fold->fraction * (double)(ranks->weight - 1),
           share = place - floor(place);
    int64_t k = WEIR_MIN((int64_t)place + 1, ranks->weight);
    weir_value low = kth(run, ranks, k);
    if (share == 0 || ranks->leading_weight > k)
        return low;
    weir_value high = value_of_rank(run, weir_ranks_runner_up(ranks));
    if (run->lane->storage == WEIR_STORE_INT)
        return (weir_value){
            .integer = llroundl(low.integer + ((long double)high.integer - low.integer) * share)};
    double gap = high.real - low.real;
    return (weir_value){.real = isfinite(gap) ? low.real + gap * share
                                              : low.real * (1 - share) + high.real * share};
}

static void read_percentile(const weir_fold_run *run, void *state, slot out)
{
    give(out, ((weir_ranks *)state)->weight > 0 ? percentile_of(run, state) : NONE);
}

static void clear_ranks(weir_fold_lane *lane, void *state)
{
    weir_ranks_clear(state, &lane->values);
}

KERNEL(ranked_first, weir_ranks, add_ranked, read_first, clear_ranks, NULL);
KERNEL(percentile, weir_ranks, add_ranked, read_percentile, clear_ranks, NULL);

static const weir_fold_kernel *extreme_for(weir_storage storage, weir_leaving leaving)
{
    bool narrow = weir_storage_width(storage) == 8, real = storage == WEIR_STORE_DOUBLE;
    if (leaving == WEIR_LEAVE_NEVER)
        return !narrow ? &best_other : real ? &best_double : &best_int;
    if (leaving == WEIR_LEAVE_IN_ORDER)
        return !narrow ? &queued_other : real ? &queued_double : &queued_int;
    return &ranked_first;
}

const weir_fold_kernel *weir_fold_kernel_for(const weir_fold *fold, const weir_graph *graph,
                                             weir_leaving leaving)
{
    weir_storage storage =
        fold->arg_count ? weir_type_storage(weir_graph_type(graph, fold->args[0])) : WEIR_STORE_INT;
    switch (fold->kind) {
    case WEIR_FOLD_COUNT:
        return &count_rows;
    case WEIR_FOLD_ADD_COUNTS:
        return &add_counts;
    case WEIR_FOLD_SUM:
        if (leaving == WEIR_LEAVE_NEVER)
            return storage == WEIR_STORE_INT ? &total_integers : &total_wides;
        return storage == WEIR_STORE_INT ? &sum_integers : &sum_wides;
    case WEIR_FOLD_EXACT:
        if (storage == WEIR_STORE_DOUBLE)
            return fold->arg_count == 2 ? &exact_double_product : &exact_double;
        if (storage == WEIR_STORE_WIDE)
            return fold->arg_count == 2 ? &exact_wide_product : &exact_wide;
        return &exact_saved;
    case WEIR_FOLD_MIN:
    case WEIR_FOLD_MAX:
        return extreme_for(storage, leaving);
    case WEIR_FOLD_PERCENTILE:
        return &percentile;
    case WEIR_FOLD_LATEST:
        return &latest;
    }
    WEIR_UNREACHABLE();
}
