/* The calendar, zones and time patterns, against the C library. */
#include <stdlib.h>
#include <time.h>

#include "core/text.h"
#include "core/value.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

static const char *const zones[] = {
    "UTC",
    "Europe/Berlin",
    "America/New_York",
    "Australia/Lord_Howe",
    "Asia/Kathmandu",
    "Europe/Dublin",
    "America/Nuuk",
    "Africa/Casablanca",
    "Pacific/Apia",
    "America/Sao_Paulo",
};

static weir_time any_time(uint64_t *seed)
{
    uint64_t span = (uint64_t)WEIR_TIMESTAMP_LAST - (uint64_t)WEIR_TIMESTAMP_FIRST;
    return (weir_time)((uint64_t)WEIR_TIMESTAMP_FIRST + tuples_roll(seed, span));
}

static weir_time at(const char *text)
{
    weir_value value;
    weir_error err;
    assert_true(weir_value_parse(WEIR_TYPE(TIMESTAMP), NULL, weir_text_of(text), &value, &err));
    return value.integer;
}

static const weir_zone *load(void **state, const char *name)
{
    weir_error err;
    const weir_zone *zone = weir_zone_load(*state, name, &err);
    assert_non_null(zone);
    return zone;
}

static void every_day_has_its_date(void **state)
{
    (void)state;
    weir_date date = {1, 1, 1};
    for (int64_t days = -719162; date.year < 2500; days++) {
        weir_date back = weir_date_from_days(days);
        assert_true(back.year == date.year && back.month == date.month && back.day == date.day);
        assert_int_equal(weir_date_to_days(date), days);
        if (++date.day > weir_days_in_month(date.year, date.month))
            date = (weir_date){date.year + date.month / 12, date.month % 12 + 1, 1};
    }
}

static void local_times_are_those_of_the_c_library(void **state)
{
    static const char pattern[] =
        "%a %A %b %B %F %T %j %y %e %k %I %l %p %P %u %w %G-%V %-d %z %s %%";
    uint64_t seed = 1;
    weir_buffer got = {0};
    for (size_t z = 0; z < WEIR_LENGTH(zones); z++) {
        const weir_zone *zone = load(state, zones[z]);
        setenv("TZ", zones[z], 1);
        tzset();
        for (int i = 0; i < 3000; i++) {
            weir_time time = any_time(&seed);
            struct tm local;
            char expected[256];
            localtime_r(&(time_t){weir_floor_divide(time, WEIR_SECOND)}, &local);
            assert_int_equal(weir_zone_to_local(zone, time), time + local.tm_gmtoff * WEIR_SECOND);
            strftime(expected, sizeof expected, pattern, &local);
            got.size = 0;
            weir_time_pattern_write(pattern, WEIR_TYPE(TIMESTAMP), time, zone, &got);
            weir_buffer_append(&got, "", 1);
            assert_string_equal(got.bytes, expected);
        }
    }
    weir_buffer_free(&got);
}

static void local_times_lead_back(void **state)
{
    for (size_t z = 0; z < WEIR_LENGTH(zones); z++) {
        const weir_zone *zone = load(state, zones[z]);
        weir_time highest = WEIR_TIME_MIN, end = at("2012-05-01");
        for (weir_time time = at("2011-01-01"); time < end; time += 15 * WEIR_MINUTE) {
            weir_time local = weir_zone_to_local(zone, time);
            assert_int_equal(weir_zone_to_local(zone, weir_zone_from_local(zone, local)), local);
            if (local > highest)
                assert_int_equal(weir_zone_first_reaching(zone, local), time);
            highest = WEIR_MAX(highest, local);
        }
    }
}

static void skipped_and_repeated_times_are_read_as_postgresql_does(void **state)
{
    const weir_zone *zone = load(state, "America/New_York");
    weir_time skipped = at("2118-03-13 02:30"), repeated = at("2018-11-04 01:30");
    assert_int_equal(weir_zone_from_local(zone, skipped), at("2118-03-13 02:30-05"));
    assert_int_equal(weir_zone_from_local(zone, repeated), at("2018-11-04 01:30-05"));
    assert_int_equal(weir_zone_first_reaching(zone, skipped), at("2118-03-13 03:00-04"));
    assert_int_equal(weir_zone_first_reaching(zone, repeated), at("2018-11-04 01:30-04"));
    assert_int_equal(weir_zone_from_local(zone, WEIR_TIME_MAX), WEIR_TIME_MAX);
    assert_int_equal(weir_zone_to_local(load(state, "-03:30"), 0), -210 * WEIR_MINUTE);
}

static void only_zones_are_loaded(void **state)
{
    static const char *const names[] = {
        "",          "Europe/Atlantis", "Europe", "../zoneinfo/UTC", "/usr/share/zoneinfo/UTC",
        "localtime", "leapseconds",     "UTC+2",  "+25:00",
    };
    for (size_t i = 0; i < WEIR_LENGTH(names); i++) {
        weir_error err;
        assert_null(weir_zone_load(*state, names[i], &err));
        assert_contains(err.message, "there is no time zone");
    }
}

static void timestamps_read_back(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 50000; i++) {
        char text[WEIR_TIME_TEXT_SIZE];
        weir_time time = any_time(&seed);
        time -= time % (i % 2 ? 1 : i % 3 ? WEIR_MILLISECOND : WEIR_SECOND);
        *weir_timestamp_write(text, time) = '\0';
        assert_int_equal(at(text), time);
    }
}

static int make_arena(void **state)
{
    *state = weir_arena_new();
    return 0;
}

static int free_arena(void **state)
{
    weir_arena *arena = *state;
    weir_arena_destroy(&arena);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_day_has_its_date),
        cmocka_unit_test(local_times_are_those_of_the_c_library),
        cmocka_unit_test(local_times_lead_back),
        cmocka_unit_test(skipped_and_repeated_times_are_read_as_postgresql_does),
        cmocka_unit_test(only_zones_are_loaded),
        cmocka_unit_test(timestamps_read_back),
    };
    return cmocka_run_group_tests(tests, make_arena, free_arena);
}
