/* The partition clock, by example and against a plain model. */
#include "node/clocks/clock.h"

#include <stdlib.h>

#include "core/time.h"
#include "node/clocks/idleness.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

enum { MOST = 6000 };

/* A tuple's id is its place in the input, and its line is one more. */
typedef struct {
    weir_time time;
    int64_t id;
} stamped;

typedef struct {
    stamped kept[MOST];
    size_t kept_count;
    bool rejected[MOST];
    weir_clock_counts counts;
} outcome;

typedef struct {
    weir_clock *clock;
    outcome seen;
    weir_progress progress;
    int64_t next_id;
    char reason[512]; /* of the last reject */
} bench;

static void note_reject(void *context, const weir_reject *reject)
{
    bench *self = context;
    assert_false(self->seen.rejected[reject->line - 1]);
    assert_memory_equal(reject->record.bytes, "text", reject->record.size);
    self->seen.rejected[reject->line - 1] = true;
    snprintf(self->reason, sizeof self->reason, "%s", reject->reason);
}

static bench *start(weir_timing timing)
{
    bench *self = weir_alloc(sizeof *self);
    self->clock = weir_clock_new(&timing, (weir_reject_handler){note_reject, self});
    self->progress = WEIR_PROGRESS_START;
    return self;
}

static void discard(bench *self)
{
    weir_clock_destroy(&self->clock);
    free(self);
}

/* Takes all the news, and checks that it is what an instance accepts. */
static void drain(bench *self)
{
    weir_batch *batch;
    weir_progress progress;
    while (weir_clock_take(self->clock, &batch, &progress)) {
        assert_true(!batch || tuples_intact(batch));
        for (size_t row = 0; batch && row < batch->count; row++) {
            assert_true(batch->times[row] > self->progress.through);
            self->seen.kept[self->seen.kept_count++] =
                (stamped){batch->times[row], batch->columns[0].ints[row]};
        }
        assert_true(progress.through >= self->progress.through);
        assert_true(progress.end >= self->progress.through);
        self->progress = progress;
        weir_batch_release(&batch);
    }
}

static weir_records records_of(bench *self, const weir_time *times, size_t count)
{
    weir_batch *batch = tuples_make(self->next_id, times, count);
    uint64_t *lines = WEIR_NEW(batch->arena, uint64_t, count);
    weir_text *texts = WEIR_NEW(batch->arena, weir_text, count);
    for (size_t row = 0; row < count; row++) {
        lines[row] = (uint64_t)++self->next_id;
        texts[row] = (weir_text){weir_arena_text(batch->arena, "text", 4), 4};
    }
    return (weir_records){.batch = batch, .lines = lines, .texts = texts};
}

static void admit(bench *self, const weir_time *times, size_t count)
{
    weir_records records = records_of(self, times, count);
    weir_clock_admit(self->clock, &records);
    drain(self);
}

#define ADMIT(self, ...) \
    admit(self, (weir_time[]){__VA_ARGS__}, WEIR_LENGTH(((weir_time[]){__VA_ARGS__})))

static void rows_in_order_pass_without_a_copy(void **state)
{
    (void)state;
    bench *self = start((weir_timing){0});
    weir_records records = records_of(self, (weir_time[]){5, 5, 9}, 3);
    const weir_batch *given = records.batch;
    weir_clock_admit(self->clock, &records);
    weir_batch *taken;
    weir_progress progress;
    assert_true(weir_clock_take(self->clock, &taken, &progress));
    assert_ptr_equal(taken, given);
    assert_int_equal(progress.through, 8);
    assert_int_equal(weir_clock_size(self->clock), 0);
    weir_batch_release(&taken);
    discard(self);
}

static void a_late_tuple_names_the_record_and_the_lateness(void **state)
{
    (void)state;
    bench *self = start((weir_timing){.lateness_ns = WEIR_MINUTE});
    ADMIT(self, 0, WEIR_HOUR, WEIR_HOUR);
    ADMIT(self, 59 * WEIR_MINUTE);
    assert_int_equal(weir_clock_count(self->clock).late, 0);
    ADMIT(self, 5 * WEIR_MINUTE, 50 * WEIR_MINUTE);
    assert_contains(self->reason, "line 2 moved the clock to 1970-01-01T00:59:00Z");
    assert_contains(self->reason, "lateness = '55 minutes'");
    discard(self);
}

static void advancing_releases_tuples_and_makes_others_late(void **state)
{
    (void)state;
    bench *self = start((weir_timing){.lateness_ns = 100, .idle_ns = 1, .max_jump_ns = 500});
    ADMIT(self, 1000, 950);
    assert_int_equal(self->seen.kept_count, 0);
    weir_clock_advance(self->clock, 2000);
    weir_clock_advance(self->clock, 1500);
    drain(self);
    assert_int_equal(self->seen.kept_count, 2);
    assert_int_equal(self->progress.through, 1999);
    ADMIT(self, 1999, 2000);
    assert_contains(self->reason, "idle");
    assert_int_equal(self->seen.kept_count, 3);
    discard(self);
}

static void an_input_with_no_tuples_ends_before_everything(void **state)
{
    (void)state;
    bench *self = start((weir_timing){.lateness_ns = 5});
    weir_clock_end(self->clock);
    drain(self);
    assert_true(self->progress.through == WEIR_TIME_MAX && self->progress.end == WEIR_TIME_MIN);
    discard(self);
}

static void the_widest_gap_does_not_overflow(void **state)
{
    (void)state;
    bench *self = start((weir_timing){.lateness_ns = WEIR_DAY});
    ADMIT(self, WEIR_TIMESTAMP_FIRST, WEIR_TIMESTAMP_LAST, WEIR_TIMESTAMP_FIRST);
    assert_int_equal(weir_clock_count(self->clock).late, 1);
    assert_true(weir_clock_count(self->clock).lateness_ns == INT64_MAX);
    discard(self);
}

static void model_keep(weir_timing timing, weir_time *greatest, stamped tuple, outcome *out)
{
    int64_t behind = out->kept_count ? *greatest - tuple.time : 0;
    out->counts.lateness_ns = WEIR_MAX(out->counts.lateness_ns, behind);
    if (behind > timing.lateness_ns && !timing.adjust_late) {
        out->counts.late++;
        out->rejected[tuple.id] = true;
        return;
    }
    if (behind > timing.lateness_ns) {
        out->counts.adjusted++;
        tuple.time = *greatest - timing.lateness_ns;
    }
    *greatest = WEIR_MAX(*greatest, tuple.time);
    size_t at = out->kept_count++;
    for (; at > 0 && out->kept[at - 1].time > tuple.time; at--)
        out->kept[at] = out->kept[at - 1];
    out->kept[at] = tuple;
}

/* The rules, with the whole input at hand. */
static void model(weir_timing timing, const weir_time *times, size_t count, outcome *out)
{
    weir_time greatest = WEIR_TIME_MIN;
    int64_t jump = timing.max_jump_ns;
    for (size_t i = 0; i < count; i++) {
        bool jumped = jump && out->kept_count && times[i] > greatest + jump;
        if (jumped &&
            !(i + 1 < count && times[i + 1] > greatest + jump && times[i + 1] >= times[i] - jump))
            out->rejected[i] = true;
        else
            model_keep(timing, &greatest, (stamped){times[i], (int64_t)i}, out);
    }
}

static int64_t pick(uint64_t *dice, int64_t limit)
{
    return (int64_t)tuples_roll(dice, (uint64_t)limit);
}

static void make_times(uint64_t *dice, weir_time *times, size_t count)
{
    int64_t step = 1 + pick(dice, 4), jitter = pick(dice, 3) ? 1 + pick(dice, 400) : 1;
    weir_time base = pick(dice, 4000) - 3000;
    bool wild = pick(dice, 2);
    for (size_t i = 0; i < count; i++) {
        base += pick(dice, step + 1) + (wild && pick(dice, 200) == 0 ? pick(dice, 3000) : 0);
        times[i] = base - pick(dice, jitter) + (wild && pick(dice, 100) == 0 ? pick(dice, 900) : 0);
    }
}

static void compare_with_the_model(uint64_t seed)
{
    uint64_t dice = seed;
    weir_timing timing = {.lateness_ns = pick(&dice, 3) ? pick(&dice, seed % 8 ? 500 : 50000) : 0};
    timing.adjust_late = pick(&dice, 3) == 0;
    timing.max_jump_ns = pick(&dice, 2) ? 1 + pick(&dice, 600) : 0;
    static weir_time times[MOST];
    size_t count = 1 + (size_t)pick(&dice, seed % 4 ? 300 : MOST);
    make_times(&dice, times, count);
    outcome *wanted = weir_alloc(sizeof *wanted);
    model(timing, times, count, wanted);

    bench *self = start(timing);
    int64_t most_rows = (int64_t[]){1, 5, 100, 3000}[pick(&dice, 4)];
    for (size_t from = 0, size; from < count; from += size) {
        size = 1 + (size_t)pick(&dice, most_rows);
        size = WEIR_MIN(size, count - from);
        admit(self, times + from, size);
        assert_true(self->progress.through == weir_clock_time(self->clock) - 1);
    }
    weir_clock_end(self->clock);
    drain(self);
    self->seen.counts = weir_clock_count(self->clock);
    if (self->seen.kept_count != wanted->kept_count ||
        memcmp(self->seen.kept, wanted->kept, sizeof wanted->kept) != 0 ||
        memcmp(self->seen.rejected, wanted->rejected, sizeof wanted->rejected) != 0 ||
        memcmp(&self->seen.counts, &wanted->counts, sizeof wanted->counts) != 0)
        fail_msg("seed %d differs from the model", (int)seed);
    assert_true(self->progress.end == wanted->kept[wanted->kept_count - 1].time);
    assert_int_equal(weir_clock_size(self->clock), 0);
    free(wanted);
    discard(self);
}

static void any_input_in_any_batches_matches_the_model(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 400; seed++)
        compare_with_the_model(seed);
}

static void idle_partitions_follow_the_others_and_then_the_wall(void **state)
{
    (void)state;
    weir_idleness idleness = {0};
    weir_partition_state all[] = {{.clock = 10, .idle = true}, {.clock = 50}, {.clock = 70}};
    assert_int_equal(weir_idleness_step(&idleness, all, 3, 1000), 50);
    all[1].idle = true;
    assert_int_equal(weir_idleness_step(&idleness, all, 3, 2000), 70);
    all[2].ended = true;
    assert_int_equal(weir_idleness_step(&idleness, all, 3, 3000), 70);
    all[0].clock = all[1].clock = 75;
    assert_int_equal(weir_idleness_step(&idleness, all, 3, 3020), 90);
    all[0] = (weir_partition_state){.clock = 95};
    assert_int_equal(weir_idleness_step(&idleness, all, 3, 9000), 95);

    weir_partition_state silent = {.clock = WEIR_TIME_MIN, .idle = true};
    assert_true(weir_idleness_step(&idleness, &silent, 1, 9000) == WEIR_TIME_MIN);
    assert_false(idleness.running);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_in_order_pass_without_a_copy),
        cmocka_unit_test(a_late_tuple_names_the_record_and_the_lateness),
        cmocka_unit_test(advancing_releases_tuples_and_makes_others_late),
        cmocka_unit_test(an_input_with_no_tuples_ends_before_everything),
        cmocka_unit_test(the_widest_gap_does_not_overflow),
        cmocka_unit_test(any_input_in_any_batches_matches_the_model),
        cmocka_unit_test(idle_partitions_follow_the_others_and_then_the_wall),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
