/* Doubles to and from decimal. Reading multiplies by a 128-bit power of ten (Eisel and Lemire's
 * method) and leaves the few results that this cannot settle to strtod. Writing is Giulietti's
 * Schubfach. Both use one table. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/number.h"

enum {
    LEAST_POWER = -342,
    GREATEST_POWER = 324,
    LAST_EXACT_POWER = 55, /* 5^55 is the last to fit 128 bits */
    FRACTION_BITS = 52,
    EXPONENT_BIAS = 1023,
    INFINITE_EXPONENT = 0x7ff,
    WORD_DIGITS = 19,
    DECIDING_DIGITS = 768, /* no halfway point between two doubles has more */
    LIMBS = 16,            /* 2^1023 / 5^342 still has over 128 bits */
};
#define HIDDEN_BIT (UINT64_C(1) << FRACTION_BITS)

/* The first 128 bits of each power of ten, rounded down. */
static weir_uint128 powers[GREATEST_POWER - LEAST_POWER + 1];

static weir_uint128 first_bits(const uint64_t limbs[static LIMBS])
{
    int top = LIMBS - 1;
    while (top > 2 && !limbs[top])
        top--;
    int shift = __builtin_clzll(limbs[top]);
    weir_uint128 bits = (weir_uint128)limbs[top] << 64 | limbs[top - 1];
    return bits << shift | (weir_uint128)limbs[top - 2] >> (64 - shift);
}

/* A power of five has the same bits as that power of ten. */
__attribute__((constructor)) static void compute_powers(void)
{
    uint64_t rising[LIMBS] = {[2] = 1}, falling[LIMBS] = {[LIMBS - 1] = UINT64_C(1) << 63};
    for (int power = 0; power <= GREATEST_POWER; power++) {
        powers[power - LEAST_POWER] = first_bits(rising);
        weir_uint128 carry = 0;
        for (int i = 0; i < LIMBS; i++, carry >>= 64) {
            carry += (weir_uint128)rising[i] * 5;
            rising[i] = (uint64_t)carry;
        }
    }
    for (int power = -1; power >= LEAST_POWER; power--) {
        weir_uint128 rest = 0;
        for (int i = LIMBS - 1; i >= 0; i--, rest %= 5) {
            rest = rest << 64 | falling[i];
            falling[i] = (uint64_t)(rest / 5);
        }
        powers[power - LEAST_POWER] = first_bits(falling);
    }
}

/* The first 128 of the product's 192 bits. */
static weir_uint128 multiply(weir_uint128 power, uint64_t by)
{
    return (power >> 64) * by + ((weir_uint128)(uint64_t)power * by >> 64);
}

/* The floor of log2(10^power). */
static int binary_exponent(int power)
{
    return power * 1741647 >> 19;
}

static bool round_quickly(uint64_t digits, int exponent, double *out)
{
    if (exponent < LEAST_POWER || exponent > GREATEST_POWER)
        return false;
    int zeros = __builtin_clzll(digits);
    weir_uint128 product = multiply(powers[exponent - LEAST_POWER], digits << zeros);
    int top = (int)(product >> 127);
    int biased = binary_exponent(exponent) + 63 + top - zeros + EXPONENT_BIAS;

    /* The true product is less than 2 above this one, so the first 54 bits are right, and it is no
     * tie, unless the rest are at one end of their range. */
    int cut = 127 - (FRACTION_BITS + 2) + top;
    weir_uint128 mask = ((weir_uint128)1 << cut) - 1, rest = product & mask;
    if (rest == 0 || rest == mask || biased <= 0 || biased >= INFINITE_EXPONENT)
        return false;
    uint64_t mantissa = ((uint64_t)(product >> cut) + 1) >> 1;
    uint64_t bits = ((uint64_t)(biased - 1) << FRACTION_BITS) + mantissa; /* which may carry */
    memcpy(out, &bits, sizeof bits);
    return true;
}

double weir_double_from_decimal(uint64_t digits, int exponent)
{
    static const double exact[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    size_t places = (size_t)abs(exponent);
    if (digits <= 2 * HIDDEN_BIT && places < WEIR_LENGTH(exact)) {
        double value = (double)(int64_t)digits;
        return exponent <= 0 ? value / exact[places] : value * exact[places];
    }
    double value = 0;
    if (!digits || round_quickly(digits, exponent, &value))
        return value;
    char text[WEIR_NUMBER_TEXT_SIZE];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", digits, exponent);
    return strtod(text, NULL);
}

/* strtod is given no decimal point, since the locale decides what that is. */
static double round_slowly(const weir_numeral *self, size_t first, int64_t exponent)
{
    char text[DECIDING_DIGITS + WEIR_NUMBER_TEXT_SIZE];
    size_t size = 0, i = first, count = weir_numeral_size(self);
    for (; i < count && size < DECIDING_DIGITS; i++)
        text[size++] = (char)('0' + weir_numeral_digit(self, i));
    while (i < count && !weir_numeral_digit(self, i))
        i++;
    text[size++] = i < count ? '1' : '0';
    exponent += (int64_t)(count - first) - (int64_t)size;
    snprintf(text + size, sizeof text - size, "e%" PRId64, exponent);
    return strtod(text, NULL);
}

double weir_numeral_to_double(const weir_numeral *self)
{
    size_t first = 0, count = weir_numeral_size(self);
    while (first < count && !weir_numeral_digit(self, first))
        first++;
    int64_t exponent = self->exponent - (int64_t)self->fraction.size;
    double value;
    if (count - first <= WORD_DIGITS && exponent >= LEAST_POWER && exponent <= GREATEST_POWER) {
        uint64_t digits = 0;
        for (size_t i = first; i < count; i++)
            digits = digits * 10 + (uint64_t)weir_numeral_digit(self, i);
        value = weir_double_from_decimal(digits, (int)exponent);
    } else {
        value = round_slowly(self, first, exponent);
    }
    return self->negative ? -value : value;
}

typedef struct {
    uint64_t digits;
    int exponent;
} decimal;

/* The first 64 bits of the product, made odd if any that matter were dropped. */
static uint64_t multiply_to_odd(weir_uint128 power, uint64_t by)
{
    weir_uint128 product = multiply(power, by);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* The shortest decimal between the halfway points on either side of a positive double. All three
 * are scaled, in quarters, so that the gap holds at least one integer and at most one ten. */
static decimal shortest(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int biased = (int)(bits >> FRACTION_BITS);
    uint64_t fraction = bits % HIDDEN_BIT, mantissa = biased ? fraction + HIDDEN_BIT : fraction;
    int binary = WEIR_MAX(biased, 1) - EXPONENT_BIAS - FRACTION_BITS;
    bool lopsided = !fraction && biased > 1, odd = mantissa % 2;

    int exponent = (binary * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    int shift = binary + binary_exponent(-exponent) + 1;
    weir_uint128 power = powers[-exponent - LEAST_POWER];
    power += exponent > 0 || -exponent > LAST_EXACT_POWER;
    uint64_t low = multiply_to_odd(power, (4 * mantissa - 2 + lopsided) << shift) + odd;
    uint64_t exact = multiply_to_odd(power, 4 * mantissa << shift);
    uint64_t high = multiply_to_odd(power, (4 * mantissa + 2) << shift) - odd;

    uint64_t units = exact / 4, tens = units / 10;
    bool down = low <= 40 * tens, up = 40 * tens + 40 <= high;
    if (tens && down != up)
        return (decimal){tens + up, exponent + 1};
    down = low <= 4 * units;
    up = 4 * units + 4 <= high;
    if (down == up)
        up = exact % 4 == 3 || (exact % 4 == 2 && units % 2);
    return (decimal){units + up, exponent};
}

WEIR_INLINE decimal drop_zeros(decimal number, int count, uint64_t power)
{
    if (number.digits % power)
        return number;
    return (decimal){number.digits / power, number.exponent + count};
}

static char *write_scientific(char *at, const char *digits, int count, int exponent)
{
    *at++ = digits[0];
    if (count > 1) {
        *at++ = '.';
        at = mempcpy(at, digits + 1, (size_t)count - 1);
    }
    at = stpcpy(at, exponent < 0 ? "e-" : "e+");
    if (abs(exponent) < 10)
        *at++ = '0';
    return weir_integer_write(at, abs(exponent));
}

char *weir_double_write(char *at, double value)
{
    /* PostgreSQL's choice between the two notations. */
    enum { LEAST_PLAIN = -4, GREATEST_PLAIN = 14, COPIED = 24 };
    if (fabs(value) < 1e15 && value == (double)(int64_t)value)
        return weir_integer_write(at, (int64_t)value);
    if (!isfinite(value))
        return stpcpy(at, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
    *at = '-';
    at += value < 0;

    decimal number = shortest(fabs(value));
    number = drop_zeros(drop_zeros(number, 8, 100000000), 8, 100000000);
    number = drop_zeros(drop_zeros(drop_zeros(number, 4, 10000), 2, 100), 1, 10);
    char digits[WEIR_NUMBER_TEXT_SIZE] = {0};
    int count = (int)(weir_integer_write(digits, (int64_t)number.digits) - digits);
    int exponent = number.exponent + count - 1;
    if (exponent < LEAST_PLAIN || exponent > GREATEST_PLAIN)
        return write_scientific(at, digits, count, exponent);
    /* Copies of a fixed size, which run past what is kept, are the fastest. */
    if (exponent < 0) {
        stpcpy(at, "0.000");
        return (char *)memcpy(at + 1 - exponent, digits, COPIED) + count;
    }
    memcpy(at, digits, COPIED);
    at[exponent + 1] = '.';
    memcpy(at + exponent + 2, digits + exponent + 1, COPIED);
    return at + count + 1;
}
