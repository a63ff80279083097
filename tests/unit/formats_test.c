/* Patterns, logs, binary records, Debezium's changes, compression and messages, by example. */
#include "node/formats/messages.h"
#include "tests/lib/reading.h"
#include "tests/lib/samples.h"
#include "tests/lib/unit.h"

#define PAIRS "REGISTER STREAM s (a VARCHAR, b DOUBLE)"

static void named_groups_are_fields(void **state)
{
    (void)state;
    reads(PAIRS " WITH (pattern = '(?<A>\\w*)=(?:(?<b>\\d+)|x(?<b>\\d+))?')",
          "k=1\r\n\n# =\nk=x2\nnothing\nk=\xff",
          "1: k|1\n3: |~\n4: k|2\n5! it does not match the pattern <nothing>\n6! *UTF-8*\n");
    reads(PAIRS " WITH (pattern = '(?<a>.)(?<c>.)')", "",
          "failed: in: the pattern has no group \"b\"; it has a, c*");
    reads(PAIRS " WITH (format = regex)", "", "failed: in: *needs a pattern*");
    reads(PAIRS " WITH (pattern = '^(?<a>(x+x+)+)(?<b>\\d)$')",
          "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx1z\nxx1", "1! *too costly*\n2: xx|1\n");
}

#define WHEN " [17/May/2015:10:05:03 +0200] "

static void web_logs_need_no_options(void **state)
{
    (void)state;
    reads("REGISTER STREAM s (remote_addr VARCHAR, user VARCHAR, ts TIMESTAMP, method VARCHAR, "
          "path VARCHAR, status INT, size BIGINT, user_agent VARCHAR, rest VARCHAR)",
          "::1 - ann" WHEN "\"GET /a b?c HTTP/1.1\" 200 - \"-\" \"say \\\"hi\\\\\\\"\"\n"
          "h - b c" WHEN "\"\\x16\\x03\" 400 7 \"\" \"-\" \"10.0.0.1\"\n"
          "h - -" WHEN "\"GET / HTTP/1.0\" 200 7 \"-\" \"Mozi\n"
          "h - -" WHEN "\"GET / HTTP/1.0\" 200 7\n",
          "1: ::1|ann|2015-05-17T08:05:03Z|GET|/a b?c|200|~|say \"hi\\\"|~\n"
          "2: h|b c|2015-05-17T08:05:03Z|~|~|400|7|~|\"10.0.0.1\"\n"
          "3! *a quote is not closed*\n"
          "4! it has no referer and agent*\n");
    reads("REGISTER STREAM s (bytes INT)", "h - -" WHEN "\"GET /\" 200 7", "1: 7\n");
    reads(PAIRS, "h - -" WHEN "\"GET /\" 200 7",
          "failed: in: *has no field \"a\"; it has *client*");
}

#define GET WHEN "\"GET / HTTP/1.1\" 200 7\n"

static void a_prefix_is_never_taken_for_the_client(void **state)
{
    (void)state;
    reads("REGISTER STREAM s (vhost VARCHAR, client VARCHAR, user VARCHAR)",
          "example.com:443 10.0.0.1 - -" GET "example.com:443 ::1 - ann lee" GET
          "10.0.0.1:5555 - ann" GET "example.com 10.0.0.1 - ann" GET "1.2.3.4, 10.0.0.1 - -" GET
          "May 17 10:05:03 web nginx: 10.0.0.1 - -" GET,
          "1: example.com:443|10.0.0.1|~\n2: example.com:443|::1|ann lee\n3: ~|10.0.0.1:5555|ann\n"
          "4! *with a prefix*\n5! *with a prefix*\n6! *with a prefix*\n");
}

static void binary_fields_are_big_endian(void **state)
{
    (void)state;
    reads("REGISTER STREAM s (a TINYINT, b SMALLINT, c INT, t TIMESTAMP FORMAT 'epoch_ms', "
          "d DOUBLE, v VARCHAR, e DECIMAL(4, 2)) WITH (format = binary)",
          "\0\0\7\7"
          "\xff"
          "\1\0"
          "\xff\xff\xff\xfe"
          "\0\0\0\0\0\0\3\xe8"
          "\x3f\xf8\0\0\0\0\0\0"
          "\0\2hi"
          "\0\0031.5"
          "\1\1",
          "1: -1|256|-2|1970-01-01T00:00:01Z|1.5|hi|1.50\n"
          "2! the record was cut off in the field \"b\"*\n");
    reads(PAIRS " WITH (record_skip = 2, field_skip = '0, 1', layout = 'char4, float32', encoding "
                "= 'shift_jis')",
          "\0\0\0\0"
          "..\x82\xa0 \0.\x3f\xc0\0\0"
          "..abcd.\0\0\0\0",
          "1: あ|1.5\n2: abcd|0\n");
    reads(PAIRS " WITH (field_skip = 1, layout = ', uint8')", "\0\0\0\0.\0\0.\xff", "1: |255\n");
    reads(PAIRS " WITH (format = binary)", "\0\1\0\0", "failed: in: its header has the kind 1*");
    reads(PAIRS " WITH (format = binary)", "\0\0", "1! the header was cut off*\n");
    reads(PAIRS " WITH (field_skip = '1,2,3')", "", "failed: in: field_skip has 3 items*");
    reads(PAIRS " WITH (layout = 'int7,')", "", "failed: in: layout has \"int7\"*");
    reads("REGISTER STREAM s (t TIMESTAMP) WITH (format = binary)", "", "failed: *never guessed*");
}

#define DEBEZIUM " WITH (format = debezium)"
#define KEYED "REGISTER TABLE t (id INT, v VARCHAR, PRIMARY KEY (id))"

/* The last value of a row is its weir_table_op. */
static void changes_become_operations(void **state)
{
    (void)state;
    reads(KEYED DEBEZIUM,
          "{\"op\":\"r\",\"before\":null,\"after\":{\"id\":1,\"v\":\"a\"}}\n"
          "{\"schema\":null,\"payload\":{\"op\":\"u\",\"before\":{\"id\":1},\"after\":{\"id\":2,"
          "\"v\":\"b\"}}}\n"
          "{\"op\":\"u\",\"after\":{\"id\":2,\"v\":\"__debezium_unavailable_value\"}}\n"
          "{\"op\":\"u\",\"before\":{\"id\":2,\"v\":\"b\"},\"after\":{\"id\":2,\"v\":\"__debezium_"
          "unavailable_value\"}}\n"
          "{\"op\":\"d\",\"before\":{\"id\":2,\"v\":\"\"}}\n"
          "null\n"
          "{\"schema\":null,\"payload\":null}\n"
          "{\"ts_ms\":1}\n"
          "{\"status\":\"END\",\"id\":\"7\"}\n"
          "{\"op\":\"t\"}\n"
          "{\"op\":\"d\",\"before\":null}\n"
          "{\"op\":\"d\",\"before\":{\"v\":\"a\"}}\n"
          "{\"id\":1,\"v\":\"a\"}\n",
          "1: 1|a|3\n2: 1|~|4\n2: 2|b|3\n3: 2|\xff|3\n4: 2|b|3\n5: 2|~|4\n10: ~|~|5\n"
          "11! *REPLICA IDENTITY*\n12! *no value for the key*\n13! *no op*\n");
    reads("REGISTER TABLE t (v VARCHAR) WITH (format = debezium, source_table = 'public.t')",
          "{\"op\":\"u\",\"before\":{\"v\":\"a\"},\"after\":{\"v\":\"b\"},\"source\":{\"schema\":"
          "\"public\",\"table\":\"t\"}}\n"
          "{\"op\":\"c\",\"after\":{\"v\":\"c\"},\"source\":{\"schema\":\"public\",\"table\":"
          "\"other\"}}\n",
          "1: a|2\n1: b|0\n");
    reads("REGISTER STREAM s (_op VARCHAR, v VARCHAR, at BIGINT FROM '$.source.ts_ms')" DEBEZIUM,
          "{\"op\":\"d\",\"before\":{\"v\":\"a\"},\"source\":{\"ts_ms\":5}}", "1: delete|a|5\n");
    reads(PAIRS DEBEZIUM, "", "failed: in: *REGISTER TABLE*");
}

#define TYPED "REGISTER TABLE t (d DATE, t TIMESTAMP, c TIME, p DECIMAL(9, 2), q DECIMAL(9, 3))"

static void debezium_spells_times_and_decimals_its_own_way(void **state)
{
    (void)state;
    reads(
        TYPED DEBEZIUM,
        "{\"schema\":{\"fields\":[{\"field\":\"after\",\"fields\":["
        "{\"field\":\"d\",\"name\":\"io.debezium.time.Date\"},"
        "{\"field\":\"t\",\"name\":\"io.debezium.time.MicroTimestamp\"},"
        "{\"field\":\"c\",\"name\":\"io.debezium.time.Time\"},"
        "{\"field\":\"P\",\"name\":\"org.apache.kafka.connect.data.Decimal\",\"parameters\":{"
        "\"scale\":\"1\"}}]}]},"
        "\"payload\":{\"op\":\"c\",\"after\":{\"d\":-1,\"t\":1500000,\"c\":61000,\"P\":\"\\/wA=\","
        "\"q\":{\"scale\":2,\"value\":\"MDk=\"}}}}\n"
        "{\"op\":\"c\",\"after\":{\"d\":1,\"t\":\"2024-05-01T10:00:00Z\",\"p\":\"1.5\"}}\n"
        "{\"op\":\"c\",\"after\":{\"t\":1500000}}\n"
        "{\"op\":\"c\",\"after\":{\"c\":61000}}\n"
        "{\"op\":\"c\",\"after\":{\"p\":\"MDk=\"}}\n",
        "1: 1969-12-31|1970-01-01T00:00:01.500Z|00:01:01|-25.60|123.450|0\n"
        "2: 1970-01-02|2024-05-01T10:00:00Z|~|1.50|~|0\n"
        "3! *never guessed*\n"
        "4! *never guessed*\n"
        "5! *decimals = base64*\n");
    reads(TYPED " WITH (format = debezium, decimals = base64)",
          "{\"op\":\"c\",\"after\":{\"p\":\"MDk=\"}}", "1: ~|~|~|123.45|~|0\n");
}

static void compressed_input_is_unpacked(void **state)
{
    (void)state;
    void (*const packers[])(weir_text, weir_buffer *) = {samples_gzip, samples_zstd};
    for (size_t i = 0; i < WEIR_LENGTH(packers); i++) {
        weir_buffer in = {0};
        packers[i](LITERAL("\xef\xbb\xbf"
                           "{\"b\":1}\n{\"b\""),
                   &in);
        size_t first = in.size;
        packers[i](LITERAL(""), &in);
        packers[i](LITERAL(":2}"), &in);
        reads_text(PAIRS ";", (weir_text){in.bytes, in.size}, "1: ~|1\n2: ~|2\n");
        reads_text(PAIRS ";", (weir_text){in.bytes, in.size - 1},
                   "1: ~|1\nfailed: in: *cut short*");
        in.bytes[first] = 'x';
        reads_text(PAIRS ";", (weir_text){in.bytes, in.size},
                   "1: ~|1\nfailed: in: *cannot be unpacked*");
        weir_buffer_free(&in);
    }
}

typedef struct {
    weir_arena *arena;
    weir_reader_setup setup;
    weir_buffer got;
} trial;

static trial begin(const char *statement)
{
    weir_arena *arena = weir_arena_new();
    return (trial){.arena = arena, .setup = records_setup(arena, statement)};
}

static void print(void *context, const weir_records *records)
{
    trial *self = context;
    records_print(self->setup.schema, records, &self->got);
}

static void expect(trial *self, const char *expected)
{
    if (!reading_matches(weir_buffer_string(&self->got), expected))
        fail_msg("it gave\n%s\nnot\n%s", self->got.bytes, expected);
    weir_buffer_free(&self->got);
    weir_arena_destroy(&self->arena);
}

static void cuts(const char *bytes, const char *expected)
{
    trial self = begin(PAIRS ";");
    weir_error err;
    weir_reader *reader = weir_reader_new(&self.setup, &err);
    assert_true(records_feed(reader, weir_text_of(bytes), SIZE_MAX, print, &self, &err));
    weir_reader_cut(reader);
    assert_true(records_drain(reader, print, &self, &err));
    weir_reader_destroy(&reader);
    expect(&self, expected);
}

static void a_cut_rejects_a_line_with_no_end(void **state)
{
    (void)state;
    cuts("a,b\nx,1\ny,2", "2: x|1\n3! the record was cut off <y,2>\n");
    cuts("x,1", "1! the record was cut off <x,1>\n");
    cuts("{\"b\":1}\n\n{\"b\":2}", "1: ~|1\n3! the record was cut off*\n");
    cuts("x,1\n ", "1: x|1\n");
}

static void each_message_stands_alone(void **state)
{
    (void)state;
    const weir_message messages[] = {{LITERAL("x,1"), 10},
                                     {LITERAL("\"open,2"), 11},
                                     {{0}, 12},
                                     {LITERAL("y,3\nz,4\n"), 13},
                                     {LITERAL("{\"a\":"), 14},
                                     {LITERAL("{\n\"a\":\"\\n\"}"), 15},
                                     {LITERAL("\x81\xa1\x62\x05"), 16}};
    trial self = begin(PAIRS ";");
    weir_error err;
    weir_message_reader *reader = weir_message_reader_new(&self.setup, &err);
    weir_records records = weir_message_reader_read(reader, messages, WEIR_LENGTH(messages));
    print(&self, &records);
    weir_batch_release(&records.batch);
    weir_message_reader_destroy(&reader);
    expect(&self, "10: x|1\n11! a quote*\n13: y|3\n13: z|4\n14! *cut short*\n15: \n|~\n16: ~|5\n");
}

#define CHANGE(id, source) \
    LITERAL("{\"op\":\"c\",\"after\":{\"id\":" #id "},\"source\":{" source "}}")

static void changes_name_their_transactions(void **state)
{
    (void)state;
    const weir_message messages[] = {{CHANGE(1, "\"snapshot\":\"true\",\"txId\":1,\"ts_ms\":3"), 1},
                                     {CHANGE(2, "\"snapshot\":\"last\",\"txId\":2"), 2},
                                     {CHANGE(0.5, "\"txId\":6"), 3},
                                     {CHANGE(3, "\"snapshot\":false,\"txId\":7,\"ts_ms\":4"), 4},
                                     {CHANGE(4, "\"txId\":7,\"ts_ms\":5"), 5},
                                     {CHANGE(5, "\"txId\":8,\"ts_ms\":5"), 6}};
    trial self = begin(KEYED DEBEZIUM ";");
    assert_true(weir_reads_transactions(self.setup.input, &self.setup.options));
    weir_error err;
    weir_message_reader *reader = weir_message_reader_new(&self.setup, &err);
    weir_records records = weir_message_reader_read(reader, messages, WEIR_LENGTH(messages));
    const weir_transaction_tag *tags = records.transactions;
    assert_int_equal(records.batch->count, 5);
    assert_true(tags[0].id == tags[1].id && tags[1].id != tags[2].id && tags[2].id == tags[3].id &&
                tags[3].id != tags[4].id);
    assert_int_equal(tags[2].time, 4000000);
    weir_batch_release(&records.batch);
    weir_message_reader_destroy(&reader);
    weir_arena_destroy(&self.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(named_groups_are_fields),
        cmocka_unit_test(web_logs_need_no_options),
        cmocka_unit_test(a_prefix_is_never_taken_for_the_client),
        cmocka_unit_test(binary_fields_are_big_endian),
        cmocka_unit_test(changes_become_operations),
        cmocka_unit_test(debezium_spells_times_and_decimals_its_own_way),
        cmocka_unit_test(compressed_input_is_unpacked),
        cmocka_unit_test(a_cut_rejects_a_line_with_no_end),
        cmocka_unit_test(each_message_stands_alone),
        cmocka_unit_test(changes_name_their_transactions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
