/* AND, OR, NOT, CASE and COALESCE. All but NOT run their later arguments only on the rows that need
 * them, which is the program's work: here they are checked and simplified. */
#include "node/expr/function.h"

WEIR_PURE_KERNEL(invert, int64_t, !weir_arg_ints(row, 0))

static bool is_boolean(const weir_expr *self, bool value)
{
    return weir_expr_is_constant(self) && !self->value.null && self->value.integer == value;
}

/* `decisive` is the value that settles it: false for AND, true for OR. */
static const weir_expr *simplify_chain(weir_call_site *call, bool decisive)
{
    size_t kept = 0;
    bool all_null = true;
    for (size_t i = 0; i < call->count; i++) {
        const weir_expr *arg = call->args[i];
        if (is_boolean(arg, decisive))
            return arg;
        if (is_boolean(arg, !decisive))
            continue;
        all_null &= weir_expr_is_null(arg);
        call->args[kept++] = arg;
    }
    call->count = kept;
    if (kept == 0)
        return weir_expr_integer(call->context, WEIR_TYPE(BOOLEAN), !decisive);
    return kept == 1 || all_null ? call->args[0] : NULL;
}

static const weir_expr *simplify_case(weir_call_site *call)
{
    size_t kept = 0, at = 0;
    for (; at + 1 < call->count && !is_boolean(call->args[at], true); at += 2) {
        if (weir_expr_is_constant(call->args[at]))
            continue;
        call->args[kept++] = call->args[at];
        call->args[kept++] = call->args[at + 1];
    }
    call->args[kept++] = call->args[WEIR_MIN(at + 1, call->count - 1)];
    call->count = kept;
    return kept == 1 ? call->args[0] : NULL;
}

static const weir_expr *simplify_coalesce(weir_call_site *call)
{
    size_t kept = 0;
    for (size_t i = 0; i < call->count; i++) {
        const weir_expr *arg = call->args[i];
        if (weir_expr_is_null(arg))
            continue;
        call->args[kept++] = arg;
        if (weir_expr_is_constant(arg))
            break;
    }
    call->count = kept;
    return kept <= 1 ? call->args[0] : NULL;
}

const weir_expr *weir_control_simplify(weir_call_site *call)
{
    switch (call->form->control) {
    case WEIR_CONTROL_AND:
    case WEIR_CONTROL_OR:
        return simplify_chain(call, call->form->control == WEIR_CONTROL_OR);
    case WEIR_CONTROL_CASE:
        return simplify_case(call);
    case WEIR_CONTROL_COALESCE:
        return simplify_coalesce(call);
    case WEIR_CONTROL_KERNEL:
        break;
    }
    WEIR_UNREACHABLE();
}

static bool check_condition(weir_call_site *call, size_t arg)
{
    const weir_expr *condition = call->args[arg];
    weir_type type = condition->type;
    if (type.kind != WEIR_TYPE_BOOLEAN && type.kind != WEIR_TYPE_NULL &&
        !weir_expr_is_literal(condition, WEIR_TYPE_TEXT)) {
        weir_fail_at(call->err, condition->span, "a condition must be BOOLEAN, not %s",
                     weir_type_name(type).text);
        return weir_error_hint(call->err, "compare it with something, as in x <> 0");
    }
    call->args[arg] = weir_expr_coerce(call->context, condition, WEIR_TYPE(BOOLEAN), call->err);
    return call->args[arg] != NULL;
}

static bool prepare_conditions(weir_call_site *call)
{
    for (size_t i = 0; i < call->count; i++)
        if (!check_condition(call, i))
            return false;
    return true;
}

static size_t place_of_result(const weir_call_site *call, size_t result)
{
    return WEIR_MIN(2 * result + 1, call->count - 1);
}

static bool prepare_case(weir_call_site *call)
{
    if (call->count % 2 == 0)
        return weir_fail(call->err,
                         "CASE takes pairs of condition and result, and one more result");
    size_t count = call->count / 2 + 1;
    const weir_expr **results = WEIR_TAKE(call->arena, const weir_expr *, count);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && !check_condition(call, 2 * i))
            return false;
        results[i] = call->args[place_of_result(call, i)];
    }
    if (!weir_expr_unify(call->context, results, count, "the results of a CASE", call->span,
                         call->err))
        return false;
    for (size_t i = 0; i < count; i++)
        call->args[place_of_result(call, i)] = results[i];
    call->type = results[0]->type;
    return true;
}

static bool prepare_if(weir_call_site *call)
{
    return weir_call_site_become(call, "case", call->args, call->count);
}

static const weir_function functions[] = {
    WEIR_FUNCTION("and", "a AND b", "false if either is, and otherwise NULL if either is",
                  WEIR_FORM("*+>b", NULL, prepare_conditions, .sees_nulls = true,
                            .control = WEIR_CONTROL_AND)),
    WEIR_FUNCTION("or", "a OR b", "true if either is, and otherwise NULL if either is",
                  WEIR_FORM("*+>b", NULL, prepare_conditions, .sees_nulls = true,
                            .control = WEIR_CONTROL_OR)),
    WEIR_FUNCTION("not", "NOT a", "true for false, and false for true",
                  WEIR_FORM("*>b", invert, prepare_conditions)),
    WEIR_FUNCTION(
        "case", "CASE [x] WHEN a THEN b ... [ELSE c] END",
        "the result after the first condition that is true, or the first value that equals x",
        WEIR_FORM("*+>*", NULL, prepare_case, .sees_nulls = true, .control = WEIR_CONTROL_CASE)),
    WEIR_FUNCTION("if,iif", "IF(condition, a, b)", "a if the condition is true, and otherwise b",
                  WEIR_FORM("***>*", NULL, prepare_if, .sees_nulls = true)),
    WEIR_FUNCTION("coalesce,ifnull,nvl", "COALESCE(a, b, ...)", "the first that is not NULL",
                  WEIR_FORM("=+>=", .sees_nulls = true, .control = WEIR_CONTROL_COALESCE)),
};

const weir_family weir_logic_family = {"Logic and choices", functions, WEIR_LENGTH(functions)};
