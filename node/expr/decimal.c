#include "node/expr/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    weir_uint128 high, low;
} uint256;

weir_type weir_decimal_type(int precision, int scale)
{
    precision = WEIR_MIN(WEIR_MAX(precision, scale), WEIR_DECIMAL_DIGITS);
    return (weir_type){WEIR_TYPE_DECIMAL, (uint8_t)WEIR_MAX(precision, 1), (uint8_t)scale, 0};
}

int weir_decimal_digits(weir_int128 value)
{
    int digits = 1;
    while (digits < WEIR_DECIMAL_DIGITS && !weir_decimal_fits(value, digits))
        digits++;
    return digits;
}

static uint256 multiply(weir_uint128 a, weir_uint128 b)
{
    weir_uint128 a_low = (uint64_t)a, a_high = a >> 64, b_low = (uint64_t)b, b_high = b >> 64;
    weir_uint128 low = a_low * b_low, first = a_high * b_low + (low >> 64);
    weir_uint128 second = a_low * b_high + (uint64_t)first;
    return (uint256){a_high * b_high + (first >> 64) + (second >> 64),
                     second << 64 | (uint64_t)low};
}

/* Long division, by as many bits at a time as the divisor leaves free. The divisor is more than
 * `high`, and less than 2^127. */
static weir_uint128 divide(uint256 value, weir_uint128 divisor, weir_uint128 *rest)
{
    if (value.high == 0) {
        *rest = value.low % divisor;
        return value.low / divisor;
    }
    weir_uint128 quotient = 0;
    int free_bits = 128 - weir_bit_length(divisor);
    for (int left = 128; left > 0; left -= free_bits) {
        int step = WEIR_MIN(free_bits, left);
        WEIR_ASSERT(step > 0 && step < 128);
        value.high = value.high << step | value.low >> (128 - step);
        value.low <<= step;
        quotient = quotient << step | value.high / divisor;
        value.high %= divisor;
    }
    *rest = value.high;
    return quotient;
}

bool weir_decimal_long_multiply_divide(weir_int128 a, weir_int128 b, weir_int128 divisor,
                                       weir_int128 *out)
{
    uint256 product = multiply(weir_magnitude(a), weir_magnitude(b));
    weir_uint128 by = weir_magnitude(divisor), rest = 0;
    if (product.high >= by)
        return false;
    weir_uint128 quotient = by == 1 ? product.low : divide(product, by, &rest);
    bool up = 2 * rest >= by;
    if (quotient >= (weir_uint128)weir_power_of_ten(WEIR_DECIMAL_DIGITS) - up)
        return false;
    *out = (weir_int128)quotient + up;
    if ((a < 0) ^ (b < 0) ^ (divisor < 0))
        *out = -*out;
    return true;
}

bool weir_decimal_add(weir_int128 a, int a_scale, weir_int128 b, int b_scale, weir_int128 *out)
{
    weir_int128 coarse = a_scale < b_scale ? a : b, fine = a_scale < b_scale ? b : a;
    weir_int128 power = weir_power_of_ten(abs(a_scale - b_scale)), scaled = coarse;
    if (power > 1 && __builtin_mul_overflow(coarse, power, &scaled)) {
        /* The sum may still fit, if the two nearly cancel. */
        if (__builtin_mul_overflow(coarse + fine / power, power, &scaled))
            return false;
        fine %= power;
    }
    return !__builtin_add_overflow(scaled, fine, out) &&
           weir_decimal_fits(*out, WEIR_DECIMAL_DIGITS);
}

weir_int128 weir_decimal_remainder(weir_int128 a, int a_scale, weir_int128 b, int b_scale)
{
    if (a_scale > b_scale && !weir_decimal_rescale(b, a_scale - b_scale, &b))
        return a;
    weir_uint128 by = weir_magnitude(b), rest;
    weir_uint128 power = (weir_uint128)weir_power_of_ten(WEIR_MAX(b_scale - a_scale, 0));
    divide(multiply(weir_magnitude(a) % by, power), by, &rest);
    return a < 0 ? -(weir_int128)rest : (weir_int128)rest;
}

double weir_decimal_to_double(weir_int128 value, int scale)
{
    enum { EXACT_POWERS = 18, HALF = 19 };
    weir_uint128 magnitude = weir_magnitude(value);
    /* One operation on two exact operands rounds once. */
    if (magnitude >> DBL_MANT_DIG == 0 && scale <= EXACT_POWERS)
        return (double)(int64_t)value / (double)(int64_t)weir_power_of_ten(scale);
    if (magnitude >> 64 == 0)
        return copysign(weir_double_from_decimal((uint64_t)magnitude, -scale), value < 0 ? -1 : 1);
    if (scale == 0)
        return (double)value;
    weir_uint128 half = (weir_uint128)weir_power_of_ten(HALF);
    char text[64];
    snprintf(text, sizeof text, "%s%" PRIu64 "%0*" PRIu64 "e-%d", value < 0 ? "-" : "",
             (uint64_t)(magnitude / half), HALF, (uint64_t)(magnitude % half), scale);
    return strtod(text, NULL);
}
