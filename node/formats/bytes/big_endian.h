/* node/formats/bytes/big_endian.h: numbers of one to eight bytes, the greatest first. Pure
 * functions. */
#pragma once
#include <string.h>

#include "core/base.h"

static inline uint64_t weir_big_unsigned(const char *bytes, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (uint8_t)bytes[i];
    return number;
}

static inline int64_t weir_big_signed(const char *bytes, size_t size)
{
    WEIR_ASSERT(size >= 1 && size <= sizeof(int64_t));
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return (int64_t)((weir_big_unsigned(bytes, size) ^ sign) - sign);
}

/* IEEE 754, of four or eight bytes. */
static inline double weir_big_real(const char *bytes, size_t size)
{
    union {
        uint64_t word;
        double wide;
        float narrow;
    } bits = {weir_big_unsigned(bytes, size)};
    return size == sizeof(float) ? bits.narrow : bits.wide;
}
