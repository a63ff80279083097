/* Any bytes, as the messages of a slot, each after one byte that gives its size. Whatever comes,
 * the change stream is well-formed, and the position reads back as it was written. */
#include <string.h>

#include "node/replication/decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void begin(void *open, weir_time time)
{
    (void)time;
    WEIR_ASSERT(!*(bool *)open);
    *(bool *)open = true;
}

static void commit(void *open)
{
    WEIR_ASSERT(*(bool *)open);
    *(bool *)open = false;
}

static void check_width(weir_text row, size_t width)
{
    size_t fields = 0;
    WEIR_ASSERT(!row.bytes || !memchr(row.bytes, '\n', row.size));
    for (; row.bytes; fields++)
        weir_row_next(&row);
    WEIR_ASSERT(fields == 0 || fields == width);
}

static void give(void *open, const weir_track_change *change)
{
    size_t width = change->track->columns.count;
    WEIR_ASSERT(*(bool *)open);
    check_width(change->new_row, change->op == WEIR_CHANGE_DESCRIBE ? 4 * width : width);
    check_width(change->old_row, width);
}

static bool sift(void *context, const weir_track *track, const weir_pg_relation *relation,
                 weir_pg_tuple row, bool *inside, weir_error *err)
{
    (void)context, (void)track, (void)err;
    WEIR_ASSERT(row.count == relation->columns.count);
    *inside = row.values[0].text.size % 2;
    return true;
}

static bool look_up(void *context, const weir_track *track, weir_track_column *column, bool *known,
                    weir_error *err)
{
    (void)context, (void)track, (void)err;
    column->shape.type = "text";
    *known &= column->modifier != 0;
    return true;
}

static bool look_at_partition(void *context, weir_track *track, uint32_t partition, weir_error *err)
{
    (void)context, (void)err;
    WEIR_ASSERT(partition != track->relation);
    return true;
}

static void add_track(weir_arena *arena, weir_capture_position *position, weir_life life,
                      bool sifts)
{
    static const weir_subscription_spec spec = {"s", .operations = WEIR_TAKES_ALL};
    weir_track *track = WEIR_NEW(arena, weir_track, 1);
    *track = (weir_track){"s",           "p",
                          "t",           1,
                          .life = life,  .sifts = sifts,
                          .spec = &spec, .goal = {WEIR_PHASE_DISTRIBUTING, true},
                          .name = "p.t"};
    WEIR_PUSH(arena, track->columns,
              (weir_track_column){{"k", "text", true, NULL}, 25, .modifier = -1});
    WEIR_PUSH(arena, track->columns,
              (weir_track_column){{"v", "text", false, NULL}, 25, .modifier = -1});
    WEIR_PUSH(arena, position->tracks, track);
}

static void check_round_trip(weir_arena *arena, const weir_capture_position *position)
{
    weir_buffer first = {0}, second = {0};
    weir_capture_position again;
    weir_error err;
    weir_capture_position_encode(position, &first);
    WEIR_ASSERT(
        weir_capture_position_decode(arena, (weir_text){first.bytes, first.size}, &again, &err));
    weir_capture_position_encode(&again, &second);
    WEIR_ASSERT(first.size == second.size && memcmp(first.bytes, second.bytes, first.size) == 0);
    weir_buffer_free(&first);
    weir_buffer_free(&second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    weir_arena *arena = weir_arena_new();
    weir_capture_position position = {0};
    weir_error err;
    bool open = false;
    add_track(arena, &position, (weir_life){.phase = WEIR_PHASE_DISTRIBUTING}, false);
    add_track(
        arena, &position,
        (weir_life){WEIR_PHASE_CATCHING_UP, .last_marker = 50, .loaded = true, .blurred = true},
        true);
    weir_change_decoder *decoder = weir_change_decoder_new(
        &position, arena,
        (weir_change_host){&open, begin, give, commit, sift, look_up, look_at_partition});
    for (size_t at = 0, length; at < size; at += length) {
        weir_pg_message message;
        length = WEIR_MIN(data[at], size - at - 1);
        at++;
        if (weir_pgoutput_parse(arena, (weir_text){(const char *)data + at, length}, &message,
                                &err) &&
            !weir_change_decoder_take(decoder, &message, &err))
            break;
        WEIR_ASSERT(open == position.open);
    }
    check_round_trip(arena, &position);
    weir_capture_position_decode(arena, (weir_text){(const char *)data, size},
                                 &(weir_capture_position){0}, &err);
    weir_shape_decode(arena, (weir_text){(const char *)data, size}, &(weir_shape){0}, &err);
    weir_subscriptions_decode(arena, weir_arena_text(arena, data, size),
                              &(weir_subscription_specs){0}, &err);
    weir_change_decoder_destroy(&decoder);
    weir_arena_destroy(&arena);
    return 0;
}
