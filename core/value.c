#include "core/value.h"

#include <inttypes.h>
#include <math.h>

#include "core/number.h"

_Static_assert(sizeof(weir_duration_spelling) <= WEIR_VALUE_SPELLING_SIZE, "an INTERVAL fits");

static bool is_not(weir_type type, weir_text text, const char *cause, weir_error *err)
{
    weir_type_spelling name = weir_type_name(type);
    return weir_fail(err, "%s is not %s %s%s%s", weir_quote(text).text,
                     name.text[0] == 'I' ? "an" : "a", name.text, cause ? ": " : "",
                     cause ? cause : "");
}

static bool parse_boolean(weir_text text, int64_t *out, weir_error *err)
{
    static const char *const words[] = {"false", "true", "f", "t", "0",   "1",
                                        "no",    "yes",  "n", "y", "off", "on"};
    for (size_t i = 0; i < WEIR_LENGTH(words); i++) {
        if (weir_text_is(text, words[i])) {
            *out = (int64_t)(i % 2);
            return true;
        }
    }
    return is_not(WEIR_TYPE(BOOLEAN), text, NULL, err);
}

int64_t weir_integer_greatest(weir_type type)
{
    return type.kind == WEIR_TYPE_TINYINT    ? INT8_MAX
           : type.kind == WEIR_TYPE_SMALLINT ? INT16_MAX
           : type.kind == WEIR_TYPE_INT      ? INT32_MAX
                                             : INT64_MAX;
}

/* 12.0 and 1.2e3 are whole numbers too, and spreadsheets write them. */
static bool parse_integer(weir_type type, weir_text text, int64_t *out, weir_error *err)
{
    weir_numeral numeral;
    weir_int128 value;
    weir_rest rest;
    if (!weir_numeral_read(text, &numeral))
        return is_not(type, text, NULL, err);
    int64_t greatest = weir_integer_greatest(type);
    if (!weir_numeral_scale(&numeral, 0, &value, &rest) || value > greatest ||
        value < -greatest - 1)
        return weir_fail(err, "%s is out of range for %s, which holds %" PRId64 " to %" PRId64,
                         weir_quote(text).text, weir_type_name(type).text, -greatest - 1, greatest);
    *out = (int64_t)value;
    return rest == WEIR_REST_NONE || is_not(type, text, "it has a fraction", err);
}

static bool parse_double(weir_text text, double *out, weir_error *err)
{
    weir_numeral numeral;
    if (weir_numeral_read(text, &numeral)) {
        *out = weir_numeral_to_double(&numeral);
        return true;
    }
    weir_cursor cursor = weir_cursor_on(text);
    double infinity = weir_cursor_sign(&cursor) < 0 ? -INFINITY : INFINITY;
    weir_text word = weir_cursor_run(&cursor, weir_is_letter);
    bool infinite = weir_text_is(word, "Infinity") || weir_text_is(word, "inf");
    *out = infinite ? infinity : NAN;
    return (weir_cursor_done(&cursor) && (infinite || weir_text_is(word, "NaN"))) ||
           is_not(WEIR_TYPE(DOUBLE), text, NULL, err);
}

static bool parse_decimal(weir_type type, weir_text text, weir_int128 *out, weir_error *err)
{
    weir_numeral numeral;
    weir_rest rest;
    if (!weir_numeral_read(text, &numeral))
        return is_not(type, text, NULL, err);
    if (weir_numeral_scale(&numeral, type.scale, out, &rest)) {
        if (rest == WEIR_REST_HALF_OR_MORE)
            *out += numeral.negative ? -1 : 1;
        if ((numeral.negative ? -*out : *out) < weir_power_of_ten(type.precision))
            return true;
    }
    return weir_fail(err, "%s is out of range for %s, which has %d digits before the point",
                     weir_quote(text).text, weir_type_name(type).text, type.precision - type.scale);
}

static bool check_length(weir_type type, weir_text text, weir_error *err)
{
    if (!type.length || text.size <= type.length || weir_utf8_characters(text) <= type.length)
        return true;
    return weir_fail(err, "%s is too long for %s: it has %zu characters", weir_quote(text).text,
                     weir_type_name(type).text, weir_utf8_characters(text));
}

int weir_epoch_places(const char *format)
{
    static const char *const names[] = {"epoch_ns", "epoch_us", "epoch_ms", "epoch_s"};
    for (int i = 0; format && i < (int)WEIR_LENGTH(names); i++)
        if (weir_text_is(weir_text_of(names[i]), format))
            return 3 * i;
    return -1;
}

static bool parse_epoch(weir_type type, const weir_spelling *spelling, weir_text text, int64_t *out,
                        weir_error *err)
{
    weir_numeral numeral;
    weir_int128 time;
    weir_rest rest;
    if (!weir_numeral_read(text, &numeral))
        return weir_fail(err, "%s is not a number, as FORMAT '%s' needs", weir_quote(text).text,
                         spelling->time_format);
    if (!weir_numeral_scale(&numeral, weir_epoch_places(spelling->time_format), &time, &rest) ||
        time < WEIR_TIMESTAMP_FIRST || time > WEIR_TIMESTAMP_LAST) {
        is_not(type, text, WEIR_TIMESTAMP_OUT_OF_RANGE, err);
        return weir_error_hint(err, "check that '%s' is its unit", spelling->time_format);
    }
    *out = (int64_t)time;
    if (type.kind == WEIR_TYPE_DATE)
        *out = weir_floor_divide(weir_zone_to_local(spelling->zone, *out), WEIR_DAY);
    return true;
}

/* For a date such as 01/02/2024 or 1.2.24, says how to ask for each reading that it has. */
static bool explain_order(weir_type type, weir_text text, weir_error *err)
{
    weir_cursor cursor = weir_cursor_on(text);
    int first, second;
    if (!weir_cursor_number(&cursor, 1, 2, &first))
        return false;
    char gap = weir_cursor_peek(&cursor);
    if ((gap != '/' && gap != '.' && gap != '-') || !weir_cursor_take(&cursor, gap) ||
        !weir_cursor_number(&cursor, 1, 2, &second) || !weir_cursor_take(&cursor, gap))
        return false;
    char year = weir_cursor_run(&cursor, weir_is_digit).size == 2 ? 'y' : 'Y';
    weir_time_fields clock;
    const char *rest = "";
    weir_text after = weir_text_trim(weir_cursor_rest(cursor));
    if (weir_clock_read(after, &clock)) {
        bool seconds =
            memchr(after.bytes, ':', after.size) != memrchr(after.bytes, ':', after.size);
        if (weir_is_digit(after.bytes[after.size - 1]))
            rest = seconds ? " %H:%M:%S" : " %H:%M";
        else
            rest = seconds ? " %I:%M:%S %p" : " %I:%M %p";
    }
    is_not(type, text, "the order of day and month is never guessed", err);
    char day_first[32], month_first[32];
    snprintf(day_first, sizeof day_first, "FORMAT '%%d%c%%m%c%%%c%s'", gap, gap, year, rest);
    snprintf(month_first, sizeof month_first, "FORMAT '%%m%c%%d%c%%%c%s'", gap, gap, year, rest);
    if ((first > 12) == (second > 12))
        weir_error_hint(err, "give the column %s or %s", day_first, month_first);
    else
        weir_error_hint(err, "give the column %s", first > 12 ? day_first : month_first);
    return true;
}

/* A spreadsheet counts days from 1900, so these are 1954 to 2064. As seconds they are all one day.
 */
static bool may_be_day_number(weir_text text)
{
    weir_cursor cursor = weir_cursor_on(text);
    weir_text whole = weir_cursor_run(&cursor, weir_is_digit);
    return whole.size == 5 && whole.bytes[0] >= '2' && whole.bytes[0] <= '5';
}

static bool ask_for_format(weir_type type, weir_text text, weir_error *err)
{
    weir_numeral numeral;
    if (type.kind != WEIR_TYPE_TIME && weir_numeral_read(text, &numeral)) {
        is_not(type, text, "the unit of a number is never guessed", err);
        if (may_be_day_number(text))
            return weir_error_hint(err, "if it is a spreadsheet's day number, export it as a date; "
                                        "if it counts from 1970, give a FORMAT such as 'epoch_s'");
        return weir_error_hint(err, "give the column FORMAT 'epoch_s', 'epoch_ms', 'epoch_us' or "
                                    "'epoch_ns', or a pattern such as '%%Y%%m%%d'");
    }
    if (type.kind != WEIR_TYPE_TIME && explain_order(type, text, err))
        return false;
    is_not(type, text, NULL, err);
    return weir_error_hint(err,
                           "if it is one, give the column a FORMAT that says how it is written");
}

static bool read_unambiguous(weir_type type, weir_text text, weir_time_fields *out)
{
    if (type.kind == WEIR_TYPE_TIME)
        return weir_clock_read(text, out);
    /* 20240501 is a day, but as a TIMESTAMP it could as well count seconds. */
    weir_numeral numeral;
    return weir_moment_read(text, out) &&
           (type.kind == WEIR_TYPE_DATE || !weir_numeral_read(text, &numeral));
}

static bool parse_time(weir_type type, const weir_spelling *spelling, weir_text text, int64_t *out,
                       weir_error *err)
{
    const char *format = spelling->time_format;
    weir_time_fields fields;
    if (weir_epoch_places(format) >= 0)
        return parse_epoch(type, spelling, text, out, err);
    if (format && !weir_time_pattern_read(format, text, &fields))
        return weir_fail(err, "%s does not match FORMAT '%s'", weir_quote(text).text, format);
    if (!format && !read_unambiguous(type, text, &fields))
        return ask_for_format(type, text, err);
    const char *cause = weir_time_fields_value(&fields, type.kind, spelling->zone, out);
    return !cause || is_not(type, text, cause, err);
}

bool weir_value_parse(weir_type type, const weir_spelling *spelling, weir_text text,
                      weir_value *out, weir_error *err)
{
    static const weir_spelling usual;
    *out = (weir_value){0};
    if (weir_type_storage(type) == WEIR_STORE_TEXT) {
        out->text = text;
        return check_length(type, text, err);
    }
    text = weir_text_trim(text);
    switch (type.kind) {
    case WEIR_TYPE_BOOLEAN:
        return parse_boolean(text, &out->integer, err);
    case WEIR_TYPE_DOUBLE:
        return parse_double(text, &out->real, err);
    case WEIR_TYPE_DECIMAL:
        return parse_decimal(type, text, &out->wide, err);
    case WEIR_TYPE_DATE:
    case WEIR_TYPE_TIME:
    case WEIR_TYPE_TIMESTAMP:
        return parse_time(type, spelling ? spelling : &usual, text, &out->integer, err);
    case WEIR_TYPE_INTERVAL:
        return weir_duration_parse(text, &out->integer, err);
    case WEIR_TYPE_NULL:
        return is_not(type, text, NULL, err);
    default:
        return parse_integer(type, text, &out->integer, err);
    }
}

bool weir_time_format_check(weir_type type, const char *format, weir_error *err)
{
    if (type.kind < WEIR_TYPE_DATE || type.kind > WEIR_TYPE_TIMESTAMP)
        return weir_fail(err, "FORMAT is for DATE, TIME and TIMESTAMP, not for %s",
                         weir_type_name(type).text);
    if (weir_epoch_places(format) < 0)
        return weir_time_pattern_check_for(type, format, err);
    return type.kind != WEIR_TYPE_TIME ||
           weir_fail(err, "FORMAT '%s' is for DATE and TIMESTAMP, not for TIME", format);
}

static char *write_value(char *at, weir_type type, weir_value value)
{
    switch (type.kind) {
    case WEIR_TYPE_BOOLEAN:
        return stpcpy(at, value.integer ? "true" : "false");
    case WEIR_TYPE_DOUBLE:
        return weir_double_write(at, value.real);
    case WEIR_TYPE_DECIMAL:
        return weir_decimal_write(at, value.wide, type.scale);
    case WEIR_TYPE_DATE:
        return weir_date_write(at, value.integer);
    case WEIR_TYPE_TIME:
        return weir_clock_write(at, value.integer);
    case WEIR_TYPE_TIMESTAMP:
        return weir_timestamp_write(at, value.integer);
    case WEIR_TYPE_INTERVAL:
        return stpcpy(at, weir_duration_name(value.integer).text);
    default:
        return weir_integer_write(at, value.integer);
    }
}

weir_text weir_value_spell(weir_type type, weir_value value,
                           char buffer[static WEIR_VALUE_SPELLING_SIZE])
{
    if (weir_type_storage(type) == WEIR_STORE_TEXT)
        return value.text;
    char *end = write_value(buffer, type, value);
    *end = '\0';
    return (weir_text){buffer, (size_t)(end - buffer)};
}
