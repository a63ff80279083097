/* Literals: their types and values, and reading one again as the type that it meets. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/time.h"
#include "core/value.h"
#include "node/expr/decimal.h"
#include "node/expr/function.h"

enum { MOST_MONTHS = 250 * 12 };

/* The DECIMAL with just the digits that the number has. */
static bool decimal_type_of_text(const char *text, weir_type *type)
{
    weir_numeral numeral;
    if (!weir_numeral_read(weir_text_trim(weir_text_of(text)), &numeral))
        return false;
    int64_t scale = WEIR_MAX((int64_t)numeral.fraction.size - numeral.exponent, 0);
    weir_int128 value;
    weir_rest rest;
    if (scale > WEIR_DECIMAL_DIGITS || !weir_numeral_scale(&numeral, (int)scale, &value, &rest))
        return false;
    *type = weir_decimal_type(weir_decimal_digits(value), (int)scale);
    return true;
}

bool weir_expr_decimal_type(const weir_expr *self, weir_type *type)
{
    static const int digits[] = {[WEIR_TYPE_TINYINT] = 3,
                                 [WEIR_TYPE_SMALLINT] = 5,
                                 [WEIR_TYPE_INT] = 10,
                                 [WEIR_TYPE_BIGINT] = 19};
    if (self->type.kind == WEIR_TYPE_DECIMAL)
        *type = self->type;
    else if (!weir_type_is_integer(self->type))
        return self->literal && decimal_type_of_text(self->literal, type);
    else if (weir_expr_is_constant(self))
        *type = weir_decimal_type(weir_decimal_digits(self->value.integer), 0);
    else
        *type = weir_decimal_type(digits[self->type.kind], 0);
    return true;
}

static int months_in(const char *unit, size_t size)
{
    static const struct {
        const char *name;
        int months;
    } units[] = {{"mon", 1}, {"month", 1}, {"quarter", 3}, {"year", 12}, {"yr", 12}, {"y", 12}};
    size -= size > 1 && tolower((unsigned char)unit[size - 1]) == 's';
    for (size_t i = 0; i < WEIR_LENGTH(units); i++)
        if (strlen(units[i].name) == size && strncasecmp(units[i].name, unit, size) == 0)
            return units[i].months;
    return 0;
}

/* Adds up the months and years in `text`, and copies its other parts to `rest`. */
static bool take_months(const char *text, int64_t *months, char *rest)
{
    const char *start = rest;
    while (*text) {
        char *after;
        long long number = strtoll(text, &after, 10);
        const char *unit = after + strspn(after, " "), *end = unit;
        while (isalpha((unsigned char)*end))
            end++;
        int each = after == text ? 0 : months_in(unit, (size_t)(end - unit));
        if (each && (number > MOST_MONTHS || number < -MOST_MONTHS))
            return false;
        *months += each * number;
        while (!each && *end && *end != ' ')
            end++;
        if (!each)
            rest = mempcpy(rest, text, (size_t)(end - text));
        else if (rest > start)
            *rest++ = ' '; /* or the parts on either side would run together */
        text = end + (each ? strspn(end, " ") : 0);
    }
    *rest = '\0';
    return llabs(*months) <= MOST_MONTHS;
}

static bool read_interval(weir_arena *arena, const char *text, weir_expr *out, weir_error *err)
{
    char *rest = weir_arena_take(arena, strlen(text) + 1);
    int64_t months = 0, duration_ns = 0;
    bool fits = take_months(text, &months, rest);
    if (fits && (*rest || !*text) && !weir_duration_parse(weir_text_of(rest), &duration_ns, err))
        return false;
    if (!fits || __builtin_add_overflow(duration_ns, months * WEIR_NOMINAL_MONTH, &duration_ns))
        return weir_fail(err, "interval \"%s\" is longer than %d years", text, MOST_MONTHS / 12);
    out->months = (int32_t)months;
    out->value.integer = duration_ns;
    return true;
}

/* `text` lies in the context's arena. */
static bool read_constant(weir_expr_context *context, const char *text, weir_expr *out,
                          weir_error *err)
{
    if (out->type.kind == WEIR_TYPE_INTERVAL)
        return read_interval(context->arena, text, out, err);
    return weir_value_parse(out->type, NULL, weir_text_of(text), &out->value, err);
}

const weir_expr *weir_expr_reread(weir_expr_context *context, const weir_expr *literal,
                                  weir_type type, weir_error *err)
{
    weir_expr self = {.kind = WEIR_EXPR_CONSTANT, .type = type, .span = literal->span};
    return read_constant(context, literal->literal, &self, err) ? weir_expr_keep(context, self)
                                                                : NULL;
}

static bool type_literal(weir_literal_kind kind, const char *text, weir_type *type, weir_error *err)
{
    static const weir_type_kind kinds[] = {
        [WEIR_LITERAL_BOOLEAN] = WEIR_TYPE_BOOLEAN, [WEIR_LITERAL_INTEGER] = WEIR_TYPE_BIGINT,
        [WEIR_LITERAL_FLOAT] = WEIR_TYPE_DOUBLE,    [WEIR_LITERAL_DECIMAL] = WEIR_TYPE_DECIMAL,
        [WEIR_LITERAL_TEXT] = WEIR_TYPE_TEXT,       [WEIR_LITERAL_INTERVAL] = WEIR_TYPE_INTERVAL,
    };
    *type = (weir_type){.kind = kinds[kind]};
    weir_value value;
    bool too_large = kind == WEIR_LITERAL_INTEGER &&
                     !weir_value_parse(*type, NULL, weir_text_of(text), &value, err);
    if ((!too_large && kind != WEIR_LITERAL_DECIMAL) || decimal_type_of_text(text, type))
        return true;
    weir_fail(err, "the number %.80s has more than %d digits", text, WEIR_DECIMAL_DIGITS);
    return weir_error_hint(err, "with an exponent, as in 1e40, it is a DOUBLE");
}

const weir_expr *weir_expr_literal(weir_expr_context *context, weir_literal_kind kind,
                                   const char *text, weir_span span, weir_error *err)
{
    weir_expr self = {.kind = WEIR_EXPR_CONSTANT, .span = span};
    if (kind == WEIR_LITERAL_NULL) {
        self.value.null = true;
        return weir_expr_keep(context, self);
    }
    text = weir_arena_string(context->arena, text);
    if (kind == WEIR_LITERAL_FLOAT || kind == WEIR_LITERAL_TEXT)
        self.literal = text;
    if (type_literal(kind, text, &self.type, err) && read_constant(context, text, &self, err))
        return weir_expr_keep(context, self);
    weir_error_place(err, span);
    return NULL;
}

bool weir_expr_refuse_months(const weir_expr *interval, weir_error *err)
{
    weir_fail_at(err, interval->span,
                 "months and years have no fixed length, so they can only be added to or "
                 "subtracted from a DATE or TIMESTAMP");
    return weir_error_hint(err, "use ADD_MONTHS(time, n), or give the interval in days");
}
