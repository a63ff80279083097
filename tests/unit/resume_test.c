/* A partition that resumes from any mark gives exactly what followed it. */
#include <stdlib.h>
#include <unistd.h>

#include "node/formats/bytes/unpacker.h"
#include "node/taps/partition.h"
#include "tests/lib/records.h"
#include "tests/lib/samples.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

typedef struct {
    weir_text mark;
    size_t given; /* of the transcript */
    int64_t bytes_read, records_read;
    bool ended;
} stop;

typedef struct {
    weir_arena *arena;
    char path[64];
    weir_endpoint endpoint;
    weir_reader_setup setup;
    weir_buffer bytes, whole, rest;
    WEIR_LIST(stop) stops;
} bench;

static int set_up(void **state)
{
    bench *self = *state = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    strcpy(self->path, "/tmp/weir-resume-XXXXXX");
    weir_error err;
    return close(mkstemp(self->path)) ||
           !weir_endpoint_for_input(self->arena, self->path, &self->endpoint, &err);
}

static int tear_down(void **state)
{
    bench *self = *state;
    unlink(self->path);
    weir_buffer_free(&self->bytes);
    weir_buffer_free(&self->whole);
    weir_buffer_free(&self->rest);
    weir_arena_destroy(&self->arena);
    free(self);
    return 0;
}

static void save(const bench *self)
{
    FILE *file = fopen(self->path, "w");
    assert_int_equal(fwrite(self->bytes.bytes, 1, self->bytes.size, file), self->bytes.size);
    assert_int_equal(fclose(file), 0);
}

static weir_partition *open_it(const bench *self, size_t read_bytes)
{
    weir_error err;
    weir_partition *partition = weir_partition_open(&self->endpoint, self->setup, read_bytes, &err);
    if (!partition)
        fail_msg("%s", err.message);
    return partition;
}

static void step(const bench *self, weir_partition *partition, weir_buffer *out)
{
    weir_records records;
    weir_error err;
    bool moved;
    if (!weir_partition_read(partition, &records, &moved, &err))
        fail_msg("%s", err.message);
    if (records.batch)
        records_print(self->setup.schema, &records, out);
    weir_batch_release(&records.batch);
}

static weir_text mark_of(const bench *self, const weir_partition *partition)
{
    weir_buffer mark = {0};
    weir_partition_mark(partition, &mark);
    assert_in_range(mark.size, 1, 80);
    weir_text kept = {weir_arena_text(self->arena, mark.bytes, mark.size), mark.size};
    weir_buffer_free(&mark);
    return kept;
}

static void read_whole(bench *self, size_t read_bytes)
{
    save(self);
    self->whole.size = self->stops.count = 0;
    weir_partition *partition = open_it(self, read_bytes);
    for (;; step(self, partition, &self->whole)) {
        WEIR_PUSH(self->arena, self->stops,
                  (stop){mark_of(self, partition), self->whole.size, partition->bytes_read,
                         partition->records_read, partition->ended});
        if (partition->ended)
            break;
    }
    weir_partition_destroy(&partition);
}

static weir_partition *resumed(const bench *self, weir_text mark, size_t read_bytes)
{
    weir_error err;
    weir_partition *partition = open_it(self, read_bytes);
    if (!weir_partition_resume(partition, mark, &err))
        fail_msg("%s", err.message);
    return partition;
}

/* It resumes twice, since a mark may be taken before the last one has been reached. */
static const char *rest_after(bench *self, const stop *at, size_t read_bytes)
{
    weir_partition *partition = resumed(self, at->mark, read_bytes);
    assert_true(partition->bytes_read >= at->bytes_read);
    weir_text again = mark_of(self, partition);
    weir_partition_destroy(&partition);
    partition = resumed(self, again, read_bytes);
    assert_int_equal(partition->records_read, at->records_read);
    assert_int_equal(partition->ended, at->ended);
    for (self->rest.size = 0; !partition->ended;)
        step(self, partition, &self->rest);
    weir_partition_destroy(&partition);
    return weir_buffer_string(&self->rest);
}

static void every_format_goes_on_from_any_mark(void **state)
{
    bench *self = *state;
    for (uint64_t round = 0; round < 6 * samples_count(); round++) {
        uint64_t seed = round;
        bool large = round < samples_count();
        self->bytes.size = 0;
        self->setup = records_setup(self->arena, samples_make(round % samples_count(), &seed,
                                                              large ? 6000 : 40, &self->bytes));
        read_whole(self, 1 + tuples_roll(&seed, large ? 40000 : 60) + (large ? 2000 : 0));
        assert_true(self->stops.items[self->stops.count - 1].records_read > 5);
        for (size_t trial = 0; trial < (large ? 3 : 12); trial++) {
            size_t last = self->stops.count - 1;
            const stop *at =
                &self->stops.items[trial < 2 ? last - trial : tuples_roll(&seed, last)];
            const char *rest = rest_after(self, at, 1 + tuples_roll(&seed, large ? 90000 : 90));
            if (strcmp(rest, weir_buffer_string(&self->whole) + at->given) != 0)
                fail_msg("round %d gave\n%.999s\nnot\n%.999s", (int)round, rest,
                         self->whole.bytes + at->given);
        }
    }
}

static void print_rest(void *context, const weir_records *records)
{
    bench *self = context;
    records_print(self->setup.schema, records, &self->rest);
}

/* As with a pipe, no byte is seen twice, and each piece goes to a new reader. */
static void a_saved_reader_takes_what_follows(void **state)
{
    bench *self = *state;
    for (uint64_t round = 0; round < 4 * samples_count(); round++) {
        uint64_t seed = round;
        self->bytes.size = self->rest.size = 0;
        self->setup = records_setup(self->arena,
                                    samples_make(round % samples_count(), &seed, 30, &self->bytes));
        weir_text left = {self->bytes.bytes, self->bytes.size};
        if (weir_packing_of(left) != WEIR_UNPACKED)
            continue;
        records_transcribe(&self->setup, left, SIZE_MAX, &self->whole);
        weir_error err;
        weir_reader *reader = weir_reader_new(&self->setup, &err);
        while (left.size) {
            weir_text piece = {left.bytes,
                               1 + tuples_roll(&seed, WEIR_MIN(left.size, 3 + round * 2))};
            left = (weir_text){left.bytes + piece.size, left.size - piece.size};
            assert_true(records_feed(reader, piece, SIZE_MAX, print_rest, self, &err));
            weir_buffer saved = {0};
            weir_reader_save(reader, &saved);
            weir_reader_destroy(&reader);
            reader = weir_reader_new(&self->setup, &err);
            assert_true(weir_reader_restore(reader, (weir_text){saved.bytes, saved.size}, &err));
            weir_buffer_free(&saved);
        }
        assert_true(records_end(reader, print_rest, self, &err));
        weir_reader_destroy(&reader);
        assert_string_equal(weir_buffer_string(&self->rest), self->whole.bytes);
    }
}

static const stop *near_the_end_of_numbers(bench *self)
{
    self->setup = records_setup(self->arena, "REGISTER STREAM s (b DOUBLE);");
    self->bytes.size = 0;
    weir_buffer_print(&self->bytes, "a;b\n0;0,5\n");
    for (int i = 1; i < 30000; i++)
        weir_buffer_print(&self->bytes, "%d;1\n", i);
    read_whole(self, 4096);
    return &self->stops.items[self->stops.count - 2];
}

static void a_file_may_grow_and_be_declared_anew(void **state)
{
    bench *self = *state;
    const stop *at = near_the_end_of_numbers(self);
    weir_buffer_print(&self->bytes, "7;1.234\n");
    save(self);
    self->setup = records_setup(self->arena, "REGISTER STREAM s (a INT, b DOUBLE);");
    assert_string_equal(rest_after(self, at, 4096), "30002: 7|1234\n");
}

static void refuses(const bench *self, const stop *at, const char *why)
{
    save(self);
    weir_error err;
    weir_partition *partition = open_it(self, 4096);
    assert_false(weir_partition_resume(partition, at->mark, &err));
    assert_non_null(strstr(err.message, why));
    weir_partition_destroy(&partition);
}

static void a_changed_file_is_refused(void **state)
{
    bench *self = *state;
    const stop *at = near_the_end_of_numbers(self);
    self->bytes.bytes[self->bytes.size - 2] = '2';
    refuses(self, at, "the last records that were read are different");
    refuses(self, at + 1, "the last records that were read are different");
    self->bytes.bytes[4] = '9';
    refuses(self, at, "it starts differently");
    self->bytes.size--;
    refuses(self, at, "bytes, and had at least");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_goes_on_from_any_mark),
        cmocka_unit_test(a_saved_reader_takes_what_follows),
        cmocka_unit_test(a_file_may_grow_and_be_declared_anew),
        cmocka_unit_test(a_changed_file_is_refused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
