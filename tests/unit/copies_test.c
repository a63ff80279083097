/* Stores that keep each other's copies level, and repair them. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/disk.h"
#include "tests/lib/depot.h"
#include "tests/lib/tuples.h"

static weir_error err;

static atomic_int failing_syncs;

/* It takes the place of the C library's. */
int fdatasync(int fildes)
{
    if (failing_syncs <= 0)
        return fsync(fildes);
    failing_syncs--;
    errno = EIO;
    return -1;
}

static depot *begin(void **state, const char *holders, int64_t instants)
{
    depot *self = *state;
    depot_order(self, holders);
    depot_open_writer(self, WEIR_STORE_KEEP_ALL);
    depot_fill(self, instants);
    return self;
}

static void lose_disk(depot *self, int host)
{
    depot_stop(self, host);
    rig_remove(self->hosts[host].folder);
    self->hosts[host].folder = rig_folder();
}

static void await_equal(depot *self, int a, int b)
{
    RIG_UNTIL (depot_are_equal(self, a, b))
        depot_turn(self);
}

static void await_whole(depot *self)
{
    RIG_UNTIL (depot_promote(self))
        depot_turn(self);
}

static void await_size_above(depot *self, int host, int64_t bytes)
{
    RIG_UNTIL (depot_report(self, host).bytes > bytes)
        depot_turn(self);
}

/* A negative offset counts from the end of the file. */
static void flip(const depot *self, int host, int segment, int64_t offset)
{
    char *path = depot_segment(self, host, segment), byte;
    int fd = open(path, O_RDWR);
    offset += offset < 0 ? weir_disk_look(path).size : 0;
    assert_int_equal(pread(fd, &byte, 1, offset), 1);
    assert_int_equal(pwrite(fd, &(char){(char)~byte}, 1, offset), 1);
    close(fd);
    free(path);
}

static void nothing_counts_until_every_holder_has_it(void **state)
{
    depot *self = begin(state, "012", 10);
    depot_reader reader = depot_reader_new(NULL, WEIR_TIME_MIN);
    RIG_UNTIL (reader.next == 30)
        assert_true(depot_read(self, &reader, &err));
    self->hosts[2].paused = true;
    depot_write(self, 5);
    await_size_above(self, 1, depot_report(self, 1).bytes);
    for (int i = 0; i < 100; i++)
        assert_true(depot_read(self, &reader, &err));
    assert_false(depot_is_acknowledged(self));
    assert_int_equal(reader.next, 30);
    depot_order(self, "01");
    RIG_UNTIL (depot_is_acknowledged(self) && reader.next == 45)
        assert_true(depot_read(self, &reader, &err));
    weir_line_close(&reader.line);
}

static void a_first_holder_that_was_replaced_acknowledges_nothing(void **state)
{
    depot *self = begin(state, "01", 10);
    self->hosts[0].paused = true;
    depot_order(self, "12?");
    await_whole(self);
    depot_order(self, "2");
    depot_stop(self, 1);
    depot_start(self, 1); /* which has forgotten that it ever took over */
    self->hosts[0].paused = false;
    self->holders[0] = '0'; /* as the writer believes */
    depot_write(self, 5);
    await_size_above(self, 0, depot_report(self, 0).bytes);
    for (int i = 0; i < 400; i++)
        depot_turn(self);
    assert_false(depot_is_acknowledged(self));

    depot_order(self, "2");
    depot_fill(self, 300);
    depot_order(self, "20?"); /* whose tail is another history */
    await_whole(self);
    await_equal(self, 0, 2);
    depot_order(self, "0");
    depot_expect_all(self);
}

static void upset(depot *self, uint64_t *chance)
{
    int host = (int)tuples_roll(chance, DEPOT_HOSTS), next = (host + 1) % DEPOT_HOSTS;
    int last = (host + 2) % DEPOT_HOSTS;
    char holders[8];
    uint64_t fault = tuples_roll(chance, 4);
    snprintf(holders, sizeof holders, fault < 2 ? "%d%d%d?" : "%d%d%d", next, last, host);
    if (fault == 0)
        lose_disk(self, host);
    for (int i = 0; i < DEPOT_HOSTS; i++)
        if (fault == 3 || (fault < 2 && i == host))
            depot_stop(self, i);
    depot_order(self, holders);
    for (int i = 0; i < DEPOT_HOSTS; i++)
        if (!self->hosts[i].store)
            depot_start(self, i);
}

static void any_run_of_faults_loses_and_repeats_nothing(void **state)
{
    depot *self = begin(state, "012", 1);
    depot_reader reader = depot_reader_new(NULL, WEIR_TIME_MIN);
    uint64_t chance = 7;
    for (int round = 0; round < 16; round++) {
        for (uint64_t turns = tuples_roll(&chance, 30); turns > 0; turns--) {
            depot_write(self, (int64_t)tuples_roll(&chance, 20));
            assert_true(depot_read(self, &reader, &err));
        }
        upset(self, &chance);
        await_whole(self);
    }
    RIG_UNTIL (reader.next == self->written && depot_is_acknowledged(self))
        assert_true(depot_read(self, &reader, &err));
    weir_line_close(&reader.line);
    await_equal(self, 0, 1);
    await_equal(self, 1, 2);
    depot_expect_all(self);
}

static void damage_in_either_copy_is_repaired_from_the_other(void **state)
{
    depot *self = begin(state, "01", 1000);
    flip(self, 0, 1, 3000);
    flip(self, 1, 1, -20);
    flip(self, 0, 0, 7);
    flip(self, 1, 2, 30);
    char *path = depot_segment(self, 0, 3);
    assert_int_equal(unlink(path), 0);
    depot_stop(self, 0);
    depot_start(self, 0);
    depot_expect_all(self);
    await_equal(self, 0, 1);
    assert_int_equal(truncate(path, 100), 0);
    await_equal(self, 0, 1);
    lose_disk(self, 0);
    depot_order(self, "1");
    depot_expect_all(self);
    free(path);
}

static void a_copy_that_has_only_just_caught_up_repairs_damage_too(void **state)
{
    depot *self = begin(state, "0", 500);
    depot_order(self, "01?");
    RIG_UNTIL (!depot_promote(self) && strcmp(self->holders, "01+") == 0)
        depot_turn(self);
    depot_fill(self, 1);
    flip(self, 0, 1, 3000);
    depot_expect_all(self);
}

static void damage_to_the_last_records_is_not_taken_for_a_torn_write(void **state)
{
    depot *self = begin(state, "01", 220);
    weir_line_close(&self->writer);
    for (int64_t offset = -5; offset < 40; offset += 20) {
        depot_stop(self, 0);
        flip(self, 0, -1, offset);
        depot_start(self, 0);
        depot_expect_all(self);
        assert_true(depot_are_equal(self, 0, 1));
    }
    lose_disk(self, 0);
    depot_start(self, 0);
    depot_expect_all(self);
}

static void expect_refusal(depot *self, int host, int segment)
{
    char *path = depot_segment(self, host, segment);
    depot_reader reader = depot_reader_new(NULL, WEIR_TIME_MIN);
    RIG_UNTIL (!depot_read(self, &reader, &err))
        continue;
    assert_contains(err.message, path);
    assert_contains(err.message, "no good copy");
    assert_contains(depot_report(self, host).trouble, path);
    weir_line_close(&reader.line);
    free(path);
}

static void with_no_good_copy_the_file_is_named(void **state)
{
    depot *self = begin(state, "01", 500);
    weir_line_close(&self->writer);
    for (int host = 0; host < 2; host++)
        flip(self, host, 1, 3000);
    expect_refusal(self, 0, 1);
    flip(self, 0, 1, 3000);
    depot_expect_all(self);
    for (int host = 0; host < 2; host++) {
        depot_stop(self, host);
        flip(self, host, -1, 30);
        depot_start(self, host);
    }
    expect_refusal(self, 0, -1);
}

static void the_last_holder_knows_that_what_it_synced_is_not_torn(void **state)
{
    depot *self = begin(state, "01", 220);
    weir_line_close(&self->writer);
    depot_stop(self, 0);
    flip(self, 1, -1, -5);
    depot_order(self, "1");
    expect_refusal(self, 1, -1);
}

static void a_failed_sync_acknowledges_nothing_and_is_made_good(void **state)
{
    depot *self = begin(state, "01", 10);
    for (int failures = 1; failures <= 2; failures++) {
        failing_syncs = failures;
        depot_write(self, 5);
        const char *trouble;
        RIG_UNTIL ((trouble = depot_report(self, 0).trouble) ||
                   (trouble = depot_report(self, 1).trouble))
            depot_turn(self);
        assert_contains(trouble, "could not sync");
        assert_false(depot_is_acknowledged(self));
        RIG_UNTIL (depot_is_acknowledged(self) && !depot_report(self, 0).trouble &&
                   !depot_report(self, 1).trouble)
            depot_turn(self);
    }
    depot_expect_all(self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEPOT_TEST(nothing_counts_until_every_holder_has_it),
        DEPOT_TEST(a_first_holder_that_was_replaced_acknowledges_nothing),
        DEPOT_TEST(any_run_of_faults_loses_and_repeats_nothing),
        DEPOT_TEST(damage_in_either_copy_is_repaired_from_the_other),
        DEPOT_TEST(a_copy_that_has_only_just_caught_up_repairs_damage_too),
        DEPOT_TEST(damage_to_the_last_records_is_not_taken_for_a_torn_write),
        DEPOT_TEST(with_no_good_copy_the_file_is_named),
        DEPOT_TEST(the_last_holder_knows_that_what_it_synced_is_not_torn),
        DEPOT_TEST(a_failed_sync_acknowledges_nothing_and_is_made_good),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
