/* Each way to dispatch puts each tuple exactly where it should. */
#include <stdlib.h>

#include "core/key.h"
#include "dispatcher/dispatcher.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

enum { ROWS = 12 };
static weir_error err;

static weir_dispatcher *parse(const char *text, const weir_schema *schema, size_t receivers)
{
    const char *build = getenv("WEIR_BUILD");
    char *folder = weir_format("%s/tests/plugins", build ? build : "build/asan");
    weir_dispatcher *dispatcher = weir_dispatcher_parse(text, schema, receivers, folder, &err);
    free(folder);
    return dispatcher;
}

static void mark(weir_batch *share, char *places, char place)
{
    assert_true(!share || tuples_intact(share));
    for (size_t row = 0; share && row < share->count; row++) {
        int64_t id = share->columns[0].ints[row];
        assert_true(row == 0 || id > share->columns[0].ints[row - 1]);
        places[id] = (char)(places[id] ? '*' : place);
    }
    weir_batch_release(&share);
}

/* Deals the ids from 0 in two batches. Each character is where one went: a receiver from 1, `-` for
 * none, or `*` for several. */
static void expect(weir_dispatcher *dispatcher, size_t receivers, const char *expected)
{
    static const weir_time times[ROWS];
    char places[ROWS + 1] = "";
    if (!dispatcher)
        fail_msg("%s", err.message);
    for (int64_t first = 0, count = 5; first < ROWS; first += count, count = ROWS - count) {
        weir_batch *batch = tuples_make(first, times, (size_t)count);
        assert_true(weir_dispatcher_deal(dispatcher, batch, &err));
        weir_batch_release(&batch);
        for (size_t r = 0; r < receivers; r++)
            mark(weir_dispatcher_share(dispatcher, r), places, (char)('1' + r));
        mark(weir_dispatcher_unmatched(dispatcher), places, '-');
    }
    assert_string_equal(places, expected);
    weir_dispatcher_destroy(&dispatcher);
}

static void expect_of(const char *text, size_t receivers, const char *expected)
{
    expect(parse(text, &tuples_schema, receivers), receivers, expected);
}

/* Stored state is cut by these, so they never change. */
static void the_hash_is_a_stored_format(void **state)
{
    (void)state;
    uint64_t hash = weir_key_hash((weir_text){"\1\x80\0\0\0\0\0\0\7", 9});
    assert_true(hash == UINT64_C(0x71a4ba7277b9b643));
    assert_int_equal(weir_key_range(hash), 0x71a);
    assert_int_equal(weir_key_range_owner(1365, 3), 0);
    assert_int_equal(weir_key_range_owner(1366, 3), 1);
    assert_int_equal(weir_key_range_owner(WEIR_KEY_RANGES - 1, 10000), 9997);
    expect_of("hash(id)", 3, "223222321121");
    weir_link link = {.dispatch = WEIR_DISPATCH_HASH, .keys = (uint32_t[]){0}, .key_count = 1};
    expect(weir_dispatcher_of_link(&link, 0, 3), 3, "223222321121");
}

static void whole_batches_go_to_one_or_all(void **state)
{
    (void)state;
    expect_of("broadcast", 2, "************");
    expect_of(" BROADCAST ", 1, "111111111111");
    expect(weir_dispatcher_of_link(&(weir_link){.dispatch = WEIR_DISPATCH_FORWARD}, 1, 3), 3,
           "222222222222");
}

static void turns_go_on_from_batch_to_batch(void **state)
{
    (void)state;
    expect_of("round-robin", 3, "123123123123");
}

static void rules_match_by_value(void **state)
{
    (void)state;
    expect_of("rule(id, 3 -> 1, 11->2, '0' -> 2, -1 -> 1)", 2, "2--1-------2");
    expect_of("rule(\"NAME\", '' -> 1, 'h' -> 2, NULL -> 3, 'it''s' -> 1, else -> 4)", 4,
              "124344444434");
    expect_of("rule(level, 0.50 -> 2, else -> 1)", 2, "112111111111");
}

static void a_library_chooses_or_refuses(void **state)
{
    (void)state;
    expect_of("custom(thirds.so)", 2, "-12-12-12-12");
    assert_null(parse("custom(thirds.so)", &(weir_schema){tuples_schema.fields + 1, 1}, 2));
    assert_contains(err.message, "must be a BIGINT");

    weir_dispatcher *dispatcher = parse("custom(thirds.so)", &tuples_schema, 1);
    weir_batch *batch = tuples_make(2, (weir_time[]){0}, 1);
    assert_false(weir_dispatcher_deal(dispatcher, batch, &err));
    assert_contains(err.message, "chose target 2 of 1");
    weir_batch_release(&batch);
    weir_dispatcher_destroy(&dispatcher);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const struct {
        const char *text, *message;
    } cases[] = {
        {"", "expected a way to dispatch at the end"},
        {"random", "\"random\" is not a way to dispatch"},
        {"hash", "expected \"(\" at the end"},
        {"hash()", "expected a column before \")\""},
        {"hash(id) x", "expected nothing more before \"x\""},
        {"rule(id, 1 -> 3)", "there is no instance \"3\""},
        {"rule(id, 1 -> 0)", "there is no instance \"0\""},
        {"rule(id, else -> 1, 1 -> 2)", "expected \")\""},
        {"rule(name, 'a -> 1)", "expected a closing quote"},
        {"custom(../thirds.so)", "there is no library"},
        {"hash(id, nme)", "no column \"nme\""},
        {"rule(id, 'x' -> 1)", "\"x\""},
        {"rule(id, 1 -> 1, 01 -> 2)", "two rules for \"01\""},
        {"custom(missing.so)", "could not load the library"},
    };
    for (size_t i = 0; i < WEIR_LENGTH(cases); i++) {
        assert_null(parse(cases[i].text, &tuples_schema, 2));
        assert_contains(err.message, cases[i].message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hash_is_a_stored_format),
        cmocka_unit_test(whole_batches_go_to_one_or_all),
        cmocka_unit_test(turns_go_on_from_batch_to_batch),
        cmocka_unit_test(rules_match_by_value),
        cmocka_unit_test(a_library_chooses_or_refuses),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
