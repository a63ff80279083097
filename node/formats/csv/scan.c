#include "node/formats/csv/scan.h"

#include <string.h>

#include "node/formats/bytes/simd.h"

enum { BLOCK = 64, BLOCKS_AT_ONCE = 32 };

/* A bit for each byte of a block. */
typedef struct {
    uint64_t separators; /* delimiters and line ends */
    uint64_t line_ends, quotes, high;
    uint64_t has_quotes, has_high; /* not 0 if those are not, and quicker to work out */
} masks;

/* What one block leaves for the next, each in the lowest bit. */
typedef struct {
    uint64_t inside, after_break, after_close;
} carry;

/* Each bit becomes the parity of those up to it: 1 from an opening quote to before its close. */
WEIR_INLINE uint64_t running_parity(uint64_t bits)
{
    bits ^= bits << 1;
    bits ^= bits << 2;
    bits ^= bits << 4;
    bits ^= bits << 8;
    bits ^= bits << 16;
    return bits ^ bits << 32;
}

/* Drops the delimiters that are in quotes, and returns the bytes that the scan must stop at. A
 * doubled quote passes as a close that an opening follows. */
WEIR_INLINE uint64_t apply_quotes(masks *block, uint64_t breaks, carry *last, uint64_t *doubled)
{
    uint64_t inside = running_parity(block->quotes) ^ -last->inside;
    uint64_t opens = block->quotes & inside, closes = block->quotes & ~inside;
    uint64_t surprises = (opens & ~(breaks << 1 | last->after_break)) |
                         ((closes << 1 | last->after_close) & ~breaks) |
                         (block->line_ends & inside);
    *doubled = opens & (closes << 1 | last->after_close);
    block->separators &= ~inside;
    last->inside = inside >> 63;
    last->after_close = closes >> 63;
    return surprises;
}

/* Notes which mark the lowest of `line_ends` is, and clears it. With none it writes rubbish. */
WEIR_INLINE uint64_t list_end(uint32_t *out, size_t first_mark, uint64_t marks, uint64_t line_ends)
{
    *out =
        (uint32_t)first_mark + (uint32_t)__builtin_popcountll(marks & ~line_ends & (line_ends - 1));
    return line_ends & (line_ends - 1);
}

typedef masks classifier(weir_csv_dialect dialect, const char *block);
/* Writes the place of each set bit, and may scribble on 8 entries more. */
typedef void lister(uint32_t *out, uint32_t base, uint64_t bits);

/* Where fields and lines end in a block. */
typedef struct {
    uint64_t marks, line_ends;
} found;

/* Takes whole blocks while they have no quote, as most do, and returns how many. */
WEIR_INLINE size_t find_plain(weir_csv_scan *self, weir_csv_dialect dialect, weir_text text,
                              carry *last, found *out, classifier *classify)
{
    uint64_t high = 0;
    size_t count = 0;
    if (last->inside | last->after_close)
        return 0;
    for (; count < text.size / BLOCK; count++) {
        masks block = classify(dialect, text.bytes + count * BLOCK);
        if (block.has_quotes)
            break;
        high |= block.has_high;
        out[count] = (found){block.separators, block.line_ends};
    }
    self->has_high_bytes |= high != 0;
    if (count > 0)
        last->after_break = out[count - 1].marks >> 63;
    return count;
}

/* Returns how many blocks it has filled in. */
WEIR_INLINE size_t find(weir_csv_scan *self, weir_csv_dialect dialect, weir_text text, carry *last,
                        found *out, classifier *classify)
{
    uint64_t surprises = 0, high = 0;
    size_t count = find_plain(self, dialect, text, last, out, classify);
    for (size_t at = count * BLOCK; at < text.size && !surprises; at += BLOCK) {
        masks block = classify(dialect, text.bytes + at);
        uint64_t valid =
            text.size - at < BLOCK ? (UINT64_C(1) << (text.size - at)) - 1 : UINT64_MAX;
        uint64_t breaks = block.separators | block.quotes;
        high |= block.high & valid;
        if (block.quotes | last->inside | last->after_close) {
            uint64_t doubled;
            surprises = apply_quotes(&block, breaks, last, &doubled) & valid;
            self->has_quotes |= (block.quotes & valid) != 0;
            self->has_doubled_quotes |= (doubled & valid) != 0;
            valid &= ~surprises & (surprises - 1);
        }
        last->after_break = breaks >> 63;
        out[count++] = (found){block.separators & valid, block.line_ends & valid};
    }
    self->stopped = surprises != 0;
    self->has_high_bytes |= high != 0;
    return count;
}

WEIR_INLINE void list_found(weir_csv_scan *self, const found *blocks, size_t count, uint32_t base,
                            lister *list)
{
    uint32_t *marks = self->marks, *ends = self->ends + self->end_count;
    size_t mark_count = self->mark_count;
    for (size_t i = 0; i < count; i++, base += BLOCK) {
        found block = blocks[i];
        list(marks + mark_count, base, block.marks);
        /* Three at a time, whether or not there are so many: a branch on each would be a guess. */
        uint32_t *next = ends;
        ends += __builtin_popcountll(block.line_ends);
        do {
            block.line_ends = list_end(next++, mark_count, block.marks, block.line_ends);
            block.line_ends = list_end(next++, mark_count, block.marks, block.line_ends);
            block.line_ends = list_end(next++, mark_count, block.marks, block.line_ends);
        } while (block.line_ends);
        mark_count += (size_t)__builtin_popcountll(block.marks);
    }
    self->mark_count = mark_count;
    self->end_count = (size_t)(ends - self->ends);
}

/* Finding and listing are separate loops because many hosts turn off speculative store bypass. A
 * load then waits for the address of every store before it, and those depend on the text. */
WEIR_INLINE void scan(weir_csv_scan *self, weir_csv_dialect dialect, const char *bytes,
                      uint32_t from, uint32_t to, classifier *classify, lister *list)
{
    carry last = {.after_break = 1};
    self->end_count = 0;
    self->stopped = false;
    for (uint32_t at = from; at < to && !self->stopped; at += BLOCK * BLOCKS_AT_ONCE) {
        found blocks[BLOCKS_AT_ONCE];
        weir_text text = {bytes + at, WEIR_MIN(to - at, BLOCK * BLOCKS_AT_ONCE)};
        size_t count = find(self, dialect, text, &last, blocks, classify);
        list_found(self, blocks, count, at, list);
    }
}

#define LOW_BITS UINT64_C(0x0101010101010101)

/* The top bits of a word's eight bytes. */
WEIR_INLINE uint64_t top_bits(uint64_t word)
{
    return (word >> 7 & LOW_BITS) * UINT64_C(0x0102040810204080) >> 56;
}

/* Sets the top bit of each byte that is `byte`. */
WEIR_INLINE uint64_t bytes_equal(uint64_t word, char byte)
{
    word ^= LOW_BITS * (uint8_t)byte;
    return ~(((word & LOW_BITS * 0x7f) + LOW_BITS * 0x7f) | word);
}

WEIR_INLINE masks classify_by_words(weir_csv_dialect dialect, const char *bytes)
{
    masks out = {0};
    for (int at = 0; at < BLOCK; at += 8) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        out.separators |= top_bits(bytes_equal(word, dialect.delimiter)) << at;
        out.line_ends |= top_bits(bytes_equal(word, '\n') | bytes_equal(word, '\r')) << at;
        out.quotes |= top_bits(bytes_equal(word, dialect.quote)) << at;
        out.high |= top_bits(word) << at;
    }
    out.separators |= out.line_ends;
    out.has_quotes = out.quotes;
    out.has_high = out.high;
    return out;
}

WEIR_INLINE void list_by_bits(uint32_t *out, uint32_t base, uint64_t bits)
{
    for (; bits; bits &= bits - 1)
        *out++ = base + (uint32_t)__builtin_ctzll(bits);
}

void weir_csv_scan_portably(weir_csv_scan *self, weir_csv_dialect dialect, const char *bytes,
                            uint32_t from, uint32_t to)
{
    scan(self, dialect, bytes, from, to, classify_by_words, list_by_bits);
}

#ifdef WEIR_AVX2
/* For each value of a byte, which of its bits are set. */
static uint8_t set_bits[256][8];

__attribute__((constructor)) static void list_set_bits(void)
{
    for (int byte = 0; byte < 256; byte++)
        for (int bit = 0, count = 0; bit < 8; bit++)
            if (byte >> bit & 1)
                set_bits[byte][count++] = (uint8_t)bit;
}

WEIR_AVX2 WEIR_INLINE uint64_t mask_of(__m256i low, __m256i high)
{
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high)
                                                     << 32;
}

WEIR_AVX2 WEIR_INLINE __m256i equal(__m256i bytes, char byte)
{
    return _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte));
}

WEIR_AVX2 WEIR_INLINE masks classify_by_vectors(weir_csv_dialect dialect, const char *bytes)
{
    __m256i low = _mm256_loadu_si256((const void *)bytes);
    __m256i high = _mm256_loadu_si256((const void *)(bytes + 32));
    __m256i low_ends = equal(low, '\n') | equal(low, '\r'), low_quotes = equal(low, dialect.quote);
    __m256i high_ends = equal(high, '\n') | equal(high, '\r');
    __m256i high_quotes = equal(high, dialect.quote);
    return (masks){
        .separators = mask_of(low_ends | equal(low, dialect.delimiter),
                              high_ends | equal(high, dialect.delimiter)),
        .line_ends = mask_of(low_ends, high_ends),
        .quotes = mask_of(low_quotes, high_quotes),
        .high = mask_of(low, high),
        .has_quotes = (uint32_t)_mm256_movemask_epi8(low_quotes | high_quotes),
        .has_high = (uint32_t)_mm256_movemask_epi8(low | high),
    };
}

/* Has no branch, so it costs the same however wide the fields are. */
WEIR_AVX2 WEIR_INLINE void list_by_table(uint32_t *out, uint32_t base, uint64_t bits)
{
    __m256i places[8];
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        places[i] =
            _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)set_bits[bits >> 8 * i & 0xff]));
    __m256i first = _mm256_set1_epi32((int)base);
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) {
        uint32_t *at = out + (i ? __builtin_popcountll(bits << (BLOCK - 8 * i)) : 0);
        _mm256_storeu_si256((void *)at, _mm256_add_epi32(first, places[i]));
        first = _mm256_add_epi32(first, _mm256_set1_epi32(8));
    }
}

WEIR_AVX2 static void scan_with_avx2(weir_csv_scan *self, weir_csv_dialect dialect,
                                     const char *bytes, uint32_t from, uint32_t to)
{
    scan(self, dialect, bytes, from, to, classify_by_vectors, list_by_table);
}
#endif

weir_csv_scanner *weir_csv_best_scanner(void)
{
#ifdef WEIR_AVX2
    if (weir_has_avx2())
        return scan_with_avx2;
#endif
    return weir_csv_scan_portably;
}
