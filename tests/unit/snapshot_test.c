/* What snapshots cost, and what becomes of bytes that are old or damaged. */
#include <endian.h>
#include <stdlib.h>

#include "core/key.h"
#include "core/time.h"
#include "node/cql/parser.h"
#include "node/engine/snapshot.h"
#include "tests/lib/unit.h"

#define SAMPLE "tests/stored/snapshots-1"

/* One instance, whose chain is kept as a checkpointer would keep it. */
typedef struct {
    weir_arena *arena;
    weir_budget budget;
    weir_plan *plan;
    weir_instance *instance;
    WEIR_LIST(weir_text) snapshots;
    size_t depth;
    int64_t tuples;
    uint64_t digest; /* of the output since it last started, in any order */
} lone;

static void start(lone *self)
{
    weir_error err;
    weir_instance_destroy(&self->instance);
    weir_instance_host host = {.budget = &self->budget, .durable = true};
    self->instance = weir_instance_new(self->plan, 0, 0, &host, &err);
    self->digest = 0;
}

static lone *open_lone(const char *query)
{
    weir_arena *arena = weir_arena_new();
    lone *self = WEIR_NEW(arena, lone, 1);
    *self = (lone){.arena = arena, .budget.limit_bytes = SIZE_MAX};
    weir_source_text *source = WEIR_NEW(arena, weir_source_text, 1);
    const char *cql =
        weir_arena_format(arena,
                          "REGISTER STREAM s (k BIGINT, v BIGINT, ts TIMESTAMP) WITH (time = ts);"
                          "REGISTER QUERY q %s;",
                          query);
    *source = (weir_source_text){"query.cql", cql, strlen(cql)};
    weir_error err;
    const weir_ast *ast = weir_cql_parse(arena, source, NULL, &err);
    if (!ast || !(self->plan = weir_plan_new(arena, ast, NULL, &err)))
        fail_msg("%s", err.message);
    weir_plan_stage(self->plan, &(weir_job){.inputs = &(weir_job_input){.partition_count = 1},
                                            .outputs = &(weir_job_output){0},
                                            .output_count = 1});
    start(self);
    return self;
}

static void close_lone(lone *self)
{
    weir_arena *arena = self->arena;
    weir_instance_destroy(&self->instance);
    assert_int_equal(self->budget.used_bytes, 0);
    weir_plan_destroy(&self->plan);
    weir_arena_destroy(&arena);
}

static void run(lone *self)
{
    weir_error err;
    weir_batch *batch;
    weir_progress progress;
    for (bool worked = true; worked;) {
        worked = false;
        assert_true(weir_instance_run(self->instance, &worked, &err));
        for (; weir_instance_take(self->instance, 0, &batch, &progress);
             weir_batch_release(&batch)) {
            weir_keys rows = batch ? weir_keys_of(batch->arena, batch, NULL, batch->column_count)
                                   : (weir_keys){0};
            for (size_t i = 0; batch && i < batch->count; i++)
                self->digest += rows.hashes[i] ^ (uint64_t)batch->times[i];
            worked = true;
        }
    }
}

/* Tuple n comes at n seconds, with v = n, and k going round so many keys. */
static void feed(lone *self, size_t count, int64_t keys)
{
    size_t feeds;
    const weir_port *port = weir_instance_feeds(self->instance, &feeds);
    weir_batch *batch = weir_batch_new(&port->schema, count);
    for (; batch->count < count; batch->count++) {
        int64_t n = ++self->tuples, fields[] = {n * 7919 % keys, n, n * WEIR_SECOND, n};
        batch->times[batch->count] = n * WEIR_SECOND;
        for (size_t c = 0; c < port->schema.count; c++)
            batch->columns[c].ints[batch->count] = fields[port->fields[c]];
    }
    weir_instance_push(self->instance, 0, &batch,
                       (weir_progress){self->tuples * WEIR_SECOND, WEIR_TIME_MAX});
    run(self);
}

/* Returns its size. */
static size_t snapshot(lone *self)
{
    weir_buffer bytes = {0};
    weir_error err;
    assert_true(weir_instance_prepare_snapshot(self->instance));
    assert_true(weir_instance_snapshot(self->instance, &bytes, &self->depth, &err));
    weir_text kept = {weir_arena_text(self->arena, bytes.bytes, bytes.size), bytes.size};
    WEIR_PUSH(self->arena, self->snapshots, kept);
    weir_buffer_free(&bytes);
    return kept.size;
}

static weir_chain chain_of(const lone *self)
{
    return (weir_chain){0, 0, self->snapshots.items + self->snapshots.count - self->depth,
                        self->depth};
}

static bool restore(lone *self, weir_chain chain, weir_error *err)
{
    start(self);
    return weir_instance_restore(self->instance, &chain, err);
}

/* The instance and a restored one give the same for the same further tuples. */
static void check_restored(lone *self, weir_chain chain, size_t count, int64_t keys)
{
    weir_error err;
    self->digest = 0;
    feed(self, count, keys);
    uint64_t expected = self->digest;
    assert_true(expected != 0);
    self->tuples -= (int64_t)count;
    if (!restore(self, chain, &err))
        fail_msg("%s", err.message);
    feed(self, count, keys);
    assert_int_equal(self->digest, expected);
}

/* Each keeps something for each of the last 4000 tuples or keys, in another kind of container. */
static const char *const large_states[] = {
    "SELECT k, SUM(v) AS total FROM s GROUP BY k",
    "DSTREAM (SELECT k, v FROM s [RANGE 4000])",
    "DSTREAM (SELECT k, v FROM s [ROWS 4000])",
    "SELECT MEDIAN(v) AS middle, COUNT(DISTINCT v) AS kinds FROM s [RANGE 4000]",
    "RSTREAM (SELECT COUNT(DISTINCT k) AS kinds FROM s)",
    "SELECT MIN(v) AS low FROM s [RANGE 4000]",
    "SELECT FIRST(k) AS oldest, MAX(k + v % 700 * -9000) AS high FROM s [RANGE 4000]",
    "SELECT a.v, b.k FROM s a JOIN s [RANGE 4000] b ON a.k = b.k",
    "SELECT v FROM s [RANGE 4000] ORDER BY v LIMIT 2",
    "DEDUPLICATE['3999 seconds', 'k'](s)",
    "SELECT k, COUNT(*) AS n FROM s [PARTITION BY k SESSION 3999 SECONDS] GROUP BY k",
};

static void cost_follows_change_and_chains_stay_short(void **state)
{
    (void)state;
    enum { KEYS = 4000 };
    for (size_t i = 0; i < WEIR_LENGTH(large_states); i++) {
        lone *self = open_lone(large_states[i]);
        feed(self, 2 * (size_t)KEYS, KEYS);
        size_t whole = snapshot(self);
        assert_true(whole > KEYS);
        feed(self, 3, KEYS);
        if (snapshot(self) > whole / 20)
            fail_msg("three tuples cost too much in %s", large_states[i]);
        for (size_t round = 0; round < 150; round++) {
            feed(self, 100, KEYS);
            snapshot(self);
            size_t size = 0;
            for (size_t back = 0; back < self->depth; back++)
                size += chain_of(self).snapshots[back].size;
            if (size > 7 * whole / 2)
                fail_msg("a chain of %zu bytes for %zu in %s", size, whole, large_states[i]);
        }
        assert_true(self->depth > 1);
        check_restored(self, chain_of(self), KEYS, KEYS);
        close_lone(self);
    }
}

static void an_idle_chain_stops_growing(void **state)
{
    (void)state;
    lone *self = open_lone(large_states[0]);
    feed(self, 5000, 5000);
    for (size_t round = 0; round < 2500; round++) {
        snapshot(self);
        assert_in_range(self->depth, 1, 1024);
    }
    check_restored(self, chain_of(self), 5000, 5000);
    close_lone(self);
}

static void what_comes_and_goes_between_snapshots_costs_nothing(void **state)
{
    (void)state;
    lone *self = open_lone("SELECT k, MEDIAN(v) AS middle FROM s [ROWS 2] GROUP BY k");
    snapshot(self);
    feed(self, 5000, 5000);
    assert_in_range(snapshot(self), 1, 1000);
    close_lone(self);
}

/* A chain of something of every kind, whose last snapshot needs the others. */
static lone *open_mixed(void)
{
    lone *self = open_lone("SELECT a.k, b.total, b.middle, b.high, LAG(a.v) OVER (PARTITION BY a.k "
                           "ORDER BY _time) AS earlier "
                           "FROM s a JOIN (SELECT k, SUM(v / 4.0) AS total, MEDIAN(v) AS middle, "
                           "MAX(v::VARCHAR) AS high, "
                           "COUNT(DISTINCT v) AS kinds FROM s [RANGE 40] GROUP BY k ORDER BY "
                           "total DESC, kinds LIMIT 9) b ON a.k = b.k");
    for (size_t i = 0; i < 3; i++) {
        feed(self, i ? 1 : 60, 13);
        snapshot(self);
    }
    assert_int_equal(self->depth, 3);
    return self;
}

static void damage_is_an_error(void **state)
{
    (void)state;
    lone *self = open_mixed();
    weir_error err;
    for (size_t n = 0; n < self->depth; n++) {
        weir_text *text = &self->snapshots.items[n], whole = *text;
        char *bytes = (char *)text->bytes;
        for (size_t at = 0; at < whole.size; at += 1 + at / 16) {
            bytes[at] ^= 0x10;
            assert_false(restore(self, chain_of(self), &err));
            bytes[at] ^= 0x10;
            text->size = at;
            assert_false(restore(self, chain_of(self), &err));
            *text = whole;
        }
    }
    weir_text *all = self->snapshots.items;
    assert_false(restore(self, (weir_chain){0, 0, all + 1, 2}, &err));
    assert_non_null(strstr(err.message, "is missing"));
    assert_false(restore(self, (weir_chain){0, 0, (weir_text[]){all[1], all[0], all[2]}, 3}, &err));
    assert_non_null(strstr(err.message, "does not follow"));

    lone *other = open_lone(large_states[0]);
    assert_false(restore(other, chain_of(self), &err));
    assert_non_null(strstr(err.message, "another plan's"));
    ((char *)all[2].bytes)[strlen("weirsnap")] = 4;
    assert_false(restore(self, chain_of(self), &err));
    assert_non_null(strstr(err.message, "format version 2"));
    close_lone(other);
    close_lone(self);
}

/* The file has each snapshot after its size. WRITE_SAMPLE=1 writes one for a new version. */
static void a_stored_chain_restores(void **state)
{
    (void)state;
    lone *self = open_mixed();
    bool writing = getenv("WRITE_SAMPLE");
    FILE *file = fopen(SAMPLE, writing ? "w+" : "r");
    assert_non_null(file);
    for (size_t n = 0; writing && n < self->depth; n++) {
        weir_text text = self->snapshots.items[n];
        fwrite(&(uint32_t){htole32((uint32_t)text.size)}, sizeof(uint32_t), 1, file);
        fwrite(text.bytes, 1, text.size, file);
    }
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    weir_text stored[3];
    for (size_t n = 0; n < WEIR_LENGTH(stored); n++) {
        uint32_t size;
        assert_int_equal(fread(&size, sizeof size, 1, file), 1);
        char *bytes = weir_arena_take(self->arena, le32toh(size));
        stored[n] = (weir_text){bytes, fread(bytes, 1, le32toh(size), file)};
    }
    fclose(file);
    check_restored(self, (weir_chain){0, 0, stored, WEIR_LENGTH(stored)}, 100, 13);
    close_lone(self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cost_follows_change_and_chains_stay_short),
        cmocka_unit_test(an_idle_chain_stops_growing),
        cmocka_unit_test(what_comes_and_goes_between_snapshots_costs_nothing),
        cmocka_unit_test(damage_is_an_error),
        cmocka_unit_test(a_stored_chain_restores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
