/* The decoder and the life cycle against a model of a source, through crashes at any message and in
 * the load: whenever an instant ends, the target is the source as it was at some commit. */
#include <stdlib.h>

#include "core/key.h"
#include "core/text.h"
#include "node/replication/arrivals.h"
#include "node/replication/decoder.h"
#include "tests/lib/unit.h"

enum { KEYS = 8, TRANSACTIONS = 40, MOST_CHANGES = 4, FIRST_XID = -20, SEEDS = 1500 };

/* A row's values are numbers, and 0 is no row. `toast` is sent only when it changes. */
typedef struct {
    struct row {
        int plain, toast;
    } rows[KEYS];
} table;

typedef struct {
    weir_pg_kind kind;
    int key, old_key;
    struct row row;
    bool unchanged;
} change;

typedef struct {
    unsigned seed;
    weir_arena *arena;
    table states[TRANSACTIONS + 1]; /* after that many transactions */
    change changes[TRANSACTIONS][MOST_CHANGES];
    weir_capture_position position;
    weir_change_decoder *decoder;
    table target;
    bool open;
    size_t instants;
} world;

static const weir_subscription_spec spec = {"s", .operations = WEIR_TAKES_ALL};

static int draw(world *self, int bound)
{
    return rand_r(&self->seed) % bound;
}

/* Transaction n commits at lsn_of(n), and their numbers wrap around on the way. */
static weir_lsn lsn_of(int n)
{
    return 100 + 10 * (weir_lsn)n;
}

static uint32_t xid_of(int n)
{
    return (uint32_t)(2 * (FIRST_XID + n) + 1);
}

static change make_change(world *self, table *now)
{
    int key = draw(self, KEYS), other = draw(self, KEYS);
    change made = {WEIR_PG_INSERT, key, key, {1 + draw(self, 99), 1 + draw(self, 99)}, false};
    if (draw(self, 60) == 0) {
        *now = (table){0};
        return (change){.kind = WEIR_PG_TRUNCATE};
    }
    if (now->rows[key].plain) {
        made.kind = draw(self, 4) ? WEIR_PG_UPDATE : WEIR_PG_DELETE;
        made.unchanged = draw(self, 2);
        made.row.toast = made.unchanged ? now->rows[key].toast : made.row.toast;
        made.key = now->rows[other].plain ? key : other;
        now->rows[key] = (struct row){0};
    }
    if (made.kind != WEIR_PG_DELETE)
        now->rows[made.key] = made.row;
    return made;
}

/* \U reads as -1, and \N as 0. */
static void read_row(weir_text text, int *key, struct row *row)
{
    int *values[] = {key, &row->plain, &row->toast};
    for (size_t c = 0; c < WEIR_LENGTH(values); c++) {
        weir_text field = weir_row_next(&text);
        *values[c] = weir_field_is_unchanged(field) ? -1 : (int)strtol(field.bytes, NULL, 10);
    }
}

static void apply(void *context, const weir_track_change *given)
{
    world *self = context;
    struct row *rows = self->target.rows, row = {0};
    int key = 0, old_key;
    assert_true(self->open);
    if (given->op == WEIR_CHANGE_TRUNCATE)
        self->target = (table){0};
    if (given->op == WEIR_CHANGE_TRUNCATE || given->op == WEIR_CHANGE_DESCRIBE)
        return;
    if (given->new_row.bytes)
        read_row(given->new_row, &key, &row);
    old_key = key;
    if (given->old_row.bytes)
        read_row(given->old_row, &old_key, &(struct row){0});
    struct row before = rows[old_key];
    if (given->op == WEIR_CHANGE_INSERT || given->op == WEIR_CHANGE_REPLACE)
        assert_int_equal(before.plain, 0);
    if (given->op == WEIR_CHANGE_UPDATE)
        assert_int_not_equal(before.plain, 0);
    rows[old_key] = (struct row){0};
    if (given->op != WEIR_CHANGE_DELETE && (row.toast >= 0 || before.plain))
        rows[key] = (struct row){row.plain, row.toast < 0 ? before.toast : row.toast};
}

static void begin(void *context, weir_time time)
{
    (void)time;
    assert_false(((world *)context)->open);
    ((world *)context)->open = true;
}

static int transactions_read(const world *self)
{
    return (int)(self->position.read - lsn_of(0) + 9) / 10;
}

static void commit(void *context)
{
    world *self = context;
    assert_memory_equal(&self->target, &self->states[transactions_read(self)], sizeof(table));
    self->open = false;
    self->instants++;
}

static weir_track *track_of(const world *self)
{
    return self->position.tracks.items[0];
}

static void restart(world *self)
{
    weir_buffer bytes = {0};
    weir_error err;
    weir_capture_position_encode(&self->position, &bytes);
    assert_true(weir_capture_position_decode(self->arena, (weir_text){bytes.bytes, bytes.size},
                                             &self->position, &err));
    weir_buffer_free(&bytes);
    track_of(self)->spec = &spec;
    track_of(self)->goal = (weir_goal){WEIR_PHASE_DISTRIBUTING, true};
    weir_change_decoder_destroy(&self->decoder);
    self->decoder = weir_change_decoder_new(
        &self->position, self->arena, (weir_change_host){self, begin, apply, .commit = commit});
}

static void step(world *self, weir_life_event event)
{
    weir_life_step(&track_of(self)->life, event);
    self->position.version++;
}

/* As the driver does. The source moves on whenever the load is interrupted. */
static void load(world *self)
{
    weir_track *track = track_of(self);
    int now = transactions_read(self);
    step(self, (weir_life_event){WEIR_LIFE_JOIN, .read = self->position.read});
    step(self, (weir_life_event){WEIR_LIFE_QUEUE, .marker = lsn_of(now)});
    for (int key = 0; key < KEYS; key++) {
        if (key == 0 || draw(self, 8) == 0) {
            now += draw(self, WEIR_MIN(TRANSACTIONS - now, 5) + 1);
            step(self, (weir_life_event){key ? WEIR_LIFE_RESUME : WEIR_LIFE_LOAD,
                                         .marker = lsn_of(now) - 5});
        }
        if (key == 0) {
            track->snapshot = (weir_pg_snapshot){true, .first_unborn = xid_of(now)};
            weir_change_decoder_give(self->decoder, 0,
                                     (weir_track_change){track, .op = WEIR_CHANGE_TRUNCATE});
        }
        struct row row = self->states[now].rows[key];
        const char *text = weir_arena_format(self->arena, "%d\t%d\t%d", key, row.plain, row.toast);
        if (row.plain)
            weir_change_decoder_give(
                self->decoder, 0,
                (weir_track_change){track, WEIR_CHANGE_REPLACE, .new_row = weir_text_of(text)});
    }
    step(self, (weir_life_event){.kind = WEIR_LIFE_FINISH});
    weir_capture_position_release(&self->position, lsn_of(now) - 5);
    weir_change_decoder_settle(self->decoder);
}

static weir_pg_tuple tuple_of(world *self, int key, int plain, int toast)
{
    const int numbers[] = {key, plain, toast};
    weir_pg_tuple tuple = {WEIR_NEW(self->arena, weir_pg_value, 3), 3};
    for (size_t c = 0; c < 3; c++) {
        tuple.values[c].text = weir_text_of(weir_arena_format(self->arena, "%d", numbers[c]));
        tuple.values[c].kind = numbers[c] < 0     ? WEIR_PG_UNCHANGED
                               : c && !numbers[c] ? WEIR_PG_NULL
                                                  : WEIR_PG_TEXT;
    }
    return tuple;
}

static void deliver(world *self, weir_pg_message message)
{
    weir_error err;
    if (!weir_change_decoder_take(self->decoder, &message, &err))
        fail_msg("%s", err.message);
}

static weir_pg_column sent_columns[] = {
    {"k", 23, -1, true}, {"v", 23, -1, false}, {"t", 25, -1, false}};

/* Returns false if it crashed on the way. */
static bool send_transaction(world *self, int n)
{
    static const uint32_t id = 1;
    deliver(self, (weir_pg_message){WEIR_PG_BEGIN, lsn_of(n), .transaction = xid_of(n)});
    deliver(self, (weir_pg_message){WEIR_PG_RELATION,
                                    .relation = {id, "p", "t", false, {sent_columns, 3, 3}}});
    for (size_t i = 0; i < MOST_CHANGES; i++) {
        change one = self->changes[n][i];
        weir_pg_message message = {one.kind, .tables = &id, .table_count = 1};
        if (one.kind == WEIR_PG_INSERT || one.kind == WEIR_PG_UPDATE)
            message.new_row =
                tuple_of(self, one.key, one.row.plain, one.unchanged ? -1 : one.row.toast);
        if (one.kind == WEIR_PG_DELETE || one.key != one.old_key)
            message.old_row = tuple_of(self, one.old_key, 0, 0);
        deliver(self, message);
        if (draw(self, 12) == 0)
            return false;
    }
    deliver(self, (weir_pg_message){WEIR_PG_COMMIT, .lsn = lsn_of(n) + 6});
    return true;
}

static void add_track(world *self)
{
    weir_track *track = WEIR_NEW(self->arena, weir_track, 1);
    *track = (weir_track){"s", "p", "t", .relation = 1};
    for (size_t c = 0; c < WEIR_LENGTH(sent_columns); c++)
        WEIR_PUSH(self->arena, track->columns,
                  (weir_track_column){{sent_columns[c].name, "text", c == 0, NULL},
                                      sent_columns[c].type,
                                      .modifier = -1});
    WEIR_PUSH(self->arena, self->position.tracks, track);
}

static void the_target_is_always_the_source_at_some_commit(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        world self = {seed, weir_arena_new(), .open = false};
        for (int n = 0; n < TRANSACTIONS; n++) {
            self.states[n + 1] = self.states[n];
            for (size_t i = 0; i < MOST_CHANGES; i++)
                self.changes[n][i] = make_change(&self, &self.states[n + 1]);
        }
        self.position.read = lsn_of(draw(&self, 10)) - 4;
        add_track(&self);
        restart(&self);
        while (transactions_read(&self) < TRANSACTIONS || self.open) {
            if (track_of(&self)->life.phase == WEIR_PHASE_IDLE && !self.position.partial)
                load(&self);
            else if (!send_transaction(&self, transactions_read(&self)))
                restart(&self);
        }
        assert_true(self.instants > 0);
        assert_memory_equal(&self.target, &self.states[TRANSACTIONS], sizeof(table));
        weir_change_decoder_destroy(&self.decoder);
        weir_arena_destroy(&self.arena);
    }
}

static void send_row(world *self, weir_pg_kind kind, int key)
{
    static const uint32_t id = 1;
    weir_pg_message message = {kind, .tables = &id, .table_count = 1};
    *(kind == WEIR_PG_INSERT ? &message.new_row : &message.old_row) = tuple_of(self, key, 1, 1);
    deliver(self, message);
}

static void start_transaction(world *self)
{
    restart(self);
    deliver(self, (weir_pg_message){WEIR_PG_BEGIN, lsn_of(0), .transaction = xid_of(0)});
    deliver(self, (weir_pg_message){WEIR_PG_RELATION,
                                    .relation = {1, "p", "t", true, {sent_columns, 3, 3}}});
    send_row(self, WEIR_PG_DELETE, 1);
    send_row(self, WEIR_PG_INSERT, 1);
}

static void a_loose_key_that_comes_and_then_goes_is_loaded_again(void **state)
{
    (void)state;
    for (int crashes = 0; crashes < 2; crashes++) {
        world self = {0, weir_arena_new(), .open = false};
        add_track(&self);
        track_of(&self)->life.phase = WEIR_PHASE_DISTRIBUTING;
        track_of(&self)->loose_key = track_of(&self)->deferred_key = true;
        start_transaction(&self);
        if (crashes)
            start_transaction(&self);
        else
            send_row(&self, WEIR_PG_DELETE, 2);
        assert_true(track_of(&self)->deferred_key && !track_of(&self)->life.stale);
        send_row(&self, WEIR_PG_DELETE, 1);
        assert_true(track_of(&self)->life.stale);
        weir_change_decoder_destroy(&self.decoder);
        weir_arena_destroy(&self.arena);
    }
}

static void arrivals_are_exact_until_there_are_too_many(void **state)
{
    (void)state;
    enum { MOST = 250000 };
    weir_arrivals arrivals = {0};
    for (int key = 0; key < MOST; key++)
        weir_arrivals_add(&arrivals, weir_integer_key_hash(key));
    for (int key = 0; key < 2 * MOST; key++)
        assert_int_equal(weir_arrivals_may_have(&arrivals, weir_integer_key_hash(key)), key < MOST);
    weir_arrivals_add(&arrivals, weir_integer_key_hash(MOST));
    assert_true(weir_arrivals_may_have(&arrivals, weir_integer_key_hash(MOST)));
    weir_arrivals_clear(&arrivals);
    assert_false(weir_arrivals_may_have(&arrivals, weir_integer_key_hash(0)));
}

static void a_held_queue_keeps_the_slot_back_and_is_read_again(void **state)
{
    (void)state;
    weir_goal all = {WEIR_PHASE_DISTRIBUTING, false};
    weir_track flowing = {.life = {WEIR_PHASE_DISTRIBUTING, .from = 5}, .goal = all},
               held = {.goal = {WEIR_PHASE_QUEUED, false}}, *tracks[] = {&flowing, &held};
    weir_capture_position position = {.read = 100, .tracks = {tracks, 2, 2}};
    assert_int_equal(weir_life_wants(&held.life, held.goal), WEIR_LIFE_JOIN);
    weir_life_step(&held.life, (weir_life_event){WEIR_LIFE_JOIN, .read = 100});
    weir_life_step(&held.life, (weir_life_event){WEIR_LIFE_QUEUE, .marker = 120});
    position.read = 500;
    assert_int_equal(weir_life_wants(&held.life, held.goal), WEIR_LIFE_NONE);
    assert_false(weir_life_takes(&held.life, 400) || weir_life_is_unsettled(&held.life, held.goal));
    assert_int_equal(weir_capture_position_floor(&position), 100);

    held.goal = all;
    assert_true(weir_capture_position_release(&position, 600));
    assert_int_equal(position.read, 120);
    assert_true(weir_life_takes(&held.life, 400) && held.life.blurred);
    assert_true(!weir_life_takes(&flowing.life, 400) && weir_life_takes(&flowing.life, 500));
    weir_life_step(&held.life, (weir_life_event){WEIR_LIFE_READ, .read = 599});
    assert_true(weir_life_is_unsettled(&held.life, all));
    weir_life_step(&held.life, (weir_life_event){WEIR_LIFE_READ, .read = 600});
    assert_true(held.life.phase == WEIR_PHASE_DISTRIBUTING && !held.life.blurred);
}

static void a_snapshot_knows_what_was_running(void **state)
{
    (void)state;
    weir_arena *arena = weir_arena_new();
    weir_pg_snapshot snapshot =
        weir_pg_snapshot_parse(arena, "4294967290:4294967300:4294967290,4294967299");
    assert_true(weir_pg_snapshot_holds(&snapshot, 4294967289U));
    assert_false(weir_pg_snapshot_holds(&snapshot, 4294967290U));
    assert_true(weir_pg_snapshot_holds(&snapshot, 4294967295U));
    assert_false(weir_pg_snapshot_holds(&snapshot, 3) || weir_pg_snapshot_holds(&snapshot, 4));
    weir_arena_destroy(&arena);
}

static void a_shape_reads_back_and_lets_no_sql_through(void **state)
{
    (void)state;
    weir_arena *arena = weir_arena_new();
    weir_shape_column columns[] = {{"a\tb\\N", "timestamp(3) with time zone", true, "x\ny"},
                                   {"c", "numeric(10,2)[]", false, NULL}};
    weir_buffer row = {0};
    weir_shape shape;
    weir_error err;
    weir_shape_encode(&(weir_shape){columns, 2, 2}, &row);
    assert_true(weir_shape_decode(arena, (weir_text){row.bytes, row.size}, &shape, &err));
    assert_true(shape.count == 2 && shape.items[0].is_key && !shape.items[1].fill);
    assert_string_equal(shape.items[0].name, columns[0].name);
    assert_string_equal(shape.items[0].fill, columns[0].fill);
    assert_false(
        weir_shape_decode(arena, weir_text_of("a\tint); drop table t\t\t\\N"), &shape, &err));
    assert_contains(err.message, "has the type");
    weir_buffer_free(&row);
    weir_arena_destroy(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_target_is_always_the_source_at_some_commit),
        cmocka_unit_test(a_loose_key_that_comes_and_then_goes_is_loaded_again),
        cmocka_unit_test(arrivals_are_exact_until_there_are_too_many),
        cmocka_unit_test(a_held_queue_keeps_the_slot_back_and_is_read_again),
        cmocka_unit_test(a_snapshot_knows_what_was_running),
        cmocka_unit_test(a_shape_reads_back_and_lets_no_sql_through),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
