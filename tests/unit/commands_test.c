/* The table of commands: each has examples, and each example is a command line that it accepts. */
#include <stdlib.h>
#include <wordexp.h>

#include "cli/command.h"
#include "tests/lib/unit.h"

/* Reads `weir ...` as main would, and returns its command, or NULL. */
static const weir_command *read_line(const char *line, int *verb, weir_error *err)
{
    wordexp_t words;
    assert_int_equal(wordexp(line, &words, WRDE_NOCMD | WRDE_UNDEF), 0);
    weir_arena *arena = weir_arena_new();
    weir_invocation call = {0};
    *err = (weir_error){0};
    const weir_command *command = weir_command_find(words.we_wordv[1], err);
    if (command &&
        !weir_command_read(command, arena, words.we_wordv + 2, words.we_wordc - 2, &call, err))
        command = NULL;
    *verb = call.verb;
    weir_arena_destroy(&arena);
    wordfree(&words);
    return command;
}

/* How many of its examples' commands, between pipes and redirections, are its own. */
static size_t count_uses(const weir_command *command)
{
    size_t uses = 0;
    char *text = strdup(command->examples), *rest = text;
    for (const char *part; (part = strsep(&rest, "\n|<>&"));) {
        part += strspn(part, " ");
        if (strncmp(part, "weir ", 5) != 0)
            continue;
        weir_error err;
        const weir_command *used = read_line(part, &(int){0}, &err);
        if (!used)
            fail_msg("%s: %s", part, err.message);
        uses += used == command;
    }
    free(text);
    return uses;
}

static void every_command_has_an_example_that_it_accepts(void **state)
{
    (void)state;
    for (const weir_command_row *row = weir_commands; row->command; row++) {
        const weir_command *command = row->command;
        if (!command->summary)
            continue;
        if (!command->examples || count_uses(command) == 0)
            fail_msg("\"weir %s\" has no example", command->name);
        else
            assert_int_equal(command->examples[strlen(command->examples) - 1], '\n');
    }
}

static void a_verb_is_known_by_its_place(void **state)
{
    (void)state;
    weir_error err;
    int verb;
    assert_non_null(read_line("weir suspend -c x.conf distribution shop", &verb, &err));
    assert_string_equal(weir_command_suspend.verbs[verb], "distribution");
    assert_non_null(read_line("weir exceptions", &verb, &err));
    assert_int_equal(verb, -1);
}

static void a_mistyped_name_gets_a_suggestion(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"weir stauts", "try \"status\""},
        {"weir subscribe", "try \"sub\""},
        {"weir ps", "try \"status\""},
        {"weir version", "try \"--version\""},
        {"weir hourly.cql", "try \"weir run hourly.cql\""},
        {"weir -c x.conf status", "the command comes first"},
        {"weir xyzzy", "\"weir help\" lists"},
        {"weir internl", "\"weir help\" lists"},
        {"weir run q.cql --wrokers 2", "try \"--workers\""},
        {"weir run q.cql -workers 2", "try \"--workers\""},
        {"weir deploy --drop", "try \"--drop-state\""},
        {"weir down --hlep", "try \"--help\""},
        {"weir down --xyzzy", "see \"weir help down\""},
        {"weir subscription laod sales", "try \"load\""},
        {"weir exceptions retyr 3", "try \"retry\""},
        {"weir resume shop", "capture|distribution SOURCE"},
    };
    for (size_t i = 0; i < WEIR_LENGTH(cases); i++) {
        weir_error err;
        assert_null(read_line(cases[i][0], &(int){0}, &err));
        assert_contains(err.hint, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_has_an_example_that_it_accepts),
        cmocka_unit_test(a_verb_is_known_by_its_place),
        cmocka_unit_test(a_mistyped_name_gets_a_suggestion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
