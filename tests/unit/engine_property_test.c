/* The promise, on the engine alone: a query gives the same rows in the same order however many
 * instances run it, however its input is cut into batches, in whatever order they take turns, and
 * whenever they are restored from snapshots. Each run also shows that honouring back-pressure never
 * leaves them all waiting. */
#include "tests/lib/engines.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

typedef struct {
    weir_arena *arena;
    uint64_t chance;
    const engines_data *data;
    const char *cql, *expected;
} trial;

static trial begin(const char *shape, uint64_t seed)
{
    trial self = {weir_arena_new(), seed, NULL, NULL, NULL};
    self.cql = weir_arena_format(self.arena, "REGISTER QUERY n %s;",
                                 engines_make_query(self.arena, &self.chance, shape));
    self.data = engines_make_data(self.arena, &self.chance);
    engines *plain = engines_new(
        (engines_options){.data = self.data, .batch_rows = WEIR_BATCH_ROWS, .seed = seed},
        (engines_plan){.cql = self.cql});
    engines_finish(plain);
    self.expected = weir_arena_format(self.arena, "%s", engines_output(plain, 0));
    engines_destroy(&plain);
    return self;
}

static engines *start(trial *self, size_t parallelism, bool durable)
{
    static const size_t batch_sizes[] = {1, 2, 7, 100};
    engines_options options = {.data = self->data, .durable = durable, .crashing = durable};
    options.batch_rows = batch_sizes[tuples_roll(&self->chance, WEIR_LENGTH(batch_sizes))];
    options.readers = tuples_roll(&self->chance, 3) + durable;
    options.seed = self->chance;
    return engines_new(options, (engines_plan){.cql = self->cql, .parallelism = parallelism});
}

static void check(const trial *self, engines *run)
{
    engines_finish(run);
    engines_expect(run, 0, self->expected);
    engines_destroy(&run);
}

/* Returns how much output it had. */
static size_t end(trial *self)
{
    size_t size = strlen(self->expected);
    weir_arena_destroy(&self->arena);
    return size;
}

static size_t try_parallelisms(const char *shape, uint64_t seed)
{
    trial self = begin(shape, seed);
    for (size_t parallelism = 0; parallelism <= 4; parallelism += 1 + tuples_roll(&self.chance, 2))
        check(&self, start(&self, parallelism, false));
    return end(&self);
}

static void parallelism_batches_and_turns_change_nothing(void **state)
{
    (void)state;
    engines_each_shape(try_parallelisms, 12);
}

static size_t try_restoring(const char *shape, uint64_t seed)
{
    trial self = begin(shape, seed);
    check(&self, start(&self, tuples_roll(&self.chance, 4), true));
    return end(&self);
}

static void restoring_changes_nothing(void **state)
{
    (void)state;
    engines_each_shape(try_restoring, 4);
}

static void change(engines *run, trial *self, const char *cql)
{
    engines_run(run, tuples_roll(&self->chance, 30));
    engines_plan plan = {.cql = cql, .parallelism = 1 + tuples_roll(&self->chance, 4)};
    const char *losses = engines_change(run, plan);
    if (*losses)
        fail_msg("it loses %s in %s", losses, cql);
}

static size_t try_rescaling(const char *shape, uint64_t seed)
{
    trial self = begin(shape, seed);
    engines *run = start(&self, 1 + tuples_roll(&self.chance, 4), true);
    for (int i = 0; i < 3; i++)
        change(run, &self, self.cql);
    check(&self, run);
    return end(&self);
}

static void rescaling_changes_nothing(void **state)
{
    (void)state;
    engines_each_shape(try_rescaling, 3);
}

static size_t try_adding(const char *shape, uint64_t seed)
{
    trial self = begin(shape, seed);
    engines *run = start(&self, 1 + tuples_roll(&self.chance, 4), true);
    const char *cql =
        weir_arena_format(self.arena, "REGISTER QUERY o %s; %s",
                          engines_make_query(self.arena, &self.chance, shape), self.cql);
    change(run, &self, cql);
    change(run, &self,
           weir_arena_format(self.arena, "%s REGISTER QUERY p SELECT DISTINCT * FROM n;", cql));
    check(&self, run);
    return end(&self);
}

static void added_queries_change_nothing(void **state)
{
    (void)state;
    engines_each_shape(try_adding, 2);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parallelism_batches_and_turns_change_nothing),
        cmocka_unit_test(restoring_changes_nothing),
        cmocka_unit_test(rescaling_changes_nothing),
        cmocka_unit_test(added_queries_change_nothing),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
