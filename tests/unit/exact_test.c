/* Exact sums, against a slow one that keeps every bit and has strtod round it. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/exact.h"
#include "core/number.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

/* Digit i counts units of 16^(i - POINT). Digits are carried only when the sum is read. */
enum { POINT = 600, DIGITS = 1200, SPELLING_SIZE = DIGITS + 16 };
typedef struct {
    weir_int128 digits[DIGITS];
} slow_sum;

static void slow_add(slow_sum *self, double a, double b, int64_t times)
{
    int a_exponent, b_exponent;
    weir_int128 product = (weir_int128)ldexp(frexp(a, &a_exponent), DBL_MANT_DIG) *
                          (weir_int128)ldexp(frexp(b, &b_exponent), DBL_MANT_DIG);
    int bit = 4 * POINT + a_exponent + b_exponent - 2 * DBL_MANT_DIG;
    product *= 1 << bit % 4;
    for (int at = bit / 4; product != 0; at++, product /= 16)
        self->digits[at] += product % 16 * times;
}

static void slow_spell(const slow_sum *self, char text[static SPELLING_SIZE])
{
    for (int sign = 1; sign >= -1; sign -= 2) {
        weir_int128 carry = 0;
        memcpy(text, sign > 0 ? "+0x" : "-0x", sizeof "+0x");
        for (int at = 0; at < DIGITS; at++) {
            carry += sign * self->digits[at];
            text[3 + DIGITS - 1 - at] = "0123456789abcdef"[carry & 15];
            carry >>= 4;
        }
        snprintf(text + 3 + DIGITS, SPELLING_SIZE - 3 - DIGITS, "p-%d", 4 * POINT);
        if (carry == 0)
            return;
    }
}

typedef struct {
    weir_budget budget;
    weir_pool *pool;
    weir_arena *arena;
} bench;

static int set_up(void **state)
{
    bench *self = *state = weir_alloc(sizeof *self);
    self->pool = weir_pool_new(&self->budget);
    self->arena = weir_arena_new();
    return 0;
}

static int tear_down(void **state)
{
    bench *self = *state;
    weir_pool_destroy(&self->pool);
    weir_arena_destroy(&self->arena);
    free(self);
    return 0;
}

/* Exponents lie within `spread` of `middle`, and mantissas have few bits or many. */
static double roll_double(uint64_t *seed, int middle, int spread)
{
    double mantissa =
        (double)tuples_roll(seed, UINT64_C(1) << (1 + tuples_roll(seed, DBL_MANT_DIG)));
    int exponent = middle + (int)tuples_roll(seed, (uint64_t)spread);
    return ldexp(tuples_roll(seed, 2) ? mantissa : -mantissa,
                 WEIR_MIN(exponent, DBL_MAX_EXP - DBL_MANT_DIG));
}

static int64_t roll_times(uint64_t *seed)
{
    static const int64_t times[] = {1, 1, 1, 1, -1, -1, 0, 3, -1000, INT64_MAX};
    return times[tuples_roll(seed, WEIR_LENGTH(times))];
}

static void add(bench *self, weir_exact *sum, double a, double b, int64_t times)
{
    if (b == 1)
        weir_exact_add_double(sum, self->pool, a, times);
    else
        weir_exact_add_double_product(sum, self->pool, a, b, times);
}

static void assert_same_sum(bench *self, const weir_exact *a, const weir_exact *b)
{
    assert_int_equal(
        weir_text_compare(weir_exact_save(a, self->arena), weir_exact_save(b, self->arena)), 0);
}

static void sums_are_rounded_once_in_any_order_and_leave_no_trace(void **state)
{
    enum { TERMS = 12 };
    static const int spreads[] = {1, 10, 70, 200, 2100};
    bench *self = *state;
    for (uint64_t round = 0; round < 1000; round++) {
        uint64_t seed = round;
        int spread = spreads[round % WEIR_LENGTH(spreads)];
        int middle =
            round % 7 == 0 ? -1130 : (int)tuples_roll(&seed, 2200 - (uint64_t)spread) - 1100;
        double a[TERMS], b[TERMS];
        int64_t times[TERMS];
        slow_sum slow = {0};
        weir_exact sum = {0}, merged = {0};
        for (int i = 0; i < TERMS; i++) {
            a[i] = roll_double(&seed, middle, spread);
            b[i] = round % 3 ? 1 : roll_double(&seed, round % 2 ? middle : -60, spread);
            times[i] = roll_times(&seed);
            add(self, &sum, a[i], b[i], times[i]);
            slow_add(&slow, a[i], b[i], times[i]);
            char text[SPELLING_SIZE];
            slow_spell(&slow, text);
            if (weir_exact_to_double(&sum) != strtod(text, NULL))
                fail_msg("round %d: %a, not %a", (int)round, weir_exact_to_double(&sum),
                         strtod(text, NULL));
        }
        for (int i = TERMS - 1; i >= 0; i--) {
            weir_exact part = {0};
            add(self, &part, a[i], b[i], 1);
            weir_exact_add_saved(&merged, self->pool, weir_exact_save(&part, self->arena),
                                 times[i]);
            weir_exact_clear(&part, self->pool);
        }
        assert_same_sum(self, &sum, &merged);
        weir_exact_add_saved(&merged, self->pool, weir_exact_save(&sum, self->arena), -1);
        for (int i = 0; i < TERMS; i++)
            add(self, &sum, a[i], b[i], -times[i]);
        assert_true(!sum.spill && !merged.spill && sum.mantissa == 0 && merged.mantissa == 0);
        weir_arena_reset(self->arena);
    }
}

static double sum_of(bench *self, const double *values, size_t count)
{
    weir_exact sum = {0};
    for (size_t i = 0; i < count; i++)
        weir_exact_add_double(&sum, self->pool, values[i], 1);
    return weir_exact_to_double(&sum);
}
#define SUM_OF(...) sum_of(*state, (double[]){__VA_ARGS__}, WEIR_LENGTH(((double[]){__VA_ARGS__})))

static void ties_go_to_even_unless_a_far_bit_breaks_them(void **state)
{
    assert_true(SUM_OF(0x1p53, 1) == 0x1p53);
    assert_true(SUM_OF(0x1p53, 3) == 0x1p53 + 4);
    assert_true(SUM_OF(0x1p53, 1, 0x1p-60) == 0x1p53 + 2);
    assert_true(SUM_OF(0x1p53, 1, DBL_TRUE_MIN) == 0x1p53 + 2);
    assert_true(SUM_OF(0x1p53, 3, -DBL_TRUE_MIN) == 0x1p53 + 2);
    assert_true(SUM_OF(DBL_MAX, DBL_MAX, -DBL_MAX) == DBL_MAX);
    assert_true(SUM_OF(-DBL_MAX, -0x1p970) == -INFINITY);
}

static void values_that_are_not_finite_can_be_taken_away(void **state)
{
    bench *self = *state;
    weir_exact sum = {0}, copy = {0};
    weir_exact_add_double(&sum, self->pool, 1.5, 1);
    weir_exact_add_double(&sum, self->pool, -INFINITY, 2);
    assert_true(weir_exact_to_double(&sum) == -INFINITY);
    weir_exact_add_double_product(&sum, self->pool, -INFINITY, -2, 1);
    assert_true(isnan(weir_exact_to_double(&sum)));
    weir_exact_add_saved(&copy, self->pool, weir_exact_save(&sum, self->arena), 2);
    weir_exact_add_double(&copy, self->pool, -INFINITY, -4);
    assert_true(weir_exact_to_double(&copy) == INFINITY);
    weir_exact_add_double(&copy, self->pool, INFINITY, -2);
    assert_true(weir_exact_to_double(&copy) == 3);
    assert_null(copy.spill);
}

static void damaged_bytes_add_nan_or_save_as_they_came(void **state)
{
    bench *self = *state;
    size_t refused = 0;
    for (uint64_t seed = 0, round = 0; round < 5000; round++) {
        char bytes[2 + 8 * 80];
        size_t size = 2 + 8 * tuples_roll(&seed, round % 2 ? 6 : 80) - (round % 16 == 0);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (char)tuples_roll(&seed, i ? 256 : 5);
        weir_exact sum = {0};
        weir_exact_add_saved(&sum, self->pool, (weir_text){bytes, size}, 1);
        if (isnan(weir_exact_to_double(&sum)))
            refused++;
        else
            assert_int_equal(
                weir_text_compare(weir_exact_save(&sum, self->arena), (weir_text){bytes, size}), 0);
        weir_exact_clear(&sum, self->pool);
    }
    assert_in_range(refused, 1, 4999);
}

static void quotients_round_halves_away_and_have_38_digits(void **state)
{
    bench *self = *state;
    weir_int128 greatest = weir_power_of_ten(38) - 1, quotient;
    weir_exact sum = {0};
    weir_exact_add_wide(&sum, self->pool, -25, 1);
    assert_true(weir_exact_quotient(weir_exact_save(&sum, self->arena), 1, 100, &quotient) &&
                quotient == -3);
    weir_exact_add_wide(&sum, self->pool, 5, 5);
    assert_true(weir_exact_quotient(weir_exact_save(&sum, self->arena), 38, 1, &quotient) &&
                quotient == 0);
    weir_exact_add_wide_product(&sum, self->pool, greatest, INT64_MAX, 1);
    weir_text saved = weir_exact_save(&sum, self->arena);
    assert_true(weir_exact_quotient(saved, 0, INT64_MAX, &quotient) && quotient == greatest);
    assert_false(weir_exact_quotient(saved, 0, INT64_MAX - 1, &quotient));
    assert_false(weir_exact_quotient(saved, 38, 1, &quotient));
}

static void a_comoment_loses_nothing_to_an_offset_or_to_range(void **state)
{
    bench *self = *state;
    static const int exponents[] = {0, 970, -1074};
    for (size_t e = 0; e < WEIR_LENGTH(exponents); e++) {
        weir_exact x = {0}, xx = {0};
        for (int i = 1; i <= 5; i += 2) {
            double value = ldexp(0x1p52 + i, exponents[e]);
            weir_exact_add_double(&x, self->pool, value, 1);
            weir_exact_add_double_product(&xx, self->pool, value, value, 1);
        }
        weir_text sum = weir_exact_save(&x, self->arena),
                  squares = weir_exact_save(&xx, self->arena);
        assert_true(weir_exact_comoment(3, sum, sum, squares) == ldexpl(24, 2 * exponents[e]));
        weir_exact_add_double(&x, self->pool, INFINITY, 1);
        assert_true(isnan(weir_exact_comoment(3, weir_exact_save(&x, self->arena), sum, squares)));
    }
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(sums_are_rounded_once_in_any_order_and_leave_no_trace),
        TEST(ties_go_to_even_unless_a_far_bit_breaks_them),
        TEST(values_that_are_not_finite_can_be_taken_away),
        TEST(damaged_bytes_add_nan_or_save_as_they_came),
        TEST(quotients_round_halves_away_and_have_38_digits),
        TEST(a_comoment_loses_nothing_to_an_offset_or_to_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
