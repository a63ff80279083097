/* What a tuple costs in the partition clock, as the lateness and the disorder within it grow. */
#include <stdlib.h>
#include <time.h>

#include "core/time.h"
#include "node/clocks/clock.h"
#include "tests/lib/tuples.h"

enum { ROWS = 4 << 20, TRIES = 3 };

static const weir_field fields[] = {{"key", {.kind = WEIR_TYPE_BIGINT}},
                                    {"value", {.kind = WEIR_TYPE_BIGINT}}};

static void no_reject(void *context, const weir_reject *reject)
{
    (void)context;
    (void)reject;
    WEIR_UNREACHABLE();
}

static size_t drain(weir_clock *self)
{
    size_t count = 0;
    weir_batch *batch;
    weir_progress progress;
    while (weir_clock_take(self, &batch, &progress)) {
        count += batch ? batch->count : 0;
        weir_batch_release(&batch);
    }
    return count;
}

static double ns_for_each_tuple(const weir_time *times, int64_t lateness_ns)
{
    static const uint64_t lines[WEIR_BATCH_ROWS];
    static const weir_text texts[WEIR_BATCH_ROWS];
    weir_clock *self = weir_clock_new(&(weir_timing){.lateness_ns = lateness_ns},
                                      (weir_reject_handler){.take = no_reject});
    size_t count = 0;
    clock_t start = clock();
    for (size_t from = 0; from < ROWS; from += WEIR_BATCH_ROWS) {
        weir_batch *batch = weir_batch_new(&(weir_schema){fields, 2}, WEIR_BATCH_ROWS);
        for (; batch->count < WEIR_BATCH_ROWS; batch->count++)
            batch->times[batch->count] = batch->columns[0].ints[batch->count] =
                batch->columns[1].ints[batch->count] = times[from + batch->count];
        weir_clock_admit(self, &(weir_records){.batch = batch, .lines = lines, .texts = texts});
        count += drain(self);
    }
    weir_clock_end(self);
    count += drain(self);
    WEIR_ASSERT(count == ROWS);
    weir_clock_destroy(&self);
    return (double)(clock() - start) / CLOCKS_PER_SEC * WEIR_SECOND / ROWS;
}

/* Tuples are a millisecond apart, so `held` of them wait at any time. */
static double measure(int64_t held, bool shuffled)
{
    weir_time *times = weir_alloc(ROWS * sizeof *times);
    uint64_t dice = 1;
    for (int64_t i = 0; i < ROWS; i++) {
        int64_t behind = shuffled ? (int64_t)tuples_roll(&dice, (uint64_t)held + 1) : 0;
        times[i] = (i - behind) * WEIR_MILLISECOND;
    }
    double best = ns_for_each_tuple(times, held * WEIR_MILLISECOND);
    for (int try = 1; try < TRIES; try++) {
        double cost = ns_for_each_tuple(times, held * WEIR_MILLISECOND);
        best = WEIR_MIN(best, cost);
    }
    free(times);
    return best;
}

int main(void)
{
    printf("tuples held   ns in order   ns shuffled\n");
    static const int64_t held[] = {0, 100, 10000, 1000000};
    for (size_t i = 0; i < WEIR_LENGTH(held); i++)
        printf("%11lld %13.1f %13.1f\n", (long long)held[i], measure(held[i], false),
               measure(held[i], true));
    return 0;
}
