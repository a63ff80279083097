/* The promise, on the engine alone: a query gives the same rows in the same order however many
 * instances run it, however its input is cut into batches, and in whatever order they take turns.
 * Each run also shows that honouring back-pressure never leaves them all waiting. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/time.h"
#include "core/value.h"
#include "dispatcher/dispatcher.h"
#include "node/cql/parser.h"
#include "node/engine/instance.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

enum { ROUNDS = 12, INPUTS = 4, MOST_PARTITIONS = 3, MOST_ROWS = 60, CHANGING = 2, STATIC = 3 };
enum { K, G, V, X, TS, ORDER, OP, RECORD, FIELDS };

#define COLUMNS "(k VARCHAR, g INT, v BIGINT, x DOUBLE, ts TIMESTAMP"
static const char declarations[] =
    "REGISTER STREAM s " COLUMNS ") WITH (time = ts);\n"
    "REGISTER STREAM t " COLUMNS ") WITH (time = ts);\n"
    "REGISTER TABLE c " COLUMNS ", PRIMARY KEY (g)) WITH (time = ts);\n"
    "REGISTER TABLE d " COLUMNS ", PRIMARY KEY (g));\n";

typedef struct {
    weir_value rows[MOST_ROWS][FIELDS];
    weir_time times[MOST_ROWS];
    size_t count;
} partition;

typedef struct {
    const char *cql;
    partition partitions[INPUTS][MOST_PARTITIONS];
    weir_job_input inputs[INPUTS];
} trial;

typedef struct {
    weir_instance *instance;
    size_t stage, index;
    size_t *sent; /* by feed: the rows of its partition, and one more for the end */
} worker;

typedef struct {
    const trial *trial;
    uint64_t chance;
    size_t batch_rows;
    const weir_topology *topology;
    WEIR_LIST(worker) workers;
    FILE *out;
} cluster;

static weir_value perhaps(uint64_t *chance, weir_value value)
{
    return tuples_roll(chance, 10) == 0 ? (weir_value){.null = true} : value;
}

static void make_partition(uint64_t *chance, size_t input, size_t number, partition *out)
{
    static const int64_t gaps[] = {0, 0, 0, 1, 1, 2, 3, 11};
    static const double reals[] = {0.1, 0.2, 1e17, -1e17, 2.5, -7.25, 1e-9, 0};
    weir_time time = -5 * WEIR_SECOND;
    out->count = tuples_roll(chance, 6) == 0 ? 0 : tuples_roll(chance, MOST_ROWS);
    for (size_t i = 0; i < out->count; i++) {
        weir_value *row = out->rows[i];
        time += gaps[tuples_roll(chance, WEIR_LENGTH(gaps))] * WEIR_SECOND;
        out->times[i] = input == STATIC ? WEIR_TIME_STATIC : time;
        row[K] = perhaps(chance, (weir_value){.text = {&"abcde"[tuples_roll(chance, 5)], 1}});
        row[G] = perhaps(chance, (weir_value){.integer = (int64_t)tuples_roll(chance, 4)});
        row[V] = perhaps(chance, (weir_value){.integer = (int64_t)tuples_roll(chance, 15) - 5});
        row[X] =
            perhaps(chance, (weir_value){.real = reals[tuples_roll(chance, WEIR_LENGTH(reals))]});
        row[TS] = (weir_value){.integer = time};
        row[ORDER] = (weir_value){.integer = (int64_t)(number << WEIR_ORDER_LINE_BITS | i)};
        row[OP] = (weir_value){.integer = input == CHANGING ? (int64_t)tuples_roll(chance, 7) : 0};
        row[RECORD] = (weir_value){.text = {"", 0}};
    }
}

static const char *make_cql(weir_arena *arena, uint64_t *chance, const char *shape)
{
    static const char *const slides[] = {"[RANGE 3 SLIDE 3]", "[RANGE 6 SLIDE 3]",
                                         "[RANGE 7 SLIDE 3]", "[RANGE 2 SLIDE 3]"};
    static const char *const others[] = {"[RANGE 4]",
                                         "[RANGE 10]",
                                         "[NOW]",
                                         "[ROWS 3]",
                                         "[UNBOUNDED]",
                                         "[PARTITION BY k ROWS 2]",
                                         "[PARTITION BY k ROWS 1 RANGE 6]",
                                         "[RANGE 4 SLIDE 2]"};
    static const char *const wrappers[] = {"",        "ISTREAM", "DSTREAM",
                                           "CHANGES", "RSTREAM", "RSTREAM[5]"};
    bool periodic = tuples_roll(chance, 3) == 0, relation = shape[0] == '?';
    const char *query = "", *rest = shape + relation;
    for (const char *at; (at = strchr(rest, '@')); rest = at + 1)
        query = weir_arena_format(arena, "%s%.*s%s", query, (int)(at - rest), rest,
                                  periodic ? slides[tuples_roll(chance, WEIR_LENGTH(slides))]
                                           : others[tuples_roll(chance, WEIR_LENGTH(others))]);
    const char *wrapper = relation ? wrappers[tuples_roll(chance, WEIR_LENGTH(wrappers))] : "";
    return weir_arena_format(arena, "%sREGISTER QUERY q %s%s%s%s%s;", declarations, wrapper,
                             *wrapper ? "(" : "", query, rest, *wrapper ? ")" : "");
}

static bool feed_input(cluster *self, worker *own, size_t feed, const weir_port *port)
{
    const partition *source = &self->trial->partitions[port->id][port->peer];
    size_t from = own->sent[feed];
    if (from > source->count || !weir_instance_wants(own->instance, feed))
        return false;
    size_t wanted = 1 + tuples_roll(&self->chance, self->batch_rows);
    size_t to = WEIR_MIN(from + wanted, source->count);
    weir_batch *batch = weir_batch_new(&port->schema, to - from);
    for (size_t i = from; i < to; i++, batch->count++) {
        batch->times[batch->count] = source->times[i];
        for (size_t c = 0; c < port->schema.count; c++)
            weir_batch_set(batch, c, batch->count, source->rows[i][port->fields[c]]);
    }
    weir_time last = to > 0 ? source->times[to - 1] : WEIR_TIME_MIN;
    own->sent[feed] = to + (to == from);
    weir_instance_push(own->instance, feed, &batch,
                       to == from ? (weir_progress){WEIR_TIME_MAX, last}
                                  : (weir_progress){last - 1, WEIR_TIME_MAX});
    return true;
}

static bool write_output(const cluster *self, const worker *own, size_t drain,
                         const weir_port *port)
{
    weir_batch *batch;
    weir_progress progress;
    if (!weir_instance_take(own->instance, drain, &batch, &progress))
        return false;
    for (size_t row = 0; batch && row < batch->count; row++) {
        assert_int_equal(weir_batch_weight(batch, row), 1);
        assert_true(batch->times[row] <= progress.end);
        for (size_t c = 0; c < batch->column_count; c++) {
            char buffer[WEIR_VALUE_SPELLING_SIZE];
            weir_value value = weir_column_get(&batch->columns[c], row);
            weir_text text = value.null
                                 ? (weir_text){"", 0}
                                 : weir_value_spell(port->schema.fields[c].type, value, buffer);
            fprintf(self->out, "%.*s%c", (int)text.size, text.bytes,
                    c + 1 < batch->column_count ? ',' : '\n');
        }
    }
    if (progress.through == WEIR_TIME_MAX)
        fprintf(self->out, "ends at %" PRId64 "\n", progress.end);
    weir_batch_release(&batch);
    return true;
}

/* The feed on which a worker hears from one sender of a link, or SIZE_MAX. */
static size_t feed_from(const worker *receiver, size_t link, size_t sender)
{
    size_t count;
    const weir_port *feeds = weir_instance_feeds(receiver->instance, &count);
    for (size_t feed = 0; feed < count; feed++)
        if (feeds[feed].kind == WEIR_PORT_LINK && feeds[feed].id == link &&
            feeds[feed].peer == sender)
            return feed;
    return SIZE_MAX;
}

/* A link with no room of its own, which is the likeliest to deadlock. */
static bool send_on_link(const cluster *self, const worker *own, size_t drain, size_t link_id)
{
    for (size_t w = 0; w < self->workers.count; w++) {
        size_t feed = feed_from(&self->workers.items[w], link_id, own->index);
        if (feed != SIZE_MAX && !weir_instance_wants(self->workers.items[w].instance, feed))
            return false;
    }
    weir_batch *batch;
    weir_progress progress;
    weir_error err;
    if (!weir_instance_take(own->instance, drain, &batch, &progress))
        return false;
    const weir_link *link = &self->topology->links[link_id];
    weir_dispatcher *dispatcher = weir_dispatcher_of_link(
        link, own->index, self->topology->stages[link->to_stage].instance_count);
    assert_true(!batch || weir_dispatcher_deal(dispatcher, batch, &err));
    for (size_t w = 0; w < self->workers.count; w++) {
        const worker *receiver = &self->workers.items[w];
        size_t feed = feed_from(receiver, link_id, own->index);
        if (feed == SIZE_MAX)
            continue;
        weir_batch *share = batch ? weir_dispatcher_share(dispatcher, receiver->index) : NULL;
        weir_instance_push(receiver->instance, feed, &share, progress);
    }
    weir_dispatcher_destroy(&dispatcher);
    weir_batch_release(&batch);
    return true;
}

/* Gives a worker a turn, in which each thing that it could do is left out with chance `laziness`.
 */
static bool take_turn(cluster *self, worker *own, uint64_t laziness)
{
    size_t feed_count, drain_count;
    const weir_port *feeds = weir_instance_feeds(own->instance, &feed_count);
    const weir_port *drains = weir_instance_drains(own->instance, &drain_count);
    bool worked = false;
    weir_error err;
    for (size_t i = 0; i < feed_count; i++)
        if (feeds[i].kind == WEIR_PORT_INPUT && tuples_roll(&self->chance, 4) >= laziness)
            worked |= feed_input(self, own, i, &feeds[i]);
    if (tuples_roll(&self->chance, 4) >= laziness &&
        !weir_instance_run(own->instance, &worked, &err))
        fail_msg("%s\n%s", err.message, self->trial->cql);
    for (size_t i = 0; i < drain_count; i++)
        if (tuples_roll(&self->chance, 4) >= laziness)
            worked |= drains[i].kind == WEIR_PORT_OUTPUT ? write_output(self, own, i, &drains[i])
                                                         : send_on_link(self, own, i, drains[i].id);
    return worked;
}

static void run_to_the_end(cluster *self)
{
    for (bool worked = true; worked;) {
        for (size_t turn = 0; turn < 8 * self->workers.count; turn++)
            take_turn(self, &self->workers.items[tuples_roll(&self->chance, self->workers.count)],
                      2);
        worked = false;
        for (size_t w = 0; w < self->workers.count; w++)
            worked |= take_turn(self, &self->workers.items[w], 0);
    }
    for (size_t w = 0; w < self->workers.count; w++)
        if (!weir_instance_finished(self->workers.items[w].instance))
            fail_msg("deadlock in stage %zu of\n%s", self->workers.items[w].stage + 1,
                     self->trial->cql);
}

static void ignore_fault(void *context, const char *query, weir_span span, const char *what,
                         weir_time time, size_t count)
{
    (void)context, (void)query, (void)span, (void)what, (void)time, (void)count;
}

static void ignore_reject(void *context, size_t input, int64_t order, weir_text record,
                          const char *reason)
{
    (void)context, (void)input, (void)order, (void)record, (void)reason;
}

static void ignore_tally(void *context, const char *query, const char *what, uint64_t count)
{
    (void)context, (void)query, (void)what, (void)count;
}

/* Returns the output, to free. */
static char *run(const trial *given, size_t parallelism, size_t batch_rows, uint64_t seed)
{
    weir_arena *arena = weir_arena_new();
    weir_error err;
    weir_source_text source = {"query.cql", given->cql, strlen(given->cql)};
    const weir_ast *ast = weir_cql_parse(arena, &source, NULL, &err);
    weir_plan *plan = ast ? weir_plan_new(arena, ast, NULL, &err) : NULL;
    if (!plan)
        fail_msg("%s\n%s", err.message, given->cql);
    weir_plan_stage(plan, &(weir_job){.inputs = given->inputs,
                                      .outputs = &(weir_job_output){.with_times = true},
                                      .output_count = 1,
                                      .parallelism = parallelism});

    char *text = NULL;
    size_t size = 0;
    weir_budget budget = {.limit_bytes = 1 << 30};
    weir_instance_host host = {.budget = &budget,
                               .batch_rows = batch_rows,
                               .fault = ignore_fault,
                               .reject = ignore_reject,
                               .tally = ignore_tally};
    cluster self = {given, seed, batch_rows, weir_plan_topology(plan),
                    .out = open_memstream(&text, &size)};
    for (size_t stage = 0; stage < self.topology->stage_count; stage++)
        for (size_t index = 0; index < self.topology->stages[stage].instance_count; index++)
            WEIR_PUSH(arena, self.workers,
                      (worker){weir_instance_new(plan, stage, index, &host, &err), stage, index,
                               WEIR_NEW(arena, size_t, 256)});
    run_to_the_end(&self);

    for (size_t w = 0; w < self.workers.count; w++)
        weir_instance_destroy(&self.workers.items[w].instance);
    assert_int_equal(budget.used_bytes, 0);
    fclose(self.out);
    weir_plan_destroy(&plan);
    weir_arena_destroy(&arena);
    return text;
}

/* Returns how much output it had. */
static size_t try_shape(const char *shape, uint64_t seed)
{
    static const size_t batch_sizes[] = {1, 2, 7, 100};
    weir_arena *arena = weir_arena_new();
    uint64_t chance = seed;
    trial *given = WEIR_NEW(arena, trial, 1);
    given->cql = make_cql(arena, &chance, shape);
    for (size_t input = 0; input < INPUTS; input++) {
        given->inputs[input].partition_count = 1 + tuples_roll(&chance, MOST_PARTITIONS);
        given->inputs[input].large = input == STATIC && tuples_roll(&chance, 2);
        for (size_t p = 0; p < given->inputs[input].partition_count; p++)
            make_partition(&chance, input, p, &given->partitions[input][p]);
    }

    char *expected = run(given, 0, WEIR_BATCH_ROWS, seed);
    for (size_t parallelism = 0; parallelism <= 4; parallelism += 1 + tuples_roll(&chance, 2)) {
        size_t batch_rows = batch_sizes[tuples_roll(&chance, WEIR_LENGTH(batch_sizes))];
        char *got = run(given, parallelism, batch_rows, chance);
        size_t at = 0;
        while (got[at] && got[at] == expected[at])
            at++;
        if (got[at] != expected[at])
            fail_msg("seed %" PRIu64
                     ", %zu instances, batches of %zu: \"%.60s\" for \"%.60s\" in\n%s",
                     seed, parallelism, batch_rows, got + at, expected + at,
                     strstr(given->cql, "QUERY"));
        free(got);
    }
    size_t size = strlen(expected);
    free(expected);
    weir_arena_destroy(&arena);
    return size;
}

static void parallelism_batches_and_turns_change_nothing(void **state)
{
    (void)state;
    const char *wanted = getenv("ROUNDS");
    uint64_t rounds = wanted ? strtoull(wanted, NULL, 10) : ROUNDS, shapes = 0;
    FILE *file = fopen("tests/lib/queries.txt", "r");
    assert_non_null(file);
    for (char shape[512]; fgets(shape, sizeof shape, file);) {
        size_t output = 0;
        if (shape[0] == '#')
            continue;
        for (uint64_t round = 0; round < rounds; round++)
            output += try_shape(shape, shapes + 1000 * round);
        /* More than the lines that give the end. */
        if (output <= 40 * rounds)
            fail_msg("next to no rows came of %s", shape);
        shapes++;
    }
    fclose(file);
    assert_true(shapes > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parallelism_batches_and_turns_change_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
