#include "node/clocks/merge.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, FEW_ROWS = 32, ROWS_FOR_EACH_RUN = 16 };

typedef struct {
    weir_time time;
    weir_pick pick;
} entry;

bool weir_times_in_order(const weir_time *times, size_t count)
{
    bool back = false;
#pragma GCC unroll 4
    for (size_t i = 1; i < count; i++)
        back |= times[i] < times[i - 1];
    return !back;
}

static void insertion_sort(entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        entry moving = entries[i];
        size_t at = i;
        for (; at > 0 && entries[at - 1].time > moving.time; at--)
            entries[at] = entries[at - 1];
        entries[at] = moving;
    }
}

static uint64_t distance(weir_time least, weir_time time)
{
    return (uint64_t)time - (uint64_t)least;
}

static void sort_by_digit(const entry *in, entry *out, size_t count, weir_time least, int shift)
{
    size_t places[DIGITS] = {0};
    for (size_t i = 0; i < count; i++)
        places[(distance(least, in[i].time) >> shift) % DIGITS]++;
    for (size_t digit = 0, before = 0; digit < DIGITS; digit++) {
        size_t size = places[digit];
        places[digit] = before;
        before += size;
    }
    for (size_t i = 0; i < count; i++)
        out[places[(distance(least, in[i].time) >> shift) % DIGITS]++] = in[i];
}

/* Returns the sorted entries, which may be a copy. */
static const entry *sort_entries(weir_arena *scratch, entry *entries, size_t count)
{
    if (count <= FEW_ROWS) {
        insertion_sort(entries, count);
        return entries;
    }
    weir_time least = entries[0].time;
    bool back = false;
    for (size_t i = 1; i < count; i++) {
        least = WEIR_MIN(least, entries[i].time);
        back |= entries[i].time < entries[i - 1].time;
    }
    uint64_t unsorted = 0; /* the bits in which the entries differ */
    for (size_t i = 0; back && i < count; i++)
        unsorted |= distance(least, entries[i].time);
    entry *other = WEIR_TAKE(scratch, entry, count);
    while (unsorted) {
        int shift = __builtin_ctzll(unsorted);
        unsorted &= ~((uint64_t)(DIGITS - 1) << shift);
        sort_by_digit(entries, other, count, least, shift);
        entry *sorted = other;
        other = entries;
        entries = sorted;
    }
    return entries;
}

/* Gives the rows that the spans have left, in time order. */
static weir_batch *interleave(weir_arena *scratch, const weir_run *spans, const size_t *sizes,
                              size_t count, size_t total)
{
    weir_batch **sources = WEIR_TAKE(scratch, weir_batch *, count);
    entry *entries = WEIR_TAKE(scratch, entry, total), *at = entries;
    for (size_t s = 0; s < count; s++) {
        sources[s] = spans[s].batch;
        for (size_t row = spans[s].next; row < spans[s].next + sizes[s]; row++)
            *at++ = (entry){sources[s]->times[row], {(uint32_t)s, (uint32_t)row}};
    }
    const entry *sorted = sort_entries(scratch, entries, total);
    weir_pick *picks = WEIR_TAKE(scratch, weir_pick, total);
    for (size_t i = 0; i < total; i++)
        picks[i] = sorted[i].pick;
    return weir_batch_weave(sources, count, picks, total);
}

weir_batch *weir_batch_sort(weir_batch **batch_p)
{
    weir_batch *batch = *batch_p;
    *batch_p = NULL;
    if (weir_times_in_order(batch->times, batch->count))
        return batch;
    weir_arena *scratch = weir_arena_new();
    weir_batch *sorted =
        interleave(scratch, &(weir_run){.batch = batch}, &batch->count, 1, batch->count);
    weir_arena_destroy(&scratch);
    weir_batch_release(&batch);
    return sorted;
}

/* A place in the merged order: all that is before `time`, and what runs up to `run` have at it. */
typedef struct {
    weir_time time;
    size_t run;
} cut;

/* The furthest cut that takes no more than `quota` rows from any run. */
static cut find_cut(const weir_run *runs, size_t count, weir_time through, size_t quota)
{
    cut best = {through, count};
    for (size_t r = 0; r < count; r++) {
        if (runs[r].head > best.time)
            continue;
        size_t last = runs[r].next + WEIR_MIN(quota, weir_run_left(&runs[r])) - 1;
        weir_time time = runs[r].batch->times[last];
        if (time < best.time || (time == best.time && best.run == count))
            best = (cut){time, r};
    }
    return best;
}

/* Fills in how many rows of each run are within the cut, and returns their sum. */
static size_t measure(const weir_run *runs, size_t count, cut within, size_t quota, size_t *sizes)
{
    size_t total = 0;
    for (size_t r = 0; r < count; r++) {
        weir_time last = within.time - (r > within.run);
        sizes[r] = 0;
        if (runs[r].head > last)
            continue;
        size_t size = weir_batch_after(runs[r].batch, runs[r].next, last) - runs[r].next;
        sizes[r] = WEIR_MIN(size, quota);
        total += sizes[r];
    }
    return total;
}

/* Takes `sizes[r]` rows from each run. */
static weir_batch *take_rows(weir_arena *scratch, weir_run *runs, size_t *sizes, size_t count,
                             size_t total)
{
    weir_run *spans = WEIR_TAKE(scratch, weir_run, WEIR_MIN(count, total));
    size_t used = 0;
    for (size_t r = 0; r < count; r++) {
        if (!sizes[r])
            continue;
        spans[used] = runs[r];
        runs[r].next += sizes[r];
        if (weir_run_left(&runs[r]))
            runs[r].head = runs[r].batch->times[runs[r].next];
        sizes[used++] = sizes[r];
    }
    return used == 1 ? weir_batch_slice(spans[0].batch, spans[0].next, total)
                     : interleave(scratch, spans, sizes, used, total);
}

weir_batch *weir_merge_step(weir_merge *self, weir_run *runs, size_t count, weir_time through)
{
    /* A step looks at every run, so with many of them it takes more rows to pay for that. */
    size_t most_rows = WEIR_MAX((size_t)2 * WEIR_BATCH_ROWS, ROWS_FOR_EACH_RUN * count);
    weir_arena *scratch = weir_arena_new();
    size_t *sizes = WEIR_TAKE(scratch, size_t, count);
    size_t quota = self->quota ? self->quota : WEIR_BATCH_ROWS, total;
    while ((total = measure(runs, count, find_cut(runs, count, through, quota), quota, sizes)) >
           most_rows)
        quota /= 2;
    self->quota = 2 * total <= most_rows ? WEIR_MIN(2 * quota, (size_t)WEIR_BATCH_ROWS) : quota;
    weir_batch *batch = total ? take_rows(scratch, runs, sizes, count, total) : NULL;
    weir_arena_destroy(&scratch);
    return batch;
}
