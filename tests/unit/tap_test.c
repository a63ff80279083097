/* Taps on files, pipes and input adapters, and what they keep through a restart. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/lib/tapping.h"
#include "tests/lib/unit.h"

#define STREAM "REGISTER STREAM s (k VARCHAR, n INT);"

static char path[64];

static int make_path(void **state)
{
    (void)state;
    snprintf(path, sizeof path, "/tmp/weir-tap-XXXXXX");
    return close(mkstemp(path));
}

static int remove_path(void **state)
{
    (void)state;
    return unlink(path);
}

static void put(int fd, const char *text)
{
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
}

static void expect(tapping *it, const char *text)
{
    assert_string_equal(weir_buffer_string(&it->heard), text);
    it->heard.size = 0;
}

static void a_file_resumes_after_what_it_gave(void **state)
{
    (void)state;
    enum { ROWS = 100000 };
    FILE *file = fopen(path, "w");
    fputs("n,k\n", file);
    for (int i = 0; i < ROWS; i++)
        fprintf(file, "%d,key\n", i);
    fclose(file);
    tapping *it = tapping_new(STREAM, path);
    int starts = 0;
    for (; !it->ended && !it->failed; starts++) {
        tapping_start(it);
        tapping_await_rows(it, it->rows + 1);
    }
    assert_true(starts > 2);
    assert_int_equal(it->rows, ROWS);
    assert_contains(weir_buffer_string(&it->heard), "100001: key|99999\n");
    it->heard.size = 0;
    tapping_start(it);
    tapping_await_rows(it, SIZE_MAX);
    expect(it, "end 0\n");
    tapping_destroy(&it);
}

static void a_pipe_keeps_its_header_and_half_a_record(void **state)
{
    (void)state;
    unlink(path);
    assert_int_equal(mkfifo(path, 0600), 0);
    int fd = open(path, O_RDWR);
    tapping *it = tapping_new(STREAM, path);
    put(fd, "n;k\n1;a\n2;b");
    tapping_start(it);
    tapping_await_rows(it, 1);
    expect(it, "join 0\n2: a|1\n");
    tapping_start(it);
    put(fd, "c\n3;d\n");
    tapping_await_rows(it, 3);
    expect(it, "join 0\n3: bc|2\n4: d|3\n");
    close(fd);
    tapping_destroy(&it);
}

/* ---- An adapter that follows a script, whose position is its place in it ----------------------
 */

static const char *script;
static atomic_int failures_left, released;

static bool open_script(weir_adapter_call *call, weir_feed *feed)
{
    static const weir_attribute columns[] = {{.name = "N", .kind = WEIR_KIND_BIGINT},
                                             {.name = "other", .kind = WEIR_KIND_DOUBLE},
                                             {.name = "k", .kind = WEIR_KIND_VARCHAR}};
    char *place = call->state = weir_alloc(1);
    if (feed->position.size)
        *place = *feed->position.bytes;
    feed->join(feed, 0, NULL);
    feed->describe(feed, 0, (weir_heading){columns, WEIR_LENGTH(columns)});
    return true;
}

static bool read_script(weir_adapter_call *call, weir_feed *feed)
{
    for (char *place = call->state; script[(int)*place];) {
        char step = script[(int)(*place)++];
        weir_datum values[] = {{.integer = *place}, {.null = true}, {.string = {"k", 1}}};
        if (step == 'X')
            values[0].integer = INT64_MAX;
        static const char *const numbers[] = {"1.5", "2,5", "1.234"};
        bool is_number = step >= '0' && step <= '2';
        if (is_number) {
            values[1] = (weir_datum){.real = 1.234};
            values[2].string = (weir_string){numbers[step - '0'], strlen(numbers[step - '0'])};
        }
        if (is_number || step == 'r' || step == 'X' || step == 'd')
            feed->row(feed, 0, step == 'd' ? WEIR_ROW_DELETE : WEIR_ROW_INSERT, values);
        else if (step == '(')
            feed->begin(feed, 0, 1);
        else if (step == ')')
            feed->commit(feed, 0);
        else if (step == '.')
            feed->mark(feed, place, 1);
        else if (step == 'e')
            feed->end(feed);
        else if (step == 'u')
            feed->heartbeat(feed, 7, 1);
        else if (step == 'F')
            return (call->fail)(call, "it broke");
        else if (step == 'f' && atomic_fetch_sub(&failures_left, 1) > 0)
            return call->retry(call, "it is away");
        if (step == 'e' || step == 'u')
            return true;
    }
    return call->wait(call, -1, 0, 5) != WEIR_WAIT_INTERRUPTED;
}

static bool release_script(weir_adapter_call *call, weir_string position)
{
    (void)call;
    atomic_store(&released, *position.bytes);
    return true;
}

static void close_script(weir_adapter_call *call)
{
    free(call->state);
}

static tapping *play(const char *statement, const char *steps, int failures)
{
    static const weir_input_adapter adapter = {
        .open = open_script, .read = read_script, .release = release_script, .close = close_script};
    script = steps;
    atomic_store(&failures_left, failures);
    tapping *it = tapping_new(statement, "generate:");
    it->endpoint.input_plugin = &adapter;
    it->endpoint.facts = &adapter.facts;
    it->endpoint.name = "script";
    tapping_start(it);
    return it;
}

static void a_passing_failure_forgets_what_was_not_marked(void **state)
{
    (void)state;
    tapping *it = play(STREAM, "r.rrfr.e", 2);
    tapping_await_rows(it, SIZE_MAX);
    expect(it, "join 0\n1: k|1\njoin 0\njoin 0\n2: k|3\n3: k|4\n4: k|6\nleave 0\nend 0\n");
    tapping_destroy(&it);
}

static void a_transaction_resumes_at_a_mark_inside_it(void **state)
{
    (void)state;
    tapping *it = play("REGISTER TABLE t (k VARCHAR, n INT) WITH (time = arrival);", "(r.(df).", 1);
    tapping_await_text(it, "commit");
    expect(it, "join 0\nbegin 0\n1: k|2|0\njoin 0\n2: k|5|2\ncommit 0\n");
    tapping_destroy(&it);
}

static void a_peer_that_is_away_is_waited_for(void **state)
{
    (void)state;
    tapping *it = play(STREAM, "f", INT32_MAX);
    weir_buffer words = {0};
    while (!weir_tap_waiting_for(it->tap, &words))
        tapping_listen(it, 10);
    assert_string_equal(weir_buffer_string(&words), "script: it is away");
    weir_buffer_free(&words);
    tapping_destroy(&it);
}

static void a_durable_position_reaches_the_adapter(void **state)
{
    (void)state;
    tapping *it = play(STREAM, "rr.", 0);
    tapping_await_rows(it, 2);
    weir_tap_release(it->tap, (weir_text){it->position.bytes, it->position.size});
    tapping_stop(it);
    assert_int_equal(atomic_load(&released), 3);
    tapping_destroy(&it);
}

static void rows_that_do_not_fit_are_rejected(void **state)
{
    (void)state;
    tapping *it = play(STREAM, "Xdr.e", 0);
    tapping_await_rows(it, SIZE_MAX);
    assert_contains(weir_buffer_string(&it->heard),
                    "<9223372036854775807,,k>\n2! a stream takes only");
    assert_int_equal(it->rows, 1);
    tapping_destroy(&it);
}

static void a_decimal_comma_does_not_change_a_number(void **state)
{
    (void)state;
    tapping *it =
        play("REGISTER STREAM s (k DOUBLE, other DOUBLE) WITH (decimal = ',');", "012.e", 0);
    tapping_await_rows(it, SIZE_MAX);
    assert_contains(weir_buffer_string(&it->heard), "1: 1.5|1.234\n2: 2.5|1.234\n3! a point could");
    tapping_destroy(&it);
}

static void mistakes_fail_the_tap_after_what_was_marked(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {STREAM, "r.rF", "1: k|1\nfailed: script: it broke\n"},
        {STREAM, "u", "failed: script: the adapter used partition 7, which has not joined"},
        {"REGISTER STREAM s (missing INT);", "", "\"missing\""},
    };
    for (size_t i = 0; i < WEIR_LENGTH(cases); i++) {
        tapping *it = play(cases[i][0], cases[i][1], 0);
        tapping_await_rows(it, SIZE_MAX);
        assert_contains(weir_buffer_string(&it->heard), cases[i][2]);
        tapping_destroy(&it);
    }
}

static void tags_become_transactions(void **state)
{
    (void)state;
    FILE *file = fopen(path, "w");
    for (int i = 0; i < 3; i++)
        fprintf(file,
                "{\"op\":\"c\",\"after\":{\"k\":\"a\",\"n\":%d},\"source\":{\"txId\":%d,"
                "\"ts_ms\":1000}}\n",
                i, 1 + i / 2);
    fclose(file);
    tapping *it = tapping_new(
        "REGISTER TABLE t (k VARCHAR, n INT) WITH (time = arrival, format = 'debezium');", path);
    assert_true(weir_tap_has_transactions(&it->endpoint, it->setup.reader.input));
    tapping_start(it);
    tapping_await_rows(it, SIZE_MAX);
    expect(it,
           "join 0\nbegin 0\n1: a|0|0\n2: a|1|0\ncommit 0\nbegin 0\n3: a|2|0\ncommit 0\nend 0\n");
    tapping_destroy(&it);
}

static void generated_rows_are_the_same_through_restarts(void **state)
{
    (void)state;
    static const char statement[] =
        "REGISTER STREAM s (ts TIMESTAMP FROM 'at' FORMAT 'epoch_s', d DATE, k VARCHAR(2), "
        "x DECIMAL(3, 2), t TIME, b BOOLEAN, i TINYINT, r DOUBLE) WITH (time = ts);";
    tapping *whole = tapping_new(statement, "generate:?rows=5000&seed=7");
    tapping *parts = tapping_new(statement, "generate:?rows=5000&seed=7");
    tapping_start(whole);
    tapping_await_rows(whole, SIZE_MAX);
    while (!parts->ended && !parts->failed) {
        parts->heard.size *= parts->rows == 5000;
        tapping_start(parts);
        tapping_await_rows(parts, parts->rows + 1);
    }
    assert_int_equal(whole->rows, 5000);
    assert_int_equal(parts->rows, 5000);
    const char *last = strstr(weir_buffer_string(&whole->heard), "5000: 2026-01-01T00:00:04.999Z");
    const char *again = strstr(weir_buffer_string(&parts->heard), "5000: ");
    assert_true(last && again);
    assert_memory_equal(last, again, strcspn(last, "\n") + 1);
    tapping_destroy(&whole);
    tapping_destroy(&parts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_file_resumes_after_what_it_gave, make_path, remove_path),
        cmocka_unit_test_setup_teardown(a_pipe_keeps_its_header_and_half_a_record, make_path,
                                        remove_path),
        cmocka_unit_test_setup_teardown(tags_become_transactions, make_path, remove_path),
        cmocka_unit_test(a_passing_failure_forgets_what_was_not_marked),
        cmocka_unit_test(a_transaction_resumes_at_a_mark_inside_it),
        cmocka_unit_test(a_peer_that_is_away_is_waited_for),
        cmocka_unit_test(a_durable_position_reaches_the_adapter),
        cmocka_unit_test(rows_that_do_not_fit_are_rejected),
        cmocka_unit_test(a_decimal_comma_does_not_change_a_number),
        cmocka_unit_test(mistakes_fail_the_tap_after_what_was_marked),
        cmocka_unit_test(generated_rows_are_the_same_through_restarts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
