/* core/bignum.h: binary numbers of any length, with just the arithmetic that exact sums need. A
 * number borrows its limbs, and the caller provides the room. Pure functions. */
#pragma once
#include "core/base.h"

enum { WEIR_LIMB_BITS = 64 };

/* Limb i counts units of two to the 64 * (low + i). Neither the first limb nor the last is 0, and
 * zero has no limbs and no sign, so each value has one form. */
typedef struct {
    uint64_t *limbs;
    int32_t low, count;
    bool negative;
} weir_bignum;

/* `mantissa` times two to the `exponent`. */
weir_bignum weir_bignum_from(weir_int128 mantissa, int32_t exponent, uint64_t room[static 3]);
/* The reverse, if the value has no more than 126 significant bits. */
bool weir_bignum_narrow(const weir_bignum *self, weir_int128 *mantissa, int32_t *exponent);
/* The first 128 bits of a magnitude that is not 0. The last is set if any bit after it is, so
 * rounding them is the same as rounding the whole. */
weir_uint128 weir_bignum_leading(const weir_bignum *self, int32_t *exponent);

/* How many limbs `self` needs room for before `term` is added to it. */
int32_t weir_bignum_room_to_add(const weir_bignum *self, const weir_bignum *term);
void weir_bignum_add(weir_bignum *self, const weir_bignum *term);
/* `room` has as many limbs as both factors together. */
weir_bignum weir_bignum_multiply(const weir_bignum *a, const weir_bignum *b, uint64_t *room);
/* The magnitude of an integer over `divisor`, with halves rounded up, if that fits 127 bits. */
bool weir_bignum_divide(const weir_bignum *self, uint64_t divisor, weir_uint128 *out);

static inline weir_uint128 weir_magnitude(weir_int128 value)
{
    return value < 0 ? -(weir_uint128)value : (weir_uint128)value;
}

/* How many bits a value needs. */
static inline int weir_bit_length(weir_uint128 value)
{
    uint64_t high = (uint64_t)(value >> WEIR_LIMB_BITS), low = (uint64_t)value;
    if (high)
        return 2 * WEIR_LIMB_BITS - __builtin_clzll(high);
    return low ? WEIR_LIMB_BITS - __builtin_clzll(low) : 0;
}
