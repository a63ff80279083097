#include "node/formats/cells/quick.h"

#include <math.h>

#include "core/number.h"
#include "core/time_parts.h"
#include "node/formats/bytes/simd.h"
#include "node/formats/bytes/words.h"

enum { MOST_DIGITS = 19, DATE_SIZE = 10, CLOCK_SIZE = 8 };

/* Not 0 if any byte is above 9. */
WEIR_INLINE uint64_t beyond_nine(uint64_t word)
{
    return (word | (word + WEIR_EACH_BYTE(0x76))) & WEIR_EACH_BYTE(0x80);
}

/* The 1 to 8 digits before `end`, joined in pairs, fours and eights. Anything else sets `wrong`. */
WEIR_INLINE uint64_t up_to_eight(const char *end, size_t count, uint64_t *wrong)
{
    uint64_t word = (weir_word_at(end - 8) ^ WEIR_EIGHT_ZEROS) & UINT64_MAX << (64 - 8 * count);
    *wrong |= beyond_nine(word);
    word = (word * (10 << 8 | 1) >> 8) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * (100 << 16 | 1) >> 16) & UINT64_C(0x0000ffff0000ffff);
    return word * (UINT64_C(10000) << 32 | 1) >> 32;
}

/* Reads the 1 to 19 digits before `end`. */
WEIR_INLINE bool read_digits(const char *end, size_t count, uint64_t *out)
{
    const uint64_t eight = 100000000;
    uint64_t wrong = 0;
    if (count - 1 < 8)
        *out = up_to_eight(end, count, &wrong);
    else if (count - 1 < 16)
        *out = up_to_eight(end - 8, count - 8, &wrong) * eight + up_to_eight(end, 8, &wrong);
    else if (count - 1 < MOST_DIGITS)
        *out = up_to_eight(end - 16, count - 16, &wrong) * eight * eight +
               up_to_eight(end - 8, 8, &wrong) * eight + up_to_eight(end, 8, &wrong);
    else
        return false;
    return !wrong;
}

/* A number such as -12.50: its digits, and how many of them follow the mark. */
typedef struct {
    uint64_t digits;
    unsigned places;
    bool negative;
} fixed;

WEIR_INLINE bool read_whole(weir_text cell, fixed *out)
{
    out->places = 0;
    out->negative = cell.bytes[0] == '-';
    return read_digits(cell.bytes + cell.size, cell.size - out->negative, &out->digits);
}

/* Where the mark is, or at least the cell's size. */
WEIR_INLINE size_t find_mark(weir_text cell, char mark)
{
    for (size_t at = 0; at < WEIR_MIN(cell.size, (size_t)MOST_DIGITS); at += 8) {
        uint64_t zeros = weir_bytes_below(weir_word_at(cell.bytes + at) ^ WEIR_EACH_BYTE(mark), 1);
        if (zeros)
            return at + (size_t)__builtin_ctzll(zeros) / 8;
    }
    return cell.size;
}

/* Until the column's mark is known, a number that has one is left for the slow way to learn it. */
WEIR_INLINE bool read_fixed(weir_text cell, char mark, fixed *out)
{
    size_t at = mark ? find_mark(cell, mark) : cell.size;
    if (at >= cell.size)
        return read_whole(cell, out);
    uint64_t fraction;
    if (cell.size > MOST_DIGITS + 1 || !read_whole((weir_text){cell.bytes, at}, out) ||
        !read_digits(cell.bytes + cell.size, cell.size - at - 1, &fraction))
        return false;
    out->places = (unsigned)(cell.size - at - 1);
    out->digits = out->digits * weir_word_powers_of_ten[out->places] + fraction;
    return true;
}

/* The number times ten to `places`, if that is whole and no further from 0 than `limit`. */
WEIR_INLINE bool scale_within(fixed number, unsigned places, uint64_t limit, int64_t *out)
{
    uint64_t size;
    if (number.places > places ||
        __builtin_mul_overflow(number.digits, weir_word_powers_of_ten[places - number.places],
                               &size) ||
        size > limit)
        return false;
    *out = (int64_t)((size ^ -(uint64_t)number.negative) + number.negative);
    return true;
}

/* The quick readers. Each takes a cell that is not empty, and may decline it for any reason. */

WEIR_INLINE bool quick_integer(weir_quick *self, weir_text cell, int64_t *out)
{
    fixed number;
    return read_whole(cell, &number) && scale_within(number, 0, self->limit, out);
}

WEIR_INLINE bool quick_double(weir_quick *self, weir_text cell, double *out)
{
    fixed number;
    if (!read_fixed(cell, self->mark, &number))
        return false;
    double size = weir_double_from_decimal(number.digits, -(int)number.places);
    *out = copysign(size, -(int)number.negative);
    return true;
}

WEIR_INLINE bool quick_decimal(weir_quick *self, weir_text cell, weir_int128 *out)
{
    fixed number;
    int64_t value;
    if (self->places > MOST_DIGITS || !read_fixed(cell, self->mark, &number) ||
        !scale_within(number, self->places, self->limit, &value))
        return false;
    *out = value;
    return true;
}

WEIR_INLINE bool quick_epoch(weir_quick *self, weir_text cell, int64_t *out)
{
    fixed number;
    return read_fixed(cell, self->mark, &number) &&
           scale_within(number, self->places, self->limit, out);
}

WEIR_INLINE bool quick_boolean(weir_quick *self, weir_text cell, int64_t *out)
{
    (void)self;
    uint64_t word = cell.size < 8 ? weir_word_at(cell.bytes) << (64 - 8 * cell.size) : 0;
    bool yes = (cell.size == 4) & (word == weir_word_at("\0\0\0\0true"));
    bool no = (cell.size == 5) & (word == weir_word_at("\0\0\0false"));
    *out = yes;
    return yes | no;
}

/* Reads 2024-05-01 into `last_days`. Rows mostly have the date of the one before. */
WEIR_INLINE bool read_new_date(weir_quick *self, const char *bytes)
{
    uint64_t year, month, day;
    if (bytes[4] != '-' || bytes[7] != '-' || !read_digits(bytes + 4, 4, &year) ||
        !read_digits(bytes + 7, 2, &month) || !read_digits(bytes + DATE_SIZE, 2, &day))
        return false;
    weir_time_fields fields = {.date = {(int)year, (int)month, (int)day}};
    int64_t days;
    if (weir_time_fields_value(&fields, WEIR_TYPE_DATE, NULL, &days))
        return false;
    self->last_days = days;
    memcpy(self->last_date, bytes, DATE_SIZE);
    return true;
}

WEIR_INLINE bool read_date(weir_quick *self, const char *bytes)
{
    return memcmp(bytes, self->last_date, DATE_SIZE) == 0 || read_new_date(self, bytes);
}

WEIR_INLINE bool quick_date(weir_quick *self, weir_text cell, int64_t *out)
{
    if (cell.size != DATE_SIZE || !read_date(self, cell.bytes))
        return false;
    *out = self->last_days;
    return true;
}

/* Reads all of 14:30:32 or 14:30:32.021, which is at least CLOCK_SIZE long. */
WEIR_INLINE bool read_clock(weir_text text, int64_t *out)
{
    uint64_t word = weir_word_at(text.bytes) ^ weir_word_at("00:00:00"),
             pairs = word * 10 + (word >> 8);
    int64_t hour = pairs & 0xff, minute = pairs >> 24 & 0xff, second = pairs >> 48 & 0xff;
    if (beyond_nine(word) || (word & UINT64_C(0x0000ff0000ff0000)) || hour > 23 || minute > 59 ||
        second > 59)
        return false;
    *out = (hour * 3600 + minute * 60 + second) * WEIR_SECOND;
    if (text.size == CLOCK_SIZE)
        return true;
    size_t places = text.size - CLOCK_SIZE - 1;
    uint64_t fraction;
    if (text.bytes[CLOCK_SIZE] != '.' || places > 9 ||
        !read_digits(text.bytes + text.size, places, &fraction))
        return false;
    *out += (int64_t)(fraction * weir_word_powers_of_ten[9 - places]);
    return true;
}

WEIR_INLINE bool quick_time(weir_quick *self, weir_text cell, int64_t *out)
{
    (void)self;
    return cell.size >= CLOCK_SIZE && read_clock(cell, out);
}

/* Takes Z or an offset such as +05:30 off the end. */
WEIR_INLINE bool cut_offset(weir_text *clock, int *offset_s)
{
    enum { OFFSET_SIZE = 6 };
    const char *end = clock->bytes + clock->size;
    if (end[-1] == 'Z') {
        clock->size--;
        return true;
    }
    weir_cursor offset = {end - OFFSET_SIZE, end};
    if ((*offset.at != '+' && *offset.at != '-') || !weir_take_offset(&offset, offset_s) ||
        !weir_cursor_done(&offset))
        return false;
    clock->size -= OFFSET_SIZE;
    return true;
}

WEIR_INLINE bool quick_timestamp(weir_quick *self, weir_text cell, int64_t *out)
{
    if (cell.size <= DATE_SIZE + CLOCK_SIZE || !read_date(self, cell.bytes) ||
        (cell.bytes[DATE_SIZE] != 'T' && cell.bytes[DATE_SIZE] != ' '))
        return false;
    /* Days near the ends of the range are declined, so nothing below can leave it. */
    int64_t most_days = (int64_t)self->limit / WEIR_DAY - 2, clock_ns;
    weir_text clock = {cell.bytes + DATE_SIZE + 1, cell.size - DATE_SIZE - 1};
    int offset_s = 0;
    bool has_offset = cut_offset(&clock, &offset_s);
    if (self->last_days < -most_days || self->last_days > most_days || clock.size < CLOCK_SIZE ||
        !read_clock(clock, &clock_ns))
        return false;
    *out = self->last_days * WEIR_DAY + clock_ns;
    if (has_offset)
        *out -= offset_s * WEIR_SECOND;
    else if (self->zone)
        *out = weir_zone_from_local(self->zone, *out);
    return true;
}

WEIR_INLINE bool quick_text(weir_quick *self, weir_text cell, weir_text *out)
{
    (void)out;
    return cell.size <= self->limit;
}

/* Each works on a copy, which its stores cannot alias and which so stays in registers. */
#define DEFINE_KERNEL(name, member)                                                              \
    static size_t run_##name(weir_quick *self, const weir_text *cells, void *values, size_t row, \
                             size_t to)                                                          \
    {                                                                                            \
        weir_quick copy = *self;                                                                 \
        const weir_column out = {.values = values};                                              \
        while (row < to && cells[row].size && quick_##name(&copy, cells[row], &out.member[row])) \
            row++;                                                                               \
        *self = copy;                                                                            \
        return row;                                                                              \
    }
DEFINE_KERNEL(integer, ints)
DEFINE_KERNEL(double, doubles)
DEFINE_KERNEL(decimal, wides)
DEFINE_KERNEL(epoch, ints)
DEFINE_KERNEL(boolean, ints)
DEFINE_KERNEL(date, ints)
DEFINE_KERNEL(time, ints)
DEFINE_KERNEL(timestamp, ints)
DEFINE_KERNEL(text, texts)

#ifdef WEIR_AVX2
/* The last 16 bytes of two cells as digits, with zeros in place of what comes before each. */
WEIR_AVX2 WEIR_INLINE __m256i load_digits(weir_text low, weir_text high)
{
    static const uint64_t window[] = {0, 0, UINT64_MAX, UINT64_MAX};
    const char *masks = (const char *)window;
    __m256i bytes = _mm256_loadu2_m128i((const void *)(high.bytes + high.size - 16),
                                        (const void *)(low.bytes + low.size - 16));
    __m256i mask =
        _mm256_loadu2_m128i((const void *)(masks + high.size), (const void *)(masks + low.size));
    return (bytes ^ _mm256_set1_epi8('0')) & mask;
}

WEIR_AVX2 WEIR_INLINE __m256i join_fours(__m256i digits)
{
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    return _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
}

/* In each lane: what a number is multiplied by, which is below 2^32, and the most that it may be.
 */
typedef struct {
    __m256i scale, limit;
} scaling;

WEIR_AVX2 WEIR_INLINE scaling scaling_of(const weir_quick *self)
{
    uint64_t unit = weir_word_powers_of_ten[self->places];
    return (scaling){_mm256_set1_epi64x((int64_t)unit),
                     _mm256_set1_epi64x((int64_t)(self->limit / unit))};
}

/* Converts four cells, if each is 1 to 16 digits. */
WEIR_AVX2 WEIR_INLINE bool read_four(scaling by, const weir_text *four, int64_t *out)
{
    if (((four[0].size - 1) | (four[1].size - 1) | (four[2].size - 1) | (four[3].size - 1)) >= 16)
        return false;
    __m256i even = load_digits(four[0], four[2]), odd = load_digits(four[1], four[3]);
    __m256i eights = _mm256_madd_epi16(_mm256_packus_epi32(join_fours(even), join_fours(odd)),
                                       _mm256_set1_epi32(1 << 16 | 10000));
    __m256i whole =
        _mm256_mul_epu32(eights, _mm256_set1_epi64x(100000000)) + _mm256_srli_epi64(eights, 32);
    __m256i wrong = _mm256_subs_epu8(_mm256_max_epu8(even, odd), _mm256_set1_epi8(9)) |
                    _mm256_cmpgt_epi64(whole, by.limit);
    if (!_mm256_testz_si256(wrong, wrong))
        return false;
    __m256i high = _mm256_mul_epu32(_mm256_srli_epi64(whole, 32), by.scale);
    _mm256_storeu_si256((void *)out, _mm256_add_epi64(_mm256_mul_epu32(whole, by.scale),
                                                      _mm256_slli_epi64(high, 32)));
    return true;
}

WEIR_AVX2 static size_t run_digits(weir_quick *self, const weir_text *cells, void *values,
                                   size_t row, size_t to)
{
    const scaling by = scaling_of(self);
    while (row + 4 <= to && read_four(by, cells + row, (int64_t *)values + row))
        row += 4;
    return row;
}

WEIR_AVX2 WEIR_INLINE bool read_four_spans(scaling by, weir_spans spans, size_t row,
                                           int64_t *values)
{
    const weir_text four[] = {weir_spans_at(spans, row), weir_spans_at(spans, row + 1),
                              weir_spans_at(spans, row + 2), weir_spans_at(spans, row + 3)};
    return read_four(by, four, values + row);
}

WEIR_AVX2 WEIR_INLINE __m256i load_words(const void *a, const void *b, const void *c, const void *d)
{
    return _mm256_setr_epi64x((int64_t)weir_word_at(a), (int64_t)weir_word_at(b),
                              (int64_t)weir_word_at(c), (int64_t)weir_word_at(d));
}

/* The same for 1 to 8 digits, which take a lane each and half the work. */
WEIR_AVX2 WEIR_INLINE bool read_four_short(scaling by, weir_spans spans, size_t row,
                                           int64_t *values)
{
    const uint32_t *rows = spans.rows + row, *marks = spans.marks;
    const uint32_t *a = marks + rows[0], *b = marks + rows[1], *c = marks + rows[2],
                   *d = marks + rows[3];
    const char *before = spans.bytes - 8;
    __m256i around = load_words(a, b, c, d);
    __m256i words = load_words(before + a[1], before + b[1], before + c[1], before + d[1]);
    /* In the low half of each lane, how many bytes of the word come before the span. */
    __m256i spare = _mm256_add_epi32(_mm256_sub_epi32(around, _mm256_srli_epi64(around, 32)),
                                     _mm256_set1_epi32(9));
    __m256i mask = _mm256_sllv_epi64(_mm256_set1_epi8(-1),
                                     _mm256_slli_epi64(spare & _mm256_set1_epi64x(7), 3));
    __m256i digits = (words ^ _mm256_set1_epi8('0')) & mask, fours = join_fours(digits);
    __m256i whole =
        _mm256_mul_epu32(fours, _mm256_set1_epi64x(10000)) + _mm256_srli_epi64(fours, 32);
    __m256i wrong = _mm256_subs_epu8(digits, _mm256_set1_epi8(9)) |
                    _mm256_cmpgt_epi64(whole, by.limit) |
                    (spare & _mm256_set1_epi64x(UINT32_MAX - 7));
    _mm256_storeu_si256((void *)(values + row), _mm256_mul_epu32(whole, by.scale));
    return _mm256_testz_si256(wrong, wrong);
}

WEIR_AVX2 static size_t run_digit_spans(const weir_quick *self, weir_spans spans, void *values,
                                        size_t count)
{
    const scaling by = scaling_of(self);
    size_t row = 0;
    while (row + 4 <= count && read_four_short(by, spans, row, values))
        row += 4;
    for (; row + 4 <= count; row += 4)
        if (!read_four_spans(by, spans, row, values))
            return row;
    /* The last four overlap those before. */
    return row > 0 && read_four_spans(by, spans, count - 4, values) ? count : row;
}
#endif

static uint64_t limit_of(weir_type type)
{
    if (weir_type_is_integer(type))
        return (uint64_t)weir_integer_greatest(type);
    if (type.kind == WEIR_TYPE_DECIMAL)
        return type.precision < MOST_DIGITS ? weir_word_powers_of_ten[type.precision] - 1
                                            : INT64_MAX;
    if (type.kind == WEIR_TYPE_TEXT)
        return type.length ? type.length : UINT64_MAX;
    return -WEIR_TIMESTAMP_FIRST;
}

static weir_quick_kernel *choose_kernel(weir_type type, const char *format)
{
    if (format)
        return type.kind == WEIR_TYPE_TIMESTAMP && weir_epoch_places(format) >= 0 ? run_epoch
                                                                                  : NULL;
    switch (type.kind) {
    case WEIR_TYPE_BOOLEAN:
        return run_boolean;
    case WEIR_TYPE_DOUBLE:
        return run_double;
    case WEIR_TYPE_DECIMAL:
        return run_decimal;
    case WEIR_TYPE_TEXT:
        return run_text;
    case WEIR_TYPE_DATE:
        return run_date;
    case WEIR_TYPE_TIME:
        return run_time;
    case WEIR_TYPE_TIMESTAMP:
        return run_timestamp;
    default:
        return weir_type_is_integer(type) ? run_integer : NULL;
    }
}

weir_quick weir_quick_for(weir_type type, weir_spelling spelling)
{
    int epoch_places = weir_epoch_places(spelling.time_format);
    weir_quick self = {.kernel = choose_kernel(type, spelling.time_format),
                       .limit = limit_of(type),
                       .places = epoch_places >= 0 ? (unsigned)epoch_places : type.scale,
                       .zone = spelling.zone};
    memcpy(self.last_date, "1970-01-01", sizeof self.last_date);
#ifdef WEIR_AVX2
    if ((self.kernel == run_integer || self.kernel == run_epoch) && weir_has_avx2()) {
        self.vector_kernel = run_digits;
        self.span_kernel = run_digit_spans;
    }
#endif
    return self;
}
