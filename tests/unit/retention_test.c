/* What a log keeps, and what a full store does. */
#include "cascade/client/diary.h"
#include "cascade/deed.h"
#include "tests/lib/depot.h"
#include "tests/lib/tuples.h"

static weir_error err;

enum { LIMIT = 200 << 10 };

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
    for (int i = 0; i < 2; i++) {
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

static void write_diary(depot *self)
{
    static const char entry[LIMIT / 2];
    weir_diary *diary = weir_diary_new(self->transport, &(weir_diary_options){"g.#a", 1, 1, false});
    assert_true(weir_diary_locate(diary, self->hosts[0].address, &err));
    for (int64_t number = 1; number <= 3; number++) {
        RIG_UNTIL (weir_diary_is_open(diary) && weir_diary_durable(diary) == number - 1) {
            assert_true(weir_diary_move(diary, &(bool){false}, &err));
            depot_turn(self);
        }
        weir_diary_append(diary, (weir_text){entry, sizeof entry});
    }
    weir_diary_destroy(&diary);
}

static void a_full_store_holds_up_its_writer_and_says_why(void **state)
{
    depot *self = begin(state, 1, LIMIT, false);
    depot_write(self, 2000);
    RIG_UNTIL (depot_report(self, 0).trouble)
        depot_turn(self);
    assert_contains(depot_report(self, 0).trouble, "store_size of 200 KB");
    assert_contains(depot_report(self, 0).trouble, "group \"h\"");
    for (int i = 0; i < 100; i++)
        depot_turn(self);
    assert_false(depot_is_acknowledged(self));
    assert_in_range(depot_report(self, 0).bytes, LIMIT * 7 / 8, LIMIT);
    write_diary(self);

    depot_reader reader = depot_reader_new("h/a/1", WEIR_TIME_MIN);
    reader.acknowledges = true;
    catch_up(self, &reader);
    RIG_UNTIL (depot_is_acknowledged(self))
        depot_turn(self);
    weir_line_close(&reader.line);
}

typedef struct {
    uint64_t id;
    weir_channel *channel;
    bool greeted;
    int64_t sent, acknowledged;
    const char *text;
} publisher;

static void connected(void *context, weir_channel *channel)
{
    const publisher *self = context;
    weir_greeting own = {WEIR_ROLE_PUBLISH, .stream = "g.in", .epoch = self->id,
                         .text = self->text};
    weir_channel_send(channel, &(weir_frame){WEIR_FRAME_GREETING, .greeting = own});
}

static bool received(void *context, weir_channel *channel, const weir_frame *frame, weir_error *why)
{
    (void)channel, (void)why;
    publisher *self = context;
    self->greeted = true;
    if (frame->kind == WEIR_FRAME_CREDIT)
        self->acknowledged = frame->credit.acknowledged;
    return true;
}

static void lost(void *context, weir_channel *channel, const weir_error *why, bool final)
{
    (void)channel, (void)why;
    assert_false(final || ((publisher *)context)->greeted);
}

enum { TUPLES_A_DEED = 50 };

static int first_host(const depot *self)
{
    return self->holders[0] - '0';
}

static void send_deed(depot *self, publisher *one)
{
    static const weir_channel_handler handler = {connected, received, lost};
    static const weir_time times[TUPLES_A_DEED];
    if (!one->channel)
        one->channel = weir_transport_dial(self->transport, self->hosts[first_host(self)].address,
                                           &handler, one, &err);
    RIG_UNTIL (one->greeted)
        depot_turn(self);
    weir_batch *tuples = tuples_make(one->sent * TUPLES_A_DEED, times, TUPLES_A_DEED);
    weir_frame deed = {WEIR_FRAME_DEED, .deed = {WEIR_DEED_RECORDS, ++one->sent, .batch = tuples}};
    weir_channel_send(one->channel, &deed);
    weir_frame_release(&deed);
}

/* Returns whether a few tuples were acknowledged within some turns. */
static bool publish(depot *self, publisher *one, int64_t turns)
{
    send_deed(self, one);
    RIG_UNTIL (one->acknowledged == one->sent ||
               (depot_report(self, first_host(self)).trouble && turns-- == 0))
        depot_turn(self);
    return one->acknowledged == one->sent;
}

/* The group that `g.in` is published to, which makes the log. */
static weir_line open_published(depot *self, uint64_t credit_bytes)
{
    weir_line_close(&self->writer);
    weir_arena *arena = weir_arena_new();
    weir_greeting own = {.stream = "g.in",
                         .incarnation = 1,
                         .after = WEIR_TIME_MIN,
                         .credit_bytes = credit_bytes,
                         .has_schema = true,
                         .schema = weir_deed_schema(arena, &tuples_schema),
                         .text = WEIR_STORE_PUBLISHED};
    weir_line group = {.inlet = weir_inlet_new(&own)};
    weir_arena_destroy(&arena);
    return group;
}

static void a_publisher_that_is_behind_has_a_reserve(void **state)
{
    depot *self = begin(state, 1, LIMIT, false);
    weir_line group = open_published(self, 1);
    assert_true(weir_line_dial(&group, self->transport, self->hosts[0].address, &err));
    publisher ahead = {.id = 1}, behind = {.id = 2};
    assert_true(publish(self, &behind, INT64_MAX));
    RIG_UNTIL (!publish(self, &ahead, 300))
        continue;
    assert_in_range(depot_report(self, 0).bytes, LIMIT * 7 / 8, LIMIT);
    assert_true(publish(self, &behind, INT64_MAX));
    weir_channel_close(&ahead.channel);
    weir_channel_close(&behind.channel);
    weir_line_close(&group);
}

/* Reads on until that many tuples have come, each of them once and in order. */
static void read_published(depot *self, weir_line *group, int64_t *next, int64_t count)
{
    assert_true(
        weir_line_dial(group, self->transport, self->hosts[first_host(self)].address, &err));
    RIG_UNTIL (*next == count) {
        depot_turn(self);
        weir_batch *rows;
        for (; weir_inlet_take(group->inlet, &rows, &(weir_progress){0}); weir_batch_release(&rows))
            for (size_t row = 0; rows && row < rows->count; row++)
                assert_int_equal(rows->columns[0].ints[row], (*next)++);
    }
}

static void what_was_read_and_then_lost_is_not_published_again(void **state)
{
    depot *self = begin(state, 1, 0, true);
    weir_line group = open_published(self, 1 << 20);
    int64_t next = 0;
    read_published(self, &group, &next, 0);
    publisher one = {.id = 1, .text = WEIR_STORE_SENT "0"};
    assert_true(publish(self, &one, INT64_MAX));
    depot_stop(self, 1);
    send_deed(self, &one);
    read_published(self, &group, &next, 2 * TUPLES_A_DEED);
    assert_int_equal(one.acknowledged, 1);

    weir_channel_close(&one.channel);
    depot_stop(self, 0);
    depot_start(self, 1);
    depot_order(self, "1");
    one = (publisher){.id = 1, .sent = 1, .text = WEIR_STORE_SENT "2"};
    assert_true(publish(self, &one, INT64_MAX));
    assert_true(publish(self, &one, INT64_MAX));
    read_published(self, &group, &next, 3 * TUPLES_A_DEED);
    assert_int_equal(depot_report(self, 1).dropped, TUPLES_A_DEED);
    weir_channel_close(&one.channel);
    weir_line_close(&group);
}

static void a_lossy_log_drops_whole_instants_and_counts_them(void **state)
{
    depot *self = begin(state, 1, LIMIT, true);
    depot_fill(self, 2000);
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
        DEPOT_TEST(a_publisher_that_is_behind_has_a_reserve),
        DEPOT_TEST(what_was_read_and_then_lost_is_not_published_again),
        DEPOT_TEST(a_lossy_log_drops_whole_instants_and_counts_them),
        DEPOT_TEST(a_heartbeat_is_acknowledged_once_it_would_be_recovered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
