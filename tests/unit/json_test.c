/* Reading JSON and MessagePack, by example, and the parser against jansson. */
#include <jansson.h>

#include "node/formats/bytes/words.h"
#include "node/formats/json/parser.h"
#include "tests/lib/reading.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

#define PAIRS "REGISTER STREAM s (a VARCHAR, b DOUBLE)"
#define LINES PAIRS " WITH (format = jsonl)"

static void values_keep_their_text(void **state)
{
    (void)state;
    reads(PAIRS,
          "{\"a\":\"x\\\"\\u00e9\\ud83d\\ude00\\/\",\"b\":1e2}\r\n"
          " { \"b\" : -0.5 , \"a\" : { \"k\": [1, null] } } \n"
          "\n"
          "{\"a\":true,\"b\":\"2.5\"}\r{\"a\":\"\",\"b\":null}\n"
          "{\"a\":1.50,\"b\":NaN}\n"
          "{}",
          "1: x\"é😀/|100\n"
          "2: { \"k\": [1, null] }|-0.5\n"
          "4: true|2.5\n"
          "5: |~\n"
          "6: 1.50|NaN\n"
          "7: ~|~\n");
    reads("REGISTER STREAM s (n BIGINT, d DECIMAL(38, 2))",
          "{\"n\":9007199254740993,\"d\":123456789012345678901234567890123456.78}\n"
          "{\"n\":9223372036854775808}\n"
          "{\"n\":1.000}\n",
          "1: 9007199254740993|123456789012345678901234567890123456.78\n"
          "2! *out of range*\n"
          "3: 1|~\n");
    reads(LINES,
          "{\"b\":\"1,5\"}\n"
          "{\"b\":1.234}\n",
          "1! *decimal*\n"
          "2: ~|1.234\n");
    reads(PAIRS " WITH (decimal = comma)",
          "{\"b\":\"1,5\"}\n"
          "{\"b\":1.234}\n",
          "1: ~|1.5\n"
          "2: ~|1.234\n");
}

static void paths_lead_into_records(void **state)
{
    (void)state;
    reads("REGISTER STREAM s (a INT FROM 'x.y', b INT FROM 'z.hg.nginx.org.n', "
          "c INT FROM '$.z.\"hg.nginx.org\".n', d INT FROM 'list[1].v', "
          "e INT FROM 'list.0.v', f INT FROM 'z[''a\"b'']', g INT FROM 'Date[G]')",
          "{\"x\":{\"y\":1},\"z\":{\"hg.nginx.org\":{\"n\":2},\"a\\\"b\":5},\"list\":[{\"v\":3},{"
          "\"v\":4}],\"Date[G]\":6}\n"
          "{\"x.y\":7,\"list\":[],\"z\":8}\n"
          "{\"x\":null}\n",
          "1: 1|2|2|4|3|5|6\n"
          "2: 7|~|~|~|~|~|~\n"
          "3: ~|~|~|~|~|~|~\n");
    reads("REGISTER STREAM s (whole VARCHAR FROM '$', n INT FROM '[1]') WITH (format = jsonl)",
          "[1, 2]\n"
          "\"x\"\n",
          "1: [1, 2]|2\n"
          "2: x|~\n");
    reads(LINES,
          "[\"x\",1]\n"
          "[\"x\"]\n"
          "3\n",
          "1: x|1\n"
          "2! it is an array of 1, not of the 2*\n"
          "3! it is not an object*\n");
}

static void keys_match_as_a_header_does(void **state)
{
    (void)state;
    reads("REGISTER TABLE t (user_id INT)",
          "{\"userId\":1,\"op\":\"delete\"}\n"
          "{\"User ID\":2,\"user_id\":3,\"USER_ID\":4,\"_OP\":\"delete\"}\n"
          "{\"userId\":1,\"user-id\":2}\n"
          "{\"user_id\":1,\"user\\u005fid\":2}\n"
          "{\"uid\":1,\"after\":2}\n",
          "1: 1|0\n"
          "2: 3|2\n"
          "3! the field \"user_id\" is ambiguous*\n"
          "4: 2|0\n"
          "5! it has none of the declared fields; it has \"uid\", \"after\"*debezium*\n");
}

static void a_bad_line_is_only_itself(void **state)
{
    (void)state;
    reads(LINES,
          "{\"a\":\"x\",\"b\":\n"
          "{\"a\":\"y\"}\n"
          "{\"b\":01}\n"
          "{'a':1}\n"
          "{\"a\":1}{\"a\":2}\n"
          "{\"a\":\"\\ud800\"}\n"
          "{\"c\":\"\\ud800\",\"b\":1,}\n"
          "{\"c\":\"\\ud800\",\"b\":1}\n",
          "1! its JSON is cut short*\n"
          "2: y|~\n"
          "3! *expected a comma or } at byte 7*\n"
          "4! *a key in double quotes*\n"
          "5! *the end of the record*\n"
          "6! field \"a\": *surrogate*\n"
          "7! *a key*\n"
          "8: ~|1\n");
    reads(LINES, "{\"a\":\"caf\xe9\"}\n{\"a\":\"\t\"}", "1! *not UTF-8*\n2! *control character*\n");
}

static void what_stands_around_records_is_named(void **state)
{
    (void)state;
    reads(PAIRS " WITH (format = json)",
          "// saved on 1 May, by \"me\"\n[\n{\"b\": 1}, # the first one\n{\"b\": 2}, oops, {\"b\": "
          "3}]",
          "1! *<// saved on 1 May, by \"me\">\n3: ~|1\n4! *<# the first one>\n5: ~|2\n6! "
          "*<oops>\n7: ~|3\n");
    reads(PAIRS, "{\"n\": 1, \"data\": [{\"b\": 1}]}", "1! *the elements of \"data\"*\n");
}

static void arrays_and_laid_out_objects_are_json(void **state)
{
    (void)state;
    reads(PAIRS, "[{\"a\":\"]\"},{\"b\":oops},{\"b\":2}]",
          "1: ]|~\n"
          "2! it is not JSON*<{\"b\":oops}>\n"
          "3: ~|2\n");
    reads(PAIRS,
          "[\n"
          "  {\n"
          "    \"a\": [\n"
          "{}\n"
          "    ]\n"
          "  },\n"
          "  {\"a\": \"lost,\n"
          "  {\"b\": 1}\n"
          "]\n",
          "2: [\n"
          "{}\n"
          "    ]|~\n"
          "7! *\n"
          "  >\n"
          "8: ~|1\n");
    reads(PAIRS,
          "{\n"
          " \"b\": 1\n"
          "}{\"b\": 2}\n"
          "[]",
          "1: ~|1\n3: ~|2\n");
    reads(PAIRS, "[{\"b\":1},", "1: ~|1\n2! the array is not closed*\n");
}

static void limits_are_exact(void **state)
{
    (void)state;
    weir_buffer in = {0};
    for (size_t depth = WEIR_JSON_DEEPEST - 1; depth <= WEIR_JSON_DEEPEST; depth++) {
        append_repeated(&in, "{\"b\":1,\"c\":", "[", depth);
        append_repeated(&in, "", "]", depth);
        append_repeated(&in, "}", "\n", 1);
    }
    for (size_t more = 0; more < 2; more++) {
        append_repeated(&in, "{\"b\":2,\"c\":\"", "x", WEIR_LONGEST_RECORD - 14 + more);
        append_repeated(&in, "\"}", "\n", 1);
    }
    append_repeated(&in, "{\"b\":3}", "\n", 1);
    const char *expected = "1: ~|1\n2! *limit of 128*\n3: ~|2\n4! *16 MiB*\n5: ~|3\n";
    reads_text(LINES ";", (weir_text){in.bytes, in.size}, expected);
    reads_text(PAIRS " WITH (format = json);", (weir_text){in.bytes, in.size}, expected);
    in.size = 0;
    weir_buffer_append(&in, "\x81\xa1\x61\xdb\x01\0\0\0", 8);
    append_repeated(&in, "", "x", WEIR_LONGEST_RECORD);
    append_repeated(&in, "", "\x91", WEIR_JSON_DEEPEST + 1);
    append_repeated(&in, "\x01\x81\xa1\x62", "\x03", 1);
    reads_text(PAIRS ";", (weir_text){in.bytes, in.size}, "1! *16 MiB*\n2! *128*\n3: ~|3\n");
    weir_buffer_free(&in);
}

static void keys_that_never_repeat_change_nothing(void **state)
{
    (void)state;
    weir_buffer in = {0};
    append_repeated(&in, "", "{", 1);
    for (int i = 0; i < 100000; i++)
        weir_buffer_print(&in, "\"k%d\":0,", i);
    weir_buffer_print(&in, "\"b\":1}\n"
                           "{\"k7\":0,\"b\":2}\n");
    reads_text(LINES ";", (weir_text){in.bytes, in.size}, "1: ~|1\n2: ~|2\n");
    weir_buffer_free(&in);
}

static void message_pack_is_read_as_json_is(void **state)
{
    (void)state;
    reads("REGISTER STREAM s (a VARCHAR, b DECIMAL(20, 0), t TIMESTAMP FROM 'c.1')",
          "\x83\xa1\x61\xa2x\"\xa1\x62\xcf\xff\xff\xff\xff\xff\xff\xff\xff"
          "\xa1\x63\x81\x01\xd7\xff\0\0\0\4\0\0\0\2"
          "\x82\xa1\x61\x93\xc3\xe0\xca\x3f\xc0\0\0\xa1\x62\xd1\xff\0"
          "\x81\xa1\x61\xa1\xff"
          "\xc1"
          "\x81\xa1\x61\xdd\xff\xff\xff\xff\x01",
          "1: x\"|18446744073709551615|1970-01-01T00:00:02.000000001Z\n"
          "2: [true,-32,1.5]|-256|~\n"
          "3! field \"a\": *UTF-8*\n"
          "4! *0xc1*\n"
          "5! the record was cut off*\n");
}

static void both_searches_agree(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 20000; round++) {
        uint64_t seed = round;
        char bytes[WEIR_STRIDE];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)tuples_roll(&seed, 256);
        assert_int_equal(weir_next_control(bytes), weir_next_control_portably(bytes));
        assert_int_equal(weir_next_json_special(bytes), weir_next_json_special_portably(bytes));
    }
}

static void it_accepts_what_jansson_does(void **state)
{
    (void)state;
    static const char *const parts[] = {
        "{",   "}",  "[",  "]",           ",",   ":",      "\"a\"", "\"a\":", "\"\\n\\u0041\"",
        "\"",  "\\", "0",  "12345678901", "-",   ".5",     "e1",    "true",   "null",
        "nul", " ",  "\t", "\v",          "[1,", "{\"a\":"};
    weir_arena *arena = weir_arena_new();
    weir_json_paths *paths = weir_json_paths_new((const char *const[]){"a.a", "[1]"}, 2);
    size_t accepted = 0;
    for (uint64_t round = 0; round < 100000; round++) {
        uint64_t seed = round;
        weir_arena_reset(arena);
        const char *text = "";
        for (uint64_t left = 1 + tuples_roll(&seed, 6); left; left--)
            text = weir_arena_format(arena, "%s%s", text,
                                     parts[tuples_roll(&seed, WEIR_LENGTH(parts))]);
        json_error_t why;
        json_t *theirs = json_loads(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &why);
        weir_error err;
        bool ours = weir_json_pick(paths, weir_text_of(text), (weir_json_value[2]){0}, &err);
        if (ours != (theirs != NULL) &&
            (theirs || json_error_code(&why) != json_error_numeric_overflow))
            fail_msg("%s", text);
        accepted += ours;
        json_decref(theirs);
    }
    assert_true(accepted > 3000);
    weir_json_paths_destroy(&paths);
    weir_arena_destroy(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_keep_their_text),
        cmocka_unit_test(paths_lead_into_records),
        cmocka_unit_test(keys_match_as_a_header_does),
        cmocka_unit_test(a_bad_line_is_only_itself),
        cmocka_unit_test(arrays_and_laid_out_objects_are_json),
        cmocka_unit_test(what_stands_around_records_is_named),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(keys_that_never_repeat_change_nothing),
        cmocka_unit_test(message_pack_is_read_as_json_is),
        cmocka_unit_test(both_searches_agree),
        cmocka_unit_test(it_accepts_what_jansson_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
