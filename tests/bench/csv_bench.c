/* Reading and writing CSV in memory, for rows of several shapes. Reading includes copying the bytes
 * in, as read() would. */
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "core/time.h"
#include "node/formats/writer.h"
#include "tests/lib/records.h"
#include "tests/lib/tuples.h"

enum { ROWS = 500000, ROUNDS = 9, LONGEST_ROW = 200 };

static int integers(char *at, uint64_t *seed, int row)
{
    return snprintf(at, LONGEST_ROW, "%d,%d,%d,page-%d,%" PRId64 "\n", row / 50,
                    (int)tuples_roll(seed, 20000), (int)tuples_roll(seed, 1 << (8 + row % 16)),
                    (int)tuples_roll(seed, 5000), INT64_C(1700000000000) + row / 8);
}

static int readings(char *at, uint64_t *seed, int row)
{
    return snprintf(at, LONGEST_ROW, "2024-05-01T%02d:%02d:%02d.%03dZ,site-%d,%.2f,%.17g\n",
                    row / 36000, row / 600 % 60, row / 10 % 60, row % 10 * 100, row % 97,
                    (double)tuples_roll(seed, 9000) / 100 - 30,
                    (double)tuples_roll(seed, 1 << 30) / 7e6);
}

static int quoted(char *at, uint64_t *seed, int row)
{
    return snprintf(at, LONGEST_ROW, "\"%d\",\"Name, %d\",\"%d.%02d\",\"2024-05-%02d\"\r\n", row,
                    (int)tuples_roll(seed, 5000), (int)tuples_roll(seed, 900), row % 100,
                    1 + row / 20000);
}

static const struct {
    const char *name, *statement;
    int (*write_row)(char *at, uint64_t *seed, int row);
} shapes[] = {
    {"integers",
     "REGISTER STREAM s (a BIGINT, b BIGINT, c BIGINT, d VARCHAR, "
     "t TIMESTAMP FORMAT 'epoch_ms') WITH (time = t);",
     integers},
    {"readings", "REGISTER STREAM s (t TIMESTAMP, a VARCHAR, b DOUBLE, c DOUBLE) WITH (time = t);",
     readings},
    {"quoted", "REGISTER STREAM s (a INT, b VARCHAR, c DECIMAL(9, 2), d DATE);", quoted},
};

static int64_t cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * WEIR_SECOND + now.tv_nsec;
}

typedef struct {
    weir_writer *writer;
    weir_buffer out;
    size_t rows;
    int64_t writing_ns;
} pass;

static void take(void *context, const weir_records *records)
{
    pass *self = context;
    self->rows += records->batch->count;
    self->out.size = 0;
    self->writing_ns -= cpu_ns();
    weir_writer_write(self->writer, records->batch, &self->out);
    self->writing_ns += cpu_ns();
}

static void measure(const char *name, const weir_reader_setup *setup, weir_text bytes)
{
    int64_t reading_ns = INT64_MAX, writing_ns = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        weir_error err;
        pass self = {.writer =
                         weir_writer_new(&(weir_writer_setup){.schema = setup->schema}, &err)};
        weir_reader *reader = weir_reader_new(setup, &err);
        int64_t start = cpu_ns();
        WEIR_ASSERT(records_feed(reader, bytes, SIZE_MAX, take, &self, &err) && self.rows == ROWS);
        int64_t spent = cpu_ns() - start;
        reading_ns = WEIR_MIN(reading_ns, spent - self.writing_ns);
        writing_ns = WEIR_MIN(writing_ns, self.writing_ns);
        weir_reader_destroy(&reader);
        weir_writer_destroy(&self.writer);
        weir_buffer_free(&self.out);
    }
    printf("%-9s %3zu bytes a row: read in %5.1f ns, written in %5.1f ns\n", name,
           bytes.size / ROWS, (double)reading_ns / ROWS, (double)writing_ns / ROWS);
}

int main(void)
{
    for (size_t s = 0; s < WEIR_LENGTH(shapes); s++) {
        weir_arena *arena = weir_arena_new();
        weir_reader_setup setup = records_setup(arena, shapes[s].statement);
        weir_buffer in = {0};
        uint64_t seed = 1;
        for (int row = 0; row < ROWS; row++)
            in.size +=
                (size_t)shapes[s].write_row(weir_buffer_reserve(&in, LONGEST_ROW), &seed, row);
        measure(shapes[s].name, &setup, (weir_text){in.bytes, in.size});
        weir_buffer_free(&in);
        weir_arena_destroy(&arena);
    }
    return 0;
}
