/* Option tables, sizes and URIs. */
#include "core/options.h"

#include "core/time.h"
#include "node/adapters/uri.h"
#include "tests/lib/unit.h"

typedef struct {
    bool quiet;
    int64_t count, timeout_ns, limit_bytes;
    int colour;
    weir_strings inputs;
} settings;

static const weir_option rows[] = {
    {"quiet", WEIR_OPTION_FLAG, offsetof(settings, quiet), .help = "say less"},
    {"count", WEIR_OPTION_INTEGER, offsetof(settings, count), "how many", .initial = "3",
     .least = 1, .most = 9},
    {"timeout", WEIR_OPTION_DURATION, offsetof(settings, timeout_ns), "how long",
     .initial = "2 seconds", .most = WEIR_HOUR},
    {"limit", WEIR_OPTION_SIZE, offsetof(settings, limit_bytes), .help = "how much"},
    {"colour", WEIR_OPTION_CHOICE, offsetof(settings, colour), "which",
     .choices = (const char *const[]){"red", "green", "blue", NULL}},
    {"input", WEIR_OPTION_LIST, offsetof(settings, inputs), "what", .letter = 'i'},
};
static const weir_options table = WEIR_OPTIONS(rows);

static void options_have_defaults_and_are_set_by_name(void **state)
{
    (void)state;
    settings got = {0};
    weir_error err;
    weir_options_init(&table, &got);
    assert_true(got.count == 3 && got.timeout_ns == 2 * WEIR_SECOND && !got.quiet);
    assert_true(weir_options_set(&table, &got, "QUIET", "yes", &err));
    assert_true(weir_options_set(&table, &got, "colour", "Blue", &err));
    assert_true(weir_options_set(&table, &got, "limit", "1.5 KiB", &err));
    assert_true(got.quiet && got.colour == 2 && got.limit_bytes == 1536);
}

static void wrong_names_and_values_are_explained(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"count", "10", "the most is 9"},
        {"count", "0", "the least is 1"},
        {"count", "3x", "not a whole number"},
        {"count", "", "not a whole number"},
        {"count", "99999999999999999999", "not a whole number"},
        {"timeout", "2 hours", "the most is 1 hour"},
        {"quiet", "perhaps", "neither true nor false"},
        {"colour", "pink", "red, green or blue"},
        {"limit", "MB", "not a size"},
        {"limit", "-1", "not a size"},
        {"limit", "1e3", "not a size"},
        {"limit", "5 parsecs", "not a size"},
        {"limit", "99999999TB", "not a size"},
        {"timout", "1", "there is no option \"timout\""},
    };
    weir_error err;
    for (size_t i = 0; i < WEIR_LENGTH(cases); i++) {
        assert_false(weir_options_set(&table, &(settings){0}, cases[i][0], cases[i][1], &err));
        assert_contains(err.message, cases[i][2]);
    }
    assert_string_equal(err.hint, "try \"timeout\"");
}

static void a_command_line_mixes_options_and_operands(void **state)
{
    (void)state;
    char *arguments[] = {"a",       "-i",      "x=1", "--count=4", "-",      "-iy",
                         "--quiet", "--limit", "2M",  "--",        "--count"};
    weir_arena *arena = weir_arena_new();
    settings got = {0};
    weir_strings operands = {0};
    weir_error err;
    assert_true(weir_options_read_arguments(&table, &got, arena, arguments, WEIR_LENGTH(arguments),
                                            &operands, &err));
    assert_true(got.count == 4 && got.quiet && got.limit_bytes == 2 << 20);
    assert_true(got.inputs.count == 2 && operands.count == 3);
    assert_string_equal(got.inputs.items[1], "y");
    assert_string_equal(operands.items[2], "--count");
    assert_false(weir_options_read_arguments(&table, &got, arena, arguments, 2, &operands, &err));
    assert_string_equal(err.message, "-i needs a value");
    weir_arena_destroy(&arena);
}

static void sizes_are_named_for_people(void **state)
{
    (void)state;
    assert_string_equal(weir_size_name(1000).text, "1000 bytes");
    assert_string_equal(weir_size_name(1 << 20).text, "1 MB");
    assert_string_equal(weir_size_name(INT64_C(3) << 29).text, "1.5 GB");
}

static void uris_are_split_into_scheme_path_and_options(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"a.csv", "file", "a.csv", NULL},
        {"part-?.csv", "file", "part-?.csv", NULL},
        {"12:30%41.csv", "file", "12:30%41.csv", NULL},
        {"log:1", "file", "log:1", NULL},
        {"file:a%3Fb=c", "file", "a?b=c", NULL},
        {"file:///tmp/a", "file", "/tmp/a", NULL},
        {"file:-", "file", "-", NULL},
        {"a?.txt?format=csv&delimiter=%3B", "file", "a?.txt", ";"},
        {"-?null=%", "file", NULL, "%"},
        {"kafka://broker/topic", "kafka", "broker/topic", NULL},
    };
    weir_arena *arena = weir_arena_new();
    weir_uri uri;
    weir_error err;
    for (size_t i = 0; i < WEIR_LENGTH(cases); i++) {
        assert_true(weir_uri_parse(arena, cases[i][0], &uri, &err));
        assert_string_equal(uri.scheme, cases[i][1]);
        assert_string_equal(uri.path ? uri.path : "none", cases[i][2] ? cases[i][2] : "none");
        assert_string_equal(uri.options.count ? uri.options.items[uri.options.count - 1].value : "",
                            cases[i][3] ? cases[i][3] : "");
    }
    assert_false(weir_uri_parse(arena, "a.csv?format=csv&header", &uri, &err));
    assert_contains(err.message, "\"header\" has no value");
    assert_false(weir_uri_parse(arena, "?format=csv", &uri, &err));
    weir_arena_destroy(&arena);
}

static void any_path_survives_being_put_in_a_uri(void **state)
{
    (void)state;
    static const char *const paths[] = {"plain%20.csv", "-", "a?b=c%41", "link:a", "//x:y"};
    weir_arena *arena = weir_arena_new();
    weir_uri glob, uri;
    weir_error err;
    assert_true(weir_uri_parse(arena, "*?format=csv", &glob, &err));
    for (size_t i = 0; i < WEIR_LENGTH(paths); i++) {
        assert_true(weir_uri_parse(arena, weir_uri_with_path(arena, &glob, paths[i]), &uri, &err));
        assert_string_equal(uri.path, paths[i]);
        assert_int_equal(uri.options.count, 1);
    }
    weir_arena_destroy(&arena);
}

static void an_excerpt_hides_the_secrets_of_a_uri(void **state)
{
    (void)state;
    static const char *const lines[][2] = {
        {"\"pg://me:abc@h/db\" x", "\"pg://me:***@h/db\" x"},
        {"\"pg://me:a'c@h/db\" x", "\"pg://me:***@h/db\" x"},
        {"'pg://h?password=abc&table=t'", "'pg://h?password=***&table=t'"},
        {"\"pg://h?password=a'c\" 'x'", "\"pg://h?password=***\" 'x'"},
        {"\"pg://h?password_env=ABC\"", "\"pg://h?password_env=ABC\""},
        {"\"snmp://h?community=abc\"", "\"snmp://h?community=***\""},
        {"\"kafka://h/t?ssl.key.pem=abc\"", "\"kafka://h/t?ssl.key.pem=***\""},
        {"'kafka://h/t?sasl.jaas.config=p=\"a\";'", "'kafka://h/t?sasl.jaas.config=******'"},
    };
    for (size_t i = 0; i < WEIR_LENGTH(lines); i++) {
        weir_source_text source = {"f", lines[i][0], strlen(lines[i][0])};
        weir_error err;
        weir_fail_at(&err, (weir_span){&source, 0, 1}, "wrong");
        *strchr(err.excerpt, '\n') = '\0';
        assert_string_equal(err.excerpt + 2, lines[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_have_defaults_and_are_set_by_name),
        cmocka_unit_test(wrong_names_and_values_are_explained),
        cmocka_unit_test(a_command_line_mixes_options_and_operands),
        cmocka_unit_test(sizes_are_named_for_people),
        cmocka_unit_test(uris_are_split_into_scheme_path_and_options),
        cmocka_unit_test(any_path_survives_being_put_in_a_uri),
        cmocka_unit_test(an_excerpt_hides_the_secrets_of_a_uri),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
