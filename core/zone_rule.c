#include "core/zone_rule.h"

#include "core/time.h"
#include "core/time_parts.h"

static bool in_brackets(char byte)
{
    return byte != '>';
}

static bool take_name(weir_cursor *cursor)
{
    if (!weir_cursor_take(cursor, '<'))
        return weir_cursor_run(cursor, weir_is_letter).size > 0;
    weir_cursor_run(cursor, in_brackets);
    return weir_cursor_take(cursor, '>');
}

static bool take_clock(weir_cursor *cursor, int *seconds)
{
    bool negative = weir_cursor_sign(cursor) < 0;
    int total = 0;
    for (int unit = 3600, part; unit; unit /= 60) {
        if (!weir_cursor_number(cursor, 1, 3, &part))
            return false;
        total += part * unit;
        if (!weir_cursor_take(cursor, ':'))
            break;
    }
    *seconds = negative ? -total : total;
    return true;
}

static bool take_in_range(weir_cursor *cursor, int least, int most, int *out)
{
    return weir_cursor_number(cursor, 1, 3, out) && *out >= least && *out <= most;
}

static bool take_day(weir_cursor *cursor, weir_zone_change *out)
{
    if (weir_cursor_take(cursor, 'M')) {
        out->counting = WEIR_DAY_OF_MONTH;
        return take_in_range(cursor, 1, 12, &out->month) && weir_cursor_take(cursor, '.') &&
               take_in_range(cursor, 1, 5, &out->week) && weir_cursor_take(cursor, '.') &&
               take_in_range(cursor, 0, 6, &out->day);
    }
    out->counting = weir_cursor_take(cursor, 'J') ? WEIR_DAY_WITHOUT_LEAP : WEIR_DAY_FROM_ZERO;
    return take_in_range(cursor, 0, 365, &out->day);
}

static bool take_change(weir_cursor *cursor, weir_zone_change *out)
{
    out->clock_s = 2 * 3600;
    return weir_cursor_take(cursor, ',') && take_day(cursor, out) &&
           (!weir_cursor_take(cursor, '/') || take_clock(cursor, &out->clock_s));
}

bool weir_zone_rule_read(weir_text text, weir_zone_rule *out)
{
    *out = (weir_zone_rule){0};
    weir_cursor cursor = weir_cursor_on(text);
    int west_s;
    if (!take_name(&cursor) || !take_clock(&cursor, &west_s))
        return false;
    out->standard_s = -west_s;
    if (weir_cursor_done(&cursor))
        return true;
    west_s -= 3600;
    if (!take_name(&cursor) || (weir_cursor_peek(&cursor) != ',' && !take_clock(&cursor, &west_s)))
        return false;
    out->has_summer = true;
    out->summer_s = -west_s;
    return take_change(&cursor, &out->start) && take_change(&cursor, &out->end) &&
           weir_cursor_done(&cursor);
}

static int64_t day_in(const weir_zone_change *self, int year)
{
    if (self->counting == WEIR_DAY_FROM_ZERO)
        return weir_date_to_days((weir_date){year, 1, self->day + 1});
    if (self->counting == WEIR_DAY_WITHOUT_LEAP)
        return weir_date_to_days(self->day < 60 ? (weir_date){year, 1, self->day}
                                                : (weir_date){year, 3, self->day - 59});
    int64_t first = weir_date_to_days((weir_date){year, self->month, 1});
    int after = (self->day - weir_weekday(first) + 7) % 7 + 7 * (self->week - 1);
    /* The fifth week means the last. */
    return first + (after < weir_days_in_month(year, self->month) ? after : after - 7);
}

int64_t weir_zone_change_in(const weir_zone_change *self, int year)
{
    return day_in(self, year) * 86400 + self->clock_s;
}
