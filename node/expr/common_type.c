/* The type that several expressions have in common, as the sides of a comparison or a CASE must. */
#include "node/expr/decimal.h"
#include "node/expr/function.h"

static bool is_moment(weir_type type)
{
    return type.kind == WEIR_TYPE_DATE || type.kind == WEIR_TYPE_TIMESTAMP;
}

/* Widens `*type` to hold `other` too. DECIMALs get their digits later. */
static bool widen(weir_type *type, weir_type other)
{
    if (type->kind == WEIR_TYPE_NULL) {
        *type = other;
    } else if (type->kind == other.kind) {
        type->length = type->length && other.length ? WEIR_MAX(type->length, other.length) : 0;
    } else if (weir_type_is_number(*type) && weir_type_is_number(other)) {
        bool real = type->kind == WEIR_TYPE_DOUBLE || other.kind == WEIR_TYPE_DOUBLE;
        *type = (weir_type){.kind = real ? WEIR_TYPE_DOUBLE : WEIR_MAX(type->kind, other.kind)};
    } else if (is_moment(*type) && is_moment(other)) {
        *type = WEIR_TYPE(TIMESTAMP);
    } else {
        return other.kind == WEIR_TYPE_NULL;
    }
    return true;
}

/* The type that a literal takes beside values of type `met`. */
static weir_type adapted(const weir_expr *literal, weir_type met)
{
    weir_type exact;
    if (met.kind == WEIR_TYPE_DECIMAL && weir_expr_decimal_type(literal, &exact))
        return exact;
    if (literal->type.kind != WEIR_TYPE_TEXT || met.kind == WEIR_TYPE_NULL ||
        met.kind == WEIR_TYPE_TEXT)
        return literal->type;
    return weir_type_is_integer(met) ? WEIR_TYPE(BIGINT) : met;
}

static weir_type common_decimal(const weir_expr *const *exprs, size_t count)
{
    int whole_digits = 0, scale = 0;
    for (size_t i = 0; i < count; i++) {
        weir_type type;
        if (!weir_expr_decimal_type(exprs[i], &type))
            continue;
        whole_digits = WEIR_MAX(whole_digits, type.precision - type.scale);
        scale = WEIR_MAX(scale, type.scale);
    }
    return weir_decimal_type(whole_digits + scale, scale);
}

/* Literals yield to everything else, and text literals to numbers. */
static int firmness(const weir_expr *self)
{
    return self->literal ? self->type.kind == WEIR_TYPE_DOUBLE : 2;
}

bool weir_expr_common_type(const weir_expr *const *exprs, size_t count, weir_type *type,
                           weir_type clash[static 2])
{
    *type = WEIR_TYPE(NULL);
    for (int firm = 2; firm >= 0; firm--) {
        for (size_t i = 0; i < count; i++) {
            if (firmness(exprs[i]) != firm)
                continue;
            clash[0] = *type;
            clash[1] = exprs[i]->literal ? adapted(exprs[i], *type) : exprs[i]->type;
            if (!widen(type, clash[1]))
                return false;
        }
    }
    if (type->kind == WEIR_TYPE_DECIMAL)
        *type = common_decimal(exprs, count);
    return true;
}

bool weir_expr_unify(weir_expr_context *context, const weir_expr **exprs, size_t count,
                     const char *what, weir_span span, weir_error *err)
{
    weir_type type, clash[2];
    if (!weir_expr_common_type(exprs, count, &type, clash)) {
        weir_fail_at(err, span, "%s cannot mix %s and %s", what, weir_type_name(clash[0]).text,
                     weir_type_name(clash[1]).text);
        return weir_error_hint(err, "CAST one of them to the other's type");
    }
    for (size_t i = 0; i < count; i++) {
        const weir_expr *cast = weir_expr_coerce(context, exprs[i], type, err);
        if (!cast)
            return weir_error_place(err, span);
        if (cast->months)
            return weir_expr_refuse_months(cast, err);
        exprs[i] = cast;
    }
    return true;
}
