#include "core/time_parts.h"

#include <strings.h>

const char *const weir_month_names[12] = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December",
};
const char *const weir_weekday_names[7] = {
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday",
};

/* Returns its place in the list, counting from 1, or 0. */
static int take_name(weir_cursor *cursor, const char *const *names, int count)
{
    weir_cursor ahead = *cursor;
    weir_text word = weir_cursor_run(&ahead, weir_is_letter);
    for (int i = 0; word.size >= 3 && i < count; i++) {
        if ((word.bytes[0] & ~0x20) == names[i][0] &&
            strncasecmp(names[i], word.bytes, word.size) == 0) {
            *cursor = ahead;
            return i + 1;
        }
    }
    return 0;
}

bool weir_take_month(weir_cursor *cursor, int *month)
{
    *month = take_name(cursor, weir_month_names, WEIR_LENGTH(weir_month_names));
    return *month != 0;
}

bool weir_take_weekday(weir_cursor *cursor)
{
    return take_name(cursor, weir_weekday_names, WEIR_LENGTH(weir_weekday_names)) != 0;
}

bool weir_take_fraction(weir_cursor *cursor, int64_t *fraction_ns)
{
    weir_text digits = weir_cursor_run(cursor, weir_is_digit);
    *fraction_ns = 0;
    for (size_t i = 0; i < 9; i++)
        *fraction_ns = *fraction_ns * 10 + (i < digits.size ? digits.bytes[i] - '0' : 0);
    return digits.size > 0;
}

bool weir_take_half_day(weir_cursor *cursor, int *hour)
{
    weir_cursor ahead = *cursor;
    char half = (char)(weir_cursor_peek(&ahead) | 0x20);
    if ((half != 'a' && half != 'p') || *hour < 1 || *hour > 12)
        return false;
    ahead.at++;
    bool dotted = weir_cursor_take(&ahead, '.');
    if (!weir_cursor_word(&ahead, "m"))
        return false;
    if (dotted)
        weir_cursor_take(&ahead, '.');
    *hour = *hour % 12 + (half == 'p' ? 12 : 0);
    *cursor = ahead;
    return true;
}

static bool take_signed_offset(weir_cursor *cursor, int *offset_s)
{
    weir_cursor ahead = *cursor;
    int sign = weir_cursor_sign(&ahead), hours, minutes = 0, seconds = 0;
    if (!sign || !weir_cursor_number(&ahead, 1, 2, &hours))
        return false;
    bool colon = weir_cursor_take(&ahead, ':');
    if (!weir_cursor_number(&ahead, 2, 2, &minutes) && colon)
        return false;
    if (colon && weir_cursor_take(&ahead, ':') && !weir_cursor_number(&ahead, 2, 2, &seconds))
        return false;
    if (hours > 23 || minutes > 59 || seconds > 59)
        return false;
    *offset_s = sign * (hours * 3600 + minutes * 60 + seconds);
    *cursor = ahead;
    return true;
}

bool weir_take_offset(weir_cursor *cursor, int *offset_s)
{
    /* Not CST, IST or BST, each of which is in use on two continents. */
    static const struct {
        const char *name;
        int hours;
    } zones[] = {
        {"Z", 0},    {"UTC", 0},  {"GMT", 0},  {"UT", 0},    {"EST", -5},  {"EDT", -4},
        {"CDT", -5}, {"MST", -7}, {"MDT", -6}, {"PST", -8},  {"PDT", -7},  {"WET", 0},
        {"WEST", 1}, {"CET", 1},  {"CEST", 2}, {"EET", 2},   {"EEST", 3},  {"MSK", 3},
        {"JST", 9},  {"KST", 9},  {"HKT", 8},  {"AEST", 10}, {"AEDT", 11},
    };
    if (take_signed_offset(cursor, offset_s))
        return true;
    for (size_t i = 0; i < WEIR_LENGTH(zones); i++) {
        if (weir_cursor_word(cursor, zones[i].name)) {
            *offset_s = zones[i].hours * 3600;
            if (!zones[i].hours)
                take_signed_offset(cursor, offset_s);
            return true;
        }
    }
    return false;
}
