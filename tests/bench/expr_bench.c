/* What expressions and exact sums cost for each row, beside a plain loop over the same columns. */
#include <stdlib.h>
#include <time.h>

#include "core/exact.h"
#include "tests/lib/expression.h"
#include "tests/lib/tuples.h"

enum { ROWS = WEIR_BATCH_ROWS, ROUNDS = 2000 };

static const weir_field fields[] = {
    {"n", {.kind = WEIR_TYPE_BIGINT}},
    {"x", {.kind = WEIR_TYPE_DOUBLE}},
    {"price", {.kind = WEIR_TYPE_DECIMAL, .precision = 12, .scale = 2}},
    {"url", {.kind = WEIR_TYPE_TEXT}},
};

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The first that is reported is the one that the rest are compared with. */
static void report(const char *what, double started_ns)
{
    static double first_ns;
    double each_ns = (cpu_ns() - started_ns) / ROWS / ROUNDS;
    first_ns = first_ns > 0 ? first_ns : each_ns;
    printf("%7.1f ns %6.1fx  %s\n", each_ns, each_ns / first_ns, what);
}

static void time_sums(const double *values)
{
    weir_budget budget = {0};
    weir_pool *pool = weir_pool_new(&budget);
    weir_exact sum = {0}, squares = {0};
    volatile double result = 0;
    double started_ns = cpu_ns();
    for (int i = 0; i < ROUNDS * ROWS; i++)
        result += values[i % ROWS];
    report("a plain sum of doubles, through memory", started_ns);
    started_ns = cpu_ns();
    for (int i = 0; i < ROUNDS * ROWS; i++)
        weir_exact_add_double(&sum, pool, values[i % ROWS], 1);
    report("an exact sum", started_ns);
    started_ns = cpu_ns();
    for (int i = 0; i < ROUNDS * ROWS; i++) {
        weir_exact_add_double(&sum, pool, values[i % ROWS], -1);
        result = weir_exact_to_double(&sum);
    }
    report("an exact sum, rounded after each change", started_ns);
    started_ns = cpu_ns();
    for (int i = 0; i < ROUNDS * ROWS; i++)
        weir_exact_add_double_product(&squares, pool, values[i % ROWS], values[i % ROWS], 1);
    report("an exact sum of squares", started_ns);
    weir_pool_destroy(&pool);
}

/* A condition is run as a filter, and anything else as a projection. */
static void time_expression(expression_rig *rig, const char *text, weir_batch *batch)
{
    const weir_expr *expr = expression_of(rig, text);
    WEIR_ASSERT(expr);
    weir_program *program = expression_program(rig, &expr, 1);
    uint32_t rows[ROWS];
    double started_ns = cpu_ns();
    for (int round = 0; round < ROUNDS; round++) {
        weir_batch *out = NULL;
        if (expr->type.kind == WEIR_TYPE_BOOLEAN)
            weir_program_select(program, batch, rows);
        else
            out = weir_program_project(program, batch);
        weir_batch_release(&out);
    }
    report(text, started_ns);
    weir_program_destroy(&program);
}

int main(void)
{
    static const char *const texts[] = {
        "n > 500",
        "x > 50 AND n < 500",
        "n = 1 OR x > 50",
        "n IN (3, 14, 159, 265, 358)",
        "url = '/item/7'",
        "url LIKE '%m/7%'",
        "url ~ '/7\\d$'",
        "n * 3 + 1",
        "x * 1.8 + 32",
        "price * 1.19",
        "price * n + price",
        "price / 3",
        "CASE WHEN n > 500 THEN x ELSE 0 END",
        "ROUND(x / 3, 2)",
        "UPPER(url)",
        "DATE_TRUNC('hour', _time)",
    };
    void *state;
    expression_set_up(&state);
    expression_rig *rig = state;
    rig->schema = (weir_schema){fields, WEIR_LENGTH(fields)};
    const char *rows[ROWS];
    for (uint64_t seed = 1, i = 0; i < ROWS; i++) {
        int n = (int)tuples_roll(&seed, 1000), cents = (int)tuples_roll(&seed, 10000);
        rows[i] = weir_arena_format(rig->arena, "%d,%de-2,%de-2,/item/%d", n, cents, cents, n);
    }
    weir_batch *batch = expression_batch(rig, rows, ROWS);
    time_sums(batch->columns[1].doubles);
    for (size_t i = 0; i < WEIR_LENGTH(texts); i++)
        time_expression(rig, texts[i], batch);
    weir_batch_release(&batch);
    return expression_tear_down(&state);
}
