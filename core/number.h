/* core/number.h: numbers to and from decimal text, exactly and in no locale. Pure functions. */
#pragma once
#include "core/cursor.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "digits are handled a word at a time");

/* Ten to the power of 0 to 38. */
weir_int128 weir_power_of_ten(unsigned exponent);
/* Those that fit a word. */
extern const uint64_t weir_word_powers_of_ten[20];

/* A number as it was written, such as -12.50e3. */
typedef struct {
    bool negative;
    weir_text whole, fraction; /* digits, of which there is at least one between them */
    int64_t exponent;
} weir_numeral;

static inline size_t weir_numeral_size(const weir_numeral *self)
{
    return self->whole.size + self->fraction.size;
}

/* Counts from the first digit, across the point. */
static inline int weir_numeral_digit(const weir_numeral *self, size_t i)
{
    size_t whole = self->whole.size;
    return (i < whole ? self->whole.bytes[i] : self->fraction.bytes[i - whole]) - '0';
}

/* Takes a numeral, or fails and takes nothing. */
bool weir_numeral_take(weir_cursor *cursor, weir_numeral *out);
/* Reads all of `text`. */
bool weir_numeral_read(weir_text text, weir_numeral *out);

typedef enum { WEIR_REST_NONE, WEIR_REST_UNDER_HALF, WEIR_REST_HALF_OR_MORE } weir_rest;
/* The numeral times ten to `places`, cut toward zero, and what was cut off. Fails if that has more
 * than 38 digits. */
bool weir_numeral_scale(const weir_numeral *self, int places, weir_int128 *out, weir_rest *rest);
/* The nearest double, with ties to even. One that is too large is infinite. */
double weir_numeral_to_double(const weir_numeral *self);
/* The same, for `digits` times ten to `exponent`. */
double weir_double_from_decimal(uint64_t digits, int exponent);

/* These return the end of what they wrote, and may scribble on all of this many bytes. */
enum { WEIR_NUMBER_TEXT_SIZE = 48 };
char *weir_integer_write(char *at, int64_t value);
char *weir_decimal_write(char *at, weir_int128 value, unsigned scale);
/* The shortest text that reads back the same, such as 3, 0.1, 1e+100 or NaN. -0 is written 0. */
char *weir_double_write(char *at, double value);

/* The eight digits of a number below 10^8, as bytes of 0 to 9 in the order of writing. Each step
 * halves the lanes, and divides in all of them at once by multiplying. */
static inline uint64_t weir_eight_digits(uint32_t value)
{
    uint64_t lanes = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t high = (lanes * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    lanes = high | (lanes - 100 * high) << 16;
    high = (lanes * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return high | (lanes - 10 * high) << 8;
}

#define WEIR_EIGHT_ZEROS UINT64_C(0x3030303030303030)
