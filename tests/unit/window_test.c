/* The arithmetic of SLIDE windows, against their definition, where clocks jump and times run out.
 */
#include "node/plan/window.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

/* Whether the window that moved at `move` holds a tuple of that time. */
static bool holds(const weir_window *window, weir_time move, weir_time time)
{
    return weir_window_start(window, move) <= time && time <= move;
}

static void check_slice(const weir_window *window, weir_time time)
{
    weir_slice slice = weir_window_slice(window, time);
    weir_time last_holding = time;
    assert_true(time <= slice.last && slice.last <= slice.enter);
    assert_int_equal(slice.enter, weir_window_next_move(window, time));
    for (weir_time move = slice.enter; move <= slice.leave;
         move = weir_window_next_move(window, move + 1)) {
        assert_int_equal(holds(window, move, time), move < slice.leave);
        last_holding = move < slice.leave ? move : last_holding;
    }
    assert_int_equal(weir_window_extend(window, time), last_holding);

    weir_slice same = weir_window_slice(window, slice.last),
               next = weir_window_slice(window, slice.last + 1);
    assert_true(same.last == slice.last && same.enter == slice.enter && same.leave == slice.leave);
    assert_true(next.enter >= slice.enter && next.leave >= slice.leave);
}

static void slices_agree_with_the_windows_that_hold_them(void **state)
{
    (void)state;
    static const struct {
        const char *zone;
        int64_t change_s;
    } changes[] = {
        {"UTC", 0},
        {"Europe/Berlin", 1711846800},       /* an hour is skipped */
        {"Europe/Berlin", 1729990800},       /* an hour comes twice */
        {"America/Sao_Paulo", 1541300400},   /* midnight is skipped */
        {"Australia/Lord_Howe", 1712415600}, /* half an hour comes twice */
        {"Pacific/Apia", 1325239200},        /* a whole day is skipped */
    };
    static const int64_t slides_minutes[] = {20, 60, 90, 480, 1440};
    weir_arena *arena = weir_arena_new();
    weir_error err;
    uint64_t chance = 1;
    for (size_t i = 0; i < WEIR_LENGTH(changes); i++) {
        weir_window window = {.zone = weir_zone_load(arena, changes[i].zone, &err)};
        assert_non_null(window.zone);
        for (size_t round = 0; round < 2000; round++) {
            window.slide_ns =
                slides_minutes[tuples_roll(&chance, WEIR_LENGTH(slides_minutes))] * WEIR_MINUTE;
            window.range_ns = window.slide_ns / 2 * (1 + (int64_t)tuples_roll(&chance, 6));
            int64_t steps = (int64_t)tuples_roll(&chance, 64) - 40;
            check_slice(&window, changes[i].change_s * WEIR_SECOND + steps * (window.slide_ns / 8) -
                                     (int64_t)tuples_roll(&chance, 2));
        }
    }
    weir_arena_destroy(&arena);
}

static void a_window_that_reaches_past_the_last_time_still_comes_out(void **state)
{
    (void)state;
    weir_window window = {.range_ns = 3650 * WEIR_DAY, .slide_ns = 3650 * WEIR_DAY};
    weir_slice slice = weir_window_slice(&window, WEIR_TIMESTAMP_LAST);
    assert_true(WEIR_TIMESTAMP_LAST <= slice.enter && slice.enter < slice.leave);
    assert_int_equal(weir_window_extend(&window, WEIR_TIMESTAMP_LAST), slice.enter);
    assert_true(holds(&window, slice.enter, WEIR_TIMESTAMP_LAST));

    slice = weir_window_slice(&window, WEIR_TIMESTAMP_FIRST);
    assert_true(holds(&window, slice.enter, WEIR_TIMESTAMP_FIRST));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_agree_with_the_windows_that_hold_them),
        cmocka_unit_test(a_window_that_reaches_past_the_last_time_still_comes_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
