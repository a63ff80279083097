#include "node/databases/fit.h"

#include <float.h>
#include <limits.h>
#include <stdlib.h>

#include "core/text.h"
#include "node/databases/database.h"

enum { FINEST_TIME_DIGITS = 6 };

/* The number after the first `mark`, as in numeric(10,2). */
static long modifier(const char *type, char mark, long otherwise)
{
    const char *at = strchr(type, mark);
    return at ? strtol(at + 1, NULL, 10) : otherwise;
}

static long digits(const char *type)
{
    static const struct {
        const char *type;
        long digits;
    } fixed[] = {
        {"smallint", 5},
        {"integer", 10},
        {"bigint", 19},
        {"real", FLT_DIG},
        {"double precision", DBL_DIG},
    };
    for (size_t i = 0; i < WEIR_LENGTH(fixed); i++)
        if (strcmp(type, fixed[i].type) == 0)
            return fixed[i].digits;
    return modifier(type, '(', LONG_MAX);
}

static long decimals(const char *type)
{
    return weir_sql_class_of(type) == WEIR_SQL_INTEGER ? 0 : modifier(type, ',', LONG_MAX);
}

/* An integer's column refuses a fraction. */
static bool rounds_numbers(const char *from, const char *to)
{
    weir_sql_class class = weir_sql_class_of(to);
    return (class == WEIR_SQL_REAL && digits(from) > digits(to)) ||
           (class == WEIR_SQL_DECIMAL && decimals(from) > decimals(to));
}

static bool rounds_times(const char *from, const char *to)
{
    if (weir_starts_with(from, "timestamp") && !weir_starts_with(to, "timestamp"))
        return true;
    return strcmp(from, "date") != 0 &&
           modifier(from, '(', FINEST_TIME_DIGITS) > modifier(to, '(', FINEST_TIME_DIGITS);
}

static bool is_number(weir_sql_class class)
{
    return class >= WEIR_SQL_INTEGER && class <= WEIR_SQL_DECIMAL;
}

weir_fit weir_fit_of(const char *from, const char *to)
{
    weir_sql_class given = weir_sql_class_of(from), kept = weir_sql_class_of(to);
    if (is_number(given) && is_number(kept))
        return rounds_numbers(from, to) ? WEIR_FIT_ROUNDED : WEIR_FIT_EXACT;
    if (given == WEIR_SQL_TEMPORAL && kept == WEIR_SQL_TEMPORAL)
        return rounds_times(from, to) ? WEIR_FIT_ROUNDED : WEIR_FIT_EXACT;
    /* Text may spell anything, and anything can be spelled. */
    bool fits = given == kept || given == WEIR_SQL_TEXT || kept == WEIR_SQL_TEXT ||
                (given == WEIR_SQL_INTEGER && kept == WEIR_SQL_BOOLEAN);
    return fits ? WEIR_FIT_EXACT : WEIR_FIT_NONE;
}
