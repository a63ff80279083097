/* Expressions and programs, as the planner and the engine use them. */
#include "node/expr/decimal.h"
#include "tests/lib/expression.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

static const weir_field fields[] = {
    {"a", {.kind = WEIR_TYPE_INT}},
    {"b", {.kind = WEIR_TYPE_BIGINT}},
    {"d", {.kind = WEIR_TYPE_DECIMAL, .precision = 38}},
    {"s", {.kind = WEIR_TYPE_TEXT}},
    {"raw", {.kind = WEIR_TYPE_BYTES}},
    {"nothing", {.kind = WEIR_TYPE_NULL}},
};
static const char *const rows[] = {"6,2,1,x,p,", "5,0,2,yy,,", ",3,,,q,", "7,0,3,x,p,"};

static expression_rig *rig_of(void **state)
{
    expression_rig *rig = *state;
    rig->schema = (weir_schema){fields, WEIR_LENGTH(fields)};
    return rig;
}

static const char *values_of(expression_rig *rig, const char *text)
{
    weir_batch *batch = expression_batch(rig, rows, WEIR_LENGTH(rows));
    const char *values = expression_run(rig, expression_of(rig, text), batch);
    weir_batch_release(&batch);
    return values;
}

static const char *described(expression_rig *rig, const char *text)
{
    const weir_expr *expr = expression_of(rig, text);
    assert_non_null(expr);
    return weir_expr_describe(rig->arena, expr, fields);
}

static const weir_expr *call(expression_rig *rig, const char *name, const weir_expr *const *args,
                             size_t count)
{
    const weir_expr *expr =
        weir_expr_call(rig->context, name, args, count, (weir_span){0}, &rig->err);
    assert_non_null(expr);
    return expr;
}

static void faults_are_counted_with_their_place_and_first_time(void **state)
{
    expression_rig *rig = rig_of(state);
    assert_string_equal(values_of(rig, "a / b"), "3 NULL NULL NULL");
    assert_int_equal(rig->fault_count, 2);
    assert_int_equal(rig->fault_time, 1);
    assert_int_equal(rig->fault_span.source->text[rig->fault_span.offset], '/');
    assert_string_equal(values_of(rig, "CASE WHEN a > 6 THEN 1 / 0 ELSE 2 END"), "2 2 2 NULL");
    assert_int_equal(rig->fault_count, 1);
    assert_int_equal(rig->fault_time, 3);
    assert_string_equal(values_of(rig, "a / b BETWEEN 1 AND 9"), "true NULL NULL NULL");
    assert_int_equal(rig->fault_count, 2);
}

static void a_guarded_operand_has_no_fault(void **state)
{
    static const char *const guarded[][2] = {
        {"b <> 0 AND a / b > 1", "true false NULL false"},
        {"b = 0 OR a / b > 5", "false true NULL true"},
        {"CASE b WHEN 0 THEN -1 ELSE a / b END", "3 -1 NULL -1"},
        {"COALESCE(a, 9 / b)", "6 5 3 7"},
        {"a / NULLIF(b, 0)", "3 NULL NULL NULL"},
    };
    expression_rig *rig = rig_of(state);
    for (size_t i = 0; i < WEIR_LENGTH(guarded); i++) {
        assert_string_equal(values_of(rig, guarded[i][0]), guarded[i][1]);
        assert_int_equal(rig->fault_count, 0);
    }
}

static void bytes_and_nulls_can_be_chosen_and_compared(void **state)
{
    expression_rig *rig = rig_of(state);
    assert_string_equal(values_of(rig, "CASE WHEN a > 5 THEN raw END"), "'p' NULL NULL 'p'");
    assert_string_equal(values_of(rig, "COALESCE(nothing, raw) <= raw"), "true NULL true true");
    assert_string_equal(values_of(rig, "nothing IS NULL AND raw IS NULL"),
                        "false true false false");
    assert_string_equal(values_of(rig, "NOT (nothing = nothing)"), "NULL NULL NULL NULL");
    assert_string_equal(values_of(rig, "nothing IS DISTINCT FROM s"), "true true false true");
}

static void constants_fold_and_comparisons_align(void **state)
{
    static const char *const plans[][2] = {
        {"a = b", "a = b"},
        {"s IN ('x')", "s = 'x'"},
        {"a IN (3, 1, 2)", "a IN (1, 2, 3)"},
        {"d = 1.50", "CAST(d AS DECIMAL(38, 2)) = 1.50"},
        {"a > 2.0 + 1", "CAST(a AS DOUBLE) > 3"},
        {"true AND a BETWEEN 1 AND 2 * 5", "(a >= 1) AND (a <= 10)"},
        {"-(a + 1 / 0)", "-(a + (1 / 0))"},
        {"CASE WHEN false THEN s WHEN s IS NULL THEN UPPER('it''s') END",
         "CASE WHEN s IS NULL THEN 'IT''S' ELSE NULL END"},
        {"_time - INTERVAL '1 year 2 hours' > '2024-01-01'",
         "(_time - INTERVAL '12 months 2 hours') > TIMESTAMP '2024-01-01T00:00:00Z'"},
        {"s NOT LIKE 'a' ESCAPE '!'", "NOT (s LIKE 'a' ESCAPE '!')"},
    };
    for (size_t i = 0; i < WEIR_LENGTH(plans); i++)
        assert_string_equal(described(rig_of(state), plans[i][0]), plans[i][1]);
}

static void only_so_much_text_is_folded(void **state)
{
    expression_rig *rig = rig_of(state);
    size_t folded = 0;
    for (int i = 0; i < 100; i++)
        folded += expression_of(rig, "REPEAT(REPEAT('a', 1000), 1000)")->kind == WEIR_EXPR_CONSTANT;
    assert_in_range(folded, 1, 20);
    assert_string_equal(values_of(rig, "LENGTH(REPEAT('ab', 2))"), "4 4 4 4");
}

static void expressions_built_alike_are_equal(void **state)
{
    expression_rig *rig = rig_of(state);
    const weir_expr *sum = expression_of(rig, "a + 1");
    assert_true(weir_expr_equal(sum, expression_of(rig, "(a) + (3 - 2)")));
    assert_false(weir_expr_equal(sum, expression_of(rig, "a + 2")));
    assert_false(weir_expr_equal(sum, expression_of(rig, "a - 1")));
    const weir_expr *args[] = {expression_of(rig, "CAST(4 AS INT)"), sum->args.items[1]};
    assert_true(
        weir_expr_equal(weir_expr_with_args(rig->context, sum, args), expression_of(rig, "5")));
}

static void a_variable_is_projected_without_a_copy(void **state)
{
    expression_rig *rig = rig_of(state);
    weir_batch *batch = expression_batch(rig, rows, WEIR_LENGTH(rows));
    const weir_expr *exprs[] = {expression_of(rig, "s"), expression_of(rig, "CAST(a AS BIGINT)"),
                                expression_of(rig, "_time")};
    weir_program *program = expression_program(rig, exprs, WEIR_LENGTH(exprs));
    weir_batch *out = weir_program_project(program, batch);
    assert_ptr_equal(out->columns[0].values, batch->columns[3].values);
    assert_ptr_equal(out->columns[1].values, batch->columns[0].values);
    assert_ptr_equal(out->columns[2].values, batch->times);
    weir_batch_release(&out);
    weir_batch_release(&batch);
    weir_program_destroy(&program);
}

static void a_program_may_have_no_expressions_columns_or_rows(void **state)
{
    expression_rig *rig = *state;
    weir_batch *batch = expression_batch(rig, (const char *[]){"", ""}, 2);
    weir_program *program = expression_program(rig, NULL, 0);
    weir_batch *out = weir_program_project(program, batch);
    uint32_t passed[2];
    assert_true(out->count == 2 && out->column_count == 0);
    assert_true(weir_program_select(program, batch, passed) == 2 && passed[1] == 1);
    batch->count = 0;
    assert_string_equal(expression_run(rig, expression_of(rig, "COALESCE(1 / 0, 2)"), batch), "");
    weir_batch_release(&out);
    weir_batch_release(&batch);
    weir_program_destroy(&program);
}

static void any_wide_sum_can_be_cast(void **state)
{
    expression_rig *rig = rig_of(state);
    weir_batch *batch = expression_batch(rig, rows, WEIR_LENGTH(rows));
    batch->columns[2].wides[0] = (weir_int128)((weir_uint128)1 << 127);
    batch->columns[2].wides[1] = INT64_MIN;
    batch->columns[2].wides[3] = ((weir_int128)1 << 100) + ((weir_int128)1 << 47) + 1;
    assert_string_equal(expression_run(rig, expression_of(rig, "CAST(d AS BIGINT)"), batch),
                        "NULL -9223372036854775808 NULL NULL");
    assert_int_equal(rig->fault_count, 2);
    assert_string_equal(
        expression_run(rig, expression_of(rig, "CAST(d AS DOUBLE)"), batch),
        "-1.7014118346046923e+38 -9.223372036854776e+18 NULL 1.2676506002282297e+30");
    weir_batch_release(&batch);
}

/* As a tree, this would have 3^200 nodes, and each use of a part is on different rows. */
static void shared_parts_are_visited_once(void **state)
{
    expression_rig *rig = rig_of(state);
    const weir_expr *built[2];
    for (int copy = 0; copy < 2; copy++) {
        const weir_expr *x = expression_of(rig, "b"), *one = expression_of(rig, "1");
        for (int depth = 0; depth < 200; depth++) {
            const weir_expr *next = call(rig, "+", (const weir_expr *[]){x, one}, 2);
            const weir_expr *cases[] = {expression_of(rig, depth % 2 ? "a > 5" : "b = 0"), next,
                                        call(rig, "nullif", (const weir_expr *[]){next, x}, 2)};
            x = call(rig, "case", cases, 3);
        }
        built[copy] = x;
    }
    assert_true(weir_expr_equal(built[0], built[1]));
    assert_in_range(strlen(weir_expr_describe(rig->arena, built[0], fields)), 100, 4000);
    weir_batch *batch = expression_batch(rig, rows, WEIR_LENGTH(rows));
    assert_string_equal(expression_run(rig, built[0], batch), "202 200 203 200");
    weir_batch_release(&batch);
}

static void long_lists_keep_their_shared_parts_and_text(void **state)
{
    static const char *const lists[][4] = {
        {"CASE", " WHEN a + b = %d THEN UPPER(s) || (a + b)", " END", "'X8' 'YY5' NULL 'X7'"},
        {"false", " OR LOWER(s) || (a - b) = 'x%d'", "", "true false NULL true"},
        {"COALESCE(", "CASE WHEN a - b = %d THEN UPPER(s) END, ", "'no')", "'X' 'YY' 'no' 'X'"},
    };
    expression_rig *rig = rig_of(state);
    for (size_t i = 0; i < WEIR_LENGTH(lists); i++) {
        const char *text = lists[i][0], *item = lists[i][1], *mark = strstr(item, "%d");
        for (int n = 0; n < 40; n++)
            text = weir_arena_format(rig->arena, "%s%.*s%d%s", text, (int)(mark - item), item, n,
                                     mark + 2);
        assert_string_equal(
            values_of(rig, weir_arena_format(rig->arena, "%s%s", text, lists[i][2])), lists[i][3]);
    }
}

static size_t halve(const weir_expr *self, const weir_column *args, size_t count, weir_column *out,
                    weir_arena *arena)
{
    (void)arena;
    size_t faults = 0;
    for (size_t i = 0; i < count; i++) {
        bool null = weir_column_is_null(&args[0], i), odd = !null && args[0].ints[i] % 2;
        out->ints[i] = args[0].ints[i] / 2 + args[1].ints[i] + *(const int *)self->data;
        out->nulls[i] = null || odd;
        faults += odd;
    }
    return faults;
}

static void a_native_kernel_gets_whole_columns(void **state)
{
    static const weir_native native = {"halve", halve, "odd"};
    static const int data[] = {100, 200};
    expression_rig *rig = rig_of(state);
    const weir_expr *args[] = {expression_of(rig, "a"), expression_of(rig, "10")}, *calls[3];
    for (int i = 0; i < 3; i++)
        calls[i] = weir_expr_native(rig->context, &native, &data[i / 2], WEIR_TYPE(BIGINT), args, 2,
                                    (weir_span){0});
    assert_true(weir_expr_equal(calls[0], calls[1]) && !weir_expr_equal(calls[1], calls[2]));
    weir_batch *batch = expression_batch(rig, rows, WEIR_LENGTH(rows));
    assert_string_equal(expression_run(rig, calls[0], batch), "113 NULL NULL NULL");
    assert_true(rig->fault_count == 2 && rig->fault_time == 1 && strcmp(rig->fault, "odd") == 0);
    weir_batch_release(&batch);
}

/* ---- Random expressions, against their values worked out a row at a time ---- */

enum { ROWS = 40, NODES = 40, NONE = INT16_MIN };

typedef struct {
    const weir_expr *expr;
    int values[ROWS];
    bool faults[ROWS]; /* in the operands that the row needs */
} known;

typedef enum {
    SUBTRACT,
    DIVIDE,
    CASE,
    COALESCE,
    LESS,
    EQUAL,
    IS_NULL,
    AND,
    OR,
    NOT,
    OPERATIONS
} operation;
static const struct {
    const char *name, *args; /* numbers and conditions */
} operations[] = {{"-", "nn"}, {"/", "nn"},      {"case", "cnn"}, {"coalesce", "nn"}, {"<", "nn"},
                  {"=", "nn"}, {"is null", "n"}, {"and", "cc"},   {"or", "cc"},       {"not", "c"}};

static int work_out(operation which, const known *const *args, int row, bool *fault)
{
    int a = args[0]->values[row], b = args[1]->values[row];
    *fault = args[0]->faults[row];
    if (which == IS_NULL || which == NOT)
        return which == IS_NULL ? a == NONE : a == NONE ? NONE : !a;
    if ((which == COALESCE && a != NONE) || (which == AND && a == 0) || (which == OR && a == 1))
        return a;
    const known *next = args[which == CASE && a != 1 ? 2 : 1];
    *fault |= next->faults[row];
    if (which == CASE || which == COALESCE || (which == AND && b == 0) || (which == OR && b == 1))
        return next->values[row];
    if (a == NONE || b == NONE)
        return NONE;
    *fault |= which == DIVIDE && b == 0;
    if (which == DIVIDE)
        return b == 0 ? NONE : a / b;
    return which == SUBTRACT ? a - b : which == LESS ? a < b : which == EQUAL ? a == b : a;
}

typedef struct {
    known nodes[2][NODES]; /* numbers, and conditions */
    size_t counts[2];
} forest;

static void plant(expression_rig *rig, forest *self, weir_batch *batch, uint64_t *seed)
{
    static const char *const leaves[] = {"a", "b", "0", "2", "CAST(NULL AS INT)"};
    for (size_t i = 0; i < WEIR_LENGTH(leaves); i++) {
        known *leaf = &self->nodes[0][self->counts[0]++];
        leaf->expr = expression_of(rig, leaves[i]);
        for (int row = 0; row < ROWS; row++) {
            bool null = i == 4 || (i == 0 && tuples_roll(seed, 4) == 0);
            int value = i < 2 ? (int)tuples_roll(seed, 5) - 2 : 2 * (i == 3);
            leaf->values[row] = null ? NONE : value;
            if (i < 2)
                weir_batch_set(batch, i, (size_t)row, (weir_value){.integer = value, .null = null});
        }
    }
}

static void grow(expression_rig *rig, forest *self, uint64_t *seed)
{
    operation which = self->counts[1] ? tuples_roll(seed, OPERATIONS) : LESS;
    const known *args[3];
    const weir_expr *exprs[3];
    size_t count = strlen(operations[which].args);
    for (size_t i = 0; i < 3; i++) {
        bool condition = operations[which].args[i % count] == 'c';
        args[i] = &self->nodes[condition][tuples_roll(seed, self->counts[condition])];
        exprs[i] = args[i]->expr;
    }
    known *made = &self->nodes[which >= LESS][self->counts[which >= LESS]++];
    made->expr = call(rig, operations[which].name, exprs, count);
    for (int row = 0; row < ROWS; row++)
        made->values[row] = work_out(which, args, row, &made->faults[row]);
}

static void check(expression_rig *rig, const known *const *wanted, weir_batch *batch)
{
    const weir_expr *exprs[] = {wanted[0]->expr, wanted[1]->expr, wanted[2]->expr};
    weir_program *projection = expression_program(rig, exprs, 3);
    weir_program *filter = expression_program(rig, exprs + 1, 2);
    for (int again = 0; again < 2; again++) {
        uint32_t passed[ROWS];
        weir_batch *out = weir_program_project(projection, batch);
        size_t count = weir_program_select(filter, batch, passed), next = 0;
        bool fault = false;
        for (int row = 0; row < ROWS; row++) {
            for (int c = 0; c < 3; c++) {
                weir_value value = weir_column_get(&out->columns[c], (size_t)row);
                assert_int_equal(value.null ? NONE : value.integer, wanted[c]->values[row]);
                fault |= wanted[c]->faults[row];
            }
            if (wanted[1]->values[row] == 1 && wanted[2]->values[row] == 1)
                assert_true(next < count && passed[next++] == (uint32_t)row);
        }
        assert_int_equal(next, count);
        assert_true(fault || rig->fault_count == 0);
        weir_batch_release(&out);
    }
    weir_program_destroy(&projection);
    weir_program_destroy(&filter);
}

static void random_expressions_give_what_each_row_would_alone(void **state)
{
    expression_rig *rig = rig_of(state);
    rig->schema.count = 2;
    for (uint64_t round = 0; round < 1000; round++) {
        uint64_t seed = round;
        forest all = {0};
        weir_batch *batch = weir_batch_new(&rig->schema, ROWS);
        memset(batch->times, 0, ROWS * sizeof *batch->times);
        batch->count = ROWS;
        plant(rig, &all, batch, &seed);
        while (all.counts[0] + all.counts[1] < NODES)
            grow(rig, &all, &seed);
        check(rig,
              (const known *[]){&all.nodes[0][all.counts[0] - 1], &all.nodes[1][all.counts[1] / 2],
                                &all.nodes[1][all.counts[1] - 1]},
              batch);
        weir_batch_release(&batch);
    }
}

static weir_int128 roll_decimal(uint64_t *seed)
{
    weir_uint128 bits =
        (weir_uint128)tuples_roll(seed, UINT64_MAX) << 64 | tuples_roll(seed, UINT64_MAX);
    return (weir_int128)(bits %
                         (weir_uint128)weir_power_of_ten(1 + (unsigned)tuples_roll(seed, 38)));
}

/* The sign of a * b - c * d. */
static int compare_products(weir_int128 a, weir_int128 b, weir_int128 c, weir_int128 d,
                            int32_t shift)
{
    uint64_t rooms[6][8];
    weir_bignum factors[] = {weir_bignum_from(a, 0, rooms[0]), weir_bignum_from(b, 0, rooms[1]),
                             weir_bignum_from(-c, 0, rooms[2]),
                             weir_bignum_from(d, shift, rooms[3])};
    weir_bignum left = weir_bignum_multiply(&factors[0], &factors[1], rooms[4]);
    weir_bignum right = weir_bignum_multiply(&factors[2], &factors[3], rooms[5]);
    weir_bignum_add(&left, &right);
    return left.count == 0 ? 0 : left.negative ? -1 : 1;
}

static void a_long_quotient_is_within_half_a_unit(void **state)
{
    (void)state;
    for (uint64_t seed = 1, round = 0; round < 20000; round++) {
        weir_int128 a = roll_decimal(&seed), b = roll_decimal(&seed),
                    divisor = roll_decimal(&seed) + 1, quotient;
        if (!weir_decimal_multiply_divide(-a, b, -divisor, &quotient)) {
            assert_int_equal(compare_products(a, b, weir_power_of_ten(38) - 1, divisor, 0), 1);
        } else if (weir_bit_length((weir_uint128)quotient) < 126) {
            assert_true(compare_products(a, b, 2 * quotient - 1, divisor, -1) >= 0);
            assert_true(compare_products(a, b, 2 * quotient + 1, divisor, -1) < 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EXPRESSION_TEST(faults_are_counted_with_their_place_and_first_time),
        EXPRESSION_TEST(a_guarded_operand_has_no_fault),
        EXPRESSION_TEST(bytes_and_nulls_can_be_chosen_and_compared),
        EXPRESSION_TEST(constants_fold_and_comparisons_align),
        EXPRESSION_TEST(only_so_much_text_is_folded),
        EXPRESSION_TEST(expressions_built_alike_are_equal),
        EXPRESSION_TEST(a_variable_is_projected_without_a_copy),
        EXPRESSION_TEST(a_program_may_have_no_expressions_columns_or_rows),
        EXPRESSION_TEST(any_wide_sum_can_be_cast),
        EXPRESSION_TEST(shared_parts_are_visited_once),
        EXPRESSION_TEST(long_lists_keep_their_shared_parts_and_text),
        EXPRESSION_TEST(a_native_kernel_gets_whole_columns),
        EXPRESSION_TEST(random_expressions_give_what_each_row_would_alone),
        cmocka_unit_test(a_long_quotient_is_within_half_a_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
