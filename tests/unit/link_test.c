/* Outlets and inlets, by hand and then on a simulated network. */
#include <inttypes.h>
#include <stdlib.h>

#include "cascade/link/inlet.h"
#include "cascade/link/outlet.h"
#include "cascade/link/parcels.h"
#include "core/disk.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

static weir_error err;

static weir_greeting greeting(uint64_t credit_bytes)
{
    return (weir_greeting){.stream = "s",
                           .epoch = 5,
                           .incarnation = 7,
                           .after = WEIR_TIME_MIN,
                           .credit_bytes = credit_bytes,
                           .has_schema = true,
                           .schema = tuples_schema};
}

typedef struct {
    weir_outlet *outlet;
    weir_inlet *inlet;
} pair;

/* Delivers all that is due, and returns how many data frames that was. */
static size_t settle(pair link)
{
    size_t frames = 0;
    weir_frame frame;
    for (bool moved = true; moved;) {
        for (moved = false; weir_inlet_next(link.inlet, &frame); moved = true)
            assert_true(weir_outlet_receive(link.outlet, &frame, &err));
        for (; weir_outlet_next(link.outlet, &frame); moved = true) {
            assert_true(weir_inlet_receive(link.inlet, &frame, &err));
            frames += frame.kind == WEIR_FRAME_DATA;
        }
    }
    return frames;
}

static pair join(uint64_t credit_bytes)
{
    weir_greeting both = greeting(credit_bytes);
    pair link = {weir_outlet_new(&both), weir_inlet_new(&both)};
    weir_inlet_connect(link.inlet);
    settle(link);
    return link;
}

static void part(pair link)
{
    weir_outlet_destroy(&link.outlet);
    weir_inlet_destroy(&link.inlet);
}

static weir_progress through(weir_time time)
{
    return (weir_progress){time, WEIR_TIME_MAX};
}

static void push_one(pair link, weir_time time, weir_time closed)
{
    weir_batch *batch = tuples_make(1, &time, 1);
    assert_true(weir_outlet_push(link.outlet, batch, through(closed), &err));
    weir_batch_release(&batch);
}

static size_t drain(pair link, weir_progress *progress)
{
    size_t rows = 0;
    for (weir_batch *batch; weir_inlet_take(link.inlet, &batch, progress);) {
        rows += batch ? batch->count : 0;
        weir_batch_release(&batch);
    }
    return rows;
}

static void small_batches_and_heartbeats_share_a_frame(void **state)
{
    (void)state;
    pair link = join(WEIR_LINK_CREDIT_BYTES);
    for (weir_time time = 1; time <= 100; time++)
        push_one(link, time, time);
    assert_true(weir_outlet_push(link.outlet, NULL, through(200), &err));
    assert_int_equal(settle(link), 0);
    weir_outlet_flush(link.outlet);
    assert_int_equal(settle(link), 1);
    weir_progress progress;
    assert_int_equal(drain(link, &progress), 100);
    assert_int_equal(progress.through, 200);
    part(link);
}

/* Any other may be a client that was built before there was packing. */
static void only_a_receiver_in_bulk_has_large_packed_frames(void **state)
{
    (void)state;
    for (int in_bulk = 0; in_bulk < 2; in_bulk++) {
        weir_greeting both = greeting(WEIR_LINK_CREDIT_BYTES);
        both.text = in_bulk ? WEIR_IN_BULK : NULL;
        pair link = {weir_outlet_new(&both), weir_inlet_new(&both)};
        weir_inlet_connect(link.inlet);
        settle(link);
        weir_frame frame;
        for (weir_time time = 1; !weir_outlet_next(link.outlet, &frame); time++)
            push_one(link, time, time);
        assert_int_equal(frame.data.packed, in_bulk);
        assert_int_equal(weir_frame_cost(frame.data.batch) > WEIR_GOOD_FRAME_BYTES, in_bulk);
        part(link);
    }
}

static void heartbeats_need_no_credit(void **state)
{
    (void)state;
    pair link = join(1);
    push_one(link, 1, 1);
    weir_outlet_flush(link.outlet);
    assert_int_equal(settle(link), 1);
    assert_false(weir_outlet_has_room(link.outlet));
    assert_true(weir_outlet_push(link.outlet, NULL, (weir_progress){WEIR_TIME_MAX, 9}, &err));
    weir_outlet_flush(link.outlet);
    assert_int_equal(settle(link), 1);
    weir_progress progress;
    assert_int_equal(drain(link, &progress), 1);
    assert_true(progress.through == WEIR_TIME_MAX && progress.end == 9);
    settle(link);
    assert_true(weir_outlet_has_room(link.outlet));
    part(link);
}

static void half_an_instant_is_held_back_and_sent_again(void **state)
{
    (void)state;
    pair link = join(1);
    weir_progress progress;
    for (int i = 0; i < 3; i++) {
        push_one(link, 10, 9);
        weir_outlet_flush(link.outlet);
        settle(link);
        assert_int_equal(drain(link, &progress), 0);
    }
    weir_inlet_connect(link.inlet);
    push_one(link, 10, 10);
    weir_outlet_flush(link.outlet);
    assert_int_equal(settle(link), 4);
    assert_int_equal(drain(link, &progress), 4);
    assert_int_equal(progress.through, 10);
    part(link);
}

static void signals_follow_the_data(void **state)
{
    (void)state;
    pair link = join(1);
    weir_progress progress;
    for (weir_time time = 1; time <= 2; time++) {
        push_one(link, time, time);
        weir_outlet_flush(link.outlet);
    }
    weir_outlet_urge(link.outlet);
    weir_outlet_halt(link.outlet, 9);
    for (int row = 0; row < 2; row++) {
        settle(link);
        assert_false(weir_inlet_halted(link.inlet) || weir_inlet_take_urge(link.inlet));
        assert_int_equal(drain(link, &progress), 1);
    }
    assert_int_equal(weir_inlet_halted(link.inlet), 9);
    assert_true(weir_inlet_take_urge(link.inlet));
    assert_false(weir_inlet_take_urge(link.inlet));

    weir_inlet_connect(link.inlet);
    assert_int_equal(weir_inlet_halted(link.inlet), 0);
    settle(link);
    assert_int_equal(weir_inlet_halted(link.inlet), 9);
    weir_outlet_halt(link.outlet, 0);
    settle(link);
    assert_int_equal(weir_inlet_halted(link.inlet), 0);
    part(link);
}

/* Both ends start from checkpoints, and the receiver's is never the earlier. */
static pair restore(weir_time sender_at, weir_time receiver_at)
{
    weir_greeting both = greeting(1000);
    both.after = sender_at;
    pair link = {.outlet = weir_outlet_new(&both)};
    both.after = receiver_at;
    link.inlet = weir_inlet_new(&both);
    weir_inlet_acknowledge(link.inlet, receiver_at);
    assert_false(weir_outlet_is_level(link.outlet));
    weir_inlet_connect(link.inlet);
    settle(link);
    assert_true(weir_outlet_acknowledged(link.outlet) == receiver_at);
    assert_int_equal(weir_outlet_is_level(link.outlet), sender_at == receiver_at);
    return link;
}

static void restored_ends_carry_on(void **state)
{
    (void)state;
    part(restore(WEIR_TIME_MAX, WEIR_TIME_MAX));
    part(restore(5, WEIR_TIME_MAX));
    pair link = restore(5, 7);
    for (weir_time time = 6; time <= 8; time++) {
        push_one(link, time, time);
        assert_int_equal(weir_outlet_is_level(link.outlet), time >= 7);
    }
    weir_outlet_flush(link.outlet);
    settle(link);
    assert_int_equal(drain(link, &(weir_progress){0}), 1);
    part(link);
}

static void heartbeats_are_acknowledged_at_once(void **state)
{
    (void)state;
    pair link = join(WEIR_LINK_CREDIT_BYTES);
    for (weir_time time = 1; time <= 3; time++) {
        assert_true(weir_outlet_push(link.outlet, NULL, through(time), &err));
        weir_outlet_flush(link.outlet);
        settle(link);
        drain(link, &(weir_progress){0});
        weir_inlet_acknowledge(link.inlet, time);
        if (time == 3) {
            assert_true(weir_inlet_next(link.inlet, &(weir_frame){0})); /* and it is lost */
            weir_inlet_connect(link.inlet);
        }
        settle(link);
        assert_int_equal(weir_outlet_acknowledged(link.outlet), time);
    }
    part(link);
}

enum { BULK_ROWS = 4000, BULK_BATCHES = 100 };

static void push_bulk(pair link, int64_t number, weir_time time, weir_time closed)
{
    weir_time times[BULK_ROWS];
    for (size_t row = 0; row < BULK_ROWS; row++)
        times[row] = time;
    weir_batch *batch = tuples_make(number * BULK_ROWS, times, BULK_ROWS);
    assert_true(weir_outlet_push(link.outlet, batch, through(closed), &err));
    weir_batch_release(&batch);
    settle(link);
}

static int64_t drain_bulk(pair link, int64_t next_id)
{
    for (weir_batch *batch; weir_inlet_take(link.inlet, &batch, &(weir_progress){0});) {
        assert_true(!batch || (tuples_intact(batch) && batch->columns[0].ints[0] == next_id));
        next_id += batch ? (int64_t)batch->count : 0;
        weir_batch_release(&batch);
        settle(link);
    }
    return next_id;
}

static size_t open_files(void)
{
    weir_arena *arena = weir_arena_new();
    weir_strings names = {0};
    assert_true(weir_disk_list("/proc/self/fd", arena, &names, &err));
    weir_arena_destroy(&arena);
    return names.count;
}

static void a_large_instant_spills_at_both_ends_until_it_is_acknowledged(void **state)
{
    (void)state;
    weir_parcels_set_budget(1 << 20);
    size_t before = open_files();
    pair link = join(WEIR_LINK_CREDIT_BYTES);
    for (int64_t i = 0; i < BULK_BATCHES; i++) {
        assert_true(weir_outlet_has_room(link.outlet));
        push_bulk(link, i, 1, i == BULK_BATCHES - 1);
    }
    size_t at_both = open_files();
    assert_int_equal(drain_bulk(link, 0), BULK_BATCHES * BULK_ROWS);
    assert_in_range(open_files(), before + 1, at_both - 1);

    weir_greeting afresh = greeting(WEIR_LINK_CREDIT_BYTES);
    weir_inlet_destroy(&link.inlet);
    link.inlet = weir_inlet_new(&afresh);
    weir_inlet_connect(link.inlet);
    settle(link);
    assert_int_equal(drain_bulk(link, 0), BULK_BATCHES * BULK_ROWS);
    assert_true(weir_outlet_kept(link.outlet) > (size_t)BULK_BATCHES * BULK_ROWS * 32);
    weir_inlet_acknowledge(link.inlet, 1);
    settle(link);
    assert_int_equal(weir_outlet_kept(link.outlet), 0);
    assert_int_equal(open_files(), before);
    part(link);
    weir_parcels_set_budget(0);
}

static void one_instant_does_not_take_the_whole_budget(void **state)
{
    (void)state;
    weir_parcels_set_budget(512 << 20);
    size_t before = open_files();
    pair link = join(WEIR_LINK_CREDIT_BYTES);
    int64_t count = 2 * (int64_t)BULK_BATCHES;
    for (int64_t i = 0; i < count; i++)
        push_bulk(link, i, 1, i == count - 1);
    assert_true(open_files() >= before + 2);
    assert_int_equal(drain_bulk(link, 0), count * BULK_ROWS);
    part(link);
    weir_parcels_set_budget(0);
}

static void with_no_disk_a_sender_waits_for_acknowledgements(void **state)
{
    (void)state;
    weir_parcels_set_budget(1 << 20);
    char *folder = weir_strdup(getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp");
    setenv("TMPDIR", "/dev/null", 1);
    pair link = join(WEIR_LINK_CREDIT_BYTES);
    int64_t waits = 0;
    for (int64_t i = 0; i < 20; i++) {
        push_bulk(link, i, i, i);
        assert_int_equal(drain_bulk(link, i * BULK_ROWS), (i + 1) * BULK_ROWS);
        if (weir_outlet_has_room(link.outlet))
            continue;
        waits++;
        weir_inlet_acknowledge(link.inlet, i);
        settle(link);
        assert_true(weir_outlet_has_room(link.outlet));
    }
    assert_in_range(waits, 2, 10);
    part(link);
    setenv("TMPDIR", folder, 1);
    free(folder);
    weir_parcels_set_budget(0);
}

static void a_kept_slice_lets_go_of_its_batch(void **state)
{
    (void)state;
    static const weir_time times[10 * BULK_ROWS];
    pair link = join(WEIR_LINK_CREDIT_BYTES);
    weir_batch *whole = tuples_make(0, times, WEIR_LENGTH(times));
    weir_batch *slice = weir_batch_slice(whole, 0, BULK_ROWS / 2);
    assert_true(weir_outlet_push(link.outlet, slice, through(0), &err));
    weir_batch_release(&slice);
    settle(link);
    assert_int_equal(drain_bulk(link, 0), BULK_ROWS / 2);
    assert_true(weir_outlet_kept(link.outlet) > 0 && whole->references == 1);
    weir_batch_release(&whole);
    part(link);
}

static void refuses(pair link, weir_greeting peer, const char *why)
{
    peer.role = WEIR_ROLE_RECEIVE;
    weir_frame frame = {WEIR_FRAME_GREETING, .greeting = peer};
    assert_false(weir_outlet_receive(link.outlet, &frame, &err));
    assert_contains(err.message, why);
    assert_true(weir_outlet_has_room(link.outlet)); /* the receiver that it had is not disturbed */
}

static void stale_and_mismatched_receivers_are_refused(void **state)
{
    (void)state;
    pair link = join(1000);
    weir_greeting peer = greeting(1);
    peer.epoch = 4;
    refuses(link, peer, "epoch 5 has taken over");
    peer = greeting(1);
    peer.incarnation = 8;
    refuses(link, peer, "has been reset");
    peer = greeting(1);
    peer.schema.count--;
    refuses(link, peer, "4 columns at one end and 3");

    push_one(link, 1, 1);
    weir_outlet_flush(link.outlet);
    settle(link);
    drain(link, &(weir_progress){0});
    weir_inlet_acknowledge(link.inlet, 1);
    settle(link);
    refuses(link, greeting(1), "no longer has");
    part(link);
}

static void breaks(weir_time first, weir_time last, weir_time closed, const char *why)
{
    pair link = join(1);
    push_one(link, 5, 5);
    weir_outlet_flush(link.outlet);
    settle(link);
    weir_frame frame = {WEIR_FRAME_DATA,
                        .data = {tuples_make(1, (weir_time[]){first, last}, 2), through(closed)}};
    assert_false(weir_inlet_receive(link.inlet, &frame, &err));
    assert_contains(err.message, why);
    weir_frame_release(&frame);
    part(link);
}

static void a_sender_that_breaks_the_rules_is_refused(void **state)
{
    (void)state;
    breaks(6, 6, 4, "time went back");
    breaks(5, 6, 6, "had closed");
    breaks(6, 7, 6, "more than a piece");
    breaks(6, 7, 7, "without credit");
}

/* Two senders each feed two receivers, which take only from the sender that holds them back: the
 * least that an instance may want, and so the likeliest to deadlock. */
enum { SIDES = 2, TUPLES = 9000, MOST_IN_FLIGHT = 1 << 14 };

typedef struct {
    weir_buffer frames[MOST_IN_FLIGHT];
    size_t first, count;
} cable;

typedef struct {
    pair ends;
    cable down, up;
    size_t next_id;
    weir_progress taken;
} route;

typedef struct {
    weir_time times[TUPLES];
    uint8_t receivers[TUPLES];
    size_t next;
    bool ended;
    route routes[SIDES];
} sender;

typedef struct {
    uint64_t seed, chance;
    bool checkpointed; /* nothing is acknowledged, so senders may restart from the beginning */
    sender senders[SIDES];
} world;

static void put(cable *self, const weir_frame *frame)
{
    assert_true(self->count < MOST_IN_FLIGHT);
    weir_frame_encode(frame, &self->frames[(self->first + self->count++) % MOST_IN_FLIGHT]);
}

static void discard(cable *self)
{
    weir_buffer_free(&self->frames[self->first++ % MOST_IN_FLIGHT]);
    self->count--;
}

static void cut(route *self)
{
    while (self->down.count)
        discard(&self->down);
    while (self->up.count)
        discard(&self->up);
    weir_outlet_disconnect(self->ends.outlet);
    weir_inlet_connect(self->ends.inlet);
}

static bool carry(route *self, cable *along)
{
    weir_frame frame;
    bool down = along == &self->down;
    while (down ? weir_outlet_next(self->ends.outlet, &frame)
                : weir_inlet_next(self->ends.inlet, &frame))
        put(along, &frame);
    if (along->count == 0)
        return false;
    weir_arena *arena = weir_arena_new();
    const weir_buffer *bytes = &along->frames[along->first % MOST_IN_FLIGHT];
    if (!weir_frame_decode(arena, bytes->bytes, bytes->size, &frame, &err) ||
        !(down ? weir_inlet_receive(self->ends.inlet, &frame, &err)
               : weir_outlet_receive(self->ends.outlet, &frame, &err)))
        fail_msg("%s", err.message);
    weir_frame_release(&frame);
    weir_arena_destroy(&arena);
    discard(along);
    return true;
}

static void push_share(sender *self, size_t receiver, weir_batch *batch, weir_progress progress)
{
    uint32_t *rows = WEIR_TAKE(batch->arena, uint32_t, batch->count);
    size_t count = 0;
    for (uint32_t row = 0; row < batch->count; row++)
        if (self->receivers[self->next + row] == receiver)
            rows[count++] = row;
    weir_batch *share = weir_batch_gather(batch, rows, count);
    assert_true(weir_outlet_push(self->routes[receiver].ends.outlet, share, progress, &err));
    weir_batch_release(&share);
}

static bool produce(world *all, sender *self)
{
    bool room = !self->ended;
    for (size_t r = 0; r < SIDES; r++)
        room &= weir_outlet_has_room(self->routes[r].ends.outlet);
    if (room) {
        size_t count = tuples_roll(&all->chance, tuples_roll(&all->chance, 20) ? 100 : TUPLES);
        count = WEIR_MIN(count, TUPLES - self->next);
        self->ended = self->next + count == TUPLES;
        weir_progress progress = self->ended
                                     ? (weir_progress){WEIR_TIME_MAX, self->times[TUPLES - 1]}
                                     : through(self->times[self->next + count] - 1);
        weir_batch *batch = tuples_make((int64_t)self->next, self->times + self->next, count);
        for (size_t r = 0; r < SIDES; r++)
            push_share(self, r, batch, progress);
        weir_batch_release(&batch);
        self->next += count;
    }
    for (size_t r = 0; r < SIDES && (!room || tuples_roll(&all->chance, 2)); r++)
        weir_outlet_flush(self->routes[r].ends.outlet);
    return room;
}

static size_t next_for(const sender *self, size_t receiver, size_t id)
{
    while (id < TUPLES && self->receivers[id] != receiver)
        id++;
    return id;
}

static bool consume(world *all, size_t receiver)
{
    sender *slowest = &all->senders[0];
    for (size_t s = 1; s < SIDES; s++)
        if (all->senders[s].routes[receiver].taken.through <
            slowest->routes[receiver].taken.through)
            slowest = &all->senders[s];
    route *self = &slowest->routes[receiver];
    weir_time before = self->taken.through;
    weir_batch *batch;
    if (!weir_inlet_take(self->ends.inlet, &batch, &self->taken))
        return false;
    assert_true(self->taken.through >= before && (!batch || tuples_intact(batch)));
    for (size_t row = 0; batch && row < batch->count; row++) {
        size_t id = next_for(slowest, receiver, self->next_id);
        if (batch->columns[0].ints[row] != (int64_t)id || batch->times[row] != slowest->times[id] ||
            batch->times[row] <= before)
            fail_msg("seed %" PRIu64 ": tuple %zu is not next", all->seed, id);
        self->next_id = id + 1;
    }
    weir_batch_release(&batch);
    size_t missing = next_for(slowest, receiver, self->next_id);
    assert_true(missing == TUPLES || slowest->times[missing] > self->taken.through);
    if (!all->checkpointed)
        weir_inlet_acknowledge(self->ends.inlet, self->taken.through);
    return true;
}

static void start_sender(sender *self)
{
    weir_greeting own = greeting(0);
    self->next = 0;
    self->ended = false;
    for (size_t r = 0; r < SIDES; r++) {
        weir_outlet_destroy(&self->routes[r].ends.outlet);
        self->routes[r].ends.outlet = weir_outlet_new(&own);
        cut(&self->routes[r]);
    }
}

static void invent(world *all, sender *self)
{
    weir_time time = -50;
    for (size_t id = 0; id < TUPLES;) {
        size_t size = tuples_roll(&all->chance, 400) ? 1 + tuples_roll(&all->chance, 3) : 6000;
        uint64_t leaning = tuples_roll(&all->chance, 3);
        time += 1 + (weir_time)tuples_roll(&all->chance, tuples_roll(&all->chance, 50) ? 3 : 999);
        for (; size > 0 && id < TUPLES; size--, id++) {
            self->times[id] = time;
            self->receivers[id] = leaning < SIDES ? leaning : tuples_roll(&all->chance, SIDES);
        }
    }
    for (size_t r = 0; r < SIDES; r++) {
        weir_greeting own = greeting(UINT64_C(1) << tuples_roll(&all->chance, 20));
        own.text = r % 2 ? WEIR_IN_BULK : NULL;
        self->routes[r].ends.inlet = weir_inlet_new(&own);
        self->routes[r].taken = WEIR_PROGRESS_START;
    }
    start_sender(self);
}

enum { ACTIONS = 4 * SIDES * SIDES };

static bool act(world *all, size_t action)
{
    sender *from = &all->senders[action % SIDES];
    size_t receiver = action / SIDES % SIDES;
    route *along = &from->routes[receiver];
    switch (action / SIDES / SIDES) {
    case 0:
        return produce(all, from);
    case 1:
        return consume(all, receiver);
    case 2:
        return carry(along, &along->down);
    default:
        return carry(along, &along->up);
    }
}

static bool anything_moves(world *all)
{
    for (size_t action = 0; action < ACTIONS; action++)
        if (act(all, action))
            return true;
    return false;
}

static void simulate(uint64_t seed)
{
    world *all = weir_alloc(sizeof *all);
    all->seed = all->chance = seed;
    all->checkpointed = seed % 2;
    weir_parcels_set_budget(seed % 3 ? 0 : 100000);
    for (size_t s = 0; s < SIDES; s++)
        invent(all, &all->senders[s]);
    for (size_t faults = 0; act(all, tuples_roll(&all->chance, ACTIONS)) ||
                            tuples_roll(&all->chance, 20) || anything_moves(all);) {
        sender *victim = &all->senders[tuples_roll(&all->chance, SIDES)];
        if (tuples_roll(&all->chance, 100) || faults++ > 30)
            continue;
        if (all->checkpointed && tuples_roll(&all->chance, 8) == 0)
            start_sender(victim);
        else
            cut(&victim->routes[tuples_roll(&all->chance, SIDES)]);
        anything_moves(all);
    }
    for (size_t i = 0; i < (size_t)SIDES * SIDES; i++) {
        sender *from = &all->senders[i / SIDES];
        route *along = &from->routes[i % SIDES];
        if (along->taken.through != WEIR_TIME_MAX || along->taken.end != from->times[TUPLES - 1])
            fail_msg("seed %" PRIu64 ": a link stopped short", seed);
        assert_true(all->checkpointed ||
                    weir_outlet_acknowledged(along->ends.outlet) == WEIR_TIME_MAX);
        part(along->ends);
    }
    free(all);
}

static void a_diamond_delivers_everything_once_through_faults(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 60; seed++)
        simulate(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_batches_and_heartbeats_share_a_frame),
        cmocka_unit_test(only_a_receiver_in_bulk_has_large_packed_frames),
        cmocka_unit_test(heartbeats_need_no_credit),
        cmocka_unit_test(half_an_instant_is_held_back_and_sent_again),
        cmocka_unit_test(signals_follow_the_data),
        cmocka_unit_test(restored_ends_carry_on),
        cmocka_unit_test(heartbeats_are_acknowledged_at_once),
        cmocka_unit_test(a_large_instant_spills_at_both_ends_until_it_is_acknowledged),
        cmocka_unit_test(one_instant_does_not_take_the_whole_budget),
        cmocka_unit_test(with_no_disk_a_sender_waits_for_acknowledgements),
        cmocka_unit_test(a_kept_slice_lets_go_of_its_batch),
        cmocka_unit_test(stale_and_mismatched_receivers_are_refused),
        cmocka_unit_test(a_sender_that_breaks_the_rules_is_refused),
        cmocka_unit_test(a_diamond_delivers_everything_once_through_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
