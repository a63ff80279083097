/* Casts: those that a user writes, and those that a call adds. */
#include <math.h>

#include "core/value.h"
#include "node/expr/built_in/calendar.h"
#include "node/expr/built_in/text.h"
#include "node/expr/decimal.h"
#include "node/expr/function.h"

WEIR_INLINE weir_type target(weir_row row)
{
    return row.frame->call->type;
}

WEIR_INLINE weir_fault give_integer(weir_row row, weir_int128 value, int64_t *out)
{
    int64_t greatest = weir_integer_greatest(target(row));
    *out = (int64_t)value;
    return value > greatest || value < -greatest - 1 ? WEIR_OVERFLOW : NULL;
}

WEIR_INLINE weir_fault give_decimal(weir_row row, weir_int128 value, int scale, weir_int128 *out)
{
    weir_type type = target(row);
    bool fits = weir_decimal_rescale(value, type.scale - scale, out) &&
                weir_decimal_fits(*out, type.precision);
    return fits ? NULL : WEIR_OVERFLOW;
}

WEIR_PURE_KERNEL(int_to_boolean, int64_t, weir_arg_ints(row, 0) != 0)
WEIR_PURE_KERNEL(int_to_double, double, (double)weir_arg_ints(row, 0))
WEIR_PURE_KERNEL(decimal_to_double, double,
                 weir_decimal_to_double(weir_arg_wides(row, 0), weir_arg_type(row, 0).scale))
WEIR_PURE_KERNEL(timestamp_to_date, int64_t, weir_floor_divide(weir_arg_ints(row, 0), WEIR_DAY))
WEIR_PURE_KERNEL(to_time_of_day, int64_t, weir_time_of_day(weir_arg_ints(row, 0)))

WEIR_KERNEL(int_to_int, int64_t)
{
    return give_integer(row, weir_arg_ints(row, 0), out);
}

/* Halves go to the even neighbour, as in PostgreSQL. */
WEIR_KERNEL(double_to_int, int64_t)
{
    double value = rint(weir_arg_doubles(row, 0));
    if (!(fabs(value) < 0x1p63) && value != (double)INT64_MIN)
        return isnan(value) ? WEIR_FAILED_CAST : WEIR_OVERFLOW;
    return give_integer(row, (int64_t)value, out);
}

WEIR_KERNEL(decimal_to_int, int64_t)
{
    weir_int128 value = weir_arg_wides(row, 0);
    int scale = weir_arg_type(row, 0).scale;
    if (scale > 0 && !weir_decimal_rescale(value, -scale, &value))
        return WEIR_OVERFLOW;
    return give_integer(row, value, out);
}

WEIR_KERNEL(int_to_decimal, weir_int128)
{
    return give_decimal(row, weir_arg_ints(row, 0), 0, out);
}

WEIR_KERNEL(decimal_to_decimal, weir_int128)
{
    return give_decimal(row, weir_arg_wides(row, 0), weir_arg_type(row, 0).scale, out);
}

/* By its shortest spelling, so that 1.005 is a half, as the user who sees it expects. */
WEIR_KERNEL(double_to_decimal, weir_int128)
{
    char buffer[WEIR_VALUE_SPELLING_SIZE];
    weir_value value = {.real = weir_arg_doubles(row, 0)};
    weir_error ignored;
    if (isnan(value.real))
        return WEIR_FAILED_CAST;
    weir_text text = weir_value_spell(WEIR_TYPE(DOUBLE), value, buffer);
    if (!weir_value_parse(target(row), NULL, text, &value, &ignored))
        return WEIR_OVERFLOW;
    *out = value.wide;
    return NULL;
}

WEIR_KERNEL(date_to_timestamp, int64_t)
{
    return weir_give_timestamp((weir_int128)weir_arg_ints(row, 0) * WEIR_DAY, out);
}

#define DEFINE_FROM_TEXT(storage, type, member)                                             \
    WEIR_KERNEL(text_to_##member, type)                                                     \
    {                                                                                       \
        weir_value value;                                                                   \
        weir_error ignored;                                                                 \
        if (!weir_value_parse(target(row), NULL, weir_arg_texts(row, 0), &value, &ignored)) \
            return WEIR_FAILED_CAST;                                                        \
        __builtin_memcpy(out, &value.wide, sizeof *out);                                    \
        return NULL;                                                                        \
    }
DEFINE_FROM_TEXT(WEIR_STORE_INT, int64_t, ints)
DEFINE_FROM_TEXT(WEIR_STORE_DOUBLE, double, doubles)
DEFINE_FROM_TEXT(WEIR_STORE_WIDE, weir_int128, wides)

/* A cast to VARCHAR(n) cuts the text short, as in PostgreSQL. */
WEIR_KERNEL(to_text, weir_text)
{
    char buffer[WEIR_VALUE_SPELLING_SIZE];
    weir_type type = weir_arg_type(row, 0);
    weir_value value = weir_column_get(&row.frame->args[0].column, row.at & row.first.mask);
    *out = weir_value_spell(type, value, buffer);
    if (type.kind != WEIR_TYPE_TEXT)
        out->bytes = weir_arena_text(row.frame->space->text, out->bytes, out->size);
    if (target(row).length)
        out->size = weir_text_offset(*out, target(row).length);
    return NULL;
}

WEIR_INLINE weir_int128 saturated(weir_int128 value, int places)
{
    weir_int128 scaled, past = weir_power_of_ten(WEIR_DECIMAL_DIGITS);
    if (weir_decimal_rescale(value, places, &scaled))
        return scaled;
    return value < 0 ? -past : past;
}

WEIR_PURE_KERNEL(int_to_compared, weir_int128, saturated(weir_arg_ints(row, 0), target(row).scale))
WEIR_PURE_KERNEL(decimal_to_compared, weir_int128,
                 saturated(weir_arg_wides(row, 0), target(row).scale - weir_arg_type(row, 0).scale))

WEIR_KERNEL(date_to_compared, int64_t)
{
    if (date_to_timestamp_row(row, out))
        *out = weir_arg_ints(row, 0) < 0 ? WEIR_TIMESTAMP_FIRST - 1 : WEIR_TIMESTAMP_LAST + 1;
    return NULL;
}

/* These have no rows in the table, since a cast is chosen by its result too. */
static const weir_function cast =
    WEIR_FUNCTION("cast", NULL, NULL, WEIR_FORM("b>i"), WEIR_FORM("i>b", int_to_boolean),
                  WEIR_FORM("i>i", int_to_int), WEIR_FORM("i>f", int_to_double),
                  WEIR_FORM("i>n", int_to_decimal), WEIR_FORM("f>i", double_to_int),
                  WEIR_FORM("f>n", double_to_decimal), WEIR_FORM("n>i", decimal_to_int),
                  WEIR_FORM("n>f", decimal_to_double), WEIR_FORM("n>n", decimal_to_decimal),
                  WEIR_FORM("d>T", date_to_timestamp), WEIR_FORM("T>d", timestamp_to_date),
                  WEIR_FORM("T>t", to_time_of_day), WEIR_FORM("v>t", to_time_of_day),
                  WEIR_FORM("t>v"), WEIR_FORM("*>s", to_text), WEIR_FORM("s>f", text_to_doubles),
                  WEIR_FORM("s>n", text_to_wides), WEIR_FORM("s>*", text_to_ints));
static const weir_function cast_to_compare =
    WEIR_FUNCTION("cast", NULL, NULL, WEIR_FORM("i>n", int_to_compared),
                  WEIR_FORM("n>n", decimal_to_compared), WEIR_FORM("d>T", date_to_compared));
static const weir_form relabel = WEIR_FORM("*>*");

static bool stands_for(char letter, weir_type type)
{
    static const char letters[] = "?biiiifnsdtTv?"; /* by weir_type_kind */
    return letters[type.kind] != '?' && (letter == '*' || letter == letters[type.kind]);
}

static const weir_form *find_form(const weir_function *function, weir_type from, weir_type to)
{
    for (const weir_form *form = function->forms; form->types; form++)
        if (stands_for(form->types[0], from) && stands_for(form->types[2], to))
            return form;
    return NULL;
}

/* Whether every value of one type is, as it is stored, the same value of the other. */
static bool holds(weir_type to, weir_type from)
{
    if (weir_type_is_integer(from) && weir_type_is_integer(to))
        return to.kind >= from.kind;
    return to.kind == from.kind && to.scale == from.scale && to.precision >= from.precision &&
           (to.length == 0 || (from.length > 0 && to.length >= from.length));
}

static const weir_expr *apply(weir_expr_context *context, const weir_form *form,
                              const weir_expr *value, weir_type type, weir_span span)
{
    const weir_expr **args = WEIR_TAKE(context->arena, const weir_expr *, 1);
    args[0] = value;
    return weir_call_site_finish(&(weir_call_site){.context = context,
                                                   .args = args,
                                                   .count = 1,
                                                   .span = span,
                                                   .function = &cast,
                                                   .form = form,
                                                   .type = type});
}

static void refuse(weir_type from, weir_type to, weir_span span, weir_error *err)
{
    weir_fail_at(err, span, "cannot cast %s to %s", weir_type_name(from).text,
                 weir_type_name(to).text);
    if (weir_type_is_number(from) && to.kind == WEIR_TYPE_TIMESTAMP)
        weir_error_hint(err, "use TO_TIMESTAMP(seconds) or TIMESTAMP_MILLIS(milliseconds)");
    else if (weir_type_is_number(from) && to.kind == WEIR_TYPE_INTERVAL)
        weir_error_hint(err, "multiply by a unit: n * INTERVAL '1 second'");
    else if (from.kind >= WEIR_TYPE_DATE && weir_type_is_number(to))
        weir_error_hint(err, "use EPOCH(x) for seconds, or EPOCH_MS(x) for milliseconds");
}

/* A literal is read from its own digits, where going by its DOUBLE would round it twice. */
static const weir_expr *reread(weir_expr_context *context, const weir_expr *value, weir_type type)
{
    bool text = value->type.kind == WEIR_TYPE_TEXT;
    weir_error ignored;
    const weir_expr *read = NULL;
    if (text ? type.kind == WEIR_TYPE_INTERVAL : type.kind == WEIR_TYPE_DECIMAL)
        read = weir_expr_reread(context, value, type, &ignored);
    else if (!text && weir_type_is_integer(type))
        read =
            weir_expr_reread(context, value, weir_decimal_type(WEIR_DECIMAL_DIGITS, 0), &ignored);
    return read ? read : value;
}

const weir_expr *weir_expr_cast(weir_expr_context *context, const weir_expr *value, weir_type type,
                                weir_span span, weir_error *err)
{
    if (value->literal && weir_type_equal(value->type, type))
        return weir_expr_reread(context, value, type, err); /* No longer open to other types. */
    if (value->literal)
        value = reread(context, value, type);
    if (weir_type_equal(value->type, type))
        return value;
    if (value->type.kind == WEIR_TYPE_NULL)
        return weir_expr_null(context, type);
    if (value->months) {
        weir_expr_refuse_months(value, err);
        return NULL;
    }
    const weir_form *form =
        holds(type, value->type) ? &relabel : find_form(&cast, value->type, type);
    if (!form) {
        refuse(value->type, type, span, err);
        return NULL;
    }
    return apply(context, form, value, type, span);
}

const weir_expr *weir_expr_coerce(weir_expr_context *context, const weir_expr *value,
                                  weir_type type, weir_error *err)
{
    if (!weir_expr_is_literal(value, WEIR_TYPE_TEXT))
        return weir_expr_cast(context, value, type, value->span, err);
    const weir_expr *read = weir_expr_reread(context, value, type, err);
    if (!read)
        weir_error_place(err, value->span);
    return read;
}

const weir_expr *weir_expr_coerce_to_compare(weir_expr_context *context, const weir_expr *value,
                                             weir_type type, weir_error *err)
{
    weir_type own;
    if (value->literal && type.kind == WEIR_TYPE_DECIMAL && weir_expr_decimal_type(value, &own))
        value = weir_expr_reread(context, value, own, err);
    if ((value->type.kind == type.kind && value->type.scale == type.scale) ||
        (weir_type_is_integer(value->type) && weir_type_is_integer(type)))
        return value;
    const weir_form *form = find_form(&cast_to_compare, value->type, type);
    return form ? apply(context, form, value, type, value->span)
                : weir_expr_coerce(context, value, type, err);
}
