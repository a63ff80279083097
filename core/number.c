#include "core/number.h"

/* Past any size of text, so that a longer exponent can stop here and still mean the same. */
#define FAR_EXPONENT (INT64_C(1) << 48)

enum { EIGHT_DIGITS = 100000000 };

const uint64_t weir_word_powers_of_ten[20] = {
    1U,
    10U,
    100U,
    1000U,
    10000U,
    100000U,
    1000000U,
    10000000U,
    100000000U,
    1000000000U,
    10000000000U,
    100000000000U,
    1000000000000U,
    10000000000000U,
    100000000000000U,
    1000000000000000U,
    10000000000000000U,
    100000000000000000U,
    1000000000000000000U,
    10000000000000000000U,
};

weir_int128 weir_power_of_ten(unsigned exponent)
{
    enum { LAST = WEIR_LENGTH(weir_word_powers_of_ten) - 1 };
    WEIR_ASSERT(exponent <= 2 * LAST);
    if (exponent <= LAST)
        return weir_word_powers_of_ten[exponent];
    return (weir_int128)weir_word_powers_of_ten[LAST] * weir_word_powers_of_ten[exponent - LAST];
}

static int64_t take_exponent(weir_cursor *cursor)
{
    weir_cursor ahead = *cursor;
    if (!weir_cursor_take(&ahead, 'e') && !weir_cursor_take(&ahead, 'E'))
        return 0;
    bool negative = weir_cursor_sign(&ahead) < 0;
    weir_text digits = weir_cursor_run(&ahead, weir_is_digit);
    if (digits.size)
        *cursor = ahead;
    int64_t exponent = 0;
    for (size_t i = 0; i < digits.size && exponent < FAR_EXPONENT; i++)
        exponent = exponent * 10 + (digits.bytes[i] - '0');
    return negative ? -exponent : exponent;
}

bool weir_numeral_take(weir_cursor *cursor, weir_numeral *out)
{
    weir_cursor ahead = *cursor;
    *out = (weir_numeral){.negative = weir_cursor_sign(&ahead) < 0};
    out->whole = weir_cursor_run(&ahead, weir_is_digit);
    if (weir_cursor_take(&ahead, '.'))
        out->fraction = weir_cursor_run(&ahead, weir_is_digit);
    if (!out->whole.size && !out->fraction.size)
        return false;
    out->exponent = take_exponent(&ahead);
    *cursor = ahead;
    return true;
}

bool weir_numeral_read(weir_text text, weir_numeral *out)
{
    weir_cursor cursor = weir_cursor_on(text);
    return weir_numeral_take(&cursor, out) && weir_cursor_done(&cursor);
}

bool weir_numeral_scale(const weir_numeral *self, int places, weir_int128 *out, weir_rest *rest)
{
    const weir_int128 last_to_extend = weir_power_of_ten(WEIR_DECIMAL_DIGITS - 1) - 1;
    int64_t count = (int64_t)weir_numeral_size(self);
    int64_t kept = (int64_t)self->whole.size + self->exponent + places;
    weir_int128 value = 0;
    for (int64_t i = 0; i < kept && (i < count || value); i++) {
        if (value > last_to_extend)
            return false;
        value = value * 10 + (i < count ? weir_numeral_digit(self, (size_t)i) : 0);
    }
    *rest = WEIR_REST_NONE;
    for (int64_t i = WEIR_MAX(kept, 0); i < count && !*rest; i++) {
        int digit = weir_numeral_digit(self, (size_t)i);
        if (digit)
            *rest = i == kept && digit >= 5 ? WEIR_REST_HALF_OR_MORE : WEIR_REST_UNDER_HALF;
    }
    *out = self->negative ? -value : value;
    return true;
}

WEIR_INLINE char *write_eight(char *at, uint32_t value)
{
    uint64_t digits = weir_eight_digits(value) + WEIR_EIGHT_ZEROS;
    return mempcpy(at, &digits, sizeof digits);
}

WEIR_INLINE char *write_up_to_eight(char *at, uint32_t value)
{
    uint64_t digits = weir_eight_digits(value);
    int zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    digits = (digits + WEIR_EIGHT_ZEROS) >> 8 * zeros;
    return (char *)mempcpy(at, &digits, sizeof digits) - zeros;
}

char *weir_integer_write(char *at, int64_t value)
{
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    if (value < 0)
        *at++ = '-';
    if (size < EIGHT_DIGITS)
        return write_up_to_eight(at, (uint32_t)size);
    uint64_t high = size / EIGHT_DIGITS;
    if (high < EIGHT_DIGITS)
        at = write_up_to_eight(at, (uint32_t)high);
    else
        at = write_eight(write_up_to_eight(at, high / EIGHT_DIGITS), high % EIGHT_DIGITS);
    return write_eight(at, size % EIGHT_DIGITS);
}

static char *write_wide(char *at, weir_uint128 value)
{
    if (value <= INT64_MAX)
        return weir_integer_write(at, (int64_t)value);
    return write_eight(write_wide(at, value / EIGHT_DIGITS), (uint32_t)(value % EIGHT_DIGITS));
}

char *weir_decimal_write(char *at, weir_int128 value, unsigned scale)
{
    char digits[WEIR_NUMBER_TEXT_SIZE];
    weir_uint128 size = value < 0 ? -(weir_uint128)value : (weir_uint128)value;
    size_t count = (size_t)(write_wide(digits, size) - digits);
    size_t whole = count > scale ? count - scale : 0;
    if (value < 0)
        *at++ = '-';
    at = whole ? mempcpy(at, digits, whole) : mempcpy(at, "0", 1);
    if (!scale)
        return at;
    *at++ = '.';
    for (size_t i = count; i < scale; i++)
        *at++ = '0';
    return mempcpy(at, digits + whole, count - whole);
}
