/* tests/lib/expression.h: expressions from their text, and what they give, for cmocka tests. */
#pragma once
#include "node/expr/program.h"

/* One for each test, as cmocka's state. */
typedef struct {
    weir_arena *arena;
    weir_expr_context *context;
    weir_schema schema; /* the variables, numbered from 0 */
    weir_error err;

    /* Since the last program was made. */
    size_t fault_count;
    const char *fault;
    weir_time fault_time;
    weir_span fault_span;
} expression_rig;

int expression_set_up(void **state);
int expression_tear_down(void **state);
#define EXPRESSION_TEST(test) \
    cmocka_unit_test_setup_teardown(test, expression_set_up, expression_tear_down)

/* NULL, with the rig's error set, if it does not parse or check. */
const weir_expr *expression_of(expression_rig *rig, const char *text);
weir_program *expression_program(expression_rig *rig, const weir_expr *const *exprs, size_t count);
/* A batch of the rig's schema, from rows such as "1,,a": an empty field is NULL. Row i has time i.
 */
weir_batch *expression_batch(expression_rig *rig, const char *const *rows, size_t count);
/* The values at every row, with spaces between them: NULL, 4.5 or 'text'. */
const char *expression_run(expression_rig *rig, const weir_expr *expr, weir_batch *batch);
