#include "node/formats/convert.h"

#include "core/number.h"
#include "core/time_parts.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))
enum { MOST_DIGITS = 19, DATE_SIZE = 10, CLOCK_SIZE = 8 };

void weir_verdicts_reject(weir_verdicts *self, size_t row, const char *column,
                          const weir_error *err)
{
    if (!self->reasons)
        self->reasons = WEIR_NEW(self->arena, const char *, self->rows);
    if (!self->reasons[row])
        self->reasons[row] = weir_arena_format(
            self->arena, "%s%s%s%s%s%s", column ? "column \"" : "", column ? column : "",
            column ? "\": " : "", err->message, err->hint[0] ? "; " : "", err->hint);
}

static bool spells_null(weir_text text)
{
    return !text.size ||
           (text.size <= 4 &&
            (weir_text_is(text, "NULL") || weir_text_is(text, "NA") || weir_text_is(text, "N/A")));
}

bool weir_convert_cell(weir_converter *self, weir_text cell, weir_value *out, weir_error *err)
{
    weir_type type = self->field.type;
    weir_text text = type.kind == WEIR_TYPE_TEXT ? cell : weir_text_trim(cell);
    *out = (weir_value){.null = type.kind == WEIR_TYPE_TEXT ? !text.bytes : spells_null(text)};
    if (out->null)
        return true;
    char buffer[WEIR_LONGEST_TIDIED];
    weir_numeral_style style = self->style;
    weir_text plain = text;
    if (self->numeric && !weir_numeral_tidy(&plain, &style, buffer, err))
        return false;
    if (weir_value_parse(type, &self->spelling, plain, out, err)) {
        self->style = style;
        return true;
    }
    if (weir_text_compare(plain, text) != 0)
        weir_error_prefix(err, "%s", weir_quote(text).text);
    return false;
}

static void set_null(weir_column *column, size_t row, const weir_verdicts *verdicts)
{
    if (!column->nulls)
        column->nulls = WEIR_NEW(verdicts->arena, uint8_t, verdicts->rows);
    column->nulls[row] = 1;
}

__attribute__((noinline)) static void convert_slowly(weir_converter *self, weir_text cell,
                                                     size_t row, weir_column *out,
                                                     weir_verdicts *verdicts)
{
    weir_value value = {.null = true};
    weir_error err;
    if (cell.bytes && !weir_convert_cell(self, cell, &value, &err))
        weir_verdicts_reject(verdicts, row, self->field.name, &err);
    if (value.null)
        set_null(out, row, verdicts);
    if (out->storage == WEIR_STORE_WIDE)
        out->wides[row] = value.wide;
    else if (out->storage != WEIR_STORE_TEXT)
        memcpy(out->ints + row, &value.integer, sizeof value.integer);
}

WEIR_INLINE uint64_t load(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Not 0 if any byte is above 9. */
WEIR_INLINE uint64_t beyond_nine(uint64_t word)
{
    return (word | (word + EACH_BYTE(0x76))) & EACH_BYTE(0x80);
}

/* The 1 to 8 digits before `end`, joined in pairs, fours and eights. Anything else sets `wrong`. */
WEIR_INLINE uint64_t up_to_eight(const char *end, size_t count, uint64_t *wrong)
{
    uint64_t word = (load(end - 8) ^ WEIR_EIGHT_ZEROS) & UINT64_MAX << (64 - 8 * count);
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
        uint64_t word = load(cell.bytes + at) ^ EACH_BYTE(mark);
        uint64_t zeros = (word - EACH_BYTE(1)) & ~word & EACH_BYTE(0x80);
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

WEIR_INLINE bool quick_integer(weir_converter *self, uint64_t limit, weir_text cell, int64_t *out)
{
    (void)self;
    fixed number;
    return read_whole(cell, &number) && scale_within(number, 0, limit, out);
}

WEIR_INLINE bool quick_double(weir_converter *self, uint64_t limit, weir_text cell, double *out)
{
    (void)limit;
    fixed number;
    if (!read_fixed(cell, self->style.mark, &number))
        return false;
    double size = weir_double_from_decimal(number.digits, -(int)number.places);
    *out = number.negative ? -size : size;
    return true;
}

WEIR_INLINE bool quick_decimal(weir_converter *self, uint64_t limit, weir_text cell,
                               weir_int128 *out)
{
    fixed number;
    int64_t value;
    if (self->field.type.scale > MOST_DIGITS || !read_fixed(cell, self->style.mark, &number) ||
        !scale_within(number, self->field.type.scale, limit, &value))
        return false;
    *out = value;
    return true;
}

WEIR_INLINE bool quick_epoch(weir_converter *self, uint64_t limit, weir_text cell, int64_t *out)
{
    fixed number;
    return read_fixed(cell, self->style.mark, &number) &&
           scale_within(number, (unsigned)self->epoch_places, limit, out);
}

WEIR_INLINE bool quick_boolean(weir_converter *self, uint64_t limit, weir_text cell, int64_t *out)
{
    (void)self, (void)limit;
    uint64_t word = cell.size < 8 ? load(cell.bytes) << (64 - 8 * cell.size) : 0;
    bool yes = (cell.size == 4) & (word == load("\0\0\0\0true"));
    bool no = (cell.size == 5) & (word == load("\0\0\0false"));
    *out = yes;
    return yes | no;
}

/* Reads 2024-05-01 into `last_days`. Rows mostly have the date of the one before. */
static bool read_new_date(weir_converter *self, const char *bytes)
{
    uint64_t year, month, day;
    if (bytes[4] != '-' || bytes[7] != '-' || !read_digits(bytes + 4, 4, &year) ||
        !read_digits(bytes + 7, 2, &month) || !read_digits(bytes + DATE_SIZE, 2, &day))
        return false;
    weir_time_fields fields = {.date = {(int)year, (int)month, (int)day}};
    if (weir_time_fields_value(&fields, WEIR_TYPE_DATE, NULL, &self->last_days))
        return false;
    memcpy(self->last_date, bytes, DATE_SIZE);
    return true;
}

WEIR_INLINE bool read_date(weir_converter *self, const char *bytes)
{
    return memcmp(bytes, self->last_date, DATE_SIZE) == 0 || read_new_date(self, bytes);
}

WEIR_INLINE bool quick_date(weir_converter *self, uint64_t limit, weir_text cell, int64_t *out)
{
    (void)limit;
    if (cell.size != DATE_SIZE || !read_date(self, cell.bytes))
        return false;
    *out = self->last_days;
    return true;
}

/* Reads all of 14:30:32 or 14:30:32.021, which is at least CLOCK_SIZE long. */
WEIR_INLINE bool read_clock(weir_text text, int64_t *out)
{
    uint64_t word = load(text.bytes) ^ load("00:00:00"), pairs = word * 10 + (word >> 8);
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

WEIR_INLINE bool quick_time(weir_converter *self, uint64_t limit, weir_text cell, int64_t *out)
{
    (void)self, (void)limit;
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

WEIR_INLINE bool quick_timestamp(weir_converter *self, uint64_t limit, weir_text cell, int64_t *out)
{
    if (cell.size <= DATE_SIZE + CLOCK_SIZE || !read_date(self, cell.bytes) ||
        (cell.bytes[DATE_SIZE] != 'T' && cell.bytes[DATE_SIZE] != ' '))
        return false;
    /* Days near the ends of the range are declined, so nothing below can leave it. */
    int64_t most_days = (int64_t)limit / WEIR_DAY - 2, clock_ns;
    weir_text clock = {cell.bytes + DATE_SIZE + 1, cell.size - DATE_SIZE - 1};
    int offset_s = 0;
    bool has_offset = cut_offset(&clock, &offset_s);
    if (self->last_days < -most_days || self->last_days > most_days || clock.size < CLOCK_SIZE ||
        !read_clock(clock, &clock_ns))
        return false;
    *out = self->last_days * WEIR_DAY + clock_ns;
    if (has_offset)
        *out -= offset_s * WEIR_SECOND;
    else if (self->spelling.zone)
        *out = weir_zone_from_local(self->spelling.zone, *out);
    return true;
}

WEIR_INLINE bool quick_text(weir_converter *self, uint64_t limit, weir_text cell, weir_text *out)
{
    (void)self, (void)out;
    return cell.size <= limit;
}

WEIR_INLINE bool quick_nothing(weir_converter *self, uint64_t limit, weir_text cell, int64_t *out)
{
    (void)self, (void)limit, (void)cell, (void)out;
    return false;
}

/* How far from 0 a value may be, or how long a text, and be sure to fit the type. */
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

#define KERNELS(X)     \
    X(integer, ints)   \
    X(double, doubles) \
    X(decimal, wides)  \
    X(epoch, ints)     \
    X(boolean, ints)   \
    X(date, ints)      \
    X(time, ints)      \
    X(timestamp, ints) \
    X(text, texts)     \
    X(nothing, ints)

#define DEFINE_KERNEL(name, member)                                                            \
    static void convert_##name(weir_converter *self, const weir_text *cells, weir_column *out, \
                               weir_verdicts *verdicts)                                        \
    {                                                                                          \
        const uint64_t limit = limit_of(self->field.type);                                     \
        const weir_column column = *out;                                                       \
        for (size_t row = 0, rows = verdicts->rows; row < rows; row++) {                       \
            weir_text cell = cells[row];                                                       \
            if (WEIR_UNLIKELY(!cell.size ||                                                    \
                              !quick_##name(self, limit, cell, &column.member[row])))          \
                convert_slowly(self, cell, row, out, verdicts);                                \
        }                                                                                      \
    }
KERNELS(DEFINE_KERNEL)

static weir_convert_kernel *choose_kernel(weir_type type, const char *format)
{
    if (format)
        return type.kind == WEIR_TYPE_TIMESTAMP && weir_epoch_places(format) >= 0 ? convert_epoch
                                                                                  : convert_nothing;
    switch (type.kind) {
    case WEIR_TYPE_BOOLEAN:
        return convert_boolean;
    case WEIR_TYPE_DOUBLE:
        return convert_double;
    case WEIR_TYPE_DECIMAL:
        return convert_decimal;
    case WEIR_TYPE_TEXT:
        return convert_text;
    case WEIR_TYPE_DATE:
        return convert_date;
    case WEIR_TYPE_TIME:
        return convert_time;
    case WEIR_TYPE_TIMESTAMP:
        return convert_timestamp;
    default:
        return weir_type_is_integer(type) ? convert_integer : convert_nothing;
    }
}

weir_converter weir_converter_for(weir_field field, weir_spelling spelling, char mark)
{
    int epoch_places = weir_epoch_places(spelling.time_format);
    weir_converter self = {.field = field,
                           .spelling = spelling,
                           .style = {.mark = mark, .whole = weir_type_is_integer(field.type)},
                           .kernel = choose_kernel(field.type, spelling.time_format),
                           .numeric = weir_type_is_number(field.type) || epoch_places >= 0,
                           .epoch_places = epoch_places};
    memcpy(self.last_date, "1970-01-01", sizeof self.last_date);
    return self;
}
