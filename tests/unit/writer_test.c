/* Writing each format, by example. */
#include "core/text.h"
#include "node/formats/writer.h"
#include "tests/lib/records.h"
#include "tests/lib/unit.h"

typedef struct {
    weir_writer *writer;
    weir_buffer out;
} copier;

static void copy(void *context, const weir_records *records)
{
    copier *self = context;
    weir_writer_write(self->writer, records->batch, &self->out);
}

/* The rows are given as CSV: a text, a number and a time in seconds. */
static void writes(weir_writer_setup how, const char *rows, const char *expected)
{
    weir_arena *arena = weir_arena_new();
    weir_reader_setup setup =
        records_setup(arena, "REGISTER STREAM s (name VARCHAR, n DOUBLE, t TIMESTAMP FORMAT "
                             "'epoch_s') WITH (header = false);");
    how.schema = setup.schema;
    weir_error err;
    copier self = {.writer = weir_writer_new(&how, &err)};
    weir_reader *reader = weir_reader_new(&setup, &err);
    weir_writer_begin(self.writer, &self.out);
    assert_true(records_feed(reader, weir_text_of(rows), SIZE_MAX, copy, &self, &err));
    weir_writer_end(self.writer, &self.out);
    weir_buffer_append(&self.out, "", 1);
    assert_string_equal(self.out.bytes, expected);
    weir_buffer_free(&self.out);
    weir_writer_destroy(&self.writer);
    weir_reader_destroy(&reader);
    weir_arena_destroy(&arena);
}

static void csv_quotes_only_what_it_must(void **state)
{
    (void)state;
    writes((weir_writer_setup){0},
           "=a,-0,0\n\"\",1e100,1.5\n,3.0,-0.000001\n\"a,\"\"b\",,\nx ,nan,-0.000001\n",
           "name,n,t\n"
           "=a,0,1970-01-01T00:00:00Z\n"
           "\"\",1e+100,1970-01-01T00:00:01.500Z\n"
           ",3,1969-12-31T23:59:59.999999Z\n"
           "\"a,\"\"b\",,\n"
           "\"x \",NaN,1969-12-31T23:59:59.999999Z\n");
    writes((weir_writer_setup){.name = "out.TSV"}, "\"a,b\",1,\na\tb,2,\n",
           "name\tn\tt\na,b\t1\t\n\"a\tb\"\t2\t\n");
}

static void formulas_stay_text_for_a_spreadsheet(void **state)
{
    (void)state;
    writes((weir_writer_setup){.options.spreadsheet = true},
           "=1+1,-1,\n @x,1,\n-2,1,\na;=b,1,\na-b,1,\n",
           "name,n,t\n\"'=1+1\",-1,\n\"' @x\",1,\n\"'-2\",1,\n\"a;=b\",1,\na-b,1,\n");
}

static void a_terminal_gets_aligned_harmless_columns(void **state)
{
    (void)state;
    writes((weir_writer_setup){.terminal = true}, "東京,1.5,0\n\"\033[2J\n\",-100,\n",
           "name          n  t\n"
           "---------  ----  --------------------\n"
           "東京        1.5  1970-01-01T00:00:00Z\n"
           "\\x1b[2J\\n  -100\n");
    writes((weir_writer_setup){.terminal = true}, "", "name  n  t\n----  -  -\n");
    writes((weir_writer_setup){.terminal = true, .options.format = "csv"}, "", "name,n,t\n");
}

static void json_has_a_row_to_a_line(void **state)
{
    (void)state;
    const char *rows = "\"a\"\"\\\n\033é\",-0,1.5\n,nan,\n";
    writes((weir_writer_setup){.name = "out.jsonl"}, rows,
           "{\"name\":\"a\\\"\\\\\\n\\u001bé\",\"n\":0,\"t\":\"1970-01-01T00:00:01.500Z\"}\n"
           "{\"name\":null,\"n\":\"NaN\",\"t\":null}\n");
    writes((weir_writer_setup){.name = "out.json"}, "a,1,\nb,2,\n",
           "[\n{\"name\":\"a\",\"n\":1,\"t\":null}\n,{\"name\":\"b\",\"n\":2,\"t\":null}\n]\n");
    writes((weir_writer_setup){.name = "out.json"}, "", "[\n]\n");
}

/* Two rows, from a writer that goes on in an output of that size. */
static void gives_messages(const char *format, int64_t size, const char *all, const char *second)
{
    const weir_schema schema = {&(weir_field){"n", WEIR_TYPE(INT)}, 1};
    weir_batch *batch = weir_batch_new(&schema, 2);
    for (batch->count = 0; batch->count < 2; batch->count++)
        batch->columns[0].ints[batch->count] = 9 + (int64_t)batch->count;
    weir_error err;
    weir_writer *writer =
        weir_writer_new(&(weir_writer_setup){.schema = schema, .options.format = format}, &err);
    weir_writer_go_on(writer, size);
    weir_buffer out = {0};
    weir_text messages[2];
    weir_writer_write_messages(writer, batch, &out, messages);
    assert_int_equal(weir_text_compare(messages[1], weir_text_of(second)), 0);
    assert_string_equal(weir_buffer_string(&out), all);
    weir_buffer_free(&out);
    weir_writer_destroy(&writer);
    weir_batch_release(&batch);
}

static void it_goes_on_in_the_middle_and_gives_messages(void **state)
{
    (void)state;
    gives_messages("csv", 2, "9\n10\n", "10");
    gives_messages("json", 2, "{\"n\":9}\n,{\"n\":10}\n", "{\"n\":10}");
    gives_messages("json", 10, ",{\"n\":9}\n,{\"n\":10}\n", "{\"n\":10}");
    gives_messages("msgpack", 0, "\x81\xa1n\t\x81\xa1n\n", "\x81\xa1n\n");
}

static void what_cannot_be_written_is_refused(void **state)
{
    (void)state;
    weir_error err;
    assert_null(weir_writer_new(&(weir_writer_setup){.name = "out.pcap"}, &err));
    assert_contains(err.message, "out.pcap: writing the format http is not supported");
    assert_null(weir_writer_new(&(weir_writer_setup){.name = "out.csv.gz"}, &err));
    assert_contains(err.message, "gzip");
    assert_false(weir_write_options_set(&(weir_write_options){0}, "delimiter", ":", &err));
    assert_contains(err.message, "delimiter must be");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_quotes_only_what_it_must),
        cmocka_unit_test(formulas_stay_text_for_a_spreadsheet),
        cmocka_unit_test(a_terminal_gets_aligned_harmless_columns),
        cmocka_unit_test(json_has_a_row_to_a_line),
        cmocka_unit_test(it_goes_on_in_the_middle_and_gives_messages),
        cmocka_unit_test(what_cannot_be_written_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
