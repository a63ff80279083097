/* Comparisons, and the functions that are made of them. All work on every storage. */
#include <stdlib.h>
#include <string.h>

#include "node/expr/decimal.h"
#include "node/expr/function.h"

/* The order of the language, without branches where it can be: their outcome is unpredictable. */
#define DEFINE_PLAIN_ORDER(type, member)             \
    WEIR_INLINE bool equal_##member(type a, type b)  \
    {                                                \
        return a == b;                               \
    }                                                \
    WEIR_INLINE bool before_##member(type a, type b) \
    {                                                \
        return a < b;                                \
    }
DEFINE_PLAIN_ORDER(int64_t, ints)
DEFINE_PLAIN_ORDER(weir_int128, wides)

WEIR_INLINE bool equal_doubles(double a, double b)
{
    return (a == b) | ((__builtin_isnan(a) != 0) & (__builtin_isnan(b) != 0));
}

WEIR_INLINE bool before_doubles(double a, double b)
{
    return !(a >= b) & !__builtin_isnan(a);
}

WEIR_INLINE bool equal_texts(weir_text a, weir_text b)
{
    return a.size == b.size &&
           (a.size == 0 || (a.bytes[0] == b.bytes[0] && memcmp(a.bytes, b.bytes, a.size) == 0));
}

WEIR_INLINE bool before_texts(weir_text a, weir_text b)
{
    return weir_text_compare(a, b) < 0;
}

/* X(name, whether the test holds or fails, the test, its two arguments, storage) */
#define RELATIONS(X, member)                   \
    X(is_equal, true, equal, 0, 1, member)     \
    X(is_unequal, false, equal, 0, 1, member)  \
    X(is_less, true, before, 0, 1, member)     \
    X(is_at_most, false, before, 1, 0, member) \
    X(is_greater, true, before, 1, 0, member)  \
    X(is_at_least, false, before, 0, 1, member)

#define DEFINE_RELATION(name, holds, test, a, b, member)                                         \
    WEIR_PURE_KERNEL(name##_##member, int64_t,                                                   \
                     test##_##member(weir_arg_##member(row, a), weir_arg_##member(row, b)) ==    \
                         (holds))                                                                \
    static size_t select_##name##_##member(const weir_kernel_frame *frame, const uint32_t *rows, \
                                           uint32_t *kept)                                       \
    {                                                                                            \
        const uint8_t *nulls = frame->out.nulls;                                                 \
        size_t count = frame->count, passed = 0;                                                 \
        for (weir_row row = weir_row_start(frame); row.at < count; row.at++) {                   \
            int64_t result = 0;                                                                  \
            if (!nulls || !nulls[row.at])                                                        \
                name##_##member##_row(row, &result);                                             \
            kept[passed] = rows[row.at];                                                         \
            passed += (size_t)result;                                                            \
        }                                                                                        \
        return passed;                                                                           \
    }

/* The constants of an IN, in order. */
typedef struct {
    weir_column values;
    size_t count;
} value_set;

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type. */
#define DEFINE_KERNELS(storage, type, member)                                             \
    RELATIONS(DEFINE_RELATION, member)                                                    \
    WEIR_KERNEL(distinct_##member, int64_t)                                               \
    {                                                                                     \
        bool a_null = weir_arg_is_null(row, 0), b_null = weir_arg_is_null(row, 1);        \
        if (a_null || b_null)                                                             \
            *out = a_null != b_null;                                                      \
        else                                                                              \
            is_unequal_##member##_row(row, out);                                          \
        return NULL;                                                                      \
    }                                                                                     \
    WEIR_KERNEL(in_##member, int64_t)                                                     \
    {                                                                                     \
        const value_set *set = row.frame->call->data;                                     \
        const type *first = set->values.member, value = weir_arg_##member(row, 0);        \
        for (size_t left = set->count; left > 1; left -= left / 2)                        \
            first += before_##member(value, first[left / 2]) ? 0 : left / 2;              \
        *out = equal_##member(value, *first);                                             \
        return NULL;                                                                      \
    }                                                                                     \
    WEIR_KERNEL(extreme_##member, type)                                                   \
    {                                                                                     \
        bool greatest = row.frame->call->function->forms->option, found = false;          \
        for (size_t i = 0; i < weir_arg_count(row); i++) {                                \
            if (weir_arg_is_null(row, i))                                                 \
                continue;                                                                 \
            type value = weir_arg_##member(row, i);                                       \
            if (!found ||                                                                 \
                (greatest ? before_##member(*out, value) : before_##member(value, *out))) \
                *out = value;                                                             \
            found = true;                                                                 \
        }                                                                                 \
        return found ? NULL : WEIR_NO_VALUE;                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
WEIR_STORAGES(DEFINE_KERNELS)

WEIR_PURE_KERNEL(is_null, int64_t, weir_arg_is_null(row, 0))

#define RELATION_FORM(kernel) WEIR_FORM("**>b", kernel, .selector = select_##kernel)
#define RELATION_FORMS(name, holds, test, a, b, member) WEIR_BY_STORAGE(RELATION_FORM, name),
#define FORM_WITH_NULLS(kernel) WEIR_FORM("*+>*", kernel, .sees_nulls = true)
#define PLAIN_FORM(kernel) WEIR_FORM("*>b", kernel)

enum { EQUAL, UNEQUAL, LESS, AT_MOST, GREATER, AT_LEAST, DISTINCT, STORAGES = 4 };
static const weir_form relation_forms[][STORAGES] = {
    RELATIONS(RELATION_FORMS, any) WEIR_BY_STORAGE(FORM_WITH_NULLS, distinct)};
static const weir_form in_forms[] = WEIR_BY_STORAGE(PLAIN_FORM, in);
static const weir_form extreme_forms[] = WEIR_BY_STORAGE(FORM_WITH_NULLS, extreme);

/* Beside an integer, 9007199254740993.0 is that integer, and not the nearest DOUBLE. */
static const weir_expr *as_integer(const weir_call_site *call, const weir_expr *literal)
{
    weir_type type;
    if (!weir_expr_is_literal(literal, WEIR_TYPE_DOUBLE) || !weir_expr_decimal_type(literal, &type))
        return literal;
    weir_int128 value = weir_expr_reread(call->context, literal, type, call->err)->value.wide;
    weir_int128 power = weir_power_of_ten(type.scale), whole = value / power;
    if (value % power != 0 || whole != (int64_t)whole)
        return literal;
    return weir_expr_integer(call->context, WEIR_TYPE(BIGINT), (int64_t)whole);
}

/* Gives both sides one storage and scale. */
static bool align(const weir_call_site *call, const weir_expr *sides[static 2])
{
    for (int i = 0; i < 2; i++)
        if (weir_type_is_integer(sides[!i]->type))
            sides[i] = as_integer(call, sides[i]);
    weir_type type, clash[2];
    if (!weir_expr_common_type(sides, 2, &type, clash)) {
        weir_fail(call->err, "cannot compare %s with %s", weir_type_name(sides[0]->type).text,
                  weir_type_name(sides[1]->type).text);
        return weir_error_hint(call->err, "CAST one of them to the other's type");
    }
    for (int i = 0; i < 2; i++) {
        sides[i] = weir_expr_coerce_to_compare(call->context, sides[i], type, call->err);
        if (!sides[i])
            return false;
    }
    return true;
}

static bool prepare_relation(weir_call_site *call)
{
    if (!align(call, call->args))
        return false;
    call->form = &relation_forms[call->form->option][weir_type_storage(call->args[0]->type)];
    return true;
}

static const weir_expr *related(const weir_call_site *call, const char *name, size_t other)
{
    const weir_expr *sides[] = {call->args[0], call->args[other]};
    return weir_expr_call(call->context, name, sides, 2, call->span, call->err);
}

static bool prepare_between(weir_call_site *call)
{
    const weir_expr *bounds[] = {related(call, ">=", 1), NULL};
    bounds[1] = bounds[0] ? related(call, "<=", 2) : NULL;
    return weir_call_site_become(call, "and", bounds, 2);
}

static int compare_constants(const void *a, const void *b)
{
    weir_operand left = weir_operand_of_constant(*(const weir_expr *const *)a);
    weir_operand right = weir_operand_of_constant(*(const weir_expr *const *)b);
    return weir_column_compare(&left.column, 0, &right.column, 0);
}

/* `list` is the value and then constants. They stay as arguments, since
 * two calls are alike if their arguments are. */
static void search_set(weir_call_site *call, const weir_expr **list)
{
    weir_storage storage = weir_type_storage(list[0]->type);
    value_set *set = WEIR_NEW(call->arena, value_set, 1);
    set->values = weir_column_new(call->arena, storage, call->count);
    qsort(list + 1, call->count - 1, sizeof(const weir_expr *), compare_constants);
    for (size_t i = 1; i < call->count; i++)
        memcpy(weir_column_slice(set->values, set->count++).values, &list[i]->value.wide,
               weir_storage_width(storage));
    call->args = list;
    call->form = &in_forms[storage];
    call->data = set;
}

static bool prepare_in(weir_call_site *call)
{
    const weir_expr **list = WEIR_NEW(call->arena, const weir_expr *, call->count);
    bool searchable = call->count > 2;
    for (size_t i = 1; searchable && i < call->count; i++) {
        const weir_expr *sides[] = {call->args[0], call->args[i]};
        if (!align(call, sides))
            return false;
        searchable = weir_expr_is_constant(sides[1]) && !sides[1]->value.null &&
                     (!list[0] || weir_expr_equal(list[0], sides[0]));
        list[0] = sides[0];
        list[i] = sides[1];
    }
    if (searchable) {
        search_set(call, list);
        return true;
    }
    for (size_t i = 1; i < call->count; i++) {
        list[i] = related(call, "=", i);
        if (!list[i])
            return false;
    }
    return weir_call_site_become(call, "or", list + 1, call->count - 1);
}

static bool prepare_nullif(weir_call_site *call)
{
    const weir_expr *cases[] = {related(call, "=", 1), weir_expr_null(call->context, call->type),
                                call->args[0]};
    return weir_call_site_become(call, "case", cases, WEIR_LENGTH(cases));
}

static bool prepare_extreme(weir_call_site *call)
{
    call->form = &extreme_forms[weir_type_storage(call->type)];
    return true;
}

#define RELATION(which) \
    WEIR_FORM("**>b", NULL, prepare_relation, .sees_nulls = true, .option = (which))

static const weir_function functions[] = {
    WEIR_FUNCTION("=", "a = b", "whether they are equal", RELATION(EQUAL)),
    WEIR_FUNCTION("<>,!=", "a <> b", "whether they differ", RELATION(UNEQUAL)),
    WEIR_FUNCTION("<", "a < b", "whether a sorts before b", RELATION(LESS)),
    WEIR_FUNCTION("<=", "a <= b", "whether a sorts before b, or is equal", RELATION(AT_MOST)),
    WEIR_FUNCTION(">", "a > b", "whether a sorts after b", RELATION(GREATER)),
    WEIR_FUNCTION(">=", "a >= b", "whether a sorts after b, or is equal", RELATION(AT_LEAST)),
    WEIR_FUNCTION("is distinct from", "a IS [NOT] DISTINCT FROM b",
                  "like <>, but NULL is a value that equals itself", RELATION(DISTINCT)),
    WEIR_FUNCTION("is null", "x IS [NOT] NULL", "whether x is NULL",
                  WEIR_FORM("*>b", is_null, .sees_nulls = true)),
    WEIR_FUNCTION("between", "x [NOT] BETWEEN low AND high", "x >= low AND x <= high",
                  WEIR_FORM("***>b", NULL, prepare_between, .sees_nulls = true)),
    WEIR_FUNCTION("in", "x [NOT] IN (a, b, ...)", "x = a OR x = b OR ...",
                  WEIR_FORM("**+>b", NULL, prepare_in, .sees_nulls = true)),
    WEIR_FUNCTION("nullif", "NULLIF(a, b)", "NULL if they are equal, and otherwise a",
                  WEIR_FORM("**>*", NULL, prepare_nullif, .sees_nulls = true)),
    WEIR_FUNCTION("greatest", "GREATEST(a, b, ...)", "the greatest of those that are not NULL",
                  WEIR_FORM("=+>=", NULL, prepare_extreme, .sees_nulls = true, .option = true)),
    WEIR_FUNCTION("least", "LEAST(a, b, ...)", "the least of those that are not NULL",
                  WEIR_FORM("=+>=", NULL, prepare_extreme, .sees_nulls = true)),
};

const weir_family weir_comparison_family = {"Comparisons", functions, WEIR_LENGTH(functions)};
