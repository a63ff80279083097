#include "core/time.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/number.h"

/* The calendar repeats every era of 400 years. Its years start in March here, which puts the leap
 * day last and makes the lengths of the months a straight line. */
enum { ERA_DAYS = 146097, DAYS_TO_1970 = 719468 };

int64_t weir_date_to_days(weir_date date)
{
    int64_t year = (int64_t)date.year - (date.month <= 2), era = weir_floor_divide(year, 400);
    unsigned year_of_era = (unsigned)(year - era * 400);
    unsigned month = (unsigned)(date.month > 2 ? date.month - 3 : date.month + 9);
    unsigned days = year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + (153 * month + 2) / 5;
    return era * ERA_DAYS + days + date.day - 1 - DAYS_TO_1970;
}

weir_date weir_date_from_days(int64_t days)
{
    days = weir_time_add(days, DAYS_TO_1970);
    int64_t era = weir_floor_divide(days, ERA_DAYS);
    int day = (int)((days % ERA_DAYS + ERA_DAYS) % ERA_DAYS);
    int year = (day - day / 1460 + day / 36524 - day / (ERA_DAYS - 1)) / 365;
    day -= 365 * year + year / 4 - year / 100;
    int month = (5 * day + 2) / 153;
    return (weir_date){.year = (int)(era * 400 + year + (month >= 10)),
                       .month = month < 10 ? month + 3 : month - 9,
                       .day = day - (153 * month + 2) / 5 + 1};
}

int weir_days_in_month(int year, int month)
{
    if (month == 2)
        return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    return 30 + (month + month / 8) % 2;
}

/* From the longest down. Every name but a single letter may take an s. */
static const struct {
    int64_t size_ns;
    const char *names[4];
} units[] = {
    {7 * WEIR_DAY, {"week", "w", "wk"}},
    {WEIR_DAY, {"day", "d"}},
    {WEIR_HOUR, {"hour", "h", "hr"}},
    {WEIR_MINUTE, {"minute", "m", "min"}},
    {WEIR_SECOND, {"second", "s", "sec"}},
    {WEIR_MILLISECOND, {"millisecond", "ms", "msec", "milli"}},
    {WEIR_MICROSECOND, {"microsecond", "us", "usec", "\xc2\xb5s"}},
    {1, {"nanosecond", "ns", "nsec"}},
};

int64_t weir_duration_unit(weir_text name)
{
    bool plural = name.size > 2 && (name.bytes[name.size - 1] | 0x20) == 's';
    weir_text singular = {name.bytes, name.size - plural};
    for (size_t u = 0; u < WEIR_LENGTH(units); u++)
        for (size_t n = 0; n < WEIR_LENGTH(units[u].names) && units[u].names[n]; n++)
            if (weir_text_is(name, units[u].names[n]) || weir_text_is(singular, units[u].names[n]))
                return units[u].size_ns;
    return 0;
}

static bool in_unit_name(char byte)
{
    return weir_is_letter(byte) || (byte & 0x80);
}

/* To the nearest nanosecond. What is too long for any duration stays so, but cannot overflow. */
static weir_int128 times_unit(const weir_numeral *amount, int64_t unit_ns)
{
    enum { PLACES = 18 };
    weir_int128 one = weir_power_of_ten(PLACES), scaled;
    weir_rest rest;
    if (!weir_numeral_scale(amount, PLACES, &scaled, &rest))
        return weir_power_of_ten(WEIR_DECIMAL_DIGITS - 1);
    return scaled / one * unit_ns + (scaled % one * unit_ns + one / 2) / one;
}

/* The `:30` or `:30:15.5` after some hours. */
static bool take_minutes(weir_cursor *cursor, weir_int128 *size_ns)
{
    int minutes;
    weir_numeral seconds;
    if (!weir_cursor_number(cursor, 2, 2, &minutes) || minutes >= 60 ||
        weir_is_digit(weir_cursor_peek(cursor)))
        return false;
    *size_ns += minutes * WEIR_MINUTE;
    if (!weir_cursor_take(cursor, ':'))
        return true;
    if (!weir_is_digit(weir_cursor_peek(cursor)) || !weir_numeral_take(cursor, &seconds))
        return false;
    *size_ns += times_unit(&seconds, WEIR_SECOND);
    return times_unit(&seconds, WEIR_SECOND) <= WEIR_MINUTE;
}

static bool not_a_duration(weir_text text, weir_error *err)
{
    weir_fail(err, "%s is not a duration", weir_quote(text).text);
    return weir_error_hint(err, "write it like '5 seconds', '1.5h' or '1 hour 30 minutes'");
}

static bool unknown_unit(weir_text name, weir_error *err)
{
    static const char *const uneven[] = {"month", "months", "mon", "mons", "year", "years", "y"};
    weir_fail(err, "%s is not a unit of time", weir_quote(name).text);
    for (size_t i = 0; i < WEIR_LENGTH(uneven); i++)
        if (weir_text_is(name, uneven[i]))
            return weir_error_hint(err, "months and years have no fixed length: use days");
    return weir_error_hint(err,
                           "the units are ns, us, ms, seconds, minutes, hours, days and weeks");
}

/* Takes an amount with its unit, and gives its size without its sign. */
static bool take_part(weir_cursor *cursor, weir_text text, weir_int128 *size_ns, weir_error *err)
{
    bool first = cursor->at == text.bytes;
    weir_numeral amount;
    if (!weir_numeral_take(cursor, &amount))
        return not_a_duration(text, err);
    amount.negative = false;
    if (!amount.fraction.size && weir_cursor_take(cursor, ':')) {
        *size_ns = times_unit(&amount, WEIR_HOUR);
        return take_minutes(cursor, size_ns) || not_a_duration(text, err);
    }
    weir_cursor_spaces(cursor);
    weir_text name = weir_cursor_run(cursor, in_unit_name);
    if (!name.size && !(first && weir_cursor_done(cursor)))
        return not_a_duration(text, err);
    int64_t unit_ns = name.size ? weir_duration_unit(name) : WEIR_SECOND;
    *size_ns = times_unit(&amount, unit_ns);
    return unit_ns || unknown_unit(name, err);
}

bool weir_duration_parse(weir_text text, int64_t *duration_ns, weir_error *err)
{
    text = weir_text_trim(text);
    weir_cursor cursor = weir_cursor_on(text);
    weir_int128 total_ns = 0;
    do {
        /* As in PostgreSQL, a sign belongs to its own part. */
        bool negative = weir_cursor_peek(&cursor) == '-';
        weir_int128 size_ns = 0;
        if (!take_part(&cursor, text, &size_ns, err))
            return false;
        total_ns += negative ? -size_ns : size_ns;
        if (total_ns < INT64_MIN || total_ns > INT64_MAX)
            return weir_fail(err, "%s is longer than the longest duration, 292 years",
                             weir_quote(text).text);
        weir_cursor_take(&cursor, ',');
        weir_cursor_spaces(&cursor);
    } while (!weir_cursor_done(&cursor));
    *duration_ns = (int64_t)total_ns;
    return true;
}

weir_duration_spelling weir_duration_name(int64_t duration_ns)
{
    weir_duration_spelling name = {"0 seconds"};
    size_t used = 0;
    for (size_t u = 1; u < WEIR_LENGTH(units); u++) { /* 10 days reads better than in weeks */
        int64_t count = duration_ns / units[u].size_ns;
        duration_ns %= units[u].size_ns;
        if (count)
            used += (size_t)snprintf(name.text + used, sizeof name.text - used,
                                     "%s%" PRId64 " %s%s", used ? " " : "", count,
                                     units[u].names[0], count == 1 || count == -1 ? "" : "s");
    }
    return name;
}
