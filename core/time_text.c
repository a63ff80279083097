#include "core/time_text.h"

#include "core/number.h"
#include "core/time_parts.h"

enum { LAST_YEAR = 9999, US_CENTRAL_OFFSET_S = -6 * 3600 };

static bool take_year(weir_cursor *cursor, weir_date *date)
{
    return weir_cursor_number(cursor, 4, 4, &date->year);
}

static bool take_day(weir_cursor *cursor, weir_date *date)
{
    if (!weir_cursor_number(cursor, 1, 2, &date->day) || weir_is_digit(weir_cursor_peek(cursor)))
        return false;
    if (weir_is_letter(weir_cursor_peek(cursor)))
        (void)(weir_cursor_word(cursor, "st") || weir_cursor_word(cursor, "nd") ||
               weir_cursor_word(cursor, "rd") || weir_cursor_word(cursor, "th"));
    return true;
}

static bool parts_date(char byte)
{
    return byte == '-' || byte == '/' || byte == '.' || byte == ',' || byte == ' ';
}

/* What stands between the parts of a date, if anything. Always true, to go in a chain of &&. */
static bool take_gap(weir_cursor *cursor)
{
    weir_cursor_run(cursor, parts_date);
    return true;
}

/* 2024-05-01, 2024/5/1, 2024-May-01 or 20240501. */
static bool take_year_first(weir_cursor *cursor, weir_date *date)
{
    if (!take_year(cursor, date))
        return false;
    if (weir_cursor_number(cursor, 2, 2, &date->month))
        return weir_cursor_number(cursor, 2, 2, &date->day);
    char gap = weir_cursor_peek(cursor);
    return parts_date(gap) && weir_cursor_take(cursor, gap) &&
           (weir_cursor_number(cursor, 1, 2, &date->month) ||
            weir_take_month(cursor, &date->month)) &&
           weir_cursor_take(cursor, gap) && take_day(cursor, date);
}

/* 27-DEC-2005, or 27th December 2005. */
static bool take_day_first(weir_cursor *cursor, weir_date *date)
{
    return take_day(cursor, date) && take_gap(cursor) && weir_take_month(cursor, &date->month) &&
           take_gap(cursor) && take_year(cursor, date);
}

/* Newer libraries put a narrow no-break space before AM and PM. */
static bool take_half_day(weir_cursor *cursor, int *hour)
{
    static const char narrow_space[] = "\xe2\x80\xaf";
    weir_cursor ahead = *cursor;
    weir_cursor_spaces(&ahead);
    if (ahead.end - ahead.at > 3 && memcmp(ahead.at, narrow_space, 3) == 0)
        ahead.at += 3;
    if (!weir_take_half_day(&ahead, hour))
        return false;
    *cursor = ahead;
    return true;
}

/* 14:30, 14:30:32.021, 2:30 PM or 2 PM; and 143032, if it may be `compact`. */
static bool take_clock(weir_cursor *cursor, bool compact, weir_time_fields *out)
{
    if (!weir_cursor_number(cursor, 1, 2, &out->hour))
        return false;
    bool minutes = false, seconds = false;
    if (weir_cursor_take(cursor, ':')) {
        minutes = weir_cursor_number(cursor, 2, 2, &out->minute);
        seconds = weir_cursor_take(cursor, ':');
        if (!minutes || (seconds && !weir_cursor_number(cursor, 2, 2, &out->second)))
            return false;
    } else if (compact) {
        minutes = weir_cursor_number(cursor, 2, 2, &out->minute);
        seconds = weir_cursor_number(cursor, 2, 2, &out->second);
    }
    if (seconds && (weir_cursor_take(cursor, '.') || weir_cursor_take(cursor, ',')) &&
        !weir_take_fraction(cursor, &out->fraction_ns))
        return false;
    return take_half_day(cursor, &out->hour) || minutes;
}

static void take_zone(weir_cursor *cursor, weir_time_fields *out)
{
    weir_cursor_spaces(cursor);
    if (!weir_cursor_done(cursor))
        out->has_offset = weir_take_offset(cursor, &out->offset_s);
}

/* A name that only repeats the offset before it: `+0100 CET`, `(CET)` or `[Europe/Paris]`. */
static bool is_zone_remark(weir_cursor cursor)
{
    weir_cursor_spaces(&cursor);
    char close = weir_cursor_take(&cursor, '(') ? ')' : weir_cursor_take(&cursor, '[') ? ']' : '\0';
    if (close)
        return !weir_cursor_done(&cursor) && cursor.end[-1] == close;
    return weir_cursor_run(&cursor, weir_is_letter).size >= 3 && weir_cursor_done(&cursor);
}

/* What follows a whole date. */
static bool read_after_date(weir_cursor cursor, bool is_mail, weir_time_fields *out)
{
    if (weir_cursor_done(&cursor))
        return true;
    bool iso = weir_cursor_take(&cursor, 'T') || weir_cursor_take(&cursor, 't');
    if (!iso && !weir_cursor_take(&cursor, ':') && !weir_cursor_take(&cursor, '_')) {
        weir_cursor_take(&cursor, ',');
        if (!weir_cursor_spaces(&cursor))
            return false;
        if (weir_cursor_word(&cursor, "at"))
            weir_cursor_spaces(&cursor);
    }
    if (!take_clock(&cursor, iso, out))
        return false;
    take_zone(&cursor, out);
    if (is_mail && !out->has_offset && weir_cursor_word(&cursor, "CST")) { /* as RFC 2822 says */
        out->has_offset = true;
        out->offset_s = US_CENTRAL_OFFSET_S;
    }
    return weir_cursor_done(&cursor) || (out->has_offset && is_zone_remark(cursor));
}

/* What follows the month in `December 27, 2005 14:30` or in `Dec 27 14:30:32 UTC 2005`. */
static bool read_after_month(weir_cursor cursor, weir_time_fields *out)
{
    if (!(take_gap(&cursor) && take_day(&cursor, &out->date) && take_gap(&cursor)))
        return false;
    if (take_year(&cursor, &out->date))
        return read_after_date(cursor, false, out);
    if (!take_clock(&cursor, false, out))
        return false;
    take_zone(&cursor, out);
    weir_cursor_spaces(&cursor);
    if (!take_year(&cursor, &out->date))
        return false;
    if (!out->has_offset)
        take_zone(&cursor, out);
    return weir_cursor_done(&cursor);
}

bool weir_moment_read(weir_text text, weir_time_fields *out)
{
    *out = (weir_time_fields){0};
    if (text.size > 2 && text.bytes[0] == '[' && text.bytes[text.size - 1] == ']')
        text = (weir_text){text.bytes + 1, text.size - 2}; /* as web servers log it */
    weir_cursor cursor = weir_cursor_on(text);
    bool is_mail = false;
    if (weir_take_weekday(&cursor)) {
        is_mail = weir_cursor_peek(&cursor) == ',';
        take_gap(&cursor);
    }
    if (weir_take_month(&cursor, &out->date.month))
        return read_after_month(cursor, out);
    weir_cursor start = cursor;
    if (take_year_first(&cursor, &out->date))
        return read_after_date(cursor, false, out);
    return take_day_first(&start, &out->date) && read_after_date(start, is_mail, out);
}

bool weir_clock_read(weir_text text, weir_time_fields *out)
{
    *out = (weir_time_fields){0};
    weir_cursor cursor = weir_cursor_on(text);
    return take_clock(&cursor, false, out) && weir_cursor_done(&cursor);
}

static bool date_exists(weir_date date)
{
    return date.year >= 1 && date.year <= LAST_YEAR && date.month >= 1 && date.month <= 12 &&
           date.day >= 1 && date.day <= weir_days_in_month(date.year, date.month);
}

const char *weir_time_fields_value(const weir_time_fields *fields, weir_type_kind kind,
                                   const weir_zone *zone, int64_t *out)
{
    /* As in PostgreSQL, 24:00:00 and a leap second run on into what follows. */
    int64_t clock_ns = fields->hour * WEIR_HOUR + fields->minute * WEIR_MINUTE +
                       fields->second * WEIR_SECOND + fields->fraction_ns;
    if (fields->minute > 59 || fields->second > 60 || (fields->hour > 23 && clock_ns > WEIR_DAY))
        return "there is no such time of day";
    if (kind == WEIR_TYPE_TIME) {
        *out = WEIR_MIN(clock_ns, WEIR_DAY);
        return NULL;
    }
    if (!date_exists(fields->date))
        return "there is no such day";
    int64_t days = weir_date_to_days(fields->date);
    if (kind == WEIR_TYPE_DATE) {
        *out = days;
        return NULL;
    }
    weir_time midnight;
    if (__builtin_mul_overflow(days, WEIR_DAY, &midnight))
        return WEIR_TIMESTAMP_OUT_OF_RANGE;
    weir_time local = weir_time_add(midnight, clock_ns);
    *out = fields->has_offset ? weir_time_add(local, -fields->offset_s * WEIR_SECOND)
                              : weir_zone_from_local(zone, local);
    return *out < WEIR_TIMESTAMP_FIRST || *out > WEIR_TIMESTAMP_LAST ? WEIR_TIMESTAMP_OUT_OF_RANGE
                                                                     : NULL;
}

static char *write_pair(char *at, char before, unsigned value)
{
    at[0] = before;
    at[1] = (char)('0' + value / 10);
    at[2] = (char)('0' + value % 10);
    return at + 3;
}

char *weir_date_write(char *at, int64_t days)
{
    weir_date date = weir_date_from_days(days);
    for (int least = 1000; date.year >= 0 && date.year < least && least > 1; least /= 10)
        *at++ = '0';
    at = weir_integer_write(at, date.year);
    return write_pair(write_pair(at, '-', (unsigned)date.month), '-', (unsigned)date.day);
}

char *weir_clock_write(char *at, int64_t since_midnight_ns)
{
    uint32_t seconds = (uint32_t)((uint64_t)since_midnight_ns / WEIR_SECOND);
    uint32_t fraction = (uint32_t)((uint64_t)since_midnight_ns % WEIR_SECOND);
    /* The places that are 0 in this number take the colons. */
    uint32_t spread = seconds / 3600 % 100 * 1000000 + seconds / 60 % 60 * 1000 + seconds % 60;
    uint64_t text;
    memcpy(&text, "00:00:00", sizeof text);
    text += weir_eight_digits(spread);
    at = mempcpy(at, &text, sizeof text);
    if (!fraction)
        return at;
    at[0] = '.';
    at[1] = (char)('0' + fraction / 100000000);
    text = weir_eight_digits(fraction % 100000000) + WEIR_EIGHT_ZEROS;
    memcpy(at + 2, &text, sizeof text);
    return at + (fraction % 1000 ? 10 : fraction % 1000000 ? 7 : 4);
}

char *weir_timestamp_write(char *at, weir_time time)
{
    at = weir_date_write(at, weir_floor_divide(time, WEIR_DAY));
    *at++ = 'T';
    at = weir_clock_write(at, weir_time_of_day(time));
    *at++ = 'Z';
    return at;
}
