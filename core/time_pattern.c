#include "core/time_pattern.h"

#include <stdlib.h>

#include "core/number.h"
#include "core/time_parts.h"

/* One step of a pattern: a plain byte, or a directive such as %d, %-d, %3f or %:z. */
typedef struct {
    char letter;
    bool directive, unpadded, colon;
    int places;
} step;

/* Walks a pattern, with directives such as %T spelled out as the ones that they stand for. */
typedef struct {
    const char *at, *resume;
} walk;

static const char *longhand(char letter)
{
    switch (letter) {
    case 'T':
    case 'X':
        return "%H:%M:%S";
    case 'R':
        return "%H:%M";
    case 'r':
        return "%I:%M:%S %p";
    case 'F':
        return "%Y-%m-%d";
    case 'D':
    case 'x':
        return "%m/%d/%y";
    case 'c':
        return "%a %b %e %H:%M:%S %Y";
    case 'h':
        return "%b";
    case 'n':
        return "\n";
    case 't':
        return "\t";
    default:
        return NULL;
    }
}

static bool next_step(walk *self, step *out)
{
    if (!*self->at && self->resume)
        *self = (walk){.at = self->resume};
    if (!*self->at)
        return false;
    *out = (step){.letter = *self->at++};
    if (out->letter != '%')
        return true;
    self->at += out->unpadded = *self->at == '-';
    self->at += out->colon = *self->at == ':';
    if (weir_is_digit(*self->at))
        out->places = *self->at++ - '0';
    out->letter = *self->at;
    self->at += out->letter != '\0';
    out->directive = out->letter != '%';
    if (!longhand(out->letter))
        return true;
    *self = (walk){.at = longhand(out->letter), .resume = self->at};
    return next_step(self, out);
}

static bool uses_any(const char *pattern, const char *letters)
{
    step next;
    for (walk steps = {.at = pattern}; next_step(&steps, &next);)
        if (next.directive && strchr(letters, next.letter))
            return true;
    return false;
}

bool weir_time_pattern_check(const char *pattern, weir_error *err)
{
    step next;
    for (walk steps = {.at = pattern}; next_step(&steps, &next);) {
        if (!next.directive || (next.letter && strchr("YymdejbBaAuwGVHkIlMSfpPzZs", next.letter)))
            continue;
        const char name[] = {'%', next.letter, '\0'};
        weir_fail(err, "the time format %s has an unknown directive, %s",
                  weir_quote(weir_text_of(pattern)).text, weir_quote(weir_text_of(name)).text);
        return weir_error_hint(err, "write it like '%%d/%%m/%%Y %%H:%%M:%%S.%%f %%z'");
    }
    return true;
}

static const char *what_is_lacking(weir_type type, const char *pattern)
{
    if (uses_any(pattern, "s"))
        return NULL;
    if (type.kind != WEIR_TYPE_TIME && !uses_any(pattern, "Yy"))
        return "a year (%Y or %y)";
    if (uses_any(pattern, "de") && !uses_any(pattern, "mbB"))
        return "a month (%m or %b; %M is the minute)";
    if ((type.kind == WEIR_TYPE_TIME || uses_any(pattern, "MS")) && !uses_any(pattern, "HkIl"))
        return "an hour (%H)";
    if (uses_any(pattern, "S") && !uses_any(pattern, "M"))
        return "a minute (%M; %m is the month)";
    if (uses_any(pattern, "Il") && !uses_any(pattern, "pP"))
        return "the %p that tells morning from afternoon";
    return NULL;
}

bool weir_time_pattern_check_for(weir_type type, const char *pattern, weir_error *err)
{
    if (!weir_time_pattern_check(pattern, err))
        return false;
    weir_quotation quoted = weir_quote(weir_text_of(pattern));
    if (uses_any(pattern, "GV"))
        return weir_fail(err, "the time format %s has week numbers, which can only be written",
                         quoted.text);
    const char *lacking = what_is_lacking(type, pattern);
    if (!lacking)
        return true;
    weir_fail(err, "the time format %s lacks %s", quoted.text, lacking);
    return weir_error_hint(err,
                           "write a pattern like '%%d/%%m/%%Y %%H:%%M:%%S', or one of epoch_s, "
                           "epoch_ms, epoch_us and epoch_ns");
}

static void set_seconds(weir_time_fields *out, int64_t seconds)
{
    int64_t days = weir_floor_divide(seconds, 86400);
    int rest = (int)(seconds - days * 86400);
    out->date = weir_date_from_days(days);
    out->hour = rest / 3600;
    out->minute = rest / 60 % 60;
    out->second = rest % 60;
}

/* What has been read so far. */
typedef struct {
    weir_time_fields *fields;
    int day_of_year;   /* or -1 */
    int half_day_hour; /* 0 after AM, 12 after PM, or -1 */
} reading;

static bool take_padded(weir_cursor *cursor, int most, int *out)
{
    weir_cursor_spaces(cursor);
    return weir_cursor_number(cursor, 1, most, out);
}

static bool take_epoch(weir_cursor *cursor, weir_time_fields *out)
{
    weir_text digits = weir_cursor_run(cursor, weir_is_digit);
    if (!digits.size || digits.size > 12)
        return false;
    int64_t seconds = 0;
    for (size_t i = 0; i < digits.size; i++)
        seconds = seconds * 10 + (digits.bytes[i] - '0');
    set_seconds(out, seconds);
    out->has_offset = true;
    return true;
}

static bool read_directive(reading *self, char letter, weir_cursor *cursor)
{
    weir_time_fields *out = self->fields;
    int number = 0;
    switch (letter) {
    case 'Y':
        return weir_cursor_number(cursor, 4, 4, &out->date.year);
    case 'y':
        if (!weir_cursor_number(cursor, 2, 2, &number))
            return false;
        out->date.year = number + (number < 69 ? 2000 : 1900);
        return true;
    case 'm':
        return take_padded(cursor, 2, &out->date.month);
    case 'b':
    case 'B':
        return weir_take_month(cursor, &out->date.month);
    case 'd':
    case 'e':
        return take_padded(cursor, 2, &out->date.day);
    case 'j':
        return take_padded(cursor, 3, &self->day_of_year);
    case 'a':
    case 'A':
        return weir_take_weekday(cursor);
    case 'u':
    case 'w':
        return take_padded(cursor, 1, &number);
    case 'H':
    case 'k':
        return take_padded(cursor, 2, &out->hour);
    case 'I':
    case 'l':
        return take_padded(cursor, 2, &out->hour) && out->hour >= 1 && out->hour <= 12;
    case 'p':
    case 'P':
        self->half_day_hour = 12;
        return weir_take_half_day(cursor, &self->half_day_hour);
    case 'M':
        return take_padded(cursor, 2, &out->minute);
    case 'S':
        return take_padded(cursor, 2, &out->second);
    case 'f':
        return weir_take_fraction(cursor, &out->fraction_ns);
    case 'Z':
        if (out->has_offset) /* so the name only repeats it */
            return weir_cursor_run(cursor, weir_is_letter).size > 0;
        /* fall through */
    case 'z':
        out->has_offset = true;
        return weir_take_offset(cursor, &out->offset_s);
    case 's':
        return take_epoch(cursor, out);
    default:
        return false;
    }
}

bool weir_time_pattern_read(const char *pattern, weir_text text, weir_time_fields *out)
{
    *out = (weir_time_fields){.date = {1970, 1, 1}};
    reading self = {.fields = out, .day_of_year = -1, .half_day_hour = -1};
    weir_cursor cursor = weir_cursor_on(text);
    step next;
    for (walk steps = {.at = pattern}; next_step(&steps, &next);) {
        /* Many programs leave out a fraction that is zero. */
        if (next.letter == '.' && strncmp(steps.at, "%f", 2) == 0 &&
            weir_cursor_peek(&cursor) != '.')
            steps.at += 2;
        else if (weir_is_space(next.letter))
            weir_cursor_spaces(&cursor);
        else if (next.directive ? !read_directive(&self, next.letter, &cursor)
                                : !weir_cursor_take(&cursor, next.letter))
            return false;
    }
    if (self.half_day_hour >= 0 && out->hour <= 12)
        out->hour = out->hour % 12 + self.half_day_hour;
    if (self.day_of_year >= 0) {
        int year = out->date.year;
        out->date = weir_date_from_days(weir_date_to_days((weir_date){year, 1, self.day_of_year}));
        if (out->date.year != year)
            return false;
    }
    return weir_cursor_done(&cursor);
}

static void put_text(weir_buffer *out, const char *text, size_t most)
{
    weir_buffer_append(out, text, strnlen(text, most));
}

static void put_number(weir_buffer *out, int64_t value, int width, char pad)
{
    char digits[WEIR_NUMBER_TEXT_SIZE];
    int size = (int)(weir_integer_write(digits, value) - digits);
    for (int i = size; i < width; i++)
        weir_buffer_append(out, &pad, 1);
    weir_buffer_append(out, digits, (size_t)size);
}

static void put_offset(weir_buffer *out, int offset_s, bool colon)
{
    put_text(out, offset_s < 0 ? "-" : "+", 1);
    put_number(out, abs(offset_s) / 3600, 2, '0');
    put_text(out, ":", colon);
    put_number(out, abs(offset_s) / 60 % 60, 2, '0');
}

/* The number that a directive stands for, and how many digits it usually has. */
static int64_t number_of(char letter, const weir_time_fields *time, int64_t days, int *width)
{
    *width = strchr("YG", letter) ? 4 : letter == 'j' ? 3 : strchr("uws", letter) ? 1 : 2;
    switch (letter) {
    case 'Y':
        return time->date.year;
    case 'y':
        return time->date.year % 100;
    case 'm':
        return time->date.month;
    case 'd':
    case 'e':
        return time->date.day;
    case 'j':
        return weir_day_of_year(days);
    case 'u':
        return weir_iso_weekday(days);
    case 'w':
        return weir_weekday(days);
    case 'G':
        return weir_iso_year(days);
    case 'V':
        return weir_iso_week(days);
    case 'H':
    case 'k':
        return time->hour;
    case 'I':
    case 'l':
        return (time->hour + 11) % 12 + 1;
    case 'M':
        return time->minute;
    case 'S':
        return time->second;
    default:
        return days * 86400 + time->hour * 3600 + time->minute * 60 + time->second - time->offset_s;
    }
}

static void write_directive(step next, const weir_time_fields *time, weir_buffer *out)
{
    int64_t days = weir_date_to_days(time->date);
    char letter = next.letter;
    if (letter == 'b' || letter == 'B') {
        put_text(out, weir_month_names[time->date.month - 1], letter == 'b' ? 3 : SIZE_MAX / 2);
    } else if (letter == 'a' || letter == 'A') {
        put_text(out, weir_weekday_names[weir_weekday(days)], letter == 'a' ? 3 : SIZE_MAX / 2);
    } else if (letter == 'p' || letter == 'P') {
        put_text(out, (letter == 'p' ? "AMPM" : "ampm") + (time->hour < 12 ? 0 : 2), 2);
    } else if (letter == 'f') {
        int places = next.places ? next.places : 6;
        put_number(out, time->fraction_ns / (int64_t)weir_power_of_ten(9 - places), places, '0');
    } else if (letter == 'Z' && !time->offset_s) {
        put_text(out, "UTC", 3);
    } else if (letter == 'z' || letter == 'Z') {
        put_offset(out, time->offset_s, next.colon || letter == 'Z');
    } else {
        int width;
        int64_t number = number_of(letter, time, days, &width);
        put_number(out, number, next.unpadded ? 1 : width, strchr("ekl", letter) ? ' ' : '0');
    }
}

void weir_time_pattern_write(const char *pattern, weir_type type, int64_t value,
                             const weir_zone *zone, weir_buffer *out)
{
    weir_time_fields time = {0};
    if (type.kind == WEIR_TYPE_DATE) {
        time.date = weir_date_from_days(value);
    } else {
        weir_time local = type.kind == WEIR_TYPE_TIME ? value : weir_zone_to_local(zone, value);
        set_seconds(&time, weir_floor_divide(local, WEIR_SECOND));
        time.fraction_ns = weir_time_of_day(local) % WEIR_SECOND;
        time.offset_s = (int)((local - value) / WEIR_SECOND);
    }
    step next;
    for (walk steps = {.at = pattern}; next_step(&steps, &next);) {
        if (next.directive)
            write_directive(next, &time, out);
        else
            weir_buffer_append(out, &next.letter, 1);
    }
}
