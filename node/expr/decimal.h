/* node/expr/decimal.h: arithmetic on DECIMALs, which are integers times a power of ten. Halves
 * round away from zero, and a function fails if its result has more than 38 digits. Pure functions.
 */
#pragma once
#include "core/bignum.h"
#include "core/number.h"
#include "core/types.h"

/* With the precision brought between the scale and 38. */
weir_type weir_decimal_type(int precision, int scale);
/* 1 for zero. */
int weir_decimal_digits(weir_int128 value);

static inline bool weir_decimal_fits(weir_int128 value, int precision)
{
    return weir_magnitude(value) < (weir_uint128)weir_power_of_ten(precision);
}

bool weir_decimal_long_multiply_divide(weir_int128 a, weir_int128 b, weir_int128 divisor,
                                       weir_int128 *out);

/* a * b / divisor, with 256 bits in between. Two 64-bit factors never have 39 digits. */
WEIR_INLINE bool weir_decimal_multiply_divide(weir_int128 a, weir_int128 b, weir_int128 divisor,
                                              weir_int128 *out)
{
    if (divisor != 1 || a != (int64_t)a || b != (int64_t)b)
        return weir_decimal_long_multiply_divide(a, b, divisor, out);
    *out = (weir_int128)(int64_t)a * (int64_t)b;
    return true;
}

/* Adds `places` to the scale, which may be from -38 to 38. It takes any 128-bit value. */
WEIR_INLINE bool weir_decimal_rescale(weir_int128 value, int places, weir_int128 *out)
{
    return weir_decimal_multiply_divide(value, places > 0 ? weir_power_of_ten(places) : 1,
                                        places < 0 ? weir_power_of_ten(-places) : 1, out);
}

/* The result has the greater scale. */
bool weir_decimal_add(weir_int128 a, int a_scale, weir_int128 b, int b_scale, weir_int128 *out);
/* So has this one, and the sign of `a`. `b` is not 0. */
weir_int128 weir_decimal_remainder(weir_int128 a, int a_scale, weir_int128 b, int b_scale);
/* Correctly rounded. It takes any 128-bit value. */
double weir_decimal_to_double(weir_int128 value, int scale);
