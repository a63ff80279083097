/* core/time_parts.h: the pieces that times are written with, for core/time_text, core/time_pattern
 * and core/zone. Each takes its piece from the cursor, or fails and takes nothing. */
#pragma once
#include "core/cursor.h"
#include "core/time.h"

extern const char *const weir_month_names[12];
extern const char *const weir_weekday_names[7]; /* from Sunday */

/* An English name, or its first three letters or more. */
bool weir_take_month(weir_cursor *cursor, int *month);
bool weir_take_weekday(weir_cursor *cursor);
/* The digits after a decimal mark. Those past a nanosecond are dropped. */
bool weir_take_fraction(weir_cursor *cursor, int64_t *fraction_ns);
/* AM or PM, which moves an hour of 1 to 12 to the 24-hour clock. */
bool weir_take_half_day(weir_cursor *cursor, int *hour);
/* `+05:30`, `-0800`, `+2`, `Z`, `UTC`, `GMT+1`, or an abbreviation that has only one meaning. */
bool weir_take_offset(weir_cursor *cursor, int *offset_s);

/* 0 is Sunday. */
static inline int weir_weekday(int64_t days)
{
    return (int)((days % 7 + 11) % 7);
}

/* 1 is Monday, and 7 is Sunday. */
static inline int weir_iso_weekday(int64_t days)
{
    return (weir_weekday(days) + 6) % 7 + 1;
}

/* 1 is the first of January. */
static inline int weir_day_of_year(int64_t days)
{
    return (int)(days - weir_date_to_days((weir_date){weir_date_from_days(days).year, 1, 1})) + 1;
}

/* An ISO week is in the year of its Thursday. */
static inline int weir_iso_year(int64_t days)
{
    return weir_date_from_days(days + 4 - weir_iso_weekday(days)).year;
}

static inline int weir_iso_week(int64_t days)
{
    return (weir_day_of_year(days + 4 - weir_iso_weekday(days)) + 6) / 7;
}
