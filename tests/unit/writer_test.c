/* Writing CSV, TSV and tables, by example. */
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

static void what_cannot_be_written_is_refused(void **state)
{
    (void)state;
    weir_error err;
    assert_null(weir_writer_new(&(weir_writer_setup){.name = "out.jsonl"}, &err));
    assert_contains(err.message, "out.jsonl: writing the format jsonl is not supported");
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
        cmocka_unit_test(what_cannot_be_written_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
