/* Values to and from text: by example, and against the C library on seeded numbers. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/number.h"
#include "core/value.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

#define DECIMAL(p, s) ((weir_type){.kind = WEIR_TYPE_DECIMAL, .precision = (p), .scale = (s)})

/* `expected` is how the value is written, or else ! and a part of the error or its hint. */
static void reads_by(weir_type type, const char *format, const char *text, const char *expected)
{
    weir_value value;
    weir_error err;
    char got[sizeof err];
    if (weir_value_parse(type, &(weir_spelling){.time_format = format}, weir_text_of(text), &value,
                         &err))
        weir_value_spell(type, value, got);
    else
        snprintf(got, sizeof got, "!%s; %s", err.message, err.hint);
    if (expected[0] == '!' ? got[0] != '!' || !strstr(got, expected + 1)
                           : strcmp(got, expected) != 0)
        fail_msg("%s gave %s, not %s", text, got, expected);
}

static void reads(weir_type type, const char *text, const char *expected)
{
    reads_by(type, NULL, text, expected);
}

static void integers_are_whole_and_in_range(void **state)
{
    (void)state;
    reads(WEIR_TYPE(INT), " +12 ", "12");
    reads(WEIR_TYPE(INT), "12.00", "12");
    reads(WEIR_TYPE(INT), "1.2e3", "1200");
    reads(WEIR_TYPE(INT), "0e99999999999999999999", "0");
    reads(WEIR_TYPE(INT), "12.5", "!it has a fraction");
    reads(WEIR_TYPE(INT), "1,200", "!is not an INT");
    reads(WEIR_TYPE(INT), "1e", "!is not an INT");
    reads(WEIR_TYPE(INT), "", "!is not an INT");
    reads(WEIR_TYPE(TINYINT), "-128", "-128");
    reads(WEIR_TYPE(TINYINT), "128", "!-128 to 127");
    reads(WEIR_TYPE(BIGINT), "-9223372036854775808", "-9223372036854775808");
    reads(WEIR_TYPE(BIGINT), "9223372036854775808", "!out of range");
    reads(WEIR_TYPE(BIGINT), "1e400", "!out of range");
    reads(WEIR_TYPE(BOOLEAN), "TRUE", "true");
    reads(WEIR_TYPE(BOOLEAN), "n", "false");
    reads(WEIR_TYPE(BOOLEAN), "\033[2J", "!\"\\x1b[2J\" is not a BOOLEAN");
}

static void decimals_round_halves_away_from_zero(void **state)
{
    (void)state;
    reads(DECIMAL(5, 2), "1.005", "1.01");
    reads(DECIMAL(5, 2), "-1.005", "-1.01");
    reads(DECIMAL(5, 2), "1.00499999999999999999999999999999999999999999", "1.00");
    reads(DECIMAL(5, 2), "5e-4", "0.00");
    reads(DECIMAL(5, 2), "-.005", "-0.01");
    reads(DECIMAL(5, 2), "999.994", "999.99");
    reads(DECIMAL(5, 2), "999.995", "!3 digits before the point");
    reads(DECIMAL(38, 0), "-99999999999999999999999999999999999999",
          "-99999999999999999999999999999999999999");
    reads(DECIMAL(38, 0), "99999999999999999999999999999999999999.5", "!out of range");
    reads(DECIMAL(38, 38), "1e-38", "0.00000000000000000000000000000000000001");
}

static void doubles_have_one_spelling(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"3.0", "3"},
        {"-0", "0"},
        {"0.1", "0.1"},
        {"1e100", "1e+100"},
        {"0.0001", "0.0001"},
        {"0.00001", "1e-05"},
        {"999999999999999", "999999999999999"},
        {"1e15", "1e+15"},
        {"nan", "NaN"},
        {"-INF", "-Infinity"},
        {"1e999", "Infinity"},
        {"1e-999", "0"},
        {"4.9e-324", "5e-324"},
        {"1e23", "1e+23"},
        {"9007199254740993", "9.007199254740992e+15"},
        {"9007199254740993.000000000000000000001", "9.007199254740994e+15"},
        {"1.7976931348623158e308", "1.7976931348623157e+308"},
        {"1.7976931348623159e308", "Infinity"},
        {"0x10", "!not a DOUBLE"},
        {".", "!not a DOUBLE"},
    };
    for (size_t i = 0; i < WEIR_LENGTH(pairs); i++)
        reads(WEIR_TYPE(DOUBLE), pairs[i][0], pairs[i][1]);
}

static void agrees_with_strtod(const char *text)
{
    weir_numeral numeral;
    assert_true(weir_numeral_read(weir_text_of(text), &numeral));
    if (weir_numeral_to_double(&numeral) != strtod(text, NULL))
        fail_msg("%s gave %a, not %a", text, weir_numeral_to_double(&numeral), strtod(text, NULL));
}

static double any_finite(uint64_t *seed)
{
    uint64_t bits = tuples_roll(seed, UINT64_C(0x7ff) << 52);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void doubles_are_read_as_strtod_does(void **state)
{
    (void)state;
    uint64_t seed = 1;
    char text[1024];
    for (int i = 0; i < 200000; i++) {
        uint64_t digits = tuples_roll(&seed, UINT64_MAX) >> tuples_roll(&seed, 64);
        int exponent =
            i % 2 ? (int)tuples_roll(&seed, 700) - 360 : (int)tuples_roll(&seed, 60) - 30;
        snprintf(text, sizeof text, "%" PRIu64 "e%d", digits, exponent);
        agrees_with_strtod(text);
    }
    /* The points halfway between two doubles, exactly and cut short, are the hardest. */
    for (int i = 0; i < 5000; i++) {
        double low = any_finite(&seed);
        long double half = ((long double)low + nextafter(low, 0)) / 2;
        snprintf(text, sizeof text, "%.*Le", i % 10 ? 15 + i % 10 : 900, half);
        agrees_with_strtod(text);
    }
}

static int significant_digits(const char *text)
{
    int count = 0, zeros = 0;
    for (; *text && *text != 'e'; text++) {
        if (*text == '0') {
            zeros += count > 0;
        } else if (weir_is_digit(*text)) {
            count += zeros + 1;
            zeros = 0;
        }
    }
    return count;
}

static void is_written_shortest(double value)
{
    char text[WEIR_NUMBER_TEXT_SIZE], other[WEIR_NUMBER_TEXT_SIZE];
    *weir_double_write(text, value) = '\0';
    int digits = significant_digits(text);
    snprintf(other, sizeof other, "%.*e", digits - 2, value);
    if (strtod(text, NULL) != value || (digits > 1 && strtod(other, NULL) == value))
        fail_msg("%a was written %s", value, text);
    snprintf(other, sizeof other, "%.*e", digits - 1, value);
    if (strtod(other, NULL) == value && strtold(other, NULL) != strtold(text, NULL))
        fail_msg("%s is nearer to %a than %s", other, value, text);
}

static void doubles_are_written_shortest_and_nearest(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int exponent = -1074; exponent <= 1023; exponent++)
        is_written_shortest(ldexp(1, exponent));
    for (int i = 0; i < 40000; i++) {
        is_written_shortest(-any_finite(&seed));
        is_written_shortest((double)tuples_roll(&seed, 1000000000) / pow(10, i % 20 - 5));
    }
}

static void integers_are_written_as_printf_does(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (int i = 0; i < 100000; i++) {
        int64_t value = (int64_t)tuples_roll(&seed, UINT64_MAX) >> i % 64;
        char got[WEIR_NUMBER_TEXT_SIZE], expected[WEIR_NUMBER_TEXT_SIZE];
        *weir_integer_write(got, value) = '\0';
        snprintf(expected, sizeof expected, "%" PRId64, value);
        assert_string_equal(got, expected);
    }
}

static void every_unambiguous_time_is_read(void **state)
{
    (void)state;
    static const char *const same[] = {
        "2005-12-27T14:30:00Z",
        "2005-12-27 14:30",
        "2005-12-27t14:30:00,000z",
        "2005-12-27T20:00:00+05:30",
        "2005-12-27 09:30:00 -0500",
        "2005-12-27 16:30:00+02",
        "20051227T143000Z",
        "2005/12/27 14:30:00",
        "2005.12.27 14:30:00 UTC",
        "27-DEC-2005 14:30:00.000",
        "27 December 2005, 2:30 pm",
        "December 27th, 2005 at 2:30 P.M.",
        "Dec. 27, 2005 2:30\u202fPM",
        "Tue, 27 Dec 2005 15:30:00 +0100 (CET)",
        "Tue, 27 Dec 2005 08:30:00 CST",
        "Tue Dec 27 14:30:00 2005",
        "Tue Dec 27 09:30:00 EST 2005",
        "[27/Dec/2005:14:30:00 +0000]",
        "Tue Dec 27 2005 15:30:00 GMT+0100 (Central European Time)",
        "2005-12-27T15:30:00+01:00[Europe/Paris]",
        "2005-12-27 14:30:00 +0000 UTC",
        "2005-12-27 14:29:60",
    };
    for (size_t i = 0; i < WEIR_LENGTH(same); i++)
        reads(WEIR_TYPE(TIMESTAMP), same[i], "2005-12-27T14:30:00Z");
    reads(WEIR_TYPE(TIMESTAMP), "1958-03-01", "1958-03-01T00:00:00Z");
    reads(WEIR_TYPE(TIMESTAMP), "1969-12-31 23:59:59.0001", "1969-12-31T23:59:59.000100Z");
    reads(WEIR_TYPE(TIMESTAMP), "2261-12-31T23:59:59.9999999999", "2261-12-31T23:59:59.999999999Z");
    reads(WEIR_TYPE(TIMESTAMP), "2024-01-01 12:05 AM", "2024-01-01T00:05:00Z");
    reads(WEIR_TYPE(DATE), "20240229", "2024-02-29");
    reads(WEIR_TYPE(DATE), "0033-4-3", "0033-04-03");
    reads(WEIR_TYPE(TIME), "2 PM", "14:00:00");
    reads(WEIR_TYPE(TIME), "9:05:01.25", "09:05:01.250");
}

static void other_times_are_never_guessed(void **state)
{
    (void)state;
    reads(WEIR_TYPE(TIMESTAMP), "01/02/2024 10:00",
          "!FORMAT '%d/%m/%Y %H:%M' or FORMAT '%m/%d/%Y %H:%M'");
    reads(WEIR_TYPE(DATE), "31.01.24", "!FORMAT '%d.%m.%y'");
    reads(WEIR_TYPE(TIMESTAMP), "1714557600", "!epoch_s");
    reads(WEIR_TYPE(TIMESTAMP), "20240501", "!epoch_s");
    reads(WEIR_TYPE(TIMESTAMP), "27-DEC-05", "!FORMAT");
    reads(WEIR_TYPE(TIMESTAMP), "2024-05-01 10:00 IST", "!FORMAT");
    reads(WEIR_TYPE(TIMESTAMP), "2024-05-01 13:00 PM", "!FORMAT");
    reads(WEIR_TYPE(TIMESTAMP), "2024-05-01 10:00 UTC tomorrow!", "!FORMAT");
    reads(WEIR_TYPE(TIMESTAMP), "2023-02-29", "!no such day");
    reads(WEIR_TYPE(TIMESTAMP), "2024-05-01 24:00:01", "!no such time");
    reads(WEIR_TYPE(TIMESTAMP), "1677-12-31T23:59:59Z", "!1678 to 2261");
    reads(WEIR_TYPE(TIMESTAMP), "9999-01-01", "!1678 to 2261");
}

static void formats_say_how_to_read(void **state)
{
    (void)state;
    const weir_type stamp = WEIR_TYPE(TIMESTAMP);
    reads_by(stamp, "epoch_s", "9.999999999", "1970-01-01T00:00:09.999999999Z");
    reads_by(stamp, "epoch_s", "-0.5", "1969-12-31T23:59:59.500Z");
    reads_by(stamp, "epoch_ms", "1.7145576e12", "2024-05-01T10:00:00Z");
    reads_by(stamp, "epoch_us", "1714557600000001", "2024-05-01T10:00:00.000001Z");
    reads_by(stamp, "epoch_ns", "-1", "1969-12-31T23:59:59.999999999Z");
    reads_by(stamp, "epoch_s", "1714557600000", "!is its unit");
    reads_by(WEIR_TYPE(DATE), "epoch_s", "-1", "1969-12-31");
    reads_by(stamp, "%d/%m/%Y %T.%f", "1/2/2024 10:00:00.5", "2024-02-01T10:00:00.500Z");
    reads_by(stamp, "%d/%m/%Y %T.%f", "1/2/2024 10:00:00", "2024-02-01T10:00:00Z");
    reads_by(stamp, "%D %I:%M%p %z", "01/02/69 12:30am -01:00", "1969-01-02T01:30:00Z");
    reads_by(stamp, "%Y%j%H%M", "20243661015", "2024-12-31T10:15:00Z");
    reads_by(stamp, "%Y%j", "2023366", "!does not match");
    reads_by(stamp, "%s.%f%%", "60.25%", "1970-01-01T00:01:00.250Z");
    reads_by(stamp, "%d/%m/%Y", "01/13/2024", "!no such day");
    reads_by(stamp, "%d/%m/%Y", "01/12/2024 10:00", "!does not match");

    static const char *const wrong[][2] = {
        {"%Y-%Q", "\"%Q\""}, {"%Y%", "unknown"},      {"yyyy-MM-dd", "a year"},
        {"epoch", "a year"}, {"%Y-%M-%d", "a month"}, {"%F %H:%m:%S", "a minute"},
        {"%F %I:%M", "%p"},
    };
    for (size_t i = 0; i < WEIR_LENGTH(wrong); i++) {
        weir_error err;
        assert_false(weir_time_format_check(stamp, wrong[i][0], &err));
        assert_contains(err.message, wrong[i][1]);
    }
}

static void durations_read_back(void **state)
{
    (void)state;
    const weir_type interval = WEIR_TYPE(INTERVAL);
    reads(interval, "90", "1 minute 30 seconds");
    reads(interval, "1.5h", "1 hour 30 minutes");
    reads(interval, "1h30m", "1 hour 30 minutes");
    reads(interval, "2 WEEKS, 200 ms", "14 days 200 milliseconds");
    reads(interval, "-1 day -01:30:00.5", "-1 day -1 hour -30 minutes -500 milliseconds");
    reads(interval, "0", "0 seconds");
    reads(interval, "1 month", "!no fixed length");
    reads(interval, "1 hour 30", "!not a duration");
    reads(interval, "", "!not a duration");
    reads(interval, "1e30 weeks", "!292 years");
    uint64_t seed = 4;
    for (int i = 0; i < 10000; i++) {
        int64_t duration = i ? (int64_t)tuples_roll(&seed, UINT64_MAX) >> i % 64 : INT64_MIN, back;
        weir_duration_spelling name = weir_duration_name(duration);
        weir_error err;
        assert_true(weir_duration_parse(weir_text_of(name.text), &back, &err));
        assert_int_equal(back, duration);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_whole_and_in_range),
        cmocka_unit_test(decimals_round_halves_away_from_zero),
        cmocka_unit_test(doubles_have_one_spelling),
        cmocka_unit_test(doubles_are_read_as_strtod_does),
        cmocka_unit_test(doubles_are_written_shortest_and_nearest),
        cmocka_unit_test(integers_are_written_as_printf_does),
        cmocka_unit_test(every_unambiguous_time_is_read),
        cmocka_unit_test(other_times_are_never_guessed),
        cmocka_unit_test(formats_say_how_to_read),
        cmocka_unit_test(durations_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
