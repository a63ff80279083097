/* The time of a stream whose partitions join and leave. */
#include <inttypes.h>

#include "core/buffer.h"
#include "node/clocks/crowd.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

/* What comes out is written as `id@time`, and a reject as `!id`. */
typedef struct {
    weir_crowd *crowd;
    weir_buffer given, rejected;
    weir_progress progress;
    int64_t next_id;
} scene;

static void note_reject(void *context, const weir_reject *reject)
{
    weir_buffer_print(&((scene *)context)->rejected, "!%" PRIu64 " ", reject->line);
}

static void start(scene *self, weir_timing timing)
{
    *self = (scene){.progress = WEIR_PROGRESS_START, .next_id = 1};
    timing.mode = WEIR_TIMED_BY_COLUMN;
    self->crowd = weir_crowd_new(&timing, (weir_reject_handler){note_reject, self});
}

static void finish(scene *self)
{
    weir_crowd_destroy(&self->crowd);
    weir_buffer_free(&self->given);
    weir_buffer_free(&self->rejected);
}

static void publish(scene *self, uint64_t publisher, weir_time arrived, weir_time time)
{
    weir_crowd_hear(self->crowd, publisher, arrived, arrived);
    weir_records records = {.batch = tuples_make(self->next_id, &time, 1),
                            .lines = &(uint64_t){(uint64_t)self->next_id},
                            .texts = &(weir_text){"", 0}};
    self->next_id++;
    weir_crowd_admit(self->crowd, &records);
}

static void drain(scene *self)
{
    weir_progress progress;
    for (weir_batch *batch; weir_crowd_take(self->crowd, &batch, &progress);) {
        for (size_t row = 0; batch && row < batch->count; row++) {
            assert_true(batch->times[row] > self->progress.through);
            weir_buffer_print(&self->given, "%" PRId64 "@%" PRId64 " ", batch->columns[0].ints[row],
                              batch->times[row]);
        }
        weir_batch_release(&batch);
        assert_true(progress.through >= self->progress.through);
        self->progress = progress;
    }
}

static void expect(scene *self, const char *given, weir_time through)
{
    drain(self);
    assert_string_equal(weir_buffer_string(&self->given), given);
    assert_int_equal(self->progress.through, through);
    self->given.size = 0;
}

static void time_is_that_of_the_slowest_member(void **state)
{
    (void)state;
    scene s;
    start(&s, (weir_timing){0});
    weir_crowd_hear(s.crowd, 'a', 1, 1);
    publish(&s, 'b', 2, 10);
    publish(&s, 'b', 3, 30);
    expect(&s, "", WEIR_TIME_MIN);
    publish(&s, 'a', 4, 10);
    expect(&s, "", 9);
    weir_crowd_hear(s.crowd, 'a', 5, 5);
    weir_crowd_heartbeat(s.crowd, 20);
    expect(&s, "3@10 1@10 ", 20);
    weir_crowd_hear(s.crowd, 'a', 6, 6);
    weir_crowd_leave(s.crowd);
    expect(&s, "", 29);
    finish(&s);
}

static void time_stands_when_the_last_leaves(void **state)
{
    (void)state;
    scene s;
    start(&s, (weir_timing){.lateness_ns = 5});
    publish(&s, 'a', 1, 10);
    publish(&s, 'a', 2, 20);
    weir_crowd_hear(s.crowd, 'a', 3, 3);
    weir_crowd_leave(s.crowd);
    expect(&s, "1@10 ", 14);
    publish(&s, 'b', 4, 14);
    publish(&s, 'b', 5, 15);
    assert_string_equal(weir_buffer_string(&s.rejected), "!3 ");
    weir_crowd_end(s.crowd);
    expect(&s, "4@15 2@20 ", WEIR_TIME_MAX);
    assert_int_equal(s.progress.end, 20);
    assert_int_equal(weir_crowd_report(s.crowd).counts.late, 1);
    finish(&s);
}

static void idle_members_follow_and_then_time_runs_on(void **state)
{
    (void)state;
    scene s;
    start(&s, (weir_timing){.idle_ns = 100});
    publish(&s, 'a', 0, 10);
    publish(&s, 'b', 50, 40);
    weir_crowd_pass(s.crowd, 99);
    expect(&s, "", 9);
    weir_crowd_pass(s.crowd, 100);
    expect(&s, "1@10 ", 39);
    weir_crowd_pass(s.crowd, 157);
    expect(&s, "2@40 ", 46);
    publish(&s, 'a', 160, 49);
    publish(&s, 'a', 161, 50);
    expect(&s, "", 49);
    assert_string_equal(weir_buffer_string(&s.rejected), "!3 ");
    finish(&s);
}

/* With `ticks`, it is also told of time passing, and drained, at moments that those choose. */
static void play(scene *self, uint64_t seed, uint64_t *ticks)
{
    start(self, (weir_timing){.lateness_ns = (int64_t)tuples_roll(&seed, 3) * 20,
                              .adjust_late = tuples_roll(&seed, 2),
                              .idle_ns = (int64_t)tuples_roll(&seed, 3) * 30,
                              .max_jump_ns = (int64_t)tuples_roll(&seed, 2) * 70});
    weir_time arrived = 0;
    for (int deed = 0; deed < 300; deed++) {
        weir_time gap = 2 + (weir_time)tuples_roll(&seed, tuples_roll(&seed, 9) ? 10 : 150);
        if (ticks && tuples_roll(ticks, 2))
            weir_crowd_pass(self->crowd, arrived + (weir_time)tuples_roll(ticks, (uint64_t)gap));
        if (ticks && tuples_roll(ticks, 2))
            drain(self);
        arrived += gap;
        uint64_t publisher = tuples_roll(&seed, 4), kind = tuples_roll(&seed, 10);
        weir_time time = arrived + (weir_time)tuples_roll(&seed, 80);
        if (kind > 1) {
            publish(self, publisher, arrived, time / 8 * 8);
            continue;
        }
        weir_crowd_hear(self->crowd, publisher, arrived, arrived);
        if (kind == 0)
            weir_crowd_leave(self->crowd);
        else
            weir_crowd_heartbeat(self->crowd, arrived);
    }
    weir_crowd_end(self->crowd);
    drain(self);
}

static void a_replay_gives_the_same_whenever_heartbeats_fell(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        scene live, replayed;
        play(&live, seed, &(uint64_t){~seed});
        play(&replayed, seed, NULL);
        assert_true(live.given.size > 0);
        assert_string_equal(weir_buffer_string(&live.given), weir_buffer_string(&replayed.given));
        assert_string_equal(weir_buffer_string(&live.rejected),
                            weir_buffer_string(&replayed.rejected));
        assert_int_equal(live.progress.end, replayed.progress.end);
        finish(&live);
        finish(&replayed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_is_that_of_the_slowest_member),
        cmocka_unit_test(time_stands_when_the_last_leaves),
        cmocka_unit_test(idle_members_follow_and_then_time_runs_on),
        cmocka_unit_test(a_replay_gives_the_same_whenever_heartbeats_fell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
