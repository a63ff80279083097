/* tests/lib/engines.h: all the instances of a plan in one process, on random tuples, taking turns
 * at random. Any failure, deadlock included, fails the test. */
#pragma once
#include "node/engine/snapshot.h"

enum {
    ENGINES_INPUTS = 4,
    ENGINES_PARTITIONS = 3,
    ENGINES_ROWS = 60,
    ENGINES_FIELDS = 8,
    ENGINES_OUTPUTS = 4
};

typedef struct {
    weir_value rows[ENGINES_ROWS][ENGINES_FIELDS];
    weir_time times[ENGINES_ROWS];
    size_t count;
} engines_partition;

/* The tuples of the inputs that tests/lib/queries.txt describes. */
typedef struct {
    engines_partition partitions[ENGINES_INPUTS][ENGINES_PARTITIONS];
    weir_job_input inputs[ENGINES_INPUTS];
} engines_data;

engines_data *engines_make_data(weir_arena *arena, uint64_t *chance);
/* Calls `try` with each line of tests/lib/queries.txt, `rounds` times or as ROUNDS says. It returns
 * how much output it had. */
void engines_each_shape(size_t (*try)(const char *shape, uint64_t seed), uint64_t rounds);
/* A random query of that shape, without REGISTER QUERY. */
const char *engines_make_query(weir_arena *arena, uint64_t *chance, const char *shape);

typedef struct {
    /* What follows the inputs' declarations. A query named by one of the letters n to q is an
     * output, of that number. */
    const char *cql;
    size_t parallelism;
    const char *dispatch; /* of stream s, as a hash of its first column; or NULL */
} engines_plan;

typedef struct {
    const engines_data *data;
    size_t batch_rows, readers;
    uint64_t seed;
    bool durable;
    bool crashing; /* instances are snapshotted at random, and replaced by restored ones */
    bool patient;  /* a cut waits for the static table, as it does unless that stalls */
} engines_options;

typedef struct engines engines;

engines *engines_new(engines_options options, engines_plan plan);
void engines_destroy(engines **self_p);

/* Gives each instance about so many turns. */
void engines_run(engines *self, size_t turns);
/* Gives the inputs' tuples through that time, and runs until there is no more to do. */
void engines_run_through(engines *self, weir_time time);
void engines_finish(engines *self);
/* Makes a cut and goes on with another plan. Returns the losses, a line for each. */
const char *engines_change(engines *self, engines_plan plan);
/* What has been written so far. It lasts until they next run. */
const char *engines_output(engines *self, size_t output);
/* Fails the test, and names the plans, unless the output is as expected. */
void engines_expect(engines *self, size_t output, const char *expected);
