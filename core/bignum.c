#include "core/bignum.h"

#include <string.h>

enum { BITS = WEIR_LIMB_BITS };

static void trim(weir_bignum *self)
{
    while (self->count > 0 && self->limbs[self->count - 1] == 0)
        self->count--;
    if (self->count == 0) {
        *self = (weir_bignum){.limbs = self->limbs};
        return;
    }
    int32_t zeros = 0;
    while (self->limbs[zeros] == 0)
        zeros++;
    if (zeros == 0)
        return;
    self->low += zeros;
    self->count -= zeros;
    for (int32_t i = 0; i < self->count; i++)
        self->limbs[i] = self->limbs[i + zeros];
}

static uint64_t limb_at(const weir_bignum *self, int32_t index)
{
    return index >= 0 && index < self->count ? self->limbs[index] : 0;
}

weir_bignum weir_bignum_from(weir_int128 mantissa, int32_t exponent, uint64_t room[static 3])
{
    weir_uint128 magnitude = weir_magnitude(mantissa);
    int32_t shift = (int32_t)((uint32_t)exponent % BITS);
    weir_uint128 above = magnitude >> (BITS - shift);
    room[0] = (uint64_t)magnitude << shift;
    room[1] = (uint64_t)above;
    room[2] = (uint64_t)(above >> BITS);
    weir_bignum self = {room, (exponent - shift) / BITS, 3, mantissa < 0};
    trim(&self);
    return self;
}

bool weir_bignum_narrow(const weir_bignum *self, weir_int128 *mantissa, int32_t *exponent)
{
    if (self->count == 0) {
        *mantissa = *exponent = 0;
        return true;
    }
    int zeros = __builtin_ctzll(self->limbs[0]);
    if (self->count * BITS - __builtin_clzll(self->limbs[self->count - 1]) - zeros > 126)
        return false;
    weir_uint128 above = (weir_uint128)limb_at(self, 2) << BITS | limb_at(self, 1);
    weir_int128 magnitude = (weir_int128)(above << (BITS - zeros) | self->limbs[0] >> zeros);
    *mantissa = self->negative ? -magnitude : magnitude;
    *exponent = self->low * BITS + zeros;
    return true;
}

weir_uint128 weir_bignum_leading(const weir_bignum *self, int32_t *exponent)
{
    int32_t top = self->count - 1;
    int spare = __builtin_clzll(self->limbs[top]);
    weir_uint128 first = (weir_uint128)self->limbs[top] << BITS | limb_at(self, top - 1);
    weir_uint128 next = (weir_uint128)limb_at(self, top - 2) << spare;
    bool inexact = (uint64_t)next != 0 || self->count > 3;
    *exponent = (self->low + top - 1) * BITS - spare;
    return first << spare | next >> BITS | inexact;
}

int32_t weir_bignum_room_to_add(const weir_bignum *self, const weir_bignum *term)
{
    if (self->count == 0 || term->count == 0)
        return self->count + term->count;
    int32_t high = WEIR_MAX(self->low + self->count, term->low + term->count);
    return high + 1 - WEIR_MIN(self->low, term->low);
}

/* Pads it with zeros, to `count` limbs from `low`. */
static void widen(weir_bignum *self, int32_t low, int32_t count)
{
    int32_t shift = self->low - low;
    if (shift > 0) {
        memmove(self->limbs + shift, self->limbs, (size_t)self->count * sizeof *self->limbs);
        memset(self->limbs, 0, (size_t)shift * sizeof *self->limbs);
    }
    for (int32_t i = shift + self->count; i < count; i++)
        self->limbs[i] = 0;
    self->low = low;
    self->count = count;
}

/* After a subtraction that went below zero. */
static void complement(weir_bignum *self)
{
    bool carry = true;
    for (int32_t i = 0; i < self->count; i++)
        carry = __builtin_add_overflow(~self->limbs[i], (uint64_t)carry, &self->limbs[i]);
    self->negative = !self->negative;
}

void weir_bignum_add(weir_bignum *self, const weir_bignum *term)
{
    if (term->count == 0)
        return;
    if (self->count == 0) {
        memcpy(self->limbs, term->limbs, (size_t)term->count * sizeof *term->limbs);
        *self = (weir_bignum){self->limbs, term->low, term->count, term->negative};
        return;
    }
    widen(self, WEIR_MIN(self->low, term->low), weir_bignum_room_to_add(self, term));
    bool subtract = self->negative != term->negative;
    int32_t offset = term->low - self->low;
    weir_int128 carry = 0;
    for (int32_t i = offset; i < self->count; i++) {
        weir_int128 limb = limb_at(term, i - offset);
        carry += self->limbs[i] + (subtract ? -limb : limb);
        self->limbs[i] = (uint64_t)carry;
        carry >>= BITS;
    }
    if (carry < 0)
        complement(self);
    trim(self);
}

weir_bignum weir_bignum_multiply(const weir_bignum *a, const weir_bignum *b, uint64_t *room)
{
    weir_bignum product = {room, a->low + b->low, a->count + b->count, a->negative != b->negative};
    memset(room, 0, (size_t)product.count * sizeof *room);
    for (int32_t i = 0; i < a->count; i++) {
        weir_uint128 carry = 0;
        for (int32_t j = 0; j < b->count; j++) {
            carry += (weir_uint128)a->limbs[i] * b->limbs[j] + room[i + j];
            room[i + j] = (uint64_t)carry;
            carry >>= BITS;
        }
        room[i + b->count] = (uint64_t)carry;
    }
    trim(&product);
    return product;
}

bool weir_bignum_divide(const weir_bignum *self, uint64_t divisor, weir_uint128 *out)
{
    weir_uint128 quotient = 0, rest = 0;
    for (int32_t place = self->low + self->count - 1; place >= 0; place--) {
        if (quotient >> (BITS - 1))
            return false;
        rest = rest << BITS | limb_at(self, place - self->low);
        quotient = quotient << BITS | rest / divisor;
        rest %= divisor;
    }
    *out = quotient + (2 * rest >= divisor);
    return true;
}
