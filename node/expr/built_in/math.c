/* Functions of numbers. */
#include <math.h>

#include "core/key.h"
#include "node/expr/decimal.h"
#include "node/expr/function.h"

WEIR_KERNEL(abs_int, int64_t)
{
    int64_t value = weir_arg_ints(row, 0);
    if (value == INT64_MIN)
        return WEIR_OVERFLOW;
    *out = value < 0 ? -value : value;
    return NULL;
}

WEIR_PURE_KERNEL(abs_double, double, fabs(weir_arg_doubles(row, 0)))
WEIR_PURE_KERNEL(abs_decimal, weir_int128, (weir_int128)weir_magnitude(weir_arg_wides(row, 0)))
WEIR_PURE_KERNEL(sign_int, int64_t, WEIR_COMPARE(weir_arg_ints(row, 0), 0))
WEIR_PURE_KERNEL(sign_decimal, int64_t, WEIR_COMPARE(weir_arg_wides(row, 0), 0))
WEIR_PURE_KERNEL(is_nan, int64_t, isnan(weir_arg_doubles(row, 0)) != 0)
WEIR_PURE_KERNEL(is_infinite, int64_t, isinf(weir_arg_doubles(row, 0)) != 0)
WEIR_PURE_KERNEL(is_finite, int64_t, isfinite(weir_arg_doubles(row, 0)) != 0)

/* ---- Rounding ---- */

typedef enum { NEAREST, TOWARDS_ZERO, DOWN, UP } direction;
enum { MOST_PLACES = 400 };

WEIR_INLINE int places_of(weir_row row)
{
    int64_t places = weir_arg_int_or(row, 1, 0);
    return (int)WEIR_MAX(WEIR_MIN(places, MOST_PLACES), -MOST_PLACES);
}

/* Rounds to `places`, and gives the result with the call's own scale. */
static bool round_exactly(const weir_expr *call, weir_int128 value, int places, weir_int128 *out)
{
    int scale = call->args.items[0]->type.scale, dropped = scale - places;
    if (dropped <= 0)
        return weir_decimal_rescale(value, call->type.scale - scale, out);
    if (dropped > WEIR_DECIMAL_DIGITS) {
        *out = 0;
        return true;
    }
    weir_int128 unit = weir_power_of_ten(dropped), units = value / unit, rest = value % unit;
    direction way = call->form->option;
    if ((way == NEAREST && 2 * weir_magnitude(rest) >= (weir_uint128)unit) ||
        (way == DOWN && rest < 0) || (way == UP && rest > 0))
        units += WEIR_COMPARE(rest, 0);
    return weir_decimal_rescale(units, call->type.scale - places, out);
}

WEIR_KERNEL(round_decimal, weir_int128)
{
    bool fits = round_exactly(row.frame->call, weir_arg_wides(row, 0), places_of(row), out);
    return fits ? NULL : WEIR_OVERFLOW;
}

WEIR_KERNEL(round_int, int64_t)
{
    weir_int128 rounded = 0;
    round_exactly(row.frame->call, weir_arg_ints(row, 0), places_of(row), &rounded);
    *out = (int64_t)rounded;
    return *out == rounded ? NULL : WEIR_OVERFLOW;
}

/* The result has the places that were asked for, if that is known yet. */
static bool type_rounded(weir_call_site *call)
{
    weir_type type = call->args[0]->type;
    int64_t places = type.scale;
    if (call->count == 1 || weir_expr_is_constant(call->args[1]))
        places = call->count == 1 ? 0 : call->args[1]->value.integer;
    int scale = (int)WEIR_MAX(WEIR_MIN(places, WEIR_DECIMAL_DIGITS), 0);
    call->type = weir_decimal_type(type.precision - type.scale + 1 + scale, scale);
    return true;
}

/* A value is rounded as it is spelled: 2.675 lies just under that number, but is still a half. */
WEIR_KERNEL(round_double, double)
{
    char buffer[WEIR_NUMBER_TEXT_SIZE];
    double value = *out = weir_arg_doubles(row, 0);
    weir_text text = {buffer, (size_t)(weir_double_write(buffer, fabs(value)) - buffer)};
    weir_numeral numeral;
    weir_int128 units;
    weir_rest rest;
    if (!weir_numeral_read(text, &numeral) ||
        !weir_numeral_scale(&numeral, places_of(row), &units, &rest) || rest == WEIR_REST_NONE)
        return NULL;
    units += row.frame->call->form->option == NEAREST && rest == WEIR_REST_HALF_OR_MORE;
    *out = copysign(weir_double_from_decimal((uint64_t)units, -places_of(row)), value);
    return NULL;
}

/* ---- Functions of DOUBLEs ---- */

/* A NaN that was not passed in marks an argument outside the domain. */
WEIR_KERNEL(apply, double)
{
    double value = weir_arg_doubles(row, 0);
    *out = row.frame->call->form->real(value);
    return isnan(*out) && !isnan(value) ? WEIR_BAD_ARGUMENT : NULL;
}

static double sign(double value)
{
    return isnan(value) ? value : WEIR_COMPARE(value, 0);
}

static double natural_log(double value)
{
    return value == 0 ? NAN : log(value);
}

static double common_log(double value)
{
    return value == 0 ? NAN : log10(value);
}

static double binary_log(double value)
{
    return value == 0 ? NAN : log2(value);
}

static double cotangent(double value)
{
    return 1 / tan(value + 0.0); /* The sum is never -0, which must give what 0 does. */
}

/* The C library's cbrt(27) is not quite 3. */
static double cube_root(double value)
{
    return (double)cbrtl(value);
}

static double degrees(double value)
{
    return value / (M_PI / 180);
}

static double radians(double value)
{
    return value * (M_PI / 180);
}

/* With spare bits, so that the logarithm of a power of the base comes out whole. */
WEIR_KERNEL(log_to_base, double)
{
    double base = weir_arg_doubles(row, 0), value = weir_arg_doubles(row, 1);
    if (base <= 0 || value <= 0)
        return WEIR_BAD_ARGUMENT;
    if (base == 1)
        return WEIR_DIVISION_BY_ZERO;
    *out = (double)(logl(value) / logl(base));
    return NULL;
}

WEIR_KERNEL(power, double)
{
    double base = weir_arg_doubles(row, 0), exponent = weir_arg_doubles(row, 1);
    if (base == 0 && exponent < 0)
        return WEIR_DIVISION_BY_ZERO;
    *out = pow(base, exponent);
    return isnan(*out) && !isunordered(base, exponent) ? WEIR_BAD_ARGUMENT : NULL;
}

/* Adding 0 turns -0 into 0: the two are one value, and must give one answer. */
WEIR_PURE_KERNEL(angle, double,
                 atan2(weir_arg_doubles(row, 0) + 0.0, weir_arg_doubles(row, 1) + 0.0))

static bool give_pi(weir_call_site *call)
{
    call->result = weir_expr_constant(call->context, call->type, (weir_value){.real = M_PI});
    return true;
}

WEIR_KERNEL(width_bucket, int64_t)
{
    double value = weir_arg_doubles(row, 0), from = weir_arg_doubles(row, 1);
    double to = weir_arg_doubles(row, 2);
    int64_t count = weir_arg_ints(row, 3);
    if (count <= 0 || count > INT32_MAX || isnan(value) || !isfinite(from) || !isfinite(to) ||
        from == to)
        return WEIR_BAD_ARGUMENT;
    if (from < to ? value < from : value > from) {
        *out = 0;
    } else if (from < to ? value >= to : value <= to) {
        *out = count + 1;
    } else {
        double bucket =
            (double)((long double)count * ((long double)value - from) / ((long double)to - from));
        *out = WEIR_MIN((int64_t)bucket + 1, count);
    }
    return NULL;
}

/* ---- Bits ---- */

WEIR_PURE_KERNEL(bit_and, int64_t, weir_arg_ints(row, 0) & weir_arg_ints(row, 1))
WEIR_PURE_KERNEL(bit_or, int64_t, weir_arg_ints(row, 0) | weir_arg_ints(row, 1))
WEIR_PURE_KERNEL(bit_xor, int64_t, weir_arg_ints(row, 0) ^ weir_arg_ints(row, 1))
WEIR_PURE_KERNEL(hash, int64_t, (int64_t)(weir_key_hash(weir_arg_texts(row, 0)) >> 1))

#define OF_DOUBLE(function) WEIR_FORM("f>f", apply, .real = (function))
#define OF_DECIMAL(types, way) WEIR_FORM(types, round_decimal, type_rounded, .option = (way))

static const weir_function functions[] = {
    WEIR_FUNCTION("abs", "ABS(x)", "a number or an INTERVAL without its sign",
                  WEIR_FORM("i>i", abs_int), WEIR_FORM("f>f", abs_double),
                  WEIR_FORM("n>n", abs_decimal), WEIR_FORM("v>v", abs_int)),
    WEIR_FUNCTION("sign", "SIGN(x)", "-1, 0 or 1", WEIR_FORM("i>i", sign_int), OF_DOUBLE(sign),
                  WEIR_FORM("n>i", sign_decimal)),
    WEIR_FUNCTION("round", "ROUND(x [, places])",
                  "the nearest number with so many places, which may be negative; halves go away "
                  "from zero, but a DOUBLE with no `places` goes to the even neighbour",
                  WEIR_FORM("i>i"), WEIR_FORM("ii>i", round_int), OF_DECIMAL("e>n", NEAREST),
                  OF_DOUBLE(rint), WEIR_FORM("fi>f", round_double), OF_DECIMAL("ni>n", NEAREST)),
    WEIR_FUNCTION("trunc,truncate", "TRUNC(x [, places])", "x cut towards zero, to so many places",
                  WEIR_FORM("i|i>i", round_int, .option = TOWARDS_ZERO), OF_DOUBLE(trunc),
                  WEIR_FORM("fi>f", round_double, .option = TOWARDS_ZERO),
                  OF_DECIMAL("n|i>n", TOWARDS_ZERO)),
    WEIR_FUNCTION("floor", "FLOOR(x)", "the whole number at or below x", WEIR_FORM("i>i"),
                  OF_DOUBLE(floor), OF_DECIMAL("n>n", DOWN)),
    WEIR_FUNCTION("ceil,ceiling", "CEIL(x)", "the whole number at or above x", WEIR_FORM("i>i"),
                  OF_DOUBLE(ceil), OF_DECIMAL("n>n", UP)),
    WEIR_FUNCTION("power,pow", "POWER(x, y)", "x to the power of y; also `x ^ y`",
                  WEIR_FORM("ff>f", power)),
    WEIR_FUNCTION("sqrt", "SQRT(x)", "the square root", OF_DOUBLE(sqrt)),
    WEIR_FUNCTION("cbrt", "CBRT(x)", "the cube root", OF_DOUBLE(cube_root)),
    WEIR_FUNCTION("exp", "EXP(x)", "e to the power of x", OF_DOUBLE(exp)),
    WEIR_FUNCTION("ln", "LN(x)", "the natural logarithm", OF_DOUBLE(natural_log)),
    WEIR_FUNCTION("log", "LOG([base,] x)", "the logarithm, to base 10 if none is given",
                  OF_DOUBLE(common_log), WEIR_FORM("ff>f", log_to_base)),
    WEIR_FUNCTION("log10", "LOG10(x)", "the logarithm to base 10", OF_DOUBLE(common_log)),
    WEIR_FUNCTION("log2", "LOG2(x)", "the logarithm to base 2", OF_DOUBLE(binary_log)),
    WEIR_FUNCTION("pi", "PI()", "3.14159...", WEIR_FORM(">f", NULL, give_pi)),
    WEIR_FUNCTION("degrees", "DEGREES(x)", "radians as degrees", OF_DOUBLE(degrees)),
    WEIR_FUNCTION("radians", "RADIANS(x)", "degrees as radians", OF_DOUBLE(radians)),
    WEIR_FUNCTION("sin", "SIN(x)", "the sine of an angle in radians", OF_DOUBLE(sin)),
    WEIR_FUNCTION("cos", "COS(x)", "the cosine", OF_DOUBLE(cos)),
    WEIR_FUNCTION("tan", "TAN(x)", "the tangent", OF_DOUBLE(tan)),
    WEIR_FUNCTION("cot", "COT(x)", "the cotangent", OF_DOUBLE(cotangent)),
    WEIR_FUNCTION("asin", "ASIN(x)", "the angle with that sine", OF_DOUBLE(asin)),
    WEIR_FUNCTION("acos", "ACOS(x)", "the angle with that cosine", OF_DOUBLE(acos)),
    WEIR_FUNCTION("atan", "ATAN(x)", "the angle with that tangent", OF_DOUBLE(atan)),
    WEIR_FUNCTION("atan2", "ATAN2(y, x)", "the angle of the point (x, y)",
                  WEIR_FORM("ff>f", angle)),
    WEIR_FUNCTION("sinh", "SINH(x)", "the hyperbolic sine", OF_DOUBLE(sinh)),
    WEIR_FUNCTION("cosh", "COSH(x)", "the hyperbolic cosine", OF_DOUBLE(cosh)),
    WEIR_FUNCTION("tanh", "TANH(x)", "the hyperbolic tangent", OF_DOUBLE(tanh)),
    WEIR_FUNCTION("isnan,is_nan", "ISNAN(x)", "whether x is NaN", WEIR_FORM("f>b", is_nan)),
    WEIR_FUNCTION("isinf,is_inf", "ISINF(x)", "whether x is infinite",
                  WEIR_FORM("f>b", is_infinite)),
    WEIR_FUNCTION("isfinite", "ISFINITE(x)", "whether x is neither NaN nor infinite",
                  WEIR_FORM("f>b", is_finite)),
    WEIR_FUNCTION("width_bucket", "WIDTH_BUCKET(x, low, high, count)",
                  "which of `count` equal buckets holds x, from 1; 0 is before `low`, and `count` "
                  "+ 1 is from `high` on",
                  WEIR_FORM("fffi>i", width_bucket)),
    WEIR_FUNCTION("bitand", "BITAND(a, b)", "the bits that are set in both integers",
                  WEIR_FORM("ii>i", bit_and)),
    WEIR_FUNCTION("bitor", "BITOR(a, b)", "the bits that are set in either",
                  WEIR_FORM("ii>i", bit_or)),
    WEIR_FUNCTION("bitxor", "BITXOR(a, b)", "the bits that are set in just one",
                  WEIR_FORM("ii>i", bit_xor)),
    WEIR_FUNCTION("hash", "HASH(x)",
                  "the top 63 bits of the XXH3 hash of x as text: for sampling, not for secrets",
                  WEIR_FORM("a>i", hash)),
};

const weir_family weir_math_family = {"Numbers", functions, WEIR_LENGTH(functions)};
