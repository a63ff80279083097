/* Functions of dates and times. Without a zone, the calendar is that of UTC. */
#include "node/expr/built_in/calendar.h"

#include <math.h>

#include "core/time_parts.h"
#include "node/expr/decimal.h"

enum { LAST_YEAR = 9999 };

/* The units come first, from the shortest. Up to DAY, an INTERVAL has them too. */
typedef enum {
    NANOSECOND,
    MICROSECOND,
    MILLISECOND,
    SECOND,
    MINUTE,
    HOUR,
    DAY,
    WEEK,
    MONTH,
    QUARTER,
    YEAR,
    DECADE,
    CENTURY,
    MILLENNIUM,
    DOW,
    ISODOW,
    DOY,
    ISOYEAR,
    EPOCH,
    /* These have no names, and serve the functions that take after MySQL's. */
    WHOLE_SECOND,
    DOW_FROM_ONE,
} field;

static const struct {
    const char *name;
    int64_t size_ns;
    int months, first_year; /* the periods start at that year */
} fields[] = {
    [NANOSECOND] = {"nanosecond", .size_ns = 1},
    [MICROSECOND] = {"microsecond", .size_ns = WEIR_MICROSECOND},
    [MILLISECOND] = {"millisecond", .size_ns = WEIR_MILLISECOND},
    [SECOND] = {"second", .size_ns = WEIR_SECOND},
    [MINUTE] = {"minute", .size_ns = WEIR_MINUTE},
    [HOUR] = {"hour", .size_ns = WEIR_HOUR},
    [DAY] = {"day", .size_ns = WEIR_DAY},
    [WEEK] = {"week", .size_ns = 7 * WEIR_DAY},
    [MONTH] = {"month", .months = 1},
    [QUARTER] = {"quarter", .months = 3},
    [YEAR] = {"year", .months = 12},
    [DECADE] = {"decade", .months = 120},
    [CENTURY] = {"century", .months = 1200, .first_year = 1},
    [MILLENNIUM] = {"millennium", .months = 12000, .first_year = 1},
    [DOW] = {.name = "dow"},
    [ISODOW] = {.name = "isodow"},
    [DOY] = {.name = "doy"},
    [ISOYEAR] = {.name = "isoyear"},
    [EPOCH] = {.name = "epoch"},
};

/* Months are numbered from the January of year 0. */
static int64_t month_number(weir_date date)
{
    return (int64_t)date.year * 12 + date.month - 1;
}

static weir_date first_of_month(int64_t number)
{
    int64_t year = weir_floor_divide(number, 12);
    return (weir_date){(int)year, (int)(number - year * 12) + 1, 1};
}

/* A result beyond any DATE stays beyond it. */
static int64_t add_months_to_day(int64_t days, int64_t months)
{
    const int64_t enough = (int64_t)LAST_YEAR * 12;
    weir_date date = weir_date_from_days(days);
    weir_date moved =
        first_of_month(month_number(date) + WEIR_MAX(WEIR_MIN(months, enough), -enough));
    if (moved.year < 1)
        return WEIR_DATE_FIRST - 1;
    moved.day = WEIR_MIN(date.day, weir_days_in_month(moved.year, moved.month));
    return weir_date_to_days(moved);
}

weir_int128 weir_add_months(weir_time time, int64_t months)
{
    int64_t days = add_months_to_day(weir_floor_divide(time, WEIR_DAY), months);
    return (weir_int128)days * WEIR_DAY + weir_time_of_day(time);
}

WEIR_KERNEL(add_months_to_date, int64_t)
{
    return weir_give_date(add_months_to_day(weir_arg_ints(row, 0), weir_arg_ints(row, 1)), out);
}

WEIR_KERNEL(add_months_to_timestamp, int64_t)
{
    return weir_give_timestamp(weir_add_months(weir_arg_ints(row, 0), weir_arg_ints(row, 1)), out);
}

/* ---- Fields ---- */

/* A DATE, TIME, TIMESTAMP or INTERVAL. Only in an INTERVAL can `rest_ns` be negative. */
typedef struct {
    int64_t days, rest_ns;
} moment;

WEIR_INLINE moment moment_of(weir_row row, size_t arg)
{
    int64_t value = weir_arg_ints(row, arg);
    switch (weir_arg_type(row, arg).kind) {
    case WEIR_TYPE_DATE:
        return (moment){value, 0};
    case WEIR_TYPE_TIME:
        return (moment){0, value};
    case WEIR_TYPE_INTERVAL:
        return (moment){value / WEIR_DAY, value % WEIR_DAY};
    default:
        return (moment){weir_floor_divide(value, WEIR_DAY), weir_time_of_day(value)};
    }
}

static int64_t calendar_field(field which, int64_t days)
{
    weir_date date = weir_date_from_days(days);
    switch (which) {
    case DAY:
        return date.day;
    case WEEK:
        return weir_iso_week(days);
    case MONTH:
        return date.month;
    case QUARTER:
        return (date.month + 2) / 3;
    case DOW:
    case DOW_FROM_ONE:
        return weir_weekday(days) + (which == DOW_FROM_ONE);
    case ISODOW:
        return weir_iso_weekday(days);
    case DOY:
        return weir_day_of_year(days);
    case ISOYEAR:
        return weir_iso_year(days);
    default:
        return (date.year - fields[which].first_year) / (fields[which].months / 12) +
               fields[which].first_year;
    }
}

WEIR_INLINE field field_of(weir_row row)
{
    return ((const weir_time_call *)row.frame->call->data)->field;
}

WEIR_KERNEL(whole_field, int64_t)
{
    size_t last = weir_arg_count(row) - 1;
    moment at = moment_of(row, last);
    field which = field_of(row);
    if (which == HOUR)
        *out = at.rest_ns / WEIR_HOUR;
    else if (which == MINUTE)
        *out = at.rest_ns / WEIR_MINUTE % 60;
    else if (which == WHOLE_SECOND)
        *out = at.rest_ns / WEIR_SECOND % 60;
    else if (which < MINUTE)
        *out = at.rest_ns % WEIR_MINUTE / fields[which].size_ns;
    else if (weir_arg_type(row, last).kind == WEIR_TYPE_INTERVAL)
        *out = at.days;
    else
        *out = calendar_field(which, at.days);
    return NULL;
}

WEIR_KERNEL(fractional_field, double)
{
    moment at = moment_of(row, weir_arg_count(row) - 1);
    field which = field_of(row);
    if (which == EPOCH)
        *out = weir_decimal_to_double((weir_int128)at.days * WEIR_DAY + at.rest_ns,
                                      WEIR_NANOSECOND_PLACES);
    else
        *out = (double)(at.rest_ns % WEIR_MINUTE) / (double)fields[which].size_ns;
    return NULL;
}

/* Reads the first argument, which names a field up to `last`, in the singular or the plural. */
static bool read_field(weir_call_site *call, field last, int *out)
{
    const char *what = last == EPOCH ? "field" : "unit", *name = weir_call_site_word(call, 0, what);
    if (!name)
        return false;
    weir_guess guess = {.typed = name};
    int64_t size_ns = weir_duration_unit(weir_text_of(name));
    for (*out = 0; *out <= (int)last; ++*out) {
        size_t size = strlen(fields[*out].name);
        bool named = strncasecmp(name, fields[*out].name, size) == 0 &&
                     (!name[size] || strcasecmp(name + size, "s") == 0);
        if (named || (size_ns && size_ns == fields[*out].size_ns))
            return true;
        weir_guess_offer(&guess, fields[*out].name);
    }
    weir_fail_at(call->err, call->args[0]->span, "%s is not a %s of time",
                 weir_quote(weir_text_of(name)).text, what);
    if (!weir_error_suggest(call->err, &guess))
        weir_error_hint(call->err, "try year, quarter, month, week, day, hour, minute or second");
    return false;
}

static bool has_field(weir_type_kind kind, field which)
{
    if (which == EPOCH || which == WHOLE_SECOND || which <= HOUR)
        return true;
    return kind != WEIR_TYPE_TIME && (kind != WEIR_TYPE_INTERVAL || which == DAY);
}

/* The field is the first of two arguments, or else the form's option. */
static bool prepare_field(weir_call_site *call)
{
    static const weir_form fractional = WEIR_FORM("*>f", fractional_field);
    weir_time_call *known = weir_time_call_prepare(call, call->count);
    known->field = call->form->option;
    if (call->count == 2 && !read_field(call, EPOCH, &known->field))
        return false;
    const weir_expr *value = call->args[call->count - 1];
    if (!has_field(value->type.kind, known->field))
        return weir_fail(call->err, "a value of type %s has no %s",
                         weir_type_name(value->type).text,
                         call->count == 2 ? fields[known->field].name : call->name);
    if (known->field == EPOCH || known->field == SECOND || known->field == MILLISECOND) {
        call->form = &fractional;
        call->type = WEIR_TYPE(DOUBLE);
    }
    return true;
}

/* ---- Periods ---- */

/* 1970 began three days into a week. */
WEIR_INLINE int64_t lead_ns(field unit)
{
    return unit == WEEK ? 3 * WEIR_DAY : 0;
}

/* Numbers the periods of that unit, in order. */
static int64_t period_of(field unit, weir_time time)
{
    if (fields[unit].size_ns)
        return weir_floor_divide(weir_time_add(time, lead_ns(unit)), fields[unit].size_ns);
    int64_t month = month_number(weir_date_from_days(weir_floor_divide(time, WEIR_DAY)));
    return (month - fields[unit].first_year * 12) / fields[unit].months;
}

static weir_int128 start_of(field unit, int64_t period)
{
    if (fields[unit].size_ns)
        return (weir_int128)period * fields[unit].size_ns - lead_ns(unit);
    weir_date first = first_of_month(period * fields[unit].months + fields[unit].first_year * 12);
    return (weir_int128)weir_date_to_days(first) * WEIR_DAY;
}

WEIR_KERNEL(truncate_time, int64_t)
{
    const weir_zone *zone;
    weir_fault fault = weir_kernel_zone(row.frame, row.at, 2, &zone);
    if (fault)
        return fault;
    field unit = field_of(row);
    weir_time time = weir_arg_ints(row, 1), local = weir_zone_to_local(zone, time);
    weir_int128 start = start_of(unit, period_of(unit, local));
    /* Under a day it keeps its offset, so the two hours that share a name stay apart. */
    if (unit < DAY || start < WEIR_TIME_MIN)
        return weir_give_timestamp(start - (local - time), out);
    return weir_give_timestamp(weir_zone_first_reaching(zone, (weir_time)start), out);
}

WEIR_KERNEL(count_boundaries, int64_t)
{
    int64_t from = period_of(field_of(row), weir_arg_ints(row, 1));
    int64_t to = period_of(field_of(row), weir_arg_ints(row, 2));
    return __builtin_sub_overflow(to, from, out) ? WEIR_OVERFLOW : NULL;
}

static bool prepare_unit(weir_call_site *call)
{
    weir_time_call *known = weir_time_call_prepare(call, 1);
    return known && read_field(call, MILLENNIUM, &known->field);
}

/* The form's option is the origin that it has if none is given, in days. */
WEIR_KERNEL(bin, int64_t)
{
    int64_t stride_ns = weir_arg_ints(row, 0), time = weir_arg_ints(row, 1);
    if (stride_ns <= 0)
        return WEIR_BAD_ARGUMENT;
    weir_time origin = weir_arg_int_or(row, 2, row.frame->call->form->option * WEIR_DAY);
    weir_int128 past_ns = ((weir_int128)time - origin) % stride_ns;
    return weir_give_timestamp(time - past_ns - (past_ns < 0 ? stride_ns : 0), out);
}

WEIR_KERNEL(last_day, int64_t)
{
    int64_t days = moment_of(row, 0).days;
    weir_date date = weir_date_from_days(days);
    *out = days + weir_days_in_month(date.year, date.month) - date.day;
    return NULL;
}

/* ---- Zones ---- */

WEIR_KERNEL(at_time_zone, int64_t)
{
    const weir_zone *zone;
    weir_fault fault = weir_kernel_zone(row.frame, row.at, 0, &zone);
    return fault ? fault
                 : weir_give_timestamp(weir_zone_to_local(zone, weir_arg_ints(row, 1)), out);
}

WEIR_KERNEL(convert_zone, int64_t)
{
    const weir_zone *from, *to;
    weir_fault fault = weir_kernel_zone(row.frame, row.at, 1, &from);
    if (!fault)
        fault = weir_kernel_zone(row.frame, row.at, 2, &to);
    if (fault)
        return fault;
    return weir_give_timestamp(
        weir_zone_to_local(to, weir_zone_from_local(from, weir_arg_ints(row, 0))), out);
}

static bool prepare_zones(weir_call_site *call)
{
    return weir_time_call_prepare(call, 0) != NULL;
}

/* ---- To and from numbers ---- */

WEIR_PURE_KERNEL(to_epoch, int64_t,
                 weir_floor_divide(weir_arg_ints(row, 0), row.frame->call->form->option))

WEIR_KERNEL(from_epoch, int64_t)
{
    return weir_give_timestamp((weir_int128)weir_arg_ints(row, 0) * row.frame->call->form->option,
                               out);
}

WEIR_KERNEL(make_date, int64_t)
{
    int64_t year = weir_arg_ints(row, 0), month = weir_arg_ints(row, 1),
            day = weir_arg_ints(row, 2);
    if (year < 1 || year > LAST_YEAR || month < 1 || month > 12 || day < 1 ||
        day > weir_days_in_month((int)year, (int)month))
        return WEIR_BAD_ARGUMENT;
    *out = weir_date_to_days((weir_date){(int)year, (int)month, (int)day});
    return NULL;
}

/* From the last three arguments. */
WEIR_KERNEL(make_time, int64_t)
{
    size_t first = weir_arg_count(row) - 3;
    int64_t hour = weir_arg_ints(row, first), minute = weir_arg_ints(row, first + 1);
    double second = weir_arg_doubles(row, first + 2);
    if (hour < 0 || hour > 24 || minute < 0 || minute > 59 || !(second >= 0 && second <= 60))
        return WEIR_BAD_ARGUMENT;
    *out = hour * WEIR_HOUR + minute * WEIR_MINUTE + llround(second * WEIR_SECOND);
    return *out > WEIR_DAY ? WEIR_BAD_ARGUMENT : NULL;
}

WEIR_KERNEL(make_timestamp, int64_t)
{
    int64_t days = 0, clock_ns = 0;
    if (make_date_row(row, &days) || make_time_row(row, &clock_ns))
        return WEIR_BAD_ARGUMENT;
    return weir_give_timestamp((weir_int128)days * WEIR_DAY + clock_ns, out);
}

static bool prepare_date(weir_call_site *call)
{
    call->result = weir_expr_cast(call->context, call->args[0], call->type, call->span, call->err);
    return call->result != NULL;
}

enum { FIRST_MONDAY_OF_2000 = 10959 };

#define FIELD_OF(types, which) WEIR_FORM(types, whole_field, prepare_field, .option = (which))
#define OF_DAY(which) FIELD_OF("T>i", which), FIELD_OF("d>i", which)
#define OF_CLOCK(which) OF_DAY(which), FIELD_OF("t>i", which), FIELD_OF("v>i", which)
#define TO_EPOCH(unit_ns) \
    WEIR_FORM("T>i", to_epoch, .option = (unit_ns)), WEIR_FORM("v>i", to_epoch, .option = (unit_ns))
#define FROM_EPOCH(unit_ns) WEIR_FORM("i>T", from_epoch, .option = (unit_ns))

static const weir_function functions[] = {
    WEIR_FUNCTION("extract,date_part,datepart", "EXTRACT(field FROM x)",
                  "one field of a TIMESTAMP, DATE, TIME or INTERVAL; also `DATE_PART('field', x)`",
                  FIELD_OF("sT>i", 0), FIELD_OF("sd>i", 0), FIELD_OF("st>i", 0),
                  FIELD_OF("sv>i", 0)),
    WEIR_FUNCTION("year", "YEAR(x)", "the year", OF_DAY(YEAR)),
    WEIR_FUNCTION("quarter", "QUARTER(x)", "1 to 4", OF_DAY(QUARTER)),
    WEIR_FUNCTION("month", "MONTH(x)", "1 to 12", OF_DAY(MONTH)),
    WEIR_FUNCTION("week,weekofyear", "WEEK(x)", "the ISO week, 1 to 53", OF_DAY(WEEK)),
    WEIR_FUNCTION("day,dayofmonth", "DAY(x)", "1 to 31", OF_DAY(DAY)),
    WEIR_FUNCTION("dayofweek", "DAYOFWEEK(x)", "1 for Sunday to 7 for Saturday",
                  OF_DAY(DOW_FROM_ONE)),
    WEIR_FUNCTION("dayofyear", "DAYOFYEAR(x)", "1 to 366", OF_DAY(DOY)),
    WEIR_FUNCTION("hour", "HOUR(x)", "0 to 23", OF_CLOCK(HOUR)),
    WEIR_FUNCTION("minute", "MINUTE(x)", "0 to 59", OF_CLOCK(MINUTE)),
    WEIR_FUNCTION("second", "SECOND(x)", "0 to 59, without the fraction", OF_CLOCK(WHOLE_SECOND)),
    WEIR_FUNCTION("date", "DATE(x)", "x cast to DATE", WEIR_FORM("*>d", NULL, prepare_date)),
    WEIR_FUNCTION("date_trunc", "DATE_TRUNC(unit, time [, zone])",
                  "the start of the unit that holds that time; weeks start on Monday",
                  WEIR_FORM("sT|s>T", truncate_time, prepare_unit)),
    WEIR_FUNCTION(
        "date_bin", "DATE_BIN(interval, time [, origin])",
        "the start of the period that holds that time, where periods of that length start "
        "at `origin`, or at 1970 as windows do",
        WEIR_FORM("vT|T>T", bin)),
    WEIR_FUNCTION("time_bucket", "TIME_BUCKET(interval, time [, origin])",
                  "like DATE_BIN, but the usual origin is Monday 3 January 2000",
                  WEIR_FORM("vT|T>T", bin, .option = FIRST_MONDAY_OF_2000)),
    WEIR_FUNCTION("date_diff,datediff", "DATE_DIFF(unit, from, to)",
                  "how many starts of that unit lie after `from`, up to and including `to`",
                  WEIR_FORM("sTT>i", count_boundaries, prepare_unit)),
    WEIR_FUNCTION("add_months", "ADD_MONTHS(x, n)",
                  "a DATE or TIMESTAMP n months later; a day that the month lacks becomes its last",
                  WEIR_FORM("Ti>T", add_months_to_timestamp),
                  WEIR_FORM("di>d", add_months_to_date)),
    WEIR_FUNCTION("last_day", "LAST_DAY(x)", "the last DATE of its month",
                  WEIR_FORM("T>d", last_day), WEIR_FORM("d>d", last_day)),
    WEIR_FUNCTION("timezone", "time AT TIME ZONE zone",
                  "what the zone's clocks show at that time; also `TIMEZONE(zone, time)`",
                  WEIR_FORM("sT>T", at_time_zone, prepare_zones)),
    WEIR_FUNCTION("convert_tz", "CONVERT_TZ(time, from, to)",
                  "what the clocks of zone `to` show when those of zone `from` show that time",
                  WEIR_FORM("Tss>T", convert_zone, prepare_zones)),
    WEIR_FUNCTION("make_date", "MAKE_DATE(year, month, day)", "that DATE",
                  WEIR_FORM("iii>d", make_date)),
    WEIR_FUNCTION("make_time", "MAKE_TIME(hour, minute, second)",
                  "that TIME; the second may have a fraction", WEIR_FORM("iif>t", make_time)),
    WEIR_FUNCTION("make_timestamp", "MAKE_TIMESTAMP(year, month, day, hour, minute, second)",
                  "that TIMESTAMP", WEIR_FORM("iiiiif>T", make_timestamp)),
    WEIR_FUNCTION("epoch", "EPOCH(x)",
                  "the seconds since 1970, or in a TIME or INTERVAL, as a DOUBLE", OF_CLOCK(EPOCH)),
    WEIR_FUNCTION("unix_timestamp,unixepoch", "UNIX_TIMESTAMP(x)",
                  "the whole seconds since 1970, or in an INTERVAL, rounded down",
                  TO_EPOCH(WEIR_SECOND)),
    WEIR_FUNCTION("epoch_ms", "EPOCH_MS(x)", "like UNIX_TIMESTAMP, in milliseconds",
                  TO_EPOCH(WEIR_MILLISECOND)),
    WEIR_FUNCTION("epoch_us", "EPOCH_US(x)", "like UNIX_TIMESTAMP, in microseconds",
                  TO_EPOCH(WEIR_MICROSECOND)),
    WEIR_FUNCTION("epoch_ns", "EPOCH_NS(x)", "like UNIX_TIMESTAMP, in nanoseconds", TO_EPOCH(1)),
    WEIR_FUNCTION("timestamp_millis", "TIMESTAMP_MILLIS(n)", "the time n milliseconds after 1970",
                  FROM_EPOCH(WEIR_MILLISECOND)),
    WEIR_FUNCTION("timestamp_micros", "TIMESTAMP_MICROS(n)", "the time n microseconds after 1970",
                  FROM_EPOCH(WEIR_MICROSECOND)),
    WEIR_FUNCTION("timestamp_nanos", "TIMESTAMP_NANOS(n)", "the time n nanoseconds after 1970",
                  FROM_EPOCH(1)),
};

const weir_family weir_calendar_family = {"Dates and times", functions, WEIR_LENGTH(functions)};
