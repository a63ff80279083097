/* The parser, by the shape of its trees. tests/cases/syntax_errors.cases has its messages. */
#include "node/cql/parser.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/time.h"
#include "node/cql/input.h"
#include "tests/lib/unit.h"

static weir_arena *arena;
static weir_parameters *parameters;
static weir_error err;

#define TEXT(...) weir_arena_format(arena, __VA_ARGS__)

static int set_up(void **state)
{
    (void)state;
    arena = weir_arena_new();
    parameters = weir_parameters_new();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    weir_arena_destroy(&arena);
    weir_parameters_destroy(&parameters);
    return 0;
}

static const weir_ast *try_parse(const char *text)
{
    weir_source_text source = {"q.cql", text, strlen(text)};
    return weir_cql_parse(arena, &source, parameters, &err);
}

static const weir_ast_statement *statement(const char *text)
{
    const weir_ast *ast = try_parse(text);
    if (!ast)
        fail_msg("%.200s: %s", text, err.message);
    WEIR_ASSERT(ast);
    return &ast->statements.items[0];
}

static const weir_ast_select *query(const char *text)
{
    return statement(TEXT("REGISTER QUERY q %s", text))->query;
}

static const weir_ast_expr *expression(const char *text)
{
    return query(TEXT("SELECT %s FROM s", text))->items.items[0].expr;
}

static weir_input declare(const char *text)
{
    weir_input input;
    assert_true(weir_input_declare(arena, statement(text), &input, &err));
    return input;
}

static void assert_refused(const char *text, const char *words)
{
    if (try_parse(text))
        fail_msg("%.200s was accepted", text);
    assert_contains(err.message, words);
}

static void assert_expression_refused(const char *text, const char *words)
{
    assert_refused(TEXT("REGISTER QUERY q SELECT %s FROM s", text), words);
}

/* In prefix form, with a mark before each literal that is not a plain number. */
static const char *shape(const weir_ast_expr *expr)
{
    static const char *const marks[] = {"", "", "", "f:", "d:", "t:", "i:"};
    if (expr->kind == WEIR_AST_LITERAL)
        return TEXT("%s%s", marks[expr->literal], expr->name);
    if (expr->kind == WEIR_AST_COLUMN || expr->kind == WEIR_AST_STAR)
        return TEXT("%s%s%s%s", expr->qualifier ? expr->qualifier : "", expr->qualifier ? "." : "",
                    expr->name, expr->or_text ? "?" : "");
    const char *text = expr->kind == WEIR_AST_CAST ? TEXT("%s", weir_type_name(expr->type).text)
                       : expr->kind == WEIR_AST_IN ? "in-subquery"
                                                   : expr->name;
    for (size_t i = 0; i < expr->args.count; i++)
        text = TEXT("%s %s", text, shape(expr->args.items[i]));
    return TEXT("(%s)", text);
}

static void assert_shapes(const char *const (*pairs)[2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_string_equal(shape(expression(pairs[i][0])), pairs[i][1]);
}

static const char *repeat(const char *piece, size_t count)
{
    char *text = weir_arena_alloc(arena, strlen(piece) * count + 1), *end = text;
    while (count--)
        end = stpcpy(end, piece);
    return text;
}

static void set(const char *assignment)
{
    assert_true(weir_parameters_set(parameters, assignment, &err));
}

static void operators_bind_as_in_postgresql(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"a + b * c - d", "(- (+ a (* b c)) d)"},
        {"a || b + c", "(|| a (+ b c))"},
        {"a * b ^ c ^ d", "(* a (power (power b c) d))"},
        {"-a ^ 2", "(power (negate a) 2)"},
        {"a OR b AND c AND NOT d OR e", "(or a (and b c (not d)) e)"},
        {"NOT a = b", "(not (= a b))"},
        {"a = b IS NULL", "(is null (= a b))"},
        {"a BETWEEN 1 AND 2 AND b", "(and (between a 1 2) b)"},
        {"a != b LIKE c", "(<> a (like b c))"},
        {"a + b AT TIME ZONE 'x'", "(+ a (timezone t:x b))"},
        {"-5::text", "(negate (VARCHAR 5))"},
        {"a - -5", "(- a -5)"},
        {"- -5", "(negate -5)"},
        {"-9223372036854775808", "-9223372036854775808"},
    };
    assert_shapes(pairs, WEIR_LENGTH(pairs));
}

static void sugar_becomes_plain_calls(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"a NOT IN (1, 2)", "(not (in a 1 2))"},
        {"a NOT ILIKE 'x' ESCAPE '!'", "(not (ilike a t:x t:!))"},
        {"a IS NOT TRUE", "(is distinct from a true)"},
        {"a IS FALSE", "(not (is distinct from a false))"},
        {"a IS NOT DISTINCT FROM b", "(not (is distinct from a b))"},
        {"a !~* 'x'", "(not (regexp_like a t:x t:i))"},
        {"CASE a WHEN 1 THEN b END", "(case (= a 1) b null)"},
        {"CASE WHEN a THEN end ELSE c END", "(case a end c)"},
        {"EXTRACT(hour FROM ts)", "(EXTRACT t:hour ts)"},
        {"substring(a FROM 2 FOR 3)", "(substring a 2 3)"},
        {"substring(a FOR 3)", "(substring a 1 3)"},
        {"position('x' IN a)", "(position t:x a)"},
        {"trim(LEADING '0' FROM a)", "(ltrim a t:0)"},
        {"trim(TRAILING FROM a)", "(rtrim a)"},
        {"trim(both)", "(btrim both)"},
        {"percentile_cont(0.5) WITHIN GROUP (ORDER BY x DESC)", "(percentile x (- 1 f:0.5))"},
        {"a <> ALL (SELECT b FROM t)", "(not (in-subquery a))"},
        {"a IN ((SELECT b FROM t) UNION (SELECT b FROM u))", "(in-subquery a)"},
        {"a IN ((SELECT b FROM t), 2)", "(in a (subquery) 2)"},
        {"((SELECT b FROM t) + 1)", "(+ (subquery) 1)"},
        {"count(*)", "(count *)"},
    };
    assert_shapes(pairs, WEIR_LENGTH(pairs));
}

static void literals_and_casts(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"45L + 4.5D + .5 + 1e-9", "(+ (+ (+ 45 d:4.5) f:.5) f:1e-9)"},
        {"'it''s'", "t:it's"},
        {"E'a\\tb\\''", "t:a\tb'"},
        {"'-- /* $${x}'", "t:-- /* ${x}"},
        {"INTERVAL '2 seconds'", "i:2 seconds"},
        {"INTERVAL '2' SECOND", "i:2 SECOND"},
        {"INTERVAL 1 MONTH", "i:1 MONTH"},
        {"250ms", "i:250ms"},
        {"DATE '2030-01-31'", "(DATE t:2030-01-31)"},
        {"TIMESTAMP WITH TIME ZONE 'x'", "(TIMESTAMP t:x)"},
        {"a::double precision::int", "(INT (DOUBLE a))"},
        {"CAST(a AS NUMERIC)", "(DECIMAL(38, 9) a)"},
        {"CAST(a AS DECIMAL(5))", "(DECIMAL(14, 9) a)"},
        {"CAST(a AS CHARACTER VARYING(7))", "(VARCHAR(7) a)"},
        {"(INT)v / 2", "(/ (INT v) 2)"},
        {"(DECIMAL(5, 2))-v", "(DECIMAL(5, 2) (negate v))"},
        {"(date) - 1", "(- date 1)"},
        {"(time + 1) x", "(+ time 1)"},
    };
    assert_shapes(pairs, WEIR_LENGTH(pairs));
}

static void most_words_can_be_names(void **state)
{
    (void)state;
    static const char *const words[] = {
        "timestamp", "date",  "time",   "value", "first",    "last",   "end",    "range",
        "rows",      "limit", "offset", "left",  "interval", "window", "filter", "over",
        "order",     "group", "key",    "now",   "session",  "all",    "text",   "größe"};
    for (size_t i = 0; i < WEIR_LENGTH(words); i++) {
        const char *word = words[i];
        const weir_ast_select *select = query(
            TEXT("SELECT %s, f(%s) %s FROM s WHERE %s > s.%s GROUP BY %s ORDER BY %s DESC LIMIT 1",
                 word, word, word, word, word, word, word));
        assert_string_equal(shape(select->items.items[0].expr), word);
        assert_string_equal(select->items.items[1].alias.text, word);
        assert_string_equal(shape(select->where), TEXT("(> %s s.%s)", word, word));
        weir_input input = declare(TEXT("REGISTER STREAM s (%s INT)", word));
        assert_string_equal(input.schema.fields[0].name, word);
    }
    assert_string_equal(shape(expression("\"a \"\"b\"\"\".from")), "a \"b\".from");
}

static void windows_and_aliases(void **state)
{
    (void)state;
    const weir_ast_from *from =
        query("SELECT * FROM a x [RANGE 1 HOUR 30 MINUTES SLIDE 90 AT TIME ZONE 'UTC'], "
              "b [PARTITION BY j, k ROWS 2 RANGE '1.5s'] AS y CROSS JOIN c [RANGE UNBOUNDED] "
              "LEFT OUTER JOIN d WITHIN 1d USING (j, k)")
            ->from.items;
    assert_string_equal(from[0].alias.text, "x");
    assert_int_equal(from[0].window.range_ns, 90 * WEIR_MINUTE);
    assert_int_equal(from[0].window.slide_ns, 90 * WEIR_SECOND);
    assert_string_equal(from[0].window.zone.text, "UTC");
    assert_string_equal(from[1].alias.text, "y");
    assert_int_equal(from[1].window.partition.count, 2);
    assert_int_equal(from[1].window.range_ns, 1500 * WEIR_MILLISECOND);
    assert_int_equal(from[2].window.kind, WEIR_AST_WHOLE);
    assert_int_equal(from[3].join, WEIR_AST_LEFT);
    assert_int_equal(from[3].within_ns, WEIR_DAY);
    assert_int_equal(from[3].using_columns.count, 2);
}

static void intersect_binds_tighter_and_limit_covers_all(void **state)
{
    (void)state;
    const weir_ast_select *select = query("SELECT a FROM s UNION ALL SELECT a FROM t INTERSECT "
                                          "(SELECT a FROM u LIMIT 1) ORDER BY a LIMIT 2 BY a");
    assert_int_equal(select->kind, WEIR_AST_UNION);
    assert_true(select->all);
    assert_int_equal(select->limit, 2);
    assert_int_equal(select->right->kind, WEIR_AST_INTERSECT);
    assert_false(select->right->limited);
    assert_int_equal(select->right->right->limit, 1);
}

static void named_windows_are_filled_in(void **state)
{
    (void)state;
    const weir_ast_select *select =
        query("SELECT sum(v) OVER (w ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING), lag(v) OVER w "
              "FROM s WINDOW keyed AS (PARTITION BY k), w AS (keyed ORDER BY _time)");
    const weir_ast_over *framed = select->items.items[0].expr->over;
    const weir_ast_over *plain = select->items.items[1].expr->over;
    assert_true(framed->rows && framed->from == 3 && framed->to == 1);
    assert_true(!plain->rows && plain->from == WEIR_AST_UNBOUNDED && plain->to == 0);
    assert_string_equal(shape(plain->partition.items[0]), "k");
    assert_string_equal(shape(framed->order.items[0].expr), "_time");
}

static void stream_functions_take_constants(void **state)
{
    (void)state;
    set("key=id");
    const weir_ast_select *select = query("$*mine.f[30 SECONDS, ${key}, -1.5](a, b)");
    assert_string_equal(select->function, "f");
    assert_string_equal(shape(select->constants.items[0]), "t:30 SECONDS");
    assert_string_equal(shape(select->constants.items[1]), "t:id");
    assert_string_equal(shape(select->constants.items[2]), "f:-1.5");
    assert_int_equal(select->streams.count, 2);
    select = query("SELECT * FROM f['x'](a) [NOW]");
    assert_int_equal(select->from.items[0].select->kind, WEIR_AST_FUNCTION);
}

static void a_mark_and_line_ends_leave_positions_alone(void **state)
{
    (void)state;
    assert_refused("\ufeffoops", "q.cql:1:1: ");
    assert_refused("-- é\r\n/* a /* b */\r\n */ REGISTER é", "q.cql:3:14: ");
    assert_refused("REGISTER QUERY q SELECT '\xe9' FROM s", "not UTF-8");
    weir_source_text wide = {"q.cql", "\xff\xfeR\0", 4};
    assert_null(weir_cql_parse(arena, &wide, NULL, &err));
    assert_contains(err.message, "UTF-16");
}

static void a_parameter_is_one_token(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"-5", "1 - ${p}", "(- 1 -5)"},
        {"'a''b'", "${p}", "t:a'b"},
        {"north", "${p} = ${p}", "(= north north?)"},
        {"select", "${p}", "select"},
        {"\"a b\"", "x = ${p}", "(= x a b)"},
        {"TRUE", "${p}", "true"},
        {"5 minutes", "ts + ${p}", "(+ ts i:5 minutes)"},
        {"web-01", "x IN (${p}, ${q:-y})", "(in x t:web-01 y?)"},
        {"10:30:00", "x > ${p}", "(> x t:10:30:00)"},
        {"2030-01-31", "x > ${p}", "(> x t:2030-01-31)"},
        {"10.0.0.1", "x = ${p}", "(= x t:10.0.0.1)"},
        {"DATE '2030-01-31'", "${p}", "(DATE t:2030-01-31)"},
        {"x' OR 'a' = 'a", "'<${p}>'", "t:<x' OR 'a' = 'a>"},
        {"'north'", "'${P}-${q:-1}'", "t:north-1"},
        {"${p}", "'${p}'", "t:${p}"},
        {"wind speed", "\"${p}\"", "wind speed"},
    };
    for (size_t i = 0; i < WEIR_LENGTH(cases); i++) {
        set(TEXT("p=%s", cases[i][0]));
        assert_string_equal(shape(expression(cases[i][1])), cases[i][2]);
    }
}

static void a_parameter_cannot_add_syntax(void **state)
{
    (void)state;
    static const char *const values[] = {"1 OR true", "1+1", "a,b",        "*",  "f(x)", "s.a",
                                         "1 -- x",    "",    "'a' || 'b'", "'a", "1;",   "-x"};
    for (size_t i = 0; i < WEIR_LENGTH(values); i++) {
        set(TEXT("p=%s", values[i]));
        assert_expression_refused("${p}", "parameter \"p\"");
    }
    set("p=OR");
    assert_expression_refused("a ${p} b", "parameter \"p\"");
    assert_expression_refused("a${p}", "cannot be part of a word");
    assert_expression_refused("${p}(a, b)", "not the name of a function");
}

static void parameters_come_from_files_and_must_be_used(void **state)
{
    (void)state;
    char path[] = "/tmp/weir-parameters-XXXXXX";
    int file = mkstemp(path);
    dprintf(file, "\ufeff# limits\r\nlow = 1\r\n\r\nhigh=2\nspare=3");
    assert_true(weir_parameters_load(parameters, path, &err));
    set("HIGH=9");
    assert_string_equal(shape(expression("${low} + ${high} + ${limit:-0}")), "(+ (+ 1 9) 0)");
    assert_true(weir_parameters_check_used(parameters, &err));
    assert_int_equal(weir_parameters_count(parameters), 3);
    assert_string_equal(weir_parameters_assignment(parameters, 0), "low=1");

    set("limt=5");
    assert_false(weir_parameters_check_used(parameters, &err));
    assert_contains(err.hint, "limit");

    dprintf(file, "\nno value\n");
    assert_false(weir_parameters_load(parameters, path, &err));
    assert_contains(err.message, ":6:1: ");
    close(file);
    unlink(path);
}

static void nesting_stops_at_its_limit(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {{"(", ")"},
                                           {"f(", ")"},
                                           {"NOT ", ""},
                                           {"- ", ""},
                                           {"(INT)", ""},
                                           {"a IN (", ")"},
                                           {"(SELECT ", " FROM s)"},
                                           {"CASE WHEN a THEN ", " END"}};
    for (size_t i = 0; i < WEIR_LENGTH(pairs); i++) {
        size_t most = WEIR_CQL_MOST_NESTING;
        expression(TEXT("%sx%s", repeat(pairs[i][0], most), repeat(pairs[i][1], most)));
        for (size_t depth = most + 1; depth < 40000; depth *= 100)
            assert_expression_refused(
                TEXT("%sx%s", repeat(pairs[i][0], depth), repeat(pairs[i][1], depth)), "nesting");
    }
}

static void chains_stop_at_their_limits(void **state)
{
    (void)state;
    assert_int_equal(expression(TEXT("a%s", repeat(" OR a", 20000)))->height, 1);
    const char *tallest = TEXT("a%s", repeat("+a", WEIR_CQL_MOST_HEIGHT));
    assert_int_equal(expression(tallest)->height, WEIR_CQL_MOST_HEIGHT);
    assert_expression_refused(TEXT("%s+a", tallest), "1000 operators");
    assert_expression_refused(TEXT("(SELECT %s FROM s)", tallest), "1000 operators");
    assert_expression_refused(TEXT("a%s", repeat("::int", 2000)), "1000 operators");
    assert_expression_refused(
        TEXT("%sx%s", repeat("CASE ", 40), repeat(" WHEN 1 THEN 1 WHEN 2 THEN 2 END", 40)),
        "parts");

    const char *select = "REGISTER QUERY q SELECT a FROM s";
    statement(TEXT("%s%s", select, repeat(" UNION SELECT a FROM s", 255)));
    assert_refused(TEXT("%s%s", select, repeat(" UNION SELECT a FROM s", 256)), "256 selects");
    statement(TEXT("%s%s", select, repeat(", s", 63)));
    assert_refused(TEXT("%s%s", select, repeat(", s", 64)), "64 items");
    statement(TEXT("%s GROUP BY a%s", select, repeat(", a", 4095)));
    assert_refused(TEXT("%s GROUP BY a%s", select, repeat(", a", 4096)), "4096 items");
    assert_refused(TEXT("%s ORDER BY a%s LIMIT 1", select, repeat(", a", 4096)), "4096 items");
    assert_refused(repeat("REGISTER STREAM s;", 1025), "1024 statements");
    statement(TEXT("REGISTER STREAM s (a INT%s)", repeat(", a INT", 4095)));
    assert_refused(TEXT("REGISTER STREAM s (a INT%s)", repeat(", a INT", 4096)), "4096 columns");
    assert_non_null(try_parse(repeat(" ", WEIR_CQL_MOST_BYTES)));
    assert_refused(repeat(" ", WEIR_CQL_MOST_BYTES + 1), "1 MiB");
    set(TEXT("p=%s", repeat("x", 100000)));
    assert_expression_refused(TEXT("'%s'", repeat("${p}", 11)), "1 MiB");
}

static void an_input_has_its_key_timing_and_read_options(void **state)
{
    (void)state;
    weir_input input =
        declare("REGISTER TABLE t (a INT, b TEXT FROM ('x', 'y'), d DATE, PRIMARY KEY (B, a)) "
                "WITH (delimiter = ';', LATENESS = 1 MINUTE, time = D, late = adjust, "
                "idle = 5s, max_jump = INTERVAL '2' DAY)");
    assert_true(input.key_count == 2 && input.key[0] == 1 && input.key[1] == 0);
    assert_int_equal(input.columns[1].fields.count, 2);
    assert_true(input.timing.mode == WEIR_TIMED_BY_COLUMN && input.timing.column == 2);
    assert_true(input.timing.lateness_ns == WEIR_MINUTE && input.timing.adjust_late);
    assert_true(input.timing.idle_ns == 5 * WEIR_SECOND &&
                input.timing.max_jump_ns == 2 * WEIR_DAY);
    assert_int_equal(input.read_option_count, 1);

    input = declare("REGISTER TABLE t (a INT PRIMARY KEY)");
    assert_true(input.timing.mode == WEIR_TIMED_STATIC && input.key_count == 1);
    input = declare("REGISTER TABLE t (a INT) WITH (time = arrival)");
    assert_true(input.timing.mode == WEIR_TIMED_BY_ARRIVAL && input.timing.stated);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(operators_bind_as_in_postgresql),
        TEST(sugar_becomes_plain_calls),
        TEST(literals_and_casts),
        TEST(most_words_can_be_names),
        TEST(windows_and_aliases),
        TEST(intersect_binds_tighter_and_limit_covers_all),
        TEST(named_windows_are_filled_in),
        TEST(stream_functions_take_constants),
        TEST(a_mark_and_line_ends_leave_positions_alone),
        TEST(a_parameter_is_one_token),
        TEST(a_parameter_cannot_add_syntax),
        TEST(parameters_come_from_files_and_must_be_used),
        TEST(nesting_stops_at_its_limit),
        TEST(chains_stop_at_their_limits),
        TEST(an_input_has_its_key_timing_and_read_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
