/* What a log keeps, and what a full store does. */
#include "tests/lib/depot.h"

static weir_error err;

enum { LIMIT = 400 << 10 };

static depot *begin(void **state, size_t readers, int64_t limit_bytes, bool is_lossy)
{
    static const char *groups[] = {"h", "h"};
    depot *self = *state;
    self->policy = (weir_log_policy){WEIR_LOG_WANTED, is_lossy, {groups, readers, readers}};
    self->limit_bytes = limit_bytes;
    depot_order(self, "01");
    depot_open_writer(self, "");
    return self;
}

static void catch_up(depot *self, depot_reader *reader)
{
    RIG_UNTIL (reader->next == self->written)
        if (!depot_read(self, reader, &err))
            fail_msg("%s", err.message);
}

static void await_trimmed(depot *self)
{
    RIG_UNTIL (depot_report(self, 0).bytes < 50000 && depot_are_equal(self, 0, 1))
        depot_turn(self);
}

static void a_log_is_kept_until_every_reader_has_acknowledged_it(void **state)
{
    depot *self = begin(state, 2, 0, false);
    depot_reader one = depot_reader_new("h/a/1", WEIR_TIME_MIN);
    one.acknowledges = true;
    for (int i = 0; i < 4; i++) {
        depot_fill(self, 300);
        catch_up(self, &one);
    }

    depot_reader other = depot_reader_new("h/b/1", WEIR_TIME_MIN);
    catch_up(self, &other);
    weir_line_close(&other.line);
    other = depot_reader_new("h/b/1", WEIR_TIME_MIN);
    other.acknowledges = true;
    catch_up(self, &other);
    await_trimmed(self);
    weir_line_close(&one.line);
    weir_line_close(&other.line);

    depot_order(self, "10");
    one = depot_reader_new("h/a/1", 10);
    RIG_UNTIL (!depot_read(self, &one, &err))
        continue;
    assert_contains(err.message, "no longer has");
    assert_contains(err.hint, "reset");
    weir_line_close(&one.line);
    one = depot_reader_new("h/a/1", WEIR_TIME_MIN);
    one.next = -1;
    catch_up(self, &one);
    weir_line_close(&one.line);
}

static void a_full_store_holds_up_its_writer_and_says_why(void **state)
{
    depot *self = begin(state, 1, LIMIT, false);
    depot_write(self, 10000);
    RIG_UNTIL (depot_report(self, 0).trouble)
        depot_turn(self);
    assert_contains(depot_report(self, 0).trouble, "store_size of 400 KB");
    assert_contains(depot_report(self, 0).trouble, "group \"h\"");
    for (int i = 0; i < 100; i++)
        depot_turn(self);
    assert_false(depot_is_acknowledged(self));
    assert_in_range(depot_report(self, 0).bytes, LIMIT * 7 / 8, LIMIT);

    depot_reader reader = depot_reader_new("h/a/1", WEIR_TIME_MIN);
    reader.acknowledges = true;
    catch_up(self, &reader);
    await_trimmed(self);
    weir_line_close(&reader.line);
}

static void a_lossy_log_drops_whole_instants_and_counts_them(void **state)
{
    depot *self = begin(state, 1, LIMIT, true);
    depot_fill(self, 5000);
    depot_reader reader = depot_reader_new("h/a/1", -1);
    catch_up(self, &reader);
    assert_true(reader.skipped > 0);
    assert_int_equal(depot_report(self, 0).dropped, reader.skipped);

    self->hosts[1].paused = true;
    depot_write(self, 1);
    catch_up(self, &reader);
    assert_false(depot_is_acknowledged(self));
    weir_line_close(&reader.line);
}

static void a_heartbeat_is_acknowledged_once_it_would_be_recovered(void **state)
{
    depot *self = begin(state, 1, 0, false);
    depot_fill(self, 1);
    assert_true(
        weir_outlet_push(self->writer.outlet, NULL, (weir_progress){99, WEIR_TIME_MAX}, &err));
    weir_outlet_urge(self->writer.outlet);
    RIG_UNTIL (weir_outlet_acknowledged(self->writer.outlet) == 99)
        depot_turn(self);
    depot_stop(self, 0);
    depot_order(self, "1");
    self->written = 300;
    depot_fill(self, 1); /* It would be refused if the log had less than it has let go of. */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEPOT_TEST(a_log_is_kept_until_every_reader_has_acknowledged_it),
        DEPOT_TEST(a_full_store_holds_up_its_writer_and_says_why),
        DEPOT_TEST(a_lossy_log_drops_whole_instants_and_counts_them),
        DEPOT_TEST(a_heartbeat_is_acknowledged_once_it_would_be_recovered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
