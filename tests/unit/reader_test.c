/* Reading CSV, by example. Every input is read whole, and again in small pieces. */
#include <stdlib.h>

#include "tests/lib/reading.h"
#include "tests/lib/unit.h"

#define SITES "REGISTER STREAM s (site VARCHAR, temp DOUBLE)"
#define PAIRS "REGISTER STREAM s (a VARCHAR, b VARCHAR)"
#define NORTH_SOUTH(first, second) #first ": north|1.5\n" #second ": south|-2\n"

static void quotes_follow_rfc_4180(void **state)
{
    (void)state;
    reads(PAIRS, "a,b\n\"x,y\",\"say \"\"hi\"\"\"\n\"\",\n\"1\r\n2\n\",z\nlast, kept ",
          "2: x,y|say \"hi\"\n3: |~\n4: 1\r\n2\n|z\n7: last| kept \n");
    reads(PAIRS, "a,b\n5\" disk,37'8\"N\n\"x\" ,y\n", "2: 5\" disk|37'8\"N\n3: x|y\n");
    reads(PAIRS " WITH (quote = none)", "a\tb\n\"x\" y\t\"\n", "2: \"x\" y|\"\n");
    reads(PAIRS " WITH (quote = '''')", "a,b\n'x,y',\"\n", "2: x,y|\"\n");
}

static void any_line_end_and_blank_row_is_fine(void **state)
{
    (void)state;
    reads(SITES, "site,temp\r\nnorth,1.5\r\nsouth,-2\r\n", NORTH_SOUTH(2, 3));
    reads(SITES, "site,temp\rnorth,1.5\rsouth,-2", NORTH_SOUTH(2, 3));
    reads(SITES, "\nsite,temp\r\n\r\nnorth,1.5\n  \r,\n,,,\nsouth,-2\n\n", NORTH_SOUTH(4, 8));
    reads(SITES, "", "");
    reads(SITES, " \n\n", "");
    reads(SITES, "site,temp", "");
}

static void the_layout_is_detected(void **state)
{
    (void)state;
    reads(SITES, "site;temp\nnorth;1,5\nsouth;-2\n", NORTH_SOUTH(2, 3));
    reads(SITES, "\"site\"\t\"temp\"\n\"north\"\t\"1.5\"\n\"south\"\t\"-2\"\n", NORTH_SOUTH(2, 3));
    reads(SITES, "site | temp\nnorth | 1.5\n\"south\" | -2\n", NORTH_SOUTH(2, 3));
    reads(SITES, "site,temp,\nnorth,1.5,\nsouth,-2,\n", NORTH_SOUTH(2, 3));
    reads(SITES, "sep=;\nReport, May\nSite:;all\n\ntemp;x;site\n1.5;;north\n-2;;south\n",
          NORTH_SOUTH(6, 7));
    reads(SITES, "\"Open title\nsite,\"temp\n\"\nnorth,1.5\nsouth,-2\n", NORTH_SOUTH(4, 5));
    reads(SITES, "Rows:,2\nsite,temp\nnorth,1.5\nsouth,-2\n", NORTH_SOUTH(3, 4));
    reads(SITES " WITH (delimiter = space)", "site temp\nnorth 1.5\nsouth -2\n", NORTH_SOUTH(2, 3));
}

static void with_no_header_fields_go_by_position(void **state)
{
    (void)state;
    reads(SITES, "north,1.5\nsouth,-2\n", NORTH_SOUTH(1, 2));
    reads(SITES, "north;1,5;\nsouth;-2;\n", NORTH_SOUTH(1, 2));
    reads(SITES, "east,\nwest,1x\nnorth,1.5\n", "1: east|~\n2! *<west,1x>\n3: north|1.5\n");
    reads("REGISTER STREAM s (ts TIMESTAMP)", "1714557600\n", "1! *epoch_s*\n");
    reads(SITES " WITH (header = false)", "site,temp\nnorth,1.5\n", "1! *\n2: north|1.5\n");
    reads(PAIRS " WITH (header = false)", "x\ty\n", "1: x|y\n");
    reads(PAIRS, "x,y\n", "failed: in:1: the header has no column \"a\"*header = false*");
    reads(SITES, "north,1.5,7\n", "failed: in:1: *3 fields, not the 2*");
    reads(SITES " WITH (header = true)", "north,1.5\n", "failed: in:1: *");
}

static void names_match_loosely(void **state)
{
    (void)state;
    reads("REGISTER STREAM s (ric VARCHAR, seq_no INT, t TIMESTAMP FROM ('date g', 'Time[G]'))",
          "#RIC,Date[G],Time[G],Seq. No.\nIBM,27-DEC-2005,14:30:32.021,7\nIBM,27-DEC-2005,,8\n",
          "2: IBM|7|2005-12-27T14:30:32.021Z\n3: IBM|8|~\n");
    reads("REGISTER STREAM s (n VARCHAR FROM ('a', 'b'), v INT FROM 'Größe')",
          "a,b,GRÖßE \nx,y,1\n,y,2\n", "2: x y|1\n3: y|2\n");
    reads(SITES, "Temp,temp,site,s i t e\n9,1.5,north,x\n", "2: north|1.5\n");
    reads(SITES, "site,Temp,TEMP\n", "failed: in:1: column \"temp\" is ambiguous*");
    reads(SITES, "site,temp,temp\n", "failed: in:1: *field 2 and \"temp\" as field 3*");
    reads(SITES, "site,tmp\nnorth,1.5\n",
          "failed: in:1: *no column \"temp\"; it has \"site\", \"tmp\"; if \"tmp\"*");
    reads(SITES, "place,heat\nnorth,1.5\n", "failed: in:1: *no column \"site\"*");
    reads("REGISTER STREAM s (p INT, q INT FROM 'p %')", "p\n1\n", "failed: *no column \"p %\"*");
}

static void encodings_are_read_or_named(void **state)
{
    (void)state;
    reads(PAIRS, "\xef\xbb\xbf\"a\",b\né,\U0001F600\n", "2: é|\U0001F600\n");
    reads(PAIRS,
          "\xff\xfe"
          "a\0\t\0b\0\r\0\n\0\xe9\0\t\0\x3d\xd8\0\xde",
          "2: é|\U0001F600\n");
    reads(PAIRS, "\xfe\xff\0a\0,\0b\0\n\xdc\0\0,\0x\0\n\0y\0,\0z",
          "2! *not valid UTF-16BE*\n3: y|z\n");
    reads(PAIRS, "a,b\ncaf\xe9,x\n\xed\xa0\x80,x\ny,z\n",
          "2! *not UTF-8*0xe9*Windows-1252*encoding*\n3! *not UTF-8*\n4: y|z\n");
    reads(PAIRS " WITH (encoding = 'latin-1')", "a,b\ncaf\xe9,x\n", "2: café|x\n");
    reads(PAIRS, "a\0,\0b\0\n\0", "failed: in: *UTF-16LE*");
    reads("REGISTER STREAM s (v INT FROM 'é')", "\xe9\n1\n", "failed: in:1: *not UTF-8*");
}

static void other_formats_are_refused_by_name(void **state)
{
    (void)state;
    reads(SITES, "[site],[temp]\nnorth,1.5\n", "2: north|1.5\n");
    reads(SITES, "BZh91AY&SY", "failed: in: bzip2*bzcat*");
    reads(SITES, "\xd4\xc3\xb2\xa1\2\0", "failed: in: a packet capture*pcap:FILE");
    reads(SITES, "PK\x03\x04\x14\0", "failed: in: *xlsx*");
    reads(SITES,
          "\x7f"
          "ELF\2\1\1\0\0",
          "failed: in: *binary*");

    weir_arena *arena = weir_arena_new();
    weir_reader_setup setup = records_setup(arena, SITES " WITH (delimiter = ';');");
    setup.name = "a.JSONL";
    reads_as(&setup, weir_text_of("site;temp"), "1! it is not JSON*\n");
    setup.options = (weir_read_options){.format = "csv", .delimiter = ":"};
    reads_as(&setup, weir_text_of("site:temp\nnorth:1.5\n"), "2: north|1.5\n");
    setup.name = "a.csv.xz";
    reads_as(&setup, weir_text_of(""), "failed: a.csv.xz: xz*");
    setup = records_setup(arena, SITES ";");
    setup.name = "a.csv";
    reads_as(&setup, weir_text_of("{\"site\":1}\n"),
             "failed: a.csv: it looks like JSON*format = jsonl*");
    weir_arena_destroy(&arena);
}

static void wrong_options_are_errors(void **state)
{
    (void)state;
    static const char *const wrong[][3] = {
        {"delimeter", ";", "delimeter"},
        {"delimiter", ";;", "one character"},
        {"decimal", ";", "'.' or ','"},
        {"header", "maybe", "true or false"},
        {"encoding", "klingon", "klingon"},
        {"encoding", "latin1//IGNORE", "no encoding"},
        {"timezone", "Mars/Base", "Mars/Base"},
        {"format", "table", "table is not supported"},
        {"pattern", "(a", "at byte 3"},
        {"pattern", "(a)", "no named group"},
        {"decimals", "hex", "text or base64"},
        {"format", "cvs", "no format"},
        {"quote", "ab", "or none"},
    };
    for (size_t i = 0; i < WEIR_LENGTH(wrong); i++) {
        weir_error err;
        assert_false(
            weir_read_options_set(&(weir_read_options){0}, wrong[i][0], wrong[i][1], &err));
        assert_contains(err.message, wrong[i][2]);
    }
}

static void messages_name_the_likely_cause(void **state)
{
    (void)state;
    reads(SITES, "Site~Temp\nnorth~1.5\n", "failed: *set delimiter*");
    reads(SITES, "site,temp\nnorth,1.5\n\ufeff\"Temp\",\"Site\"\nsouth,-2\n",
          "2: north|1.5\n3! it is another header*\n4: south|-2\n");
    reads(SITES, "site,temp\na,#N/A\nb,1\u200b\n",
          "2! *the option null*\n3! column \"temp\": \"1\\u200b\" is not a DOUBLE <*\n");
    reads("REGISTER STREAM s (d DATE)", "d\n13/05/2024\n5/13/2024\n45425\n",
          "2! *column FORMAT '%d/%m/%Y' <*\n3! *column FORMAT '%m/%d/%Y' <*\n4! *a spreadsheet's "
          "day*\n");
}

#define PEOPLE "REGISTER STREAM s (name VARCHAR, city VARCHAR)"

static void files_that_were_joined(void **state)
{
    (void)state;
    reads(SITES, "site,temp\nnorth,1.5\n\ufeff\"Site\",\"Temp\"\r\nsouth,-2\n",
          "2: north|1.5\n4: south|-2\n");
    reads(SITES, "site,temp\nnorth,1.5\nsite,temp,wind\n",
          "2: north|1.5\n3! it is another header*\n");
    reads(PEOPLE, "name,city\nann,rome\n\ufeffname,city\nbob,oslo\nCity,Name\n",
          "2: ann|rome\n3! it repeats the header*header = repeated*\n4: bob|oslo\n"
          "5! it is another header*\n");
    reads(PEOPLE " WITH (header = repeated)", "name,city\nann,rome\nname,city\ncity,name\n",
          "2: ann|rome\n4! it is another header*\n");
    reads(PEOPLE " WITH (header = once)", "name,city\nname,city\n", "2: name|city\n");
    reads(PEOPLE, ",name,city\n0,ann,rome\n,name,city\n", "2: ann|rome\n3! it repeats*\n");
    reads(PEOPLE, "name,city,age,job\nname,city,1,none\nname,rome,age,job\n",
          "2: name|city\n3: name|rome\n");
    reads(PEOPLE " WITH (header = false)", "a,b\n\ufeffc,d\n\ufeff\"e\",f\n\"\ufeffg\",h\n",
          "1: a|b\n2: c|d\n3: e|f\n4: \ufeffg|h\n");
    reads(PEOPLE " WITH (format = jsonl)", "{\"name\":\"a\"}\n\ufeff{\"name\":\"b\"}\n",
          "1: a|~\n2: b|~\n");
    reads(PEOPLE " WITH (format = json)", "[{\"name\":\"a\"}]\n\ufeff[\n{\"name\":\"b\"}]\n",
          "1: a|~\n3: b|~\n");
    reads(PEOPLE " WITH (pattern = '(?<name>.*) (?<city>.*)')", "a b\n\ufeffc d\n",
          "1: a|b\n2: c|d\n");
    reads("REGISTER STREAM s (имя VARCHAR)", "Имя\nАнна\nИМЯ\n", "2: Анна\n3! it repeats*\n");
}

static void nulls_and_lengths(void **state)
{
    (void)state;
    reads(SITES, "site,temp\nNULL,NULL\nNA, n/a \n\"\",\"\"\n", "2: NULL|~\n3: NA|~\n4: |~\n");
    reads(SITES " WITH (null = '-999')", "site,temp\n-999,-999\nx,\n", "2: ~|~\n3: x|~\n");
    reads("REGISTER STREAM s (k CHAR(2))", "k\néé\nabc\n",
          "2: éé\n3! column \"k\": *3 characters <abc>\n");
}

static void decimal_marks_are_learned_and_not_guessed(void **state)
{
    (void)state;
    reads(SITES, "site;temp\na;1.234,5\nb;1.234\nc;\u22121\u00a0000,25\nd;1.5\n",
          "2: a|1234.5\n3: b|1234\n4: c|-1000.25\n5! *decimal mark is ','*\n");
    reads(SITES, "site,temp\na,－１２．５\nb,(3.5)\nc,3-\n",
          "2: a|-12.5\n3! *minus sign first*\n4! *minus sign first*\n");
    reads(SITES, "site;temp\na;1,234\n", "2: a|1.234\n");
    reads(SITES, "site,temp\na,\"1,234\"\nb,\"1,234.5\"\nc,\"1,234\"\nd,\"12,5\"\ne,\"1,23.4\"\n",
          "2! *thousands mark; set decimal*\n3: b|1234.5\n4: c|1234\n5! *\n6! *\n");
    reads(SITES " WITH (decimal = comma)", "site\ttemp\na\t1,234\nb\t1.234\n",
          "2: a|1.234\n3: b|1234\n");
    reads("REGISTER STREAM s (k VARCHAR, n INT)", "k;n\na;1.000\nb;12,0\nc;1.000.000\n",
          "2! *thousands*\n3: b|12\n4: c|1000000\n");
    reads("REGISTER STREAM s (k VARCHAR, n INT)", "k,n\na,\"1,200\"\nb,1.200\n",
          "2: a|1200\n3! *fraction*\n");
}

static void a_malformed_record_takes_no_other_with_it(void **state)
{
    (void)state;
    reads(PAIRS, "a,b\n1\n1,2,3\n1,2\n",
          "2! it has 1 field, but the header has 2 <1>\n3! it has 3 fields*\n4: 1|2\n");
    reads(PAIRS, "a,b\n1,\"x\r\n2,y\n3,z", "2! a quote opens*<1,\"x>\n3: 2|y\n4: 3|z\n");
    reads(PAIRS, "a,b\n1,\"x\n2,y\n3,\"z\"\n4,\"", "2! a quote*\n3: 2|y\n4: 3|z\n5! a quote*\n");
    reads(PAIRS, "a,b\n1,\"x\n2,y\n5\",z\n", "2! a quote*\n3: 2|y\n4: 5\"|z\n");
    reads(PAIRS, "a,b\n1,\"x\ny\",3\n2,y\n", "2! it has 3 fields*<1,\"x\ny\",3>\n4: 2|y\n");
    reads(PAIRS, "a,b\n\"x\"y,1\n2,y\n", "2! text follows a closing quote*\n3: 2|y\n");
}

static void tables_have_an_op(void **state)
{
    (void)state;
    reads("REGISTER TABLE t (id INT)", "id,_OP\n1,DELETE\n2,\n3, upsert\n4,drop\n",
          "2: 1|2\n3: 2|0\n4: 3|3\n5! column \"_op\": \"drop\"*\n");
    reads("REGISTER TABLE t (op VARCHAR)", "op\ndelete\n", "2: delete|0\n");
}

static void limits_are_exact(void **state)
{
    (void)state;
    const char *statement = "REGISTER STREAM s (n INT);";
    weir_buffer in = {0};
    append_repeated(&in, "n,rest\n1,", "x", WEIR_LONGEST_RECORD - 2);
    append_repeated(&in, "\n2,", "x", WEIR_LONGEST_RECORD - 1);
    append_repeated(&in, "\n3,", ",", 5000);
    append_repeated(&in, "\n4,", "x", 1);
    reads_text(statement, (weir_text){in.bytes, in.size}, "2: 1\n3! *16 MiB*\n4! *4,096*\n5: 4\n");
    in.size = 0;
    append_repeated(&in, "n", ",x", WEIR_MOST_COLUMNS - 1);
    reads_text(statement, (weir_text){in.bytes, in.size}, "");
    append_repeated(&in, "", ",x", 1);
    reads_text(statement, (weir_text){in.bytes, in.size}, "failed: in:1: *4097 columns*");
    weir_buffer_free(&in);
}

typedef struct {
    size_t rows, rejects;
    weir_records last;
} tally;

static void count(void *context, const weir_records *records)
{
    tally *self = context;
    self->rows += records->batch->count;
    self->rejects += records->reject_count;
    weir_batch_release(&self->last.batch);
    self->last = *records;
    weir_batch_retain(records->batch);
}

static tally feed(const weir_reader_setup *setup, weir_text bytes, bool end)
{
    tally got = {0};
    weir_error err;
    weir_reader *reader = weir_reader_new(setup, &err);
    assert_true(records_feed(reader, bytes, SIZE_MAX, count, &got, &err));
    assert_true(!end || records_end(reader, count, &got, &err));
    weir_reader_destroy(&reader);
    return got;
}

/* Each of these lines closes the quote of the one before and opens another. Following each of them
 * to the end would take hours. */
static void open_quotes_cost_linear_time(void **state)
{
    (void)state;
    enum { LINES = 300000 };
    weir_arena *arena = weir_arena_new();
    weir_reader_setup setup = records_setup(arena, PAIRS ";");
    weir_buffer in = {0};
    append_repeated(&in, "a,b\n", "x\",\"y\n", LINES);
    tally got = feed(&setup, (weir_text){in.bytes, in.size}, true);
    assert_int_equal(got.rejects, LINES);
    weir_batch_release(&got.last.batch);
    weir_buffer_free(&in);
    weir_arena_destroy(&arena);
}

static void a_record_comes_at_once_with_its_time_and_extras(void **state)
{
    (void)state;
    weir_arena *arena = weir_arena_new();
    weir_reader_setup setup =
        records_setup(arena, "REGISTER STREAM s (n TINYINT, day DATE) WITH (time = day);");
    const weir_field fields[] = {{"order", WEIR_TYPE(BIGINT)}, {"record", WEIR_TYPE(TEXT)}};
    setup.schema = (weir_schema){fields, 2};
    setup.fields = (const uint32_t[]){2 + WEIR_EXTRA_ORDER, 2 + WEIR_EXTRA_RECORD};
    setup.partition = 3;
    tally got = feed(
        &setup, weir_text_of("n,day\n999,1970-01-01\n1,\n1,3000-01-01\n1,1970-01-03\r"), false);
    const weir_batch *batch = got.last.batch;
    assert_int_equal(got.rows, 1);
    assert_int_equal(batch->times[0], INT64_C(2) * 86400 * 1000000000);
    assert_int_equal(batch->columns[0].ints[0], (INT64_C(3) << WEIR_ORDER_LINE_BITS) + 5);
    assert_int_equal(weir_text_compare(batch->columns[1].texts[0], weir_text_of("1,1970-01-03")),
                     0);
    assert_int_equal(weir_text_compare(got.last.texts[0], batch->columns[1].texts[0]), 0);
    assert_contains(got.last.rejects[0].reason, "TINYINT");
    assert_contains(got.last.rejects[1].reason, "time is NULL");
    assert_contains(got.last.rejects[2].reason, "1678 to 2261");
    assert_true(weir_arena_size(batch->arena) < 16384);
    weir_batch_release(&got.last.batch);
    weir_arena_destroy(&arena);
    reads("REGISTER STREAM s (ts TIMESTAMP) WITH (timezone = 'Europe/Berlin')",
          "ts\n2024-07-01 12:00:00\n2024-07-01 12:00:00Z\n1 Jan 2024\n",
          "2: 2024-07-01T10:00:00Z\n3: 2024-07-01T12:00:00Z\n4: 2023-12-31T23:00:00Z\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quotes_follow_rfc_4180),
        cmocka_unit_test(any_line_end_and_blank_row_is_fine),
        cmocka_unit_test(the_layout_is_detected),
        cmocka_unit_test(with_no_header_fields_go_by_position),
        cmocka_unit_test(names_match_loosely),
        cmocka_unit_test(encodings_are_read_or_named),
        cmocka_unit_test(other_formats_are_refused_by_name),
        cmocka_unit_test(wrong_options_are_errors),
        cmocka_unit_test(messages_name_the_likely_cause),
        cmocka_unit_test(files_that_were_joined),
        cmocka_unit_test(nulls_and_lengths),
        cmocka_unit_test(decimal_marks_are_learned_and_not_guessed),
        cmocka_unit_test(a_malformed_record_takes_no_other_with_it),
        cmocka_unit_test(tables_have_an_op),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(open_quotes_cost_linear_time),
        cmocka_unit_test(a_record_comes_at_once_with_its_time_and_extras),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
