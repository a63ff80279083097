/* node/formats/bytes/simd.h: vector code that is chosen at run time. WEIR_AVX2 is defined where it
 * can be compiled, and marks a function that may be called only if weir_has_avx2(). */
#pragma once
#include <stdbool.h>

#ifdef __x86_64__
#include <immintrin.h>

#define WEIR_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

static inline bool weir_has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}
#endif
