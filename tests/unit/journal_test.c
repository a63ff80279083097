/* A log's files, and their recovery. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cascade/journal/journal.h"
#include "tests/lib/rig.h"
#include "tests/lib/tuples.h"

static weir_error err;

typedef struct {
    char *folder, *first_segment;
    weir_journal *journal;
    weir_time through; /* as recovery found it */
} fixture;

static void replay(void *context, const weir_record *record)
{
    if (record->kind == WEIR_RECORD_DATA)
        ((fixture *)context)->through = record->frame.data.progress.through;
}

static bool reopen(fixture *self)
{
    weir_journal_destroy(&self->journal);
    self->through = 0;
    self->journal = weir_journal_new(self->folder);
    assert_true(weir_journal_recover(self->journal, replay, self, &err));
    if (!weir_journal_damage(self->journal))
        return true;
    err = *weir_journal_damage(self->journal);
    return false;
}

static void commit(fixture *self)
{
    assert_true(weir_journal_sync(self->journal, &err));
    weir_journal_mark_durable(self->journal, weir_journal_measure(self->journal).written);
}

static void roll(fixture *self, weir_time after)
{
    weir_record heading = {WEIR_RECORD_HEADING, .frame.greeting = {.stream = "s", .after = after}};
    assert_true(weir_journal_roll(self->journal, &heading, 1, &err));
    commit(self);
}

/* Writes one tuple, and returns the position after it. */
static int64_t add(fixture *self, weir_time time, weir_time through, bool synced)
{
    weir_record record = {WEIR_RECORD_DATA,
                          .frame = {WEIR_FRAME_DATA, .data = {tuples_make(time, &time, 1),
                                                              {through, WEIR_TIME_MAX}}}};
    weir_journal_append(self->journal, &record);
    weir_frame_release(&record.frame);
    assert_true(weir_journal_write(self->journal, &err));
    int64_t end = weir_journal_measure(self->journal).written;
    if (synced)
        commit(self);
    return end;
}

static void overwrite(const fixture *self, int64_t offset, const void *bytes, size_t size)
{
    int fd = open(self->first_segment, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(pwrite(fd, bytes, size, offset), size);
    close(fd);
}

static int set_up(void **state)
{
    fixture *self = *state = weir_alloc(sizeof *self);
    self->folder = rig_folder();
    self->first_segment = weir_format("%s/0000000000000000.log", self->folder);
    assert_true(reopen(self) && weir_journal_is_empty(self->journal));
    roll(self, WEIR_TIME_MIN);
    return 0;
}

static int tear_down(void **state)
{
    fixture *self = *state;
    weir_journal_destroy(&self->journal);
    rig_remove(self->folder);
    free(self->first_segment);
    free(self);
    return 0;
}

static void a_torn_tail_is_cut_back_to_a_whole_instant(void **state)
{
    fixture *self = *state;
    int64_t whole = add(self, 1, 1, true);
    for (int64_t torn = 1;; torn += 7) {
        add(self, 2, 1, false);
        int64_t end = add(self, 2, 2, false);
        if (end - torn < whole)
            break;
        assert_int_equal(truncate(self->first_segment, end - torn), 0);
        assert_true(reopen(self));
        assert_int_equal(self->through, 1);
        assert_int_equal(weir_journal_measure(self->journal).written, whole);
    }
    assert_true(reopen(self));
    assert_int_equal(self->through, 2);
}

static void a_hole_among_unsynced_writes_is_a_torn_tail_too(void **state)
{
    fixture *self = *state;
    int64_t whole = add(self, 1, 1, true);
    add(self, 2, 2, false);
    add(self, 3, 3, false);
    overwrite(self, whole, (char[24]){0}, 24);
    assert_true(reopen(self));
    assert_int_equal(self->through, 1);
}

static void damage_to_what_was_durable_names_the_file(void **state)
{
    fixture *self = *state;
    int64_t start = add(self, 1, 1, true);
    add(self, 2, 2, true);
    add(self, 3, 3, true);
    overwrite(self, start + 4, "\x7f\x7f", 2); /* its size, so that the next must be searched for */
    assert_false(reopen(self));
    assert_contains(err.message, self->first_segment);
    assert_contains(err.message, "is damaged");
}

static void a_reader_finds_damage_in_an_older_segment(void **state)
{
    fixture *self = *state;
    int64_t end = add(self, 1, 1, true);
    roll(self, 1);
    overwrite(self, end - 1, "!", 1);
    assert_true(reopen(self));
    assert_int_equal(weir_journal_seek(self->journal, 1).position, end);
    weir_bookmark place = weir_journal_seek(self->journal, 0);
    weir_arena *arena = weir_arena_new();
    weir_record record;
    assert_true(weir_journal_read(self->journal, &place, arena, &record, &err));
    assert_false(weir_journal_read(self->journal, &place, arena, &record, &err));
    assert_contains(err.message, self->first_segment);

    assert_int_equal(truncate(self->first_segment, place.position), 0);
    assert_false(weir_journal_read(self->journal, &place, arena, &record, &err));
    assert_contains(err.message, "cut short, or the next is missing");
    weir_arena_destroy(&arena);
    weir_bookmark_close(&place);
}

/* Version 1, as docs/storage.md describes it: a heading, and a heartbeat at 42. */
static void a_stored_segment_is_still_read(void **state)
{
    static const char stored[] = "WEIRLOG\x01"
                                 "\x4b\x2d\xf5\xc7\x20\x00\x00\x00\x08\x00\x00\x00\x00\x00\x00\x00"
                                 "\x00\x00\x00\x00\x01\x01\xa0\xa1\x73\x00\x01\x00\x00\x00\xa0\xa0"
                                 "\x6d\x5a\xcf\x28\x17\x00\x00\x00\x28\x00\x00\x00\x00\x00\x00\x00"
                                 "\x01\x00\x00\x02\x2a\x63\x00";
    fixture *self = *state;
    assert_int_equal(truncate(self->first_segment, 0), 0);
    overwrite(self, 0, stored, sizeof stored - 1);
    assert_true(reopen(self));
    assert_int_equal(self->through, 42);
    overwrite(self, 7, "\2", 1);
    assert_false(reopen(self));
    assert_contains(err.message, "this version's format");
}

static void a_large_instant_reaches_the_file_early_but_counts_only_whole(void **state)
{
    fixture *self = *state;
    for (int whole = 0; whole < 2; whole++) {
        int64_t before = add(self, 1 + whole, 1 + whole, true);
        weir_time time = 3;
        weir_record piece = {
            WEIR_RECORD_DATA,
            .frame = {WEIR_FRAME_DATA, .data = {tuples_make(time, &time, 1), {2, WEIR_TIME_MAX}}}};
        while (weir_journal_measure(self->journal).appended < 5 << 20)
            weir_journal_append(self->journal, &piece);
        weir_frame_release(&piece.frame);
        struct stat file;
        assert_true(stat(self->first_segment, &file) == 0 && file.st_size >= 4 << 20);
        assert_int_equal(weir_journal_measure(self->journal).written, before);
        int64_t end = whole ? add(self, 3, 3, true) : before;
        assert_true(reopen(self));
        assert_int_equal(weir_journal_measure(self->journal).written, end);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_torn_tail_is_cut_back_to_a_whole_instant),
        TEST(a_large_instant_reaches_the_file_early_but_counts_only_whole),
        TEST(a_hole_among_unsynced_writes_is_a_torn_tail_too),
        TEST(damage_to_what_was_durable_names_the_file),
        TEST(a_reader_finds_damage_in_an_older_segment),
        TEST(a_stored_segment_is_still_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
