/* Every function and cast on the values at the ends of each type. Whatever it gives must be a value
 * of its own type, and the same from columns as from constants. */
#include "core/text.h"
#include "core/value.h"
#include "node/expr/function.h"
#include "node/functions/library.h"
#include "tests/lib/expression.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

enum { ROWS = 48, TRIALS = 12, MOST_ARGS = 6 };

#define NINES "99999999999999999999999999999999999999"
#define INTEGERS "0|1|-1|2|7|-40|39|400|1970|9223372036854775807|-9223372036854775808"

/* Each column's name lists the letters of the forms that it can be passed to. */
static const weir_field fields[] = {
    {"b", {.kind = WEIR_TYPE_BOOLEAN}},
    {"i", {.kind = WEIR_TYPE_BIGINT}},
    {"in", {.kind = WEIR_TYPE_TINYINT}},
    {"f", {.kind = WEIR_TYPE_DOUBLE}},
    {"nef", {.kind = WEIR_TYPE_DECIMAL, .precision = 38}},
    {"ne", {.kind = WEIR_TYPE_DECIMAL, .precision = 38, .scale = 38}},
    {"ne", {.kind = WEIR_TYPE_DECIMAL, .precision = 4, .scale = 2}},
    {"s", {.kind = WEIR_TYPE_TEXT}},
    {"dT", {.kind = WEIR_TYPE_DATE}},
    {"t", {.kind = WEIR_TYPE_TIME}},
    {"T", {.kind = WEIR_TYPE_TIMESTAMP}},
    {"v", {.kind = WEIR_TYPE_INTERVAL}},
};
static const char *const extremes[] = {
    "true|false",
    INTEGERS,
    "0|1|3|12|127|-128",
    INTEGERS "|-0|0.5|-2.5|5e-324|1.7976931348623157e308|-1e38|NaN|Infinity|-Infinity",
    INTEGERS "|" NINES "|-" NINES,
    "0|1e-38|0.5|0." NINES "|-0." NINES,
    "0|0.01|-0.5|99.99|-99.99",
    "| |a|aa|%|_%a\\|\\1|(a*)*|Ⱥİ😀|1e400|-7|UTC|Pacific/Kiritimati|-12:00|2024-02-29",
    "0001-01-01|1677-12-31|1969-12-31|2024-02-29|2261-12-31|9999-12-31",
    "00:00:00|23:59:59.999999999|24:00:00",
    "1678-01-01 00:00:00|1969-12-31 23:59:59.5|2024-03-31 01:00:00|2261-12-31 23:59:59.999999999",
    "0 s|1 ns|-1 ns|36 hours|9223372036854775807 ns|-9223372036854775808 ns",
};
/* For the arguments that must be constants. */
static const char *const words[] = {
    "'week'",     "'epoch'",         "'century'", "'nanosecond'", "'i'",
    "'%c %j %s'", "'YYYY Q Day IW'", "'%Y'",      "'YYYY'",
};
static const char *const months[] = {"INTERVAL '250 years'", "INTERVAL '-1 month -200 days'"};

#define PICK(seed, array) (array)[tuples_roll(seed, WEIR_LENGTH(array))]

static weir_batch *roll_batch(expression_rig *rig, uint64_t *seed)
{
    weir_batch *batch = weir_batch_new(&rig->schema, ROWS);
    for (size_t c = 0; c < WEIR_LENGTH(fields); c++) {
        WEIR_LIST(weir_value) values = {0};
        WEIR_PUSH(rig->arena, values, (weir_value){.null = true});
        for (char *rest = weir_arena_format(rig->arena, "%s", extremes[c]); rest;) {
            weir_value value;
            assert_true(weir_value_parse(fields[c].type, NULL, weir_text_of(strsep(&rest, "|")),
                                         &value, &rig->err));
            WEIR_PUSH(rig->arena, values, value);
        }
        for (size_t row = 0; row < ROWS; row++)
            weir_batch_set(batch, c, row, values.items[tuples_roll(seed, values.count)]);
    }
    memset(batch->times, 0, ROWS * sizeof *batch->times);
    batch->count = ROWS;
    return batch;
}

static const weir_expr *column(expression_rig *rig, size_t c)
{
    return weir_expr_var(rig->context, (weir_var)c, fields[c].type, (weir_span){0});
}

static const weir_expr *roll_argument(expression_rig *rig, char letter, uint64_t *seed)
{
    if (letter == 'm')
        return expression_of(rig, PICK(seed, months));
    if (letter == 's' && tuples_roll(seed, 2))
        return expression_of(rig, PICK(seed, words));
    for (;;) {
        size_t c = tuples_roll(seed, WEIR_LENGTH(fields));
        if (strchr("*=a", letter) || strchr(fields[c].name, letter))
            return column(rig, c);
    }
}

static const weir_expr *at_row(expression_rig *rig, const weir_expr *expr, const weir_batch *batch,
                               size_t row)
{
    if (expr->kind == WEIR_EXPR_VAR)
        return weir_expr_constant(rig->context, expr->type,
                                  weir_column_get(&batch->columns[expr->var], row));
    if (expr->kind != WEIR_EXPR_CALL)
        return expr;
    const weir_expr *args[MOST_ARGS];
    for (size_t i = 0; i < expr->args.count; i++)
        args[i] = at_row(rig, expr->args.items[i], batch, row);
    return weir_expr_with_args(rig->context, expr, args);
}

/* Returns whether there was anything to check: most mixtures of types are refused. */
static bool check(expression_rig *rig, const weir_expr *expr, weir_batch *batch)
{
    if (!expr)
        return false;
    const weir_expr *both[] = {expr, at_row(rig, expr, batch, ROWS - 1)};
    weir_program *program = expression_program(rig, both, 2);
    weir_batch *out = weir_program_project(program, batch);
    for (size_t row = 0; row < ROWS; row++) {
        weir_value value = weir_column_get(&out->columns[0], row);
        if (!value.null && !weir_value_is_valid(expr->type, value))
            fail_msg("%s is not a %s",
                     weir_expr_describe(rig->arena, at_row(rig, expr, batch, row), fields),
                     weir_type_name(expr->type).text);
    }
    if (weir_column_compare(&out->columns[0], ROWS - 1, &out->columns[1], ROWS - 1) != 0)
        fail_msg("%s differs on constants", weir_expr_describe(rig->arena, expr, fields));
    weir_batch_release(&out);
    weir_program_destroy(&program);
    return true;
}

static bool try_form(expression_rig *rig, const char *name, const weir_form *form,
                     weir_batch *batch, uint64_t *seed)
{
    const weir_expr *args[MOST_ARGS];
    size_t count = 0, least = strcspn(form->types, "|+>");
    for (const char *at = form->types; *at != '>'; at++)
        if (*at != '|')
            args[count++] = roll_argument(rig, at[-(*at == '+')], seed);
    count = least + tuples_roll(seed, count - least + 1);
    return check(rig, weir_expr_call(rig->context, name, args, count, (weir_span){0}, &rig->err),
                 batch);
}

static void every_function_gives_values_of_its_type(void **state)
{
    expression_rig *rig = *state;
    rig->schema = (weir_schema){fields, WEIR_LENGTH(fields)};
    uint64_t seed = 1;
    for (const weir_family *const *family = weir_families; *family; family++) {
        for (size_t i = 0; i < (*family)->count; i++) {
            const weir_function *function = &(*family)->functions[i];
            const char *name =
                weir_arena_text(rig->arena, function->names, strcspn(function->names, ","));
            size_t checked = 0;
            for (int trial = 0; checked < TRIALS || trial < TRIALS; trial++) {
                assert_true(trial < 1000 * TRIALS);
                weir_batch *batch = roll_batch(rig, &seed);
                for (const weir_form *form = function->forms; form->types; form++)
                    checked += try_form(rig, name, form, batch, &seed);
                weir_batch_release(&batch);
            }
        }
    }
}

static void every_cast_gives_values_of_its_type(void **state)
{
    expression_rig *rig = *state;
    rig->schema = (weir_schema){fields, WEIR_LENGTH(fields)};
    size_t checked = 0;
    for (uint64_t seed = 1, trial = 0; trial < TRIALS; trial++) {
        weir_batch *batch = roll_batch(rig, &seed);
        for (size_t from = 0; from < WEIR_LENGTH(fields); from++)
            for (size_t to = 0; to < WEIR_LENGTH(fields); to++)
                checked += check(rig,
                                 weir_expr_cast(rig->context, column(rig, from), fields[to].type,
                                                (weir_span){0}, &rig->err),
                                 batch);
        weir_batch_release(&batch);
    }
    assert_true(checked > TRIALS * WEIR_LENGTH(fields));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EXPRESSION_TEST(every_function_gives_values_of_its_type),
        EXPRESSION_TEST(every_cast_gives_values_of_its_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
