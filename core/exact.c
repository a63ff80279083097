#include "core/exact.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "core/bignum.h"
#include "core/number.h"

/* Limbs lie between these places. The least product of two doubles is 2^-2148; the greatest is
 * under 2^2048, which leaves eight limbs for weights and carries. */
enum { LOWEST_LIMB = -34, HIGHEST_LIMB = 40, MOST_LIMBS = HIGHEST_LIMB - LOWEST_LIMB + 2 };
enum { INLINE_BITS = 126, SPARE_LIMBS = 4 };
enum { FRACTION_BITS = DBL_MANT_DIG - 1, EXPONENT_BIAS = DBL_MAX_EXP - 1, EXPONENT_MASK = 0x7ff };

/* The values that are not finite are counted, each kind on its own. */
enum { NANS, HIGHS, LOWS, ODDITIES };

/* While there is a spill it holds the whole sum, and `mantissa` is 0. */
typedef struct weir_exact_spill {
    uint64_t oddities[ODDITIES];
    weir_bignum sum;
    int32_t capacity;
    uint64_t limbs[];
} spill;

static size_t spill_size(int32_t capacity)
{
    return sizeof(spill) + (size_t)capacity * sizeof(uint64_t);
}

void weir_exact_clear(weir_exact *self, weir_pool *pool)
{
    if (self->spill)
        weir_pool_free(pool, self->spill, spill_size(self->spill->capacity));
    *self = (weir_exact){0};
}

static void resize(weir_exact *self, weir_pool *pool, int32_t capacity)
{
    size_t size = self->spill ? spill_size(self->spill->capacity) : 0;
    self->spill = weir_pool_resize(pool, self->spill, size, spill_size(capacity));
    self->spill->capacity = capacity;
    self->spill->sum.limbs = self->spill->limbs;
}

static spill *spilled(weir_exact *self, weir_pool *pool)
{
    if (!self->spill) {
        resize(self, pool, SPARE_LIMBS);
        self->spill->sum = weir_bignum_from(self->mantissa, self->exponent, self->spill->limbs);
        self->mantissa = self->exponent = 0;
    }
    return self->spill;
}

static bool any_oddity(const uint64_t oddities[ODDITIES])
{
    return (oddities[NANS] | oddities[HIGHS] | oddities[LOWS]) != 0;
}

/* Gives back the memory that the sum no longer needs. */
static void settle(weir_exact *self, weir_pool *pool)
{
    const spill *held = self->spill;
    weir_exact small = {0};
    if (!any_oddity(held->oddities) &&
        weir_bignum_narrow(&held->sum, &small.mantissa, &small.exponent)) {
        weir_exact_clear(self, pool);
        *self = small;
    } else if (held->capacity > held->sum.count + SPARE_LIMBS) {
        resize(self, pool, held->sum.count + 1);
    }
}

static void add_oddity(weir_exact *self, weir_pool *pool, double value, int64_t times)
{
    int sign = value > 0 ? HIGHS : LOWS;
    spilled(self, pool)->oddities[isnan(value) ? NANS : sign] += (uint64_t)times;
    settle(self, pool);
}

WEIR_INLINE bool shift_up(weir_int128 *value, int32_t shift)
{
    if (weir_bit_length(weir_magnitude(*value)) + shift > INLINE_BITS)
        return false;
    *value = (weir_int128)((weir_uint128)*value << shift);
    return true;
}

/* Fails, and changes nothing, if the sum does not fit. `term` is not 0. */
WEIR_INLINE bool add_inline(weir_exact *self, weir_int128 term, int32_t exponent)
{
    if (WEIR_UNLIKELY(self->spill))
        return false;
    weir_int128 sum = self->mantissa;
    int32_t shift = sum == 0 ? 0 : exponent - self->exponent;
    if (WEIR_LIKELY(shift >= 0) ? !shift_up(&term, shift) : !shift_up(&sum, -shift))
        return false;
    if (__builtin_add_overflow(sum, term, &sum))
        return false;
    self->mantissa = sum;
    self->exponent = exponent - WEIR_MAX(shift, 0);
    return true;
}

static void add_to_spill(weir_exact *self, weir_pool *pool, const weir_bignum *term)
{
    int32_t room = weir_bignum_room_to_add(&spilled(self, pool)->sum, term);
    if (room > self->spill->capacity)
        resize(self, pool, room);
    weir_bignum_add(&self->spill->sum, term);
    settle(self, pool);
}

static void add_bignum(weir_exact *self, weir_pool *pool, const weir_bignum *term)
{
    weir_int128 mantissa;
    int32_t exponent;
    if (term->count == 0 || (!self->spill && weir_bignum_narrow(term, &mantissa, &exponent) &&
                             add_inline(self, mantissa, exponent)))
        return;
    add_to_spill(self, pool, term);
}

/* Not inlined, so that the quick path of weir_exact_add_double needs no stack frame. */
__attribute__((noinline)) static void add_term(weir_exact *self, weir_pool *pool, weir_int128 term,
                                               int32_t exponent)
{
    if (term == 0 || add_inline(self, term, exponent))
        return;
    uint64_t room[3];
    weir_bignum wide = weir_bignum_from(term, exponent, room);
    add_to_spill(self, pool, &wide);
}

static void add_times(weir_exact *self, weir_pool *pool, const weir_bignum *term, int64_t times)
{
    uint64_t factor_room[3], room[MOST_LIMBS];
    weir_bignum scaled = *term;
    if (times == 1 || times == -1) {
        scaled.negative ^= times < 0;
    } else {
        weir_bignum factor = weir_bignum_from(times, 0, factor_room);
        scaled = weir_bignum_multiply(term, &factor, room);
    }
    if (scaled.low + scaled.count > HIGHEST_LIMB)
        add_oddity(self, pool, NAN, times);
    else
        add_bignum(self, pool, &scaled);
}

static void add_product(weir_exact *self, weir_pool *pool, weir_int128 a, weir_int128 b,
                        int32_t exponent, int64_t times)
{
    uint64_t a_room[3], b_room[3], room[6];
    weir_bignum left = weir_bignum_from(a, exponent, a_room);
    weir_bignum right = weir_bignum_from(b, 0, b_room);
    weir_bignum product = weir_bignum_multiply(&left, &right, room);
    add_times(self, pool, &product, times);
}

/* Adds a * b * times * 2^exponent. */
WEIR_INLINE void add_narrow_product(weir_exact *self, weir_pool *pool, int64_t a, int64_t b,
                                    int32_t exponent, int64_t times)
{
    if (WEIR_LIKELY(times == 1 || times == -1))
        add_term(self, pool, (weir_int128)a * b * times, exponent);
    else
        add_product(self, pool, a, b, exponent, times);
}

/* A finite value as an odd mantissa, or 0, and an exponent. */
WEIR_INLINE int64_t split(double value, int32_t *exponent)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int32_t biased = (int32_t)(bits >> FRACTION_BITS) & EXPONENT_MASK;
    uint64_t implied = UINT64_C(1) << FRACTION_BITS;
    uint64_t mantissa = (bits & (implied - 1)) | (biased ? implied : 0);
    int zeros = __builtin_ctzll(mantissa | implied);
    *exponent = WEIR_MAX(biased, 1) - EXPONENT_BIAS - FRACTION_BITS + zeros;
    int64_t sign = -(int64_t)(bits >> 63); /* Signs are unpredictable: no branch. */
    return ((int64_t)(mantissa >> zeros) ^ sign) - sign;
}

void weir_exact_add_double(weir_exact *self, weir_pool *pool, double value, int64_t times)
{
    if (WEIR_UNLIKELY(!isfinite(value))) {
        add_oddity(self, pool, value, times);
        return;
    }
    int32_t exponent;
    weir_int128 term = (weir_int128)split(value, &exponent) * times, sum;
    /* Nearly always, one value joins or leaves a sum that already has places for its last bit. */
    uint32_t shift = (uint32_t)(exponent - self->exponent);
    if (WEIR_LIKELY((uint64_t)times + 1 <= 2 && shift <= INLINE_BITS - DBL_MANT_DIG &&
                    !self->spill &&
                    !__builtin_add_overflow(self->mantissa,
                                            (weir_int128)((weir_uint128)term << shift), &sum)))
        self->mantissa = sum;
    else
        add_term(self, pool, term, exponent);
}

void weir_exact_add_double_product(weir_exact *self, weir_pool *pool, double a, double b,
                                   int64_t times)
{
    if (WEIR_UNLIKELY(!isfinite(a) || !isfinite(b))) {
        add_oddity(self, pool, a * b, times);
        return;
    }
    int32_t a_exponent, b_exponent;
    int64_t left = split(a, &a_exponent), right = split(b, &b_exponent);
    add_narrow_product(self, pool, left, right, a_exponent + b_exponent, times);
}

void weir_exact_add_wide(weir_exact *self, weir_pool *pool, weir_int128 value, int64_t times)
{
    weir_exact_add_wide_product(self, pool, value, times, 1);
}

void weir_exact_add_wide_product(weir_exact *self, weir_pool *pool, weir_int128 a, weir_int128 b,
                                 int64_t times)
{
    if (WEIR_LIKELY(a == (int64_t)a && b == (int64_t)b))
        add_narrow_product(self, pool, (int64_t)a, (int64_t)b, 0, times);
    else
        add_product(self, pool, a, b, 0, times);
}

/* A saved sum is empty if it is 0. Otherwise it is a byte of these flags, a signed byte for the
 * place of the first limb, and little-endian words: the oddities if there are any, then the limbs.
 */
enum { SAVED_NEGATIVE = 1, SAVED_ODDITIES = 2, SAVED_HEAD = 2, WORD = sizeof(uint64_t) };

typedef struct {
    uint64_t oddities[ODDITIES];
    weir_bignum sum;
    uint64_t limbs[MOST_LIMBS];
} loaded;

static char *put_words(char *at, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t word = htole64(words[i]);
        at = mempcpy(at, &word, WORD);
    }
    return at;
}

static void get_words(const char *at, uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        memcpy(&words[i], at + i * WORD, WORD);
        words[i] = le64toh(words[i]);
    }
}

weir_text weir_exact_save(const weir_exact *self, weir_arena *arena)
{
    uint64_t room[3];
    const spill *held = self->spill;
    weir_bignum sum = held ? held->sum : weir_bignum_from(self->mantissa, self->exponent, room);
    bool odd = held && any_oddity(held->oddities);
    if (sum.count == 0 && !odd)
        return (weir_text){"", 0};

    size_t size = SAVED_HEAD + (size_t)(sum.count + (odd ? ODDITIES : 0)) * WORD;
    char *bytes = weir_arena_take(arena, size), *at = bytes + SAVED_HEAD;
    bytes[0] = (char)((sum.negative ? SAVED_NEGATIVE : 0) | (odd ? SAVED_ODDITIES : 0));
    bytes[1] = (char)sum.low;
    if (odd)
        at = put_words(at, held->oddities, ODDITIES);
    put_words(at, sum.limbs, (size_t)sum.count);
    return (weir_text){bytes, size};
}

static bool load(weir_text saved, loaded *out)
{
    memset(out->oddities, 0, sizeof out->oddities);
    out->sum = (weir_bignum){.limbs = out->limbs};
    if (saved.size == 0)
        return true;
    if (saved.size < SAVED_HEAD + WORD || (saved.size - SAVED_HEAD) % WORD != 0)
        return false;
    unsigned flags = (unsigned char)saved.bytes[0];
    int32_t low = ((unsigned char)saved.bytes[1] ^ 0x80) - 0x80;
    size_t words = (saved.size - SAVED_HEAD) / WORD, odd = flags & SAVED_ODDITIES ? ODDITIES : 0;
    if (flags > (SAVED_NEGATIVE | SAVED_ODDITIES) || words < odd || words - odd > MOST_LIMBS)
        return false;
    int32_t count = (int32_t)(words - odd);
    get_words(saved.bytes + SAVED_HEAD, out->oddities, odd);
    get_words(saved.bytes + SAVED_HEAD + odd * WORD, out->limbs, (size_t)count);
    out->sum = (weir_bignum){out->limbs, low, count, flags & SAVED_NEGATIVE};
    if (odd && !any_oddity(out->oddities))
        return false;
    if (count == 0)
        return low == 0 && !out->sum.negative;
    return low >= LOWEST_LIMB && low + count <= HIGHEST_LIMB + 1 && out->limbs[0] != 0 &&
           out->limbs[count - 1] != 0;
}

static bool load_finite(weir_text saved, loaded *out)
{
    return load(saved, out) && !any_oddity(out->oddities);
}

void weir_exact_add_saved(weir_exact *self, weir_pool *pool, weir_text saved, int64_t times)
{
    loaded term;
    if (!load(saved, &term)) {
        add_oddity(self, pool, NAN, times);
        return;
    }
    if (any_oddity(term.oddities)) {
        for (int kind = 0; kind < ODDITIES; kind++)
            spilled(self, pool)->oddities[kind] += term.oddities[kind] * (uint64_t)times;
        settle(self, pool);
    }
    add_times(self, pool, &term.sum, times);
}

WEIR_INLINE double rounded(weir_uint128 magnitude, int32_t exponent, bool negative)
{
    /* To 63 bits, the last of which stands for all that were dropped. */
    int excess = WEIR_MAX(weir_bit_length(magnitude) - 63, 0);
    weir_uint128 kept = magnitude >> excess;
    int64_t leading = (int64_t)kept | (kept << excess != magnitude);
    leading = negative ? -leading : leading;
    exponent += excess;
    if (WEIR_UNLIKELY(exponent <= -EXPONENT_BIAS || exponent > EXPONENT_BIAS))
        return (double)ldexpl((long double)leading, exponent); /* Still only one rounding. */

    uint64_t bits = (uint64_t)(exponent + EXPONENT_BIAS) << FRACTION_BITS;
    double power;
    memcpy(&power, &bits, sizeof power);
    return (double)leading * power;
}

double weir_exact_to_double(const weir_exact *self)
{
    const spill *held = self->spill;
    if (WEIR_LIKELY(!held))
        return rounded(weir_magnitude(self->mantissa), self->exponent, self->mantissa < 0);
    if (held->oddities[NANS] || (held->oddities[HIGHS] && held->oddities[LOWS]))
        return NAN;
    if (any_oddity(held->oddities))
        return held->oddities[HIGHS] ? INFINITY : -INFINITY;
    int32_t exponent;
    weir_uint128 leading = weir_bignum_leading(&held->sum, &exponent);
    return rounded(leading, exponent, held->sum.negative);
}

bool weir_exact_quotient(weir_text saved, unsigned places, int64_t divisor, weir_int128 *out)
{
    WEIR_ASSERT(places <= WEIR_DECIMAL_DIGITS && divisor > 0);
    loaded value;
    if (!load_finite(saved, &value) || value.sum.low < 0)
        return false;
    uint64_t power_room[3], room[MOST_LIMBS + 3];
    weir_bignum power = weir_bignum_from(weir_power_of_ten(places), 0, power_room);
    weir_bignum scaled = weir_bignum_multiply(&value.sum, &power, room);
    weir_uint128 magnitude;
    if (!weir_bignum_divide(&scaled, (uint64_t)divisor, &magnitude) ||
        magnitude >= (weir_uint128)weir_power_of_ten(WEIR_DECIMAL_DIGITS))
        return false;
    *out = scaled.negative ? -(weir_int128)magnitude : (weir_int128)magnitude;
    return true;
}

long double weir_exact_comoment(int64_t count, weir_text sum_x, weir_text sum_y, weir_text sum_xy)
{
    loaded x, y, xy;
    if (!load_finite(sum_x, &x) || !load_finite(sum_y, &y) || !load_finite(sum_xy, &xy))
        return NAN;
    uint64_t count_room[3], total_room[2 * MOST_LIMBS], cross_room[2 * MOST_LIMBS];
    weir_bignum factor = weir_bignum_from(count, 0, count_room);
    weir_bignum total = weir_bignum_multiply(&xy.sum, &factor, total_room);
    x.sum.negative = !x.sum.negative;
    weir_bignum cross = weir_bignum_multiply(&x.sum, &y.sum, cross_room);
    weir_bignum_add(&total, &cross);
    if (total.count == 0)
        return 0;
    int32_t exponent;
    long double leading = (long double)weir_bignum_leading(&total, &exponent);
    return ldexpl(total.negative ? -leading : leading, exponent);
}
