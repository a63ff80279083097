/* Stores that were written earlier are still read. Each was left by a group with 30 records
 * published to `g.r`, of which the query `g.copy` has closed 29. */
#include <stdlib.h>

#include "cascade/link/line.h"
#include "cascade/store/shelf.h"
#include "coordination/folder.h"
#include "core/disk.h"
#include "node/worker/sinks/file_standing.h"
#include "tests/lib/rig.h"

static weir_error err;

typedef struct {
    char *folder;
    weir_transport *transport;
    weir_store *store;
} sample;

static void copy(const char *from, const char *to, weir_arena *arena)
{
    weir_text bytes;
    if (!weir_disk_look(from).folder) {
        assert_true(weir_read_small_file(arena, from, 1 << 20, &bytes, &err) &&
                    weir_write_small_file(to, bytes, &err));
        return;
    }
    weir_strings names = {0};
    assert_true(weir_disk_make_folder(to, &err) && weir_disk_list(from, arena, &names, &err));
    for (size_t i = 0; i < names.count; i++)
        copy(weir_arena_format(arena, "%s/%s", from, names.items[i]),
             weir_arena_format(arena, "%s/%s", to, names.items[i]), arena);
}

static sample open_sample(const char *path)
{
    sample self = {rig_folder(), rig_transport((weir_transport_options){.local = true}), NULL};
    weir_arena *arena = weir_arena_new();
    copy(path, self.folder, arena);
    weir_arena_destroy(&arena);
    self.store =
        weir_store_open(self.transport, &(weir_store_options){.folder = self.folder}, &err);
    assert_non_null(self.store);
    return self;
}

static void close_sample(sample *self)
{
    weir_store_destroy(&self->store);
    weir_transport_destroy(&self->transport);
    rig_remove(self->folder);
}

static void join(const sample *self, const char *log, weir_line *line)
{
    weir_greeting own = {.stream = log, .after = WEIR_TIME_MIN, .credit_bytes = 1 << 20};
    *line = (weir_line){.inlet = weir_inlet_new(&own)};
    assert_true(
        weir_line_dial(line, self->transport, weir_transport_address(self->transport), &err));
}

/* Gives the next rows, to release. */
static weir_batch *next_rows(const sample *self, weir_line *line)
{
    weir_batch *rows = NULL;
    RIG_UNTIL (weir_inlet_take(line->inlet, &rows, &(weir_progress){0}) && rows)
        assert_true(weir_line_send(line, &err) &&
                    weir_store_turn(self->store, weir_steady_time() + WEIR_MILLISECOND, -1, &err));
    return rows;
}

static void expect_rows(const sample *self, const char *log, size_t column, int64_t count)
{
    weir_line line;
    join(self, log, &line);
    for (int64_t seen = 0; seen < count;) {
        weir_batch *rows = next_rows(self, &line);
        for (size_t row = 0; row < rows->count; row++)
            if (!weir_column_is_null(&rows->columns[column], row))
                assert_int_equal(rows->columns[column].ints[row], seen++ % 10);
        weir_batch_release(&rows);
    }
    weir_line_close(&line);
}

static void a_store_of_the_first_release_is_read(void **state)
{
    (void)state;
    sample self = open_sample("tests/stored/store-released");
    expect_rows(&self, "g.r", 2, 30);
    expect_rows(&self, "g.copy", 2, 29);
    close_sample(&self);
}

static void so_is_one_with_diaries_and_named_clients(void **state)
{
    (void)state;
    sample self = open_sample("tests/stored/store-named");
    expect_rows(&self, "g.r", 2, 30);
    expect_rows(&self, "g.copy", 2, 29);
    weir_line line;
    join(&self, "g.#0.1.1", &line);
    weir_batch *entries = next_rows(&self, &line);
    assert_int_equal(entries->times[0], 1);
    assert_true(entries->columns[0].texts[0].size > 0);
    weir_batch_release(&entries);
    weir_line_close(&line);
    close_sample(&self);
}

static void a_message_between_holders_is_read(void **state)
{
    (void)state;
    static const char stored[] = "\x06\x05\xa3g.r\x07\x01\x02\x03\x04\xc4\x02hi";
    weir_arena *arena = weir_arena_new();
    weir_frame frame;
    assert_true(weir_frame_decode(arena, stored, sizeof stored - 1, &frame, &err));
    assert_true(frame.kind == WEIR_FRAME_COPY && frame.copy.kind == WEIR_COPY_TAIL);
    assert_string_equal(frame.copy.log, "g.r");
    assert_true(frame.copy.incarnation == 7 && frame.copy.first == 1 && frame.copy.segment == 2 &&
                frame.copy.position == 3 && frame.copy.sure == 4);
    assert_memory_equal(frame.copy.bytes.bytes, "hi", 2);
    weir_arena_destroy(&arena);
}

static void a_file_output_in_a_checkpoint_is_read(void **state)
{
    (void)state;
    static const char stored[] = "\x01\xcd\x03\xe8\x02\x03\x04\x05\x06\x07\xce\xff\xff\xff\xfe"
                                 "\x09\x0a\x0b\xff\x00\x01";
    weir_file_standing read;
    assert_true(weir_file_standing_load((weir_text){stored, sizeof stored - 1}, &read));
    weir_file_mark file = read.mark.file;
    assert_true(read.mark.total == 1000 && read.mark.start == 2);
    assert_true(file.checked.offset == 3 && file.checked.crc == 4);
    assert_true(file.next_checked.offset == 5 && file.next_checked.crc == 6);
    assert_true(file.at.offset == 7 && file.at.crc == 0xfffffffe);
    assert_true(read.rows == 9 && read.dropped == 10 && read.since == 11 && read.last_row == -1);
    assert_true(!read.appends && read.ended);
    assert_false(weir_file_standing_load((weir_text){stored, sizeof stored - 2}, &read));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_store_of_the_first_release_is_read),
        cmocka_unit_test(so_is_one_with_diaries_and_named_clients),
        cmocka_unit_test(a_message_between_holders_is_read),
        cmocka_unit_test(a_file_output_in_a_checkpoint_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
