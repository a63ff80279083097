/* The built-in functions: their answers, in function_answers.txt, and their page in docs/. */
#include <ctype.h>
#include <stdlib.h>

#include "node/cql/parser.h"
#include "node/expr/function.h"
#include "tests/lib/expression.h"
#include "tests/lib/unit.h"

#define ANSWERS "tests/unit/function_answers.txt"
#define PAGE "docs/functions.md"

static char *read_all(expression_rig *rig, const char *path)
{
    const weir_source_text *source = weir_cql_read(rig->arena, path, &rig->err);
    assert_non_null(source);
    return weir_arena_text(rig->arena, source->text, source->size);
}

static const char *answer_of(expression_rig *rig, const char *text, bool with_type)
{
    const weir_expr *expr = expression_of(rig, text);
    if (!expr)
        return weir_arena_format(rig->arena, "%s; hint: %s", rig->err.message, rig->err.hint);
    weir_batch *batch = expression_batch(rig, (const char *[]){""}, 1);
    const char *answer = expression_run(rig, expr, batch);
    weir_batch_release(&batch);
    if (with_type)
        answer = weir_arena_format(rig->arena, "%s :: %s", answer, weir_type_name(expr->type).text);
    return rig->fault ? weir_arena_format(rig->arena, "%s !! %s", answer, rig->fault) : answer;
}

static void every_answer_is_right(void **state)
{
    expression_rig *rig = *state;
    size_t checked = 0, wrong = 0;
    for (char *rest = read_all(rig, ANSWERS); rest;) {
        char *line = strsep(&rest, "\n"), *arrow = strstr(line, " => ");
        if (line[0] == '#' || line[0] == '\0')
            continue;
        assert_non_null(arrow);
        *arrow = '\0';
        const char *wanted = arrow + strlen(" => ");
        const char *got = answer_of(rig, line, strstr(wanted, " :: "));
        bool right = wanted[0] == '?' ? strstr(got, "q.cql:2:") && strstr(got, wanted + 2)
                                      : strcmp(got, wanted) == 0;
        if (!right)
            print_message("# %s gave %s, not %s\n", line, got, wanted);
        wrong += !right;
        checked++;
    }
    assert_int_equal(wrong, 0);
    assert_true(checked > 0);
}

/* Operators have names that nobody writes, and are not looked for. */
static void every_name_has_an_answer(void **state)
{
    expression_rig *rig = *state;
    const char *answers = read_all(rig, ANSWERS);
    for (const weir_family *const *family = weir_families; *family; family++) {
        for (size_t i = 0; i < (*family)->count; i++) {
            const weir_function *function = &(*family)->functions[i];
            bool is_syntax =
                strncasecmp(function->usage, function->names, strcspn(function->names, ",")) != 0;
            for (char *rest = weir_arena_format(rig->arena, "%s", function->names);
                 rest && !is_syntax;) {
                const char *name = strsep(&rest, ",");
                assert_ptr_equal(weir_function_find(rig->context, name), function);
                if (!strcasestr(answers, weir_arena_format(rig->arena, "\n%s(", name)) &&
                    strcmp(name, "case") != 0)
                    fail_msg("%s has no line in " ANSWERS, name);
            }
        }
    }
}

static void put_row(weir_buffer *out, const weir_function *function)
{
    weir_buffer_print(out, "| `");
    for (const char *at = function->usage; *at; at++)
        weir_buffer_print(out, "%s%c", *at == '|' ? "\\" : "", *at);
    weir_buffer_print(out, "` | %s |", function->help);
    const char *aliases = function->names + strcspn(function->names, ",");
    for (const char *at = aliases; *at; at++) {
        if (*at == ',')
            weir_buffer_print(out, at == aliases ? " `" : "`, `");
        else
            weir_buffer_print(out, "%c", toupper((unsigned char)*at));
    }
    weir_buffer_print(out, "%s |\n", *aliases ? "`" : "");
}

/* Copies the page through the table under the family's heading, and returns the rest. */
static const char *put_table(weir_buffer *out, const char *page, const weir_family *family,
                             weir_arena *arena)
{
    const char *heading = weir_arena_format(arena, "\n## %s\n\n", family->title);
    assert_contains(page, heading);
    const char *rest = strstr(page, heading) + strlen(heading);
    weir_buffer_append(out, page, (size_t)(rest - page));
    weir_buffer_print(out, "| Call | Gives | Also called |\n|---|---|---|\n");
    for (size_t i = 0; i < family->count; i++)
        put_row(out, &family->functions[i]);
    while (*rest == '|')
        rest += strcspn(rest, "\n") + 1;
    return rest;
}

static void the_page_shows_the_table(void **state)
{
    expression_rig *rig = *state;
    const char *page = read_all(rig, PAGE), *rest = page;
    weir_buffer fresh = {0};
    for (const weir_family *const *family = weir_families; *family; family++)
        rest = put_table(&fresh, rest, *family, rig->arena);
    const char *wanted = weir_arena_format(rig->arena, "%s%s", weir_buffer_string(&fresh), rest);
    weir_buffer_free(&fresh);
    if (getenv("WEIR_UPDATE_PAGES")) {
        FILE *file = fopen(PAGE, "we");
        assert_true(file && fputs(wanted, file) >= 0 && fclose(file) == 0);
    } else if (strcmp(page, wanted) != 0) {
        fail_msg(PAGE " is stale: run this test with WEIR_UPDATE_PAGES=1");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EXPRESSION_TEST(every_answer_is_right),
        EXPRESSION_TEST(every_name_has_an_answer),
        EXPRESSION_TEST(the_page_shows_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
