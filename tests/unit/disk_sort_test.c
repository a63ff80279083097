/* The disk sort, and through it the reorder buffer and the merge. */
#include "node/clocks/disk_sort.h"

#include <stdlib.h>

#include "core/time.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

typedef struct {
    size_t rows, batch_rows, memory_bytes;
    uint64_t distinct_times;
    int64_t step_ns;
} trial;

static bool feed(weir_disk_sort *sort, const weir_time *times, trial shape, weir_error *err)
{
    for (size_t from = 0; from < shape.rows; from += shape.batch_rows) {
        weir_batch *batch =
            tuples_make((int64_t)from, times + from, WEIR_MIN(shape.batch_rows, shape.rows - from));
        weir_disk_sort_add(sort, batch);
        weir_batch_release(&batch);
        while (weir_disk_sort_busy(sort)) {
            if (!weir_disk_sort_work(sort, &batch, err))
                return false;
            assert_null(batch);
        }
    }
    weir_disk_sort_end(sort);
    return true;
}

/* If there are as many rows, and they rise strictly by time and id, each came out once. */
static void try_sort(trial shape)
{
    uint64_t dice = shape.rows;
    weir_time *times = weir_alloc(shape.rows * sizeof *times);
    for (size_t i = 0; i < shape.rows; i++) {
        int64_t step = (int64_t)tuples_roll(&dice, shape.distinct_times);
        times[i] = (step - (int64_t)shape.distinct_times / 2) * shape.step_ns;
    }
    weir_disk_sort *sort = weir_disk_sort_new(shape.memory_bytes);
    weir_error err;
    assert_true(feed(sort, times, shape, &err));
    size_t count = 0;
    weir_time last_time = WEIR_TIME_MIN;
    for (int64_t last = 0; !weir_disk_sort_finished(sort);) {
        weir_batch *batch;
        assert_true(weir_disk_sort_work(sort, &batch, &err));
        assert_true(!batch || tuples_intact(batch));
        for (size_t row = 0; batch && row < batch->count; row++, count++) {
            int64_t id = batch->columns[0].ints[row];
            assert_true(batch->times[row] == times[id]);
            assert_true(last_time < times[id] || (last_time == times[id] && last < id));
            last_time = times[id];
            last = id;
        }
        weir_batch_release(&batch);
    }
    assert_int_equal(count, shape.rows);
    weir_disk_sort_destroy(&sort);
    free(times);
}

static void what_fits_is_sorted_in_memory(void **state)
{
    (void)state;
    setenv("TMPDIR", "/nonexistent", 1);
    try_sort((trial){0, 1, 1 << 30, 1, 1});
    try_sort((trial){3000, 1, 1 << 30, 50, 1});
    try_sort((trial){40000, 2000, 1 << 30, 3, WEIR_SECOND});
    try_sort((trial){40000, 1500, 1 << 30, 200000, WEIR_DAY});
    unsetenv("TMPDIR");
}

static void runs_on_disk_are_merged_stably(void **state)
{
    (void)state;
    try_sort((trial){20000, 500, 256 << 10, 1, 1});
    try_sort((trial){30000, 500, 64 << 10, 7, 1});
    try_sort((trial){30000, 700, 64 << 10, 1000000, WEIR_MILLISECOND});
}

static void many_runs_are_merged_in_levels(void **state)
{
    (void)state;
    try_sort((trial){32 * 32 * 2, 2, 1, 100, 1});
    try_sort((trial){5000, 4, 1, 100, 1});
}

static void a_folder_that_cannot_be_written_is_named(void **state)
{
    (void)state;
    setenv("TMPDIR", "/nonexistent", 1);
    weir_disk_sort *sort = weir_disk_sort_new(1);
    weir_error err;
    assert_false(feed(sort, (weir_time[]){2, 1}, (trial){.rows = 2, .batch_rows = 2}, &err));
    assert_contains(err.message, "a temporary file in \"/nonexistent\"");
    weir_disk_sort_destroy(&sort);
    unsetenv("TMPDIR");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_fits_is_sorted_in_memory),
        cmocka_unit_test(runs_on_disk_are_merged_stably),
        cmocka_unit_test(many_runs_are_merged_in_levels),
        cmocka_unit_test(a_folder_that_cannot_be_written_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
