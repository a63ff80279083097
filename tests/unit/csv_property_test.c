/* Seeded properties of reading and writing CSV: each fast path against its plain twin. */
#include <math.h>

#include "core/number.h"
#include "node/formats/cells/convert.h"
#include "node/formats/csv/scan.h"
#include "node/formats/writer.h"
#include "tests/lib/records.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

#define PICK(seed, array) ((array)[tuples_roll(seed, WEIR_LENGTH(array))])

/* Rows of two fields, with something odd in about one place out of `calm`. */
static void make_csv(uint64_t *seed, size_t rows, uint64_t calm, weir_buffer *out)
{
    static const char *const fields[] = {
        "",        "7",    "1.5",        "2,5", "word",
        "\"a,b\"", "\"\"", "\"x\"\"y\"", "é",   "a rather longer field"};
    static const char *const odd[] = {"\"", "\"\"", ",", "\n", "\r", "\r\n", " ", "\xff", ";"};
    for (size_t i = 0; i < 4 * rows; i++) {
        const char *part = i % 2 == 0 ? PICK(seed, fields) : i % 4 == 1 ? "," : "\n";
        if (tuples_roll(seed, calm) == 0)
            part = PICK(seed, odd);
        weir_buffer_append(out, part, strlen(part));
    }
}

enum { MOST_SCANNED = 2048 };

typedef struct {
    weir_csv_scan scan;
    uint32_t marks[MOST_SCANNED + WEIR_SCAN_SLACK], ends[MOST_SCANNED + WEIR_SCAN_SLACK];
} scanned;

static const weir_csv_dialect commas = {',', '"', false};

/* Every line that the scanner passes has the fields that the definition gives it. */
static void check_against_syntax(const weir_csv_scan *scan, weir_text bytes)
{
    size_t start = 0, first = 0;
    for (size_t e = 0; e < scan->end_count; e++) {
        weir_csv_walk walk = {0};
        weir_text rest = {bytes.bytes + start, bytes.size - start};
        assert_int_equal(weir_csv_walk_on(&walk, commas, rest, false, 0), WEIR_CSV_WHOLE);
        uint32_t ends[MOST_SCANNED];
        size_t count = weir_csv_fields(commas, (weir_text){rest.bytes, walk.size}, (uint32_t)start,
                                       ends, MOST_SCANNED);
        assert_int_equal(first + count - 1, scan->ends[e]);
        assert_memory_equal(ends, scan->marks + first, count * sizeof *ends);
        first += count;
        start += walk.size + 1;
    }
    assert_true(scan->stopped || !memchr(bytes.bytes + start, '\n', bytes.size - start));
}

static void both_scanners_agree_with_the_syntax(void **state)
{
    (void)state;
    weir_buffer in = {0};
    for (uint64_t round = 0; round < 5000; round++) {
        uint64_t seed = round;
        in.size = 0;
        make_csv(&seed, 30, 1 + round % 150, &in);
        uint32_t size = (uint32_t)tuples_roll(&seed, in.size);
        memset(weir_buffer_reserve(&in, 64), '"', 64);
        static scanned fast, plain;
        fast.scan = (weir_csv_scan){.marks = fast.marks, .ends = fast.ends};
        plain.scan = (weir_csv_scan){.marks = plain.marks, .ends = plain.ends};
        weir_csv_best_scanner()(&fast.scan, commas, in.bytes, 0, size);
        weir_csv_scan_portably(&plain.scan, commas, in.bytes, 0, size);
        assert_int_equal(fast.scan.mark_count, plain.scan.mark_count);
        assert_int_equal(fast.scan.end_count, plain.scan.end_count);
        assert_memory_equal(fast.marks, plain.marks, fast.scan.mark_count * sizeof(uint32_t));
        assert_memory_equal(fast.ends, plain.ends, fast.scan.end_count * sizeof(uint32_t));
        assert_true(fast.scan.stopped == plain.scan.stopped &&
                    fast.scan.has_quotes == plain.scan.has_quotes &&
                    fast.scan.has_doubled_quotes == plain.scan.has_doubled_quotes &&
                    fast.scan.has_high_bytes == plain.scan.has_high_bytes);
        check_against_syntax(&fast.scan, (weir_text){in.bytes, size});
    }
    weir_buffer_free(&in);
}

static void chunking_changes_nothing(void **state)
{
    (void)state;
    weir_arena *arena = weir_arena_new();
    weir_reader_setup setup = records_setup(arena, "REGISTER STREAM s (a VARCHAR, b DOUBLE);");
    weir_buffer in = {0}, whole = {0}, pieces = {0};
    for (uint64_t round = 0; round < 600; round++) {
        uint64_t seed = round;
        bool large = round % 100 == 0;
        in.size = 0;
        weir_buffer_append(&in, "a,b\n", round % 3 || large ? 4 : 0);
        make_csv(&seed, large ? 15000 : 30, 2 + round % 47, &in);
        weir_text bytes = {in.bytes, in.size};
        records_transcribe(&setup, bytes, SIZE_MAX, &whole);
        records_transcribe(&setup, bytes, 1 + tuples_roll(&seed, large ? 50000 : 20), &pieces);
        if (strcmp(whole.bytes, pieces.bytes) != 0)
            fail_msg("round %d gave\n%.999s\nand\n%.999s", (int)round, whole.bytes, pieces.bytes);
    }
    weir_buffer_free(&in);
    weir_buffer_free(&whole);
    weir_buffer_free(&pieces);
    weir_arena_destroy(&arena);
}

static const char every_type[] =
    "REGISTER STREAM s (a BOOLEAN, b SMALLINT, c BIGINT, d DOUBLE, e DECIMAL(6, 2), "
    "f DECIMAL(38, 20), g VARCHAR, h DATE, i TIME, j TIMESTAMP, k TIMESTAMP);";

static weir_value any_value(uint64_t *seed, weir_type type)
{
    static const char *const texts[] = {"",     " ",  "a",    "NULL", "a,b", "\"",
                                        "x\ny", "\r", " é\t", ";",    "=1"};
    int64_t bits = (int64_t)tuples_roll(seed, UINT64_MAX) >> tuples_roll(seed, 64);
    switch (type.kind) {
    case WEIR_TYPE_BOOLEAN:
        return (weir_value){.integer = bits & 1};
    case WEIR_TYPE_DOUBLE:
        return (weir_value){.real = (double)bits / pow(10, (double)tuples_roll(seed, 25)) + 0.0};
    case WEIR_TYPE_DECIMAL:
        return (weir_value){.wide = (weir_int128)bits * (bits | 1) * (bits & 2 ? 1 : -1) %
                                    weir_power_of_ten(type.precision)};
    case WEIR_TYPE_TEXT:
        return (weir_value){.text = weir_text_of(PICK(seed, texts))};
    case WEIR_TYPE_DATE:
        return (weir_value){.integer = bits % 700000};
    case WEIR_TYPE_TIME:
        return (weir_value){.integer = weir_time_of_day(bits)};
    case WEIR_TYPE_TIMESTAMP:
        return (weir_value){.integer = bits % WEIR_TIMESTAMP_FIRST};
    default:
        return (weir_value){.integer = bits % weir_integer_greatest(type)};
    }
}

/* A value of the type, or of one like it, often with a byte changed, added or dropped. */
static weir_text any_cell(uint64_t *seed, weir_type type, weir_arena *arena)
{
    static const char *const endings[] = {"", "", "", "", "0", "+05:30", "-24:00", "e2", ".5", " "};
    char buffer[WEIR_VALUE_SPELLING_SIZE];
    weir_text text = weir_value_spell(type, any_value(seed, type), buffer);
    int size = (int)text.size - (text.size && tuples_roll(seed, 3) == 0);
    char *cell = weir_arena_format(arena, "%.*s%s", size, text.bytes, PICK(seed, endings));
    if (*cell && tuples_roll(seed, 3) == 0)
        cell[tuples_roll(seed, strlen(cell))] = "0123456789-+.,:/ TZ\xb0"[tuples_roll(seed, 20)];
    return weir_text_of(cell);
}

/* Runs of these are what the vector kernel takes. */
static weir_text any_digits(uint64_t *seed, size_t most, weir_arena *arena)
{
    size_t size = 1 + tuples_roll(seed, most);
    char *digits = weir_arena_take(arena, size);
    for (size_t i = 0; i < size; i++)
        digits[i] = (char)('0' + tuples_roll(seed, 10));
    return (weir_text){digits, size};
}

/* The span kernel takes a few cells from each row on, and must give what has been `got` for them.
 */
static void check_spans(const weir_quick *quick, const weir_text *cells, const weir_column *got,
                        const weir_verdicts *verdicts)
{
    enum { MOST = 11 };
    for (size_t from = 0; from + MOST <= verdicts->rows; from++) {
        char bytes[WEIR_ARENA_SLACK + MOST * 2 * WEIR_VALUE_SPELLING_SIZE] = {0};
        uint32_t marks[MOST + 1] = {WEIR_ARENA_SLACK}, rows[MOST], count = 1 + from % MOST;
        for (uint32_t i = 0; i < count; i++) {
            memcpy(bytes + marks[i] + 1, cells[from + i].bytes, cells[from + i].size);
            marks[i + 1] = marks[i] + 1 + (uint32_t)cells[from + i].size;
            rows[i] = i;
        }
        int64_t values[MOST];
        size_t done = quick->span_kernel(quick, (weir_spans){bytes, marks, rows}, values, count);
        assert_true(done <= count);
        for (size_t i = 0; i < done; i++) {
            assert_false(weir_column_is_null(got, from + i) || verdicts->reasons[from + i]);
            assert_int_equal(values[i], got->ints[from + i]);
        }
    }
}

static void check_kernel(uint64_t seed, weir_type spelled, weir_converter fast, weir_arena *arena)
{
    enum { ROWS = 5000 };
    weir_converter slow = fast;
    weir_text *cells = WEIR_NEW(arena, weir_text, ROWS);
    for (size_t row = 0; row < ROWS; row++)
        cells[row] = row > ROWS / 2 && row % 23 ? any_digits(&seed, 1 + row / 150 % 17, arena)
                                                : any_cell(&seed, spelled, arena);
    weir_column got = weir_column_new(arena, weir_type_storage(fast.field.type), ROWS);
    if (got.storage == WEIR_STORE_TEXT)
        got.texts = cells;
    weir_verdicts verdicts = {.arena = arena, .rows = ROWS};
    weir_convert(&fast, cells, 0, &got, &verdicts);
    for (size_t row = 0; row < ROWS; row++) {
        weir_value expected, value = weir_column_get(&got, row);
        weir_error err;
        bool good = weir_convert_cell(&slow, cells[row], &expected, &err);
        if (good == (verdicts.reasons && verdicts.reasons[row]) ||
            (good && (value.null != expected.null || value.wide != expected.wide)))
            fail_msg("%s as %s", weir_quote(cells[row]).text, weir_type_name(fast.field.type).text);
    }
    if (fast.quick.span_kernel)
        check_spans(&fast.quick, cells, &got, &verdicts);
}

static void kernels_agree_with_the_plain_parser(void **state)
{
    (void)state;
    weir_arena *arena = weir_arena_new();
    weir_error err;
    weir_schema schema = records_setup(arena, every_type).schema;
    const weir_spelling zoned = {.zone = weir_zone_load(arena, "America/New_York", &err)};
    for (size_t c = 0; c < schema.count; c++) {
        weir_field field = schema.fields[c];
        check_kernel(c, field.type, weir_converter_for(field, (weir_spelling){0}, '\0'), arena);
        check_kernel(c + 99, field.type, weir_converter_for(field, zoned, ','), arena);
    }
    static const char *const epochs[] = {"epoch_s", "epoch_ms", "epoch_us", "epoch_ns"};
    for (size_t i = 0; i < 2 * WEIR_LENGTH(epochs); i++) {
        weir_spelling spelling = {.time_format = epochs[i / 2]};
        check_kernel(i, i % 2 ? WEIR_TYPE(DOUBLE) : WEIR_TYPE(BIGINT),
                     weir_converter_for((weir_field){"t", WEIR_TYPE(TIMESTAMP)}, spelling, '.'),
                     arena);
    }
    weir_arena_destroy(&arena);
}

static void collect(void *context, const weir_records *records)
{
    if (records->reject_count)
        fail_msg("%s", records->rejects[0].reason);
    weir_batch_append(context, records->batch, 0, records->batch->count);
}

static weir_batch *any_batch(uint64_t seed, const weir_schema *schema, size_t rows)
{
    weir_batch *batch = weir_batch_new(schema, rows);
    for (batch->count = 0; batch->count < rows; batch->count++) {
        for (size_t c = 0; c < schema->count; c++) {
            weir_value value = any_value(&seed, schema->fields[c].type);
            value.null = c > 0 && tuples_roll(&seed, 8) == 0;
            weir_batch_set(batch, c, batch->count, value);
        }
    }
    return batch;
}

static void what_is_written_reads_back(void **state)
{
    (void)state;
    static const weir_write_options ways[] = {
        {.delimiter = ","},  {.delimiter = ";"}, {.delimiter = "tab"}, {.delimiter = "|"},
        {.format = "jsonl"}, {.format = "json"}, {.format = "msgpack"}};
    weir_arena *arena = weir_arena_new();
    weir_reader_setup setup = records_setup(arena, every_type);
    for (size_t d = 0; d < WEIR_LENGTH(ways); d++) {
        weir_batch *batch = any_batch(d, &setup.schema, 3000), *back = weir_batch_like(batch, 0);
        weir_buffer text = {0};
        weir_error err;
        weir_writer *writer =
            weir_writer_new(&(weir_writer_setup){.schema = setup.schema, .options = ways[d]}, &err);
        weir_writer_begin(writer, &text);
        weir_writer_write(writer, batch, &text);
        weir_writer_end(writer, &text);
        weir_reader *reader = weir_reader_new(&setup, &err);
        assert_true(records_feed(reader, (weir_text){text.bytes, text.size}, SIZE_MAX, collect,
                                 back, &err));
        assert_int_equal(back->count, batch->count);
        for (size_t c = 0; c < batch->column_count; c++)
            for (size_t row = 0; row < batch->count; row++)
                assert_int_equal(
                    weir_column_compare(&batch->columns[c], row, &back->columns[c], row), 0);
        weir_reader_destroy(&reader);
        weir_writer_destroy(&writer);
        weir_buffer_free(&text);
        weir_batch_release(&batch);
        weir_batch_release(&back);
    }
    weir_arena_destroy(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_scanners_agree_with_the_syntax),
        cmocka_unit_test(chunking_changes_nothing),
        cmocka_unit_test(kernels_agree_with_the_plain_parser),
        cmocka_unit_test(what_is_written_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
