/* Checkpoints as diary entries, places in an input, and playing an input's episodes again. */
#include <inttypes.h>

#include "core/text.h"
#include "node/checkpoint/archive.h"
#include "node/checkpoint/bytes.h"
#include "node/checkpoint/places.h"
#include "node/worker/sources/timekeeper.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

#define BYTES(literal) ((weir_text){literal, sizeof(literal) - 1})

static void add_checkpoint(weir_archive *archive, int64_t number, int64_t parent, size_t depth)
{
    weir_buffer entry = {0};
    weir_archive_begin_checkpoint(&entry, parent, (weir_keepsakes){0});
    weir_buffer_print(&entry, "%" PRId64, number);
    weir_archive_end_checkpoint(&entry, depth);
    assert_true(weir_archive_add(archive, number, weir_bytes_of(&entry), &(weir_error){0}));
    weir_buffer_free(&entry);
}

static void add_mark(weir_archive *archive, int64_t number, int64_t checkpoint)
{
    weir_buffer entry = {0};
    weir_archive_put_mark(&entry, checkpoint);
    assert_true(weir_archive_add(archive, number, weir_bytes_of(&entry), &(weir_error){0}));
    weir_buffer_free(&entry);
}

static void only_a_marked_checkpoint_counts(void **state)
{
    (void)state;
    weir_archive *archive = weir_archive_new();
    weir_checkpoint chosen;
    weir_error err;
    add_checkpoint(archive, 1, 0, 1);
    assert_true(weir_archive_choose(archive, false, &chosen, &err));
    assert_int_equal(chosen.count, 0);

    add_mark(archive, 2, 1);
    add_checkpoint(archive, 3, 1, 2); /* A crash leaves this one behind. */
    add_checkpoint(archive, 4, 1, 2);
    add_checkpoint(archive, 5, 4, 3);
    add_checkpoint(archive, 6, 5, 2);
    add_mark(archive, 7, 5);
    assert_true(weir_archive_choose(archive, false, &chosen, &err));
    assert_int_equal(chosen.count, 3);
    assert_memory_equal(chosen.numbers, ((int64_t[]){1, 4, 5}), 3 * sizeof(int64_t));
    assert_string_equal(chosen.snapshots[1].bytes, "4");

    add_checkpoint(archive, 9, 8, 2);
    add_mark(archive, 10, 9);
    assert_false(weir_archive_choose(archive, false, &chosen, &err));
    assert_contains(err.message, "some of checkpoint 9 is missing");
    weir_archive_destroy(&archive);
}

static void stored_checkpoints_open(void **state)
{
    (void)state;
    weir_text checkpoint = BYTES("\x01\x00\x00\x01\xa3who\x02hisnapshot\x01\0\0\0\0\0\0\0");
    weir_archive *archive = weir_archive_new();
    weir_checkpoint chosen;
    weir_error err;
    assert_true(weir_archive_add(archive, 7, checkpoint, &err));
    assert_true(weir_archive_add(archive, 8, BYTES("\x01\x01\x07"), &err));
    assert_true(weir_archive_choose(archive, false, &chosen, &err));
    assert_string_equal(chosen.keepsakes.items[0].name, "who");
    assert_string_equal(chosen.keepsakes.items[0].bytes.bytes, "hi");
    assert_string_equal(chosen.snapshots[0].bytes, "snapshot");

    for (size_t size = 0; size < 18; size++)
        assert_false(weir_archive_add(archive, 9, (weir_text){checkpoint.bytes, size}, &err));
    assert_false(weir_archive_add(archive, 9, BYTES("\x02\x01\x07"), &err));
    assert_contains(err.message, "later version");
    weir_archive_destroy(&archive);
}

static void places_never_pass_a_waiting_tuple(void **state)
{
    (void)state;
    uint64_t seed = 1;
    weir_places places = {0};
    weir_time reach = 0, through = 0;
    weir_wire_put_signed(weir_places_add(&places, WEIR_TIME_MIN), 0);
    for (int step = 0; step < 20000; step++) {
        reach += (weir_time)tuples_roll(&seed, 4);
        weir_wire_put_signed(weir_places_add(&places, reach), reach);
        if (tuples_roll(&seed, 300) != 0)
            continue;
        through = WEIR_MAX(through, reach - 2000);
        weir_wire found = weir_bytes_open(weir_places_find(&places, through));
        assert_in_range(weir_wire_get_signed(&found), WEIR_MAX(through - 400, 0), through);
    }
    weir_places_free(&places);
}

/* A timekeeper, and all that it has given, as text. */
typedef struct {
    weir_timekeeper *keeper;
    weir_buffer given;
    weir_time after, through, end;
} player;

static void ignore_reject(void *context, size_t tap, const char *source, const weir_reject *reject)
{
    (void)context, (void)tap, (void)source, (void)reject;
}

static player start_player(const weir_input *input, bool transactional, weir_time after)
{
    static const uint32_t fields[] = {0};
    static const size_t places[] = {0};
    static weir_port port = {.fields = fields};
    port.schema = (weir_schema){tuples_schema.fields, 1};
    weir_timekeeper_setup setup = {input, &port, places,        1,   transactional,
                                   0,     1,     ignore_reject, NULL};
    return (player){weir_timekeeper_new(&setup), {0}, after, WEIR_TIME_MIN, 0};
}

static void drain(player *self)
{
    weir_progress progress;
    for (weir_batch *batch; weir_timekeeper_take(self->keeper, &batch, &progress);) {
        for (size_t row = 0; batch && row < batch->count; row++) {
            assert_true(batch->times[row] > self->through);
            if (batch->times[row] > self->after)
                weir_buffer_print(&self->given, "%" PRId64 "@%" PRId64 " ",
                                  batch->columns[0].ints[row], batch->times[row]);
        }
        assert_true(progress.through >= self->through);
        self->through = progress.through;
        self->end = progress.end;
        weir_batch_release(&batch);
    }
}

static weir_scene make_scene(uint64_t *seed, weir_time at, int64_t id)
{
    static const weir_scene_kind kinds[] = {
        WEIR_SCENE_RECORDS, WEIR_SCENE_RECORDS,   WEIR_SCENE_RECORDS, WEIR_SCENE_RECORDS,
        WEIR_SCENE_JOIN,    WEIR_SCENE_HEARTBEAT, WEIR_SCENE_LEAVE,   WEIR_SCENE_BEGIN,
        WEIR_SCENE_COMMIT,  WEIR_SCENE_OPENED,    WEIR_SCENE_BEGUN};
    static const weir_text text = {"text", 4};
    static const uint64_t line = 1;
    weir_scene scene = {.kind = kinds[tuples_roll(seed, WEIR_LENGTH(kinds))], .text = text};
    scene.partition = (uint32_t)tuples_roll(seed, 3);
    scene.time = at - (weir_time)tuples_roll(seed, 60);
    if (scene.kind == WEIR_SCENE_RECORDS)
        scene.records = (weir_records){
            .batch = tuples_make(id, &scene.time, 1), .lines = &line, .texts = &text};
    return scene;
}

static void play(player *self, const weir_buffer *stored)
{
    weir_episode *episode =
        weir_episode_decode(weir_bytes_of(stored), &tuples_schema, 1, &(weir_error){0});
    assert_non_null(episode);
    weir_timekeeper_play(self->keeper, episode);
    weir_episode_destroy(&episode);
    drain(self);
}

enum { EPISODES = 60, EPISODE_GAP = 20 };

static void write_episodes(uint64_t *seed, weir_buffer *stored)
{
    for (int64_t i = 0; i < EPISODES; i++) {
        weir_episode *episode = weir_episode_new();
        episode->at = 1000 + i * EPISODE_GAP;
        episode->ceiling = episode->at + EPISODE_GAP;
        for (int64_t n = (int64_t)tuples_roll(seed, 4); n > 0; n--)
            weir_episode_add(episode, make_scene(seed, episode->at, 4 * i + n));
        if (i == EPISODES - 1)
            weir_episode_add(episode, (weir_scene){.kind = WEIR_SCENE_END});
        weir_episode_encode(episode, &stored[i]);
        weir_episode_destroy(&episode);
    }
}

/* One player hears time pass between episodes, and is checkpointed at some point. Another resumes
 * from that with no ticks at all, and must give the same from there on. */
static void replay_one(uint64_t seed, const weir_input *input, bool transactional)
{
    weir_buffer stored[EPISODES] = {0};
    write_episodes(&seed, stored);
    size_t checkpoint = tuples_roll(&seed, EPISODES - 1);
    player first = start_player(input, transactional, WEIR_TIME_MAX),
           second = start_player(input, transactional, 0);
    weir_places places = {0};
    weir_buffer *place = weir_places_add(&places, WEIR_TIME_MIN);
    weir_wire_put_unsigned(place, 0);
    weir_timekeeper_save(first.keeper, place);
    size_t resume_at = 0;
    for (size_t i = 0; i < EPISODES; i++) {
        play(&first, &stored[i]);
        if (i + 1 == EPISODES)
            break;
        place = weir_places_add(&places, weir_timekeeper_report(first.keeper).reach);
        weir_wire_put_unsigned(place, i + 1);
        weir_timekeeper_save(first.keeper, place);
        if (!transactional)
            weir_timekeeper_pass(
                first.keeper,
                1000 + (weir_time)(i * EPISODE_GAP + tuples_roll(&seed, EPISODE_GAP - 1)));
        drain(&first);
        if (i != checkpoint)
            continue;
        /* The tuples of the open instant that it has given come again, so neither counts them. */
        weir_wire in = weir_bytes_open(weir_places_find(&places, first.through));
        first.after = second.after =
            WEIR_MAX(first.through, transactional ? weir_timekeeper_report(first.keeper).reach : 0);
        resume_at = weir_wire_get_unsigned(&in, EPISODES);
        weir_timekeeper_restore(second.keeper, &in);
        assert_null(in.fault);
    }
    for (size_t i = resume_at; i < EPISODES; i++)
        play(&second, &stored[i]);
    assert_string_equal(weir_buffer_string(&second.given), weir_buffer_string(&first.given));
    assert_true(first.through == WEIR_TIME_MAX && second.through == WEIR_TIME_MAX &&
                first.end == second.end);
    for (size_t i = 0; i < EPISODES; i++)
        weir_buffer_free(&stored[i]);
    weir_places_free(&places);
    weir_timekeeper_destroy(&first.keeper);
    weir_timekeeper_destroy(&second.keeper);
    weir_buffer_free(&first.given);
    weir_buffer_free(&second.given);
}

static void episodes_play_the_same_again(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 600; seed++) {
        weir_input input = {.schema = tuples_schema};
        if (seed % 4 > 1)
            input.timing = (weir_timing){.mode = WEIR_TIMED_BY_COLUMN,
                                         .lateness_ns = 30,
                                         .adjust_late = seed % 8 > 3,
                                         .idle_ns = seed % 2 ? 50 : 0};
        replay_one(seed, &input, seed % 4 == 1);
    }
}

static void a_stored_episode_opens(void **state)
{
    (void)state;
    weir_text stored = BYTES("\x01\x05\x06"
                             "\x00\x00\x03\x00\x01x"
                             "\x01\x00\x03\x00\x00\x00\x01\x09\xa3why\x02no");
    weir_error err;
    weir_episode *episode = weir_episode_decode(stored, &tuples_schema, 1, &err);
    assert_non_null(episode);
    assert_true(episode->at == 5 && episode->ceiling == 6 && episode->scenes.count == 2);
    assert_string_equal(episode->scenes.items[0].text.bytes, "x");
    const weir_records *records = &episode->scenes.items[1].records;
    assert_true(records->batch->count == 0 && records->rejects[0].line == 9);
    assert_string_equal(records->rejects[0].reason, "why");
    weir_episode_destroy(&episode);
    stored.size--;
    assert_null(weir_episode_decode(stored, &tuples_schema, 1, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_marked_checkpoint_counts),
        cmocka_unit_test(stored_checkpoints_open),
        cmocka_unit_test(places_never_pass_a_waiting_tuple),
        cmocka_unit_test(episodes_play_the_same_again),
        cmocka_unit_test(a_stored_episode_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
