/* The arithmetic operators, on numbers and on times. */
#include <math.h>
#include <stdlib.h>

#include "node/expr/built_in/calendar.h"
#include "node/expr/decimal.h"
#include "node/expr/function.h"

/* A product keeps all its places, unless that would leave too few digits before the point. */
enum { PLACES_OF_A_LONG_PRODUCT = 18 };

#define OPERATORS(X) X(add, +, add) X(subtract, -, sub) X(multiply, *, mul)

#define DEFINE_OPERATOR(name, symbol, builtin)                                   \
    WEIR_KERNEL(name##_ints, int64_t)                                            \
    {                                                                            \
        int64_t a = weir_arg_ints(row, 0), b = weir_arg_ints(row, 1);            \
        return __builtin_##builtin##_overflow(a, b, out) ? WEIR_OVERFLOW : NULL; \
    }                                                                            \
    WEIR_PURE_KERNEL(name##_doubles, double,                                     \
                     weir_arg_doubles(row, 0) symbol weir_arg_doubles(row, 1))
OPERATORS(DEFINE_OPERATOR)

WEIR_KERNEL(negate_int, int64_t)
{
    return __builtin_sub_overflow(0, weir_arg_ints(row, 0), out) ? WEIR_OVERFLOW : NULL;
}

WEIR_PURE_KERNEL(negate_double, double, -weir_arg_doubles(row, 0))
WEIR_PURE_KERNEL(negate_decimal, weir_int128, -weir_arg_wides(row, 0))

WEIR_KERNEL(divide_ints, int64_t)
{
    int64_t a = weir_arg_ints(row, 0), b = weir_arg_ints(row, 1);
    if (b == 0)
        return WEIR_DIVISION_BY_ZERO;
    if (b == -1)
        return negate_int_row(row, out);
    *out = a / b;
    return NULL;
}

WEIR_KERNEL(remainder_ints, int64_t)
{
    int64_t a = weir_arg_ints(row, 0), b = weir_arg_ints(row, 1);
    if (b == 0)
        return WEIR_DIVISION_BY_ZERO;
    *out = b == -1 ? 0 : a % b;
    return NULL;
}

WEIR_INLINE weir_fault divide(double a, double b, double *out)
{
    if (b == 0)
        return WEIR_DIVISION_BY_ZERO;
    *out = a / b;
    return NULL;
}

WEIR_KERNEL(divide_doubles, double)
{
    return divide(weir_arg_doubles(row, 0), weir_arg_doubles(row, 1), out);
}

WEIR_KERNEL(remainder_doubles, double)
{
    *out = fmod(weir_arg_doubles(row, 0), weir_arg_doubles(row, 1));
    return weir_arg_doubles(row, 1) == 0 ? WEIR_DIVISION_BY_ZERO : NULL;
}

WEIR_INLINE int scale_of(weir_row row, size_t arg)
{
    return weir_arg_type(row, arg).scale;
}

/* The second argument of a kernel that serves both + and -. */
WEIR_INLINE weir_int128 signed_term(weir_row row, weir_int128 term)
{
    return row.frame->call->form->option < 0 ? -term : term;
}

WEIR_KERNEL(add_decimals, weir_int128)
{
    weir_int128 a = weir_arg_wides(row, 0), b = signed_term(row, weir_arg_wides(row, 1));
    return weir_decimal_add(a, scale_of(row, 0), b, scale_of(row, 1), out) ? NULL : WEIR_OVERFLOW;
}

WEIR_KERNEL(multiply_decimals, weir_int128)
{
    weir_int128 a = weir_arg_wides(row, 0), b = weir_arg_wides(row, 1);
    int dropped = scale_of(row, 0) + scale_of(row, 1) - row.frame->call->type.scale;
    return weir_decimal_multiply_divide(a, b, weir_power_of_ten(dropped), out) ? NULL
                                                                               : WEIR_OVERFLOW;
}

WEIR_KERNEL(divide_decimals, weir_int128)
{
    weir_int128 a = weir_arg_wides(row, 0), b = weir_arg_wides(row, 1);
    if (b == 0)
        return WEIR_DIVISION_BY_ZERO;
    int places = row.frame->call->type.scale - scale_of(row, 0) + scale_of(row, 1);
    int first = WEIR_MAX(places - WEIR_DECIMAL_DIGITS, 0);
    bool fits = (first == 0 || weir_decimal_rescale(a, first, &a)) &&
                weir_decimal_multiply_divide(a, weir_power_of_ten(places - first), b, out);
    return fits ? NULL : WEIR_OVERFLOW;
}

WEIR_KERNEL(remainder_decimals, weir_int128)
{
    weir_int128 a = weir_arg_wides(row, 0), b = weir_arg_wides(row, 1);
    if (b == 0)
        return WEIR_DIVISION_BY_ZERO;
    *out = weir_decimal_remainder(a, scale_of(row, 0), b, scale_of(row, 1));
    return NULL;
}

static int greater_scale(const weir_call_site *call)
{
    return WEIR_MAX(call->args[0]->type.scale, call->args[1]->type.scale);
}

static bool type_sum(weir_call_site *call)
{
    weir_type a = call->args[0]->type, b = call->args[1]->type;
    int whole = WEIR_MAX(a.precision - a.scale, b.precision - b.scale) + 1;
    call->type = weir_decimal_type(whole + greater_scale(call), greater_scale(call));
    return true;
}

static bool type_product(weir_call_site *call)
{
    weir_type a = call->args[0]->type, b = call->args[1]->type;
    int precision = a.precision + b.precision, scale = a.scale + b.scale;
    if (precision > WEIR_DECIMAL_DIGITS)
        scale = WEIR_MIN(scale, WEIR_MAX(greater_scale(call), PLACES_OF_A_LONG_PRODUCT));
    call->type = weir_decimal_type(precision, scale);
    return true;
}

static bool type_quotient(weir_call_site *call)
{
    call->type = weir_decimal_type(WEIR_DECIMAL_DIGITS,
                                   WEIR_MAX(greater_scale(call), WEIR_DECIMAL_DEFAULT_SCALE));
    return true;
}

WEIR_KERNEL(move_timestamp, int64_t)
{
    return weir_give_timestamp(weir_arg_ints(row, 0) + signed_term(row, weir_arg_ints(row, 1)),
                               out);
}

WEIR_KERNEL(move_date, int64_t)
{
    return weir_give_date(weir_arg_ints(row, 0) + signed_term(row, weir_arg_ints(row, 1)), out);
}

WEIR_PURE_KERNEL(move_time, int64_t,
                 weir_time_of_day(weir_arg_ints(row, 0) +
                                  (int64_t)signed_term(row, weir_arg_ints(row, 1) % WEIR_DAY)))

WEIR_KERNEL(move_by_months, int64_t)
{
    int64_t months = row.frame->call->args.items[1]->months;
    weir_int128 rest_ns = (weir_int128)weir_arg_ints(row, 1) - months * WEIR_NOMINAL_MONTH;
    weir_int128 moved = weir_add_months(weir_arg_ints(row, 0), (int64_t)signed_term(row, months));
    return weir_give_timestamp(moved + signed_term(row, rest_ns), out);
}

/* A long double holds every 64-bit integer. */
static weir_fault give_interval(long double value_ns, int64_t *out)
{
    if (!(fabsl(value_ns) < INT64_MAX))
        return WEIR_OVERFLOW;
    *out = llroundl(value_ns);
    return NULL;
}

WEIR_KERNEL(stretch_interval, int64_t)
{
    return give_interval((long double)weir_arg_ints(row, 0) * weir_arg_doubles(row, 1), out);
}

WEIR_KERNEL(shrink_interval, int64_t)
{
    if (weir_arg_doubles(row, 1) == 0)
        return WEIR_DIVISION_BY_ZERO;
    return give_interval((long double)weir_arg_ints(row, 0) / weir_arg_doubles(row, 1), out);
}

WEIR_KERNEL(divide_intervals, double)
{
    return divide((double)weir_arg_ints(row, 0), (double)weir_arg_ints(row, 1), out);
}

static bool swap(weir_call_site *call)
{
    const weir_expr *first = call->args[0];
    call->args[0] = call->args[1];
    call->args[1] = first;
    return true;
}

/* A negated literal is still a literal, and keeps its months or its digits. */
static bool negate_literal(weir_call_site *call)
{
    weir_expr negated = *call->args[0];
    if (negated.months) {
        negated.months = -negated.months;
        if (__builtin_sub_overflow(0, call->args[0]->value.integer, &negated.value.integer))
            return weir_fail(call->err, "the interval is too long");
    } else if (negated.literal) {
        const char *digits =
            negated.literal + (negated.literal[0] == '-' || negated.literal[0] == '+');
        negated.literal =
            weir_arena_format(call->arena, "%s%s", negated.literal[0] == '-' ? "" : "-", digits);
        negated.value.real = -negated.value.real;
    } else {
        return true;
    }
    call->result = weir_expr_keep(call->context, negated);
    return true;
}

static const weir_function functions[] = {
    WEIR_FUNCTION("+", "a + b",
                  "adds numbers, an INTERVAL to a time or an INTERVAL, days to a DATE, or a TIME "
                  "to a DATE",
                  WEIR_FORM("ii>i", add_ints), WEIR_FORM("ff>f", add_doubles),
                  WEIR_FORM("nn>n", add_decimals, type_sum), WEIR_FORM("Tv>T", move_timestamp),
                  WEIR_FORM("vv>v", add_ints), WEIR_FORM("vT>T", move_timestamp, swap),
                  WEIR_FORM("Tm>T", move_by_months), WEIR_FORM("mT>T", move_by_months, swap),
                  WEIR_FORM("di>d", move_date), WEIR_FORM("id>d", move_date, swap),
                  WEIR_FORM("tv>t", move_time), WEIR_FORM("vt>t", move_time, swap),
                  WEIR_FORM("Tt>T", move_timestamp), WEIR_FORM("tT>T", move_timestamp, swap)),
    WEIR_FUNCTION("-", "a - b",
                  "subtracts numbers, an INTERVAL from a time or an INTERVAL, or days from a DATE; "
                  "two TIMESTAMPs or TIMEs give an INTERVAL, and two DATEs give days",
                  WEIR_FORM("ii>i", subtract_ints), WEIR_FORM("ff>f", subtract_doubles),
                  WEIR_FORM("nn>n", add_decimals, type_sum, .option = -1),
                  WEIR_FORM("TT>v", subtract_ints), WEIR_FORM("Tv>T", move_timestamp, .option = -1),
                  WEIR_FORM("Tm>T", move_by_months, .option = -1), WEIR_FORM("vv>v", subtract_ints),
                  WEIR_FORM("dd>i", subtract_ints), WEIR_FORM("di>d", move_date, .option = -1),
                  WEIR_FORM("tt>v", subtract_ints), WEIR_FORM("tv>t", move_time, .option = -1)),
    WEIR_FUNCTION("negate", "-a", "changes the sign of a number or an INTERVAL",
                  WEIR_FORM("i>i", negate_int), WEIR_FORM("f>f", negate_double, negate_literal),
                  WEIR_FORM("n>n", negate_decimal), WEIR_FORM("v>v", negate_int),
                  WEIR_FORM("m>v", NULL, negate_literal)),
    WEIR_FUNCTION("*", "a * b", "multiplies numbers, or an INTERVAL by a number",
                  WEIR_FORM("ii>i", multiply_ints), WEIR_FORM("ff>f", multiply_doubles),
                  WEIR_FORM("nn>n", multiply_decimals, type_product),
                  WEIR_FORM("vi>v", multiply_ints), WEIR_FORM("iv>v", multiply_ints),
                  WEIR_FORM("vf>v", stretch_interval), WEIR_FORM("fv>v", stretch_interval, swap)),
    WEIR_FUNCTION("/", "a / b",
                  "divides numbers, or an INTERVAL by a number; integers give an integer, cut "
                  "towards zero, and two INTERVALs a DOUBLE",
                  WEIR_FORM("ii>i", divide_ints), WEIR_FORM("ff>f", divide_doubles),
                  WEIR_FORM("nn>n", divide_decimals, type_quotient), WEIR_FORM("vi>v", divide_ints),
                  WEIR_FORM("vf>v", shrink_interval), WEIR_FORM("vv>f", divide_intervals)),
    WEIR_FUNCTION("%,mod", "a % b", "the remainder of two numbers, with the sign of a",
                  WEIR_FORM("ii>i", remainder_ints), WEIR_FORM("ff>f", remainder_doubles),
                  WEIR_FORM("nn>n", remainder_decimals, type_sum)),
};

const weir_family weir_arithmetic_family = {"Arithmetic", functions, WEIR_LENGTH(functions)};
